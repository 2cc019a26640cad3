//! Draws on a tape. Each rolls only in the runs that reach it.

use super::numbers::Fraction;
use super::{Unroller, Written};
use crate::model::{Binders, Expr, ExprKind};
use crate::simulate::tape::{ONE, Op, Wire, ZERO};

impl<'m> Unroller<'m> {
    pub(super) fn flip(&mut self, chance: &'m Expr) -> Written<Fraction> {
        let chance = match &chance.kind {
            ExprKind::Number(chance) => return Ok(self.numbers.constant_flip(chance).into()),
            ExprKind::If(condition, then, otherwise) => return self.branches(condition, [then, otherwise], Self::flip),
            _ => self.expr(chance)?,
        };
        if let Some(chance) = self.numbers.as_literal(chance) {
            return Ok(self.numbers.constant_flip(&chance).into());
        }
        let against = self.numbers.tape.apply(Op::Subtract, chance.bottom, chance.top);
        Ok(self.numbers.pick(&[against, chance.top]).into())
    }

    pub(super) fn draw(&mut self, binders: &'m Binders, weight: Option<&'m Expr>) -> Written<Wire> {
        let candidates = self.candidates(binders, weight)?;
        let (weights, _) = self.numbers.over_one_bottom(&Vec::from_iter(candidates.iter().map(|it| it.2)));
        let tape = &mut self.numbers.tape;
        // A value that is never a candidate keeps its position, with no weight.
        let value = |element: Wire| tape.range(element).0;
        let (first, last) =
            (candidates.first().map_or(0, |it| value(it.1)), candidates.last().map_or(0, |it| value(it.1)));
        let mut spread = vec![ZERO; (last - first + 1) as usize];
        for (&(is_candidate, element, _), weight) in candidates.iter().zip(weights) {
            let position = tape.range(element).0 - first;
            spread[position as usize] = tape.select(is_candidate, weight, ZERO);
        }
        let (count, first) = (tape.constant(spread.len() as i64), tape.constant(first));
        let is_even = spread.iter().all(|&weight| weight == ONE);
        let position = if is_even { self.numbers.roll_below(count) } else { self.numbers.pick(&spread) };
        Ok(self.numbers.tape.apply(Op::Add, first, position))
    }
}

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

    /// Each element in turn gets one of the numbers that are left.
    pub(super) fn shuffle(&mut self, size: usize) -> Written<Vec<Fraction>> {
        let (mut are_left, mut numbers) = (vec![ONE; size], Vec::new());
        for _ in 0..size {
            self.spend(size)?;
            let position = self.numbers.pick(&are_left);
            let tape = &mut self.numbers.tape;
            for (is_left, candidate) in are_left.iter_mut().zip(0..) {
                let candidate = tape.constant(candidate);
                let is_taken = tape.apply(Op::Equal, position, candidate);
                *is_left = tape.select(is_taken, ZERO, *is_left);
            }
            numbers.push(tape.apply(Op::Add, position, ONE).into());
        }
        self.parts += size * size;
        Ok(numbers)
    }

    pub(super) fn draw(&mut self, binders: &'m Binders, weight: Option<&'m Expr>) -> Written<Wire> {
        let candidates = self.candidates(binders, weight)?;
        let (weights, _) = self.numbers.over_one_bottom(&Vec::from_iter(candidates.iter().map(|it| it.value)));
        let tape = &mut self.numbers.tape;
        // A value that is never a candidate keeps its position, with no weight.
        let value = |element: Wire| tape.range(element).0;
        let (first, last) =
            (candidates.first().map_or(0, |it| value(it.element)), candidates.last().map_or(0, |it| value(it.element)));
        let mut spread = vec![ZERO; (last - first + 1) as usize];
        for (candidate, weight) in candidates.iter().zip(weights) {
            let position = tape.range(candidate.element).0 - first;
            spread[position as usize] = tape.select(candidate.counts, weight, ZERO);
        }
        let (count, first) = (tape.constant(spread.len() as i64), tape.constant(first));
        let is_even = spread.iter().all(|&weight| weight == ONE);
        let position = if is_even { self.numbers.roll_below(count) } else { self.numbers.pick(&spread) };
        Ok(self.numbers.tape.apply(Op::Add, first, position))
    }
}

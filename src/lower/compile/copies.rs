//! Compiles a loop that assigns a row of an array, as every assignment of a queue does.
//!
//! A condition that does not read the binder is tested once, one on the binder alone cuts the row in pieces, and a piece
//! that keeps its values is left out. So a `push` writes one element.

use std::ops::{Range, RangeInclusive};

use super::Compiler;
use super::places::Expected;
use super::statements::Action;
use crate::diagnostic::Span;
use crate::lower::code::{Code, Int};
use crate::lower::frame::{Eval, Frame};
use crate::model::history::outer_locals;
use crate::model::{Binder, Binders, Compare, Domain, Expr, ExprKind, LocalId, Over, Statement, VariableId};

/// `for binder in ... { variable[..., binder]' = ...; }`
#[derive(Clone, Copy)]
struct Row<'r> {
    binder: LocalId,
    variable: VariableId,
    indices: &'r [Expr],
    span: Span,
}

/// What is done for some values of the binder.
enum Piece {
    Keep,
    Assign {
        binder: usize,
        value: Int,
        /// Set if another assignment may conflict with it.
        contested: Option<Span>,
    },
    If(Int, Box<[Piece; 2]>),
    /// The first is for the values below the number, and the second for the others.
    Below(i64, Box<[Piece; 2]>),
    /// The first is for this value, and the second for the others.
    At(Int, Box<[Piece; 2]>),
}

impl Piece {
    /// The element for a value lies that far past the slot `origin`.
    fn run(&self, frame: &mut Frame, origin: i64, values: Range<i64>) -> Eval<()> {
        let Range { start, end } = values;
        match self {
            _ if values.is_empty() => Ok(()),
            Piece::Keep => Ok(()),
            Piece::Assign { binder, value, contested } => {
                frame.spend((end - start) as u64)?;
                for index in values {
                    frame.slots[*binder] = index;
                    let (slot, value) = ((origin + index) as usize, value.eval(frame)?);
                    match contested {
                        Some(span) => frame.assign_contested(slot, value, *span)?,
                        None => frame.assign(frame.layout.fields[slot], value),
                    }
                }
                Ok(())
            }
            Piece::If(condition, sides) => sides[usize::from(!condition.holds(frame)?)].run(frame, origin, values),
            Piece::Below(line, sides) => {
                sides[0].run(frame, origin, start..end.min(*line))?;
                sides[1].run(frame, origin, start.max(*line)..end)
            }
            Piece::At(at, sides) => {
                let at = at.eval(frame)?;
                sides[1].run(frame, origin, start..end.min(at))?;
                sides[0].run(frame, origin, start.max(at)..end.min(at + 1))?;
                sides[1].run(frame, origin, start.max(at + 1)..end)
            }
        }
    }
}

impl Compiler<'_> {
    pub(super) fn row_assignment(&mut self, binders: &Binders, body: &[Statement]) -> Option<Action> {
        let (
            &[Binder { local: binder, over: Over::Domain(Domain::Range(low, high)) }],
            None,
            &[Statement::Assign { span, variable, ref indices, ref value }],
        ) = (&binders.binders[..], &binders.filter, body)
        else {
            return None;
        };
        let (row, (last, outer)) = (Row { binder, variable, indices, span }, indices.split_last()?);
        let (least, most) = self.model.bounds(*self.model.variables[variable].axes.last()?);
        if !is_binder(row, last) || low < least || most < high || !outer.iter().all(|index| self.is_fixed(row, index)) {
            return None;
        }
        self.may_fail_unless(!self.contested[variable]);
        let first = self.variable_address(variable, &[outer, &[Expr::literal(last.ty, low, span)]].concat());
        let piece = self.piece(row, low..=high, value);
        Some(Box::new(move |frame| first.eval(frame).and_then(|first| piece.run(frame, first - low, low..high + 1))))
    }

    /// Whether it has one value in all rounds.
    fn is_fixed(&self, row: Row, expr: &Expr) -> bool {
        !self.draws(expr) && !outer_locals(expr).contains(&row.binder)
    }

    fn piece(&mut self, row: Row, values: RangeInclusive<i64>, value: &Expr) -> Piece {
        let (low, high) = values.clone().into_inner();
        let is_kept = matches!(&value.kind, ExprKind::Variable(id, indices)
            if *id == row.variable && indices.iter().zip(row.indices).all(|(a, b)| a.is_same(b, &[])));
        if values.is_empty() || is_kept && !self.contested[row.variable] {
            return Piece::Keep;
        }
        if let ExprKind::If(condition, then, otherwise) = &value.kind {
            let sides = |this: &mut Self, [first, second]: [RangeInclusive<i64>; 2]| {
                Box::new([this.piece(row, first, then), this.piece(row, second, otherwise)])
            };
            match &condition.kind {
                _ if self.is_fixed(row, condition) => {
                    return Piece::If(self.int(condition), sides(self, [low..=high, low..=high]));
                }
                ExprKind::Compare(operator, left, right) if is_binder(row, left) && self.is_fixed(row, right) => {
                    match (operator, self.code(right)) {
                        (Compare::Equal, Code::Int(at)) => return Piece::At(at, sides(self, [low..=high, low..=high])),
                        (Compare::Less, line) if let Some(line) = line.as_constant().and_then(|it| it.to_i64()) => {
                            let line = line.clamp(low, high + 1);
                            return Piece::Below(line, sides(self, [low..=line - 1, line..=high]));
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        let binder = self.bind(row.binder, (low, high));
        let value = self.within(value, self.model.variables[row.variable].domain, Expected::Value(row.variable));
        Piece::Assign { binder, value, contested: self.contested[row.variable].then_some(row.span) }
    }
}

fn is_binder(row: Row, expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Local(local, _) if local == row.binder)
}

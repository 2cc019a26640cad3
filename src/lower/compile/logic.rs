//! Compiles chains of `&&`, `||` and `=>`.
//!
//! Each input that a path reads doubles the paths. So an operand that reads only the state is tried ahead of those
//! that read signals, wherever that can neither add nor hide an error.

use std::ops::Range;

use super::Compiler;
use super::places::Storage;
use crate::lower::code::Int;
use crate::lower::frame::{Eval, Frame, Trap};
use crate::model::{Expr, ExprKind, Logic, Unary};

struct Operand {
    test: Int,
    /// The value that ends the chain.
    decisive: bool,
    /// Where the operands now stand that it was moved ahead of.
    overtaken: Range<usize>,
}

/// Adds the parts of `expr` of which any one can make it `decisive`, each with the value that does so.
pub(super) fn flatten<'e>(expr: &'e Expr, decisive: bool, parts: &mut Vec<(&'e Expr, bool)>) {
    match (&expr.kind, decisive) {
        (ExprKind::Unary(Unary::Not, operand), _) => flatten(operand, !decisive, parts),
        (ExprKind::Logic(operator @ Logic::And, left, right), false)
        | (ExprKind::Logic(operator @ (Logic::Or | Logic::Implies), left, right), true) => {
            flatten(left, *operator == Logic::Or, parts);
            flatten(right, decisive, parts);
        }
        _ => parts.push((expr, decisive)),
    }
}

#[inline(always)]
fn any_decides(operands: &[Operand], frame: &mut Frame) -> Eval<bool> {
    for operand in operands {
        match operand.test.holds(frame) {
            Ok(value) if value == operand.decisive => return Ok(true),
            Ok(_) => {}
            Err(trap) => return excuse(trap, &operands[operand.overtaken.clone()], frame),
        }
    }
    Ok(false)
}

/// An error stands only if the text's order would have come to it.
#[cold]
fn excuse(trap: Trap, overtaken: &[Operand], frame: &mut Frame) -> Eval<bool> {
    if frame.has_reached_limit() {
        return Err(trap);
    }
    let cause = frame.cause.take();
    for operand in overtaken {
        if operand.test.holds(frame)? == operand.decisive {
            return Ok(true);
        }
    }
    frame.cause = cause;
    Err(trap)
}

impl Compiler<'_> {
    /// Whether one of the conditions has the value beside it, tried from the left. The result is then `decided`.
    pub fn chain(&mut self, conditions: &[(&Expr, bool)], decided: bool) -> Int {
        let mut parts = Vec::new();
        conditions.iter().for_each(|&(condition, decisive)| flatten(condition, decisive, &mut parts));
        let mut operands = self.reordered(&parts);
        if operands.len() == 1 && operands[0].decisive == decided {
            return operands.remove(0).test;
        }
        Int::boolean(move |frame| Ok(any_decides(&operands, frame)? == decided))
    }

    fn reordered(&mut self, parts: &[(&Expr, bool)]) -> Vec<Operand> {
        /// Places the waiting operands, and tells those from `first` on where that is.
        fn release(operands: &mut Vec<Operand>, first: usize, waiting: &mut Vec<Operand>) {
            let place = operands.len();
            operands[first..].iter_mut().for_each(|it| it.overtaken = place..place + it.overtaken.len());
            operands.append(waiting);
        }
        let (mut operands, mut waiting, mut first) = (Vec::new(), Vec::new(), 0);
        for &(part, decisive) in parts {
            let sites_before = self.failure_sites;
            let operand = Operand { test: self.int(part), decisive, overtaken: 0..0 };
            let (may_fail, reads_signals) =
                (self.failure_sites > sites_before, self.facts.reads(self.model, part).signals);
            if self.draws(part) || reads_signals && may_fail {
                release(&mut operands, first, &mut waiting);
                operands.push(operand);
                first = operands.len();
            } else if reads_signals {
                waiting.push(operand);
            } else {
                operands.push(Operand { overtaken: 0..waiting.len(), ..operand });
            }
        }
        release(&mut operands, first, &mut waiting);
        operands
    }

    /// For an expression that has been compiled. An element of a shuffle is drawn when it is read.
    pub fn draws(&self, expr: &Expr) -> bool {
        let mut draws = false;
        expr.walk(&mut |part| {
            draws |= matches!(part.kind, ExprKind::Flip(_) | ExprKind::Draw(..))
                || matches!(part.kind, ExprKind::Local(id, _) if matches!(self.locals.get(&id), Some(Storage::Shuffle { .. })));
        });
        draws
    }
}

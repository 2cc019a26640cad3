//! Compiles the aggregates by which a signal's value is read and checked. Its Booleans lie side by side, so many are
//! looked at together.

use std::ops::Range;

use super::Compiler;
use crate::diagnostic::Span;
use crate::lower::code::Int;
use crate::model::history::outer_locals;
use crate::model::{Aggregate, Binder, Binders, Domain, Expr, ExprKind, Over};

/// The words of a letter that hold these bits, without the others. Each comes with the number of its lowest bit.
fn words_of(letter: &[u64], bits: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (bits.start / 64..bits.end.div_ceil(64)).map(move |word| {
        let (below, above) = (bits.start.saturating_sub(64 * word), (64 * word + 64).saturating_sub(bits.end));
        (64 * word, letter[word] & u64::MAX << below & u64::MAX >> above)
    })
}

impl Compiler<'_> {
    /// `count(v in V: out[p, v])`, and for a range `exists(v in V: signal[p, v])` and `min(v in V where signal[p, v]: v)`.
    pub(super) fn search_of_signal(
        &mut self,
        kind: Aggregate,
        binders: &Binders,
        body: &Expr,
        span: Span,
    ) -> Option<Int> {
        let &[Binder { local, over: Over::Domain(domain) }] = &binders.binders[..] else { return None };
        let is_binder = |expr: &Expr| matches!(expr.kind, ExprKind::Local(read, _) if read == local);
        let test = match (kind, binders.filter.as_deref(), domain) {
            (Aggregate::Count, None, _) | (Aggregate::Exists, None, Domain::Range(..)) => body,
            (Aggregate::Min, Some(filter), Domain::Range(..)) if is_binder(body) => filter,
            _ => return None,
        };
        let (is_input, id, indices) = match &test.kind {
            ExprKind::Input(id, indices) if kind != Aggregate::Count && self.first_input_slot.is_none() => {
                (true, *id, indices)
            }
            ExprKind::Output(id, indices) => (false, *id, indices),
            _ => return None,
        };
        let (signal, (last, outer)) =
            (if is_input { &self.model.inputs[id] } else { &self.model.outputs[id] }, indices.split_last()?);
        let is_row = is_binder(last)
            && signal.axes.last() == Some(&domain)
            && outer.iter().all(|index| !outer_locals(index).contains(&local));
        if !is_row {
            return None;
        }
        let ((low, high), length) = (self.model.bounds(domain), self.model.elements(&[domain]));
        let indices = [outer, &[Expr::literal(domain.ty(), low, last.span)]].concat();
        let first =
            if is_input { self.input_address(id, &indices) } else { self.output_address(id, &indices) }.into_int();
        if kind == Aggregate::Count {
            return Some(Int::new((0, length as i64), move |frame| {
                let first = first.eval(frame)? as usize;
                Ok(words_of(&frame.letter, first..first + length).map(|word| i64::from(word.1.count_ones())).sum())
            }));
        }
        self.may_fail_unless(kind == Aggregate::Exists);
        Some(Int::new(if kind == Aggregate::Min { (low, high) } else { (0, 1) }, move |frame| {
            let first = first.eval(frame)? as usize;
            frame.spend(length.div_ceil(64) as u64)?;
            let found = if is_input {
                frame.first_true_input(first..first + length)
            } else {
                let word = words_of(&frame.letter, first..first + length).find(|word| word.1 != 0);
                word.map(|(lowest, word)| lowest + word.trailing_zeros() as usize)
            };
            match found {
                _ if kind == Aggregate::Exists => Ok(found.is_some().into()),
                Some(signal) => Ok(low + (signal - first) as i64),
                None => Err(frame.fail(super::aggregates::no_candidate(span))),
            }
        }))
    }
}

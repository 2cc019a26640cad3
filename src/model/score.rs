//! A number that each step reports in its output letter: the amount that a measure adds up.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::{Carries, Domain, Expr, Fill, Model, Signal, SignalId, Statement, Type};
use crate::diagnostic::{Diagnostic, Span};
use crate::number::Rational;

/// Numbers that are too long or not whole, in the order in which they were met.
#[derive(Debug, Default)]
struct Table {
    numbers: Vec<Rational>,
    positions: FxHashMap<Rational, u32>,
}

/// After the epilogue, the bits of the amount's code are emitted. Codes may differ from run to run.
#[derive(Clone, Debug)]
pub struct Score {
    pub signal: SignalId,
    /// Reads a local that the epilogue sets, so it cannot fail.
    pub amount: Expr,
    pub may_be_negative: bool,
    table: Arc<Mutex<Table>>,
}

impl Score {
    pub const BITS: u32 = 32;

    pub fn negative(span: Span, amount: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error("E1201", "a `total` adds up a negative amount")
            .at(span, format!("this is {amount}"))
            .help("measure gains and losses as two totals, or take the `average`, which may be negative")
    }

    /// A short whole number is its own code, doubled. The others have odd codes.
    pub fn code(&self, amount: &Rational) -> Result<u32, Diagnostic> {
        if amount.is_negative() && !self.may_be_negative {
            return Err(Score::negative(self.amount.span, amount));
        }
        if let Some(whole @ 0..0x8000_0000) = amount.to_i64() {
            return Ok(2 * whole as u32);
        }
        let Table { numbers, positions } = &mut *self.table.lock().expect("no holder panics");
        let position = positions.entry(amount.clone()).or_insert_with(|| {
            numbers.push(amount.clone());
            numbers.len() as u32 - 1
        });
        Ok(2 * *position + 1)
    }

    pub fn decode(&self, code: u32) -> Rational {
        if code.is_multiple_of(2) {
            return i64::from(code / 2).into();
        }
        self.table.lock().expect("no holder panics").numbers[code as usize / 2].clone()
    }
}

impl Model {
    pub fn add_score(&mut self, amount: Expr, may_be_negative: bool) {
        let (span, signal) = (amount.span, self.outputs.len());
        let local = self.add_local(Type::Number, Vec::new(), span);
        self.epilogue.push(Statement::Let(local, Fill::Each { names: Vec::new(), value: amount }));
        let axes = vec![Domain::Range(0, i64::from(Score::BITS) - 1)];
        self.outputs.push(Signal { name: "(amount)".to_owned(), span, axes, carries: Carries::Truth });
        self.score = Some(Score { signal, amount: self.read_local(local), may_be_negative, table: Arc::default() });
    }
}

//! What is known while a model's text is turned into gates.

use rustc_hash::FxHashMap;

use super::draws::Draw;
use super::netlist::Coins;
use super::values::Value;
use crate::budget::Budget;
use crate::gates::{Aig, Lit, Netlist};
use crate::limits::Limit;
use crate::lower::Program;
use crate::model::{DefId, Model};

const MOST_GATES: usize = 1 << 23;
/// With its entry in the table of gates, and its copies.
const BYTES_A_GATE: usize = 96;
const GATE_WORK: u64 = 2;
/// More conditions of errors than this are joined into one. Apart, each reads few draws.
const MOST_ERRORS_OF_A_NETLIST: usize = 16;
const MOST_ERRORS_OF_A_RUN: usize = 1 << 12;

pub type Made<T> = Result<T, Limit>;

pub fn no_gates(reason: &str) -> Limit {
    Limit::Other(format!("the model cannot be turned into gates: {reason}"))
}

#[derive(Clone)]
pub struct Builder<'p> {
    pub program: &'p Program,
    pub model: &'p Model,
    pub netlist: Netlist,
    pub budget: Budget,
    paid_gates: usize,
    /// `None` if each draw is a source of its own, among the `draws`.
    pub coins: Option<Coins>,
    pub draws: Vec<Draw>,
    /// Each is true only where what has been evaluated raises an error. A value means nothing where one of them is.
    pub errors: Vec<Lit>,
    /// For each slot.
    pub state: Vec<Value>,
    pub inputs: Vec<Lit>,
    /// For each instance.
    pub moving: Vec<Lit>,
    pub emitted: Vec<Lit>,
    /// For each slot, values under conditions that exclude each other.
    pub writes: Vec<Vec<(Lit, Value)>>,
    /// The elements of each.
    pub locals: Vec<Vec<Value>>,
    /// How often the statement in hand is turned into gates, once for each value of some locals.
    pub copies: usize,
    /// The value and the errors of each call in this step.
    pub calls: FxHashMap<(DefId, Vec<Value>), (Value, Vec<Lit>)>,
}

impl<'p> Builder<'p> {
    pub fn new(program: &'p Program, coins: Option<Coins>, budget: Budget) -> Builder<'p> {
        Builder {
            program,
            model: &program.model,
            netlist: Netlist { name: program.model.name.clone(), ..Netlist::default() },
            budget,
            paid_gates: 0,
            coins,
            draws: Vec::new(),
            errors: Vec::new(),
            state: vec![Value::of(0); program.layout.fields.len()],
            inputs: Vec::new(),
            moving: Vec::new(),
            emitted: Vec::new(),
            writes: Vec::new(),
            locals: vec![Vec::new(); program.model.locals.len()],
            copies: 1,
            calls: FxHashMap::default(),
        }
    }

    pub fn aig(&mut self) -> &mut Aig {
        &mut self.netlist.aig
    }

    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        self.aig().and(a, b)
    }

    pub fn or(&mut self, a: Lit, b: Lit) -> Lit {
        self.aig().or(a, b)
    }

    /// Pays for this much, and for the gates that are new.
    pub fn spend(&mut self, work: usize) -> Made<()> {
        let gates = self.netlist.aig.gates.len();
        let paid = std::mem::replace(&mut self.paid_gates, gates);
        if gates > MOST_GATES {
            return Err(no_gates(&format!("it needs more than {MOST_GATES} of them")));
        } else if paid >> 16 != gates >> 16 {
            self.budget.limits.check_memory(gates * BYTES_A_GATE)?;
        }
        self.budget.spend(work as u64 + GATE_WORK * (gates - paid) as u64)
    }

    pub fn fail(&mut self, when: Lit) {
        if when != Lit::FALSE {
            self.errors.push(when);
        }
    }

    /// The errors from the `first` on count only under this condition.
    pub fn confine(&mut self, first: usize, when: Lit) {
        if first == self.errors.len() {
            return;
        }
        let mut errors = self.errors.split_off(first);
        errors.iter_mut().for_each(|error| *error = self.netlist.aig.and(*error, when));
        errors.sort_unstable();
        errors.dedup();
        if errors.len() > if self.coins.is_some() { MOST_ERRORS_OF_A_NETLIST } else { MOST_ERRORS_OF_A_RUN } {
            errors = vec![self.aig().any(errors)];
        }
        errors.into_iter().for_each(|error| self.fail(error));
    }

    /// The evaluator's bounds may rule out errors that the gates do not plainly.
    pub fn take_errors(&mut self) -> Vec<Lit> {
        Some(std::mem::take(&mut self.errors)).filter(|_| self.program.may_fail).unwrap_or_default()
    }

    /// Whether one of the errors from the `first` on happens.
    pub fn has_failed_since(&mut self, first: usize) -> Lit {
        self.netlist.aig.any(self.errors[first..].iter().copied())
    }

    /// For text that is evaluated only under a condition. `None` if that is never.
    pub fn under<T>(&mut self, when: Lit, evaluate: impl FnOnce(&mut Self) -> Made<T>) -> Made<Option<T>> {
        if when == Lit::FALSE {
            return Ok(None);
        }
        let (first, result) = (self.errors.len(), evaluate(self)?);
        self.confine(first, when);
        Ok(Some(result))
    }

    pub fn bind(&mut self, local: usize, value: Value) {
        self.locals[local].clear();
        self.locals[local].push(value);
    }
}

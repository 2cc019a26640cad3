//! An arbiter's gates: a circuit's own, or those from a model's text.

use super::Arbiter;
use crate::budget::Budget;
use crate::gates::{Circuit, Gates, Lit, Start};
use crate::ir::{Machine, Runner};
use crate::limits::{Limit, Limits, Stop};
use crate::synthesis::{Coins, synthesize};

/// With more starts than this, a model's gates say whether a state is one.
const MOST_LISTED_STARTS: usize = 1 << 14;
/// No gates beat a path of this much work. Making them may take as long as so many paths.
const QUICK_PATH: u64 = 32;
const STEPS_FOR_GATES: u64 = 1 << 14;

impl Arbiter<'_> {
    pub fn has_gates(&self) -> bool {
        self.circuit.is_some() || self.program.is_some()
    }

    /// Only if it has them. They know which steps are possible, and come with those that raise a run-time error.
    pub fn gates(&self, budget: &mut Budget) -> Result<(Gates, Lit), Limit> {
        match self.program {
            Some(program) => synthesize(program, Coins::Support, budget).map(|made| (made.gates, made.error)),
            None => Ok((self.circuit.expect("it has gates").gates().clone(), Lit::FALSE)),
        }
    }

    /// Whether a model's gates show that the outputs which the bus assumes something of follow from the state and the
    /// inputs.
    pub fn assumes_no_draw(&self, budget: &mut Budget) -> bool {
        let outputs = self.bus.assumed_outputs();
        let is_certain = |(gates, error): (Gates, Lit)| {
            let is_read = gates.netlist.reached(outputs.iter().map(|&output| gates.output(output)), false);
            error == Lit::FALSE && gates.coins().iter().all(|coin| !is_read[coin.lit.gate()])
        };
        self.program.is_some() && !outputs.is_empty() && self.gates(budget).is_ok_and(is_certain)
    }

    /// A model that raises no run-time error as a circuit with the same chances, if that is quicker than its text.
    pub fn quicker_circuit(&self, limits: &Limits) -> Option<Circuit> {
        let program = self.program.filter(|it| it.alphabet().inputs.carriers().next().is_none())?;
        let evaluated = Some(program.step_cost().path).filter(|&work| work > QUICK_PATH)?;
        let budget = &mut Budget::new("the gates", STEPS_FOR_GATES * evaluated, limits);
        let mut gates = synthesize(program, Coins::Fair, budget).ok()?.gates;
        let starts = Runner::new(program, limits).with_max_branches(MOST_LISTED_STARTS).start().ok()?;
        let states = starts.into_iter().filter_map(|(place, mass)| Some((place?.into(), mass))).collect();
        (gates.start, gates.netlist.start_condition) = (Start { states, unknown: Vec::new() }, Lit::TRUE);
        let circuit = Circuit::from_gates(gates);
        (self.bus.assumption == Lit::TRUE && circuit.step_cost().state < evaluated).then_some(circuit)
    }

    /// Of one that is no circuit.
    pub(super) fn machine_can_start_in(&self, state: &[u64], limits: &Limits) -> Result<bool, Stop> {
        let is_listed = |mut runner: Runner| Ok(runner.start()?.contains_key(&Some(state.into())));
        match is_listed(Runner::new(self.machine, limits).with_max_branches(MOST_LISTED_STARTS)) {
            Err(Stop::Limit(Limit::Branches)) => {}
            listed => return listed,
        }
        match self.program.map(|_| self.gates(&mut Budget::unbounded(limits))) {
            Some(Ok((gates, _))) => Ok(gates.can_start_in(state, limits)?),
            Some(Err(_)) | None => is_listed(Runner::new(self.machine, limits)),
        }
    }
}

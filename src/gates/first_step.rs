//! Whether a condition can hold at all, and whether the constraint allows a first step.

use batsat::{BasicCallbacks, SolverInterface, SolverOpts, lbool};
use rustc_hash::FxHashSet;

use super::{Aig, Gate, Gates, Lit, Netlist, Start};
use crate::ir::has_bit;
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// Whether the condition can hold in one of the cases, each of which lists inputs and latches that are true.
pub fn can_be_true(
    aig: &Aig,
    condition: Lit,
    cases: impl IntoIterator<Item = Vec<Lit>>,
    limits: &Limits,
) -> Result<bool, Limit> {
    if condition.is_constant() {
        return Ok(condition == Lit::TRUE);
    }
    let (mut callbacks, watched) = (BasicCallbacks::new(), limits.clone());
    callbacks.set_stop(move || watched.check().is_err());
    let mut solver = batsat::BasicSolver::new(SolverOpts::default(), callbacks);
    let reached = aig.reached([condition], |_| false, |_| None);
    let variables: Vec<_> = reached.iter().map(|&is_reached| is_reached.then(|| solver.new_var_default())).collect();
    let literal = |lit: Lit| Some(batsat::Lit::new(variables[lit.gate()]?, !lit.is_inverted()));
    let mut add = |clause: &[Lit]| {
        solver.add_clause_reuse(&mut clause.iter().filter_map(|&it| literal(it)).collect());
    };
    add(&[condition]);
    for (gate, own) in aig.gates.iter().zip(aig.lits()).filter(|(_, own)| reached[own.gate()]) {
        match *gate {
            Gate::And(a, b) => [&[!own, a][..], &[!own, b], &[own, !a, !b]].into_iter().for_each(&mut add),
            Gate::Forward(a) => [[!own, a], [own, !a]].iter().for_each(|it| add(it)),
            Gate::False => add(&[!own]),
            Gate::Input(_) | Gate::Latch(_) => {}
        }
    }
    for case in cases {
        match solver.solve_limited(&Vec::from_iter(case.into_iter().filter_map(literal))) {
            answer if answer == lbool::FALSE => limits.check()?,
            answer if answer == lbool::TRUE => return Ok(true),
            _ => return Err(limits.check().err().unwrap_or(Limit::Work("the solver"))),
        }
    }
    Ok(false)
}

/// Whether some input makes the condition true in some start. A start has a bit for each of the `kept` latches.
pub fn can_meet(
    netlist: &Netlist,
    condition: Lit,
    kept: &[usize],
    start: &Start,
    limits: &Limits,
) -> Result<bool, Limit> {
    let unknown: FxHashSet<&usize> = start.unknown.iter().collect();
    let case = |(state, _): &(Vec<u64>, Rational)| {
        let known = kept.iter().enumerate().filter(|(place, _)| !unknown.contains(place));
        known.map(|(place, &latch)| netlist.latches[latch].lit.inverted_if(!has_bit(state, place as u32))).collect()
    };
    can_be_true(&netlist.aig, condition, start.states.iter().map(case), limits)
}

impl Gates {
    pub fn can_start_in(&self, state: &[u64], limits: &Limits) -> Result<bool, Limit> {
        let (mut known, all) = (state.to_vec(), Vec::from_iter(0..self.netlist.latches.len()));
        self.start.unknown.iter().for_each(|&latch| known[latch / 64] &= !(1 << (latch % 64)));
        let only = Start { states: vec![(state.to_vec(), Rational::ONE)], unknown: Vec::new() };
        Ok(self.start.states.iter().any(|(latches, _)| *latches == known)
            && can_meet(&self.netlist, self.netlist.start_condition, &all, &only, limits)?)
    }

    pub fn has_first_step(&self, limits: &Limits) -> Result<bool, Limit> {
        let all: Vec<usize> = (0..self.netlist.latches.len()).collect();
        can_meet(&self.netlist, self.constraint(), &all, &self.start, limits)
    }
}

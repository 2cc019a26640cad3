//! Laws of probabilistic Kleene algebra, in the model of McIver and Weber's "Towards automated proof support for
//! probabilistic distributed systems".

mod programs;
mod search;
mod simulation;
mod supports;
mod tables;
mod term;
#[cfg(test)]
mod tests;
mod witness;

pub use programs::Outcome;
pub use search::Coverage;
pub use term::{Law, parse};
pub use witness::Witness;

use crate::budget::Budget;
use crate::limits::{Limit, Limits};
use programs::{Evaluator, point};
use search::Search;
use simulation::Simulation;
use term::Inclusion;

/// The most states of any counterexample.
pub const MAX_STATES: usize = 64;
const DEFAULT_SEARCHED_STATES: usize = 4;

/// Each is some tenths of a second.
const ENUMERATION_WORK: u64 = 200_000_000;
const SAMPLING_WORK: u64 = 50_000_000;
const CONSTRUCTION_WORK: u64 = 50_000_000;

pub enum Verdict {
    /// The conclusion holds of all programs, whatever the hypotheses.
    Holds,
    Fails(Witness),
    Undecided(Vec<Coverage>),
}

/// A counterexample has at most `max_states` states, if that is given.
pub fn decide(law: &Law, max_states: Option<usize>, limits: &Limits) -> Result<Verdict, Limit> {
    let mut unproved = Vec::new();
    for &inclusion in &law.conclusion {
        let simulation = Simulation::of(law, inclusion, limits)?;
        unproved.extend((!simulation.holds()).then_some((inclusion, simulation)));
    }
    if unproved.is_empty() {
        return Ok(Verdict::Holds);
    }
    let mut searched = Vec::new();
    for states in 1..=max_states.unwrap_or(DEFAULT_SEARCHED_STATES).min(supports::MAX_STATES) {
        let mut search = Search::new(law, states, limits);
        if let Some(witness) = search.enumerate(ENUMERATION_WORK)? {
            return Ok(Verdict::Fails(witness));
        }
        // After all supports, only counterexamples that need other probabilities are left to find.
        let share = if search.coverage.exhaustive { [1000, 10][states - 1] } else { 1 };
        if let Some(witness) = search.sample(SAMPLING_WORK / share)? {
            return Ok(Verdict::Fails(witness));
        }
        searched.push(search.coverage);
    }
    let built = unproved.iter().find_map(|(inclusion, simulation)| {
        construct(law, *inclusion, simulation, max_states.unwrap_or(MAX_STATES), limits).ok()?
    });
    limits.check()?;
    Ok(built.map_or(Verdict::Undecided(searched), Verdict::Fails))
}

/// The counterexample that a failed simulation describes, if it is small enough and meets the hypotheses.
fn construct(
    law: &Law,
    broken: Inclusion,
    simulation: &Simulation,
    max_states: usize,
    limits: &Limits,
) -> Result<Option<Witness>, Limit> {
    let Some((programs, goal)) = simulation.counterexample(law.names.len(), max_states) else { return Ok(None) };
    let states = programs.first().map_or(1, Vec::len);
    let budget = &mut Budget::new("building a counterexample", CONSTRUCTION_WORK, limits);
    if Evaluator::new(law, states, &programs).breach(&law.hypotheses, budget)?.is_some() {
        return Ok(None);
    }
    witness::replay(law, &programs, broken, point(states, goal), budget)
}

//! Counter abstraction: the model runs on a [`world`] of groups of alike processes whose sizes are symbols. A
//! [`fixpoint`] of abstract states, each a finite part and a [`region`] of counts, then covers the reachable states of
//! every size at once. Abstractions are tried from the coarsest on.

mod abstraction;
mod aggregates;
mod cells;
mod coverage;
mod degeneration;
mod evaluate;
mod fixpoint;
mod identities;
mod numbers;
mod region;
mod run;
mod shape;
mod step;
mod value;
mod world;

use self::abstraction::{Abstraction, Precision};
use self::evaluate::Focus;
use self::fixpoint::{Doubt, Fixpoint};
use self::shape::Shape;
use self::world::Alarm;
use super::problem::{Goal, Obstacle, Problem, Proof};
use super::self_check::self_check;
use crate::budget::Budget;
use crate::limits::{Limit, Limits};
use crate::lower::Program;

const PRECISIONS: [Precision; 5] =
    [Precision::Merged, Precision::Occupied, Precision::Counted(1), Precision::Counted(2), Precision::Counted(3)];

/// There is no proof for all values, but the claim holds, and no error happens, for those below `holds_below`.
pub struct Partial {
    pub holds_below: i64,
    pub obstacle: Obstacle,
}

struct Prover<'a> {
    shape: &'a Shape<'a>,
    least: i64,
    work: u64,
    limits: &'a Limits,
}

fn describe(goal: &Goal, focus: &Focus, precision: Precision) -> (&'static str, String) {
    let mut how = match precision {
        Precision::Merged => "linear facts about counts".to_owned(),
        Precision::Occupied => "which local states may be occupied".to_owned(),
        Precision::Counted(cutoff) => format!("counts cut off at {cutoff}"),
    };
    if let followed @ 1.. = focus.witness_pins().end {
        how += &format!(", following {followed} of the processes");
    }
    match goal {
        Goal::Invariant(_) => ("abstraction", format!("an abstraction ({how})")),
        Goal::Leadsto(_) => ("degeneration", format!("induction as processes drop out ({how})")),
    }
}

impl Prover<'_> {
    /// Where the closed set of states leaves the claim in doubt, if anywhere. It stops early if that is at `known`.
    fn close(&self, fixpoint: &mut Fixpoint, known: i64) -> Result<Option<Partial>, Limit> {
        let mut budget = Budget::new("the search for abstract states", self.work, self.limits);
        let Goal::Leadsto([premise, goal]) = &self.shape.problem.goal else {
            fixpoint.close(known, &mut budget)?;
            let partial =
                |doubt: &Doubt| Partial { holds_below: doubt.least, obstacle: run::obstacle(fixpoint, doubt) };
            return Ok(fixpoint.doubt.as_ref().map(partial));
        };
        fixpoint.close(i64::MAX, &mut budget)?;
        let obstacle = match &fixpoint.doubt {
            Some(doubt) => Some(run::obstacle(fixpoint, doubt)),
            None => degeneration::obstacle(fixpoint, premise, goal, &mut budget)?.map(|alarm| match alarm {
                Alarm::Violation => Obstacle::Cycle,
                alarm => run::obstacle(fixpoint, &Doubt { alarm, least: self.least, state: None }),
            }),
        };
        Ok(obstacle.map(|obstacle| Partial { holds_below: self.least, obstacle }))
    }

    /// One abstraction. The claim is known to hold below `known`.
    fn attempt(&self, focus: &Focus, precision: Precision, known: i64) -> Result<Proof, Partial> {
        let (problem, unproved) = (self.shape.problem, |obstacle| Partial { holds_below: known, obstacle });
        let invariant = if let Goal::Invariant(invariant) = &problem.goal { Some(invariant) } else { None };
        let mut fixpoint = Fixpoint::new(Abstraction::new(self.shape, focus, precision), invariant, self.least);
        let partial = self.close(&mut fixpoint, known).map_err(|limit| unproved(limit.into()))?;
        let claimed = known..partial.as_ref().map_or(i64::MAX, |partial| partial.holds_below);
        self_check(
            &|value| problem.instance(value).map(Program::new),
            claimed,
            self.limits,
            &mut |value, instance, run| coverage::covers(&fixpoint, value, instance, run, self.limits),
        )
        .map_err(unproved)?;
        let (method, description) = describe(&problem.goal, focus, precision);
        partial.map_or(Ok(Proof { from: self.least, method, description, states: fixpoint.len() }), Err)
    }

    fn refine(&self, mut foci: Vec<Focus>) -> Result<Proof, Partial> {
        let mut best: Option<Partial> = None;
        let is_invariant = matches!(self.shape.problem.goal, Goal::Invariant(_));
        for precision in PRECISIONS.into_iter().filter(|it| is_invariant || matches!(it, Precision::Counted(_))) {
            for focus in std::mem::take(&mut foci) {
                let known = best.as_ref().map_or(self.least, |best| best.holds_below);
                let partial = match self.attempt(&focus, precision, known) {
                    Ok(proof) => return Ok(proof),
                    Err(partial) => partial,
                };
                match partial.obstacle {
                    // A finer one would be larger still.
                    Obstacle::Limit(Limit::Work(_)) => _ = best.get_or_insert(partial),
                    Obstacle::Limit(_) => return Err(partial),
                    Obstacle::SelfCheck(..) => return Err(Partial { holds_below: self.least, ..partial }),
                    Obstacle::Unsupported(..) | Obstacle::Run { .. } | Obstacle::Cycle => {
                        best = Some(partial).filter(|partial| partial.holds_below >= known).or(best);
                        foci.push(focus);
                    }
                }
            }
        }
        Err(best.expect("something was tried"))
    }
}

/// The choices of processes to follow one by one.
fn foci(shape: &Shape) -> Result<Vec<Focus>, Obstacle> {
    let problem = shape.problem;
    let mut foci = match &problem.goal {
        Goal::Invariant(invariant) => {
            let witnesses = Some(shape::witnesses(problem, invariant)).filter(|witnesses| !witnesses.is_empty());
            [Vec::new()].into_iter().chain(witnesses).map(|witnesses| Focus { witnesses, lowest_ids: None }).collect()
        }
        // Each binder ranges over one followed process, so that the premise and the goal speak of the same binding.
        Goal::Leadsto([premise, _]) => {
            let witnesses: Vec<_> = shape::process_binders(problem, &problem.binders).map(|local| (local, 1)).collect();
            if witnesses.len() < problem.binders.binders.len() {
                return Err(Obstacle::Unsupported(
                    premise.span,
                    "`leadsto` with a binder that is not over the processes",
                ));
            }
            vec![Focus { witnesses, lowest_ids: None }]
        }
    };
    if shape.named_ids.is_some() {
        foci.extend(foci.clone().into_iter().map(|focus| Focus { lowest_ids: shape.named_ids, ..focus }));
    }
    Ok(foci)
}

/// Tries to prove the claim for all values from `least` on, with this much `work` for each abstraction.
pub fn prove(problem: &Problem, least: i64, work: u64, limits: &Limits) -> Result<Proof, Partial> {
    let unproved = |obstacle| Partial { holds_below: least, obstacle };
    let shape = Shape::new(problem).map_err(unproved)?;
    Prover { shape: &shape, least, work, limits }.refine(foci(&shape).map_err(unproved)?)
}

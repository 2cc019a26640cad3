//! Claims about a circuit, on sets of states. The cases of a specification share one search where they can.

use num_traits::ToPrimitive;
use rustc_hash::FxHashSet;

use super::diagram::Bdd;
use super::relation::Relation;
use super::runs::{bit, input};
use super::search::{Path, Rings, lost};
use super::system::System;
use super::watched::Marking;
use crate::budget::Budget;
use crate::circuit::{Gates, Lit};
use crate::diagnostic::counted;
use crate::ir::Runner;
use crate::limits::{Limit, Limits, Stop};
use crate::quotient;
use crate::verify::{Answer, Examined, LeastBound, Objective, Observer, Trap};

/// Under a bound above this, a wait that comes round to the same state is shown only that far.
const LONGEST_UNROLLED: u64 = 1000;
/// The search from the decisive steps backwards may take this much, and as much as the search from the start has.
const BACKWARD_WORK: u64 = 1 << 16;
/// The search for a step with the premise may take this much, or as much as the proof did.
const PREMISE_WORK: u64 = 1 << 24;

/// The states of a system that have been reached so far.
struct Search {
    system: System,
    any: Bdd,
    steps: Relation,
    reached: Rings,
    is_complete: bool,
}

impl Search {
    fn new(gates: &Gates, roots: &[Lit], budget: Budget) -> Result<Search, Limit> {
        let system = System::new(gates, roots, budget)?;
        let any = system.diagrams.constant(true);
        let steps = system.relation_in_parts().map_err(|limit| system.explain(limit))?;
        Ok(Search { reached: Rings::new(system.start.clone()), system, any, steps, is_complete: false })
    }

    fn advance(&mut self) -> Result<(), Limit> {
        self.is_complete = !self.reached.advance(&self.system, &self.steps)?;
        Ok(())
    }

    /// A shortest path that ends with such a step. `depth` follows the search.
    ///
    /// The search also goes backwards, which proves an invariant that is nearly inductive without the reachable states.
    fn find(&mut self, last: &Bdd, depth: &mut usize) -> Result<Option<Path>, Limit> {
        let sources = self.system.enabling(last)?;
        let (mut back, mut credit, mut needed) = (Rings::new(sources.clone()), BACKWARD_WORK, 1);
        while !self.system.diagrams.intersects(&self.reached.all, &sources)? {
            *depth = self.reached.rings.len();
            if self.is_complete {
                return Ok(None);
            }
            let (system, diagrams) = (&self.system, &self.system.diagrams);
            while credit >= needed && !diagrams.intersects(back.last(), &self.reached.all)? {
                let before = diagrams.work();
                match diagrams.attempt(credit, || back.add(system, &system.preimage(&self.steps, back.last())?))? {
                    Some(false) if !diagrams.intersects(&back.all, &self.reached.all)? => return Ok(None),
                    Some(false) => needed = u64::MAX,
                    Some(true) => {}
                    None => needed = 2 * credit,
                }
                credit = credit.saturating_sub(diagrams.work() - before);
            }
            let before = diagrams.work();
            self.advance()?;
            credit += (self.system.diagrams.work() - before) / 2;
        }
        self.system.path_ending_in(&self.reached, last)
    }

    /// For k = 0, 1, …, the reachable states from which the goal can stay away for k steps, as long as a wait can
    /// begin by a step into one of them.
    fn delays(&self, begun: &Bdd, missing: &Relation) -> Result<(Vec<Bdd>, LeastBound), Limit> {
        let diagrams = &self.system.diagrams;
        let (mut sets, mut states) = (Vec::new(), self.reached.all.clone());
        while diagrams.intersects(&states, begun)? {
            let next = diagrams.and(&self.system.preimage(missing, &states)?, &states)?;
            sets.push(std::mem::replace(&mut states, next));
            if sets.last() == Some(&states) {
                return Ok((sets, LeastBound::Unbounded));
            }
        }
        let longest = sets.len() as u64;
        Ok((sets, LeastBound::Steps(longest)))
    }

    /// A shortest path whose last step begins a wait and leads into these states.
    fn begin_wait(&self, begins: &Bdd, into: &Bdd) -> Result<Path, Limit> {
        let sources = self.system.preimage(&self.system.relation(begins)?, into)?;
        let mut path = self.system.path_to(&self.reached, &self.any, &sources)?.ok_or_else(lost)?;
        self.system.extend(&mut path, begins, into)?.then_some(path).ok_or_else(lost)
    }

    fn within(
        &self,
        gates: &Gates,
        bound: u64,
        [premise, goal]: [&Bdd; 2],
    ) -> Result<(Option<quotient::Path>, LeastBound), Limit> {
        let (system, misses) = (&self.system, self.system.diagrams.and_not(&self.reached.all, goal)?);
        let begins = system.diagrams.and(premise, &misses)?;
        let begun = system.image(&system.relation(&begins)?, &self.reached.all)?;
        let (sets, least) = self.delays(&begun, &system.relation(&misses)?)?;
        if least <= LeastBound::Steps(bound) {
            return Ok((None, least));
        }
        let lasting = |steps: u64| &sets[steps.min(sets.len() as u64 - 1) as usize];
        let mut path = self.begin_wait(&begins, lasting(bound))?;
        let (mut whole, mut seen) = (system.whole_path(gates, &path)?, FxHashSet::default());
        for left in (0..bound).rev() {
            if bound > LONGEST_UNROLLED && !seen.insert(whole.end().clone()) {
                break;
            }
            system.extend(&mut path, &misses, lasting(left))?.then_some(()).ok_or_else(lost)?;
            system.add_step(gates, &mut whole, &path.inputs[path.inputs.len() - 1])?;
        }
        Ok((Some(whole), least))
    }

    /// A shortest path into a trap that keeps the goal away from a premise, and the steps that stay in it.
    fn eventually(&self, premise: &Bdd, goal: &Bdd) -> Result<Option<(Path, Bdd)>, Limit> {
        let (system, diagrams, misses) =
            (&self.system, &self.system.diagrams, self.system.diagrams.and_not(&self.reached.all, goal)?);
        let begins = diagrams.and(premise, &misses)?;
        let (beginning, missing) = (system.relation(&begins)?, system.relation(&misses)?);
        let begun = system.image(&beginning, &self.reached.all)?;
        let (sets, LeastBound::Unbounded) = self.delays(&begun, &missing)? else { return Ok(None) };
        let endless = sets.last().ok_or_else(lost)?;
        let trap = system.sure_trap(endless, goal, &self.any)?;
        let approaches = system.explore_back(&trap.states, &missing, endless)?;
        let mut shortest = None;
        for (after, ring) in approaches.rings.iter().enumerate() {
            if let Some(before) = self.reached.nearest(system, &system.preimage(&beginning, ring)?)? {
                shortest = shortest.into_iter().chain([(before + after, after)]).min();
            }
        }
        let Some((_, after)) = shortest else { return Ok(None) };
        let mut path = self.begin_wait(&begins, &approaches.rings[after])?;
        for ring in approaches.rings[..after].iter().rev() {
            system.extend(&mut path, &misses, ring)?.then_some(()).ok_or_else(lost)?;
        }
        Ok(Some((path, trap.guard)))
    }

    fn examine(&mut self, case: &Case, examined: &mut Examined, limits: &Limits) -> Result<Answer, Stop> {
        let Case { observer, gates, marking } = case;
        let marks = self.system.functions(&[marking.premise, marking.goal, marking.decisive, marking.error])?;
        let [premise, goal, decisive, error] = &marks[..] else { unreachable!("there are four") };
        if let Some(path) = self.find(error, &mut 0)? {
            return Err(raise_error(observer, &self.system.whole_path(gates, &path)?, limits));
        }
        while !self.is_complete && matches!(observer.objective, Objective::Within(_) | Objective::Eventually) {
            self.advance()?;
        }
        let failure = match observer.objective {
            Objective::Sometimes => match self.find(decisive, &mut examined.depth)? {
                Some(_) => return Ok(Answer::Holds),
                None => return Ok(Answer::Fails(None, None)),
            },
            Objective::Never => match self.find(decisive, &mut examined.depth)? {
                Some(path) => Some((self.system.whole_path(gates, &path)?, None)),
                None => None,
            },
            Objective::Within(bound) => {
                let (path, least) = self.within(gates, bound, [premise, goal])?;
                examined.least_bound = Some(least);
                path.map(|path| (path, None))
            }
            Objective::Eventually => match self.eventually(premise, goal)? {
                Some((path, staying)) => {
                    let path = self.system.whole_path(gates, &path)?;
                    let keep_away = |state: &[u64]| {
                        let state: Vec<bool> = (0..gates.netlist.latches.len()).map(|at| bit(state, at)).collect();
                        Ok(input(gates, &self.system.pick_inputs(&state, &staying)?.ok_or_else(lost)?))
                    };
                    let trap = Trap::following(path.end(), observer, keep_away, limits)?;
                    Some((path, Some(trap)))
                }
                None => None,
            },
        };
        if let Some((path, trap)) = failure {
            return Ok(Answer::Fails(Some(path), trap));
        }
        // Giving up here costs only the warning that the claim says nothing.
        let work = self.system.diagrams.work().max(PREMISE_WORK);
        let budget = self.system.diagrams.replace_budget(Budget::new("the search for the premise", work, limits));
        examined.premise_seen = !matches!(self.find(premise, &mut 0), Ok(None));
        self.system.diagrams.replace_budget(budget);
        Ok(Answer::Holds)
    }
}

/// One case of a claim, as a machine and as gates.
struct Case<'c, 's> {
    observer: &'c Observer<'s>,
    gates: Gates,
    marking: Marking,
}

/// The evaluator describes the run-time error in the last step of the path.
fn raise_error(observer: &Observer, path: &quotient::Path, limits: &Limits) -> Stop {
    let word: Vec<_> = path.steps.iter().map(|step| step.input.clone()).collect();
    let before = Some(path.state(word.len() - 1).clone());
    Runner::new(observer.machine(), limits).step(&before, &word).err().unwrap_or_else(|| lost().into())
}

/// Checks the cases of claims about one circuit.
pub struct Checker<'g> {
    circuit: &'g Gates,
    search: Option<Search>,
}

impl<'g> Checker<'g> {
    pub fn new(circuit: &'g Gates) -> Checker<'g> {
        Checker { circuit, search: None }
    }

    /// The states that the last search has found, of the latches that matter, up to the largest number that fits.
    pub fn states(&self) -> u64 {
        let count = |it: &Search| it.system.diagrams.count(&it.reached.all, it.system.latches().count()).ok();
        self.search.as_ref().and_then(count).map_or(0, |states| states.to_u64().unwrap_or(u64::MAX))
    }

    /// Cases share their states, so the answer counts none.
    pub fn examine(&mut self, observer: &Observer, budget: &mut Budget) -> Result<Examined, Stop> {
        let (gates, marking) = Marking::of(self.circuit, observer, budget)?;
        let roots = [marking.premise, marking.goal, marking.decisive, marking.error];
        let earlier = self.search.take().and_then(|mut it| it.system.adopt(&gates, &roots).then_some(it));
        let mut search = match earlier {
            Some(search) => {
                search.system.diagrams.replace_budget(budget.clone());
                search
            }
            None => Search::new(&gates, &roots, budget.clone())?,
        };
        let mut examined = Examined {
            answer: Answer::Holds,
            least_bound: None,
            states: 0,
            branches: 0,
            is_complete: true,
            depth: 0,
            premise_seen: true,
            steps_to_deadlock: None,
            is_forced_to_sink: false,
        };
        let answer = search.examine(&Case { observer, gates, marking }, &mut examined, &budget.limits);
        *budget = search.system.diagrams.budget();
        let limit = match answer {
            Ok(answer) => {
                self.search = Some(search);
                return Ok(Examined { answer, ..examined });
            }
            Err(Stop::Limit(limit)) => limit,
            Err(error) => return Err(error),
        };
        // The search is dropped. The next claim may have a smaller cone, and fit where this one did not.
        let reach = match observer.objective {
            _ if examined.depth == 0 => search.reached.progress(search.is_complete),
            Objective::Sometimes => format!("no run of up to {} gets there", counted(examined.depth, "step")),
            _ => format!("no run of up to {} breaks it", counted(examined.depth, "step")),
        };
        let answer = Answer::Undecided(search.system.explain_at(limit, &reach));
        Ok(Examined { answer, is_complete: false, ..examined })
    }
}

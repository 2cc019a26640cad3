//! Claims about a circuit, on sets of states. The cases of a specification share one search where they can.

use num_traits::ToPrimitive;

use super::diagram::Bdd;
use super::relation::Relation;
use super::search::{Path, Rings, lost};
use super::system::System;
use super::watched::Watched;
use crate::audit::Run;
use crate::budget::Budget;
use crate::circuit::Lit;
use crate::ir::Input;
use crate::limits::Limit;
use crate::verify::{LeastBound, Objective};

/// Under a bound above this, a wait that comes round to the same state is shown only that far.
const LONGEST_UNROLLED: u64 = 1000;
/// The search from the decisive steps backwards may take this much, and as much as the search from the start has.
const BACKWARD_WORK: u64 = 1 << 16;

/// Each run is a shortest one.
#[derive(Debug)]
pub enum Found {
    /// No step is decisive, or every premise meets its goal.
    Nothing,
    /// It ends with a decisive step, or with the last step in which the goal was due.
    Run(Run),
    /// It ends where a premise waits, and [`Checker::keep_away`] can keep the goal away for ever.
    Trap(Run),
    /// Its last step raises a run-time error in the specification.
    Error(Run),
}

pub struct Checked {
    pub found: Result<Found, Limit>,
    pub least_bound: Option<LeastBound>,
    /// False only if no reachable step has the premise.
    pub premise_seen: bool,
    /// No run of up to this many steps has a decisive one.
    pub depth: usize,
    /// The states found, of the latches that matter, up to the largest number that fits.
    pub states: u64,
}

/// The states of a system that have been reached so far.
struct Search {
    system: System,
    any: Bdd,
    steps: Relation,
    reached: Rings,
    is_complete: bool,
    /// Of the last [`Found::Trap`], the steps that stay in it.
    staying: Option<Bdd>,
}

impl Search {
    fn new(watched: &Watched, roots: &[Lit], budget: Budget) -> Result<Search, Limit> {
        let system = System::new(&watched.gates, roots, budget)?;
        let any = system.diagrams.constant(true);
        let steps = system.relation(&any).map_err(|limit| system.explain(limit))?;
        Ok(Search { reached: Rings::new(system.start.clone()), system, any, steps, is_complete: false, staying: None })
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

    fn within(&self, bound: u64, premise: &Bdd, goal: &Bdd) -> Result<(Option<Path>, LeastBound), Limit> {
        let (system, misses) = (&self.system, !goal);
        let begins = system.diagrams.and(premise, &misses)?;
        let begun = system.image(&system.relation(&begins)?, &self.reached.all)?;
        let (sets, least) = self.delays(&begun, &system.relation(&misses)?)?;
        if least <= LeastBound::Steps(bound) {
            return Ok((None, least));
        }
        let lasting = |steps: u64| &sets[steps.min(sets.len() as u64 - 1) as usize];
        let (mut path, mut seen) = (self.begin_wait(&begins, lasting(bound))?, rustc_hash::FxHashSet::default());
        for left in (0..bound).rev() {
            if bound > LONGEST_UNROLLED && !seen.insert(path.end().clone()) {
                break;
            }
            system.extend(&mut path, &misses, lasting(left))?.then_some(()).ok_or_else(lost)?;
        }
        Ok((Some(path), least))
    }

    fn eventually(&mut self, premise: &Bdd, goal: &Bdd) -> Result<Option<Path>, Limit> {
        let (system, diagrams, misses) = (&self.system, &self.system.diagrams, !goal);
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
        self.staying = Some(trap.guard);
        Ok(Some(path))
    }

    fn check(&mut self, watched: &Watched, objective: Objective, checked: &mut Checked) -> Result<Found, Limit> {
        let marks = self.system.functions(&[watched.premise, watched.goal, watched.decisive, watched.error])?;
        let [premise, goal, decisive, error] = &marks[..] else { unreachable!("there are four") };
        let run = |search: &Search, path: Path| search.system.run(&watched.gates, &path, None);
        if let Some(path) = self.find(error, &mut 0)? {
            return run(self, path).map(Found::Error);
        }
        while !self.is_complete && matches!(objective, Objective::Within(_) | Objective::Eventually) {
            self.advance()?;
        }
        let path = match objective {
            Objective::Never | Objective::Sometimes => self.find(decisive, &mut checked.depth)?,
            Objective::Within(bound) => {
                let (path, least) = self.within(bound, premise, goal)?;
                checked.least_bound = Some(least);
                path
            }
            Objective::Eventually => self.eventually(premise, goal)?,
        };
        match path {
            Some(path) if objective == Objective::Eventually => run(self, path).map(Found::Trap),
            Some(path) => run(self, path).map(Found::Run),
            None => {
                // A limit here costs only the warning that the claim says nothing.
                checked.premise_seen = !matches!(self.find(premise, &mut 0), Ok(None));
                Ok(Found::Nothing)
            }
        }
    }
}

/// Checks the cases of claims about one circuit.
#[derive(Default)]
pub struct Checker {
    search: Option<Search>,
}

impl Checker {
    pub fn check(&mut self, watched: &Watched, objective: Objective, budget: &mut Budget) -> Checked {
        let mut checked = Checked { found: Err(lost()), least_bound: None, premise_seen: true, depth: 0, states: 0 };
        let roots = [watched.premise, watched.goal, watched.decisive, watched.error];
        let earlier = self.search.take().and_then(|mut search| search.system.adopt(&watched.gates, &roots).then_some(search));
        let search = match earlier {
            Some(search) => {
                search.system.diagrams.replace_budget(budget.clone());
                Ok(search)
            }
            None => Search::new(watched, &roots, budget.clone()),
        };
        let mut search = match search {
            Ok(search) => search,
            Err(limit) => return Checked { found: Err(limit), ..checked },
        };
        checked.found = search.check(watched, objective, &mut checked).map_err(|limit| search.system.explain(limit));
        let states = search.system.diagrams.count(&search.reached.all, search.system.latches().count());
        checked.states = states.map_or(0, |states| states.to_u64().unwrap_or(u64::MAX));
        *budget = search.system.diagrams.budget();
        // The next claim may have a smaller cone, and fit where this one did not.
        self.search = checked.found.is_ok().then_some(search);
        checked
    }

    /// Just after a [`Found::Trap`]: an input that keeps the goal away and the run in the trap, from a state in it.
    pub fn keep_away(&self, watched: &Watched, state: &[u64]) -> Result<Input, Limit> {
        let search = self.search.as_ref().ok_or_else(lost)?;
        let state: Vec<bool> = (0..64 * state.len()).map(|bit| state[bit / 64] >> (bit % 64) & 1 == 1).collect();
        let values = search.system.pick_inputs(&state, search.staying.as_ref().ok_or_else(lost)?)?.ok_or_else(lost)?;
        let signals = watched.gates.alphabet.inputs.all().filter(|&signal| values[signal as usize]);
        Ok(Input { mover: 0, signals: signals.collect() })
    }
}

//! Runs a search's inputs on all the gates, and checks that the run shows what it is said to.

use rustc_hash::FxHashMap;

use super::design::Places;
use super::loops::Lasso;
use super::system::Run;
use super::traps::only_by_chance;
use crate::budget::Budget;
use crate::gates::{Gates, Lit};
use crate::ir::{Machine, Path, State, Trace, Transition, has_bit};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::{Duty, Mark, Strategy, Wait};

/// A loop is gone round until the latches that it does not depend on repeat too, but only for so many steps.
const LONGEST_LOOP: usize = 1 << 14;

pub fn ensure(holds: bool) -> Result<(), Limit> {
    if holds { Ok(()) } else { Err(Trace::refusal()) }
}

pub fn weigh(marks: &[Mark], step: &Transition) -> u64 {
    marks.iter().filter(|mark| mark.is_among(&step.letter)).count() as u64
}

/// The steps of the wait with which a run ends.
pub fn last_wait(path: &Path, wait: Wait) -> &[Transition] {
    let lasting = path.steps.iter().rposition(|step| !wait.lasts.is_among(&step.letter)).map_or(0, |before| before + 1);
    let first = (lasting..path.steps.len()).find(|&step| wait.premise.is_among(&path.steps[step].letter));
    &path.steps[first.unwrap_or(path.steps.len())..]
}

pub struct Replay<'r> {
    pub gates: &'r Gates,
    pub places: &'r Places,
    pub budget: &'r mut Budget,
}

impl Replay<'_> {
    fn add_steps(&mut self, path: &mut Path, inputs: &[Vec<bool>]) -> Result<(), Limit> {
        for values in inputs {
            self.budget.charge(self.gates.netlist.aig.gates.len() as u64 / 12);
            let step = self.gates.step(path.end(), values).ok_or_else(Trace::refusal)?;
            path.steps.push(step);
        }
        Ok(())
    }

    pub fn path(&mut self, run: &Run, is_shortest: bool) -> Result<Path, Limit> {
        let (start, inputs) = self.places.whole(self.gates, run);
        ensure(self.gates.can_start_in(&start, &self.budget.limits)?)?;
        let mut path = Path { may_detour: !is_shortest, ..Path::at(start.into()) };
        self.add_steps(&mut path, &inputs)?;
        Ok(path)
    }

    /// Gives the values of the latches on which these marks, and the constraint, depend.
    fn projection(&self, marks: &[Mark]) -> impl Fn(&[u64]) -> Vec<bool> + use<> {
        let roots: Vec<Lit> = marks.iter().filter_map(|mark| mark.output()).map(|it| self.gates.output(it)).collect();
        let cone = self.gates.netlist.cone(roots.into_iter().chain([self.gates.constraint()])).latches;
        move |state| (0..cone.len()).filter(|&latch| cone[latch]).map(|latch| has_bit(state, latch as u32)).collect()
    }

    /// Whether every step has one of these marks, whatever the latches are.
    fn is_always_among(&self, marks: &[Mark]) -> bool {
        let lit =
            |mark: &Mark| mark.output().map_or(Lit::TRUE, |it| self.gates.output(it)).inverted_if(mark.is_negated());
        let lits: Vec<Lit> = marks.iter().map(lit).collect();
        lits.iter().any(|&lit| lit == Lit::TRUE || lits.contains(&!lit))
    }

    /// One lap, after which all that the wait and the duties depend on is as before.
    pub fn lap(&mut self, lasso: &Lasso, wait: Wait, duties: &[Duty]) -> Result<Path, Limit> {
        let path = self.path(&lasso.run, lasso.is_shortest)?;
        let lap = &path.steps[lasso.first..];
        let has = |marks: &[Mark]| lap.iter().any(|step| weigh(marks, step) > 0);
        ensure(!lap.is_empty() && last_wait(&path, wait).len() >= lap.len())?;
        ensure(duties.iter().all(|duty| !has(&[duty.when]) || has(&duty.then)))?;
        let owed = duties.iter().filter(|duty| !self.is_always_among(&duty.then));
        let of_duties = owed.flat_map(|duty| duty.then.iter().copied().chain([duty.when]));
        let project = self.projection(&of_duties.chain([wait.lasts]).collect::<Vec<_>>());
        ensure(project(path.state(lasso.first)) == project(path.end()))?;
        Ok(path)
    }

    /// As many laps as it takes for the whole state to come again.
    pub fn closed(&mut self, lasso: &Lasso, wait: Wait, duties: &[Duty]) -> Result<Path, Limit> {
        let mut path = self.lap(lasso, wait, duties)?;
        let lap = self.places.whole(self.gates, &lasso.run).1.split_off(lasso.first);
        let mut met: FxHashMap<State, usize> = FxHashMap::from_iter([(path.state(lasso.first).clone(), lasso.first)]);
        while path.steps.len() < LONGEST_LOOP + lasso.run.inputs.len() {
            self.budget.limits.check()?;
            if let Some(first) = met.insert(path.end().clone(), path.steps.len()) {
                return Ok(Path { repeats_from: Some(first), ..path });
            }
            self.add_steps(&mut path, &lap)?;
        }
        Err(Limit::Other(format!("the loop that the SAT engine found takes over {LONGEST_LOOP} steps to close")))
    }

    /// The way to a loop in a trap, and the inputs that keep to the trap. Off the loop, they are known only if it has one.
    pub fn strategy(
        &mut self,
        lasso: &Lasso,
        wait: Wait,
        machine: &dyn Machine,
        limits: &Limits,
    ) -> Result<(Path, Strategy), Stop> {
        let (mut path, project) = (self.lap(lasso, wait, &[])?, self.projection(&[wait.lasts]));
        let choice = |step: usize| (project(path.state(step)), path.steps[step].input.clone());
        let choices: FxHashMap<_, _> = (lasso.first..path.steps.len()).map(choice).collect();
        let lap = &path.steps[lasso.first..];
        let steady = Some(lap[0].input.clone()).filter(|first| lap.iter().all(|step| step.input == *first));
        path.steps.truncate(lasso.first.max(path.steps.len() - last_wait(&path, wait).len() + 1));
        let choose =
            |state: &[u64]| choices.get(&project(state)).or(steady.as_ref()).cloned().ok_or_else(only_by_chance);
        let strategy = Strategy::following(path.end(), machine, wait.lasts, choose, limits)?;
        Ok((path, strategy))
    }
}

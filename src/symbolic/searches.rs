//! The searches of one marked system on its space, and how far each has got.

use rustc_hash::{FxHashMap, FxHashSet};

use super::diagram::Bdd;
use super::reachable::Backward;
use super::runs::{bit, input};
use super::search::{self, Rings, lost};
use super::space::{SEARCH_OVERDRAFT, Space, Steps, WHOLE_OVERDRAFT};
use super::traps::{Pruning, Trap};
use super::waits::{Ageing, Levels, Waiting, Weights};
use crate::gates::{Gates, Lit};
use crate::ir::{Machine, Path, Runner};
use crate::limits::{Limit, Stop};
use crate::marked::{
    Bound, Duty, LONGEST_UNROLLED, Longest, Mark, Marked, MarkedGates, Reached, ShowTrap, ShowWait, Strategy, Target,
    Trapped, Wait,
};

const EACH_STEP: &[Mark] = &[Mark::Always];
/// Once levels have taken this much work, later waits are first measured forwards. Tests have only small circuits.
const DEAR_LEVELS: u64 = if cfg!(test) { 1 << 5 } else { 1 << 18 };

pub struct Searches {
    any: Bdd,
    /// For each output that a mark reads: its steps, and the latch that records it, if one does.
    outputs: FxHashMap<u32, (Bdd, Option<Bdd>)>,
    /// The steps that raise a run-time error, until none is known to be reachable.
    error: Bdd,
    /// For each held input, the steps in which no other is high.
    hints: Vec<Bdd>,
    held_waits: Vec<Mark>,
    /// Whether every reachable state leads to one in which nothing is held.
    can_drain: Option<bool>,
    backward: Vec<(Bdd, Backward)>,
    weights: FxHashMap<Vec<Mark>, Weights>,
    ageing: FxHashMap<Mark, Ageing>,
    levels: FxHashMap<(Wait, Vec<Mark>), Levels>,
    dearest_levels: u64,
    prunings: FxHashMap<(Wait, Vec<Duty>), Pruning>,
    /// The states that lead to each goal.
    leading: FxHashMap<[Mark; 2], Rings>,
}

impl Searches {
    pub fn new(system: &dyn Marked, marked: &MarkedGates, space: &Space) -> Result<Searches, Limit> {
        let (gates, marks, diagrams) = (&marked.gates, system.marks(), &space.encoding.diagrams);
        let lits: Vec<Lit> = marks.iter().map(|&output| gates.output(output)).chain([marked.error]).collect();
        let recording: FxHashMap<Lit, _> =
            space.encoding.latches().map(|(latch, variable)| (gates.netlist.latches[latch].next, variable)).collect();
        let held = || system.held_inputs().iter().filter_map(|held| space.encoding.variable(gates.input(held.input)));
        space.encoding.overdrawing(WHOLE_OVERDRAFT, || {
            let mut functions = space.encoding.functions_in(&gates.netlist, &lits)?;
            let (error, mut outputs) = (functions.pop().expect("it is last"), FxHashMap::default());
            for ((output, lit), steps) in marks.into_iter().zip(&lits).zip(functions) {
                outputs.insert(output, (steps, recording.get(lit).map(|&it| diagrams.variable(it)).transpose()?));
            }
            Ok(Searches {
                any: space.any.clone(),
                outputs,
                error,
                hints: held().map(|high| diagrams.cube(held().map(|it| (it, it == high)))).collect::<Result<_, _>>()?,
                held_waits: system.held_inputs().iter().map(|held| held.waits).collect(),
                can_drain: None,
                backward: Vec::new(),
                weights: FxHashMap::default(),
                ageing: FxHashMap::default(),
                levels: FxHashMap::default(),
                dearest_levels: 0,
                prunings: FxHashMap::default(),
                leading: FxHashMap::default(),
            })
        })
    }

    fn guard(&self, mark: Mark) -> Bdd {
        let steps = mark.output().map_or(&self.any, |output| &self.outputs[&output].0);
        steps.inverted_if(mark.is_negated())
    }

    /// The states after a step with this mark, if a latch tells them from the others.
    fn recorded(&self, mark: Mark) -> Option<Bdd> {
        Some(self.outputs[&mark.output()?].1.as_ref()?.inverted_if(mark.is_negated()))
    }

    fn steps(&self, mark: Mark) -> Steps {
        match self.recorded(mark) {
            Some(into) => Steps { guard: self.any.clone(), into },
            None => Steps { guard: self.guard(mark), into: self.any.clone() },
        }
    }

    fn waiting(&self, wait: Wait) -> Waiting {
        let has_premise = wait.premise != wait.lasts && wait.premise != Mark::Always;
        Waiting { lasts: self.steps(wait.lasts), premise: has_premise.then(|| self.guard(wait.premise)) }
    }

    /// The steps with so many of the marks, whether or not a run can take them.
    fn at_least(&self, space: &Space, marks: &[Mark], count: u64) -> Result<Bdd, Limit> {
        let guards: Vec<Bdd> = marks.iter().map(|&mark| self.guard(mark)).collect();
        Ok(Weights::new(space, &guards, &self.any, count)?.0.get(count as usize).cloned().unwrap_or(!&self.any))
    }

    /// It finds all states first.
    fn weights(&mut self, space: &mut Space, marks: &[Mark]) -> Result<Weights, Limit> {
        space.find_all_states(&self.hints)?;
        if !self.weights.contains_key(marks) {
            let (encoding, guards) = (&space.encoding, Vec::from_iter(marks.iter().map(|&mark| self.guard(mark))));
            let count =
                || Weights::new(space, &guards, &encoding.diagrams.and(space.states(), &encoding.allowed)?, u64::MAX);
            self.weights.insert(marks.to_vec(), encoding.overdrawing(WHOLE_OVERDRAFT, count)?);
        }
        Ok(self.weights[marks].clone())
    }

    /// The states from which a run can take one of these steps, if it can get to any.
    fn sources(&mut self, space: &mut Space, last: &Bdd) -> Result<Option<Bdd>, Limit> {
        let Space { encoding, steps, reached, .. } = space;
        encoding.overdrawing(SEARCH_OVERDRAFT, || {
            let known = self.backward.iter().position(|(steps, _)| steps == last).unwrap_or(self.backward.len());
            if known == self.backward.len() {
                self.backward.push((last.clone(), Backward::new(encoding.enabling(last)?)));
            }
            let back = &mut self.backward[known].1;
            Ok(reached.finds(encoding, steps, back)?.then(|| back.goal().clone()))
        })
    }

    fn run_through(space: &Space, gates: &Gates, sources: &Bdd, last: &Bdd) -> Result<Path, Limit> {
        space.encoding.overdrawing(WHOLE_OVERDRAFT, || {
            let mut path = space.path_to(sources)?;
            space.encoding.extend(&mut path, last, &space.any)?.then_some(()).ok_or_else(lost)?;
            space.encoding.whole_path(gates, &path)
        })
    }

    /// The machine's evaluator describes the error that the last step of a shortest run raises.
    pub fn rule_out_errors(&mut self, space: &mut Space, gates: &Gates, machine: &dyn Machine) -> Result<(), Stop> {
        let error = self.error.clone();
        if !error.is_false()
            && let Some(sources) = self.sources(space, &error)?
        {
            let (path, limits) =
                (Searches::run_through(space, gates, &sources, &error)?, space.encoding.diagrams.budget().limits);
            Runner::new(machine, &limits).step(&Some(path.state(path.steps.len() - 1).clone()), &path.word())?;
            return Err(lost().into());
        }
        self.error = !&self.any;
        Ok(())
    }

    pub fn reach(&mut self, space: &mut Space, gates: &Gates, target: &Target) -> Result<Reached, Limit> {
        // With held inputs, a search by distance is a dead end that the other searches need not take.
        let last = match self.hints.is_empty() {
            true => self.at_least(space, target.marks, target.at_least)?,
            false => self.weights(space, target.marks)?.0.get(target.at_least as usize).cloned().unwrap_or(!&self.any),
        };
        let Some(sources) = self.sources(space, &last)? else { return Ok(Reached::No) };
        let run = target.run_shorter_than.map(|_| Searches::run_through(space, gates, &sources, &last));
        Ok(Reached::Yes(run.transpose()?))
    }

    /// Where one step that has weight can keep the wait going for ever, if that is quick to see. It looks among the
    /// nearest states before it finds all.
    fn standing_trap(&mut self, space: &mut Space, wait: Wait, weight: &[Mark]) -> Result<Option<Trap>, Limit> {
        let Waiting { lasts, premise: None } = self.waiting(wait) else { return Ok(None) };
        space.find_nearest_states()?;
        let weighs = space.encoding.overdrawing(WHOLE_OVERDRAFT, || self.at_least(space, weight, 1))?;
        let mut states = space.standing(&lasts, &weighs)?;
        if states.is_false() && !space.reached.is_complete {
            space.find_all_states(&self.hints)?;
            states = space.standing(&lasts, &weighs)?;
        }
        // The loop is one step, so the relation is not used.
        let trap = Trap { states, guard: lasts.guard, relation: space.steps.clone(), recurring: vec![weighs] };
        Ok(Some(trap).filter(|trap| !trap.states.is_false()))
    }

    /// The greatest weight, if that is the number of steps and no levels are there to tell.
    fn by_ageing(&mut self, space: &mut Space, wait: Wait, weight: &[Mark]) -> Result<Option<Bound>, Limit> {
        let (Waiting { lasts, premise: None }, weights) = (self.waiting(wait), self.weights(space, weight)?) else {
            return Ok(None);
        };
        let has_levels =
            |weight: &[Mark]| self.levels.get(&(wait, weight.to_vec())).is_some_and(|it| it.bound.is_some());
        if has_levels(weight)
            || has_levels(EACH_STEP)
            || weights.most() != 1
            || !space.before(&lasts, &!weights.positive(), space.states())?.is_false()
        {
            return Ok(None);
        }
        self.ageing.entry(wait.lasts).or_insert_with(|| Ageing::new(space)).longest(space, &lasts).map(Some)
    }

    /// They have their bound.
    fn levels(&mut self, space: &mut Space, wait: Wait, weight: &[Mark]) -> Result<(&Levels, Bound), Limit> {
        let (waiting, weights) = (self.waiting(wait), self.weights(space, weight)?);
        let key = (wait, weight.to_vec());
        // If each step of a wait weighs exactly 1, the steps can be counted instead, which has mostly been done.
        if weight != EACH_STEP
            && weights.most() == 1
            && !self.levels.contains_key(&key)
            && space.before(&waiting.lasts, &!weights.positive(), space.states())?.is_false()
        {
            return self.levels(space, wait, EACH_STEP);
        }
        let levels = self.levels.entry(key).or_insert_with(|| Levels::new(space, waiting, weights));
        let before = space.encoding.diagrams.work();
        let bound = levels.longest(space);
        levels.work += space.encoding.diagrams.work() - before;
        self.dearest_levels = self.dearest_levels.max(levels.work);
        Ok((levels, bound?))
    }

    fn looping(
        space: &Space,
        gates: &Gates,
        waiting: &Waiting,
        trap: &Trap,
        within: &Bdd,
    ) -> Result<Option<Path>, Limit> {
        space.encoding.overdrawing(WHOLE_OVERDRAFT, || {
            let Some((path, first)) = space.looping(waiting, trap, within)? else { return Ok(None) };
            Ok(Some(Path { repeats_from: Some(first), ..space.encoding.whole_path(gates, &path)? }))
        })
    }

    pub fn longest_wait(
        &mut self,
        space: &mut Space,
        gates: &Gates,
        wait: Wait,
        weight: &[Mark],
        show: ShowWait,
    ) -> Result<Longest, Limit> {
        let waiting = self.waiting(wait);
        let endless = |space: &Space, trap: &Trap| {
            Searches::looping(space, gates, &waiting, trap, space.states())?.ok_or_else(lost).map(Some)
        };
        if let ShowWait::Longest { unless } = show
            && let Some(trap) = self.standing_trap(space, wait, weight)?
        {
            let run = if unless.contains(&Bound::Unbounded) { None } else { endless(space, &trap)? };
            return Ok(Longest { bound: Some(Bound::Unbounded), run });
        }
        if let ShowWait::Longest { unless: unless @ [_, ..] } = show
            && self.dearest_levels > DEAR_LEVELS
            && let Some(bound) = self.by_ageing(space, wait, weight)?
            && unless.contains(&bound)
        {
            return Ok(Longest { bound: Some(bound), run: None });
        }
        let (levels, bound) = self.levels(space, wait, weight)?;
        let run = match (show, bound) {
            (ShowWait::Beyond(most), _) if bound > Bound::Finite(most) => {
                Some(gathering(space, gates, levels, most.saturating_add(1), most > LONGEST_UNROLLED)?)
            }
            (ShowWait::Beyond(_), _) | (_, Bound::Finite(0)) => None,
            (ShowWait::Longest { unless }, _) if unless.contains(&bound) => None,
            (ShowWait::Longest { .. }, Bound::Finite(weight)) => Some(gathering(space, gates, levels, weight, false)?),
            (ShowWait::Longest { .. }, Bound::Unbounded) => endless(space, &levels.endless_trap(space)?)?,
        };
        Ok(Longest { bound: Some(bound), run })
    }

    /// The largest trap, and the states from which the wait has no bound.
    fn trap(
        &mut self,
        space: &mut Space,
        wait: Wait,
        duties: &[Duty],
        is_whole: bool,
    ) -> Result<Option<(Trap, Bdd)>, Limit> {
        // A wait that a duty of every run gives a weight must have no bound. With no coin and no other duty, that is all.
        let always = duties.iter().find(|duty| duty.when == Mark::Always);
        let weight = always.map_or(EACH_STEP, |duty| &duty.then);
        let is_enough = !is_whole && space.encoding.coins.is_true() && duties.len() == always.iter().count();
        if is_enough && let Some(trap) = self.standing_trap(space, wait, weight)? {
            return Ok(Some((trap, space.states().clone())));
        }
        let (levels, Bound::Unbounded) = self.levels(space, wait, weight)? else { return Ok(None) };
        let within = levels.endless_states().clone();
        if is_enough {
            return Ok(Some((levels.endless_trap(space)?, within)));
        }
        let key = (wait, duties.to_vec());
        if !self.prunings.contains_key(&key) {
            let duty = |duty: &Duty| Ok([self.guard(duty.when), self.at_least(space, &duty.then, 1)?]);
            let (duties, lasts) = (duties.iter().map(duty).collect::<Result<_, Limit>>()?, self.steps(wait.lasts));
            // A strategy begins where the trap is sure to be reached, which may be before the latch is set.
            let (states, banned) = match is_whole {
                true => (within.clone(), !self.guard(wait.lasts)),
                false => (space.encoding.diagrams.and(&within, &lasts.into)?, !lasts.guard),
            };
            self.prunings.insert(key.clone(), Pruning { states, banned, duties });
        }
        let pruning = self.prunings.get_mut(&key).expect("it was just made");
        Ok(Some((space.encoding.overdrawing(WHOLE_OVERDRAFT, || pruning.finish(space))?, within)))
    }

    pub fn fair_trap(
        &mut self,
        space: &mut Space,
        (gates, machine): (&Gates, &dyn Machine),
        wait: Wait,
        duties: &[Duty],
        show: ShowTrap,
    ) -> Result<Option<Trapped>, Stop> {
        let Some((trap, within)) = self.trap(space, wait, duties, show == ShowTrap::Strategy)? else { return Ok(None) };
        let (encoding, waiting) = (&space.encoding, self.waiting(wait));
        let approach = || encoding.overdrawing(WHOLE_OVERDRAFT, || space.approach(&waiting, &trap.states, &within));
        Ok(match show {
            _ if trap.states.is_false() => None,
            ShowTrap::Nothing => (waiting.premise.is_none() || approach()?.is_some()).then(Trapped::default),
            ShowTrap::Loop => {
                let run = Searches::looping(space, gates, &waiting, &trap, &within)?;
                run.map(|run| Trapped { run: Some(run), strategy: None })
            }
            ShowTrap::Strategy => {
                let Some(path) = approach()? else { return Ok(None) };
                let choose = |state: &[u64]| {
                    let state: Vec<bool> = (0..gates.netlist.latches.len()).map(|at| bit(state, at)).collect();
                    Ok(input(gates, &encoding.pick_inputs(&state, &trap.guard)?.ok_or_else(lost)?))
                };
                encoding.overdrawing(WHOLE_OVERDRAFT, || {
                    let (run, limits) = (encoding.whole_path(gates, &path)?, encoding.diagrams.budget().limits);
                    let strategy = Strategy::following(run.end(), machine, wait.lasts, choose, &limits)?;
                    Ok::<_, Stop>(Some(Trapped { run: Some(run), strategy: Some(strategy) }))
                })?
            }
        })
    }

    /// Whether it is quick to see that every wait with this mark can end.
    fn can_end(&mut self, space: &Space, waits: Mark) -> Result<bool, Limit> {
        let bound = self.levels.get(&(Wait::throughout(waits), EACH_STEP.to_vec())).and_then(|levels| levels.bound);
        let bound = bound.or(self.ageing.get(&waits).and_then(|ageing| ageing.bound));
        if matches!(bound, Some(Bound::Finite(_))) && !space.has_dead_ends()? {
            return Ok(true);
        }
        let latches: Option<Vec<Bdd>> = self.held_waits.iter().map(|&mark| self.recorded(mark)).collect();
        let Some(latches) = latches.filter(|_| self.held_waits.contains(&waits)) else { return Ok(false) };
        if self.can_drain.is_none() {
            self.can_drain = Some(space.can_drain(&latches)?);
        }
        Ok(self.can_drain == Some(true))
    }

    pub fn stuck(&mut self, space: &mut Space, gates: &Gates, after: Mark, goal: Mark) -> Result<Option<Path>, Limit> {
        space.find_all_states(&self.hints)?;
        if goal == !after && self.can_end(space, after)? {
            return Ok(None);
        }
        let (encoding, diagrams, states) = (&space.encoding, &space.encoding.diagrams, space.states());
        // Such a wait ends exactly when its latch is cleared.
        let waiting = self.recorded(after).filter(|_| goal == !after);
        let within = diagrams.and(states, waiting.as_ref().unwrap_or(&self.any))?;
        if !self.leading.contains_key(&[after, goal]) {
            let first = waiting.map_or_else(|| encoding.enabling(&self.guard(goal)), |waiting| Ok(!waiting))?;
            self.leading.insert([after, goal], Rings::new(diagrams.and(states, &first)?));
        }
        let steps = self.steps(after);
        let cut_off = space.cut_off(self.leading.get_mut(&[after, goal]).expect("it was just made"), &within)?;
        if space.before(&steps, &self.any, &cut_off)?.is_false() {
            return Ok(None);
        }
        encoding.overdrawing(WHOLE_OVERDRAFT, || {
            encoding.whole_path(gates, &space.path_through(&steps, &cut_off)?).map(Some)
        })
    }

    pub fn release(&mut self, mark: Mark) {
        self.ageing.remove(&mark);
        self.levels.retain(|(wait, _), _| wait.lasts != mark);
        self.prunings.retain(|(wait, _), _| wait.lasts != mark);
        self.leading.retain(|[after, _], _| *after != mark);
    }
}

/// A run that ends with a wait of this weight, or where that wait first comes back to a state if it `may_stop_at_loop`.
fn gathering(
    space: &Space,
    gates: &Gates,
    levels: &Levels,
    weight: u64,
    may_stop_at_loop: bool,
) -> Result<Path, Limit> {
    let (encoding, mut so_far, mut seen) = (&space.encoding, None::<Path>, FxHashSet::default());
    let mut follow = |path: &search::Path| {
        let whole = match &mut so_far {
            Some(whole) => whole,
            None => so_far.insert(encoding.whole_path(gates, path)?),
        };
        path.inputs[whole.steps.len()..].iter().try_for_each(|values| encoding.add_step(gates, whole, values))?;
        Ok(!seen.insert(whole.end().clone()))
    };
    encoding.overdrawing(WHOLE_OVERDRAFT, || {
        encoding.whole_path(
            gates,
            &levels.run(space, weight, |path| if may_stop_at_loop { follow(path) } else { Ok(false) })?,
        )
    })
}

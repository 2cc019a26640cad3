//! Lets an engine that reads gates search a model in which one mover takes each step.
//!
//! To the engine the system is synchronous. The mover is a number among its inputs, and what a fair schedule owes is a
//! list of duties on further marks.

use std::sync::Arc;

use super::{
    Coverage, Duty, Engine, Fairness, Longest, Mark, Marked, MarkedGates, Reached, Searcher, ShowTrap, ShowWait,
    Strategy, StrategyState, Target, Trapped, Wait,
};
use crate::budget::Budget;
use crate::gates::Lit;
use crate::ir::{
    Alphabet, Axis, Draft, Family, Halt, Input, Machine, Path, Rows, Runner, Signals, Stepper, Strength, Trace,
    as_bits, bits,
};
use crate::limits::{Limit, Stop};
use crate::quotient::Quotient;
use crate::synthesis::{Synthesized, flat_inputs, mover_of};

/// For the search for a deadlock, on which only a remark depends.
const DEADLOCK_WORK: u64 = 1 << 22;

/// Movers of which a fair schedule takes one again and again.
struct Owed {
    movers: Vec<u32>,
    /// Under `schedule any`: one is due if they are enabled again and again, and not only if they stay so.
    is_strong: bool,
}

fn owed(alphabet: &Alphabet) -> Vec<Owed> {
    let Some(choice) = &alphabet.choice else {
        return alphabet.movers.all().map(|mover| Owed { movers: vec![mover], is_strong: false }).collect();
    };
    let real: Vec<u32> = alphabet.movers.all().filter(|&mover| !alphabet.is_idle(mover)).collect();
    let of_instances = real.chunk_by(|&a, &b| alphabet.instance_of(a) == alphabet.instance_of(b));
    let mut owed: Vec<Owed> = choice.instances.all().map(|_| Owed { movers: Vec::new(), is_strong: false }).collect();
    of_instances.for_each(|movers| owed[alphabet.instance_of(movers[0]) as usize].movers.extend(movers));
    owed.retain(|owed| !owed.movers.is_empty());
    let of_move = |&mover: &u32| {
        let strength = choice.moves[mover as usize].fairness?;
        Some(Owed { movers: vec![mover], is_strong: strength == Strength::Strong })
    };
    owed.extend(real.iter().filter_map(of_move));
    owed
}

/// For each of those that are owed, whether it moves and whether it is enabled. The last says that none is.
fn schedule_marks(owed: usize) -> Family {
    Family::new("(schedule)", vec![Axis::Range(0, 2 * owed as i64)])
}

/// The gates of a model with this alphabet, with the marks of its schedule if it has movers.
pub fn with_schedule<'s>(alphabet: &Alphabet, synthesized: Synthesized) -> MarkedGates<'s> {
    let (Synthesized { mut gates, error, moves, enabled }, owed) = (synthesized, owed(alphabet));
    if !alphabet.movers.is_empty() {
        let mut any = |owed: &Owed, lits: &[Lit]| {
            gates.netlist.aig.any(owed.movers.iter().map(|&it| lits.get(it as usize).copied().unwrap_or(Lit::TRUE)))
        };
        let mut marks: Vec<Lit> = owed.iter().flat_map(|owed| [any(owed, &moves), any(owed, &enabled)]).collect();
        marks.push(alphabet.choice.as_ref().and_then(|it| it.idle).map_or(Lit::FALSE, |idle| moves[idle as usize]));
        gates.add_output(schedule_marks(owed.len()), marks);
    }
    MarkedGates { gates: std::borrow::Cow::Owned(gates), error }
}

struct Flat<'s> {
    system: Arc<dyn Marked<'s> + 's>,
    alphabet: Alphabet,
    owed: Vec<Owed>,
}

impl Flat<'_> {
    fn own(&self) -> &Alphabet {
        self.system.machine().alphabet()
    }

    fn schedule_mark(&self, position: usize) -> u32 {
        (self.own().outputs.len() + position) as u32
    }

    fn duties(&self) -> impl Iterator<Item = Duty> {
        self.owed.iter().enumerate().map(|(position, owed)| {
            let [moves, is_enabled] = [0, 1].map(|kind| Mark::With(self.schedule_mark(2 * position + kind)));
            match &self.own().choice {
                Some(_) if owed.is_strong => Duty { when: is_enabled, then: vec![moves] },
                Some(_) => Duty { when: Mark::Always, then: vec![moves, !is_enabled] },
                None => Duty { when: Mark::Always, then: vec![moves] },
            }
        })
    }

    /// The same run, of the system's own machine.
    fn own_path(&self, mut path: Path) -> Path {
        for step in &mut path.steps {
            step.input = mover_of(self.own(), &step.input);
            step.letter.retain(|&signal| signal < self.schedule_mark(0));
        }
        path
    }
}

impl Machine for Flat<'_> {
    fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    fn state_words(&self) -> usize {
        self.system.machine().state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(FlatStepper { machine: self.system.machine(), flat: self, own: self.system.machine().stepper() })
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.system.machine().describe(state)
    }
}

/// It only replays.
struct FlatStepper<'f, 's> {
    flat: &'f Flat<'s>,
    machine: &'f dyn Machine,
    own: Box<dyn Stepper + 'f>,
}

impl FlatStepper<'_, '_> {
    fn copy(&self, own: &Draft, marks: &[u32], draft: &mut Draft) -> Result<(), Halt> {
        for (letter, next, chance) in (0..own.branch_count()).map(|branch| own.branch(branch)) {
            let letter: Vec<u32> = bits(letter).chain(marks.iter().copied()).collect();
            draft.add_branch(&as_bits(&letter, self.flat.alphabet.letter_words()), next, chance.clone())?;
        }
        draft.end_leaf();
        Ok(())
    }
}

impl Stepper for FlatStepper<'_, '_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        let mut own = Draft::new(self.machine, &draft.limits);
        own.max_branches = draft.max_branches;
        self.own.start(&mut own)?;
        self.copy(&own, &[], draft)
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        let (alphabet, flat, mut own) = (self.machine.alphabet(), self.flat, Draft::new(self.machine, &draft.limits));
        let input = mover_of(alphabet, input.ok_or_else(Trace::refusal)?);
        let mut is_enabled = |mover: u32| {
            own.clear();
            let input = Input { mover, signals: Vec::new() };
            alphabet.choice.is_none() || self.own.step(state, Some(&input), &mut own).is_ok() && own.branch_count() > 0
        };
        let of_owed = |owed: &Owed| [owed.movers.contains(&input.mover), owed.movers.iter().any(|&it| is_enabled(it))];
        let marks = flat.owed.iter().flat_map(of_owed).chain([alphabet.is_idle(input.mover)]).enumerate();
        let marks: Vec<u32> = marks.filter(|mark| mark.1).map(|(position, _)| flat.schedule_mark(position)).collect();
        own.clear();
        self.own.step(state, Some(&input), &mut own)?;
        self.copy(&own, &marks, draft)
    }
}

impl<'s> Marked<'s> for Flat<'s> {
    fn machine(&self) -> &dyn Machine {
        self
    }

    fn marks(&self) -> Vec<u32> {
        self.system.marks().into_iter().chain(self.schedule_mark(0)..self.alphabet.outputs.len() as u32).collect()
    }

    fn may_fail(&self) -> bool {
        self.system.may_fail()
    }

    fn quotient(&self, _: Option<usize>) -> Quotient<'_> {
        Quotient::trivial(self, self.marks())
    }

    fn has_gates(&self) -> bool {
        self.system.has_gates()
    }

    fn gates(&self, budget: &mut Budget) -> Result<MarkedGates<'s>, Limit> {
        self.system.gates(budget)
    }

    fn shows_loops(&self) -> bool {
        self.system.shows_loops()
    }
}

struct Scheduled<'s> {
    flat: Arc<Flat<'s>>,
    searcher: Box<dyn Searcher + 's>,
    /// Once a deadlock has been looked for.
    steps_to_deadlock: Option<Option<usize>>,
}

impl Scheduled<'_> {
    /// After a search that has seen every step.
    fn seek_deadlock(&mut self, budget: &Budget) -> Option<usize> {
        self.flat.own().choice.as_ref()?.idle?;
        let marks = [Mark::With(self.flat.schedule_mark(2 * self.flat.owed.len()))];
        let target = Target { marks: &marks, at_least: 1, run_shorter_than: Some(usize::MAX) };
        match self.searcher.reach(&target, &mut Budget::new("the search for a deadlock", DEADLOCK_WORK, &budget.limits))
        {
            Ok(Reached::Yes(run)) => Some(run?.steps.len() - 1),
            Ok(Reached::No | Reached::NotSoon) | Err(_) => None,
        }
    }

    fn answered<T>(&mut self, answer: T, budget: &Budget) -> Result<T, Stop> {
        if self.steps_to_deadlock.is_none() {
            self.steps_to_deadlock = Some(self.seek_deadlock(budget));
        }
        Ok(answer)
    }

    /// Choosing at random among the inputs that a fair loop has in a state is fair too. Where chance leaves the loop,
    /// the strategy is not listed further.
    fn strategy(&self, mut run: Path, wait: Wait, budget: &Budget) -> Result<Trapped, Stop> {
        let (first, machine) = (run.repeats_from.take().ok_or_else(Trace::refusal)?, self.flat.system.machine());
        let (mut runner, mut found) = (Runner::new(machine, &budget.limits), Rows::new(machine.state_words()));
        let mut states: Vec<StrategyState> = Vec::new();
        for packed in (first..run.steps.len()).map(|step| run.state(step)) {
            if found.intern(packed) as usize == states.len() {
                states.push(StrategyState { packed: packed.clone(), values: Vec::new(), inputs: Vec::new() });
            }
        }
        for (step, input) in run.word().into_iter().enumerate().skip(first) {
            let inputs = &mut states[found.intern(run.state(step)) as usize].inputs;
            if inputs.iter().all(|known| known.0 != input) {
                let targets =
                    Strategy::targets(&mut runner, (run.state(step), &input), wait.lasts, |it| found.intern(it))?;
                inputs.push((input, targets));
            }
        }
        let waits = |was_waiting: bool, letter: &Vec<u32>| {
            (was_waiting || wait.premise.is_among(letter)) && wait.lasts.is_among(letter)
        };
        if run.steps[..first].iter().map(|step| &step.letter).fold(false, waits) {
            run.steps.truncate(first);
        }
        let strategy = Strategy { is_whole: found.len() == states.len(), states };
        Ok(Trapped { run: Some(Path { may_detour: true, ..run }), strategy: Some(strategy) })
    }
}

impl Searcher for Scheduled<'_> {
    fn reach(&mut self, target: &Target, budget: &mut Budget) -> Result<Reached, Stop> {
        match self.searcher.reach(target, budget)? {
            Reached::Yes(run) => Ok(Reached::Yes(run.map(|run| self.flat.own_path(run)))),
            Reached::No => self.answered(Reached::No, budget),
            Reached::NotSoon => Ok(Reached::NotSoon),
        }
    }

    fn longest_wait(
        &mut self,
        wait: Wait,
        weight: &[Mark],
        show: ShowWait,
        budget: &mut Budget,
    ) -> Result<Longest, Stop> {
        let Longest { bound, run } = self.searcher.longest_wait(wait, weight, show, budget)?;
        self.answered(Longest { bound, run: run.map(|run| self.flat.own_path(run)) }, budget)
    }

    fn fair_trap(
        &mut self,
        wait: Wait,
        fairness: &Fairness,
        show: ShowTrap,
        budget: &mut Budget,
    ) -> Result<Option<Trapped>, Stop> {
        if fairness.excuses_blocked_movers && self.flat.own().choice.is_none() {
            let reason = "only a list of states can tell whether an `assume` keeps an instance from moving";
            return Err(Limit::Other(reason.to_owned()).into());
        }
        let duties = fairness.duties.iter().cloned().chain(self.flat.duties()).collect();
        let asked = if show == ShowTrap::Strategy { ShowTrap::Loop } else { show };
        let trapped = self.searcher.fair_trap(wait, &Fairness { duties, ..Fairness::default() }, asked, budget)?;
        let trapped = match trapped.map(|trapped| trapped.run.map(|run| self.flat.own_path(run))) {
            Some(Some(run)) if show == ShowTrap::Strategy => Some(self.strategy(run, wait, budget)?),
            found => found.map(|run| Trapped { run, strategy: None }),
        };
        self.answered(trapped, budget)
    }

    fn stuck(&mut self, after: Mark, goal: Mark, budget: &mut Budget) -> Result<Option<Path>, Stop> {
        Ok(self.searcher.stuck(after, goal, budget)?.map(|run| self.flat.own_path(run)))
    }

    fn coverage(&mut self) -> Coverage {
        let coverage = self.searcher.coverage();
        // Under `schedule any`, a move into the sink is one that is not enabled.
        let has_sink = coverage.has_sink && self.flat.own().choice.is_none();
        Coverage { has_sink, steps_to_deadlock: self.steps_to_deadlock.flatten(), ..coverage }
    }

    fn release(&mut self, mark: Mark) {
        self.searcher.release(mark);
    }

    fn bytes(&self) -> usize {
        self.searcher.bytes()
    }
}

/// As [`Engine::open`], for a system with any schedule.
pub fn open<'s>(engine: &dyn Engine, system: Arc<dyn Marked<'s> + 's>) -> Result<Box<dyn Searcher + 's>, &'static str> {
    let own = system.machine().alphabet();
    if own.movers.is_empty() || engine.lists_inputs() {
        return engine.open(system);
    }
    let owed = owed(own);
    let outputs = Signals::new(own.sorts().clone(), [own.outputs.families(), &[schedule_marks(owed.len())]].concat());
    let alphabet = Alphabet { outputs, ..own.synchronous(flat_inputs(own)) };
    let flat = Arc::new(Flat { system, alphabet, owed });
    Ok(Box::new(Scheduled { searcher: engine.open(flat.clone())?, flat, steps_to_deadlock: None }))
}

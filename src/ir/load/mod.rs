//! A load takes some inputs of any machine from the adversary, and draws them at random.
//!
//! The machine's decision graphs are weighed by the load, so letters that lead to the same place are never listed.

#[cfg(test)]
mod tests;
mod traffic;
mod weigh;

use rustc_hash::FxHashMap;

use self::traffic::signals_of;
pub use self::traffic::{Source, Traffic};
use self::weigh::{AtSink, Frontier, Weigher, import, inverted};
use super::{Alphabet, Draft, Halt, Input, Letter, Machine, Ref, StepCost, Stepper, has_bit};
use crate::budget::Budget;
use crate::limits::Limits;
use crate::number::Rational;

/// A joint over this many inputs is always weighed. A wider one is listed if it has few of the letters that it could.
const NARROW_JOINT: usize = 4;

pub trait Load: Sync {
    /// Scratch space for one thread.
    fn driver(&self) -> Box<dyn Driver + '_>;

    /// The bits of the machine's state that are the load's. The machine's own step leaves them as they are.
    fn memory(&self) -> &[u32] {
        &[]
    }
}

pub trait Driver: Send {
    /// Gives each input that it drives a source. If that depends on an input which is still free, it names that one
    /// instead, and is asked again with each of its values.
    fn drive(
        &mut self,
        state: &[u64],
        mover: u32,
        traffic: &mut Traffic,
        budget: &mut Budget,
    ) -> Result<Option<u32>, Halt>;

    /// The bits of its memory that start as ones, with their probability, unless the machine's own start sets them.
    /// The draft gives the limits and the dice.
    fn start(&mut self, _draft: &mut Draft) -> Result<Option<Vec<(Letter, Rational)>>, Halt> {
        Ok(None)
    }
}

/// Independent inputs: for a state and an input, the probability that it is true, or `None` to leave it free.
pub struct Coins<F>(pub F);

impl<F: Fn(&[u64], u32) -> Option<Rational> + Sync> Load for Coins<F> {
    fn driver(&self) -> Box<dyn Driver + '_> {
        Box::new(self)
    }
}

impl<F: Fn(&[u64], u32) -> Option<Rational> + Sync> Driver for &Coins<F> {
    fn drive(&mut self, state: &[u64], _: u32, traffic: &mut Traffic, _: &mut Budget) -> Result<Option<u32>, Halt> {
        for (source, signal) in traffic.sources.iter_mut().zip(0..) {
            if let Some(chance) = self.0(state, signal) {
                *source = Source::with_chance(chance);
            }
        }
        Ok(None)
    }
}

/// A machine under a load. It reads only the free inputs. A choice of them that could enter the sink surely does.
pub struct Loaded<'m> {
    machine: &'m dyn Machine,
    load: &'m dyn Load,
    at_sink: AtSink,
}

impl<'m> Loaded<'m> {
    pub fn new(machine: &'m dyn Machine, load: &'m dyn Load) -> Loaded<'m> {
        Loaded { machine, load, at_sink: AtSink::Forbid }
    }

    /// The load draws only among the letters that the assumptions allow. A choice enters the sink if there are none.
    pub fn within_assumptions(machine: &'m dyn Machine, load: &'m dyn Load) -> Loaded<'m> {
        Loaded { machine, load, at_sink: AtSink::Redraw }
    }

    /// What the machine alone makes of a step of the loaded one: the load's memory stays as it was.
    pub fn unloaded_next(&self, state: &[u64], next: &[u64]) -> Vec<u64> {
        let changed = self.load.memory().iter().filter(|&&bit| has_bit(state, bit) != has_bit(next, bit));
        inverted(next, &changed.copied().collect::<Vec<_>>())
    }

    /// One that may outlive this value.
    pub fn into_stepper(self) -> Box<dyn Stepper + 'm> {
        Box::new(LoadedStepper::new(&self, &Limits::default()))
    }

    /// Adds to the free inputs a letter of the load with which the step can have this output and next state.
    pub fn complete(
        &self,
        state: &[u64],
        free: &Input,
        (letter, next): (&[u64], &[u64]),
        limits: &Limits,
    ) -> Result<Input, Halt> {
        let (mut stepper, mut draft) = (LoadedStepper::new(self, limits), Draft::new(self, limits));
        let mut traffic = stepper.traffic(Some(free), &draft);
        stepper.driver.drive(state, free.mover, &mut traffic, &mut stepper.budget)?;
        for signal in self.alphabet().inputs.all() {
            if matches!(traffic.sources[signal as usize], Source::Fixed(_)) {
                continue;
            }
            let mut without = traffic.clone();
            without.require(signal, false);
            draft.clear();
            stepper.mix(state, free.mover, without, &mut draft)?;
            let mut outcomes = (0..draft.branch_count()).map(|branch| draft.branch(branch));
            traffic.require(signal, !outcomes.any(|outcome| (outcome.0, outcome.1) == (letter, next)));
        }
        Ok(traffic.input(free.mover))
    }
}

impl Machine for Loaded<'_> {
    fn alphabet(&self) -> &Alphabet {
        self.machine.alphabet()
    }

    fn state_words(&self) -> usize {
        self.machine.state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(LoadedStepper::new(self, &Limits::default()))
    }

    fn under_load(&self) -> Option<(&dyn Machine, &dyn Load)> {
        (self.at_sink == AtSink::Forbid).then_some((self.machine, self.load))
    }

    fn step_cost(&self) -> StepCost {
        let StepCost { state, path } = self.machine.step_cost();
        StepCost { state: state + 16 + self.alphabet().inputs.len() as u64, path: path + 8 }
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.machine.describe(state)
    }
}

impl Traffic {
    pub fn fixed(&self) -> impl Iterator<Item = (u32, bool)> + '_ {
        (0..).zip(&self.sources[..self.inputs]).filter_map(|(signal, source)| match source {
            Source::Fixed(value) => Some((signal, *value)),
            Source::Free | Source::Coin(_) | Source::Joint(_) => None,
        })
    }

    /// Whatever is not fixed is false in it.
    pub fn input(&self, mover: u32) -> Input {
        Input { mover, signals: self.fixed().filter(|fixed| fixed.1).map(|fixed| fixed.0).collect() }
    }
}

/// Whether the adversary may make a choice, of which some inputs can still be open.
enum Permission {
    Allowed,
    Forbidden,
    DependsOn(u32),
}

struct LoadedStepper<'m> {
    inputs: usize,
    memory: &'m [u32],
    movers: u32,
    at_sink: AtSink,
    stepper: Box<dyn Stepper + 'm>,
    driver: Box<dyn Driver + 'm>,
    /// The machine's own step, and whether that is the graph of the current state, for all movers.
    own: Draft,
    is_current: bool,
    /// The graphs that are to be weighed together.
    graphs: Draft,
    copies: FxHashMap<Ref, Ref>,
    budget: Budget,
}

impl<'m> LoadedStepper<'m> {
    fn new(loaded: &Loaded<'m>, limits: &Limits) -> LoadedStepper<'m> {
        LoadedStepper {
            inputs: loaded.alphabet().inputs.len(),
            memory: loaded.load.memory(),
            movers: loaded.alphabet().mover_count() as u32,
            at_sink: loaded.at_sink,
            stepper: loaded.machine.stepper(),
            driver: loaded.load.driver(),
            own: Draft::new(loaded, limits),
            is_current: false,
            graphs: Draft::new(loaded, limits),
            copies: FxHashMap::default(),
            budget: Budget::unbounded(limits),
        }
    }

    /// Before the load has driven anything.
    fn traffic(&self, input: Option<&Input>, draft: &Draft) -> Traffic {
        let mut sources = vec![input.map_or(Source::Free, |_| Source::Fixed(false)); self.inputs];
        match input {
            Some(input) => input.signals.iter().for_each(|&signal| sources[signal as usize] = Source::Fixed(true)),
            None => draft.given.iter().for_each(|&(signal, value)| sources[signal as usize] = Source::Fixed(value)),
        }
        sources.resize(self.inputs + self.memory.len(), Source::Fixed(false));
        Traffic { sources, inputs: self.inputs, joints: Vec::new() }
    }

    /// Splits on the free inputs that the load reads.
    fn graph(&mut self, state: &[u64], mover: u32, before: &Traffic, draft: &mut Draft) -> Result<Ref, Halt> {
        let mut traffic = before.clone();
        self.budget.spend(8 + self.inputs as u64)?;
        let signal = match self.driver.drive(state, mover, &mut traffic, &mut self.budget) {
            Ok(Some(signal)) => signal,
            Ok(None) => return self.mix(state, mover, traffic, draft),
            Err(fault @ Halt::Fault(..)) => match self.permission(state, mover, before, &traffic)? {
                Permission::Allowed => return Err(fault),
                Permission::Forbidden => return Ok(draft.end_leaf()),
                Permission::DependsOn(signal) => signal,
            },
            Err(limit @ Halt::Limit(_)) => return Err(limit),
        };
        let mut side = |value| {
            let mut before = before.clone();
            before.require(signal, value);
            self.graph(state, mover, &before, draft)
        };
        let (low, high) = (side(false)?, side(true)?);
        Ok(draft.node(signal, low, high))
    }

    /// The load does not run after a choice that enters the sink whatever it would draw, so an error there is none.
    /// What is still free in `driven` is the adversary's.
    fn permission(
        &mut self,
        state: &[u64],
        mover: u32,
        before: &Traffic,
        driven: &Traffic,
    ) -> Result<Permission, Halt> {
        // On a given letter, the inputs of the load are false rather than open.
        if !before.sources.contains(&Source::Free) {
            return Ok(Permission::Allowed);
        }
        self.graphs.clear();
        let root = match self.own_graph(state, mover, before) {
            Err(Halt::Fault(..)) => return Ok(Permission::Allowed),
            root => root?,
        };
        let mut read = self.graphs.nodes.iter().rev().map(|node| node.signal);
        let free = read.find(|&signal| driven.sources[signal as usize] == Source::Free);
        Ok(match (self.graphs.sink(), free) {
            (Some(_), _) if root.is_leaf() => Permission::Forbidden,
            (Some(_), Some(signal)) => Permission::DependsOn(signal),
            _ => Permission::Allowed,
        })
    }

    fn mix(&mut self, state: &[u64], mover: u32, mut traffic: Traffic, draft: &mut Draft) -> Result<Ref, Halt> {
        let mut frontier = Frontier::new();
        self.graphs.clear();
        self.gather(state, mover, &traffic, &Rational::ONE, &mut frontier)?;
        Ok(Weigher::new(&self.graphs, &mut traffic, self.at_sink, &mut self.budget)?.weigh(
            frontier,
            &Vec::new(),
            draft,
        )?)
    }

    /// Adds the machine's graph to those to be weighed, or one for each letter of a joint that is better listed.
    fn gather(
        &mut self,
        state: &[u64],
        mover: u32,
        traffic: &Traffic,
        mass: &Rational,
        frontier: &mut Frontier,
    ) -> Result<(), Halt> {
        if let Some((change, chance)) = traffic.uncertain_change() {
            return [(false, &Rational::ONE - &chance), (true, chance)].iter().try_for_each(|(value, chance)| {
                self.budget.spend(8 + traffic.sources.len() as u64)?;
                let mut rest = traffic.clone();
                rest.require(change, *value);
                self.gather(state, mover, &rest, &(mass * chance), frontier)
            });
        }
        let is_sparse = |joint: &Vec<_>| {
            let width = signals_of(joint).len();
            width > NARROW_JOINT && joint.len().ilog2() as usize + 2 < width
        };
        let joint = match traffic.joints.iter().position(is_sparse) {
            Some(sparse) => sparse,
            None => {
                match (self.own_graph(state, mover, traffic), traffic.joints.iter().position(|it| !it.is_empty())) {
                    // The graph has letters that a joint never gives, and the error may be on one of those.
                    (Err(Halt::Fault(..)), Some(joint)) => joint,
                    (root, _) => {
                        *frontier.entry((root?, Vec::new())).or_default() += mass;
                        return Ok(());
                    }
                }
            }
        };
        let mut rest = traffic.clone();
        for (letter, chance) in rest.take_joint(joint) {
            self.budget.spend(8 + self.inputs as u64)?;
            letter.iter().for_each(|&signal| rest.sources[signal as usize] = Source::Fixed(true));
            self.gather(state, mover, &rest, &(mass * &chance), frontier)?;
            letter.iter().for_each(|&signal| rest.sources[signal as usize] = Source::Fixed(false));
        }
        Ok(())
    }

    fn own_graph(&mut self, state: &[u64], mover: u32, traffic: &Traffic) -> Result<Ref, Halt> {
        let is_one_letter = traffic.fixed().count() == self.inputs;
        if !self.is_current || !traffic.fixed().eq(self.own.given.iter().copied()) {
            self.is_current = false;
            self.own.clear();
            self.own.given.clear();
            self.own.given.extend(traffic.fixed().filter(|_| !is_one_letter));
            self.stepper.step(state, is_one_letter.then(|| traffic.input(mover)).as_ref(), &mut self.own)?;
            self.is_current = !is_one_letter;
        }
        let root = if self.is_current { self.own.roots[mover as usize] } else { Ref::leaf(0) };
        self.copies.clear();
        let changes = self.memory.iter().zip(&traffic.sources[self.inputs..]);
        let changed: Vec<u32> = changes.filter(|it| *it.1 == Source::Fixed(true)).map(|it| *it.0).collect();
        Ok(import(&self.own, root, (&traffic.sources, &changed), &mut self.copies, &mut self.graphs)?)
    }

    /// Takes over the limits of the step that is asked for.
    fn begin(&mut self, draft: &Draft) {
        for limits in [&mut self.own.limits, &mut self.graphs.limits, &mut self.budget.limits] {
            limits.clone_from(&draft.limits);
        }
        (self.own.max_work, self.own.work, self.is_current) = (draft.max_work, draft.work, false);
        (self.own.max_effort, self.own.effort) = (draft.max_effort, draft.effort);
    }
}

impl Stepper for LoadedStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        let Some(memories) = self.driver.start(draft)? else { return self.stepper.start(draft) };
        self.is_current = false;
        self.own.on_behalf_of(draft, |own| self.stepper.start(own))?;
        for (letter, state, probability) in self.own.leaf(0).map(|branch| self.own.branch(branch)) {
            for (ones, chance) in &memories {
                draft.add_branch(letter, &inverted(state, ones), probability * chance)?;
            }
        }
        draft.end_leaf();
        Ok(())
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        self.begin(draft);
        let (traffic, work_before) = (self.traffic(input, draft), draft.work);
        let mut add_steps = || -> Result<(), Halt> {
            match input {
                Some(input) => _ = self.graph(state, input.mover, &traffic, draft)?,
                None => {
                    for mover in 0..self.movers {
                        let root = self.graph(state, mover, &traffic, draft)?;
                        draft.add_root(root);
                    }
                }
            }
            Ok(())
        };
        let stepped = add_steps();
        // Also after a limit, since the work tells a turn that has run out from a step that is too large.
        draft.effort = self.own.effort;
        let paid = draft.spend(self.own.work - work_before);
        stepped.and(paid.map_err(Halt::from))
    }
}

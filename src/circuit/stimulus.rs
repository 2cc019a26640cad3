//! A run of a circuit as the levels of its design's pins, from power-up: what a simulator needs to repeat it.

use super::design::Design;
use super::endings::Way;
use super::interface::{Declared, Interface, Register};
use super::reset::{Reset, SETTLING_CYCLES};
use super::ternary::{Ternary, Values};
use super::wired::Wired;
use crate::gates::bdd::{Bdd, Bdds};
use crate::gates::logic::{Origin, Scratch};
use crate::gates::names::{grouped, split_index};
use crate::gates::{Feed, Latch, Naming};
use crate::ir::{Input, Letter, Machine, Runner, Trace, TraceStep};
use crate::limits::{Limit, Limits, Stop};

pub struct Cycle {
    pub inputs: Vec<bool>,
    /// Nothing for one that depends on a register which nothing has set.
    pub outputs: Vec<Ternary>,
}

pub struct Stimulus {
    /// The registers that the run depends on and the reset does not set, each with its bits, lowest first.
    pub power_up: Vec<(String, Vec<bool>)>,
    /// The inputs in each cycle of the reset.
    pub reset: Vec<Vec<bool>>,
    pub cycles: Vec<Cycle>,
    /// False if the design cannot give the trace's outputs, as in a run of probability 0. It then gives its own.
    pub has_given_outputs: bool,
}

/// The top module, and the part that its pins play.
pub struct Harness {
    pub module: String,
    pub interface: Interface,
    pub clocks: Vec<usize>,
    /// For each output pin, whether the verdict rests on its being 0 or 1.
    pub is_observed: Vec<bool>,
    /// For each input signal, its pin and the level at which it is true.
    pub inputs: Vec<(usize, bool)>,
    /// An output signal is true if each of its rows has a pin at its level.
    pub outputs: Vec<Vec<Vec<(usize, bool)>>>,
    pub coins: Vec<usize>,
}

fn bit(state: &[u64], place: usize) -> bool {
    state[place / 64] >> (place % 64) & 1 == 1
}

/// Values of the first so many levels for which each function has its value.
fn solve(bdds: &mut Bdds, wanted: impl Iterator<Item = (Bdd, bool)>, levels: usize) -> Result<Vec<bool>, Limit> {
    let mut all = Bdd::TRUE;
    for (function, value) in wanted {
        all = bdds.and(all, function.inverted_if(!value))?;
    }
    let mut values = vec![false; levels];
    if bdds.satisfy(all, &mut values) { Ok(values) } else { Err(Trace::refusal()) }
}

impl Interface {
    /// An AIGER file has only the names of its bits to go by.
    fn of(design: &Design) -> Interface {
        if !design.interface.is_aiger() {
            return design.interface.clone();
        }
        let mut interface = Interface::default();
        for is_output in [false, true] {
            let pins = design.pins(is_output);
            let split = |pin: &usize| split_index(&pins[*pin].name).unwrap_or((&pins[*pin].name, 0));
            for mut pins in grouped(0..pins.len(), |pin| split(pin).0) {
                pins.sort_by_key(|pin| split(pin).1);
                interface.ports.push(Declared { name: split(&pins[0]).0.to_owned(), is_output, pins, elements: None });
            }
        }
        let named = design.latches.iter().enumerate().filter(|(_, latch)| latch.naming == Naming::Source);
        let register =
            |(index, latch): (usize, &Latch)| Register { name: latch.name.clone(), latches: vec![Some(index)] };
        Interface { registers: named.map(register).collect(), ..interface }
    }
}

impl Wired {
    fn after(&self, latches: Vec<Ternary>, cycles: &[Vec<bool>]) -> Vec<Ternary> {
        cycles.iter().fold(latches, |mut latches, inputs| {
            self.roles.out_of_step.iter().for_each(|&latch| latches[latch] = None);
            Values::new(&self.design, &Vec::from_iter(inputs.iter().copied().map(Some)), &latches).next_latches()
        })
    }

    /// With the inputs at rest, for as long as the design's latches keep changing.
    fn way_at_rest(&self, ending: &[(usize, bool)], limits: &Limits) -> Result<Way, Limit> {
        let mut reset = Reset::hold(&self.design, &self.roles, &self.resting, &self.kept, limits)?;
        let wanted = ending.iter().map(|&(latch, value)| (reset.values[latch], value));
        let chosen = solve(&mut reset.bdds, wanted, reset.first_latch + reset.moving.len())?;
        let power_up = reset.moving.into_iter().zip(chosen[reset.first_latch..].iter().copied()).collect();
        if !reset.coins.is_empty() {
            let mut inputs = vec![self.resting.clone(); reset.cycles];
            for (levels, tossed) in inputs.iter_mut().zip(chosen.chunks(reset.coins.len())) {
                reset.coins.iter().zip(tossed).for_each(|(&pin, &level)| levels[pin] = level);
            }
            return Ok(Way { power_up, inputs });
        }
        let inputs = [self.resting.clone()];
        let mut latches: Vec<Ternary> = self.design.latches.iter().map(|latch| latch.initial).collect();
        let most = if self.roles.resets.is_empty() { 0 } else { SETTLING_CYCLES };
        let is_settled = |&cycle: &usize| {
            let next = self.after(latches.clone(), &inputs);
            std::mem::replace(&mut latches, next) == latches && cycle >= reset.cycles
        };
        let cycles = (1..=most).find(is_settled).unwrap_or(most);
        Ok(Way { power_up, inputs: vec![inputs[0].clone(); cycles] })
    }

    /// A reset that ends in this start state.
    fn way_to(&self, state: &[u64], limits: &Limits) -> Result<Way, Limit> {
        let ending: Vec<_> = self.kept.iter().enumerate().map(|(place, &latch)| (latch, bit(state, place))).collect();
        let chosen = if self.has_any_start { self.resetting.way_to(&ending, &self.resting, limits)? } else { None };
        chosen.map_or_else(|| self.way_at_rest(&ending, limits), Ok)
    }

    /// How the circuit gets into this start state, and the design's latches when it is there.
    fn reach(&self, state: &[u64], interface: &Interface, limits: &Limits) -> Result<(Stimulus, Vec<Ternary>), Stop> {
        let (design, held, way) = (&self.design, &self.resetting.netlist, self.way_to(state, limits)?);
        let mut latches: Vec<Ternary> = design.latches.iter().map(|latch| latch.initial).collect();
        let left = self.after(latches.clone(), &way.inputs);
        let unset = self.kept.iter().filter(|&&latch| left[latch].is_none());
        let needed = held.cone(unset.map(|&latch| held.latches[latch].lit)).latches;
        for &(latch, value) in way.power_up.iter().filter(|(latch, _)| needed[*latch]) {
            latches[latch].get_or_insert(value);
        }
        let is_chosen = |&latch: &usize| needed[latch] && design.latches[latch].initial.is_none();
        let mut power_up = Vec::new();
        for register in interface.registers.iter().filter(|it| it.latches.iter().flatten().any(is_chosen)) {
            let level = |latch: &Option<usize>| latch.is_some_and(|latch| *latches[latch].get_or_insert(false));
            power_up.push((register.name.clone(), register.latches.iter().map(level).collect()));
        }
        let latches = self.after(latches, &way.inputs);
        Ok((Stimulus { power_up, reset: way.inputs, cycles: Vec::new(), has_given_outputs: true }, latches))
    }

    pub fn harness(&self) -> Harness {
        let Wired { design, roles, .. } = self;
        let mut is_observed = vec![false; design.outputs.len()];
        // An index means nothing while it is not valid.
        let is_index = |pin: &usize| roles.indices.iter().any(|it| it.valid.is_some() && it.port.pins.contains(pin));
        let observed = roles.observed().into_iter().filter(|pin| *pin < design.outputs.len() && !is_index(pin));
        observed.for_each(|pin| is_observed[pin] = true);
        let level = |pin: usize, is_high: bool| (pin, is_high != roles.low_outputs.contains(&pin));
        let signals = &self.circuit.alphabet().outputs;
        let output = |(signal, pin): (u32, &Option<usize>)| {
            let (family, position) = signals.locate(signal);
            let index = roles.indices.iter().find(|index| index.port.name == signals.families()[family].name);
            let Some(index) = index.filter(|_| pin.is_none()) else {
                return Vec::from_iter(pin.map(|it| vec![level(it, true)]));
            };
            let is_set = |place| (index.first + position[0]).checked_shr(place).unwrap_or(0) & 1 == 1;
            let digits = index.digits.iter().zip(0..).map(|(&pin, place)| vec![level(pin, is_set(place))]);
            digits.chain(index.valid.iter().map(|valid| valid.pins.iter().map(|&pin| (pin, true)).collect())).collect()
        };
        Harness {
            inputs: self.input_pins.iter().map(|pin| (*pin, !roles.low_inputs.contains(pin))).collect(),
            outputs: (0..).zip(&self.output_pins).map(output).collect(),
            coins: roles.coins.clone(),
            module: design.name.clone(),
            interface: Interface::of(design),
            clocks: roles.clocks.clone(),
            is_observed,
        }
    }

    /// A run on the trace's inputs with every state known, and whether it has the trace's outputs.
    fn with_states(&self, trace: &Trace, limits: &Limits) -> Result<(Trace, bool), Stop> {
        if (0..=trace.steps.len()).all(|step| trace.state(step).is_some()) {
            return Ok((trace.clone(), true));
        }
        let own = |letter: &Letter, count: usize| letter.iter().copied().filter(|&it| (it as usize) < count).collect();
        let (inputs, outputs) = (self.circuit.alphabet().inputs.len(), self.circuit.alphabet().outputs.len());
        let input = |step: &TraceStep| Input { mover: 0, signals: own(&step.input.signals, inputs) };
        let word: Vec<Input> = trace.steps.iter().map(input).collect();
        let starts: Vec<_> = Runner::new(&*self.circuit, limits).start()?.into_keys().collect();
        for matched in [trace.steps.len(), trace.prefix, 0] {
            let watch = |step: usize, _: &(), found: &Letter| {
                let given = trace.steps[step].outputs.as_ref().filter(|_| step < matched);
                given.is_none_or(|given| own(given, outputs) == *found).then_some(())
            };
            if let Some(run) = Trace::search(&*self.circuit, starts.iter().cloned(), &word, limits, watch)? {
                return Ok((run, matched == trace.steps.len()));
            }
        }
        Err(Trace::refusal().into())
    }

    /// The input signals, and then coins with which the step has its outputs and leads to `next`.
    fn pins_in(&self, step: &TraceStep, state: &[u64], next: &[u64], limits: &Limits) -> Result<Vec<bool>, Limit> {
        let mut bdds = Bdds::new(self.circuit.coins, limits);
        let coins: Vec<Bdd> = (0..self.circuit.coins).map(|level| bdds.variable(level)).collect();
        let is_high = |signal: usize| step.input.signals.binary_search(&(signal as u32)).is_ok();
        let origin = |origin| match origin {
            Origin::Latch(place) => bit(state, place).into(),
            Origin::Input(pin) if let Feed::Coin { level } = self.circuit.feeds[pin] => coins[level as usize],
            Origin::Input(pin) => is_high(pin).into(),
        };
        let functions = self.circuit.logic.evaluate(&mut bdds, &mut Scratch::default(), origin)?;
        let (outputs, latches) = functions[1..].split_at(self.circuit.alphabet().outputs.len());
        let emitted =
            step.outputs.iter().flat_map(|letter| outputs.iter().zip(0..).map(|(&f, at)| (f, letter.contains(&at))));
        let moved = latches.iter().enumerate().map(|(place, &f)| (f, bit(next, place)));
        let tossed = solve(&mut bdds, emitted.chain(moved), coins.len())?;
        let level = |(pin, feed): (usize, &Feed)| match *feed {
            Feed::Coin { level } => tossed[level as usize],
            Feed::Signal { .. } | Feed::Unread => pin < self.circuit.alphabet().inputs.len() && is_high(pin),
        };
        Ok(self.circuit.feeds.iter().enumerate().map(level).collect())
    }

    /// For each cycle of a reset that leads to the trace's start, the free inputs that are high. It is empty if neither
    /// an input nor its length has a say.
    pub fn inputs_during_reset(&self, trace: &Trace, limits: &Limits) -> Result<Vec<Vec<String>>, Limit> {
        let sampled = if self.has_any_start { self.resetting.sampled() } else { Vec::new() };
        let has_say = !sampled.is_empty() || self.has_any_start && !self.resetting.restless.is_empty();
        let Some(start) = trace.state(0).filter(|_| has_say) else { return Ok(Vec::new()) };
        let high = |levels: &Vec<bool>| {
            sampled.iter().filter(|&&pin| levels[pin]).map(|&pin| self.design.inputs[pin].name.clone()).collect()
        };
        Ok(self.way_to(&start.packed, limits)?.inputs.iter().map(high).collect())
    }

    /// The trace begins at reset, and its signals and latches begin with this circuit's. It ends at a broken constraint.
    pub fn stimulus(&self, trace: &Trace, limits: &Limits) -> Result<Stimulus, Stop> {
        let (run, has_given_outputs) = self.with_states(trace, limits)?;
        let states: Vec<&[u64]> = (0..=run.steps.len()).map_while(|step| Some(&*run.state(step)?.packed)).collect();
        let first = states.first().ok_or_else(Trace::refusal)?;
        let (mut stimulus, mut latches) = self.reach(first, &Interface::of(&self.design), limits)?;
        let mut left_out = self.resetting.left_out();
        for (step, pair) in run.steps.iter().zip(states.windows(2)) {
            limits.check()?;
            let left_out = std::mem::take(&mut left_out);
            let mut kept = self.kept.iter().enumerate();
            if kept.any(|(place, latch)| latches[*latch] == Some(!bit(pair[0], place)) && !left_out.contains(latch)) {
                return Err(Trace::refusal().into());
            }
            let mut inputs = vec![false; self.design.inputs.len()];
            let levels = self.input_pins.iter().copied().zip(self.pins_in(step, pair[0], pair[1], limits)?);
            levels.chain(self.roles.released()).for_each(|(pin, level)| inputs[pin] = level);
            self.roles.low_inputs.iter().for_each(|&pin| inputs[pin] ^= true);
            self.roles.out_of_step.iter().for_each(|&latch| latches[latch] = None);
            let values = Values::new(&self.design, &inputs.iter().copied().map(Some).collect::<Vec<_>>(), &latches);
            let outputs = self.design.outputs.iter().map(|pin| values.of(pin.lit)).collect();
            latches = values.next_latches();
            stimulus.cycles.push(Cycle { inputs, outputs });
        }
        Ok(Stimulus { has_given_outputs, ..stimulus })
    }
}

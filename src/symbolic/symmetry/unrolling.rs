//! The first steps of a circuit as functions of its first state, its coins and its inputs.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use rustc_hash::FxHashMap;

use super::copies::Transfer;
use super::side::{Distribution, Side};
use crate::budget::Budget;
use crate::gates::Lit;
use crate::ir::{Input, Letter};
use crate::limits::{Limit, Stop};
use crate::number::Rational;
use crate::symbolic::diagram::{Bdd, Diagrams, Variable};
use crate::symbolic::encoding::Role;
use crate::symbolic::search::lost;
use crate::symmetry::{Observation, Run, Witness};

/// What a variable stands for. Steps count from 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Meaning {
    Latch(usize),
    Coin { step: usize, pin: usize },
    Input { step: usize, signal: usize },
    Output { step: usize, signal: usize },
}

#[derive(Clone, Copy)]
pub enum Inputs<'w> {
    /// So many steps, with a variable for each input and each output.
    Free(usize),
    Word(&'w [Input]),
}

type Counts = BTreeMap<u32, usize>;

pub struct Unrolling<'s> {
    side: &'s Side<'s>,
    pub diagrams: Diagrams,
    pub meanings: Vec<Meaning>,
    /// Sets of first states, each with the probability that goes with all values of the variables.
    pub starts: Vec<(Bdd, Rational)>,
    /// Those sets together. The other functions are right only there.
    pub runs: Bdd,
    /// For each step, the runs that emit each signal.
    pub outputs: Vec<Vec<Bdd>>,
    /// The runs that are in the sink after each step.
    sunk: Vec<Bdd>,
}

/// The side's own order, with the copies of a variable together. An output follows the inputs of its port, or else all
/// that it reads.
fn layout(side: &Side, outputs: &[Bdd], inputs: Inputs) -> Vec<Meaning> {
    let (encoding, alphabet) = (&side.encoding, &side.gates.alphabet);
    let order: Vec<Variable> = encoding.diagrams.widths().into_iter().map(|(variable, _)| variable).collect();
    let (steps, free_steps) = match inputs {
        Inputs::Free(steps) => (steps, steps),
        Inputs::Word(word) => (word.len(), 0),
    };
    let (mut placed, mut levels, mut ports) = (Vec::new(), vec![0; order.len()], FxHashMap::default());
    for (level, &variable) in order.iter().enumerate() {
        levels[variable as usize] = level;
        match encoding.roles()[variable as usize] {
            Role::State(latch) => placed.push((level, Meaning::Latch(latch))),
            Role::Next(_) => {}
            Role::Coin(pin) => placed.extend((0..steps).map(|step| (level, Meaning::Coin { step, pin }))),
            Role::Input(signal) => {
                placed.extend((0..free_steps).map(|step| (level, Meaning::Input { step, signal })));
                ports.extend(alphabet.inputs.processes_of(signal as u32).first().map(|&port| (port, level)));
            }
        }
    }
    for (signal, function) in outputs.iter().enumerate().filter(|_| free_steps > 0) {
        let of_port = alphabet.outputs.processes_of(signal as u32).first().and_then(|port| ports.get(port).copied());
        let last_read = || encoding.diagrams.support(function).into_iter().map(|read| levels[read as usize]).max();
        let level = of_port.or_else(last_read).unwrap_or(0);
        placed.extend((0..steps).map(|step| (level, Meaning::Output { step, signal })));
    }
    placed.sort_by_key(|&(level, _)| level);
    placed.into_iter().map(|(_, meaning)| meaning).collect()
}

impl<'s> Unrolling<'s> {
    pub fn new(
        side: &'s Side<'s>,
        start: &Distribution,
        inputs: Inputs,
        budget: Budget,
    ) -> Result<Unrolling<'s>, Limit> {
        let (encoding, netlist) = (&side.encoding, &side.gates.netlist);
        let outputs = encoding.functions(&Vec::from_iter(netlist.outputs.iter().map(|pin| pin.lit)))?;
        let nexts =
            encoding.functions(&Vec::from_iter(encoding.latches().map(|(latch, _)| netlist.latches[latch].next)))?;
        let sinks = netlist.latches.last().filter(|_| side.sunk != Lit::FALSE).map_or(Lit::FALSE, |latch| latch.next);
        let (sinks, meanings) = (encoding.function(sinks)?, layout(side, &outputs, inputs));
        let diagrams = Diagrams::new(vec![1; meanings.len()], budget);
        let numbers: FxHashMap<Meaning, Variable> = meanings.iter().copied().zip(0..).collect();
        let variable = |meaning: Meaning| diagrams.variable(numbers[&meaning]);

        let firsts = || encoding.latches().map(|(latch, own)| (own, numbers[&Meaning::Latch(latch)]));
        let (mut starts, mut runs) = (Vec::new(), diagrams.constant(false));
        for (states, mass) in start {
            let states = Transfer::renaming(&encoding.diagrams, &diagrams, firsts())?.of(states)?;
            runs = diagrams.or(&runs, &states)?;
            starts.push((mass / &share(&diagrams, &states, meanings.len())?, states));
        }
        let mut state = Vec::new();
        for (own, first) in firsts() {
            state.push((own, diagrams.simplify(&diagrams.variable(first)?, &runs)?));
        }

        let steps = match inputs {
            Inputs::Free(steps) => steps,
            Inputs::Word(word) => word.len(),
        };
        let (mut emitted, mut sunk) = (Vec::new(), Vec::new());
        for step in 0..steps {
            let mut images = std::mem::take(&mut state);
            for (&role, own) in encoding.roles().iter().zip(0..) {
                images.push((
                    own,
                    match (role, inputs) {
                        (Role::Input(signal), Inputs::Word(word)) => {
                            diagrams.constant(word[step].signals.contains(&(signal as u32)))
                        }
                        (Role::Input(signal), Inputs::Free(_)) => variable(Meaning::Input { step, signal })?,
                        (Role::Coin(pin), _) => variable(Meaning::Coin { step, pin })?,
                        (Role::State(_) | Role::Next(_), _) => continue,
                    },
                ));
            }
            let mut transfer = Transfer::new(&encoding.diagrams, &diagrams, images);
            let mut now = |function: &Bdd| diagrams.simplify(&transfer.of(function)?, &runs);
            emitted.push(outputs.iter().map(&mut now).collect::<Result<_, _>>()?);
            sunk.push(now(&sinks)?);
            for ((_, own), next) in encoding.latches().zip(&nexts).filter(|_| step + 1 < steps) {
                state.push((own, now(next)?));
            }
        }
        let starts = starts.into_iter().map(|(weight, states)| (states, weight)).collect();
        Ok(Unrolling { side, diagrams, meanings, starts, runs, outputs: emitted, sunk })
    }

    /// Of some runs on a word.
    pub fn probability(&self, runs: &Bdd) -> Result<Rational, Limit> {
        let of_part = |(states, weight): &(Bdd, Rational)| {
            Ok(weight * &share(&self.diagrams, &self.diagrams.and(states, runs)?, self.meanings.len())?)
        };
        Ok(self.starts.iter().map(of_part).collect::<Result<Vec<Rational>, Limit>>()?.iter().sum())
    }

    /// The outputs of one run on a word.
    pub fn some_outputs(&self) -> Result<Vec<Letter>, Limit> {
        let values = self.diagrams.pick(&self.runs).ok_or_else(lost)?;
        let letter = |step: &Vec<Bdd>| {
            (0..).zip(step).filter(|(_, emits)| self.diagrams.holds(emits, &values)).map(|it| it.0).collect()
        };
        Ok(self.outputs.iter().map(letter).collect())
    }

    /// The runs by how often they have emitted each signal, after each step. Only counts that are `wanted` go on.
    pub fn by_counts(&self, wanted: impl Fn(&Counts) -> bool) -> Result<Vec<BTreeMap<Counts, Bdd>>, Limit> {
        let (mut runs, mut after) = (BTreeMap::from([(Counts::new(), self.runs.clone())]), Vec::new());
        for step in &self.outputs {
            for (signal, emits) in (0..).zip(step).filter(|(_, emits)| !emits.is_false()) {
                self.diagrams.check_memory(runs.len() * self.outputs.len() * 256)?;
                for (counts, these) in std::mem::take(&mut runs) {
                    let mut raised = counts.clone();
                    *raised.entry(signal).or_default() += 1;
                    for (counts, part) in [(counts, !emits), (raised, emits.clone())] {
                        let part = self.diagrams.and(&these, &part)?;
                        if !part.is_false() && wanted(&counts) {
                            let merged =
                                runs.remove(&counts).map_or(Ok(part.clone()), |old| self.diagrams.or(&old, &part))?;
                            runs.insert(counts, merged);
                        }
                    }
                }
            }
            after.push(runs.clone());
        }
        Ok(after)
    }

    /// After each step, the runs that count towards [`Run::values`].
    fn observed(&self, observation: &Observation) -> Result<Vec<Bdd>, Limit> {
        let (diagrams, mut observed) = (&self.diagrams, Vec::new());
        match observation {
            Observation::Outputs(word) => {
                let mut runs = self.runs.clone();
                for (step, letter) in self.outputs.iter().zip(word) {
                    for (signal, emits) in (0..).zip(step) {
                        runs = diagrams.and(&runs, &emits.inverted_if(!letter.contains(&signal)))?;
                    }
                    observed.push(runs.clone());
                }
            }
            Observation::Signal(signal) => {
                for step in &self.outputs {
                    observed.push(diagrams.and(&self.runs, &step[*signal as usize])?);
                }
            }
            Observation::Counts(goal) => {
                let mut after =
                    self.by_counts(|counts| counts.iter().all(|(signal, count)| goal.get(signal) >= Some(count)))?;
                after.last_mut().into_iter().for_each(|last| last.retain(|counts, _| counts == goal));
                for runs in after {
                    observed
                        .push(runs.values().try_fold(diagrams.constant(false), |all, part| diagrams.or(&all, part))?);
                }
            }
        }
        Ok(observed)
    }

    /// One side of a witness on the `word` that was unrolled: exact values, and a run that the machine has replayed.
    pub fn run(&self, word: Vec<Input>, observation: Observation) -> Result<Run, Stop> {
        let (diagrams, observed) = (&self.diagrams, self.observed(&observation)?);
        let is_sum = matches!(observation, Observation::Signal(_));
        let (mut values, mut breaks_assume, mut before) = (Vec::<Rational>::new(), None, &self.runs);
        for (runs, sunk) in observed.iter().zip(&self.sunk) {
            let earlier = values.last().filter(|_| is_sum).unwrap_or(&Rational::ZERO).clone();
            values.push(&earlier + &self.probability(runs)?);
            breaks_assume = breaks_assume.or(diagrams.intersects(before, sunk)?.then_some(values.len()));
            before = if is_sum { before } else { runs };
        }

        let chosen = observed.iter().rev().chain([&self.runs]).find_map(|runs| diagrams.pick(runs)).ok_or_else(lost)?;
        let netlist = &self.side.gates.netlist;
        let (mut first, mut taken) =
            (vec![false; netlist.latches.len()], vec![vec![false; netlist.inputs.len()]; word.len()]);
        taken
            .iter_mut()
            .zip(&word)
            .for_each(|(pins, input)| input.signals.iter().for_each(|&pin| pins[pin as usize] = true));
        for (&meaning, &value) in self.meanings.iter().zip(&chosen) {
            match meaning {
                Meaning::Latch(latch) => first[latch] = value,
                Meaning::Coin { step, pin } => taken[step][pin] = value,
                Meaning::Input { .. } | Meaning::Output { .. } => unreachable!("the word is given"),
            }
        }
        taken.truncate(self.sunk.iter().take_while(|sunk| !diagrams.holds(sunk, &chosen)).count());
        let trace = self.side.replay(first, &taken, &word)?;
        let emitted: Vec<Letter> = trace.steps[trace.prefix..].iter().filter_map(|step| step.outputs.clone()).collect();
        let run = Run { inputs: word, observation, values, breaks_assume, from_reset: Some(trace) };
        if run.observation.is_shown_by(&emitted) == run.value().is_zero() {
            return Err(Witness::refusal().into());
        }
        Ok(run)
    }
}

/// Of all values of the variables, the part that satisfies `f`.
fn share(diagrams: &Diagrams, f: &Bdd, variables: usize) -> Result<Rational, Limit> {
    Ok(BigRational::new(diagrams.count(f, variables)?.into(), BigInt::from(1) << variables).into())
}

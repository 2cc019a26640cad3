//! A monitor that is given as gates on the conditions of a bus. It can watch any machine, or be added to its gates.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::gates::{Aig, Bus, Gate, Gates, Images, Lit, Signal};
use crate::ir::{Axis, Family, Monitor, Pause, Seen, Watcher, has_bit};
use crate::marked::{Mark, fill_last_word};

pub fn set(words: &mut [u64], bit: usize) {
    words[bit / 64] |= 1 << (bit % 64);
}

#[derive(Clone)]
pub struct Rules {
    /// It begins with the gates of the bus.
    pub aig: Aig,
    /// The name and the next value of each. They start false.
    latches: Vec<(String, Lit)>,
    /// No branch of a step may make this false.
    constraint: Lit,
    outputs: Vec<Lit>,
    positions: FxHashMap<Lit, u32>,
    first_output: u32,
    /// In increasing order.
    signals: Arc<[Signal]>,
}

impl Rules {
    /// For a machine that has so many outputs.
    pub fn new(bus: &Bus, outputs: usize) -> Rules {
        let mut signals: Vec<Signal> = bus.aig.gates.iter().filter_map(|&gate| Signal::of(gate)).collect();
        signals.sort_unstable();
        Rules {
            aig: bus.aig.clone(),
            latches: Vec::new(),
            constraint: Lit::TRUE,
            outputs: Vec::new(),
            positions: FxHashMap::default(),
            first_output: outputs as u32,
            signals: signals.into(),
        }
    }

    pub fn latch(&mut self, name: String) -> Lit {
        self.latches.push((name, Lit::FALSE));
        self.aig.push(Gate::Latch(self.latches.len() - 1))
    }

    pub fn set_next(&mut self, latch: Lit, next: Lit) {
        let Gate::Latch(place) = self.aig.gates[latch.gate()] else { panic!("only a latch has a next value") };
        self.latches[place].1 = next;
    }

    pub fn require(&mut self, lit: Lit) {
        self.constraint = self.aig.and(self.constraint, lit);
    }

    pub fn require_if(&mut self, premise: Lit, lit: Lit) {
        let implication = self.aig.or(!premise, lit);
        self.require(implication);
    }

    pub fn equal(&mut self, first: &[Lit], second: &[Lit]) -> Lit {
        let digits: Vec<Lit> = first.iter().zip(second).map(|(&a, &b)| !self.aig.xor(a, b)).collect();
        self.aig.all(digits)
    }

    /// The next output.
    pub fn output(&mut self, lit: Lit) -> Mark {
        let output = self.first_output + self.outputs.len() as u32;
        self.outputs.push(lit);
        self.positions.entry(lit).or_insert(output);
        Mark::With(output)
    }

    /// It takes an output only if there is none for it yet.
    pub fn mark(&mut self, lit: Lit) -> Mark {
        match (lit, self.positions.get(&lit), self.positions.get(&!lit)) {
            (Lit::FALSE, ..) => Mark::Never,
            (Lit::TRUE, ..) => Mark::Always,
            (_, Some(&output), _) => Mark::With(output),
            (.., Some(&output)) => Mark::Without(output),
            _ => self.output(lit),
        }
    }

    pub fn outputs(&self) -> std::ops::Range<u32> {
        self.first_output..self.first_output + self.outputs.len() as u32
    }

    /// States are then packed as those of a [`Monitored`](crate::ir::Monitored) machine.
    pub fn add_to(&self, gates: &mut Gates) -> Images {
        fill_last_word(gates);
        let latches: Vec<Lit> = self.latches.iter().map(|(name, _)| gates.add_hidden_latch(name.clone())).collect();
        let signals: FxHashMap<Signal, Lit> = self.signals.iter().map(|&it| (it, gates.signal(it))).collect();
        let images = gates.netlist.aig.import(&self.aig, |source| match source {
            Gate::Latch(place) => latches[place],
            source => signals[&Signal::of(source).expect("any other source is a signal")],
        });
        latches.into_iter().zip(&self.latches).for_each(|(latch, (_, next))| gates.set_next(latch, images.of(*next)));
        gates.constrain(images.of(self.constraint));
        self.signals()
            .into_iter()
            .for_each(|it| _ = gates.add_output(it, self.outputs.iter().map(|&it| images.of(it))));
        images
    }
}

impl Monitor for Rules {
    fn signals(&self) -> Vec<Family> {
        let axes = vec![Axis::Range(0, self.outputs.len() as i64 - 1)];
        vec![Family::new(format!("(marks from {})", self.first_output), axes)]
    }

    fn reads(&self, input: u32) -> bool {
        self.signals.binary_search(&Signal::Input(input)).is_ok()
    }

    fn path_cost(&self) -> u64 {
        2 + self.aig.gates.len() as u64 / 8
    }

    fn memory_words(&self) -> usize {
        self.latches.len().div_ceil(64)
    }

    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(Evaluation { rules: self, values: Vec::new() })
    }

    fn describe(&self, _: &[u64]) -> Vec<(String, String)> {
        Vec::new()
    }
}

struct Evaluation<'r> {
    rules: &'r Rules,
    /// For each gate, its value, or else an input that is still open and bears on it.
    values: Vec<Result<bool, u32>>,
}

impl Watcher for Evaluation<'_> {
    fn step(&mut self, memory: &[u64], seen: &Seen, next: &mut [u64], letter: &mut [u64]) -> Result<(), Pause> {
        let Evaluation { rules, values } = self;
        let read = |values: &[Result<bool, u32>], lit: Lit| values[lit.gate()].map(|value| value != lit.is_inverted());
        values.clear();
        for &gate in &rules.aig.gates {
            values.push(match (gate, Signal::of(gate)) {
                (_, Some(Signal::Input(input))) => seen.known(input).ok_or(input),
                (_, Some(Signal::Output(output))) => Ok(seen.output(output)),
                (Gate::Latch(place), _) => Ok(has_bit(memory, place as u32)),
                (Gate::And(a, b), _) => match (read(values, a), read(values, b)) {
                    (Ok(false), _) | (_, Ok(false)) => Ok(false),
                    (a, b) => a.and(b),
                },
                _ => Ok(false),
            });
        }
        if !read(values, rules.constraint).map_err(Pause::Ask)? {
            return Err(Pause::Reject);
        }
        for (place, &(_, lit)) in rules.latches.iter().enumerate() {
            if read(values, lit).map_err(Pause::Ask)? {
                set(next, place);
            }
        }
        for (position, &lit) in rules.outputs.iter().enumerate() {
            if read(values, lit).map_err(Pause::Ask)? {
                set(letter, position);
            }
        }
        Ok(())
    }
}

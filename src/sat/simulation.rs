//! Runs 64 lanes side by side, on inputs that are random but lean one way for a while.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use rustc_hash::FxHashSet;

use super::system::{Run, System, spread};
use crate::gates::{Gate, Lit};

/// So many gates are evaluated for a unit of work.
const GATES_A_UNIT: u64 = 12;
const MOST_REPAIRS: usize = 8;
/// Each of these sets of lanes changes its leanings after so many steps. The others keep theirs.
const MOODS: [(u64, usize); 3] =
    [(0x1111 * 0x0001_0001_0001_0001, 4), (0x2222 * 0x0001_0001_0001_0001, 16), (0x4444 * 0x0001_0001_0001_0001, 64)];
/// In these lanes the bits of a vector do not lean alike.
const SCATTERED: u64 = 0xffff << 48;

pub struct Lanes<'s> {
    pub system: &'s System,
    values: Vec<u64>,
}

impl<'s> Lanes<'s> {
    pub fn new(system: &'s System, state: impl IntoIterator<Item = u64>) -> Lanes<'s> {
        let mut lanes = Lanes { system, values: vec![0; system.aig.gates.len()] };
        system.latches.iter().zip(state).for_each(|(latch, value)| lanes.set(latch.lit, value));
        lanes
    }

    /// All in the same state.
    pub fn all_in(system: &'s System, state: &[bool]) -> Lanes<'s> {
        Lanes::new(system, state.iter().map(|&value| spread(value)))
    }

    pub fn get(&self, lit: Lit) -> u64 {
        self.values[lit.gate()] ^ spread(lit.is_inverted())
    }

    pub fn set(&mut self, source: Lit, value: u64) {
        self.values[source.gate()] = value;
    }

    /// All the same.
    pub fn set_inputs(&mut self, values: &[bool]) {
        for (at, &input) in self.system.inputs.iter().enumerate() {
            self.set(input, spread(values.get(at) == Some(&true)));
        }
    }

    fn evaluate_only(&mut self, gates: impl ExactSizeIterator<Item = usize>) {
        self.system.meter.charge(1 + gates.len() as u64 / GATES_A_UNIT);
        for gate in gates {
            if let Gate::And(a, b) = self.system.aig.gates[gate] {
                self.values[gate] = self.get(a) & self.get(b);
            }
        }
    }

    pub fn evaluate(&mut self) {
        self.evaluate_only(0..self.values.len());
    }

    /// These lanes take the step that has been evaluated.
    pub fn advance(&mut self, moving: u64) {
        let latches = &self.system.latches;
        self.system.meter.charge(latches.len() as u64 / 4);
        let next: Vec<u64> = latches.iter().map(|it| self.get(it.next) & moving | self.get(it.lit) & !moving).collect();
        latches.iter().zip(next).for_each(|(latch, value)| self.set(latch.lit, value));
    }

    /// Of the first lane.
    pub fn state(&self) -> Vec<bool> {
        self.system.latches.iter().map(|latch| self.get(latch.lit) & 1 == 1).collect()
    }
}

/// The state before the last step of a run.
pub fn last_state(system: &System, run: &Run) -> Vec<bool> {
    let mut lanes = Lanes::all_in(system, &run.start);
    for inputs in &run.inputs[..run.inputs.len() - 1] {
        lanes.set_inputs(inputs);
        lanes.evaluate();
        lanes.advance(u64::MAX);
    }
    lanes.state()
}

/// What it takes to choose inputs that are allowed, and that show something.
#[derive(Default)]
pub struct Inputs {
    /// For each input, whether it begins a vector.
    begins_vector: Vec<bool>,
    /// The conjuncts of the constraint, each with the inputs that it reads.
    rules: Vec<(Lit, Vec<usize>)>,
    rule_gates: Vec<usize>,
}

impl Inputs {
    pub fn new(system: &System, begins_vector: Vec<bool>) -> Inputs {
        let (gates, mut rules) = (&system.aig.gates, Vec::new());
        let (mut open, mut seen) = (vec![system.allowed], FxHashSet::default());
        while let Some(rule) = open.pop() {
            match gates[rule.gate()] {
                _ if !seen.insert(rule) => {}
                Gate::And(a, b) if !rule.is_inverted() => open.extend([a, b]),
                _ => {
                    let cone = system.cone([rule], false);
                    system.meter.charge(1 + cone.len() as u64 / 256);
                    rules.push((rule, (0..system.inputs.len()).filter(|&at| cone[system.inputs[at].gate()]).collect()));
                }
            }
        }
        let cone = system.cone([system.allowed], false);
        Inputs { begins_vector, rules, rule_gates: (0..cone.len()).filter(|&gate| cone[gate]).collect() }
    }
}

/// A lane whose inputs are not allowed stays where it is.
pub struct Walk<'s> {
    pub lanes: Lanes<'s>,
    random: ChaCha8Rng,
    /// For each input, three bits in each lane that say how often it is high.
    leanings: Vec<[u64; 3]>,
    start: Vec<u64>,
    /// The inputs of each step, and the lanes in which they were allowed.
    steps: Vec<(Vec<u64>, u64)>,
    /// A run, and for each lane how many steps of it are followed.
    guide: Option<(&'s Run, Vec<usize>)>,
}

impl<'s> Walk<'s> {
    fn from(system: &'s System, start: Vec<u64>, seed: u64) -> Walk<'s> {
        Walk {
            lanes: Lanes::new(system, start.iter().copied()),
            random: ChaCha8Rng::seed_from_u64(seed),
            leanings: vec![[0; 3]; system.inputs.len()],
            start,
            steps: Vec::new(),
            guide: None,
        }
    }

    pub fn new(system: &'s System, seed: u64) -> Walk<'s> {
        Walk::from(system, system.latches.iter().map(|latch| latch.samples).collect(), seed)
    }

    /// The first lane follows all of the run. The others leave it, half of them near its end.
    pub fn along(system: &'s System, run: &'s Run, seed: u64) -> Walk<'s> {
        let mut walk = Walk::from(system, run.start.iter().map(|&value| spread(value)).collect(), seed);
        let steps = run.inputs.len();
        let mut followed = |lane: usize| {
            let most_left_out = if lane < 32 { (lane / 2).min(steps) } else { steps };
            steps - walk.random.next_u32() as usize % (most_left_out + 1)
        };
        walk.guide = Some((run, (0..64).map(&mut followed).collect()));
        walk
    }

    fn lean(&mut self, lanes: u64) {
        let mut of_vector = [0; 3];
        for (input, leaning) in self.leanings.iter_mut().enumerate() {
            if self.lanes.system.driven.begins_vector.get(input) != Some(&false) {
                of_vector = [(); 3].map(|()| self.random.next_u64());
            }
            for (bit, of_vector) in leaning.iter_mut().zip(of_vector) {
                *bit = *bit & !lanes | (of_vector & !SCATTERED | self.random.next_u64() & SCATTERED) & lanes;
            }
        }
    }

    fn draw(&mut self, input: usize) -> u64 {
        let ([a, b, c], [half, r, s]) = (self.leanings[input], [(); 3].map(|()| self.random.next_u64()));
        let mux = |select: u64, high: u64, low: u64| select & high | !select & low;
        let (eighth, rare) = (half & r & s, half & r & s & r.rotate_left(17) & s.rotate_left(29));
        mux(a, mux(b, u64::MAX, mux(c, !eighth, half)), mux(b, mux(c, half, eighth), c & rare))
    }

    /// Changes the inputs that a broken rule reads: to what they were before, which keeps a promise, or else at random.
    fn repair(&mut self, round: usize) {
        let system = self.lanes.system;
        let broken: Vec<u64> = system.driven.rules.iter().map(|&(rule, _)| !self.lanes.get(rule)).collect();
        let drawn: Vec<u64> = system.inputs.iter().map(|&input| self.lanes.get(input)).collect();
        for ((_, inputs), broken) in system.driven.rules.iter().zip(broken).filter(|&(_, broken)| broken != 0) {
            system.meter.charge(inputs.len() as u64 / 4);
            for &input in inputs {
                let value = match self.steps.last() {
                    _ if inputs.len() == 1 => !drawn[input],
                    Some((before, _)) if round == 0 => before[input],
                    _ if round.is_multiple_of(2) => self.random.next_u64(),
                    _ => continue,
                };
                let lit = system.inputs[input];
                self.lanes.set(lit, self.lanes.get(lit) & !broken | value & broken);
            }
        }
    }

    /// Leaves the lanes with the values of the next step, and gives those in which it is allowed.
    pub async fn step(&mut self) -> u64 {
        let (system, step) = (self.lanes.system, self.steps.len());
        self.steps.last().inspect(|&&(_, moving)| self.lanes.advance(moving));
        let changing = MOODS.iter().filter(|mood| step.is_multiple_of(mood.1)).fold(0, |lanes, mood| lanes | mood.0);
        if changing != 0 {
            self.lean(if step == 0 { u64::MAX } else { changing });
        }
        let (guided, given) = match &self.guide {
            Some((run, followed)) if let Some(inputs) = run.inputs.get(step) => {
                ((0..64).map(|lane| u64::from(step < followed[lane]) << lane).sum(), &inputs[..])
            }
            _ => (0u64, &[][..]),
        };
        for (input, &lit) in system.inputs.iter().enumerate() {
            let value = self.draw(input) & !guided | spread(given.get(input) == Some(&true)) & guided;
            self.lanes.set(lit, value);
        }
        for round in 0..MOST_REPAIRS {
            self.lanes.evaluate_only(system.driven.rule_gates.iter().copied());
            if system.driven.rules.iter().all(|&(rule, _)| self.lanes.get(rule) == u64::MAX) {
                break;
            }
            self.repair(round);
        }
        self.lanes.evaluate();
        let allowed = self.lanes.get(system.allowed);
        self.steps.push((system.inputs.iter().map(|&input| self.lanes.get(input)).collect(), allowed));
        system.meter.spend(8 + 2 * system.inputs.len() as u64).await;
        allowed
    }

    /// What one lane has done, up to and with this step.
    pub fn run(&self, lane: u32, last: usize) -> Run {
        let bits = |words: &[u64]| words.iter().map(|word| word >> lane & 1 == 1).collect();
        let taken = self.steps[..last].iter().filter(|step| step.1 >> lane & 1 == 1).chain([&self.steps[last]]);
        Run { start: bits(&self.start), inputs: taken.map(|step| bits(&step.0)).collect() }
    }
}

/// A run that ends with a bad step. It goes on for as long as it finds none.
pub async fn stumble(system: &System, bad: Lit) -> Run {
    let mut seed = 0u64;
    loop {
        seed += 1;
        // Mostly short walks, and ever more rarely a long one.
        let (mut walk, steps) = (Walk::new(system, seed), 64usize << seed.trailing_zeros().min(6));
        for step in 0..steps {
            walk.step().await;
            if let lanes @ 1.. = walk.lanes.get(bad) {
                return walk.run(lanes.trailing_zeros(), step);
            }
        }
    }
}

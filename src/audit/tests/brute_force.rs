//! The definitions, worked out on a table of every state and every input letter.

use std::collections::BTreeMap;

use num_traits::ToPrimitive;

use super::reading::{Port, Reading};
use crate::marked::Bound;
use crate::testing::oracle::Table;
use crate::testing::searches::fixpoint;

const SINK: usize = 0;

/// Of a step that breaks no assumption. The outputs are bits.
pub struct Outcome {
    pub outputs: u32,
    pub next: usize,
    pub probability: f64,
}

/// Sets of ports are bits.
pub struct Branch {
    served: u32,
    waiting: u32,
    beginning: u32,
    /// Those that are in a transaction in this step.
    within: u32,
    /// Those that neither hold nor are in the middle of a packet.
    free: u32,
    /// The transfers that are served, less those that leave.
    gain: i64,
    next: usize,
    probability: f64,
}

/// An input letter that the duties and the assumptions allow.
struct Action {
    inputs: u32,
    asking: u32,
    holding: u32,
    /// The ports whose target is 1.
    targets: u32,
    branches: Vec<Branch>,
}

impl Action {
    fn rivals(&self, port: usize) -> u32 {
        (if has(self.targets, port) { self.targets } else { !self.targets }) & !(1 << port)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Memory {
    waited: u32,
    open: u32,
    targets: u32,
    /// Only if the bus is held.
    served: u32,
}

pub struct Game {
    reading: Reading,
    /// Each has a state of the table.
    states: Vec<(usize, Memory)>,
    start: Vec<f64>,
    /// Only those that lead on for ever, of the states that such actions reach.
    actions: Vec<Vec<Action>>,
}

/// How ports ask in a Markov chain.
#[derive(Clone, Copy)]
pub enum Asking<'a> {
    Set(&'a [usize], u64),
    Load(f64),
}

fn mask(signals: &[u32]) -> u32 {
    signals.iter().map(|signal| 1 << signal).sum()
}

fn has(ports: u32, port: usize) -> bool {
    ports >> port & 1 == 1
}

impl Game {
    /// `step` gets a state, and the `signals` inputs as bits.
    pub fn new(
        reading: &Reading,
        signals: usize,
        start: Vec<(usize, f64)>,
        step: impl Fn(usize, u32) -> Vec<Outcome>,
    ) -> Game {
        let mut states: Vec<(usize, Memory)> = start.iter().map(|&(state, _)| (state, Memory::default())).collect();
        let mut numbers: BTreeMap<(usize, Memory), usize> = states.iter().copied().zip(0..).collect();
        let ports_with = |test: &dyn Fn(&Port) -> bool| {
            (0..).zip(&reading.ports).map(|(at, it)| u32::from(test(it)) << at).sum::<u32>()
        };
        let mut actions = Vec::new();
        while let Some(&(state, memory)) = states.get(actions.len()) {
            let mut here = Vec::new();
            for inputs in 0..1 << signals {
                let (asking, holding) =
                    (ports_with(&|it| it.asks.holds(inputs, 0)), ports_with(&|it| it.holds.holds(inputs, 0)));
                let targets = ports_with(&|port| port.target.iter().any(|target| target.holds(inputs, 0)));
                let (open, outcomes) = (memory.open & holding, step(state, inputs));
                let breaches =
                    memory.waited & !asking | asking & !holding | (memory.waited | open) & (targets ^ memory.targets);
                if breaches != 0
                    || outcomes.is_empty()
                    || outcomes.iter().any(|it| !reading.assumption.holds(inputs, it.outputs))
                {
                    continue;
                }
                let branch = |Outcome { outputs, next, probability }| {
                    let served = asking & ports_with(&|port| port.is_granted.holds(inputs, outputs));
                    let (waiting, within) = (asking & !served, open | served);
                    let stays = within & !(served & ports_with(&|port| port.is_last.holds(inputs, outputs)));
                    let memory = Memory {
                        waited: waiting,
                        open: stays,
                        targets: targets & (waiting | stays),
                        served: if reading.is_held { served } else { 0 },
                    };
                    let next = *numbers.entry((next, memory)).or_insert_with_key(|&new| {
                        states.push(new);
                        states.len() - 1
                    });
                    let leaving = reading.sinks.iter().filter(|sink| sink.holds(inputs, outputs)).count();
                    let (free, gain) =
                        (if reading.is_held { !holding } else { !stays }, served.count_ones() as i64 - leaving as i64);
                    Branch { served, waiting, beginning: served & !open, within, free, gain, next, probability }
                };
                here.push(Action {
                    inputs,
                    asking,
                    holding,
                    targets,
                    branches: outcomes.into_iter().map(branch).collect(),
                });
            }
            actions.push(here);
        }
        Game { reading: reading.clone(), states, start: start.into_iter().map(|(_, mass)| mass).collect(), actions }
            .pruned()
    }

    fn pruned(mut self) -> Game {
        let is_safe = |action: &Action, alive: &[bool]| action.branches.iter().all(|branch| alive[branch.next]);
        let alive = fixpoint(self.each_state(|_| true), |alive| {
            self.each_state(|state| self.actions[state].iter().any(|action| is_safe(action, alive)))
        });
        self.actions.iter_mut().for_each(|actions| actions.retain(|action| is_safe(action, &alive)));
        let reached = fixpoint(self.each_state(|state| state < self.start.len()), |known| {
            let mut reached = known.clone();
            (0..known.len())
                .filter(|&it| known[it])
                .flat_map(|it| self.branches(it))
                .for_each(|it| reached[it.next] = true);
            reached
        });
        self.actions
            .iter_mut()
            .zip(reached)
            .filter(|(_, is_reached)| !is_reached)
            .for_each(|(actions, _)| actions.clear());
        self
    }

    pub fn has_dead_start(&self) -> bool {
        self.actions[..self.start.len()].iter().any(Vec::is_empty)
    }

    /// The model has one input beside its requests.
    pub fn of_table(table: &Table, reading: &Reading) -> Game {
        let start = table.start.iter().map(|(&state, mass)| (state, mass.to_f64().unwrap())).collect();
        Game::new(reading, reading.ports.len() + 1, start, |state, inputs| {
            let (_, row) = table.steps[state].iter().find(|(input, _)| mask(&input.1) == inputs).unwrap();
            let outcomes = row.iter().map(|((outputs, next), probability)| Outcome {
                outputs: mask(outputs),
                next: *next,
                probability: probability.to_f64().unwrap(),
            });
            outcomes.filter(|outcome| outcome.next != SINK).collect()
        })
    }

    fn branches(&self, state: usize) -> impl Iterator<Item = &Branch> {
        self.actions[state].iter().flat_map(|action| &action.branches)
    }

    fn each_state<T>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        (0..self.states.len()).map(value).collect()
    }

    fn steps(&self, state: usize) -> impl Iterator<Item = (&Action, &Branch)> {
        self.actions[state].iter().flat_map(|action| action.branches.iter().map(move |branch| (action, branch)))
    }

    fn all_steps(&self) -> impl Iterator<Item = (&Action, &Branch)> {
        (0..self.states.len()).flat_map(|state| self.steps(state))
    }

    fn ports(&self) -> std::ops::Range<usize> {
        0..self.reading.ports.len()
    }

    /// For each state, the most that steps which have a weight can gather from there. A path that repeats no state has
    /// fewer steps than there are states.
    fn heaviest(&self, weight: impl Fn(&Action, &Branch) -> Option<i64>) -> Option<Vec<i64>> {
        let mut ahead = self.each_state(|_| 0);
        for _ in 0..=self.states.len() {
            let via = |(action, branch): (&Action, &Branch)| Some(weight(action, branch)? + ahead[branch.next]);
            let longer = self.each_state(|state| self.steps(state).filter_map(via).fold(0, i64::max));
            if std::mem::replace(&mut ahead, longer) == ahead {
                return Some(ahead);
            }
        }
        None
    }

    fn heaviest_wait(&self, port: usize, weight: impl Fn(&Action, &Branch) -> u32) -> Bound {
        let ahead = self.heaviest(|action, branch| has(branch.waiting, port).then(|| weight(action, branch).into()));
        ahead.map_or(Bound::Unbounded, |ahead| Bound::Finite(ahead.into_iter().max().unwrap() as u64))
    }

    pub fn wait(&self, port: usize) -> Bound {
        self.heaviest_wait(port, |_, _| 1)
    }

    pub fn overtakes(&self, port: usize) -> Bound {
        self.heaviest_wait(port, |action, branch| (branch.beginning & action.rivals(port)).count_ones())
    }

    /// Whether the adversary, which sets the `own` inputs, can keep to steps that pass the test, and with probability 1
    /// get the `goal` again and again, while the port and some others wait for ever and all the rest keep letting go.
    fn can_trap(
        &self,
        port: usize,
        own: u32,
        test: impl Fn(&Action, &Branch) -> bool,
        goal: impl Fn(&Action, &Branch) -> bool,
    ) -> bool {
        let wins = |waiting: u32| {
            let is_met = |duty: usize, action: &Action, branch: &Branch| match duty == self.ports().end {
                true => goal(action, branch),
                false => has(waiting | branch.free, duty),
            };
            let winning = fixpoint(self.each_state(|_| true), |safe| {
                let can_meet = |duty: usize| {
                    fixpoint(self.each_state(|_| false), |nearer| {
                        self.each_state(|state| {
                            self.actions[state].iter().any(|chosen| {
                                let steps =
                                    || self.steps(state).filter(|(it, _)| (it.inputs ^ chosen.inputs) & own == 0);
                                steps()
                                    .all(|(action, it)| waiting & !it.waiting == 0 && test(action, it) && safe[it.next])
                                    && steps().any(|(action, it)| is_met(duty, action, it) || nearer[it.next])
                            })
                        })
                    })
                };
                let each: Vec<Vec<bool>> = (0..=self.ports().end).map(can_meet).collect();
                self.each_state(|state| each.iter().all(|can| can[state]))
            });
            winning.contains(&true)
        };
        (0..1 << self.ports().end).filter(|&waiting| has(waiting, port)).any(wins)
    }

    pub fn starves(&self, port: usize) -> bool {
        self.can_trap(port, u32::MAX, |_, _| true, |action, branch| branch.beginning & action.rivals(port) != 0)
    }

    fn can_reach(&self, goal: impl Fn(&Branch) -> bool) -> Vec<bool> {
        fixpoint(self.each_state(|_| false), |can| {
            self.each_state(|state| self.branches(state).any(|it| goal(it) || can[it.next]))
        })
    }

    pub fn stuck(&self, port: usize) -> bool {
        let hopeful = self.can_reach(|branch| has(branch.served, port));
        self.all_steps().any(|(_, branch)| has(branch.waiting, port) && !hopeful[branch.next])
    }

    pub fn cannot_end(&self, port: usize) -> bool {
        let can_end = self.can_reach(|branch| has(branch.free, port));
        self.all_steps().any(|(_, branch)| !has(branch.free, port) && !can_end[branch.next])
    }

    pub fn blocked(&self, port: usize) -> bool {
        let hopeful = self.can_reach(|branch| has(branch.served, port));
        let is_idle =
            |action: &Action, branch: &Branch| branch.served & action.rivals(port) == 0 && hopeful[branch.next];
        self.can_trap(port, self.reading.own_inputs(), is_idle, |_, _| true)
    }

    pub fn most_at_once(&self) -> usize {
        let most = |(action, branch): (&Action, &Branch)| {
            (branch.served & action.targets).count_ones().max((branch.served & !action.targets).count_ones())
        };
        self.all_steps().map(most).max().unwrap_or(0) as usize
    }

    pub fn interrupted(&self) -> bool {
        let intrudes = |(action, branch): (&Action, &Branch)| {
            self.ports().any(|port| has(branch.within, port) && branch.served & action.rivals(port) != 0)
        };
        self.reading.is_held && self.all_steps().any(intrudes)
    }

    pub fn unbalanced(&self) -> bool {
        let has_deficit =
            || self.heaviest(|_, it| Some(-it.gain)).is_none_or(|it| it[..self.start.len()].iter().any(|&it| it > 0));
        !self.reading.sinks.is_empty() && (self.heaviest(|_, branch| Some(branch.gain)).is_none() || has_deficit())
    }

    /// The actions of a state with their probabilities. None if some set of ports that may ask has none.
    fn weighed(&self, state: usize, asking: Asking) -> Option<Vec<(&Action, f64)>> {
        let (memory, mut weighed) = (self.states[state].1, Vec::new());
        let chance = |port: usize| match asking {
            Asking::Set(ports, _) if !ports.contains(&port) => 0.0,
            Asking::Set(..) if has(memory.served, port) => 0.5,
            Asking::Load(chance) if !has(memory.waited, port) => chance,
            _ => 1.0,
        };
        for drawn in 0..1 << self.ports().end {
            let mass: f64 =
                self.ports().map(|port| if has(drawn, port) { chance(port) } else { 1.0 - chance(port) }).product();
            let fits = |action: &&Action| match asking {
                Asking::Set(_, target) => {
                    action.targets & drawn == drawn * target as u32
                        && (!self.reading.is_held || action.holding == drawn)
                }
                Asking::Load(_) => true,
            };
            let actions = Vec::from_iter(self.actions[state].iter().filter(|it| it.asking == drawn).filter(fits));
            if mass > 0.0 {
                actions.first()?;
                weighed.extend(actions.iter().map(|&action| (action, mass / actions.len() as f64)));
            }
        }
        Some(weighed)
    }

    /// Each port's long-run fractions of served and of waiting steps. The inputs are uniform among those that fit.
    pub fn averages(&self, asking: Asking) -> Option<Vec<[f64; 2]>> {
        let count = self.states.len();
        // Staying put half of the time keeps the averages, and makes the powers converge.
        let mut matrix = vec![vec![0.0; count]; count];
        let mut is_reached = self.each_state(|state| state < self.start.len());
        let mut pending: Vec<usize> = (0..self.start.len()).collect();
        while let Some(state) = pending.pop() {
            matrix[state][state] += 0.5;
            for (action, weight) in self.weighed(state, asking)? {
                for branch in &action.branches {
                    matrix[state][branch.next] += 0.5 * weight * branch.probability;
                    pending.extend((!std::mem::replace(&mut is_reached[branch.next], true)).then_some(branch.next));
                }
            }
        }
        let times = |row: &[f64], matrix: &[Vec<f64>]| {
            let mut product = vec![0.0; count];
            for (mass, onward) in row.iter().zip(matrix).filter(|(mass, _)| **mass > 0.0) {
                product.iter_mut().zip(onward).for_each(|(sum, chance)| *sum += mass * chance);
            }
            product
        };
        for _ in 0..20 {
            matrix = matrix.iter().map(|row| times(row, &matrix)).collect();
        }
        let mut averages = vec![[0.0; 2]; self.ports().end];
        for (state, share) in times(&self.start, &matrix).into_iter().enumerate() {
            for (action, weight) in self.weighed(state, asking).unwrap_or_default() {
                for (branch, port) in action.branches.iter().flat_map(|it| self.ports().map(move |port| (it, port))) {
                    for (sum, ports) in averages[port].iter_mut().zip([branch.served, branch.waiting]) {
                        *sum += share * weight * branch.probability * f64::from(ports >> port & 1);
                    }
                }
            }
        }
        Some(averages)
    }
}

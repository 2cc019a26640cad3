//! The definitions, worked out on a table of every state and every input letter.

use std::collections::BTreeMap;

use num_traits::ToPrimitive;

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

pub struct Branch {
    /// Sets of ports, as bits.
    served: u32,
    waiting: u32,
    next: usize,
    probability: f64,
}

/// An input letter that breaks no assumption has branches.
struct Action {
    inputs: u32,
    branches: Vec<Branch>,
}

/// The first inputs are the requests, and the first outputs the grants.
pub struct Game {
    ports: usize,
    /// A state of the table, and the ports that have waited.
    states: Vec<(usize, u32)>,
    start: Vec<f64>,
    actions: Vec<Vec<Action>>,
}

fn mask(signals: &[u32]) -> u32 {
    signals.iter().map(|signal| 1 << signal).sum()
}

impl Game {
    /// `step` gets a state, and the `signals` inputs as bits.
    pub fn new(
        ports: usize,
        signals: usize,
        start: Vec<(usize, f64)>,
        step: impl Fn(usize, u32) -> Vec<Outcome>,
    ) -> Game {
        let mut states: Vec<(usize, u32)> = start.iter().map(|&(state, _)| (state, 0)).collect();
        let mut numbers: BTreeMap<(usize, u32), usize> = states.iter().copied().zip(0..).collect();
        let mut actions = Vec::new();
        while let Some(&(state, waited)) = states.get(actions.len()) {
            let mut here = Vec::new();
            for inputs in (0..1 << signals).filter(|inputs| inputs & waited == waited) {
                let (asking, mut branches) = (inputs % (1 << ports), Vec::new());
                for Outcome { outputs, next, probability } in step(state, inputs) {
                    let (served, waiting) = (asking & outputs, asking & !outputs);
                    let next = *numbers.entry((next, waiting)).or_insert_with_key(|&new| {
                        states.push(new);
                        states.len() - 1
                    });
                    branches.push(Branch { served, waiting, next, probability });
                }
                here.push(Action { inputs, branches });
            }
            actions.push(here);
        }
        Game { ports, states, start: start.into_iter().map(|(_, mass)| mass).collect(), actions }
    }

    /// The model has one input beside its requests.
    pub fn of_table(table: &Table, ports: usize) -> Game {
        let start = table.start.iter().map(|(&state, mass)| (state, mass.to_f64().unwrap())).collect();
        Game::new(ports, ports + 1, start, |state, inputs| {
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

    /// A path that repeats no state has fewer steps than there are states.
    fn heaviest_wait(&self, port: usize, weight: fn(&Branch) -> u64) -> Bound {
        let longer = |ahead: &Vec<u64>| {
            self.each_state(|state| {
                let waits = self.branches(state).filter(|branch| branch.waiting >> port & 1 == 1);
                waits.map(|branch| weight(branch) + ahead[branch.next]).max().unwrap_or(0)
            })
        };
        let ahead = self.states.iter().fold(self.each_state(|_| 0), |ahead, _| longer(&ahead));
        if longer(&ahead) == ahead { Bound::Finite(ahead.into_iter().max().unwrap()) } else { Bound::Unbounded }
    }

    pub fn wait(&self, port: usize) -> Bound {
        self.heaviest_wait(port, |_| 1)
    }

    pub fn overtakes(&self, port: usize) -> Bound {
        self.heaviest_wait(port, |branch| branch.served.count_ones().into())
    }

    /// Whether there are states from which another is served again and again with probability 1, as the port waits.
    pub fn starves(&self, port: usize) -> bool {
        let winning = fixpoint(self.each_state(|_| true), |safe| {
            fixpoint(self.each_state(|_| false), |nearer| {
                self.each_state(|state| {
                    self.actions[state].iter().any(|Action { branches, .. }| {
                        branches.iter().all(|branch| branch.waiting >> port & 1 == 1 && safe[branch.next])
                            && branches.iter().any(|branch| branch.served != 0 || nearer[branch.next])
                    })
                })
            })
        });
        winning.contains(&true)
    }

    pub fn stuck(&self, port: usize) -> bool {
        let hopeful = fixpoint(self.each_state(|_| false), |hopeful| {
            self.each_state(|state| self.branches(state).any(|it| it.served >> port & 1 == 1 || hopeful[it.next]))
        });
        self.states.iter().zip(hopeful).any(|((_, waited), is_hopeful)| waited >> port & 1 == 1 && !is_hopeful)
    }

    pub fn most_at_once(&self) -> usize {
        let all = (0..self.states.len()).flat_map(|state| self.branches(state));
        all.map(|branch| branch.served.count_ones() as usize).max().unwrap_or(0)
    }

    /// Each port's long-run fractions of served and of waiting steps, if a port that did not wait asks with its
    /// chance. The other inputs are uniform among those allowed. None if the assumptions then allow none.
    pub fn averages(&self, chances: &[f64]) -> Option<Vec<[f64; 2]>> {
        let count = self.states.len();
        let weighed = |state: usize| {
            let weight = |action: &Action| -> f64 {
                let idle = (0..self.ports).filter(|port| self.states[state].1 >> port & 1 == 0);
                idle.map(|port| if action.inputs >> port & 1 == 1 { chances[port] } else { 1.0 - chances[port] })
                    .product()
            };
            // Requests that the assumptions rule out keep their weight.
            let is_rival = |action: &Action, other: &Action| {
                (action.inputs ^ other.inputs).is_multiple_of(1 << self.ports) && !other.branches.is_empty()
            };
            let share =
                move |action: &Action| match self.actions[state].iter().filter(|it| is_rival(action, it)).count() {
                    0 => 1.0,
                    allowed => f64::from(u8::from(!action.branches.is_empty())) / allowed as f64,
                };
            let weights: Vec<f64> = self.actions[state].iter().map(|action| weight(action) * share(action)).collect();
            self.actions[state].iter().zip(weights)
        };
        // Staying put half of the time keeps the averages, and makes the powers converge.
        let mut matrix = vec![vec![0.0; count]; count];
        let mut is_reached = self.each_state(|state| state < self.start.len());
        let mut pending: Vec<usize> = (0..self.start.len()).collect();
        while let Some(state) = pending.pop() {
            matrix[state][state] += 0.5;
            for (action, weight) in weighed(state).filter(|&(_, weight)| weight > 0.0) {
                action.branches.first()?;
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
        let mut averages = vec![[0.0; 2]; self.ports];
        for (state, share) in times(&self.start, &matrix).into_iter().enumerate() {
            for (action, weight) in weighed(state) {
                for (branch, port) in action.branches.iter().flat_map(|it| (0..self.ports).map(move |port| (it, port)))
                {
                    for (sum, ports) in averages[port].iter_mut().zip([branch.served, branch.waiting]) {
                        *sum += share * weight * branch.probability * f64::from(ports >> port & 1);
                    }
                }
            }
        }
        Some(averages)
    }
}

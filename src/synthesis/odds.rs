//! The values that some gates take together, and how likely each is. A draw is made only once they turn on it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Made;
use super::draws::Draw;
use crate::budget::Budget;
use crate::gates::{Aig, Gate, Lit};
use crate::number::Rational;

/// The option that each draw has taken. One with none to take, which is an error if it is evaluated, takes [`NOTHING`].
pub type Taken = FxHashMap<usize, usize>;

const NOTHING: usize = usize::MAX;
/// So many gates are evaluated in a unit of work.
const GATES_A_UNIT: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Known(bool),
    /// It may turn on this draw.
    Open(u32),
}

#[derive(Clone, Copy)]
enum Node {
    False,
    Option { draw: usize, option: usize },
    And([(u32, bool); 2]),
}

pub fn draw_of(draws: &[Draw], input: usize) -> usize {
    draws.partition_point(|draw| draw.first_input <= input) - 1
}

/// The options that a draw can take, with their weights.
fn possible<'d>(
    draws: &'d [Draw],
    draw: usize,
    taken: &Taken,
    holds: impl Fn(Lit) -> bool,
) -> impl Iterator<Item = (usize, &'d Rational)> {
    let used: FxHashSet<usize> = draws[draw].shuffle.clone().filter_map(|other| taken.get(&other).copied()).collect();
    let weights = draws[draw].weights.iter().enumerate().filter(move |(option, _)| !used.contains(option));
    let weights =
        weights.filter_map(move |(option, it)| Some((option, &it.values[it.when.iter().position(|&it| holds(it))?])));
    weights.filter(|(_, weight)| !weight.is_negative() && !weight.is_zero())
}

/// The same, with their probabilities.
fn options(draws: &[Draw], draw: usize, taken: &Taken, holds: impl Fn(Lit) -> bool) -> Vec<(usize, Rational)> {
    let weights: Vec<_> = possible(draws, draw, taken, holds).collect();
    let total: Rational = weights.iter().map(|(_, weight)| *weight).sum();
    match weights.is_empty() {
        true => vec![(NOTHING, Rational::ONE)],
        false => weights.into_iter().map(|(option, weight)| (option, weight / &total)).collect(),
    }
}

/// The value of each of the first so many gates, where the draws that are still open take the first option that they can.
pub fn complete(aig: &Aig, gates: usize, draws: &[Draw], mut taken: Taken) -> impl Fn(Lit) -> bool + use<> {
    let read = |values: &[bool], lit: Lit| values[lit.gate()] != lit.is_inverted();
    let (mut values, mut draw, mut chosen) = (Vec::with_capacity(gates), 0, NOTHING);
    for gate in &aig.gates[..gates] {
        values.push(match *gate {
            Gate::And(a, b) => read(&values, a) && read(&values, b),
            Gate::Input(input) => {
                if draws.get(draw).is_some_and(|next| next.first_input == input) {
                    let first = || possible(draws, draw, &taken, |lit| read(&values, lit)).next().map(|it| it.0);
                    let option = taken.get(&draw).copied().or_else(first).unwrap_or(NOTHING);
                    taken.insert(draw, option);
                    (draw, chosen) = (draw + 1, input.saturating_add(option));
                }
                input == chosen
            }
            Gate::False | Gate::Latch(_) | Gate::Forward(_) => false,
        });
    }
    move |lit| read(&values, lit)
}

/// It gets the values of the roots, the draws that were made and their probability, and says whether to go on.
pub type Outcome<'a> = dyn FnMut(&[bool], &Taken, &Rational) -> bool + 'a;

/// The gates that some roots read, directly or through the weights of a draw.
pub struct Odds<'a> {
    draws: &'a [Draw],
    roots: Vec<(u32, bool)>,
    positions: FxHashMap<usize, u32>,
    nodes: Vec<Node>,
    levels: Vec<Level>,
    taken: Taken,
}

impl<'a> Odds<'a> {
    pub fn new(aig: &Aig, draws: &'a [Draw], roots: &[Lit]) -> Odds<'a> {
        let (mut gates, mut weighed, mut waiting) = (FxHashSet::default(), FxHashSet::default(), roots.to_vec());
        while let Some(lit) = waiting.pop() {
            match aig.gates[lit.gate()] {
                _ if !gates.insert(lit.gate()) => {}
                Gate::And(a, b) => waiting.extend([a, b]),
                Gate::Input(input) if weighed.insert(draw_of(draws, input)) => {
                    waiting.extend(draws[draw_of(draws, input)].weights.iter().flat_map(|it| it.when.iter()));
                }
                _ => {}
            }
        }
        let mut gates = Vec::from_iter(gates);
        gates.sort_unstable();
        let positions: FxHashMap<usize, u32> = gates.iter().copied().zip(0..).collect();
        let tap = |lit: Lit| (positions[&lit.gate()], lit.is_inverted());
        let node = |gate: usize| match aig.gates[gate] {
            Gate::And(a, b) => Node::And([tap(a), tap(b)]),
            Gate::Input(input) => {
                let draw = draw_of(draws, input);
                Node::Option { draw, option: input - draws[draw].first_input }
            }
            Gate::False | Gate::Latch(_) | Gate::Forward(_) => Node::False,
        };
        let (nodes, roots) = (Vec::from_iter(gates.into_iter().map(node)), roots.iter().map(|&it| tap(it)).collect());
        Odds { draws, roots, levels: vec![Level::Known(false); nodes.len()], nodes, positions, taken: Taken::default() }
    }

    fn level(&self, (position, is_inverted): (u32, bool)) -> Level {
        match self.levels[position as usize] {
            Level::Known(value) => Level::Known(value != is_inverted),
            open => open,
        }
    }

    fn level_of(&self, lit: Lit) -> Level {
        self.level((self.positions[&lit.gate()], lit.is_inverted()))
    }

    /// Evaluates these gates again, and gives those that are still open.
    fn settle(&mut self, gates: &[u32]) -> Vec<u32> {
        let mut open = Vec::new();
        for &position in gates {
            let level = match self.nodes[position as usize] {
                Node::False => Level::Known(false),
                Node::Option { draw, option } => {
                    self.taken.get(&draw).map_or(Level::Open(draw as u32), |&taken| Level::Known(taken == option))
                }
                Node::And([a, b]) => match (self.level(a), self.level(b)) {
                    (_, Level::Known(false)) => Level::Known(false),
                    (Level::Known(true), only) | (only, _) => only,
                },
            };
            self.levels[position as usize] = level;
            open.extend(matches!(level, Level::Open(_)).then_some(position));
        }
        open
    }

    fn branch(&mut self, gates: &[u32], mass: &Rational, budget: &mut Budget, outcome: &mut Outcome) -> Made<bool> {
        budget.spend(8 + ((gates.len() + self.roots.len()) / GATES_A_UNIT) as u64)?;
        budget.spend_on(mass)?;
        let open = self.settle(gates);
        let needed = |level| if let Level::Open(draw) = level { Some(draw as usize) } else { None };
        let Some(mut draw) = self.roots.iter().find_map(|&root| needed(self.level(root))) else {
            let values: Vec<bool> = self.roots.iter().map(|&root| self.level(root) == Level::Known(true)).collect();
            return Ok(outcome(&values, &self.taken, mass));
        };
        let conditions = |draw: usize| self.draws[draw].weights.iter().flat_map(|weight| weight.when.iter());
        while let Some(earlier) = conditions(draw).find_map(|&lit| needed(self.level_of(lit))) {
            draw = earlier;
        }
        let options = options(self.draws, draw, &self.taken, |lit| self.level_of(lit) == Level::Known(true));
        for (option, chance) in options {
            self.taken.insert(draw, option);
            if !self.branch(&open, &(mass * &chance), budget, outcome)? {
                return Ok(false);
            }
        }
        self.taken.remove(&draw);
        Ok(true)
    }

    pub fn each(mut self, budget: &mut Budget, outcome: &mut Outcome) -> Made<()> {
        budget.spend(4 * self.nodes.len() as u64)?;
        self.branch(&Vec::from_iter(0..self.nodes.len() as u32), &Rational::ONE, budget, outcome).map(drop)
    }
}

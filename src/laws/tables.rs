//! The abstract model on one and two states, small enough to tabulate.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::programs::{Outcome, Program, uniform};
use super::supports::Supports;
use super::term::Inclusion;
use crate::number::Rational;

/// Every abstract program on one or two states, simplest first, and the operations on their indices.
pub struct Tables {
    pub programs: Vec<Program>,
    pub zero: usize,
    pub one: usize,
    pub star: Vec<usize>,
    /// With the order of the states reversed, which is the only renaming of so few.
    pub renamed: Vec<usize>,
    pub choice: Vec<Vec<usize>>,
    pub sequence: Vec<Vec<usize>>,
}

pub static TABLES: [LazyLock<Tables>; 2] = [LazyLock::new(|| Tables::new(1)), LazyLock::new(|| Tables::new(2))];

/// How hard the choices from one state are to read.
pub fn complexity(choices: &[Outcome]) -> usize {
    let size = |outcome: &Outcome| {
        2 * outcome.iter().filter(|p| !p.is_zero()).count()
            + if outcome.iter().sum::<Rational>().is_one() { 0 } else { 7 }
    };
    if choices.is_empty() { 7 } else { choices.iter().map(size).sum() }
}

impl Tables {
    fn new(states: usize) -> Tables {
        // The extra state is the miracle. Two choices are enough for every family of supports on two states.
        let sets = (1..2usize << states).filter(|&set| set != 1 << states);
        let outcomes: Vec<_> = sets.map(|set| uniform(states + 1, |s| set >> s & 1 == 1)[..states].to_vec()).collect();
        let mut rows = vec![Vec::new()];
        for (index, outcome) in outcomes.iter().enumerate() {
            rows.push(vec![outcome.clone()]);
            rows.extend(outcomes[..index].iter().map(|other| vec![other.clone(), outcome.clone()]));
        }
        let mut programs: Vec<Program> = (0..rows.len().pow(states as u32))
            .map(|code| (0..states).map(|s| rows[code / rows.len().pow(s as u32) % rows.len()].clone()).collect())
            .collect();
        programs.sort_by_cached_key(|program| program.iter().map(|choices| complexity(choices)).sum::<usize>());
        let mut index = FxHashMap::default();
        programs.retain(|program| {
            let next = index.len();
            *index.entry(Supports::of(program)).or_insert(next) == next
        });
        let all: Vec<_> = programs.iter().map(Supports::of).collect();
        let table = |operation: fn(&Supports, &Supports) -> Supports| {
            all.iter().map(|left| all.iter().map(|right| index[&operation(left, right)]).collect()).collect()
        };
        let renamed = |program: &Program| {
            let mut program = program.clone();
            program.reverse();
            program.iter_mut().flatten().for_each(|outcome| outcome.reverse());
            index[&Supports::of(&program)]
        };
        Tables {
            zero: index[&Supports::zero(states)],
            one: index[&Supports::one(states)],
            star: all.iter().map(|body| index[&body.star()]).collect(),
            renamed: programs.iter().map(renamed).collect(),
            choice: table(Supports::choice),
            sequence: table(Supports::sequence),
            programs,
        }
    }

    pub fn meets(&self, inclusions: &[Inclusion], values: &[usize]) -> bool {
        inclusions.iter().all(|i| self.choice[values[i.lower.term]][values[i.upper.term]] == values[i.upper.term])
    }
}

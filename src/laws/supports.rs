//! The paper's abstract model KS, which keeps of each outcome only the states that it can reach.
//!
//! The supports without the miracle are closed under union, so they are known from the largest one inside each set.
//! Those with it are closed under subsets too, so they are known from their union.

use super::programs::{Outcome, Program};
use super::term::{Law, Term};
use crate::number::Rational;

/// A bit for each state.
type Set = u8;

/// The work on one program doubles with each state.
pub const MAX_STATES: usize = 6;

type Row = [Set; MAX_STATES];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Supports {
    states: usize,
    /// By set and start state: the largest support inside the set that has probability 1, or the empty set.
    sure: Vec<Row>,
    /// By start state: where it can end at all.
    possible: Row,
}

fn set_of(states: usize, inside: impl Fn(usize) -> bool) -> Set {
    (0..states).fold(0, |set, state| set | (Set::from(inside(state)) << state))
}

fn row_of(states: usize, entry: impl Fn(usize) -> Set) -> Row {
    std::array::from_fn(|state| if state < states { entry(state) } else { 0 })
}

fn image(set: Set, row: &Row) -> Set {
    (0..MAX_STATES).fold(0, |image, state| image | ((set >> state & 1) * row[state]))
}

/// From each state, where any number of steps lead.
fn closure(states: usize, steps: &Row) -> Row {
    let mut reach = row_of(states, |state| steps[state] | 1 << state);
    for via in 0..states {
        reach = row_of(states, |state| reach[state] | ((reach[state] >> via & 1) * reach[via]));
    }
    reach
}

impl Supports {
    fn new(states: usize, sure: impl Fn(Set) -> Row, possible: Row) -> Supports {
        Supports { states, sure: (0..1 << states).map(sure).collect(), possible }
    }

    pub fn of(program: &Program) -> Supports {
        let states = program.len();
        let mut supports = Supports::zero(states);
        for (start, outcome) in (0..states).flat_map(|s| program[s].iter().map(move |o: &Outcome| (s, o))) {
            let support = set_of(states, |state| !outcome[state].is_zero());
            supports.possible[start] |= support;
            if outcome.iter().sum::<Rational>().is_one() {
                let around = supports.sure.iter_mut().zip(0..).filter(|(_, set): &(_, Set)| support & !set == 0);
                around.for_each(|(row, _)| row[start] |= support);
            }
        }
        supports
    }

    pub fn zero(states: usize) -> Supports {
        Supports::new(states, |_| Row::default(), Row::default())
    }

    pub fn one(states: usize) -> Supports {
        Supports::new(states, |set| row_of(states, |state| set & 1 << state), row_of(states, |state| 1 << state))
    }

    pub fn choice(&self, other: &Supports) -> Supports {
        let union = |a: &Row, b: &Row| row_of(self.states, |state| a[state] | b[state]);
        let sure = |set| union(&self.sure[set as usize], &other.sure[set as usize]);
        Supports::new(self.states, sure, union(&self.possible, &other.possible))
    }

    pub fn sequence(&self, then: &Supports) -> Supports {
        let through = |first: &Row, then: &Row| row_of(self.states, |state| image(first[state], then));
        let sure = |set| {
            let ends = &then.sure[set as usize];
            through(&self.sure[set_of(self.states, |state| ends[state] != 0) as usize], ends)
        };
        Supports::new(self.states, sure, through(&self.possible, &then.possible))
    }

    /// A set is reached with probability 1 from the largest region whose states can all reach it without the
    /// risk of leaving that region (Lemma 5).
    pub fn star(&self) -> Supports {
        let sure = |set: Set| {
            let mut region = set_of(self.states, |_| true);
            loop {
                let reach = closure(self.states, &self.sure[region as usize]);
                let smaller = region & set_of(self.states, |state| reach[state] & set != 0);
                if smaller == region {
                    return row_of(self.states, |state| (region >> state & 1) * (reach[state] & set));
                }
                region = smaller;
            }
        };
        Supports::new(self.states, sure, closure(self.states, &self.possible))
    }

    /// From how many states this has a support that `upper` lacks. It is 0 whenever the programs are included.
    pub fn excess(&self, upper: &Supports) -> usize {
        let rows = || self.sure.iter().zip(&upper.sure).chain([(&self.possible, &upper.possible)]);
        (0..self.states).filter(|&state| rows().any(|(lower, upper)| lower[state] & !upper[state] != 0)).count()
    }
}

/// The value of each of the law's terms.
pub fn evaluate(law: &Law, states: usize, names: &[Supports]) -> Vec<Supports> {
    let mut values: Vec<Supports> = Vec::with_capacity(law.terms.len());
    for &term in &law.terms {
        values.push(match term {
            Term::Name(name) => names[name].clone(),
            Term::Zero => Supports::zero(states),
            Term::One => Supports::one(states),
            Term::Choice(left, right) => values[left].choice(&values[right]),
            Term::Sequence(first, then) => values[first].sequence(&values[then]),
            Term::Star(body) => values[body].star(),
        });
    }
    values
}

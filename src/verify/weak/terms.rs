//! Numbers as functions of the data cells and the ids, and the atoms that conditions are made of.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// Coefficients and constants stay below these, so that evaluating a sum cannot overflow.
const MAX_COEFFICIENT: u128 = 1 << 31;
const MAX_CONSTANT: u128 = 1 << 100;

pub type TableId = u32;

/// The table of `id(p)` itself.
pub const IDS: TableId = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    /// The value in a slot of the state.
    Cell(u32),
    /// A function of this process's id, such as its square.
    Id(u32, TableId),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub constant: i128,
    /// In the order of the symbols, with no coefficient of 0.
    pub terms: SmallVec<[(Symbol, i64); 3]>,
}

impl From<i128> for Sum {
    fn from(constant: i128) -> Sum {
        Sum { constant, terms: SmallVec::new() }
    }
}

impl From<Symbol> for Sum {
    fn from(symbol: Symbol) -> Sum {
        Sum { constant: 0, terms: smallvec![(symbol, 1)] }
    }
}

/// The numbers of a sum have outgrown their limits.
pub struct TooLarge;

impl Sum {
    /// `self + factor * other`
    pub fn add_scaled(&self, other: &Sum, factor: i64) -> Result<Sum, TooLarge> {
        let constant = other.constant.checked_mul(factor.into()).and_then(|it| it.checked_add(self.constant));
        let constant = constant.filter(|constant| constant.unsigned_abs() < MAX_CONSTANT).ok_or(TooLarge)?;
        let mut terms = SmallVec::with_capacity(self.terms.len().max(other.terms.len()));
        let mut mine = self.terms.iter().copied().peekable();
        for &(symbol, coefficient) in &other.terms {
            terms.extend(std::iter::from_fn(|| mine.next_if(|term| term.0 < symbol)));
            let own = mine.next_if(|term| term.0 == symbol).map_or(0, |term| term.1);
            match i128::from(own) + i128::from(coefficient) * i128::from(factor) {
                0 => {}
                sum if sum.unsigned_abs() < MAX_COEFFICIENT => terms.push((symbol, sum as i64)),
                _ => return Err(TooLarge),
            }
        }
        terms.extend(mine);
        Ok(Sum { constant, terms })
    }

    pub fn minus(&self, other: &Sum) -> Result<Sum, TooLarge> {
        self.add_scaled(other, -1)
    }

    pub fn value(&self, symbol_value: impl Fn(Symbol) -> i64) -> i128 {
        let product =
            |&(symbol, coefficient): &(Symbol, i64)| i128::from(symbol_value(symbol)) * i128::from(coefficient);
        self.constant + self.terms.iter().map(product).sum::<i128>()
    }

    /// The process whose id is all that the sum depends on.
    pub fn only_process(&self) -> Option<u32> {
        match (self.terms.first()?.0, self.terms.last()?.0) {
            (Symbol::Id(first, _), Symbol::Id(last, _)) if first == last => Some(first),
            _ => None,
        }
    }
}

/// The greatest or the least of some sums. Most terms have one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// The first is the one that wins in the state at hand.
    pub sums: SmallVec<[Sum; 1]>,
    pub greatest: bool,
}

impl From<Sum> for Term {
    fn from(sum: Sum) -> Term {
        Term { sums: smallvec![sum], greatest: true }
    }
}

impl Term {
    /// Sums of which the least is at most the term, or with `upper`, of which the greatest is at least the term.
    /// In the state at hand the bound is exact.
    pub fn bounds(&self, upper: bool) -> &[Sum] {
        if upper == self.greatest { &self.sums } else { &self.sums[..1] }
    }

    /// The atoms under which the term is its first sum.
    pub fn winning(&self) -> impl Iterator<Item = Result<Atom, TooLarge>> {
        let (winner, greatest) = (&self.sums[0], self.greatest);
        self.sums[1..]
            .iter()
            .map(move |other| if greatest { winner.minus(other) } else { other.minus(winner) }.map(Atom::AtLeastZero))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    AtLeastZero(Sum),
    NotZero(Sum),
}

impl Atom {
    pub fn sum(&self) -> &Sum {
        let (Atom::AtLeastZero(sum) | Atom::NotZero(sum)) = self;
        sum
    }

    pub fn with_sum(&self, sum: Sum) -> Atom {
        if matches!(self, Atom::NotZero(_)) { Atom::NotZero(sum) } else { Atom::AtLeastZero(sum) }
    }

    pub fn holds(&self, symbol_value: impl Fn(Symbol) -> i64) -> bool {
        match self {
            Atom::AtLeastZero(sum) => sum.value(symbol_value) >= 0,
            Atom::NotZero(sum) => sum.value(symbol_value) != 0,
        }
    }
}

struct Table {
    values: Arc<[i64]>,
    bounds: (i64, i64),
}

/// Functions of one id, each as its value for every process.
pub struct Tables {
    tables: Vec<Table>,
    index: FxHashMap<Arc<[i64]>, TableId>,
    /// Processes of one colour agree on every test of one id that has been met.
    pub colours: Vec<u32>,
    pub colour_count: usize,
}

impl Tables {
    pub fn new(processes: usize) -> Tables {
        let mut tables =
            Tables { tables: Vec::new(), index: FxHashMap::default(), colours: vec![0; processes], colour_count: 1 };
        tables.intern((1..=processes as i64).collect());
        tables
    }

    pub fn intern(&mut self, values: Arc<[i64]>) -> TableId {
        *self.index.entry(values.clone()).or_insert_with(|| {
            let bounds = values.iter().fold((i64::MAX, i64::MIN), |(low, high), &it| (low.min(it), high.max(it)));
            self.tables.push(Table { values, bounds });
            self.tables.len() as TableId - 1
        })
    }

    pub fn value(&self, table: TableId, process: u32) -> i64 {
        self.tables[table as usize].values[process as usize]
    }

    pub fn bounds(&self, table: TableId) -> (i64, i64) {
        self.tables[table as usize].bounds
    }

    pub fn processes(&self) -> std::ops::Range<u32> {
        0..self.colours.len() as u32
    }

    /// Values the symbols of one process as if it had the id of `other`.
    pub fn as_if(&self, other: u32) -> impl Fn(Symbol) -> i64 {
        move |symbol| if let Symbol::Id(_, table) = symbol { self.value(table, other) } else { 0 }
    }

    /// The atom that `process` has one of the allowed ids.
    pub fn among(&mut self, process: u32, allowed: &[bool]) -> Atom {
        let known = self.tables.len();
        let table = self.intern(allowed.iter().map(|&allowed| i64::from(allowed) - 1).collect());
        if self.tables.len() > known {
            let mut numbers = FxHashMap::default();
            for (colour, allowed) in self.colours.iter_mut().zip(allowed) {
                let next = numbers.len() as u32;
                *colour = *numbers.entry((*colour, allowed)).or_insert(next);
            }
            self.colour_count = numbers.len();
        }
        Atom::AtLeastZero(Symbol::Id(process, table).into())
    }
}

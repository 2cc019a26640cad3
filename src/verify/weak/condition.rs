//! Why a state is safe: a conjunction of atoms over its data cells and the ids.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::slots::Slot;
use super::terms::{Atom, IDS, Sum, Symbol, Tables, Term, TooLarge};

/// The most atoms that one atom's weakest precondition may have.
const MAX_EXPANSION: usize = 1 << 12;

/// What the symbols of atoms range over.
pub struct Vocabulary {
    pub slots: Vec<Slot>,
    pub tables: Tables,
}

/// The data cells that a step writes, in the order of their slots.
pub type Updates = Vec<(u32, Term)>;

impl Vocabulary {
    /// The least value of `coefficient * symbol`.
    fn least(&self, symbol: Symbol, coefficient: i64) -> i128 {
        let (low, high) = match symbol {
            Symbol::Cell(slot) => self.slots[slot as usize].bounds,
            Symbol::Id(_, table) => self.tables.bounds(table),
        };
        i128::from(coefficient) * i128::from(if coefficient > 0 { low } else { high })
    }

    /// Whether `larger >= smaller` for all values of the symbols.
    fn dominates(&self, larger: &Sum, smaller: &Sum) -> bool {
        let (mut least, mut others) = (larger.constant - smaller.constant, smaller.terms.iter().peekable());
        for &(symbol, coefficient) in &larger.terms {
            while let Some(&(other, factor)) = others.next_if(|other| other.0 < symbol) {
                least += self.least(other, -factor);
            }
            least += self.least(symbol, coefficient - others.next_if(|other| other.0 == symbol).map_or(0, |it| it.1));
        }
        least + others.map(|&(other, factor)| self.least(other, -factor)).sum::<i128>() >= 0
    }

    /// The atom in the form that conditions keep, or `None` if it always holds.
    fn simplified(&mut self, atom: Atom) -> Option<Atom> {
        let sum = atom.sum();
        let is_trivial = match &atom {
            Atom::AtLeastZero(_) => self.dominates(sum, &0.into()),
            Atom::NotZero(_) if sum.constant == 0 && is_difference_of_ids(sum) => true,
            Atom::NotZero(_) => self.dominates(sum, &1.into()) || self.dominates(&(-1).into(), sum),
        };
        if is_trivial {
            return None;
        }
        let Some(process) = sum.only_process() else { return Some(atom) };
        let allowed: Vec<bool> = self.tables.processes().map(|other| atom.holds(self.tables.as_if(other))).collect();
        allowed.contains(&false).then(|| self.tables.among(process, &allowed))
    }

    pub fn renamed(&self, atom: &Atom, renaming: &[u32]) -> Atom {
        let mut sum = atom.sum().clone();
        sum.terms.iter_mut().for_each(|term| term.0 = self.image(term.0, renaming));
        sum.terms.sort_unstable();
        atom.with_sum(sum)
    }

    pub fn image(&self, symbol: Symbol, renaming: &[u32]) -> Symbol {
        match symbol {
            Symbol::Cell(slot) => Symbol::Cell(self.slots[slot as usize].image(renaming) as u32),
            Symbol::Id(process, table) => Symbol::Id(renaming[process as usize], table),
        }
    }
}

fn is_difference_of_ids(sum: &Sum) -> bool {
    matches!(sum.terms[..], [(Symbol::Id(_, IDS), a), (Symbol::Id(_, IDS), b)] if a == -b)
}

/// Atoms before a step that make `atom` true after it. They hold in the state at hand if `atom` does in the next.
pub fn precondition(atom: &Atom, updates: &Updates, found: &mut Vec<Atom>) -> Result<(), TooLarge> {
    let update =
        |symbol| updates.binary_search_by_key(&symbol, |update| Symbol::Cell(update.0)).ok().map(|at| &updates[at].1);
    let mut kept = atom.sum().clone();
    kept.terms.retain(|term| update(term.0).is_none());
    let mut sums = vec![kept];
    for (term, coefficient) in atom.sum().terms.iter().filter_map(|&(symbol, factor)| Some((update(symbol)?, factor))) {
        let parts = match atom {
            Atom::AtLeastZero(_) => term.bounds(coefficient < 0),
            Atom::NotZero(_) => {
                found.extend(term.winning().collect::<Result<Vec<_>, _>>()?);
                &term.sums[..1]
            }
        };
        if sums.len() * parts.len() > MAX_EXPANSION {
            return Err(TooLarge);
        }
        let grown = sums.iter().flat_map(|sum| parts.iter().map(move |part| sum.add_scaled(part, coefficient)));
        sums = grown.collect::<Result<_, _>>()?;
    }
    found.extend(sums.into_iter().map(|sum| atom.with_sum(sum)));
    Ok(())
}

/// It only ever gets stronger.
#[derive(Default)]
pub struct Condition {
    /// In the order of their arrival. One that a later one implies is taken out.
    atoms: Vec<Option<Arc<Atom>>>,
    /// Every atom that is there or is implied by one that is.
    known: FxHashSet<Arc<Atom>>,
    /// The positions of the inequalities that are compared with one another: all but the orders of two ids.
    compared: Vec<usize>,
    /// It is met by its own state alone.
    pub is_exact: bool,
}

impl Condition {
    /// Grows with every atom that is added.
    pub fn age(&self) -> usize {
        self.atoms.len()
    }

    pub fn since(&self, age: usize) -> impl DoubleEndedIterator<Item = &Atom> {
        self.atoms[age..].iter().flatten().map(Arc::as_ref)
    }

    pub fn make_exact(&mut self) {
        *self = Condition { is_exact: true, ..Condition::default() };
    }

    /// Whether that made it stronger. A condition that grows too long becomes exact, which ends its growth.
    pub fn add(&mut self, atom: Atom, vocabulary: &mut Vocabulary) -> bool {
        if self.is_exact || self.known.contains(&atom) {
            return false;
        }
        let Some(atom) = vocabulary.simplified(atom).filter(|atom| !self.known.contains(atom)) else { return false };
        if let Atom::AtLeastZero(sum) = &atom
            && !is_difference_of_ids(sum)
        {
            let at = |atoms: &[Option<Arc<Atom>>], position: usize| atoms[position].clone().expect("it is still there");
            if self.compared.iter().any(|&position| vocabulary.dominates(sum, at(&self.atoms, position).sum())) {
                return false;
            }
            self.compared
                .retain(|&position| self.atoms[position].take_if(|old| vocabulary.dominates(old.sum(), sum)).is_none());
            self.compared.push(self.atoms.len());
        }
        let atom = Arc::new(atom);
        self.known.insert(atom.clone());
        self.atoms.push(Some(atom));
        let processes = vocabulary.tables.colours.len();
        if self.compared.len() > 8 * processes + 32 || self.atoms.len() > 4 * processes * processes + 128 {
            self.make_exact();
        }
        true
    }
}

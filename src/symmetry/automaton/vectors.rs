//! Signed mass on the vertices, and where a step takes it. All of it is exact.

use rustc_hash::FxHashSet;

use super::{Automaton, Guard, Vertex};
use crate::base::{BOTTOM, Field, Rationals, Subspace};
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

/// Sorted by key, without zeroes.
pub type Sparse<K> = Vec<(K, Rational)>;

/// The left side's mass less the right side's. Its total is their difference on the word so far.
pub type Vector = Sparse<Vertex>;

/// A vector that depends on the input: each term counts where its guard holds.
pub type Terms = Sparse<(Guard, Vertex)>;

pub fn gather<K: Ord + Copy>(entries: impl Iterator<Item = (K, Rational)>) -> Sparse<K> {
    let mut sparse: Sparse<K> = entries.collect();
    sparse.sort_by_key(|entry| entry.0);
    sparse.dedup_by(|entry, kept| (entry.0 == kept.0).then(|| kept.1 += &entry.1).is_some());
    sparse.retain(|(_, mass)| !mass.is_zero());
    sparse
}

fn difference<K: Ord + Copy>(left: &[(K, Rational)], right: &[(K, Rational)]) -> Sparse<K> {
    gather(left.iter().cloned().chain(right.iter().map(|(key, mass)| (*key, -mass))))
}

pub fn total<K>(sparse: &[(K, Rational)]) -> Rational {
    sparse.iter().map(|(_, mass)| mass).sum()
}

/// The work of one operation on each entry.
pub fn cost<K>(sparse: &[(K, Rational)]) -> u64 {
    1 + sparse.iter().map(|(_, mass)| Rationals.cost(mass)).sum::<u64>()
}

/// Terms that no longer depend on the input, or what is left of them if a signal is false and if it is true.
pub enum Split {
    Settled(Vector),
    On(u32, [Terms; 2]),
}

impl Automaton {
    /// The vector before the first step, for each renaming.
    pub fn starts(&self) -> Vec<Vector> {
        self.parts[1..].iter().map(|right| difference(&self.parts[0].start, &right.start)).collect()
    }

    /// Where the mass goes, for each action.
    pub fn advance(&self, vector: &[(Vertex, Rational)]) -> Vec<(u32, Terms)> {
        let moved = vector.iter().flat_map(|(vertex, mass)| {
            let part = move |weight: u32| mass * &self.weights.items[weight as usize];
            self.arcs.leaving(*vertex).iter().map(move |arc| ((arc.action, (arc.guard, arc.next)), part(arc.weight)))
        });
        let terms = |same: &[((u32, _), Rational)]| same.iter().map(|((_, key), mass)| (*key, mass.clone())).collect();
        gather(moved).chunk_by(|a, b| a.0.0 == b.0.0).map(|same| (same[0].0.0, terms(same))).collect()
    }

    pub fn split(&self, terms: &Terms) -> Split {
        let level = terms.iter().map(|((guard, _), _)| self.guards.diagrams.level(*guard)).min().unwrap_or(BOTTOM);
        if level == BOTTOM {
            return Split::Settled(terms.iter().map(|((_, vertex), mass)| (*vertex, mass.clone())).collect());
        }
        let side = |side: usize| {
            let left = terms
                .iter()
                .map(|((guard, vertex), mass)| (self.guards.diagrams.cofactors(*guard, level)[side], *vertex, mass));
            gather(
                left.filter(|term| term.0 != Guard::FALSE).map(|(guard, vertex, mass)| ((guard, vertex), mass.clone())),
            )
        };
        Split::On(self.guards.signal_at[level as usize], [side(0), side(1)])
    }

    /// A basis of the least space that holds `starts` and is closed under every letter, provided that all of it
    /// has total 0: then no word tells the sides apart (Tzeng).
    pub fn balanced_space(&self, starts: Vec<Vector>, budget: &mut Budget) -> Result<Option<Vec<Vector>>, Limit> {
        let (mut span, mut waiting) = (Subspace::new(Rationals), std::collections::VecDeque::from(starts));
        while let Some(vector) = waiting.pop_front() {
            budget.limits.check()?;
            if !total(&vector).is_zero() {
                return Ok(None);
            }
            let Some(row) = span.insert(vector, budget)? else { continue };
            let mut open: Vec<Terms> = self.advance(row).into_iter().map(|(_, terms)| terms).collect();
            let mut seen = FxHashSet::default();
            while let Some(terms) = open.pop() {
                budget.spend(cost(&terms))?;
                match self.split(&terms) {
                    Split::Settled(after) => waiting.push_back(after),
                    // The change that a signal makes spans as much as its true side, and all that ignores it cancels.
                    Split::On(_, [low, high]) => {
                        let parts = [difference(&high, &low), low];
                        open.extend(parts.into_iter().filter(|part| !part.is_empty() && seen.insert(part.clone())));
                    }
                }
            }
        }
        Ok(Some(span.rows().cloned().collect()))
    }
}

//! Reading a diagram without making nodes.

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::store::{BOTTOM, Edge, NO, Store, YES};
use super::{Bdd, Diagrams, Tables, Variable};
use crate::limits::Limit;

/// The assignments that satisfy `edge`, as a share of `all`.
fn share(store: &Store, edge: Edge, all: &BigUint, known: &mut FxHashMap<Edge, BigUint>) -> BigUint {
    if edge == YES {
        return all.clone();
    } else if edge == NO {
        return BigUint::ZERO;
    } else if let Some(count) = known.get(&edge) {
        return count.clone();
    }
    let (_, [low, high]) = store.open(edge);
    let count = (share(store, low, all, known) + share(store, high, all, known)) >> 1u8;
    known.insert(edge, count.clone());
    count
}

impl Diagrams {
    pub fn size(&self, f: &Bdd) -> usize {
        self.tables.borrow_mut().store.nodes_of(f.edge).len()
    }

    /// The variables that it depends on, in increasing order.
    pub fn support(&self, f: &Bdd) -> Vec<Variable> {
        let mut is_read = vec![false; self.variables as usize];
        let store = &mut self.tables.borrow_mut().store;
        for edge in store.nodes_of(f.edge) {
            is_read[store.variable_at(store.open(edge).0) as usize] = true;
        }
        (0..self.variables).filter(|&variable| is_read[variable as usize]).collect()
    }

    /// How many assignments satisfy `f`, to that many variables, which include all that it depends on.
    pub fn count(&self, f: &Bdd, variables: usize) -> Result<BigUint, Limit> {
        let nodes = self.size(f);
        self.spend(nodes as u64)?;
        self.check_memory(nodes * (variables / 8 + 64))?;
        let all = BigUint::from(1u8) << variables;
        Ok(self.read(|store| share(store, f.edge, &all, &mut FxHashMap::default())))
    }

    /// A value for every variable that satisfies `f`. Each, from the top, is false if it can be.
    pub fn pick(&self, f: &Bdd) -> Option<Vec<bool>> {
        self.read(|store| {
            let (mut values, mut edge) = (vec![false; self.variables as usize], f.edge);
            while edge != YES && edge != NO {
                let (level, [low, high]) = store.open(edge);
                edge = low;
                if low == NO {
                    (values[store.variable_at(level) as usize], edge) = (true, high);
                }
            }
            (edge == YES).then_some(values)
        })
    }

    /// Its first variable, and the functions that are left when that is false and true. `None` for a constant.
    ///
    /// Any operation may change the order, so finish a walk before making diagrams in the same [`Diagrams`].
    pub fn open(&self, f: &Bdd) -> Option<(Variable, [Bdd; 2])> {
        let Tables { store, roots, .. } = &mut *self.tables.borrow_mut();
        let (level, sides) = store.open(f.edge);
        (level != BOTTOM).then(|| (store.variable_at(level), sides.map(|side| roots.hold(side))))
    }

    /// The value of `f` when each variable has its value.
    pub fn holds(&self, f: &Bdd, values: &[bool]) -> bool {
        self.read(|store| {
            let mut edge = f.edge;
            while edge != YES && edge != NO {
                let (level, sides) = store.open(edge);
                edge = sides[usize::from(values[store.variable_at(level) as usize])];
            }
            edge == YES
        })
    }
}

//! Sparse Gaussian elimination over any field.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

pub trait Field {
    /// Its default is 0.
    type Element: Clone + Default;

    fn is_zero(&self, value: &Self::Element) -> bool;
    fn product(&self, a: &Self::Element, b: &Self::Element) -> Self::Element;
    fn difference(&self, a: &Self::Element, b: &Self::Element) -> Self::Element;
    fn reciprocal(&self, value: &Self::Element) -> Self::Element;

    /// The work of one operation on this value.
    fn cost(&self, _value: &Self::Element) -> u64 {
        1
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rationals;

impl Field for Rationals {
    type Element = Rational;

    fn is_zero(&self, value: &Rational) -> bool {
        value.is_zero()
    }

    fn product(&self, a: &Rational, b: &Rational) -> Rational {
        a * b
    }

    fn difference(&self, a: &Rational, b: &Rational) -> Rational {
        a - b
    }

    fn reciprocal(&self, value: &Rational) -> Rational {
        &Rational::ONE / value
    }

    fn cost(&self, value: &Rational) -> u64 {
        value.small_parts().map_or_else(|| value.bits() + value.bits().pow(2) / 2048, |_| 1)
    }
}

/// Columns with their entries. What is returned is sorted and has no zeroes. What is given repeats no column.
pub type Sparse<F> = Vec<(u32, <F as Field>::Element)>;

/// A subspace, as rows in echelon form.
#[derive(Clone, Default)]
pub struct Subspace<F: Field> {
    field: F,
    /// By their first column, whose entry is 1.
    rows: BTreeMap<u32, Sparse<F>>,
}

impl<F: Field> Subspace<F> {
    pub fn new(field: F) -> Subspace<F> {
        Subspace { field, rows: BTreeMap::new() }
    }

    pub fn rank(&self) -> usize {
        self.rows.len()
    }

    /// In the order of their first columns.
    pub fn rows(&self) -> impl Iterator<Item = &Sparse<F>> {
        self.rows.values()
    }

    /// The vector less a member of the span, with no entry where a row begins. It is empty for a member.
    pub fn reduce(&self, vector: Sparse<F>, budget: &mut Budget) -> Result<Sparse<F>, Limit> {
        let field = &self.field;
        let mut columns: BinaryHeap<_> = vector.iter().map(|(column, _)| Reverse(*column)).collect();
        let mut entries: FxHashMap<u32, F::Element> = vector.into_iter().collect();
        let mut remainder = Vec::new();
        while let Some(Reverse(column)) = columns.pop() {
            let Some(factor) = entries.remove(&column).filter(|entry| !field.is_zero(entry)) else { continue };
            let Some(row) = self.rows.get(&column) else {
                remainder.push((column, factor));
                continue;
            };
            let least_cost = field.cost(&factor);
            budget.spend(row.iter().map(|(_, part)| field.cost(part).max(least_cost)).sum())?;
            for (other, part) in &row[1..] {
                let entry = entries.entry(*other).or_insert_with(|| {
                    columns.push(Reverse(*other));
                    F::Element::default()
                });
                *entry = field.difference(entry, &field.product(&factor, part));
            }
        }
        Ok(remainder)
    }

    /// The new row, if the vector was outside.
    pub fn insert(&mut self, vector: Sparse<F>, budget: &mut Budget) -> Result<Option<&Sparse<F>>, Limit> {
        let mut row = self.reduce(vector, budget)?;
        let Some((pivot, lead)) = row.first() else { return Ok(None) };
        let (pivot, scale) = (*pivot, self.field.reciprocal(lead));
        row.iter_mut().for_each(|(_, entry)| *entry = self.field.product(entry, &scale));
        Ok(Some(self.rows.entry(pivot).or_insert(row)))
    }
}

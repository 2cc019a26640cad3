//! Factors the equations of a Markov chain, by eliminating one state after another.
//!
//! Such equations can pivot on the diagonal, so the order is free to keep the factors sparse (Markowitz).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::base::Field;
use crate::budget::Budget;
use crate::limits::Limit;

/// This many operations on machine words are one unit of work.
const OPERATIONS_IN_UNIT: u64 = 8;
const ABSENT: u32 = u32::MAX;

pub type Row<F> = Vec<(u32, <F as Field>::Element)>;

#[derive(Clone, Copy)]
pub struct Floats;

impl Field for Floats {
    type Element = f64;

    fn is_zero(&self, value: &f64) -> bool {
        *value == 0.0
    }

    fn product(&self, a: &f64, b: &f64) -> f64 {
        a * b
    }

    fn difference(&self, a: &f64, b: &f64) -> f64 {
        a - b
    }

    fn reciprocal(&self, value: &f64) -> f64 {
        1.0 / value
    }
}

struct Pivot<F: Field> {
    state: u32,
    reciprocal: F::Element,
    /// Where its entries end in the two factors.
    lower_end: usize,
    upper_end: usize,
}

pub struct Lu<F: Field> {
    field: F,
    pivots: Vec<Pivot<F>>,
    /// For each pivot in turn: the equations that it was taken from, with how much of it; and its own row, scaled.
    lower: Row<F>,
    upper: Row<F>,
}

/// The equations that are still to be eliminated.
struct Remaining<F: Field> {
    diagonal: Vec<F::Element>,
    rows: Vec<Row<F>>,
    /// The rows that have had an entry in each column, and how many still have.
    columns: Vec<Vec<u32>>,
    heights: Vec<u32>,
    is_done: Vec<bool>,
    /// Ranks with their states. Only the entry with a state's `queued` rank counts.
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    queued: Vec<u64>,
}

impl<F: Field<Element: Copy>> Remaining<F> {
    fn new(mut rows: Vec<Row<F>>) -> Remaining<F> {
        let (mut diagonal, mut columns) = (vec![F::Element::default(); rows.len()], vec![Vec::new(); rows.len()]);
        for (row, state) in rows.iter_mut().zip(0..) {
            if let Some(position) = row.iter().position(|entry| entry.0 == state) {
                diagonal[state as usize] = row.swap_remove(position).1;
            }
            row.iter().for_each(|entry| columns[entry.0 as usize].push(state));
        }
        let heights = columns.iter().map(|column| column.len() as u32).collect();
        let (is_done, queued) = (vec![false; rows.len()], vec![u64::MAX; rows.len()]);
        let mut remaining = Remaining { is_done, diagonal, rows, columns, heights, queue: BinaryHeap::new(), queued };
        (0..remaining.rows.len() as u32).for_each(|state| remaining.enqueue(state));
        remaining
    }

    /// The most entries that eliminating a state can add.
    fn rank(&self, state: u32) -> u64 {
        self.rows[state as usize].len() as u64 * u64::from(self.heights[state as usize])
    }

    /// A rank that has fallen is queued at once. One that has risen is noticed when its turn comes.
    fn enqueue(&mut self, state: u32) {
        let rank = self.rank(state);
        if rank < self.queued[state as usize] {
            self.queued[state as usize] = rank;
            self.queue.push(Reverse((rank, state)));
        }
    }

    fn next_pivot(&mut self) -> Option<u32> {
        while let Some(Reverse((rank, state))) = self.queue.pop() {
            if rank == self.queued[state as usize] && !self.is_done[state as usize] {
                if self.rank(state) <= rank {
                    return Some(state);
                }
                self.queued[state as usize] = u64::MAX;
                self.enqueue(state);
            }
        }
        None
    }

    /// Takes from a row the multiple of the pivot's that clears the pivot's column, and gives that multiple.
    /// `places` is all [`ABSENT`], before and after.
    fn subtract(
        &mut self,
        field: &F,
        state: u32,
        pivot: u32,
        pivot_row: &[(u32, F::Element)],
        places: &mut [u32],
    ) -> F::Element {
        let row = &mut self.rows[state as usize];
        let factor = row.swap_remove(row.iter().position(|entry| entry.0 == pivot).expect("it is in the column")).1;
        row.iter().zip(0..).for_each(|(entry, place)| places[entry.0 as usize] = place);
        for (column, part) in pivot_row {
            let entry = match places[*column as usize] {
                _ if *column == state => &mut self.diagonal[state as usize],
                ABSENT => {
                    self.columns[*column as usize].push(state);
                    self.heights[*column as usize] += 1;
                    &mut row.push_mut((*column, F::Element::default())).1
                }
                place => &mut row[place as usize].1,
            };
            *entry = field.difference(entry, &field.product(&factor, part));
        }
        row.iter().for_each(|entry| places[entry.0 as usize] = ABSENT);
        factor
    }
}

impl<F: Field<Element: Copy>> Lu<F> {
    /// No row repeats a column. `None` if a pivot is 0.
    pub fn factor(field: F, rows: Vec<Row<F>>, budget: &mut Budget) -> Result<Option<Lu<F>>, Limit> {
        budget.spend(rows.iter().map(|row| 4 + row.len() as u64).sum())?;
        let (mut places, mut rest) = (vec![ABSENT; rows.len()], Remaining::<F>::new(rows));
        let mut lu = Lu { field, pivots: Vec::new(), lower: Vec::new(), upper: Vec::new() };
        while let Some(pivot) = rest.next_pivot() {
            let (field, at) = (&lu.field, pivot as usize);
            if field.is_zero(&rest.diagonal[at]) {
                return Ok(None);
            }
            rest.is_done[at] = true;
            let (reciprocal, start) = (field.reciprocal(&rest.diagonal[at]), lu.upper.len());
            let row = std::mem::take(&mut rest.rows[at]);
            lu.upper.extend(row.iter().map(|(column, entry)| (*column, field.product(entry, &reciprocal))));
            let mut column = std::mem::take(&mut rest.columns[at]);
            column.retain(|&state| !rest.is_done[state as usize]);
            for &state in &column {
                budget.spend(1 + (rest.rows[state as usize].len() + row.len()) as u64 / OPERATIONS_IN_UNIT)?;
                lu.lower.push((state, rest.subtract(field, state, pivot, &lu.upper[start..], &mut places)));
            }
            row.iter().for_each(|entry| rest.heights[entry.0 as usize] -= 1);
            row.iter().map(|entry| entry.0).chain(column).for_each(|state| rest.enqueue(state));
            lu.pivots.push(Pivot { state: pivot, reciprocal, lower_end: lu.lower.len(), upper_end: lu.upper.len() });
        }
        Ok(Some(lu))
    }

    /// Turns the right sides into the solution.
    pub fn solve(&self, mut values: Vec<F::Element>, budget: &mut Budget) -> Result<Vec<F::Element>, Limit> {
        budget.spend((self.lower.len() + self.upper.len() + 4 * values.len()) as u64 / OPERATIONS_IN_UNIT)?;
        let (field, mut start) = (&self.field, 0);
        for pivot in &self.pivots {
            let value = field.product(&values[pivot.state as usize], &pivot.reciprocal);
            values[pivot.state as usize] = value;
            for (state, factor) in &self.lower[std::mem::replace(&mut start, pivot.lower_end)..pivot.lower_end] {
                values[*state as usize] = field.difference(&values[*state as usize], &field.product(factor, &value));
            }
        }
        for (position, pivot) in self.pivots.iter().enumerate().rev() {
            let start = position.checked_sub(1).map_or(0, |before| self.pivots[before].upper_end);
            let less = |total, (state, part): &(u32, _)| {
                field.difference(&total, &field.product(part, &values[*state as usize]))
            };
            values[pivot.state as usize] =
                self.upper[start..pivot.upper_end].iter().fold(values[pivot.state as usize], less);
        }
        Ok(values)
    }
}

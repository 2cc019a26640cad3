//! What is left to know of tables, components and values with structure once they have become `def`s and variables.

use std::collections::BTreeMap;

use super::{Carries, DefId, Domain, Expr, LocalId, Model, ProcessId, SignalId, SortId};
use crate::diagnostic::{Diagnostic, Span};
use crate::number::Rational;

#[derive(Clone, Debug, Default)]
pub struct Expansions {
    pub tables: BTreeMap<DefId, ConstantTable>,
    /// The names of the tables that `-D` can replace.
    pub table_names: Vec<String>,
    /// An expression raises an error of its own by calling a `def` with an argument that the parameter cannot take.
    /// So no evaluator needs to know of it, but to word it.
    pub faults: BTreeMap<LocalId, Fault>,
    /// That each input which carries a range or an enum has one value. The model itself reads any set of values as one.
    pub one_value: Vec<Expr>,
    /// Where the component or the `def` is used from which a process or a `def` was made.
    pub process_uses: BTreeMap<ProcessId, Span>,
    pub def_uses: BTreeMap<DefId, Span>,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub error: Diagnostic,
    /// The output whose values in the step explain it.
    pub output: Option<SignalId>,
}

#[derive(Clone, Debug)]
pub struct ConstantTable {
    /// The last axis runs fastest.
    pub entries: Vec<Rational>,
    /// For each sort that it tells apart, a class for each element. Swapping two of one class changes no entry.
    pub classes: Vec<(SortId, Vec<usize>)>,
}

impl ConstantTable {
    pub fn new(model: &Model, axes: &[Domain], entries: Vec<Rational>) -> ConstantTable {
        let mut table = ConstantTable { entries, classes: Vec::new() };
        for sort in model.sorts.all() {
            let on_sort = (0..axes.len()).filter(|&axis| axes[axis] == Domain::Proc(sort));
            let strides: Vec<usize> = on_sort.map(|axis| model.elements(&axes[axis + 1..])).collect();
            let classes = if strides.is_empty() { Vec::new() } else { table.twins(model.sorts.size(sort), &strides) };
            if classes.iter().any(|&class| class != 0) {
                table.classes.push((sort, classes));
            }
        }
        table
    }

    /// For each element, the first that it can be swapped with. The axes over its sort have these strides.
    fn twins(&self, size: usize, strides: &[usize]) -> Vec<usize> {
        let mut places = vec![Vec::new(); size];
        for place in 0..self.entries.len() {
            strides.iter().for_each(|stride| places[place / stride % size].push(place));
        }
        let can_swap = |a: usize, b: usize| {
            let swapped = |place: usize| {
                strides.iter().fold(place, |image, stride| match place / stride % size {
                    index if index == a || index == b => image - index * stride + (a + b - index) * stride,
                    _ => image,
                })
            };
            places[a].iter().all(|&place| self.entries[place] == self.entries[swapped(place)])
        };
        // Twins have the same entries, in some order.
        let mut firsts: BTreeMap<Vec<&Rational>, Vec<usize>> = BTreeMap::new();
        let class = |element: usize| {
            let mut entries: Vec<&Rational> = places[element].iter().map(|&place| &self.entries[place]).collect();
            entries.sort();
            let candidates = firsts.entry(entries).or_default();
            candidates.iter().copied().find(|&first| can_swap(first, element)).unwrap_or_else(|| {
                candidates.push(element);
                element
            })
        };
        (0..size).map(class).collect()
    }
}

impl Model {
    /// What `-D` can name.
    pub fn constant_names(&self) -> Vec<String> {
        self.constants.iter().map(|constant| &constant.name).chain(&self.expansions.table_names).cloned().collect()
    }

    /// The `assume`s of the text. Those before them say that an input which carries an element of a sort has one value.
    pub fn written_assumes(&self) -> &[Expr] {
        let is_implied = |assume: &&Expr| {
            self.inputs.iter().any(|input| input.carries != Carries::Truth && input.span == assume.span)
        };
        &self.assumes[self.assumes.iter().take_while(is_implied).count()..]
    }
}

//! What is left to know of tables, components and values with structure once they have become `def`s and variables.

use std::collections::{BTreeMap, BTreeSet};

use super::{Carries, DefId, Domain, Expr, LocalId, Model, ProcessId, SignalId, SortId};
use crate::diagnostic::{Diagnostic, Span};
use crate::number::Rational;

const MOST_USES_SHOWN: usize = 4;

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
    /// For each signal with a value: whether it is an input, its id, and the `def` that gives an element's value.
    pub decoders: Vec<(bool, SignalId, DefId)>,
    /// Where the component or the `def` is used from which a process or a `def` was made.
    pub process_uses: BTreeMap<ProcessId, Span>,
    pub def_uses: BTreeMap<DefId, Span>,
    /// The text of each component, generic `def` or `def` of a library, with each place that uses it.
    pub uses: BTreeSet<(Span, Span)>,
}

impl Expansions {
    /// Marks the outermost uses that lead to this place, unless one of them is marked already.
    pub fn with_uses(&self, diagnostic: Diagnostic, place: Span) -> Diagnostic {
        let (mut pending, mut seen, mut outermost) = (vec![place], BTreeSet::new(), BTreeSet::new());
        while let Some(inner) = pending.pop() {
            let uses = Vec::from_iter(self.uses.iter().filter(|(text, _)| text.holds(inner)).map(|(_, used)| *used));
            outermost.extend((uses.is_empty() && inner != place).then_some(inner));
            pending.extend(uses.into_iter().filter(|&used| seen.insert(used)));
        }
        if outermost.iter().any(|used| diagnostic.labels.iter().any(|label| used.holds(label.span))) {
            return diagnostic;
        }
        outermost.into_iter().take(MOST_USES_SHOWN).fold(diagnostic, Diagnostic::used_at)
    }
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
    /// One for each sort whose elements it tells apart.
    pub distinctions: Vec<(SortId, Likeness)>,
}

/// The renamings of one sort that change no entry of a table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    /// For each element. Any two of one class can be swapped.
    pub classes: Vec<usize>,
    /// The least rotation, or the size of the sort.
    pub period: usize,
}

impl ConstantTable {
    pub fn new(model: &Model, axes: &[Domain], entries: Vec<Rational>) -> ConstantTable {
        let mut table = ConstantTable { entries, distinctions: Vec::new() };
        for sort in model.sorts.all() {
            let on_sort = (0..axes.len()).filter(|&axis| axes[axis] == Domain::Proc(sort));
            let strides: Vec<usize> = on_sort.map(|axis| model.elements(&axes[axis + 1..])).collect();
            let size = model.sorts.size(sort);
            let classes = if strides.is_empty() { Vec::new() } else { table.twins(size, &strides) };
            if classes.iter().any(|&class| class != 0) {
                table.distinctions.push((sort, Likeness { classes, period: table.period(size, &strides) }));
            }
        }
        table
    }

    fn period(&self, size: usize, strides: &[usize]) -> usize {
        let keeps_entries = |&shift: &usize| {
            let rotated = |place: usize| {
                let indices = strides.iter().map(|stride| (place / stride % size, stride));
                indices.fold(place, |image, (index, stride)| image - index * stride + (index + shift) % size * stride)
            };
            self.entries.iter().enumerate().all(|(place, entry)| *entry == self.entries[rotated(place)])
        };
        (1..size).filter(|&shift| size.is_multiple_of(shift)).find(keeps_entries).unwrap_or(size)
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
    /// A run-time error with its files, and with the uses of the component or the `def` that it lies in.
    pub fn placed(&self, error: Diagnostic) -> Diagnostic {
        let place = error.span().unwrap_or_default();
        self.expansions.with_uses(error, place).in_sources(&self.sources)
    }

    /// What `-D` can name.
    pub fn constant_names(&self) -> Vec<String> {
        self.constants.iter().map(|constant| &constant.name).chain(&self.expansions.table_names).cloned().collect()
    }

    /// The input of which an `assume` only says that it has one value.
    pub fn input_behind(&self, assume: &Expr) -> Option<SignalId> {
        self.inputs.iter().position(|input| input.carries != Carries::Truth && input.span == assume.span)
    }

    /// The `assume`s of the text. Those before them say that an input which carries an element of a sort has one value.
    pub fn written_assumes(&self) -> &[Expr] {
        &self.assumes[self.assumes.iter().take_while(|assume| self.input_behind(assume).is_some()).count()..]
    }

    /// Lets every set of inputs that gives one of them two values, or lacks one that it needs, lead to the sink.
    pub fn assume_one_value_each(&mut self) {
        self.assumes.splice(..0, self.expansions.one_value.clone());
    }
}

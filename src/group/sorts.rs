//! The kinds of thing that can be renamed. Their elements are numbered together, as the points of one permutation.

use std::ops::Range;

use super::{Group, Permutation};
use crate::limits::{Limit, Limits};

pub type SortId = usize;

/// The sort of the processes. Its points come first.
pub const PROC: SortId = 0;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sorts {
    names: Vec<String>,
    /// Where each sort's points start, and then the total.
    starts: Vec<usize>,
}

/// Only `proc`, with this many processes.
impl From<usize> for Sorts {
    fn from(processes: usize) -> Sorts {
        Sorts { names: vec!["proc".to_owned()], starts: vec![0, processes] }
    }
}

impl Sorts {
    /// Adds a sort that has no elements yet.
    pub fn add(&mut self, name: &str) -> SortId {
        self.starts.push(self.points());
        self.names.push(name.to_owned());
        self.names.len() - 1
    }

    pub fn set_size(&mut self, sort: SortId, size: usize) {
        let old = self.size(sort);
        self.starts[sort + 1..].iter_mut().for_each(|start| *start = *start - old + size);
    }

    pub fn all(&self) -> Range<SortId> {
        0..self.names.len()
    }

    pub fn has_only_processes(&self) -> bool {
        self.names.len() == 1
    }

    pub fn name(&self, sort: SortId) -> &str {
        &self.names[sort]
    }

    #[inline]
    pub fn size(&self, sort: SortId) -> usize {
        self.starts[sort + 1] - self.starts[sort]
    }

    /// The degree of a renaming.
    pub fn points(&self) -> usize {
        self.starts[self.names.len()]
    }

    /// The point of a sort's first element.
    #[inline]
    pub fn first(&self, sort: SortId) -> usize {
        self.starts[sort]
    }

    pub fn range(&self, sort: SortId) -> Range<usize> {
        self.starts[sort]..self.starts[sort + 1]
    }

    pub fn sort_of(&self, point: usize) -> SortId {
        self.starts.partition_point(|&start| start <= point) - 1
    }

    /// `(1 2) Out(1 3)(2 4)`, as `--group` takes it.
    pub fn show(&self, renaming: &Permutation) -> String {
        let parts =
            self.all().map(|sort| (sort, self.restrict(sort, renaming))).filter(|(_, part)| !part.is_identity());
        let parts = parts.map(|(sort, part)| format!("{}{part}", if sort == PROC { "" } else { self.name(sort) }));
        parts.reduce(|text, part| format!("{text} {part}")).unwrap_or_else(|| "()".to_owned())
    }

    /// What a renaming does to one sort.
    pub fn restrict(&self, sort: SortId, renaming: &Permutation) -> Permutation {
        let first = self.first(sort);
        Permutation::from_fn(self.size(sort), |element| renaming.apply(first + element) - first)
    }

    /// A family of groups, such as [`Group::cyclic`], on each sort independently.
    pub fn each_under(&self, family: fn(usize) -> Group, limits: &Limits) -> Result<Group, Limit> {
        self.product(&self.all().map(|sort| family(self.size(sort))).collect::<Vec<_>>(), limits)
    }

    /// The group in which each factor renames its own sort, independently of the others.
    pub fn product(&self, factors: &[Group], limits: &Limits) -> Result<Group, Limit> {
        if let [only] = factors {
            return Ok(only.clone());
        }
        let blocks: Option<Vec<_>> = factors.iter().map(Group::symmetric_blocks).collect();
        if let Some(blocks) = blocks {
            let shifted = blocks.into_iter().zip(&self.starts).flat_map(|(blocks, &first)| {
                blocks.into_iter().map(move |block| block.into_iter().map(|element| first + element).collect())
            });
            return Ok(Group::product_of_symmetric(self.points(), &shifted.collect::<Vec<_>>()).on(self));
        }
        let generators = self
            .all()
            .zip(factors)
            .flat_map(|(sort, factor)| factor.generators().iter().map(move |generator| self.extend(sort, generator)));
        Ok(Group::generated(self.points(), generators.collect(), limits)?.on(self))
    }

    /// The renaming that permutes one sort and leaves the others alone.
    pub fn extend(&self, sort: SortId, permutation: &Permutation) -> Permutation {
        let range = self.range(sort);
        Permutation::from_fn(self.points(), |point| {
            if range.contains(&point) { range.start + permutation.apply(point - range.start) } else { point }
        })
    }
}

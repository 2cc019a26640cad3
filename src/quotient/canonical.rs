//! One representative for each orbit of states.
//!
//! The group is split into blocks of points that it permutes freely, which are put in order, and a rest, whose elements
//! are listed and tried.

use super::cells::Cells;
use super::refine::{Refinement, Refiner};
use super::sorting::{Sorter, Sorting};
use crate::group::{Group, Permutation};
use crate::limits::{Limit, Limits};

/// The rest of a group is listed if its elements take no more numbers than this. Otherwise it is not used.
const MAX_LISTED: usize = 1 << 24;
/// Small sorts with up to this many renamings are listed too, if that lets the largest be sorted.
const FEW_RENAMINGS: usize = 24;

/// The orbits of two or more points on which the group has every permutation, whatever it does elsewhere.
pub fn free_blocks(group: &Group) -> Vec<Vec<usize>> {
    let is_product = group.symmetric_blocks().is_some();
    let has_cycle = |points: &[usize]| group.contains(&Permutation::cycle(group.degree(), points));
    let is_free = |orbit: &Vec<usize>| orbit.len() > 1 && (is_product || has_cycle(&orbit[..2]) && has_cycle(orbit));
    group.orbits().into_iter().filter(is_free).collect()
}

fn membership(degree: usize, blocks: &[Vec<usize>]) -> Vec<bool> {
    let mut is_member = vec![false; degree];
    blocks.iter().flatten().for_each(|&point| is_member[point] = true);
    is_member
}

/// What the group does outside its free blocks.
fn rest(group: &Group, blocks: &[Vec<usize>]) -> Group {
    if blocks.is_empty() {
        return group.clone();
    }
    let (degree, is_free) = (group.degree(), membership(group.degree(), blocks));
    let outside =
        |element: &Permutation| Permutation::from_fn(degree, |p| if is_free[p] { p } else { element.apply(p) });
    let generators = group.generators().iter().map(outside).collect();
    Group::generated(degree, generators, &Limits::default()).expect("no limit is set")
}

enum Order {
    Sorted(Sorting),
    Refined(Refinement),
}

/// How a group acts on states.
pub struct Orbits {
    pub(super) cells: Cells,
    blocks: Vec<Vec<usize>>,
    order: Order,
    /// Every element of the rest, after its inverse. The identity comes first.
    listed: Vec<[Permutation; 2]>,
    /// The cells that the blocks do not affect, by which most listed elements drop out.
    deciding: Vec<usize>,
    /// It generates the group in use: the one asked for, unless that is both large and irregular.
    pub generators: Vec<Permutation>,
}

impl Orbits {
    pub fn new(cells: Cells, group: &Group) -> Orbits {
        let (degree, mut blocks, mut generators) = (group.degree(), free_blocks(group), group.generators().to_vec());
        let mut listed = rest(group, &blocks);
        if listed.order() * degree > MAX_LISTED.into() {
            generators = Group::product_of_symmetric(degree, &blocks).generators().to_vec();
            listed = Group::trivial(degree);
        }
        let mut sorting = Sorting::new(&cells, &blocks);
        if sorting.is_none() && listed.generators().is_empty() {
            let sort_of = |block: &Vec<usize>| cells.sorts.sort_of(block[0]);
            let largest = blocks.iter().rev().max_by_key(|block| block.len()).map(sort_of);
            let (kept, small): (Vec<_>, Vec<_>) = blocks.iter().cloned().partition(|it| Some(sort_of(it)) == largest);
            let small = Group::product_of_symmetric(degree, &small);
            sorting = Sorting::new(&cells, &kept).filter(|_| small.order() <= FEW_RENAMINGS.into());
            if sorting.is_some() {
                (blocks, listed) = (kept, small);
            }
        }
        let is_free = membership(degree, &blocks);
        let has_free_point = |first: u32| cells.sorts.range(cells.sorts.sort_of(first as usize)).any(|it| is_free[it]);
        let deciding = (0..cells.all().len()).filter(|&position| {
            let cell = &cells.all()[position];
            !cell.element.axes.iter().any(|axis| is_free[axis.1 as usize]) && !cell.holds.is_some_and(has_free_point)
        });
        Orbits {
            deciding: deciding.collect(),
            order: sorting.map_or_else(|| Order::Refined(Refinement::new(&cells, &blocks)), Order::Sorted),
            listed: listed.elements().map(|element| [element.inverse(), element]).collect(),
            cells,
            blocks,
            generators,
        }
    }

    pub fn is_trivial(&self) -> bool {
        self.generators.is_empty()
    }
}

enum Orderer<'o> {
    Sorter(Sorter<'o>),
    Refiner(&'o Refinement, Refiner),
}

/// Scratch space for one thread.
pub struct Canoniser<'o> {
    orbits: &'o Orbits,
    orderer: Orderer<'o>,
    values: Vec<i64>,
    candidates: Vec<usize>,
    trial: Vec<u64>,
    image: Vec<u64>,
    /// What the last trial did within the blocks, and the whole renaming that gave the image.
    within_blocks: Vec<u32>,
    renaming: Vec<u32>,
}

impl<'o> Canoniser<'o> {
    pub fn new(orbits: &'o Orbits, state_words: usize) -> Canoniser<'o> {
        let (cells, degree) = (&orbits.cells, orbits.cells.sorts.points());
        Canoniser {
            orbits,
            orderer: match &orbits.order {
                Order::Sorted(sorting) => Orderer::Sorter(Sorter::new(sorting)),
                Order::Refined(refinement) => Orderer::Refiner(refinement, Refiner::new(degree, cells.words())),
            },
            values: vec![0; cells.fields.len()],
            candidates: vec![0],
            trial: vec![0; state_words],
            image: vec![0; state_words],
            within_blocks: (0..degree as u32).collect(),
            renaming: (0..degree as u32).collect(),
        }
    }

    /// The representative of a state's orbit.
    #[inline]
    pub fn canonical(&mut self, state: &[u64], limits: &Limits) -> Result<&[u64], Limit> {
        let Orbits { cells, listed, .. } = self.orbits;
        if listed.len() > 1 {
            self.find_candidates(state);
        }
        for position in 0..self.candidates.len() {
            let candidate = self.candidates[position];
            self.trial.iter_mut().zip(state).for_each(|(word, &given)| *word = given);
            let element = listed[candidate][1].images();
            if candidate > 0 {
                cells.unpack(state, &mut self.values);
                cells.rename(&self.values, element, &mut self.trial);
            }
            match &mut self.orderer {
                Orderer::Sorter(sorter) => sorter.sort(&mut self.trial, &mut self.within_blocks),
                Orderer::Refiner(refinement, refiner) => {
                    cells.unpack(&self.trial, &mut self.values);
                    refiner.order(refinement, cells, &self.values, limits, &mut self.within_blocks)?;
                    cells.rename(&self.values, &self.within_blocks, &mut self.trial);
                }
            }
            if position == 0 || self.trial < self.image {
                std::mem::swap(&mut self.trial, &mut self.image);
                if listed.len() > 1 {
                    let both = element.iter().map(|&point| self.within_blocks[point as usize]);
                    self.renaming.iter_mut().zip(both).for_each(|(image, point)| *image = point);
                }
            }
        }
        Ok(&self.image)
    }

    /// What the last call of [`Canoniser::canonical`] renamed each point to.
    pub fn renaming(&self) -> &[u32] {
        if self.orbits.listed.len() > 1 { &self.renaming } else { &self.within_blocks }
    }

    /// The listed elements that give the deciding cells their least values. Most drop out after a few cells.
    fn find_candidates(&mut self, state: &[u64]) {
        let Orbits { cells, listed, deciding, blocks, .. } = self.orbits;
        self.candidates.clear();
        self.candidates.extend(0..listed.len());
        for cell in deciding.iter().map(|&position| &cells.all()[position]) {
            let (mut least, mut kept) = (i64::MAX, 0);
            for position in 0..self.candidates.len() {
                let candidate = self.candidates[position];
                let [inverse, element] = &listed[candidate];
                let source = cells.fields[cell.element.under(|point| inverse.images()[point as usize])].get(state);
                let value = cell.value_under(source, |point| element.images()[point as usize]);
                if value < least {
                    (least, kept) = (value, 0);
                }
                if value <= least {
                    self.candidates[kept] = candidate;
                    kept += 1;
                }
            }
            self.candidates.truncate(kept);
            if kept == 1 {
                return;
            }
        }
        // With no blocks every cell has been compared, so those that are left give one image.
        if blocks.is_empty() {
            self.candidates.truncate(1);
        }
    }

    /// For each point, itself or the one before it in its block, if swapping the two leaves the state as it is.
    pub fn find_twins(&mut self, state: &[u64], twins: &mut Vec<u32>) {
        let Orbits { cells, blocks, .. } = self.orbits;
        twins.clear();
        twins.extend(0..cells.sorts.points() as u32);
        if let Orderer::Sorter(sorter) = &mut self.orderer {
            return sorter.find_twins(state, twins);
        }
        cells.unpack(state, &mut self.values);
        for pair in blocks.iter().flat_map(|block| block.windows(2)) {
            if cells.are_twins(&self.values, pair[0] as u32, pair[1] as u32) {
                twins[pair[1]] = pair[0] as u32;
            }
        }
    }
}

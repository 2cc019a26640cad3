//! One representative for each orbit of states.
//!
//! The group is split into blocks of points that it permutes freely, which are put in order, and a rest, whose elements
//! are listed and tried.

use super::cells::Cells;
use super::listed::{Images, Listed};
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
    pub(super) listed: Listed,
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
        Orbits {
            order: sorting.map_or_else(|| Order::Refined(Refinement::new(&cells, &blocks)), Order::Sorted),
            listed: Listed::new(&cells, &listed, &membership(degree, &blocks)),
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
    images: Images<'o>,
    values: Vec<i64>,
    candidates: Vec<usize>,
    trial: Vec<u64>,
    image: Vec<u64>,
    /// What the trial did within the blocks, and what gave the image: a listed element, and then that.
    trial_order: Vec<u32>,
    element: usize,
    order: Vec<u32>,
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
            images: Images::new(&orbits.listed, cells),
            values: vec![0; cells.fields.len()],
            candidates: vec![0],
            trial: vec![0; state_words],
            image: vec![0; state_words],
            trial_order: (0..degree as u32).collect(),
            element: 0,
            order: (0..degree as u32).collect(),
            renaming: Vec::new(),
        }
    }

    /// The representative of a state's orbit.
    #[inline]
    pub fn canonical(&mut self, state: &[u64], limits: &Limits) -> Result<&[u64], Limit> {
        let Orbits { cells, listed, blocks, .. } = self.orbits;
        if listed.elements.len() > 1 {
            self.images.find_candidates(state, &mut self.candidates);
        }
        // With no blocks every cell has been compared, so the candidates give one image.
        let tried = if blocks.is_empty() { 1 } else { self.candidates.len() };
        for (position, &candidate) in self.candidates[..tried].iter().enumerate() {
            self.trial.iter_mut().zip(state).for_each(|(word, &given)| *word = given);
            if candidate > 0 {
                self.images.rename(&mut self.trial, candidate);
            }
            match &mut self.orderer {
                _ if blocks.is_empty() => {}
                Orderer::Sorter(sorter) => sorter.sort(&mut self.trial, &mut self.trial_order),
                Orderer::Refiner(refinement, refiner) => {
                    cells.unpack(&self.trial, &mut self.values);
                    refiner.order(refinement, cells, &self.values, limits, &mut self.trial_order)?;
                    cells.rename(&self.values, &self.trial_order, &mut self.trial);
                }
            }
            if position == 0 || self.trial < self.image {
                std::mem::swap(&mut self.trial, &mut self.image);
                std::mem::swap(&mut self.trial_order, &mut self.order);
                self.element = candidate;
            }
        }
        Ok(&self.image)
    }

    /// What the last call of [`Canoniser::canonical`] renamed each point to.
    pub fn renaming(&mut self) -> &[u32] {
        let first = self.orbits.listed.elements[self.element].images();
        self.renaming.clear();
        self.renaming.extend(first.iter().map(|&point| self.order[point as usize]));
        &self.renaming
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

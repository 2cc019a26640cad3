//! A canonical order of the points within each block of a product of symmetric groups.
//!
//! Points are coloured by what the state says of them, and sorted by colour. Cells that relate several points
//! refine the colours until they are stable. A tie between points that cannot simply be swapped is broken in every
//! way that differs, as in McKay's canonical labelling of graphs. Colours are hashes: a collision could split an
//! orbit in two, but never join two, since the result is always a true renaming.

use std::cmp::Ordering;
use std::ops::Range;

use smallvec::SmallVec;

use super::cells::{Cells, salt};
use crate::ir::mix;
use crate::limits::{Limit, Limits};

/// What refinement needs to know of a group and a layout.
pub struct Refinement {
    /// The points that can move, block by block.
    places: Vec<u32>,
    extents: Vec<Range<usize>>,
    /// For each point, a colour for its block.
    colours: Vec<u64>,
    /// The slot, salt and point of each cell that describes one point.
    attributes: Vec<(usize, u64, usize)>,
    /// The position and salt of each cell that only holds a point.
    pointers: Vec<(usize, u64)>,
    /// The position and salt of each cell that relates several points.
    relations: Vec<(usize, u64)>,
}

impl Refinement {
    pub fn new(cells: &Cells, blocks: &[Vec<usize>]) -> Refinement {
        let mut refinement = Refinement {
            places: Vec::new(),
            extents: Vec::new(),
            colours: (0..cells.sorts.points()).map(|point| salt(!point)).collect(),
            attributes: Vec::new(),
            pointers: Vec::new(),
            relations: Vec::new(),
        };
        for block in blocks {
            block.iter().for_each(|&point| refinement.colours[point] = salt(!block[0]));
            refinement.extents.push(refinement.places.len()..refinement.places.len() + block.len());
            refinement.places.extend(block.iter().map(|&point| point as u32));
        }
        for (position, cell) in cells.all().iter().enumerate() {
            let salt = salt(cell.column);
            match (&cell.element.axes[..], cell.holds) {
                (&[(_, point)], None) => refinement.attributes.push((cell.slot, salt, point as usize)),
                ([], _) => refinement.pointers.push((position, salt)),
                _ => refinement.relations.push((position, salt)),
            }
        }
        refinement
    }
}

/// The least image found so far.
struct Leaf {
    path: Vec<u32>,
    renaming: Vec<u32>,
    image: Vec<u64>,
}

/// Scratch space.
pub struct Refiner {
    words: usize,
    colours: Vec<u64>,
    next_colours: Vec<u64>,
    /// The colour and the point that go in each of [`Refinement::places`].
    sorted: Vec<(u64, u32)>,
    /// The points that have been singled out, in order.
    path: Vec<u32>,
    /// For each depth, the least summary of a colouring.
    summaries: Vec<u64>,
    best: Option<Leaf>,
    automorphisms: Vec<Vec<u32>>,
}

struct Search<'a> {
    plan: &'a Refinement,
    cells: &'a Cells,
    values: &'a [i64],
    limits: &'a Limits,
    scratch: &'a mut Refiner,
}

impl Refiner {
    pub fn new(degree: usize, words: usize) -> Refiner {
        Refiner {
            words,
            colours: vec![0; degree],
            next_colours: vec![0; degree],
            sorted: Vec::new(),
            path: Vec::new(),
            summaries: Vec::new(),
            best: None,
            automorphisms: Vec::new(),
        }
    }

    /// Fills in a renaming that gives the same image for every state of an orbit.
    pub fn order(
        &mut self,
        plan: &Refinement,
        cells: &Cells,
        values: &[i64],
        limits: &Limits,
        renaming: &mut [u32],
    ) -> Result<(), Limit> {
        let mut search = Search { plan, cells, values, limits, scratch: self };
        search.colour();
        search.refine();
        let Some(tie) = search.first_tie() else {
            search.write_renaming(renaming);
            return Ok(());
        };
        search.scratch.path.clear();
        search.scratch.summaries.clear();
        search.scratch.automorphisms.clear();
        search.break_tie(tie)?;
        renaming.copy_from_slice(&self.best.take().expect("the search reaches a leaf").renaming);
        Ok(())
    }
}

impl Search<'_> {
    fn colour(&mut self) {
        let colours = &mut self.scratch.colours[..];
        colours.copy_from_slice(&self.plan.colours);
        for &(slot, salt, point) in &self.plan.attributes {
            colours[point] = mix(colours[point].wrapping_add(salt), self.values[slot] as u64);
        }
        for &(position, salt) in &self.plan.pointers {
            let cell = &self.cells.all()[position];
            if let Some(point) = cell.held(self.values[cell.slot]) {
                colours[point as usize] = mix(colours[point as usize], salt);
            }
        }
    }

    fn sort(&mut self) {
        let Refiner { sorted, colours, .. } = self.scratch;
        sorted.clear();
        sorted.extend(self.plan.places.iter().map(|&point| (colours[point as usize], point)));
        self.plan.extents.iter().for_each(|extent| sorted[extent.clone()].sort_unstable_by_key(|entry| entry.0));
    }

    /// Lets every relation tell each of its points the colours of the others.
    fn spread_colours(&mut self) {
        let Refiner { colours, next_colours, .. } = self.scratch;
        next_colours.iter_mut().zip(&*colours).for_each(|(next, &colour)| *next = mix(colour, 1));
        for &(position, salt) in &self.plan.relations {
            let cell = &self.cells.all()[position];
            let mut related: SmallVec<[u32; 4]> = cell.element.axes.iter().map(|axis| axis.1).collect();
            let mut hash = salt;
            match cell.held(self.values[cell.slot]) {
                Some(point) => related.push(point),
                None => hash = mix(hash, self.values[cell.slot] as u64),
            }
            for point in &related {
                let first_mention = related.iter().take_while(|&other| other != point).count();
                hash = mix(hash.wrapping_add(first_mention as u64), colours[*point as usize]);
            }
            for (&point, role) in related.iter().zip(1..) {
                let next = &mut next_colours[point as usize];
                *next = next.wrapping_add(mix(hash, role));
            }
        }
        std::mem::swap(colours, next_colours);
    }

    fn refine(&mut self) {
        if self.plan.relations.is_empty() {
            return self.sort();
        }
        let mut classes = 0;
        loop {
            self.spread_colours();
            self.sort();
            let before = std::mem::replace(&mut classes, self.scratch.sorted.chunk_by(|a, b| a.0 == b.0).count());
            if classes <= before || classes == self.plan.places.len() {
                return;
            }
        }
    }

    /// The first class of one colour within which the order matters.
    fn first_tie(&self) -> Option<Vec<u32>> {
        let blocks = self.plan.extents.iter().map(|extent| &self.scratch.sorted[extent.clone()]);
        let matters = |class: &&[(u64, u32)]| {
            class[1..].iter().any(|other| !self.cells.are_twins(self.values, other.1, class[0].1))
        };
        let class = blocks.flat_map(|block| block.chunk_by(|a, b| a.0 == b.0)).find(matters)?;
        Some(class.iter().map(|entry| entry.1).collect())
    }

    fn write_renaming(&self, renaming: &mut [u32]) {
        for (&(_, point), &place) in self.scratch.sorted.iter().zip(&self.plan.places) {
            renaming[point as usize] = place;
        }
    }

    /// Singles out each tied point in turn. `Some(depth)` says that the rest of the choice at that depth is known.
    fn break_tie(&mut self, tied: Vec<u32>) -> Result<Option<usize>, Limit> {
        let (colours, depth) = (self.scratch.colours.clone(), self.scratch.path.len());
        let mut tried = Vec::new();
        for point in tied {
            if self.is_like_one_of(point, &tried) {
                continue;
            }
            self.limits.check()?;
            tried.push(point);
            self.scratch.colours.copy_from_slice(&colours);
            self.scratch.colours[point as usize] = mix(colours[point as usize], salt(depth));
            self.scratch.path.push(point);
            let known_from = self.descend()?;
            self.scratch.path.pop();
            if known_from.is_some_and(|known| known < depth) {
                return Ok(known_from);
            }
        }
        Ok(None)
    }

    /// Whether a known automorphism that fixes the path sends `point` to one of `tried`.
    fn is_like_one_of(&self, point: u32, tried: &[u32]) -> bool {
        let Refiner { automorphisms, path, .. } = &*self.scratch;
        let fixing: Vec<_> = automorphisms.iter().filter(|map| path.iter().all(|&p| map[p as usize] == p)).collect();
        let (mut orbit, mut done) = (vec![point], 0);
        while let Some(&member) = orbit.get(done) {
            for image in fixing.iter().map(|map| map[member as usize]) {
                if !orbit.contains(&image) {
                    orbit.push(image);
                }
            }
            done += 1;
        }
        tried.iter().any(|&other| orbit.contains(&other) || self.cells.are_twins(self.values, point, other))
    }

    fn descend(&mut self) -> Result<Option<usize>, Limit> {
        self.refine();
        let tie = self.first_tie();
        let Refiner { sorted, summaries, path, best, .. } = self.scratch;
        let summary = sorted.iter().fold(tie.as_ref().map_or(0, Vec::len) as u64, |hash, entry| mix(hash, entry.0));
        match summaries.get(path.len() - 1).map_or(Ordering::Less, |least| summary.cmp(least)) {
            Ordering::Greater => return Ok(None),
            Ordering::Equal => {}
            Ordering::Less => {
                summaries.truncate(path.len() - 1);
                summaries.push(summary);
                *best = None;
            }
        }
        match tie {
            Some(tie) => self.break_tie(tie),
            None => Ok(self.visit_leaf()),
        }
    }

    fn visit_leaf(&mut self) -> Option<usize> {
        let mut renaming: Vec<u32> = (0..self.scratch.colours.len() as u32).collect();
        self.write_renaming(&mut renaming);
        let mut image = vec![0; self.scratch.words];
        self.cells.rename(self.values, &renaming, &mut image);
        let Refiner { best, path, automorphisms, .. } = self.scratch;
        let Some(known) = best.as_ref().filter(|known| known.image <= image) else {
            *best = Some(Leaf { path: path.clone(), renaming, image });
            return None;
        };
        if known.image != image {
            return None;
        }
        let mut undo = vec![0; renaming.len()];
        known.renaming.iter().zip(0..).for_each(|(&place, point)| undo[place as usize] = point);
        let automorphism: Vec<u32> = renaming.iter().map(|&place| undo[place as usize]).collect();
        let fork = path.iter().zip(&known.path).take_while(|(here, there)| here == there).count();
        let repeats = path.iter().zip(&known.path).take(fork + 1).all(|(&p, &q)| automorphism[p as usize] == q);
        automorphisms.push(automorphism);
        repeats.then_some(fork)
    }
}

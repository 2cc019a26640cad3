//! Finds the group of all permutations with some property, without trying them all.
//!
//! It individualises and refines, as graph automorphism programs do. Points are singled out one by one until the
//! others fall into cells that can be permuted freely. Then, from the last point back to the first, it looks for one
//! element that sends the point to each other member of its cell, unless the elements found so far decide that.

use num_bigint::BigUint;

use super::partition::Partition;
use super::{Group, Permutation, Sorts};
use crate::limits::{Limit, Limits, Stop};

pub enum Membership {
    Inside,
    Outside,
    /// Outside, and the fingerprints have become sharper, so the search should start again.
    OutsideAndRefined,
}

/// A property whose permutations form a group.
pub trait Property {
    /// Whether all of these have it.
    fn test(&mut self, permutations: &[Permutation]) -> Result<Membership, Stop>;

    /// A value that no element of the group changes when it renames the arguments. `marked` lists the points singled
    /// out, in order. `colours` maps each point to one of its sort, and each marked point to one of its own.
    fn fingerprint(&mut self, marked: &[usize], colours: &[u32]) -> Result<u64, Stop>;
}

/// The points in cells, in an order that does not depend on their names.
#[derive(Clone)]
struct Cells {
    marked: Vec<usize>,
    /// Each cell with its fingerprint.
    cells: Vec<(u64, Vec<usize>)>,
}

impl Cells {
    /// A colour for each point, and for each sort the first colour that no cell has.
    fn colours(&self, sorts: &Sorts) -> (Vec<u32>, Vec<u32>) {
        let mut colours = vec![0; sorts.points()];
        let mut spare: Vec<u32> = sorts.all().map(|sort| sorts.first(sort) as u32).collect();
        for (_, cell) in &self.cells {
            let colour = &mut spare[sorts.sort_of(cell[0])];
            cell.iter().for_each(|&point| colours[point] = *colour);
            *colour += 1;
        }
        (colours, spare)
    }

    /// The position of the cell whose point is singled out next. There is one unless all cells are single points.
    fn target(&self) -> usize {
        let large = self.cells.iter().enumerate().filter(|(_, cell)| cell.1.len() > 1);
        large.min_by_key(|(_, cell)| cell.1.len()).map_or(0, |(position, _)| position)
    }

    fn resembles(&self, other: &Cells) -> bool {
        let outline = |cell: &(u64, Vec<usize>)| (cell.0, cell.1.len());
        self.cells.iter().map(outline).eq(other.cells.iter().map(outline))
    }

    fn points(&self) -> impl Iterator<Item = usize> {
        self.cells.iter().flat_map(|cell| cell.1.iter().copied())
    }
}

enum Abort {
    Restart,
    Stop(Stop),
}

impl From<Stop> for Abort {
    fn from(stop: Stop) -> Abort {
        Abort::Stop(stop)
    }
}

struct Search<'a> {
    sorts: &'a Sorts,
    degree: usize,
    property: &'a mut dyn Property,
    limits: &'a Limits,
}

impl Search<'_> {
    fn passes(&mut self, permutations: &[Permutation]) -> Result<bool, Abort> {
        match self.property.test(permutations)? {
            Membership::Inside => Ok(true),
            Membership::Outside => Ok(false),
            Membership::OutsideAndRefined => Err(Abort::Restart),
        }
    }

    /// Splits cells until none splits any more: each split makes the colours, and so the fingerprints, sharper.
    fn refine(&mut self, mut cells: Cells) -> Result<Cells, Stop> {
        loop {
            let before = cells.cells.len();
            cells = self.split(cells)?;
            if cells.cells.len() == before {
                return Ok(cells);
            }
        }
    }

    /// Splits each cell by what its points look like when they are singled out too.
    fn split(&mut self, coarse: Cells) -> Result<Cells, Stop> {
        let ((mut colours, spare), mut marked) = (coarse.colours(self.sorts), coarse.marked.clone());
        let mut cells = Vec::new();
        for (inherited, cell) in &coarse.cells {
            let mut prints = Vec::new();
            for &point in cell {
                self.limits.check()?;
                let colour = std::mem::replace(&mut colours[point], spare[self.sorts.sort_of(point)]);
                marked.push(point);
                prints.push((
                    if cell.len() > 1 { self.property.fingerprint(&marked, &colours)? } else { *inherited },
                    point,
                ));
                marked.pop();
                colours[point] = colour;
            }
            prints.sort_unstable();
            cells.extend(
                prints.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|print| print.1).collect())),
            );
        }
        Ok(Cells { marked, cells })
    }

    fn single_out(&mut self, parent: &Cells, point: usize) -> Result<Cells, Stop> {
        let (mut child, target) = (parent.clone(), parent.target());
        child.cells[target].1.retain(|&other| other != point);
        child.cells.push((parent.cells[target].0, vec![point]));
        child.marked.push(point);
        self.refine(child)
    }

    /// An element that maps the first of `path` onto `image`, if there is one.
    fn find_element(&mut self, path: &[Cells], image: &Cells) -> Result<Option<Permutation>, Abort> {
        if !path[0].resembles(image) {
            return Ok(None);
        }
        if path.len() == 1 {
            // These cells can be permuted freely, so any one matching stands for all.
            let mut images = vec![0; self.degree];
            path[0].points().zip(image.points()).for_each(|(point, image)| images[point] = image as u32);
            let element = Permutation::from_images(images);
            return Ok(self.passes(std::slice::from_ref(&element))?.then_some(element));
        }
        for &point in &image.cells[image.target()].1 {
            let child = self.single_out(image, point)?;
            if let Some(element) = self.find_element(&path[1..], &child)? {
                return Ok(Some(element));
            }
        }
        Ok(None)
    }

    fn generators(&mut self) -> Result<Vec<Permutation>, Abort> {
        let cells = self.sorts.all().map(|sort| (0, self.sorts.range(sort).collect())).collect();
        let mut path = vec![self.refine(Cells { marked: Vec::new(), cells })?];
        let mut generators = loop {
            let last = &path[path.len() - 1];
            let mut blocks: Vec<Vec<usize>> = last.cells.iter().map(|cell| cell.1.clone()).collect();
            blocks.sort_unstable();
            let free = Group::product_of_symmetric(self.degree, &blocks).generators().to_vec();
            if self.passes(&free)? {
                break free;
            }
            path.push(self.single_out(last, last.cells[last.target()].1[0])?);
        };
        for level in (0..path.len() - 1).rev() {
            let cell = &path[level].cells[path[level].target()].1;
            let (mut tried, mut orbits) = (vec![cell[0]], Partition::orbits(self.degree, &generators));
            for &point in &cell[1..] {
                if tried.iter().any(|&other| orbits.block_of(other) == orbits.block_of(point)) {
                    continue;
                }
                tried.push(point);
                let image = self.single_out(&path[level], point)?;
                if let Some(element) = self.find_element(&path[level + 1..], &image)? {
                    generators.push(element);
                    orbits = Partition::orbits(self.degree, &generators);
                }
            }
        }
        Ok(generators)
    }
}

impl Group {
    /// The same group with the generators of `known` or of a family, which read better, if it is one of those.
    pub fn with_usual_generators(self, known: &Group, limits: &Limits) -> Result<Group, Limit> {
        let sorts = self.sorts();
        let is_same =
            |other: &Group| other.order() == self.order() && other.generators.iter().all(|g| self.contains(g));
        if is_same(known) {
            return Ok(known.clone().on(&sorts));
        }
        let mut factors = Vec::new();
        for sort in sorts.all() {
            let is_inside = |factor: &Group| factor.generators.iter().all(|g| self.contains(&sorts.extend(sort, g)));
            let families = [Group::trivial, Group::alternating, Group::dihedral, Group::cyclic, Group::symmetric];
            let inside = families.into_iter().map(|family| family(sorts.size(sort))).filter(is_inside);
            factors.push(inside.max_by_key(Group::order).expect("the trivial group is inside"));
        }
        let is_product = factors.iter().map(Group::order).product::<BigUint>() == self.order();
        if is_product { sorts.product(&factors, limits) } else { Ok(self) }
    }

    /// The group of all renamings that have the property.
    pub fn search(sorts: &Sorts, property: &mut dyn Property, limits: &Limits) -> Result<Group, Stop> {
        let degree = sorts.points();
        let mut search = Search { sorts, degree, property, limits };
        loop {
            match search.generators() {
                Ok(generators) => return Ok(Group::generated(degree, generators, limits)?.on(sorts)),
                Err(Abort::Stop(stop)) => return Err(stop),
                Err(Abort::Restart) => {}
            }
        }
    }
}

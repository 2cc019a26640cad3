//! Permutation groups: order, membership, orbits and stabilisers, all exact.

mod chain;
mod naming;
mod parse;
mod partition;
mod permutation;
mod recognise;
mod search;
mod sorts;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use num_bigint::BigUint;
use rustc_hash::FxHashSet;

use self::chain::Chain;
use self::partition::{Partition, links};
pub use self::permutation::Permutation;
pub use self::search::{Membership, Property};
pub use self::sorts::{PROC, SortId, Sorts};
use crate::limits::{Limit, Limits};

#[derive(Clone, Debug)]
pub struct Group {
    degree: usize,
    generators: Vec<Permutation>,
    form: Form,
    /// `None` if all the points are processes.
    sorts: Option<Sorts>,
}

#[derive(Clone, Debug)]
enum Form {
    /// Any permutation within each block, after the blocks have moved as wholes by an element of `top`.
    Blocks {
        partition: Arc<Partition>,
        top: Arc<Group>,
    },
    /// The even permutations of three or more sorted points.
    Alternating(Vec<usize>),
    /// The motions of the polygon whose corners are all the points, in order.
    Polygon {
        reflections: bool,
    },
    Chain(Arc<Chain>),
}

/// Sends corner `c` to `shift + c`, or to `shift - c` if it reflects.
struct Motion {
    shift: usize,
    reflects: bool,
}

impl Motion {
    fn permutation(&self, corners: usize) -> Permutation {
        Permutation::from_fn(corners, |c| (self.shift + if self.reflects { corners - c } else { c }) % corners)
    }
}

fn polygon_motion(element: &Permutation) -> Option<Motion> {
    let motions = [false, true].map(|reflects| Motion { shift: element.apply(0), reflects });
    motions.into_iter().find(|motion| motion.permutation(element.degree()) == *element)
}

impl Group {
    fn new(degree: usize, generators: Vec<Permutation>, form: Form) -> Group {
        Group { degree, generators: without_repeats(generators), form, sorts: None }
    }

    /// The same group, whose points are the elements of these sorts.
    pub fn on(self, sorts: &Sorts) -> Group {
        debug_assert_eq!(self.degree, sorts.points());
        Group { sorts: (!sorts.has_only_processes()).then(|| sorts.clone()), ..self }
    }

    pub fn sorts(&self) -> Sorts {
        self.sorts.clone().unwrap_or_else(|| self.degree.into())
    }

    pub fn trivial(degree: usize) -> Group {
        Group::new(degree, Vec::new(), Form::Chain(Arc::default()))
    }

    pub fn symmetric(degree: usize) -> Group {
        Group::product_of_symmetric(degree, &[(0..degree).collect()])
    }

    /// Every permutation within each of the disjoint `blocks`. Points in none of them are fixed.
    pub fn product_of_symmetric(degree: usize, blocks: &[Vec<usize>]) -> Group {
        let partition = Partition::invariant(degree, blocks.iter().flat_map(|block| links(block)).collect(), &[]);
        if partition.blocks.len() == degree {
            return Group::trivial(degree);
        }
        let generators = partition.blocks.iter().flat_map(|block| symmetric_generators(degree, block)).collect();
        let top = Arc::new(Group::trivial(partition.blocks.len()));
        Group::new(degree, generators, Form::Blocks { partition: Arc::new(partition), top })
    }

    pub fn alternating(degree: usize) -> Group {
        Group::alternating_on(degree, (0..degree).collect())
    }

    fn alternating_on(degree: usize, points: Vec<usize>) -> Group {
        if points.len() < 3 {
            return Group::trivial(degree);
        }
        let longest_odd = &points[1 - points.len() % 2..];
        let generators = vec![Permutation::cycle(degree, &points[..3]), Permutation::cycle(degree, longest_odd)];
        Group::new(degree, generators, Form::Alternating(points))
    }

    pub fn cyclic(degree: usize) -> Group {
        Group::polygon(degree, false)
    }

    pub fn dihedral(degree: usize) -> Group {
        Group::polygon(degree, true)
    }

    fn polygon(degree: usize, reflections: bool) -> Group {
        let mut generators = vec![Motion { shift: 1, reflects: false }.permutation(degree)];
        generators.extend(reflections.then(|| Motion { shift: 0, reflects: true }.permutation(degree)));
        let is_symmetric = degree <= 2 || (degree == 3 && reflections);
        let form = if is_symmetric { Group::symmetric(degree).form } else { Form::Polygon { reflections } };
        Group::new(degree, generators, form)
    }

    pub fn generated(degree: usize, generators: Vec<Permutation>, limits: &Limits) -> Result<Group, Limit> {
        debug_assert!(generators.iter().all(|generator| generator.degree() == degree));
        let generators = without_repeats(generators);
        let form = recognise::form(degree, &generators, None, limits)?;
        Ok(Group { degree, generators, form, sorts: None })
    }

    /// Adds a generator unless it is in the group already, and says whether it did. Earlier work is reused.
    pub fn insert(&mut self, element: Permutation, limits: &Limits) -> Result<bool, Limit> {
        if self.contains(&element) {
            return Ok(false);
        }
        let generators = [&self.generators[..], &[element]].concat();
        let known = if let Form::Chain(chain) = &self.form { Some(&**chain) } else { None };
        self.form = recognise::form(self.degree, &generators, known, limits)?;
        self.generators = generators;
        Ok(true)
    }

    pub fn degree(&self) -> usize {
        self.degree
    }

    /// None is the identity, and none is repeated.
    pub fn generators(&self) -> &[Permutation] {
        &self.generators
    }

    pub fn order(&self) -> BigUint {
        chain::product(&self.radices())
    }

    pub fn contains(&self, element: &Permutation) -> bool {
        match &self.form {
            Form::Blocks { partition, top } => partition.induced(element).is_some_and(|moves| top.contains(&moves)),
            Form::Alternating(points) => {
                element.is_even() && element.cycles().iter().flatten().all(|point| points.binary_search(point).is_ok())
            }
            Form::Polygon { reflections } => polygon_motion(element).is_some_and(|m| *reflections || !m.reflects),
            Form::Chain(chain) => chain.contains(element),
        }
    }

    /// Sorted, with the fixed points.
    pub fn orbits(&self) -> Vec<Vec<usize>> {
        orbits(self.degree, &self.generators)
    }

    /// The orbits, if the group is the whole product of their symmetric groups.
    pub fn symmetric_blocks(&self) -> Option<Vec<Vec<usize>>> {
        match &self.form {
            Form::Blocks { partition, top } => top.generators.is_empty().then(|| partition.blocks.clone()),
            _ => self.generators.is_empty().then(|| self.orbits()),
        }
    }

    /// The subgroup that fixes each of `points`.
    pub fn stabiliser(&self, points: &[usize], limits: &Limits) -> Result<Group, Limit> {
        Ok(Group { sorts: self.sorts.clone(), ..self.fixing(points, limits)? })
    }

    fn fixing(&self, points: &[usize], limits: &Limits) -> Result<Group, Limit> {
        let degree = self.degree;
        if self.generators.iter().all(|generator| points.iter().all(|&point| generator.apply(point) == point)) {
            return Ok(self.clone());
        }
        let fixed: FxHashSet<usize> = points.iter().copied().collect();
        let rest = |block: &Vec<usize>| block.iter().copied().filter(|p| !fixed.contains(p)).collect::<Vec<_>>();
        let generators = match &self.form {
            Form::Blocks { partition, top } => {
                let within =
                    Group::product_of_symmetric(degree, &partition.blocks.iter().map(rest).collect::<Vec<_>>());
                if top.generators.is_empty() {
                    return Ok(within);
                }
                let fixed_blocks: Vec<_> = points.iter().map(|&point| partition.block_of(point)).collect();
                let moves = top.stabiliser(&fixed_blocks, limits)?.generators;
                within.generators.into_iter().chain(moves.iter().map(|moves| partition.lift(moves))).collect()
            }
            Form::Alternating(moved) => return Ok(Group::alternating_on(degree, rest(moved))),
            Form::Polygon { .. } => {
                let mirror = Motion { shift: 2 * points[0], reflects: true }.permutation(degree);
                let fits = self.contains(&mirror) && points.iter().all(|&point| mirror.apply(point) == point);
                Vec::from_iter(fits.then_some(mirror))
            }
            Form::Chain(_) => Chain::new(degree, points, &self.generators, limits)?.generators_below(points.len()),
        };
        Group::generated(degree, generators, limits)
    }

    /// Every element once, the identity first.
    pub fn elements(&self) -> impl Iterator<Item = Permutation> {
        let radices = self.radices();
        let first = vec![0; radices.len()];
        let next = move |digits: &Vec<usize>| {
            let place = (0..digits.len()).find(|&place| digits[place] + 1 < radices[place])?;
            let mut digits = digits.clone();
            digits[..place].fill(0);
            digits[place] += 1;
            Some(digits)
        };
        std::iter::successors(Some(first), next).map(|digits| self.element(&digits))
    }

    /// The elements are numbered in a mixed radix.
    fn radices(&self) -> Vec<usize> {
        match &self.form {
            Form::Blocks { partition, top } => {
                partition.blocks.iter().flat_map(|block| 2..=block.len()).chain(top.radices()).collect()
            }
            Form::Alternating(points) => (3..=points.len()).collect(),
            Form::Polygon { reflections } => vec![self.degree, 1 + usize::from(*reflections)],
            Form::Chain(chain) => chain.orbit_sizes(),
        }
    }

    fn element(&self, digits: &[usize]) -> Permutation {
        let mut images: Vec<u32> = (0..self.degree as u32).collect();
        match &self.form {
            Form::Blocks { partition, top } => {
                let places =
                    partition.blocks.iter().flat_map(|block| (1..block.len()).map(move |place| (block, place)));
                for ((block, place), digit) in places.zip(digits) {
                    images.swap(block[place], block[place - digit]);
                }
                let moves = top.element(&digits[self.degree - partition.blocks.len()..]);
                partition.lift(&moves).then(&Permutation::from_images(images))
            }
            Form::Alternating(points) => {
                if digits.iter().filter(|&&digit| digit != 0).count() % 2 == 1 {
                    images.swap(points[0], points[1]);
                }
                for (place, digit) in (2..).zip(digits) {
                    images.swap(points[place], points[place - digit]);
                }
                Permutation::from_images(images)
            }
            Form::Polygon { .. } => Motion { shift: digits[0], reflects: digits[1] == 1 }.permutation(self.degree),
            Form::Chain(chain) => chain.element(self.degree, digits),
        }
    }
}

/// The orbits of the group that `generators` generate, without the cost of building it.
pub fn orbits(degree: usize, generators: &[Permutation]) -> Vec<Vec<usize>> {
    Partition::orbits(degree, generators).blocks
}

/// For each point, the first of its orbit.
pub fn firsts(degree: usize, generators: &[Permutation]) -> Vec<usize> {
    let mut firsts = vec![0; degree];
    for orbit in orbits(degree, generators) {
        orbit.iter().for_each(|&point| firsts[point] = orbit[0]);
    }
    firsts
}

fn symmetric_generators(degree: usize, block: &[usize]) -> Vec<Permutation> {
    match block {
        [a, b, ..] => vec![Permutation::transposition(degree, *a, *b), Permutation::cycle(degree, block)],
        _ => Vec::new(),
    }
}

fn without_repeats(mut generators: Vec<Permutation>) -> Vec<Permutation> {
    let mut seen = FxHashSet::default();
    let keep: Vec<bool> = generators.iter().map(|g| !g.is_identity() && seen.insert(g)).collect();
    let mut keep = keep.into_iter();
    generators.retain(|_| keep.next() == Some(true));
    generators
}

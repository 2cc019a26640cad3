//! The order and the members of the group that some permutations generate.

use std::collections::BTreeMap;
use std::ops::Range;

use num_bigint::BigUint;

use super::file::Cycles;
use super::rejection::{Checked, Rejection, require};
use crate::group::Sorts;
use crate::limits::Limits;

/// The image of each point, counting from 0. The points of the sorts follow each other.
pub type Images = Vec<u32>;

pub fn images(cycles: &Cycles, sorts: &Sorts) -> Checked<Images> {
    let mut images: Images = (0..sorts.points() as u32).collect();
    for (name, own) in &cycles.cycles {
        let sort = sorts.all().find(|&sort| name == if sort == 0 { "" } else { sorts.name(sort) });
        let sort = sort.ok_or_else(|| Rejection::Refused(format!("the model has no sort {name:?}")))?;
        let (point, size) = (|element: u32| sorts.first(sort) as u32 + element - 1, sorts.size(sort));
        require(own.iter().flatten().all(|&element| element as usize <= size), || {
            format!("{} names {} above {size}", cycles.text, if sort == 0 { "a process" } else { "an element" })
        })?;
        for (&from, &to) in own.iter().flat_map(|cycle| cycle.iter().zip(cycle.iter().cycle().skip(1))) {
            images[point(from) as usize] = point(to);
        }
    }
    Ok(images)
}

fn then(first: &Images, second: &Images) -> Images {
    first.iter().map(|&middle| second[middle as usize]).collect()
}

fn inverse(images: &Images) -> Images {
    let mut sources = vec![0; images.len()];
    images.iter().zip(0..).for_each(|(&image, source)| sources[image as usize] = source);
    sources
}

/// By counting the swaps that sort it.
fn is_even(images: &Images) -> bool {
    let (mut rest, mut is_even) = (images.clone(), true);
    for point in 0..rest.len() {
        while rest[point] as usize != point {
            let image = rest[point] as usize;
            rest.swap(point, image);
            is_even = !is_even;
        }
    }
    is_even
}

/// The part of a group that fixes the points before one of them.
#[derive(Clone, Default)]
struct Level {
    generators: Vec<Images>,
    /// For each other point that this one can become, an element that takes it back.
    ways_back: BTreeMap<u32, Images>,
}

struct Chain {
    levels: Vec<Level>,
    /// How many permutations it holds or has yet to sift.
    held: usize,
}

impl Chain {
    fn contains(&self, element: &Images) -> bool {
        let sift = |rest: Images, (level, base): (&Level, u32)| match rest[base as usize] {
            image if image == base => Some(rest),
            image => level.ways_back.get(&image).map(|back| then(&rest, back)),
        };
        self.levels.iter().zip(0..).try_fold(element.clone(), sift).is_some()
    }

    /// Schreier-Sims as Knuth puts it. The generator fixes the points before `base`.
    fn add(&mut self, base: usize, generator: Images, limits: &Limits) -> Checked<()> {
        if self.contains(&generator) {
            return Ok(());
        }
        let bytes = size_of_val(&generator[..]);
        self.held += self.levels[base].ways_back.len() + 2;
        limits.check_memory(self.held * bytes)?;
        let level = &mut self.levels[base];
        let mut open: Vec<Images> = level.ways_back.values().map(|back| then(&inverse(back), &generator)).collect();
        open.push(generator.clone());
        level.generators.push(generator);
        while let Some(element) = open.pop() {
            limits.check_memory(self.held * bytes)?;
            self.held -= 1;
            let (level, image) = (&mut self.levels[base], element[base]);
            if image as usize == base {
                self.add(base + 1, element, limits)?;
            } else if let Some(back) = level.ways_back.get(&image) {
                let fixing = then(&element, back);
                self.add(base + 1, fixing, limits)?;
            } else {
                open.extend(level.generators.iter().map(|generator| then(&element, generator)));
                level.ways_back.insert(image, inverse(&element));
                self.held += level.generators.len() + 1;
            }
        }
        Ok(())
    }
}

/// A group on points that count from 0.
enum Factor {
    Symmetric,
    Alternating,
    Rotations,
    Chain(Chain),
}

impl Factor {
    /// The textbook generators of the families with long chains are known by sight.
    fn generated(generators: &[Images], degree: usize, limits: &Limits) -> Checked<Factor> {
        let has_cycle = |from: usize, to: usize| {
            let image = |p: usize| if p + 1 == to { from } else { p + usize::from((from..to).contains(&p)) } as u32;
            to <= degree && generators.contains(&(0..degree).map(image).collect())
        };
        if has_cycle(0, 2) && has_cycle(0, degree) {
            return Ok(Factor::Symmetric);
        }
        if has_cycle(0, 3) && has_cycle(1 - degree % 2, degree) && generators.iter().all(is_even) {
            return Ok(Factor::Alternating);
        }
        if has_cycle(0, degree) && generators.len() == 1 {
            return Ok(Factor::Rotations);
        }
        let mut chain = Chain { levels: vec![Level::default(); degree], held: 0 };
        for generator in generators {
            limits.check()?;
            chain.add(0, generator.clone(), limits)?;
        }
        Ok(Factor::Chain(chain))
    }

    /// Its order is their product.
    fn orbit_sizes(&self, degree: usize) -> Vec<usize> {
        match self {
            Factor::Symmetric => (2..=degree).collect(),
            Factor::Alternating => (3..=degree).collect(),
            Factor::Rotations => vec![degree],
            Factor::Chain(chain) => chain.levels.iter().map(|level| level.ways_back.len() + 1).collect(),
        }
    }

    fn contains(&self, element: &Images) -> bool {
        match self {
            Factor::Symmetric => true,
            Factor::Alternating => is_even(element),
            Factor::Rotations => {
                element.iter().zip(element[0]..).all(|(&image, turned)| image == turned % element.len() as u32)
            }
            Factor::Chain(chain) => chain.contains(element),
        }
    }
}

/// Factors that act independently, each on a range of points.
pub struct Group(Vec<(Range<usize>, Factor)>);

fn restricted(element: &Images, points: &Range<usize>) -> Images {
    element[points.clone()].iter().map(|image| image - points.start as u32).collect()
}

impl Group {
    /// The generators keep each sort to itself.
    pub fn generated(generators: &[Images], sorts: &Sorts, limits: &Limits) -> Checked<Group> {
        let moves = |element: &Images, points: &Range<usize>| points.clone().any(|p| element[p] as usize != p);
        let mut ranges: Vec<Range<usize>> = sorts.all().map(|sort| sorts.range(sort)).collect();
        if generators.iter().any(|generator| ranges.iter().filter(|points| moves(generator, points)).count() > 1) {
            ranges = Vec::from_iter(std::iter::once(0..sorts.points()));
        }
        let factor = |points: Range<usize>| {
            let own: Vec<Images> =
                generators.iter().filter(|g| moves(g, &points)).map(|g| restricted(g, &points)).collect();
            Ok((points.clone(), Factor::generated(&own, points.len(), limits)?))
        };
        Ok(Group(ranges.into_iter().map(factor).collect::<Checked<_>>()?))
    }

    pub fn order(&self, limits: &Limits) -> Checked<BigUint> {
        let mut sizes = self.0.iter().flat_map(|(points, factor)| factor.orbit_sizes(points.len()));
        sizes.try_fold(BigUint::from(1u8), |order, size| Ok(limits.check().map(|()| order * size)?))
    }

    pub fn contains(&self, element: &Images) -> bool {
        self.0.iter().all(|(points, factor)| factor.contains(&restricted(element, points)))
    }
}

//! The order and the members of the group that some permutations generate.

use std::collections::BTreeMap;

use num_bigint::BigUint;

use super::file::Cycles;
use super::{Checked, require};
use crate::limits::Limits;

/// The image of each process, counting from 0.
pub type Images = Vec<u32>;

pub fn images(cycles: &Cycles, degree: usize) -> Checked<Images> {
    let mut images: Images = (0..degree as u32).collect();
    for cycle in &cycles.cycles {
        require(cycle.iter().all(|&p| p as usize <= degree), || {
            format!("{} names a process above {degree}", cycles.text)
        })?;
        cycle.iter().zip(cycle.iter().cycle().skip(1)).for_each(|(&from, &to)| images[from as usize - 1] = to - 1);
    }
    Ok(images)
}

fn then(first: &Images, second: &Images) -> Images {
    first.iter().map(|&middle| second[middle as usize]).collect()
}

fn inverse(images: &Images) -> Images {
    let mut sources: Images = (0..images.len() as u32).collect();
    sources.sort_by_key(|&source| images[source as usize]);
    sources
}

fn is_even(images: &Images) -> bool {
    (0..images.len()).map(|at| images[..at].iter().filter(|&&before| before > images[at]).count()).sum::<usize>() % 2
        == 0
}

/// The part of a group that fixes the processes before one of them.
#[derive(Clone, Default)]
pub struct Level {
    generators: Vec<Images>,
    /// For each other process that this one can become, an element that takes it back.
    ways_back: BTreeMap<u32, Images>,
}

pub enum Group {
    Symmetric,
    Alternating,
    Chain(Vec<Level>),
}

fn chain_contains(levels: &[Level], element: &Images) -> bool {
    let sift = |rest: Images, (level, base): (&Level, u32)| match rest[base as usize] {
        image if image == base => Some(rest),
        image => level.ways_back.get(&image).map(|back| then(&rest, back)),
    };
    levels.iter().zip(0..).try_fold(element.clone(), sift).is_some()
}

/// Schreier-Sims as Knuth puts it. The generator fixes the processes before `base`.
fn add_generator(levels: &mut [Level], base: usize, generator: Images, limits: &Limits) -> Checked<()> {
    limits.check()?;
    if chain_contains(levels, &generator) {
        return Ok(());
    }
    let mut open: Vec<Images> = levels[base].ways_back.values().map(|back| then(&inverse(back), &generator)).collect();
    open.push(generator.clone());
    levels[base].generators.push(generator);
    while let Some(element) = open.pop() {
        let (level, image) = (&mut levels[base], element[base]);
        if image as usize == base {
            add_generator(levels, base + 1, element, limits)?;
        } else if let Some(back) = level.ways_back.get(&image) {
            let fixing = then(&element, back);
            add_generator(levels, base + 1, fixing, limits)?;
        } else {
            open.extend(level.generators.iter().map(|generator| then(&element, generator)));
            level.ways_back.insert(image, inverse(&element));
        }
    }
    Ok(())
}

impl Group {
    /// The textbook generators of the two large groups are known by sight.
    pub fn generated(generators: &[Images], degree: usize, limits: &Limits) -> Checked<Group> {
        let has_cycle = |from: usize, to: usize| {
            let image = |p: usize| if p + 1 == to { from } else { p + usize::from((from..to).contains(&p)) } as u32;
            to <= degree && generators.contains(&(0..degree).map(image).collect())
        };
        if has_cycle(0, 2) && has_cycle(0, degree) {
            return Ok(Group::Symmetric);
        }
        if has_cycle(0, 3) && has_cycle(1 - degree % 2, degree) && generators.iter().all(is_even) {
            return Ok(Group::Alternating);
        }
        let mut levels = vec![Level::default(); degree];
        generators.iter().try_for_each(|generator| add_generator(&mut levels, 0, generator.clone(), limits))?;
        Ok(Group::Chain(levels))
    }

    pub fn order(&self, degree: usize) -> BigUint {
        match self {
            Group::Symmetric => (2..=degree).product(),
            Group::Alternating => (3..=degree).product(),
            Group::Chain(levels) => levels.iter().map(|level| level.ways_back.len() + 1).product(),
        }
    }

    pub fn contains(&self, element: &Images) -> bool {
        match self {
            Group::Symmetric => true,
            Group::Alternating => is_even(element),
            Group::Chain(levels) => chain_contains(levels, element),
        }
    }
}

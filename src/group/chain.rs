//! A stabiliser chain, built by the deterministic Schreier-Sims algorithm.

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::Permutation;
use crate::limits::{Limit, Limits};

/// The subgroup that fixes the base points of all earlier levels.
#[derive(Clone, Debug)]
struct Level {
    generators: Vec<Permutation>,
    /// How many points of the orbit each generator has been applied to.
    applied: Vec<usize>,
    /// The orbit of the base point, which comes first.
    orbit: Vec<usize>,
    /// For each point of the orbit, an element that sends it to the base point.
    to_base: FxHashMap<usize, Permutation>,
}

impl Level {
    fn new(degree: usize, base: usize) -> Level {
        let to_base = FxHashMap::from_iter([(base, Permutation::identity(degree))]);
        Level { generators: Vec::new(), applied: Vec::new(), orbit: vec![base], to_base }
    }

    /// The next element to sift: it takes the base to a point of the orbit, then applies a generator.
    fn next_product(&mut self) -> Option<Permutation> {
        let generator = self.applied.iter().rposition(|&applied| applied < self.orbit.len())?;
        let point = self.orbit[self.applied[generator]];
        self.applied[generator] += 1;
        Some(self.to_base[&point].inverse().then(&self.generators[generator]))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Chain {
    levels: Vec<Level>,
    stored_permutations: usize,
}

impl Chain {
    /// A chain whose base starts with `base`.
    pub fn new(degree: usize, base: &[usize], generators: &[Permutation], limits: &Limits) -> Result<Chain, Limit> {
        let levels = base.iter().map(|&point| Level::new(degree, point)).collect();
        Chain { levels, stored_permutations: base.len() }.extended(generators, limits)
    }

    pub fn extended(mut self, generators: &[Permutation], limits: &Limits) -> Result<Chain, Limit> {
        for generator in generators {
            self.insert(generator, limits)?;
        }
        Ok(self)
    }

    /// Every level deeper than `depth` is complete throughout, so that sifting decides membership there.
    fn insert(&mut self, generator: &Permutation, limits: &Limits) -> Result<(), Limit> {
        if !self.add_generator(0, generator.clone()) {
            return Ok(());
        }
        let mut depth = 0;
        loop {
            limits.check_memory(self.stored_permutations * generator.degree() * size_of::<u32>())?;
            let level = &mut self.levels[depth];
            let Some(product) = level.next_product() else {
                let Some(above) = depth.checked_sub(1) else { return Ok(()) };
                depth = above;
                continue;
            };
            let point = product.apply(level.orbit[0]);
            if let Some(to_base) = level.to_base.get(&point) {
                let schreier_generator = product.then(to_base);
                depth += usize::from(self.add_generator(depth + 1, schreier_generator));
            } else {
                level.orbit.push(point);
                level.to_base.insert(point, product.inverse());
                self.stored_permutations += 1;
            }
        }
    }

    /// Adds what the level does not generate yet, and says whether there was anything.
    fn add_generator(&mut self, depth: usize, element: Permutation) -> bool {
        let residue = self.sift(depth, element);
        let Some(moved) = residue.first_moved() else { return false };
        if depth == self.levels.len() {
            self.levels.push(Level::new(residue.degree(), moved));
        }
        self.levels[depth].generators.push(residue);
        self.levels[depth].applied.push(0);
        self.stored_permutations += 1;
        true
    }

    fn sift(&self, depth: usize, mut element: Permutation) -> Permutation {
        for level in &self.levels[depth..] {
            let point = element.apply(level.orbit[0]);
            if point != level.orbit[0] {
                let Some(to_base) = level.to_base.get(&point) else { break };
                element = element.then(to_base);
            }
        }
        element
    }

    pub fn contains(&self, element: &Permutation) -> bool {
        self.sift(0, element.clone()).is_identity()
    }

    /// Each level's orbit, which starts with its base point.
    pub fn orbits(&self) -> impl Iterator<Item = &[usize]> {
        self.levels.iter().map(|level| &level.orbit[..])
    }

    pub fn orbit_sizes(&self) -> Vec<usize> {
        self.orbits().map(<[usize]>::len).collect()
    }

    /// The element made of one choice from each level's orbit.
    pub fn element(&self, degree: usize, choices: &[usize]) -> Permutation {
        let factors = self.levels.iter().zip(choices).map(|(level, &choice)| &level.to_base[&level.orbit[choice]]);
        factors.fold(Permutation::identity(degree), |product, factor| product.then(factor))
    }

    /// Generators of the subgroup that fixes the first `depth` base points.
    pub fn generators_below(&self, depth: usize) -> Vec<Permutation> {
        self.levels.get(depth).map_or_else(Vec::new, |level| level.generators.clone())
    }
}

/// Multiplies halves, which keeps 100,000! quick.
pub fn product(factors: &[usize]) -> BigUint {
    if factors.len() <= 16 {
        return factors.iter().product();
    }
    let (low, high) = factors.split_at(factors.len() / 2);
    product(low) * product(high)
}

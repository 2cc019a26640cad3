//! Finds the cheapest exact form for a group that is given by generators.
//!
//! A stabiliser chain for the symmetric group on n points takes n^3 words, so the large groups are recognised first.

use std::sync::Arc;

use num_integer::Integer;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::chain::Chain;
use super::partition::{Partition, links};
use super::{Form, Group, Permutation, polygon_motion};
use crate::limits::{Limit, Limits};

/// About one element in log2(n) shows that a group is alternating or symmetric. A miss costs only time.
const RANDOM_ELEMENTS: usize = 300;

/// `known` is the chain of a subgroup, to build on.
pub fn form(degree: usize, generators: &[Permutation], known: Option<&Chain>, limits: &Limits) -> Result<Form, Limit> {
    limits.check()?;
    if generators.is_empty() {
        return Ok(Form::Chain(Arc::default()));
    }
    let swaps: Vec<_> = generators.iter().filter_map(transposition_among_powers).collect();
    if !swaps.is_empty() {
        return blocks(degree, swaps, generators, limits);
    }
    if let Some(polygon) = polygon(degree, generators) {
        return Ok(polygon);
    }
    let orbits = Partition::orbits(degree, generators);
    if let [orbit] = orbits.blocks.iter().filter(|orbit| orbit.len() > 1).collect::<Vec<_>>()[..]
        && has_every_even_permutation(orbit.len(), generators, limits)?
    {
        return match generators.iter().all(Permutation::is_even) {
            true => Ok(Form::Alternating(orbit.clone())),
            false => blocks(degree, links(orbit).collect(), generators, limits),
        };
    }
    let chain = known.cloned().unwrap_or_default().extended(generators, limits)?;
    let swaps = transpositions(degree, &chain, &orbits, limits)?;
    if swaps.is_empty() { Ok(Form::Chain(Arc::new(chain))) } else { blocks(degree, swaps, generators, limits) }
}

/// Enough of the group's transpositions for the rest to be their conjugates. Any that an orbit has is conjugate to one
/// that moves the orbit's first base point, within that point's level.
fn transpositions(
    degree: usize,
    chain: &Chain,
    orbits: &Partition,
    limits: &Limits,
) -> Result<Vec<(usize, usize)>, Limit> {
    let mut is_done = vec![false; orbits.blocks.len()];
    let mut swaps = Vec::new();
    for orbit in chain.orbits().filter(|orbit| !std::mem::replace(&mut is_done[orbits.block_of(orbit[0])], true)) {
        for &other in &orbit[1..] {
            limits.check()?;
            if chain.contains(&Permutation::transposition(degree, orbit[0], other)) {
                swaps.push((orbit[0], other));
            }
        }
    }
    Ok(swaps)
}

/// An odd power of an element whose only even cycle is `(a b)` is that transposition.
fn transposition_among_powers(element: &Permutation) -> Option<(usize, usize)> {
    let mut even = element.cycles();
    even.retain(|cycle| cycle.len() % 2 == 0);
    (even.len() == 1 && even[0].len() == 2).then(|| (even[0][0], even[0][1]))
}

/// The conjugates of the group's transpositions `swaps` generate the symmetric groups of some blocks.
fn blocks(
    degree: usize,
    swaps: Vec<(usize, usize)>,
    generators: &[Permutation],
    limits: &Limits,
) -> Result<Form, Limit> {
    let partition = Partition::invariant(degree, swaps, generators);
    let induced = generators.iter().map(|g| partition.induced(g).expect("the partition is invariant")).collect();
    let top = Group::generated(partition.blocks.len(), induced, limits)?;
    // To swap two blocks of one point each is a further transposition, and the blocks must be maximal.
    if let Form::Blocks { partition: of_blocks, .. } = &top.form {
        let further: Vec<_> = (of_blocks.blocks.iter().flat_map(|block| links(block)))
            .filter(|&(a, _)| partition.blocks[a].len() == 1)
            .map(|(a, b)| (partition.blocks[a][0], partition.blocks[b][0]))
            .collect();
        if !further.is_empty() {
            let swaps = partition.blocks.iter().flat_map(|block| links(block)).chain(further).collect();
            return blocks(degree, swaps, generators, limits);
        }
    }
    Ok(Form::Blocks { partition: Arc::new(partition), top: Arc::new(top) })
}

/// Below five corners a polygon's reflections include transpositions, which call for blocks.
fn polygon(degree: usize, generators: &[Permutation]) -> Option<Form> {
    let motions: Vec<_> = generators.iter().map(polygon_motion).collect::<Option<_>>().filter(|_| degree >= 5)?;
    let mirror = motions.iter().find(|motion| motion.reflects).map(|motion| motion.shift);
    let turns = motions.iter().map(|m| m.shift.abs_diff(mirror.filter(|_| m.reflects).unwrap_or(0)));
    (turns.fold(degree, |step, turn| step.gcd(&turn)) == 1).then_some(Form::Polygon { reflections: mirror.is_some() })
}

/// Jordan's theorem: a group that is transitive on n points, and has an element with a cycle of prime length between
/// n/2 and n - 2, contains the alternating group. `true` is therefore certain.
fn has_every_even_permutation(points: usize, generators: &[Permutation], limits: &Limits) -> Result<bool, Limit> {
    if points < 8 {
        return Ok(false);
    }
    let telling = |n: usize| 2 * n > points && n + 2 < points && (2..=n.isqrt()).all(|d| !n.is_multiple_of(d));
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut pool: Vec<_> = generators.iter().cycle().take(generators.len().max(8)).cloned().collect();
    let mut element = generators[0].clone();
    for _ in 0..RANDOM_ELEMENTS + 10 * generators.len() {
        limits.check()?;
        let target = random.next_u32() as usize % pool.len();
        let factor = (target + 1 + random.next_u32() as usize % (pool.len() - 1)) % pool.len();
        pool[target] = pool[target].then(&pool[factor]);
        element = element.then(&pool[target]);
        if element.cycles().iter().any(|cycle| telling(cycle.len())) {
            return Ok(true);
        }
    }
    Ok(false)
}

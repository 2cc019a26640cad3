//! Each question about symmetry, answered by going through input words, letter by letter.

use std::collections::{BTreeMap, BTreeSet};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::{Input, Table};
use crate::symmetry::{Notion, Observation};

/// A side, a state and the multiset of outputs so far, which stays empty unless it is asked for.
type Key = (usize, usize, Vec<u32>);
type Vector = BTreeMap<Key, BigRational>;

/// As lists of images, counting from 0.
pub fn all_permutations(degree: usize) -> Vec<Vec<u32>> {
    (0..degree).fold(vec![Vec::new()], |shorter, new| {
        let insert = |old: &Vec<u32>, at: usize| [&old[..at], &[new as u32], &old[at..]].concat();
        shorter.iter().flat_map(|old| (0..=new).map(move |at| insert(old, at))).collect()
    })
}

/// Only the test for linear dependence works modulo this prime, since exact elimination is far too slow.
const PRIME: u128 = (1 << 61) - 1;

fn inverse(value: u128) -> u128 {
    (0..61)
        .rev()
        .fold(1, |power, bit| power * power % PRIME * if (PRIME - 2) >> bit & 1 == 1 { value } else { 1 } % PRIME)
}

/// Rows in echelon form, by their first key. Its entry is 1, and is left out.
#[derive(Default)]
struct Subspace(BTreeMap<Key, BTreeMap<Key, u128>>);

impl Subspace {
    /// Whether the vector was outside.
    fn add(&mut self, vector: &Vector) -> bool {
        let residue = |value: &BigInt| (value % PRIME).to_u128().unwrap();
        let residues = vector
            .iter()
            .map(|(key, mass)| (key.clone(), residue(mass.numer()) * inverse(residue(mass.denom())) % PRIME));
        let mut rest: BTreeMap<Key, u128> = residues.collect();
        while let Some((first, lead)) = rest.pop_first() {
            if lead == 0 {
                continue;
            }
            let Some(row) = self.0.get(&first) else {
                let scale = inverse(lead);
                rest.values_mut().for_each(|value| *value = *value * scale % PRIME);
                self.0.insert(first, rest);
                return true;
            };
            for (key, value) in row {
                let entry = rest.entry(key.clone()).or_default();
                *entry = (*entry + (PRIME - lead) * value) % PRIME;
            }
        }
        false
    }
}

/// For each key, the left side's mass less the right side's.
fn excess<K: Ord>(masses: impl Iterator<Item = (usize, K, BigRational)>) -> BTreeMap<K, BigRational> {
    let mut totals: BTreeMap<K, BigRational> = BTreeMap::new();
    for (side, key, mass) in masses {
        *totals.entry(key).or_default() += if side == 0 { mass } else { -mass };
    }
    totals.retain(|_, total| !total.is_zero());
    totals
}

fn excess_by_counts(vector: &Vector) -> BTreeMap<&[u32], BigRational> {
    excess(vector.iter().map(|((side, _, counts), mass)| (*side, &counts[..], mass.clone())))
}

/// `left` on a word against `right` on its renaming.
pub struct Comparison<'a> {
    pub left: &'a Table,
    pub right: &'a Table,
    pub permutation: &'a [u32],
}

impl Comparison<'_> {
    fn start(&self) -> Vector {
        let sides = [self.left, self.right].into_iter().enumerate();
        let masses = sides.flat_map(|(side, table)| table.start.iter().map(move |(state, mass)| (side, *state, mass)));
        masses.map(|(side, state, mass)| ((side, state, Vec::new()), mass.clone())).collect()
    }

    /// Where the mass goes, by output letter. Letters are named as the right side emits them.
    fn step(&self, vector: &Vector, input: &Input) -> BTreeMap<Vec<u32>, Vector> {
        let inputs = [input.clone(), self.left.rename_input(input, self.permutation)];
        let mut after: BTreeMap<Vec<u32>, Vector> = BTreeMap::new();
        for ((side, state, counts), mass) in vector {
            for ((letter, next), probability) in &[self.left, self.right][*side].steps[*state][&inputs[*side]] {
                let letter =
                    if *side == 0 { self.left.outputs.renamed(letter, self.permutation) } else { letter.clone() };
                *after.entry(letter).or_default().entry((*side, *next, counts.clone())).or_default() +=
                    mass * probability;
            }
        }
        after
    }

    /// Whether the step shows a difference, and the vectors to go on from.
    fn observe(&self, notion: Notion, vector: &Vector, input: &Input) -> (bool, Vec<Vector>) {
        let after = self.step(vector, input);
        let entries = || after.iter().flat_map(|(letter, vector)| vector.iter().map(move |entry| (letter, entry)));
        let mut merged = Vector::new();
        match notion {
            Notion::Exact => (after.values().any(|v| !excess_by_counts(v).is_empty()), after.into_values().collect()),
            Notion::Qualitative => {
                let one_sided = |vector: &Vector| (0..2).any(|side| vector.keys().all(|key| key.0 == side));
                let support = |vector: &Vector| vector.keys().map(|key| (key.clone(), BigRational::one())).collect();
                (after.values().any(one_sided), after.values().map(support).collect())
            }
            Notion::Parikh => {
                for (letter, ((side, state, counts), mass)) in entries() {
                    let mut counts = [&counts[..], letter].concat();
                    counts.sort_unstable();
                    *merged.entry((*side, *state, counts)).or_default() += mass;
                }
                (!excess_by_counts(&merged).is_empty(), vec![merged])
            }
            // Expected counts first differ in the first step in which some signal's chances do.
            Notion::Expected => {
                entries().for_each(|(_, (key, mass))| *merged.entry(key.clone()).or_default() += mass);
                let chances = entries()
                    .flat_map(|(letter, (key, mass))| letter.iter().map(move |signal| (key.0, signal, mass.clone())));
                (!excess(chances).is_empty(), vec![merged])
            }
        }
    }

    /// The length of a shortest witness of at most `max_steps` steps. For `parikh` that bound must be small; the
    /// other searches end by themselves.
    pub fn shortest_witness(&self, notion: Notion, max_steps: usize) -> Option<usize> {
        let (mut layer, letters) = (vec![self.start()], self.left.letters());
        let (mut span, mut seen) = (Subspace::default(), BTreeSet::new());
        for steps in 1..=max_steps {
            let mut next = Vec::new();
            for (vector, input) in layer.iter().flat_map(|vector| letters.iter().map(move |input| (vector, input))) {
                let (differs, after) = self.observe(notion, vector, input);
                if differs {
                    return Some(steps);
                }
                next.extend(after.into_iter().filter(|vector| {
                    seen.insert(vector.clone()) && (notion == Notion::Qualitative || span.add(vector))
                }));
            }
            if next.is_empty() {
                break;
            }
            layer = next;
        }
        None
    }

    /// What a witness's two sides come to, by listing every output word.
    pub fn values(&self, inputs: &[crate::ir::Input], observation: &Observation) -> [BigRational; 2] {
        let mut words = vec![(Vec::new(), self.start())];
        for (position, input) in inputs.iter().enumerate() {
            let input = (input.mover, input.signals.clone());
            let longer = words.iter().flat_map(|(word, vector)| {
                self.step(vector, &input).into_iter().map(|(letter, after)| ([&word[..], &[letter]].concat(), after))
            });
            words = longer.collect();
            if let Observation::Outputs(outputs) = observation {
                words.retain(|(word, _)| {
                    word[position] == self.left.outputs.renamed(&outputs[position], self.permutation)
                });
            }
        }
        let renamed = |signal: u32| self.left.outputs.renamed(&[signal], self.permutation)[0];
        let mut values = [BigRational::zero(), BigRational::zero()];
        for (word, vector) in words {
            let count = |signal: u32| word.iter().filter(|letter| letter.contains(&renamed(signal))).count();
            let worth = match observation {
                Observation::Outputs(_) => 1,
                Observation::Signal(signal) => count(*signal),
                Observation::Counts(counts) => {
                    let mut signals = 0..self.left.outputs.0.len() as u32;
                    signals.all(|signal| count(signal) == counts.get(&signal).copied().unwrap_or(0)).into()
                }
            };
            vector.into_iter().for_each(|((side, ..), mass)| values[side] += mass * BigInt::from(worth));
        }
        values
    }

    /// For each length from 1 to `max_steps`, the largest difference in probability on a word of that length.
    pub fn gaps(&self, max_steps: usize) -> Vec<BigRational> {
        let (mut layer, letters) = (BTreeSet::from([self.start()]), self.left.letters());
        let mut gap_of_next_layer = || {
            let steps = layer.iter().flat_map(|vector| letters.iter().map(|input| self.step(vector, input)));
            layer = steps.flat_map(BTreeMap::into_values).collect();
            let gaps = layer.iter().flat_map(|vector| excess_by_counts(vector).into_values());
            gaps.map(|gap| gap.abs()).max().unwrap_or_default()
        };
        (0..max_steps).map(|_| gap_of_next_layer()).collect()
    }
}

impl Table {
    pub fn under<'a>(&'a self, permutation: &'a [u32]) -> Comparison<'a> {
        Comparison { left: self, right: self, permutation }
    }

    /// Every permutation that has no witness of at most `max_steps` steps.
    pub fn largest_group(&self, notion: Notion, max_steps: usize) -> Vec<Vec<u32>> {
        let mut permutations = self.renamings();
        permutations.retain(|permutation| self.under(permutation).shortest_witness(notion, max_steps).is_none());
        permutations
    }
}

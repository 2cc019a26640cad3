//! The claims "every word of this vertex is a word of that set", of which only the strongest are kept.

use fixedbitset::FixedBitSet;

use super::simulation::Simulation;
use crate::symmetry::automaton::Vertex;

struct Entry {
    claim: usize,
    set: Box<[Vertex]>,
    /// A bit for each member, modulo 64: it settles most tests for a subset.
    digest: u64,
}

fn digest(set: &[Vertex]) -> u64 {
    set.iter().fold(0, |digest, vertex| digest | 1 << (vertex % 64))
}

pub struct Antichain {
    entries: Vec<Vec<Entry>>,
    simulation: Option<Simulation>,
    /// The vertices that the set in hand simulates. Empty between calls.
    covered: FixedBitSet,
    /// How many sets have been compared.
    pub work: usize,
}

impl Antichain {
    pub fn new(vertices: usize, simulation: Option<Simulation>) -> Antichain {
        let entries = (0..vertices).map(|_| Vec::new()).collect();
        Antichain { entries, simulation, covered: FixedBitSet::with_capacity(vertices), work: 0 }
    }

    /// Whether the claim is plainly true, or any word that refutes it refutes one that is kept.
    pub fn implies(&mut self, vertex: Vertex, set: &[Vertex]) -> bool {
        let (covered, work) = (&mut self.covered, &mut self.work);
        *work += set.len();
        let mut any_within = |entries: &[Entry], covered: &FixedBitSet, digest: u64| {
            *work += entries.len();
            let is_covered = |member: &Vertex| covered.contains(*member as usize);
            entries.iter().any(|entry| entry.digest & !digest == 0 && entry.set.iter().all(is_covered))
        };
        let Some(simulation) = &self.simulation else {
            covered.extend(set.iter().map(|&member| member as usize));
            let implied =
                covered.contains(vertex as usize) || any_within(&self.entries[vertex as usize], covered, digest(set));
            set.iter().for_each(|&member| covered.remove(member as usize));
            return implied;
        };
        set.iter().for_each(|&member| covered.union_with(&simulation.below[member as usize]));
        let digest = covered.ones().fold(0, |digest, member| digest | 1 << (member % 64));
        let implied = covered.contains(vertex as usize)
            || simulation.above[vertex as usize]
                .ones()
                .any(|higher| any_within(&self.entries[higher], covered, digest));
        covered.clear();
        implied
    }

    /// The set in order, without members that another simulates.
    pub fn reduce(&self, set: &[Vertex]) -> Box<[Vertex]> {
        let mut kept: Vec<Vertex> = set.to_vec();
        if let Some(simulation) = &self.simulation {
            kept.clear();
            for &member in set {
                if !kept.iter().any(|&other| simulation.above[member as usize].contains(other as usize)) {
                    kept.retain(|&other| !simulation.below[member as usize].contains(other as usize));
                    kept.push(member);
                }
            }
        }
        kept.sort_unstable();
        kept.into()
    }

    /// Keeps a claim about a reduced set, and returns the weaker ones that it replaces.
    pub fn insert(&mut self, claim: usize, vertex: Vertex, set: &[Vertex]) -> Vec<usize> {
        let (entries, digest) = (&mut self.entries[vertex as usize], digest(set));
        let is_weaker = |entry: &mut Entry| {
            digest & !entry.digest == 0 && set.iter().all(|member| entry.set.binary_search(member).is_ok())
        };
        let replaced = entries.extract_if(.., is_weaker).map(|entry| entry.claim).collect();
        entries.push(Entry { claim, set: set.into(), digest });
        replaced
    }
}

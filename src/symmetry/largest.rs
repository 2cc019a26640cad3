//! The largest group under which a machine is symmetric.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::decide::{Answer, Method, Proof, Question, explore_within, under_permutations};
use super::kernel::{Lane, RandomSteps};
use super::relation::Relation;
use super::{Notion, Seed};
use crate::budget::Budget;
use crate::group::{Group, Membership, Permutation, Property};
use crate::ir::Explorer;
use crate::limits::Stop;

/// A test counts as this many fingerprints.
const TEST_COST: u64 = 8;

/// Tells processes apart by the kernel's totals, with one weight for all processes of a colour.
pub struct Fingerprints {
    random_steps: RandomSteps,
    /// How many steps a fingerprint looks at.
    pub steps: usize,
    lane: Option<Lane>,
}

impl Fingerprints {
    /// Valid for any group within that of the notion, which is not `qualitative`.
    pub fn new(explorer: &Explorer, notion: Notion, seed: Seed) -> Fingerprints {
        Fingerprints {
            random_steps: RandomSteps::new(notion, explorer.machine.alphabet(), seed.with("colours")),
            steps: 1,
            lane: None,
        }
    }

    pub fn of(&mut self, explorer: &mut Explorer, colours: &[u32]) -> Result<u64, Stop> {
        explorer.explore_to(self.steps)?;
        let (transducer, alphabet) = (explorer.transducer(), explorer.machine.alphabet());
        let lane = match &mut self.lane {
            Some(lane) => lane,
            empty => empty.insert(Lane::new(self.random_steps.field, transducer, alphabet.identity())?),
        };
        let start = lane.vector.clone();
        lane.source = alphabet.images(colours);
        let mut totals = Vec::with_capacity(self.steps);
        for step in 0..self.steps {
            explorer.limits.check()?;
            totals.push(lane.advance(transducer, &self.random_steps, &self.random_steps.weights(alphabet, step))?);
        }
        lane.vector = start;
        Ok(FxBuildHasher.hash_one(totals))
    }
}

/// What tells processes apart. Each failed test makes it sharper.
enum Invariants {
    /// Fingerprints as long as the longest witness.
    Linear(Box<Fingerprints>),
    /// For `qualitative`, which the kernel does not respect: the witnesses themselves.
    Witnesses(Vec<Relation>),
}

struct Symmetric<'e, 'm> {
    explorer: &'e mut Explorer<'m>,
    known: &'e Group,
    question: Question,
    invariants: Invariants,
    proof: Proof,
    /// In fingerprints.
    budget: Budget,
}

impl Property for Symmetric<'_, '_> {
    fn test(&mut self, permutations: &[Permutation]) -> Result<Membership, Stop> {
        self.budget.spend(TEST_COST)?;
        let open: Vec<Permutation> =
            permutations.iter().filter(|&element| !self.known.contains(element)).cloned().collect();
        let witness = match under_permutations(self.explorer, &open, self.question)? {
            Answer::Alike(proof) => {
                self.proof = self.proof.and(proof);
                return Ok(Membership::Inside);
            }
            Answer::Different(witness) => witness,
        };
        match &mut self.invariants {
            Invariants::Linear(prints) if witness.steps() > prints.steps => prints.steps = witness.steps(),
            Invariants::Linear(_) => return Ok(Membership::Outside),
            Invariants::Witnesses(relations) => {
                explore_within(self.explorer, witness.steps(), self.question.max_branches)?;
                let (transducer, limits, before) = (self.explorer.transducer(), &self.explorer.limits, relations.len());
                let own = Relation::of_witness(&transducer.alphabet, &witness.left, limits)?;
                for relation in Relation::samples(transducer, witness.steps(), limits)?.into_iter().chain([own]) {
                    if !relations.iter().any(|known| known.is_like(&relation)) {
                        relations.push(relation);
                    }
                }
                if relations.len() == before {
                    return Ok(Membership::Outside);
                }
            }
        }
        Ok(Membership::OutsideAndRefined)
    }

    fn fingerprint(&mut self, marked: &[usize], colours: &[u32]) -> Result<u64, Stop> {
        self.budget.spend(1)?;
        match &mut self.invariants {
            Invariants::Linear(prints) => {
                explore_within(self.explorer, prints.steps, self.question.max_branches)?;
                prints.of(self.explorer, colours)
            }
            Invariants::Witnesses(relations) => {
                let prints = relations.iter().map(|relation| relation.fingerprint(self.explorer.transducer(), marked));
                Ok(FxBuildHasher.hash_one(prints.collect::<Vec<_>>()))
            }
        }
    }
}

/// `known` is a group that needs no proof, such as the one that the text shows. The search gives up after
/// `most` fingerprints.
pub fn largest(explorer: &mut Explorer, known: &Group, question: Question, most: u64) -> Result<(Group, Proof), Stop> {
    let (sorts, limits) = (explorer.machine.alphabet().sorts(), explorer.limits.clone());
    let proof = Proof::certain(if known.generators().is_empty() { Method::Trivial } else { Method::Structural });
    let everything = sorts.each_under(Group::symmetric, &limits)?;
    if everything.generators().iter().all(|generator| known.contains(generator)) {
        return Ok((everything, proof));
    }
    let invariants = match question.notion {
        Notion::Qualitative => Invariants::Witnesses(Vec::new()),
        notion => Invariants::Linear(Fingerprints::new(explorer, notion, question.seed).into()),
    };
    let budget = Budget::new("the search for a group", most, &limits);
    let mut property = Symmetric { explorer, known, question, invariants, proof, budget };
    let found = Group::search(sorts, &mut property, &limits)?;
    Ok((found.with_usual_generators(known, &limits)?, property.proof))
}

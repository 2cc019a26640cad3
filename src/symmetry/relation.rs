//! A `qualitative` witness as a relation between processes: for which of them, in its roles, is the run possible?

use std::collections::BTreeMap;

use super::{Observation, Run};
use crate::group::Permutation;
use crate::ir::{Alphabet, Dice, Input, Letter, StateId, Transducer};

/// The most ways to cast the roles that one fingerprint tries.
const MAX_CASTS: usize = 256;
const SAMPLED_RUNS: usize = 24;
const FEW_ROLES: usize = 3;

type Word = Vec<(Input, Letter)>;

pub struct Relation {
    /// Processes 0 to `roles - 1` play the roles, and the word treats all the others alike.
    word: Word,
    roles: usize,
}

fn renamed(alphabet: &Alphabet, word: &Word, permutation: &Permutation) -> Word {
    let renaming = alphabet.renaming(permutation);
    word.iter().map(|(input, output)| (renaming.input(input), renaming.output(output))).collect()
}

/// Sends 0, 1, ... to the `cast`, and the rest to the other processes in order.
fn casting(cast: &[usize], degree: usize) -> Permutation {
    let others = (0..degree).filter(|process| !cast.contains(process));
    Permutation::from_images(cast.iter().copied().chain(others).map(|process| process as u32).collect())
}

fn is_possible(transducer: &Transducer, word: &Word) -> bool {
    let mut states: Vec<StateId> = transducer.start.iter().map(|start| start.0).collect();
    for (input, output) in word {
        let edges = states.iter().flat_map(|&state| transducer.step(state).on(input));
        let matching =
            edges.filter(|&&edge| transducer.signals(transducer.label(edge).letter).eq(output.iter().copied()));
        states = matching.map(|edge| edge.next).collect();
        states.sort_unstable();
        states.dedup();
    }
    !states.is_empty()
}

impl Relation {
    pub fn of_witness(alphabet: &Alphabet, run: &Run) -> Relation {
        let Observation::Outputs(outputs) = &run.observation else { unreachable!("a qualitative witness is a word") };
        Relation::new(alphabet, run.inputs.iter().cloned().zip(outputs.iter().cloned()).collect())
    }

    /// Some runs of `steps` steps with few roles. A witness may need many, and then says little about a few points.
    pub fn samples(transducer: &Transducer, steps: usize) -> impl Iterator<Item = Relation> {
        let mut dice = Dice::new(0);
        let runs = (0..SAMPLED_RUNS).map(move |_| {
            let mut pick = |count: usize| dice.below(count as u64) as usize;
            let mut state = transducer.start[pick(transducer.start.len())].0;
            let word = (0..steps).map(|_| {
                let step = transducer.step(state);
                let leaf = pick(step.leaf_ends.len());
                let edge = step.leaf(leaf)[pick(step.leaf(leaf).len())];
                state = edge.next;
                (step.input_for(leaf), transducer.signals(transducer.label(edge).letter).collect())
            });
            Relation::new(&transducer.alphabet, word.collect())
        });
        runs.filter(|relation| (1..=FEW_ROLES).contains(&relation.roles))
    }

    fn new(alphabet: &Alphabet, word: Word) -> Relation {
        let degree = alphabet.processes;
        let mut classes: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for process in 0..degree {
            let swaps_freely =
                |&other: &usize| renamed(alphabet, &word, &Permutation::transposition(degree, other, process)) == word;
            classes.entry(classes.keys().copied().find(swaps_freely).unwrap_or(process)).or_default().push(process);
        }
        let crowd = classes.values().max_by_key(|class| class.len()).expect("there is a process");
        let cast: Vec<usize> = (0..degree).filter(|process| !crowd.contains(process)).collect();
        Relation { word: renamed(alphabet, &word, &casting(&cast, degree).inverse()), roles: cast.len() }
    }

    pub fn is_like(&self, other: &Relation) -> bool {
        self.word == other.word
    }

    /// The answers for casts from `marked` that include its last two points: earlier fingerprints covered the others.
    pub fn fingerprint(&self, transducer: &Transducer, marked: &[usize]) -> Vec<bool> {
        let mut answers = Vec::new();
        if self.roles <= marked.len() {
            self.each_cast(marked, &mut Vec::new(), &mut |cast| {
                let permutation = casting(cast, transducer.alphabet.processes);
                answers.push(is_possible(transducer, &renamed(&transducer.alphabet, &self.word, &permutation)));
                answers.len() < MAX_CASTS
            });
        }
        answers
    }

    /// Goes on while `visit` says so, and gives its last word.
    fn each_cast(&self, marked: &[usize], cast: &mut Vec<usize>, visit: &mut dyn FnMut(&[usize]) -> bool) -> bool {
        let missing = marked.iter().rev().take(self.roles.min(2)).filter(|point| !cast.contains(point)).count();
        if cast.len() + missing > self.roles {
            return true;
        }
        if cast.len() == self.roles {
            return visit(cast);
        }
        marked.iter().rev().all(|point| {
            cast.contains(point) || {
                cast.push(*point);
                let go_on = self.each_cast(marked, cast, visit);
                cast.pop();
                go_on
            }
        })
    }
}

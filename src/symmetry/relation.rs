//! A `qualitative` witness as a relation between processes: for which of them, in its roles, is the run possible?

use std::collections::BTreeMap;

use super::{Observation, Run};
use crate::group::{Permutation, SortId, Sorts};
use crate::ir::{Alphabet, Dice, Input, Letter, StateId, Transducer};
use crate::limits::{Limit, Limits};

/// The most ways to cast the roles that one fingerprint tries.
const MAX_CASTS: usize = 256;
const SAMPLED_RUNS: usize = 24;
const FEW_ROLES: usize = 3;

type Word = Vec<(Input, Letter)>;

pub struct Relation {
    /// The first points of each sort play the roles, and the word treats the others of that sort alike.
    word: Word,
    /// The sort of each role, in increasing order.
    roles: Vec<SortId>,
}

fn renamed(alphabet: &Alphabet, word: &Word, permutation: &Permutation) -> Word {
    let renaming = alphabet.renaming(permutation);
    word.iter().map(|(input, output)| (renaming.input(input), renaming.output(output))).collect()
}

/// Sends the first points of each sort to those of the `cast`, and the rest to the others in order.
pub fn casting(cast: &[usize], sorts: &Sorts) -> Permutation {
    let images = sorts.all().map(|sort| sorts.range(sort)).flat_map(|points| {
        let others = points.clone().filter(|point| !cast.contains(point));
        cast.iter().copied().filter(move |point| points.contains(point)).chain(others)
    });
    Permutation::from_images(images.map(|point| point as u32).collect())
}

/// The points that something is about. It treats the others of each sort alike: it `is_kept` by their swaps.
pub fn cast_of(sorts: &Sorts, is_kept: impl Fn(&Permutation) -> bool, limits: &Limits) -> Result<Vec<usize>, Limit> {
    let mut cast = Vec::new();
    for sort in sorts.all() {
        let mut classes: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for point in sorts.range(sort) {
            limits.check()?;
            let swap = |other: usize| Permutation::transposition(sorts.points(), other, point);
            let alike = classes.keys().copied().find(|&other| is_kept(&swap(other)));
            classes.entry(alike.unwrap_or(point)).or_default().push(point);
        }
        let crowd = classes.values().max_by_key(|class| class.len()).expect("a sort has an element");
        cast.extend(sorts.range(sort).filter(|point| crowd.binary_search(point).is_err()));
    }
    Ok(cast)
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
    pub fn of_witness(alphabet: &Alphabet, run: &Run, limits: &Limits) -> Result<Relation, Limit> {
        let Observation::Outputs(outputs) = &run.observation else { unreachable!("a qualitative witness is a word") };
        Relation::new(alphabet, run.inputs.iter().cloned().zip(outputs.iter().cloned()).collect(), limits)
    }

    /// Some runs of `steps` steps with few roles. A witness may need many, and then says little about a few points.
    pub fn samples(transducer: &Transducer, steps: usize, limits: &Limits) -> Result<Vec<Relation>, Limit> {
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
            Relation::new(&transducer.alphabet, word.collect(), limits)
        });
        let mut relations: Vec<Relation> = runs.collect::<Result<_, _>>()?;
        relations.retain(|relation| (1..=FEW_ROLES).contains(&relation.roles.len()));
        Ok(relations)
    }

    fn new(alphabet: &Alphabet, word: Word, limits: &Limits) -> Result<Relation, Limit> {
        let sorts = alphabet.sorts();
        let cast = cast_of(sorts, |swap| renamed(alphabet, &word, swap) == word, limits)?;
        let roles = cast.iter().map(|&point| sorts.sort_of(point)).collect();
        Ok(Relation { word: renamed(alphabet, &word, &casting(&cast, sorts).inverse()), roles })
    }

    pub fn is_like(&self, other: &Relation) -> bool {
        self.word == other.word
    }

    /// The answers for casts from `marked` that include its last two points: earlier fingerprints covered the others.
    pub fn fingerprint(&self, transducer: &Transducer, marked: &[usize]) -> Vec<bool> {
        let mut answers = Vec::new();
        let sorts = transducer.alphabet.sorts();
        if self.roles.len() <= marked.len() {
            self.each_cast(sorts, marked, &mut Vec::new(), &mut |cast| {
                let permutation = casting(cast, sorts);
                answers.push(is_possible(transducer, &renamed(&transducer.alphabet, &self.word, &permutation)));
                answers.len() < MAX_CASTS
            });
        }
        answers
    }

    /// Goes on while `visit` says so, and gives its last word.
    fn each_cast(
        &self,
        sorts: &Sorts,
        marked: &[usize],
        cast: &mut Vec<usize>,
        visit: &mut dyn FnMut(&[usize]) -> bool,
    ) -> bool {
        let missing = marked.iter().rev().take(self.roles.len().min(2)).filter(|point| !cast.contains(point)).count();
        if cast.len() + missing > self.roles.len() {
            return true;
        }
        let Some(&sort) = self.roles.get(cast.len()) else { return visit(cast) };
        marked.iter().rev().filter(|&&point| sorts.sort_of(point) == sort).all(|point| {
            cast.contains(point) || {
                cast.push(*point);
                let go_on = self.each_cast(sorts, marked, cast, visit);
                cast.pop();
                go_on
            }
        })
    }
}

use std::time::Duration;

use super::*;
use crate::group::{Group, Permutation};
use crate::ir::{Explorer, Renaming, Transducer};
use crate::lower::Program;
use crate::symmetry::Notion;
use crate::testing::automata::Nfa;
use crate::testing::{compile, explore, seeds, sound_models};

fn renamings(transducer: &Transducer, group: &Group) -> Vec<Renaming> {
    group.generators().iter().map(|generator| transducer.alphabet.renaming(generator)).collect()
}

/// Far more than any test needs. It turns a search that has become exponential into a failure, not a hang.
fn limits() -> Limits {
    Limits { timeout: Some(Duration::from_secs(300)), ..Limits::default() }
}

/// The witness, after checking that one of the same length is found with simulation from the start.
fn witness(sides: Sides, max_steps: usize) -> Option<Difference> {
    let found = shortest_difference(sides, max_steps, &limits()).unwrap();
    let simulated = decide(sides, max_steps, &limits(), |_| 0).unwrap();
    assert_eq!(found.as_ref().map(|d| d.inputs.len()), simulated.map(|d| d.inputs.len()));
    found
}

fn length_under(transducer: &Transducer, group: &Group, max_steps: usize) -> Option<usize> {
    let sides = Sides { left: transducer, right: transducer, renamings: &renamings(transducer, group) };
    witness(sides, max_steps).map(|difference| difference.inputs.len())
}

fn length_between(left: &str, right: &str) -> Option<usize> {
    let (left, right) = (explore(left), explore(right));
    witness(Sides { left: &left, right: &right, renamings: &[left.alphabet.identity()] }, usize::MAX)
        .map(|d| d.inputs.len())
}

#[test]
fn witnesses_are_real_and_as_short_as_the_oracles() {
    let mut lengths = Vec::new();
    for (text, table) in sound_models(50, 12) {
        let (transducer, group) = (explore(&text), Group::symmetric(table.processes));
        let shortest =
            |generator: &Permutation| table.under(generator.images()).shortest_witness(Notion::Qualitative, 8);
        let expected = group.generators().iter().filter_map(shortest).min();
        let sides = Sides { left: &transducer, right: &transducer, renamings: &renamings(&transducer, &group) };
        let found = witness(sides, usize::MAX);
        assert_eq!(found.as_ref().map(|d| d.inputs.len()).filter(|&steps| steps <= 8), expected, "{text}");
        if let Some(Difference { renaming, inputs, observation }) = found {
            let values = table.under(group.generators()[renaming].images()).values(&inputs, &observation);
            assert_eq!(values.iter().filter(|value| num_traits::Zero::is_zero(*value)).count(), 1, "{text}");
        }
        let program = Program::new(compile(&text));
        let mut explorer = Explorer::new(&program, &limits());
        for steps in 0..4 {
            explorer.explore_to(steps).unwrap();
            assert_eq!(length_under(explorer.transducer(), &group, steps), expected.filter(|&n| n <= steps), "{text}");
        }
        lengths.push(expected);
    }
    assert!(lengths.contains(&None) && lengths.contains(&Some(1)) && lengths.contains(&Some(2)));
}

#[test]
fn a_changed_automaton_is_told_apart_as_by_the_oracle() {
    let mut lengths = Vec::new();
    for seed in seeds(60) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let nfa = Nfa::random(rng, 7, 13);
        let mut changed = nfa.shuffled(rng);
        changed.next[rng.usize(..7)][0].insert(rng.usize(..7));
        let texts = [&nfa, &changed].map(Nfa::as_model);
        let [left, right] = &texts.each_ref().map(|text| crate::testing::oracle::Table::build(&compile(text)).unwrap());
        let comparison = crate::testing::oracle::Comparison { left, right, permutation: &[0] };
        let expected = comparison.shortest_witness(Notion::Qualitative, usize::MAX);
        assert_eq!(length_between(&texts[0], &texts[1]), expected, "seed {seed}");
        lengths.push(expected);
    }
    assert!(lengths.contains(&None) && lengths.iter().any(|&steps| steps > Some(4)));
}

#[test]
fn lemma_15_decides_universality() {
    let mut lengths = Vec::new();
    for seed in seeds(40) {
        let nfa = Nfa::random(&mut fastrand::Rng::with_seed(seed), 6, 8 + seed as usize % 5);
        let found = length_under(&explore(&nfa.universality_reduction()), &Group::symmetric(2), usize::MAX);
        assert_eq!(found, nfa.shortest_blocked_word().map(|length| length + 1), "seed {seed}");
        lengths.push(found);
    }
    assert!(lengths.contains(&None) && lengths.iter().any(Option::is_some));
}

#[test]
fn a_large_automaton_equals_its_shuffled_copy() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let nfa = Nfa::random(rng, 200, 250);
    assert_eq!(length_between(&nfa.as_model(), &nfa.shuffled(rng).as_model()), None);
}

#[test]
fn the_letters_of_many_processes_are_not_listed() {
    let ring = explore(&include_str!("../../../examples/round_robin.ptx").replace("K = 3", "K = 40"));
    assert_eq!(length_under(&ring, &Group::symmetric(40), usize::MAX), Some(2));
    assert_eq!(length_under(&ring, &Group::cyclic(40), usize::MAX), None);
}

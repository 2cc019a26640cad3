use num_traits::Signed;

use super::*;
use crate::limits::Limits;
use crate::lower::Program;
use crate::testing::automata::Nfa;
use crate::testing::oracle::{Table, all_permutations};
use crate::testing::{compile, seeds, sound_models};

const BRIEF: Effort = Effort { work: 30_000, ..Effort::DEFAULT };

fn measure(text: &str, depth: Option<usize>, epsilon: Option<&Rational>, effort: Effort) -> Bounds {
    let program = Program::new(compile(text));
    let group = Group::symmetric(program.model.process_count);
    let mut study = Study::of_model(&program, &Limits::default()).unwrap();
    Measure { group: &group, depth, epsilon, effort }.bounds(&mut study).unwrap()
}

fn gap(text: &str, effort: Effort) -> [String; 2] {
    let bounds = measure(text, None, None, effort);
    [bounds.lower.to_string(), bounds.upper.to_string()]
}

/// For each length, over every permutation.
fn gaps(table: &Table, depth: usize) -> Vec<Rational> {
    let each: Vec<_> = all_permutations(table.processes).iter().map(|images| table.under(images).gaps(depth)).collect();
    (0..depth).map(|length| each.iter().map(|gaps| gaps[length].clone()).max().unwrap().into()).collect()
}

fn steps(bounds: &Bounds) -> Option<usize> {
    bounds.witness.as_ref().map(|(_, witness)| witness.steps())
}

#[test]
fn bounds_and_witnesses_agree_with_the_oracle() {
    let mut positive = 0;
    for (text, table) in sound_models(45, 6) {
        let depth = if table.processes > 2 { 2 } else { 3 };
        let gaps = gaps(&table, depth);
        let most = gaps.iter().max().unwrap();
        let limited = measure(&text, Some(depth), None, Effort::DEFAULT);
        assert_eq!((&limited.lower, &limited.upper), (most, most), "{text}");
        // Too little effort, of each kind, may part the bounds but must leave them true.
        for effort in
            [BRIEF, Effort { work: 60, ..BRIEF }, Effort { branches: 60, ..BRIEF }, Effort { elements: 3, ..BRIEF }]
        {
            let [limited, unlimited] = [Some(depth), None].map(|depth| measure(&text, depth, None, effort));
            assert!(limited.lower <= *most && *most <= limited.upper && *most <= unlimited.upper, "{text}");
            if let Some((permutation, witness)) = &unlimited.witness {
                let [left, right] =
                    table.under(permutation.images()).values(&witness.left.inputs, &witness.left.observation);
                assert_eq!((left - right).abs(), unlimited.lower.to_big(), "{text}");
            }
        }
        for epsilon in &gaps {
            let found = measure(&text, Some(depth), Some(epsilon), Effort::DEFAULT);
            match gaps.iter().position(|gap| gap > epsilon) {
                Some(length) => {
                    assert!(found.lower > *epsilon && steps(&found) == Some(length + 1), "{epsilon}\n{text}")
                }
                None => assert!(found.upper <= *epsilon, "{epsilon}\n{text}"),
            }
        }
        // With most of the group out of reach, a witness is called a shortest one only if it is.
        let found = measure(&text, Some(depth), Some(&gaps[0]), Effort { elements: 2, rounds: 2, ..BRIEF });
        if found.lower > gaps[0] && found.is_shortest {
            assert_eq!(steps(&found), gaps.iter().position(|gap| *gap > gaps[0]).map(|length| length + 1), "{text}");
        }
        positive += usize::from(*most > Rational::ZERO);
    }
    assert!(positive > 5);
}

#[test]
fn theorem_8_turns_acceptance_into_the_gap() {
    for seed in seeds(25) {
        let automaton = Nfa::random(&mut fastrand::Rng::with_seed(seed), 4, 8);
        // One step enters the automaton, and one reads off its answer.
        let best = automaton.best_acceptance(4);
        let found = measure(&automaton.emptiness_reduction(), Some(6), None, Effort::DEFAULT);
        assert_eq!((found.lower.to_big(), found.upper.to_big()), (best.clone(), best), "seed {seed}");
    }
}

#[test]
fn the_gap_of_a_group_is_above_that_of_its_generators() {
    let text = "model m; processes 4; output o[proc]; process a { var done: bool = false;
        when !done -> { done' = true; emit o[weighted(p in proc: if id(p) == 4 { 2 } else { id(p) })]; } }";
    assert_eq!(gap(text, BRIEF), ["1/4", "1/4"]);
}

#[test]
fn a_large_group_is_bounded_through_its_factors() {
    let text = "model m; processes 10; output o[proc]; process a { var done: bool = false;
        when !done -> { done' = true; emit o[weighted(p in proc: 1000 + id(p))]; } }";
    assert_eq!(gap(text, Effort { elements: 100, ..Effort::DEFAULT }), ["9/10055", "81/10055"]);
}

#[test]
fn a_search_ends_where_the_sides_are_equivalent_without_being_bisimilar() {
    // After a biased first step, each process waits unseen for a lucky toss. The first tosses a step ahead.
    let text = "model m; processes 2; input ask; output o[proc];
        process a[i] {
          var started: bool = false; var won: bool = false; var ahead: bool = id(i) == 1 && flip(1/3);
          when !started -> { started' = true; if flip(id(i) / 100) { emit o[i]; } }
          when ask -> { if won { emit o[i]; } }
          when id(i) == 1 -> { won' = won || ahead; ahead' = flip(1/3); }
          otherwise -> { won' = won || flip(1/3); } }";
    assert_eq!(gap(text, BRIEF), ["1/100", "1/100"]);
}

#[test]
fn a_slight_bias_is_measured_long_before_the_masses_are_that_small() {
    let tiny = format!("1/2{}1", "0".repeat(29));
    assert_eq!(gap(include_str!("../../../examples/late_bias.ptx"), Effort::DEFAULT), [tiny.clone(), tiny]);
}

#[test]
fn a_search_that_cannot_end_stops_by_itself() {
    // The chance of `on` creeps up to 1/2, and no word reaches it.
    let text = "model m; processes 2; input ask; output on;
        process a { var x: bool = false; var asked: bool = false;
          when ask && !asked -> { asked' = true; if x { emit on; } }
          when !asked && req[proc(1)] -> { x' = flip(if x { 0.9 } else { 0.1 }); } } input req[proc];";
    let bounds = measure(text, None, None, BRIEF);
    assert!(Rational::new(1, 3) < bounds.lower && bounds.lower < Rational::new(1, 2) && bounds.gave_up.is_some());
    assert!(bounds.upper >= Rational::new(1, 2));
}

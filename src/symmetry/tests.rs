//! Each shortcut against a plain twin, on seeded random models.

use std::collections::BTreeMap;

use super::kernel::{RandomSteps, Walk};
use super::{Blocks, Notion, Seed, Sides, Witness, permutes_states, probe, proportions, sparse};
use crate::group::{Group, Permutation};
use crate::ir::{Explorer, Input, Letter, Transducer};
use crate::limits::Limits;
use crate::lower::Program;
use crate::model::Structure;
use crate::number::Rational;
use crate::testing::{compile, sound_models};

const LINEAR: [Notion; 3] = [Notion::Exact, Notion::Parikh, Notion::Expected];

/// The length of a shortest witness, by walking to the combined number of states with no early end.
fn full_walk(sides: Sides, random_steps: &RandomSteps) -> Option<usize> {
    let mut walk = Walk::new(sides, random_steps).unwrap();
    (1..=2 * sides.left.states.len()).find(|_| walk.step(sides, random_steps, &Limits::default()).unwrap().is_some())
}

fn each_comparison(models: u64, mut visit: impl FnMut(&str, &Program, &Explorer, &Permutation, Sides)) {
    for (text, _) in sound_models(models, 24) {
        let program = Program::new(compile(&text));
        let mut explorer = Explorer::new(&program, &Limits::default());
        explorer.finish().unwrap();
        let transducer = explorer.transducer();
        for permutation in Group::symmetric(transducer.alphabet.processes).generators() {
            let renamings = [transducer.alphabet.renaming(permutation)];
            visit(
                &text,
                &program,
                &explorer,
                permutation,
                Sides { left: transducer, right: transducer, renamings: &renamings },
            );
        }
    }
}

#[test]
fn no_shortcut_contradicts_the_full_walk() {
    let (limits, seed) = (Limits::default(), Seed::default());
    let mut proofs = [0; 5];
    each_comparison(120, |text, program, explorer, permutation, sides| {
        let transducer = sides.left;
        let joint = Blocks::joint(transducer, transducer, &sides.renamings[0], seed, &limits).unwrap();
        let from_text = Structure::of(&program.model).group().contains(permutation);
        let (permutes, bisimilar) =
            (permutes_states(program, transducer, permutation, &limits), joint.start_alike(transducer, transducer));
        assert!(from_text <= permutes && permutes <= bisimilar, "{text}");
        for notion in LINEAR {
            let random_steps = RandomSteps::new(notion, &transducer.alphabet, seed);
            let (shortest, proportional) =
                (full_walk(sides, &random_steps), proportions::prove(sides, 0, &random_steps, &limits).unwrap());
            let closed = sparse::prove(sides, 0, random_steps.field, &limits).unwrap();
            assert!(shortest.is_none() || !(bisimilar || proportional || closed), "{text}");
            let mut walk = Walk::new(sides, &random_steps).unwrap();
            let ended_early = walk.finish(sides, &random_steps, usize::MAX, &limits).unwrap().map(|_| walk.steps + 1);
            assert_eq!(ended_early, shortest, "{text}");
            let probed = probe::search(explorer, explorer, sides.renamings, notion, 1..=2).unwrap();
            if let Some(claim) = probed.clone() {
                let witness = Witness::replay(explorer, explorer, sides.renamings, claim).expect(text);
                assert!(shortest.is_some_and(|steps| steps <= witness.steps()), "{text}");
            }
            let used =
                [from_text, bisimilar && !permutes, proportional && !bisimilar, closed && !bisimilar, probed.is_some()];
            proofs.iter_mut().zip(used).for_each(|(count, used)| *count += usize::from(used));
        }
    });
    assert!(proofs.iter().all(|&count| count > 0), "{proofs:?}");
}

#[test]
fn a_model_with_very_many_initial_states_is_not_probed() {
    let probed = |last: usize| {
        let program = Program::new(compile(&format!(
            "model m; processes 2; output o[proc]; var n: 0..{last} = uniform(k in 0..{last});
            process a {{ otherwise -> {{ emit o[proc(1)]; }} }}"
        )));
        let mut explorer = Explorer::new(&program, &Limits::default());
        explorer.explore_to(0).unwrap();
        let renamings = [explorer.transducer().alphabet.renaming(&Permutation::transposition(2, 0, 1))];
        probe::search(&explorer, &explorer, &renamings, Notion::Exact, 1..=8).unwrap().is_some()
    };
    assert_eq!((probed(9), probed(29_999)), (true, false));
}

/// Splits by exact signatures over all letters until nothing changes.
fn plain_block_count(transducer: &Transducer) -> usize {
    let alphabet = &transducer.alphabet;
    let letters = (0..1u32 << alphabet.inputs.len())
        .map(|bits| alphabet.inputs.all().filter(|s| bits >> s & 1 == 1).collect::<Letter>());
    let inputs: Vec<Input> = letters
        .flat_map(|signals| {
            (0..alphabet.mover_count() as u32).map(move |mover| Input { mover, signals: signals.clone() })
        })
        .collect();
    let (mut blocks, mut count) = (vec![0; transducer.states.len()], 1);
    loop {
        let signature = |state| {
            let mut masses: BTreeMap<_, Rational> = BTreeMap::new();
            for (input, &edge) in
                inputs.iter().flat_map(|input| transducer.step(state).on(input).iter().map(move |e| (input, e)))
            {
                let label = transducer.label(edge);
                *masses.entry((input, label.letter, blocks[edge.next as usize])).or_default() += &label.probability;
            }
            masses
        };
        let mut numbers = BTreeMap::new();
        let mut number = |signature| {
            let fresh = numbers.len();
            *numbers.entry(signature).or_insert(fresh)
        };
        blocks = (0..transducer.expanded()).map(|state| number(signature(state))).collect();
        if std::mem::replace(&mut count, numbers.len()) == numbers.len() {
            return count;
        }
    }
}

#[test]
fn refinement_by_fingerprints_finds_the_coarsest_bisimulation() {
    let chain = "model m; processes 1; input go; output done;
        process a { var n: 0..99 = 0; when n % 50 == 49 -> { emit done; n' = (n + 1) % 100; } when go -> { n' = n + 1; } }";
    for text in sound_models(120, 60).map(|(text, _)| text).chain([chain.to_owned()]) {
        let (transducer, limits) = (crate::testing::explore(&text), Limits::default());
        let blocks = Blocks::of(&transducer, Seed::default(), &limits).unwrap();
        assert_eq!(blocks.count, plain_block_count(&transducer), "{text}");
        let quotient = blocks.quotient(&transducer, &limits).unwrap();
        let joint =
            Blocks::joint(&transducer, &quotient, &transducer.alphabet.identity(), Seed::default(), &limits).unwrap();
        assert!(joint.start_alike(&transducer, &quotient) && quotient.state_count() <= blocks.count, "{text}");
    }
}

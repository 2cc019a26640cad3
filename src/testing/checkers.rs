//! The decision procedures against the oracle.

use std::collections::BTreeSet;

use num_traits::Zero;

use super::oracle::{Comparison, Table};
use super::{compile, sound_models, sound_protocols, sound_structured};
use crate::group::{Group, Permutation};
use crate::limits::Limits;
use crate::lower::Program;
use crate::symmetry::{Answer, Method, Notion, Start, Study, Witness};

/// The oracle looks this far. Only counts make it slow: it lists each way to add up so many output letters.
fn horizon(notion: Notion, table: &Table) -> usize {
    let letters = || table.steps.iter().flat_map(|step| step.values().flatten()).map(|((letter, _), _)| letter);
    match notion {
        Notion::Parikh if BTreeSet::from_iter(letters()).len() > 32 => 2,
        Notion::Parikh => 3,
        Notion::Exact | Notion::Expected | Notion::Qualitative => 8,
    }
}

/// A study that has explored nothing yet, if `explore` is set, so that the search on the fly is tried too.
fn study(program: &Program, explore: bool) -> Study<'_> {
    let limits = Limits::default();
    let of_text = Study::of_model(program, &limits).unwrap();
    if explore { Study::of_machine(program, of_text.seed, &limits) } else { of_text }
}

fn assert_real(witness: &Witness, comparison: &Comparison, notion: Notion, context: &str) {
    let values = comparison.values(&witness.left.inputs, &witness.left.observation);
    assert_eq!(values, [witness.left.value().to_big(), witness.right.value().to_big()], "{context}");
    let differs =
        if notion == Notion::Qualitative { values[0].is_zero() != values[1].is_zero() } else { values[0] != values[1] };
    assert!(differs, "{context}");
}

/// Returns how it was proved, or else the length of the witness.
fn assert_answer(
    answer: Answer,
    comparisons: &[Comparison],
    expected: Option<usize>,
    (notion, depth): (Notion, Option<usize>),
    text: &str,
) -> Result<Method, usize> {
    let context = format!("{notion:?} to depth {depth:?}\n{text}");
    let found = match answer {
        Answer::Alike(proof) => Ok(proof.method),
        Answer::Different(witness) => {
            assert_real(&witness, &comparisons[witness.renaming], notion, &context);
            Err(witness.steps())
        }
    };
    let within_depth = |steps: &usize| depth.is_none_or(|depth| *steps <= depth);
    assert!(found.err().iter().all(within_depth), "{context}");
    let horizon = comparisons.first().map_or(0, |comparison| horizon(notion, comparison.left));
    assert_eq!(found.err().filter(|&steps| steps <= horizon), expected.filter(within_depth), "{context}");
    found
}

fn assert_checks(text: &str, table: &Table, start: Start, outcomes: &mut BTreeSet<Result<Method, usize>>) {
    let program = Program::new(compile(text));
    let family = [Group::symmetric, Group::cyclic, Group::symmetric, Group::dihedral][text.len() % 4];
    let group = program.model.sorts.each_under(family, &Limits::default()).unwrap();
    let comparisons: Vec<_> = group.generators().iter().map(|generator| table.under(generator.images())).collect();
    for notion in Notion::ALL {
        let expected = comparisons.iter().filter_map(|c| c.shortest_witness(notion, horizon(notion, table))).min();
        for (explore, depth) in [(false, None), (true, None), (true, Some(1)), (false, Some(2))] {
            let mut study = study(&program, explore);
            study.start(start).unwrap();
            let answer = study.check(group.generators(), notion, depth).unwrap();
            outcomes.insert(assert_answer(answer, &comparisons, expected, (notion, depth), text));
        }
    }
}

#[test]
fn check_agrees_with_the_oracle() {
    let mut outcomes = BTreeSet::new();
    for (text, table) in sound_models(45, 10).chain(sound_protocols(20, 8)).chain(sound_structured(15, 6)) {
        assert_checks(&text, &table, Start::Initial, &mut outcomes);
    }
    let wanted = [Ok(Method::Structural), Ok(Method::StatePermutation), Ok(Method::LinearAlgebra), Err(1), Err(2)];
    assert!(wanted.iter().all(|outcome| outcomes.contains(outcome)), "{outcomes:?}");
}

#[test]
fn check_from_a_uniform_or_steady_start_agrees_with_the_oracle() {
    let mut outcomes = BTreeSet::new();
    for (text, table) in sound_models(20, 6) {
        assert_checks(&text, &table.started_uniformly(), Start::Uniform, &mut outcomes);
        assert_checks(&text, &table.started_steadily(), Start::Steady, &mut outcomes);
    }
    assert!(outcomes.iter().any(Result::is_ok) && outcomes.iter().any(Result::is_err));
}

#[test]
fn the_largest_group_is_the_oracles() {
    let mut proper = 0;
    let models = sound_models(70, 8)
        .filter(|(_, table)| table.processes > 2)
        .chain(sound_protocols(30, 8))
        .chain(sound_structured(15, 6));
    for (position, (text, table)) in models.enumerate() {
        let (program, notion) = (Program::new(compile(&text)), Notion::ALL[position % 4]);
        let depth = (notion == Notion::Parikh || position % 3 == 0).then_some(2);
        let expected = BTreeSet::from_iter(table.largest_group(notion, depth.unwrap_or(usize::MAX)));
        for explore in [false, true] {
            let (group, _) = study(&program, explore).largest_group(notion, depth).unwrap();
            let found: BTreeSet<_> = group.elements().map(|element: Permutation| element.images().to_vec()).collect();
            assert_eq!(found, expected, "{notion:?} to depth {depth:?}\n{text}");
        }
        proper += usize::from((2..6).contains(&expected.len()));
    }
    assert!(proper > 0);
}

/// Each model against itself with one small change in its text.
#[test]
fn equiv_agrees_with_the_oracle() {
    const CHANGES: [(&str, &str); 6] = [
        ("THIRD = 1 / 3", "THIRD = 1 / 5"),
        ("0.25", "0.5"),
        ("&&", "||"),
        ("next(", "prev("),
        ("red)", "blue)"),
        ("== 1", "== 0"),
    ];
    let mut outcomes = BTreeSet::new();
    for (text, left) in sound_models(30, 4).chain(sound_protocols(15, 4)) {
        let Some((old, new)) = CHANGES.iter().cycle().skip(text.len()).take(6).find(|(old, _)| text.contains(old))
        else {
            continue;
        };
        let changed = text.replace(old, new);
        let programs = [&text, &changed].map(|text| Program::new(compile(text)));
        let Ok(right) = Table::build(&programs[1].model) else { continue };
        let unchanged = Permutation::identity(programs[0].model.sorts.points());
        let comparison = [Comparison { left: &left, right: &right, permutation: unchanged.images() }];
        for notion in Notion::ALL {
            let [mut first, mut second] = programs.each_ref().map(|program| study(program, true));
            let matching = first.explorer.machine.alphabet().identity();
            let answer = first.compare(&mut second, matching, notion, None).unwrap();
            let expected = comparison[0].shortest_witness(notion, horizon(notion, &left));
            outcomes.insert(assert_answer(
                answer,
                &comparison,
                expected,
                (notion, None),
                &format!("{old} to {new}\n{text}"),
            ));
        }
    }
    assert!(outcomes.iter().any(Result::is_ok) && outcomes.iter().any(Result::is_err));
}

//! Reduced, unreduced and brute-force values agree, and each run of the adversary is one in the oracle's table.

mod brute_force;
mod delays;
mod questions;

use std::collections::BTreeSet;

use fastrand::Rng;

use self::brute_force::Case;
use self::questions::Question;
use super::{Accuracy, Task, Value};
use crate::diagnostic::Source;
use crate::ir::Trace;
use crate::limits::{Limits, Stop};
use crate::model::Model;
use crate::testing::oracle::Table;
use crate::testing::{compile, protocols, random_model, random_protocol, random_values, seeds};

fn check_run(case: &Case, run: &Trace) {
    let layout = crate::lower::Program::new(case.model.clone()).layout;
    let shown = |state: &[i64]| {
        let mut packed = vec![0; layout.words];
        layout.pack(state, &mut packed);
        Vec::from_iter(layout.describe(case.model, &packed).into_iter().map(|(_, value)| value))
    };
    let state_after = |steps| {
        let is_it = |&state: &usize| run.state(steps).unwrap().values.starts_with(&shown(&case.table.states[state]));
        (1..case.table.states.len()).find(is_it).expect("it is reachable")
    };
    assert!(case.table.start.contains_key(&state_after(0)));
    for (position, step) in run.steps.iter().enumerate() {
        let row = case.row(state_after(position), &(step.input.mover, step.input.signals.clone()));
        assert_eq!(row.get(&(step.outputs.clone().unwrap(), state_after(position + 1))), step.probability.as_ref());
    }
}

/// Gives some words that describe the case, to show that the cases vary.
fn compare(model: &Model, table: &Table, question: &Question) -> Vec<String> {
    let case = |binding: &[i64]| Case {
        model,
        table,
        question,
        binding: [0, 1].map(|at| binding.get(at).copied().unwrap_or(0)),
    };
    let Some(first) = case(&[]).product() else { return Vec::new() };
    let (measured, limits) = (model.into(), &Limits::default());
    let findings = [false, true].map(|uses_symmetry| {
        Task {
            measured,
            measure: &model.measures[0],
            accuracy: &Accuracy::Exact,
            uses_symmetry,
            wants_distribution: false,
            limits,
        }
        .run()
    });
    if first.has_dead_end() {
        assert!(findings.iter().all(|found| matches!(found, Err(Stop::Error(error)) if error.code == "E1202")));
        return vec!["dead end".to_owned()];
    }
    let (findings, mut features) = (findings.map(Result::unwrap), Vec::new());
    for (position, binding) in findings[0].cases.iter().map(|case| &case.binding).enumerate() {
        let Some(product) = case(binding).product() else { continue };
        let expected = product.values(question.kind);
        for finding in &findings {
            let orbit = &finding.orbits[finding.cases[position].orbit];
            assert_eq!(orbit.limit, None);
            let extremes = orbit.extremes.each_ref().map(|extreme| extreme.as_ref().unwrap());
            assert_eq!(extremes.map(|extreme| &extreme.value), expected.each_ref(), "{binding:?}");
            for extreme in extremes {
                extreme.run.iter().for_each(|run| check_run(&case(binding), run));
                features.extend(extreme.run.as_ref().map(|_| "run".to_owned()));
                features.extend(extreme.idling.map(|idling| format!("{idling:?}")));
            }
        }
        let is_fraction = |value: &Value| value.finite().is_some_and(|bounds| !bounds.lower.is_integer());
        if expected.iter().any(is_fraction) {
            features.push(format!("{:?}", question.kind).replace(|c: char| !c.is_alphabetic(), ""));
            features.extend(question.load.as_ref().map(|load| format!("{:?}", load.draw)));
            features.extend((findings[1].orbits[0].states < findings[0].orbits[0].states).then(|| "quotient".into()));
            features.extend((expected[0] != expected[1]).then(|| "range".to_owned()));
        }
    }
    features
}

fn compare_on(count: u64, write: fn(&mut Rng) -> String, expected: &str) {
    let mut features = BTreeSet::new();
    for seed in seeds(count) {
        let mut rng = Rng::with_seed(seed);
        let text = write(&mut rng);
        let model = compile(&text);
        let Ok(table) = Table::build(&model) else { continue };
        for _ in 0..4 {
            let question = Question::random(&mut rng, &model);
            let text = format!("{text}\n{}", question.text);
            let Ok((model, _)) = crate::model::compile(&Source::new("test.ptx", &*text), &[]) else {
                assert!(question.load.is_some(), "{text}");
                continue;
            };
            let compared = std::panic::catch_unwind(|| compare(&model, &table, &question));
            features.extend(compared.unwrap_or_else(|_| panic!("seed {seed}\n{text}")));
        }
    }
    assert!(expected.split(", ").all(|feature| features.contains(feature)), "{features:?}");
}

#[test]
fn measures_of_random_models_agree_with_brute_force() {
    let expected = "Within, Before, Steps, Total, Average, Independent, SharedCoin, OneMore, Burst, NoInput, dead end";
    compare_on(30, random_model, expected);
}

#[test]
fn measures_of_random_protocols_agree_with_brute_force() {
    compare_on(30, protocols::random_protocol, "Within, Average, EmptyMove, quotient, range, run");
}

#[test]
fn measures_under_choice_and_sorts_agree_with_brute_force() {
    compare_on(30, protocols::random_choice, "Average, Deadlock, quotient, range, run");
    compare_on(30, random_protocol, "Average, range, run");
}

#[test]
fn measures_of_models_with_structure_agree_with_brute_force() {
    compare_on(12, random_values, "run");
}

use serde_json::Value;

use super::*;
use crate::diagnostic::Source;
use crate::group::Permutation;
use crate::lower::Program;
use crate::symmetry::certificate::Statement;
use crate::symmetry::{self, Start, Study};
use crate::testing::oracle::{Table, all_permutations};
use crate::testing::{compile, seeds, sound_models, sound_protocols, sound_structured};

fn confirmed(certificate: &Value, program: &Program, names: Names) -> Option<Confirmed> {
    let certificate = Certificate::read(&Source::new("certificate", certificate.to_string())).unwrap();
    match certificate.confirm(program, names, &Limits::default()) {
        Err(Rejection::Stop(stop)) => panic!("{stop:?}"),
        outcome => outcome.ok(),
    }
}

fn is_confirmed(certificate: &Value, program: &Program) -> bool {
    confirmed(certificate, program, Names::Declared).is_some()
}

/// The same proof, with its variables and its states from the last to the first.
fn reversed(certificate: &Value) -> Value {
    let mut certificate = certificate.clone();
    let (proof, reverse) = (&mut certificate["proof"], |list: &mut Value| list.as_array_mut().unwrap().reverse());
    reverse(&mut proof["variables"]);
    reverse(&mut proof["states"]);
    proof["classes"].as_array_mut().unwrap().iter_mut().for_each(reverse);
    for state in proof["states"].as_array_mut().unwrap() {
        // The spaces within a record or a queue follow a comma or a colon.
        let values = state.as_str().map(|values| values.replace(", ", ",\t").replace(": ", ":\t"));
        *state = values.map(|values| Vec::from_iter(values.rsplit(' ')).join(" ").replace('\t', " ")).into();
    }
    certificate
}

fn proof(program: &Program, group: &crate::group::Group, start: Start) -> Option<Value> {
    let mut study = Study::of_model(program, &Limits::default()).unwrap();
    study.start(start).unwrap();
    Statement { origin: String::new(), group, start: start.name() }
        .proved(&mut study)
        .unwrap()
        .map(|certificate| serde_json::to_value(certificate).unwrap())
}

fn is_symmetric(table: &Table, group: &crate::group::Group) -> bool {
    let has_witness =
        |g: &Permutation| table.under(g.images()).shortest_witness(symmetry::Notion::Exact, usize::MAX).is_some();
    !group.generators().iter().any(has_witness)
}

#[test]
fn every_symmetric_model_has_a_proof_and_no_other_is_confirmed_by_one() {
    let (mut with_basis, mut refused) = (0, 0);
    let models = sound_models(45, 8).chain(sound_protocols(25, 8)).chain(sound_structured(15, 6));
    for (text, initial) in models.filter(|(_, table)| table.processes > 1) {
        let program = Program::new(compile(&text));
        let [cyclic, all] = [crate::group::Group::cyclic, crate::group::Group::symmetric]
            .map(|family| program.model.sorts.each_under(family, &Limits::default()).unwrap());
        let tables = [
            (Start::Uniform, initial.started_uniformly()),
            (Start::Steady, initial.started_steadily()),
            (Start::Initial, initial),
        ];
        for (position, (start, table)) in tables.iter().enumerate() {
            for group in [&cyclic, &all] {
                let certificate = proof(&program, group, *start);
                assert_eq!(certificate.is_some(), is_symmetric(table, group), "{start:?}\n{text}");
                let Some(mut certificate) = certificate else { continue };
                assert!(is_confirmed(&certificate, &program), "{certificate}\n{text}");
                assert!(is_confirmed(&reversed(&certificate), &program), "{certificate}\n{text}");
                let mut respelled = certificate.clone();
                respelled["proof"]["variables"] = serde_json::json!(["no such name"]);
                assert!(!is_confirmed(&respelled, &program));
                for (start, table) in &tables {
                    respelled["start"] = start.name().into();
                    let afresh = confirmed(&respelled, &program, Names::Derived);
                    assert_eq!(afresh.is_some(), is_symmetric(table, group), "{respelled}\n{text}");
                }
                with_basis += usize::from(certificate["proof"]["basis"] != Value::Array(Vec::new()));
                let (other_start, other) = &tables[(position + 1) % 3];
                certificate["start"] = other_start.name().into();
                if !is_symmetric(other, group) {
                    assert!(!is_confirmed(&certificate, &program), "{certificate}\n{text}");
                    refused += 1;
                }
            }
        }
    }
    assert!(with_basis > 0 && refused > 0, "{with_basis} with a basis, {refused} refused");
}

/// However a proof is bent, it cannot be confirmed for a model that is not symmetric.
#[test]
fn no_altered_proof_passes_for_a_biased_model() {
    let text = include_str!("../../examples/early_late.ptx");
    let certificate = proof(&Program::new(compile(text)), &crate::group::Group::symmetric(3), Start::Initial).unwrap();
    let biased = Program::new(compile(&text.replace("lucky' = flip(1/3)", "lucky' = flip(1/4)")));
    assert!(!is_confirmed(&certificate, &biased));
    for seed in seeds(200) {
        let (mut rng, mut bent) = (fastrand::Rng::with_seed(seed), certificate.clone());
        for _ in 0..rng.usize(1..5) {
            let (class, other) = (rng.u32(..6), rng.u32(..6));
            let basis = bent["proof"]["basis"].as_array_mut().unwrap();
            match rng.usize(..3) {
                0 => drop(basis.pop()),
                1 => basis.push(serde_json::json!({ class.to_string(): "1", other.to_string(): "-1" })),
                _ => bent["proof"]["classes"][rng.usize(..3)][rng.usize(..2)] = class.into(),
            }
        }
        assert!(!is_confirmed(&bent, &biased), "{bent}");
    }
}

#[test]
fn groups_have_the_members_that_multiplying_out_gives() {
    let limits = Limits::default();
    for seed in seeds(150) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let degree = rng.usize(1..=5);
        let everything = all_permutations(degree);
        let named = [crate::group::Group::symmetric, crate::group::Group::alternating, crate::group::Group::cyclic]
            .map(|group| group(degree));
        let generators: Vec<Images> = match named.get(seed as usize % 8) {
            Some(group) => group.generators().iter().map(|generator| generator.images().to_vec()).collect(),
            None => (0..rng.usize(..3)).map(|_| everything[rng.usize(..everything.len())].clone()).collect(),
        };
        let mut members: Vec<Images> = vec![(0..degree as u32).collect()];
        let mut done = 0;
        while done < members.len() {
            for generator in &generators {
                let product = members[done].iter().map(|&point| generator[point as usize]).collect();
                members.extend((!members.contains(&product)).then_some(product));
            }
            done += 1;
        }
        let group = Group::generated(&generators, &degree.into(), &limits).ok().unwrap();
        assert_eq!(group.order(&limits).ok().unwrap(), members.len().into(), "{generators:?}");
        assert!(
            everything.iter().all(|element| group.contains(element) == members.contains(element)),
            "{generators:?}"
        );
    }
}

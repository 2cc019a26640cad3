//! Whole questions about random models: the engines that read gates against the list of states.

use serde::Serialize;
use serde_json::Value;

use super::check::Asked;
use super::{Context, Engine, Scope, Start, Subject, audit, check, equiv, group};
use crate::limits::{Limits, Stop};
use crate::symmetry::Notion;
use crate::testing::protocols::random_choice;
use crate::testing::{compile, seeded, sound_models, sound_protocols, sound_structured, tabulated};

const MOST_STATES: usize = 24;

fn context() -> Context {
    Context::new(Limits::default(), drop)
}

/// An error is its code, and a limit is nothing.
fn json(report: Result<impl Serialize, Stop>) -> Value {
    match report {
        Ok(report) => serde_json::to_value(report).unwrap(),
        Err(Stop::Error(error)) => error.code.into(),
        Err(Stop::Limit(_)) => Value::Null,
    }
}

/// Of every schedule, each with a notion and a start.
fn questions() -> impl Iterator<Item = (String, Notion, Start)> {
    let models = sound_models(40, MOST_STATES).chain(sound_protocols(24, MOST_STATES));
    let models =
        models.chain(sound_structured(24, MOST_STATES)).chain(tabulated(seeded(24, random_choice), MOST_STATES));
    let starts = [Start::Initial, Start::Initial, Start::Uniform, Start::Initial, Start::Steady].into_iter().cycle();
    models.zip(Notion::ALL.into_iter().cycle()).zip(starts).map(|(((text, _), notion), start)| (text, notion, start))
}

fn scopes(start: Start) -> [Scope; 2] {
    [Engine::Explicit, Engine::Symbolic].map(|engine| Scope { depth: Some(4), start, explore: true, engine })
}

/// Says whether the diagrams had an answer.
fn is_same_verdict([listed, gated]: [Value; 2], story: &str) -> bool {
    let gist = |report: &Value| (report["verdict"].clone(), report["witness"]["inputs"].as_array().map(Vec::len));
    assert!(!gated["reason"].as_str().is_some_and(|reason| reason.contains("fault")), "{gated}\n{story}");
    let is_decided = !gated.is_null() && gated["verdict"] != "undecided";
    assert!(!is_decided || gist(&listed) == gist(&gated), "{listed}\n{gated}\n{story}");
    is_decided
}

#[test]
fn diagrams_find_the_symmetries_that_the_list_does() {
    let (mut checks, mut scheduled, mut groups) = (0, 0, 0);
    for (text, notion, start) in questions() {
        let (subject, story) = (Subject::of_model(compile(&text)), format!("{notion:?} from {start:?}\n{text}"));
        let ask = |scope| check::Question {
            group: "Sk".to_owned(),
            notion: Asked::One(notion),
            epsilon: None,
            scope,
            wants_certificate: false,
            wants_largest_group: false,
        };
        if is_same_verdict(scopes(start).map(|scope| json(check::answer(&subject, &ask(scope), &context()))), &story) {
            checks += 1;
            scheduled += usize::from(!subject.alphabet().movers.is_empty());
            let [listed, gated] = scopes(start).map(|scope| json(group::answer(&subject, notion, scope, &context())));
            assert!(gated.is_null() || gated["group"]["order"] == listed["group"]["order"], "{story}");
            groups += usize::from(!gated.is_null());
        }
    }
    assert!(checks > 30 && scheduled > 10 && groups > 30, "{checks} checks, {scheduled} scheduled, {groups} groups");
}

#[test]
fn diagrams_tell_a_model_from_a_changed_copy_as_the_list_does() {
    let mut verdicts = std::collections::BTreeSet::new();
    for (text, notion, start) in questions() {
        let changed = text.replacen(" && ", " && !false && ", 1).replacen(" == ", " != ", text.len() % 2);
        let [left, right] = [&text, &changed].map(|text| Subject::of_model(compile(text)));
        let reports = scopes(start).map(|scope| json(equiv::answer([&left, &right], &[], notion, scope, &context())));
        if reports[0].is_object() && is_same_verdict(reports.clone(), &format!("{notion:?} {start:?}\n{text}{changed}"))
        {
            verdicts.insert((reports[0]["verdict"].to_string(), left.alphabet().movers.is_empty()));
        }
    }
    assert_eq!(verdicts.len(), 4, "{verdicts:?}");
}

#[test]
fn every_engine_audits_a_model_with_structure_alike() {
    let mut compared = 0;
    for (text, _) in sound_structured(24, MOST_STATES) {
        let subject = Subject::of_model(compile(&text));
        let [listed, others @ ..] = [Engine::Explicit, Engine::Symbolic, Engine::Sat].map(|engine| {
            let mut question = audit::Question { engine, ..audit::Question::default() };
            (question.bus.request, question.bus.grant) = (Some("req".to_owned()), Some("grant".to_owned()));
            json(audit::answer(&subject, &question, &context()))
        });
        for gated in others {
            assert_eq!((gated.as_str(), &gated["most_at_once"]), (listed.as_str(), &listed["most_at_once"]), "{text}");
            for (port, parts) in gated["ports"].as_array().into_iter().flatten().enumerate() {
                for (part, value) in parts.as_object().unwrap() {
                    assert_eq!(*value, listed["ports"][port][part], "{part} of port {port}\n{text}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared > 200, "{compared}");
}

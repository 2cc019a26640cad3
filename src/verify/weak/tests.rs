use super::*;
use crate::diagnostic::Source;
use crate::limits::Limit;
use crate::model::{self, Define, PROC};
use crate::testing::{random_model, seeds};
use crate::verify::protocols::{Wish, random_family};
use crate::verify::{Reduction, check_property};

fn compile(text: &str, size: usize) -> Model {
    let define = Define { name: "K".to_owned(), value: size.to_string() };
    model::compile(&Source::new("test.ptx", text), &[define]).unwrap_or_else(|errors| panic!("{errors:?}\n{text}")).0
}

/// The weak search alone, with no plain search to fall back on.
fn weakly(model: &Model, property: &Property) -> Result<Option<Finding>, Stop> {
    let (limits, sort) = (Limits::default(), sort_to_rename(model, property).unwrap_or(PROC));
    let problem = Problem::new(model, property, sort)?;
    let answer = problem.attempt(1 << 13, &limits)?.run(2_000_000)?;
    Ok(if let Answer::Found(finding) = answer { Some(*finding) } else { None })
}

/// Compares the verdicts with unreduced ones, and returns how many steps were pruned in the proofs. `None` if the
/// model is too large.
fn compare(model: &Model) -> Option<u64> {
    let (text, size, mut pruned) = (&model.sources.first().text, model.process_count, 0);
    for property in &model.properties {
        let exact =
            check_property(model, property, Reduction::None, &Limits { max_states: 2000 >> size, ..Limits::default() });
        let deadlocks = exact.as_ref().is_ok_and(|finding| finding.steps_to_deadlock.is_some());
        let exact = exact.map(|finding| finding.verdict);
        if matches!(exact, Ok(Verdict::Undecided(_))) {
            return None;
        }
        // With both an error and a failure, either may be met first.
        let agrees = match weakly(model, property) {
            Ok(None) | Err(Stop::Limit(Limit::Branches)) => true,
            Ok(Some(Finding { verdict: Verdict::Holds, pruned: count, steps_to_deadlock, .. })) => {
                pruned += count?;
                matches!(exact, Ok(Verdict::Holds)) && steps_to_deadlock.is_some() == deadlocks
            }
            Ok(Some(_)) | Err(Stop::Error(_)) => !matches!(exact, Ok(Verdict::Holds)),
            Err(Stop::Limit(_)) => false,
        };
        assert!(
            agrees,
            "`{}` for K = {size}: {:?}\n{text}",
            property.name,
            weakly(model, property).map(|it| it.map(|it| it.method))
        );
    }
    Some(pruned)
}

#[test]
fn verdicts_agree_with_unreduced_runs() {
    let pruned = seeds(12).map(|seed| {
        let schedule = [Schedule::Interleaved, Schedule::Any][seed as usize % 2];
        let wish = Wish {
            schedule,
            uses_ids: true,
            reads_k: true,
            has_links: seed % 5 == 0,
            has_sort: seed % 3 == 0,
            waits: false,
        };
        let text = format!("// seed {seed}\n{}", random_family(&mut fastrand::Rng::with_seed(seed), wish));
        (1..=6).map_while(|size| compare(&compile(&text, size))).sum::<u64>()
    });
    let pruned: u64 = pruned.sum();
    assert!(pruned > 20, "only {pruned} steps were pruned");
}

#[test]
fn verdicts_agree_for_the_whole_language() {
    let claims =
        "property a: always true;\nproperty b for p in proc: always grant[p] => past(!grant[p]) || id(p) > 1;\n";
    let texts =
        seeds(100).map(|seed| format!("// seed {seed}\n{}{claims}", random_model(&mut fastrand::Rng::with_seed(seed))));
    let models =
        texts.map(|text| crate::testing::compile(&text)).filter(|model| model.schedule == Schedule::Interleaved);
    assert!(models.filter_map(|model| compare(&model)).count() > 20);
}

/// Each process comes once or, with `undo`, comes and goes.
fn gathering(effect: &str, undo: Option<&str>, claim: &str) -> String {
    let undo = undo.map_or_else(String::new, |undo| format!("otherwise -> {{ {undo} done' = false; }}"));
    format!(
        "model m; const K = 3; processes K; schedule interleaved; var total: 0..K * K * K = 0;\n\
         process adder[i] {{ var done: bool = false; when !done -> {{ {effect} done' = true; }} {undo} }}\n\
         def finished = forall(p in proc: adder[p].done);\nproperty claim: always {claim};"
    )
}

/// With K = 24 there are over 16 million states.
#[test]
fn bounds_on_ids_take_few_states_and_fail_when_off_by_one() {
    let cases = [
        ("total' = total + id(i);", None, "total <= K * (K + 1) / 2 - SLIP"),
        ("total' = total + id(i);", None, "finished => total == K * (K + 1) / 2 + SLIP"),
        ("total' = total + id(i);", Some("total' = total - id(i);"), "total <= K * (K + 1) / 2 - SLIP"),
        ("total' = total + id(i) * id(i);", None, "total <= K * (K + 1) * (2 * K + 1) / 6 - SLIP"),
        ("total' = max(total, id(i));", None, "finished => total == K - SLIP"),
        ("if id(i) > total { total' = id(i); }", None, "total <= K - SLIP"),
        ("if i == proc(1) { total' = total + 1; }", None, "total < 2 - SLIP"),
        ("if id(i) % 3 == 0 { total' = total + id(i); }", None, "total <= 108 - SLIP"),
    ];
    for (effect, undo, claim) in cases {
        let [right, wrong] = ["0", "1"].map(|slip| {
            let model = compile(&gathering(effect, undo, &claim.replace("SLIP", slip)), 24);
            weakly(&model, &model.properties[0]).unwrap().unwrap()
        });
        assert!(matches!(right.verdict, Verdict::Holds) && right.states < 200, "{effect} {claim}: {}", right.states);
        assert!(matches!(wrong.verdict, Verdict::Fails(_)), "{effect} {claim}");
    }
}

#[test]
fn moves_with_binders_are_pruned_by_the_ids_of_any_sort() {
    let text = |slip| {
        format!(
            "model m; const K = 3; processes 2; sort Job = K; schedule any; var total: 0..K * K * 2 = 0;
             var done[Job]: bool = false; var last: proc = proc(1);
             process worker[i] {{ rule take(j in Job, n in 1..2) when !done[j] && i == last -> {{
               done[j]' = true; total' = total + id(j) + n; last' = next(i); }} }}
             property claim: always total <= K * (K + 1) / 2 + 2 * K - {slip};"
        )
    };
    let [right, wrong] = [0, 1].map(|slip| compile(&text(slip), 24)).map(|it| weakly(&it, &it.properties[0]));
    let (right, wrong) = (right.unwrap().unwrap(), wrong.unwrap().unwrap());
    assert!(matches!(right.verdict, Verdict::Holds) && right.states < 1000, "{}", right.states);
    assert_eq!(right.steps_to_deadlock, Some(24));
    assert!(matches!(wrong.verdict, Verdict::Fails(_)));
}

/// A bound that only one subset of the ids reaches is found only if no state is pruned wrongly.
#[test]
fn every_reachable_total_is_found() {
    for (effect, undo) in [
        ("total' = total + id(i) * id(i);", None),
        ("total' = total + id(i) * id(i);", Some("total' = total - id(i) * id(i);")),
    ] {
        for total in (0..=55).step_by(3) {
            compare(&compile(&gathering(effect, undo, &format!("total != {total}")), 5)).unwrap();
        }
    }
}

#[test]
fn an_error_in_one_case_of_a_claim_is_traced_to_that_case() {
    let text = gathering("total' = total + id(i);", None, "true")
        .replace(": always true", " for p in proc: always 1 / (id(p) - 2) < 9");
    let model = compile(&text, 4);
    assert!(matches!(weakly(&model, &model.properties[0]), Err(Stop::Error(error)) if error.code == "E0401"));
}

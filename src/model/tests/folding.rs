//! Folding against the oracle's run of the unfolded tree.

use fastrand::Rng;

use super::{PRELUDE, model_of};
use crate::diagnostic::Source;
use crate::model::check::analyse_unfolded;
use crate::model::{ExprKind, Model};
use crate::testing::oracle::Table;
use crate::testing::{compile, random_model, random_structured, seeded, seeds};

/// Says whether the model has a run-time error.
fn assert_folding_changes_nothing(text: &str) -> bool {
    let unfolded = analyse_unfolded(&Source::new("", text), &[], &|_| None).model.expect(text);
    let behaviour = |model: &Model| Table::build(model).map(|table| (table.states, table.start, table.steps));
    let expected = behaviour(&unfolded);
    assert!(behaviour(&compile(text)) == expected, "{text}");
    expected.is_err()
}

/// Mostly constant, and often with an error that is hidden or not.
fn condition(rng: &mut Rng, depth: usize) -> String {
    let pick = |rng: &mut Rng, choices: &[&str]| choices[rng.usize(..choices.len())].to_owned();
    if depth == 0 {
        let rare =
            ["1 / 0 == 1", "req[owner]", "bit(2)", "bit(1)", "always_(owner)", "always_(proc(1))", "req[proc(3)]"];
        let common = ["true", "false", "1 < 2", "never", "x", "req[proc(1)]"];
        return if rng.usize(..4) == 0 { pick(rng, &rare) } else { pick(rng, &common) };
    }
    let [a, b] = [(); 2].map(|()| condition(rng, depth - 1));
    let n = format!("n{depth}");
    match rng.usize(..9) {
        0 => format!("!({a})"),
        1 => format!("if {a} {{ {b} }} else {{ {} }}", condition(rng, 0)),
        2 => format!("{}({n} in 0..1 where {a}: 1 / {n} == 1 && ({b}))", pick(rng, &["exists", "forall"])),
        3 => format!(
            "{}({n} in 0..1 where {a}: if {b} {{ {n} }} else {{ 1 }}) == 1",
            pick(rng, &["sum", "min", "argmax"])
        ),
        _ => format!("({a}) {} ({b})", pick(rng, &["&&", "||", "=>", "=="])),
    }
}

#[test]
fn keeps_the_behaviour_and_the_errors_of_constant_conditions() {
    let mut faulty = 0;
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let [a, b, c, d] = [(); 4].map(|()| {
            let depth = rng.usize(..3);
            condition(rng, depth)
        });
        faulty += u32::from(assert_folding_changes_nothing(&format!(
            "{PRELUDE} var x: bool = false; var owner: proc? = none;
            def never = false; def bit(n: 0..1) = n == 1; def always_(p: proc) = true;
            process a {{
              when {a} -> 0: {{ x' = 1 / 0 == 1; }} | 1: {{ if {b} {{ let y = !x; x' = y; }} else {{ emit grant[proc(2)]; }} }}
              when {c} -> {{ for p in proc where {d} {{ emit grant[p]; }} }}
            }}"
        )));
    }
    assert!(faulty > 20);
}

#[test]
fn keeps_the_behaviour_of_random_models() {
    let texts = seeded(15, random_model).chain(seeded(10, random_structured));
    texts.for_each(|text| _ = assert_folding_changes_nothing(&text));
}

fn identities(rules: &str) -> usize {
    let mut count = 0;
    model_of(&format!("const OFF = false; process c[i] {{ {rules} }}")).each_behaviour_expr(&mut |expr| {
        expr.walk(&mut |part| count += usize::from(matches!(part.kind, ExprKind::Identity(..))));
    });
    count
}

#[test]
fn drops_dead_uses_of_identity_and_keeps_live_ones() {
    let dead = [
        "when OFF && id(i) == 1 -> {}",
        "when req[next(i)] && OFF -> { emit grant[next(i)]; }",
        "when 1 / count(p in proc: req[p]) == 1 && OFF -> { emit grant[next(i)]; }",
        "when !OFF || id(i) == 1 -> {} otherwise -> { emit grant[next(i)]; }",
        "otherwise -> 1: {} | 1 - 1: { emit grant[next(i)]; }",
        "otherwise -> { if OFF { emit grant[next(i)]; } emit grant[if OFF { prev(i) } else { i }]; }",
    ];
    dead.iter().for_each(|rules| assert_eq!(identities(rules), 0, "{rules}"));
    assert_eq!(identities("when id(proc(1)) == 1 -> {}"), 2);
    assert_eq!(identities("when sum(p in proc: id(p)) == 3 -> {}"), 1);
}

#[test]
fn drops_dead_rules() {
    let model = model_of("process a { when 1 > 2 -> {} when req[proc(1)] -> {} when 2 > 1 -> {} otherwise -> {} }");
    assert_eq!(model.processes[0].rules.len(), 2);
}

#[test]
fn a_guard_spares_a_queue_only_the_check_that_it_has_made() {
    let calls = |rules: &str| {
        let mut count = 0;
        model_of(&format!("var q[0..1]: queue(2) of bool = []; process a {{ {rules} }}")).each_behaviour_expr(
            &mut |expr| expr.walk(&mut |part| count += usize::from(matches!(part.kind, ExprKind::Call(..)))),
        );
        count
    };
    let spared = [
        "when len(q[0]) > 0 -> { q[0]' = tail(q[0]); }",
        "otherwise -> { if req[proc(1)] && len(q[0]) < 2 { q[0]' = push(q[0], true); } }",
        "otherwise -> { let goes = len(q[0]) > 0; q[0]' = if goes { tail(q[0]) } else { q[0] }; }",
    ];
    spared.iter().for_each(|rules| assert_eq!(calls(rules), 0, "{rules}"));
    assert_ne!(calls("when len(q[1]) > 0 -> { q[0]' = tail(q[0]); }"), 0);
}

#[test]
fn keeps_the_errors_of_queues_under_any_guard() {
    let mut faulty = 0;
    for seed in seeds(200) {
        let rng = &mut Rng::with_seed(seed);
        let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
        let tests = ["len(q[0]) > 0", "len(q[1]) > 0", "len(q[0]) < 2", "len(q[n]) > 0", "req[proc(1)]", "goes"];
        let [a, b, c, d] = [(); 4].map(|()| {
            let (left, operator) = (pick(&tests), pick(&["&&", "&&", "||", "=>", "&& !"]));
            format!("({left}) {operator} ({})", pick(&tests))
        });
        let changes = ["tail(q[0])", "push(q[0], true)", "tail(q[n])", "q[0]", "[]", "[true]"];
        let [e, f, g] = [(); 3].map(|()| pick(&changes));
        let start = pick(&["[]", "[false]", "[true, false]"]);
        let [a, b] = [a, b].map(|test| test.replace("goes", "true").replace("[n]", "[1]"));
        faulty += u32::from(assert_folding_changes_nothing(&format!(
            "{PRELUDE} var q[0..1]: queue(2) of bool = {start};
            process a {{ when {a} -> {{
              let goes = {b};
              for n in 0..1 {{ if {c} {{ q[n]' = if {d} {{ {e} }} else {{ {f} }}; }} else {{ q[n]' = {g}; }} }}
            }} }}"
        )));
    }
    assert!(faulty > 20);
}

//! `ptxc measure`.

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

const COUNTER: &str = "model counter; processes 2; input req[proc]; output grant[proc]; var n: 0..3 = 0;
process arbiter {
  when exists(p in proc: req[p]) -> { emit grant[uniform(p in proc where req[p])]; n' = min(n + 1, 3); }
}
load coins drives req { for p in proc { if flip(1/2) { emit req[p]; } } }
";

/// Iterating until the change is small stops far too early on it.
const SLOW_LEAK: &str = "model slow_leak; const N = 1000; processes 1; var x: -N..N = 0;
process walk {
  when x == 0     -> 7/10: { x' = -1; } | 3/10: { x' = 1; }
  when abs(x) < N -> 1/2: { x' = if x < 0 { x - 1 } else { x + 1 }; } | 1/2: { x' = 0; }
}
measure left: chance x == -N at least 7/10 at most 7/10;";

fn measure(text: &str, flags: &str) -> Run {
    ptxc_with_input(&["measure", "-"].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>(), text)
}

fn command(line: &str) -> Run {
    ptxc(&["measure"].into_iter().chain(line.split_whitespace()).collect::<Vec<_>>())
}

fn exactly(value: &str) -> Value {
    json!({ "lower": value, "upper": value })
}

fn on_counter(measures: &[&str]) -> String {
    measures.iter().map(|text| measure(&format!("{COUNTER}{text}"), "").transcript()).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_examples_have_these_values() {
    let names = ["ageing", "aloha", "backpressure", "consensus", "herman", "itai_rodeh", "lottery", "pim"];
    insta::assert_snapshot!(names.map(|name| command(&format!("examples/{name}.ptx")).transcript()).join("\n"));
}

#[test]
fn a_failed_bound_shows_what_the_adversary_does() {
    insta::assert_snapshot!(on_counter(&[
        "measure soon for i in proc: chance grant[i] within 2 at most 1/2;",
        "measure steps: total 1 until n == 3 at least 4;",
        "measure first for i in proc: chance grant[i] before n == 1 at least 1/2;",
    ]));
}

#[test]
fn errors_are_located_and_come_with_a_run() {
    insta::assert_snapshot!(on_counter(&[
        "measure debt under coins: total 1 - n until n == 3;",
        "assume n < 2 || req[proc(1)]; measure early under coins: chance n == 1;",
        "load odd drives req { if flip(1 / (2 - n)) { emit req[proc(1)]; } } measure level under odd: average n;",
        "measure none_at_all for i in proc where false: average n;",
        "",
    ]));
    let misspelt = command("examples/lottery.ptx --measure shares");
    assert!(misspelt.exit == 2 && misspelt.stderr.contains("did you mean `share`?"), "{}", misspelt.stderr);
    assert_eq!(command("tests/circuits/wrap.aag --json").json()["errors"][0]["code"], "E1205");
}

#[test]
fn idling_is_named_only_where_a_real_step_changes_nothing() {
    let idling = |schedule: &str, rule: &str| {
        let text = format!(
            "model m; processes 2; schedule {schedule}; var token: proc = uniform(p in proc); var done: bool = false;
             process node[i] {{ when token == i && !done -> {{ done' = true; }} {rule} }}
             measure ends: chance done; measure busy: average !done;"
        );
        let report = measure(&text, "--json").json();
        [0, 1].map(|position| report["measures"][position]["idling"]["least"].clone())
    };
    assert_eq!(idling("interleaved", ""), [json!("empty_move"), json!("deadlock")]);
    // Taking the token stays within one orbit of states, but it is a real move.
    assert_eq!(idling("any", "when token != i && !done -> { token' = i; }"), [Value::Null, json!("deadlock")]);
}

#[test]
fn a_load_does_not_run_after_a_choice_that_is_assumed_away() {
    let run = |assumed: &str| {
        let text = format!(
            "model m; processes 3; input ready[proc], req[proc]; output grant[proc]; assume {assumed};
             process arbiter {{ otherwise -> {{ for p in proc where req[p] {{ emit grant[p]; }} }} }}
             load one drives req {{ emit req[uniform(p in proc where ready[p])]; }}
             measure share for i in proc under one: average grant[i];"
        );
        measure(&text, "--json").json()
    };
    let share = &run("count(p in proc: ready[p]) >= 2")["measures"][0]["results"][0];
    assert_eq!((&share["least"], &share["most"]), (&exactly("0"), &exactly("1/2")));
    assert_eq!(run("count(p in proc: ready[p]) != 1")["errors"][0]["code"], "E0413");
    assert_eq!(run("exists(p in proc: ready[p] || req[p])")["errors"][0]["code"], "E0413");
}

#[test]
fn errors_that_only_a_load_can_have_are_not_left_to_build() {
    let text = "model m; processes 1; input go; var n: 0..9999 = 0;
        process counter { when go -> { n' = min(n + 1, 9999); } }
        load slow drives go { if flip(1 / (n + 2)) { emit go; } } measure soon under slow: chance go within 0;";
    let (alone, both) = (measure(text, "--json"), format!("{text} measure all under slow: average 1;"));
    assert_eq!(alone.json()["errors_excluded"], false);
    assert_eq!(measure(&both, "--json").json()["errors_excluded"], true);
    assert_eq!(measure(&both, "--json --measure all --max-states 9").json()["errors_excluded"], false);
}

#[test]
fn the_run_for_an_average_leaves_a_loop_that_cannot_last() {
    let text = "model m; processes 1; schedule any; var up: bool = false;
        process walk { when !up -> 9/10: {} | 1/10: { up' = true; } when !up -> {} }
        measure high: average up at most 1/2;";
    let run = measure(text, "");
    assert!(run.exit == 1 && run.stdout.contains("up = true"), "{}", run.transcript());
}

#[test]
fn a_slow_leak_is_right() {
    let report = measure(SLOW_LEAK, "--json").json();
    assert_eq!(report["measures"][0]["verdict"], "holds");
    assert_eq!(report["measures"][0]["results"][0]["least"], exactly("7/10"));
}

#[test]
fn bounds_are_as_close_as_asked_and_do_not_depend_on_threads() {
    let text = format!("{COUNTER}measure long under coins: chance n == 3 && req[proc(1)] within 100000;");
    let flags = "--precision 1e-12 --json";
    let report = measure(&text, &format!("{flags} --threads 1")).json();
    assert_eq!(report, measure(&text, &format!("{flags} --threads 3")).json());
    let bounds = &report["measures"][0]["results"][0]["least"];
    let (top, bottom) = bounds["lower"].as_str().unwrap().split_once('/').expect("it is not exact");
    assert!(1.0 - top.parse::<f64>().unwrap() / bottom.parse::<f64>().unwrap() <= 1e-12 && bounds["upper"] == "1");
    assert_eq!(measure(&text, "--precision 1e-9999").exit, 2);
}

#[test]
fn a_limit_leaves_only_its_own_measure_undecided() {
    let measures = "measure level under coins: average n at least 1; measure next under coins: chance n == 1 within 1;";
    let run = measure(&format!("{COUNTER}{measures}"), "--max-states 3 --json");
    let report = run.json();
    assert_eq!((run.exit, &report["measures"][0]["verdict"]), (3, &json!("undecided")));
    assert_eq!(report["measures"][1]["results"][0]["most"], exactly("3/4"));
    let far = measure(&format!("{COUNTER}measure far under coins: chance n == 3 within pow(10, 12) at least 1;"), "");
    assert!(far.exit == 3 && far.stdout.contains("too many digits"), "{}", far.transcript());
}

#[test]
fn a_specification_measures_a_circuit() {
    let folder = tempfile::tempdir().unwrap();
    let spec = folder.path().join("shares.ptx");
    let text = "model shares; processes 4; input req[proc]; output gnt[proc];
        load full drives req { for p in proc { emit req[p]; } }
        measure share for i in proc under full: average gnt[i] at least 1/4;
        measure served for i in proc: average gnt[i] at least 1/4;";
    std::fs::write(&spec, text).unwrap();
    let run = ptxc(&["measure", "tests/circuits/rr.aig", "--spec", spec.to_str().unwrap(), "--json"]);
    let report = run.json();
    assert_eq!((run.exit, &report["measures"][0]["verdict"]), (1, &json!("holds")), "{report}");
    assert_eq!(report["measures"][0]["results"][2]["most"], exactly("1/4"));
    assert_eq!(report["measures"][1]["witness"]["extreme"], "least");
}

#[test]
fn an_error_in_one_measure_does_not_lose_the_others() {
    let model = "model m; processes 1; output o; process p { var x: 0..1 = 0; otherwise -> { emit o; x' = 1 - x; } }
        measure first: average p.x; measure broken: average 1 / p.x; measure last: average o;";
    let run = ptxc_with_input(&["measure", "-", "--json"], model);
    let json = run.json();
    let results = [0, 1, 2].map(|position| json["measures"][position]["results"].as_array().unwrap().len());
    assert_eq!((run.exit, results, json["errors"].as_array().unwrap().len()), (2, [1, 0, 1], 1));
    assert_eq!(json["errors_excluded"], false);
    insta::assert_snapshot!(ptxc_with_input(&["measure", "-"], model).transcript());
}

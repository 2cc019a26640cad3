//! Circuits with too many states to list, and `--emit aiger`.

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

fn command(line: &str) -> Run {
    ptxc(&line.split_whitespace().collect::<Vec<_>>())
}

fn fields(report: &Value, list: &str, field: &str) -> Vec<Value> {
    report[list].as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

#[test]
fn a_wide_arbiter_gets_its_least_bounds() {
    let report = command("audit tests/circuits/wide/boots.v -D N=16 --json").json();
    assert_eq!(fields(&report, "ports", "overtakes"), vec![json!(15); 16]);
    assert_eq!((&report["ports"][15]["wait"], &report["undecided"]), (&json!(16), &json!([])));
}

#[test]
fn the_engines_give_the_same_audit() {
    let [explicit, symbolic] = ["explicit", "symbolic"].map(|engine| {
        command(&format!("audit tests/circuits/wide/packets.v -D BEATS=2 --last true --engine {engine} --json")).json()
    });
    assert_eq!(explicit["ports"][0]["overtakes"], 4);
    assert_eq!((&explicit["ports"], &explicit["findings"]), (&symbolic["ports"], &symbolic["findings"]));
}

#[test]
fn the_sat_engine_takes_an_order_and_a_token() {
    for (design, overtakes, starves) in [("oldest_first", json!(5), false), ("baton", json!(null), true)] {
        let report = command(&format!("audit tests/circuits/wide/{design}.v -D N=6 --engine sat --json")).json();
        assert_eq!(fields(&report, "ports", "overtakes"), vec![overtakes; 6]);
        assert_eq!(fields(&report, "ports", "starves"), [starves; 6]);
        assert_eq!((&report["ports"][5]["stuck"], &report["undecided"]), (&json!(false), &json!([])));
    }
}

#[test]
fn a_stalled_sink_does_not_block_packets_for_the_sat_engine() {
    let [sat, explicit] = ["sat", "explicit"].map(|engine| {
        command(&format!("audit tests/circuits/wide/oldest_packet.v -D N=3 --engine {engine} --json")).json()
    });
    assert_eq!((&sat["ports"], &sat["undecided"]), (&explicit["ports"], &json!([])));
    assert_eq!(fields(&sat, "ports", "overtakes"), [2; 3]);
    assert_eq!(fields(&sat, "ports", "blocked"), [false; 3]);
}

#[test]
fn the_sat_engine_verifies_and_leaves_symmetry_alone() {
    let line = "verify tests/circuits/wide/boots.v --spec tests/circuits/wide/served.ptx --engine sat --json";
    let [sat, symbolic] = [line, &line.replace("sat", "symbolic")].map(|line| command(line).json());
    assert_eq!(fields(&sat, "properties", "method"), ["SAT"; 3]);
    for field in ["verdict", "least_bound"] {
        assert_eq!(fields(&sat, "properties", field), fields(&symbolic, "properties", field));
    }
    let report = command("check examples/verilog/round_robin.v --engine sat --json").json();
    assert_eq!(report["verdict"], "undecided");
}

#[test]
fn compared_words_cost_little() {
    let line = "verify tests/circuits/wide/compared.v -D W=24 --spec tests/circuits/wide/served.ptx --json";
    assert_eq!(fields(&command(line).json(), "properties", "verdict"), ["holds", "fails", "fails"]);
}

#[test]
fn compared_words_have_exact_rates() {
    let report = command("audit tests/circuits/wide/compared.v -D W=24 --max-memory 200M --json").json();
    assert_eq!(fields(&report, "ports", "saturated"), ["1/3"; 3]);
    assert_eq!((&report["findings"], &report["undecided"]), (&json!(["starvation"]), &json!([])));
}

#[test]
fn a_wide_arbiter_meets_its_specification() {
    let report =
        command("verify tests/circuits/wide/boots.v --spec tests/circuits/wide/served.ptx -D N=16 --json").json();
    assert_eq!(fields(&report, "properties", "verdict"), ["holds", "fails", "holds"]);
    assert_eq!(report["properties"][1]["least_bound"], 16);
}

#[test]
fn an_exported_bound_holds_exactly_from_the_least_on() {
    for (bound, expected) in [(2, ["holds", "holds", "fails"]), (3, ["holds"; 3])] {
        let export = command(&format!("audit tests/circuits/wide/boots.v --max-wait {bound} --emit aiger"));
        let report = ptxc_with_input(&["verify", "-", "--json"], export.stdout).json();
        assert_eq!(fields(&report, "properties", "verdict"), expected);
    }
}

#[test]
fn only_safety_questions_are_exported() {
    let run = command("verify tests/circuits/wide/boots.v --spec tests/circuits/wide/served.ptx --emit aiger --json");
    assert_eq!(run.json()["bad"], json!(["exclusive", "prompt"]));
    assert!(run.stderr.contains("W1701"), "{}", run.stderr);
}

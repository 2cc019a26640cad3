//! Answers that would compare nothing, and advice that would be false.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

fn on_model(line: &str, model: &str) -> Run {
    ptxc_with_input(&line.split_whitespace().collect::<Vec<_>>(), model)
}

fn with_spec(line: &str, spec: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("spec.ptx");
    fs::write(&path, spec).unwrap();
    ptxc(&line.split_whitespace().chain(["--spec", path.to_str().unwrap()]).collect::<Vec<_>>())
}

#[test]
fn shares_are_taken_over_the_inputs_that_the_assumptions_allow() {
    // Port 1 wins if the first of three one-hot bits is set, which without the assumption is half of the time.
    let model = "model m; processes 2; input req[proc], hot[1..3]; output gnt[proc];
        assume count(n in 1..3: hot[n]) == 1;
        process a { when req[proc(1)] && (hot[1] || !req[proc(2)]) -> { emit gnt[proc(1)]; }
                    when req[proc(2)] -> { emit gnt[proc(2)]; } }";
    let report = on_model("audit - --json --load 1", model).json();
    assert_eq!((&report["skew"], &report["ports"][0]["saturated"]), (&json!("1/3"), &json!("1/3")));
    assert_eq!(report["ports"][1]["throughput"]["lower"], "2/3");
}

#[test]
fn a_leadsto_of_a_circuit_whose_runs_all_end_is_undecided() {
    let spec = "model s; processes 2; input req[proc]; output gnt[proc];
        property served for i in proc: req[i] leadsto gnt[i];";
    for engine in ["explicit", "symbolic"] {
        let run = with_spec(&format!("verify tests/circuits/runs_end.aag --engine {engine}"), spec);
        assert!(run.exit == 3 && run.stderr.contains("W1003"), "{}", run.transcript());
    }
}

#[test]
fn a_claim_for_every_value_needs_assumptions_that_every_value_can_meet() {
    let exit = |assumption: &str, claim: &str, values: &str| {
        let model = format!(
            "model m; const K = 2; processes K; schedule interleaved; input go; assume {assumption};
             process n[i] {{ var s: 0..1 = 0; otherwise -> {{ s' = 1; }} }} property p: {claim};"
        );
        on_model(&format!("verify - --for-all {values}"), &model).exit
    };
    let (invariant, progress) =
        ("always forall(p in proc: n[p].s <= 1)", "true leadsto forall(p in proc: n[p].s == 1)");
    assert_eq!([exit("!go", invariant, "K"), exit("!go", progress, "K")], [0, 0]);
    assert_eq!(exit("K <= 2", invariant, "K>=3"), 2);
    assert_eq!(exit("K <= 100", invariant, "K"), 3);
    // A count can say the same without the constant. It is harmless if an idle process adds nothing to it.
    assert_eq!(exit("count(p in proc: n[p].s == 0) <= 100", invariant, "K"), 3);
    assert_eq!(exit("sum(p in proc: 1 - n[p].s) <= 100", invariant, "K"), 3);
    assert_eq!(exit("count(p in proc: !moves(n[p])) <= 100", invariant, "K"), 3);
    assert_eq!(exit("count(p in proc: n[p].s == 1) <= 100", invariant, "K"), 0);
    assert_eq!(exit("count(p in proc: moves(n[p]) && go) == 1", invariant, "K"), 0);
    // Every run ends, from the first value on or only from a large one.
    assert_eq!(exit("exists(p in proc: n[p].s == 0)", progress, "K"), 3);
    assert_eq!(exit("count(p in proc: n[p].s == 1) < 50", progress, "K"), 3);
}

#[test]
fn an_invariant_for_every_value_says_if_every_run_ends() {
    let warns = |assumption: &str| {
        let model = format!(
            "model m; const K = 2; processes K; input go; assume {assumption};
             process n[i] {{ var s: 0..1 = 0; otherwise -> {{ s' = 1; }} }}
             property p: always forall(p in proc: n[p].s <= 1);"
        );
        let run = on_model("verify - --for-all K", &model);
        (run.exit, run.stderr.contains("W1003"))
    };
    assert_eq!([warns("!go && forall(p in proc: n[p].s == 0)"), warns("!go")], [(0, true), (0, false)]);
}

const PRIORITY: &str = "model m; processes 2; input req[proc], ready; output gnt[proc]; var last: proc = proc(1);
    process a { when ready && exists(p in proc: req[p]) -> {
      let winner = argmax(p in proc where req[p]: dist(last, p)); emit gnt[winner]; last' = winner; } }";

#[test]
fn advice_keeps_the_assumptions_and_leaves_the_arbiter_on() {
    let stall = |model: &str| on_model("audit - --json", model).json()["stall"].clone();
    assert_eq!(stall(PRIORITY), json!({"ties": [{"input": "ready", "width": 1, "level": true}], "wait": 1}));
    assert_eq!(stall(&PRIORITY.replace("when ready", "when !ready"))["ties"][0]["level"], false);
    assert_eq!(stall(&format!("{PRIORITY} assume !(ready && past(ready));")), Value::Null);
    assert_eq!(stall(&format!("{PRIORITY} assume !ready || !req[proc(2)];")), Value::Null);
}

#[test]
fn the_engines_give_the_same_advice_and_say_if_a_run_may_not_be_shortest() {
    for design in ["stall_differs.aag", "stuck_run_not_shortest.aag --random coina"] {
        let [explicit, symbolic] = ["explicit", "symbolic"].map(|engine| {
            let line = format!("audit tests/circuits/{design} --json --engine {engine}");
            ptxc(&line.split_whitespace().collect::<Vec<_>>()).json()
        });
        assert_eq!((&explicit["stall"], &explicit["ports"]), (&symbolic["stall"], &symbolic["ports"]));
        let stuck = |report: &Value| {
            let run = report["runs"].as_array().unwrap().iter().find(|run| run["shows"] == "stuck")?;
            run.get("shortest").is_none().then(|| run["steps"].as_array().unwrap().len())
        };
        assert!(stuck(&explicit).is_none() || stuck(&explicit) == stuck(&symbolic), "{design}");
        assert!(stuck(&symbolic).is_some(), "{design}");
    }
}

mod circuits {
    use super::*;

    #[test]
    #[ignore = "needs Yosys"]
    fn no_advice_switches_the_bus_off() {
        let line = "audit tests/circuits/buses/bus_cycle.v --request m_stb --grant !m_stall --hold none --json";
        let run = ptxc(&Vec::from_iter(line.split(' ')));
        assert_eq!((run.exit, &run.json()["stall"], &run.json()["depends_on"]), (1, &Value::Null, &Value::Null));
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_finding_that_an_unread_assumption_might_rule_out_is_undecided() {
        let run = ptxc(&["audit", "tests/circuits/unread_assumption.sv", "--json"]);
        assert_eq!((run.exit, &run.json()["findings"]), (3, &json!([])));
    }
}

use serde_json::json;

use crate::support::{ptxc, ptxc_with_input};

const COINS: &str = "examples/coin_bits.ptx";

/// Two hidden walks whose distributions approach different limits, so that no word reaches the gap.
const CREEPING: &str = "model creeping; processes 2; input ask; output on[proc];
    process walk[i] { var x: bool = false; var asked: bool = false;
      when ask && !asked -> { asked' = true; if x && id(i) == 1 { emit on[i]; } }
      when !asked && id(i) == 1 -> { x' = flip(if x { 999/1000 } else { 1/1000 }); } }";

#[test]
fn each_answer_reads_well() {
    let approx = |epsilon| ptxc(&["check", COINS, "--notion", "approx", "--epsilon", epsilon]);
    let runs = [
        ptxc(&["gap", COINS]),
        ptxc(&["gap", COINS, "--depth", "1"]),
        ptxc(&["gap", "examples/aloha.ptx", "-D", "K=100"]),
        ptxc(&["gap", "examples/polling.ptx", "--group", "Ck", "--start", "uniform"]),
        ptxc(&["gap", "examples/polling.ptx", "--max-states", "0"]),
        approx("1/16"),
        approx("21/256"),
    ];
    insta::assert_snapshot!(runs.map(|run| run.transcript()).join("\n"));
}

#[test]
fn the_witness_reaches_the_lower_bound() {
    let json = ptxc(&["gap", COINS, "--json"]).json();
    assert_eq!((&json["lower"], &json["upper"]), (&json!("21/256"), &json!("21/256")));
    let mut values = ["value", "permuted_value"].map(|field| json["witness"][field].as_str().unwrap());
    values.sort_unstable();
    assert_eq!(values, ["121/256", "25/64"]);
}

#[test]
fn the_whole_group_counts_and_not_only_its_generators() {
    let model = "model m; processes 5; output o[proc]; process a { var done: bool = false;
        when !done -> { done' = true; emit o[weighted(p in proc: min(id(p), 6 - id(p)))]; } }";
    // The rotation changes a chance by 1/9 at most, and its square by 2/9.
    let run =
        ptxc_with_input(&["check", "-", "--group", "Ck", "--notion", "approx", "--epsilon", "1/9", "--json"], model);
    assert_eq!((run.exit, &run.json()["witness"]["shortest"]), (1, &json!(true)));
    assert_eq!(ptxc_with_input(&["gap", "-", "--group", "Ck", "--json"], model).json()["upper"], "2/9");
}

#[test]
fn a_time_limit_leaves_the_best_witness() {
    let run = ptxc_with_input(&["gap", "-", "--json", "--timeout", "1"], CREEPING);
    assert_eq!(run.exit, 3);
    assert!(run.json()["reason"].as_str().unwrap().contains("time limit"));
    assert_eq!(run.json()["witness"].is_object(), run.json()["lower"] != "0");
}

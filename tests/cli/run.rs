//! `run` and `build` on models with moves, named rules and sorts.

use serde_json::json;

use super::support::{Run, ptxc_with_input};

const CACHE: &str = "model cache;
processes 2;
sort Data = 2;
schedule any;
output wrote[proc, Data];
process node[i] {
  var held: Data? = none;
  rule store(d in Data) when held == none -> { held' = d; emit wrote[i, d]; }
  when held != none -> { if flip(1/4) { held' = none; } }
}";

fn on(model: &str, command: &str, flags: &[&str]) -> Run {
    ptxc_with_input(&[&[command, "-"], flags].concat(), model)
}

#[test]
fn build_counts_sorts_and_moves() {
    let json = on(CACHE, "build", &["--json"]).json();
    assert_eq!([&json["states"], &json["moves"], &json["sorts"]], [&json!(9), &json!(6), &json!({ "Data": 2 })]);
    assert!(on(CACHE, "build", &[]).stdout.ends_with("2 processes, 2 in Data, 6 moves, 4 outputs\n"));
}

#[test]
fn a_move_that_is_not_enabled_ends_the_run() {
    let word = "node[2].store( 1 ); node[2].rule2; node[2].store(2)";
    let json = on(CACHE, "run", &["--input", word, "--json"]).json();
    let expected = json!([
        { "outputs": [["wrote[2,1]"], [], []], "probability": "3/4" },
        { "outputs": [["wrote[2,1]"], [], ["wrote[2,2]"]], "probability": "1/4" },
    ]);
    assert_eq!(
        (&json["distribution"], &json["assume_broken"], &json["broken_in_step"]),
        (&expected, &json!("3/4"), &json!(3))
    );
}

#[test]
fn runs_and_mistakes_read_well() {
    let interleaved = "model m; processes 2; schedule interleaved;
        process p[i] { var x: bool = false;
          rule up when !x -> { x' = true; }
          otherwise -> { x' = false; } }";
    let stuck = "node[1].store(2); node[1].store(1); node[2].store(1)";
    let runs = [
        on(CACHE, "run", &["--input", stuck]),
        on(CACHE, "run", &["--input", stuck, "--sample", "1"]),
        on(CACHE, "run", &["--input", stuck, "--trace"]),
        on(interleaved, "run", &["--input", "p[2]; p[2]", "--trace"]),
        on(CACHE, "run", &["--input", "node[1].store(3)"]),
        on(CACHE, "run", &["--input", "store"]),
        on(CACHE, "run", &["--input", "node[1].rule2 node[2].rule2"]),
    ];
    insta::assert_snapshot!(runs.map(|run| run.transcript()).join("\n"));
}

//! What every example says about itself. Adding a file to `examples/` adds a test.

use std::path::Path;

use crate::support::{ptxc, ptxc_with_input};

/// The largest example is shrunk, to keep the test quick.
fn arguments(path: &Path) -> Vec<String> {
    let name = path.file_name().unwrap().to_str().unwrap();
    let smaller = if name == "weighted_ageing.ptx" { &["-D", "CAP=2"][..] } else { &[] };
    [format!("examples/{name}")].into_iter().chain(smaller.iter().map(ToString::to_string)).collect()
}

#[test]
fn each_example_gives_its_output() {
    insta::glob!("../../examples", "*.ptx", |path| {
        let model = arguments(path);
        let transcripts = [&["build"][..], &["check"], &["check", "--notion", "all"]].map(|command| {
            let words: Vec<&str> = command.iter().copied().chain(model.iter().map(String::as_str)).collect();
            format!("$ ptxc {}\n{}", words.join(" "), ptxc(&words).transcript())
        });
        insta::assert_snapshot!(transcripts.join("\n"));
    });
}

/// Only `exact` ⇒ everything and `parikh` ⇒ `expected` hold in general.
#[test]
fn the_examples_separate_the_notions() {
    let notions = ["exact", "parikh", "expected", "qualitative", "approx"];
    let holding = ["hidden_order", "round_robin", "lottery", "glitch"].map(|name| {
        notions.map(|notion| {
            let epsilon = if notion == "approx" { &["--epsilon", "0.01"][..] } else { &[] };
            let exit = ptxc(&[&["check", &format!("examples/{name}.ptx"), "--notion", notion], epsilon].concat()).exit;
            assert!(exit < 2);
            exit == 0
        })
    });
    for (first, second) in (1..5).flat_map(|first| (0..5).map(move |second| (first, second))) {
        let is_implied = first == second || (notions[first], notions[second]) == ("parikh", "expected");
        let is_separated = holding.iter().any(|holds| holds[first] && !holds[second]);
        assert_eq!(is_separated, !is_implied, "{} and {}", notions[first], notions[second]);
    }
}

#[test]
fn the_examples_made_from_parts_do_what_they_say() {
    for name in ["dram", "router", "two_level"] {
        assert_eq!(ptxc(&["verify", &format!("examples/{name}.ptx")]).exit, 0, "{name}");
    }
    let uncapped = ptxc(&["verify", "examples/dram.ptx", "-D", "CAPPED=false", "--property", "no_starvation"]);
    let restless = include_str!("../../examples/two_level.ptx").replace("top.winner == b", "true");
    for run in [uncapped, ptxc_with_input(&["verify", "-"], restless)] {
        assert!(run.stdout.contains("no bound holds"), "{}", run.transcript());
    }
    for (cap, throughput) in [("CAP=0", "2/3"), ("CAP=2", "9/11")] {
        let report = ptxc(&["measure", "examples/dram.ptx", "-D", cap, "--exact", "--json"]).json();
        assert_eq!(report["measures"][0]["results"][0]["least"]["lower"], throughput);
    }
}

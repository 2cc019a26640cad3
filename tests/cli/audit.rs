//! `ptxc audit`. The tests that need Yosys or Chromium are ignored; `.ci/circuits` and `.ci/browser` run them.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

/// Polls three ports with a pointer that has four values.
const WRAP: &str = include_str!("../circuits/wrap.aag");

/// A round robin that moves only when `ready` is high.
const STALLED: &str = "model stalled; const K = 3; processes K;
input req[proc]; input ready; output gnt[proc];
var turn: proc = proc(1);
process arbiter {
  when ready && exists(p in proc: req[p]) -> {
    let winner = argmin(p in proc where req[p]: dist(turn, p));
    emit gnt[winner];
    turn' = next(winner);
  }
}
";

fn audit(text: &str, flags: &str) -> Run {
    ptxc_with_input(&["audit", "-"].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>(), text)
}

fn of_ports(report: &Value, field: &str) -> Value {
    report["ports"].as_array().unwrap().iter().map(|port| port[field].clone()).collect()
}

#[test]
fn a_correct_arbiter_gets_a_short_answer_that_names_the_stall() {
    insta::assert_snapshot!(audit(STALLED, "").transcript());
}

#[test]
fn each_finding_gets_a_sentence_and_a_run() {
    let faulty = "model faulty; processes 3; input req[proc]; output gnt[proc]; var dead: bool = false;
        process arbiter {
          when dead -> {}
          when req[proc(1)] && req[proc(3)] -> { emit gnt[proc(1)]; emit gnt[proc(3)]; dead' = !req[proc(2)]; }
          when exists(p in proc: req[p]) -> { emit gnt[argmin(p in proc where req[p]: id(p))]; }
        }";
    insta::assert_snapshot!(audit(faulty, "--max-overtakes 5").transcript());
}

#[test]
fn a_circuit_is_audited_with_no_flags_and_alike_by_each_engine() {
    insta::assert_snapshot!(audit(WRAP, "--load 1/4").transcript());
    for engine in ["explicit", "symbolic"] {
        let report = audit(WRAP, &format!("--json --engine {engine}")).json();
        assert_eq!((&report["findings"], &report["skew"]), (&json!(["unequal"]), &json!("1/3")));
        assert_eq!(report["skew_set"], json!(["req[0]", "req[1]"]));
        assert_eq!(of_ports(&report, "wait"), json!([2, 3, 3]));
        assert_eq!(of_ports(&report, "saturated"), json!(["1/2", "1/4", "1/4"]));
    }
}

#[test]
fn the_exit_status_follows_limits_and_allowances() {
    let exits = ["", "--allow unequal", "--allow unequal --max-wait 3", "--allow unequal --max-wait 2"];
    assert_eq!(exits.map(|flags| audit(WRAP, flags).exit), [1, 0, 0, 1]);
    assert_eq!(["--max-overtakes 2", "--max-overtakes 1"].map(|flags| audit(STALLED, flags).exit), [0, 1]);
    assert_eq!(["--load 0", "--load 3/2", "--allow unfair"].map(|flags| audit(WRAP, flags).exit), [2; 3]);
    assert!(audit(WRAP, "--allow unequal").stdout.contains("no other findings: no port waits more than 3 steps.\n"));
}

#[test]
fn what_is_decided_is_printed_although_a_part_is_not() {
    let run = audit(STALLED, "--load 1/2 --max-states 8 --json");
    let report = run.json();
    assert_eq!((run.exit, of_ports(&report, "saturated")), (3, json!(["1/6", "1/6", "1/6"])));
    let parts = report["undecided"].as_array().unwrap();
    assert!(parts.iter().any(|gap| gap["part"] == "mean_wait" && gap["reason"].to_string().contains("--max-states")));
    assert!(report["ports"][0].get("mean_wait").is_none());
}

#[test]
fn a_set_that_would_break_an_assumption_is_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("apart.ptx");
    let cases = [
        ("!req[proc(1)]", 0, "Shares leave out 3 sets"),
        (
            "!req[proc(1)] && (past(req[proc(2)]) || !req[proc(3)])",
            3,
            "undecided: `skew`, since the assumptions let no set",
        ),
    ];
    for (assumption, exit, sentence) in cases {
        let spec = format!("model apart; processes 3; input req[proc]; output gnt[proc]; assume {assumption};");
        fs::write(&path, spec).unwrap();
        for engine in ["explicit", "symbolic"] {
            let run = ptxc_with_input(&["audit", "-", "--spec", path.to_str().unwrap(), "--engine", engine], WRAP);
            assert!(run.stdout.contains(sentence), "{}", run.transcript());
            assert!(run.stdout.contains("\n  0     0  ") && run.exit == exit, "{}", run.transcript());
        }
    }
}

#[test]
fn doubt_about_the_ports_is_an_error() {
    let errors = [
        audit("model m; processes 2; input a[proc]; input b[proc]; output gnt[proc];", ""),
        audit(STALLED, "--grant gnts"),
        ptxc(&["audit", "examples/semaphore.ptx"]),
    ];
    let last_error = |run: Run| run.transcript().split_at(run.stderr.find("error[").unwrap()).1.to_owned();
    insta::assert_snapshot!(errors.map(last_error).concat());
}

#[test]
fn runs_are_written_as_waveforms() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.vcd");
    ptxc_with_input(&["audit", "-", "--vcd", path.to_str().unwrap()], WRAP);
    let waveform = fs::read_to_string(path).unwrap();
    assert!(waveform.contains("$scope module unequal") && waveform.contains("$scope module wait"));
}

const HOSTILE: [&str; 3] = ["<script>alert(1)</script>", "\"><img/src=x/onerror=alert(2)>", "</svg><b>`&amp`"];

fn hostile_page(path: &Path) -> String {
    let [request, grant, latch] = HOSTILE;
    let circuit = WRAP.replace("req", request).replace("gnt", grant).replace("turn", latch);
    let flags = ["audit", "-", "--request", request, "--grant", grant, "--html", path.to_str().unwrap()];
    let run = ptxc_with_input(&flags, circuit);
    assert_eq!(run.exit, 1, "{}", run.transcript());
    fs::read_to_string(path).unwrap()
}

fn assert_is_harmless(page: &str) {
    assert!(page.contains("&lt;script&gt;alert(1)&lt;/script&gt;[0]") && page.contains("&lt;/svg&gt;&lt;b&gt;"));
    for forbidden in ["<script", "<img", "<b>", "<link", "href", "url(", "@import", "http:", "https:"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    // One curve and two waveforms.
    assert_eq!([page.matches("<svg").count(), page.matches("</svg>").count()], [3, 3]);
}

#[test]
fn the_page_loads_nothing_and_names_stay_text() {
    assert_is_harmless(&hostile_page(&tempfile::tempdir().unwrap().path().join("audit.html")));
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_reads_the_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("audit.html");
    hostile_page(&path);
    let profile = format!("--user-data-dir={}", folder.path().join("profile").display());
    let flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom", &profile];
    let output = Command::new("chromium").args(flags).arg(&path).output().unwrap();
    assert_is_harmless(&String::from_utf8(output.stdout).unwrap());
}

mod circuits {
    use super::*;

    #[test]
    #[ignore = "needs Yosys"]
    fn each_example_has_the_findings_that_it_claims() {
        for (arguments, findings) in [
            ("wrapping_pointer.v", &["unequal"][..]),
            ("rotating_pointer.v", &["unequal"]),
            ("round_robin.v -D N=8", &[]),
            ("shared_bus.v", &["starvation", "unequal"]),
            ("shared_bus.v -D PARK=0", &[]),
            ("matrix.sv", &[]),
            ("lottery.v --random noise --index winner:valid", &["unequal"]),
        ] {
            let run = ptxc(&format!("audit --json examples/verilog/{arguments}").split(' ').collect::<Vec<_>>());
            assert_eq!(run.json()["findings"], json!(findings), "{arguments}: {}", run.stderr);
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn the_suggested_tie_gives_the_promised_bound() {
        let bus = ["audit", "examples/verilog/shared_bus.v", "-D", "PARK=0"];
        assert!(ptxc(&bus).stdout.contains("with `--tie done=1`, no port waits more than 3 steps"));
        let tied = ptxc(&[&bus[..], &["--tie", "done=1", "--json"]].concat());
        assert_eq!(of_ports(&tied.json(), "wait"), json!([3, 3, 3, 3]));
    }
}

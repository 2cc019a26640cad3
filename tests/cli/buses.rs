//! `ptxc audit` on ports that are conditions, and on the arbiters inside a design.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

/// Its grant is an offer, and with `BUG` it moves on whether or not that is taken.
const OFFER: &str = "model offer; const BUG = false; processes 3;
input req[proc]; input take; output gnt[proc];
var turn: proc = proc(1);
process arbiter {
  when exists(p in proc: req[p]) -> {
    let winner = argmin(p in proc where req[p]: dist(turn, p));
    emit gnt[winner];
    if take || BUG { turn' = next(winner); }
  }
}
";

/// A value with spaces follows a `=`, and has `__` for each.
fn words(line: &str) -> Vec<String> {
    line.split(' ').map(|word| if word.starts_with("--") { word.replace("__", " ") } else { word.to_owned() }).collect()
}

fn audit(line: &str) -> Run {
    let words = words(&format!("audit {line}"));
    ptxc(&Vec::from_iter(words.iter().map(String::as_str)))
}

fn offer(flags: &[&str]) -> Run {
    ptxc_with_input(&[&["audit", "-"], flags].concat(), OFFER)
}

#[test]
fn a_model_has_the_same_conditions_in_every_engine() {
    for engine in ["explicit", "symbolic"] {
        let findings =
            |flags: &[&str]| offer(&[flags, &["--json", "--engine", engine]].concat()).json()["findings"].clone();
        assert_eq!(findings(&[]), json!([]));
        assert_eq!(findings(&["-D", "BUG=true"]), json!(["starvation"]));
        assert_eq!(findings(&["-D", "BUG=true", "--assume", "take"]), json!([]));
        assert_eq!(findings(&["--hold", "req"]), json!(["interrupted"]));
        assert_eq!(findings(&["--sink", "take"]), json!(["unbalanced"]));
        assert_eq!(findings(&["--shares", "2,1,1"]), json!(["unequal"]));
    }
}

#[test]
fn an_offer_is_never_passed_in_silence_and_no_tie_hides_its_starvation() {
    assert!(offer(&["--grant", "gnt"]).stdout.contains("`--grant 'gnt && take'` counts transfers"));
    let report = offer(&["-D", "BUG=true", "--json"]).json();
    assert_eq!((&report["stall"], &report["depends_on"]), (&Value::Null, &json!(["take"])));
    assert!(report["runs"][0]["cause"].as_array().unwrap().contains(&json!("take")));
}

#[test]
fn the_sort_of_an_axis_can_be_the_target() {
    let report = audit("tests/circuits/buses/two_axes.ptx -D G=2 -D S=3 --target Grp --json").json();
    assert_eq!((&report["findings"], &report["ports"][5]["overtakes"]), (&json!([]), &json!(2)));
}

#[test]
fn a_bad_condition_is_explained() {
    let flags: [&[&str]; 8] = [
        &["--grant", "gnt &&"],
        &["--grant", "gnt && tak"],
        &["--hold", "gnt"],
        &["--last", "req[1]"],
        &["--last", "take", "--grant", "gnt", "--assume", "!take"],
        &["--assume", "req && gnt"],
        &["--assume", "req", "--load", "1/2"],
        &["--shares", "1,2"],
    ];
    insta::assert_snapshot!(flags.map(|flags| offer(flags).transcript()).concat());
}

mod circuits {
    use super::*;

    #[test]
    #[ignore = "needs Yosys"]
    fn each_fault_is_told_from_its_mended_design() {
        for (line, faulty, findings) in [
            ("examples/verilog/offer.v -D BUG=", 1, &["starvation"][..]),
            ("examples/verilog/tenure.v --hold req -D FIXED=", 0, &["starvation", "unequal"]),
            ("examples/verilog/packet_lock.v -D FIXED=", 0, &["starvation", "unequal"]),
            ("tests/circuits/buses/two_sinks.v -D FIXED=", 0, &["starvation", "unequal"]),
            ("tests/circuits/buses/stolen_grant.v --hold req -D FIXED=", 0, &["interrupted"]),
            ("tests/circuits/buses/phantom.v -D FIXED=", 0, &["unbalanced"]),
            ("tests/circuits/buses/flushed.v -D FIXED=", 0, &["unequal"]),
            ("tests/circuits/buses/weights.v --shares 3,1 -D BUG=", 1, &["unequal"]),
            ("tests/circuits/buses/idle_lockup.v --allow unequal -D FIXED=", 0, &["blocked", "unequal"]),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let (bench, program) = (folder.path().join("bench.v"), folder.path().join("bench"));
            let run = audit(&format!("--json --testbench {} {line}{faulty}", bench.display()));
            assert_eq!((run.exit, &run.json()["findings"]), (1, &json!(findings)), "{line}: {}", run.stderr);
            assert_eq!(audit(&format!("{line}{}", 1 - faulty)).exit, 0, "{line}");

            let (text, parameter) =
                (std::fs::read_to_string(&bench).unwrap(), line.rsplit(' ').next().unwrap().replace('=', "("));
            for (value, verdict) in [(faulty, "FAIL"), (1 - faulty, "PASS")] {
                std::fs::write(&bench, text.replace(&format!("{parameter}{faulty})"), &format!("{parameter}{value})")))
                    .unwrap();
                let mut compile = Command::new("iverilog");
                compile
                    .args(["-g2012", "-DREGRESSION", "-o"])
                    .args([&program, &bench])
                    .arg(line.split(' ').next().unwrap());
                assert!(compile.status().unwrap().success(), "{line}");
                let output = Command::new("vvp").arg(&program).output().unwrap();
                let said = String::from_utf8(output.stdout).unwrap();
                assert!(
                    said.contains(verdict) && output.status.success() == (verdict == "PASS"),
                    "{line}{value}: {said}"
                );
            }
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn ordinary_buses_need_no_flags() {
        for (line, findings) in [
            ("bus_cycle.v", &[][..]),
            ("two_resets.v", &[]),
            ("in_turn.v --assume=take__=>__have", &["blocked"]),
            ("idle_forgets.v --load 1/4", &["biased"]),
        ] {
            let run = audit(&format!("--json tests/circuits/buses/{line}"));
            assert_eq!(run.json()["findings"], json!(findings), "{line}: {}", run.stderr);
        }
        let report = audit("tests/circuits/buses/channels.v --json").json();
        let summary = |it: &Value| json!([it["channel"], it["reading"][0]["value"], it["findings"]]);
        let channels: Value = report["arbiters"].as_array().unwrap().iter().map(summary).collect();
        assert_eq!(
            channels,
            json!([["aw", "s_awvalid && s_wvalid", ["starvation", "unequal"]], ["ar", "s_arvalid", []]])
        );
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn slang_gives_the_members_of_a_struct_their_names() {
        for flags in ["", " --request ask.valid --grant answer.ready"] {
            let report = audit(&format!("tests/circuits/buses/record.sv --json{flags}")).json();
            assert_eq!((&report["findings"], &report["ports"][1]["request"]), (&json!([]), &json!("ask[1].valid")));
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn the_arbiters_of_a_design_are_found_with_their_constants() {
        let report = audit("examples/verilog/soc.v --all --json").json();
        let lines: Value =
            report["arbiters"].as_array().unwrap().iter().map(|it| json!([it["instances"], it["findings"]])).collect();
        assert_eq!(lines, json!([[["left.arb", "right.arb"], []], [["memory"], ["unequal"]]]));
        assert_eq!(
            ["left.arb", "memory", "left.arbs"]
                .map(|path| audit(&format!("examples/verilog/soc.v --instance {path}")).exit),
            [0, 1, 2]
        );
        assert_eq!(audit("examples/verilog/soc.v --top pick").exit, 1, "`hurry` is free there");
    }
}

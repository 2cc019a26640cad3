//! The symmetry commands on sorts, on moves, from a steady start, and on circuits with too many states to list.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

/// Each port of one sort is served by the next of the other, so only turning both together preserves it.
const DIAGONAL: &str = "model diagonal; processes 3; sort Out = 3; input ask[proc]; output send[Out];
    process wire { otherwise -> { for p in proc where ask[p] { emit send[Out(id(p))]; emit send[next(Out(id(p)))]; } } }";

const LOCK: &str = "model lock; processes 2; schedule any; output took[proc]; var free: bool = true;
    process user[i] { rule take when free -> { free' = false; emit took[i]; } }";

fn run(line: &str, model: &str) -> Run {
    ptxc_with_input(&line.split(' ').collect::<Vec<_>>(), model)
}

fn answer(line: &str, model: &str) -> Value {
    run(&format!("{line} --json"), model).json()
}

/// Each port is answered a cycle after it asks, except that port 0 is served while the circuit starts up. With `biased`,
/// the last port is answered a cycle late.
fn registers(ports: usize, biased: bool) -> String {
    let (latch, gate) = (|n: usize| 2 * (ports + 1 + n), |n: usize| 2 * (2 * ports + 3 + n));
    let (up, late) = (latch(ports), latch(ports + 1));
    let mut text = format!("aag {} {ports} {} {ports} {ports}\n", 3 * ports + 2, ports + 2);
    (1..=ports).for_each(|port| writeln!(text, "{}", 2 * port).unwrap());
    (0..ports).for_each(|port| writeln!(text, "{} {}", latch(port), 2 * port + 2).unwrap());
    let [to_up, to_late] = if biased { [1, latch(ports - 1)] } else { [late, 1] };
    writeln!(text, "{up} {to_up}\n{late} {to_late}").unwrap();
    (0..ports).for_each(|port| writeln!(text, "{}", gate(port) + usize::from(port == 0)).unwrap());
    for port in 0..ports {
        let held = if biased && port + 1 == ports { late } else { latch(port) };
        writeln!(text, "{} {up} {}", gate(port), held + usize::from(port == 0)).unwrap();
    }
    (0..ports)
        .for_each(|port| writeln!(text, "i{port} req[{port}]\nl{port} held[{port}]\no{port} gnt[{port}]").unwrap());
    text + &format!("l{ports} up\nl{} late\n", ports + 1)
}

#[test]
fn sorts_read_well() {
    let runs = [
        ptxc(&["group", "examples/islip.ptx"]),
        ptxc(&["check", "examples/islip.ptx", "--group", "Ck x Sk"]),
        run("group -", DIAGONAL),
        run("check - --group 1xCk", DIAGONAL),
        run("check - --group Skx1x1", DIAGONAL),
    ];
    insta::assert_snapshot!(runs.map(|run| run.transcript()).join("\n"));
}

#[test]
fn the_largest_group_need_not_be_a_product() {
    for notion in ["exact", "parikh", "expected", "qualitative"] {
        let group = &answer(&format!("group - --notion {notion}"), DIAGONAL)["group"];
        assert_eq!((&group["order"], &group["sorts"]), (&json!("6"), &json!([{"name": "Out", "orbits": [[1, 2, 3]]}])));
    }
    assert_eq!(answer("gap - --group (1,2,3)Out(1,2,3)", DIAGONAL)["upper"], "0");
    assert_eq!(answer("gap - --group Ck", DIAGONAL)["lower"], "1");
}

#[test]
fn sorts_and_steady_starts_have_certificates() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("certificate.json");
    let circuit = registers(2, false);
    let cases = [
        ("--group (1,2,3)Out(1,2,3)", DIAGONAL, "symmetric"),
        ("--group Sk", DIAGONAL, "asymmetric"),
        ("--start steady", &circuit, "symmetric"),
        ("--start uniform", &circuit, "asymmetric"),
        ("--group Sk", LOCK, "symmetric"),
    ];
    for (question, model, verdict) in cases {
        run(&format!("check - {question} --certificate {}", path.display()), model);
        let certificate: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let rechecked = answer(&format!("recheck - {}", path.display()), model);
        assert_eq!((&certificate["version"], &rechecked["claim"]["verdict"]), (&json!(3), &json!(verdict)));
    }
}

#[test]
fn exports_hold_only_enabled_moves() {
    let exports = ["ir", "prism", "drn"].map(|format| run(&format!("build - --emit {format}"), LOCK).stdout);
    insta::assert_snapshot!(exports.join("\n"));
    assert!(!run("build - --emit dot", LOCK).stdout.contains("s0"));
}

#[test]
fn a_start_up_phase_counts_only_from_a_uniform_start() {
    let circuit = registers(2, false);
    let runs = ["uniform", "steady"].map(|start| run(&format!("check - --start {start}"), &circuit));
    insta::assert_snapshot!(runs.map(|run| run.transcript()).join("\n"));
}

#[test]
fn a_witness_comes_with_its_way_from_reset() {
    let folder = tempfile::tempdir().unwrap();
    let (path, circuit) = (folder.path().join("witness.vcd"), registers(2, true));
    for engine in ["explicit", "symbolic"] {
        let line = format!("check - --start steady --engine {engine} --vcd {}", path.display());
        let witness = &answer(&line, &circuit)["witness"];
        for side in ["from_reset", "permuted_from_reset"] {
            let (steps, prefix) =
                (witness[side]["steps"].as_array().unwrap(), witness[side]["prefix"].as_u64().unwrap());
            assert_eq!((steps.len() as u64 - prefix, &steps[0]["state"]["up"]), (2, &json!("0")), "{witness}");
        }
        assert!(std::fs::read_to_string(&path).unwrap().contains("way_from_reset"));
    }
}

#[test]
fn circuits_with_too_many_states_to_list_are_decided() {
    let (fair, biased) = (registers(40, false), registers(40, true));
    assert_eq!(answer("check - --start steady --explore", &fair)["method"], "decision diagrams");
    let witness = &answer("check - --start steady", &biased)["witness"];
    let values = BTreeSet::from([&witness["value"], &witness["permuted_value"]].map(|value| value.as_str().unwrap()));
    assert_eq!(values, BTreeSet::from(["0", &format!("1/{}", 1u64 << 41)]));
    assert_eq!(answer("group - --start steady --engine symbolic", &registers(6, true))["group"]["order"], "120");
}

#[test]
fn the_rechecker_is_quick_or_stops() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("certificate.json");
    let recheck = |model: &str| answer(&format!("recheck - {} --max-memory 200M", path.display()), model);
    let counter = "model counter; processes 2; output tick[proc]; var n: 0..2000 = 0;
        process clock { when n < 2000 -> { n' = n + 1; } otherwise -> { n' = 0; for p in proc { emit tick[p]; } } }";
    run(&format!("check - --start uniform --certificate {}", path.display()), counter);
    assert_eq!(recheck(counter)["verdict"], "confirmed");

    let first = "model first; processes 20000; output on[proc]; process a { otherwise -> { emit on[proc(1)]; } }";
    run(&format!("check - --group Ck --certificate {}", path.display()), first);
    assert_eq!(recheck(first)["verdict"], "confirmed");
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, text.replace("\"generators\":[", "\"generators\":[\"(1 3)(2 4)\",")).unwrap();
    assert!(recheck(first)["reason"].as_str().unwrap().contains("memory limit"));
    std::fs::write(&path, text.replace("\"value\":\"", &format!("\"value\":\"1/{}", "7".repeat(3_000_000)))).unwrap();
    assert!(recheck(first)["reason"].as_str().unwrap().contains("digits"));
}

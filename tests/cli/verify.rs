use serde_json::{Value, json};

use crate::support::{ptxc, ptxc_with_input};

/// `examples/lru.ptx` with clients that hold a request until it is granted.
fn patient_lru(properties: &str) -> String {
    let held = "assume forall(p in proc: past(req[p] && !grant[p]) => req[p]);";
    format!("{}\n{held}\n{properties}\n", include_str!("../../examples/lru.ptx"))
}

fn verdicts(report: &Value) -> Vec<&str> {
    report["properties"].as_array().unwrap().iter().map(|property| property["verdict"].as_str().unwrap()).collect()
}

#[test]
fn each_kind_of_counterexample_reads_well() {
    let mut transcripts = [
        &["verify", "examples/ageing.ptx"][..],
        &["verify", "examples/semaphore.ptx"],
        &["verify", "examples/polling.ptx"],
        &["verify", "examples/call_forwarding.ptx"],
    ]
    .map(|args| format!("$ {}\n{}", args.join(" "), ptxc(args).transcript()))
    .to_vec();
    let model = patient_lru(
        "property in_order for i in proc, j in proc: req[i] && !req[j] leadsto grant[i] before grant[j];
         property both: reachable count(p in proc: grant[p]) == 2;
         property asked for i in proc: true leadsto grant[i] within 5000;",
    );
    transcripts.push(ptxc_with_input(&["verify", "-"], model).transcript());
    insta::assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn empty_successes_and_mistakes_are_explained() {
    let of = |text: &str| ptxc_with_input(&["verify", "-"], format!("model m;\nprocesses 2;\n{text}\n")).transcript();
    let transcripts = [
        of("input a;\nassume !a;\nproperty p: a leadsto false;"),
        of("assume !past(true);\nproperty p: true leadsto false;"),
        of("property p for i in proc where i != i: always false;"),
        of(""),
        of("var owner: proc? = none;\ninput req[proc];\nproperty p: always req[owner];"),
        ptxc(&["verify", "examples/semaphore.ptx", "--property", "mutx"]).transcript(),
        ptxc(&["verify", "examples/filter_lock.ptx", "--max-states", "10"]).transcript(),
    ];
    insta::assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn verdicts_do_not_depend_on_the_reduction_or_the_threads() {
    for example in ["aloha", "filter_lock", "herman", "itai_rodeh", "mesi", "pim", "rotating", "semaphore"] {
        let path = format!("examples/{example}.ptx");
        let run = |reduce, threads| ptxc(&["verify", &path, "--json", "--reduce", reduce, "--threads", threads]).json();
        let reduced = run("symmetry", "1");
        assert_eq!(reduced, run("symmetry", "3"));
        assert_eq!(verdicts(&reduced), verdicts(&run("none", "2")));
        assert_eq!(verdicts(&reduced).contains(&"fails"), example == "semaphore");
    }
}

#[test]
fn symmetry_saves_cases_and_states() {
    let work = |path, processes, property, reduce| {
        let args = ["verify", path, "-D", processes, "--property", property, "--reduce", reduce, "--json"];
        let report = ptxc(&args).json();
        ["cases", "cases_checked", "states"].map(|count| report["properties"][0][count].as_u64().unwrap())
    };
    assert_eq!(work("examples/call_forwarding.ptx", "K=3", "forwarded", "symmetry"), [18, 3, 486]);
    assert_eq!(work("examples/call_forwarding.ptx", "K=3", "forwarded", "none"), [18, 18, 18 * 162]);
    assert_eq!(work("examples/semaphore.ptx", "K=100", "mutex", "symmetry"), [1, 1, 201]);
    assert_eq!(work("examples/rotating.ptx", "K=5", "exclusive", "symmetry"), [20, 4, 1]);
}

#[test]
fn a_held_request_is_served_in_time() {
    let model = patient_lru("property soon for i in proc: req[i] leadsto grant[i] within 9;");
    let run = ptxc_with_input(&["verify", "-", "-D", "K=4", "--json"], model);
    assert_eq!((run.exit, &run.json()["properties"][0]["least_bound"]), (0, &json!(3)));
}

#[test]
fn json_gives_the_run_and_the_trap() {
    let run = ptxc(&["verify", "examples/polling.ptx", "-D", "K=2", "--property", "served", "--json"]);
    let (report, turn) = (run.json(), |turn: &str| json!({ "arbiter.turn": turn }));
    let (property, step) = (&report["properties"][0], &report["properties"][0]["witness"]["steps"][0]);
    assert_eq!((run.exit, &property["binding"]), (1, &json!({ "i": "2" })));
    assert_eq!((&step["state"], &step["inputs"], &step["outputs"]), (&turn("1"), &json!(["req[2]"]), &json!([])));
    let trap = json!([{ "state": turn("2"), "inputs": [[]] }, { "state": turn("1"), "inputs": [[]] }]);
    assert_eq!(property["witness"]["trap"], trap);
}

#[test]
fn a_counterexample_is_saved_as_a_waveform() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.vcd");
    let save =
        |property| ptxc(&["verify", "examples/ageing.ptx", "--property", property, "--vcd", path.to_str().unwrap()]);
    assert!(save("soon").stderr.contains("was not written") && !path.exists());
    assert_eq!(save("too_soon").exit, 1);
    let header = vcd::Parser::new(&std::fs::read(&path).unwrap()[..]).parse_header().unwrap();
    for name in ["req", "grant", "age"] {
        assert!(header.find_var(&["ptxc", "too_soon", name]).is_some(), "{name}");
    }
}

/// Each takes its own lock and then the next one, so all can end up waiting.
const DINERS: &str = "model diners;
processes 2;
schedule any;
output eats[proc];
var lock[proc]: proc? = none;
process diner[i] {
  var held: 0..2 = 0;
  rule first when held == 0 && lock[i] == none -> { lock[i]' = i; held' = 1; }
  rule second when held == 1 && lock[next(i)] == none -> { lock[next(i)]' = i; held' = 2; }
  when held == 2 -> { emit eats[i]; lock[i]' = none; lock[next(i)]' = none; held' = 0; }
}
";

#[test]
fn runs_name_their_moves_and_deadlocks_are_mentioned() {
    let of = |claim: &str| ptxc_with_input(&["verify", "-"], format!("{DINERS}property p{claim};\n")).transcript();
    let transcripts = [
        of(" for i in proc: reachable eats[i]"),
        of(": always !deadlocked()"),
        of(": true leadsto exists(p in proc: eats[p])"),
        ptxc(&["verify", "examples/german.ptx", "--property", "taken_up"]).transcript(),
        ptxc(&["verify", "examples/german.ptx", "-D", "BUG=true", "--property", "coherent"]).transcript(),
    ];
    insta::assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn every_sort_takes_part_in_the_reduction() {
    let states = |property, reduce| {
        let args = ["verify", "examples/german.ptx", "--property", property, "--reduce", reduce, "--json"];
        ptxc(&args).json()["properties"][0]["states"].as_u64().unwrap()
    };
    // Rumur counts the same.
    assert_eq!([states("fresh", "none"), states("fresh", "auto"), states("coherent", "auto")], [3390, 852, 852]);
}

#[test]
fn doubtful_successes_say_so() {
    let hidden = "model hidden; processes 3; input req[proc]; output grant[proc];
process a { var t: proc = proc(1); otherwise -> { t' = next(t); for p in proc where req[p] { emit grant[p]; } } }
process b { var z: bool = false; when req[proc(1)] -> { z' = !z; } }
property served for i in proc: req[i] leadsto grant[i];
";
    let forced = "model forced; processes 2; schedule interleaved; input leave;
def free = forall(p in proc: n[p].pc != 2);
assume forall(p in proc: moves(n[p]) => n[p].pc != 1 || free);
process n[i] { var pc: 0..2 = 0; when pc < 2 -> { pc' = pc + 1; } when leave -> { pc' = 0; } }
property progress: exists(p in proc: n[p].pc == 1) leadsto free;
";
    let uncounted = "model many; processes 1; property p for a in 0..99999, b in 0..99999: always a + b >= 0;";
    let of = |text| ptxc_with_input(&["verify", "-"], text).transcript();
    insta::assert_snapshot!([hidden, forced, uncounted].map(of).join("\n"));
    let json = |text| ptxc_with_input(&["verify", "-", "--json"], text).json();
    assert_ne!(json(hidden)["properties"][0]["error_bound"], "0");
    assert_eq!(json(forced)["warnings"][0]["code"], "W1005");
}

/// Runs a command on a 3-port arbiter whose pointer runs on to 3, with this specification.
fn specified(command: &[&str], items: &str) -> crate::support::Run {
    let text = format!("model spec;\nprocesses 3;\ninput req[proc];\noutput gnt[proc];\n{items}\n");
    ptxc_with_input(&[command, &["tests/circuits/wrap.aag", "--spec", "-"]].concat(), text)
}

const HELD: &str = "assume forall(p in proc: past(req[p] && !gnt[p]) => req[p]);";

#[test]
fn a_circuit_is_held_to_its_specification() {
    let served = "property served for i in proc: req[i] leadsto gnt[i];";
    let transcripts = [
        specified(
            &["verify"],
            &format!("{HELD}\n{served}\nproperty soon for i in proc: req[i] leadsto gnt[i] within 2;"),
        ),
        specified(&["verify"], served),
        specified(&["verify"], "var seen: bool = false;"),
        specified(&["verify"], "property p: always !deadlocked();"),
        specified(&["verify"], "output busy;"),
        ptxc(&["verify", "examples/aloha.ptx", "--spec", "examples/verilog/served.ptx"]),
        ptxc(&["verify", "tests/circuits/wrap.aag"]),
    ];
    insta::assert_snapshot!(transcripts.map(|run| run.transcript()).join("\n"));
}

#[test]
fn the_symmetry_commands_keep_to_the_assumptions_of_a_specification() {
    let silent = "assume !exists(p in proc: req[p]);";
    assert_eq!([specified(&["check"], "").exit, specified(&["check"], silent).exit], [1, 0]);
    assert_eq!(specified(&["group", "--json"], silent).json()["group"]["order"], "6");
    let gap = |items| specified(&["gap", "--json"], items).json()["upper"].clone();
    assert_eq!([gap(""), gap(silent)], ["1", "0"]);
}

#[test]
fn a_circuit_alone_is_held_to_its_bad_states_under_its_constraints() {
    // `seen` is set once `go` has been true, and `late` after the first step.
    let of = |constraint: &str| {
        let names = "i0 go\nl0 seen\nl1 late\nb0 never_seen\n";
        let text = format!("aag 4 1 2 0 1 1 1\n2\n4 9\n6 1\n4\n{constraint}\n8 5 3\n{names}");
        ptxc_with_input(&["verify", "-"], text)
    };
    let [always, not_go, not_late] = ["1", "3", "7"];
    let runs = [always, not_go, not_late].map(of);
    assert_eq!(runs.each_ref().map(|run| run.exit), [1, 0, 0]);
    insta::assert_snapshot!(runs.map(|run| run.transcript()).join("\n"));
}

#[test]
fn the_waveform_of_a_trap_goes_round_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.vcd");
    let args = ["verify", "examples/polling.ptx", "-D", "K=2", "--property", "served", "--vcd", path.to_str().unwrap()];
    assert_eq!(ptxc(&args).exit, 1);
    let bytes = std::fs::read(&path).unwrap();
    let mut parser = vcd::Parser::new(&bytes[..]);
    let repeats = parser.parse_header().unwrap().find_var(&["ptxc", "served", "repeats"]).unwrap().code;
    let (mut time, mut loop_start) = (0, None);
    for command in parser.map(Result::unwrap) {
        match command {
            vcd::Command::Timestamp(now) => time = now,
            vcd::Command::ChangeScalar(code, vcd::Value::V1) if code == repeats => loop_start = Some(time),
            _ => {}
        }
    }
    assert_eq!((loop_start, time), (Some(10), 30));
}

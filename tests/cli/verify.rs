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
    assert_eq!(work("examples/rotating.ptx", "K=5", "exclusive", "symmetry"), [20, 4, 20]);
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

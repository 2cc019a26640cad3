use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

/// A stored certificate of each kind, its example, and the question that it answers.
const STORED: [(&str, &str, &[&str]); 8] = [
    ("bisimulation", "round_robin", &["--group", "Ck"]),
    ("basis", "early_late", &[]),
    ("uniform", "polling", &["--group", "Ck", "--start", "uniform"]),
    ("exact", "round_robin", &[]),
    ("parikh", "round_robin", &["--notion", "parikh"]),
    ("expected", "lottery", &["--notion", "expected"]),
    ("qualitative", "glitch", &["--notion", "qualitative"]),
    ("approx", "coin_bits", &["--notion", "approx", "--epsilon", "1/16"]),
];

fn example(name: &str) -> String {
    format!("examples/{name}.ptx")
}

/// The model's path and the text.
fn stored(kind: &str) -> (String, String) {
    let model = STORED.iter().find(|stored| stored.0 == kind).unwrap().1;
    let path = format!("{}/tests/certificates/{kind}.json", env!("CARGO_MANIFEST_DIR"));
    (example(model), std::fs::read_to_string(path).unwrap())
}

fn recheck(model: &str, certificate: &str) -> Run {
    ptxc_with_input(&["recheck", model, "-"], certificate)
}

/// Runs `check`, and gives what it wrote.
fn write(arguments: &[&str]) -> (Run, Option<String>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("certificate.json");
    let run = ptxc(&[&["check", "--certificate", path.to_str().unwrap()], arguments].concat());
    (run, std::fs::read_to_string(path).ok())
}

#[test]
fn certificates_of_version_1_are_still_confirmed() {
    let transcripts = STORED.map(|(kind, ..)| {
        let (model, text) = stored(kind);
        let run = recheck(&model, &text);
        assert_eq!(run.exit, 0, "{kind}");
        assert_eq!(recheck(&model, &format!("\u{feff}{}", text.replace('\n', "\r\n"))).stdout, run.stdout);
        run.transcript()
    });
    insta::assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn what_check_writes_is_confirmed() {
    let more: [(&str, &[&str]); 6] = [
        ("filter_lock", &[]),
        ("ageing", &["--notion", "parikh", "--group", "Ak"]),
        ("two_banks", &["--group", "(1 2), (1 3)(2 4)", "--depth", "2"]),
        ("herman", &["--depth", "3", "--start", "uniform"]),
        ("lru", &["--notion", "approx", "--epsilon", "0"]),
        ("polling", &["--group", "()"]),
    ];
    for (name, question) in STORED.map(|(_, name, question)| (name, question)).into_iter().chain(more) {
        let (check, text) = write(&[&[example(name).as_str(), "--json"], question].concat());
        let run = ptxc_with_input(&["recheck", &example(name), "-", "--json"], text.unwrap());
        assert_eq!((run.exit, &run.json()["claim"]["verdict"]), (0, &check.json()["verdict"]), "{name} {question:?}");
    }
}

#[test]
fn constants_are_part_of_the_model() {
    let model = example("lru");
    let text = write(&[&model, "-D", "K=4"]).1.unwrap();
    assert_eq!(ptxc_with_input(&["recheck", &model, "-", "-D", "K=4"], &text).exit, 0);
    assert_eq!(ptxc_with_input(&["recheck", &model, "-D", "K=4", "-"], &text).exit, 0);
    assert_eq!(ptxc(&["recheck", &model, "-D", "K=4"]).exit, 2);
    let unfair = ptxc_with_input(&["recheck", &model, "-", "-D", "K=4", "-D", "RANDOM_START=false"], &text);
    insta::assert_snapshot!(recheck(&model, &text).transcript() + &unfair.transcript());
}

#[test]
fn no_file_is_written_where_no_form_applies() {
    let questions: [&[&str]; 3] = [
        &["examples/hidden_order.ptx", "--notion", "parikh"],
        &["examples/late_bias.ptx", "--depth", "5"],
        &["examples/coin_bits.ptx", "--notion", "approx", "--epsilon", "0.1"],
    ];
    for question in questions {
        let (run, text) = write(question);
        assert_eq!((run.exit, text), (0, None));
        assert!(run.stdout.contains("No certificate is written"));
    }
}

#[test]
fn a_tampered_certificate_is_refused() {
    let symmetric = json!({ "generators": ["(1 2)", "(1 2 3)"], "order": "6" });
    let changes: [(&str, &str, Value); 22] = [
        ("bisimulation", "/group/order", json!("6")),
        ("bisimulation", "/group", symmetric),
        ("bisimulation", "/group/generators/0", json!("(1 3 2)")),
        ("bisimulation", "/group/generators/0", json!("(1 2 4)")),
        ("bisimulation", "/processes", json!(4)),
        ("bisimulation", "/verdict", json!("asymmetric")),
        ("bisimulation", "/proof/classes", json!([[0, 0, 0], [0, 0, 0]])),
        ("bisimulation", "/proof/states/0", json!("2")),
        (
            "bisimulation",
            "/proof",
            json!({ "variables": ["arbiter.turn"], "states": [], "classes": [[], []], "basis": [] }),
        ),
        ("basis", "/proof/basis", json!([])),
        ("basis", "/proof/basis/0", json!({ "0": "1" })),
        ("uniform", "/start", json!("initial")),
        ("exact", "/witness/value", json!("1/2")),
        ("exact", "/witness/permutation", json!("(1 2 3)")),
        ("exact", "/witness/inputs/0", json!(["grant[1]"])),
        ("exact", "/witness/outputs", json!([])),
        ("exact", "/group", json!({ "generators": ["(1 2 3)"], "order": "3" })),
        ("exact", "/verdict", json!("symmetric")),
        ("exact", "/notion", json!("expected")),
        ("parikh", "/witness/counts", json!({ "grant[1]": 1_000_000_000_000_u64 })),
        ("approx", "/epsilon", json!("21/256")),
        ("approx", "/notion", json!("qualitative")),
    ];
    let reasons = changes.map(|(kind, place, value)| {
        let (model, text) = stored(kind);
        let mut certificate: Value = serde_json::from_str(&text).unwrap();
        *certificate.pointer_mut(place).unwrap() = value;
        let run = ptxc_with_input(&["recheck", &model, "-", "--json"], certificate.to_string());
        assert_eq!(run.exit, 1, "{kind} {place}");
        format!("{kind} {place}: {}", run.json()["reason"].as_str().unwrap())
    });
    insta::assert_snapshot!(reasons.join("\n"));
}

#[test]
fn a_witness_for_one_notion_is_none_for_a_weaker_one() {
    let model = example("lottery");
    let text = write(&[&model]).1.unwrap();
    assert_eq!(recheck(&model, &text).exit, 0);
    assert_eq!(recheck(&model, &text.replace("\"exact\"", "\"qualitative\"")).exit, 1);
}

#[test]
fn a_damaged_file_is_an_error() {
    let (model, text) = stored("exact");
    let damaged = [
        String::new(),
        text[..text.len() / 2].to_owned(),
        "[".repeat(200_000),
        text.replace("\"version\": 1", "\"version\": 4"),
        text.replace("\"1/3\"", "\"1/0\""),
        text.replace("(1 2)", "(1 1)"),
        text.replace("\"start\"", "\"depth\""),
    ];
    let transcripts = damaged.map(|text| {
        let run = recheck(&model, &text);
        assert_eq!(run.exit, 2);
        run.transcript()
    });
    insta::assert_snapshot!(transcripts.concat());
}

#[test]
fn a_circuit_has_certificates_too() {
    // Two ports take turns, and the first begins.
    let circuit =
        "aag 5 2 1 2 2\n2\n4\n6 7\n8\n10\n8 2 7\n10 4 6\ni0 req[0]\ni1 req[1]\nl0 turn\no0 grant[0]\no1 grant[1]\n";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("turns.aag");
    std::fs::write(&path, circuit).unwrap();
    let model = [path.to_str().unwrap(), "--ports", "req,grant"];
    for (start, verdict) in [("initial", "asymmetric"), ("uniform", "symmetric")] {
        let text = write(&[&model[..], &["--start", start]].concat()).1.unwrap();
        let run = ptxc_with_input(&[&["recheck", "--json", model[0], "-"], &model[1..]].concat(), text);
        assert_eq!((run.exit, &run.json()["claim"]["verdict"]), (0, &json!(verdict)));
    }
}

#[test]
fn a_limit_that_stops_the_certificate_is_exit_3() {
    // Any difference is within 1, so the verdict needs no state, and the certificate needs them all.
    let (run, text) =
        write(&["examples/aloha.ptx", "--notion", "approx", "--epsilon", "1", "--max-states", "3", "--json"]);
    assert_eq!((run.exit, text, &run.json()["verdict"]), (3, None, &json!("symmetric")));
}

#[test]
fn any_of_some_bisimilar_states_can_stand_for_them_in_a_start() {
    let model = "model m; processes 2; output o[proc];
        process p { var x: bool = flip(1/2); otherwise -> { for q in proc { emit o[q]; } } }";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.ptx").display().to_string();
    std::fs::write(&path, model).unwrap();
    let mut certificate: Value = serde_json::from_str(&write(&[&path, "--start", "uniform"]).1.unwrap()).unwrap();
    for value in ["false", "true"] {
        certificate["proof"] = json!({ "variables": ["p.x"], "states": [value], "classes": [[0], [0]], "basis": [] });
        assert_eq!(recheck(&path, &certificate.to_string()).exit, 0, "{value}");
    }
}

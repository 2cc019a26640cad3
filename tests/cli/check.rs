//! `check`, `group`, `equiv`, `run` and `build`: their diagnostics, limits and awkward cases.

use std::io::Read;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{command, ptxc, ptxc_with_input};

const HEAD: &str = "model m;\nconst K = 3;\nprocesses K;\ninput req[proc];\noutput grant[proc];\n";

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn answer(line: &str) -> Value {
    ptxc(&words(&format!("{line} --json"))).json()
}

fn answer_on(items: &str, line: &str) -> Value {
    ptxc_with_input(&words(&format!("{line} - --json")), format!("{HEAD}{items}")).json()
}

fn witness_steps(answer: &Value) -> usize {
    answer["witness"]["inputs"].as_array().unwrap_or_else(|| panic!("no witness in {answer}")).len()
}

/// A process with a counter, an optional owner and one rule with this right side.
fn rule(right_side: &str) -> String {
    format!(
        "var n: 0..2 = 0;\nvar owner: proc? = none;\nvar seen[0..1]: bool = false;\ndef twice(k: 0..1) = 2 * k;
process c[i] {{\n  when req[i] -> {right_side}\n  when seen[0] && owner == i && twice(0) == n -> {{ emit grant[i]; }}\n}}\n"
    )
}

#[test]
fn run_time_errors() {
    let cases = [
        ("overflow", "{ n' = n + 1; }"),
        ("index", "{ seen[n + 1]' = true; n' = 1; }"),
        ("argument", "{ n' = twice(n + 1); }"),
        ("no_such_process", "{ emit grant[proc(id(i) + 1)]; }"),
        ("none_as_process", "{ emit grant[owner]; }"),
        ("fraction", "{ n' = (n + 1) / 2; }"),
        ("division", "{ n' = floor(1 / n); }"),
        ("conflict", "{ owner' = i; }"),
        ("probability", "{ seen[0]' = flip(n + 2); }"),
        ("weight", "{ owner' = weighted(p in proc: n - 1); }"),
        ("empty_draw", "{ owner' = uniform(p in proc where !req[p]); }"),
        ("total", "0.33: {} | 0.33: {} | 0.33: {}"),
        ("huge_range", "{ n' = count(k in 0..n + 1000000000: k < 0); }"),
        ("no_candidate", "{ n' = max(p in proc where !req[p]: n); }"),
        ("tie", "{ owner' = argmin(p in proc where req[p]: n); }"),
    ];
    for (name, right_side) in cases {
        let run = ptxc_with_input(&["check", "-"], format!("{HEAD}{}", rule(right_side)));
        assert_eq!(run.exit, 2, "{name}");
        insta::assert_snapshot!(format!("error_{name}"), run.stderr[run.stderr.find("error[").unwrap()..]);
    }
}

#[test]
fn usage_errors() {
    let robin = "examples/round_robin.ptx";
    let calls: [&[&str]; 11] = [
        &["check", "examples/missing.ptx"],
        &["check", robin, "-D", "k=4"],
        &["check", robin, "--group", "S4"],
        &["check", robin, "--epsilon", "0.1"],
        &["check", robin, "--notion", "approx", "--json"],
        &["run", robin, "--input", "req[1]; rep[2]"],
        &["run", robin, "--input", "req[4]"],
        &["run", "examples/semaphore.ptx", "--input", "worker[1]; "],
        &["equiv", robin, "examples/aloha.ptx"],
        &["equiv", robin, "examples/registers/stack.ptx"],
        &["equiv", "-", "-"],
    ];
    let transcripts = calls.map(|call| format!("$ ptxc {}\n{}", call.join(" "), ptxc(call).transcript()));
    insta::assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn warnings_need_no_error() {
    let text = "model m;\nprocesses 2;\ninput go;\noutput done;
process a {\n  when go -> { emit done; }\n  when go && true -> {}\n}\n";
    insta::assert_snapshot!(ptxc_with_input(&["check", "-"], text).transcript());
}

#[test]
fn a_witness_says_when_an_assume_breaks() {
    let text = format!("{HEAD}assume !req[proc(1)];\nprocess c[i] {{ when req[i] -> {{ emit grant[i]; }} }}\n");
    insta::assert_snapshot!(ptxc_with_input(&["check", "-"], text).transcript());
}

#[test]
fn sampled_runs_repeat_and_suit_huge_models() {
    let call =
        ["run", "examples/aloha.ptx", "--input", "arrive[1] arrive[2];;;", "--sample", "2", "--seed", "3", "--trace"];
    insta::assert_snapshot!(ptxc(&call).transcript());
    let huge = answer("run examples/lru.ptx -D K=30 --input req[7] --sample 1");
    assert_eq!(huge["samples"][0]["outputs"], json!([["grant[7]"]]));
}

#[test]
fn the_help_texts() {
    let texts =
        ["--help", "check -h", "group -h", "equiv -h", "run -h", "build -h"].map(|line| ptxc(&words(line)).stdout);
    assert!(texts.iter().all(|text| text.contains("Examples:\n  ptxc ")));
    assert!(ptxc(&["completions", "bash"]).stdout.contains("--max-states"));
}

#[test]
fn a_bias_that_is_a_multiple_of_a_well_known_prime_is_found() {
    for edge in ["2147483647", "2305843009213693951", "170141183460469231731687303715884105727"] {
        assert_eq!(witness_steps(&answer(&format!("check examples/late_bias.ptx -D AFTER=1 -D EDGE={edge}"))), 2);
    }
}

#[test]
fn depth_limits_the_question() {
    let within = answer("check examples/late_bias.ptx --depth 20");
    assert_eq!((&within["verdict"], &within["depth"]), (&json!("symmetric"), &json!(20)));
    assert_eq!(witness_steps(&answer("check examples/late_bias.ptx --depth 21")), 21);
}

#[test]
fn huge_models_are_refuted_without_being_built() {
    let many_states = answer("check examples/lru.ptx -D K=20 -D RANDOM_START=false");
    assert_eq!((witness_steps(&many_states), &many_states["errors_excluded"]), (1, &json!(false)));
    assert_eq!(witness_steps(&answer("check examples/lottery.ptx -D K=40")), 1);
}

#[test]
fn a_wide_model_is_refuted_and_says_whether_the_witness_is_shortest() {
    let latched = |stages: usize| {
        format!(
            "process c[i] {{ var stage: 0..{stages} = 0;
            when stage == {stages} && id(i) != 1 -> {{ emit grant[i]; }}
            when req[i] -> {{ stage' = min(stage + 1, {stages}); }} }}"
        )
    };
    let proved = answer_on(&latched(1), "check -D K=12");
    // It is not silent at first, so only its states can rule out a shorter witness.
    let noisy = "output busy; var tag: 0..7 = uniform(n in 0..7); process lamp { when tag > 3 -> { emit busy; } }";
    let unproved = answer_on(&(latched(2) + noisy), "check -D K=8 --max-states 100");
    assert_eq!((witness_steps(&proved), &proved["witness"]["shortest"]), (2, &Value::Null));
    assert_eq!((witness_steps(&unproved), &unproved["witness"]["shortest"]), (3, &json!(false)));
}

#[test]
fn a_step_with_countless_paths_does_not_hold_up_the_proof_from_the_text() {
    let coins = "process a { otherwise -> { let b[p in proc] = flip(1/2);
        for p in proc where req[p] && b[p] && count(q in proc: b[q]) == 1 { emit grant[p]; } } }";
    assert_eq!(answer_on(coins, "check -D K=40")["method"], "structural");
}

#[test]
fn a_state_limit_hides_no_error_of_a_small_model() {
    let counter = "process a { var n: 0..50 = 0; when exists(p in proc: req[p]) -> { n' = n + 1; } }";
    assert_eq!(answer_on(counter, "check --max-states 5")["errors"][0]["code"], "E0405");
}

#[test]
fn sorting_candidates_evaluates_no_key_that_the_model_would_not() {
    let costly = "var n[p in proc]: 0..1 = if id(p) == 1 { 1 } else { 0 };
        def key(p: proc) = id(p) + count(k in 1..n[p] * 100000000: true);
        def asks(p: proc) = req[p] && n[p] == 0;
        process a { when exists(p in proc: asks(p)) -> { emit grant[argmin(p in proc where asks(p): key(p))]; } }";
    assert_eq!(answer_on(costly, "build")["states"], 1);
}

#[test]
fn the_text_proves_only_what_its_live_calls_allow() {
    let method = |condition: &str, group: &str| {
        let items = format!("process c[i] {{ when req[i] && ({condition}) -> {{ emit grant[i]; }} }}");
        let answer = answer_on(&items, &format!("check --group {group}"));
        answer["method"].as_str().unwrap().to_owned()
    };
    assert_eq!(method("K == 3 || id(i) == 1", "Sk"), "structural");
    assert_eq!(method("req[next(i)]", "Ck"), "structural");
    assert_eq!(method("req[next(i)]", "Sk"), "witness");
    assert_eq!(method("i != proc(3)", "(1,2)"), "structural");
    assert_eq!(method("id(i) < 3", "(1,2)"), "structural");
    assert_eq!(method("2 <= id(i)", "(1,2)"), "witness");
    assert_eq!(method("id(i) * 0 == 0", "Sk"), "state permutation");
}

#[test]
fn limits_give_exit_3_and_say_how_far_it_got() {
    for (flag, reason) in
        [("--max-states 50", "--max-states"), ("--max-memory 1M", "--max-memory"), ("--timeout 0.05", "--timeout")]
    {
        let run = ptxc(&words(&format!("check examples/weighted_ageing.ptx -D CAP=500 --explore --json {flag}")));
        assert_eq!((run.exit, &run.json()["verdict"]), (3, &json!("undecided")), "{flag}");
        assert!(run.json()["reason"].as_str().unwrap().contains(reason), "{}", run.stdout);
    }
    let stopped = answer("check examples/late_bias.ptx -D AFTER=100000 --max-states 50");
    assert!(
        stopped["reason"].as_str().unwrap().ends_with("51 states found, no difference within 50 steps"),
        "{stopped}"
    );
}

#[test]
fn long_arithmetic_heeds_the_time_limit() {
    for body in ["if sum(n in 1..9000000: pow(2/3, n % 9000)) > 1 {}", "let n = weighted(n in 1..200000: 1 / n);"] {
        let stopped = answer_on(
            &format!("process a {{ var x: 0..0 = 0; otherwise -> {{ {body} }} }}").replace("1..", "x + 1.."),
            "check --timeout 0.1",
        );
        assert_eq!(stopped["verdict"], "undecided", "{stopped}");
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let export = |threads| {
        ptxc(&words(&format!("build examples/weighted_ageing.ptx -D CAP=3 --emit ir --threads {threads}"))).stdout
    };
    assert!(export(1).len() > 10_000 && export(1) == export(3));
}

#[test]
fn files_as_people_save_them_give_the_same_answer() {
    let clean = include_str!("../../examples/round_robin.ptx");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace("  ", "\t"));
    let utf_16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let answer = |bytes: &[u8]| ptxc_with_input(&["check", "-", "--json"], bytes).json();
    assert_eq!(witness_steps(&answer(clean.as_bytes())), 2);
    assert_eq!([answer(windows.as_bytes()), answer(&utf_16)], [answer(clean.as_bytes()), answer(clean.as_bytes())]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let call = words("build examples/weighted_ageing.ptx -D CAP=3 --emit ir");
    let mut child = command().args(call).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn groups_are_found_without_trying_every_permutation() {
    let order = |line: &str| answer(&format!("group {line} --explore"))["group"]["order"].as_str().unwrap().to_owned();
    assert_eq!(order("examples/rotating.ptx -D K=16"), "16");
    assert_eq!(order("examples/rotating.ptx -D K=12 --notion qualitative"), "12");
    assert_eq!(order("examples/round_robin.ptx -D K=20 --notion expected"), "2432902008176640000");
    assert_eq!(order("examples/lru.ptx -D K=20 -D RANDOM_START=false"), "1");
    let cube = "def bit(p: proc, n: 0..3) = floor((id(p) - 1) / pow(2, n)) % 2;
        process a { var at: proc = uniform(p in proc); otherwise -> { if req[at] { emit grant[at]; }
          at' = uniform(p in proc where count(n in 0..3: bit(p, n) != bit(at, n)) == 1); } }";
    assert_eq!(answer_on(cube, "group -D K=16 --notion qualitative --timeout 200")["group"]["order"], "384");
    let pairs = "def mate(p: proc) = proc(id(p) + 2 * (id(p) % 2) - 1);
        process c[i] { when req[i] && !req[mate(i)] -> { emit grant[i]; } }";
    assert_eq!(answer_on(pairs, "group -D K=8")["group"]["name"], "S2 wr S4");
}

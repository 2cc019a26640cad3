//! `verify --reduce weak`, and `--for-all` of `verify` and `check`.

use serde_json::json;

use crate::support::{Run, ptxc, ptxc_with_input};

fn run(line: &str) -> Run {
    ptxc(&line.split(' ').collect::<Vec<_>>())
}

fn run_on(line: &str, body: &str) -> Run {
    ptxc_with_input(&line.split(' ').collect::<Vec<_>>(), format!("model m;\nconst K = 3;\nprocesses K;\n{body}\n"))
}

#[test]
fn weak_symmetry_visits_no_more_states_than_the_paper() {
    for (size, visited) in [(20, 212), (40, 822)] {
        let done = run(&format!("verify examples/sum_of_ids.ptx -D K={size} --reduce weak --json"));
        let property = &done.json()["properties"][0];
        assert_eq!(
            (done.exit, &property["method"], &done.json()["errors_excluded"]),
            (0, &json!("weak"), &json!(true))
        );
        assert!(property["states"].as_u64().unwrap() + property["pruned"].as_u64().unwrap() <= visited);
    }
}

#[test]
fn a_bound_that_is_one_too_low_gives_a_real_run() {
    let done = run("verify examples/sum_of_ids.ptx -D K=40 -D BOUND=819 --reduce weak --max-states 500 --json");
    let steps = done.json()["properties"][0]["witness"]["steps"].as_array().unwrap().clone();
    assert_eq!((done.exit, steps.len(), &steps[40]["state"]["total"]), (1, 41, &json!("820")));
}

#[test]
fn auto_turns_to_weak_symmetry_when_the_plain_search_is_large() {
    let method = |size| {
        run(&format!("verify examples/sum_of_ids.ptx -D K={size} --max-states 300 --json")).json()["properties"][0]["method"].clone()
    };
    assert_eq!([method(4), method(30)], [json!("exploration"), json!("weak")]);
}

#[test]
fn weak_symmetry_reports_an_error_deep_in_a_pruned_space() {
    let body = "schedule interleaved;\nvar total: 0..464 = 0;\n\
                process c[i] { var d: bool = false; when !d -> { total' = total + id(i); d' = true; } }\n\
                property p: always true;";
    let done = run_on("verify - -D K=30 --reduce weak --max-states 500 --json", body);
    assert_eq!((done.exit, &done.json()["errors"][0]["line"]), (2, &json!(6)));
}

#[test]
fn weak_symmetry_warns_of_a_premise_that_is_never_true() {
    let body = "schedule interleaved; var total: 0..K * K = 0;\n\
                process c[i] { var d: bool = false; when !d -> { total' = total + id(i); d' = true; } }\n\
                property p: always total == 466 => total < 5;";
    let done = run_on("verify - -D K=30 --reduce weak", body);
    assert!(done.exit == 0 && done.stderr.contains("W1001"), "{}", done.transcript());
}

#[test]
fn a_size_at_which_a_property_has_no_case_is_still_searched_for_errors() {
    let body = "output g[proc];
                process a { var t: proc = uniform(p in proc);
                  otherwise -> { emit g[t]; t' = uniform(p in proc where p != t); } }
                property mutex for i in proc, j in proc where i != j: always !(g[i] && g[j]);";
    let done = run_on("verify - --for-all K --json", body);
    assert_eq!((done.exit, &done.json()["errors"][0]["code"]), (2, &json!("E0413")));
}

#[test]
fn past_over_a_range_that_varies_is_left_to_the_exact_search() {
    let body = "property a: always K < 5 || forall(n in 1..K: past(n != 5) || !past(true));";
    assert_eq!(run_on("verify - --for-all K --json", body).json()["properties"][0]["fails_at"], 5);
}

#[test]
fn the_examples_hold_for_every_size() {
    for arguments in [
        "semaphore.ptx --property mutex --property progress --for-all K",
        "mesi.ptx --for-all K",
        "aloha.ptx --property one_ack --for-all K",
        "elimination.ptx --for-all K",
        "readers_writers.ptx -D WRITERS=2 --for-all READERS",
    ] {
        let done = run(&format!("verify examples/{arguments} --json"));
        assert_eq!((done.exit, &done.json()["errors_excluded"]), (0, &json!(true)), "{}", done.transcript());
    }
}

/// Each model begins with `// expect: mutex holds, small fails at 17`.
#[test]
fn the_classic_protocols_get_their_verdicts() {
    insta::glob!("../every_k", "*.ptx", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let done = ptxc(&["verify", path.to_str().unwrap(), "--for-all", "K", "--json"]);
        let verdict = |property: &serde_json::Value| {
            let value = property["fails_at"].as_i64().map_or(String::new(), |value| format!(" at {value}"));
            format!("{} {}{value}", property["name"].as_str().unwrap(), property["verdict"].as_str().unwrap())
        };
        let verdicts: Vec<String> = done.json()["properties"].as_array().unwrap().iter().map(verdict).collect();
        assert_eq!(text.lines().next().unwrap(), format!("// expect: {}", verdicts.join(", ")), "{}", path.display());
    });
}

/// The top takes five processes, and the search may not go that far.
#[test]
fn the_run_that_no_abstraction_rules_out_is_shown() {
    let body = "schedule any;\nvar _beyond_counts[proc, proc]: bool = false;\nprocess t[i] { var level: 0..4 = 0;\n\
                rule climb when level < 4 && exists(j in proc where j != i: t[j].level == level) -> { level' = level + 1; } }\n\
                property below_top for i in proc: always t[i].level < 4;";
    insta::assert_snapshot!(run_on("verify - --for-all K --max-states 30 --reduce none", body).transcript());
}

#[test]
fn the_values_may_start_later() {
    let body = "property crowd: always count(p in proc: true) >= 3;";
    let property =
        |values: &str| run_on(&format!("verify - --for-all {values} --json"), body).json()["properties"][0].clone();
    assert_eq!((&property("K>=2")["fails_at"], &property("K>=2")["from"]), (&json!(2), &json!(2)));
    assert_eq!([&property("K>=3")["verdict"], &property("K>99")["verdict"]], [&json!("holds"); 2]);
}

#[test]
fn a_limit_of_the_users_is_named_as_the_cause() {
    let done = run("verify tests/every_k/szymanski.ptx --for-all K --max-states 20 --json");
    let reason = done.json()["properties"][0]["reason"].to_string();
    assert!(done.exit == 3 && reason.contains("--max-states"), "{}", done.transcript());
}

#[test]
fn weak_symmetry_gives_way_where_it_prunes_nothing() {
    let done = run("verify tests/every_k/szymanski.ptx -D K=6 --reduce weak --json");
    let property = &done.json()["properties"][0];
    assert_eq!((done.exit, &property["method"]), (0, &json!("exploration")));
    assert!(property["notes"][0].as_str().unwrap().contains("gave way"));
}

const LATE: &str = "schedule interleaved;\nvar bad: bool = false;\nprocess c[i] { when K == 40 -> { bad' = true; } }\n\
                    property fine: always !bad;";

#[test]
fn a_failure_names_the_least_size() {
    let property = run_on("verify - --for-all K --json", LATE).json()["properties"][0].clone();
    let fields = ["verdict", "fails_at", "processes", "from"].map(|field| property[field].clone());
    assert_eq!(fields, [json!("fails"), json!(40), json!(40), json!(1)]);
}

#[test]
fn symmetry_for_every_size_is_not_read_off_one_size() {
    let body = |guard| {
        format!("const BIASED = false;\noutput g[proc];\nprocess a {{ when {guard} -> {{ emit g[proc(1)]; }} }}")
    };
    let verdict = |guard| run_on("check - --for-all K --json", &body(guard)).json();
    assert_eq!(verdict("BIASED")["method"], "structural");
    assert_eq!(verdict("K == 40")["verdict"], "undecided");
    assert_eq!(verdict("K == 5")["fails_at"], 5);
    let groups = ["Ck", "Dk", "Sk"]
        .map(|group| run(&format!("check examples/round_robin.ptx --for-all K --group {group}")).exit);
    assert_eq!(groups, [0, 1, 1]);
}

#[test]
fn each_answer_reads_well() {
    let matrix = "var seen[proc, proc]: bool = false;\nprocess c[i] { otherwise -> { seen[i, i]' = true; } }\n\
                  property p for i in proc, j in proc where i != j: always !seen[i, j];";
    let runs = [
        run("verify examples/bakery.ptx --reduce weak"),
        run("verify examples/semaphore.ptx --reduce weak --property mutex --property served"),
        run_on("verify - --for-all K", LATE),
        run_on("verify - --for-all K --max-states 1", matrix),
        run_on(
            "verify - --for-all K",
            "process c[i] { otherwise -> { let _x = 1 / (K - 7); } }\nproperty p: always true;",
        ),
        run("verify examples/semaphore.ptx --for-all N"),
        run("check examples/aloha.ptx --for-all K"),
        run("check examples/polling.ptx --for-all K --group Ck"),
        run("check examples/round_robin.ptx --for-all K --notion expected"),
        run("check examples/aloha.ptx --for-all K --group S3"),
    ];
    insta::assert_snapshot!(runs.map(|run| run.transcript()).join("\n"));
}

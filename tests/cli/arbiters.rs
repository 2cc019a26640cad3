//! Proves what the comments of the standard library promise, and repeats the runs behind the manual's table.

use serde_json::Value;

use crate::support::ptxc_with_input;

fn ask(text: &str, command: &[&str]) -> Value {
    let run = ptxc_with_input(&[command, &["/dev/stdin", "--json"]].concat(), text);
    assert!(run.exit < 2, "{text}{}", run.transcript());
    run.json()
}

fn prove(text: &str) {
    let report = ask(text, &["verify"]);
    assert!(report["properties"].as_array().unwrap().iter().all(|it| it["verdict"] == "holds"), "{text}{report:#}");
}

fn group(text: &str) -> Value {
    ask(text, &["group"])["group"].take()
}

/// For each binding of the first measure, its one value.
fn values(text: &str) -> Vec<String> {
    let report = ask(text, &["measure", "--exact"]);
    let value = |result: &Value| {
        assert_eq!(result["least"], result["most"]);
        result["least"]["lower"].as_str().unwrap().to_owned()
    };
    report["measures"][0]["results"].as_array().unwrap().iter().map(value).collect()
}

/// `choice` is a component if it begins with a capital, and otherwise a draw. Its `advance` is `go`.
fn arbiter(choice: &str, rest: &str) -> String {
    let is_component = choice.starts_with(char::is_uppercase);
    let (process, winner) =
        if is_component { (format!("process arbiter = {choice};"), "arbiter.winner") } else { (String::new(), choice) };
    format!(
        "model m; import arbiters; const K = 3; processes K; input req[proc]; output grant: proc?;
        const W[p in proc] = 1 + int(id(p) == 1);
        {process} process port {{ when go -> {{ emit grant = {winner}; }} }}
        assume forall(p in proc: past(req[p] && grant != p) => req[p]);
        load full drives req {{ for p in proc {{ emit req[p]; }} }}
        {rest}"
    )
}

const ARBITERS: [&str; 7] = [
    "FixedPriority(proc, req, go)",
    "RoundRobin(proc, req, go)",
    "LeastRecent(proc, req, go)",
    "OldestFirst(proc, req, go)",
    "WeightedRoundRobin(proc, req, go, 2, W)",
    "DeficitRoundRobin(proc, req, go, 2, W)",
    "lottery(proc, req, W)",
];

#[test]
fn the_winner_asks_and_there_is_one_if_anybody_does() {
    let claim =
        "input go; property p: always go => if grant == none { !exists(p in proc: req[p]) } else { req[grant] };";
    ARBITERS.iter().for_each(|choice| prove(&arbiter(choice, claim)));
}

#[test]
fn the_manual_compares_them_truly() {
    let rest = "const go = true;
        property served for i in proc: req[i] leadsto grant == i;
        property soon for i in proc: req[i] leadsto grant == i within 20;
        measure share for i in proc under full: average grant == i;";
    let row = |choice: &str| {
        let text = arbiter(choice, rest);
        let claims = &ask(&text, &["verify"])["properties"];
        let wait = match claims[1]["least_bound"].as_u64() {
            Some(bound) => bound.to_string(),
            None if claims[0]["verdict"] == "holds" => "no bound, but it ends".to_owned(),
            None => "for ever".to_owned(),
        };
        let (call, group) = (choice.replace("go", "true"), group(&text));
        format!("| `{call}` | {} | {wait} | {} |\n", group["name"].as_str().unwrap(), values(&text).join(", "))
    };
    let table = ARBITERS.map(row).concat();
    assert!(include_str!("../../docs/library.md").contains(&table), "{table}");
}

/// The waits are counted in turns, however seldom those come.
#[test]
fn nobody_waits_longer_than_promised() {
    let sizes = "input long[proc]; def size = [p in proc: 1 + int(long[p])];";
    for (choice, declared, turns) in [
        (ARBITERS[0], "", "if id(i) == 1 { 0 } else { 7 }"),
        (ARBITERS[1], "", "K - 1"),
        (ARBITERS[2], "", "K - 1"),
        (ARBITERS[3], "", "K - 1"),
        (ARBITERS[4], "", "sum(p in proc where p != i: W[p])"),
        ("DeficitRoundRobin(proc, req, go, 2, size)", sizes, "(K - 1) * 3"),
    ] {
        let rest = format!(
            "input go; {declared}
            process watch {{
              var who: proc = uniform(p in proc);
              var lost: 0..7 = 0;
              otherwise -> {{ lost' = if !req[who] || go && arbiter.winner == who {{ 0 }} else {{ min(lost + int(go), 7) }}; }}
            }}
            property p for i in proc: always watch.who == i => watch.lost <= {turns};"
        );
        prove(&arbiter(choice, &rest));
    }
}

#[test]
fn the_oldest_is_not_overtaken() {
    let claim =
        "input go; property p for i in proc, j in proc: req[i] && !req[j] leadsto grant == i before grant == j;";
    prove(&arbiter(ARBITERS[3], claim));
}

#[test]
fn equal_weights_keep_the_rotations() {
    for name in ["WeightedRoundRobin", "DeficitRoundRobin"] {
        let text = arbiter(&format!("{name}(proc, req, go, 2, [p in proc: 2])"), "input go;");
        assert_eq!(group(&text)["name"], "C3");
    }
}

/// `choice` is as for [`arbiter`].
fn allocator(choice: &str, outputs: usize, rest: &str) -> String {
    let (process, winners) = match choice {
        "pim" => (String::new(), "pim(proc, Out, req)"),
        _ => (format!("process a = {choice}(proc, Out, req, true);"), "a.winner"),
    };
    format!(
        "model m; import arbiters; processes 2; sort Out = {outputs}; input req[proc, Out]; output from[Out]: proc?;
        {process} process port {{ otherwise -> {{ let won = {winners}; for o in Out {{ emit from[o] = won[o]; }} }} }}
        load full drives req {{ for p in proc, o in Out {{ emit req[p, o]; }} }}
        measure matched under full: average count(o in Out: from[o] != none);
        {rest}"
    )
}

#[test]
fn the_allocators_match() {
    let claims = "property asked for o in Out: always from[o] != none => req[from[o], o];
        property one for i in proc: always count(o in Out: from[o] == i) <= 1;
        property works: always exists(p in proc, o in Out: req[p, o]) => exists(o in Out: from[o] != none);";
    for (choice, order, matched) in [("Separable", "6", "2"), ("ISlip", "6", "2"), ("pim", "12", "7/4")] {
        let text = allocator(choice, 3, claims);
        prove(&text);
        assert_eq!((group(&text)["order"].as_str(), values(&text)), (Some(order), vec![matched.to_owned()]));
    }
}

#[test]
fn a_request_that_is_held_is_granted() {
    let served = "assume forall(p in proc, o in Out: past(req[p, o] && from[o] != p) => req[p, o]);
        property served for i in proc, o in Out: req[i, o] leadsto from[o] == i;";
    ["Separable", "ISlip", "pim"].iter().for_each(|choice| prove(&allocator(choice, 2, served)));
}

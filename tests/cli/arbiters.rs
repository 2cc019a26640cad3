//! Proves what the comments of the standard library promise, and repeats the runs behind the manual's table.

use std::collections::BTreeSet;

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

fn verdict(text: &str) -> Value {
    ask(text, &["verify"])["properties"][0]["verdict"].take()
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

/// The process that a call needs, and what gives its winner. A component begins with a capital, and a draw does not.
fn instance(choice: &str) -> (String, &str) {
    match choice.starts_with(char::is_uppercase) {
        true => (format!("process arbiter = {choice};"), "arbiter.winner"),
        false => (String::new(), choice),
    }
}

/// The winner is served in a step with `go`, which `rest` declares.
fn arbiter(choice: &str, rest: &str) -> String {
    let (process, winner) = instance(choice);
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
    "DeficitRoundRobin(proc, req, go, 2, [2, 2, 2], W)",
    "lottery(proc, req, W)",
];

#[test]
fn the_winner_asks_and_there_is_one_if_anybody_does() {
    let claim =
        "input go; property p: always go => if grant == none { !exists(p in proc: req[p]) } else { req[grant] };";
    ARBITERS.iter().chain(&["any_of(proc, req)"]).for_each(|choice| prove(&arbiter(choice, claim)));
}

/// The row of the manual's table, for a model with the claims `served` and `soon` and a measure of shares.
fn row(call: &str, text: &str) -> String {
    let claims = &ask(text, &["verify"])["properties"];
    let wait = match claims[1]["least_bound"].as_u64() {
        Some(bound) => bound.to_string(),
        None if claims[0]["verdict"] == "holds" => "no bound, but it ends".to_owned(),
        None => "for ever".to_owned(),
    };
    let (call, group) = (call.replace("go", "true"), group(text));
    format!("| `{call}` | {} | {wait} | {} |\n", group["name"].as_str().unwrap(), values(text).join(", "))
}

#[test]
fn the_manual_compares_them_truly() {
    let of_arbiters = "const go = true;
        property served for i in proc: req[i] leadsto grant == i;
        property soon for i in proc: req[i] leadsto grant == i within 20;
        measure share for i in proc under full: average grant == i;";
    let of_allocators = format!(
        "const go = true; {HELD}
        property served for i in proc, o in Out: req[i, o] leadsto from[o] == i;
        property soon for i in proc, o in Out: req[i, o] leadsto from[o] == i within 20;
        measure share for i in proc under full: average exists(o in Out: from[o] == i);"
    );
    let table = ARBITERS.map(|call| row(call, &arbiter(call, of_arbiters))).concat()
        + &ALLOCATORS.map(|call| row(call, &allocator(call, (3, 2), &of_allocators))).concat();
    assert!(include_str!("../../docs/library.md").contains(&table), "{table}");
}

#[test]
fn under_fixed_priority_all_but_the_first_can_starve() {
    prove(&arbiter(ARBITERS[0], "input go; property p: always go && req[proc(1)] => grant == proc(1);"));
    for client in [2, 3] {
        let claim = format!("const go = true; property p: req[proc({client})] leadsto grant == proc({client});");
        assert_eq!(verdict(&arbiter(ARBITERS[0], &claim)), "fails");
    }
}

/// The waits are counted in turns, however seldom those come.
#[test]
fn nobody_waits_longer_than_promised() {
    let sizes = "input long[proc]; def size = [p in proc: 1 + int(long[p])];";
    for (choice, declared, turns) in [
        (ARBITERS[1], "", "K - 1"),
        (ARBITERS[2], "", "K - 1"),
        (ARBITERS[3], "", "K - 1"),
        (ARBITERS[4], "", "sum(p in proc where p != i: W[p])"),
        ("DeficitRoundRobin(proc, req, go, 2, [2, 2, 2], size)", sizes, "(K - 1) * 3"),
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
fn they_keep_their_symmetry_when_they_stall() {
    for (choice, name) in [
        (ARBITERS[1], "C4"),
        (ARBITERS[2], "S4"),
        (ARBITERS[3], "S4"),
        ("WeightedRoundRobin(proc, req, go, 2, [p in proc: 2])", "C4"),
        ("DeficitRoundRobin(proc, req, go, 2, [p in proc: 2], [p in proc: 1])", "C4"),
    ] {
        assert_eq!(group(&arbiter(choice, "input go;").replace("K = 3", "K = 4"))["name"], name, "{choice}");
    }
}

#[test]
fn volumes_follow_the_quanta_whatever_the_sizes() {
    let rest = "const go = true; const SIZE[proc] = [3, 1, 2];
        measure volume for i in proc under full: average int(grant == i) * SIZE[i] per SIZE[grant];";
    assert_eq!(values(&arbiter("DeficitRoundRobin(proc, req, go, 3, [1, 2, 3], SIZE)", rest)), ["1/6", "1/3", "1/2"]);
}

/// The textbook's loop, one visit at a time: who sends in each step, after a start just past `last`.
fn deficit_round_robin(mut last: usize, quanta: &[u32], steps: &[(bool, Vec<Option<u32>>)]) -> Vec<Vec<String>> {
    let mut deficits = vec![0; quanta.len()];
    let step = |(go, sizes): &(bool, Vec<Option<u32>>)| {
        (0..quanta.len()).filter(|&p| sizes[p].is_none()).for_each(|p| deficits[p] = 0);
        if !go || sizes.iter().all(Option::is_none) {
            return Vec::new();
        }
        loop {
            if let Some(size) = sizes[last].filter(|&size| size <= deficits[last]) {
                deficits[last] -= size;
                return vec![format!("sent[{}]", last + 1)];
            }
            last = (last + 1) % quanta.len();
            deficits[last] += sizes[last].map_or(0, |_| quanta[last]);
        }
    };
    steps.iter().map(step).collect()
}

#[test]
fn deficit_round_robin_is_that_of_the_textbook() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..8 {
        let quanta = [(); 3].map(|()| rng.u32(1..=4));
        let text = format!(
            "model m; import arbiters; processes 3; type Size = 1..4; input go, size[proc]: Size?; output sent[proc];
            process a = DeficitRoundRobin(proc, [p in proc: size[p] != none], go, 4, {quanta:?}, size);
            process port {{ when go && a.winner != none -> {{ emit sent[a.winner]; }} }}"
        );
        let step = |_| (rng.u8(..4) > 0, (0..3).map(|_| Some(rng.u32(0..=4)).filter(|&size| size > 0)).collect());
        let steps: Vec<(bool, Vec<Option<u32>>)> = (0..60).map(step).collect();
        let letter = |(go, sizes): &(bool, Vec<Option<u32>>)| {
            let sizes = (1..).zip(sizes).filter_map(|(p, size)| Some(format!("size[{p}]={}", (*size)?)));
            sizes.chain(go.then(|| "go".to_owned())).collect::<Vec<_>>().join(" ")
        };
        let report = ask(&text, &["run", "--input", &steps.iter().map(letter).collect::<Vec<_>>().join(";")]);
        let word = |run: &Value| serde_json::from_value(run["outputs"].clone()).unwrap();
        let found: BTreeSet<Vec<Vec<String>>> = report["distribution"].as_array().unwrap().iter().map(word).collect();
        assert_eq!(found, (0..3).map(|last| deficit_round_robin(last, &quanta, &steps)).collect(), "{text}");
    }
}

const ALLOCATORS: [&str; 5] = [
    "Separable(proc, Out, req, go)",
    "ISlip(proc, Out, req, go)",
    "IteratedISlip(proc, Out, req, go, 2)",
    "pim(proc, Out, req)",
    "iterated_pim(proc, Out, req, 2)",
];

const HELD: &str = "assume forall(p in proc, o in Out: past(req[p, o] && from[o] != p) => req[p, o]);";

/// As [`arbiter`].
fn allocator(choice: &str, (inputs, outputs): (usize, usize), rest: &str) -> String {
    let (process, winners) = instance(choice);
    format!(
        "model m; import arbiters; processes {inputs}; sort Out = {outputs};
        input req[proc, Out]; output from[Out]: proc?;
        {process} process port {{ when go -> {{ let won = {winners}; for o in Out {{ emit from[o] = won[o]; }} }} }}
        load full drives req {{ for p in proc, o in Out {{ emit req[p, o]; }} }}
        {rest}"
    )
}

#[test]
fn the_allocators_match() {
    let claims = "const go = true;
        property asked for o in Out: always from[o] != none => req[from[o], o];
        property one for i in proc: always count(o in Out: from[o] == i) <= 1;
        property works: always exists(p in proc, o in Out: req[p, o]) => exists(o in Out: from[o] != none);
        measure matched under full: average count(o in Out: from[o] != none);";
    // Pointers that moved on every offer would stay in step, and match fewer.
    for (choice, (name, matched)) in ALLOCATORS.into_iter().zip([
        ("S2 × C3", "2"),
        ("S2 × C3", "2"),
        ("S2 × C3", "2"),
        ("S2 × S3", "7/4"),
        ("S2 × S3", "2"),
    ]) {
        let text = allocator(choice, (2, 3), claims);
        prove(&text);
        assert_eq!((group(&text)["name"].as_str(), values(&text)), (Some(name), vec![matched.to_owned()]));
    }
}

#[test]
fn an_allocator_that_stalls_keeps_its_bound() {
    let rest = format!(
        "input go; {HELD}
        process watch {{
          var lost: 0..8 = 0;
          def waits = req[proc(1), Out(1)] && !(go && arbiter.winner[Out(1)] == proc(1));
          otherwise -> {{ lost' = if waits {{ min(lost + int(go), 8) }} else {{ 0 }}; }}
        }}
        property p: always watch.lost < 2 * 2 * 2;"
    );
    ALLOCATORS[..3].iter().for_each(|choice| prove(&allocator(choice, (2, 2), &rest)));
}

#[test]
fn only_the_lottery_serves_a_request_while_others_are_withdrawn() {
    let rest = "const go = true;
        assume past(req[proc(1), Out(1)] && from[Out(1)] != proc(1)) => req[proc(1), Out(1)];
        property served: req[proc(1), Out(1)] leadsto from[Out(1)] == proc(1);";
    for (choice, (size, expected)) in ALLOCATORS.into_iter().zip([
        ((3, 2), "fails"),
        ((2, 3), "fails"),
        ((2, 3), "fails"),
        ((2, 3), "holds"),
        ((2, 3), "holds"),
    ]) {
        assert_eq!(verdict(&allocator(choice, size, rest)), expected, "{choice}");
    }
}

#[test]
fn enough_iterations_leave_no_request_that_could_be_granted() {
    let claim = "const go = true;
        property maximal for i in proc, o in Out: always req[i, o] => from[o] != none || exists(c in Out: from[c] == i);";
    for call in ["IteratedISlip(proc, Out, req, go, #)", "iterated_pim(proc, Out, req, #)"] {
        for (iterations, expected) in [("2", "fails"), ("3", "holds")] {
            assert_eq!(verdict(&allocator(&call.replace('#', iterations), (3, 3), claim)), expected, "{call}");
        }
    }
}

/// When all ask and all pointers agree, each iteration adds one match.
#[test]
fn each_iteration_of_islip_counts() {
    let text = "model m; import arbiters; processes 8; input times: 1..8; output matched: 0..8;
        process slip = IteratedISlip(proc, proc, [i in proc, o in proc: true], true, times);
        process port { otherwise -> { emit matched = count(o in proc: slip.winner[o] != none); } }";
    let library = include_str!("../../library/arbiters.ptx").split_once("library arbiters;").unwrap().1;
    let aligned = library.replace("uniform(i in In);", "In(1);").replace("uniform(o in Out);", "Out(1);");
    for times in 1..=8 {
        let report = ask(&text.replace("import arbiters;", &aligned), &["run", "--input", &format!("times={times}")]);
        assert_eq!(report["distribution"][0]["outputs"][0][0], format!("matched={times}"));
    }
}

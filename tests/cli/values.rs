//! Signals with values, arrays and tables, in the commands that have to know of them.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

fn on_model(command: &[&str], items: &str) -> Run {
    ptxc_with_input(&[command, &["/dev/stdin", "--json"]].concat(), format!("model m; {items}"))
}

/// Each name among the arguments stands for its file.
fn on_files(arguments: &[&str], files: &[(&str, &str)]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let path = |argument: &&str| match files.iter().any(|file| file.0 == *argument) {
        true => folder.path().join(argument).display().to_string(),
        false => argument.to_string(),
    };
    let arguments: Vec<String> = arguments.iter().map(path).collect();
    ptxc(&arguments.iter().map(String::as_str).chain(["--json"]).collect::<Vec<_>>())
}

fn code(run: &Run) -> Value {
    run.json()["errors"][0]["code"].clone()
}

fn verdicts(run: &Run) -> Vec<Value> {
    let properties = run.json()["properties"].as_array().cloned().unwrap_or_else(|| panic!("{}", run.transcript()));
    properties.iter().map(|property| property["verdict"].clone()).collect()
}

#[test]
fn an_index_is_checked_wherever_it_stands() {
    let models = [
        "var x[0..5]: bool = true; def a = [k in 0..1: x[k]]; output o; process p { when a[i] -> { emit o; } }",
        "output o[0..1]: proc?; process p { otherwise -> { emit o[i] = none; } }",
    ];
    for items in models {
        assert_eq!(on_model(&["build"], &format!("processes 2; input i: 0..1; {items}")).exit, 0);
        assert_eq!(code(&on_model(&["build"], &format!("processes 2; input i: 0..2; {items}"))), "E0405");
    }
}

#[test]
fn a_long_chain_of_fractions_is_computed_once() {
    let lets: String = (1..60).map(|n| format!("let a{n} = (a{0} + a{0} * a{0} / a{0}) / 2;", n - 1)).collect();
    let items = format!(
        "processes 1; input i: 0..2; def half(_unused: bool) = {{ let a0 = i / 2; {lets} a59 }};
        process p {{}} property kept: always 2 * half(true) == i;"
    );
    assert_eq!(verdicts(&on_model(&["verify"], &format!("assume i > 0; {items}"))), ["holds"]);
    assert_eq!(code(&on_model(&["verify"], &items)), "E0401");
}

#[test]
fn the_order_of_an_enum_does_not_matter_to_equiv() {
    let model = |members: &str, wanted: &str| {
        format!(
            "model m; processes 1; enum Access {{ {members} }} input access: Access; output is_it;
            process p {{ when access == {wanted} -> {{ emit is_it; }} }}"
        )
    };
    for (wanted, exit) in [("load", 0), ("store", 1)] {
        let files = [("a.ptx", &*model("load, store, swap", "load")), ("b.ptx", &*model("swap, store, load", wanted))];
        assert_eq!(on_files(&["equiv", "a.ptx", "b.ptx"], &files).exit, exit);
    }
}

#[test]
fn the_text_proves_the_rotations_that_keep_a_table() {
    let method = |table: &str, group: &str| {
        let items = format!(
            "import arbiters; processes 4; input req[proc]; output grant: proc?; const W[p in proc] = {table};
            const HOPS[p in proc, q in proc] = dist(p, q);
            process pick = WeightedRoundRobin(proc, req, exists(p in proc, q in proc: req[p] && req[q] && HOPS[p, q] == 1), 2, W);
            process out {{ otherwise -> {{ emit grant = pick.winner; }} }}"
        );
        let report = on_model(&["check", "--group", group], &items).json();
        (report["verdict"] == "symmetric", report["method"] == "structural")
    };
    assert_eq!(method("2", "Ck"), (true, true));
    assert_eq!(method("1 + id(p) % 2", "(1 3)(2 4)"), (true, true));
    assert_eq!(method("1 + id(p) % 2", "Ck"), (false, false));
    assert_eq!(method("1 + id(p) % 2", "(1 3)"), (false, false));
}

#[test]
fn a_claim_that_reads_a_table_keeps_its_cases_apart() {
    let items = "processes 4; const W[proc] = [1, 2, 1, 2]; input req[proc]; output grant[proc];
        process p[i] { when req[i] && id(i) + 0 > 0 -> { emit grant[i]; } }
        property light for i in proc: always grant[next(i)] => W[i] == 1;";
    assert_eq!(verdicts(&on_model(&["verify"], items)), ["fails"]);
}

#[test]
fn guards_speak_of_real_inputs_only() {
    let text = "model m; processes 3; input who: proc?, size: 1..3; output o; var busy: bool = false;
        process p { when busy -> { busy' = false; } when who != proc(1) && size == 2 -> { busy' = true; emit o; } }";
    let listing = ptxc_with_input(&["build", "/dev/stdin", "--emit", "ir"], text).stdout;
    assert!(listing.contains("when who!=1 & size=2 ->") && listing.contains("always ->"), "{listing}");
}

#[test]
fn audit_reads_values() {
    let audit = |flags: &[&str], signals: &str, asks: &str, grant: &str| {
        let items = format!(
            "import arbiters; processes 3; sort Out = 2; enum Side {{ left, right }} {signals}
            process pick[o in Out] = RoundRobin(proc, [p in proc: {asks}], true);
            process out[o in Out] {{ when pick[o].winner != none -> {{ let w = pick[o].winner; emit {grant}; }} }}"
        );
        let run = on_model(&[&["audit"], flags].concat(), &items);
        let report = run.json();
        json!([
            report["errors"][0]["code"],
            report["findings"],
            report["ports"][2]["wait"],
            report["ports"][2]["saturated"]
        ])
    };
    let fair = json!([null, [], 2, "1/3"]);
    let plain = |ty: &str| format!("input req[proc], dest[proc]: {ty}; output grant[proc];");
    assert_eq!(audit(&[], &plain("Out"), "req[p] && dest[p] == o", "grant[w]"), fair);
    assert_eq!(audit(&[], &plain("1..2"), "req[p] && dest[p] == id(o)", "grant[w]"), fair);
    let by_side = "req[p] && (dest[p] == left) == (id(o) == 1)";
    assert_eq!(audit(&["--target", "dest == right"], &plain("Side"), by_side, "grant[w]"), fair);
    assert_eq!(audit(&["--target", "none"], &plain("Side"), by_side, "grant[w]")[1][0], "starvation");

    let flits = "input flit[proc]: Out?; output from[Out]: proc?;";
    for request in ["flit", "flit != none"] {
        let flags = ["--request", request, "--grant", "from", "--target", "flit"];
        assert_eq!(audit(&flags, flits, "flit[p] == o", "from[o] = w"), fair);
    }
    assert_eq!(audit(&[], flits, "flit[p] == o", "from[o] = w")[0], "E0630");
    let sizes = "input req[proc]: Side?; output grant[proc];";
    assert_eq!(audit(&[], sizes, "req[p] != none && id(o) == 1", "grant[w]"), fair);
    let pairs = "input req[proc, Out]; output winner[Out]: proc?;";
    assert_eq!(audit(&["--target", "Out"], pairs, "req[p, o]", "winner[o] = w"), fair);
}

/// It shows its two inputs `n` with their digits swapped, and `first` has the lower of those that are true.
const SWAP: &str = "aag 4 3 0 5 1\n2\n4\n6\n4\n2\n2\n8\n6\n8 4 3\ni0 n[0]\ni1 n[1]\ni2 coin\n\
    o0 swapped[0]\no1 swapped[1]\no2 first[0]\no3 first[1]\no4 lucky\n";

fn specified(command: &[&str], items: &str) -> Run {
    let files = [("swap.aag", SWAP), ("spec.ptx", &format!("model spec; processes 2; {items}"))];
    on_files(&[command, &["swap.aag", "--spec", "spec.ptx"]].concat(), &files)
}

#[test]
fn a_specification_assumes_something_of_this_steps_outputs() {
    let items = "input n[0..1]; output swapped[0..1], lucky; def is_low = !swapped[1]; assume is_low;
        property even: always !n[0]; property small: always !n[1];";
    for engine in ["explicit", "symbolic", "sat"] {
        assert_eq!(verdicts(&specified(&["verify", "--engine", engine], items)), ["holds", "fails"]);
    }
    assert_eq!(code(&specified(&["verify", "--random", "coin"], &format!("{items} assume lucky;"))), "E1005");
    assert_eq!(code(&on_model(&["build"], "processes 1; output o; assume !o; process p {}")), "E0305");
}

#[test]
fn a_specification_reads_ports_as_values() {
    let signals = "enum Four { zero, one, two, three } input n: 0..3; output swapped: Four, first: proc?;";
    let claims = "property swaps: always (n == 1) == (swapped == two) && (n == 2) == (first == proc(2));
        property is_same: always past(n == 1) => past(swapped == one);";
    for engine in ["explicit", "symbolic", "sat"] {
        let run = specified(&["verify", "--engine", engine], &format!("{signals} {claims}"));
        assert_eq!(verdicts(&run), ["holds", "fails"]);
    }
    let measure = |body: &str| {
        let items = format!("{signals} load l drives n {{ {body} }} measure m under l: average swapped == one;");
        specified(&["measure", "--tie", "coin=0"], &items)
    };
    let weighed = measure("emit n = weighted(k in 0..3: k);").json();
    assert_eq!(weighed["measures"][0]["results"][0]["least"]["lower"], "1/3");
    assert_eq!(code(&measure("if flip(1/2) { emit n = 1; }")), "E1005");
    assert_eq!(code(&specified(&["verify"], "input n: 1..4; property p: always n > 0;")), "E1005");
    let two_hot = "input n: 0..3; output swapped: proc?; property p: always swapped != none || n == 0;";
    assert_eq!(code(&specified(&["verify"], two_hot)), "E0423");
}

#[test]
fn a_sweep_takes_tables() {
    let items = "processes 2; const W[proc] = [1, 1]; measure first: average W[proc(1)];";
    let report = on_model(&["measure", "--sweep", "W=[1,2],[3,4]"], items).json();
    let value = |point: usize| &report["sweep"][point]["measures"][0]["results"][0]["least"]["lower"];
    assert_eq!([value(0), value(1)], ["1", "3"]);
}

#[test]
fn a_signal_with_many_values_is_read_as_one_with_few() {
    let items =
        "processes 1; type Wide = -70..200; input pad[0..4], n[bool]: Wide?; output skip[0..60], echo[bool]: Wide?;
        process p { otherwise -> { emit echo[true] = n[true]; if pad[0] { emit skip[60]; emit echo[false] = 200; } } }
        property echoes: always echo[true] == n[true] && (echo[false] == 200) == pad[0];
        property takes for v in Wide where v % 64 < 2 || abs(v - 65) == 135: reachable echo[true] == v;";
    assert_eq!(verdicts(&on_model(&["verify", "--engine", "explicit"], items)), ["holds", "holds"]);
}

#[test]
fn equiv_takes_an_output_with_a_value_for_its_one_hot_form() {
    let model = |output: &str, emit: &str| {
        format!(
            "model m; processes 2; input req[proc]; output {output};
            process p[i] {{ when req[i] -> {{ emit {emit}; }} }}"
        )
    };
    for (emit, exit) in [("to[i, next(i)]", 0), ("to[i, i]", 1)] {
        let files =
            [("a.ptx", &*model("to[proc]: proc?", "to[i] = next(i)")), ("b.ptx", &*model("to[proc, proc]", emit))];
        assert_eq!(on_files(&["equiv", "a.ptx", "b.ptx"], &files).exit, exit);
    }
}

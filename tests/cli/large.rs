//! Models with too many states, starts or inputs to list.

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

fn command(line: &str) -> Run {
    ptxc(&line.split(' ').collect::<Vec<_>>())
}

fn on_text(line: &str, text: &str) -> Run {
    ptxc_with_input(&line.split(' ').collect::<Vec<_>>(), text)
}

fn verdicts(report: &Value) -> Vec<&str> {
    report["properties"].as_array().unwrap().iter().map(|it| it["verdict"].as_str().unwrap()).collect()
}

#[test]
fn a_wide_switch_is_refuted_in_every_notion() {
    let witness = command("check tests/models/crossbar.ptx -D N=16 --json").json()["witness"].take();
    assert_eq!(witness["inputs"], json!([["want[1,1]", "want[2,1]"]]));
    assert_eq!([&witness["value"], &witness["permuted_value"]], ["15/16", "1/16"]);
    for notion in ["parikh", "expected", "qualitative", "approx --epsilon 1/2"] {
        assert_eq!(command(&format!("check tests/models/crossbar.ptx -D N=8 --notion {notion}")).exit, 1, "{notion}");
    }
    assert_eq!(command("check examples/islip.ptx -D N=4 -D M=4 --notion qualitative --timeout 100").exit, 1);
    let run = ptxc(&["run", "tests/models/crossbar.ptx", "-D", "N=16", "--input", "want[1,1] want[2,1]", "--json"]);
    assert_eq!(run.json()["distribution"][0], json!({"outputs": [["give[1,1]"]], "probability": "15/16"}));
}

#[test]
fn a_witness_gives_every_input_a_value_that_must_have_one() {
    let witness = command("check tests/models/switch.ptx -D N=6 --json").json()["witness"].take();
    let first = witness["inputs"][0].as_array().unwrap();
    let named = |stem: &str| first.iter().filter(|name| name.as_str().unwrap().starts_with(stem)).count();
    assert_eq!([named("dest"), named("size"), witness["inputs"].as_array().unwrap().len()], [6, 6, 2], "{witness}");
}

#[test]
fn a_witness_that_needs_a_credit_and_several_stages_is_found_among_many_starts() {
    assert_eq!(command("check tests/models/pipeline.ptx -D N=8 --timeout 100").exit, 1);
}

#[test]
fn shares_on_a_models_gates_are_those_of_its_text() {
    let report = command("audit tests/models/tree.ptx -D N=8 --json").json();
    // A port alone in its half gets as much as the four of the other.
    assert_eq!([&report["ports"][0]["saturated"], &report["skew"]], ["1/8", "3/8"]);
}

#[test]
fn a_witness_just_after_the_silent_steps_is_a_shortest_one() {
    let witness = command("check tests/models/voq.ptx -D N=8 --json").json()["witness"].take();
    assert_eq!((witness["inputs"].as_array().unwrap().len(), &witness["shortest"]), (2, &Value::Null));
}

#[test]
fn witnesses_leave_only_the_group_of_the_text() {
    // Rotations of the inputs, and any renaming of the outputs.
    assert_eq!(command("group tests/models/crossbar.ptx -D N=8 --json").json()["group"]["order"], "322560");
}

#[test]
fn a_model_with_registered_requests_is_audited_on_its_gates() {
    let report = command("audit tests/models/latched.ptx -D K=20 --json").json();
    assert_eq!((&report["findings"], &report["ports"][19]["overtakes"]), (&json!([]), &json!(19)));
}

#[test]
fn engines_agree_on_models() {
    for (line, field) in [
        ("audit tests/models/two_level.ptx -D G=2 -D S=3", "ports"),
        ("audit examples/lottery.ptx", "ports"),
        ("check examples/round_robin.ptx --group Ck --explore", "verdict"),
        ("check examples/round_robin.ptx", "verdict"),
        ("check examples/lottery.ptx --explore --notion qualitative", "verdict"),
        ("group examples/rotating.ptx", "group"),
        ("equiv examples/round_robin.ptx examples/rotating.ptx", "verdict"),
    ] {
        let [listed, gated] =
            ["explicit", "symbolic"].map(|it| command(&format!("{line} --json --engine {it}")).json());
        assert!(!listed[field].is_null() && listed[field] == gated[field], "{line}: {listed} and {gated}");
    }
}

const TIMER: &str = "model timer; processes 1; input go; output ring;
    process clock { var left: 0..100000 = 0;
        when left == 0 && go -> 1/3: { left' = 5; } | 2/3: {}
        when left > 0 -> { left' = left - STEP; if left == 1 { emit ring; } } }
    property bounded: always clock.left <= 5;
    property prompt: clock.left > 0 leadsto ring within 3;
    property once: always past(ring) => !ring;";

#[test]
fn a_run_time_error_is_the_same_on_gates() {
    // The counter takes the error beyond the first look at the states.
    let text = "model late; processes 1; var n: 0..11999 = 0; process p { otherwise -> { n' = n + 1; } }
        property p: always n >= 0;";
    let [listed, gated] = ["explicit", "symbolic"]
        .map(|it| on_text(&format!("verify - --json --engine {it}"), text).json()["errors"].take());
    assert_eq!([&listed[0]["code"], &gated[0]["message"]], [&json!("E0405"), &listed[0]["message"]]);
}

#[test]
fn exported_properties_of_a_model_keep_their_verdicts() {
    let timer = TIMER.replace("STEP", "1");
    assert_eq!(verdicts(&on_text("verify - --json --engine symbolic", &timer).json()), ["holds", "fails", "holds"]);
    let export = on_text("verify - --emit aiger", &timer).stdout;
    assert_eq!(verdicts(&on_text("verify - --json", &export).json()), ["holds", "fails", "holds"]);
    // An error breaks every claim.
    let export = on_text("verify - --emit aiger", &TIMER.replace("STEP", "2")).stdout;
    assert_eq!(verdicts(&on_text("verify - --json", &export).json()), ["fails"; 3]);
    for (bound, verdict) in [(1, "fails"), (2, "holds")] {
        let export = command(&format!("audit tests/models/latched.ptx -D K=3 --max-overtakes {bound} --emit aiger"));
        assert_eq!(verdicts(&on_text("verify - --json", &export.stdout).json()), [verdict; 3]);
    }
}

#[test]
fn integer_quotients_round_down_and_powers_are_exact() {
    let text = "model m; processes 1; var a: -9..9 = uniform(n in -9..9); var b: 1..4 = uniform(n in 1..4);
        property floors: always floor(a / b) * b + a % b == a;
        property powers: always pow(b, abs(a)) == pow(1 / b, -abs(a));
        property least: reachable floor(a / b) == -9;";
    assert_eq!(verdicts(&on_text("verify - --json --engine explicit", text).json()), ["holds"; 3]);
}

#[test]
fn an_early_witness_does_not_hide_the_error_of_a_small_model_with_costly_steps() {
    let text = "model m; processes 12; input req[proc]; output gnt[proc];
        def weight(power: 2..3) = sum(p in proc where req[p]: pow(id(p), power));
        process a { var n: 0..4 = 0;
          when (weight(3) * weight(2) + n) % 101 == 5 -> { n' = n + 1; }
          when req[proc(1)] -> { emit gnt[proc(1)]; }
        }";
    for line in ["check - --json", "group - --json", "check - --engine sat --json"] {
        assert_eq!(on_text(line, text).json()["errors"][0]["code"], "E0405", "{line}");
    }
}

#[test]
fn an_order_of_sixteen_ports_is_audited_from_any_start() {
    for start in [true, false] {
        let report = command(&format!("audit examples/lru.ptx -D K=16 -D RANDOM_START={start} --json")).json();
        assert_eq!([&report["findings"], &report["undecided"]], [&json!([]); 2]);
        assert!(report["ports"].as_array().unwrap().iter().all(|port| port["wait"] == 15 && port["overtakes"] == 15));
    }
}

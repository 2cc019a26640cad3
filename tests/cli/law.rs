use serde_json::json;

use crate::support::{ptxc, ptxc_with_input};

#[test]
fn each_verdict_reads_well() {
    let transcripts = [
        &["law", "a;b + a;c <= a;(b + c)"][..],
        &["law", "a = b => a*;a* = a*"],
        &["law", "a;(b + c) = a;b + a;c"],
        &["law", "a;b <= c;a => a;b* <= c*;a"],
        &["law", "a;a = a"],
        &["law", "ab = ba"],
        &["law", "1 <= 0"],
        &["law", "a;b = b;a", "--states", "1"],
        &["law", "a;b <= b => a*;b = b", "--states", "1"],
    ]
    .map(|args| format!("$ {}\n{}", args.join(" "), ptxc(args).transcript()));
    insta::assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn mistakes_name_their_cause_and_place() {
    let laws =
        ["", "a;b", "a(b + c) = a", "a == b", "a >= b", "(a + b = a", "0.5;a = a", "a = b && b = a", "é = a = b"];
    insta::assert_snapshot!(laws.map(|law| ptxc(&["law", law]).transcript()).join("\n"));
}

#[test]
fn refuses_laws_beyond_the_limits() {
    let nested = |depth| format!("{}a{} = a", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(ptxc(&["law", &nested(100)]).exit, 0);
    for (law, code) in [(nested(101), "E0803"), (format!("{} = a*", "a;".repeat(100_000)), "E0802")] {
        let run = ptxc_with_input(&["law", "-", "--json"], law);
        assert_eq!((run.exit, &run.json()["errors"][0]["code"]), (2, &json!(code)));
    }
}

#[test]
fn json_holds_the_programs_and_the_outcome() {
    let run = ptxc_with_input(&["law", "-", "--json"], "\u{feff}a* <=\r\n\t1 +\ta\r\n");
    let witness = json!({
        "states": 2, "programs": { "a": [[["1/2", "1/2"]], [["1", "0"]]] }, "start": 0,
        "allowed_by": "a*", "refused_by": "1 + a", "outcome": ["0", "1"], "scores": ["0", "1"], "value": "1", "bound": "1/2",
    });
    assert_eq!((run.exit, run.json()), (1, json!({ "verdict": "fails", "witness": witness })));
}

#[test]
fn undecided_says_what_was_covered() {
    let run = ptxc(&["law", "a;b = b;a", "--states", "1", "--json"]);
    let searched = &run.json()["searched"][0];
    assert_eq!((run.exit, &searched["exhaustive"], &searched["enumerated"]), (3, &json!(true), &json!(9)));
    assert_eq!(ptxc(&["law", "a;b <= b => a*;b = b", "--timeout", "0"]).exit, 3);
}

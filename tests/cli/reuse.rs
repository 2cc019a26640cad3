//! Values with structure, libraries and strong fairness, as the commands show them.

use std::fs;

use crate::support::{ptxc, ptxc_with_input};

fn transcript(command: &[&str], items: &str) -> String {
    let text = format!("model m; processes 2;\n{items}\n");
    format!("======== {command:?}\n{text}{}", ptxc_with_input(&[command, &["/dev/stdin"]].concat(), &text).transcript())
}

#[test]
fn run_time_errors_speak_of_what_was_written() {
    let queue = "input put; output _out[proc]; var q: queue(1) of 0..1 = [];";
    let driven = "input size: 1..2; output _out[proc]; measure mean under l: average size;";
    let transcripts = [
        transcript(&["build"], &format!("{queue}\nprocess a {{ when put -> {{ q' = push(q, 1); }} }}")),
        transcript(&["build"], &format!("{queue}\nprocess a {{ when put -> {{ q' = tail(q); }} }}")),
        transcript(&["build"], &format!("{queue}\nprocess a {{ when put && q[0] == 1 -> {{}} }}")),
        transcript(&["build"], &format!("{queue}\nprocess a {{ when put -> {{ q' = push(q, 2); }} }}")),
        transcript(&["build"], &format!("{queue}\nprocess a[i] {{ when put -> {{ q' = [id(i) - 1]; }} }}")),
        transcript(&["build"], "input req[proc]; output w: proc?;\nprocess a[i] { when req[i] -> { emit w = i; } }"),
        transcript(&["build"], "input go; output w: proc;\nprocess a { when go -> { emit w = proc(1); } }"),
        transcript(&["measure"], &format!("{driven}\nload l drives size {{ if flip(1/2) {{ emit size = 2; }} }}")),
        transcript(
            &["measure"],
            &format!("{driven}\nload l drives size {{ emit size = 1; emit size = uniform(n in 1..2); }}"),
        ),
        transcript(
            &["build"],
            "input req[proc]; output w: proc?;\nprocess a[i] { when id(i) == 1 && req[i] -> { emit w = i; }\n\
            when req[i] -> { emit w = none; } }",
        ),
        transcript(
            &["measure"],
            "input w: proc?; output _out[proc]; measure mean under l: average w == none;\n\
            load l drives w { if flip(1/2) { emit w = none; }\nif flip(1/2) { emit w = proc(1); } }",
        ),
        transcript(
            &["build"],
            "input n: 0..1; output o; def first(values[0..1]: 0..1) = values[0];\n\
            process a { when first([k in 0..1: k + n]) == 0 -> { emit o; } }",
        ),
        transcript(
            &["build"],
            "input n: 0..1; output o; def inverse(T: type, x: T) = { let y = x; 1 / y };\n\
            process a { when inverse(0..1, n) == 1 -> { emit o; } }",
        ),
        transcript(
            &["build"],
            "input req[proc]; output o[proc]; def any(S: sort, asks[S]: bool) = uniform(p in S where asks[p]);\n\
            process a { otherwise -> { emit o[any(proc, req)]; } }",
        ),
        transcript(&["run", "--input", "size=3"], "input size: 1..2; output _out[proc]; def _d = size;"),
        transcript(&["run", "--input", "size=1 size=2"], "input size: 1..2; output _out[proc]; def _d = size;"),
    ];
    insta::assert_snapshot!(transcripts.concat());
}

#[test]
fn a_trace_shows_queues_and_records_whole() {
    let items = "record Job { who: proc, size: 1..2 } input asks: proc?; output _out[proc];
var jobs: queue(2) of Job = [];
process a { when asks != none && len(jobs) < 2 -> { jobs' = push(jobs, Job(who: asks, size: 1 + len(jobs))); } }
property room: always len(jobs) < 2;";
    insta::assert_snapshot!(transcript(&["verify"], items));
}

#[test]
fn a_load_can_remember_a_queue() {
    let model = |emit: &str| {
        format!(
            "model m; processes 1; input size: 1..2; output _out[proc];
            load l drives size {{
              var later: queue(2) of 1..2 = [1, 2];
              later' = push(tail(later), head(later));
              {emit}
            }}
            measure mean under l: average size;"
        )
    };
    for method in ["--exact", "--simulate=10000"] {
        let run = |emit| ptxc_with_input(&["measure", "/dev/stdin", method], model(emit));
        let sound = run("emit size = head(later);");
        assert!(sound.stdout.contains("3/2") || sound.stdout.contains("1.5"), "{}", sound.transcript());
        assert!(run("emit size = head(later); emit size = 1;").stderr.contains("E0423"));
    }
}

#[test]
fn a_lock_is_got_only_under_strong_fairness() {
    for (fairness, exit) in [("fair", 1), ("strong fair", 0)] {
        let text = format!(
            "model m; processes 2; schedule any; var owner: proc? = none;
            process node[i] {{
              {fairness} rule take when owner == none -> {{ owner' = i; }}
              fair rule give when owner == i -> {{ owner' = none; }}
            }}
            property served for i in proc: true leadsto owner == i;"
        );
        for method in ["--reduce=auto", "--reduce=none", "--engine=symbolic", "--engine=sat"] {
            assert_eq!(ptxc_with_input(&["verify", "/dev/stdin", method], &text).exit, exit, "{method}");
        }
    }
}

#[test]
fn imports_are_relative_private_and_free_of_circles() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("parts")).unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let code = |items: &str| {
        write("m.ptx", &format!("model m; import \"parts/outer.ptx\"; processes 2; {items}"));
        let report = ptxc(&["check", folder.path().join("m.ptx").to_str().unwrap(), "--json"]).json();
        report["errors"][0]["code"].as_str().unwrap_or("").to_owned()
    };
    write("parts/outer.ptx", "library outer; import \"inner.ptx\"; def double(n: 0..3) = TWO * n;");
    write("parts/inner.ptx", "library inner; const TWO = 2;");
    assert_eq!(code("const n = 1; const TWO = double(n);"), "");
    assert_eq!(code("const A = TWO;"), "E0201");
    assert_eq!(code("const double = 1;"), "E0202");
    write("parts/inner.ptx", "library inner; import \"outer.ptx\"; const TWO = 2;");
    assert_eq!(code(""), "E0203");
    write("parts/inner.ptx", "model inner; processes 1;");
    assert_eq!(code(""), "E0209");
}

#[test]
fn an_asymmetry_in_a_library_shows_where_it_is_used() {
    let items = "import arbiters; input req[proc]; output grant: proc?;
process pick = FixedPriority(proc, req, true);
process port { otherwise -> { emit grant = pick.winner; } }";
    let shown = transcript(&["check"], items);
    let remark = shown.split_once("the asymmetry comes from here").unwrap().1;
    assert!(remark.contains("process pick = FixedPriority") && remark.contains("used here"), "{shown}");
}

#[test]
fn emitting_none_leaves_no_trace_in_the_states() {
    let items = "input req[proc]; output w: proc?; var turn: proc = proc(1);
process a[i] { when turn == i -> { emit w = if req[i] { i } else { none }; turn' = next(i); } }";
    let listing = transcript(&["build", "--emit", "ir"], items);
    assert!(transcript(&["build"], items).contains("2 states") && !listing.contains("w = false"), "{listing}");
}

#[test]
fn every_k_says_why_it_cannot_take_a_queue() {
    let text = "model m; const K = 2; processes K; schedule interleaved; var line: queue(K) of proc = [];
        process p[i] { when len(line) < K -> { line' = push(line, i); } } property fits: always len(line) <= K;";
    let run = ptxc_with_input(&["verify", "/dev/stdin", "--for-all", "K"], text);
    assert!(run.exit == 3 && run.stdout.contains("a queue whose size varies (`queue(K)`"), "{}", run.transcript());
}

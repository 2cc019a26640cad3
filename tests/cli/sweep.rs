//! `--sweep`.

use serde_json::{Value, json};

use crate::circuits::Folder;
use crate::support::{Run, ptxc, ptxc_with_input};

const COIN: &str = "model coin; const P = 0.5; const N = 1; processes 1; output head;
    process coin { var n: 0..N = 0; otherwise -> { if flip(P) { emit head; } n' = min(n + 1, N); } }
    measure heads: average head at most 0.6;";

fn coin(flags: &str) -> Run {
    ptxc_with_input(&Vec::from_iter(["measure", "-"].into_iter().chain(flags.split(' '))), COIN)
}

fn words(line: &str) -> Run {
    ptxc(&Vec::from_iter(line.split(' ')))
}

#[test]
fn each_point_has_the_report_of_its_own_call() {
    for call in [
        "check examples/round_robin.ptx",
        "audit examples/round_robin.ptx",
        "gap examples/coin_bits.ptx --depth 2",
        "measure examples/aloha.ptx",
    ] {
        for threads in [1, 3] {
            let swept = words(&format!("{call} --sweep K=2..3 --json --threads {threads}")).json();
            for (mut point, size) in swept["sweep"].as_array().unwrap().clone().into_iter().zip(["2", "3"]) {
                assert_eq!(point.as_object_mut().unwrap().remove("values"), Some(json!({"K": size})));
                assert_eq!(point, words(&format!("{call} -D K={size} --json")).json(), "{call}");
            }
        }
    }
}

#[test]
fn two_sweeps_give_every_pair() {
    let report = coin("--sweep P=0.1..0.35:0.1 --sweep N=2,1 --json").json();
    let values: Vec<&Value> = report["sweep"].as_array().unwrap().iter().map(|point| &point["values"]).collect();
    let pairs = ["1/10", "1/5", "3/10"].into_iter().flat_map(|p| ["2", "1"].map(|n| json!({"P": p, "N": n})));
    assert_eq!(values, Vec::from_iter(&Vec::from_iter(pairs)));
}

#[test]
fn the_worst_point_gives_the_exit_status_and_loses_no_other() {
    for (flags, exit) in [
        ("--sweep P=0.25,0.5", 0),
        ("--sweep N=1,99 --max-states 9 -D P=0.25", 3),
        ("--sweep P=0.25,0.75 --sweep N=1,99 --max-states 9", 1),
        ("--sweep P=0.25,0.75,2", 2),
    ] {
        let run = coin(&format!("{flags} --json"));
        assert_eq!(run.exit, exit, "{flags}");
        assert_eq!(run.json()["sweep"][0]["measures"][0]["results"][0]["least"]["lower"], "1/4", "{flags}");
    }
    insta::assert_snapshot!(coin("--sweep P=0.25,0.75,2 --sweep N=1,99 --max-states 9").transcript());
}

#[test]
fn mistakes_in_a_sweep_are_refused() {
    for (flags, message) in [
        ("--sweep P", "expected a name and its values"),
        ("--sweep P=1,,2", "expected a name and its values"),
        ("--sweep P=3..1", "a range goes up"),
        ("--sweep P=0..1:0", "a range goes up"),
        ("--sweep P=0..1:1e-900", "more than 10000 values"),
        ("--sweep P=1..200 --sweep N=1..200", "more than 10000 points"),
        ("--sweep P=0,1 -D P=1", "given a value twice"),
        ("--sweep Q=0,1", "no constant of that name"),
        ("--sweep P=0,1 --spec -", "can be read only once"),
        ("--csv table.csv", "--sweep"),
    ] {
        let run = coin(flags);
        assert!(run.exit == 2 && run.stderr.contains(message), "{flags}: {}", run.transcript());
    }
}

#[test]
fn values_stay_text_in_the_files() {
    let folder = tempfile::tempdir().unwrap();
    let [csv, html] = ["table.csv", "page.html"].map(|name| folder.path().join(name));
    let run = coin(&format!("--sweep P=0.25,1/3,=<b>\"x --csv {} --html {}", csv.display(), html.display()));
    assert_eq!(run.exit, 2);
    let [csv, html] = [csv, html].map(|path| std::fs::read_to_string(path).unwrap());
    let third = ["0.333333333333"; 3].join(",");
    assert_eq!(
        csv,
        format!("P,heads lower,heads upper,verdict\n0.25,0.25,0.25,holds\n{third},holds\n\"'=<b>\"\"x\",,,error\n")
    );
    assert!(html.contains("=&lt;b&gt;&quot;x") && !html.contains("<b>"));
    assert_eq!(html.matches("<circle").count(), 2);
}

#[test]
fn a_range_of_decimals_may_give_a_whole_number() {
    let report = coin("--sweep N=1.0..2 --sweep P=0.50 --json").json();
    assert_eq!(report["sweep"][1]["values"], json!({"N": "2", "P": "1/2"}));
    assert_eq!(report["sweep"][1]["measures"][0]["results"][0]["least"]["lower"], "1/2");
}

#[test]
#[ignore = "needs Yosys"]
fn a_real_parameter_is_not_swept_as_an_integer() {
    let design = "module top #(parameter P = 1.0)(input clk, input [1:0] req, output [1:0] gnt);
        assign gnt = P / 2 > 0.1 ? req : req & 2'b01; endmodule";
    let folder = Folder::with(&[("d.v", design)]);
    let exit = |flag: &str| folder.run(&format!("check d.v {flag}")).exit;
    assert_eq!([exit("-D P=1"), exit("--sweep P=1")], [1, 1]);
    // Not every Yosys takes a real.
    let real = exit("-D P=1.0");
    assert_ne!(real, 1);
    assert_eq!([exit("--sweep P=1.0"), exit("--sweep P=1.0..2.0")], [real; 2]);
}

#[test]
fn tables_are_swept_and_many_cases_get_a_row_each() {
    let model = "model m; const W[proc] = [1, 1, 1, 1]; processes 4; output won[proc];
        process a { otherwise -> { emit won[weighted(p in proc: W[p])]; } }
        measure share_of_the_bus for i in proc: average won[i];
        measure wait for i in proc: total 1 until won[i];
        measure all: average count(p in proc: won[p]) at least 1;";
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html").display().to_string();
    let run = ptxc_with_input(&["measure", "-", "--sweep", "W=[1,1,1,1],[0,1,2,3]", "--html", &page], model);
    insta::assert_snapshot!(run.transcript());
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains(">[0,1,2,3]</text>") && page.contains("i = 4: 0.500 at [0,1,2,3]"), "{page}");
    assert_eq!(page.matches("With W = [0,1,2,3], a value is infinite or not known").count(), 1);
}

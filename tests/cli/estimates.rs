//! Delays, `--simulate` and `run --under`.

use serde_json::Value;

use crate::support::{Run, ptxc, ptxc_with_input};

fn words(line: &str) -> Run {
    ptxc(&Vec::from_iter(line.split(' ')))
}

fn number(text: &Value) -> f64 {
    let text = text.as_str().unwrap();
    let (top, bottom) = text.split_once('/').unwrap_or((text, "1"));
    top.parse::<f64>().unwrap() / bottom.parse::<f64>().unwrap()
}

fn results(report: &Value) -> impl Iterator<Item = &Value> {
    report["measures"].as_array().unwrap().iter().flat_map(|measure| measure["results"].as_array().unwrap())
}

/// The estimates are the same on any number of threads, and their intervals hold the exact values.
fn assert_estimates_agree(call: &[&str]) {
    let with = |more: &[&str]| ptxc(&[call, more, &["--json"]].concat());
    let (exact, estimated) = (with(&[]).json(), with(&["--simulate", "2e4", "--threads", "1"]));
    assert_eq!(estimated.stdout, with(&["--simulate", "2e4", "--threads", "5"]).stdout);
    assert_ne!(estimated.stdout, with(&["--simulate", "2e4", "--seed", "1"]).stdout);
    let estimated = estimated.json();
    assert_eq!(results(&exact).count(), results(&estimated).count());
    for (exact, estimated) in results(&exact).zip(results(&estimated)) {
        let interval = number(&estimated["estimate"]["lower"])..=number(&estimated["estimate"]["upper"]);
        assert!(interval.contains(&number(&exact["least"]["lower"])), "{exact} {estimated}");
        assert!(estimated.get("least").is_none());
    }
}

#[test]
fn a_models_estimates_agree_with_its_values() {
    assert_estimates_agree(&["measure", "examples/traffic/latency.ptx"]);
}

#[test]
fn estimates_agree_with_values_on_queues_components_and_inputs_with_values() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("m.ptx").display().to_string();
    let text = "model m; import arbiters; processes 2; const RATE[proc] = [1/2, 1/4];
        type Len = 1..2; record Job { who: proc, size: Len } input ask[proc]: Len?; output taken: proc?;
        def any_size = weighted(n in 1..2: 3 - n);
        process pick = RoundRobin(proc, [p in proc: ask[p] != none], len(bank.jobs) == 0);
        process bank { var jobs: queue(1) of Job = [];
          when len(jobs) > 0 -> { if flip(1 / head(jobs).size) { jobs' = tail(jobs); } }
          when pick.winner != none -> { emit taken = pick.winner; jobs' = [Job(who: pick.winner, size: ask[pick.winner])]; } }
        load held drives ask { var want[proc]: Len? = none;
          for p in proc {
            let now = if want[p] != none && !past(taken == p) { want[p] } else if flip(RATE[p]) { any_size } else { none };
            emit ask[p] = now; want[p]' = now; } }
        measure wait for i in proc under held: delay ask[i] != none until taken == i;
        measure service under held: average len(bank.jobs) per taken != none;";
    std::fs::write(&model, text).unwrap();
    assert_estimates_agree(&["measure", &model]);
}

#[test]
fn each_way_to_write_islip_takes_the_same_runs() {
    let estimate = |model: &str| {
        let report = words(&format!("measure {model} -D N=4 -D DEPTH=2 --simulate 2000 --json")).json();
        results(&report).next().unwrap()["estimate"].clone()
    };
    let expected = estimate("examples/traffic/output_queues.ptx");
    assert!((0.6..0.9).contains(&number(&expected["value"])));
    for style in ["argmin", "forall", "queues", "round_robins", "values"] {
        assert_eq!(estimate(&format!("benches/models/islip_{style}.ptx")), expected, "{style}");
    }
}

#[test]
fn the_call_that_is_named_at_a_limit_answers() {
    let limited = "measure examples/traffic/latency.ptx -D K=2 --measure soon --measure mean --max-states 1 --json";
    let swept = words(&format!("{limited} --sweep P=0.5")).json();
    for (report, defines) in [(words(limited).json(), "-D K=2"), (swept["sweep"][0].clone(), "-D K=2 -D P=0.5")] {
        let call = format!("measure examples/traffic/latency.ptx {defines} --measure mean --simulate 1000000");
        assert_eq!(report["measures"][0]["advice"], format!("ptxc {call}"));
        let answer = words(&format!("{} --json", call.replace("1000000", "2000")));
        assert!(answer.exit == 0 && results(&answer.json()).all(|result| result["estimate"].is_object()));
    }
}

/// Fixed priority between two ports, which grants only in every other step.
const CIRCUIT: &str =
    "aag 6 2 1 2 3\n2\n4\n6 7\n8\n12\n8 6 2\n10 6 3\n12 10 4\ni0 req[0]\ni1 req[1]\nl0 phase\no0 gnt[0]\no1 gnt[1]\n";

const BURSTS: &str = "model bursts; processes 2; input req[proc]; output gnt[proc];
    load bursty drives req { var level: 1..3 = uniform(n in 2..3); if flip(1/8) { level' = level % 3 + 1; }
      for p in proc { if past(req[p] && !gnt[p]) || flip(level / 8) { emit req[p]; } } }
    measure first under bursty: chance req[proc(1)] within 0;
    measure mean for i in proc under bursty: delay req[i] until gnt[i];";

#[test]
fn a_circuit_is_measured_simulated_and_run_under_a_load_with_memory() {
    let folder = tempfile::tempdir().unwrap();
    let [circuit, spec, waves] = ["c.aag", "s.ptx", "run.vcd"].map(|it| folder.path().join(it).display().to_string());
    std::fs::write(&circuit, CIRCUIT).unwrap();
    std::fs::write(&spec, BURSTS).unwrap();
    let report = ptxc(&["measure", &circuit, "--spec", &spec, "--json"]).json();
    assert_eq!(report["measures"][0]["results"][0]["least"]["lower"], "5/16");
    assert_estimates_agree(&["measure", &circuit, "--spec", &spec]);
    let run =
        ptxc(&["run", &circuit, "--spec", &spec, "--under", "bursty", "--steps", "30", "--vcd", &waves, "--json"])
            .json();
    let steps = run["steps"].as_array().unwrap();
    assert_eq!(steps.len(), 30);
    assert!(steps.iter().step_by(2).all(|step| step["outputs"] == serde_json::json!([])));
    assert!(steps.iter().any(|step| step["outputs"][0] == "gnt[0]") && steps[0]["state"]["level"] != "1");
    assert!(std::fs::read_to_string(waves).unwrap().contains("level"));
}

#[test]
fn estimates_and_their_obstacles_read_well() {
    let model = |rest: &str| {
        format!(
            "model m; processes 1; input a, b; output o; var n: 0..2000 = 0;\n\
             process p {{ otherwise -> {{ if a && !b {{ emit o; }} n' = min(n + 1, 2000); }} }}\n\
             load half drives a {{ if flip(1/2) {{ emit a; }} }}\nload both drives a, b {{ if flip(1/2) {{ emit a; }} }}\n{rest}"
        )
    };
    let transcripts = [
        ("measure x under both: average o at least 1/4;", "measure - --simulate 1000"),
        ("measure x under both: average n; measure y under both: chance b;", "measure - --simulate 4000"),
        (
            "measure x under both: delay a until b; measure y under both: quantile 0.9999 of delay a until o;",
            "measure - --simulate 1000",
        ),
        ("measure x under both: average o; measure y under both: average 1 / (9 - n);", "measure - --simulate 1000"),
        (
            "measure x for k in 0..1 under both: chance o && k == 1; measure y under both: chance b within 9999;",
            "measure - --simulate 1000",
        ),
        ("assume n < 5 || a; measure x under both: average o;", "measure - --simulate 1000"),
        ("measure x under half: average o;", "measure - --simulate 1000"),
        ("measure x under half: delay a until o;", "measure -"),
        ("measure x under both: delay a until b; measure y under both: average a per b;", "measure -"),
        ("measure x for k in 0..1 under both: quantile k of delay a until o;", "measure -"),
        ("measure x under both: average o; measure y under half: average o;", "measure - --max-states 100"),
        ("", "run - --under both --steps 3"),
        ("", "run - --under bth"),
    ]
    .map(|(rest, call)| {
        let run = ptxc_with_input(&Vec::from_iter(call.split(' ')), model(rest));
        format!("{rest}\n$ ptxc {call}\n{}", run.transcript())
    });
    insta::assert_snapshot!(transcripts.join("\n"));
}

#[test]
fn a_sweep_of_estimates_has_bands_and_distributions() {
    let folder = tempfile::tempdir().unwrap();
    let [page, csv] = ["s.html", "s.csv"].map(|name| folder.path().join(name));
    let call = "measure examples/traffic/latency.ptx --measure mean --measure tail --sweep P=0.2,0.4";
    let sweep = |more: &str| {
        let run = words(&format!("{call} --html {} --csv {}{more}", page.display(), csv.display()));
        assert_eq!(run.exit, 0, "{}", run.transcript());
        let page = std::fs::read_to_string(&page).unwrap();
        let charts = page.split("<h2>").skip(1).filter(|section| section.contains("<svg"));
        (charts.map(str::to_owned).collect::<Vec<_>>(), std::fs::read_to_string(&csv).unwrap())
    };
    let heights = |chart: &str, shape: &str| -> Vec<f64> {
        let points = chart.split_once(&format!("<{shape} points=\"")).unwrap().1.split_once('"').unwrap().0;
        points.split_whitespace().map(|point| point.split_once(',').unwrap().1.parse().unwrap()).collect()
    };
    let (exact, _) = sweep("");
    // The two measures are of one delay.
    assert!(exact.len() == 3 && exact[2].starts_with("delay req[i] until grant[i], under steady"));
    assert!(!exact[0].contains("<polygon") && exact[2].matches("<polyline").count() == 2);
    assert!(heights(&exact[2], "polyline").is_sorted_by(|shorter, longer| shorter >= longer));
    let (estimated, table) = sweep(" --simulate 5000");
    let (line, band) = (heights(&estimated[0], "polyline"), heights(&estimated[0], "polygon"));
    // The band goes out along the lower ends, and back along the upper ones. Heights grow downwards.
    assert!(band[0] > line[0] && line[0] > band[3] && band[1] > line[1] && line[1] > band[2], "{line:?} {band:?}");
    assert!(estimated[2].contains("<polygon") && table.starts_with("P,mean estimate,mean lower,mean upper,tail"));
}

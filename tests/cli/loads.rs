//! `ptxc audit` with `--load`, `--under` and `--simulate`.

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

const BURSTY: &str = "model bursty; const K = 3; const FAIR = true; processes K; input req[proc]; output gnt[proc];
var turn: proc = uniform(p in proc);
process arbiter {
  when exists(p in proc: req[p]) -> {
    let winner = argmin(p in proc where req[p]: if FAIR { dist(turn, p) } else { id(p) });
    emit gnt[winner];
    turn' = next(winner);
  }
}
load bursts drives req {
  var on[proc]: bool = false;
  for p in proc {
    on[p]' = flip(if on[p] { 2/3 } else { 1/10 });
    if past(req[p] && !gnt[p]) || on[p] { emit req[p]; }
  }
}
load hot drives req {
  for p in proc where id(p) < 3 { if past(req[p] && !gnt[p]) || flip(id(p) / 4) { emit req[p]; } }
}
load forgetful drives req { for p in proc { if flip(1/4) { emit req[p]; } } }
measure throughput for i in proc under bursts: average req[i] && gnt[i];
measure mean_wait for i in proc under bursts: delay req[i] until gnt[i];
measure p99 for i in proc under bursts: quantile 0.99 of delay req[i] until gnt[i];
";

fn ask(line: &str, text: &str) -> Run {
    ptxc_with_input(&Vec::from_iter(line.split_whitespace()), text)
}

fn number(text: &Value) -> f64 {
    let (top, bottom) = text.as_str().unwrap().split_once('/').unwrap_or((text.as_str().unwrap(), "1"));
    top.parse::<f64>().unwrap() / bottom.parse::<f64>().unwrap()
}

fn of_ports(report: &Value, field: &str, end: &str) -> Value {
    report["ports"].as_array().unwrap().iter().map(|port| port[field][end].clone()).collect()
}

#[test]
fn a_load_with_memory_gives_what_its_measures_do_and_estimates_cover_that() {
    for (fair, is_biased) in [("true", false), ("false", true)] {
        let [measured, audited, estimated] =
            ["measure -", "audit - --under bursts", "audit - --under bursts --simulate 40000"]
                .map(|line| ask(&format!("{line} -D FAIR={fair} --json"), BURSTY).json());
        for (measure, port) in
            measured["measures"].as_array().unwrap().iter().flat_map(|it| (0..3).map(move |port| (it, port)))
        {
            let (name, value) =
                (measure["name"].as_str().unwrap(), number(&measure["results"][port]["least"]["lower"]));
            assert!((number(&audited["ports"][port][name]["lower"]) - value).abs() <= value / 1e5, "{name} {port}");
            let estimate = &estimated["ports"][port]["estimates"][name];
            assert!(
                number(&estimate["lower"]) <= value && value <= number(&estimate["upper"]),
                "{name} {port} {estimate}"
            );
            assert!(estimated["ports"][port].get(name).is_none());
        }
        let has_bias = |report: &Value| report["findings"].as_array().unwrap().contains(&json!("biased"));
        assert_eq!([&audited, &estimated].map(has_bias), [is_biased, false]);
    }
}

#[test]
fn an_estimate_leaves_a_bias_undecided_unless_symmetry_rules_it_out() {
    let line = "audit - --load 1/4 --simulate 20000 --allow starvation,unequal";
    let run = ask(&format!("{line} -D FAIR=false"), BURSTY);
    assert_eq!([run.exit, ask(line, BURSTY).exit, ask("audit - --simulate 20000", BURSTY).exit], [3, 0, 2]);
    assert!(
        run.stdout.contains("undecided: `biased`, since an estimate is no verdict") && run.stdout.contains("~ 0.2")
    );
}

#[test]
fn a_load_that_tells_ports_apart_is_no_bias_and_one_that_withdraws_requests_is_an_error() {
    let run = ask("audit - --under hot --json", BURSTY);
    assert_eq!((run.exit, of_ports(&run.json(), "p99", "upper")), (0, json!(["1", "1", "0"])));
    for line in ["--under forgetful", "--under forgetful --simulate 1000"] {
        let run = ask(&format!("audit - {line}"), BURSTY);
        assert!(run.exit == 2 && run.stderr.contains("a port that waited must ask again"), "{}", run.stderr);
    }
    assert!(ask("audit - --under burst", BURSTY).stderr.contains("did you mean `bursts`?"));
}

#[test]
fn a_percentile_at_a_tie_is_exact_or_bounded() {
    // The second port waits if the first asks in the same step, which is one time in a hundred.
    let second = |ports: usize| {
        ask(&format!("audit - -D FAIR=false -D K={ports} --load 0.01 --sets full --json"), BURSTY).json()["ports"][1]["p99"].clone()
    };
    assert_eq!([3, 9].map(second), [json!({"lower": "0", "upper": "0"}), json!({"lower": "0", "upper": "1"})]);
}

#[test]
fn a_limit_names_a_simulation_that_answers() {
    let line = "audit examples/round_robin.ptx -D K=24 --sets full --load 1/50";
    let report = ptxc(&Vec::from_iter(line.split(' ').chain(["--json"]))).json();
    assert_eq!(report["advice"], json!(format!("ptxc {line} --simulate 1000000")));
    let report = ptxc(&Vec::from_iter(line.split(' ').chain(["--json", "--simulate", "8000"]))).json();
    let throughput = &report["ports"][5]["estimates"]["throughput"];
    // It polls, and serves a port if that has asked since its last turn.
    let expected = (1.0 - 0.98f64.powi(24)) / 24.0;
    assert!(number(&throughput["lower"]) < expected && expected < number(&throughput["upper"]), "{throughput}");
}

#[test]
fn each_value_of_a_free_input_is_as_likely() {
    for (values, rate) in [("1..4", "1/8"), ("Size?", "1/10")] {
        let model = format!(
            "model m; processes 2; type Size = 1..4; input req[proc], size: {values}; output gnt[proc];
             process a {{ when size == 1 && exists(p in proc: req[p]) -> {{ emit gnt[uniform(p in proc where req[p])]; }} }}"
        );
        let port = &ask("audit - --load 1 --json", &model).json()["ports"][0];
        assert_eq!([&port["saturated"], &port["throughput"]["lower"]], [rate; 2]);
    }
}

#[test]
fn a_sweep_has_the_worst_port_under_a_load() {
    for (flags, mark) in [("--under bursts", "worst p99"), ("--under bursts --simulate 20000", "~ ")] {
        let run = ask(&format!("audit - --sweep K=2,3 {flags}"), BURSTY);
        assert!(run.exit == 0 && run.stdout.contains(mark), "{}", run.transcript());
    }
}

#[test]
fn many_ports_whose_grant_is_a_condition_fare_as_with_one_signal() {
    let model = "model m; processes 9; input req[proc], go; output offer[proc], won[proc]; var last: proc? = none;
        process a { when exists(p in proc: req[p]) -> {
          let w = weighted(p in proc where req[p]: if p == last { 1 } else { 2 });
          emit offer[w]; if go { emit won[w]; last' = w; } } }";
    let [by_signal, by_condition] = ["won", "offer&&go"].map(|grant| {
        ask(&format!("audit - --request req --grant {grant} --sets full --load 1/40 --json"), model).json()["ports"][8]
            .clone()
    });
    for figure in ["throughput", "mean_wait", "p99"] {
        let [expected, found] = [&by_signal, &by_condition].map(|port| number(&port[figure]["lower"]));
        assert!((found - expected).abs() < expected / 1e5, "{figure}");
    }
}

#[test]
fn a_load_of_a_specification_drives_pins_that_are_active_when_low() {
    let priority = "aag 3 2 0 2 1\n2\n4\n2\n7\n6 5 2\ni0 req_n[0]\ni1 req_n[1]\no0 gnt_n[0]\no1 gnt_n[1]\n";
    let spec = tempfile::Builder::new().suffix(".ptx").tempfile().unwrap();
    let load = "model s; processes 2; input req_n[proc]; output gnt_n[proc];
        load l drives req_n { var due[proc]: bool = flip(1/4);
          for p in proc { due[p]' = flip(1/4); if !(past(!req_n[p] && gnt_n[p]) || due[p]) { emit req_n[p]; } } }";
    std::fs::write(&spec, load).unwrap();
    let line = "audit - --request !req_n --grant !gnt_n --under l --json --spec".split(' ');
    let report = ptxc_with_input(&Vec::from_iter(line.chain(spec.path().to_str())), priority).json();
    assert_eq!(of_ports(&report, "mean_wait", "lower"), json!(["0", "1/3"]));
    assert_eq!(of_ports(&report, "p99", "lower"), json!(["0", "3"]));
    assert_eq!(report["findings"], json!(["starvation", "unequal", "biased"]));
}

//! Values that a circuit leaves open, assumptions that allow nothing, and what a port's level means.

use serde_json::{Value, json};

use crate::circuits::Folder;

/// Fixed priority if `strap` was high when the reset ended, and otherwise a round robin.
const STRAP: &str = "aag 15 4 2 2 9\n2\n4\n6\n8\n10 25 10\n12 30 12\n16\n18\n14 8 12\n16 6 15\n18 8 17\n20 2 4\n22 3 10\n\
    24 21 23\n26 16 11\n28 26 3\n30 28 28\ni0 rst\ni1 strap\ni2 req[0]\ni3 req[1]\nl0 fixed\nl1 turn\no0 gnt[0]\no1 gnt[1]\n";
/// Port 0 always wins. A port asks when its pin is low.
const LOW: &str = "aag 3 2 0 2 1\n2\n4\n3\n6\n6 5 2\ni0 req_n[0]\ni1 req_n[1]\no0 gnt[0]\no1 gnt[1]\n";

fn specification(inputs: &str, rest: &str) -> String {
    format!("model s; processes 2; {inputs} output gnt[proc];\n{rest}\n")
}

#[track_caller]
fn expect(folder: &Folder, line: &str, exit: i32, text: &str) {
    let run = folder.run(line);
    assert!(run.exit == exit && run.transcript().contains(text), "{line}\n{}", run.transcript());
}

fn starving(folder: &Folder, arguments: &str) -> Value {
    let run = folder.run(&format!("audit {arguments} --json"));
    let ports = run.json()["ports"].as_array().unwrap_or_else(|| panic!("{}", run.transcript())).clone();
    ports.iter().map(|port| port["starves"].clone()).collect()
}

#[test]
fn a_strap_is_the_adversarys_for_a_claim_and_must_be_tied_for_a_share() {
    let served = "assume forall(p in proc: past(req[p] && !gnt[p]) => req[p]);
        property served for i in proc: req[i] leadsto gnt[i] within 1;";
    let folder = Folder::with(&[
        ("a.aag", STRAP),
        ("free.ptx", &specification("input req[proc];", served)),
        ("low.ptx", &specification("input req[proc]; input strap;", &format!("assume !strap; {served}"))),
        ("high.ptx", &specification("input req[proc]; input strap;", &format!("assume strap; {served}"))),
        ("busy.ptx", &specification("input req[proc];", &format!("assume req[proc(1)]; {served}"))),
    ]);
    expect(&folder, "verify a.aag --spec free.ptx", 1, "cycles with  strap");
    expect(&folder, "verify a.aag --spec busy.ptx", 1, "fixed = 1");
    expect(&folder, "verify a.aag --spec high.ptx", 1, "fixed = 1");
    expect(&folder, "verify a.aag --spec low.ptx", 0, "holds");
    expect(&folder, "verify a.aag --spec free.ptx --tie strap=0", 0, "holds");
    for command in ["check", "group", "gap", "build", "run --input req[0]", "equiv a.aag", "measure --spec free.ptx"] {
        expect(&folder, &format!("{command} a.aag"), 2, "--tie strap=");
    }
    expect(&folder, "check a.aag --tie strap=1", 1, "asymmetric");
    expect(&folder, "check a.aag --spec high.ptx", 1, "asymmetric");
}

#[test]
fn a_latch_that_runs_during_the_reset_starts_wherever_some_length_leaves_it() {
    // `turn` toggles in every cycle. With an initial value, it is 0 after each even number of them.
    let toggle = |initial: &str| {
        format!(
            "aag 6 3 1 2 2\n2\n4\n6\n8 9 {initial}\n10\n12\n10 4 9\n12 6 8\n\
            i0 rst\ni1 req[0]\ni2 req[1]\nl0 turn\no0 gnt[0]\no1 gnt[1]\n"
        )
    };
    let first = specification("input req[proc];", "property p: always !past(true) => !gnt[proc(2)];");
    let folder = Folder::with(&[("a.aag", &toggle("0")), ("coin.aag", &toggle("8")), ("s.ptx", &first)]);
    expect(&folder, "verify a.aag --reset rst --spec s.ptx", 1, "65 cycles");
    expect(&folder, "verify a.aag --spec s.ptx", 0, "holds");
    for command in ["check", "audit", "run --input req[0]"] {
        expect(&folder, &format!("{command} a.aag --reset rst"), 2, "does not stop turn");
    }
    expect(&folder, "check coin.aag --reset rst", 0, "symmetric");
}

#[test]
fn a_random_input_is_tossed_afresh_in_each_cycle_of_the_reset() {
    let design = "aag 4 2 2 2 0\n2\n4\n6 4\n8 6\n6\n8\ni0 rst\ni1 dice\no0 gnt[0]\no1 gnt[1]\n";
    let run =
        Folder::with(&[("a.aag", design)]).run("run a.aag --reset rst --random dice --ports gnt --input ; --json");
    let chances = run.json()["distribution"].as_array().unwrap().iter().map(|it| it["probability"].clone()).collect();
    assert_eq!(Value::Array(chances), json!(vec!["1/8"; 8]), "{}", run.transcript());
}

#[test]
fn a_specification_reads_a_pin_at_its_own_level_under_every_command() {
    let folder = Folder::with(&[
        ("a.aag", LOW),
        ("high.aag", &LOW.replace("req_n", "req")),
        (
            "asks.ptx",
            &specification("input req_n[proc];", "assume !req_n[proc(1)]; property p: reachable gnt[proc(2)];"),
        ),
        ("rests.ptx", &specification("input req_n[proc];", "def rests = req_n[proc(1)]; assume rests;")),
        ("later.ptx", &specification("input req_n[proc];", "assume past(!req_n[proc(2)]) => req_n[proc(1)];")),
        ("plain.ptx", &specification("input req[proc];", "assume !req[proc(1)]; property p: reachable gnt[proc(2)];")),
    ]);
    let low = "a.aag --request !req_n --grant gnt --spec";
    assert_eq!(starving(&folder, &format!("{low} asks.ptx")), json!([false, true]));
    assert_eq!(starving(&folder, &format!("{low} rests.ptx")), json!([false, false]));
    assert_eq!(starving(&folder, &format!("{low} later.ptx")), json!([false, false]));
    expect(&folder, "verify a.aag --spec asks.ptx", 1, "fails");
    expect(&folder, "audit a.aag --spec asks.ptx", 2, "--request '!req_n'");

    expect(&folder, "verify a.aag --spec plain.ptx", 2, "--match 'req=!req_n'");
    expect(&folder, "verify a.aag --spec plain.ptx --match req=!req_n", 0, "holds");
    expect(&folder, "verify a.aag --spec plain.ptx --match req=req_n", 1, "fails");
    assert_eq!(starving(&folder, "a.aag --spec plain.ptx --match req=!req_n"), json!([false, false]));
    assert_eq!(starving(&folder, &format!("{low} plain.ptx --match req=!req_n")), json!([false, false]));
    assert_eq!(starving(&folder, &format!("{low} plain.ptx --match req=req_n")), json!([false, true]));

    expect(&folder, "equiv a.aag high.aag", 2, "only in a.aag: req_n");
    expect(&folder, "equiv a.aag high.aag --match req=req_n", 0, "equivalent");
}

#[test]
fn assumptions_that_allow_no_first_step_are_refused_by_every_command() {
    let rest = "assume req[proc(1)];\nassume past(req[proc(2)]);\nproperty p: always false;";
    let model =
        "model m; const K = 2; processes K; input req[proc]; output gnt[proc]; var v: 0..99 = uniform(k in 0..99);
        assume count(p in proc: req[p]) >= 3 && v == 57;
        process n[i] { when req[i] -> { emit gnt[i]; } }
        property p for i in proc: always req[i] => gnt[i];";
    // The constraints ask for a latch that starts as anything to be both high and low.
    let unknown = "aag 2 1 1 1 0 1 2\n2\n4 4 4\n2\n2\n4\n5\ni0 req\no0 gnt\nc1 second\n";
    let folder = Folder::with(&[
        ("a.aag", &LOW.replace("req_n", "req")),
        ("s.ptx", &specification("input req[proc];", rest)),
        ("m.ptx", model),
        ("unknown.aag", unknown),
    ]);
    for command in ["audit", "check", "verify", "measure", "group", "gap"] {
        expect(&folder, &format!("{command} a.aag --spec s.ptx"), 2, "s.ptx:3:8");
        expect(&folder, &format!("{command} m.ptx"), 2, "m.ptx:2:16");
    }
    expect(&folder, "verify m.ptx -D K=3", 0, "holds");
    assert!(!folder.run("verify m.ptx --for-all K>=3").stderr.contains("E0604"));
    expect(&folder, "verify unknown.aag", 2, "`second` cannot be met along with those before it");
    expect(&folder, "check unknown.aag --ports req,gnt", 2, "unknown.aag:7:1");
}

#[test]
fn aiger_is_read_as_other_tools_write_it() {
    let folder = Folder::with(&[
        ("output.aag", "aag 1 1 0 1 0\n2\n2\n"),
        ("never.aag", "aag 1 1 0 1 0\n2\n0\n"),
        ("uninitialised.aag", "aag 3 1 1 0 1 1\n2\n4 6 4\n4\n6 4 3\n"),
        ("extended.aig", "aig 1 1 0 1 0\n2\no0 alarm\ncn\0\0\0\x02w\0\nThis file was produced by ABC\n"),
        ("counted.aig", "aig 1 1 0 0 0 1 1\n2\n3\no0 alarm\no1 quiet\n"),
        ("compact.aig", "aig2 1 1 0 1 0\n"),
        ("frames.aag", "aag 2 2 0 1 0\n2\n4\n0\ni0 clk_00\ni1 clk_01\n"),
        ("arbiter.aag", LOW),
    ]);
    expect(&folder, "verify output.aag", 1, "its output `o0` counts as one");
    expect(&folder, "verify never.aag", 0, "holds  o0");
    expect(&folder, "verify uninitialised.aag", 1, "fails  b0");
    expect(&folder, "verify extended.aig", 1, "fails  alarm");
    expect(&folder, "verify counted.aig", 0, "holds  alarm");
    expect(&folder, "verify compact.aig", 2, "without `-c`");
    expect(&folder, "verify frames.aag", 0, "holds  o0");
    expect(&folder, "verify arbiter.aag", 2, "no assertion");
}

#[test]
fn an_exported_question_has_no_two_things_of_one_name() {
    let claim = "property asked for i in proc: always past(gnt[i]) => past(req[i]);";
    let folder = Folder::with(&[("a.aag", STRAP), ("s.ptx", &specification("input req[proc];", claim))]);
    let export = folder.run("verify a.aag --spec s.ptx --emit aiger").stdout;
    let symbols = export.lines().filter(|line| line.starts_with(['i', 'l', 'b']));
    let names: Vec<&str> = symbols.filter_map(|line| Some(line.split_once(' ')?.1)).collect();
    assert!(names.iter().filter(|name| name.starts_with("past(")).count() == 4, "{export}");
    assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len(), "{export}");
}

#[test]
fn a_file_of_another_kind_is_named_as_such() {
    let folder = Folder::with(&[("a.vhd", "entity a is end;"), ("a.core", "CAPI=2:"), ("Bender.yml", "package:")]);
    for (file, kind) in [("a.vhd", "VHDL"), ("a.core", "FuseSoC"), ("Bender.yml", "-f LIST")] {
        expect(&folder, &format!("audit {file}"), 2, kind);
    }
}

#[test]
fn a_models_ports_are_known_by_the_names_that_a_circuits_are() {
    let model = |request: &str, other: &str| {
        format!(
            "model m; processes 2; input {other}[proc]; input {request}[proc]; output busy[proc]; output rdy[proc];
            process n[i] {{ when {request}[i] && id(i) == 1 -> {{ emit rdy[i]; }} when {other}[i] -> {{ emit busy[i]; }} }}"
        )
    };
    for (request, other) in [("vld", "lock"), ("reqIn", "lock"), ("req", "val")] {
        let run = Folder::with(&[("m.ptx", &model(request, other))]).run("audit m.ptx --json");
        assert_eq!(run.json()["ports"][0]["request"], format!("{request}[1]"), "{}", run.transcript());
    }
    expect(&Folder::with(&[("m.ptx", &model("req_n", "lock"))]), "audit m.ptx", 2, "active when true");
}

mod circuits {
    use std::process::Command;

    use super::*;

    /// What Icarus says of the testbench for a command's witness.
    fn replayed(design: &str, command: &str) -> String {
        let folder = Folder::with(&[]);
        let [source, bench, program] = [("d.sv", design), ("t.v", ""), ("t", "")].map(|it| folder.write(it.0, it.1));
        expect(&folder, &format!("{command} d.sv --testbench t.v"), 1, "reset");
        assert!(Command::new("iverilog").args(["-g2012", "-o", &program, &bench, &source]).status().unwrap().success());
        String::from_utf8(Command::new("vvp").arg(&program).output().unwrap().stdout).unwrap()
    }

    fn verdict(design: &str, line: &str) -> (i32, String) {
        let run = Folder::with(&[("d.sv", design)]).run(&format!("{line} d.sv --timeout 60"));
        (run.exit, run.transcript())
    }

    #[test]
    #[ignore = "needs Yosys and Icarus Verilog"]
    fn a_testbench_changes_the_inputs_during_the_reset() {
        let design = "module top(input clk, rst, serial, output reg [2:0] key);
              always @(posedge clk) if (rst) key <= {key, serial};
            `ifdef FORMAL
              always @(posedge clk) if (!rst) assert (key != 3'b101);
            `endif
            endmodule";
        assert_eq!(replayed(design, "verify").trim(), "reproduced");
    }

    #[test]
    #[ignore = "needs Yosys and Icarus Verilog"]
    fn a_testbench_holds_the_reset_for_as_long_as_its_run_needs() {
        let design = |width: usize, count: &str, claim: &str| {
            format!(
                "module top(input clk, rst, go, output reg [{width}:1] seed = 0, output reg first);
                  always @(posedge clk) begin first <= rst; if ({count}) seed <= seed + 1; end
                `ifdef FORMAL
                  always @(posedge clk) if (!rst && first) assert ({claim});
                `endif
                endmodule"
            )
        };
        for count in ["1", "rst", "rst && go"] {
            assert_eq!(replayed(&design(8, count, "seed != 200"), "verify").trim(), "reproduced", "{count}");
            assert_eq!(verdict(&design(8, count, "!seed[8]"), "verify").0, 1, "{count}");
        }
        assert_eq!(verdict(&design(8, "seed < 100", "seed <= 100"), "verify").0, 0);
        let wide = design(32, "1", "!seed[32]").replace("`endif", "always @* assert (go || !first);\n`endif");
        let (exit, transcript) = verdict(&wide, "verify");
        assert!(exit == 1 && transcript.contains("undecided") && transcript.contains("values in seed"), "{transcript}");
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn an_assumption_that_is_not_read_may_be_all_that_tells_the_ports_apart() {
        let design = |assumption: &str| {
            format!(
                "module top(input clk, input [1:0] req, output [1:0] gnt); assign gnt = req;\n{assumption}\nendmodule"
            )
        };
        let assumptions = ["", "always @* assume (!req[0]);", "assume property (@(posedge clk) s_eventually !req[0]);"];
        let folders = assumptions.map(|it| Folder::with(&[("d.sv", &design(it)), ("e.sv", &design(""))]));
        for (line, exits) in [("check", [0, 1, 3]), ("equiv e.sv", [0, 1, 3]), ("gap", [0, 0, 3]), ("group", [0, 0, 3])]
        {
            assert_eq!(folders.each_ref().map(|folder| folder.run(&format!("{line} d.sv")).exit), exits, "{line}");
        }
        let is_called_symmetric = |folder: &Folder| folder.run("audit d.sv").stdout.contains("symmetric under S2");
        assert_eq!(folders.each_ref().map(is_called_symmetric), [true, false, false]);
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn every_command_keeps_to_the_designs_assumptions_or_says_that_it_cannot() {
        let design = |assumption: &str| {
            format!(
                "module top(input clk, input [1:0] req, output [1:0] gnt); assign gnt = req & -req;\n{assumption}\nendmodule"
            )
        };
        let claims = "property both: reachable forall(p in proc: req[p]);
            property served for i in proc: always req[i] => gnt[i];
            measure lost: average req[proc(2)] && !gnt[proc(2)] at most 0;";
        let assumptions =
            ["", "always @* assume (req != 3);", "assume property (@(posedge clk) s_eventually !req[0]);"];
        for (line, exits) in [
            ("verify --spec s.ptx --property both", [0, 1, 3]),
            ("verify --spec s.ptx --property served", [1, 0, 3]),
            ("measure --spec s.ptx", [1, 0, 3]),
            ("check", [1, 0, 3]),
            ("gap", [0, 0, 3]),
            ("group", [0, 0, 3]),
            ("equiv e.sv", [1, 0, 3]),
        ] {
            let exit = |assumption: &str| {
                let (own, spec) = (design(assumption), specification("input req[proc];", claims));
                let other = own.replace("req & -req", "req");
                Folder::with(&[("d.sv", &own), ("e.sv", &other), ("s.ptx", &spec)]).run(&format!("{line} d.sv")).exit
            };
            assert_eq!(assumptions.map(exit), exits, "{line}");
            assert_eq!(exit("always @* assume (req[0] && req == 2);"), 2, "{line}");
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn the_reset_keeps_to_the_assumptions_that_are_then_in_force() {
        let design = |assumption: &str| {
            format!(
                "module top(input clk, rst, input [1:0] cfg);
                  reg [1:0] mode; always @(posedge clk) if (rst) mode <= cfg;
                  {assumption}
                  assert property (@(posedge clk) disable iff (rst) mode != 3);
                endmodule"
            )
        };
        for (assumption, exit) in [
            ("", 1),
            ("always @* assume (cfg != 3);", 0),
            ("always @* assume (cfg != 3); always @* assume (!rst);", 0),
            ("assume property (@(posedge clk) disable iff (rst) cfg != 3);", 1),
            ("assume property (@(posedge clk) disable iff (rst) cfg != 3 && $stable(cfg));", 0),
            ("always @* assume (rst);", 2),
        ] {
            let (found, transcript) = verdict(&design(assumption), "verify");
            assert_eq!(found, exit, "{assumption}\n{transcript}");
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_wide_design_may_remember_its_requests_and_grants_from_the_reset() {
        let design = |claim: &str| {
            format!(
                "module top(input clk, rst, input [31:0] req, output [31:0] gnt);
                  assign gnt = req & -req;
                  always @(posedge clk) if (!rst) assert ({claim});
                endmodule"
            )
        };
        for (claim, exit) in [("($past(gnt) & ~$past(req)) == 0", 0), ("$past(gnt) == $past(req)", 1)] {
            let (found, transcript) = verdict(&design(claim), "verify");
            assert_eq!(found, exit, "{claim}\n{transcript}");
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_sample_from_the_reset_that_is_overwritten_in_time_is_no_obstacle() {
        let design = |delay: &str| {
            format!(
                "module top(input clk, rst, ready, input [1:0] req, output [1:0] gnt);
                  reg [1:0] seen, up;
                  always @(posedge clk) begin seen <= {{seen, ready}}; up <= rst ? 0 : {{up, 1'b1}}; end
                  assign gnt = up[{delay}] && seen[1] ? req : 0;
                endmodule"
            )
        };
        assert_eq!(verdict(&design("1"), "check").0, 0);
        let (exit, transcript) = verdict(&design("0"), "check");
        assert!(exit == 2 && transcript.contains("--tie ready="), "{transcript}");
    }

    #[test]
    #[ignore = "needs Yosys and Icarus Verilog"]
    fn only_the_clocks_of_what_matters_must_be_one() {
        let design = |edge: &str, setting: &str| {
            format!(
                "module top(input clk, other, rst, input [1:0] req, output [1:0] gnt, output reg aside = 0);
                  reg first; always @(posedge clk) if (rst) first <= {setting};
                  assign gnt = &req ? 2'b01 << first : req;
                  wire gated = clk & req[0];
                  always @({edge}) aside <= !aside && !rst;
                endmodule"
            )
        };
        for edge in ["posedge other", "negedge other", "negedge clk", "posedge gated", "posedge req[1]"] {
            assert_eq!(replayed(&design(edge, "0"), "audit").trim(), "reproduced", "{edge}");
            assert_eq!(verdict(&design(edge, "aside"), "audit").0, 2, "{edge}");
        }
        assert_eq!(verdict(&design("posedge other", "aside"), "audit --clock clk,other").0, 1);
        let (exit, transcript) = verdict(&design("negedge other", "aside"), "audit --clock clk,other");
        assert!(exit == 2 && transcript.contains("both edges"), "{transcript}");
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn an_x_is_refused_for_a_share_only_where_a_run_can_reach_it() {
        let design = |last: &str| {
            format!(
                "module top(input clk, rst, input [2:0] req, output reg [2:0] gnt);
                  reg [1:0] at; always @(posedge clk) at <= rst || at == {last} ? 0 : at + 1;
                  always @* case (at) 0: gnt = req & 1; 1: gnt = req & 2; 2: gnt = {{req[at], 2'b00}};
                    default: gnt = 'bx;
                  endcase
                endmodule"
            )
        };
        assert_eq!(verdict(&design("2"), "check --group Ck --start uniform").0, 0);
        assert_eq!(verdict(&design("2"), "audit").0, 0);
        let (exit, transcript) = verdict(&design("3"), "check");
        assert!(exit == 2 && transcript.contains("leaves open") && transcript.contains("d.sv:"), "{transcript}");
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn an_input_that_a_register_only_copies_is_no_reset() {
        let design = "module top(input clk, a);
              reg q = 0, valid = 0;
              always @(posedge clk) begin q <= a; valid <= 1; if (valid) assert (q == $past(a)); end
            endmodule";
        assert_eq!(verdict(design, "verify").0, 0);
    }
}

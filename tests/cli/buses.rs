//! `ptxc audit` on ports that are conditions, and on the arbiters inside a design.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Run, ptxc, ptxc_with_input};

/// Its grant is an offer, and with `BUG` it moves on whether or not that is taken.
const OFFER: &str = "model offer; const BUG = false; processes 3;
input req[proc]; input take; output gnt[proc];
var turn: proc = proc(1);
process arbiter {
  when exists(p in proc: req[p]) -> {
    let winner = argmin(p in proc where req[p]: dist(turn, p));
    emit gnt[winner];
    if take || BUG { turn' = next(winner); }
  }
}
";

const ENGINES: [&str; 3] = ["explicit", "symbolic", "sat"];

/// A value with spaces follows a `=`, and has `__` for each.
fn words(line: &str) -> Vec<String> {
    line.split(' ').map(|word| if word.starts_with("--") { word.replace("__", " ") } else { word.to_owned() }).collect()
}

pub fn audit(line: &str) -> Run {
    let words = words(&format!("audit {line}"));
    ptxc(&Vec::from_iter(words.iter().map(String::as_str)))
}

fn offer(flags: &[&str]) -> Run {
    ptxc_with_input(&[&["audit", "-"], flags].concat(), OFFER)
}

#[test]
fn a_model_has_the_same_conditions_in_every_engine() {
    for engine in ENGINES {
        let findings =
            |flags: &[&str]| offer(&[flags, &["--json", "--engine", engine]].concat()).json()["findings"].clone();
        assert_eq!(findings(&[]), json!([]));
        assert_eq!(findings(&["-D", "BUG=true"]), json!(["starvation"]));
        assert_eq!(findings(&["-D", "BUG=true", "--assume", "take"]), json!([]));
        assert_eq!(findings(&["--hold", "req"]), json!(["interrupted"]));
        assert_eq!(findings(&["--sink", "take"]), json!(["unbalanced"]));
        assert_eq!(findings(&["--shares", "2,1,1"]), json!(["unequal"]));
    }
}

#[test]
fn an_offer_is_never_passed_in_silence_and_no_tie_hides_its_starvation() {
    let advice = "`--grant 'gnt && take'` counts transfers, and finds `starvation`";
    assert!(offer(&["--grant", "gnt", "-D", "BUG=true"]).stdout.contains(advice));
    let doubt = ptxc_with_input(&["audit", "-"], OFFER.replace("take", "ready"));
    assert!(doubt.exit == 2 && doubt.stderr.contains("`--grant 'gnt && ready'` or `--grant gnt`"), "{}", doubt.stderr);
    let report = offer(&["-D", "BUG=true", "--json"]).json();
    assert_eq!((&report["stall"], &report["depends_on"]), (&Value::Null, &json!(["take"])));
    assert!(report["runs"][0]["cause"].as_array().unwrap().contains(&json!("take")));
}

#[test]
fn a_tie_is_tried_on_an_order_of_many_ports() {
    let model = "model order; import arbiters; processes 16; input req[proc], go; output grant[proc];
        process arbiter = LeastRecent(proc, req, go);
        process port { when arbiter.winner != none && go -> { emit grant[arbiter.winner]; } }";
    let report = ptxc_with_input(&["audit", "-", "--json"], model).json();
    assert_eq!(report["stall"], json!({"ties": [{"input": "go", "width": 1, "level": true}], "wait": 15}));
}

#[test]
fn the_sort_of_an_axis_can_be_the_target() {
    let report = audit("tests/circuits/buses/two_axes.ptx -D G=2 -D S=3 --target Grp --json").json();
    assert_eq!((&report["findings"], &report["ports"][5]["overtakes"]), (&json!([]), &json!(2)));
}

#[test]
fn signals_with_values_make_ports() {
    for engine in ENGINES {
        let report = |flags: &str| audit(&format!("--json --engine {engine} tests/circuits/buses/{flags}")).json();
        let fair = report("switch.ptx");
        let port = json!({"request": "dest[2]", "grant": "from[1]=2", "wait": 1, "overtakes": 1, "starves": false,
            "stuck": false, "blocked": false, "saturated": "1/2"});
        assert_eq!((&fair["findings"], &fair["ports"][1], &fair["left_out"]), (&json!([]), &port, &Value::Null));
        assert_eq!(report("switch.ptx -D BUG=true")["findings"], json!(["starvation", "unequal"]));
        assert_eq!(report("switch.ptx -D BUG=true --assume=dest__!=__3")["findings"], json!([]));
        assert_eq!(report("switch.ptx --request=dest__!=__none --target none")["most_at_once"], 2);
        assert_eq!(report("switch.ptx --sink from")["findings"], json!([]));
        // Each `mode` is as likely as any other.
        let kinds = report("kinds.ptx --last=kind__==__Tail");
        assert_eq!([0, 1].map(|port| kinds["ports"][port]["saturated"].clone()), [json!("1/3"), json!("2/3")]);
    }
    assert!(audit("tests/circuits/buses/switch.ptx -D BUG=true").stdout.contains("asking for target 3, port 1 gets"));
    let renamed = std::fs::read_to_string("tests/circuits/buses/switch.ptx").unwrap().replace("dest", "flit");
    assert!(ptxc_with_input(&["audit", "-"], &renamed).stderr.contains("`--target flit` or `--target none`"));
}

#[test]
fn an_inverse_is_as_wide_as_what_it_meets() {
    let findings = |mask: &str| {
        let line = format!("tests/circuits/buses/switch.ptx -D BUG=true --json --assume=(dest__&__{mask})__!=__3");
        audit(&line).json()["findings"].clone()
    };
    assert_eq!([findings("~0"), findings("~1")], [json!([]), json!(["starvation", "unequal"])]);
}

#[test]
fn a_shared_signal_of_a_model_is_not_held_inactive() {
    assert!(offer(&["--shared", "tak"]).stderr.contains("did you mean `take`?"));
    let model = OFFER.replace("input take;", "input take, flush;").replace("take || BUG", "take && !flush");
    let findings = |flags: &[&str]| {
        ptxc_with_input(&[&["audit", "-", "--json"], flags].concat(), &model).json()["findings"].clone()
    };
    assert_eq!([findings(&[]), findings(&["--shared", "flush"])], [json!([]), json!(["starvation"])]);
}

#[test]
fn an_assumption_that_nothing_meets_is_an_error() {
    for engine in ENGINES {
        let run = offer(&["--assume", "take", "--assume", "!take", "--allow", "unequal", "--engine", engine]);
        assert!(run.exit == 2 && run.stderr.contains("E1306"), "{}", run.transcript());
    }
}

#[test]
fn a_bad_condition_is_explained() {
    let flags: [&[&str]; 8] = [
        &["--grant", "gnt &&"],
        &["--grant", "gnt && tak"],
        &["--hold", "gnt"],
        &["--last", "req[1]"],
        &["--last", "take", "--grant", "gnt", "--assume", "!take"],
        &["--assume", "req && gnt"],
        &["--assume", "req", "--load", "1/2"],
        &["--shares", "1,2"],
    ];
    insta::assert_snapshot!(flags.map(|flags| offer(flags).transcript()).concat());
}

mod circuits {
    use super::*;

    #[test]
    #[ignore = "needs Yosys"]
    fn each_fault_is_told_from_its_mended_design() {
        for (line, faulty, findings) in [
            ("examples/verilog/offer.v -D BUG=", 1, &["starvation"][..]),
            ("examples/verilog/tenure.v --hold req -D FIXED=", 0, &["starvation", "unequal"]),
            ("examples/verilog/packet_lock.v -D FIXED=", 0, &["starvation", "unequal"]),
            ("tests/circuits/buses/two_sinks.v -D FIXED=", 0, &["starvation", "unequal"]),
            ("tests/circuits/buses/stolen_grant.v --hold req -D FIXED=", 0, &["interrupted"]),
            ("tests/circuits/buses/phantom.v -D FIXED=", 0, &["unbalanced"]),
            ("tests/circuits/buses/buffered_cycles.v -D FIXED=", 0, &["starvation", "unequal"]),
            ("tests/circuits/buses/paused.v -D FIXED=", 0, &["stuck"]),
            ("tests/circuits/buses/flushed.v -D FIXED=", 0, &["unequal"]),
            ("tests/circuits/buses/weights.v --shares 3,1 -D BUG=", 1, &["unequal"]),
            ("tests/circuits/buses/idle_lockup.v --allow unequal -D FIXED=", 0, &["blocked", "unequal"]),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let (bench, program) = (folder.path().join("bench.v"), folder.path().join("bench"));
            let run = audit(&format!("--json --testbench {} {line}{faulty}", bench.display()));
            assert_eq!((run.exit, &run.json()["findings"]), (1, &json!(findings)), "{line}: {}", run.stderr);
            assert_eq!(audit(&format!("{line}{}", 1 - faulty)).exit, 0, "{line}");

            let (text, parameter) =
                (std::fs::read_to_string(&bench).unwrap(), line.rsplit(' ').next().unwrap().replace('=', "("));
            for (value, verdict) in [(faulty, "FAIL"), (1 - faulty, "PASS")] {
                std::fs::write(&bench, text.replace(&format!("{parameter}{faulty})"), &format!("{parameter}{value})")))
                    .unwrap();
                let mut compile = Command::new("iverilog");
                compile
                    .args(["-g2012", "-DREGRESSION", "-o"])
                    .args([&program, &bench])
                    .arg(line.split(' ').next().unwrap());
                assert!(compile.status().unwrap().success(), "{line}");
                let output = Command::new("vvp").arg(&program).output().unwrap();
                let said = String::from_utf8(output.stdout).unwrap();
                assert!(
                    said.contains(verdict) && output.status.success() == (verdict == "PASS"),
                    "{line}{value}: {said}"
                );
            }
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn ordinary_buses_need_no_flags() {
        for (line, findings) in [
            ("bus_cycle.v", &[][..]),
            ("two_resets.v", &[]),
            ("in_turn.v --assume=take__=>__have", &["blocked"]),
            ("idle_forgets.v --load 1/4", &["biased"]),
        ] {
            let run = audit(&format!("--json tests/circuits/buses/{line}"));
            assert_eq!(run.json()["findings"], json!(findings), "{line}: {}", run.stderr);
        }
        let report = audit("tests/circuits/buses/channels.v --json").json();
        let summary = |it: &Value| json!([it["channel"], it["reading"][0]["value"], it["findings"]]);
        let channels: Value = report["arbiters"].as_array().unwrap().iter().map(summary).collect();
        assert_eq!(
            channels,
            json!([["aw", "s_awvalid && s_wvalid", ["starvation", "unequal"]], ["ar", "s_arvalid", []]])
        );
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn reads_that_shut_out_writes_are_a_finding() {
        for engine in ENGINES {
            for (define, writes) in [("FIXED=0", json!(["blocked"])), ("FIXED=1", json!([]))] {
                let run = audit(&format!("tests/circuits/buses/one_port.v --json --engine {engine} -D {define}"));
                assert_eq!(summary(&run), json!([[null, writes], [null, []]]), "{engine} {define}");
            }
        }
        assert!(audit("tests/circuits/buses/one_port.v").stdout.contains("while only the other channel is served"));
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_wishbone_crossbar_shows_its_buffers_and_its_addresses() {
        let reading = |file: &str| {
            let report = audit(&format!("tests/circuits/buses/{file} --json")).json();
            Value::from_iter(report["reading"].as_array().unwrap().iter().map(|it| it["value"].clone()))
        };
        let mapped = "m_adr[1:0] != 1 && m_adr[1:0] < 3";
        assert_eq!(reading("buffered_cycles.v"), json!(["m_stb", "m_ack || m_err", "m_cyc", "m_adr[1:1]", mapped]));
        assert_eq!(reading("buffered_cycles.v -D FORGETS=1")[1], "!m_stall", "what loses a request is no buffer");
        assert_eq!(reading("bus_cycle.v"), json!(["m_stb", "!m_stall", "m_cyc"]));
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_name_gives_a_role_only_where_it_is_clear() {
        for (name, heeds, exit) in [
            ("take", 1, 0),
            ("take", 0, 1),
            ("ready", 1, 2),
            ("ready", 0, 2),
            ("ack", 1, 2),
            ("done", 0, 0),
            ("weight_update", 0, 0),
        ] {
            let run = audit(&format!("tests/circuits/buses/named.v --macro NAME={name} -D HEEDS={heeds}"));
            assert_eq!(run.exit, exit, "{name} {heeds}: {}{}", run.stderr, run.stdout);
        }
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("deep.aig");
        let run = audit(&format!("benches/designs/buffered.v -D DEPTH=256 --emit aiger -o {}", file.display()));
        assert_eq!(run.exit, 0, "a deep buffer makes no offer: {}", run.stderr);
        for (name, is_inactive) in [
            ("flush_i", true),
            ("pipe_clear", true),
            ("clr_arb_i", true),
            ("flush_ok", false),
            ("clear_to_send", false),
        ] {
            let run = audit(&format!("tests/circuits/buses/named.v --macro NAME={name}"));
            assert_eq!(run.stdout.contains("is held inactive"), is_inactive, "{name}");
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_valid_goes_with_its_ready_whatever_else_has_their_width() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("design.v");
        for [valid, ready, other] in [["cmdvalid", "cmdready", "cmdsop"], ["req_valid_i", "req_ready_o", "req_i"]] {
            let ports =
                format!("input [1:0] {other}, {valid}, output [1:0] {ready}, input req_ready_i, output req_valid_o");
            let body = format!("assign {ready} = {{!{valid}[0], 1'b1}} * req_ready_i, req_valid_o = ^{other};");
            std::fs::write(&file, format!("module design_({ports}); {body} endmodule")).unwrap();
            let port = audit(&format!("{} --json", file.display())).json()["ports"][1].take();
            assert_eq!((&port["request"], &port["starves"]), (&json!(format!("{valid}[1]")), &json!(true)));
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn packets_that_can_never_end_are_an_error() {
        for flags in ["--assume !last", "--tie last=0 --last last", "--assume !last --allow stuck"] {
            let run = audit(&format!("examples/verilog/packet_lock.v {flags}"));
            assert!(run.exit == 2 && run.stderr.contains("E1307"), "{flags}: {}", run.stdout);
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn every_engine_decides_a_switch() {
        for engine in ENGINES {
            for (define, findings) in
                [("LOSS=0", json!([])), ("SWAPPED=1", json!([])), ("LOSS=1", json!(["unbalanced"]))]
            {
                let report =
                    audit(&format!("tests/circuits/buses/crossbar.v --json --engine {engine} -D {define}")).json();
                assert_eq!((&report["findings"], &report["undecided"]), (&findings, &json!([])), "{engine} {define}");
            }
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_select_can_be_the_target_and_each_channel_has_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let targets = |text: String, flags: &str| {
            let file = folder.path().join("design.v");
            std::fs::write(&file, text).unwrap();
            let report = audit(&format!("{} --json{flags}", file.display())).json();
            let target = |it: &Value| {
                it["reading"].as_array().unwrap().iter().find(|it| it["flag"] == "target").unwrap()["value"].clone()
            };
            Value::from_iter(
                report["arbiters"].as_array().map_or(std::slice::from_ref(&report), |all| all).iter().map(target),
            )
        };
        let source = |name: &str| std::fs::read_to_string(format!("tests/circuits/buses/{name}")).unwrap();
        assert_eq!(targets(source("crossbar.v").replace("dest", "sel"), ""), json!(["s_sel"]));
        let addressed = source("channels.v").replace("[5:0] s_awprot", "[5:0] s_awaddr, s_araddr");
        assert_eq!(targets(addressed, " --target s_awaddr[2]"), json!(["s_awaddr[2]", "s_araddr[2]"]));
    }

    fn summary(run: &Run) -> Value {
        let line = |it: &Value| json!([it["instances"], it["findings"]]);
        run.json()["arbiters"].as_array().unwrap().iter().map(line).collect()
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn the_parts_of_a_fair_arbiter_are_not_listed_and_nothing_is_left_out_in_silence() {
        let run = audit("tests/circuits/buses/parts.v --all --json");
        assert_eq!(summary(&run), json!([[["coder"], null], [["fair"], []], [["plain"], ["starvation", "unequal"]]]));
        assert!(run.stderr.contains("there is no source for vendor_ram"), "{}", run.stderr);
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn slang_leaves_out_a_module_that_has_an_error() {
        let audit = |flags: &str| audit(&format!("tests/circuits/buses/parts.v --macro FAULTY {flags}"));
        let run = audit("--all --json");
        assert_eq!((&summary(&run)[0], &summary(&run)[2]), (&json!([["adder"], null]), &json!([["fair"], []])));
        assert!(run.json()["arbiters"][0]["reason"].as_str().unwrap().contains("add_in_c"));
        assert_eq!(["--instance fair", "--instance adder"].map(|flags| audit(flags).exit), [0, 2]);
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn slang_lets_a_black_box_drive_anything() {
        let starving = json!([["member", "shared", "unnamed", "wild.arb"], ["starvation", "unequal"]]);
        assert_eq!(summary(&audit("tests/circuits/buses/boxes.sv --all --json")), json!([starving, [["tied"], []]]));
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn slang_gives_the_members_of_a_struct_their_names() {
        for flags in ["", " --request ask.valid --grant answer.ready"] {
            let report = audit(&format!("tests/circuits/buses/record.sv --json{flags}")).json();
            assert_eq!((&report["findings"], &report["ports"][1]["request"]), (&json!([]), &json!("ask[1].valid")));
        }
    }

    #[test]
    #[ignore = "needs Yosys with slang"]
    fn slang_reads_an_initial_value_that_is_given_with_a_late_assignment() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("late.sv");
        for favoured in [0, 1] {
            // Only slang reads the `inside`.
            let text = format!(
                "module late(input clk, input [1:0] req, output [1:0] gnt);
                   reg first;
                   initial first <= {favoured};
                   always @(posedge clk) first <= first;
                   assign gnt = req inside {{2'b11}} ? 2'b01 << first : req;
                 endmodule"
            );
            std::fs::write(&file, text).unwrap();
            let ports = audit(&format!("{} --json", file.display())).json()["ports"].take();
            assert_eq!([0, 1].map(|port| ports[port]["starves"] == true), [favoured == 1, favoured == 0]);
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_bus_called_data_has_requests_and_grants() {
        let file = "tests/circuits/buses/strict_mode.v";
        let report = audit(&format!("{file} --top strict_mode --tie strict=0 --json")).json();
        assert_eq!((&report["findings"], &report["ports"][1]["grant"]), (&json!([]), &json!("data_gnt_o[1]")));
        assert_eq!(summary(&audit(&format!("{file} --all --json"))), json!([[["pick"], ["starvation", "unequal"]]]));
        let check = format!("check {file} --top strict_mode --tie strict=0 --start steady");
        assert_eq!(ptxc(&Vec::from_iter(check.split(' '))).exit, 0);
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn an_input_that_starves_a_port_while_high_is_named_with_packets_too() {
        for packets in [0, 1] {
            let run =
                audit(&format!("tests/circuits/buses/strict_mode.v --top strict_mode -D PACKETS={packets} --json"));
            assert_eq!((&run.json()["depends_on"], run.json().get("stall")), (&json!(["strict"]), None), "{packets}");
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn the_ports_of_ahb_need_no_flags() {
        let findings =
            |skips| audit(&format!("tests/circuits/buses/ahb.v -D SKIPS={skips} --json")).json()["findings"].take();
        assert_eq!([0, 1].map(findings), [json!([]), json!(["starvation", "unequal"])]);
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn the_arbiters_of_a_design_are_found_with_their_constants() {
        let lines = summary(&audit("examples/verilog/soc.v --all --json"));
        assert_eq!(lines, json!([[["left.arb", "right.arb"], []], [["memory"], ["unequal"]]]));
        assert_eq!(
            ["left.arb", "memory", "left.arbs"]
                .map(|path| audit(&format!("examples/verilog/soc.v --instance {path}")).exit),
            [0, 1, 2]
        );
        assert_eq!(audit("examples/verilog/soc.v --top pick").exit, 1, "`hurry` is free there");
    }
}

//! Verilog as projects keep it: in many files, with macros and parameters.

use serde_json::json;

use super::{Folder, finish};

const PORTS: &str = "(input [1:0] req, output [1:0] gnt);";

#[test]
#[ignore = "needs Yosys"]
fn missing_files_are_found_by_flags_and_lists() {
    let top = format!("`include \"pick.vh\"\nmodule top {PORTS}\n`PICK u(req, gnt);\nendmodule");
    let folder = Folder::with(&[
        ("ip/rtl/top.v", &top),
        ("ip/include/pick.vh", "`define PICK picker"),
        ("ip/lib/picker.v", &format!("module picker {PORTS} assign gnt = req & `MASK; endmodule")),
        ("ip/lib/broken.v", "module"),
        ("ip/all.f", "+incdir+include\n-y lib // Beside the list.\n-f ip/more.f\nip/rtl/top.v"),
        ("ip/more.f", "+define+MASK=1"),
    ]);
    for (flags, place, help) in [
        ("", "top.v:1", "`-I ip/include` finds it"),
        (" -I ip/include", "top.v:3", "`-y ip/lib` finds it"),
        (" -I ip/include -y ip/lib", "picker.v:1", "`--macro MASK=TEXT`"),
    ] {
        let run = folder.run(&format!("check ip/rtl/top.v{flags}"));
        assert!(run.exit == 2 && run.stderr.contains(place) && run.stderr.contains(help), "{}", run.transcript());
    }
    assert_eq!(folder.run("check ip/rtl/top.v -I ip/include -y ip/lib --macro MASK=3").exit, 0);
    assert_eq!(folder.run("check -f ip/all.f").exit, 1);
}

#[test]
#[ignore = "needs Yosys"]
fn modules_and_parameters_come_from_the_elaborator() {
    let text = "`define STUB(name) module name``_stub(); endmodule
        `define PARAMETER(name) parameter name = 2
        module low #(`PARAMETER(N)) (input [N-1:0] req, output [N-1:0] gnt); assign gnt = req & -req; endmodule
        module all #(`PARAMETER(N)) (input [N-1:0] req, output [N-1:0] gnt); assign gnt = req; endmodule";
    let folder = Folder::with(&[("two.v", text), ("two.sv", text)]);
    for file in ["two.v", "two.sv"] {
        assert_eq!(folder.run(&format!("group {file} --top all -D N=3 --json")).json()["group"]["order"], "6");
        assert_eq!(folder.run(&format!("equiv {file} {file} --top low --top all")).exit, 1);
        assert!(folder.run(&format!("check {file}")).stderr.contains("cannot tell which module is the top"));
        assert!(folder.run(&format!("check {file} --top lo")).stderr.contains("did you mean `low`?"));
        assert!(folder.run(&format!("check {file} --top low -D M=1")).stderr.contains("no parameter"));
        assert!(folder.run(&format!("check {file} --top low -D N=2;shell")).stderr.contains("not a Verilog constant"));
    }
}

#[test]
#[ignore = "needs Yosys"]
fn data_is_read_from_the_current_folder_first() {
    let text = "`include \"width.vh\"
        module top(input [`W:0] a, output [`W:0] word, power);
        reg [1:0] words [0:3]; initial $readmemh(\"words.hex\", words);
        assign word = words[a], power = a ** 2;
        initial $display(\"%02x %t\", 1, $time); always @* if (a == 3) $error(\"%m\");
        endmodule";
    let folder = Folder::with(&[
        ("rtl/top.v", text),
        ("width.vh", "`define W 1"),
        ("rtl/words.hex", "1\n2\n3\n0\n"),
        ("a b/.keep", ""),
    ]);
    let outputs = || {
        let mut command = folder.command("run rtl/top.v --ports a,word,power --json --input a[0]");
        finish(command.env("TMPDIR", folder.0.path().join("a b"))).json()["distribution"][0]["outputs"][0].clone()
    };
    assert_eq!(outputs(), json!(["word[1]", "power[0]"]));
    folder.write("words.hex", "0\n1\n0\n0\n");
    assert_eq!(outputs(), json!(["word[0]", "power[0]"]));
}

#[test]
#[ignore = "needs Yosys"]
fn an_unknown_value_is_shown_at_its_line() {
    for (body, remark) in [
        ("wire [1:0] open;\nassign gnt = req & open;", "is undriven"),
        ("reg [1:0] v; assign gnt = v; always @* if (req[0]) v = 2'bx0;\nelse v = req;", "gives an x"),
        ("assign gnt = req[req];", "out of range"),
        ("assign gnt = 2'd3 / req;", "divide by 0"),
    ] {
        let run = Folder::with(&[("top.v", &format!("module top {PORTS}\n{body}\nendmodule"))]).run("check top.v");
        assert!(run.exit == 2 && run.stderr.contains("top.v:2") && run.stderr.contains(remark), "{}", run.transcript());
    }
}

#[test]
#[ignore = "needs Yosys"]
fn only_a_clock_that_matters_is_refused() {
    let text = "module top(input clk, rst, d, input [1:0] req, output [1:0] gnt, output reg q, n);
        reg p; always @(posedge clk) if (rst) p <= 0; else if (|gnt) p <= gnt[0];
        assign gnt = &req ? (p ? 2 : 1) : req;
        wire gated = clk & req[0]; always @(posedge gated) q <= d;
        always @(negedge clk) n <= d; endmodule";
    let folder = Folder::with(&[("top.v", text)]);
    assert_eq!(folder.run("audit top.v").exit, 0);
    for (port, place) in [("q", "top.v:4"), ("n", "top.v:5")] {
        let run = folder.run(&format!("check top.v --ports req,gnt --shared d,{port}"));
        assert!(run.exit == 2 && run.stderr.contains("E0612") && run.stderr.contains(place), "{}", run.transcript());
    }
}

#[test]
#[ignore = "needs Yosys"]
fn a_list_may_have_what_only_a_simulator_needs() {
    let folder = Folder::with(&[
        ("top.v", &format!("module top {PORTS} assign gnt = `NAME == \"a b\" ? req : 1; endmodule")),
        ("all.f", "--timescale 1ns/1ps\n+incdir+gone\n+define+NAME=\"a b\"\ntop.v"),
    ]);
    let run = folder.run("check -f all.f");
    assert!(run.exit == 0 && run.stderr.contains("no folder `gone`"), "{}", run.transcript());
}

/// A folder with a design, and with this script as its `yosys`.
#[cfg(unix)]
fn with_script(script: &str) -> Folder {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::with(&[("top.v", "module top; endmodule"), ("tmp/.keep", "")]);
    let path = folder.write("yosys", &format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

#[cfg(unix)]
#[test]
fn a_yosys_that_crashes_is_not_the_designs_fault() {
    for (script, cause) in [("kill -s SEGV $$", "SIGSEGV"), ("exit 7", "exit status: 7")] {
        let folder = with_script(script);
        let run = finish(folder.command("build top.v").env("PATH", folder.0.path()));
        assert!(run.exit == 2 && run.stderr.contains("E0642") && run.stderr.contains(cause), "{}", run.transcript());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_timeout_ends_what_a_wrapper_has_started() {
    let folder = with_script(": > \"$TMPDIR/own\"; /bin/sleep 600 & echo $! > \"$0.child\"; wait");
    let (path, temporary) = (folder.0.path(), folder.0.path().join("tmp"));
    assert_eq!(finish(folder.command("build top.v --timeout 2").env("PATH", path).env("TMPDIR", &temporary)).exit, 3);
    let child = std::fs::read_to_string(path.join("yosys.child")).unwrap();
    // One that has ended, and that nothing has waited for, has no command line.
    let has_ended = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        std::fs::read(format!("/proc/{}/cmdline", child.trim())).unwrap_or_default().is_empty()
    };
    assert!((0..200).any(has_ended));
    assert_eq!(temporary.read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "needs Yosys"]
fn an_index_can_count_from_one() {
    let text = "module top(input [2:0] req, output irq, output [1:0] id);
        assign id = req == 1 ? 1 : req == 2 ? 2 : req == 4 ? 3 : 0, irq = id != 0; endmodule";
    let folder = Folder::with(&[("top.v", text)]);
    assert_eq!(folder.run("check top.v --ports req --index id:irq --index-from 1").exit, 0);
    let from_zero = folder.run("check top.v --ports req --index id:irq");
    assert!(from_zero.exit == 1 && from_zero.stderr.contains("--index-from 1"), "{}", from_zero.transcript());
}

#[test]
#[ignore = "needs a Yosys with read_slang"]
fn slang_knows_arrays_enums_strings_and_packages() {
    let modes = "module top import modes::*; #(parameter mode_e MODE = FIXED, parameter string S = \"a\")
        (input logic req[2], output logic gnt[2]);
        assign gnt[0] = req[0] && (MODE == FAIR || S == \"b c\"), gnt[1] = req[1]; endmodule";
    let folder = Folder::with(&[
        (
            "packed.v",
            "module top(input [0:2][1:0] req, output [2:0] gnt); assign gnt = {req[2][1], req[1][1], req[0][1]}; endmodule",
        ),
        ("top.sv", modes),
        ("lib/modes.sv", "package modes; typedef enum logic [sizes::W:0] {FIXED, FAIR} mode_e; endpackage"),
        ("lib/sizes_pkg.sv", "package sizes; localparam W = 1; endpackage"),
    ]);
    assert_eq!(folder.run("check packed.v --ports req:2,gnt").exit, 0);
    for (define, exit) in
        [("MODE=0", 1), ("MODE=1", 0), ("MODE=modes::FAIR", 0), ("MODE=FAIR", 0), ("S=\"b c\"", 0), ("S=\"b\"", 1)]
    {
        let run = finish(folder.command("check top.sv -y lib -D").arg(define));
        assert_eq!(run.exit, exit, "{define}: {}", run.transcript());
    }
}

#[test]
#[ignore = "needs a Yosys with read_slang"]
fn what_slang_finds_wrong_is_not_read_in_another_way() {
    let folder = Folder::with(&[("top.v", &format!("module top {PORTS}\nalways @* gnt = req;\nendmodule"))]);
    let run = folder.run("check top.v");
    assert!(run.exit == 2 && run.stderr.contains("top.v:2"), "{}", run.transcript());
}

#[cfg(unix)]
#[test]
fn a_yosys_that_compiles_itself_is_left_to_finish() {
    use std::os::unix::fs::PermissionsExt;
    let script = "#!/bin/sh\necho 'Preparing to run yowasp-yosys. This might take a while...' >&2\n/bin/sleep 3\n: > \"$0.done\"\n";
    let folder = Folder::with(&[("yowasp-yosys", script), ("top.v", "module top; endmodule")]);
    let path = folder.0.path();
    std::fs::set_permissions(path.join("yowasp-yosys"), PermissionsExt::from_mode(0o755)).unwrap();
    let run = finish(folder.command("build top.v --timeout 2").env("PATH", path));
    assert!(run.exit == 3 && run.transcript().contains("compiling itself"), "{}", run.transcript());
    let is_done = |_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        path.join("yowasp-yosys.done").exists()
    };
    assert!((0..300).any(is_done));
}

#[test]
#[ignore = "needs Yosys"]
fn rewriting_leaves_the_rest_of_a_design_alone() {
    for body in [
        "always @* begin : priority if (req[0]) gnt = 1; else gnt = req; end",
        "always @* begin assert (1); {gnt[1], gnt[0]} = req & -req; end",
        "always @* begin if (req == 3) $error; {gnt[1], gnt[0]} = req & -req; end",
        "always @* case (req) 0: begin gnt = 0; assert (1); end {1'b1, 1'b0}: gnt = 2; default gnt = 1; endcase",
        "`protect\nalways @* gnt = req & -req;\n`endprotect",
    ] {
        let module = |body| format!("module top(input [1:0] req, output reg [1:0] gnt);\n{body}\nendmodule");
        let folder = Folder::with(&[("odd.v", &module(body)), ("plain.v", &module("always @* gnt = req & -req;"))]);
        let run = folder.run("equiv odd.v plain.v");
        assert_eq!(run.exit, 0, "{body}: {}", run.transcript());
    }
}

#[test]
#[ignore = "needs Yosys"]
fn an_offer_with_an_enable_is_audited_beside_its_placeholder() {
    let text = "module pick(input clk, rst, grants_en, yumi, input [1:0] req, output [1:0] gnt, output v);
          reg last; wire second = req[1] && (!req[0] || !last);
          assign v = |req, gnt = {second, req[0] && !second} & {2{grants_en}};
          always @(posedge clk) last <= rst ? 0 : yumi ? second : last;
        endmodule
        module pick__abstract(); if (0) begin : never pick unused(); end endmodule";
    let report = Folder::with(&[("pick.sv", text)]).run("audit pick.sv --json").json();
    assert_eq!([&report["model"], &report["findings"]], [&json!("pick"), &json!([])]);
}

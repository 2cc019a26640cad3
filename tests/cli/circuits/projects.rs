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
fn what_a_simulator_leaves_unknown_is_0() {
    let text = "`include \"width.vh\"
        module top(input [`W:0] a, output [`W:0] quotient, word, power, output gated);
        reg [1:0] words [0:2]; initial $readmemh(\"words.hex\", words);
        assign quotient = a / (a - 2'd3), word = words[a], power = a ** 2; bufif1 (gated, a[0], !a[1]);
        initial $display(\"%02x %t\", 1, $time); always @* if (a == 3) $error(\"%m\");
        endmodule";
    let folder = Folder::with(&[
        ("rtl/top.v", text),
        ("width.vh", "`define W 1"),
        ("rtl/words.hex", "1\n2\n3\n"),
        ("a b/.keep", ""),
    ]);
    let mut command = folder.command("run rtl/top.v --ports a,quotient,word,power --shared gated --json");
    let run = finish(command.args(["--input", "a[0] a[1]; a[0]"]).env("TMPDIR", folder.0.path().join("a b")));
    assert_eq!(
        run.json()["distribution"][0]["outputs"],
        json!([["power[0]"], ["word[1]", "power[0]", "gated"]]),
        "{}",
        run.stderr
    );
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

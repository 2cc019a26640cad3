//! Compares ptxc with Icarus Verilog. These tests need it and Yosys, so `.ci/circuits` runs them.

use std::fs;
use std::process::Command;

use fastrand::Rng;

use super::Folder;
use crate::support::ptxc;

/// What the simulation of these files prints.
pub fn simulate(folder: &Folder, files: &[&str], flags: &[&str]) -> String {
    let program = folder.write("simulation", "");
    let mut compiler = Command::new("iverilog");
    let compiled = compiler.args(["-g2012", "-o"]).arg(&program).args(flags).args(files).output().unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    String::from_utf8(Command::new("vvp").arg("-n").arg(&program).output().unwrap().stdout).unwrap()
}

const BINARY: [&str; 22] = [
    "+", "-", "*", "&", "|", "^", "~^", "<<", ">>", ">>>", "<<<", "<", "<=", ">", ">=", "==", "!=", "===", "!==", "&&",
    "||", "%",
];
const LEAVES: [&str; 13] = ["a", "b", "s", "q", "P", "U", "T", "3", "-2", "4'sd9", "a[3:1]", "up[1:2]", "'1"];
const CONSTANTS: [&str; 7] = ["U", "T", "2'd3", "1'b1", "2'sd2", "3'd6", "'1"];
const KINDS: usize = 26;
const WIDTH: usize = 6;
const STEPS: usize = 24;

fn expression(random: &mut Rng, depth: usize) -> String {
    expression_of(&LEAVES, random, depth)
}

fn expression_of(leaves: &[&str], random: &mut Rng, depth: usize) -> String {
    let choice = if depth == 0 { 0 } else { random.usize(..12) };
    if choice == 0 {
        return (*random.choice(leaves).unwrap()).to_owned();
    }
    let [x, y, z] = [0; 3].map(|_| expression_of(leaves, random, depth - 1));
    match (choice, random.choice(BINARY).unwrap()) {
        (1, _) => format!("({}({x}))", random.choice(["-", "~", "!", "&", "|", "^", "$signed", "$unsigned"]).unwrap()),
        (2, _) => format!("({x} ? {y} : {z})"),
        (3, _) => format!("`LEAST({x}, {y})"),
        (4, _) => format!("({x} / ({y} | 1))"),
        (_, "%") => format!("({x} % ({y} | 1))"),
        (_, operator) => format!("({x} {operator} {y})"),
    }
}

/// Without slang, a lone `'1` is refused there.
fn as_argument(expression: &str) -> String {
    expression.replace("'1", "1'b1")
}

/// A statement that sets `y`, and that a simulator never gives an x.
fn statement(random: &mut Rng, kind: usize, y: &str) -> String {
    let [e, f, g] = [0; 3].map(|_| expression(random, 2));
    let [c, d] = [0; 2].map(|_| expression_of(&CONSTANTS, random, 1));
    let mut pattern = |wild: char| {
        format!("4'b{}", [0; 4].map(|_| random.choice(['0', '1', wild, wild]).unwrap()).iter().collect::<String>())
    };
    let mut items =
        |wild| format!("{}: {y} = {e}; {}: {y} = {f}; {}: {y} = {g};", pattern(wild), pattern(wild), pattern(wild));
    match kind {
        0 => format!("unique casez (a) {} endcase", items('?')),
        1 => format!("priority casez (a) {} endcase", items('z')),
        2 => format!("(* full_case, parallel_case *) casex (a) {} endcase", items('x')),
        3 => {
            format!("case (1'b1) // synopsys full_case parallel_case\n a[0]: {y} = {e}; a[1], b[0]: {y} = {f}; endcase")
        }
        4 => format!("`PICK (a) {} endcase", items('?')),
        5 => format!("{y} = ^a === 1'bx || $isunknown(b) ? {e} : a !== 4'b0x00 ? {f} : {g};"),
        6 => format!("case (a[1:0]) 2'bx0: {y} = {e}; 2'b0z: {y} = {f}; 2'b01: {y} = {g}; default {y} = b; endcase"),
        7 => format!("{y} = a - P < 0 ? {e} : s + P < 0 ? T >>> 1 : U - 9 < 0;"),
        8 => format!("{y} = words[b[1:0]] ^ {{up[b[1:0]], a[b[0] +: 2], up[b[1] + 1 -: 2]}};"),
        9 => format!("begin {y} = {e}; {y}[b[1:0]] = a[0]; end"),
        10 => format!("{y} = s ** b[1:0] + 2 ** a[1:0] + twice({});", as_argument(&e)),
        11 => format!("{y} = inner + OUTER;"),
        12 => format!("case (a[1:0]) LOOSE, {{1'b1, 1'bx}}: {y} = {e}; 1, 2: {y} = {f}; default {y} = b; endcase"),
        13 => format!("casez (a) WILD[7:4], WILD[3:0]: {y} = {e}; {{2'b00, LOOSE[1], 1'b1}}: {y} = {f}; endcase"),
        14 => format!(
            "begin : search integer i; for (i = 0; i < 2; i = i + 1) casez (a) WILD[4 * i +: 4]: {y} = i; endcase end"
        ),
        15 => format!("casez (a) {{b[1:0], 2'b??}}: {y} = {e}; 4'b???1 << 1: {y} = {f}; endcase"),
        16 => {
            format!("begin : turns integer i; for (i = 0; i < 4; i = i + 1) casez (i[3:0]) {} endcase end", items('?'))
        }
        17 => format!("{y} = {{highest(a), highest(U), highest(4'd14)}} ^ {{lowest(a), lowest(U), lowest(4'd6)}};"),
        18 => format!("case (a) {c}: {y} = {e}; {d}, ~1'b0: {y} = {f}; b[1:0] + {d}, q: {y} = {g}; endcase"),
        19 => format!(
            "begin : bits integer i; for (i = 0; i < 4; i = i + 1) case (a) 1'b1 << i: {y} = {c} ^ i; endcase end"
        ),
        20 => format!("{y} = {{folded(a), folded(U), folded(4'd15)}};"),
        21 => format!("{y} = twice({}) ^ twice(b[1:0] + {}) ^ 6'({d}) ^ 5'({e});", as_argument(&c), as_argument(&d)),
        22 => format!("{y} = worked_out(U, T) ^ worked_out(4'd13, -5'sd3);"),
        23 => format!("{y} = WORKED_OUT;"),
        _ => format!("{y} = {};", expression(random, 3)),
    }
}

/// Each kind of statement sets a field of the output. The two files include different ones of the same name.
fn random_design(random: &mut Rng, folder: &Folder, extension: &str) -> [String; 2] {
    folder.write("top/value.vh", "localparam OUTER = 5;\n");
    folder.write("part/value.vh", "localparam INNER = 9;\n");
    let part = "module part #(parameter V = 1, W = 6, parameter [5:0] SIZED = 0, parameter [W:1] RELATIVE = 0) (input [3:0] a, output [5:0] y);
        `include \"value.vh\"
        assign y = (V < 0 ? a + INNER : a - V) ^ SIZED ^ RELATIVE;
        endmodule\n";
    let field = |kind| {
        let statement = statement(random, kind, &format!("y{kind}"));
        format!(
            "reg [{WIDTH}-1:0] y{kind}; always @* begin y{kind} = a; {statement} end assign y[{kind} * {WIDTH} +: {WIDTH}] = y{kind};\n"
        )
    };
    let fields: String = (0..KINDS).map(field).collect();
    let called = expression_of(&[&CONSTANTS[..], &["x", "t", "x[2:1]", "t[4:3]", "-2"]].concat(), random, 3);
    let constant = expression_of(&CONSTANTS, random, 3);
    let top = format!(
        "`define LEAST(x, y) ((x) < (y) ? (x) : (y))
        `define PICK unique casez
        module top #(parameter P = 2, parameter [3:0] U = 3, parameter signed [4:0] T = 1)
          (input clk, rst, input [3:0] a, input [2:0] b, output [{KINDS} * {WIDTH} - 1:0] y);
        `include \"value.vh\"
        wire signed [3:0] s = {{b, a[0]}};
        wire [0:3] up = a;
        localparam [1:0] LOOSE = 2'b0x;
        localparam [7:0] WILD = 8'b1?1?_01??;
        wire [5:0] inner;
        part #(.V(P), .SIZED({}), .RELATIVE(~U + 2'd3)) u(a, inner);
        function automatic [5:0] twice(input [4:0] x); twice = x + x; endfunction
        function [1:0] highest(input [3:0] x);
          casez (x + 4'd3) 5'b1????: highest = 1; 4'b1???: highest = 3; WILD[3:0]: highest = 2; 4'b001?, 4'b???1: highest = 1; default: highest = 0; endcase
        endfunction
        function [1:0] lowest(input [3:0] x);
          casex (x) 4'bxxx1: lowest = 0; 4'b??10: lowest = 1; {{2'bx1, LOOSE}}: lowest = 2; default lowest = 3; endcase
        endfunction
        function [1:0] folded(input [3:0] x);
          case ({}) {}, x: folded = '1; {}: folded = x == '1; default: folded = {}; endcase
        endfunction
        function [5:0] worked_out(input [3:0] x, input signed [4:0] t); worked_out = {called}; endfunction
        localparam [5:0] WORKED_OUT = {constant};
        reg [4:0] q;
        reg [5:0] words [0:3];
        initial begin words[0] = 1; words[1] = 2; words[2] = 3; words[3] = 4; end
        always @(posedge clk) if (rst) q <= P; else begin q <= {}; if (b[2]) words[a[1:0]] <= {}; end
        {fields}endmodule\n",
        as_argument(&expression_of(&CONSTANTS, random, 1)),
        expression_of(&CONSTANTS, random, 1),
        expression_of(&CONSTANTS, random, 1),
        expression_of(&["x", "2'd3", "'1"], random, 1),
        expression_of(&["x", "U", "'1"], random, 2),
        expression(random, 2),
        expression(random, 2),
    );
    [folder.write(&format!("part/part.{extension}"), part), folder.write(&format!("top/top.{extension}"), &top)]
}

#[test]
#[ignore = "needs Yosys and Icarus Verilog"]
fn random_designs_mean_what_they_mean_to_a_simulator() {
    for seed in 0..std::env::var("PTXC_SEEDS").map_or(12, |count| count.parse().unwrap()) {
        let (mut random, folder) = (Rng::with_seed(seed), Folder::with(&[]));
        let [part, top] = random_design(&mut random, &folder, ["v", "sv"][seed as usize % 2]);
        let [p, u, t] = [0; 3].map(|_| random.i32(-9..20));
        let word: Vec<u8> = (0..STEPS).map(|_| random.u8(..128)).collect();

        let step = |levels: &u8| format!("{{b, a}} = {levels}; #1 $display(\"y %b\", y); clk = 1; #1 clk = 0;\n");
        let bench = format!(
            "module bench; reg clk = 0, rst = 1; reg [3:0] a; reg [2:0] b; wire [{KINDS} * {WIDTH} - 1:0] y;
            top #(.P({p}), .U({u}), .T({t})) dut(clk, rst, a, b, y);
            initial begin #1 a = 0; b = 0; #1 clk = 1; #1 clk = 0; rst = 0; {} end endmodule",
            word.iter().map(step).collect::<String>()
        );
        let bench = folder.write("bench.v", &bench);
        let printed = simulate(&folder, &[&part, &top, &bench], &["-grelative-include"]);
        let expected: Vec<&str> = printed.lines().filter_map(|line| line.strip_prefix("y ")).collect();
        assert_eq!(expected.len(), STEPS);

        let signal = |bit: usize| if bit < 4 { format!("a[{bit}] ") } else { format!("b[{}] ", bit - 4) };
        let letter = |levels: &u8| (0..7).filter(|bit| levels >> bit & 1 == 1).map(signal).collect::<String>();
        let (input, defines) =
            (word.iter().map(letter).collect::<Vec<_>>().join(";"), format!("-DP={p} -DU={u} -DT={t}"));
        let mut arguments = vec!["run", &part, &top, "--ports", "y", "--shared", "a,b", "--json", "--input", &input];
        arguments.extend(defines.split(' '));
        let run = ptxc(&arguments);
        assert_eq!(run.exit, 0, "seed {seed}: {}", run.transcript());
        let outputs = &run.json()["distribution"][0]["outputs"];
        for (step, expected) in expected.iter().enumerate() {
            for (bit, level) in expected.chars().rev().enumerate() {
                let is_high = outputs[step].as_array().unwrap().contains(&format!("y[{bit}]").into());
                let design = || fs::read_to_string(&top).unwrap();
                let place = format!("seed {seed}, {defines}, step {step}, input {}, y{}", word[step], bit / WIDTH);
                assert_eq!(if is_high { '1' } else { '0' }, level, "{place}\n{}", design());
            }
        }
    }
}

/// A statement of an `initial` block that changes `r`. The variable `unset` is an x.
fn power_up_statement(random: &mut Rng, depth: usize, heads: &[&str]) -> String {
    let (head, number) = (random.choice(heads).unwrap(), random.u8(..16));
    let choice = if depth == 0 { random.usize(..3) } else { random.usize(..10) };
    let [first, second, third] =
        [0; 3].map(|_| if depth == 0 { String::new() } else { power_up_statement(random, depth - 1, heads) });
    let [a, b, c] = [0; 3].map(|_| random.u8(..4));
    match choice {
        0 => format!("r = r + {number};"),
        1 => format!("r = r ^ chosen({head});"),
        2 => format!("change({head});"),
        3 => format!("case ({head}) {a}: {first} {b}, {c}: {second} default: {third} endcase"),
        4 => format!("case ({head}) default {first} P > 1 ? {a} : {c}: {second} {b}: ; endcase"),
        5 => format!("casez ({head}) 2'b?{}: {first} 2'b1?: {second} endcase", a % 2),
        6 => format!("case (1'b1) {head} < {a}: {first} {head} != {b}: {second} endcase"),
        7 => format!("begin if ({head} == {a}) begin {first} end else {second} end"),
        8 => format!("casex ({head}) 2'bx{}, {a}: {first} default: {second} endcase", b % 2),
        _ => format!("begin {first} {second} end"),
    }
}

#[test]
#[ignore = "needs Yosys with slang, and Icarus Verilog"]
fn with_slang_the_power_up_is_that_of_a_simulator() {
    const BLOCKS: usize = 12;
    for seed in 0..std::env::var("PTXC_SEEDS").map_or(4, |count| count.parse().unwrap()) {
        let (mut random, folder) = (Rng::with_seed(seed), Folder::with(&[]));
        let mut block = |number| {
            let statement =
                power_up_statement(&mut random, 2, &["P", "two", "i[1:0]", "r[1:0]", "unset", "(two + i[1:0])"]);
            format!(
                "if (1) begin : block{number}
                   reg [3:0] r, late; reg [1:0] two, unset; integer i;
                   task change(input [1:0] x); case (x) 0, 1: r = r + 3; 1, 2: r = ~r; default: r = r + 1; endcase endtask
                   initial begin r = 5; two = 2; for (i = 0; i < 3; i = i + 1) {statement} late <= r; end
                   always @(posedge clk) late <= late + first({{a, a}});
                   assign y[4 * {number} +: 4] = late;
                 end\n"
            )
        };
        let text = format!(
            "module top #(parameter [1:0] P = {}) (input clk, a, output [4 * {BLOCKS} - 1:0] y);
               function [3:0] inner(input [1:0] x); case (x) 1: inner = 6; 2: inner = 9; default: inner = 3; endcase endfunction
               function first(input [1:0] x); casez (1'b1) x[0]: first = 1; default: first = 0; endcase endfunction
               function [3:0] chosen(input [1:0] x); if (x == 3) chosen = first(x); else chosen = inner(x); endfunction
               `ifndef __ICARUS__
               wire only_slang_reads = a inside {{1'b1}};
               `endif
               {}
             endmodule",
            seed % 4,
            String::from_iter((0..BLOCKS).map(&mut block))
        );
        let top = folder.write(["top.v", "top.sv"][seed as usize % 2], &text);
        let bench = "module bench; top dut(.clk(1'b0), .a(1'b0)); initial #1 $display(\"%b\", dut.y); endmodule";
        let printed = simulate(&folder, &[&top, &folder.write("bench.v", bench)], &[]);
        let high = printed.trim().chars().rev().enumerate().filter(|it| it.1 == '1').map(|it| format!("y[{}]", it.0));
        let run = ptxc(&["run", &top, "--ports", "y", "--shared", "a", "--json", "--input", "a"]);
        assert_eq!(run.exit, 0, "seed {seed}: {}", run.transcript());
        assert_eq!(
            run.json()["distribution"][0]["outputs"][0],
            serde_json::Value::from_iter(high),
            "seed {seed}: {text}"
        );
    }
}

/// What Icarus prints when the testbench of a command drives these files.
fn replay(line: &str, files: &[&str], flags: &[&str]) -> String {
    let folder = Folder::with(&[]);
    let bench = folder.write("bench.v", "");
    let run = ptxc(&line.split(' ').chain(["--testbench", &bench]).collect::<Vec<_>>());
    assert!(fs::metadata(&bench).unwrap().len() > 0, "{line}: {}", run.transcript());
    simulate(&folder, &[&[&*bench], files].concat(), &[&["-s", "ptxc_testbench"], flags].concat())
}

#[test]
#[ignore = "needs Yosys and Icarus Verilog"]
fn a_simulator_reproduces_every_kind_of_witness() {
    let (rr, odd) = ("tests/circuits/rr.v", "tests/circuits/awkward.v");
    for (line, file) in [
        (format!("check {rr} -D N=5"), rr),
        (format!("check {rr} --start uniform"), rr),
        (format!("check {rr} --start steady --notion expected --index gnt_id:gnt_valid"), rr),
        (format!("gap {rr} --depth 2"), rr),
        ("check tests/circuits/rr.aig".to_owned(), rr),
        (format!("equiv {odd} {odd} --top awkward --top plain --random dice"), odd),
        (format!("check {odd} --top awkward --random dice"), odd),
        (format!("verify {odd} --top awkward --random dice"), odd),
        (format!("verify {odd} --top awkward --random dice --spec tests/circuits/served.ptx -D N=2"), odd),
        (format!("audit {odd} --top awkward --random dice"), odd),
        (format!("audit {odd} --top low --request !req_n --grant !gnt_n"), odd),
        (format!("audit {rr} --max-wait 2 --engine symbolic"), rr),
    ] {
        assert_eq!(replay(&line, &[file], &[]), "reproduced\n", "{line}");
    }
    let equiv = format!("equiv {odd} {odd} --top awkward --top plain --random dice");
    assert_eq!(replay(&equiv, &[odd], &["-DSECOND"]), "reproduced\n");
    let printed = replay(&format!("check {odd} --top plain --random dice"), &[odd], &["-DREVERSED"]);
    assert!(printed.starts_with("mismatch in run") && !printed.contains("reproduced"), "{printed}");
}

#[test]
#[ignore = "needs Yosys and Icarus Verilog"]
fn a_bench_escapes_keywords_and_names_its_macros() {
    let text = "module top(input [1:0] req, output [1:0] gnt, input \\input );
        assign gnt = req[0] && \\input ? `FIRST : req & 2'b10; endmodule";
    let folder = Folder::with(&[]);
    let design = folder.write("top.v", text);
    assert_eq!(replay(&format!("audit {design} --macro FIRST=1"), &[&design], &["-DFIRST=1"]), "reproduced\n");
    folder.run("audit top.v --macro FIRST=1 --testbench bench.v");
    assert!(fs::read_to_string(folder.0.path().join("bench.v")).unwrap().contains("the macro FIRST=1"));
}

#[test]
#[ignore = "needs a Yosys with read_slang, and Icarus Verilog"]
fn a_bench_sets_an_enum_that_slang_has_read() {
    let text = "package modes; typedef enum logic [1:0] {FAIR, FIXED} mode; endpackage
        import modes::*;
        module top #(parameter [1:0] MODE = FAIR) (input [1:0] req, output [1:0] gnt);
        assign gnt = MODE == FIXED ? req & -req : req; endmodule";
    let folder = Folder::with(&[]);
    let design = folder.write("top.sv", text);
    assert_eq!(replay(&format!("check {design} -D MODE=FIXED"), &[&design], &[]), "reproduced\n");
}

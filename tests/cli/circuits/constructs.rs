//! Compares ptxc with Icarus Verilog on the constructs that Yosys has been seen to misread.

use fastrand::Rng;

use super::Folder;
use super::simulator::simulate;

const STEPS: usize = 40;

/// The output in each step, as eight digits.
fn simulated(folder: &Folder, design: &str, word: &[u8]) -> Vec<String> {
    let step = |levels: &u8| format!("#5 {{b, a}} = {levels}; #5 $display(\"y %b\", y); clk = 1; #5 clk = 0;\n");
    let bench = format!(
        "module bench; reg clk = 0; reg [3:0] a; reg [2:0] b; wire [7:0] y; dut d(clk, a, b, y);
        initial begin {} $finish; end endmodule",
        word.iter().map(step).collect::<String>()
    );
    let printed = simulate(folder, &[design, &folder.write("bench.v", &bench)], &[]);
    printed.lines().filter_map(|line| Some(line.strip_prefix("y ")?.to_owned())).collect()
}

/// A module that gives the design the same inputs. `agrees` compares the bits that the simulator knows, and `low` and
/// `high` claim that the others are always so.
fn checker(word: &[u8], outputs: &[String]) -> String {
    let table = |ones: &str| -> String {
        let digits = outputs.iter().rev().flat_map(|output| output.chars());
        digits.map(|digit| if ones.contains(digit) { '1' } else { '0' }).collect()
    };
    let inputs: String = word.iter().rev().map(|levels| format!("{levels:08b}")).collect();
    let [inputs, wanted, known] = [inputs, table("1"), table("01")].map(|it| format!("{}'b{it} >> 8 * t", 8 * STEPS));
    format!(
        "module top(input clk); reg [5:0] t = 0; always @(posedge clk) if (t < {STEPS}) t <= t + 1;
        wire [7:0] i = {inputs}, wanted = {wanted}, known = {known}; wire [7:0] y; dut d(clk, i[3:0], i[6:4], y);
        always @* if (t < {STEPS}) begin
          agrees: assert (((y ^ wanted) & known) == 0); low: assert ((y & ~known) == 0); high: assert (&(y | known));
        end endmodule"
    )
}

#[test]
#[ignore = "needs Yosys and Icarus Verilog"]
fn each_construct_has_the_simulators_value_or_is_refused() {
    let mut random = Rng::with_seed(1);
    let word: Vec<u8> = (0..STEPS).map(|_| random.u8(..128)).collect();
    for paragraph in include_str!("constructs.sv").replace('\r', "").split("\n\n").skip(1) {
        let (heading, body) = paragraph.split_once('\n').unwrap();
        let (due, message) = heading.trim_start_matches("// ").split_once(": ").unwrap();
        let folder = Folder::with(&[]);
        let text = format!("module dut(input clk, input [3:0] a, input [2:0] b, output [7:0] y);\n{body}\nendmodule\n");
        let design = folder.write("dut.v", &text);
        let outputs = if due == "refused" { vec!["0".repeat(8); STEPS] } else { simulated(&folder, &design, &word) };
        assert_eq!(outputs.len(), STEPS, "{heading}");
        folder.write("top.v", &checker(&word, &outputs));

        let run = folder.run("verify dut.v top.v --json");
        let (report, context) = (run.json(), format!("{paragraph}\n{}", run.transcript()));
        if due == "refused" || due == "may be refused" && run.exit == 2 {
            let error = &report["errors"][0];
            assert!(run.exit == 2 && error["file"] == "dut.v" && error["line"].as_u64() > Some(1), "{context}");
            assert!(due != "refused" || error["message"].as_str().unwrap().contains(message), "{context}");
        } else {
            let open = if outputs.concat().contains(['x', 'z']) { "fails" } else { "holds" };
            let verdicts = [0, 1, 2].map(|property| report["properties"][property]["verdict"].as_str());
            assert_eq!(verdicts, ["holds", open, open].map(Some), "{context}");
        }
    }
}

/// The exit status of `verify` on a register `q` that follows `a`, a register `half` that toggles, and these lines.
fn status(lines: &str, flags: &str) -> i32 {
    let text = format!(
        "module top #(parameter A$B = 0) (input clk, other, rst, a, output reg q);
        reg half; always @(posedge clk) begin half <= !rst && !half; q <= !rst && a; end
        {lines}
        endmodule"
    );
    Folder::with(&[("top.sv", &text)]).run(&format!("verify top.sv{flags}")).exit
}

#[test]
#[ignore = "needs Yosys"]
fn an_assumption_keeps_its_own_clock() {
    for (event, exit) in [("posedge clk", 0), ("negedge clk", 2), ("posedge other", 2), ("posedge half", 2)] {
        let lines = format!("always @({event}) assume (!a);\nalways @(posedge clk) if (!rst) assert (!q);");
        assert_eq!(status(&lines, ""), exit, "{event}");
    }
}

#[test]
#[ignore = "needs Yosys"]
fn a_check_beside_an_asynchronous_reset_is_not_a_cycle_late() {
    let block = "reg r; always @(posedge clk or posedge rst) if (rst) r <= 0; else begin r <= 1;";
    assert_eq!(status(&format!("{block} assume (!a); end\nalways @* if (!rst) assert (!a);"), ""), 0);
    assert_eq!(status(&format!("{block} assert (r); end"), ""), 1);
}

#[test]
#[ignore = "needs Yosys"]
fn a_conditional_assertion_about_the_power_up_is_undecided() {
    for choice in ["if (a)", "if (q)", "if (!q)"] {
        assert_eq!(status(&format!("initial {choice} assert (0);"), ""), 3, "{choice}");
    }
    assert_eq!(status("initial case (q) 0: assert (0); endcase", ""), 3);
}

#[test]
#[ignore = "needs Yosys with slang"]
fn with_slang_a_case_on_an_x_takes_its_default_at_power_up() {
    let block = "reg u; reg [2:0] v; initial case (u) 0: v = 1; 1: v = 2; default: v = 4; endcase";
    assert_eq!(status(&format!("{block}\nalways @* assert (v == 4);"), ""), 0);
}

#[test]
#[ignore = "needs Yosys with slang"]
fn with_slang_a_choice_at_power_up_is_not_taken_unseen() {
    let declared = "reg [1:0] words [0:1]; integer i; reg v; task pick; if (words[i] != 1) v = 1; endtask";
    for choice in [
        "if (words[i] == 0) v = 1;",
        "case (words[i]) 0: v = 1; endcase",
        "case (i) inside [2:3]: v = 1; endcase",
        "pick;",
        "for (i = 1; i < 2 && words[i] == 0; i = i + 1) v = 1;",
    ] {
        let block = format!("{declared} initial begin v = 0; i = 1; words[1] = 1; {choice} end");
        assert_ne!(status(&format!("{block}\nalways @* assert (v);"), ""), 0, "{choice}");
    }
}

#[test]
#[ignore = "needs Yosys"]
fn a_constant_is_worked_out_at_the_width_that_it_is_for() {
    let declared = "localparam [1:0] P = 3, Q = 2; localparam signed [3:0] S = -1; localparam [3:0] ALL = '1;
        reg [4:0] words [0:3]; typedef logic [3:0] nibble; localparam nibble EIGHT = 1'b1 << 3;
        function nibble typed(input nibble x); typed = x; endfunction
        function integer part(input integer n); part = n[1:0]; endfunction
        function [3:0] same(input [3:0] x); same = x; endfunction
        function [3:0] ones(input x); ones = '1; endfunction
        function [3:0] sum(input x); case (P + Q) 5: sum = 1; 1: sum = 2; default: sum = 3; endcase endfunction
        function [3:0] sign(input x); case (S) -1: sign = 1; 8'd15: sign = 2; default: sign = 3; endcase endfunction";
    for (value, expected) in [
        ("P ? '1 : '0", 15),
        ("'1 << 2", 12),
        ("ALL", 15),
        ("S == '1", 1),
        ("same(P + Q)", 5),
        ("4'(~P)", 12),
        ("$bits(S)'(P + Q)", 5),
        ("$bits(ALL[2:0])", 3),
        ("$bits(ALL[1])", 1),
        ("$bits(words[0])", 5),
        ("EIGHT", 8),
        ("$bits(EIGHT)", 4),
        ("typed(P + Q)", 5),
        ("part(7)", 3),
        ("ones(0)", 15),
        ("sum(0)", 1),
        ("sign(0)", 2),
    ] {
        let body = format!(
            "{declared} logic [3:0] w; always_comb w = ({value}) ^ sum(a);\nalways @* assert (w == ({expected} ^ 1));"
        );
        assert_eq!(status(&body, ""), 0, "{value}");
    }
}

#[test]
#[ignore = "needs Yosys"]
fn a_parameter_without_a_type_takes_one_digit_of_a_fill() {
    let declared = "localparam ONE = '1, ZERO = '0, NOT = ~'0; localparam [3:0] ALL = '1; wire [7:0] y, z, w;
        inner first(y); inner #(.P(2'd2 | '1)) second(z); inner third(w); defparam third.P = ~'1;";
    let claim = "{ONE, ZERO, NOT, ALL} == 7'b1011111 && y == 1 && z == 3 && w == 0";
    let inner = "module inner #(parameter P = '1) (output [7:0] y); assign y = P;";
    assert_eq!(status(&format!("{declared}\nalways @* assert ({claim}); endmodule {inner}"), ""), 0);
}

#[test]
#[ignore = "needs Yosys"]
fn each_label_of_a_long_table_keeps_its_carry() {
    let names = String::from_iter((0..256).map(|it| format!("localparam [7:0] K{it} = {it};")));
    let items = String::from_iter((0..256).map(|it| format!("K255 + K{it}: found = {it};")));
    let table = format!(
        "reg [8:0] found; always @* case ({{7'd0, a}}) 9'd1: found = 300; {items} default: found = 301; endcase"
    );
    assert_eq!(status(&format!("{names}\n{table}\nalways @* assert (found == 301 - a);"), ""), 0);
}

#[test]
#[ignore = "needs Yosys"]
fn a_width_or_a_sign_that_is_declared_elsewhere_counts() {
    let outside = "typedef enum logic [1:0] {A, B} e;
        package p; typedef logic [63:0] t; function automatic [15:0] f(input [15:0] a); f = a; endfunction endpackage
        package q; function automatic [7:0] f(input [7:0] a); f = a; endfunction endpackage
        module wide(input p::t a, output [63:0] y); assign y = a; endmodule
        module bare #(P = '1) (output [63:0] y); assign y = P; endmodule";
    let mixed = "case (S) 8'shff: assign y = 1; 8'd15: assign y = 2; default: assign y = 3; endcase";
    let choice = "function [7:0] f(input [1:0] s); case (s) A: f = 1; B: f = 2; default: f = 3; endcase endfunction";
    let shadowed = "function [7:0] g(input [3:0] s, input [4:0] w);
        case (s + s) {$bits(w){1'b0}}: g = 1; default: g = 3; endcase endfunction";
    for (body, value, may_be_refused) in [
        ("localparam [7:0] X = 200; assign y = p::f(X + X);", 400, false),
        ("localparam [7:0] X = 200; assign y = p::f((X + X) >> 1);", 200, false),
        ("bare u(y);", 1, false),
        ("wide u(signed'(4'd8) >> 1, y);", u64::MAX / 2 - 3, true),
        ("wide u(4'sb1000 >> 1, y);", u64::MAX / 2 - 3, true),
        ("localparam N = 8; wide u(N >> 1, y);", 4, false),
        ("p::t x; assign x = 8; wide u(x >> 1, y);", 4, false),
        ("localparam M = 1; case (M) 0: assign y = 1; default assign y = 2; endcase", 2, false),
        (&format!("{shadowed} assign y = g(8, 0);"), 3, false),
        ("integer i = -8; wide u(i >> 1, y);", u64::MAX / 2 - 3, true),
        (&format!("localparam signed [3:0] S = -1; {mixed}"), 2, false),
        (&format!("{choice} assign y = f(1);"), 2, false),
    ] {
        let text = format!(
            "{outside}\nmodule top(input clk); wire [63:0] y; {body} always @* assert (y == 64'd{value}); endmodule"
        );
        let run = Folder::with(&[("top.sv", &text)]).run("verify top.sv --top top");
        assert!(run.exit == 0 || may_be_refused && run.stderr.contains("misreads"), "{body}\n{}", run.transcript());
    }
}

/// As the standard and slang have it. Icarus works both out at their own width.
#[test]
#[ignore = "needs Yosys"]
fn a_connection_and_a_generated_case_keep_their_carry() {
    let text = "module wide #(parameter [3:0] W = 8) (input [7:0] fixed, input [W-1:0] free, output [7:0] sum);
          assign sum = fixed + free;
        endmodule
        module top(input [1:0] a); localparam [1:0] P = 3; wire [7:0] named, placed, halved; wire chosen;
          wide #(.W(16 + 4)) u(.fixed(1'b1 << a), .free(a + P), .sum(named));
          wide v(a + a, ~a, placed), w(8'd0, (a + a) >> 1, halved);
          generate case (P + P) 4'd6: assign chosen = 1; default: assign chosen = 0; endcase endgenerate
          always @* assert (named == (1 << a) + a + 3 && placed == (a + 255) % 256 && halved == a && chosen);
        endmodule";
    let run = Folder::with(&[("top.sv", text)]).run("verify top.sv --top top");
    assert_eq!(run.exit, 0, "{}", run.transcript());
}

#[test]
#[ignore = "needs Yosys"]
fn a_choice_on_a_constant_x_goes_either_way_in_logic() {
    let declared = "localparam [1:0] P = 2'b1x; reg r;";
    for choice in [
        "if (P[0]) r = a;",
        "if (P[0]) ; else r = a;",
        "case (P) 2'b11: r = a; endcase",
        "casex (P) 2'b11: ; default: r = a; endcase",
        "casez (P) 2'b1?: r = a; endcase",
    ] {
        let lines = format!("{declared} always @* begin r = 0; {choice} end\nalways @* assert (!r);");
        assert_eq!(status(&lines, ""), 1, "{choice}");
    }
}

/// Icarus gives `r` the value 1 in each.
#[test]
#[ignore = "needs Yosys"]
fn unknown_digits_of_a_case_at_power_up_are_matched_or_refused() {
    let declared = "reg [3:0] r, v, p; localparam [3:0] P = 4'b1?1?, Q = 1 ? P : 4'bx;
        function [3:0] f(input [3:0] x, y); casez (x) y: f = 2; default: f = 1; endcase endfunction";
    for block in [
        "v[1] = 1; casez (1'b1) v[0]: r = 2; v[1]: r = 1; endcase",
        "v = 10; p = 4'b1x1x; casez (v) p: r = 2; default: r = 1; endcase",
        "v = 4'b1x00; casez (v) 4'b1?0?: r = 1; default: r = 2; endcase",
        "casex (4'b1x1x) 4'd10: r = 1; default: r = 2; endcase",
        "casez (P) 4'd10: r = 1; default: r = 2; endcase",
        "casez (4'd10) Q: r = 1; default: r = 2; endcase",
        "r = f(10, 4'b1x1x);",
    ] {
        assert_ne!(
            status(&format!("{declared} initial begin {block} end\nalways @* assert (r == 2);"), ""),
            0,
            "{block}"
        );
    }
}

#[test]
#[ignore = "needs Yosys"]
fn a_file_that_is_loaded_over_zeros_is_not_lost() {
    let text = "module top(input clk, a); reg [1:0] words [0:1];
        initial begin words[0] = 0; words[1] = 0; $readmemh(\"words.hex\", words); end
        always @* assert (words[a] == 0); endmodule";
    let run = Folder::with(&[("top.sv", text), ("words.hex", "1 2\n")]).run("verify top.sv");
    assert!(run.exit == 1 || run.stderr.contains("loaded into `words`"), "{}", run.transcript());
}

#[test]
#[ignore = "needs Yosys"]
fn a_check_among_several_edges_keeps_its_clock() {
    let claim = "always @(posedge clk) if (!rst) assert (!q);";
    for (events, exit) in [("rst or posedge clk", 0), ("rst or posedge other", 2), ("clk or posedge other", 2)] {
        let lines = format!("always @(posedge {events}) if (rst) ; else assume (!a);\n{claim}");
        assert_eq!(status(&lines, ""), exit, "{events}");
    }
    assert_eq!(status("assert property (@(posedge clk or posedge other) a || !a);", ""), 3);
}

#[test]
#[ignore = "needs Yosys"]
fn a_counter_that_wraps_around_is_not_followed_for_ever() {
    let block = "reg [1:0] i; reg v; always @* begin v = 0; for (i = 0; i < 4; i = i + 1) v = v | a; end";
    assert_eq!(status(&format!("{block}\nalways @* assert (v == a);"), ""), 2);
}

#[test]
#[ignore = "needs Yosys"]
fn a_long_loop_is_read_beside_one_that_may_not_end() {
    let function = "function integer log(input integer n); for (log = 0; n > 1; log = log + 1) n = n / 2; endfunction";
    let long = "localparam L = log(8); integer i, n; initial for (i = 0; i < 5100; i = i + 1) n = i;";
    assert_eq!(status(&format!("{function}\n{long}\nalways @* assert (L == 3);"), ""), 0);
}

#[test]
#[ignore = "needs Yosys"]
fn a_parameter_that_cannot_be_set_is_an_error() {
    assert_eq!(status("always @* assert (A$B == 0);", " -D A$B=1"), 2);
}

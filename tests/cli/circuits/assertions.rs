//! A design's own assertions and assumptions.

use fastrand::Rng;

use super::{Folder, run};

const CYCLES: usize = 14;

/// A delay of `wait` cycles, and then a signal that is high for `lasts` cycles. A range may be endless.
struct Link {
    wait: (usize, Option<usize>),
    signal: usize,
    lasts: (usize, Option<usize>),
}

fn range_text((least, most): (usize, Option<usize>)) -> String {
    match most {
        Some(most) if most == least => least.to_string(),
        Some(most) => format!("{least}:{most}"),
        None => format!("{least}:$"),
    }
}

fn sequence_text(links: &[Link]) -> String {
    let link = |Link { wait, signal, lasts }: &Link| {
        let delay = if wait.1 == Some(wait.0) { wait.0.to_string() } else { format!("[{}]", range_text(*wait)) };
        let repeat = if *lasts == (1, Some(1)) { String::new() } else { format!("[*{}]", range_text(*lasts)) };
        format!(" ##{delay} s[{signal}]{repeat}")
    };
    links.iter().map(link).collect::<String>().trim_start_matches(" ##0").to_owned()
}

fn random_sequence(random: &mut Rng, is_owed: bool) -> Vec<Link> {
    let count = random.usize(1..3);
    let link = |position: usize| {
        let mut range = |least: usize, may_vary: bool, may_last: bool| {
            let least = least + random.usize(..3) * random.usize(..2);
            let choices =
                [Some(least), Some(least), Some(least + 2 * usize::from(may_vary)), (!may_last).then_some(least)];
            (least, random.choice(choices).unwrap())
        };
        let wait = range(0, !is_owed || position + 1 == count, !is_owed);
        let lasts = if is_owed && wait.1 != Some(wait.0) { (1, Some(1)) } else { range(1, !is_owed, !is_owed) };
        Link { wait, signal: random.usize(..3), lasts }
    };
    (0..count).map(link).collect()
}

/// The cycles in which a match from `start` ends, if every signal is high after the last of `run`.
fn ends(links: &[Link], start: usize, run: &[u8]) -> Vec<usize> {
    let Some((Link { wait, signal, lasts }, rest)) = links.split_first() else { return vec![start] };
    let counts = |(least, most): (usize, Option<usize>)| least..=most.unwrap_or(CYCLES);
    let spans = counts(*wait).flat_map(|wait| counts(*lasts).map(move |lasts| start + wait..start + wait + lasts));
    let is_high = |cycle: usize| run.get(cycle).is_none_or(|levels| levels >> signal & 1 == 1);
    spans.filter(|span| span.clone().all(is_high)).flat_map(|span| ends(rest, span.end - 1, run)).collect()
}

#[test]
#[ignore = "needs Yosys"]
fn concurrent_assertions_fail_when_their_definition_says() {
    let (mut failing, mut holding) = (0, 0);
    for seed in 0..6 {
        let mut random = Rng::with_seed(seed);
        // Three signals, and the condition that disables.
        let mut level = |bit: u8| u8::from(random.u8(..8) < if bit == 3 { 1 } else { 5 }) << bit;
        let levels: Vec<u8> = (0..CYCLES).map(|_| (0..4).map(&mut level).sum()).collect();
        let digits: String = levels.iter().rev().map(|level| format!("{level:x}")).collect();
        let mut text = format!(
            "module top(input clk); reg [3:0] t = 0; always @(posedge clk) if (t < {CYCLES}) t <= t + 1;
            wire [3:0] s = 'h8{digits} >> 4 * t;\n"
        )
        .replace("'h", "64'h");
        let mut expected = Vec::new();
        for number in 0..25 {
            let causes: Vec<_> =
                (0..random.usize(..3)).map(|_| (random_sequence(&mut random, false), random.bool())).collect();
            let is_negated = random.u8(..5) == 0;
            let effect = random_sequence(&mut random, !is_negated);
            let cause = |(links, is_later): &(Vec<Link>, bool)| {
                sequence_text(links) + if *is_later { " |=> " } else { " |-> " }
            };
            let property = causes.iter().map(cause).collect::<String>() + if is_negated { "not " } else { "" };
            let property = format!("{property}({})", sequence_text(&effect));
            text += &format!("p{number}: assert property (@(posedge clk) disable iff (s[3]) {property});\n");
            let fails_by = |last: usize, start: usize| {
                let run = &levels[..=last];
                let next = |starts: Vec<usize>, (links, is_later): &(Vec<Link>, bool)| {
                    let ends = starts
                        .into_iter()
                        .flat_map(|start| ends(links, start, run))
                        .map(|end| end + usize::from(*is_later));
                    ends.filter(|&end| end <= last).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
                };
                let fails = |start| match ends(&effect, start, run) {
                    ends if is_negated => ends.iter().any(|&end| end <= last),
                    ends => ends.is_empty(),
                };
                run[start..].iter().all(|level| level & 8 == 0)
                    && causes.iter().fold(vec![start], next).into_iter().any(fails)
            };
            expected.push((property, (0..CYCLES).find(|&last| (0..=last).any(|start| fails_by(last, start)))));
        }
        let run = Folder::with(&[("top.sv", &(text + "endmodule"))]).run("verify top.sv --json");
        let report = run.json();
        for (number, (property, cycle)) in expected.into_iter().enumerate() {
            let found = &report["properties"][number];
            let steps = found["witness"]["steps"].as_array().map(Vec::len);
            let verdict = if cycle.is_some() { "fails" } else { "holds" };
            let wanted = (&format!("p{number}").into(), &verdict.into(), cycle.map(|cycle| cycle + 1));
            assert_eq!((&found["name"], &found["verdict"], steps), wanted, "{property} on {levels:?}: {}", run.stderr);
            *(if cycle.is_some() { &mut failing } else { &mut holding }) += 1;
        }
    }
    assert!(failing > 30 && holding > 30, "{failing} fail, {holding} hold");
}

/// The exit status of `verify` on a register with this beside it, and all that is printed.
fn verify(more: &str) -> (i32, String) {
    let text = format!(
        "`define CHECK(name, claim) name: assert property (@(posedge clk) disable iff (rst) claim) else $error(`\"name`\");
        module top #(parameter ON = 0) (input clk, rst, a, b, output reg q);
        always @(posedge clk) q <= !rst && a;
        {more}
        endmodule"
    );
    let run = Folder::with(&[("top.sv", &text)]).run("verify top.sv");
    (run.exit, run.transcript())
}

#[test]
#[ignore = "needs Yosys"]
fn assertions_are_read_in_every_form() {
    let scoped = "default clocking @(posedge clk); endclocking default disable iff (rst);
        property follows(x, y); x |=> y; endproperty";
    for (more, exit) in [
        ("`CHECK(copies, a |=> q)", 0),
        ("`CHECK(copies, b |=> q)", 1),
        ("`CHECK(copies, b |=> q) assume property (@(posedge clk) b |-> a);", 0),
        ("`CHECK(copies, $rose(a) |=> $rose(q) && $past(a) && !$stable(q) && $onehot({q, 1'b0}))", 0),
        ("for (genvar i = 0; i < 2; i++) begin : lane `CHECK(late, a |-> ##[0:i] q) end", 1),
        (&format!("{scoped} assert property (follows(a || 0, q));"), 0),
        (&format!("{scoped} assert property (follows(a || b, q));"), 1),
        ("always @(posedge clk) if (q && b) $error(\"both: %b\", b);", 1),
        ("always @* case ({a, b}) 0, 1, 2: ; default: $fatal; endcase", 1),
        ("always @(posedge clk) if (a && !a) $fatal(1); else if (ON) $error; else $display(a);", 0),
        ("`ifdef FORMAL always @* assert (a); `endif", 1),
        ("// synopsys translate_off\n always @(posedge clk) assert (q) else begin $display(1); $stop; end", 1),
        ("always @(posedge clk or posedge rst) if (rst) ; else begin assume (a == b); assert (a == b); end", 0),
        ("always @(posedge clk) if (ON) assert (0); else case (a) 1: assert (a); default: assert (!a); endcase", 0),
        ("(* anyconst *) reg k; always @* assert (!k);", 1),
        ("(* anyconst *) bit k; always @* assert (!k);", 1),
        ("(* anyconst *) reg k; `CHECK(same, a |=> $stable(k))", 0),
        ("(* anyseq *) reg k; `CHECK(same, a |=> $stable(k))", 1),
        ("wire [1:0] k = $anyconst; `CHECK(same, a |=> $stable(k))", 0),
        ("logic [1:0] open; `CHECK(never, open != 3)", 1),
        ("`CHECK(known, !$isunknown({q, a}) && q !== 1'bx)", 0),
        ("reg r; always @(posedge clk) if (b) r <= a; `CHECK(known, !$isunknown(r))", 1),
        ("reg r; always @(posedge clk) if (b) r <= a; `CHECK(known, b |=> !$isunknown(r))", 0),
        ("wire [1:0] v = a ? 2'b0x : 0; always @* assert (v[0] !== 1'bx);", 1),
        ("wire [1:0] v = a ? 2'b0x : 0; always @* assert (v[1] !== 1'bx);", 0),
        ("if (ON) begin : unused default disable iff (!a); end assert property (@(posedge clk) a);", 1),
        ("if (!ON) begin : used default disable iff (!a); assert property (@(posedge clk) a); end", 0),
        ("`ifndef YOSYS `CHECK(seen, b) `endif", 1),
        ("task t(input p); if (p) $error(\"t\"); endtask always @(posedge clk) t(a && b);", 1),
        ("task t(input p); if (p) $error(\"t\"); endtask always @(posedge clk) if (a) t(!a);", 0),
        ("function f(input p); begin if (p) $fatal; f = p; end endfunction reg r; always @* r = f(a);", 1),
        ("reg v = 0, r = 0; always @(posedge clk) begin r <= a; v <= 1; if (v) assert (r == $past(a)); end", 0),
        ("`CHECK(fine, 1) if (ON) begin : unused `CHECK(live, a |-> s_eventually q) end", 0),
    ] {
        let (found, transcript) = verify(more);
        assert_eq!(found, exit, "{more}: {transcript}");
    }
}

#[test]
#[ignore = "needs Yosys"]
fn what_is_not_checked_is_said() {
    for (more, exit, message) in [
        ("`CHECK(live, a |-> s_eventually q)", 3, "infinite runs"),
        ("`CHECK(odd, a throughout b[*2])", 3, "uses `throughout`"),
        ("`CHECK(unknown, $frobnicate(a))", 3, "frobnicate"),
        ("initial expect (@(posedge clk) a ##1 q);", 3, "`expect`"),
        ("final begin assert (!q); end", 3, "end of a simulation"),
        ("`CHECK(strict, b) assume property (@(posedge clk) b until a);", 3, "assumption could not be read"),
        ("`ifndef SYNTHESIS class c; wrong `endif", 3, "not for synthesis"),
        ("always @(posedge clk) if ($isunknown(q)) $error;", 3, "an `if` around it asks"),
        ("wire open = $isunknown(q); always @* assert (!open);", 3, "holds the answer of `$isunknown`"),
        ("always @* assert (!(a == 1'bx));", 3, "which gives an x"),
        ("reg r; always @(posedge clk) begin r = 1; assert property (r); r = 0; end", 3, "it samples `r`"),
        (
            "property p; @(posedge clk) b; endproperty if (1) begin wire b = 1; assert property (p); end",
            3,
            "declares `b`",
        ),
        ("always @* if (rst) assert (b);", 3, "only during the reset"),
        ("always @* cover (rst && b);", 3, "only during the reset"),
        ("always @* assert (q !== 1'bz);", 3, "tells a z from an x"),
        ("function f(input p); begin if (p) $error; f = p; end endfunction wire w = b ? f(!b) : 0;", 3, "under `?:`"),
        ("cover property (@(posedge clk) a intersect b);", 3, "cover could not be read"),
        ("reg e = 0; assert property (@(posedge clk) b) else e = 1;", 2, "does more than report"),
        ("`ifdef CHECKS `CHECK(off, 0) assert property (0); `endif", 0, "depends on `CHECKS`"),
    ] {
        let (found, transcript) = verify(&format!("`CHECK(fine, a |=> q)\n{more}"));
        assert!(
            found == exit && transcript.contains(message) && transcript.contains("top.sv:5"),
            "{more}: {transcript}"
        );
    }
    let folder = Folder::with(&[(
        "top.v",
        "module top(input [1:0] req, output [1:0] gnt); assign gnt = req; always @* assume (req != 3); endmodule",
    )]);
    assert_eq!(folder.run("audit top.v --json").json()["most_at_once"], 1);
}

#[test]
#[ignore = "needs Yosys"]
fn an_action_changes_the_design() {
    let text = "module top(input clk, a); reg e = 0; always @(posedge clk) assert (a) else e <= 1;
        always @(posedge clk) clean: assert (!e); endmodule";
    assert_eq!(Folder::with(&[("top.sv", text)]).run("verify top.sv --property clean").exit, 1);
}

#[test]
#[ignore = "needs Yosys"]
fn an_assertion_in_a_program_is_not_passed_over() {
    let text = "program p(input clk, a); assert property (@(posedge clk) a); endprogram
        module top(input clk, a); p u(clk, a); always @* assert (a || !a); endmodule";
    assert_eq!(Folder::with(&[("top.sv", text)]).run("verify top.sv --top top").exit, 2);
}

#[test]
fn bad_states_have_their_names_and_constraints() {
    let aiger = |constraint| {
        let names = "i0 r0\ni1 r1\no0 g0\no1 g1\nb0 mutex\nb1 never\nc0 polite\nj0 served\n";
        format!("REALIZABLE\naag 3 2 0 2 1 2 1 1\n2\n4\n2\n4\n6\n0\n{constraint}\n1\n2\n6 2 4\n{names}")
    };
    let folder = Folder::with(&[("free.aag", &aiger(1)), ("polite.aag", &aiger(7))]);
    assert_eq!(folder.run("verify free.aag --property mutex").exit, 1);
    assert_eq!(folder.run("verify polite.aag --property mutex --property never").exit, 0);
    let all = folder.run("verify polite.aag");
    assert!(all.exit == 3 && all.stderr.contains("`served` is not checked"), "{}", all.transcript());
    assert!(folder.run("check polite.aag").stderr.contains("assertions are ignored"));
    assert_eq!(run("verify tests/circuits/wrap.aag").exit, 2);
}

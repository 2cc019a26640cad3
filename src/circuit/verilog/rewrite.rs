//! The copy of a file that Yosys reads. It has the same lines, and means to Yosys what the file means to a simulator.

use super::assertions::Site;
use super::cases;
use super::tokens::{Edited, Tokens, pieces};

/// The system tasks that only print. Yosys refuses many of their forms.
const PRINTS: &str = "$display $displayb $displayh $write $strobe $monitor $fdisplay $fwrite $fflush $info $warning \
    $dumpfile $dumpvars $timeformat";
/// In an `initial` block, these refuse a parameter, and Yosys rightly stops where it reaches one.
const STOPS: &str = "$error $fatal $finish $stop";

/// The system functions that not every slang has, as macros. No value is ever unknown.
const FUNCTIONS: [(&str, &str); 7] = [
    ("isunknown", "1'b0"),
    ("onehot", "$countones(e) == 1"),
    ("onehot0", "$countones(e) <= 1"),
    ("stable", "(e) == $past(e)"),
    ("changed", "(e) != $past(e)"),
    ("rose", "1'(e) && !1'($past(e))"),
    ("fell", "!1'(e) && 1'($past(e))"),
];

/// What slang reads before the design.
pub fn prelude() -> String {
    FUNCTIONS.iter().map(|(name, meaning)| format!("`define ptxc_{name}(e) ({meaning})\n")).collect()
}

fn drop_reports(edited: &mut Edited) {
    let tokens = edited.tokens;
    for (at, procedure) in cases::procedures(tokens).into_iter().enumerate() {
        let token = tokens.get(at);
        let is_among = |tasks: &str| tasks.split(' ').any(|task| task == token);
        if !procedure.is_empty()
            && token.starts_with('$')
            && (is_among(PRINTS) || is_among(STOPS) && procedure != "initial")
        {
            edited.remove(at..tokens.inside(at + 1).map_or(at, |arguments| arguments.end) + 1);
        }
    }
}

pub fn staged_text(tokens: &Tokens, sites: &[Site], by_slang: bool) -> String {
    let mut edited = Edited::new(tokens);
    cases::drop_hints(&mut edited);
    cases::keep_wildcards(&mut edited, by_slang);
    drop_reports(&mut edited);
    sites.iter().for_each(|site| site.rewrite(&mut edited, by_slang));
    let name = |piece| match FUNCTIONS.iter().find(|(name, _)| by_slang && str::strip_prefix(piece, '$') == Some(name))
    {
        Some((name, _)) => ["`ptxc_", name],
        None => ["", piece],
    };
    pieces(&edited.finish()).flat_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::circuit::verilog::assertions::{Kind, sites};

    fn staged(text: &str, is_kept: bool) -> String {
        let (tokens, wanted) = (Tokens::new(text), [Kind::Assertion, Kind::Assumption]);
        let staged = staged_text(&tokens, &sites(&tokens, if is_kept { &wanted } else { &[] }, false), false);
        assert_eq!(staged.matches('\n').count(), text.matches('\n').count() + 1);
        staged.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn hints_go_and_names_stay() {
        let text = "always @(*) (* full_case *) unique case (priority) 0: full_case = \"unique if\";";
        assert_eq!(staged(text, true), "always @(*) (* no_full_case *) case (priority) 0: full_case = \"unique if\";");
    }

    #[test]
    fn only_a_procedure_loses_its_reports() {
        let text = "if (N) $error(1); initial begin $display(2); $fatal; end always @* if (a) $error(3); else $stop;";
        let rest = |error| format!("if (N) $error(1); initial begin ; $fatal; end always @* if (a) {error}else ;");
        assert_eq!(staged(text, false), rest("; "));
        assert_eq!(staged(text, true), rest("assert (1'b0); "));
    }

    #[test]
    fn only_an_action_that_reports_is_left_out() {
        let text = "if (a) assert (b)\nelse $error(\"b\"); else assume (c); else assert (d) else e <= 1;";
        assert_eq!(staged(text, true), "if (a) assert (b ); else assume (c ); else assert (d) else e <= 1;");
        assert_eq!(staged(text, false), "if (a) cover (1'b0); else cover (1'b0); else assert (d) else e <= 1;");
    }

    #[test]
    fn damaged_text_never_panics() {
        let words = "assert property ( ) [ ] @ ## |-> |=> : ; else begin end endproperty disable iff default clocking final always $error case casez endcase * not \n \" é p";
        let (words, mut random) = (words.split(' ').collect::<Vec<_>>(), fastrand::Rng::with_seed(3));
        for _ in 0..3000 {
            let mut noise = |most| {
                (0..random.usize(..most)).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ")
            };
            staged(&format!("{} assert property (@(c) {}); {}", noise(5), noise(6), noise(4)), true);
        }
    }
}

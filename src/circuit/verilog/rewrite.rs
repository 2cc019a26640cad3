//! The copy of a file that Yosys reads. It has the same lines, and means to Yosys what the file means to a simulator.

use std::ops::{Range, RangeInclusive};

use super::assertions::{Site, keep_action};
use super::cases::rewrite_cases;
use super::classic::mend_or_refuse;
use super::constants::{fill_literals, make_parts_unsigned};
use super::drivers::FREE;
use super::editor::{Editor, Refusal};
use super::effects::refuse_skipped_effects;
use super::exits::rewrite_exits;
use super::keywords::{Language, with_names_escaped};
use super::outline::{Outline, module_ranges};
use super::power_up::{assign_at_once, guard_power_up, take_one_item};
use super::reads::{Block, mark_blocks};
use super::script::{Reader, View};
use super::selects::guard_selects;
use super::shared::Shared;
use super::statements::{after_statement, procedures};
use super::timing::refuse_other_timing;
use super::tokens::{Edited, Tokens, pieces};
use super::turns::open_loops;
use super::widths::{keep_fills_narrow, widen_values};
use crate::limits::{Limit, Limits};

/// The system tasks that only print. Yosys refuses many of their forms.
const PRINTS: &str = "$display $displayb $displayh $write $strobe $monitor $fdisplay $fwrite $fflush $info $warning \
    $dumpfile $dumpvars $timeformat";
/// In an `initial` block, these refuse a parameter, and Yosys rightly stops where it reaches one.
const STOPS: &str = "$error $fatal $finish $stop";

fn is_among(tasks: &str, token: &str) -> bool {
    token.starts_with('$') && tasks.split(' ').any(|task| task == token)
}

/// Whether Yosys may never see a call of this.
pub fn is_report(token: &str) -> bool {
    is_among(PRINTS, token) || is_among(STOPS, token)
}

/// The system functions that not every slang has, as macros. To the design's logic, no value is ever unknown.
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

/// A simulator heeds none, and Yosys heeds many, such as `full_case` and `init`. Only those for formal tools stay.
fn without_attributes(text: &str) -> String {
    let tokens = &Tokens::new(text);
    let mut edited = Edited::new(tokens);
    for at in tokens.all().filter(|&at| tokens.get(at) == "(" && tokens.get(at + 1) == "*") {
        if let Some(inside) = tokens.inside(at).filter(|it| it.len() > 2 && tokens.before(it.end, 1) == "*") {
            let free = inside.clone().map(|at| tokens.get(at)).find(|name| FREE.contains(name));
            edited.replace_all(at..inside.end + 1, free.map_or(" ".to_owned(), |name| format!("(* {name} *)")));
        }
    }
    edited.finish()
}

/// The first parameter in the heading of a module may lack its keyword, by which the outline knows it.
fn with_parameter_keywords(text: &str) -> String {
    let tokens = &Tokens::new(text);
    let mut edited = Edited::new(tokens);
    for module in module_ranges(tokens) {
        let mut at = tokens.find(module.clone(), |token| ["import", "#", ";"].contains(&token)).unwrap_or(module.end);
        while tokens.get(at) == "import" {
            at = tokens.find(at..module.end, |token| token == ";").map_or(module.end, |end| end + 1);
        }
        if tokens.joined(at..at + 2) == "#(" && !["parameter", "localparam", ")"].contains(&tokens.get(at + 2)) {
            edited.append(at + 1, "parameter ");
        }
    }
    edited.finish()
}

/// Removes each module that has no ports and only an `if (0)`. Some libraries hide their modules from being a top so.
fn drop_placeholders(editor: &mut Editor) {
    let tokens = editor.tokens;
    for Range { start, end } in editor.outline.modules.iter().map(|module| module.tokens.clone()) {
        let block = start + 5;
        if tokens.joined(start + 2..block + 4) == "();if(0)"
            && !(block..end).any(|at| tokens.get(at) == "else")
            && after_statement(tokens, block) == Some(end)
            && tokens.get(end + 1) != ":"
        {
            editor.edited.remove(start..end + 1);
        }
    }
}

pub struct Prepared {
    /// With all but their assertions rewritten.
    pub texts: Vec<String>,
    pub refusals: Vec<Refusal>,
    pub blocks: Vec<Block>,
    /// For each text, the lines of its [`open_loops`].
    pub open_loops: Vec<Vec<RangeInclusive<usize>>>,
}

pub fn prepared<'a>(
    texts: impl Iterator<Item = &'a str>,
    (reader, language, view): (Reader, Language, View),
    limits: &Limits,
) -> Result<Prepared, Limit> {
    let clean = |text| match language {
        Language::Verilog => without_attributes(&with_names_escaped(text, view == View::Simulation)),
        Language::SystemVerilog => with_parameter_keywords(&without_attributes(text)),
    };
    let (mut texts, mut refusals) = (texts.map(clean).collect::<Vec<_>>(), Vec::new());
    let shared = {
        let tokens: Vec<Tokens> = texts.iter().map(|text| Tokens::new(text)).collect();
        let outlines: Vec<Outline> = tokens.iter().map(Outline::new).collect();
        Shared::new(&tokens.iter().zip(&outlines).collect::<Vec<_>>())
    };
    let (by_slang, has_initial) = (reader == Reader::Slang, texts.iter().any(|text| text.contains("initial")));
    let (mut open, mut blocks) = (Vec::new(), Vec::new());
    let mut first = |editor: &mut Editor| {
        open.push(open_loops(editor));
        refuse_other_timing(editor);
        refuse_skipped_effects(editor);
        rewrite_cases(editor, by_slang);
        editor.tokens.all().for_each(|at| keep_action(editor, at));
        if !by_slang {
            mend_or_refuse(editor);
        }
        drop_placeholders(editor);
    };
    for (unit, text) in texts.iter_mut().enumerate() {
        limits.check()?;
        *text = Editor::edit(text, unit, &shared, &mut refusals, &mut first);
        if by_slang && has_initial {
            *text = Editor::edit(text, unit, &shared, &mut refusals, assign_at_once);
            *text = Editor::edit(text, unit, &shared, &mut refusals, guard_power_up);
            *text = Editor::edit(text, unit, &shared, &mut refusals, take_one_item);
        }
        if by_slang {
            *text = Editor::edit(text, unit, &shared, &mut refusals, keep_fills_narrow);
        } else {
            for pass in [widen_values, fill_literals, make_parts_unsigned] {
                *text = Editor::edit(text, unit, &shared, &mut refusals, pass);
            }
        }
        if text.contains("disable") {
            *text = Editor::edit(text, unit, &shared, &mut refusals, rewrite_exits);
        }
        if !by_slang {
            *text = Editor::edit(text, unit, &shared, &mut refusals, guard_selects);
        }
        *text = Editor::edit(text, unit, &shared, &mut refusals, |editor| mark_blocks(editor, &mut blocks));
    }
    Ok(Prepared { texts, refusals, blocks, open_loops: open })
}

fn drop_reports(edited: &mut Edited) {
    let tokens = edited.tokens;
    for procedure in procedures(tokens) {
        for at in procedure.tokens {
            if is_among(PRINTS, tokens.get(at)) || is_among(STOPS, tokens.get(at)) && procedure.keyword != "initial" {
                edited.remove(at..tokens.inside(at + 1).map_or(at, |arguments| arguments.end) + 1);
            }
        }
    }
}

/// A prepared text with its assertions as Yosys should see them.
pub fn staged_text(tokens: &Tokens, sites: &[Site], by_slang: bool) -> String {
    let mut edited = Edited::new(tokens);
    drop_reports(&mut edited);
    sites.iter().for_each(|site| site.rewrite(&mut edited, by_slang));
    let name = |piece| match FUNCTIONS.iter().find(|(name, _)| by_slang && str::strip_prefix(piece, '$') == Some(name))
    {
        Some((name, _)) => ["`ptxc_", name],
        None => ["", piece],
    };
    pieces(&edited.finish()).flat_map(name).chain(["\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::circuit::verilog::assertions::{Kind, sites};

    fn staged(text: &str, is_kept: bool) -> String {
        let way = (Reader::Classic, Language::SystemVerilog, View::Simulation);
        let Prepared { texts, .. } = prepared([text].into_iter(), way, &Limits::default()).unwrap();
        let (tokens, wanted) = (Tokens::new(&texts[0]), [Kind::Assertion, Kind::Assumption]);
        let staged = staged_text(&tokens, &sites(&tokens, if is_kept { &wanted } else { &[] }, false), false);
        assert_eq!(staged.matches('\n').count(), text.matches('\n').count() + 1);
        staged.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn hints_go_and_names_stay() {
        let text = "always @(*) (* full_case *) unique case (a) 0: full_case = \"unique if\";";
        let staged = staged(text, true);
        assert!(
            staged.contains("always @(*) ") && staged.contains("; case (a) 0: full_case = \"unique if\";"),
            "{staged}"
        );
    }

    #[test]
    fn only_a_procedure_loses_its_reports() {
        let text = "if (N) $error(1); initial begin $display(2); $fatal; end always @(posedge c) if (a) $error(3); else $stop;";
        let rest =
            |error| format!("if (N) $error(1); initial begin ; $fatal; end always @(posedge c) if (a) {error}else ;");
        assert_eq!(staged(text, false), rest("; "));
        assert_eq!(staged(text, true), rest("assert (1'b0); "));
    }

    #[test]
    fn only_an_action_that_reports_is_left_out() {
        let text = "if (a) assert (b)\nelse $error(\"b\"); else assert (d) else e <= 1;";
        let rest = "if (d) ; else e <= 1; end";
        assert_eq!(staged(text, true), format!("if (a) assert (b ); else begin assert (d ); {rest}"));
        assert_eq!(staged(text, false), format!("if (a) cover (1'b0); else begin cover (1'b0); {rest}"));
    }

    #[test]
    fn an_initial_value_is_given_at_once_unless_that_could_be_seen() {
        let for_slang = |block: &str| {
            let (text, way) = (
                format!("module t; initial begin {block} end endmodule"),
                (Reader::Slang, Language::Verilog, View::Synthesis),
            );
            prepared([&*text].into_iter(), way, &Limits::default()).unwrap().texts[0].matches("<=").count()
        };
        assert_eq!(for_slang("a <= 0; for (i = 0; i < 2; i = i + 1) m[i] <= i; a <= 1;"), 0);
        assert_eq!(
            ["a <= 1; b <= a;", "a <= 1; a = 0;", "a <= 1; m[a] <= 0;", "t.a <= 1; a = 0;"].map(for_slang),
            [1; 4]
        );
    }

    #[test]
    fn damaged_text_never_panics() {
        let words = "assert property ( ) [ ] @ ## |-> |=> : ; else begin end endproperty disable iff default clocking \
            final always $error case casez endcase * not \n \" é p m m[p] = <= + , { } for reg function endfunction \
            task endtask # enum . cover module endmodule";
        let (words, mut random) = (words.split(' ').collect::<Vec<_>>(), fastrand::Rng::with_seed(3));
        for _ in 0..3000 {
            let mut noise = |most| {
                (0..random.usize(..most)).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ")
            };
            staged(&format!("{} assert property (@(c) {}); {}", noise(5), noise(6), noise(4)), true);
            let block = format!("always @(p) begin : p {} disable p; {} end", noise(6), noise(6));
            staged(&format!("module t; reg [0:1] m[2]; {} {block} {} endmodule", noise(4), noise(4)), true);
        }
    }
}

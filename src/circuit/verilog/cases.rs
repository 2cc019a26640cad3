//! Makes a case statement mean to Yosys what it means to a simulator.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::classic::needs_slang;
use super::editor::{Editor, unsupported};
use super::effects::effects;
use super::keywords::is_name;
use super::labels::WILD;
use super::outline::{Declaration, Meaning};
use super::shared::Digit;
use super::statements::{CASES, Procedure, after_reference, after_statement};
use super::tokens::Tokens;
use super::widths::{depends_on_width, widen};

/// An x in every digit of any width. A literal would be read as a wildcard.
pub const UNKNOWN: &str = "(1'b1 / 1'b0)";

/// The labels and the statement of each item of the case whose keyword is here, if they can be told apart.
pub fn items(tokens: &Tokens, at: usize) -> Option<Vec<(Range<usize>, Range<usize>)>> {
    let (mut items, mut start) = (Vec::new(), tokens.inside(at + 1)?.end + 1);
    while tokens.get(start) != "endcase" {
        let mut conditionals = 0usize;
        let last = tokens.find(start..tokens.all().end, |token| {
            let ends = ["default", ";"].contains(&token) || token == ":" && conditionals == 0;
            conditionals = (conditionals + usize::from(token == "?")).saturating_sub((token == ":").into());
            ends
        })?;
        let end = after_statement(tokens, last + 1)?;
        items.push((start..last, last + 1..end));
        start = end;
    }
    Some(items)
}

pub fn labels(tokens: &Tokens, at: usize) -> Vec<Range<usize>> {
    let lists = items(tokens, at).into_iter().flatten().map(|(labels, _)| labels).filter(|labels| !labels.is_empty());
    lists.flat_map(|labels| tokens.split(labels, ",")).collect()
}

/// The references that give a label some of its digits, and not only an index.
fn variables_with_digits(editor: &Editor, label: Range<usize>) -> Vec<Range<usize>> {
    let (tokens, variables) = (editor.tokens, editor.variables(label.clone()));
    let end = |at| if tokens.get(at + 1) == "(" { tokens.after(at + 1) } else { after_reference(tokens, at) };
    tokens.outside_indices(label).filter(|at| variables.contains(at)).map(|at| at..end(at)).collect()
}

/// Slang turns a z into an x in a label that depends on a variable, such as that of a loop. So both must match anything
/// there, which is right only if no label has an x of its own.
fn keep_wildcards_for_slang(editor: &mut Editor, at: usize) {
    let (tokens, shared, labels) = (editor.tokens, editor.shared, labels(editor.tokens, at));
    let Some(procedure) = editor.outline.procedure(at).filter(|it| !shared.runs_at_power_up(tokens, it)) else {
        return;
    };
    if labels.iter().all(|label| editor.variables(label.clone()).is_empty()) {
        return;
    }
    let takes_digits = labels.iter().any(|label| !variables_with_digits(editor, label.clone()).is_empty());
    let may_have = |digit| {
        labels.iter().any(|label| shared.may_have(digit, tokens, label.clone()))
            || takes_digits && shared.may_store(digit, tokens, procedure)
    };
    if !may_have(Digit::Z) {
        return;
    }
    if may_have(Digit::X) {
        let error = unsupported("a label of this `casez` depends on a variable, and one may have an x");
        editor.refuse(at, error.note("Yosys cannot tell an x from a wildcard there"));
    }
    editor.edited.replace(at, "casex");
}

/// No procedure can assign one, so Yosys never puts a value in its place.
fn is_net(editor: &Editor, name: usize) -> bool {
    let (tokens, outline) = (editor.tokens, editor.outline);
    let declared = outline.module(name).map_or(&[][..], |module| module.declarations(tokens.get(name)));
    let declares_net = |it: &Declaration| {
        let keyword = it.keyword(tokens, &["input", "output", "wire"]);
        outline.procedure(it.at).is_none() && matches!(keyword, Some("input" | "wire"))
    };
    !declared.is_empty() && declared.iter().all(declares_net)
}

/// Yosys's own reader writes an x for a run of z digits that a label gets from a variable, or has beside one.
fn refuse_lost_wildcards(editor: &mut Editor, at: usize) {
    let (tokens, shared) = (editor.tokens, editor.shared);
    let Some(procedure) = editor.outline.procedure(at) else { return };
    let may_store = LazyCell::new(|| shared.may_store(Digit::Z, tokens, procedure));
    let is_wild_name = |at| is_name(tokens.get(at)) && shared.may_have(Digit::Z, tokens, at..at + 1);
    let may_lose = |label: Range<usize>| {
        let variables = variables_with_digits(editor, label.clone());
        !variables.is_empty() && label.into_iter().any(is_wild_name)
            || variables.iter().any(|it| !procedure.is_always() || !is_net(editor, it.start)) && *may_store
    };
    if labels(tokens, at).into_iter().any(may_lose) {
        editor.refuse(at, needs_slang("a `casez` in which a label that reads a variable may get a z from elsewhere"));
    }
}

/// An expression of the label's width and sign. Most labels of a long table get the same.
fn shape(tokens: &Tokens, label: Range<usize>) -> String {
    let has_counts = label.clone().any(|at| ["[", "{", "("].contains(&tokens.get(at)));
    let is_number = |token: &str| token.parse::<i32>().is_ok();
    let zeroed = |at| {
        let (before, token, next) = (tokens.before(at, 1), tokens.get(at), tokens.get(at + 1));
        match token.strip_prefix('\'').filter(|digits| !digits.is_empty() && is_number(before)) {
            Some(digits) if digits.starts_with(['s', 'S']) => "'sb0",
            Some(_) => "'b0",
            None if is_number(token) && before != "'" && !next.starts_with('\'') => "0",
            None => token,
        }
    };
    if has_counts { tokens.line(label) } else { label.flat_map(|at| [tokens.gap(at), zeroed(at)]).collect() }
}

/// An expression as wide as the widest label, and signed only if all are. A long table would repeat it in each label,
/// so what rests on the module's constants alone becomes a parameter, if one can stand before the procedure.
fn shape_of_all(editor: &mut Editor, at: usize, labels: &[Range<usize>]) -> String {
    let (tokens, outline) = (editor.tokens, editor.outline);
    let is_in_list = |it: &&Procedure| ![")", "else", ":", "default"].contains(&tokens.before(it.tokens.start, 1));
    let (module, procedure) = (outline.module(at), outline.procedure(at).filter(is_in_list));
    // Yosys cannot size a parameter by a member of an enum that is declared later, or outside the module.
    let is_earlier = |it: &Declaration| outline.procedure(it.at).is_none() && it.at < at;
    let is_at_hand = |name: usize| {
        let declared = module.map_or(&[][..], |module| module.declarations(tokens.get(name)));
        !declared.is_empty() && declared.iter().all(|it| it.meaning == Meaning::Constant && is_earlier(it))
    };
    let is_bare_name = |&at: &usize| {
        is_name(tokens.get(at)) && ![".", "::"].contains(&tokens.before(at, 1)) && tokens.get(at + 1) != "::"
    };
    let is_fixed = |&label: &&Range<usize>| {
        module.is_some() && procedure.is_some() && label.clone().filter(is_bare_name).all(is_at_hand)
    };
    let joined = |labels: Vec<&Range<usize>>| {
        String::from_iter(BTreeSet::from_iter(
            labels.into_iter().map(|it| format!(" | ({})", shape(tokens, it.clone()))),
        ))
    };
    let (fixed, others) = labels.iter().partition(is_fixed);
    let (fixed, others) = (joined(fixed), joined(others));
    let Some(procedure) = procedure.filter(|_| !fixed.is_empty()) else { return others };
    editor.edited.prepend(procedure.tokens.start, &format!(" localparam ptxc_labels_{at} = 1'sb0{fixed}; "));
    format!(" | ptxc_labels_{at}{others}")
}

/// The head and the labels are all as wide as the widest, and signed only if all are. Yosys's own reader works out the
/// constants of a label without regard to that, and so the head of a function's or a generate's. It gives the head as
/// widened, if it widened anything.
fn widen_case(editor: &mut Editor, at: usize, is_in_function: bool) -> Option<String> {
    let (tokens, inside, labels) = (editor.tokens, editor.tokens.inside(at + 1)?, labels(editor.tokens, at));
    let is_generated = editor.outline.procedure(at).is_none();
    let narrow = labels.iter().filter(|&label| depends_on_width(tokens, label.clone()));
    let narrow = Vec::from_iter(narrow.chain((is_in_function || is_generated).then_some(&inside)));
    narrow.first()?;
    let head = tokens.line(inside.clone());
    let all = format!("({head}){}", shape_of_all(editor, at, &labels));
    narrow.into_iter().for_each(|operand| widen(editor, operand.clone(), &all));
    Some(format!("1'b1 ? ({head}) : {all}"))
}

/// Where Yosys's own reader works out a call with constant arguments, it lets no wildcard match. So each label gets a
/// twin that is the head itself there. In logic a comparison with an x is false, and the twin matches nothing.
fn mend_for_constant_calls(editor: &mut Editor, at: usize, head: &str) -> Option<()> {
    let (tokens, inside) = (editor.tokens, editor.tokens.inside(at + 1)?);
    let (labels, kind) = (labels(tokens, at), tokens.get(at));
    let mut must_be_known = vec![inside];
    for label in labels.iter().filter(|_| kind == "casez") {
        if editor.shared.may_have(Digit::X, tokens, label.clone()) {
            editor.refuse(at, needs_slang("a `casez` in a function, if a label may have an x"));
        }
        must_be_known.extend(variables_with_digits(editor, label.clone()));
    }
    let tests = must_be_known.into_iter().map(|it| format!("^({}) === {UNKNOWN}", tokens.line(it)));
    let is_unknown = Vec::from_iter(BTreeSet::from_iter(tests)).join(" || ");
    for label in labels.into_iter().filter(|_| kind != "case") {
        let wanted = tokens.line(label.clone());
        let same = format!("{is_unknown} ? ({wanted}) : ({head})");
        editor
            .edited
            .append(label.end - 1, &format!(", ((({head}) != ({wanted})) === {UNKNOWN} ? ({same}) : ~({head}))"));
    }
    // A twin cannot tell an unknown digit from a wildcard. A `<=` makes Yosys give up, and read the call as logic.
    let (result, end) = (tokens.get(editor.outline.procedure(at)?.name(tokens)?), after_statement(tokens, at)?);
    editor.edited.prepend(at, &format!(" begin if ({is_unknown}) {result} <= {result} ; "));
    editor.edited.append(end - 1, " end ");
    Some(())
}

/// Both mends repeat the head, which they must not if it has an effect.
fn mend_for_classic(editor: &mut Editor, at: usize, has_effect: bool) {
    let (tokens, is_in_function) = (editor.tokens, editor.outline.procedure(at).is_some_and(Procedure::is_function));
    if has_effect {
        if is_in_function || labels(tokens, at).into_iter().any(|label| depends_on_width(tokens, label)) {
            editor.refuse(at, needs_slang("this case, whose head changes a variable"));
        }
    } else if let Some(head) = widen_case(editor, at, is_in_function).filter(|_| is_in_function) {
        mend_for_constant_calls(editor, at, &head);
    }
}

/// Whether this `default` is that of a clocking or a `disable iff`.
fn begins_declaration(tokens: &Tokens, at: usize) -> bool {
    ["clocking", "input", "output"].contains(&tokens.get(at + 1)) || tokens.joined(at + 1..at + 3) == "disableiff"
}

pub fn rewrite_cases(editor: &mut Editor, by_slang: bool) {
    let (tokens, effects) = (editor.tokens, effects(editor));
    for at in tokens.all() {
        if !by_slang && CASES.contains(&tokens.get(at)) {
            mend_for_classic(editor, at, effects.iter().any(|effect| (at..tokens.after(at + 1)).contains(effect)));
        }
        match (tokens.get(at), tokens.get(at + 1)) {
            // Synthesis takes these as promises, and makes a case do anything where they are broken. A simulator takes
            // the first item that matches, or none.
            ("unique" | "unique0" | "priority", "case" | "casez" | "casex" | "if") => editor.edited.replace(at, ""),
            // The other reader can lose a default that has no colon.
            ("default", next) if !by_slang && next != ":" && !begins_declaration(tokens, at) => {
                editor.edited.append(at, ":")
            }
            ("casez", _) if by_slang => keep_wildcards_for_slang(editor, at),
            // The other reader forgets which kind a case is, and its labels are mended later.
            ("casez", _) => {
                refuse_lost_wildcards(editor, at);
                editor.edited.replace(at, format!("(* {WILD} = \"{WILD}_z\" *) casez"));
            }
            ("casex", _) if !by_slang => editor.edited.replace(at, format!("(* {WILD} = \"{WILD}_xz\" *) casex")),
            _ => {}
        }
    }
}

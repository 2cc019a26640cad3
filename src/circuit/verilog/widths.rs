//! An argument, a cast, a port's connection and the value of a parameter are at least as wide as what they are for.
//! Yosys's own reader works out constants and connections without regard to that, and so loses a carry. Slang makes
//! one kind of parameter too wide.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::classic::needs_slang;
use super::editor::{Editor, unsupported};
use super::formals::{Heading, Width, Widths, add_namesake, arguments_of, width_of};
use super::keywords::is_name;
use super::outline::{Declaration, Meaning};
use super::statements::Procedure;
use super::tokens::{Tokens, pieces};

/// The result of these depends on the width or the sign that is asked of it.
const OPERATORS: [&str; 12] = ["+", "-", "*", "/", "%", "~", "^", "&", "|", "<", ">", "?"];
const AMPLE_WIDTH: &str = "4096";
/// A range down from -1 looks this wide, and more, to unsigned arithmetic.
const ABSURD_WIDTH: usize = 1 << 24;

pub fn depends_on_width(tokens: &Tokens, range: Range<usize>) -> bool {
    let is_ones = |at| (tokens.get(at), tokens.get(at + 1)) == ("'", "1");
    tokens.outside_indices(range).any(|at| OPERATORS.contains(&tokens.get(at)) || is_ones(at))
}

/// Whether the value is no more than a literal without a size, such as `'1`.
fn is_fill(tokens: &Tokens, value: Range<usize>) -> bool {
    let value = tokens.bare(value);
    value.len() == 2 && tokens.get(value.start) == "'"
}

/// Makes the operand at least as wide as `model`, which is not evaluated. It stays signed only if that is.
pub fn widen(editor: &mut Editor, operand: Range<usize>, model: &str) {
    editor.edited.prepend(operand.start, "(1'b1 ? (");
    editor.edited.append(operand.end - 1, &format!(") : {model})"));
}

/// Whether the value has an operator that can set digits above those of its operands, and one that reads high digits.
fn high_digits(tokens: &Tokens, value: Range<usize>) -> (bool, bool) {
    let pairs = Vec::from_iter(tokens.outside_indices(value).map(|at| (tokens.get(at), tokens.get(at + 1))));
    let sets = pairs.iter().any(|pair| matches!(pair, ("+" | "-" | "*" | "~", _) | ("<", "<") | ("'", "1")));
    (sets, pairs.iter().any(|pair| matches!(pair, ("/" | "%", _) | (">", ">"))))
}

/// Whether an operand may be negative where its high digits then show. An integer constant does so only before a `>>`.
fn has_sign(editor: &Editor, value: Range<usize>) -> bool {
    let (tokens, module) = (editor.tokens, editor.outline.module(value.start));
    let is_shift = |&at: &usize| (tokens.get(at), tokens.get(at + 1)) == (">", ">");
    let last_shift = value.clone().rfind(is_shift).unwrap_or(0);
    let may_be_negative = |at: usize, it: &Declaration| {
        let (before, value) = (it.before_range(tokens), it.value(tokens).map(|value| tokens.joined(value)));
        let is_count = before == "localparam" && value.is_some_and(|value| value.parse::<u16>().is_ok());
        let is_signed = it.may_be_signed(tokens) && !is_count && !editor.shared.is_unsigned_type(before);
        is_signed && (it.meaning == Meaning::Signal || at < last_shift || before == "signed")
    };
    let is_signed = |at| match module.map_or(&[][..], |it| it.declarations(tokens.get(at))) {
        _ if tokens.joined(at..at + 2) == "'(" => at < last_shift || tokens.before(at, 1) == "signed",
        [] if is_name(tokens.get(at)) => at < last_shift,
        [] => ["$signed", "'s", "'S"].iter().any(|sign| tokens.get(at).starts_with(sign)),
        all => all.iter().any(|it| may_be_negative(at, it)),
    };
    tokens.outside_indices(value).any(is_signed)
}

/// Unless an operator reads high digits, no width is too large. But a wide product of signals takes many gates.
fn widen_to(editor: &mut Editor, value: Range<usize>, width: &Width) {
    let (tokens, (sets, reads)) = (editor.tokens, high_digits(editor.tokens, value.clone()));
    let has_product = tokens.outside_indices(value.clone()).any(|at| tokens.get(at) == "*");
    let digits = match width {
        Width::Digits(digits) if depends_on_width(tokens, value.clone()) => {
            format!("({digits}) < {ABSURD_WIDTH} ? ({digits}) : 1")
        }
        Width::Unknown
            if (sets || has_sign(editor, value.clone()))
                && (reads || has_product && !editor.variables(value.clone()).is_empty()) =>
        {
            return editor.refuse(value.start, needs_slang("arithmetic whose width is declared elsewhere"));
        }
        Width::Unknown if sets => AMPLE_WIDTH.to_owned(),
        _ => return,
    };
    widen(editor, value, &format!("$signed({{({digits}){{1'b0}}}})"));
}

/// Each value of a list, by position or by name, with what it is for.
fn paired<'f>(tokens: &Tokens, list: Range<usize>, formals: &'f Widths) -> Vec<(Range<usize>, &'f (String, Width))> {
    let pair = |(position, given): (usize, Range<usize>)| match tokens.get(given.start) {
        "." => tokens.inside(given.start + 2).zip(formals.iter().find(|it| it.0 == tokens.get(given.start + 1))),
        _ => Some(given).zip(formals.get(position)),
    };
    tokens.split(list, ",").into_iter().enumerate().filter_map(pair).filter(|it| !it.0.is_empty()).collect()
}

/// The tokens before the `'` of a cast, if they are a width.
fn cast_width(editor: &Editor, at: usize) -> Option<Range<usize>> {
    let (tokens, before) = (editor.tokens, editor.tokens.before(at, 1));
    let is_type = || editor.shared.type_dimensions(editor.outline.module(at), before).is_some();
    match before {
        ")" => tokens.opener_before(at).map(|opener| {
            let is_call = tokens.before(opener, 1).starts_with('$') || is_name(tokens.before(opener, 1));
            opener - usize::from(is_call)..at
        }),
        _ if tokens.before(at, 2) == "::" && !is_type() => Some(at.checked_sub(3)?..at),
        _ => (before.parse::<u32>().is_ok() || is_name(before) && !is_type()).then(|| at - 1..at),
    }
}

/// Its arguments' widths as a caller in its module can write them. Those that rest on an ambiguous name are unknown.
fn own_arguments(editor: &Editor, subroutine: &Procedure) -> Widths {
    let (tokens, outline, module) = (editor.tokens, editor.outline, editor.outline.module(subroutine.tokens.start));
    let is_ambiguous = |name: &str| match module.map_or(&[][..], |module| module.declarations(name)) {
        [] => false,
        [only] => outline.procedure(only.at).is_some(),
        _ => true,
    };
    let mut arguments = arguments_of(tokens, subroutine, "");
    for (_, width) in &mut arguments {
        if matches!(width, Width::Digits(digits) if pieces(digits).any(is_ambiguous)) {
            *width = Width::Unknown;
        }
    }
    arguments
}

fn widen_casts_and_arguments(editor: &mut Editor) {
    let (tokens, outline, outer) = (editor.tokens, editor.outline, &editor.shared.formals.arguments);
    let start = |at| outline.module(at).map(|module| module.tokens.start);
    // Each subroutine's arguments, by its module and name. Generate blocks may have several of one name.
    let (mut own, mut headings) = (FxHashMap::<_, Widths>::default(), FxHashSet::default());
    for (at, subroutine) in outline.procedures.iter().filter_map(|it| Some((it.name(tokens)?, it))) {
        add_namesake(own.entry((start(at), tokens.get(at))).or_default(), own_arguments(editor, subroutine));
        headings.insert(at);
    }
    // The inner ones come first, so that the edits of the outer ones go round theirs.
    for (at, inside) in tokens.all().rev().filter_map(|at| Some((at, tokens.inside(at + 1)?))) {
        let (before, name) = (tokens.before(at, 1), tokens.get(at));
        if tokens.get(at + 1) != "(" || before == "." || headings.contains(&at) {
            continue;
        } else if name == "'"
            && let Some(width) = cast_width(editor, at)
        {
            widen_to(editor, inside, &Width::Digits(tokens.line(width)));
        } else if let Some(arguments) = match before {
            "::" => outer.get(&tokens.joined(at.saturating_sub(2)..at + 1)).or(outer.get(name)),
            _ => own.get(&(start(at), name)).or(outer.get(name)),
        } {
            paired(tokens, inside, arguments).into_iter().for_each(|(value, it)| widen_to(editor, value, &it.1));
        }
    }
}

/// The values of the statement that begins here, if it has instances of the module, each with the width that it is for.
fn values_of_instances(editor: &Editor, at: usize, heading: &Heading) -> Vec<(Range<usize>, Width)> {
    let (tokens, formals) = (editor.tokens, &editor.shared.formals);
    let list = tokens.inside(at + 2).filter(|_| tokens.get(at + 1) == "#");
    let mut values = list.clone().map_or(Vec::new(), |list| paired(tokens, list, &heading.parameters));
    let given = FxHashMap::from_iter(values.iter().map(|(value, it)| (it.0.as_str(), tokens.line(value.clone()))));
    let mut instance = list.map_or(at + 1, |list| list.end + 1);
    while is_name(tokens.get(instance))
        && tokens.get(instance + 1) == "("
        && let Some(list) = tokens.inside(instance + 1)
    {
        instance = list.end + if tokens.get(list.end + 1) == "," { 2 } else { 1 };
        values.extend(paired(tokens, list, &heading.ports));
    }
    values.retain(|it| depends_on_width(tokens, it.0.clone()) || is_fill(tokens, it.0.clone()));
    values.into_iter().map(|(value, (_, width))| (value, formals.in_instance(heading, width, &given))).collect()
}

fn values_given_to_modules(editor: &Editor) -> Vec<(Range<usize>, Width)> {
    let (tokens, modules) = (editor.tokens, &editor.shared.formals.modules);
    let names = tokens.all().filter(|&at| !["module", "function", "task"].contains(&tokens.before(at, 1)));
    names.filter_map(|at| Some(values_of_instances(editor, at, modules.get(tokens.get(at))?))).flatten().collect()
}

/// Each value of a `defparam`, with the widths of all parameters of that name.
fn values_of_defparams(editor: &Editor) -> Vec<(Range<usize>, Vec<Width>)> {
    let (tokens, formals, mut values) = (editor.tokens, &editor.shared.formals, Vec::new());
    for at in tokens.all().filter(|&at| tokens.get(at) == "defparam") {
        let end = tokens.find(at..tokens.all().end, |token| token == ";").unwrap_or(at + 1);
        for given in tokens.split(at + 1..end, ",") {
            let Some(equals) = tokens.find(given.clone(), |token| token == "=") else { continue };
            let all =
                formals.modules.values().flat_map(|heading| heading.parameters.iter().map(move |it| (heading, it)));
            let namesakes = all.filter(|(_, parameter)| parameter.0 == tokens.before(equals, 1));
            let widths = namesakes.map(|(heading, it)| formals.in_instance(heading, &it.1, &FxHashMap::default()));
            values.push((equals + 1..given.end, Vec::from_iter(FxHashSet::from_iter(widths))));
        }
    }
    values
}

pub fn widen_values(editor: &mut Editor) {
    let tokens = editor.tokens;
    widen_casts_and_arguments(editor);
    for (value, width) in values_given_to_modules(editor) {
        widen_to(editor, value, &width);
    }
    let mut typed = Vec::from_iter(editor.outline.declared(Meaning::Constant));
    typed.retain(|it| is_name(tokens.before(it.first, 1)));
    typed.sort_by_key(|it| it.at);
    for (parameter, value) in typed.into_iter().filter_map(|it| Some((it, it.value(tokens)?))) {
        widen_to(editor, value, &width_of(tokens, parameter, ""));
    }
    for (value, widths) in values_of_defparams(editor) {
        match &widths[..] {
            [only] => widen_to(editor, value, only),
            _ if high_digits(tokens, value.clone()).0 => {
                editor.refuse(value.start, needs_slang("arithmetic in a `defparam`"));
            }
            _ => {}
        }
    }
}

/// Slang gives 32 digits to a parameter that has no type and is set to `'1` or its kin. A simulator gives it one.
pub fn keep_fills_narrow(editor: &mut Editor) {
    let (tokens, parameters) = (editor.tokens, editor.outline.declared(Meaning::Constant));
    let filled =
        parameters.filter_map(|it| Some((it.value(tokens).filter(|value| is_fill(tokens, value.clone()))?, it)));
    let mut values = Vec::from_iter(filled.map(|(value, it)| (value, vec![width_of(tokens, it, "")])));
    values.extend(values_given_to_modules(editor).into_iter().map(|(value, width)| (value, vec![width])));
    values.extend(values_of_defparams(editor));
    values.retain(|(value, widths)| is_fill(tokens, value.clone()) && widths.contains(&Width::OfValue));
    for (value, widths) in values {
        if widths.len() > 1 {
            let error = unsupported("cannot tell how wide this value of a `defparam` is");
            editor.refuse(value.start, error.help("give the literal a size, as in `4'b1111`"));
        }
        editor.edited.replace(tokens.bare(value).start, " 1'b");
    }
}

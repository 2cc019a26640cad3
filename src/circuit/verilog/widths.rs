//! An argument, a cast and the value of a parameter are at least as wide as what they are for. Yosys's own reader works
//! out their constants without regard to that, so `f(2'd3 + 2'd2)` would lose its carry.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::classic::needs_slang;
use super::editor::Editor;
use super::keywords::is_name;
use super::outline::{Declaration, Meaning, Outline, declarations};
use super::statements::Procedure;
use super::tokens::Tokens;

/// The result of these depends on the width or the sign that is asked of it.
const OPERATORS: [&str; 12] = ["+", "-", "*", "/", "%", "~", "^", "&", "|", "<", ">", "?"];
/// With any other, the low digits of a result do not depend on the high ones, so no width is too large.
const READ_HIGH_DIGITS: [&str; 3] = ["/", "%", ">"];
const AMPLE_WIDTH: &str = "4096";

#[derive(Clone)]
enum Width {
    /// One digit, or that of its value.
    Any,
    Digits(String),
    Unknown,
}

#[derive(Default)]
pub struct Formals {
    /// Of each module, in their order.
    parameters: FxHashMap<String, Vec<(String, Width)>>,
    /// Of each subroutine outside modules.
    arguments: FxHashMap<String, Vec<(String, Width)>>,
}

pub fn outside_indices(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = usize> {
    let next = |&at: &usize| Some(if tokens.get(at) == "[" { tokens.after(at) } else { at + 1 });
    std::iter::successors(Some(range.start), next).take_while(move |&at| at < range.end)
}

pub fn depends_on_width(tokens: &Tokens, range: Range<usize>) -> bool {
    let is_fill = |at| (tokens.get(at), tokens.get(at + 1)) == ("'", "1");
    outside_indices(tokens, range).any(|at| OPERATORS.contains(&tokens.get(at)) || is_fill(at))
}

/// Makes the operand at least as wide as `model`, which is not evaluated. It stays signed only if that is.
pub fn widen(editor: &mut Editor, operand: Range<usize>, model: &str) {
    editor.edited.prepend(operand.start, "(1'b1 ? (");
    editor.edited.append(operand.end - 1, &format!(") : {model})"));
}

/// Where it is used, the names of its range need `prefix`. With none they are out of sight.
fn width_of(tokens: &Tokens, declaration: &Declaration, prefix: Option<&str>) -> Width {
    if let Some(range) = declaration.packed(tokens) {
        let is_bare = |at| is_name(tokens.get(at)) && tokens.before(at, 1) != "::" && tokens.get(at + 1) != "::";
        let is_clear = prefix.is_some() || !range.clone().any(is_bare);
        let spelt = |at| [tokens.gap(at), prefix.filter(|_| is_bare(at)).unwrap_or_default(), tokens.get(at)];
        return match &tokens.split(range, ":")[..] {
            [left, right] if is_clear => {
                let [left, right] = [left, right].map(|end| end.clone().flat_map(spelt).collect::<String>() + " ");
                Width::Digits(format!("({left}) < ({right}) ? ({right}) - ({left}) + 1 : ({left}) - ({right}) + 1"))
            }
            _ => Width::Unknown,
        };
    }
    let first = declaration.first;
    match tokens.before(first, 1 + usize::from(tokens.before(first, 1).ends_with("signed"))) {
        "byte" => Width::Digits("8".to_owned()),
        "shortint" => Width::Digits("16".to_owned()),
        "int" | "integer" => Width::Digits("32".to_owned()),
        "longint" | "time" => Width::Digits("64".to_owned()),
        name if is_name(name) => Width::Unknown,
        _ => Width::Any,
    }
}

/// The nearest of these words before the name, within its statement.
fn keyword_of<'a>(tokens: &Tokens<'a>, declaration: &Declaration, words: &[&str]) -> Option<&'a str> {
    let mut before = (0..declaration.at).rev().map(|at| tokens.get(at)).take_while(|&token| token != ";");
    before.find(|token| words.contains(token))
}

fn arguments_of(tokens: &Tokens, subroutine: &Procedure, prefix: &str) -> Vec<(String, Width)> {
    let (start, body) = (subroutine.name(tokens).map_or(0, |at| at + 1), subroutine.body(tokens));
    let is_argument = |it: &Declaration| it.at < body.start || keyword_of(tokens, it, &["input", "output"]).is_some();
    let arguments = declarations(tokens, start..body.end).into_iter().filter(is_argument);
    arguments.map(|it| (tokens.get(it.at).to_owned(), width_of(tokens, &it, Some(prefix)))).collect()
}

impl Formals {
    pub fn add(&mut self, tokens: &Tokens, outline: &Outline) {
        for module in &outline.modules {
            let is_parameter = |it: &Declaration| {
                it.meaning == Meaning::Constant
                    && keyword_of(tokens, it, &["parameter", "localparam"]) == Some("parameter")
            };
            let parameters = declarations(tokens, module.tokens.clone()).into_iter().filter(is_parameter);
            let widths = parameters.map(|it| (tokens.get(it.at).to_owned(), width_of(tokens, &it, None)));
            self.parameters.insert(module.name.to_owned(), widths.collect());
        }
        for subroutine in outline.procedures.iter().filter(|it| outline.module(it.tokens.start).is_none()) {
            let name = subroutine.name(tokens).map(|at| tokens.get(at).to_owned());
            let edge =
                (0..subroutine.tokens.start).rev().find(|&at| ["package", "endpackage"].contains(&tokens.get(at)));
            let package = edge.filter(|&at| tokens.get(at) == "package").map(|at| format!("{}::", tokens.get(at + 1)));
            self.arguments
                .extend(name.map(|name| (name, arguments_of(tokens, subroutine, &package.unwrap_or_default()))));
        }
    }
}

/// A value that is surely constant may be as wide as we like, at no cost in gates.
fn widen_to(editor: &mut Editor, value: Range<usize>, width: &Width, is_constant: bool) {
    let tokens = editor.tokens;
    let has = |test: &dyn Fn(usize) -> bool| outside_indices(tokens, value.clone()).any(test);
    let is_integer = |at| tokens.get(at).parse::<i32>().is_ok() && !tokens.get(at + 1).starts_with('\'');
    let variables = editor.variables(value.clone());
    let is_constant_part = |at| tokens.get(at).starts_with('\'') || is_name(tokens.get(at)) && !variables.contains(&at);
    let is_in_function = editor.outline.procedure(value.start).is_some_and(|it| it.keyword == "function");
    let digits = match width {
        _ if !depends_on_width(tokens, value.clone()) => return,
        Width::Any => return,
        Width::Unknown if !is_in_function && !has(&is_constant_part) && !variables.is_empty() => return,
        Width::Digits(digits) => digits,
        Width::Unknown if is_constant && !has(&|at| READ_HIGH_DIGITS.contains(&tokens.get(at))) => AMPLE_WIDTH,
        // Such as `i + 1`, which has 32 digits.
        Width::Unknown if has(&is_integer) && !has(&|at| tokens.get(at) == "<") => return,
        Width::Unknown => {
            return editor.refuse(value.start, needs_slang("arithmetic in a value whose width is declared elsewhere"));
        }
    };
    widen(editor, value, &format!("$signed({{({digits}){{1'b0}}}})"));
}

fn widen_all(editor: &mut Editor, list: Range<usize>, formals: &[(String, Width)], are_constant: bool) {
    let tokens = editor.tokens;
    for (position, given) in tokens.split(list, ",").into_iter().enumerate() {
        let found = match tokens.get(given.start) {
            "." => tokens.inside(given.start + 2).zip(formals.iter().find(|it| it.0 == tokens.get(given.start + 1))),
            _ => Some(given).zip(formals.get(position)),
        };
        found.into_iter().for_each(|(value, (_, width))| widen_to(editor, value, width, are_constant));
    }
}

/// The tokens before the `'` of a cast, if they are a width.
fn cast_width(editor: &Editor, at: usize) -> Option<Range<usize>> {
    let (tokens, before) = (editor.tokens, editor.tokens.before(at, 1));
    let is_type = || editor.shared.type_dimensions(editor.outline.module(at), before).is_some();
    match before {
        ")" => (0..at).rev().find(|&opener| tokens.get(opener) == "(" && tokens.after(opener) == at).map(|it| it..at),
        _ if tokens.before(at, 2) == "::" && !is_type() => Some(at.checked_sub(3)?..at),
        _ => (before.parse::<u32>().is_ok() || is_name(before) && !is_type()).then(|| at - 1..at),
    }
}

pub fn widen_values(editor: &mut Editor) {
    let (tokens, outline, outer) = (editor.tokens, editor.outline, &editor.shared.formals);
    let start = |at| outline.module(at).map(|module| module.tokens.start);
    let named = outline.procedures.iter().filter_map(|it| Some((it.name(tokens)?, it)));
    let own =
        FxHashMap::from_iter(named.map(|(at, it)| ((start(at), tokens.get(at)), (at, arguments_of(tokens, it, "")))));
    for at in tokens.all().filter(|&at| tokens.get(at) == "defparam") {
        let end = tokens.find(at..tokens.all().end, |token| token == ";").unwrap_or(at + 1);
        for given in tokens.split(at + 1..end, ",") {
            let value = tokens.find(given.clone(), |token| token == "=").map(|equals| equals + 1..given.end);
            value.into_iter().for_each(|value| widen_to(editor, value, &Width::Unknown, false));
        }
    }
    // The inner ones come first, so that the edits of the outer ones go round theirs.
    for (at, inside) in tokens.all().rev().filter_map(|at| Some((at, tokens.inside(at + 1)?))) {
        let (before, name) = (tokens.before(at, 1), tokens.get(at));
        match (name, own.get(&(start(at), name)).filter(|_| before != "::")) {
            _ if tokens.get(at + 1) != "(" || inside.is_empty() || before == "." => {}
            ("'", _) if let Some(width) = cast_width(editor, at) => {
                widen_to(editor, inside, &Width::Digits(tokens.line(width)), false);
            }
            ("#", _)
                if tokens.before(at, 2) != "module"
                    && let Some(parameters) = outer.parameters.get(before) =>
            {
                widen_all(editor, inside, parameters, true);
            }
            (_, Some((declared, _))) if *declared == at => {}
            (_, Some((_, arguments))) => widen_all(editor, inside, arguments, false),
            _ if let Some(arguments) = outer.arguments.get(name) => {
                widen_all(editor, inside, arguments, false);
            }
            _ => {}
        }
    }
}

//! An argument, a cast, a port's connection and the value of a parameter are at least as wide as what they are for.
//! Yosys's own reader works out constants and connections without regard to that, so `f(2'd3 + 2'd2)` would lose its carry.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::classic::needs_slang;
use super::editor::Editor;
use super::keywords::is_name;
use super::outline::{Declaration, Meaning, Module, Outline, declarations};
use super::statements::Procedure;
use super::tokens::{Tokens, pieces};

/// The result of these depends on the width or the sign that is asked of it.
const OPERATORS: [&str; 12] = ["+", "-", "*", "/", "%", "~", "^", "&", "|", "<", ">", "?"];
const AMPLE_WIDTH: &str = "4096";

#[derive(Clone, PartialEq, Eq, Hash)]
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
    ports: FxHashMap<String, Vec<(String, Width)>>,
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
pub fn keyword_of<'a>(tokens: &Tokens<'a>, declaration: &Declaration, words: &[&str]) -> Option<&'a str> {
    let mut before = (0..declaration.at).rev().map(|at| tokens.get(at)).take_while(|&token| token != ";");
    before.find(|token| words.contains(token))
}

fn arguments_of(tokens: &Tokens, subroutine: &Procedure, prefix: &str) -> Vec<(String, Width)> {
    let (start, body) = (subroutine.name(tokens).map_or(0, |at| at + 1), subroutine.body(tokens));
    let is_argument = |it: &Declaration| it.at < body.start || keyword_of(tokens, it, &["input", "output"]).is_some();
    let arguments = declarations(tokens, start..body.end).into_iter().filter(is_argument);
    arguments.map(|it| (tokens.get(it.at).to_owned(), width_of(tokens, &it, Some(prefix)))).collect()
}

/// In the order of the heading. Only an input can be given arithmetic.
fn ports_of(tokens: &Tokens, module: &Module) -> Option<Vec<(String, Width)>> {
    let end = tokens.find(module.tokens.clone(), |token| token == ";")?;
    let port = |item: Range<usize>| {
        let name = outside_indices(tokens, item).take_while(|&at| tokens.get(at) != "=").map(|at| tokens.get(at));
        let name = name.filter(|name| is_name(name)).last().unwrap_or_default();
        let input =
            module.declarations(name).iter().find(|it| keyword_of(tokens, it, &["input", "output"]) == Some("input"));
        (name.to_owned(), input.map_or(Width::Any, |input| width_of(tokens, input, None)))
    };
    Some(tokens.split(opener_before(tokens, end)? + 1..end - 1, ",").into_iter().map(port).collect())
}

/// Of the parentheses that end just before this token.
fn opener_before(tokens: &Tokens, at: usize) -> Option<usize> {
    let mut earlier = (0..at).rev().take_while(|_| tokens.before(at, 1) == ")");
    earlier.find(|&opener| tokens.get(opener) == "(" && tokens.after(opener) == at)
}

/// The module of which this may name an instance.
fn module_of<'a>(tokens: &Tokens<'a>, at: usize) -> &'a str {
    let values = opener_before(tokens, at).filter(|&opener| tokens.before(opener, 1) == "#");
    values.map_or(tokens.before(at, 1), |opener| tokens.before(opener, 2))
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
            self.ports.extend(ports_of(tokens, module).map(|ports| (module.name.to_owned(), ports)));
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

/// Whether the value has an operator that can set digits above those of its operands, and one that reads high digits.
fn high_digits(tokens: &Tokens, value: Range<usize>) -> (bool, bool) {
    let pairs = Vec::from_iter(outside_indices(tokens, value).map(|at| (tokens.get(at), tokens.get(at + 1))));
    let sets = pairs.iter().any(|pair| matches!(pair, ("+" | "-" | "*" | "~", _) | ("<", "<") | ("'", "1")));
    (sets, pairs.iter().any(|pair| matches!(pair, ("/" | "%", _) | (">", ">"))))
}

/// Unless an operator reads high digits, no width is too large. But a wide product of signals takes many gates.
fn widen_to(editor: &mut Editor, value: Range<usize>, width: &Width, is_connected: bool) {
    let (tokens, variables) = (editor.tokens, editor.variables(value.clone()));
    let has = |test: &dyn Fn(usize) -> bool| outside_indices(tokens, value.clone()).any(test);
    let is_integer = |at| tokens.get(at).parse::<i32>().is_ok() && !tokens.get(at + 1).starts_with('\'');
    let is_constant = |at| tokens.get(at).starts_with('\'') || is_name(tokens.get(at)) && !variables.contains(&at);
    let is_in_function = editor.outline.procedure(value.start).is_some_and(|it| it.keyword == "function");
    let may_be_worked_out = is_connected || is_in_function || variables.is_empty() || has(&is_constant);
    let (sets, reads) = high_digits(tokens, value.clone());
    let digits = match width {
        Width::Digits(digits) if depends_on_width(tokens, value.clone()) => digits,
        Width::Unknown if sets && may_be_worked_out => {
            match reads || !variables.is_empty() && has(&|at| tokens.get(at) == "*") {
                false => AMPLE_WIDTH,
                // Such as `(i + 1) % N`, which has 32 digits.
                true if has(&is_integer) && !has(&|at| tokens.get(at) == "<") => return,
                true => return editor.refuse(value.start, needs_slang("arithmetic whose width is declared elsewhere")),
            }
        }
        _ => return,
    };
    widen(editor, value, &format!("$signed({{({digits}){{1'b0}}}})"));
}

fn widen_all(editor: &mut Editor, list: Range<usize>, formals: &[(String, Width)], are_connected: bool) {
    let tokens = editor.tokens;
    for (position, given) in tokens.split(list, ",").into_iter().enumerate() {
        let found = match tokens.get(given.start) {
            "." => tokens.inside(given.start + 2).zip(formals.iter().find(|it| it.0 == tokens.get(given.start + 1))),
            _ => Some(given).zip(formals.get(position)),
        };
        found.into_iter().for_each(|(value, (_, width))| widen_to(editor, value, width, are_connected));
    }
}

/// The tokens before the `'` of a cast, if they are a width.
fn cast_width(editor: &Editor, at: usize) -> Option<Range<usize>> {
    let (tokens, before) = (editor.tokens, editor.tokens.before(at, 1));
    let is_type = || editor.shared.type_dimensions(editor.outline.module(at), before).is_some();
    match before {
        ")" => opener_before(tokens, at).map(|opener| {
            let is_call = tokens.before(opener, 1).starts_with('$') || is_name(tokens.before(opener, 1));
            opener - usize::from(is_call)..at
        }),
        _ if tokens.before(at, 2) == "::" && !is_type() => Some(at.checked_sub(3)?..at),
        _ => (before.parse::<u32>().is_ok() || is_name(before) && !is_type()).then(|| at - 1..at),
    }
}

/// Its arguments' widths as a caller in its module can write them. Those that rest on an ambiguous name are unknown.
fn own_arguments(editor: &Editor, subroutine: &Procedure) -> Vec<(String, Width)> {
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

/// Those of a named type, and those that a `defparam` sets.
fn widen_parameters(editor: &mut Editor) {
    let (tokens, outline) = (editor.tokens, editor.outline);
    let value = |at| tokens.find(at..tokens.all().end, |token| [",", ";", ")"].contains(&token)).map(|end| at + 2..end);
    let inner = outline.modules.iter().flat_map(|module| module.declared.values().flatten());
    let mut typed = Vec::from_iter(inner.chain(&outline.outer).filter(|it| it.meaning == Meaning::Constant));
    typed.retain(|it| is_name(tokens.before(it.first, 1)) && tokens.get(it.at + 1) == "=");
    typed.sort_by_key(|it| it.at);
    typed.into_iter().filter_map(|it| value(it.at)).for_each(|value| widen_to(editor, value, &Width::Unknown, false));
    for at in tokens.all().filter(|&at| tokens.get(at) == "defparam") {
        let end = tokens.find(at..tokens.all().end, |token| token == ";").unwrap_or(at + 1);
        for given in tokens.split(at + 1..end, ",") {
            let Some(equals) = tokens.find(given.clone(), |token| token == "=") else { continue };
            let namesakes =
                editor.shared.formals.parameters.values().flatten().filter(|it| it.0 == tokens.before(equals, 1));
            let widths = FxHashSet::from_iter(namesakes.map(|it| &it.1));
            match Vec::from_iter(widths)[..] {
                [only] => widen_to(editor, equals + 1..given.end, only, false),
                _ if high_digits(tokens, equals + 1..given.end).0 => {
                    editor.refuse(at, needs_slang("arithmetic in a `defparam`"));
                }
                _ => {}
            }
        }
    }
}

pub fn widen_values(editor: &mut Editor) {
    let (tokens, outline, outer) = (editor.tokens, editor.outline, &editor.shared.formals);
    let start = |at| outline.module(at).map(|module| module.tokens.start);
    // Each subroutine's arguments, by its module and name. Generate blocks may have several of one name.
    let (mut own, mut headings) = (FxHashMap::<_, Vec<(String, Width)>>::default(), FxHashSet::default());
    for (at, subroutine) in outline.procedures.iter().filter_map(|it| Some((it.name(tokens)?, it))) {
        let arguments = own_arguments(editor, subroutine);
        let known = own.entry((start(at), tokens.get(at))).or_insert_with(|| arguments.clone());
        known.iter_mut().zip(arguments).filter(|(a, b)| a.1 != b.1).for_each(|(it, _)| it.1 = Width::Unknown);
        headings.insert(at);
    }
    // The inner ones come first, so that the edits of the outer ones go round theirs.
    for (at, inside) in tokens.all().rev().filter_map(|at| Some((at, tokens.inside(at + 1)?))) {
        let (before, name) = (tokens.before(at, 1), tokens.get(at));
        match (name, own.get(&(start(at), name)).filter(|_| before != "::")) {
            _ if tokens.get(at + 1) != "(" || inside.is_empty() || before == "." || headings.contains(&at) => {}
            ("'", _) if let Some(width) = cast_width(editor, at) => {
                widen_to(editor, inside, &Width::Digits(tokens.line(width)), false);
            }
            ("#", _)
                if tokens.before(at, 2) != "module"
                    && let Some(parameters) = outer.parameters.get(before) =>
            {
                widen_all(editor, inside, parameters, false);
            }
            _ if is_name(name)
                && let Some(ports) = outer.ports.get(module_of(tokens, at)) =>
            {
                widen_all(editor, inside, ports, true);
            }
            (_, Some(arguments)) => widen_all(editor, inside, arguments, false),
            _ if let Some(arguments) = outer.arguments.get(name) => {
                widen_all(editor, inside, arguments, false);
            }
            _ => {}
        }
    }
    widen_parameters(editor);
}

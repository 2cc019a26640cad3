//! The widths of parameters, ports and arguments, as expressions that mean the same where they are given a value.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::keywords::is_name;
use super::outline::{Declaration, Meaning, Module, Outline, declarations};
use super::statements::Procedure;
use super::tokens::{Tokens, is_blank, pieces};

/// A width that rests on a longer chain of parameters, or that takes more text, is unknown.
const MOST_SUBSTITUTIONS: usize = 6;
const MOST_BYTES: usize = 1 << 12;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Width {
    /// One digit, or none that arithmetic could lose.
    Any,
    /// Of a parameter without a type.
    OfValue,
    Digits(String),
    Unknown,
}

/// Each with its name, in their order.
pub type Widths = Vec<(String, Width)>;

/// The widths are in terms of the module's own constants.
pub struct Heading {
    pub parameters: Widths,
    pub ports: Widths,
    /// Each constant's default, and how many digits of a value it keeps if not all.
    constants: FxHashMap<String, (String, Option<String>)>,
}

#[derive(Default)]
pub struct Formals {
    pub modules: FxHashMap<String, Heading>,
    /// Of each subroutine outside modules, by its name with its package and without.
    pub arguments: FxHashMap<String, Widths>,
    /// Then an instance does not show all the values that it gets.
    has_defparam: bool,
}

/// The names of its range get `prefix`.
pub fn width_of(tokens: &Tokens, declaration: &Declaration, prefix: &str) -> Width {
    if let Some(range) = declaration.packed(tokens) {
        let is_bare = |at| is_name(tokens.get(at)) && tokens.before(at, 1) != "::" && tokens.get(at + 1) != "::";
        let spelt = |at| [tokens.gap(at), if is_bare(at) { prefix } else { "" }, tokens.get(at)];
        return match &tokens.split(range.clone(), ":")[..] {
            [left, right] if tokens.before(range.start, 2) != "]" => {
                let [left, right] = [left, right].map(|end| end.clone().flat_map(spelt).collect::<String>() + " ");
                Width::Digits(format!("({left}) < ({right}) ? ({right}) - ({left}) + 1 : ({left}) - ({right}) + 1"))
            }
            _ => Width::Unknown,
        };
    }
    match declaration.type_word(tokens) {
        "byte" => Width::Digits("8".to_owned()),
        "shortint" => Width::Digits("16".to_owned()),
        "int" | "integer" => Width::Digits("32".to_owned()),
        "longint" | "time" => Width::Digits("64".to_owned()),
        "parameter" | "localparam" => Width::OfValue,
        name if is_name(name) => width_of_type(tokens, declaration.first - 1, prefix),
        _ => Width::Any,
    }
}

/// It is known for a vector whose type is defined in the same module or package.
fn width_of_type(tokens: &Tokens, used: usize, prefix: &str) -> Width {
    let mut scope = (0..used).rev().take_while(|&at| !["module", "package", "endpackage"].contains(&tokens.get(at)));
    let is_defined =
        |&at: &usize| [tokens.before(at, 1), tokens.get(at), tokens.get(at + 1)] == ["]", tokens.get(used), ";"];
    match scope.find(is_defined).filter(|_| tokens.before(used, 1) != "::") {
        Some(at) => width_of(tokens, &Declaration { at, meaning: Meaning::Type, first: at, dimensions: 0 }, prefix),
        None => Width::Unknown,
    }
}

pub fn arguments_of(tokens: &Tokens, subroutine: &Procedure, prefix: &str) -> Widths {
    let (start, body) = (subroutine.name(tokens).map_or(0, |at| at + 1), subroutine.body(tokens));
    let is_argument = |it: &Declaration| it.at < body.start || it.keyword(tokens, &["input", "output"]).is_some();
    let arguments = declarations(tokens, start..body.end).into_iter().filter(is_argument);
    arguments.map(|it| (tokens.get(it.at).to_owned(), width_of(tokens, &it, prefix))).collect()
}

/// Subroutines that share a name, and not their arguments, have unknown widths.
pub fn add_namesake(known: &mut Widths, arguments: Widths) {
    if known.is_empty() {
        *known = arguments;
    } else if *known != arguments {
        known.extend(arguments);
        known.iter_mut().for_each(|(_, width)| *width = Width::Unknown);
    }
}

/// Only an input can be given arithmetic.
fn ports_of(tokens: &Tokens, module: &Module) -> Option<Widths> {
    let end = tokens.find(module.tokens.clone(), |token| token == ";")?;
    let port = |item: Range<usize>| {
        let words = tokens.outside_indices(item).map(|at| tokens.get(at)).take_while(|&word| word != "=");
        let name = words.filter(|word| is_name(word)).last().unwrap_or_default();
        let is_input = |it: &&Declaration| it.keyword(tokens, &["input", "output", "inout"]) == Some("input");
        let input = module.declarations(name).iter().find(is_input);
        (name.to_owned(), input.map_or(Width::Any, |input| width_of(tokens, input, "")))
    };
    Some(tokens.split(tokens.opener_before(end)? + 1..end - 1, ",").into_iter().map(port).collect())
}

/// Nothing if the type changes a value in some other way than by cutting it short.
fn kept_digits(tokens: &Tokens, constant: &Declaration) -> Option<Option<String>> {
    let words = ["parameter", "localparam", "int", "integer", "bit", "logic", "reg", "signed"];
    let is_real = |at| {
        tokens.get(at) == "."
            || tokens.get(at).starts_with(|it: char| it.is_ascii_digit()) && tokens.get(at).contains(['e', 'E'])
    };
    match (constant.keyword(tokens, &words)?, constant.packed(tokens), width_of(tokens, constant, "")) {
        _ if constant.value(tokens)?.any(is_real) => None,
        ("int" | "integer", ..) | ("parameter" | "localparam", _, Width::Any | Width::OfValue) => Some(None),
        ("signed", ..) => None,
        (_, None, Width::Any) => Some(Some("1".to_owned())),
        (_, Some(_), Width::Digits(digits)) => Some(Some(digits)),
        _ => None,
    }
}

impl Heading {
    fn new(tokens: &Tokens, module: &Module) -> Heading {
        let mut constants = declarations(tokens, module.tokens.clone());
        constants.retain(|it| it.meaning == Meaning::Constant);
        let name = |it: &Declaration| tokens.get(it.at).to_owned();
        let settable =
            constants.iter().filter(|it| it.keyword(tokens, &["parameter", "localparam"]) == Some("parameter"));
        let unique = constants.iter().filter(|it| module.declarations(tokens.get(it.at)).len() == 1);
        Heading {
            parameters: settable.map(|it| (name(it), width_of(tokens, it, ""))).collect(),
            ports: ports_of(tokens, module).unwrap_or_default(),
            constants: unique
                .filter_map(|it| Some((name(it), (tokens.line(it.value(tokens)?), kept_digits(tokens, it)?))))
                .collect(),
        }
    }

    /// With each of the module's constants replaced by its value.
    fn substituted(&self, text: &str, given: &FxHashMap<&str, String>, depth: usize) -> Option<String> {
        let (pieces, mut whole) = (Vec::from_iter(pieces(text)), String::new());
        for (at, &piece) in pieces.iter().enumerate() {
            let is_qualified = pieces[at.saturating_sub(1)..pieces.len().min(at + 2)].contains(&"::");
            if is_qualified || !is_name(piece) {
                whole += piece;
                continue;
            }
            let is_selected = pieces[at + 1..].iter().find(|it| !is_blank(it)) == Some(&"[");
            let (default, kept) = self.constants.get(piece).filter(|_| !is_selected)?;
            let inner = |text| self.substituted(text, given, depth.checked_sub(1)?);
            let value = given.get(piece).cloned().or_else(|| inner(default))?;
            whole += &match kept {
                Some(digits) => format!("(({value}) & {{({}){{1'b1}}}})", inner(digits)?),
                None => format!("({value})"),
            };
            if whole.len() > MOST_BYTES {
                return None;
            }
        }
        Some(whole)
    }
}

impl Formals {
    pub fn add(&mut self, tokens: &Tokens, outline: &Outline) {
        self.has_defparam |= tokens.all().any(|at| tokens.get(at) == "defparam");
        self.modules.extend(outline.modules.iter().map(|it| (it.name.to_owned(), Heading::new(tokens, it))));
        for subroutine in outline.procedures.iter().filter(|it| outline.module(it.tokens.start).is_none()) {
            let is_edge = |&at: &usize| ["package", "endpackage"].contains(&tokens.get(at));
            let package = (0..subroutine.tokens.start).rev().find(is_edge).filter(|&at| tokens.get(at) == "package");
            let prefix = package.map_or(String::new(), |at| format!("{}::", tokens.get(at + 1)));
            let Some(name) = subroutine.name(tokens).map(|at| tokens.get(at).to_owned()) else { continue };
            for name in [format!("{prefix}{name}"), name] {
                add_namesake(self.arguments.entry(name).or_default(), arguments_of(tokens, subroutine, &prefix));
            }
        }
    }

    /// The width in an instance of the module that is given these values.
    pub fn in_instance(&self, heading: &Heading, width: &Width, given: &FxHashMap<&str, String>) -> Width {
        match width {
            Width::Digits(digits) if self.has_defparam && pieces(digits).any(is_name) => Width::Unknown,
            Width::Digits(digits) => {
                heading.substituted(digits, given, MOST_SUBSTITUTIONS).map_or(Width::Unknown, Width::Digits)
            }
            other => other.clone(),
        }
    }
}

//! The text of a condition on a design's ports.

use crate::circuit::roles::parse_level;
use crate::diagnostic::Diagnostic;
use crate::gates::Term;

/// It bounds the depth of the tree.
const MOST_TOKENS: usize = 1000;
/// Those that bind least come first.
const BINARY: [&[&str]; 8] =
    [&["=>"], &["||"], &["&&"], &["|"], &["^"], &["&"], &["==", "!="], &["<=", ">=", "<", ">"]];
const UNARY: [&str; 4] = ["!", "~", "|", "&"];
const SYMBOLS: [&str; 16] = ["=>", "||", "&&", "==", "!=", "<=", ">=", "<", ">", "|", "^", "&", "!", "~", "(", ")"];

#[derive(Clone, Debug)]
pub enum Expr {
    /// With the two ends of a slice, as they are written.
    Name(String, Option<[i64; 2]>),
    /// Lowest digit first.
    Number(Vec<bool>),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub term: Term,
    pub expr: Expr,
}

impl Expr {
    /// A name, or with `is_low` its inverse.
    pub fn level(name: &str, is_low: bool) -> Expr {
        let name = Expr::Name(name.to_owned(), None);
        if is_low { Expr::Unary("!", name.into()) } else { name }
    }

    /// Each name, and whether it stands as a truth value of its own: not sliced, and not compared.
    pub fn names(&self) -> Vec<(&str, bool)> {
        match self {
            Expr::Name(name, slice) => vec![(name, slice.is_none())],
            Expr::Number(_) => Vec::new(),
            Expr::Unary(operator, operand) => {
                operand.names().into_iter().map(|(name, is_bare)| (name, is_bare && "!~".contains(operator))).collect()
            }
            Expr::Binary(operator, operands) => {
                let compares = BINARY[6..].iter().any(|level| level.contains(operator));
                operands.iter().flat_map(Expr::names).map(|(name, is_bare)| (name, is_bare && !compares)).collect()
            }
        }
    }
}

/// A name may have `*`, `+`, members and indices.
fn tokens(text: &str) -> Result<Vec<&str>, String> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let mut is_inside = false;
        let mut is_in_word = |c: char| {
            let was_inside = is_inside;
            is_inside = c == '[' || is_inside && c != ']';
            was_inside || c.is_alphanumeric() || "_$.*+'[".contains(c)
        };
        let length = match SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol)) {
            Some(symbol) => symbol.len(),
            None => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
        };
        if length == 0 {
            return Err(format!("`{}` has no meaning here", rest.chars().next().unwrap_or_default()));
        }
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    if tokens.len() > MOST_TOKENS { Err(format!("it has more than {MOST_TOKENS} parts")) } else { Ok(tokens) }
}

struct Parser<'t> {
    /// The next one is the last.
    tokens: Vec<&'t str>,
    is_name: &'t dyn Fn(&str) -> bool,
}

impl Parser<'_> {
    fn take(&mut self, symbols: &[&'static str]) -> Option<&'static str> {
        let symbol = symbols.iter().find(|&symbol| self.tokens.last() == Some(symbol))?;
        self.tokens.pop();
        Some(symbol)
    }

    fn binary(&mut self, level: usize) -> Result<Expr, String> {
        let Some(operators) = BINARY.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.take(operators) {
            // An implication groups to the right.
            left = match (operator, self.binary(if level == 0 { 0 } else { level + 1 })?) {
                // A model's optional signal is true if it has a value.
                ("!=", Expr::Name(name, None)) if name == "none" && !(self.is_name)("none") => left,
                ("==", Expr::Name(name, None)) if name == "none" && !(self.is_name)("none") => {
                    Expr::Unary("!", left.into())
                }
                (_, right) => Expr::Binary(operator, [left, right].into()),
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr, String> {
        if let Some(operator) = self.take(&UNARY) {
            return Ok(Expr::Unary(operator, self.operand()?.into()));
        }
        match self.tokens.pop() {
            None => Err("it ends where a name or a number should come".to_owned()),
            Some("(") => {
                let inside = self.binary(0)?;
                self.take(&[")"]).map(|_| inside).ok_or("a `)` is missing".to_owned())
            }
            Some(symbol) if SYMBOLS.contains(&symbol) => {
                Err(format!("a name or a number should come before `{symbol}`"))
            }
            Some(word @ ("true" | "false")) if !(self.is_name)(word) => Ok(Expr::Number(vec![word == "true"])),
            Some(word) if word.starts_with(|c: char| c.is_ascii_digit() || c == '\'') => {
                // `'1` would need a width.
                let number =
                    parse_level(word, 1).filter(|_| word != "'1").ok_or(format!("`{word}` is not a number"))?;
                let written = word.split_once('\'').and_then(|(width, _)| width.parse::<u16>().ok()).unwrap_or(1);
                Ok(Expr::Number((0..number.bits().max(written.max(1).into())).map(|place| number.bit(place)).collect()))
            }
            Some(word) => self.name(word),
        }
    }

    fn name(&self, word: &str) -> Result<Expr, String> {
        let sliced = word.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let is_whole = |stem: &str| (word.contains('+') || !(self.is_name)(stem)) && (self.is_name)(word);
        let Some((stem, range)) = sliced.filter(|(stem, _)| !is_whole(stem)) else {
            return Ok(Expr::level(word, false));
        };
        let (left, right) = range.split_once(':').unwrap_or((range, range));
        match [left, right].map(|end| end.trim().parse()) {
            [Ok(left), Ok(right)] => Ok(Expr::Name(stem.to_owned(), Some([left, right]))),
            _ => Err(format!("`[{range}]` is neither a bit such as `[3]` nor a slice such as `[31:28]`")),
        }
    }
}

impl Term {
    pub(super) fn error(&self, cause: &str) -> Diagnostic {
        Diagnostic::error("E1305", format!("`--{} '{}'`: {cause}", self.flag, self.text))
    }
}

impl Condition {
    /// The text of this and another together.
    pub fn and(&self, other: &str) -> String {
        match self.expr {
            Expr::Binary("||" | "=>", _) => format!("({}) && {other}", self.term.text),
            _ => format!("{} && {other}", self.term.text),
        }
    }

    /// A text that is a name is taken for that, whatever its characters are.
    pub fn parse(term: Term, is_name: &dyn Fn(&str) -> bool) -> Result<Condition, Diagnostic> {
        let name = term.text.strip_prefix('!').unwrap_or(&term.text);
        if !name.ends_with(']') && is_name(name) {
            return Ok(Condition { expr: Expr::level(name, name.len() < term.text.len()), term });
        }
        let parsed = tokens(&term.text).and_then(|tokens| {
            let mut parser = Parser { tokens: tokens.into_iter().rev().collect(), is_name };
            let expr = parser.binary(0)?;
            parser.tokens.pop().map_or(Ok(expr), |extra| Err(format!("an operator should come before `{extra}`")))
        });
        match parsed {
            Ok(expr) => Ok(Condition { term, expr }),
            Err(cause) => {
                Err(term.error(&cause).note("a condition has names, numbers, slices and `! ~ && || & | == != =>`"))
            }
        }
    }
}

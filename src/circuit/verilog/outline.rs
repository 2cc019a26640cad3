//! What the modules of a text declare and assign, as far as its tokens show.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::keywords::is_name;
use super::statements::{Assignment, Procedure, after_reference, assignment, enclosing, procedures, simple_statements};
use super::tokens::Tokens;

/// The keywords that can stand just before a name that is being declared.
const TYPES: &str = "input output inout ref wire tri tri0 tri1 wand wor uwire supply0 supply1 reg logic bit byte \
    shortint int longint integer time real string var signed unsigned type parameter localparam specparam genvar";
/// These only ask for the shape of their argument.
const QUERIES: [&str; 8] = ["$bits", "$size", "$left", "$right", "$low", "$high", "$dimensions", "foreach"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Constant,
    Type,
    Signal,
}

#[derive(Clone)]
pub struct Declaration {
    /// Of its name.
    pub at: usize,
    pub meaning: Meaning,
    /// Of the first name in its list, which follows their type.
    pub first: usize,
    /// How many unpacked ones follow the name.
    pub dimensions: usize,
}

impl Declaration {
    /// The nearest of these words before the name, within its statement.
    pub fn keyword<'a>(&self, tokens: &Tokens<'a>, words: &[&str]) -> Option<&'a str> {
        let mut before = (0..self.at).rev().map(|at| tokens.get(at)).take_while(|&token| token != ";");
        before.find(|token| words.contains(token))
    }

    /// What follows its `=`.
    pub fn value(&self, tokens: &Tokens) -> Option<Range<usize>> {
        let end = tokens.find(self.at..tokens.all().end, |token| [",", ";", ")", "}"].contains(&token))?;
        tokens.find(self.at..end, |token| token == "=").map(|equals| equals + 1..end)
    }

    /// Of its range, or else of its list of names.
    fn start(&self, tokens: &Tokens) -> usize {
        self.packed(tokens).map_or(self.first, |packed| packed.start - 1)
    }

    /// The word before its range or its list of names, other than a sign.
    pub fn type_word<'a>(&self, tokens: &Tokens<'a>) -> &'a str {
        let start = self.start(tokens);
        tokens.before(start, 1 + usize::from(["signed", "unsigned"].contains(&tokens.before(start, 1))))
    }

    /// As [`Declaration::type_word`], but it may be a sign.
    pub fn before_range<'a>(&self, tokens: &Tokens<'a>) -> &'a str {
        tokens.before(self.start(tokens), 1)
    }

    pub fn may_be_signed(&self, tokens: &Tokens) -> bool {
        match self.before_range(tokens) {
            "unsigned" | "input" | "output" | "inout" | "wire" | "reg" | "logic" | "bit" => false,
            "parameter" | "localparam" => self.packed(tokens).is_none(),
            _ => true,
        }
    }

    /// What is in the brackets just before its list of names.
    pub fn packed(&self, tokens: &Tokens) -> Option<Range<usize>> {
        let is_opener = |&at: &usize| tokens.get(at) == "[" && tokens.after(at) == self.first;
        let before = (0..self.first).rev().take_while(|&at| tokens.get(at) != ";");
        tokens.inside(before.filter(|_| tokens.before(self.first, 1) == "]").find(is_opener)?)
    }
}

fn follows_type(tokens: &Tokens, at: usize) -> bool {
    match (tokens.before(at, 2), tokens.before(at, 1)) {
        (_, "]" | "}") => true,
        (":" | "#" | "##" | "@", name) if is_name(name) => false,
        (_, word) => is_name(word) || TYPES.split(' ').any(|keyword| keyword == word),
    }
}

pub fn declarations(tokens: &Tokens, range: Range<usize>) -> Vec<Declaration> {
    let (mut found, mut meaning, mut at) = (Vec::new(), Meaning::Signal, range.start);
    // The first name of the list that goes on here.
    let mut list = None;
    while at < range.end {
        let (token, first) = (tokens.get(at), list.take());
        let members = || tokens.find(at..range.end, |token| ["{", ";"].contains(&token));
        match token {
            "parameter" | "localparam" | "specparam" | "genvar" => meaning = Meaning::Constant,
            "typedef" => meaning = Meaning::Type,
            "input" | "output" | "inout" | "ref" | ";" | ")" => meaning = Meaning::Signal,
            "enum" | "struct" | "union" if let Some(inside) = members().and_then(|open| tokens.inside(open)) => {
                let starts = tokens.split(inside.clone(), ",").into_iter().map(|member| member.start);
                let member = |at| Declaration { at, meaning: Meaning::Constant, first: at, dimensions: 0 };
                found.extend(starts.filter(|_| token == "enum").map(member));
                at = inside.end;
            }
            "##" => at = tokens.after(at + 1),
            "[" => at = tokens.after(at) - 1,
            _ if is_name(token) && (first.is_some() || follows_type(tokens, at)) => {
                let (mut end, mut dimensions) = (at + 1, 0);
                while tokens.get(end) == "[" {
                    (end, dimensions) = (tokens.after(end), dimensions + 1);
                }
                if [";", ",", "=", ")"].contains(&tokens.get(end)) {
                    let first = first.unwrap_or(at);
                    found.push(Declaration { at, meaning, first, dimensions });
                    let end = tokens.find(end..range.end, |token| [";", ",", ")"].contains(&token));
                    list = end.filter(|&end| tokens.get(end) == ",").map(|_| first);
                    at = end.unwrap_or(range.end) - usize::from(list.is_none());
                }
            }
            _ => {}
        }
        at += 1;
    }
    found
}

/// Where the range names a constant, a variable or a subroutine, and has a use for its value.
pub fn mentions(tokens: &Tokens, range: Range<usize>) -> Vec<usize> {
    let (mut found, mut at) = (Vec::new(), range.start);
    while at < range.end {
        let is_other = match (tokens.before(at, 2), tokens.before(at, 1), tokens.get(at + 1)) {
            (_, "." | "'" | "::" | "disable", _) | (_, _, "::" | "'") | ("begin" | "end", ":", _) => true,
            // The label of an assertion.
            (.., ":") => ["assert", "assume", "cover"].contains(&tokens.get(at + 2)) && tokens.before(at, 1) != ",",
            _ => false,
        };
        found.extend((is_name(tokens.get(at)) && !is_other).then_some(at));
        at = if QUERIES.contains(&tokens.get(at)) { tokens.after(at + 1) } else { at + 1 };
    }
    found
}

/// Or an interface.
pub struct Module<'a> {
    pub name: &'a str,
    /// Up to the keyword that ends it.
    pub tokens: Range<usize>,
    /// Those of its inner scopes too.
    pub declared: FxHashMap<&'a str, Vec<Declaration>>,
    /// Where each name is the target of a procedural or a continuous assignment.
    pub writes: FxHashMap<&'a str, Vec<usize>>,
}

impl Module<'_> {
    pub fn declarations(&self, name: &str) -> &[Declaration] {
        self.declared.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn declares(&self, name: &str, meaning: Meaning) -> bool {
        self.declarations(name).iter().any(|declaration| declaration.meaning == meaning)
    }
}

pub struct Outline<'a> {
    pub modules: Vec<Module<'a>>,
    pub procedures: Vec<Procedure<'a>>,
    /// Those outside the modules, as in a package.
    pub outer: Vec<Declaration>,
}

/// The ranges from `module` to `endmodule`, and their like.
pub fn module_ranges(tokens: &Tokens) -> Vec<Range<usize>> {
    let (mut ranges, mut open) = (Vec::new(), None);
    for at in tokens.all() {
        match tokens.get(at) {
            "module" | "macromodule" | "interface" | "program" | "checker" => open = open.or(Some(at)),
            "endmodule" | "endinterface" | "endprogram" | "endchecker" => ranges.extend(open.take().map(|it| it..at)),
            _ => {}
        }
    }
    ranges
}

/// The assignments in the list after the `assign` here, each with its start.
pub fn continuous_assignments(tokens: &Tokens, at: usize) -> Vec<(usize, Assignment)> {
    let mut start = if tokens.get(at + 1) == "(" { tokens.after(at + 1) } else { at + 1 };
    start = if tokens.get(start) == "#" { tokens.after(start + 1) } else { start };
    let end = tokens.find(start..tokens.all().end, |token| token == ";").unwrap_or(start);
    let parts = tokens.split(start..end, ",").into_iter();
    parts.filter_map(|part| Some((part.start, assignment(tokens, part.start)?))).collect()
}

impl<'a> Outline<'a> {
    pub fn new(tokens: &Tokens<'a>) -> Outline<'a> {
        let mut outline = Outline { modules: Vec::new(), procedures: procedures(tokens), outer: Vec::new() };
        let mut after_last = 0;
        for range in module_ranges(tokens) {
            outline.outer.extend(declarations(tokens, after_last..range.start));
            after_last = range.end;
            let has_lifetime = ["automatic", "static"].contains(&tokens.get(range.start + 1));
            let (name, (declared, writes)) =
                (tokens.get(range.start + 1 + usize::from(has_lifetime)), Default::default());
            let mut module = Module { name, tokens: range.clone(), declared, writes };
            for declaration in declarations(tokens, range.clone()) {
                module.declared.entry(tokens.get(declaration.at)).or_default().push(declaration);
            }
            let statements = outline.within(&module).iter().flat_map(|it| simple_statements(tokens, it.body(tokens)));
            let procedural = statements.filter_map(|it| assignment(tokens, it.start)).flat_map(|it| it.targets);
            let continuous = range
                .filter(|&at| tokens.get(at) == "assign")
                .flat_map(|at| continuous_assignments(tokens, at))
                .flat_map(|(_, it)| it.targets);
            procedural.chain(continuous).for_each(|at| module.writes.entry(tokens.get(at)).or_default().push(at));
            outline.modules.push(module);
        }
        outline.outer.extend(declarations(tokens, after_last..tokens.all().end));
        outline
    }

    /// Inside the modules and outside them, in no order.
    pub fn declared(&self, meaning: Meaning) -> impl Iterator<Item = &Declaration> {
        let inner = self.modules.iter().flat_map(|module| module.declared.values().flatten());
        inner.chain(&self.outer).filter(move |it| it.meaning == meaning)
    }

    pub fn within(&self, module: &Module) -> &[Procedure<'a>] {
        let before = |at: usize| self.procedures.partition_point(|procedure| procedure.tokens.start < at);
        &self.procedures[before(module.tokens.start)..before(module.tokens.end)]
    }

    pub fn procedure(&self, at: usize) -> Option<&Procedure<'a>> {
        enclosing(&self.procedures, at)
    }

    pub fn module(&self, at: usize) -> Option<&Module<'a>> {
        let position = self.modules.partition_point(|module| module.tokens.end <= at);
        self.modules.get(position).filter(|module| module.tokens.contains(&at))
    }
}

/// The name here with its selects and members, without spaces.
pub fn reference(tokens: &Tokens, at: usize) -> String {
    (at..after_reference(tokens, at)).map(|at| tokens.get(at)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_told_from_uses() {
        let tokens = Tokens::new(
            "module m #(parameter A = f(1, 2), B = 2) (input [A:0] a, b, output t [1:0] c); typedef enum {P, Q = 1} t;
            reg [1:0] d [0:1][2], e = a; sub u(a, b); always @(a) begin : name d[0][1] = 1; for (int i = 0;;) #A e = 0; end",
        );
        let described = |Declaration { at, meaning, dimensions, .. }: Declaration| {
            let sign = [(Meaning::Constant, "="), (Meaning::Type, ":")].into_iter().find(|it| it.0 == meaning);
            format!("{}{}{} ", sign.map_or("", |it| it.1), tokens.get(at), "[]".repeat(dimensions))
        };
        let found: String = declarations(&tokens, tokens.all()).into_iter().map(described).collect();
        assert_eq!(found, "=A =B a b c =P =Q :t d[][] e i ");
    }
}

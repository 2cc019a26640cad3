//! The named properties and sequences of a module, and its defaults.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::monitor::Defaults;
use super::outline::declarations;
use super::statements::after_statement;
use super::tokens::Tokens;

/// Of a property with those that it names written out.
const LONGEST_PROPERTY: usize = 1 << 14;
const DEEPEST_PROPERTY: usize = 32;

/// Each with the generate block in which it holds.
type Scoped = Vec<(Range<usize>, String)>;

#[derive(Default)]
pub struct Scope<'a> {
    /// The arguments and the body of each property and sequence.
    named: FxHashMap<&'a str, (Vec<Range<usize>>, Range<usize>)>,
    clocks: Scoped,
    offs: Scoped,
    /// Where the declarations are.
    ranges: Vec<Range<usize>>,
    /// Some name or default is declared twice, as in two generate blocks, or by another's name.
    pub is_unclear: bool,
}

impl<'a> Scope<'a> {
    /// `block` is the innermost `begin` around it.
    pub fn declare(&mut self, tokens: &Tokens<'a>, range: Range<usize>, block: Option<usize>) {
        let (at, first) = (range.start, tokens.find(range.clone(), |token| ["(", ";"].contains(&token)));
        self.ranges.push(range.clone());
        let inside = first.and_then(|first| tokens.inside(first));
        match (tokens.get(at), tokens.get(at + 1)) {
            ("default", kind) => {
                let block = match (tokens.before(at, 1), block) {
                    // It is all of a generate block.
                    (")" | "else" | ":", _) => range.clone(),
                    (_, Some(start)) => start..after_statement(tokens, start).unwrap_or(start),
                    (_, None) => tokens.all(),
                };
                let known = if kind == "disable" { &mut self.offs } else { &mut self.clocks };
                let is_whole = |inside: &Range<usize>| tokens.get(inside.end + 1) == ";";
                let whole = inside.filter(is_whole).or((kind == "disable").then(|| at + 3..range.end - 1));
                self.is_unclear |= whole.is_none() || known.iter().any(|(other, _)| *other == block);
                known.extend(whole.map(|whole| (block, tokens.line(whole))));
            }
            ("property" | "sequence", name) => {
                let start = tokens.find(range.clone(), |token| token == ";").map_or(range.end, |end| end + 1);
                let end =
                    range.rev().find(|&at| ["endproperty", "endsequence"].contains(&tokens.get(at))).unwrap_or(at);
                let body = start..(end - usize::from(tokens.before(end, 1) == ";")).max(start);
                let arguments = inside.filter(|inside| !inside.is_empty()).map(|inside| tokens.split(inside, ","));
                self.is_unclear |= self.named.insert(name, (arguments.unwrap_or_default(), body)).is_some();
            }
            _ => {}
        }
    }

    /// The names that a generate block declares anew, and that a declaration outside it uses.
    pub fn hidden_in(&self, tokens: &Tokens<'a>, block: usize) -> Vec<&'a str> {
        let block = block..after_statement(tokens, block).unwrap_or(block);
        let outside = self.ranges.iter().filter(|range| !block.contains(&range.start)).flat_map(Range::clone);
        let used: FxHashSet<&str> = outside.map(|at| tokens.get(at)).collect();
        let declared = declarations(tokens, block).into_iter().map(|declaration| tokens.get(declaration.at));
        declared.filter(|name| used.contains(name)).collect()
    }

    /// Those that hold here.
    pub fn defaults(&self, at: usize) -> Defaults {
        let innermost = |all: &Scoped| {
            let around = all.iter().filter(|(block, _)| block.contains(&at));
            around.min_by_key(|(block, _)| block.len()).map(|(_, text)| text.clone())
        };
        Defaults { clock: innermost(&self.clocks), off: innermost(&self.offs) }
    }

    /// With the properties and sequences that it names written out, and `values` for the arguments of this one.
    pub fn written_out(
        &self,
        tokens: &Tokens,
        mut range: Range<usize>,
        values: &FxHashMap<&str, String>,
        depth: usize,
    ) -> Result<String, String> {
        let mut text = String::new();
        while let Some(at) = range.next() {
            if depth > DEEPEST_PROPERTY || text.len() > LONGEST_PROPERTY {
                return Err("it is too long, or names itself".to_owned());
            }
            let name = if tokens.before(at, 1) == "." { "" } else { tokens.get(at) };
            text += tokens.gap(at);
            let Some((formals, body)) = self.named.get(name).filter(|_| !values.contains_key(name)) else {
                text += values.get(name).map_or(tokens.get(at), String::as_str);
                continue;
            };
            let given = tokens.inside(at + 1).filter(|_| tokens.get(at + 1) == "(");
            range.start = given.as_ref().map_or(range.start, |given| given.end + 1);
            let given =
                given.filter(|given| !given.is_empty()).map(|given| tokens.split(given, ",")).unwrap_or_default();
            if given.len() != formals.len() || formals.iter().any(|formal| formal.len() != 1) {
                return Err(format!("`{name}` has arguments with types or defaults"));
            }
            let mut inner = FxHashMap::default();
            for (formal, actual) in formals.iter().zip(given) {
                let value = self.written_out(tokens, actual.clone(), values, depth + 1)?;
                let is_plain = actual.len() == 1 || ["posedge", "negedge"].contains(&tokens.get(actual.start));
                inner.insert(tokens.get(formal.start), if is_plain { value } else { format!("({value})") });
            }
            text += &format!("({})", self.written_out(tokens, body.clone(), &inner, depth + 1)?);
        }
        Ok(text)
    }
}

//! What the tokens before the cursor say, in a text that need not parse.

use super::document::{Document, touches};
use crate::model::index::{Declaration, Role};
use crate::syntax::lexer::{self, Kind, Token, open_bracket};

/// The tokens up to the name in the `name`, `name[...]` or `name(...)` that ends them.
pub fn up_to_name(tokens: &[Token]) -> Option<&[Token]> {
    let (last, rest) = tokens.split_last()?;
    let tokens = if matches!(last.fixed(), "]" | ")") { &rest[..open_bracket(rest)?] } else { tokens };
    tokens.last()?.is_name().then_some(tokens)
}

/// The parts between the commas that stand in no bracket.
pub fn entries(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += token.opens();
        depth == 0 && token.fixed() == ","
    })
}

impl Document {
    /// Without comments. `None` within one.
    pub fn tokens_before(&self, offset: u32) -> Option<Vec<Token>> {
        let mut before: Vec<_> =
            lexer::tokens(&self.source.text).take_while(|token| token.span.start < offset).collect();
        let in_comment = |token: &Token| {
            token.span.end > offset || token.span.end == offset && !self.source.slice(token.span).ends_with("*/")
        };
        if before.last().is_some_and(|token| token.kind == Kind::Comment && in_comment(token)) {
            return None;
        }
        before.retain(|token| token.kind != Kind::Comment);
        Some(before)
    }

    /// What the name that ends the tokens may mean, also if an error has kept the compiler from it.
    pub fn meanings(&self, tokens: &[Token]) -> Vec<&Declaration> {
        let (Some((name, rest)), declarations) = (tokens.split_last(), &self.analysis.index.declarations) else {
            return Vec::new();
        };
        if let Some((_, id)) = self.occurrences().find(|found| found.0 == name.span) {
            return vec![&declarations[id]];
        }
        let is_member = rest.last().is_some_and(|token| token.fixed() == ".");
        let is_visible = |declared: &&Declaration| match declared.role {
            Role::Field => is_member,
            Role::Rule | Role::Property | Role::Load | Role::Measure => false,
            _ if is_member => declared.parent.is_some(),
            _ => touches(declared.scope, name.span.start),
        };
        declarations.iter().filter(|it| it.name == self.source.slice(name.span)).filter(is_visible).collect()
    }
}

//! After a syntax error, mends the tokens so that parsing can go on.
//!
//! A repair is tried by parsing the item again. In order of preference: a known habit is undone, missing tokens are
//! put in, one token is dropped, or the statement, rule or item around the error is skipped.

use std::ops::Range;

use super::explain::Site;
use super::habits;
use super::lexer::{Kind, Token};
use super::parser::{Parser, Stuck, run};
use crate::diagnostic::{Diagnostic, Span};

/// A guess is trusted if this many tokens after it parse.
const TRUSTED: usize = 4;
/// Guesses are compared over this many tokens.
const HORIZON: usize = 24;

const TOP_LEVEL: &[&str] =
    &["const", "processes", "schedule", "enum", "input", "output", "assume", "process", "property"];
const OPENERS: &[&str] = &["var", "init", "def", "when", "otherwise", "emit", "let"];

/// Replaces some tokens by others.
pub struct Edit {
    pub range: Range<usize>,
    pub with: Vec<Kind>,
}

fn insertions() -> impl Iterator<Item = Vec<Kind>> {
    let symbols = [";", ")", "]", ",", "}", ":", "->", "=", "{", "} }", "} } }"];
    let symbols = symbols.into_iter().map(|symbols| symbols.split(' ').map(Kind::Fixed).collect());
    let operands = [Kind::Hole, Kind::Name];
    symbols.chain(operands.map(|kind| vec![kind])).chain(operands.map(|kind| vec![kind, Kind::Fixed(";")]))
}

impl Parser<'_> {
    pub(super) fn recover(&mut self, stuck: &Stuck) {
        let at = stuck.at;
        let (error, edit, certain) = self.diagnose(stuck);
        if at >= self.quiet_until {
            self.errors.push(error);
        }
        self.quiet_until = if certain { 0 } else { edit.range.start + edit.with.len() + 1 };
        if edit.with == [Kind::Skipped] {
            let names = self.tokens[edit.range.clone()].iter().filter(|token| token.is_name());
            self.file.skipped_names.extend(names.map(|token| token.span));
        }
        let replacement = self.replacement(&edit);
        self.tokens.splice(edit.range, replacement);
    }

    fn site<'s>(&'s self, stuck: &'s Stuck) -> Site<'s> {
        Site { text: self.text, tokens: &self.tokens, at: stuck.at, expected: &stuck.expected }
    }

    /// The error, its repair, and whether the repair is surely what was meant.
    fn diagnose(&mut self, stuck: &Stuck) -> (Diagnostic, Edit, bool) {
        let at = stuck.at;
        let habit = habits::recognise(&self.site(stuck));
        let guess = self.best_insertion(stuck);
        if let Some(habit) = habit {
            let mended = habit.edit.map(|edit| (self.reach(&edit), edit));
            let rival = guess.as_ref().map_or(0, |(reach, _)| *reach);
            match mended {
                Some((reach, edit)) if reach > 0 && (reach >= rival || habit.sure) => return (habit.error, edit, true),
                _ if habit.sure || guess.is_none() => return (habit.error, self.skip(at), false),
                _ => {}
            }
        }
        let deletion = Edit { range: at..(at + 1).min(self.tokens.len()), with: Vec::new() };
        let deletion_reach = if deletion.range.is_empty() { 0 } else { self.reach(&deletion) };
        match guess {
            Some((reach, edit)) if reach >= deletion_reach => (self.site(stuck).missing(edit.with[0]), edit, false),
            _ if deletion_reach == HORIZON && !self.tokens[at].is_name() => {
                (self.site(stuck).unexpected(), deletion, false)
            }
            _ => (self.site(stuck).unexpected(), self.skip(at), false),
        }
    }

    fn best_insertion(&mut self, stuck: &Stuck) -> Option<(usize, Edit)> {
        let mut best: Option<(usize, Edit)> = None;
        for with in insertions() {
            if self.site(stuck).accepts(with[0]) && best.as_ref().is_none_or(|(reach, _)| *reach < HORIZON) {
                let edit = Edit { range: stuck.at..stuck.at, with };
                let reach = self.reach(&edit);
                if reach >= TRUSTED && best.as_ref().is_none_or(|(best, _)| reach > *best) {
                    best = Some((reach, edit));
                }
            }
        }
        best
    }

    /// The new tokens cover the old ones, or no text at all if there are none.
    fn replacement(&self, edit: &Edit) -> Vec<Token> {
        let end = edit.range.start.checked_sub(1).map_or(0, |before| self.tokens[before].span.end);
        let old = self.tokens[edit.range.clone()].iter().map(|token| token.span).reduce(Span::to);
        edit.with.iter().map(|&kind| Token { kind, span: old.unwrap_or(Span { start: end, end }) }).collect()
    }

    /// How many tokens after the edit parse, up to the horizon; `None` if the edit itself does not.
    fn try_edit(&mut self, edit: &Edit) -> Option<usize> {
        if self.is_exhausted() || edit.range.start < self.resume {
            return None;
        }
        let end = (edit.range.end + HORIZON).min(self.tokens.len());
        let mut trial = self.tokens[self.resume..edit.range.start].to_vec();
        trial.extend(self.replacement(edit));
        let edited = trial.len();
        trial.extend(&self.tokens[edit.range.end..end]);
        self.work += trial.len();
        match run(self.text, self.file.form, &trial, 0).1 {
            None => Some(HORIZON),
            Some(stuck) => stuck.at.checked_sub(edited),
        }
    }

    fn reach(&mut self, edit: &Edit) -> usize {
        self.try_edit(edit).unwrap_or(0)
    }

    /// Drops the smallest statement, rule or item that holds the token `at`.
    fn skip(&mut self, at: usize) -> Edit {
        for start in (self.resume + 1..=at).rev() {
            if self.is_exhausted() {
                break;
            }
            let opens = self.tokens.get(start).is_some_and(|token| OPENERS.contains(&token.fixed()));
            if (opens || matches!(self.tokens[start - 1].fixed(), ";" | "{" | "}"))
                && let Some(end) = self.end_of_part(start, at)
                && let edit = (Edit { range: start..end, with: vec![Kind::Skipped] })
                && self.try_edit(&edit).is_some()
            {
                return edit;
            }
        }
        let end = self.end_of_part(self.resume, at).unwrap_or((at + 1).min(self.tokens.len()));
        Edit { range: self.resume..end, with: vec![Kind::Skipped] }
    }

    /// Where the part that begins at `start` ends, if it gets as far as `at`.
    fn end_of_part(&mut self, start: usize, at: usize) -> Option<usize> {
        let mut depth = 0;
        for index in start..self.tokens.len() {
            self.work += 1;
            let (token, reached) = (self.tokens[index].fixed(), index >= at);
            let begins_line = index > start && {
                let gap = self.tokens[index - 1].span.end as usize..self.tokens[index].span.start as usize;
                self.text.get(gap).is_some_and(|gap| gap.contains('\n'))
            };
            if reached && begins_line && (TOP_LEVEL.contains(&token) || depth == 0 && OPENERS.contains(&token)) {
                return Some(index);
            }
            let continues = matches!(self.tokens.get(index + 1).map(|next| next.fixed()), Some("else" | "|" | ";"));
            match token {
                "{" => depth += 1,
                "}" if depth == 0 => return (reached && index > start).then_some(index),
                "}" if depth == 1 && reached && !continues => return Some(index + 1),
                "}" => depth -= 1,
                ";" if depth == 0 && reached => return Some(index + 1),
                _ => {}
            }
        }
        (start < self.tokens.len()).then_some(self.tokens.len())
    }
}

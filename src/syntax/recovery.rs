//! After a syntax error, mends the tokens so that parsing can go on.
//!
//! A repair is tried by parsing the item again. In order of preference: a known habit is undone, missing tokens are
//! put in, one token is dropped, or the statement, rule or item around the error is skipped.

use super::explain::Site;
use super::habits::{self, Edit};
use super::lexer::{Kind, Token};
use super::parser::{Parser, Stuck, run};
use crate::diagnostic::{Diagnostic, Span};

/// A guess is trusted if this many tokens after it parse.
const TRUSTED: usize = 4;
/// Guesses are compared over this many tokens.
const HORIZON: usize = 24;

/// What one parse costs beyond its tokens, counted in tokens: mostly listing what was expected.
const ATTEMPT: usize = 500;

const TOP_LEVEL: &[&str] = &["processes", "schedule", "enum", "input", "output", "assume", "process", "property"];
/// These begin an item or a rule only before a name.
const CONTEXTUAL_OPENERS: &[&str] =
    &["sort", "load", "measure", "strong", "fair", "rule", "type", "record", "import", "component"];
const OPENERS: &[&str] = &["const", "var", "init", "def", "when", "otherwise", "emit", "let"];

fn insertions() -> impl Iterator<Item = Vec<Kind>> {
    let symbols = [";", ")", "]", ",", "}", ":", "->", "=", "{", "} }", "} } }"];
    let symbols = symbols.into_iter().map(|symbols| symbols.split(' ').map(Kind::Fixed).collect());
    let operands = [Kind::Hole, Kind::Name];
    symbols.chain(operands.map(|kind| vec![kind])).chain(operands.map(|kind| vec![kind, Kind::Fixed(";")]))
}

fn unclosed_braces(kinds: impl Iterator<Item = Kind>) -> i32 {
    kinds
        .map(|kind| match kind {
            Kind::Fixed("{") => 1,
            Kind::Fixed("}") => -1,
            _ => 0,
        })
        .sum()
}

impl Parser<'_> {
    pub(super) fn recover(&mut self, stuck: &Stuck) {
        self.work += ATTEMPT;
        let insertion = self.best_insertion(stuck);
        let edit = match self.undo_habit(stuck, insertion.as_ref().map_or(0, |(reach, _)| *reach)) {
            Some((error, edit)) => {
                self.errors.push(error);
                self.quiet_until = edit.range.start + usize::from(edit.with.is_empty());
                edit
            }
            None => {
                let (error, edit) = self.guess(stuck, insertion);
                self.errors.extend((stuck.at >= self.quiet_until).then_some(error));
                self.quiet_until = edit.range.start + edit.with.len() + 1;
                if !matches!(edit.with[..], [Kind::Skipped | Kind::Fixed(";" | "}"), ..]) {
                    let site = self.site(stuck);
                    self.file.guessed.push(site.part().first().map_or(site.span(), |first| first.span.to(site.span())));
                }
                edit
            }
        };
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

    /// `rival` is how far the parser gets with the best insertion.
    fn undo_habit(&mut self, stuck: &Stuck, rival: usize) -> Option<(Diagnostic, Edit)> {
        let habit = habits::recognise(&self.site(stuck))?;
        let mended = habit.edit.map(|edit| (self.try_edit(&edit), edit));
        match mended {
            Some((Some(reach), edit)) if habit.sure || reach >= rival.max(1) => Some((habit.error, edit)),
            None if rival == 0 => Some((habit.error, self.skip(stuck.at))),
            _ => habit.sure.then(|| (habit.error, self.skip(stuck.at))),
        }
    }

    fn guess(&mut self, stuck: &Stuck, insertion: Option<(usize, Edit)>) -> (Diagnostic, Edit) {
        let deletion = Edit { range: stuck.at..stuck.at + 1, with: Vec::new() };
        let may_delete = self.tokens.get(stuck.at).is_some_and(|token| !token.is_name());
        let deletion_reach = if may_delete { self.reach(&deletion) } else { 0 };
        match insertion {
            Some((reach, edit)) if reach >= deletion_reach => (self.site(stuck).missing(edit.with[0]), edit),
            _ if deletion_reach == HORIZON => (self.site(stuck).unexpected(), deletion),
            _ => (self.site(stuck).unexpected(), self.skip(stuck.at)),
        }
    }

    fn best_insertion(&mut self, stuck: &Stuck) -> Option<(usize, Edit)> {
        let unclosed = unclosed_braces(self.tokens.iter().map(|token| token.kind));
        let mut best: Option<(usize, Edit)> = None;
        for with in insertions() {
            // A brace is missing only if the file has too few of its kind.
            let balances = (unclosed + unclosed_braces(with.iter().copied())).abs() <= unclosed.abs();
            if balances && self.site(stuck).accepts(with[0]) && best.as_ref().is_none_or(|(reach, _)| *reach < HORIZON)
            {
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
        edit.with
            .iter()
            .map(|&kind| Token {
                kind,
                span: old.unwrap_or(Span {
                    file: self.tokens.first().map_or(0, |token| token.span.file),
                    start: end,
                    end,
                }),
            })
            .collect()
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
        self.work += ATTEMPT + trial.len();
        match run(self.text, self.file.form, &trial, 0, None).1 {
            None => Some(HORIZON),
            // A stray token is an error whatever comes before it.
            Some(stuck) if trial.get(stuck.at).is_some_and(|token| token.kind == Kind::Stray) => {
                (stuck.at + 1).checked_sub(edited)
            }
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

    /// Where the part that begins at `start` ends, if it gets as far as `at` and skipping it is progress.
    fn end_of_part(&mut self, start: usize, at: usize) -> Option<usize> {
        self.scan_part(start, at).filter(|&end| self.tokens[start..end].iter().any(|token| token.kind != Kind::Skipped))
    }

    fn scan_part(&mut self, start: usize, at: usize) -> Option<usize> {
        let mut depth = 0;
        for index in start..self.tokens.len() {
            self.work += 1;
            let (token, reached) = (self.tokens[index].fixed(), index >= at);
            let begins_line = index > start && {
                let gap = self.tokens[index - 1].span.end as usize..self.tokens[index].span.start as usize;
                self.text.get(gap).is_some_and(|gap| gap.contains('\n'))
            };
            let opens = OPENERS.contains(&token)
                || CONTEXTUAL_OPENERS.contains(&token) && self.tokens.get(index + 1).is_some_and(|next| next.is_name());
            if reached && begins_line && (TOP_LEVEL.contains(&token) || depth == 0 && opens) {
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

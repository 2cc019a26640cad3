//! Finds the assertions in a text, each with what Yosys should read in its place.

use std::ops::Range;

use super::editor::{Editor, unsupported};
use super::properties::Scope;
use super::statements::{CASES, after_statement, enclosing, procedures};
use super::tokens::{Edited, Tokens, is_identifier};
use super::translator::Translator;
use crate::circuit::names::reset_level;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Assertion,
    Assumption,
    /// Yosys reads it as the assertion that it is never hit.
    Cover,
    /// A declaration, or the assumption that a run begins with the reset: none bears on a verdict.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Immediate,
    Deferred,
    Concurrent,
    /// `$error` or `$fatal` in an `always` block, a task or a function, which claims that it is never reached.
    Alarm,
    FinalBlock,
    Expect,
    /// Yosys's own reader passes over one.
    Bind,
    Declaration,
}

/// How much of a site Yosys sees.
#[derive(Clone, PartialEq)]
pub enum Reading {
    Whole(String),
    /// A stand-in, which shows whether the design has an instance of it. The text says why it cannot be read.
    Marked(String),
    /// With the reason, if it is missed.
    Dropped(Option<String>),
}

/// A piece of text that can be left out without changing the design.
pub struct Site {
    pub kind: Kind,
    pub line: usize,
    pub reading: Reading,
    pub label: Option<String>,
    pub has_premise: bool,
    pub form: Form,
    /// From its keyword to the end of its action.
    pub tokens: Range<usize>,
    /// The outermost `begin` around it.
    pub block: Option<usize>,
}

pub fn is_alarm(token: &str) -> bool {
    ["$error", "$fatal"].contains(&token)
}

/// The end of the statement that begins here, if it only reports.
fn after_report(tokens: &Tokens, mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        let token = tokens.get(at);
        match token {
            "begin" => depth += 1,
            "end" => depth = depth.checked_sub(1)?,
            ";" | "if" => {}
            "else" if depth > 0 => {}
            call if call.starts_with('$') => {}
            _ => return None,
        }
        at = match (token, tokens.get(at + 1)) {
            ("begin" | "end", ":") => at + 3,
            (_, "(") if token == "if" || token.starts_with('$') => tokens.inside(at + 1)?.end + 1,
            _ => at + 1,
        };
        if depth == 0 && [";", "end"].contains(&token) {
            return Some(at);
        }
    }
}

fn after_action(tokens: &Tokens, at: usize) -> Option<usize> {
    let passed = if tokens.get(at) == "else" { at } else { after_report(tokens, at)? };
    if tokens.get(at) != ";" && tokens.get(passed) == "else" { after_report(tokens, passed + 1) } else { Some(passed) }
}

/// The form of the statement whose keyword is here, and what it claims.
pub fn claim(tokens: &Tokens, at: usize) -> Option<(Form, Range<usize>)> {
    let (form, open) = match tokens.get(at + 1) {
        "(" => (Form::Immediate, 1),
        "property" | "sequence" => (Form::Concurrent, 2),
        "final" => (Form::Deferred, 2),
        "#" => (Form::Deferred, 3),
        _ => return None,
    };
    Some((form, tokens.inside(at + open)?))
}

/// `initial assume (!rst_n)`.
fn assumes_reset(tokens: &Tokens, at: usize, condition: Range<usize>) -> bool {
    let is_negated = ["!", "~"].contains(&tokens.get(condition.start));
    tokens.before(at, 1) == "initial"
        && condition.len() == 1 + usize::from(is_negated)
        && reset_level(tokens.before(condition.end, 1)) == Some(!is_negated)
}

/// What begins here, and where it ends.
fn site_at(tokens: &Tokens, at: usize) -> Option<(Kind, Form, usize)> {
    let after = |last: &str| Some(tokens.find(at..tokens.all().end, |token| token == last)? + 1);
    match (tokens.get(at), tokens.get(at + 1)) {
        (keyword @ ("assert" | "assume" | "restrict" | "cover"), _) => {
            let (form, inside) = claim(tokens, at)?;
            let kind = match keyword {
                "assert" => Kind::Assertion,
                "cover" => Kind::Cover,
                "assume" | "restrict" if !assumes_reset(tokens, at, inside.clone()) => Kind::Assumption,
                _ => Kind::Other,
            };
            Some((kind, form, after_action(tokens, inside.end + 1)?))
        }
        (keyword @ ("property" | "sequence" | "clocking"), _) => {
            let is_closer = |token: &str| token.strip_prefix("end") == Some(keyword);
            let is_last = |token: &str| is_closer(token) || [keyword, "endmodule"].contains(&token);
            let end = tokens.find(at + 1..tokens.all().end, is_last).filter(|&end| is_closer(tokens.get(end)))?;
            Some((Kind::Other, Form::Declaration, end + if tokens.get(end + 1) == ":" { 3 } else { 1 }))
        }
        ("default", "clocking") if tokens.get(at + 3) != ";" => site_at(tokens, at + 1),
        ("default", "clocking" | "disable") => Some((Kind::Other, Form::Declaration, after(";")?)),
        ("expect", "(") if tokens.get(at + 2) == "@" => {
            Some((Kind::Assertion, Form::Expect, after_action(tokens, tokens.inside(at + 1)?.end + 1)?))
        }
        ("final", "begin" | "assert") => {
            let end = after_statement(tokens, at + 1)?;
            let asserts = (at..end).any(|at| tokens.get(at) == "assert");
            Some((if asserts { Kind::Assertion } else { Kind::Other }, Form::FinalBlock, end))
        }
        (task, _) if is_alarm(task) => Some((Kind::Assertion, Form::Alarm, after_report(tokens, at)?)),
        ("bind", target) if is_identifier(target) => Some((Kind::Assumption, Form::Bind, after(";")?)),
        _ => None,
    }
}

/// Writes an action that does more than report as an `if` after the assertion, since Yosys drops it.
pub fn keep_action(editor: &mut Editor, at: usize) {
    let tokens = editor.tokens;
    let is_check = ["assert", "assume", "cover"].contains(&tokens.get(at));
    let Some((form, inside)) = is_check.then(|| claim(tokens, at)).flatten() else { return };
    let end = after_action(tokens, inside.end + 1).is_none().then(|| after_statement(tokens, at)).flatten();
    match (end, form) {
        (None, _) => {}
        (Some(end), Form::Immediate) => {
            let procedure = editor.outline.procedure(at).map_or(at, |procedure| procedure.tokens.start);
            let has_label = tokens.before(at, 1) == ":" && !(procedure..at).any(|at| CASES.contains(&tokens.get(at)));
            let passed = if tokens.get(inside.end + 1) == "else" { " ;" } else { "" };
            editor.edited.prepend(at.saturating_sub(if has_label { 2 } else { 0 }), " begin ");
            editor.edited.append(inside.end, &format!("; if ({}){passed}", tokens.line(inside).trim_end()));
            editor.edited.append(end - 1, " end ");
        }
        (Some(end), _) => {
            editor.edited.replace_all(inside.end + 1..end, ";");
            let error = unsupported("the action of this assertion does more than report, which is not supported");
            editor.refuse(at, error);
        }
    }
}

/// Those of the kinds that are not `wanted` are dropped.
pub fn sites(tokens: &Tokens, wanted: &[Kind], by_slang: bool) -> Vec<Site> {
    let (mut sites, mut in_scope, mut scope, mut at) = (Vec::new(), Vec::<Site>::new(), Scope::default(), 0);
    let (mut case_depth, mut blocks, procedures) = (0, Vec::new(), &procedures(tokens));
    let mut translator = Translator::new(tokens, procedures, by_slang);
    while at <= tokens.all().end {
        let found =
            site_at(tokens, at).filter(|&(_, form, end)| end <= tokens.all().end && !(by_slang && form == Form::Bind));
        let may_alarm = || enclosing(procedures, at).is_some_and(|procedure| procedure.keyword != "initial");
        if let Some((kind, form, end)) = found.filter(|&(_, form, _)| form != Form::Alarm || may_alarm()) {
            if form == Form::Declaration {
                scope.declare(tokens, at..end, blocks.last().copied());
            }
            // `IDLE: assert (...)` may be an item of a case, whose label must stay where it is.
            let is_own =
                form == Form::Concurrent || case_depth == 0 && [Form::Immediate, Form::Deferred].contains(&form);
            let name = Some(tokens.before(at, 2)).filter(|name| tokens.before(at, 1) == ":" && is_identifier(name));
            let label = name.filter(|_| is_own).map(str::to_owned);
            let (line, reading, block) = (tokens.line_of(at), Reading::Dropped(None), blocks.first().copied());
            in_scope.push(Site { kind, line, reading, form, tokens: at..end, block, label, has_premise: false });
            at = end;
            continue;
        }
        match tokens.get(at) {
            "case" | "casez" | "casex" => case_depth += 1,
            "endcase" => case_depth -= 1,
            "begin" => blocks.push(at),
            "end" => drop(blocks.pop()),
            "endmodule" | "endinterface" | "endpackage" | "endprogram" | "endchecker" | "" => {
                let kept = in_scope.iter_mut().filter(|site| wanted.contains(&site.kind));
                kept.for_each(|site| translator.translate(&scope, site));
                sites.append(&mut in_scope);
                scope = Scope::default();
            }
            _ => {}
        }
        at += 1;
    }
    sites
}

impl Site {
    /// Yosys finds an error on its line. False if that cannot be the site's fault.
    pub fn give_way(&mut self, cause: String) -> bool {
        self.reading = match &self.reading {
            Reading::Whole(_) => Reading::Marked(cause),
            Reading::Marked(first) => Reading::Dropped(Some(first.clone())),
            Reading::Dropped(_) => return false,
        };
        true
    }

    /// All of the new text is on the site's line.
    pub fn rewrite(&self, edited: &mut Edited, by_slang: bool) {
        // A label may stand before it, and an `else` after it.
        let plain = |keyword: &str| match self.form {
            Form::Alarm | Form::Expect if keyword == "cover" => ";".to_owned(),
            Form::Immediate | Form::Alarm | Form::Expect => format!("{keyword} (1'b0);"),
            Form::Deferred if by_slang => format!("{keyword} final (1'b0);"),
            Form::Deferred | Form::Concurrent | Form::FinalBlock => format!("{keyword} property (1'b0);"),
            Form::Bind | Form::Declaration => String::new(),
        };
        let text = match &self.reading {
            Reading::Whole(text) => text.clone(),
            Reading::Marked(_) => plain("assert"),
            Reading::Dropped(_) => plain("cover"),
        };
        edited.remove(self.tokens.start - if self.label.is_some() { 2 } else { 0 }..self.tokens.end);
        edited.replace(self.tokens.start, text);
    }
}

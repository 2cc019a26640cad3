//! What the text of a loop shows of its turns.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::choices::width;
use super::editor::Editor;
use super::script::MOST_OPEN_TURNS;
use super::statements::{after_statement, assignment, loops, simple_statements};
use super::tokens::Tokens;

/// Names, each with its factor. The empty name stands for 1.
#[derive(Clone, Default)]
struct Sum<'a>(BTreeMap<&'a str, i64>);

impl<'a> Sum<'a> {
    /// As in `N - 2 * i + 1`.
    fn read(tokens: &Tokens<'a>, range: Range<usize>) -> Option<Sum<'a>> {
        let range = tokens.bare(range);
        let (mut sum, mut name, mut factor) =
            (Sum::default(), "", i64::from(!["+", "-"].contains(&tokens.get(range.start))));
        for token in range.map(|at| tokens.get(at)).chain(["+"]) {
            match token {
                "+" | "-" => {
                    sum = sum.plus(factor, &Sum([(name, 1)].into()))?;
                    (name, factor) = ("", if token == "-" { -1 } else { 1 });
                }
                "*" => {}
                _ if let Ok(number) = token.parse() => factor = factor.checked_mul(number)?,
                _ if name.is_empty() && token.starts_with(char::is_alphabetic) => name = token,
                _ => return None,
            }
        }
        Some(sum)
    }

    fn plus(mut self, times: i64, other: &Sum<'a>) -> Option<Sum<'a>> {
        for (name, factor) in &other.0 {
            self.0.insert(name, self.factor(name).checked_add(factor.checked_mul(times)?)?);
        }
        self.0.retain(|_, factor| *factor != 0);
        Some(self)
    }

    fn factor(&self, name: &str) -> i64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    /// If it is a number.
    fn minus(self, other: &Sum<'a>) -> Option<i64> {
        let difference = self.plus(-1, other)?;
        difference.0.keys().all(|name| name.is_empty()).then(|| difference.factor(""))
    }
}

/// A `for` loop that counts in even steps.
pub struct Count<'a> {
    pub tokens: Range<usize>,
    counter: &'a str,
    first: Sum<'a>,
    step: i64,
    /// How far the counter may move, if numbers give it.
    span: Option<u64>,
}

impl<'a> Count<'a> {
    pub fn new(tokens: &Tokens<'a>, (variable, range): (usize, Range<usize>)) -> Option<Count<'a>> {
        let [start, condition, next] = &tokens.split(tokens.inside(range.start + 1)?, ";")[..] else { return None };
        let (counter, first) = (tokens.get(variable), Sum::read(tokens, variable + 2..start.end)?);
        let operator = assignment(tokens, next.start)?.operator;
        let value = || Sum::read(tokens, operator.end..next.end);
        let step = match &*tokens.joined(operator.clone()) {
            "++" => 1,
            "--" => -1,
            "+=" => value()?.minus(&Sum::default())?,
            "-=" => Sum::default().minus(&value()?)?,
            "=" => value()?.minus(&Sum([(counter, 1)].into()))?,
            _ => return None,
        };
        let is_reached = tokens.get(condition.start + 2) == "=";
        let bound = Sum::read(tokens, condition.start + 2 + usize::from(is_reached)..condition.end);
        let distance = bound.and_then(|bound| bound.minus(&first));
        let span = distance.map(|it| it.unsigned_abs().saturating_sub((!is_reached).into()));
        Some(Count { tokens: range, counter, first, step, span })
    }

    /// The one index of the variable that is named here, if it has only the counter and constants.
    fn index(&self, editor: &Editor<'a>, at: usize) -> Option<Sum<'a>> {
        let tokens = editor.tokens;
        let index = tokens
            .inside(at + 1)
            .filter(|it| tokens.get(at + 1) == "[" && !["[", "."].contains(&tokens.get(it.end + 1)))?;
        let is_counter = |it: usize| self.tokens.contains(&at) && tokens.get(it) == self.counter;
        editor.variables(index.clone()).into_iter().all(is_counter).then(|| Sum::read(tokens, index))?
    }

    fn in_first_turn(&self, mut index: Sum<'a>) -> Option<Sum<'a>> {
        let factor = index.0.remove(self.counter)?;
        index.plus(factor, &self.first)
    }

    /// Whether the write, in a later turn or after the loop, is to the element that the first turn reads.
    pub fn writes_later(&self, editor: &Editor<'a>, read: usize, write: usize) -> bool {
        let compare = || {
            let (index, written) = (self.index(editor, read)?, self.index(editor, write)?);
            let factor = Some(index.factor(self.counter)).filter(|&factor| factor != 0)?;
            if !self.tokens.contains(&write) {
                return Some(write > read && self.in_first_turn(index)?.minus(&written)? == 0);
            }
            let (distance, stride) = (index.minus(&written)?, factor.checked_mul(self.step)?);
            let is_within = self.span.is_none_or(|span| distance.unsigned_abs() / factor.unsigned_abs() <= span);
            Some(distance.checked_rem(stride)? == 0 && distance / stride > 0 && is_within)
        };
        compare() == Some(true)
    }

    /// Whether an earlier write may have given a value to that element.
    pub fn may_prepare(&self, editor: &Editor<'a>, read: usize, write: usize) -> bool {
        let (Some(index), Some(written)) = (self.index(editor, read), self.index(editor, write)) else { return true };
        [Some(index.clone()), self.in_first_turn(index)].into_iter().flatten().any(|it| it.minus(&written) == Some(0))
    }
}

/// The lines of the loops whose number of turns may depend on a signal. Slang unrolls such a loop up to its limit.
pub fn open_loops(editor: &Editor) -> Vec<RangeInclusive<usize>> {
    let (tokens, mut found) = (editor.tokens, Vec::new());
    for procedure in editor.outline.procedures.iter().filter(|it| it.keyword != "initial") {
        let counted = loops(tokens, procedure.tokens.clone());
        let is_counter = |at: usize| counted.iter().any(|(it, _)| tokens.get(*it) == tokens.get(at));
        let is_irregular = |start: usize| {
            counted.iter().filter(|(_, range)| range.start == start).any(|(variable, range)| {
                let statements = simple_statements(tokens, range.clone()).into_iter();
                let mut targets = statements.filter_map(|it| assignment(tokens, it.start)).flat_map(|it| it.targets);
                // A narrow counter may wrap around before its bound.
                width(editor, *variable..variable + 1).is_some_and(|width| width <= MOST_OPEN_TURNS.ilog2())
                    || targets.any(|at| tokens.get(at) == tokens.get(*variable))
            })
        };
        for at in procedure.tokens.clone() {
            let is_open = match (tokens.get(at), tokens.inside(at + 1)) {
                ("while" | "do", _) => true,
                ("for" | "repeat", Some(head)) => {
                    !editor.variables(head).into_iter().all(is_counter) || is_irregular(at)
                }
                _ => false,
            };
            let end = is_open.then(|| after_statement(tokens, at)).flatten();
            found.extend(end.map(|end| tokens.line_of(at)..=tokens.line_of(end - 1)));
        }
    }
    found
}

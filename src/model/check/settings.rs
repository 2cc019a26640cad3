//! What holds for a whole model: the sizes of its sorts, and its schedule.

use super::items::brief;
use super::{Checker, MAX_PROCESSES};
use crate::diagnostic::{Diagnostic, Span, Topic};
use crate::model::{PROC, Schedule, SortId};
use crate::syntax::{self, ItemKind};

impl<'a> Checker<'a> {
    pub(super) fn check_settings(&mut self) {
        let (mut count, mut schedule) = (None, None);
        for item in &self.file.items {
            let (keyword, earlier) = match &item.kind {
                ItemKind::Processes(value) => ("processes", count.replace((item.span, value)).map(|earlier| earlier.0)),
                ItemKind::Schedule(chosen) => {
                    self.model.schedule = *chosen;
                    ("schedule", schedule.replace(item.span))
                }
                _ => continue,
            };
            if let Some(earlier) = earlier {
                let error = Diagnostic::error("E0206", format!("`{keyword}` is given twice"));
                self.report(error.at(item.span, "the second").also(earlier, "the first").help("remove one of them"));
            }
        }
        match count {
            Some((_, count)) => self.model.process_count = self.size_sort(PROC, count).unwrap_or(0),
            // Any number will do for checking a library by itself.
            None if self.file.is_library => {
                self.model.process_count = 2;
                self.model.sorts.set_size(PROC, 2);
            }
            None if self.errors.iter().any(|error| error.is_about(Topic::Syntax)) => {}
            None => {
                let header = self.file.items.first().map_or(Span::default(), |header| header.span);
                let error = Diagnostic::error("E0206", "the model does not say how many processes there are")
                    .at(header, "this model has no `processes`")
                    .help("add a line such as `processes 3;`");
                self.report(error.fix(Span { start: header.end, ..header }, "\n\nprocesses 3;"));
            }
        }
        let sizes = self.file.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Sort(_, size) => Some(size),
            _ => None,
        });
        self.model.sorts.all().skip(1).zip(sizes).for_each(|(sort, size)| _ = self.size_sort(sort, size));
        if let Some(schedule) = schedule.filter(|_| self.model.schedule == Schedule::Any) {
            self.refuse_environment(schedule);
        }
    }

    fn size_sort(&mut self, sort: SortId, size: &'a syntax::Expr) -> Option<usize> {
        self.sizing = Some(sort);
        let value = self.constant_formula(size);
        self.sizing = None;
        let (value, formula) = value?;
        self.note_size(formula);
        let Some(count @ 1..=MAX_PROCESSES) = value.to_i64() else {
            let error = Diagnostic::error("E0312", format!("{} is {}", self.size_title(sort), brief(&value)));
            return self.fail(error.at(size.span, format!("it must be an integer from 1 to {MAX_PROCESSES}")));
        };
        self.model.sorts.set_size(sort, count as usize);
        if let Some(id) = self.find(self.model.sorts.name(sort)) {
            self.index.declarations[id].detail = format!(" = {count}");
        }
        Some(count as usize)
    }

    fn size_title(&self, sort: SortId) -> String {
        match sort {
            PROC => "the number of processes".to_owned(),
            _ => format!("the size of `{}`", self.model.sorts.name(sort)),
        }
    }

    /// Called wherever the size of a sort matters. Sizes are computed in order, `proc` first.
    pub(super) fn needs_size(&mut self, sort: SortId, span: Span) -> Option<()> {
        let Some(sizing) = self.sizing.filter(|&sizing| sizing <= sort) else { return Some(()) };
        let basis = if sizing == sort { "itself" } else { "a later sort" };
        let error = Diagnostic::error("E0203", format!("{} is defined in terms of {basis}", self.size_title(sizing)));
        self.fail_once(error.at(span, format!("this needs {}", self.size_title(sort))))
    }

    /// Under `schedule any` the input letter is the move alone.
    fn refuse_environment(&mut self, schedule: Span) {
        for item in &self.file.items {
            let (what, help) = match item.kind {
                ItemKind::Inputs(_) => (
                    "`input`",
                    "let a rule make the choice: `rule request when ... -> { ... }`, or `rule store(v in 0..1) when ...`",
                ),
                ItemKind::Assume(_) => ("`assume`", "put the condition into the guards of the rules that it restricts"),
                _ => continue,
            };
            let error = Diagnostic::error("E0207", format!("a model with `schedule any` has no {what}"))
                .at(item.span, "not allowed here")
                .also(schedule, "the environment chooses only which rule fires");
            self.report(error.help(help));
        }
    }
}

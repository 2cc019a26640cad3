//! What the guards together say: that an instance has an enabled move, or that none has.

use super::{Aggregate, Binders, Branch, Domain, Expr, ExprKind, LocalId, Logic, Model, Process, Rule, Schedule, Type};
use crate::diagnostic::Span;

fn for_some(locals: Vec<(LocalId, Domain)>, condition: Expr) -> Expr {
    if locals.is_empty() {
        return condition;
    }
    let span = condition.span;
    Expr::condition(ExprKind::Aggregate(Aggregate::Exists, Binders::over(locals), Box::new(condition)), span)
}

/// Tried from left to right. The tree is balanced, since a process may have very many rules.
fn any_of(mut conditions: Vec<Expr>, span: Span) -> Expr {
    if conditions.len() <= 1 {
        return conditions.pop().unwrap_or(Expr::literal(Type::Bool, 0, span));
    }
    let later = conditions.split_off(conditions.len() / 2);
    any_of(conditions, span).joined(Logic::Or, any_of(later, span))
}

/// Whether the guard of one of the rules holds for some binding. It reads the instance's own `proc`.
pub(super) fn some_guard_holds<'r>(rules: impl Iterator<Item = &'r Rule>, span: Span) -> Expr {
    any_of(rules.map(|rule| for_some(rule.binders.clone(), rule.guard.clone())).collect(), span)
}

impl Model {
    /// The domain that numbers the instances of a process, if it has more than a name.
    pub fn instance_axis(&self, process: &Process) -> Option<Domain> {
        Some(Domain::Proc(self.locals[process.own?].ty.sort()?))
    }

    /// The meaning of `deadlocked()`.
    pub fn deadlocked(&self, span: Span) -> Expr {
        let can_move = |process: &Process| {
            let own = process.own.zip(self.instance_axis(process));
            for_some(Vec::from_iter(own), some_guard_holds(process.rules.iter(), span))
        };
        any_of(self.processes.iter().filter(|process| !process.is_idle()).map(can_move).collect(), span).negated()
    }

    /// For claims and measures under `schedule any`: adds a last move, which is enabled exactly when no other is
    /// and changes no variable.
    pub fn add_idle_move(&mut self) {
        if self.schedule == Schedule::Any && !self.processes.last().is_some_and(Process::is_idle) {
            self.add_idle_process(self.deadlocked(self.name_span));
        }
    }

    /// Adds a last process, which does nothing when `guard` holds.
    pub fn add_idle_process(&mut self, guard: Expr) {
        self.processes.push(Process { name: String::new(), own: None, rules: vec![idle_rule(guard)] });
    }

    /// Gives each instance a move that does nothing, for when it has no other. Fairness under `schedule any` then
    /// means that every instance moves infinitely often.
    pub fn let_blocked_instances_idle(&mut self) {
        for process in &mut self.processes {
            process.rules.push(idle_rule(some_guard_holds(process.rules.iter(), self.name_span).negated()));
        }
    }
}

fn idle_rule(guard: Expr) -> Rule {
    let span = guard.span;
    let branches = vec![Branch { probability: Expr::literal(Type::Number, 1, span), body: Vec::new() }];
    Rule {
        span,
        name: String::new(),
        is_named: false,
        fair: false,
        is_strong: false,
        binders: Vec::new(),
        guard,
        branches,
    }
}

impl Process {
    /// Whether [`Model::add_idle_move`] made it.
    pub fn is_idle(&self) -> bool {
        self.name.is_empty()
    }
}

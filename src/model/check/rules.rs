//! The rules of a process: their names, binders, guards and branches.

use super::expressions::Typed;
use super::places::{Access, Place};
use super::{Checker, MAX_MOVES, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::DeclarationId;
use crate::model::moves::some_guard_holds;
use crate::model::{Branch, Def, Domain, Expr, ExprKind, Logic, Rule, Schedule, Type};
use crate::syntax::{self, Item, ItemKind};

impl<'a> Checker<'a> {
    /// Does nothing the second time: `deadlocked()` asks for the rules before their turn.
    pub(super) fn check_rules(&mut self, declaration: DeclarationId) {
        let Some(body) = self.unchecked_rules.remove(&declaration) else { return };
        let Some((process, _)) = self.process(Some(declaration)) else { return };
        let as_rule =
            |item: &'a Item| if let ItemKind::Rule(rule) = &item.kind { Some((rule, item.span)) } else { None };
        let written: Vec<_> = body.iter().filter_map(as_rule).collect();
        let rules = self.inside(Some(declaration), |checker| {
            checker.scope.own = checker.model.processes[process].own;
            let numbered = written.iter().zip(1..);
            all(numbered.map(|(&(rule, span), number)| checker.scoped(span, |checker| checker.rule(rule, number))))
        });
        let Some(mut rules) = rules else { return };
        let is_any = self.model.schedule == Schedule::Any;
        let named = rules.iter().zip(&written).filter(|(rule, _)| rule.is_named || is_any);
        let names =
            named.map(|(rule, (text, _))| (&*rule.name, text.name.as_ref().map_or(text.head, |name| name.span)));
        self.refuse_repeats("rules of one process", names);
        if is_any {
            let is_otherwise: Vec<bool> = written.iter().map(|(rule, _)| rule.guard.is_none()).collect();
            self.yield_to_other_rules(&mut rules, &is_otherwise);
            self.count_moves(self.model.instance_axis(&self.model.processes[process]), &rules);
        }
        self.model.processes[process].rules = rules;
    }

    /// Under `schedule any`, an `otherwise` is enabled only if no rule with a guard is.
    fn yield_to_other_rules(&mut self, rules: &mut [Rule], is_otherwise: &[bool]) {
        let mut positions = (0..rules.len()).filter(|&position| is_otherwise[position]);
        let Some(first) = positions.next() else { return };
        if let Some(second) = positions.next() {
            let error = Diagnostic::error("E0207", "a process has two `otherwise` rules")
                .at(rules[second].span, "the second")
                .also(rules[first].span, "the first")
                .help("each would wait for the other; write `when true` for a rule that is always enabled");
            return self.report(error);
        }
        let guarded = rules.iter().zip(is_otherwise).filter(|(_, is_otherwise)| !**is_otherwise);
        let none_else = some_guard_holds(guarded.map(|(rule, _)| rule), rules[first].span).negated();
        rules[first].guard = rules[first].guard.clone().joined(Logic::And, none_else);
    }

    fn count_moves(&mut self, instances: Option<Domain>, rules: &[Rule]) {
        for rule in rules {
            let axes: Vec<Domain> = instances.into_iter().chain(rule.binders.iter().map(|binder| binder.1)).collect();
            self.moves = self.moves.saturating_add(self.size(&axes));
            if self.moves > MAX_MOVES {
                self.too_many(MAX_MOVES, "moves", rule.span);
            }
        }
    }

    fn rule(&mut self, rule: &'a syntax::Rule, number: usize) -> Option<Rule> {
        let needs_choice = rule.fair.map(|fair| ("`fair` needs", fair.span)).or_else(|| {
            let first = rule.binders.as_ref()?.binders.first()?;
            Some(("a rule's binders need", first.name.span.to(first.domain.span)))
        });
        if let Some((what, span)) = needs_choice.filter(|_| self.model.schedule != Schedule::Any) {
            let error = Diagnostic::error("E0207", format!("{what} `schedule any`")).at(span, "").note(
                "under the other schedules an instance takes its first rule whose guard holds, and has no choice",
            );
            self.report(error.help("add `schedule any;` to let any enabled rule fire"));
        }
        let binders = rule.binders.as_ref().map_or(Some(Vec::new()), |binders| self.constant_binders(binders));
        let filter = rule.binders.as_ref().and_then(|binders| binders.filter.as_deref());
        let conditions = all(filter
            .into_iter()
            .chain(&rule.guard)
            .map(|condition| self.in_place(Place::Guard, |checker| checker.expect(condition, Type::Bool))));
        let branches = all(rule.branches.iter().map(|branch| self.branch(branch)));
        let guard = conditions?.into_iter().reduce(|filter, guard| filter.joined(Logic::And, guard));
        Some(Rule {
            span: rule.head,
            name: rule.name.as_ref().map_or_else(|| format!("rule{number}"), |name| name.text.clone()),
            is_named: rule.name.is_some(),
            fair: rule.fair.is_some(),
            is_strong: rule.fair.is_some_and(|fair| fair.is_strong),
            binders: binders?,
            guard: guard.unwrap_or(Expr::literal(Type::Bool, 1, rule.head)),
            branches: branches?,
        })
    }

    fn branch(&mut self, branch: &'a syntax::Branch) -> Option<Branch> {
        let probability = match &branch.probability {
            Some(value) => self.in_place(Place::Probability, |checker| checker.expect(value, Type::Number)),
            None => Some(Expr::literal(Type::Number, 1, branch.body.span)),
        };
        let body = self.in_place(Place::Block, |checker| checker.block(&branch.body, 1));
        Some(Branch { probability: probability?, body: body? })
    }

    /// `deadlocked()` is a `def` made of the guards, so no evaluator needs to know of it.
    pub(super) fn deadlocked(&mut self, span: Span) -> Typed {
        self.access(Access::Deadlock, span)?;
        if self.model.deadlock.is_none() {
            let mut processes: Vec<_> = self.unchecked_rules.keys().copied().collect();
            processes.sort_unstable();
            processes.into_iter().for_each(|process| self.check_rules(process));
            let body = self.model.deadlocked(span);
            self.model.deadlock = Some(self.model.defs.len());
            self.model.defs.push(Def { parameters: Vec::new(), body });
        }
        Some((ExprKind::Call(self.model.deadlock?, Vec::new()), Type::Bool))
    }
}

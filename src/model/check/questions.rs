//! What a model asks: its properties and measures, and the loads that they are under.

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{Meaning, State, suggest};
use super::places::Place;
use super::signals::Port;
use super::{Checker, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::Role;
use crate::model::{
    Binders, Bound, Claim, Expr, ExprKind, Load, LoadVariable, Measure, Property, Quantity, SignalId, Type,
    check_deadline, check_quantile, history,
};
use crate::number::Rational;
use crate::syntax::{self, ItemKind, Name, Operator, StatementKind};

pub fn load_names<'a>(file: &'a syntax::File) -> Vec<&'a Name> {
    let name = |item: &'a syntax::Item| if let ItemKind::Load(load) = &item.kind { Some(&load.name) } else { None };
    file.items.iter().filter_map(name).collect()
}

impl<'a> Checker<'a> {
    /// These names stand apart from all others, and clash only within their kind.
    pub(super) fn refuse_repeats<'n>(&mut self, kind: &str, names: impl Iterator<Item = (&'n str, Span)>) {
        let mut seen = FxHashMap::default();
        for (name, span) in names {
            if let Some(earlier) = seen.insert(name, span) {
                let error = Diagnostic::error("E0202", format!("two {kind} are named `{name}`"));
                self.report(error.at(span, "the second").also(earlier, "the first").help("rename one of them"));
            }
        }
    }

    pub(super) fn refuse_repeated_questions(&mut self) {
        let (mut properties, mut measures) = (Vec::new(), Vec::new());
        for item in &self.file.items {
            match &item.kind {
                ItemKind::Property { name, .. } => properties.push(name),
                ItemKind::Measure(measure) => measures.push(&measure.name),
                _ => {}
            }
        }
        for (kind, names) in [("properties", properties), ("loads", load_names(self.file)), ("measures", measures)] {
            self.refuse_repeats(kind, names.iter().map(|name| (name.text.as_str(), name.span)));
        }
    }

    fn cases(&mut self, binders: Option<&'a syntax::Binders>) -> Option<Binders> {
        match binders {
            Some(binders) => self.in_place(Place::Binding, |checker| checker.binders(binders)),
            None => Some(Binders::over([])),
        }
    }

    fn condition(&mut self, expr: &'a syntax::Expr) -> Option<Expr> {
        self.in_place(Place::Claim, |checker| checker.expect(expr, Type::Bool))
    }

    /// A number, or a Boolean as 0 or 1.
    fn amount(&mut self, expr: &'a syntax::Expr) -> Option<Expr> {
        let value = self.in_place(Place::Claim, |checker| checker.expr(expr))?;
        if value.ty != Type::Bool {
            return self.fit(value, Type::Number);
        }
        let span = value.span;
        let [one, zero] = [1, 0].map(|number| Box::new(Expr::literal(Type::Number, number, span)));
        Some(Expr { kind: ExprKind::If(Box::new(value), one, zero), ty: Type::Number, span })
    }

    /// The condition that ends a quantity. A comparison there may have been meant as a bound on the whole.
    fn goal(&mut self, written: &'a syntax::Expr) -> Option<Expr> {
        let (errors, goal) = (self.errors.len(), self.condition(written));
        if let syntax::ExprKind::Binary(operator @ (Operator::AtMost | Operator::AtLeast), left, _) = &written.kind
            && let Some(error) = self.errors.get_mut(errors)
            && error.span() == Some(left.span)
            && error.fix.as_ref().is_some_and(|fix| fix.replacement.starts_with("int("))
        {
            let word = if *operator == Operator::AtMost { "most" } else { "least" };
            *error = error.clone().help_instead(format!("a bound on the measure is written `at {word}`"));
        }
        goal
    }

    fn deadline(&mut self, steps: Option<&'a syntax::Expr>) -> Option<Option<u64>> {
        let Some(steps) = steps else { return Some(None) };
        let value = self.constant_number(steps)?;
        check_deadline(&value, steps.span).map_or_else(|error| self.fail(error), |steps| Some(Some(steps)))
    }

    /// A number that may read the measure's binders. If it does, it is checked for each binding.
    fn parameter<T>(
        &mut self,
        written: Option<&'a syntax::Expr>,
        noun: &'static str,
        check: fn(&Rational, Span) -> Result<T, Diagnostic>,
    ) -> Option<Option<Expr>> {
        let Some(written) = written else { return Some(None) };
        let mut number = self.in_place(Place::Bound(noun), |checker| checker.expect(written, Type::Number))?;
        if history::outer_locals(&number).is_empty() {
            number.kind = self.evaluate(&number)?;
            if let ExprKind::Number(value) = &number.kind
                && let Err(error) = check(value, written.span)
            {
                return self.fail(error);
            }
        }
        Some(Some(number))
    }

    pub(super) fn property(
        &mut self,
        name: &Name,
        binders: Option<&'a syntax::Binders>,
        claim: &'a syntax::Claim,
    ) -> Option<Property> {
        let binders = self.cases(binders);
        let claim = match claim {
            syntax::Claim::Always(claim) => Claim::Always(self.condition(claim)?),
            syntax::Claim::Reachable(claim) => Claim::Reachable(self.condition(claim)?),
            syntax::Claim::Before { premise, goal, rival } => {
                let [premise, goal, rival] = [premise, goal, rival].map(|part| self.condition(part));
                Claim::Before { premise: premise?, goal: goal?, rival: rival? }
            }
            syntax::Claim::Leadsto { premise, goal, within } => {
                let [premise, goal] = [premise, goal].map(|part| self.condition(part));
                let within = self.deadline(within.as_ref())?;
                Claim::Leadsto { premise: premise?, goal: goal?, within }
            }
        };
        Some(Property { name: name.text.clone(), span: name.span, binders: binders?, claim })
    }

    pub(super) fn measure(&mut self, measure: &'a syntax::Measure) -> Option<Measure> {
        let binders = self.cases(measure.binders.as_ref());
        let load = measure.load.as_ref().map_or(Some(None), |load| self.find_load(load).map(Some));
        let quantity = self.quantity(&measure.quantity);
        let bounds = all(measure.bounds.iter().map(|bound| {
            let place = Place::Bound("a measure's bound");
            let value = self.in_place(place, |checker| checker.expect(&bound.value, Type::Number))?;
            Some(Bound { is_least: bound.is_least, value })
        }));
        let Name { text, span } = measure.name.clone();
        Some(Measure { name: text, span, binders: binders?, load: load?, quantity: quantity?, bounds: bounds? })
    }

    fn quantity(&mut self, quantity: &'a syntax::Quantity) -> Option<Quantity> {
        Some(match quantity {
            syntax::Quantity::Chance { goal, within } => {
                let goal = self.goal(goal);
                let within = self.parameter(within.as_ref(), "the number after `within`", check_deadline);
                Quantity::Chance { goal: goal?, within: within? }
            }
            syntax::Quantity::ChanceBefore { goal, rival } => {
                let [goal, rival] = [goal, rival].map(|part| self.condition(part));
                Quantity::ChanceBefore { goal: goal?, rival: rival? }
            }
            syntax::Quantity::Total { amount, until } => {
                let (amount, until) = (self.amount(amount), self.goal(until));
                Quantity::Total { amount: amount?, until: until? }
            }
            syntax::Quantity::Average(amount) => Quantity::Average(self.amount(amount)?),
            syntax::Quantity::Ratio { amount, per } => {
                let [amount, per] = [amount, per].map(|part| self.amount(part));
                Quantity::Ratio { amount: amount?, per: per? }
            }
            syntax::Quantity::Delay { quantile, from, until } => {
                let quantile = self.parameter(quantile.as_ref(), "the number after `quantile`", check_quantile);
                let (from, until) = (self.condition(from), self.goal(until));
                Quantity::Delay { quantile: quantile?, from: from?, until: until? }
            }
        })
    }

    fn find_load(&mut self, name: &Name) -> Option<usize> {
        let found = self.loads.get(name.text.as_str()).copied();
        if found.is_some() || self.is_excused(name) || self.is_swamped() {
            return found;
        }
        let error = Diagnostic::error("E0201", format!("unknown load `{}`", name.text)).at(name.span, "not declared");
        let loads = load_names(self.file);
        self.fail(match loads.is_empty() {
            true => error.help(format!("declare it, as in `load {} drives req {{ ... }}`", name.text)),
            false => suggest(error, name, loads.iter().map(|load| load.text.as_str())),
        })
    }

    pub(super) fn load(&mut self, load: &'a syntax::Load) -> Option<Load> {
        let mut drives = all(load.drives.iter().map(|name| self.driven_input(name)))?;
        drives.sort_unstable();
        drives.dedup();
        self.scope.load = Some((load, drives.clone()));
        // The model's own variables are all known by now, so the load's come last, and leave the table again.
        let first = self.model.variables.len();
        let block = &load.body;
        self.first_load_variable = first;
        let parts =
            self.nested(1, block.span, |checker| checker.scoped(block.span, |checker| checker.load_block(block)));
        self.model.variables.truncate(first);
        (self.scope.load, self.first_load_variable) = (None, usize::MAX);
        let (variables, body) = parts?;
        let mut checked = Load { name: load.name.text.clone(), span: load.name.span, drives, variables, body };
        self.settle_nones_of_load(&mut checked);
        self.refuse_own_inputs(&checked).map(|()| checked)
    }

    fn load_block(&mut self, block: &'a syntax::Block) -> Option<(Vec<LoadVariable>, Vec<crate::model::Statement>)> {
        let declared = block.statements.iter().map_while(|statement| match &statement.kind {
            StatementKind::Var(variable) => Some(self.load_variable(variable)),
            _ => None,
        });
        let variables: Vec<_> = declared.collect();
        let body = self.in_place(Place::Load, |checker| checker.statements(&block.statements[variables.len()..]));
        Some((all(variables)?.concat(), body?))
    }

    fn load_variable(
        &mut self,
        written: &'a (syntax::Array, syntax::Domain, syntax::Expr),
    ) -> Option<Vec<LoadVariable>> {
        let (array, domain, value) = written;
        let declaration = self.declare_in_scope(&array.name, Role::Variable);
        let meaning = self.in_place(Place::Constant, |checker| checker.variable(declaration, array, domain))?;
        let Meaning::Variable(id) = meaning else { return None };
        self.symbols[declaration].state = State::Known(meaning);
        let (drawn, fills) = self.initial_value(declaration, id, array, value)?;
        if !drawn.is_empty() {
            let error = Diagnostic::error("E0306", "a load's variable cannot start with a draw within another value");
            return self
                .fail(error.at(value.span, "this is random").help("draw one scalar, or draw in the load's block"));
        }
        let part = |(id, initial): (usize, _)| LoadVariable { id, variable: self.model.variables[id].clone(), initial };
        Some(fills.into_iter().map(part).collect())
    }

    pub(super) fn load_variable_named(&self, name: &str) -> Option<Span> {
        let blocks = self.file.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Load(load) => Some(&load.body.statements),
            _ => None,
        });
        blocks.flatten().find_map(|statement| match &statement.kind {
            StatementKind::Var(variable) if variable.0.name.text == name => Some(variable.0.name.span),
            _ => None,
        })
    }

    /// Whether this is in a load, and the name is not one that the load declares.
    pub(super) fn is_foreign_to_load(&self, name: &Name) -> bool {
        let Some((load, _)) = &self.scope.load else { return false };
        let declares = |statement: &syntax::Statement| match &statement.kind {
            StatementKind::Var(variable) => variable.0.name.text == name.text,
            _ => false,
        };
        !load.body.statements.iter().any(declares) && !self.skipped.contains(name.text.as_str())
    }

    fn driven_input(&mut self, name: &Name) -> Option<SignalId> {
        let id = self.lookup(name)?;
        if let Meaning::Signal(Port::Input(signal)) = self.resolve(id, name.span)? {
            return Some(signal);
        }
        let declaration = self.declaration(id);
        let error =
            Diagnostic::error("E0205", format!("cannot drive `{}`: it is {}", name.text, declaration.role.noun()));
        self.fail(error.at(name.span, "").also(declaration.span, "declared here").help("a load drives only inputs"))
    }

    /// What an `emit` in a load names.
    pub(super) fn emitted_by_load(&mut self, name: &Name) -> Option<(usize, SignalId)> {
        let (load, drives) = self.scope.load.clone()?;
        let id = self.lookup(name)?;
        let help = match self.resolve(id, name.span)? {
            Meaning::Signal(Port::Input(signal)) if drives.contains(&signal) => return Some((id, signal)),
            _ if self.declaration(id).role == Role::Input => format!("add `{}` to the list after `drives`", name.text),
            _ => "a load emits the inputs that it drives, and nothing else".to_owned(),
        };
        let listed = load.drives.iter().map(|driven| driven.span).reduce(Span::to)?;
        let error = Diagnostic::error("E0205", format!("the load `{}` does not drive `{}`", load.name.text, name.text));
        self.fail(error.at(name.span, "emitted here").also(listed, "it drives only this").help(help))
    }

    /// A driven input has no value until the load's block has run.
    fn refuse_own_inputs(&mut self, load: &Load) -> Option<()> {
        let (mut pending, mut called) = (Vec::new(), FxHashSet::default());
        load.body.iter().for_each(|statement| statement.each_expr(&mut |expr| pending.push(expr)));
        while let Some(expr) = pending.pop() {
            match expr.kind {
                ExprKind::Past(_) => continue,
                ExprKind::Call(def, _) if called.insert(def) => pending.push(&self.model.defs[def].body),
                ExprKind::Input(signal, _) if load.drives.contains(&signal) => {
                    let name = &self.model.inputs[signal].name;
                    let error = Diagnostic::error("E0305", format!("a load cannot read `{name}`, which it drives"))
                        .at(expr.span, "this has no value yet")
                        .also(load.span, "in this load")
                        .help("`past(...)` reads the last step; within this one, name the choice with `let`");
                    return self.fail(error);
                }
                _ => {}
            }
            expr.each_child(&mut |child| pending.push(child));
        }
        Some(())
    }
}

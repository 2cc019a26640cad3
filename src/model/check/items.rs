//! The two passes over a file's items: one declares the names, and one checks everything in text order.

use std::sync::Arc;

use super::names::{Meaning, Owner, State, Written};
use super::places::Place;
use super::{Checker, MAX_SORTS};
use crate::diagnostic::Span;
use crate::model::index::{DeclarationId, Index, Role};
use crate::model::{Constant, Enum, Expr, ExprKind, Model, Setup, Type};
use crate::syntax::{self, Item, ItemKind, Name};

impl<'a> Checker<'a> {
    pub(super) fn declare_items(&mut self) {
        let mut processes = Vec::new();
        for unit in self.order.iter().map(|&file| &self.units[file as usize]) {
            self.scope = self.scope_at_top(unit.source.file);
            self.refuse_clashing_imports();
            let everywhere = unit.source.span(0..unit.source.text.len());
            processes
                .extend(unit.file.items.iter().filter_map(|item| Some((self.declare_item(item, everywhere)?, item))));
        }
        // Members come last, since a top-level name further down clashes with them too.
        processes.into_iter().for_each(|(declaration, item)| self.declare_process(declaration, item));
    }

    /// Returns the declaration of a process.
    pub(super) fn declare_item(&mut self, item: &'a Item, scope: Span) -> Option<DeclarationId> {
        let mut wait = |name, role, written| _ = self.declare(name, role, scope, State::Waiting(written));
        match &item.kind {
            ItemKind::Const(name, value) => wait(name, Role::Constant, Written::Constant(value)),
            ItemKind::Table(array, value) => wait(&array.name, Role::Constant, Written::Table(array, value)),
            ItemKind::Type(name, domain) => wait(name, Role::Type, Written::Type(domain)),
            ItemKind::Record(name, fields) => wait(name, Role::Record, Written::Record(fields)),
            ItemKind::Inputs(all) => all.iter().for_each(|it| wait(&it.array.name, Role::Input, Written::Signal(it))),
            ItemKind::Outputs(all) => all.iter().for_each(|it| wait(&it.array.name, Role::Output, Written::Signal(it))),
            ItemKind::Var(array, domain, _) => wait(&array.name, Role::Variable, Written::Variable(array, domain)),
            ItemKind::Init(array, value) => wait(&array.name, Role::Init, Written::Init(array, value)),
            ItemKind::Def { name, parameters, body } => wait(name, Role::Def, Written::Def(parameters, body)),
            ItemKind::Component { name, parameters, body } => {
                wait(name, Role::Component, Written::Component(parameters, body, item.span));
                self.index.declarations.last_mut()?.detail = self.show_parameters(parameters);
                self.limit_axes(parameters.iter().map(|parameter| parameter.array.name.span));
            }
            ItemKind::Sort(name, _) => self.declare_sort(name, scope),
            ItemKind::Enum(name, members) => self.declare_enum(name, members, scope),
            ItemKind::Process { name, .. } | ItemKind::Instance { name, .. } => {
                return Some(self.declare(name, Role::Process, scope, State::Failed));
            }
            _ => {}
        }
        None
    }

    fn declare_sort(&mut self, name: &'a Name, scope: Span) {
        let state = match self.model.sorts.all().len() {
            MAX_SORTS => {
                self.too_many(MAX_SORTS as u128, "sorts", name.span);
                State::Failed
            }
            _ => State::Known(Meaning::Sort(self.model.sorts.add(&name.text))),
        };
        self.declare(name, Role::Sort, scope, state);
    }

    fn declare_enum(&mut self, name: &'a Name, members: &'a [Name], scope: Span) {
        let id = self.model.enums.len();
        let names: Vec<_> = members.iter().map(|member| member.text.clone()).collect();
        let parent = self.declare(name, Role::Enum, scope, State::Known(Meaning::Enum(id)));
        self.index.declarations[parent].detail = format!(" {{ {} }}", names.join(", "));
        self.enums.push(parent);
        self.model.enums.push(Enum { name: name.text.clone(), members: names });
        for (value, member) in (0..).zip(members) {
            let literal = Expr { kind: ExprKind::Value(value), ty: Type::Enum(id), span: member.span };
            let member = self.declare(member, Role::EnumMember, scope, State::Known(Meaning::Literal(literal)));
            self.index.declarations[member].parent = Some(parent);
            self.index.declarations[member].detail = format!(": {}", self.show_type(Type::Enum(id)));
        }
    }

    pub(super) fn check_items(&mut self) {
        self.check_settings();
        // Signals and variables are numbered in text order, whatever reads them first.
        let is_shape = |&id: &DeclarationId| match self.symbols[id].text {
            Some(Written::Constant(_) | Written::Table(..)) => self.is_definable(id),
            Some(Written::Signal(_) | Written::Variable(..)) => true,
            _ => false,
        };
        let mut shapes: Vec<_> = self.declared.values().copied().filter(is_shape).collect();
        shapes.sort_by_key(|&id| {
            (self.declaration(id).span.file != 0 && self.declaration(id).parent.is_none(), self.rank(id))
        });
        for id in shapes {
            let (name, span) = (self.declaration(id).name.clone(), self.declaration(id).span);
            match self.resolve(id, span) {
                Some(Meaning::Literal(value)) => self.model.constants.push(Constant { name, value }),
                Some(Meaning::Value(_)) => self.expansions.table_names.push(name),
                _ => {}
            }
        }
        self.refuse_repeated_questions();
        for unit in self.units.iter().filter(|unit| !unit.is_standard) {
            self.within(self.scope_at_top(unit.source.file), |checker| {
                unit.file.items.iter().for_each(|item| _ = checker.check_item(item));
            });
        }
        if self.errors.is_empty() {
            self.check_outputs();
        }
        self.model.expansions = Arc::new(self.expansions.clone());
    }

    /// Checks the templates and components that nothing uses, and gives the model as it was before that.
    pub(super) fn try_unused_parts(&mut self) -> Model {
        let model = self.model.clone();
        self.first_trial = self.symbols.len();
        let mut id = 0;
        while let Some(symbol) = self.symbols.get(id) {
            let is_due = !symbol.is_checked && !self.units[self.declaration(id).span.file as usize].is_standard;
            match symbol.state {
                State::Known(Meaning::Template) if is_due => self.on_trial(|checker| checker.try_template(id)),
                State::Known(Meaning::Component) if is_due => self.on_trial(|checker| checker.try_component(id)),
                _ => {}
            }
            id += 1;
        }
        model
    }

    /// With each name of the text once, and with the imported ones in scope throughout the model.
    pub(super) fn finish_index(mut self) -> Index {
        let everywhere = Span::new(0, self.units[0].source.text.len());
        for (&(owner, name), &id) in &self.names {
            if !matches!(owner, Owner::File(0) | Owner::Process(_)) && self.find(name) == Some(id) {
                self.index.declarations[id].scope = everywhere;
            }
        }
        let components: rustc_hash::FxHashMap<_, _> = self.made_from.iter().copied().collect();
        for (id, declaration) in self.index.declarations.iter_mut().enumerate() {
            let component = components.get(&id).or_else(|| components.get(&declaration.parent?));
            declaration.parent = component.copied().or(declaration.parent);
        }
        self.index.merge_repeats();
        self.index
    }

    /// Resolves a declaration of the current file or process.
    pub(super) fn check_declared(&mut self, name: &Name) -> Option<(DeclarationId, Meaning)> {
        let id = self.declared[&(self.scope.process, name.span)];
        self.resolve(id, name.span).map(|meaning| (id, meaning))
    }

    pub(super) fn check_item(&mut self, item: &'a Item) -> Option<()> {
        match &item.kind {
            ItemKind::Def { name, .. }
            | ItemKind::Component { name, .. }
            | ItemKind::Const(name, _)
            | ItemKind::Type(name, _)
            | ItemKind::Record(name, _)
            | ItemKind::Table(syntax::Array { name, .. }, _)
            | ItemKind::Init(syntax::Array { name, .. }, _) => _ = self.check_declared(name)?,
            ItemKind::Var(array, _, value) => {
                let (id, Meaning::Variable(first)) = self.check_declared(&array.name)? else { return None };
                let (drawn, fills) =
                    self.within(self.scope_of(id), |checker| checker.initial_value(id, first, array, value))?;
                self.model.setup.extend(drawn.into_iter().map(|(local, fill)| Setup::Init(local, fill)));
                self.model.setup.extend(fills.into_iter().map(|(variable, fill)| Setup::Variable(variable, fill)));
            }
            ItemKind::Assume(condition) => {
                let condition = self.in_place(Place::Assume, |checker| checker.expect(condition, Type::Bool))?;
                self.model.assumes.push(condition);
            }
            ItemKind::Process { name, .. } | ItemKind::Instance { name, .. } => {
                self.check_process(self.declared[&(None, name.span)]);
            }
            ItemKind::Load(load) => {
                let load = self.load(load)?;
                self.model.loads.push(load);
            }
            ItemKind::Measure(measure) => {
                let measure = self.scoped(item.span, |checker| checker.measure(measure))?;
                self.model.measures.push(measure);
            }
            ItemKind::Property { name, binders, claim } => {
                let property = self.scoped(item.span, |checker| checker.property(name, binders.as_ref(), claim))?;
                self.model.properties.push(property);
            }
            _ => {}
        }
        Some(())
    }
}

/// A number for a message, however long it is.
pub fn brief(number: &crate::number::Rational) -> String {
    let text = number.to_string();
    if text.len() <= 60 { text } else { format!("{}... ({} characters)", &text[..20], text.len()) }
}

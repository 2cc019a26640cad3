//! Processes, and those that are made from components. Each use declares the component's members anew.

use super::Checker;
use super::defs::Argument;
use super::names::{Meaning, State, Written, among};
use super::places::Place;
use super::values::Value;
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Domain, PROC, Process, Shape};
use crate::syntax::{self, Item, ItemKind, Name, Own, Parameter};

/// A process that is made from a component.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    /// The component's.
    pub file: u32,
    pub used_at: Span,
    /// The instance's own `proc`, which the arguments see and the body does not.
    pub own: Option<(&'a str, DeclarationId)>,
}

impl<'a> Checker<'a> {
    /// Gives a process its meaning and its members.
    pub(super) fn declare_process(&mut self, id: DeclarationId, item: &'a Item) {
        match &item.kind {
            ItemKind::Process { own, body, .. } => self.inside(Some(id), |checker| {
                let declare = |checker: &mut Self, name, state| checker.declare(name, Role::Binder, item.span, state);
                checker.add_process(id, own.as_ref(), body, declare);
                body.iter().for_each(|member| _ = checker.declare_item(member, item.span));
            }),
            ItemKind::Instance { own, component, arguments, .. } => {
                let Some(declared) = self.find_component(component) else { return };
                let Some(Written::Component(parameters, ..)) = self.symbols[declared].text else { return };
                let call = Span { end: item.span.end - 1, ..component.span };
                if self.match_arguments(declared, parameters.len(), arguments.len(), call).is_some() {
                    self.instantiate(id, declared, own.as_ref(), Some(arguments), item.span);
                }
            }
            _ => unreachable!("it is a process"),
        }
    }

    /// Gives the declaration of its own `proc`.
    fn add_process(
        &mut self,
        id: DeclarationId,
        own: Option<&'a Own>,
        body: &'a [Item],
        declare: impl FnOnce(&mut Self, &'a Name, State<'a>) -> DeclarationId,
    ) -> Option<DeclarationId> {
        let sort = own.map(|own| own.sort.as_ref().and_then(|sort| self.named_sort(sort)).unwrap_or(PROC));
        let declared = own.zip(sort).map(|(own, sort)| declare(self, &own.name, State::Known(Meaning::Own(sort))));
        self.symbols[id].state = State::Known(Meaning::Process(self.model.processes.len(), declared));
        self.index.declarations[id].detail = self.show_axes(sort.map(Domain::Proc).as_slice());
        self.bodies.insert(id, body);
        self.unchecked_rules.insert(id, body);
        let (name, own) = (self.declaration(id).name.clone(), self.bind_own());
        self.model.processes.push(Process { name, own, rules: Vec::new() });
        declared
    }

    fn find_component(&mut self, name: &Name) -> Option<DeclarationId> {
        let (errors, id) = (self.errors.len(), self.lookup(name));
        if let Some(error) = self.errors.get(errors).filter(|error| error.help.is_none()) {
            let is_one = |name: &&str| self.find(name).is_some_and(|id| self.declaration(id).role == Role::Component);
            self.errors[errors] = among(error.clone(), "the components are", self.visible_names().filter(is_one));
        }
        let id = id?;
        self.symbols[id].read = true;
        let declaration = self.declaration(id);
        if declaration.role == Role::Component {
            return Some(id);
        }
        let error =
            Diagnostic::error("E0204", format!("`{}` is {}, not a component", name.text, declaration.role.noun()))
                .at(name.span, "")
                .also(declaration.span, "declared here");
        self.fail(match declaration.role {
            Role::Def => error.help(format!("call it within a rule, as in `let winner = {}(...);`", name.text)),
            _ => error.help("a component is declared as `component Name(parameters) { ... }`"),
        })
    }

    /// Without arguments it is a trial.
    fn instantiate(
        &mut self,
        id: DeclarationId,
        component: DeclarationId,
        own: Option<&'a Own>,
        arguments: Option<&'a [syntax::Expr]>,
        used_at: Span,
    ) {
        let Some(Written::Component(parameters, body, whole)) = self.symbols[component].text else { return };
        if !self.charge(whole.range().len() / 4, used_at) {
            return;
        }
        self.symbols[component].is_checked = true;
        self.expansions.process_uses.insert(self.model.processes.len(), used_at);
        self.expansions.uses.insert((whole, used_at));
        let declared = self.inside(Some(id), |checker| {
            checker.add_process(id, own, body, |checker, name, state| {
                checker.refuse_clash(name);
                checker.add_symbol(name, Role::Binder, used_at, state)
            })
        });
        let own = own.zip(declared).map(|(own, declared)| (own.name.text.as_str(), declared));
        self.instances.insert(id, Instance { file: whole.file, used_at, own });
        self.made_from.push((id, component));
        self.inside(Some(id), |checker| {
            for (position, (parameter, role)) in parameters.iter().zip(checker.parameter_roles(parameters)).enumerate()
            {
                let written = Written::Argument(parameter, arguments.map(|arguments| &arguments[position]));
                checker.declare(&parameter.array.name, role, whole, State::Waiting(written));
            }
            body.iter().for_each(|member| _ = checker.declare_item(member, whole));
        });
    }

    /// Checks a component that nothing uses, for its names.
    pub(super) fn try_component(&mut self, component: DeclarationId) {
        let declaration = self.declaration(component);
        let name = Name { text: declaration.name.clone(), span: declaration.span };
        let id = self.add_symbol(&name, Role::Process, name.span, State::Failed);
        self.instantiate(id, component, None, None, name.span);
        self.check_process(id);
    }

    pub(super) fn check_process(&mut self, id: DeclarationId) {
        let Some(&body) = self.bodies.get(&id) else { return };
        let component = self.made_from.iter().rfind(|made| made.0 == id).and_then(|made| self.symbols[made.1].text);
        self.inside(Some(id), |checker| {
            if let Some(Written::Component(parameters, ..)) = component {
                parameters.iter().for_each(|parameter| _ = checker.check_declared(&parameter.array.name));
            }
            body.iter().for_each(|member| _ = checker.check_item(member));
        });
        self.check_rules(id);
    }

    /// What the parameter of a component means in the current process.
    pub(super) fn component_parameter(
        &mut self,
        id: DeclarationId,
        parameter: &'a Parameter,
        written: Option<&'a syntax::Expr>,
    ) -> Option<Meaning> {
        let (own, role) = (self.bind_own(), self.declaration(id).role);
        if role != Role::Parameter {
            let argument =
                written.map_or(Some(Argument::Any), |it| self.at_use(|checker| checker.argument(role, it)))?;
            return self.fixed(id, parameter, argument);
        }
        let value = self.in_place(Place::Def, |checker| checker.component_argument(parameter, written))?;
        self.symbols[id].is_checked = true;
        Some(self.name_for(id, own, value))
    }

    pub(super) fn component_argument(
        &mut self,
        parameter: &'a Parameter,
        written: Option<&'a syntax::Expr>,
    ) -> Option<Value> {
        let argument =
            written.map_or(Some(Argument::Any), |it| self.at_use(|checker| checker.argument(Role::Parameter, it)))?;
        self.given(parameter, argument)
    }

    /// Notes what the parameter of a `def` can hold.
    pub(super) fn note_parameter(&mut self, local: crate::model::LocalId, shape: &Shape) {
        let Shape::Scalar(domain, ends) = shape else { return };
        self.note_range(self.model.locals[local].span, ends);
        match ends {
            Some(_) => _ = self.facts.locals.remove(&local),
            None => self.facts.note_domain(local, *domain),
        }
    }
}

//! The two passes over a file's items: one declares the names, and one checks everything in text order.

use rustc_hash::FxHashMap;

use super::names::{Meaning, State, Written};
use super::places::Place;
use super::{Checker, MAX_SORTS};
use crate::diagnostic::Span;
use crate::model::index::{DeclarationId, Role};
use crate::model::{Constant, Domain, Enum, Expr, ExprKind, PROC, Process, Setup, Type};
use crate::syntax::{self, Item, ItemKind, Name};

impl<'a> Checker<'a> {
    pub(super) fn declare_items(&mut self) {
        let everywhere = Span::new(0, self.source.text.len());
        let items = &self.file.items;
        let processes: Vec<_> =
            items.iter().filter_map(|item| Some((self.declare_item(item, everywhere)?, item))).collect();
        // Members come last, since a top-level name further down clashes with them too.
        for (declaration, item) in processes {
            let ItemKind::Process { name, own, body } = &item.kind else { continue };
            self.inside(Some(declaration), |checker| {
                let sort = own.as_ref().map(|own| own.sort.as_ref().and_then(|sort| checker.named_sort(sort)));
                let sort = sort.map(|sort| sort.unwrap_or(PROC));
                let own = own.as_ref().zip(sort).map(|(own, sort)| {
                    checker.declare(&own.name, Role::Binder, item.span, State::Known(Meaning::Own(sort)))
                });
                let meaning = Meaning::Process(checker.model.processes.len(), own);
                checker.symbols[declaration].state = State::Known(meaning);
                let axis = sort.map(Domain::Proc);
                checker.index.declarations[declaration].detail = checker.show_axes(axis.as_slice());
                checker.unchecked_rules.insert(declaration, body);
                let own = checker.bind_own();
                checker.model.processes.push(Process { name: name.text.clone(), own, rules: Vec::new() });
                body.iter().for_each(|member| _ = checker.declare_item(member, item.span));
            });
        }
    }

    /// Returns the declaration of a process.
    fn declare_item(&mut self, item: &'a Item, scope: Span) -> Option<DeclarationId> {
        let mut wait = |name, role, written| _ = self.declare(name, role, scope, State::Waiting(written));
        match &item.kind {
            ItemKind::Const(name, value) => wait(name, Role::Constant, Written::Constant(value)),
            ItemKind::Inputs(signals) => signals.iter().for_each(|s| wait(&s.name, Role::Input, Written::Signal(s))),
            ItemKind::Outputs(signals) => signals.iter().for_each(|s| wait(&s.name, Role::Output, Written::Signal(s))),
            ItemKind::Var(array, domain, _) => wait(&array.name, Role::Variable, Written::Variable(array, domain)),
            ItemKind::Init(array, value) => wait(&array.name, Role::Init, Written::Init(array, value)),
            ItemKind::Def { name, parameters, body } => wait(name, Role::Def, Written::Def(parameters, body)),
            ItemKind::Sort(name, _) => self.declare_sort(name, scope),
            ItemKind::Enum(name, members) => self.declare_enum(name, members, scope),
            ItemKind::Process { name, .. } => return Some(self.declare(name, Role::Process, scope, State::Failed)),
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
        let declared: Declared = self.index.declarations.iter().enumerate().map(|(id, d)| (d.span, id)).collect();
        // Signals and variables are numbered in text order, whatever reads them first.
        let mut shapes: Vec<_> = declared.iter().map(|(&span, &id)| (span, id)).collect();
        shapes.retain(|&(_, id)| {
            matches!(self.declaration(id).role, Role::Constant | Role::Input | Role::Output | Role::Variable)
        });
        shapes.sort();
        for (span, id) in shapes {
            if let Some(Meaning::Literal(value)) = self.resolve(id, span) {
                self.model.constants.push(Constant { name: self.declaration(id).name.clone(), value });
            }
        }
        self.refuse_repeated_questions();
        self.file.items.iter().for_each(|item| _ = self.check_item(item, &declared));
    }

    fn check_item(&mut self, item: &'a Item, declared: &Declared) -> Option<()> {
        match &item.kind {
            ItemKind::Def { name, .. } | ItemKind::Init(syntax::Array { name, .. }, _) => {
                self.resolve(declared[&name.span], name.span)?;
            }
            ItemKind::Var(array, _, value) => {
                let Meaning::Variable(variable) = self.resolve(declared[&array.name.span], item.span)? else {
                    return None;
                };
                let fill = self.inside(self.scope.process, |checker| checker.initial_value(variable, array, value))?;
                self.model.setup.push(Setup::Variable(variable, fill));
            }
            ItemKind::Assume(condition) => {
                let condition = self.in_place(Place::Assume, |checker| checker.expect(condition, Type::Bool))?;
                self.model.assumes.push(condition);
            }
            ItemKind::Process { name, body, .. } => {
                self.inside(Some(declared[&name.span]), |checker| {
                    body.iter().for_each(|member| _ = checker.check_item(member, declared));
                });
                self.check_rules(declared[&name.span]);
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

/// The declarations outside expressions and blocks, by the span of their name.
type Declared = FxHashMap<Span, DeclarationId>;

/// A number for a message, however long it is.
pub fn brief(number: &crate::number::Rational) -> String {
    let text = number.to_string();
    if text.len() <= 60 { text } else { format!("{}... ({} characters)", &text[..20], text.len()) }
}

//! The two passes over a file's items: one declares the names, and one checks everything in text order.

use rustc_hash::FxHashMap;

use super::names::{Meaning, State, Written};
use super::places::Place;
use super::{Checker, MAX_PROCESSES};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Binders, Claim, Constant, Enum, Expr, ExprKind, Process, Property, Setup, Type};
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
                let known = State::Known(Meaning::Own);
                let own = own.as_ref().map(|own| checker.declare(own, Role::Binder, item.span, known));
                let meaning = Meaning::Process(checker.model.processes.len(), own);
                checker.symbols[declaration].state = State::Known(meaning);
                checker.index.declarations[declaration].detail = own.map_or("", |_| "[proc]").to_owned();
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
            ItemKind::Enum(name, members) => self.declare_enum(name, members, scope),
            ItemKind::Process { name, .. } => return Some(self.declare(name, Role::Process, scope, State::Failed)),
            _ => {}
        }
        None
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
        let mut properties = FxHashMap::default();
        for item in &self.file.items {
            if let ItemKind::Property { name, .. } = &item.kind
                && let Some(earlier) = properties.insert(&name.text, name.span)
            {
                let error = Diagnostic::error("E0202", format!("two properties are named `{}`", name.text));
                self.report(error.at(name.span, "the second").also(earlier, "the first").help("rename one of them"));
            }
            self.check_item(item, &declared);
        }
    }

    /// `processes` and `schedule`.
    fn check_settings(&mut self) {
        let (mut count, mut schedule) = (None, None);
        for item in &self.file.items {
            let (keyword, earlier) = match &item.kind {
                ItemKind::Processes(value) => ("processes", count.replace((item.span, value)).map(|earlier| earlier.0)),
                ItemKind::Schedule { interleaved } => {
                    self.model.interleaved = *interleaved;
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
            Some((_, count)) => self.model.process_count = self.process_count(count).unwrap_or(0),
            None if self.errors.iter().any(|error| error.code.starts_with("E01")) => {}
            None => {
                let header = self.file.items.first().map_or(Span::default(), |header| header.span);
                let error = Diagnostic::error("E0206", "the model does not say how many processes there are")
                    .at(header, "this model has no `processes`")
                    .help("add a line such as `processes 3;`");
                self.report(error.fix(Span { start: header.end, ..header }, "\n\nprocesses 3;"));
            }
        }
    }

    fn process_count(&mut self, count: &'a syntax::Expr) -> Option<usize> {
        self.counting_processes = true;
        let value = self.constant_number(count);
        self.counting_processes = false;
        let value = value?;
        match value.to_i64() {
            Some(count @ 1..=MAX_PROCESSES) => Some(count as usize),
            _ => {
                let error = Diagnostic::error("E0312", format!("the number of processes is {}", brief(&value)));
                self.fail(error.at(count.span, format!("it must be an integer from 1 to {MAX_PROCESSES}")))
            }
        }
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
            ItemKind::Process { name, body, .. } => self.inside(Some(declared[&name.span]), |checker| {
                body.iter().for_each(|member| _ = checker.check_item(member, declared));
            }),
            ItemKind::Rule(rule) => {
                let (process, _) = self.process(self.scope.process)?;
                self.scope.own = self.model.processes[process].own;
                let rule = self.rule(rule)?;
                self.model.processes[process].rules.push(rule);
            }
            ItemKind::Property { name, binders, claim } => {
                let property = self.scoped(item.span, |checker| checker.property(name, binders.as_ref(), claim))?;
                self.model.properties.push(property);
            }
            _ => {}
        }
        Some(())
    }

    fn property(
        &mut self,
        name: &Name,
        binders: Option<&'a syntax::Binders>,
        claim: &'a syntax::Claim,
    ) -> Option<Property> {
        let binders = match binders {
            Some(binders) => self.in_place(Place::Binding, |checker| checker.binders(binders)),
            None => Some(Binders { binders: Vec::new(), filter: None }),
        };
        let mut condition = |expr| self.in_place(Place::Claim, |checker| checker.expect(expr, Type::Bool));
        let claim = match claim {
            syntax::Claim::Always(claim) => Claim::Always(condition(claim)?),
            syntax::Claim::Reachable(claim) => Claim::Reachable(condition(claim)?),
            syntax::Claim::Before { premise, goal, rival } => {
                let [premise, goal, rival] = [premise, goal, rival].map(condition);
                Claim::Before { premise: premise?, goal: goal?, rival: rival? }
            }
            syntax::Claim::Leadsto { premise, goal, within } => {
                let [premise, goal] = [premise, goal].map(condition);
                let within = within.as_ref().map_or(Some(None), |steps| self.deadline(steps).map(Some))?;
                Claim::Leadsto { premise: premise?, goal: goal?, within }
            }
        };
        Some(Property { name: name.text.clone(), span: name.span, binders: binders?, claim })
    }

    fn deadline(&mut self, steps: &'a syntax::Expr) -> Option<u64> {
        let value = self.constant_number(steps)?;
        value.to_i64().filter(|&steps| steps <= super::MAX_BOUND).and_then(|steps| steps.try_into().ok()).or_else(
            || {
                let error = Diagnostic::error("E0312", format!("the number of steps is {}", brief(&value)));
                self.fail(error.at(steps.span, "it must be an integer from 0 to 2^60"))
            },
        )
    }
}

/// The declarations outside expressions and blocks, by the span of their name.
type Declared = FxHashMap<Span, DeclarationId>;

/// A number for a message, however long it is.
pub fn brief(number: &crate::number::Rational) -> String {
    let text = number.to_string();
    if text.len() <= 60 { text } else { format!("{}... ({} characters)", &text[..20], text.len()) }
}

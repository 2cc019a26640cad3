//! Blocks and their statements.

use super::names::{Meaning, Named, State};
use super::sharing::{Hoisted, is_light_queue};
use super::signals::Port;
use super::{Checker, MAX_AXES, all};
use crate::diagnostic::Diagnostic;
use crate::model::index::{DeclarationId, Role};
use crate::model::{Statement, Type};
use crate::syntax::{self, Indexed, StatementKind};

fn lets(locals: Hoisted) -> impl Iterator<Item = Statement> {
    locals.into_iter().map(|(local, fill)| Statement::Let(local, fill))
}

impl<'a> Checker<'a> {
    pub(super) fn block(&mut self, block: &'a syntax::Block, levels: usize) -> Option<Vec<Statement>> {
        self.nested(levels, block.span, |checker| {
            checker.scoped(block.span, |checker| checker.statements(&block.statements))
        })
    }

    pub(super) fn statements(&mut self, statements: &'a [syntax::Statement]) -> Option<Vec<Statement>> {
        let expanded = all(statements.iter().map(|statement| {
            let (drawn, own) = self.hoisting(|checker| checker.statement(statement));
            Some(lets(drawn).chain(own?))
        }));
        Some(expanded?.into_iter().flatten().collect())
    }

    fn statement(&mut self, statement: &'a syntax::Statement) -> Option<Vec<Statement>> {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Assign(target, _) if self.is_foreign_to_load(&target.name) => {
                let error = Diagnostic::error("E0205", "a load assigns only its own variables");
                let is_input = self.find(&target.name.text).is_some_and(|id| self.declaration(id).role == Role::Input);
                self.fail(error.at(span, "not allowed here").help(match is_input {
                    true => format!("it sets an input with `emit {}`", self.quote(target.span)),
                    false => "declare one with `var`, at the start of its block".to_owned(),
                }))
            }
            StatementKind::Var(variable) => {
                self.declare_in_scope(&variable.0.name, Role::Variable);
                let error = Diagnostic::error("E0205", "a load's variables come before its statements");
                self.fail(error.at(span, "this comes too late").help("move it to the start of the block"))
            }
            StatementKind::Assign(target, value) => match self.target(target, Role::Variable) {
                Some((id, Meaning::Variable(first))) => self.assignments((id, first), target, value, span),
                _ => {
                    self.value(value);
                    self.survey(&target.indices)
                }
            },
            StatementKind::Emit(target, value) => {
                let signal = match self.scope.load {
                    Some(_) => self
                        .emitted_by_load(&target.name)
                        .map(|(id, signal)| (id, Meaning::Signal(Port::Input(signal)))),
                    None => self.target(target, Role::Output),
                };
                let Some((id, Meaning::Signal(port))) = signal else {
                    self.survey::<()>(value.as_slice());
                    return self.survey(&target.indices);
                };
                self.emit((id, port), target, value.as_ref(), span)
            }
            StatementKind::Let(array, value) => {
                let filling = self.named_value(array, value);
                let (id, mut filling) = (self.declare_in_scope(&array.name, Role::Let), filling?);
                // Within a load's `past`, the elements would be those of the step before.
                let is_plain = filling.axes.is_empty() && self.scope.load.is_none();
                if let Some(mut value) = filling.element.take_if(|value| is_plain && is_light_queue(value)) {
                    self.hoist_length(&mut value);
                    self.index.declarations[id].detail = self.show_value(&value);
                    let local = self.scope.hoisted.last().map(|length| length.0);
                    self.symbols[id].state =
                        State::Known(Meaning::Value(Named { local, ..Named::plain(value) }.into()));
                    return Some(Vec::new());
                }
                let (locals, value) = self.keep(id, &[], filling)?;
                self.symbols[id].state = State::Known(self.kept(&locals, None, value));
                Some(lets(locals).collect())
            }
            StatementKind::If(arms, otherwise) => self.conditional(arms, otherwise.as_ref()),
            StatementKind::For(binders, body) => self.scoped(span, |checker| {
                let levels = binders.binders.len().min(MAX_AXES);
                let (binders, body) = (checker.binders(binders), checker.block(body, levels));
                Some(vec![Statement::For(binders?, body?)])
            }),
            StatementKind::On(_) => unreachable!("the grammar puts no transition into a model"),
        }
    }

    fn conditional(
        &mut self,
        arms: &'a [(syntax::Expr, syntax::Block)],
        otherwise: Option<&'a syntax::Block>,
    ) -> Option<Vec<Statement>> {
        let checked = all(arms.iter().enumerate().map(|(level, (condition, block))| {
            let (drawn, condition) = self.hoisting(|checker| {
                checker.nested(level, condition.span, |checker| checker.expect(condition, Type::Bool))
            });
            Some((drawn, condition.zip(self.block(block, level + 1))?))
        }));
        let last = otherwise.map_or(Some(Vec::new()), |block| self.block(block, arms.len()))?;
        Some(checked?.into_iter().rfold(last, |rest, (drawn, (condition, block))| {
            lets(drawn).chain([Statement::If(condition, block, rest)]).collect()
        }))
    }

    /// What a statement assigns or emits.
    fn target(&mut self, target: &Indexed, wanted: Role) -> Option<(DeclarationId, Meaning)> {
        let (name, span) = (&target.name.text, target.name.span);
        if wanted == Role::Variable
            && self.find(name).is_none()
            && !self.is_excused(&target.name)
            && let Some(member) = self.foreign_member(name).filter(|member| member.role == Role::Variable)
        {
            let owner = &self.declaration(member.parent?).name;
            let error = Diagnostic::error("E0205", format!("`{name}` belongs to the process `{owner}`"))
                .at(span, "only its own process assigns it")
                .also(member.span, "declared here");
            return self.fail(error.help("declare it at the top level, where any process can assign it"));
        }
        let id = self.lookup(&target.name)?;
        self.symbols[id].written = true;
        let meaning = self.resolve(id, span)?;
        let declaration = self.declaration(id);
        let help = match (wanted, declaration.role) {
            (_, role) if role == wanted => return Some((id, meaning)),
            (_, Role::Output) if matches!(meaning, Meaning::Signal(port) if self.signal_axes(port).1.is_some()) => {
                format!("write `emit {} = ...;`", self.quote(target.span))
            }
            (_, Role::Output) => {
                format!("write `emit {};`; an output is false unless it is emitted", self.quote(target.span))
            }
            (_, Role::Variable) => format!("write `{}' = ...;`, or declare an `output`", self.quote(target.span)),
            (_, Role::Input) => "the environment chooses the inputs; `assume` can restrict them".to_owned(),
            (Role::Variable, _) => "only a `var` can be assigned".to_owned(),
            _ => "only an `output` can be emitted".to_owned(),
        };
        let verb = if wanted == Role::Variable { "assign" } else { "emit" };
        let error = Diagnostic::error("E0205", format!("cannot {verb} `{name}`: it is {}", declaration.role.noun()));
        self.fail(error.at(span, "").also(declaration.span, "declared here").help(help))
    }
}

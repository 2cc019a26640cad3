//! Blocks and their statements.

use super::names::Meaning;
use super::{Checker, MAX_AXES, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Statement, Type};
use crate::syntax::{self, Indexed, StatementKind};

impl<'a> Checker<'a> {
    pub(super) fn block(&mut self, block: &'a syntax::Block, levels: usize) -> Option<Vec<Statement>> {
        self.nested(levels, block.span, |checker| {
            checker.scoped(block.span, |checker| {
                all(block.statements.iter().map(|statement| checker.statement(statement)))
            })
        })
    }

    pub(super) fn statement(&mut self, statement: &'a syntax::Statement) -> Option<Statement> {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Assign(target, _) if self.is_foreign_to_load(&target.name) => {
                let error = Diagnostic::error("E0205", "a load assigns only its own variables");
                self.fail(error.at(span, "not allowed here").help("declare one with `var`, at the start of its block"))
            }
            StatementKind::Var(variable) => {
                self.declare_in_scope(&variable.0.name, Role::Variable);
                let error = Diagnostic::error("E0205", "a load's variables come before its statements");
                self.fail(error.at(span, "this comes too late").help("move it to the start of the block"))
            }
            StatementKind::Emit(target) if self.scope.load.is_some() => {
                let Some((id, signal)) = self.emitted_by_load(&target.name) else {
                    return self.survey(&target.indices);
                };
                let indices = self.indices(id, None, target, &self.model.inputs[signal].axes.clone())?;
                Some(Statement::Emit { signal, indices })
            }
            StatementKind::Assign(target, value) => self.assign(target, value, span),
            StatementKind::Emit(target) => {
                let Some((id, Meaning::Output(signal))) = self.target(target, Role::Output) else {
                    return self.survey(&target.indices);
                };
                let indices = self.indices(id, None, target, &self.model.outputs[signal].axes.clone())?;
                Some(Statement::Emit { signal, indices })
            }
            StatementKind::Let(array, value) => {
                let value = self.named_value(array, value);
                let value = value.filter(|(_, _, axes)| self.count_elements(axes, array.name.span).is_some());
                let (fill, shape) = value.map(|(fill, ty, axes)| (fill, (ty, axes))).unzip();
                let local = self.bind(&array.name, Role::Let, shape)?;
                Some(Statement::Let(local, fill?))
            }
            StatementKind::If(arms, otherwise) => self.conditional(arms, otherwise.as_ref()),
            StatementKind::For(binders, body) => self.scoped(span, |checker| {
                let levels = binders.binders.len().min(MAX_AXES);
                let (binders, body) = (checker.binders(binders), checker.block(body, levels));
                Some(Statement::For(binders?, body?))
            }),
            StatementKind::On(_) => unreachable!("the grammar puts no transition into a model"),
        }
    }

    fn conditional(
        &mut self,
        arms: &'a [(syntax::Expr, syntax::Block)],
        otherwise: Option<&'a syntax::Block>,
    ) -> Option<Statement> {
        let checked = all(arms.iter().enumerate().map(|(level, (condition, block))| {
            let condition = self.nested(level, condition.span, |checker| checker.expect(condition, Type::Bool));
            condition.zip(self.block(block, level + 1))
        }));
        let last = otherwise.map_or(Some(Vec::new()), |block| self.block(block, arms.len()))?;
        checked?.into_iter().rfold(last, |rest, (condition, block)| vec![Statement::If(condition, block, rest)]).pop()
    }

    fn assign(&mut self, target: &'a Indexed, value: &'a syntax::Expr, span: Span) -> Option<Statement> {
        let Some((id, Meaning::Variable(variable))) = self.target(target, Role::Variable) else {
            self.expr(value);
            return self.survey(&target.indices);
        };
        let (ty, axes) = (self.model.variables[variable].domain.ty(), self.model.variables[variable].axes.clone());
        let indices = self.indices(id, self.own_instance(id, target.name.span), target, &axes);
        let value = self.expect(value, ty)?;
        Some(Statement::Assign { span, variable, indices: indices?, value })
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

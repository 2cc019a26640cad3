//! Uses of declared names: `x`, `x[i]`, `c[p].x` and calls of `def`s.

use super::expressions::Typed;
use super::names::{Meaning, suggest};
use super::places::Access;
use super::{Checker, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Domain, Expr, ExprKind, PROC, ProcessId, Type};
use crate::syntax::{self, Indexed};

/// `1 index`, `2 indices`.
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{} {}", if count == 0 { "no".to_owned() } else { count.to_string() }, if count == 1 { one } else { many })
}

impl<'a> Checker<'a> {
    pub(super) fn read(&mut self, read: &'a Indexed) -> Typed {
        let Some(id) = self.lookup(&read.name) else { return self.survey(&read.indices) };
        let instance = self.own_instance(id, read.name.span);
        self.read_declared(id, instance, read, read.span)
    }

    /// Checks the operands of something that has failed, for their own errors and references.
    pub(super) fn survey<T>(&mut self, operands: &'a [syntax::Expr]) -> Option<T> {
        operands.iter().for_each(|operand| _ = self.expr(operand));
        None
    }

    /// The leading index that a member has inside its own replicated process.
    pub(super) fn own_instance(&self, id: DeclarationId, span: Span) -> Option<Expr> {
        let ty = self.own_axis(self.declaration(id).parent)?.ty();
        Some(Expr { kind: ExprKind::Local(self.scope.own?, Vec::new()), ty, span })
    }

    /// Reads `a` or `c[p]` as a process: its declaration, its id and which instance.
    pub(super) fn instance(&mut self, written: &'a Indexed) -> Option<(DeclarationId, ProcessId, Option<Expr>)> {
        let id = self.lookup(&written.name)?;
        let declaration = self.declaration(id);
        if declaration.role != Role::Process {
            let error = Diagnostic::error(
                "E0204",
                format!("`{}` is {}, not a process", declaration.name, declaration.role.noun()),
            )
            .at(written.name.span, "the name of a `process` is needed here");
            let is_enum = declaration.role == Role::Enum;
            return self.fail(if is_enum {
                error.help("an enum member is written by its own name alone")
            } else {
                error
            });
        }
        let (process, _) = self.process(Some(id))?;
        let axes = self.own_axis(Some(id));
        Some((id, process, self.indices(id, None, written, axes.as_slice())?.pop()))
    }

    pub(super) fn member(&mut self, process: &'a Indexed, member: &'a Indexed, span: Span) -> Typed {
        let (parent, _, instance) = self.instance(process)?;
        let name = &member.name;
        let found = self.names.get(&(Some(parent), name.text.as_str())).copied();
        let Some(id) = found.filter(|&id| self.declaration(id).role != Role::Binder) else {
            if self.is_excused(name) {
                return None;
            }
            let error = Diagnostic::error("E0201", format!("`{}` has no member `{}`", process.name.text, name.text));
            return self.fail(suggest(
                error.at(name.span, "not declared"),
                name,
                self.names_under(Some(parent)).filter(|other| *other != name.text),
            ));
        };
        self.index.references.push((name.span, id));
        self.read_declared(id, instance, member, span)
    }

    fn read_declared(&mut self, id: DeclarationId, instance: Option<Expr>, read: &'a Indexed, span: Span) -> Typed {
        self.symbols[id].read = true;
        let (role, declared) = (self.declaration(id).role, self.declaration(id).span);
        match role {
            Role::Variable => self.access(Access::Variable(declared), span)?,
            Role::Init => self.access(Access::Init(declared), span)?,
            Role::Input => self.access(Access::Input, span)?,
            Role::Output => self.access(Access::Output, span)?,
            _ => {}
        }
        let Some(meaning) = self.resolve(id, read.name.span) else { return self.survey(&read.indices) };
        match meaning {
            Meaning::Literal(literal) => self.indices(id, None, read, &[]).map(|_| (literal.kind, literal.ty)),
            Meaning::Own(sort) => {
                let own = self.scope.own?;
                self.access_local(own, span).and(self.indices(id, None, read, &[]))?;
                Some((ExprKind::Local(own, Vec::new()), Type::Proc(sort)))
            }
            Meaning::Local(local) => {
                self.access_local(local, span)?;
                let (ty, axes) = (self.model.locals[local].ty, self.model.locals[local].axes.clone());
                Some((ExprKind::Local(local, self.indices(id, instance, read, &axes)?), ty))
            }
            Meaning::Variable(variable) => {
                let (ty, axes) =
                    (self.model.variables[variable].domain.ty(), self.model.variables[variable].axes.clone());
                Some((ExprKind::Variable(variable, self.indices(id, instance, read, &axes)?), ty))
            }
            Meaning::Input(signal) => {
                let axes = self.model.inputs[signal].axes.clone();
                Some((ExprKind::Input(signal, self.indices(id, None, read, &axes)?), Type::Bool))
            }
            Meaning::Output(signal) => {
                let axes = self.model.outputs[signal].axes.clone();
                Some((ExprKind::Output(signal, self.indices(id, None, read, &axes)?), Type::Bool))
            }
            Meaning::Def(..) if read.indices.is_empty() => self.call_def(id, instance, &[], span),
            Meaning::Def(..) | Meaning::Enum(_) | Meaning::Sort(_) | Meaning::Process(..) => {
                self.fail(self.not_a_value(id, read))
            }
        }
    }

    fn not_a_value(&self, id: DeclarationId, read: &Indexed) -> Diagnostic {
        let (name, role) = (&read.name.text, self.declaration(id).role);
        let (wanted, help) = match role {
            Role::Def => ("an array", format!("a `def` takes its arguments in parentheses: `{name}(...)`")),
            Role::Sort => {
                ("a value", format!("bind one of its elements, as in `x in {name}`, or name one: `{name}(1)`"))
            }
            Role::Enum => ("a value", "name one of its members".to_owned()),
            _ => ("a value", format!("read one of its members, as in `{}.name`", self.quote(read.span))),
        };
        Diagnostic::error("E0204", format!("`{name}` is {}, not {wanted}", role.noun())).at(read.span, "").help(help)
    }

    /// All indices of an array over `axes`, the instance first.
    pub(super) fn indices(
        &mut self,
        id: DeclarationId,
        instance: Option<Expr>,
        written: &'a Indexed,
        axes: &[Domain],
    ) -> Option<Vec<Expr>> {
        let axes = &axes[usize::from(instance.is_some())..];
        if written.indices.len() == axes.len() {
            return self.operands(instance, &written.indices, axes);
        }
        let (name, given) = (&written.name.text, counted(written.indices.len(), "index", "indices"));
        let error = Diagnostic::error("E0303", format!("`{name}` takes {}", counted(axes.len(), "index", "indices")))
            .at(written.span, format!("it has {given} here"))
            .also(self.declaration(id).span, format!("declared as `{name}{}`", self.show_axes(axes)));
        self.report(match (axes, written.indices.is_empty()) {
            ([Domain::Proc(PROC)], true) => error.help(format!("name one process, as in `{name}[p]`")),
            ([], _) if self.own_instance(id, written.span).is_some() => {
                let process = self.declaration(id).parent.map_or("", |process| &self.declaration(process).name);
                error.help(format!("`{name}` is this instance's own; another's is `{process}[p].{name}`"))
            }
            _ => error,
        });
        self.survey(&written.indices)
    }

    fn operands(
        &mut self,
        instance: Option<Expr>,
        written: &'a [syntax::Expr],
        domains: &[Domain],
    ) -> Option<Vec<Expr>> {
        let operands = written.iter().zip(domains).map(|(operand, domain)| self.expect(operand, domain.ty()));
        all(instance.map(Some).into_iter().chain(operands))
    }

    pub(super) fn call_def(
        &mut self,
        id: DeclarationId,
        instance: Option<Expr>,
        arguments: &'a [syntax::Expr],
        span: Span,
    ) -> Typed {
        self.symbols[id].read = true;
        let Some(Meaning::Def(def, summary)) = self.resolve(id, span) else { return self.survey(arguments) };
        self.access_through(&summary.reads, span)?;
        self.reach(summary.height, span)?;
        if let Some(Expr { kind: ExprKind::Local(own, _), .. }) = &instance {
            self.access_local(*own, span)?;
        }
        let parameters = &self.model.defs[def].parameters[usize::from(instance.is_some())..];
        let domains: Vec<_> = parameters.iter().map(|&(_, domain)| domain).collect();
        if domains.len() != arguments.len() {
            let declaration = self.declaration(id);
            let message = format!("`{}` takes {}", declaration.name, counted(domains.len(), "argument", "arguments"));
            let error = Diagnostic::error("E0303", message)
                .at(span, format!("it has {} here", counted(arguments.len(), "argument", "arguments")))
                .also(declaration.span, "declared here");
            return self.fail(error);
        }
        let arguments = self.operands(instance, arguments, &domains)?;
        Some((ExprKind::Call(def, arguments), self.model.defs[def].body.ty))
    }
}

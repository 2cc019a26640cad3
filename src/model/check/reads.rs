//! Uses of declared names: `x`, `x[i]` and `c[p].x`.

use super::names::{Meaning, Named, Owner, among, suggest};
use super::places::{Access, Place};
use super::sharing::mentions;
use super::values::{Form, Value};
use super::{Checker, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{Declaration, DeclarationId, Role};
use crate::model::{Domain, Expr, ExprKind, PROC, ProcessId, Type};
use crate::syntax::{self, Indexed};

/// `1 index`, `2 indices`.
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{} {}", if count == 0 { "no".to_owned() } else { count.to_string() }, if count == 1 { one } else { many })
}

impl<'a> Checker<'a> {
    pub(super) fn read(&mut self, read: &'a Indexed) -> Option<Value> {
        let Some(id) = self.lookup(&read.name) else { return self.survey(&read.indices) };
        let instance = self.own_instance(id, read.name.span);
        self.read_declared(id, instance, read, read.span)
    }

    /// Checks the operands of something that has failed, for their own errors and references.
    pub(super) fn survey<T>(&mut self, operands: &'a [syntax::Expr]) -> Option<T> {
        for operand in operands {
            let name = super::shapes::plain_name(operand).and_then(|name| self.find(&name.text));
            if matches!(operand.kind, syntax::ExprKind::Type(_))
                || name.is_some_and(|id| super::shapes::is_type(self.declaration(id).role))
            {
                self.named_shape(operand);
            } else {
                self.value(operand);
            }
        }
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
            return self.fail(match declaration.role {
                Role::Enum => error.help("an enum member is written by its own name alone"),
                Role::Component => error.help(format!("make one from it: `process name = {}(...);`", declaration.name)),
                _ => error,
            });
        }
        let (process, _) = self.process(Some(id))?;
        let axes = self.own_axis(Some(id));
        Some((id, process, self.indices(id, None, written, axes.as_slice())?.pop()))
    }

    pub(super) fn member(&mut self, whole: &'a syntax::Expr, member: &'a Indexed, span: Span) -> Option<Value> {
        let has_no_value = |id| matches!(self.declaration(id).role, Role::Process | Role::Enum | Role::Component);
        let process = match &whole.kind {
            syntax::ExprKind::Read(read) if self.find(&read.name.text).is_some_and(has_no_value) => read,
            _ => return self.value(whole).and_then(|whole| self.field(whole, member)),
        };
        let (parent, _, instance) = self.instance(process)?;
        let name = &member.name;
        let found = self.names.get(&(Owner::Process(parent), name.text.as_str())).copied();
        let Some(id) = found.filter(|&id| self.declaration(id).role != Role::Binder) else {
            if self.is_excused(name) {
                return None;
            }
            let error = Diagnostic::error("E0201", format!("`{}` has no member `{}`", process.name.text, name.text));
            let members = || self.names_of(Owner::Process(parent)).filter(|other| *other != name.text);
            let is_result =
                |member: &&str| self.declaration(self.names[&(Owner::Process(parent), *member)]).role == Role::Def;
            let results = members().filter(is_result).filter(|_| self.instances.contains_key(&parent));
            let error = among(error.at(name.span, "not declared"), "its results are", results);
            return self.fail(suggest(error, name, members()));
        };
        self.index.references.push((name.span, id));
        self.read_declared(id, instance, member, span)
    }

    fn read_declared(
        &mut self,
        id: DeclarationId,
        instance: Option<Expr>,
        read: &'a Indexed,
        span: Span,
    ) -> Option<Value> {
        self.symbols[id].read = true;
        match self.declaration(id).role {
            Role::Variable => self.access(Access::Variable(self.rank(id)), span)?,
            Role::Init => self.access(Access::Init(self.rank(id)), span)?,
            Role::Input => self.access(Access::Input, span)?,
            Role::Output => self.access(Access::Output, span)?,
            _ => {}
        }
        let Some(meaning) = self.resolve(id, read.name.span) else { return self.survey(&read.indices) };
        match meaning {
            Meaning::Literal(literal) => self.indices(id, None, read, &[]).map(|_| literal.into()),
            Meaning::Own(sort) => {
                let own = self.scope.own?;
                self.access_local(own, span).and(self.indices(id, None, read, &[]))?;
                Some(Expr { kind: ExprKind::Local(own, Vec::new()), ty: Type::Proc(sort), span }.into())
            }
            Meaning::Local(local) => {
                self.access_local(local, span)?;
                let (ty, axes) = (self.model.locals[local].ty, self.model.locals[local].axes.clone());
                let element = |_: &mut Self, indices| Expr { kind: ExprKind::Local(local, indices), ty, span }.into();
                self.array(id, instance, read, (&axes, false), element)
            }
            Meaning::Variable(first) => {
                let variable = &self.model.variables[first];
                let (axes, has_parts) = (variable.axes.clone(), variable.part.is_some());
                self.array(id, instance, read, (&axes, has_parts), |checker, indices| {
                    checker.read_variable(first, indices, span)
                })
            }
            Meaning::Signal(port) => {
                let axes = self.signal_axes(port).0;
                self.array(id, None, read, (&axes, false), |checker, indices| checker.read_signal(port, indices, span))
            }
            Meaning::Value(named) => self.read_named(id, &named, instance, read, span),
            Meaning::Def(..) if read.indices.is_empty() => self.call_def(id, instance, &[], span),
            Meaning::Template if read.indices.is_empty() || !self.symbols[id].callable => {
                let value = self.call_def(id, instance, &[], span)?;
                self.indexed(value, read, 0)
            }
            Meaning::Def(..)
            | Meaning::Template
            | Meaning::Enum(_)
            | Meaning::Sort(_)
            | Meaning::Type(_)
            | Meaning::Component
            | Meaning::Process(..) => self.fail(self.not_a_value(id, read)),
        }
    }

    /// An element of a declared array, or with no index the whole of it. One with parts may take more indices.
    fn array(
        &mut self,
        id: DeclarationId,
        instance: Option<Expr>,
        read: &'a Indexed,
        (axes, has_parts): (&[Domain], bool),
        element: impl FnOnce(&mut Self, Vec<Expr>) -> Value,
    ) -> Option<Value> {
        let own_axes = &axes[usize::from(instance.is_some())..];
        if read.indices.is_empty() && !own_axes.is_empty() {
            let (instance, over) =
                (instance.map(|instance| self.pin(instance)), self.index_locals(own_axes, read.span));
            let indices = instance.into_iter().chain(self.read_axes(&over)).collect();
            return Some(named(element(self, indices).over(over), id));
        }
        let indices = match has_parts && read.indices.len() > own_axes.len() {
            true => self.operands(instance, &read.indices[..own_axes.len()], own_axes)?,
            false => self.indices(id, instance, read, axes)?,
        };
        let value = element(self, indices);
        self.indexed(value, read, own_axes.len())
    }

    fn read_named(
        &mut self,
        id: DeclarationId,
        name: &Named,
        instance: Option<Expr>,
        read: &'a Indexed,
        span: Span,
    ) -> Option<Value> {
        if let Some(summary) = &name.summary {
            self.access_through(&summary.reads, span)?;
            self.reach(summary.height, span)?;
        }
        name.local.map_or(Some(()), |local| self.access_local(local, span))?;
        if name.is_argument && self.scope.position.place == Place::Past && !matches!(name.value.form, Form::Array(_)) {
            let error =
                Diagnostic::error("E1001", format!("`past` cannot tell which values `{}` takes", read.name.text));
            return self.fail(match name.value.form {
                Form::Scalar(_) => {
                    error.at(span, "it is not known to be a small integer").help("put the value within the `past`")
                }
                _ => error.at(span, "this has parts").help("name the part with a `let` first, and read that here"),
            });
        }
        let mut value = Value { span, ..self.copy_value(&name.value)? };
        if let (Some(own), Some(instance)) = (name.own, instance) {
            if let (ExprKind::Local(local, _), true) = (&instance.kind, value.any(|expr| mentions(expr, own.0))) {
                self.access_local(*local, span)?;
            }
            value = self.apply(value, own, instance, read)?;
        }
        self.indexed(named(value, id), read, 0)
    }

    fn not_a_value(&self, id: DeclarationId, read: &Indexed) -> Diagnostic {
        let (name, role) = (&read.name.text, self.declaration(id).role);
        let (wanted, help) = match role {
            Role::Def => ("an array", format!("a `def` takes its arguments in parentheses: `{name}(...)`")),
            Role::Sort => {
                ("a value", format!("bind one of its elements, as in `x in {name}`, or name one: `{name}(1)`"))
            }
            Role::Enum => ("a value", "name one of its members".to_owned()),
            Role::Type => ("a value", format!("declare something of this type, as in `var x: {name} = ...;`")),
            Role::Record => ("a value", format!("build one, as in `{name}(field: value)`")),
            Role::Component => ("a value", format!("make a process from it: `process name = {name}(...);`")),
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
        self.report(self.wrong_indices(id, written.span, written.indices.len(), axes));
        self.survey(&written.indices)
    }

    pub(super) fn wrong_indices(&self, id: DeclarationId, span: Span, given: usize, axes: &[Domain]) -> Diagnostic {
        let (name, found) = (&self.declaration(id).name, counted(given, "index", "indices"));
        let error = Diagnostic::error("E0303", format!("`{name}` takes {}", counted(axes.len(), "index", "indices")))
            .at(span, format!("it has {found} here"))
            .also(self.declaration(id).span, format!("declared as `{name}{}`", self.show_axes(axes)));
        let Declaration { role, detail, .. } = self.declaration(id);
        let carries_value = matches!(role, Role::Input | Role::Output) && detail.contains(": ");
        match (axes, given) {
            ([Domain::Proc(PROC)], 0) => error.help(format!("name one process, as in `{name}[p]`")),
            _ if given == axes.len() + 1 && carries_value => error.help(format!(
                "it carries a value, which is compared: `{name}{} == ...`",
                if given > 1 { "[...]" } else { "" }
            )),
            ([.., last], 1..) if given < axes.len() => error
                .help(format!("for a part of it, make an array: `[x in {}: {name}[..., x]]`", self.show_domain(*last))),
            ([], _) if self.own_instance(id, span).is_some() => {
                let process = self.declaration(id).parent.map_or("", |process| &self.declaration(process).name);
                error.help(format!("`{name}` is this instance's own; another's is `{process}[p].{name}`"))
            }
            _ => error,
        }
    }

    pub(super) fn operands(
        &mut self,
        instance: Option<Expr>,
        written: &'a [syntax::Expr],
        domains: &[Domain],
    ) -> Option<Vec<Expr>> {
        let operands = written.iter().zip(domains).map(|(operand, domain)| self.expect(operand, domain.ty()));
        all(instance.map(Some).into_iter().chain(operands))
    }
}

/// Lets a message about an array name its declaration.
fn named(mut value: Value, id: DeclarationId) -> Value {
    if let Form::Array(array) = &mut value.form {
        array.declaration = Some(id);
    }
    value
}

//! `def`s. One that takes and gives scalars and draws nothing is checked once. Any other is a *template*, whose body
//! is checked again at each use, with the arguments in the place of its parameters.

use std::rc::Rc;

use super::names::{Meaning, Named, State, Summary, Written};
use super::places::Place;
use super::shapes::{is_type, plain_name};
use super::values::{Array, Form, Value, both, domains, number};
use super::{Checker, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Aggregate, Binders, Domain, Expr, ExprKind, LocalId, PROC, Shape, Type};
use crate::syntax::{self, DomainKind, Parameter};

/// What checking a body again counts towards the limit on expansion, beside its length.
const COST_OF_A_USE: usize = 16;

pub enum Argument {
    Type(Shape, Span),
    Constant(Expr),
    Value(Value),
    /// For a trial.
    Any,
}

/// A name that waits to be replaced in a result.
enum Binding {
    Scalar(LocalId, Expr),
    /// Only what is left of it to check.
    Structure(Option<Expr>),
}

/// Each with how much had been hoisted before what follows it.
type Bindings = Vec<(Binding, usize)>;

impl<'a> Checker<'a> {
    /// In the scope of their declaration.
    pub(super) fn parameter_roles(&self, parameters: &[Parameter]) -> Vec<Role> {
        let role = |(position, parameter): (usize, &Parameter)| {
            let Some(domain) = &parameter.domain else { return Role::Constant };
            let DomainKind::Named(written) = &domain.kind else { return Role::Parameter };
            let word = plain_name(written).map_or("", |name| name.text.as_str());
            let is_declared = self.find(word).is_some_and(|id| is_type(self.declaration(id).role))
                || parameters[..position].iter().any(|earlier| earlier.array.name.text == word);
            match word {
                "sort" if !is_declared => Role::Sort,
                "type" if !is_declared => Role::Type,
                _ => Role::Parameter,
            }
        };
        parameters.iter().enumerate().map(role).collect()
    }

    /// The parameters as they are written, for an editor.
    pub(super) fn show_parameters(&self, parameters: &[Parameter]) -> String {
        let show = |Parameter { array, domain }: &Parameter| match domain {
            Some(domain) => self.quote(array.name.span.to(domain.span)).to_owned(),
            None => format!("{}: const", array.name.text),
        };
        format!("({})", parameters.iter().map(show).collect::<Vec<_>>().join(", "))
    }

    pub(super) fn summary(&self) -> Rc<Summary> {
        Rc::new(Summary { reads: self.scope.reads.clone(), height: self.scope.deepest.saturating_sub(self.depth) })
    }

    /// What a name means that stands for this value, in each instance of the current process.
    pub(super) fn name_for(&mut self, id: DeclarationId, own: Option<LocalId>, mut value: Value) -> Meaning {
        if self.scope.draw.is_some() {
            return Meaning::Template;
        }
        self.index.declarations[id].detail = self.show_value(&value);
        value.each_expr_mut(&mut |expr| self.share(expr));
        let own = own.zip(self.own_axis(self.scope.process));
        Meaning::Value(Named { own, summary: Some(self.summary()), ..Named::plain(value) }.into())
    }

    pub(super) fn def(
        &mut self,
        id: DeclarationId,
        written: &'a [Parameter],
        body: &'a syntax::Expr,
    ) -> Option<Meaning> {
        self.limit_axes(written.iter().map(|parameter| parameter.array.name.span))?;
        if !written.is_empty() {
            self.index.declarations[id].detail = self.show_parameters(written);
        }
        let is_plain =
            |(parameter, role): (&Parameter, Role)| role == Role::Parameter && parameter.array.axes.is_empty();
        if !written.iter().zip(self.parameter_roles(written)).all(is_plain) {
            return Some(Meaning::Template);
        }
        let (own, mut has_structure) = (self.bind_own(), false);
        let (parameters, value) = self.scoped(body.span, |checker| {
            let parameters = all(written.iter().map(|parameter| {
                let shape = checker.shape(parameter.domain.as_ref()?);
                let domain = if let Some(Shape::Scalar(domain, _)) = shape { Some(domain) } else { None };
                has_structure |= shape.is_some() && domain.is_none();
                let local = checker.bind_to(&parameter.array.name, Role::Parameter, domain)?;
                checker.note_parameter(local, &shape?);
                Some((local, domain?))
            }));
            (parameters, (!has_structure).then(|| checker.in_place(Place::Def, |checker| checker.value(body))))
        });
        let Some(value) = value else { return Some(Meaning::Template) };
        let (mut parameters, value) = (parameters?, value?);
        self.symbols[id].is_checked = true;
        let body = match value.form {
            Form::Scalar(body) if self.scope.draw.is_none() => body,
            _ if written.is_empty() => return Some(self.name_for(id, own, value)),
            _ => return Some(Meaning::Template),
        };
        let show = |&(local, domain): &(LocalId, Domain)| {
            format!("{}: {}", self.model.locals[local].name, self.show_domain(domain))
        };
        let list = parameters.iter().map(show).collect::<Vec<_>>().join(", ");
        let list = if list.is_empty() { list } else { format!("({list})") };
        self.index.declarations[id].detail = format!("{list}: {}", self.show_type(body.ty));
        parameters.splice(..0, own.zip(self.own_axis(self.scope.process)));
        Some(Meaning::Def(self.add_def(parameters, body), self.summary()))
    }

    pub(super) fn match_arguments(&mut self, id: DeclarationId, wanted: usize, given: usize, span: Span) -> Option<()> {
        if wanted == given {
            return Some(());
        }
        let [wanted, given] = [wanted, given].map(|count| super::reads::counted(count, "argument", "arguments"));
        let declaration = self.declaration(id);
        let error = Diagnostic::error("E0303", format!("`{}` takes {wanted}", declaration.name))
            .at(span, format!("it has {given} here"))
            .also(declaration.span, "declared here");
        self.fail(match declaration.role == Role::Component || declaration.span.file != span.file {
            true => error.help(format!("the form is `{}{}`", declaration.name, declaration.detail)),
            false => error,
        })
    }

    pub(super) fn call_def(
        &mut self,
        id: DeclarationId,
        instance: Option<Expr>,
        arguments: &'a [syntax::Expr],
        span: Span,
    ) -> Option<Value> {
        self.symbols[id].read = true;
        let Some(meaning) = self.resolve(id, span) else { return self.survey(arguments) };
        if let Meaning::Def(_, summary) = &meaning {
            self.access_through(&summary.reads, span)?;
            self.reach(summary.height, span)?;
        }
        if let Some(Expr { kind: ExprKind::Local(own, _), .. }) = &instance {
            self.access_local(*own, span)?;
        }
        let Meaning::Def(def, _) = meaning else { return self.call_template(id, instance, arguments, span) };
        let domains = domains(&self.model.defs[def].parameters[usize::from(instance.is_some())..]);
        self.match_arguments(id, domains.len(), arguments.len(), span)?;
        let arguments = self.operands(instance, arguments, &domains)?;
        if self.declaration(id).span.file != span.file {
            self.note_use(id, span);
        }
        Some(Expr { kind: ExprKind::Call(def, arguments), ty: self.model.defs[def].body.ty, span }.into())
    }

    /// The member of a component is used where its process is declared.
    fn note_use(&mut self, id: DeclarationId, span: Span) {
        let is_member = self.declaration(id).parent.is_some_and(|process| self.instances.contains_key(&process));
        if let (Some(Written::Def(_, body)), false) = (self.symbols[id].text, is_member) {
            self.expansions.uses.insert((body.span, span));
        }
    }

    fn parameters_of(&self, id: DeclarationId) -> &'a [Parameter] {
        if let Some(Written::Def(parameters, _)) = self.symbols[id].text { parameters } else { &[] }
    }

    /// In the scope of the use.
    pub(super) fn argument(&mut self, role: Role, written: &'a syntax::Expr) -> Option<Argument> {
        Some(match role {
            Role::Sort if self.is_count(written) => {
                let error = Diagnostic::error("E0307", "expected a sort, found a number").at(written.span, "");
                return self.fail(error.help("write `proc`, or declare one, as in `sort Bank = 4;`"));
            }
            Role::Sort | Role::Type => Argument::Type(self.named_shape(written)?, written.span),
            Role::Constant => {
                let formula = self.constant_expr(written)?;
                let literal = self.evaluate(&formula)?;
                Argument::Constant(Expr { kind: self.varying_or(&formula, literal), ..formula })
            }
            _ => Argument::Value(self.value(written)?),
        })
    }

    fn is_count(&self, written: &syntax::Expr) -> bool {
        let declared = plain_name(written).and_then(|name| self.find(&name.text));
        matches!(written.kind, syntax::ExprKind::Number(_))
            || declared.is_some_and(|id| self.declaration(id).role == Role::Constant)
    }

    fn call_template(
        &mut self,
        id: DeclarationId,
        instance: Option<Expr>,
        written: &'a [syntax::Expr],
        span: Span,
    ) -> Option<Value> {
        let parameters = self.parameters_of(id);
        self.match_arguments(id, parameters.len(), written.len(), span)?;
        let roles = self.within(self.scope_of(id), |checker| checker.parameter_roles(parameters));
        let arguments = all(roles.into_iter().zip(written).map(|(role, written)| self.argument(role, written)))?;
        self.expand(id, instance, arguments, span)
    }

    /// Checks a template that nothing uses, for its names.
    pub(super) fn try_template(&mut self, id: DeclarationId) {
        let arguments = self.parameters_of(id).iter().map(|_| Argument::Any).collect();
        self.in_place(Place::Def, |checker| checker.expand(id, None, arguments, checker.declaration(id).span));
    }

    fn expand(
        &mut self,
        id: DeclarationId,
        instance: Option<Expr>,
        arguments: Vec<Argument>,
        span: Span,
    ) -> Option<Value> {
        if self.resolving.iter().any(|step| step.0 == id) {
            return self.fail(self.cycle(id, span));
        }
        let mut scope = self.scope_of(id);
        scope
            .uses
            .splice(..0, self.scope.uses.last_chunk::<2>().map_or(&self.scope.uses[..], |last| last).iter().copied());
        scope.uses.push(span);
        (scope.hoisted, scope.repeats) = (std::mem::take(&mut self.scope.hoisted), self.scope.repeats.clone());
        let outer = std::mem::replace(&mut self.scope, scope);
        self.resolving.push((id, span));
        let value = self.in_place(Place::Def, |checker| checker.template_body(id, instance, arguments, span));
        self.resolving.pop();
        let inner = std::mem::replace(&mut self.scope, outer);
        (self.scope.hoisted, self.scope.deepest) = (inner.hoisted, self.scope.deepest.max(inner.deepest));
        let value = value?;
        self.access_through(&inner.reads, span)?;
        if let Some(draw) = inner.draw {
            self.permit_draw_through(span, Some(draw))?;
        }
        Some(value)
    }

    fn template_body(
        &mut self,
        id: DeclarationId,
        instance: Option<Expr>,
        arguments: Vec<Argument>,
        span: Span,
    ) -> Option<Value> {
        self.symbols[id].is_checked = true;
        let mut bindings = Bindings::new();
        if let (Some(own), Some(axis), Some(instance)) = (self.bind_own(), self.own_axis(self.scope.process), instance)
        {
            let instance = self.narrowed(instance, &Shape::Scalar(axis, None), ("", span));
            bindings.push((Binding::Scalar(own, instance), self.scope.hoisted.len()));
        }
        let result = match self.symbols[id].text? {
            Written::Def(parameters, body) => {
                self.charge(COST_OF_A_USE + body.span.range().len() / 4, span).then_some(())?;
                self.note_use(id, span);
                self.scoped(body.span, |checker| {
                    let given = parameters.iter().zip(checker.parameter_roles(parameters)).zip(arguments);
                    let bound = all(given.map(|((parameter, role), argument)| {
                        let id = checker.declare_in_scope(&parameter.array.name, role);
                        let meaning = match role {
                            Role::Parameter => {
                                let value = checker.given(parameter, argument).map(|value| checker.whole(value));
                                value.map(|value| checker.name(id, value, &mut bindings))
                            }
                            _ => checker.fixed(id, parameter, argument),
                        };
                        checker.symbols[id].state = State::Known(meaning?);
                        Some(())
                    }));
                    bound.and(checker.value(body))
                })?
            }
            Written::Argument(parameter, written) => self.component_argument(parameter, written)?,
            _ => unreachable!("nothing else is a template"),
        };
        let mut result = self.put_in(bindings, result)?;
        if self.declaration(id).span.file != span.file || matches!(result.form, Form::Scalar(_)) {
            result.each_expr_mut(&mut |expr| self.mark_use(expr));
        }
        Some(result)
    }

    /// What a `sort`, `type` or `const` parameter means.
    pub(super) fn fixed(&mut self, id: DeclarationId, parameter: &Parameter, argument: Argument) -> Option<Meaning> {
        let (name, role) = (&parameter.array.name, self.declaration(id).role);
        if let Some(axis) = parameter.array.axes.first() {
            let error = Diagnostic::error("E0307", format!("{} as a parameter has no axes", role.noun()));
            return self.fail(error.at(axis.domain.span, "").help("an array has a type, as in `weight[S]: 1..9`"));
        }
        Some(match (argument, role) {
            (Argument::Type(shape, span), Role::Sort) if !matches!(shape, Shape::Scalar(Domain::Proc(_), _)) => {
                let error = Diagnostic::error("E0307", format!("expected a sort, found `{}`", self.show_shape(&shape)))
                    .at(span, "this is not a sort")
                    .also(name.span, "for this parameter");
                return self.fail(error.help("write `proc`, or declare one, as in `sort Bank = 4;`"));
            }
            (Argument::Type(shape, _), _) => Meaning::Type(shape),
            (Argument::Constant(value), _) => Meaning::Literal(value),
            (_, Role::Sort) => Meaning::Type(Shape::Scalar(Domain::Proc(PROC), None)),
            (_, Role::Type) => Meaning::Type(Shape::Scalar(Domain::Range(0, 1), None)),
            _ => Meaning::Literal(number(2, name.span)),
        })
    }

    /// The argument as a value of the parameter's type.
    pub(super) fn given(&mut self, parameter: &'a Parameter, argument: Argument) -> Option<Value> {
        let name = &parameter.array.name;
        if let Some(axis) = parameter.array.axes.iter().find_map(|axis| axis.name.as_ref()) {
            let error = Diagnostic::error("E0307", "a parameter's axes have no names");
            self.report(error.at(axis.span, "nothing can read this").help("write only the domain, as in `asks[S]`"));
        }
        let (axes, shape) = (self.axes(&parameter.array), self.shape(parameter.domain.as_ref()?));
        let (axes, shape) = (self.index_locals(&axes?, name.span), shape?);
        let Argument::Value(value) = argument else {
            return Some(Value::new(self.blank(&shape, name.span), name.span).over(axes));
        };
        let (errors, text) = (self.errors.len(), self.quote(value.span));
        let remedy = match (&value.form, &axes[..]) {
            (Form::Array(array), [(_, axis)]) if array.declaration.is_some() && domains(&array.axes) == [*axis] => {
                Some(format!("compute each element, as in `[x in {}: ... {text}[x] ...]`", self.show_domain(*axis)))
            }
            _ => None,
        };
        let element =
            self.element_over(value, &axes).and_then(|element| self.convert(element, &shape, (&name.text, name.span)));
        if let Some(error) = self.errors.get_mut(errors) {
            *error =
                remedy.into_iter().fold(error.clone(), Diagnostic::help_instead).also(name.span, "for this parameter");
        }
        Some(element?.over(axes))
    }

    /// A number that no `def` could take as an argument, and that can be the result of one instead.
    fn is_unbounded(&mut self, expr: &Expr) -> bool {
        expr.ty == Type::Number
            && !expr.is_literal()
            && self.facts.bounds(&self.model, expr).is_none()
            && self.can_close(expr)
    }

    /// Lets a parameter or a `let` stand for a value, until [`Checker::put_in`] has the result.
    fn name(&mut self, id: DeclarationId, mut value: Value, bindings: &mut Bindings) -> Meaning {
        let detail = self.show_value(&value);
        if let Form::Scalar(expr) = &mut value.form
            && self.is_unbounded(expr)
        {
            self.share(expr);
            value.check = both(value.check, self.forced(expr));
        }
        let meaning = if let Form::Scalar(expr) = &value.form
            && !self.is_unbounded(expr)
        {
            let expr = self.only_if(value.check, expr.clone());
            let local = self.add_local(id, expr.ty, Vec::new());
            self.facts.note_value(&self.model, local, &expr);
            bindings.push((Binding::Scalar(local, expr), self.scope.hoisted.len()));
            Meaning::Local(local)
        } else {
            bindings.push((Binding::Structure(value.check.take()), self.scope.hoisted.len()));
            value.each_expr_mut(&mut |expr| self.share(expr));
            let local = Some(self.add_local(id, Type::Bool, Vec::new()));
            Meaning::Value(Named { local, is_argument: true, ..Named::plain(value) }.into())
        };
        self.index.declarations[id].detail = detail;
        meaning
    }

    fn put_in(&mut self, bindings: Bindings, mut result: Value) -> Option<Value> {
        for (binding, mark) in bindings.into_iter().rev() {
            result = match binding {
                Binding::Scalar(local, value) => self.let_in(local, value, mark, result)?,
                Binding::Structure(check) => result.after(check),
            };
        }
        Some(result)
    }

    /// `{ let ...; result }`
    pub(super) fn lets(
        &mut self,
        lets: &'a [(syntax::Array, syntax::Expr)],
        result: &'a syntax::Expr,
        span: Span,
    ) -> Option<Value> {
        self.nested(lets.len(), span, |checker| {
            checker.scoped(span, |checker| {
                let mut bindings = Bindings::new();
                let named = all(lets.iter().map(|(array, value)| checker.let_in_def(array, value, &mut bindings)));
                let result = named.and(checker.value(result))?;
                checker.put_in(bindings, result)
            })
        })
    }

    fn let_in_def(&mut self, array: &'a syntax::Array, value: &'a syntax::Expr, bindings: &mut Bindings) -> Option<()> {
        let mark = self.scope.hoisted.len();
        let filling = self.named_value(array, value);
        let (id, mut filling) = (self.declare_in_scope(&array.name, Role::Let), filling?);
        let has_drawn =
            filling.element.as_mut().is_none_or(|element| element.any(Expr::draws)) || self.scope.hoisted.len() > mark;
        let value = if has_drawn && !filling.axes.is_empty() {
            if filling.element.is_none() {
                self.permit_draw(value.span)?;
            }
            let (locals, value) = self.keep(id, &self.scope.repeats.clone(), filling)?;
            self.scope.hoisted.extend(locals);
            value
        } else {
            self.whole(filling.element?.over(filling.axes))
        };
        self.symbols[id].state = State::Known(self.name(id, value, bindings));
        Some(())
    }

    /// A `let` and an argument are evaluated at every index, whether or not that is read.
    fn whole(&mut self, value: Value) -> Value {
        let Form::Array(array) = &value.form else { return value };
        let Array { axes, element, .. } = &**array;
        let own = if let Form::Scalar(expr) = &element.form { self.forced(expr) } else { None };
        let Some(mut check) = both(element.check.clone(), own) else { return value };
        let over = self.index_locals(&domains(axes), element.span);
        for (&(old, _), &(new, _)) in axes.iter().zip(&over) {
            self.substitute(&mut check, old, &self.model.read_local(new));
        }
        let all = ExprKind::Aggregate(Aggregate::Forall, Binders::over(over), Box::new(check));
        let mut check = Expr::condition(all, element.span);
        self.share(&mut check);
        value.after(Some(check))
    }
}

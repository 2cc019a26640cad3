//! Keeping values: variables, `let`s and `init`s. One with structure is kept as one of them for each of its parts.

use std::sync::Arc;

use super::conversions::Target;
use super::names::{Meaning, Named};
use super::places::Place;
use super::sharing::Hoisted;
use super::values::{Axes, Form, Value, both, domains, first_value};
use super::{Checker, MAX_AXES};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{DeclarationId, Role};
use crate::model::{
    Binders, Compare, Compound, Domain, Expr, ExprKind, Fill, LocalId, Origin, Part, Shape, Statement, Type, Variable,
    VariableId,
};
use crate::syntax;

/// The right side of a declaration.
pub struct Filling {
    pub axes: Axes,
    /// The locals of those axes that something may read.
    names: Vec<Option<LocalId>>,
    /// `None` for a `shuffle()`.
    pub element: Option<Value>,
    span: Span,
}

/// One part of a value that is to be kept.
struct Piece {
    /// The positions in the queues that it lies in.
    axes: Axes,
    is_in_use: Option<Expr>,
    value: Expr,
}

/// One variable of those that keep a shape.
struct Slot {
    name: String,
    span: Span,
    axes: Vec<Domain>,
    shape: Shape,
}

/// `flags` is the span for what has no name in the text, and `may_be_unused` is true within a queue or an optional.
fn add_slots(slot: Slot, flags: Span, may_be_unused: bool, slots: &mut Vec<Slot>) {
    let flag = |suffix: &str, domain| Slot {
        name: format!("{}.{suffix}", slot.name),
        span: flags,
        axes: slot.axes.clone(),
        shape: Shape::Scalar(domain, None),
    };
    match slot.shape.clone() {
        Shape::Scalar(Domain::Proc(_), _) if may_be_unused => slots.push(Slot { shape: slot.shape.optional(), ..slot }),
        Shape::Scalar(..) => slots.push(slot),
        Shape::Optional(inner) => {
            slots.push(flag("is_some", Domain::Bool));
            add_slots(Slot { shape: *inner, ..slot }, flags, true, slots);
        }
        Shape::Queue(size, inner) => {
            slots.push(flag("len", Domain::Range(0, size)));
            let axes = [&slot.axes[..], &[Domain::Range(0, size - 1)]].concat();
            add_slots(Slot { axes, shape: *inner, ..slot }, flags, true, slots);
        }
        Shape::Record(record) => {
            for field in &record.fields {
                let (name, axes) = (format!("{}.{}", slot.name, field.name), slot.axes.clone());
                add_slots(
                    Slot { name, span: field.span, axes, shape: field.shape.clone() },
                    flags,
                    may_be_unused,
                    slots,
                );
            }
        }
    }
}

fn queue_depth(shape: &Shape) -> usize {
    match shape {
        Shape::Queue(_, inner) => 1 + queue_depth(inner),
        Shape::Optional(inner) => queue_depth(inner),
        Shape::Scalar(..) | Shape::Record(_) => 0,
    }
}

fn list_depth(form: &Form) -> usize {
    match form {
        Form::List(entries) => 1 + entries.iter().map(|entry| list_depth(&entry.form)).max().unwrap_or(0),
        Form::Either(_, sides) => list_depth(&sides[0].form).max(list_depth(&sides[1].form)),
        Form::Queue(queue) => 1 + queue_depth(&queue.shape),
        Form::Array(array) => array.axes.len() + list_depth(&array.element.form),
        Form::Optional(_, inner) => list_depth(inner),
        Form::Scalar(_) | Form::Record(..) => 0,
    }
}

/// Whether the value is a whole array of this shape, and not what each element gets.
fn is_whole_array(form: &Form, shape: Option<&Shape>) -> bool {
    matches!(form, Form::Array(_)) || form.is_list() && list_depth(form) > shape.map_or(0, queue_depth)
}

impl<'a> Checker<'a> {
    /// Makes each part of the form what `read` gives for its position among the parts and its indices.
    fn read_parts(&self, form: &mut Form, indices: &[Expr], next: &mut usize, read: &dyn Fn(usize, Vec<Expr>) -> Expr) {
        let mut part = |expr: &mut Expr| (*expr, *next) = (read(*next, indices.to_vec()), *next + 1);
        match form {
            Form::Scalar(expr) => part(expr),
            Form::Optional(is_present, inner) => {
                part(is_present);
                self.read_parts(inner, indices, next, read);
            }
            Form::Record(_, fields) => fields.iter_mut().for_each(|field| self.read_parts(field, indices, next, read)),
            Form::Queue(queue) => {
                part(&mut queue.length);
                let indices = [indices, &[self.model.read_local(queue.position)]].concat();
                self.read_parts(&mut queue.element, &indices, next, read);
            }
            Form::Array(_) | Form::List(_) | Form::Either(..) => unreachable!("these are not kept"),
        }
    }

    fn add_pieces(&mut self, form: &Form, axes: &Axes, is_in_use: Option<&Expr>, pieces: &mut Vec<Piece>) {
        let mut add = |checker: &mut Self, value: &Expr| {
            let is_in_use = is_in_use.map(|condition| checker.copy(condition));
            pieces.push(Piece { axes: axes.clone(), is_in_use, value: value.clone() });
        };
        match form {
            Form::Scalar(expr) => add(self, expr),
            Form::Optional(is_present, inner) => {
                add(self, is_present);
                self.add_pieces(inner, axes, both(is_in_use.cloned(), Some(is_present.clone())).as_ref(), pieces);
            }
            Form::Record(_, fields) => fields.iter().for_each(|field| self.add_pieces(field, axes, is_in_use, pieces)),
            Form::Queue(queue) => {
                add(self, &queue.length);
                let is_held = self.model.read_local(queue.position).compared(Compare::Less, queue.length.clone());
                let axes = [&axes[..], &[(queue.position, queue.positions())]].concat();
                let is_in_use = both(is_in_use.cloned(), Some(is_held).filter(|_| !queue.is_padded));
                self.add_pieces(&queue.element, &axes, is_in_use.as_ref(), pieces);
            }
            Form::Array(_) | Form::List(_) | Form::Either(..) => unreachable!("these are not kept"),
        }
    }

    /// The first piece makes the value's check.
    fn pieces(&mut self, value: &Value) -> Vec<Piece> {
        let mut pieces = Vec::new();
        self.add_pieces(&value.form, &Axes::new(), None, &mut pieces);
        pieces[0].value = self.only_if(value.check.clone(), pieces[0].value.clone());
        pieces
    }

    /// What each of the variables from `first` on gets, over which further axes.
    fn variable_pieces(&mut self, first: VariableId, value: &Value) -> Vec<(VariableId, Axes, Expr)> {
        let pieces = self.pieces(value).into_iter().zip(first..);
        let whole = |(Piece { axes, is_in_use, value }, id): (Piece, VariableId)| {
            let unused = first_value(
                self.model.variables[id].domain,
                self.varying_ends.get(&id).map(|ends| &**ends),
                value.span,
            );
            (id, axes, if let Some(is_in_use) = is_in_use { is_in_use.choosing(value, unused) } else { value })
        };
        pieces.map(whole).collect()
    }

    pub(super) fn variable(
        &mut self,
        id: DeclarationId,
        array: &'a syntax::Array,
        domain: &'a syntax::Domain,
    ) -> Option<Meaning> {
        self.bind_own();
        let (axes, shape) = (self.axes(array), self.shape(domain));
        let (mut axes, shape) = (axes?, shape?);
        self.index.declarations[id].detail = format!("{}: {}", self.show_axes(&axes), self.show_shape(&shape));
        axes.splice(..0, self.own_axis(self.scope.process));
        let (name, first, mut slots) = (array.name.text.clone(), self.model.variables.len(), Vec::new());
        add_slots(
            Slot { name: name.clone(), span: array.name.span, axes, shape: shape.clone() },
            domain.span,
            false,
            &mut slots,
        );
        slots.iter().try_for_each(|slot| self.count_elements(&slot.axes, array.name.span))?;
        let compound = (!matches!(shape, Shape::Scalar(..))).then(|| Arc::new(Compound { name, shape }));
        let owner = self.process(self.scope.process).map(|(process, _)| process);
        for (position, Slot { name, span, axes, shape }) in slots.into_iter().enumerate() {
            let Shape::Scalar(domain, ends) = &shape else { unreachable!("a slot is a scalar") };
            self.note_range(span, ends);
            // A load's variables leave the table again, so an id may have been another's.
            self.facts.varying.remove(&(first + position));
            self.varying_ends.remove(&(first + position));
            if let Some(ends) = ends {
                self.facts.varying.insert(first + position);
                self.varying_ends.insert(first + position, ends.clone());
            }
            let part = compound.clone().map(|of| Part { of, position });
            self.model.variables.push(Variable {
                name,
                span,
                owner,
                axes,
                domain: *domain,
                origin: Origin::Declared,
                part,
            });
        }
        Some(Meaning::Variable(first))
    }

    /// Of the variable whose first part this is.
    pub(super) fn variable_shape(&self, first: VariableId) -> Shape {
        let Variable { domain, part, .. } = &self.model.variables[first];
        part.as_ref().map_or(Shape::Scalar(*domain, None), |part| part.of.shape.clone())
    }

    pub(super) fn read_variable(&mut self, first: VariableId, indices: Vec<Expr>, span: Span) -> Value {
        let Some(part) = self.model.variables[first].part.clone() else {
            return Expr {
                kind: ExprKind::Variable(first, indices),
                ty: self.model.variables[first].domain.ty(),
                span,
            }
            .into();
        };
        let indices: Vec<Expr> = indices.into_iter().map(|index| self.pin(index)).collect();
        let mut form = self.blank(&part.of.shape, span);
        let read = |position: usize, indices| {
            let ty = self.model.variables[first + position].domain.ty();
            Expr { kind: ExprKind::Variable(first + position, indices), ty, span }
        };
        self.read_parts(&mut form, &indices, &mut 0, &read);
        Value::new(form, span)
    }

    /// A variable checks the range of a scalar itself.
    fn storable(&mut self, value: Value, shape: &Shape, target: Target) -> Option<Value> {
        match shape {
            Shape::Scalar(domain, _) if !value.form.is_list() => self.scalar_of(value, domain.ty()).map(Value::from),
            _ => self.convert(value, shape, target),
        }
    }

    /// The right side for an array over these axes, and if it is a variable of this shape.
    pub(super) fn filling(
        &mut self,
        array: &'a syntax::Array,
        domains: Vec<Domain>,
        value: &'a syntax::Expr,
        shape: Option<&Shape>,
    ) -> Option<Filling> {
        self.scoped(value.span, |checker| {
            let named = |(position, &domain): (usize, &Domain)| {
                checker.bind_to(array.axes.get(position)?.name.as_ref()?, Role::Binder, Some(domain))
            };
            let mut names: Vec<_> = domains.iter().enumerate().map(named).collect();
            let local = |(name, &domain): (&Option<LocalId>, &Domain)| {
                (name.unwrap_or_else(|| checker.index_local(domain, value.span)), domain)
            };
            let mut axes: Axes = names.iter().zip(&domains).map(local).collect();
            if checker.shuffled_sort(value).is_some_and(|sort| domains == [Domain::Proc(sort)]) {
                return Some(Filling { axes, names, element: None, span: value.span });
            }
            // Without a named axis it may be the whole array, whose draws then happen once.
            let (mark, mut element, mut is_whole) = (checker.scope.hoisted.len(), None, false);
            if names.iter().all(Option::is_none) {
                let whole = checker.value(value)?;
                if let (Form::Array(own), None, []) = (&whole.form, shape, &axes[..]) {
                    axes = checker.index_locals(&super::values::domains(&own.axes), value.span);
                }
                is_whole = !axes.is_empty() && is_whole_array(&whole.form, shape);
                if is_whole {
                    element = Some(checker.element_over(whole, &axes)?);
                } else if axes.is_empty() || checker.scope.hoisted.len() == mark {
                    element = Some(whole);
                } else {
                    checker.scope.hoisted.truncate(mark);
                }
            }
            let outside = checker.scope.repeats.len();
            checker.scope.repeats.extend(&axes);
            let element = element.or_else(|| checker.value(value)).and_then(|element| match shape {
                Some(shape) => checker.storable(element, shape, (&array.name.text, array.name.span)),
                None => checker.refuse_unkept(element, &array.name),
            });
            checker.scope.repeats.truncate(outside);
            if is_whole || checker.scope.hoisted.len() > mark {
                names = axes.iter().map(|axis| Some(axis.0)).collect();
            }
            Some(Filling { axes, names, element: Some(element?), span: value.span })
        })
    }

    fn refuse_unkept(&mut self, value: Value, name: &syntax::Name) -> Option<Value> {
        match value.form {
            Form::List(_) | Form::Either(..) => {
                let error = Diagnostic::error("E0301", format!("`{}` does not say what this list is", name.text));
                let help =
                    format!("give it an axis, as in `{}[proc]`, or use the list where a queue is expected", name.text);
                self.fail(error.at(value.span, "an array or a queue").help(help))
            }
            Form::Array(_) => self.fail(self.wrong_form(&value, "one element")),
            _ => Some(value),
        }
    }

    /// The right side of a `let` or an `init`.
    pub(super) fn named_value(&mut self, array: &'a syntax::Array, value: &'a syntax::Expr) -> Option<Filling> {
        let axes = match self.shuffled_sort(value) {
            Some(sort) if array.axes.is_empty() => vec![Domain::Proc(sort)],
            _ => self.axes(array)?,
        };
        self.filling(array, axes, value, None)
    }

    /// The locals that keep it, once for each index of `outer`, and its value as they give it.
    pub(super) fn keep(
        &mut self,
        id: DeclarationId,
        outer: &[(LocalId, Domain)],
        filling: Filling,
    ) -> Option<(Hoisted, Value)> {
        let Filling { axes, names, element, span } = filling;
        let names: Vec<_> = outer.iter().map(|axis| Some(axis.0)).chain(names).collect();
        let (all_axes, mut locals) = ([outer, &axes].concat(), Hoisted::new());
        let mut add = |checker: &mut Self, ty, inner: &[(LocalId, Domain)], fill: Fill| {
            let own_axes = domains(&[&all_axes, inner].concat());
            checker.count_elements(&own_axes, checker.declaration(id).span)?;
            let local = checker.add_local(id, ty, own_axes);
            fill.value().inspect(|value| checker.facts.note_value(&checker.model, local, value));
            locals.push((local, fill));
            Some(())
        };
        let mut form = match element {
            None => {
                add(self, Type::Number, &[], Fill::Shuffle(span))?;
                Form::Scalar(super::values::number(1, span))
            }
            Some(element) => {
                for Piece { axes, is_in_use, value } in self.pieces(&element) {
                    let names = names.iter().copied().chain(axes.iter().map(|axis| Some(axis.0))).collect();
                    let value = self.only_if(is_in_use, value);
                    add(self, value.ty, &axes, Fill::Each { names, value })?;
                }
                element.form
            }
        };
        let read = |position: usize, indices| {
            let local = locals[position].0;
            Expr { kind: ExprKind::Local(local, indices), ty: self.model.locals[local].ty, span }
        };
        self.read_parts(&mut form, &self.read_axes(&all_axes), &mut 0, &read);
        let value = Value::new(form, span).over(axes);
        self.index.declarations[id].detail = self.show_value(&value);
        Some((locals, value))
    }

    /// What the name of a `let` or an `init` means.
    pub(super) fn kept(&self, locals: &Hoisted, own: Option<(LocalId, Domain)>, value: Value) -> Meaning {
        let element = if let Form::Array(array) = &value.form { &array.element } else { &value };
        match element.form {
            Form::Scalar(_) => Meaning::Local(locals[0].0),
            _ => Meaning::Value(Named { own, local: Some(locals[0].0), ..Named::plain(value) }.into()),
        }
    }

    /// What must be drawn first, and the fill of each part.
    pub(super) fn initial_value(
        &mut self,
        id: DeclarationId,
        first: VariableId,
        array: &'a syntax::Array,
        value: &'a syntax::Expr,
    ) -> Option<(Hoisted, Vec<(VariableId, Fill)>)> {
        let own = self.bind_own().zip(self.own_axis(self.scope.process));
        let (Variable { axes, domain, .. }, shape) = (self.model.variables[first].clone(), self.variable_shape(first));
        let axes = axes[usize::from(own.is_some())..].to_vec();
        self.scope.repeats = Vec::from_iter(own);
        let (hoisted, filling) = self.hoisting(|checker| {
            checker
                .in_place(Place::Initial(checker.rank(id)), |checker| checker.filling(array, axes, value, Some(&shape)))
        });
        let Filling { axes, names, element, span } = filling?;
        let Some(element) = element else {
            let count = self.model.elements(&domains(&axes)) as i64;
            if matches!((&shape, domain), (Shape::Scalar(..), Domain::Range(low, high)) if low <= 1 && count <= high) {
                return Some((hoisted, vec![(first, Fill::Shuffle(span))]));
            }
            let error = Diagnostic::error("E0308", format!("`shuffle()` gives the numbers 1..{count}"));
            return self.fail(error.at(span, format!("they do not all fit `{}`", self.show_shape(&shape))));
        };
        let fill = |(id, inner, value): (VariableId, Axes, Expr)| {
            let names = own.iter().map(|own| Some(own.0)).chain(names.iter().copied());
            (id, Fill::Each { names: names.chain(inner.iter().map(|axis| Some(axis.0))).collect(), value })
        };
        Some((hoisted, self.variable_pieces(first, &element).into_iter().map(fill).collect()))
    }

    /// `target' = value`, where `target` is the variable whose first part is given.
    pub(super) fn assignments(
        &mut self,
        (id, first): (DeclarationId, VariableId),
        target: &'a syntax::Indexed,
        value: &'a syntax::Expr,
        span: Span,
    ) -> Option<Vec<Statement>> {
        let (axes, shape) = (self.model.variables[first].axes.clone(), self.variable_shape(first));
        let instance = self.own_instance(id, target.name.span);
        let (own_axes, value) = (&axes[usize::from(instance.is_some())..], self.value(value));
        let is_whole = |value: &Value| !own_axes.is_empty() && is_whole_array(&value.form, Some(&shape));
        let (over, indices, value) = if target.indices.is_empty() && value.as_ref().is_some_and(is_whole) {
            let over = self.index_locals(own_axes, span);
            let (indices, element) =
                (instance.into_iter().chain(self.read_axes(&over)).collect(), self.element_over(value?, &over));
            (over, Some(indices), element)
        } else if target.indices.len() > own_axes.len() && queue_depth(&shape) > 0 {
            let error = Diagnostic::error("E0205", "a queue is assigned whole").at(target.span, "this is one element");
            return self
                .fail(error.help("`push(q, x)` and `tail(q)` give new queues; an array has elements to assign"));
        } else {
            (Axes::new(), self.indices(id, instance, target, &axes), value)
        };
        let mut value = self.storable(value?, &shape, (&target.name.text, self.declaration(id).span))?;
        if over.is_empty() {
            self.hoist_length(&mut value);
        }
        let indices: Vec<Expr> = match shape {
            Shape::Scalar(..) => indices?,
            _ => indices?.into_iter().map(|index| self.pin(index)).collect(),
        };
        let mut statements = Vec::new();
        for (variable, inner, value) in self.variable_pieces(first, &value) {
            let indices = [indices.clone(), self.read_axes(&inner)].concat();
            statements
                .push(for_each([&over[..], &inner].concat(), Statement::Assign { span, variable, indices, value }));
        }
        self.reach(over.len().min(MAX_AXES), span).map(|()| statements)
    }
}

pub fn for_each(axes: Axes, statement: Statement) -> Statement {
    if axes.is_empty() { statement } else { Statement::For(Binders::over(axes), vec![statement]) }
}

//! Fits a value to the type of its place, and brings two to one type for an `if` or an `==`.

use super::Checker;
use super::types::is_none;
use super::values::{Form, Queue, Value, all_of, both, domains, number, truth};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::{
    Aggregate, Binders, Compare, Domain, Expr, ExprKind, Fault, Local, Logic, NONE, PROC, Shape, SignalId, Type,
};

/// What a value is for, to say so when it does not fit: a name, and where its type is declared.
pub type Target<'t> = (&'t str, Span);

/// Whether one is `none` and the other a value of a type that has no `none` of its own.
fn needs_optional(a: &Expr, b: &Expr) -> bool {
    is_none(a) && b.ty.sort().is_none() || is_none(b) && a.ty.sort().is_none()
}

impl Checker<'_> {
    /// The check that raises this error unless the condition holds.
    pub(super) fn require(&mut self, condition: Expr, error: Diagnostic, output: Option<SignalId>) -> Expr {
        let (span, only_zero) = (error.span().expect("a run-time error has a place"), Domain::Range(0, 0));
        let parameter = self.index_local(only_zero, span);
        let def = self.add_def(vec![(parameter, only_zero)], truth(true, span));
        self.expansions.faults.insert(parameter, Fault { error, output });
        // Not `||`, whose right side an evaluator may try first.
        condition.choosing(truth(true, span), Expr::condition(ExprKind::Call(def, vec![number(1, span)]), span))
    }

    /// An optional value where `none` is an error. Any other stays as it is.
    pub(super) fn unwrapped(&mut self, value: Value) -> Value {
        let Form::Optional(is_present, inner) = value.form else { return value };
        let error = Diagnostic::error("E0406", format!("`none` is used as {}", self.describe_form(&inner)))
            .at(value.span, "this is `none`")
            .help("test it first, as in `x != none && ...`");
        let check = both(value.check, Some(self.require(is_present, error, None)));
        Value { check, form: *inner, span: value.span }
    }

    /// `wanted` is what the message calls the place's type.
    pub(super) fn scalar(&mut self, value: Value, wanted: &str) -> Option<Expr> {
        let value = self.unwrapped(value);
        match value.form {
            Form::Scalar(expr) => Some(Expr { span: value.span, ..self.only_if(value.check, expr) }),
            _ => self.fail(self.wrong_form(&value, wanted)),
        }
    }

    pub(super) fn scalar_of(&mut self, value: Value, ty: Type) -> Option<Expr> {
        if let Form::Optional(_, inner) = &value.form
            && !matches!(&**inner, Form::Scalar(expr) if expr.ty == ty)
        {
            let error = self.wrong_form(&value, &self.describe(ty));
            let help = format!("compare it, as in `{} != none`", self.quote(value.span));
            return self.fail(if ty == Type::Bool { error.help(help) } else { error });
        }
        let wanted = if matches!(value.form, Form::Scalar(_)) { String::new() } else { self.describe(ty) };
        let expr = self.scalar(value, &wanted)?;
        self.fit(expr, ty)
    }

    pub(super) fn wrong_form(&self, found: &Value, wanted: &str) -> Diagnostic {
        let (what, text) = (self.describe_form(&found.form), self.quote(found.span));
        let error = Diagnostic::error("E0301", format!("expected {wanted}, found {what}"));
        let error = error.at(found.span, format!("this is {what}"));
        match &found.form {
            Form::Array(array) => match array.declaration {
                Some(id) => self.wrong_indices(id, found.span, 0, &domains(&array.axes)),
                None => error.help("an array is an argument, or the whole right side for an array"),
            },
            Form::Record(record, _) => error.help(format!("read a field, as in `{text}.{}`", record.fields[0].name)),
            Form::Queue(_) => error.help(format!("`len({text})` is its length, and `head({text})` its first element")),
            Form::List(_) | Form::Either(..) => error.help("a list fills an array or a queue"),
            Form::Scalar(expr) if is_none(expr) => error.help("only a type with a `?` has the value `none`"),
            Form::Scalar(_) | Form::Optional(..) => error,
        }
    }

    /// The expression, with a run-time error where it lies outside the domain.
    pub(super) fn narrowed(&mut self, expr: Expr, shape: &Shape, (name, declared): Target) -> Expr {
        let Shape::Scalar(domain, ends) = shape else { unreachable!("it has been fitted to a scalar") };
        if ends.is_none() && self.facts.fits(&self.model, &expr, *domain) {
            return expr;
        }
        let parameter = self.model.locals.len();
        self.model.locals.push(Local { name: name.to_owned(), span: declared, ty: domain.ty(), axes: Vec::new() });
        self.note_parameter(parameter, shape);
        let def = self.add_def(vec![(parameter, *domain)], self.model.read_local(parameter));
        Expr { span: expr.span, ty: domain.ty(), kind: ExprKind::Call(def, vec![expr]) }
    }

    /// Makes a scalar fit to be a part of another value.
    pub(super) fn sealed(&mut self, value: Value) -> Value {
        let Form::Scalar(expr) = value.form else { return value };
        let absent = is_none(&expr).then(|| Expr::literal(expr.ty, NONE, expr.span));
        let expr = if expr.draws() { self.only_if(value.check.clone(), expr) } else { expr };
        let expr = self.pin(expr);
        let check = both(value.check, self.forced(&expr));
        Value { check, form: Form::Scalar(absent.unwrap_or(expr)), span: value.span }
    }

    /// As [`Checker::convert`], for a part of another value.
    pub(super) fn convert_part(&mut self, value: Value, shape: &Shape, target: Target) -> Option<Value> {
        let value = self.convert(value, shape, target)?;
        Some(self.sealed(value))
    }

    pub(super) fn convert(&mut self, value: Value, shape: &Shape, target: Target) -> Option<Value> {
        let Value { check, form, span } = value;
        let converted = match (shape, form) {
            (_, Form::Either(condition, sides)) => {
                let [then, otherwise] = sides.map(|side| self.convert(side, shape, target));
                self.merge(condition, then?, otherwise?)?
            }
            (Shape::Scalar(domain, _), form) => {
                let expr = self.scalar_of(Value { check, form, span }, domain.ty())?;
                return Some(self.narrowed(expr, shape, target).into());
            }
            (Shape::Optional(_), Form::Scalar(expr)) if is_none(&expr) => {
                Value { form: self.blank(shape, span), ..self.sealed(expr.into()) }
            }
            (Shape::Optional(inner), Form::Optional(is_present, form)) => {
                let inner = self.convert_part(Value::new(*form, span), inner, target)?;
                let check = inner.check.map(|check| self.copy(&is_present).joined(Logic::Implies, check));
                Value { check, form: Form::Optional(is_present, Box::new(inner.form)), span }
            }
            (Shape::Optional(inner), form) => {
                let inner = self.convert_part(Value { check, form, span }, inner, target)?;
                return Some(Value { form: Form::Optional(truth(true, span), Box::new(inner.form)), ..inner });
            }
            (_, form @ Form::Optional(..)) => {
                let value = self.unwrapped(Value::new(form, span));
                self.convert(value, shape, target)?
            }
            (Shape::Record(wanted), Form::Record(record, fields)) if std::sync::Arc::ptr_eq(wanted, &record) => {
                Value::new(Form::Record(record, fields), span)
            }
            (Shape::Queue(size, element), Form::Queue(queue)) if element.is_same(&queue.shape) => {
                self.resized(*queue, *size, target, span)
            }
            (Shape::Queue(size, element), Form::List(entries)) => {
                self.queue_of(entries, *size, element, target, span)?
            }
            (_, form) => {
                let error = self.wrong_form(&Value::new(form, span), &format!("a `{}`", self.show_shape(shape)));
                return self.fail(error.help(match shape {
                    Shape::Record(record) => format!("build one with `{}`", super::structures::usage(record)),
                    _ => "`[]` is an empty queue, and `push(q, x)` adds an element".to_owned(),
                }));
            }
        };
        Some(Value { span, ..converted.after(check) })
    }

    fn resized(&mut self, queue: Queue, size: i64, (name, declared): Target, span: Span) -> Value {
        let check = (size < queue.size).then(|| {
            let error = Diagnostic::error("E0420", format!("`{name}` has no room for this queue"))
                .at(span, format!("this has more than {size} elements"))
                .also(declared, "declared here");
            let fits = self.copy(&queue.length).compared(Compare::AtMost, number(size, span));
            self.require(fits, error, None)
        });
        let (position, mut element) = (self.index_local(Domain::Range(0, size - 1), span), queue.element);
        self.substitute_in(&mut element, queue.position, &self.model.read_local(position));
        let is_padded = queue.is_padded && size <= queue.size;
        Value { check, form: Form::Queue(Box::new(Queue { size, position, element, is_padded, ..queue })), span }
    }

    fn queue_of(&mut self, entries: Vec<Value>, size: i64, shape: &Shape, target: Target, span: Span) -> Option<Value> {
        let length = entries.len() as i64;
        if length > size {
            let error = Diagnostic::error("E0317", format!("this list has {length} entries"));
            return self.fail(error.at(span, format!("the queue holds at most {size}")));
        }
        let mut entries = super::all(entries.into_iter().map(|entry| self.convert_part(entry, shape, target)))?;
        let check = all_of(entries.iter_mut().filter_map(|entry| entry.check.take()).collect());
        let positions = Domain::Range(0, size - 1);
        let position = self.index_local(positions, span);
        let element = match length {
            0 => self.blank(shape, span),
            _ => self.select((position, positions), (0..).zip(entries).collect())?.form,
        };
        let is_padded = length == 0 || length == size;
        let queue = Queue { size, shape: shape.clone(), length: number(length, span), position, element, is_padded };
        Some(Value { check, form: Form::Queue(Box::new(queue)), span })
    }

    /// Gives a list the type of the queue beside it.
    fn settle_lists(&mut self, a: Value, b: Value) -> Option<(Value, Value)> {
        let shape = |form: &Form| match form {
            Form::Queue(queue) => Some(queue.whole_shape()),
            Form::Optional(_, inner) if let Form::Queue(queue) = &**inner => Some(queue.whole_shape().optional()),
            _ => None,
        };
        Some(match (shape(&a.form), shape(&b.form)) {
            (Some(shape), _) if b.form.is_list() => {
                let name = format!("an element of `{}`", self.quote(a.span));
                let b = self.convert(b, &shape, (&name, a.span))?;
                (a, b)
            }
            (_, Some(_)) if a.form.is_list() => self.settle_lists(b, a).map(|(b, a)| (a, b))?,
            _ => (a, b),
        })
    }

    fn unlike(&mut self, a: Value, b: Value) -> Option<Form> {
        let what = self.describe_form(&a.form);
        self.fail(self.wrong_form(&b, &what).also(a.span, format!("this is {what}")))
    }

    /// `if condition { a } else { b }`.
    pub(super) fn merge(&mut self, condition: Expr, a: Value, b: Value) -> Option<Value> {
        let span = a.span;
        if let (Form::Scalar(x), Form::Scalar(y)) = (&a.form, &b.form)
            && !needs_optional(x, y)
        {
            let [mut a, mut b] = [self.scalar(a, "")?, self.scalar(b, "")?];
            let ty = self.common_type(&mut a, &mut b)?;
            return Some(Expr { ty, ..condition.choosing(a, b) }.into());
        }
        let [(first, a), (second, b)] = [a, b].map(|side| self.hoisting(|checker| checker.sealed(side)));
        let condition = self.draw_by(condition, [first, second]);
        let condition = self.pin(condition);
        let (a, b) = self.settle_lists(a, b)?;
        if let (Form::Array(array), _) | (_, Form::Array(array)) = (&a.form, &b.form) {
            let axes = self.index_locals(&domains(&array.axes), span);
            let [a, b] = [a, b].map(|side| self.element_over(side, &axes));
            return Some(self.merge(condition, a?, b?)?.over(axes));
        }
        if a.form.is_list() || b.form.is_list() {
            return Some(Value::new(Form::Either(condition, Box::new([a, b])), span));
        }
        let check = match (a.check, b.check) {
            (None, None) => self.forced(&condition),
            (x, y) => {
                Some(self.copy(&condition).choosing(x.unwrap_or(truth(true, span)), y.unwrap_or(truth(true, span))))
            }
        };
        Some(Value { check, form: self.merge_forms(&condition, [a.form, b.form], [a.span, b.span])?, span })
    }

    pub(super) fn merge_forms(&mut self, condition: &Expr, sides: [Form; 2], spans: [Span; 2]) -> Option<Form> {
        let span = spans[0];
        Some(match sides {
            [Form::Scalar(a), Form::Scalar(b)] if !needs_optional(&a, &b) => {
                let (mut a, mut b) = (Expr { span, ..a }, Expr { span: spans[1], ..b });
                let ty = self.common_type(&mut a, &mut b)?;
                Form::Scalar(Expr { ty, ..self.copy(condition).choosing(a, b) })
            }
            [Form::Scalar(absent), other] if is_none(&absent) => {
                let (is_present, inner) = other.split(span);
                Form::Optional(self.copy(condition).negated().joined(Logic::And, is_present), Box::new(inner))
            }
            [other, Form::Scalar(absent)] if is_none(&absent) => {
                let (is_present, inner) = other.split(span);
                Form::Optional(self.copy(condition).joined(Logic::And, is_present), Box::new(inner))
            }
            sides @ ([Form::Optional(..), _] | [_, Form::Optional(..)]) => {
                let [(has_a, a), (has_b, b)] = sides.map(|side| side.split(span));
                let inner = self.merge_forms(condition, [a, b], spans)?;
                Form::Optional(self.copy(condition).choosing(has_a, has_b), Box::new(inner))
            }
            [Form::Record(record, a), Form::Record(other, b)] if std::sync::Arc::ptr_eq(&record, &other) => {
                let fields = a.into_iter().zip(b).map(|(a, b)| self.merge_forms(condition, [a, b], spans));
                Form::Record(record, fields.collect::<Option<_>>()?)
            }
            [Form::Queue(a), Form::Queue(b)] if a.whole_shape().is_same(&b.whole_shape()) => {
                let position = self.index_local(a.positions(), span);
                let elements = [&a, &b].map(|queue| self.element_at(queue, &self.model.read_local(position)));
                let element = self.merge_forms(condition, elements, spans)?;
                let is_padded = a.is_padded && b.is_padded;
                let length = self.copy(condition).choosing(a.length, b.length);
                Form::Queue(Box::new(Queue { length, position, element, is_padded, ..*a }))
            }
            [a, b] => return self.unlike(Value::new(a, span), Value::new(b, spans[1])),
        })
    }

    /// The element of a queue at a position that may be copied, and is less than its length.
    pub(super) fn element_at(&mut self, queue: &Queue, position: &Expr) -> Form {
        let mut element = queue.element.clone();
        self.substitute_in(&mut element, queue.position, position);
        element
    }

    /// `a == b` or `a != b`.
    pub(super) fn equality(&mut self, operator: Compare, a: Value, b: Value) -> Option<Expr> {
        let signed = |is_equal: Expr| if operator == Compare::Equal { is_equal } else { is_equal.negated() };
        if matches!((&a.form, &b.form), (Form::Scalar(_), Form::Scalar(_))) {
            let [mut a, mut b] = [self.scalar(a, "")?, self.scalar(b, "")?];
            self.common_type(&mut a, &mut b)?;
            let of_signal = self.signal_is(&a, &b).or_else(|| self.signal_is(&b, &a));
            return Some(of_signal.map_or_else(|| a.compared(operator, b), signed));
        }
        if let Some(array) = [&a, &b].into_iter().find(|side| matches!(side.form, Form::Array(_))) {
            return self.fail(self.wrong_form(array, "one value").note("arrays are compared with `forall`"));
        }
        let (a, b) = (self.sealed(a), self.sealed(b));
        let (a, b) = self.settle_lists(a, b)?;
        let is_equal = self.are_equal([a.form, b.form], [a.span, b.span])?;
        Some(self.only_if(both(a.check, b.check), signed(is_equal)))
    }

    fn are_equal(&mut self, sides: [Form; 2], spans: [Span; 2]) -> Option<Expr> {
        let span = spans[0];
        Some(match sides {
            [Form::Scalar(a), Form::Scalar(b)] => {
                let (mut a, mut b) = (Expr { span, ..a }, Expr { span: spans[1], ..b });
                self.common_type(&mut a, &mut b)?;
                a.compared(Compare::Equal, b)
            }
            [Form::Scalar(absent), Form::Optional(is_present, _)]
            | [Form::Optional(is_present, _), Form::Scalar(absent)]
                if is_none(&absent) =>
            {
                is_present.negated()
            }
            sides @ ([Form::Optional(..), _] | [_, Form::Optional(..)]) => {
                let [(has_a, a), (has_b, b)] = sides.map(|side| side.split(span));
                let if_present = self.copy(&has_b).joined(Logic::And, self.are_equal([a, b], spans)?);
                has_a.choosing(if_present, has_b.negated())
            }
            [Form::Record(record, a), Form::Record(other, b)] if std::sync::Arc::ptr_eq(&record, &other) => {
                all_of(a.into_iter().zip(b).map(|(a, b)| self.are_equal([a, b], spans)).collect::<Option<_>>()?)?
            }
            [Form::Queue(a), Form::Queue(b)] if a.shape.is_same(&b.shape) => {
                let axes = self.index_locals(&[a.positions()], span);
                let position = self.model.read_local(axes[0].0);
                let elements = [&a, &b].map(|queue| self.element_at(queue, &position));
                let is_in_use = position.compared(Compare::Less, self.copy(&a.length));
                let binders = Binders { filter: Some(Box::new(is_in_use)), ..Binders::over(axes) };
                let each = ExprKind::Aggregate(Aggregate::Forall, binders, Box::new(self.are_equal(elements, spans)?));
                a.length.compared(Compare::Equal, b.length).joined(Logic::And, Expr::condition(each, span))
            }
            [a, b] => return self.unlike(Value::new(a, span), Value::new(b, spans[1])).and(None),
        })
    }
}

/// Of every sort, until its place gives it one.
pub fn none(span: Span) -> Expr {
    Expr::literal(Type::MaybeProc(PROC), NONE, span)
}

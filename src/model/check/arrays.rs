//! Arrays as values: lists, `[p in proc: E]`, their elements, and tables of constants.

use super::names::{Meaning, Named};
use super::places::Place;
use super::sharing::mentions;
use super::values::{Array, Form, Value, domains, number};
use super::{Checker, MAX_TABLE_ENTRIES, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::constant::Evaluator;
use crate::model::index::{DeclarationId, Role};
use crate::model::{Compare, ConstantTable, Define, Domain, Expr, ExprKind, Identity, LocalId, Model, Shape, Type};
use crate::number::Rational;
use crate::syntax::{self, Indexed};

/// Whether the expression is an element of a declared array that has this axis, and reads its index nowhere else.
fn is_element_at(model: &Model, expr: &Expr, (local, domain): (LocalId, Domain)) -> bool {
    let (axes, indices) = match &expr.kind {
        ExprKind::Local(id, indices) => (&model.locals[*id].axes, indices),
        ExprKind::Variable(id, indices) => (&model.variables[*id].axes, indices),
        ExprKind::Input(id, indices) => (&model.inputs[*id].axes, indices),
        ExprKind::Output(id, indices) => (&model.outputs[*id].axes, indices),
        _ => return false,
    };
    let mut reading = indices.iter().zip(axes).filter(|(index, _)| mentions(index, local));
    let is_it = |(index, axis): (&Expr, &Domain)| {
        matches!(index.kind, ExprKind::Local(it, _) if it == local) && *axis == domain
    };
    reading.next().is_some_and(is_it) && reading.next().is_none()
}

impl<'a> Checker<'a> {
    pub(super) fn list(&mut self, entries: &'a [syntax::Expr], span: Span) -> Option<Value> {
        let entries = all(entries.iter().map(|entry| {
            let mut entry = self.value(entry)?;
            if let Form::Scalar(expr) = entry.form {
                entry.form = Form::Scalar(if expr.draws() { self.pin(expr) } else { expr });
            }
            Some(entry)
        }))?;
        Some(Value::new(Form::List(entries), span))
    }

    pub(super) fn comprehension(
        &mut self,
        binders: &'a syntax::Binders,
        element: &'a syntax::Expr,
        span: Span,
    ) -> Option<Value> {
        if let Some(filter) = &binders.filter {
            let error = Diagnostic::error("E0307", "an array has no `where`").at(filter.span, "not allowed here");
            self.report(error.help("it has an element at every index; write `if condition { ... } else { ... }`"));
        }
        self.without_draws("an array's elements", |checker| {
            checker.scoped(span, |checker| {
                let (axes, element) = (checker.constant_binders(binders), checker.value(element));
                Some(Value { span, ..element?.over(axes?) })
            })
        })
    }

    /// The element of `array` whose index on one axis is `index`.
    pub(super) fn apply(
        &mut self,
        mut element: Value,
        axis: (LocalId, Domain),
        index: Expr,
        name: &Indexed,
    ) -> Option<Value> {
        if let Form::Scalar(expr) = &mut element.form
            && element.check.is_none()
            && is_element_at(&self.model, expr, axis)
        {
            self.substitute(expr, axis.0, &index);
            return Some(element);
        }
        let title = format!("an index of `{}`", name.name.text);
        let index = self.narrowed(index, &Shape::Scalar(axis.1, None), (&title, name.name.span));
        self.let_in(axis.0, index, self.scope.hoisted.len(), element)
    }

    /// Applies the indices of `read` from the one at `first` on.
    pub(super) fn indexed(&mut self, value: Value, read: &'a Indexed, first: usize) -> Option<Value> {
        let rest = &read.indices[first..];
        if rest.is_empty() {
            return Some(value);
        }
        let Value { check, form, span } = self.unwrapped(value);
        let (element, used) = match form {
            Form::Queue(queue) => (self.queue_element(&queue, &rest[0], &read.name.text)?, 1),
            Form::Array(array) if rest.len() >= array.axes.len() => {
                let Array { axes, mut element, .. } = *array;
                let indices = all(rest.iter().zip(&axes).map(|(index, axis)| self.expect(index, axis.1.ty())))?;
                for (&axis, index) in axes.iter().zip(indices) {
                    element = self.apply(element, axis, index, read)?;
                }
                (element, axes.len())
            }
            form => {
                let wanted = first + if let Form::Array(array) = &form { array.axes.len() } else { 0 };
                let [wanted, given] =
                    [wanted, read.indices.len()].map(|it| super::reads::counted(it, "index", "indices"));
                let error = Diagnostic::error("E0303", format!("`{}` takes {wanted}", read.name.text));
                self.report(error.at(read.span, format!("it has {given} here")));
                return self.survey(rest);
            }
        };
        self.indexed(Value { span: span.to(read.span), ..element.after(check) }, read, first + used)
    }

    /// The element of an array or a list at the indices that these locals hold.
    pub(super) fn element_over(&mut self, value: Value, axes: &[(LocalId, Domain)]) -> Option<Value> {
        if axes.is_empty() {
            return Some(value);
        }
        let mut entries = Vec::new();
        if self.opening.is_none() && self.constant_entries(&value, &domains(axes), &mut entries).is_some() {
            return self.tabulate(axes, entries, value.span).map(Value::from);
        }
        let Value { check, form, span } = value;
        let element = match form {
            Form::Array(array) if domains(axes).starts_with(&domains(&array.axes)) => {
                let Array { axes: own, mut element, .. } = *array;
                for (&(old, _), &(new, _)) in own.iter().zip(axes) {
                    let index = self.model.read_local(new);
                    element.each_expr_mut(&mut |expr| self.substitute(expr, old, &index));
                }
                self.element_over(element, &axes[own.len()..])?
            }
            Form::List(entries) => {
                self.match_length(entries.len(), axes[0].1, span)?;
                let entries = all(entries.into_iter().map(|entry| self.element_over(entry, &axes[1..])))?;
                self.select(axes[0], (0..).zip(entries).collect())?
            }
            Form::Either(condition, sides) => {
                let [then, otherwise] = sides.map(|side| self.element_over(side, axes));
                self.merge(condition, then?, otherwise?)?
            }
            form => {
                let (wanted, what) = (self.show_axes(&domains(axes)), self.describe_form(&form));
                let error = Diagnostic::error("E0301", format!("expected an array over `{wanted}`, found {what}"));
                let example = format!("[x in {}: ...]", self.show_domain(axes[0].1));
                return self.fail(error.at(span, format!("this is {what}")).help(format!("make one with `{example}`")));
            }
        };
        Some(Value { span, ..element.after(check) })
    }

    fn match_length(&mut self, length: usize, axis: Domain, span: Span) -> Option<()> {
        self.note_list_over(axis, span);
        let (wanted, name) = (self.size(&[axis]), self.show_domain(axis));
        // A sort with no element has an error of its own.
        if length as u128 == wanted || wanted == 0 {
            return (wanted > 0).then_some(());
        }
        let error =
            Diagnostic::error("E0317", format!("this list has {}", super::reads::counted(length, "entry", "entries")))
                .at(span, format!("`{name}` has {wanted}"));
        self.fail(error.help(format!(
            "give one for each, with a list in a list for a further axis, or a formula: `W[x in {name}] = ...`"
        )))
    }

    /// The value whose run of positions holds the index. Each comes with the last position of its run, from 0.
    pub(super) fn select(&mut self, (local, axis): (LocalId, Domain), mut runs: Vec<(i64, Value)>) -> Option<Value> {
        if runs.len() <= 1 {
            return runs.pop().map(|run| run.1);
        }
        // The members of an enum have no order, so each is a run, and they are tried in turn.
        let later = runs.split_off(if matches!(axis, Domain::Enum(_)) { 1 } else { runs.len() / 2 });
        let (index, last) = (self.model.read_local(local), runs[runs.len() - 1].0);
        let span = index.span;
        let is_early = match axis {
            Domain::Bool => index.negated(),
            Domain::Enum(_) => index.compared(Compare::Equal, Expr::literal(axis.ty(), last, span)),
            Domain::Range(low, _) => index.compared(Compare::AtMost, number(low + last, span)),
            Domain::Proc(_) | Domain::MaybeProc(_) => {
                let id = Expr { kind: ExprKind::Identity(Identity::Id, vec![index]), ty: Type::Number, span };
                id.compared(Compare::AtMost, number(last + 1, span))
            }
        };
        self.nested(1, runs[0].1.span, |checker| {
            let [early, late] = [runs, later].map(|runs| checker.select((local, axis), runs));
            checker.merge(is_early, early?, late?)
        })
    }

    /// Adds the entries of nested lists of the right lengths, if all are numbers or all Booleans, and constant.
    fn constant_entries(&mut self, value: &Value, axes: &[Domain], entries: &mut Vec<Expr>) -> Option<()> {
        match (&value.form, axes) {
            _ if value.check.is_some() => None,
            (Form::List(own), [axis, rest @ ..]) if own.len() as u128 == self.size(&[*axis]) && !own.is_empty() => {
                own.iter().try_for_each(|entry| self.constant_entries(entry, rest, entries))
            }
            (Form::Scalar(expr), []) if matches!(expr.ty, Type::Bool | Type::Number) => {
                let kind = Evaluator::blind_to_processes(&self.model, &mut self.budget).literal(expr).ok()?;
                entries.push(Expr { kind, ..*expr });
                (entries[0].ty == expr.ty).then_some(())
            }
            _ => None,
        }
    }

    /// The call of a `def` that looks up one of these literals.
    fn tabulate(&mut self, axes: &[(LocalId, Domain)], entries: Vec<Expr>, span: Span) -> Option<Expr> {
        let value = |entry: &Expr| match &entry.kind {
            ExprKind::Number(number) => number.clone(),
            other => Rational::from(i64::from(matches!(other, ExprKind::Bool(true)))),
        };
        let table = ConstantTable::new(&self.model, &domains(axes), entries.iter().map(value).collect());
        let (parameters, ty) = (self.index_locals(&domains(axes), span), entries[0].ty);
        let body = self.look_up(&parameters, &entries, &table.entries)?;
        let body = self.scalar(body, "")?;
        let def = self.add_def(parameters, body);
        self.expansions.tables.insert(def, table);
        Some(Expr { kind: ExprKind::Call(def, self.read_axes(axes)), ty, span })
    }

    fn look_up(&mut self, axes: &[(LocalId, Domain)], entries: &[Expr], values: &[Rational]) -> Option<Value> {
        if values.iter().all(|value| *value == values[0]) {
            return Some(entries[0].clone().into());
        }
        let (count, mut runs) = (self.model.elements(&[axes[0].1]), Vec::new());
        let row = |position: usize| position * entries.len() / count..(position + 1) * entries.len() / count;
        for position in 0..count {
            let goes_on = position + 1 < count && values[row(position)] == values[row(position + 1)];
            if !goes_on || matches!(axes[0].1, Domain::Enum(_)) {
                runs.push((
                    position as i64,
                    self.look_up(&axes[1..], &entries[row(position)], &values[row(position)])?,
                ));
            }
        }
        self.select(axes[0], runs)
    }

    fn defined_entries(&mut self, define: &Define, span: Span) -> Option<Value> {
        self.nested(1, span, |checker| match define.entries() {
            Some(entries) => {
                let entries = entries.iter().map(|entry| checker.defined_entries(entry, span));
                Some(Value::new(Form::List(entries.collect::<Option<_>>()?), span))
            }
            None => match define.evaluate() {
                Ok(entry) => Some(Expr { span, ..entry }.into()),
                Err(error) => checker.fail(error.at(span, "the value is for this table")),
            },
        })
    }

    /// The element that `-D` gives: from a list, or the same one everywhere.
    fn defined_element(&mut self, define: &Define, axes: &[(LocalId, Domain)], span: Span) -> Option<Value> {
        let (value, mut entries) = (self.defined_entries(define, span)?, Vec::new());
        if !value.form.is_list() {
            return Some(value);
        }
        if self.constant_entries(&value, &domains(axes), &mut entries).is_none() {
            let lengths: Vec<String> = axes.iter().map(|axis| self.size(&[axis.1]).to_string()).collect();
            let error = Diagnostic::error("E0320", format!("the list in `-D {}=...` does not fit", define.name));
            return self.fail(error.at(span, format!("this has {} entries of one type", lengths.join(" by "))));
        }
        self.element_over(value, axes)
    }

    pub(super) fn table(
        &mut self,
        id: DeclarationId,
        array: &'a syntax::Array,
        value: &'a syntax::Expr,
    ) -> Option<Meaning> {
        self.bind_own();
        let (own_axes, span) = (self.axes(array)?, array.name.span);
        if self.size(&own_axes) > MAX_TABLE_ENTRIES {
            return self.too_many(MAX_TABLE_ENTRIES, "entries in one table", span).and(None);
        }
        let written = |checker: &mut Self| {
            checker.in_place(Place::Constant, |checker| checker.filling(array, own_axes.clone(), value, None))
        };
        let (axes, element) = match self.define_for(id) {
            Some(define) => {
                // The text's own list need not fit the sizes that come with this one.
                self.on_trial(written);
                let axes = self.index_locals(&own_axes, span);
                let element = self.defined_element(define, &axes, span)?;
                (axes, element)
            }
            None => {
                let filling = written(self)?;
                match filling.element {
                    Some(element) => (filling.axes, element),
                    None => return self.in_place(Place::Constant, |checker| checker.permit_draw(value.span)).and(None),
                }
            }
        };
        let mut element = self.scalar(element, "a number or a Boolean")?;
        self.refuse_other_constants(&element)?;
        self.index.declarations[id].detail = format!("{}: {}", self.show_axes(&own_axes), self.show_type(element.ty));
        if self.opening.is_none() {
            let entries = self.entries_of(&element, &axes)?;
            element = self.tabulate(&axes, entries, span)?;
        }
        Some(Meaning::Value(Named::plain(Value::from(element).over(axes)).into()))
    }

    /// The value of `element` at each index, as a literal.
    fn entries_of(&mut self, element: &Expr, axes: &[(LocalId, Domain)]) -> Option<Vec<Expr>> {
        let count = self.model.elements(&domains(axes));
        let entries = (0..count).map(|mut place| {
            let index = |&(local, axis): &(LocalId, Domain)| {
                let (low, extent) = (self.model.bounds(axis).0, self.model.elements(&[axis]));
                let index = (local, low + (place % extent) as i64);
                place /= extent;
                index
            };
            let indices: Vec<_> = axes.iter().rev().map(index).collect();
            Some(Expr { kind: self.evaluate_at(element, &indices)?, ..*element })
        });
        entries.collect::<Option<Vec<_>>>().filter(|_| count > 0)
    }

    /// Binders whose domains are constant.
    pub(super) fn constant_binders(&mut self, written: &'a syntax::Binders) -> Option<Vec<(LocalId, Domain)>> {
        self.limit_axes(written.binders.iter().map(|binder| binder.name.span))?;
        all(written.binders.iter().map(|binder| {
            let domain = self.axis(&binder.domain);
            self.bind_to(&binder.name, Role::Binder, domain).zip(domain)
        }))
    }
}

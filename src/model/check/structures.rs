//! Building and reading records and queues.

use super::conversions::none;
use super::names::{Meaning, suggest};
use super::values::{Form, Queue, Value, all_of, both, number};
use super::{Checker, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::builtins::QueueFunction;
use crate::model::index::Role;
use crate::model::{Compare, Domain, Record, Shape, Type};
use crate::syntax::{self, Indexed, Name};

/// `Job(who: ..., size: ...)`
pub fn usage(record: &Record) -> String {
    let fields: Vec<String> = record.fields.iter().map(|field| format!("{}: ...", field.name)).collect();
    format!("{}({})", record.name, fields.join(", "))
}

impl<'a> Checker<'a> {
    /// The position of a field.
    fn field_named(&mut self, record: &Record, name: &Name) -> Option<usize> {
        let Some(position) = record.fields.iter().position(|field| field.name == name.text) else {
            let error = Diagnostic::error("E0201", format!("`{}` has no field `{}`", record.name, name.text));
            let error = error.at(name.span, "not a field").also(record.span, "declared here");
            let fields = record.fields.iter().map(|field| field.name.as_str());
            return if name.text.is_empty() { None } else { self.fail(suggest(error, name, fields)) };
        };
        self.index.references.push((name.span, self.fields[&record.fields[position].span]));
        Some(position)
    }

    pub(super) fn record_value(&mut self, name: &Name, given: &'a [(Name, syntax::Expr)], span: Span) -> Option<Value> {
        let id = self.find(&name.text).filter(|&id| matches!(self.declaration(id).role, Role::Record | Role::Type));
        let Some(id) = id else { return self.refuse_call(name, span) };
        self.index.references.push((name.span, id));
        self.symbols[id].read = true;
        let Meaning::Type(Shape::Record(record)) = self.resolve(id, name.span)? else {
            return self.refuse_call(name, span);
        };
        self.refuse_repeats("fields", given.iter().map(|(name, _)| (name.text.as_str(), name.span)));
        let mut parts = all(given.iter().map(|(name, value)| {
            let (position, value) = self.field_named(&record, name).zip(self.value(value))?;
            let field = &record.fields[position];
            Some((position, self.convert_part(value, &field.shape, (&field.name, field.span))?))
        }))?;
        if let Some(missing) = (0..record.fields.len()).find(|&field| parts.iter().all(|part| part.0 != field)) {
            let missing = &record.fields[missing];
            let error = Diagnostic::error("E0303", format!("this `{}` has no `{}`", record.name, missing.name))
                .at(span, "every field needs a value")
                .also(missing.span, "declared here");
            return self.fail(error.help(format!("the form is `{}`", usage(&record))));
        }
        let check = all_of(parts.iter_mut().filter_map(|part| part.1.check.take()).collect());
        parts.sort_by_key(|part| part.0);
        parts.dedup_by_key(|part| part.0);
        Some(Value { check, form: Form::Record(record, parts.into_iter().map(|part| part.1.form).collect()), span })
    }

    pub(super) fn field(&mut self, whole: Value, field: &'a Indexed) -> Option<Value> {
        let whole = self.unwrapped(whole);
        let Form::Record(record, mut fields) = whole.form else {
            let (name, text) = (field.name.text.as_str(), self.quote(whole.span));
            let error = self.wrong_form(&whole, "a record or a process");
            return self.fail(match (&whole.form, name) {
                (Form::Queue(_), "len" | "length" | "size" | "count") => error.help(format!("write `len({text})`")),
                (Form::Queue(_), "head" | "first" | "front") => error.help(format!("write `head({text})`")),
                _ => error,
            });
        };
        let form = fields.swap_remove(self.field_named(&record, &field.name)?);
        self.indexed(Value { check: whole.check, form, span: whole.span.to(field.name.span) }, field, 0)
    }

    /// `queue[position]`
    pub(super) fn queue_element(&mut self, queue: &Queue, written: &'a syntax::Expr, name: &str) -> Option<Value> {
        let position = self.expect(written, Type::Number)?;
        let (position, span) = (self.pin(position), written.span);
        let error = Diagnostic::error("E0422", format!("`{name}` has no element at this position"))
            .at(span, "this is not less than its length")
            .help(format!("positions count from 0; test it first, as in `{} < len({name})`", self.quote(span)));
        let is_in_use = self.copy(&position).compared(Compare::Less, self.copy(&queue.length));
        let positions = Shape::Scalar(queue.positions(), None);
        let position = self.narrowed(position, &positions, (&format!("a position in `{name}`"), span));
        let check = both(Some(self.require(is_in_use, error, None)), self.forced(&position));
        Some(Value { check, form: self.element_at(queue, &position), span })
    }

    pub(super) fn queue_function(
        &mut self,
        function: QueueFunction,
        arguments: &'a [syntax::Expr],
        span: Span,
    ) -> Option<Value> {
        let (queue, added) = (self.value(&arguments[0]), arguments.get(1).map(|added| self.value(added)));
        let (whole, name) = (self.unwrapped(queue?), self.quote(arguments[0].span));
        let Form::Queue(queue) = whole.form else {
            let error = self.wrong_form(&whole, "a queue");
            return self.fail(match whole.form.is_list() {
                true => error.help("a list becomes a queue where its place has that type, as in `q' = [x];`"),
                false => error,
            });
        };
        let is_filled = self.copy(&queue.length).compared(Compare::Greater, number(0, span));
        let value = match function {
            QueueFunction::Len => queue.length.into(),
            // The blank element of a sort is `none`.
            QueueFunction::Head if queue.is_padded && matches!(queue.shape, Shape::Scalar(Domain::Proc(_), _)) => {
                Value::new(self.element_at(&queue, &number(0, span)), span)
            }
            QueueFunction::Head => {
                let sides = [self.element_at(&queue, &number(0, span)), Form::Scalar(none(span))];
                Value::new(self.merge_forms(&is_filled, sides, [span; 2])?, span)
            }
            QueueFunction::Tail => {
                let error = Diagnostic::error("E0421", "the queue is empty, and has no tail")
                    .at(span, format!("`{name}` is `[]`"))
                    .help(format!("test it first, as in `if len({name}) > 0 {{ ... }}`"));
                Value { check: Some(self.require(is_filled, error, None)), form: self.tail(*queue, span)?, span }
            }
            QueueFunction::Push => self.push(*queue, added??, arguments[0].span, span)?,
        };
        Some(value.after(whole.check))
    }

    fn tail(&mut self, queue: Queue, span: Span) -> Option<Form> {
        let (position, blank) = (self.index_local(queue.positions(), span), self.blank(&queue.shape, span));
        let read = self.model.read_local(position);
        let element = if queue.size == 1 {
            blank
        } else {
            let later = self.element_at(&queue, &read.clone().plus(1));
            let has_later = read.compared(Compare::Less, number(queue.size - 1, span));
            self.merge_forms(&has_later, [later, blank], [span; 2])?
        };
        Some(Form::Queue(Box::new(Queue { length: queue.length.plus(-1), position, element, ..queue })))
    }

    fn push(&mut self, queue: Queue, added: Value, written: Span, span: Span) -> Option<Value> {
        let name = self.quote(written);
        let added = self.convert_part(added, &queue.shape, (&format!("an element of `{name}`"), written))?;
        let (length, size) = (self.pin(queue.length.clone()), queue.size);
        let error = Diagnostic::error("E0420", "the queue is full")
            .at(span, format!("`{name}` already has {}", crate::diagnostic::counted(size as usize, "element")))
            .help(format!("test it first, as in `if len({name}) < {size} {{ ... }}`"));
        let has_room = self.copy(&length).compared(Compare::Less, number(size, span));
        let check = both(added.check, Some(self.require(has_room, error, None)));
        let position = self.index_local(Domain::Range(0, size - 1), span);
        let read = self.model.read_local(position);
        let earlier = self.element_at(&queue, &read);
        let is_added = read.compared(Compare::Equal, self.copy(&length));
        let element = self.merge_forms(&is_added, [added.form, earlier], [added.span, written])?;
        Some(Value {
            check,
            form: Form::Queue(Box::new(Queue { length: length.plus(1), position, element, ..queue })),
            span,
        })
    }
}

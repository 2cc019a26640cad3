//! A value with structure, as the scalar expressions that make it up. Nothing past the checker sees one.

use std::sync::Arc;

use super::Checker;
use crate::diagnostic::Span;
use crate::model::index::DeclarationId;
use crate::model::{Domain, Expr, LocalId, Logic, NONE, Record, Shape, Type};

/// Only a value that is a scalar as a whole may draw, since the expressions of any other get copied and dropped.
#[derive(Clone)]
pub struct Value {
    /// True, or it raises the error that computing the value would. Whatever uses any part evaluates it first.
    pub check: Option<Expr>,
    pub form: Form,
    pub span: Span,
}

#[derive(Clone)]
pub enum Form {
    Scalar(Expr),
    /// Whether there is a value, and the value, which may be evaluated only then.
    Optional(Expr, Box<Form>),
    Record(Arc<Record>, Vec<Form>),
    Queue(Box<Queue>),
    Array(Box<Array>),
    /// Its place decides whether it is a queue or an array.
    List(Vec<Value>),
    /// An `if` whose sides wait for that decision.
    Either(Expr, Box<[Value; 2]>),
}

#[derive(Clone)]
pub struct Queue {
    pub size: i64,
    pub shape: Shape,
    pub length: Expr,
    pub position: LocalId,
    /// It reads `position`, and unless it is padded may be evaluated only where that is less than the length.
    pub element: Form,
    /// Whether the elements past the length are blank, as in a variable. Storing it then takes no test of the length.
    pub is_padded: bool,
}

/// Each local that stands for an index, with its domain.
pub type Axes = Vec<(LocalId, Domain)>;

#[derive(Clone)]
pub struct Array {
    pub axes: Axes,
    /// It is evaluated, and checked, only where it is read.
    pub element: Value,
    /// If the text names it.
    pub declaration: Option<DeclarationId>,
}

/// Both conditions, the first evaluated first.
pub fn both(first: Option<Expr>, second: Option<Expr>) -> Option<Expr> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first.joined(Logic::And, second)),
        (first, second) => first.or(second),
    }
}

/// From left to right, as a balanced tree.
pub fn all_of(mut conditions: Vec<Expr>) -> Option<Expr> {
    if conditions.len() <= 1 {
        return conditions.pop();
    }
    let later = conditions.split_off(conditions.len() / 2);
    both(all_of(conditions), all_of(later))
}

pub fn truth(value: bool, span: Span) -> Expr {
    Expr::literal(Type::Bool, value.into(), span)
}

pub fn number(value: i64, span: Span) -> Expr {
    Expr::literal(Type::Number, value, span)
}

/// What a part of this type holds while it is not in use.
pub fn first_value(domain: Domain, ends: Option<&[Expr; 2]>, span: Span) -> Expr {
    match (domain, ends) {
        (_, Some([low, _])) => low.clone(),
        (Domain::Range(low, _), _) => number(low, span),
        (Domain::Proc(sort) | Domain::MaybeProc(sort), _) => Expr::literal(Type::MaybeProc(sort), NONE, span),
        (Domain::Bool | Domain::Enum(_), _) => Expr::literal(domain.ty(), 0, span),
    }
}

impl From<Expr> for Value {
    fn from(expr: Expr) -> Value {
        Value { check: None, span: expr.span, form: Form::Scalar(expr) }
    }
}

impl Value {
    pub fn new(form: Form, span: Span) -> Value {
        Value { check: None, form, span }
    }

    /// An array of the element, or the element itself if there is no axis.
    pub fn over(self, axes: Axes) -> Value {
        let span = self.span;
        if axes.is_empty() {
            return self;
        }
        Value::new(Form::Array(Box::new(Array { axes, element: self, declaration: None })), span)
    }

    /// With one more check, which comes before its own.
    pub fn after(self, check: Option<Expr>) -> Value {
        Value { check: both(check, self.check), ..self }
    }

    pub fn each_expr_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        self.check.iter_mut().for_each(&mut *visit);
        self.form.each_expr_mut(visit);
    }

    pub fn any(&mut self, mut test: impl FnMut(&Expr) -> bool) -> bool {
        let mut found = false;
        self.each_expr_mut(&mut |expr| found = found || test(expr));
        found
    }
}

impl Form {
    pub fn each_expr_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        match self {
            Form::Scalar(expr) => visit(expr),
            Form::Optional(is_present, inner) => {
                visit(is_present);
                inner.each_expr_mut(visit);
            }
            Form::Record(_, fields) => fields.iter_mut().for_each(|field| field.each_expr_mut(visit)),
            Form::Queue(queue) => {
                visit(&mut queue.length);
                queue.element.each_expr_mut(visit);
            }
            Form::Array(array) => array.element.each_expr_mut(visit),
            Form::List(entries) => entries.iter_mut().for_each(|entry| entry.each_expr_mut(visit)),
            Form::Either(condition, sides) => {
                visit(condition);
                sides.iter_mut().for_each(|side| side.each_expr_mut(visit));
            }
        }
    }

    /// Whether there is a value, and the value.
    pub fn split(self, span: Span) -> (Expr, Form) {
        match self {
            Form::Optional(is_present, inner) => (is_present, *inner),
            other => (truth(true, span), other),
        }
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Form::List(_) | Form::Either(..))
    }
}

impl Queue {
    pub fn whole_shape(&self) -> Shape {
        Shape::Queue(self.size, Box::new(self.shape.clone()))
    }

    pub fn positions(&self) -> Domain {
        Domain::Range(0, self.size - 1)
    }
}

impl Checker<'_> {
    /// A new local that the text does not name.
    pub(super) fn index_local(&mut self, domain: Domain, span: Span) -> LocalId {
        let local = self.model.add_local(domain.ty(), Vec::new(), span);
        self.facts.note_domain(local, domain);
        local
    }

    pub(super) fn index_locals(&mut self, domains: &[Domain], span: Span) -> Axes {
        domains.iter().map(|&domain| (self.index_local(domain, span), domain)).collect()
    }

    pub(super) fn read_axes(&self, axes: &[(LocalId, Domain)]) -> Vec<Expr> {
        axes.iter().map(|&(local, _)| self.model.read_local(local)).collect()
    }

    /// What a place of this shape holds while it is not in use.
    pub(super) fn blank(&mut self, shape: &Shape, span: Span) -> Form {
        match shape {
            Shape::Scalar(domain, ends) => Form::Scalar(first_value(*domain, ends.as_deref(), span)),
            Shape::Optional(inner) => Form::Optional(truth(false, span), Box::new(self.blank(inner, span))),
            Shape::Record(record) => {
                Form::Record(record.clone(), record.fields.iter().map(|field| self.blank(&field.shape, span)).collect())
            }
            Shape::Queue(size, shape) => Form::Queue(Box::new(Queue {
                size: *size,
                shape: (**shape).clone(),
                length: number(0, span),
                position: self.index_local(Domain::Range(0, size - 1), span),
                element: self.blank(shape, span),
                is_padded: true,
            })),
        }
    }

    /// With its article.
    pub(super) fn describe_form(&self, form: &Form) -> String {
        match form {
            Form::Scalar(expr) if super::types::is_none(expr) => "`none`".to_owned(),
            Form::Scalar(expr) => self.describe(expr.ty),
            Form::Optional(_, inner) => format!("{} or `none`", self.describe_form(inner)),
            Form::Record(record, _) => format!("a `{}`", record.name),
            Form::Queue(queue) => format!("a `{}`", self.show_shape(&queue.whole_shape())),
            Form::Array(array) => format!("an array over `{}`", self.show_axes(&domains(&array.axes))),
            Form::List(_) | Form::Either(..) => "a list".to_owned(),
        }
    }
}

pub fn domains(axes: &[(LocalId, Domain)]) -> Vec<Domain> {
    axes.iter().map(|axis| axis.1).collect()
}

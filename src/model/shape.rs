//! The types that a text can declare. A variable that has one with structure becomes a variable for each of its parts.

use std::sync::Arc;

use super::{Domain, Expr, Model};
use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub enum Shape {
    /// With the ends of a range, if they vary with a constant that is left open.
    Scalar(Domain, Option<Arc<[Expr; 2]>>),
    /// Its parts are a flag, and then those of the value. Of a sort it is a [`Domain::MaybeProc`] instead.
    Optional(Box<Shape>),
    Record(Arc<Record>),
    /// Its parts are the length, and then those of an element, each with one more axis.
    Queue(i64, Box<Shape>),
}

#[derive(Debug)]
pub struct Record {
    pub name: String,
    pub span: Span,
    pub fields: Vec<RecordField>,
}

#[derive(Debug)]
pub struct RecordField {
    pub name: String,
    pub span: Span,
    pub shape: Shape,
}

/// A variable with structure, as it was declared. Its parts follow each other among the model's variables, and each
/// holds the first value of its domain while it is not in use.
#[derive(Debug)]
pub struct Compound {
    pub name: String,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub of: Arc<Compound>,
    /// The first has exactly the declared axes.
    pub position: usize,
}

impl Shape {
    pub fn parts(&self) -> usize {
        match self {
            Shape::Scalar(..) => 1,
            Shape::Optional(inner) | Shape::Queue(_, inner) => 1 + inner.parts(),
            Shape::Record(record) => record.fields.iter().map(|field| field.shape.parts()).sum(),
        }
    }

    pub fn is_same(&self, other: &Shape) -> bool {
        match (self, other) {
            (Shape::Scalar(own, _), Shape::Scalar(other, _)) => own == other,
            (Shape::Optional(own), Shape::Optional(other)) => own.is_same(other),
            (Shape::Record(own), Shape::Record(other)) => Arc::ptr_eq(own, other),
            (Shape::Queue(size, own), Shape::Queue(other_size, other)) => size == other_size && own.is_same(other),
            _ => false,
        }
    }

    /// With `none` as one more value, unless it has that already.
    pub fn optional(self) -> Shape {
        match self {
            Shape::Scalar(Domain::Proc(sort) | Domain::MaybeProc(sort), _) => {
                Shape::Scalar(Domain::MaybeProc(sort), None)
            }
            Shape::Optional(_) => self,
            _ => Shape::Optional(Box::new(self)),
        }
    }

    /// As the text would write it. `read` gives an element of a part, and this value's parts begin at `first`.
    pub fn show(&self, model: &Model, first: usize, element: usize, read: &dyn Fn(usize, usize) -> i64) -> String {
        match self {
            Shape::Scalar(domain, _) => model.show(domain.ty(), read(first, element)),
            Shape::Optional(_) if read(first, element) == 0 => "none".to_owned(),
            Shape::Optional(inner) => inner.show(model, first + 1, element, read),
            Shape::Record(record) => {
                let mut next = first;
                let fields = record.fields.iter().map(|field| {
                    let value = field.shape.show(model, next, element, read);
                    next += field.shape.parts();
                    format!("{}: {value}", field.name)
                });
                format!("{}({})", record.name, fields.collect::<Vec<_>>().join(", "))
            }
            Shape::Queue(size, inner) => {
                let positions = (0..read(first, element) as usize).map(|position| element * *size as usize + position);
                format!(
                    "[{}]",
                    positions.map(|at| inner.show(model, first + 1, at, read)).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }
}

//! Which types fit together, and the words for those that do not.

use super::Checker;
use super::values::{Form, Value, domains};
use crate::diagnostic::Diagnostic;
use crate::model::{Domain, Expr, ExprKind, PROC, Shape, SortId, Type};
use crate::syntax;

/// The type that holds the values of both.
pub fn join(a: Type, b: Type) -> Option<Type> {
    if a == b { Some(a) } else { a.sort().filter(|_| a.sort() == b.sort()).map(Type::MaybeProc) }
}

/// Whether it can only be `none`, which belongs to every sort.
pub fn is_none(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Value(_) => expr.ty.sort().is_some(),
        ExprKind::If(_, then, otherwise) => is_none(then) && is_none(otherwise),
        _ => false,
    }
}

pub fn definite_sort(expr: &Expr) -> Option<SortId> {
    expr.ty.sort().filter(|_| !is_none(expr))
}

/// Gives `none` the sort that its place asks for.
pub fn adopt_sort(expr: &mut Expr, wanted: Type) {
    if let Some(sort) = wanted.sort().filter(|_| is_none(expr)) {
        expr.ty = Type::MaybeProc(sort);
        if let ExprKind::If(_, then, otherwise) = &mut expr.kind {
            [then, otherwise].into_iter().for_each(|side| adopt_sort(side, wanted));
        }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn show_type(&self, ty: Type) -> String {
        let name = match ty {
            Type::Bool => "bool",
            Type::Number => "number",
            Type::Enum(id) => &self.model.enums[id].name,
            Type::Proc(sort) | Type::MaybeProc(sort) => self.model.sorts.name(sort),
        };
        // Cut, since every member and every variable of an enum repeats the name.
        let name = &name[..name.floor_char_boundary(100)];
        if matches!(ty, Type::MaybeProc(_)) { format!("{name}?") } else { name.to_owned() }
    }

    pub(super) fn show_domain(&self, domain: Domain) -> String {
        match domain {
            Domain::Range(low, high) => format!("{low}..{high}"),
            _ => self.show_type(domain.ty()),
        }
    }

    pub(super) fn show_shape(&self, shape: &Shape) -> String {
        match shape {
            Shape::Scalar(domain, _) => self.show_domain(*domain),
            Shape::Optional(inner) if matches!(**inner, Shape::Scalar(Domain::Range(..), _) | Shape::Queue(..)) => {
                format!("({})?", self.show_shape(inner))
            }
            Shape::Optional(inner) => format!("{}?", self.show_shape(inner)),
            Shape::Record(record) => record.name[..record.name.floor_char_boundary(100)].to_owned(),
            Shape::Queue(size, inner) => format!("queue({size}) of {}", self.show_shape(inner)),
        }
    }

    fn show_form(&self, form: &Form) -> String {
        match form {
            Form::Scalar(expr) => self.show_type(expr.ty),
            Form::Optional(_, inner) => format!("{}?", self.show_form(inner)),
            Form::Record(record, _) => self.show_shape(&Shape::Record(record.clone())),
            Form::Queue(queue) => self.show_shape(&queue.whole_shape()),
            Form::Array(_) => "array".to_owned(),
            Form::List(_) | Form::Either(..) => "list".to_owned(),
        }
    }

    /// What follows its name in a signature.
    pub(super) fn show_value(&self, value: &Value) -> String {
        match &value.form {
            Form::Array(array) => self.show_axes(&domains(&array.axes)) + &self.show_value(&array.element),
            form => format!(": {}", self.show_form(form)),
        }
    }

    pub(super) fn show_axes(&self, axes: &[Domain]) -> String {
        let list = axes.iter().map(|&axis| self.show_domain(axis)).collect::<Vec<_>>().join(", ");
        if axes.is_empty() { list } else { format!("[{list}]") }
    }

    /// With its article.
    pub(super) fn describe(&self, ty: Type) -> String {
        match ty {
            Type::Bool => "a Boolean".to_owned(),
            Type::Number => "a number".to_owned(),
            Type::Enum(_) => format!("a member of `{}`", self.show_type(ty)),
            Type::Proc(PROC) | Type::MaybeProc(PROC) => "a process".to_owned(),
            Type::Proc(sort) | Type::MaybeProc(sort) => format!("an element of `{}`", self.show_type(Type::Proc(sort))),
        }
    }

    pub(super) fn expect(&mut self, expr: &'a syntax::Expr, ty: Type) -> Option<Expr> {
        let value = self.value(expr)?;
        self.scalar_of(value, ty)
    }

    pub(super) fn fit(&mut self, mut expr: Expr, ty: Type) -> Option<Expr> {
        adopt_sort(&mut expr, ty);
        if join(expr.ty, ty).is_some() { Some(expr) } else { self.fail(self.mismatch(&expr, ty)) }
    }

    pub(super) fn mismatch(&self, found: &Expr, wanted: Type) -> Diagnostic {
        let is_none = is_none(found);
        let what = if is_none { "`none`".to_owned() } else { self.describe(found.ty) };
        let error = Diagnostic::error("E0301", format!("expected {}, found {what}", self.describe(wanted)))
            .at(found.span, format!("this is {what}"));
        let text = self.quote(found.span);
        let rewrite = |error: Diagnostic, help: &str, new: String| {
            let error = error.help(format!("{help} `{new}`"));
            if text == "..." { error } else { error.fix(found.span, new) }
        };
        match (found.ty, wanted, text) {
            _ if is_none => error.help("only a type with a `?` has the value `none`"),
            (Type::Number, Type::Bool, "0") => rewrite(error, "write", "false".to_owned()),
            (Type::Number, Type::Bool, "1") => rewrite(error, "write", "true".to_owned()),
            (Type::Number, Type::Bool, _) => error.help(format!("compare it, as in `{text} != 0`")),
            (Type::MaybeProc(_), Type::Bool, _) => error.help(format!("compare it, as in `{text} != none`")),
            (Type::Bool, Type::Number, _) => rewrite(error, "write", format!("int({text})")),
            (Type::Number, Type::Proc(PROC) | Type::MaybeProc(PROC), _) => {
                rewrite(error, "processes count from 1, and the one with this number is", format!("proc({text})"))
                    .note("naming a process by its number usually breaks the symmetry")
            }
            (Type::Proc(PROC) | Type::MaybeProc(PROC), Type::Number, _) => {
                rewrite(error, "its number, from 1 to K, is", format!("id({text})"))
                    .note("a process is not a number, so that a model cannot favour one by accident")
            }
            (Type::Number, Type::Proc(sort) | Type::MaybeProc(sort), _) => {
                let element = format!("{}({text})", self.show_type(Type::Proc(sort)));
                rewrite(error, "elements count from 1, and the one with this number is", element)
                    .note("naming an element by its number usually breaks the symmetry")
            }
            (Type::Proc(_) | Type::MaybeProc(_), Type::Number, _) => {
                rewrite(error, "its number, counted from 1, is", format!("id({text})"))
                    .note("an element of a sort is not a number, so that a model cannot favour one by accident")
            }
            (Type::Proc(_) | Type::MaybeProc(_), Type::Proc(sort) | Type::MaybeProc(sort), _) => {
                let name = self.show_type(Type::Proc(sort));
                error.note("each sort is renamed on its own, so the values of two never mix").help(format!(
                    "check the order of the indices; `{name}(id({text}))` pairs them by number, and breaks the symmetry"
                ))
            }
            (_, Type::Enum(id), _) => {
                let members = &self.model.enums[id].members;
                let more = if members.len() > 8 { ", ..." } else { "" };
                error.help(format!("its members are {}{more}", members[..members.len().min(8)].join(", ")))
            }
            _ => error,
        }
    }
}

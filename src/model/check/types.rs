//! Which types fit together, and the words for those that do not.

use super::Checker;
use crate::diagnostic::Diagnostic;
use crate::model::{Domain, Expr, ExprKind, Type};
use crate::syntax;

pub fn is_process(ty: Type) -> bool {
    matches!(ty, Type::Proc | Type::MaybeProc)
}

/// The type that holds the values of both.
pub fn join(a: Type, b: Type) -> Option<Type> {
    if a == b { Some(a) } else { (is_process(a) && is_process(b)).then_some(Type::MaybeProc) }
}

impl<'a> Checker<'a> {
    pub(super) fn show_type(&self, ty: Type) -> &str {
        match ty {
            Type::Bool => "bool",
            Type::Number => "number",
            // Cut, since every member and every variable of the enum repeats the name.
            Type::Enum(id) => &self.model.enums[id].name[..self.model.enums[id].name.floor_char_boundary(100)],
            Type::Proc => "proc",
            Type::MaybeProc => "proc?",
        }
    }

    pub(super) fn show_domain(&self, domain: Domain) -> String {
        match domain {
            Domain::Range(low, high) => format!("{low}..{high}"),
            _ => self.show_type(domain.ty()).to_owned(),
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
            Type::Proc | Type::MaybeProc => "a process".to_owned(),
        }
    }

    pub(super) fn expect(&mut self, expr: &'a syntax::Expr, ty: Type) -> Option<Expr> {
        let expr = self.expr(expr)?;
        self.fit(expr, ty)
    }

    pub(super) fn fit(&mut self, expr: Expr, ty: Type) -> Option<Expr> {
        if join(expr.ty, ty).is_some() { Some(expr) } else { self.fail(self.mismatch(&expr, ty)) }
    }

    pub(super) fn mismatch(&self, found: &Expr, wanted: Type) -> Diagnostic {
        let is_none = found.ty == Type::MaybeProc && matches!(found.kind, ExprKind::Value(_));
        let what = if is_none { "`none`".to_owned() } else { self.describe(found.ty) };
        let error = Diagnostic::error("E0301", format!("expected {}, found {what}", self.describe(wanted)))
            .at(found.span, format!("this is {what}"));
        let text = self.quote(found.span);
        let rewrite = |error: Diagnostic, help: &str, new: String| {
            let error = error.help(format!("{help} `{new}`"));
            if text == "..." { error } else { error.fix(found.span, new) }
        };
        match (found.ty, wanted, text) {
            _ if is_none => error.help("`none` is a value of `proc?` only"),
            (Type::Number, Type::Bool, "0") => rewrite(error, "write", "false".to_owned()),
            (Type::Number, Type::Bool, "1") => rewrite(error, "write", "true".to_owned()),
            (Type::Number, Type::Bool, _) => error.help(format!("compare it, as in `{text} != 0`")),
            (Type::MaybeProc, Type::Bool, _) => error.help(format!("compare it, as in `{text} != none`")),
            (Type::Bool, Type::Number, _) => rewrite(error, "write", format!("if {text} {{ 1 }} else {{ 0 }}")),
            (Type::Number, Type::Proc | Type::MaybeProc, _) => {
                rewrite(error, "processes count from 1, and the one with this number is", format!("proc({text})"))
                    .note("naming a process by its number usually breaks the symmetry")
            }
            (Type::Proc | Type::MaybeProc, Type::Number, _) => {
                rewrite(error, "its number, from 1 to K, is", format!("id({text})"))
                    .note("a process is not a number, so that a model cannot favour one by accident")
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

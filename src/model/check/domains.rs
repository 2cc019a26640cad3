//! Types, axes and binders, and the values that fill an array.

use super::items::brief;
use super::names::Meaning;
use super::{Checker, MAX_AXES, MAX_BOUND, MAX_ELEMENTS, MAX_SIGNALS, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::Role;
use crate::model::{Binder, Binders, Domain, Fill, LocalId, Over, Type};
use crate::syntax::{self, DomainKind, ExprKind, Name};

impl<'a> Checker<'a> {
    /// Called wherever the value of K matters.
    pub(super) fn needs_processes(&mut self, span: Span) -> Option<()> {
        if self.counting_processes {
            let error = Diagnostic::error("E0203", "the number of processes is defined in terms of itself");
            return self.fail_once(error.at(span, "this needs the number of processes"));
        }
        Some(())
    }

    pub(super) fn domain(&mut self, domain: &'a syntax::Domain) -> Option<Domain> {
        match &domain.kind {
            DomainKind::Bool => Some(Domain::Bool),
            DomainKind::Proc => self.needs_processes(domain.span).map(|()| Domain::Proc),
            DomainKind::MaybeProc => self.needs_processes(domain.span).map(|()| Domain::MaybeProc),
            DomainKind::Named(name) => self.enum_domain(name),
            DomainKind::Range(low, high) => {
                let (low, high) = (self.bound(low), self.bound(high));
                let (low, high) = (low?, high?);
                if low > high {
                    let error = Diagnostic::error("E0309", format!("the range {low}..{high} is empty"));
                    let help = "a type or an axis needs a value; a range runs upwards and includes both ends";
                    return self.fail(error.at(domain.span, "no value lies in it").help(help));
                }
                Some(Domain::Range(low, high))
            }
        }
    }

    fn bound(&mut self, bound: &'a syntax::Expr) -> Option<i64> {
        let value = self.constant_number(bound)?;
        value.to_i64().filter(|value| (-MAX_BOUND..=MAX_BOUND).contains(value)).or_else(|| {
            let error = Diagnostic::error("E0309", format!("a range cannot end at {}", brief(&value)));
            self.fail(match value.is_integer() {
                true => error.at(bound.span, "a bound lies between -2^60 and 2^60"),
                false => {
                    error.at(bound.span, "this is not an integer").help("`/` is exact; round down with `floor(...)`")
                }
            })
        })
    }

    fn enum_domain(&mut self, written: &'a syntax::Expr) -> Option<Domain> {
        match &written.kind {
            ExprKind::Missing => return None,
            ExprKind::Read(read) if read.indices.is_empty() => {
                let id = self.lookup(&read.name)?;
                if self.declaration(id).role == Role::Enum {
                    self.symbols[id].read = true;
                    let Meaning::Enum(id) = self.resolve(id, read.span)? else { return None };
                    return Some(Domain::Enum(id));
                }
            }
            _ => {}
        }
        let error = Diagnostic::error("E0307", "expected `proc`, `bool`, an enum or a range")
            .at(written.span, "this is none of them");
        let size = self.quote(written.span);
        self.fail(error.help(format!("write `proc` for the processes, or a range with both ends, such as `1..{size}`")))
    }

    /// A domain that is gone through element by element.
    fn axis(&mut self, axis: &'a syntax::Domain) -> Option<Domain> {
        let domain = self.domain(axis)?;
        if domain == Domain::MaybeProc {
            let error = Diagnostic::error("E0307", "`proc?` is only the type of a variable or a parameter");
            return self.fail(error.at(axis.span, "").help("write `proc`").fix(axis.span, "proc"));
        }
        if let DomainKind::Named(syntax::Expr { kind: ExprKind::Read(read), .. }) = &axis.kind {
            // Going through an enum uses each member.
            let id = self.find(&read.name.text)?;
            self.symbols[id].written = true;
        }
        Some(domain)
    }

    pub(super) fn limit_axes(&mut self, mut spans: impl Iterator<Item = Span>) -> Option<()> {
        let Some(span) = spans.nth(MAX_AXES) else { return Some(()) };
        let error = Diagnostic::error("E0314", format!("a list has more than {MAX_AXES} axes, binders or parameters"));
        self.fail(error.at(span, "the limit is passed here"))
    }

    pub(super) fn axes(&mut self, array: &'a syntax::Array) -> Option<Vec<Domain>> {
        self.limit_axes(array.axes.iter().map(|axis| axis.domain.span))?;
        all(array.axes.iter().map(|axis| self.axis(&axis.domain)))
    }

    fn size(&self, axes: &[Domain]) -> u128 {
        let lengths = axes.iter().map(|&axis| self.model.bounds(axis)).map(|(low, high)| (high - low + 1) as u128);
        lengths.fold(1, u128::saturating_mul)
    }

    pub(super) fn count_signals(&mut self, axes: &[Domain], span: Span) -> Option<()> {
        self.signals = self.signals.saturating_add(self.size(axes));
        if self.signals > MAX_SIGNALS { self.too_many(MAX_SIGNALS, "signals", span) } else { Some(()) }
    }

    pub(super) fn count_elements(&mut self, axes: &[Domain], span: Span) -> Option<()> {
        self.elements = self.elements.saturating_add(self.size(axes));
        if self.elements > MAX_ELEMENTS { self.too_many(MAX_ELEMENTS, "array elements", span) } else { Some(()) }
    }

    fn too_many(&mut self, limit: u128, what: &str, span: Span) -> Option<()> {
        let error = Diagnostic::error("E0315", format!("the model has more than {limit} {what}"));
        self.fail_once(error.at(span, "the limit is passed here"))
    }

    /// Declares a local that holds one value of `domain`.
    pub(super) fn bind_to(&mut self, name: &'a Name, role: Role, domain: Option<Domain>) -> Option<LocalId> {
        let local = self.bind(name, role, domain.map(|domain| (domain.ty(), Vec::new())))?;
        self.index.declarations.last_mut()?.detail = format!(": {}", self.show_domain(domain?));
        Some(local)
    }

    /// Declares the binders in the enclosing [`Checker::scoped`].
    pub(super) fn binders(&mut self, written: &'a syntax::Binders) -> Option<Binders> {
        let within_limit = self.limit_axes(written.binders.iter().map(|binder| binder.name.span));
        let binders = all(written.binders.iter().map(|binder| self.binder(binder)));
        let filter = match &written.filter {
            Some(filter) => Some(self.without_draws("a `where`", |checker| checker.expect(filter, Type::Bool))?),
            None => None,
        };
        within_limit.and(Some(Binders { binders: binders?, filter: filter.map(Box::new) }))
    }

    fn binder(&mut self, binder: &'a syntax::Binder) -> Option<Binder> {
        let DomainKind::Range(low, high) = &binder.domain.kind else {
            let domain = self.axis(&binder.domain);
            return Some(Binder {
                local: self.bind_to(&binder.name, Role::Binder, domain)?,
                over: Over::Domain(domain?),
            });
        };
        let [low, high] = [low, high].map(|bound| self.expect(bound, Type::Number).map(Box::new));
        let local = self.bind(&binder.name, Role::Binder, Some((Type::Number, Vec::new())))?;
        Some(Binder { local, over: Over::Between(low?, high?) })
    }

    /// The right side of a `let` or an `init`, with the type and the axes that it gives the name.
    pub(super) fn named_value(
        &mut self,
        array: &'a syntax::Array,
        value: &'a syntax::Expr,
    ) -> Option<(Fill, Type, Vec<Domain>)> {
        let axes = if array.axes.is_empty() && self.is_shuffle(value) { vec![Domain::Proc] } else { self.axes(array)? };
        let (fill, ty) = self.fill(array, &axes, value, None)?;
        Some((fill, ty, axes))
    }

    fn is_shuffle(&self, value: &syntax::Expr) -> bool {
        matches!(&value.kind, ExprKind::Call(name, arguments) if name.text == "shuffle" && arguments.is_empty())
    }

    pub(super) fn fill(
        &mut self,
        array: &'a syntax::Array,
        axes: &[Domain],
        value: &'a syntax::Expr,
        ty: Option<Type>,
    ) -> Option<(Fill, Type)> {
        self.scoped(value.span, |checker| {
            let named = array.axes.iter().zip(axes);
            let names = named.map(|(axis, &domain)| checker.bind_to(axis.name.as_ref()?, Role::Binder, Some(domain)));
            let names = names.collect();
            if checker.is_shuffle(value) && axes == [Domain::Proc] {
                return Some((Fill::Shuffle(value.span), Type::Number));
            }
            let value = match ty {
                Some(ty) => checker.expect(value, ty)?,
                None => checker.expr(value)?,
            };
            let ty = value.ty;
            Some((Fill::Each { names, value }, ty))
        })
    }
}

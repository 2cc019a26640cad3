//! Types, axes and binders, and the values that fill an array.

use super::items::brief;
use super::names::{Meaning, State};
use super::{Checker, MAX_AXES, MAX_BOUND, MAX_ELEMENTS, MAX_SIGNALS, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::{DeclarationId, Role};
use crate::model::{Binder, Binders, Domain, Fill, LocalId, Over, PROC, SortId, Type};
use crate::syntax::{self, DomainKind, ExprKind, Name};

impl<'a> Checker<'a> {
    pub(super) fn domain(&mut self, domain: &'a syntax::Domain) -> Option<Domain> {
        match &domain.kind {
            DomainKind::Bool => Some(Domain::Bool),
            DomainKind::Proc => self.needs_size(PROC, domain.span).map(|()| Domain::Proc(PROC)),
            DomainKind::MaybeProc => self.needs_size(PROC, domain.span).map(|()| Domain::MaybeProc(PROC)),
            DomainKind::Maybe(name) => self.optional_domain(name, domain.span),
            DomainKind::Named(name) => self.named_domain(name),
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

    /// The sort that a declaration is, if it is one.
    pub(super) fn as_sort(&mut self, id: DeclarationId, span: Span) -> Option<SortId> {
        let State::Known(Meaning::Sort(sort)) = self.symbols[id].state else { return None };
        self.symbols[id].read = true;
        self.needs_size(sort, span).map(|()| sort)
    }

    /// What follows `in` in the head of a process.
    pub(super) fn named_sort(&mut self, domain: &'a syntax::Domain) -> Option<SortId> {
        match &domain.kind {
            DomainKind::Proc => return Some(PROC),
            DomainKind::Named(syntax::Expr { kind: ExprKind::Read(read), .. }) if read.indices.is_empty() => {
                let id = self.lookup(&read.name)?;
                if self.declaration(id).role == Role::Sort {
                    return self.as_sort(id, read.span);
                }
            }
            _ => {}
        }
        let error = Diagnostic::error("E0307", "a process has one instance for each element of a sort");
        self.fail(error.at(domain.span, "this is not a sort").help("declare one, as in `sort Out = 4;`"))
    }

    fn optional_domain(&mut self, name: &Name, span: Span) -> Option<Domain> {
        let id = self.lookup(name)?;
        let role = self.declaration(id).role;
        if role == Role::Sort {
            return self.as_sort(id, span).map(Domain::MaybeProc);
        }
        let error = Diagnostic::error("E0307", "only `proc` and other sorts can take a `?`")
            .at(span, format!("`{}` is {}", name.text, role.noun()));
        self.fail(match role {
            Role::Enum => error.help("give the enum one more member to stand for none"),
            _ => error,
        })
    }

    fn named_domain(&mut self, written: &'a syntax::Expr) -> Option<Domain> {
        match &written.kind {
            ExprKind::Missing => return None,
            ExprKind::Read(read) if read.indices.is_empty() => {
                let id = self.lookup(&read.name)?;
                if self.declaration(id).role == Role::Sort {
                    return self.as_sort(id, read.span).map(Domain::Proc);
                }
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
    pub(super) fn axis(&mut self, axis: &'a syntax::Domain) -> Option<Domain> {
        let domain = self.domain(axis)?;
        if let Domain::MaybeProc(sort) = domain {
            let name = self.model.sorts.name(sort).to_owned();
            let error = Diagnostic::error("E0307", format!("`{name}?` is only the type of a variable or a parameter"));
            return self.fail(error.at(axis.span, "").help(format!("write `{name}`")).fix(axis.span, name));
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

    pub(super) fn size(&self, axes: &[Domain]) -> u128 {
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

    pub(super) fn too_many(&mut self, limit: u128, what: &str, span: Span) -> Option<()> {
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
        let axes = match self.shuffled_sort(value) {
            Some(sort) if array.axes.is_empty() => vec![Domain::Proc(sort)],
            _ => self.axes(array)?,
        };
        let (fill, ty) = self.fill(array, &axes, value, None)?;
        Some((fill, ty, axes))
    }

    /// The sort of `shuffle()` or `shuffle(Sort)`.
    fn shuffled_sort(&self, value: &syntax::Expr) -> Option<SortId> {
        let ExprKind::Call(name, arguments) = &value.kind else { return None };
        self.sort_of_shuffle(arguments).filter(|_| name.text == "shuffle")
    }

    pub(super) fn sort_of_shuffle(&self, arguments: &[syntax::Expr]) -> Option<SortId> {
        match arguments {
            [] => Some(PROC),
            [syntax::Expr { kind: ExprKind::Read(read), .. }] if read.indices.is_empty() => {
                let state = &self.symbols[self.find(&read.name.text)?].state;
                if let State::Known(Meaning::Sort(sort)) = state { Some(*sort) } else { None }
            }
            _ => None,
        }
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
            if let Some(sort) = checker.shuffled_sort(value)
                && axes == [Domain::Proc(sort)]
            {
                for argument in value.kind.children() {
                    checker.named_domain(argument)?;
                }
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

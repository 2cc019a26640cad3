//! Axes and binders.

use super::shapes::plain_name;
use super::{Checker, MAX_AXES, MAX_ELEMENTS, MAX_SIGNALS, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::index::Role;
use crate::model::{Binder, Binders, Domain, LocalId, Over, PROC, SortId, Type};
use crate::syntax::{self, DomainKind, ExprKind, Name};

impl<'a> Checker<'a> {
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
        self.facts.note_domain(local, domain?);
        self.index.declarations.last_mut()?.detail = format!(": {}", self.show_domain(domain?));
        Some(local)
    }

    /// Declares the binders in the enclosing [`Checker::scoped`].
    pub(super) fn binders(&mut self, written: &'a syntax::Binders) -> Option<Binders> {
        let within_limit = self.limit_axes(written.binders.iter().map(|binder| binder.name.span));
        let binders = all(written.binders.iter().enumerate().map(|(position, binder)| {
            let hoisted = self.scope.hoisted.len();
            let checked = self.binder(binder);
            if position > 0 && self.scope.hoisted.len() > hoisted {
                let error = Diagnostic::error("E0306", "this draw cannot stand in the range of a later binder");
                return self.fail(error.at(binder.domain.span, "this is random").help("give it a `for` of its own"));
            }
            checked
        }));
        let filter = match &written.filter {
            Some(filter) => Some(self.without_draws("a `where`", |checker| checker.expect(filter, Type::Bool))?),
            None => None,
        };
        within_limit.and(Some(Binders { binders: binders?, filter: filter.map(Box::new) }))
    }

    fn binder(&mut self, binder: &'a syntax::Binder) -> Option<Binder> {
        let [low, high] = match &binder.domain.kind {
            DomainKind::Range(low, high) => [low, high].map(|bound| self.expect(bound, Type::Number)),
            _ => match self.elements_of(&binder.domain) {
                Some((_, Some(ends))) => (*ends).clone().map(Some),
                other => {
                    let domain = other.map(|(domain, _)| domain);
                    let local = self.bind_to(&binder.name, Role::Binder, domain)?;
                    return Some(Binder { local, over: Over::Domain(domain?) });
                }
            },
        };
        let local = self.bind(&binder.name, Role::Binder, Some((Type::Number, Vec::new())))?;
        let (low, high) = (low?, high?);
        let ends = self.facts.bounds(&self.model, &low).zip(self.facts.bounds(&self.model, &high));
        self.facts.locals.extend(ends.map(|(low, high)| (local, (low.0, high.1.max(low.0)))));
        Some(Binder { local, over: Over::Between(Box::new(low), Box::new(high)) })
    }

    /// The sort of `shuffle()` or `shuffle(Sort)`.
    pub(super) fn shuffled_sort(&mut self, value: &syntax::Expr) -> Option<SortId> {
        let ExprKind::Call(name, arguments) = &value.kind else { return None };
        (name.text == "shuffle").then(|| self.sort_of_shuffle(arguments))?
    }

    pub(super) fn sort_of_shuffle(&mut self, arguments: &[syntax::Expr]) -> Option<SortId> {
        match arguments {
            [] => Some(PROC),
            [syntax::Expr { kind: ExprKind::Type(domain), .. }] => {
                matches!(domain.kind, DomainKind::Proc).then_some(PROC)
            }
            [only] => {
                let id = self.find(&plain_name(only)?.text)?;
                let sort = self.as_sort(id, only.span)?;
                self.index.references.push((only.span, id));
                Some(sort)
            }
            _ => None,
        }
    }
}

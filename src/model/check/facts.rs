//! What holds of an expression in every state, so that an expansion leaves out the checks that cannot fail.

use rustc_hash::{FxHashMap, FxHashSet};

use super::MAX_BOUND;
use super::sharing::mentions;
use super::types::is_none;
use crate::model::{
    Aggregate, Arithmetic, Binders, Compare, DefId, Domain, Expr, ExprKind, Identity, LocalId, Logic, Model, Over,
    Type, Unary, VariableId,
};

/// The least and the greatest value of a number that is an integer.
pub type Bounds = Option<(i64, i64)>;

#[derive(Default)]
pub struct Facts {
    pub locals: FxHashMap<LocalId, (i64, i64)>,
    pub def_bounds: FxHashMap<DefId, Bounds>,
    pub def_fails: FxHashMap<DefId, bool>,
    /// With a constant left open, the sizes of sorts and the ranges of these variables are those of one sample.
    pub is_open: bool,
    pub varying: FxHashSet<VariableId>,
    /// What the conditions around the expression at hand have shown not to be `none`.
    present: Vec<Expr>,
}

impl Facts {
    pub fn note_domain(&mut self, local: LocalId, domain: Domain) {
        if let Domain::Range(low, high) = domain {
            self.locals.insert(local, (low, high));
        }
    }

    pub fn note_value(&mut self, model: &Model, local: LocalId, value: &Expr) {
        let bounds = self.bounds(model, value);
        self.locals.extend(bounds.map(|bounds| (local, bounds)));
    }

    /// The values that a local which is no array can hold, if they are known.
    pub fn domain(&self, model: &Model, local: LocalId) -> Option<Domain> {
        match model.locals[local].ty {
            _ if !model.locals[local].axes.is_empty() => None,
            Type::Bool => Some(Domain::Bool),
            Type::Enum(id) => Some(Domain::Enum(id)),
            Type::Proc(sort) => Some(Domain::Proc(sort)),
            Type::MaybeProc(sort) => Some(Domain::MaybeProc(sort)),
            Type::Number => self.locals.get(&local).map(|&(low, high)| Domain::Range(low, high)),
        }
    }

    pub fn bounds(&mut self, model: &Model, expr: &Expr) -> Bounds {
        let size = |of: &[Expr]| Some(model.sorts.size(Identity::sort(of, expr.ty)) as i64);
        let (low, high) = match &expr.kind {
            _ if expr.ty != Type::Number => return None,
            ExprKind::Number(value) => (value.to_i64()?, value.to_i64()?),
            ExprKind::Local(local, _) => *self.locals.get(local)?,
            ExprKind::Variable(id, _) if !self.varying.contains(id) => model.bounds(model.variables[*id].domain),
            ExprKind::Identity(Identity::Id, of) if !self.is_open => (1, size(of)?),
            ExprKind::Identity(Identity::Dist, of) if !self.is_open => (0, size(of)? - 1),
            ExprKind::Call(def, _) => match self.def_bounds.get(def) {
                Some(known) => (*known)?,
                None => {
                    let bounds = self.bounds(model, &model.defs[*def].body);
                    (*self.def_bounds.entry(*def).or_insert(bounds))?
                }
            },
            ExprKind::Unary(Unary::Negate, operand) => self.bounds(model, operand).map(|(low, high)| (-high, -low))?,
            ExprKind::If(_, then, otherwise) => {
                let (a, b) = (self.bounds(model, then)?, self.bounds(model, otherwise)?);
                (a.0.min(b.0), a.1.max(b.1))
            }
            ExprKind::Arithmetic(operator, left, right) => {
                arithmetic(*operator, self.bounds(model, left)?, self.bounds(model, right)?)?
            }
            ExprKind::Aggregate(Aggregate::Count, binders, _) if !self.is_open => {
                let counts = binders.binders.iter().map(|binder| self.domain(model, binder.local));
                let mut counts = counts.map(|domain| Some(model.elements(&[domain?]) as i64));
                (0, counts.try_fold(1i64, |product, count| product.checked_mul(count?))?)
            }
            ExprKind::Aggregate(Aggregate::Min | Aggregate::Max, _, body) => self.bounds(model, body)?,
            ExprKind::Aggregate(Aggregate::Argmin | Aggregate::Argmax, binders, _) | ExprKind::Draw(binders, _) => {
                *self.locals.get(&binders.binders[0].local)?
            }
            _ => return None,
        };
        (-MAX_BOUND <= low && low <= high && high <= MAX_BOUND).then_some((low, high))
    }

    /// Whether every value of the expression lies in the domain.
    pub fn fits(&mut self, model: &Model, expr: &Expr, domain: Domain) -> bool {
        match domain {
            Domain::Range(low, high) => self.bounds(model, expr).is_some_and(|own| low <= own.0 && own.1 <= high),
            Domain::Proc(_) => expr.ty == domain.ty() || self.present.iter().any(|known| known.is_same(expr, &[])),
            Domain::Bool | Domain::Enum(_) | Domain::MaybeProc(_) => true,
        }
    }

    fn all_fit(&mut self, model: &Model, values: &[Expr], domains: &[Domain]) -> bool {
        values.iter().zip(domains).all(|(value, &domain)| self.fits(model, value, domain))
    }

    fn has_integer_ends(&mut self, model: &Model, binders: &Binders) -> bool {
        binders.binders.iter().all(|binder| match &binder.over {
            Over::Domain(_) => true,
            Over::Between(low, high) => self.bounds(model, low).and(self.bounds(model, high)).is_some(),
        })
    }

    /// As [`Facts::may_fail`], where the condition holds.
    fn may_fail_given(&mut self, model: &Model, condition: &Expr, expr: &Expr) -> bool {
        if let Some(key) = key_of_sure_choice(condition, expr) {
            return self.may_fail(model, key);
        }
        let outside = self.present.len();
        if let ExprKind::Compare(Compare::NotEqual, value, absent) = &condition.kind
            && is_none(absent)
        {
            self.present.push((**value).clone());
        }
        let may_fail = self.may_fail(model, expr);
        self.present.truncate(outside);
        may_fail
    }

    /// Errs on the side of `true`.
    pub fn may_fail(&mut self, model: &Model, expr: &Expr) -> bool {
        let is_safe = match &expr.kind {
            ExprKind::Logic(Logic::And | Logic::Implies, condition, then) => {
                return self.may_fail(model, condition) || self.may_fail_given(model, condition, then);
            }
            ExprKind::If(condition, then, otherwise) => {
                return self.may_fail(model, condition)
                    || self.may_fail_given(model, condition, then)
                    || self.may_fail(model, otherwise);
            }
            ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Value(_) => true,
            ExprKind::Unary(..) | ExprKind::Logic(..) | ExprKind::Compare(..) => true,
            ExprKind::Local(id, indices) => self.all_fit(model, indices, &model.locals[*id].axes),
            ExprKind::Variable(id, indices) => self.all_fit(model, indices, &model.variables[*id].axes),
            ExprKind::Input(id, indices) => self.all_fit(model, indices, &model.inputs[*id].axes),
            ExprKind::Output(id, indices) => self.all_fit(model, indices, &model.outputs[*id].axes),
            ExprKind::Identity(_, parts) => parts.iter().all(|part| matches!(part.ty, Type::Proc(_))),
            ExprKind::Arithmetic(..) => self.bounds(model, expr).is_some(),
            ExprKind::Aggregate(Aggregate::Forall | Aggregate::Exists | Aggregate::Count, binders, _) => {
                self.has_integer_ends(model, binders)
            }
            ExprKind::Call(id, arguments) => {
                let def = &model.defs[*id];
                let present = std::mem::take(&mut self.present);
                let fails = self.def_fails.get(id).copied().unwrap_or_else(|| self.may_fail(model, &def.body));
                self.present = present;
                self.def_fails.insert(*id, fails);
                // A range that varies has no bounds here.
                let takes = |(argument, &(local, _))| {
                    self.domain(model, local).is_some_and(|domain| self.fits(model, argument, domain))
                };
                !fails && arguments.iter().zip(&def.parameters).all(takes)
            }
            ExprKind::Aggregate(..)
            | ExprKind::Moves(..)
            | ExprKind::Flip(_)
            | ExprKind::Draw(..)
            | ExprKind::Past(_) => false,
        };
        let mut may_fail = !is_safe;
        expr.each_child(&mut |child| may_fail = may_fail || self.may_fail(model, child));
        may_fail
    }
}

/// The key of an `argmin` or an `argmax` that has no ties, if the condition says that it has a candidate.
fn key_of_sure_choice<'e>(condition: &Expr, choice: &'e Expr) -> Option<&'e Expr> {
    let (
        ExprKind::Aggregate(Aggregate::Exists, Binders { binders: asked, filter: None }, test),
        ExprKind::Aggregate(Aggregate::Argmin | Aggregate::Argmax, Binders { binders, filter: Some(filter) }, key),
    ) = (&condition.kind, &choice.kind)
    else {
        return None;
    };
    let ([asked], [binder], ExprKind::Identity(Identity::Id | Identity::Dist, operands)) =
        (&asked[..], &binders[..], &key.kind)
    else {
        return None;
    };
    let mut reading = operands.iter().filter(|operand| mentions(operand, binder.local));
    let is_binder = |operand: &Expr| matches!(operand.kind, ExprKind::Local(local, _) if local == binder.local);
    let has_no_ties = reading.next().is_some_and(is_binder) && reading.next().is_none();
    (has_no_ties && asked.is_over_same_domain(binder) && test.is_same(filter, &[(asked.local, binder.local)]))
        .then_some(key)
}

fn arithmetic(operator: Arithmetic, a: (i64, i64), b: (i64, i64)) -> Bounds {
    Some(match operator {
        Arithmetic::Add => (a.0 + b.0, a.1 + b.1),
        Arithmetic::Subtract => (a.0 - b.1, a.1 - b.0),
        Arithmetic::Multiply => {
            let corners = [a.0.checked_mul(b.0)?, a.0.checked_mul(b.1)?, a.1.checked_mul(b.0)?, a.1.checked_mul(b.1)?];
            (corners.into_iter().min()?, corners.into_iter().max()?)
        }
        Arithmetic::Min => (a.0.min(b.0), a.1.min(b.1)),
        Arithmetic::Max => (a.0.max(b.0), a.1.max(b.1)),
        Arithmetic::Remainder if b.0 > 0 => (0, b.1 - 1),
        Arithmetic::Remainder | Arithmetic::Divide | Arithmetic::Power => return None,
    })
}

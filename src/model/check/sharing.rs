//! Evaluating once what an expansion reads many times. The typed tree has no `let` within an expression, so:
//!
//! - a small expression that cannot fail is copied;
//! - a draw is *hoisted*: it becomes a `let` before its statement, under the conditions that lead to it;
//! - anything else becomes the argument of a new `def`, or is copied and evaluated beforehand if no `def` can take it.

use super::values::{Form, Value, truth};
use super::{Checker, MAX_AXES, MAX_EXPANSION};
use crate::diagnostic::{Diagnostic, Span};
use crate::model::history::outer_locals;
use crate::model::{Compare, Def, DefId, Domain, Expr, ExprKind, Fill, LocalId, Logic, NONE, Type};
use crate::syntax::{self, MAX_DEPTH};

/// An expression of at most this many nodes costs less to repeat than to call.
const SMALL: usize = 12;

/// `let`s that must run first, in order.
pub type Hoisted = Vec<(LocalId, Fill)>;

fn has(expr: &Expr, test: impl Fn(&ExprKind) -> bool) -> bool {
    let mut found = false;
    expr.walk(&mut |part| found = found || test(&part.kind));
    found
}

pub fn mentions(expr: &Expr, local: LocalId) -> bool {
    has(expr, |kind| matches!(kind, ExprKind::Local(read, _) if *read == local))
}

fn reads_in_past(expr: &Expr, local: LocalId) -> bool {
    has(expr, |kind| matches!(kind, ExprKind::Past(operand) if mentions(operand, local)))
}

/// How many nodes it has, and how many levels.
fn extent(expr: &Expr) -> (usize, usize) {
    let (mut nodes, mut levels) = (1, 1);
    expr.each_child(&mut |child| {
        let own = extent(child);
        (nodes, levels) = (nodes + own.0, levels.max(own.1 + 1));
    });
    (nodes, levels)
}

fn is_small(expr: &Expr) -> bool {
    extent(expr).0 <= SMALL && !expr.draws() && !has(expr, |kind| matches!(kind, ExprKind::Aggregate(..)))
}

/// Whether it is a queue whose elements cost less to compute where they are read than to store.
pub fn is_light_queue(value: &mut Value) -> bool {
    let Form::Queue(queue) = &mut value.form else { return false };
    let mut is_light = true;
    queue.element.each_expr_mut(&mut |expr| is_light &= extent(expr).0 <= 3 * SMALL);
    is_light
}

impl Checker<'_> {
    /// Says whether the expansions are still within their limit.
    pub(super) fn charge(&mut self, nodes: usize, span: Span) -> bool {
        self.expanded = self.expanded.saturating_add(nodes);
        if self.expanded > MAX_EXPANSION {
            let error = Diagnostic::error("E0316", "the model grows too large when its parts are put in place")
                .at(span, format!("the limit of {MAX_EXPANSION} operations is passed here"))
                .help("name what is used many times with a `def` that has no parameters, or with a `let`");
            self.fail_once::<()>(error);
        }
        self.expanded <= MAX_EXPANSION
    }

    /// Past the limit it is only something of the same type.
    pub(super) fn copy(&mut self, expr: &Expr) -> Expr {
        let is_affordable = self.expanded <= MAX_EXPANSION && self.charge(extent(expr).0, expr.span);
        if is_affordable { expr.clone() } else { Expr::literal(expr.ty, 0, expr.span) }
    }

    pub(super) fn copy_value(&mut self, value: &Value) -> Option<Value> {
        let mut copy = (self.expanded <= MAX_EXPANSION).then(|| value.clone())?;
        copy.each_expr_mut(&mut |expr| _ = self.charge(extent(expr).0, expr.span));
        Some(copy)
    }

    /// A local like this one.
    fn twin(&mut self, local: LocalId) -> LocalId {
        let twin = self.model.locals.len();
        self.model.locals.push(self.model.locals[local].clone());
        self.facts.locals.extend(self.facts.locals.get(&local).map(|&bounds| (twin, bounds)));
        twin
    }

    /// The binders of `expr` get new locals, since `by` may hold a copy of them.
    pub(super) fn substitute(&mut self, expr: &mut Expr, local: LocalId, by: &Expr) {
        if mentions(expr, local) {
            self.put(expr, (local, by), &mut Vec::new(), extent(by).1);
        }
    }

    fn put(&mut self, expr: &mut Expr, new: (LocalId, &Expr), twins: &mut Vec<(LocalId, LocalId)>, depth: usize) {
        let outside = twins.len();
        match &mut expr.kind {
            ExprKind::Local(local, _) if *local == new.0 && depth > MAX_DEPTH => {
                self.fail_once::<()>(syntax::too_deep(expr.span));
            }
            ExprKind::Local(local, _) if *local == new.0 => return *expr = self.copy(new.1),
            ExprKind::Local(local, _) => {
                *local = twins.iter().rfind(|twin| twin.0 == *local).map_or(*local, |twin| twin.1)
            }
            ExprKind::Aggregate(_, binders, _) | ExprKind::Draw(binders, _) => {
                for binder in &mut binders.binders {
                    let twin = self.twin(binder.local);
                    twins.push((std::mem::replace(&mut binder.local, twin), twin));
                }
            }
            _ => {}
        }
        expr.each_child_mut(&mut |child| self.put(child, new, twins, depth + 1));
        twins.truncate(outside);
    }

    pub(super) fn substitute_in(&mut self, form: &mut Form, local: LocalId, by: &Expr) {
        form.each_expr_mut(&mut |expr| self.substitute(expr, local, by));
    }

    pub(super) fn may_fail(&mut self, expr: &Expr) -> bool {
        self.facts.may_fail(&self.model, expr)
    }

    /// A literal to stand beside the expression where it is never reached. It widens no bounds.
    pub(super) fn stand_in(&mut self, expr: &Expr) -> Expr {
        match expr.ty.sort() {
            Some(sort) => Expr::literal(Type::MaybeProc(sort), NONE, expr.span),
            None => {
                Expr::literal(expr.ty, self.facts.bounds(&self.model, expr).map_or(0, |bounds| bounds.0), expr.span)
            }
        }
    }

    /// The check that evaluates the expression, if that can raise an error.
    pub(super) fn forced(&mut self, expr: &Expr) -> Option<Expr> {
        if !self.may_fail(expr) {
            return None;
        }
        let (copy, other) = (self.copy(expr), self.stand_in(expr));
        let test = if expr.ty == Type::Bool { copy } else { copy.compared(Compare::Equal, other) };
        Some(test.joined(Logic::Or, truth(true, expr.span)))
    }

    /// The expression, evaluated only where the condition holds.
    pub(super) fn only_if(&mut self, condition: Option<Expr>, expr: Expr) -> Expr {
        match condition {
            None => expr,
            Some(condition) if expr.ty == Type::Bool => Expr { span: expr.span, ..condition.joined(Logic::And, expr) },
            Some(condition) => {
                let otherwise = self.stand_in(&expr);
                condition.choosing(expr, otherwise)
            }
        }
    }

    pub(super) fn add_def(&mut self, parameters: Vec<(LocalId, Domain)>, body: Expr) -> DefId {
        let id = self.model.defs.len();
        self.expansions.def_uses.extend(self.scope.uses.last().map(|&used| (id, used)));
        self.model.defs.push(Def { parameters, body });
        id
    }

    /// Whether a `def` can have this body, with its locals as parameters. None may read a load's variables.
    pub(super) fn can_close(&self, expr: &Expr) -> bool {
        let is_loads = |kind: &ExprKind| matches!(kind, ExprKind::Variable(id, _) if *id >= self.first_load_variable);
        let locals = outer_locals(expr);
        locals.len() <= MAX_AXES
            && locals.iter().all(|&local| self.facts.domain(&self.model, local).is_some())
            && !expr.draws()
            && !has(expr, is_loads)
    }

    /// Makes the expression the call of a new `def`.
    fn close(&mut self, expr: &mut Expr) {
        let (locals, mut body) = (outer_locals(expr), std::mem::replace(expr, truth(true, expr.span)));
        let (mut parameters, ty, span) = (Vec::new(), body.ty, body.span);
        for &local in &locals {
            let parameter = self.twin(local);
            parameters.push((parameter, self.facts.domain(&self.model, local).expect("it can be closed")));
            self.put(&mut body, (usize::MAX, expr), &mut vec![(local, parameter)], 0);
        }
        let arguments = locals.iter().map(|&local| self.model.read_local(local)).collect();
        *expr = Expr { kind: ExprKind::Call(self.add_def(parameters, body), arguments), ty, span };
    }

    /// Makes it cheap to copy and to evaluate again, if it can be.
    pub(super) fn share(&mut self, expr: &mut Expr) {
        if !is_small(expr) && self.can_close(expr) {
            self.close(expr);
        }
    }

    /// Lets a run-time error in the result of a `def` keep its place, and say where the `def` is used.
    pub(super) fn mark_use(&mut self, expr: &mut Expr) {
        use ExprKind::{Aggregate, Arithmetic, Draw};
        if !self.may_fail(expr) {
            return;
        }
        if self.can_close(expr) {
            self.close(expr);
        } else if matches!(expr.kind, Aggregate(..) | Arithmetic(..) | Draw(..)) {
            // The outermost node takes the span of the call. Folding removes this one again.
            let (always, never) = (truth(true, expr.span), self.stand_in(expr));
            *expr = Expr { ty: expr.ty, ..always.choosing(expr.clone(), never) };
        }
    }

    /// An expression with the same value, which may be copied.
    pub(super) fn pin(&mut self, mut expr: Expr) -> Expr {
        if expr.draws() {
            return self.hoist(expr);
        }
        self.share(&mut expr);
        expr
    }

    fn hoist(&mut self, value: Expr) -> Expr {
        let (axes, ty, span) = (self.scope.repeats.clone(), value.ty, value.span);
        let domains = super::values::domains(&axes);
        self.count_elements(&domains, span);
        // It may yet be put under a condition, and is then `none` where that fails.
        let local = self.model.add_local(ty.sort().map_or(ty, Type::MaybeProc), domains, span);
        self.facts.note_value(&self.model, local, &value);
        self.scope.hoisted.push((local, Fill::Each { names: axes.iter().map(|axis| Some(axis.0)).collect(), value }));
        Expr { kind: ExprKind::Local(local, self.read_axes(&axes)), ty, span }
    }

    /// Lets a statement check a queue and compute its length once, and not for each element.
    pub(super) fn hoist_length(&mut self, value: &mut Value) {
        let Form::Queue(queue) = &mut value.form else { return };
        let length = self.only_if(value.check.take(), queue.length.clone());
        queue.length = self.hoist(length);
    }

    /// Runs `check`, and gives what it has hoisted.
    pub(super) fn hoisting<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (Hoisted, T) {
        let outer = std::mem::take(&mut self.scope.hoisted);
        let result = check(self);
        (std::mem::replace(&mut self.scope.hoisted, outer), result)
    }

    /// Lets the first draws happen only if the condition holds, and the second only if not. It gives the condition.
    pub(super) fn draw_by(&mut self, condition: Expr, sides: [Hoisted; 2]) -> Expr {
        if sides.iter().all(Vec::is_empty) {
            return condition;
        }
        let condition = self.pin(condition);
        for (side, holds) in sides.into_iter().zip([true, false]) {
            for (local, fill) in side {
                let fill = match fill {
                    Fill::Each { names, value } => {
                        let copy = self.copy(&condition);
                        Fill::Each {
                            names,
                            value: self.only_if(Some(if holds { copy } else { copy.negated() }), value),
                        }
                    }
                    shuffle @ Fill::Shuffle(_) => shuffle,
                };
                self.scope.hoisted.push((local, fill));
            }
        }
        condition
    }

    /// The result in which `local` holds the value, which is evaluated once and first. What has been hoisted from
    /// position `mark` on belongs to the result.
    pub(super) fn let_in(&mut self, local: LocalId, value: Expr, mark: usize, mut result: Value) -> Option<Value> {
        let mut later = self.scope.hoisted.split_off(mark);
        let is_fixed = value.is_literal() || matches!(&value.kind, ExprKind::Local(_, indices) if indices.is_empty());
        // Within `past`, a local keeps the value that it has in this step.
        let in_past = result.any(|expr| reads_in_past(expr, local))
            || later.iter().filter_map(|(_, fill)| fill.value()).any(|expr| reads_in_past(expr, local));
        let value = if is_fixed || !in_past && is_small(&value) && !self.may_fail(&value) {
            value
        } else if !later.is_empty() || value.draws() || result.any(Expr::draws) {
            self.hoist(value)
        } else {
            let can_close = !result.any(|expr| mentions(expr, local) && !self.can_close(expr));
            if in_past && !can_close {
                let name = &self.model.locals[local].name;
                let error = Diagnostic::error("E1001", format!("`past` cannot tell which values `{name}` takes"));
                return self.fail(error.at(value.span, "it has this value").help("put the value within the `past`"));
            }
            let is_evaluated = can_close && matches!(&result.form, Form::Scalar(expr) if mentions(expr, local));
            if can_close {
                result.each_expr_mut(&mut |expr| {
                    if mentions(expr, local) {
                        self.close(expr);
                    }
                });
            }
            let value = self.pin(value);
            let check = if is_evaluated { None } else { self.forced(&value) };
            result = result.after(check);
            value
        };
        result.each_expr_mut(&mut |expr| self.substitute(expr, local, &value));
        for (_, fill) in &mut later {
            if let Fill::Each { value: expr, .. } = fill {
                self.substitute(expr, local, &value);
            }
        }
        self.scope.hoisted.extend(later);
        Some(result)
    }
}

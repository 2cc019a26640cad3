//! The witnesses that an expression needs: the exact conditions under which dropping processes leaves it alone.
//!
//! The processes that are kept stay in their order. A pointer to one that is dropped can still be copied, and compared
//! with `none` or with a kept process; any other use *follows* it, and makes its target a witness.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::cost::{Cost, Costs, FREE};
use super::ring;
use crate::budget::Budget;
use crate::diagnostic::Span;
use crate::limits::Limit;
use crate::model::{
    Aggregate, Arithmetic, Binders, Compare, DefId, Domain, Expr, ExprKind, Identity, LocalId, Logic, Model, Over,
    Type, Unary, VariableId,
};
use crate::verify::every_k::problem::{Problem, integer};

/// An element of a variable whose indices all belong to the move: the instance's own `proc` and the rule's binders.
pub type Place = (VariableId, Vec<LocalId>);

/// What is done with a process that an expression gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Followed,
    Copied,
}

/// What a list of binders ranges over.
pub struct Scope {
    /// How many of them range over the processes.
    pub processes: Cost,
    /// How many bindings there are at most, if the text tells.
    pub bindings: Option<u64>,
    /// Of one binding's bounds and `where`.
    pub filter: Costs,
}

pub struct Witnesses<'a> {
    pub problem: &'a Problem,
    pub model: &'a Model,
    pub budget: Budget,
    /// The locals of the move, and the parameters that hold one of them at the moment.
    pub aliases: FxHashMap<LocalId, LocalId>,
    /// Values that the move's guard demands.
    pub known: FxHashMap<Place, i64>,
    /// Pointers whose targets are kept for the whole move, and so count only once.
    pub followed: BTreeSet<Place>,
    /// Whether the order of the ids matters.
    pub is_ordered: bool,
    /// Whether a step or the claim asks for a neighbour. An initial value does so on the real ring.
    pub uses_ring: bool,
    pub is_at_start: bool,
    /// The processes with ids up to this one are named, and so always kept.
    pub named: u64,
}

type Found = Result<Costs, Limit>;

fn unbounded(span: Span, what: &'static str) -> Found {
    let cost = Cost::Unbounded(span, what);
    Ok(Costs { error: cost, ..Costs::of(cost) })
}

fn code(expr: &Expr) -> Option<i64> {
    if let ExprKind::Value(code) = expr.kind { Some(code) } else { integer(expr) }
}

impl<'a> Witnesses<'a> {
    /// It begins with the initial values.
    pub fn new(problem: &'a Problem, budget: Budget) -> Witnesses<'a> {
        let (model, (aliases, known, followed, is_ordered, uses_ring, named)) =
            (&problem.open.model, Default::default());
        Witnesses { problem, model, budget, aliases, known, followed, is_ordered, uses_ring, is_at_start: true, named }
    }

    pub fn alias(&self, expr: &Expr) -> Option<LocalId> {
        let ExprKind::Local(local, _) = &expr.kind else { return None };
        self.aliases.get(local).copied()
    }

    fn place(&self, expr: &Expr) -> Option<Place> {
        let (variable, indices) = if let ExprKind::Variable(variable, indices) = &expr.kind {
            (*variable, &indices[..])
        } else {
            ring::pointer(self.problem, expr)?
        };
        Some((variable, indices.iter().map(|index| self.alias(index)).collect::<Option<_>>()?))
    }

    fn known_value(&self, expr: &Expr) -> Option<i64> {
        self.known.get(&self.place(expr)?).copied()
    }

    /// Notes what holds whenever `guard` does.
    pub fn assume(&mut self, guard: &Expr) {
        let (place, value) = if let ExprKind::Logic(Logic::And, left, right) = &guard.kind {
            self.assume(left);
            return self.assume(right);
        } else if let ExprKind::Compare(Compare::Equal, left, right) = &guard.kind {
            (self.place(left), code(right))
        } else if let ExprKind::Unary(Unary::Not, operand) = &guard.kind {
            (self.place(operand), Some(0))
        } else {
            (self.place(guard), Some(1))
        };
        self.known.extend(place.zip(value));
    }

    /// The process whose id the expression is.
    fn id_of<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::Identity(Identity::Id, arguments) = &expr.kind else { return None };
        arguments.first().filter(|process| self.problem.is_process(process.ty))
    }

    pub fn expr(&mut self, expr: &Expr) -> Found {
        self.used(expr, Use::Followed)
    }

    pub fn used(&mut self, expr: &Expr, usage: Use) -> Found {
        self.budget.spend(1)?;
        let model = self.model;
        match &expr.kind {
            ExprKind::Bool(truth) => Ok(Costs::constant(*truth)),
            ExprKind::Number(_) | ExprKind::Value(_) => Ok(Costs::of(FREE)),
            ExprKind::Local(local, indices) => self.indices(indices, &model.locals[*local].axes, Use::Followed),
            ExprKind::Variable(variable, indices) => self.variable(expr, *variable, indices, usage),
            ExprKind::Input(signal, indices) => self.indices(indices, &model.inputs[*signal].axes, Use::Followed),
            ExprKind::Output(signal, indices) => self.indices(indices, &model.outputs[*signal].axes, Use::Followed),
            ExprKind::Moves(_, None) => Ok(Costs::of(FREE)),
            ExprKind::Moves(_, Some(instance)) => self.element(instance),
            ExprKind::Call(def, arguments) => {
                self.call(expr.span, *def, arguments, |this, body| this.used(body, usage))
            }
            ExprKind::Unary(Unary::Not, operand) => Ok(self.expr(operand)?.negated()),
            ExprKind::Unary(Unary::Negate | Unary::Abs | Unary::Floor | Unary::Recall, operand) => self.expr(operand),
            ExprKind::Unary(Unary::Attempt, operand) => {
                let sure = Some(self.expr(operand)?).filter(|costs| costs.error == Cost::Impossible);
                sure.map_or(unbounded(expr.span, "`past` of something that may be an error"), Ok)
            }
            ExprKind::Logic(operator, left, right) => self.logic(*operator, left, right),
            ExprKind::Compare(operator, left, right) => self.compare(*operator, left, right),
            ExprKind::Arithmetic(operator, left, right) => {
                let costs = self.expr(left)?.then(self.expr(right)?);
                let is_total = match operator {
                    Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Min | Arithmetic::Max => true,
                    Arithmetic::Multiply | Arithmetic::Divide | Arithmetic::Remainder | Arithmetic::Power => false,
                };
                Ok(if is_total { costs } else { costs.may_fail() })
            }
            ExprKind::Identity(function, arguments) => self.identity(expr, *function, arguments, usage),
            ExprKind::If(condition, then, otherwise) => {
                Ok(self.expr(condition)?.choose(self.used(then, usage)?, self.used(otherwise, usage)?))
            }
            ExprKind::Aggregate(aggregate, binders, body) => self.aggregate(expr.span, *aggregate, binders, body),
            ExprKind::Flip(probability) => Ok(Costs::of(FREE).then(self.expr(probability)?).may_fail()),
            ExprKind::Draw(binders, weight) => self.choice(expr.span, binders, weight.as_deref()),
            ExprKind::Past(_) => unreachable!("`past` has been recorded"),
        }
    }

    /// A value that has to lie in the domain.
    pub fn fitted(&mut self, expr: &Expr, domain: Domain, usage: Use) -> Found {
        let (costs, (low, high)) = (self.used(expr, usage)?, self.model.bounds(domain));
        let fits = match expr.ty {
            Type::Number => integer(expr).is_some_and(|value| (low..=high).contains(&value)),
            Type::MaybeProc(_) => matches!(domain, Domain::MaybeProc(_)),
            Type::Bool | Type::Enum(_) | Type::Proc(_) => true,
        };
        Ok(if fits { costs } else { costs.may_fail() })
    }

    /// An element of a sort, which may not be `none`.
    fn element(&mut self, expr: &Expr) -> Found {
        self.fitted(expr, Domain::Proc(expr.ty.sort().expect("the model is typed")), Use::Followed)
    }

    pub fn indices(&mut self, indices: &[Expr], axes: &[Domain], usage: Use) -> Found {
        let mut costs = Costs::of(FREE);
        for (index, &axis) in indices.iter().zip(axes) {
            costs = costs.then(self.fitted(index, axis, usage)?);
        }
        Ok(costs)
    }

    fn variable(&mut self, expr: &Expr, variable: VariableId, indices: &[Expr], usage: Use) -> Found {
        if let (Type::Bool, Some(value)) = (expr.ty, self.known_value(expr)) {
            return Ok(Costs::constant(value != 0));
        }
        let costs = self.indices(indices, &self.model.variables[variable].axes, Use::Followed)?;
        Ok(if self.problem.is_process(expr.ty) { costs.then(self.target(expr, usage)) } else { costs })
    }

    /// What it takes to keep the process that a pointer holds.
    fn target(&mut self, pointer: &Expr, usage: Use) -> Costs {
        match (usage, self.place(pointer)) {
            (Use::Copied, _) => {}
            (Use::Followed, Some(place)) => _ = self.followed.insert(place),
            (Use::Followed, None) => return Costs::of(Cost::Processes(1)),
        }
        Costs::of(FREE)
    }

    fn call(
        &mut self,
        span: Span,
        def: DefId,
        arguments: &[Expr],
        body: impl FnOnce(&mut Self, &Expr) -> Found,
    ) -> Found {
        if def == self.problem.open.parameter {
            return unbounded(span, "a use of the constant that varies");
        }
        let def = &self.model.defs[def];
        let domains: Vec<Domain> = def.parameters.iter().map(|parameter| parameter.1).collect();
        let passed = self.indices(arguments, &domains, Use::Followed)?;
        let aliases: Vec<_> = arguments.iter().map(|argument| self.alias(argument)).collect();
        for (&(parameter, _), alias) in def.parameters.iter().zip(aliases) {
            self.aliases.remove(&parameter);
            self.aliases.extend(alias.map(|alias| (parameter, alias)));
        }
        let result = body(self, &def.body)?;
        Ok(passed.choose(result, result))
    }

    fn logic(&mut self, operator: Logic, left: &Expr, right: &Expr) -> Found {
        // Each operator is a conjunction with some of its ends negated.
        let negate = |costs: Costs, is_negated| if is_negated { costs.negated() } else { costs };
        let (is_or, is_and) = (matches!(operator, Logic::Or), matches!(operator, Logic::And));
        let mut costs = negate(self.expr(left)?, is_or);
        if costs.yes != Cost::Impossible {
            costs = costs.and(negate(self.expr(right)?, !is_and));
        }
        Ok(negate(costs, !is_and))
    }

    fn compare(&mut self, operator: Compare, left: &Expr, right: &Expr) -> Found {
        if let Some((value, constant)) = self.known_value(left).zip(code(right)) {
            return Ok(Costs::constant(operator.accepts(value.cmp(&constant))));
        }
        if self.problem.is_process(left.ty) || self.problem.is_process(right.ty) {
            let is_kept = matches!(right.kind, ExprKind::Local(..) | ExprKind::Value(_));
            let (kept, other) = if is_kept { (right, left) } else { (left, right) };
            return Ok(self.expr(kept)?.then(self.used(other, Use::Copied)?));
        }
        if let Some((left, right)) = self.id_of(left).zip(self.id_of(right)) {
            self.is_ordered |= !matches!(operator, Compare::Equal | Compare::NotEqual);
            return Ok(self.element(left)?.then(self.element(right)?));
        }
        match (integer(left), integer(right)) {
            (_, Some(constant)) => self.compare_with(left, constant, &|order| operator.accepts(order)),
            (Some(constant), _) => self.compare_with(right, constant, &|order| operator.accepts(order.reverse())),
            (None, None) => Ok(self.expr(left)?.then(self.expr(right)?)),
        }
    }

    fn name_processes_up_to(&mut self, id: i64) {
        (self.named, self.is_ordered) = (self.named.max(id.max(0) as u64), true);
    }

    fn compare_with(&mut self, number: &Expr, constant: i64, accepts: &dyn Fn(std::cmp::Ordering) -> bool) -> Found {
        if let Some(process) = self.id_of(number) {
            self.name_processes_up_to(constant);
            return self.element(process);
        }
        if let ExprKind::Call(def, arguments) = &number.kind {
            return self.call(number.span, *def, arguments, |this, body| this.compare_with(body, constant, accepts));
        }
        let ExprKind::Aggregate(Aggregate::Count, binders, body) = &number.kind else {
            return Ok(Costs::of(FREE).then(self.expr(number)?));
        };
        let (scope, body) = self.within(number.span, binders, |this| this.expr(body))?;
        let candidate = scope.filter.and(body);
        // Witnesses keep a count from falling, and it cannot rise unless a binding changes sides.
        let at_least =
            |count: i64| scope.processes.plus(candidate.yes).repeated(Some(count.max(0) as u64), number.span);
        let at_most = candidate.no.repeated(scope.bindings, number.span);
        let [below, equal, above] = [-1, 0, 1].map(|difference: i64| accepts(difference.cmp(&0)));
        let cost = |truth: bool| match [below == truth, equal == truth, above == truth] {
            [true, _, false] => at_most,
            [false, true, true] => at_least(constant),
            [false, false, true] => at_least(constant.saturating_add(1)),
            [false, true, false] => at_least(constant).plus(at_most),
            [true, false, true] => at_most.or(at_least(constant.saturating_add(1))),
            [true, true, true] | [false, false, false] => unreachable!("a comparison can go both ways"),
        };
        Ok(Costs { yes: cost(true), no: cost(false), error: scope.processes.plus(candidate.error) })
    }

    fn identity(&mut self, expr: &Expr, function: Identity, arguments: &[Expr], usage: Use) -> Found {
        if Identity::sort(arguments, expr.ty) != self.problem.sort {
            let mut costs = Costs::of(FREE);
            for argument in arguments {
                costs = costs.then(self.expr(argument)?);
            }
            return Ok(costs.may_fail());
        }
        match (function, integer(&arguments[0])) {
            (Identity::Proc, Some(id @ 1..)) => {
                self.name_processes_up_to(id);
                Ok(Costs::of(FREE))
            }
            (Identity::Next | Identity::Prev, _) => {
                (self.is_ordered, self.uses_ring) = (true, true);
                let neighbour = if self.is_at_start { Costs::of(Cost::Processes(1)) } else { self.target(expr, usage) };
                Ok(self.element(&arguments[0])?.then(neighbour))
            }
            (Identity::Id | Identity::Proc | Identity::Dist, _) => unbounded(expr.span, "arithmetic on ids"),
        }
    }

    /// What the binders range over, and the costs of `body` for one binding.
    pub fn within(
        &mut self,
        span: Span,
        binders: &Binders,
        body: impl FnOnce(&mut Self) -> Found,
    ) -> Result<(Scope, Costs), Limit> {
        // `deadlocked()` and `otherwise` bind the locals of rules again.
        let hidden: Vec<_> = binders.binders.iter().filter_map(|it| self.aliases.remove_entry(&it.local)).collect();
        let mut scope = Scope { processes: FREE, bindings: Some(1), filter: Costs::constant(true) };
        for binder in &binders.binders {
            let length = match &binder.over {
                Over::Domain(domain) if self.problem.is_process(domain.ty()) => {
                    scope.processes = scope.processes.plus(Cost::Processes(1));
                    None
                }
                Over::Domain(domain) => Some(self.model.elements(&[*domain]) as u64),
                Over::Between(low, high) => {
                    let ends = integer(low).zip(integer(high));
                    if ends.is_none() {
                        let bounds = self.expr(low)?.then(self.expr(high)?).may_fail();
                        // The bounds have to stay as they are, for all the bindings around them.
                        let value = bounds.value().repeated(None, span);
                        scope.filter = scope.filter.and(Costs { error: bounds.error, ..Costs::of(value) });
                    }
                    ends.map(|(low, high)| high.abs_diff(low).saturating_add(1))
                }
            };
            scope.bindings = scope.bindings.zip(length).map(|(before, length)| before.saturating_mul(length));
        }
        if let Some(filter) = &binders.filter {
            scope.filter = scope.filter.and(self.expr(filter)?);
        }
        let body = body(self)?;
        self.aliases.extend(hidden);
        Ok((scope, body))
    }

    fn exists(&mut self, span: Span, binders: &Binders, body: impl FnOnce(&mut Self) -> Found) -> Found {
        let (scope, body) = self.within(span, binders, body)?;
        let candidate = scope.filter.and(body);
        // An error counts only as long as no binding turns true.
        let none_true = candidate.no.or(candidate.error).repeated(scope.bindings, span);
        Ok(Costs {
            yes: scope.processes.plus(candidate.yes),
            no: candidate.no.repeated(scope.bindings, span),
            error: scope.processes.plus(candidate.error).plus(none_true),
        })
    }

    fn aggregate(&mut self, span: Span, aggregate: Aggregate, binders: &Binders, body: &Expr) -> Found {
        match aggregate {
            Aggregate::Exists => self.exists(span, binders, |this| this.expr(body)),
            Aggregate::Forall => Ok(self.exists(span, binders, |this| Ok(this.expr(body)?.negated()))?.negated()),
            Aggregate::Count | Aggregate::Sum => {
                let (scope, body) = self.within(span, binders, |this| this.expr(body))?;
                if scope.processes != FREE {
                    return unbounded(
                        span,
                        "a `sum` over processes, or a `count` that is not compared with a constant",
                    );
                }
                let each = scope.filter.choose(body, Costs::of(FREE));
                Ok(Costs { error: each.error, ..Costs::of(each.value().repeated(scope.bindings, span)) })
            }
            Aggregate::Min | Aggregate::Max => self.choice(span, binders, Some(body)),
            Aggregate::Argmin | Aggregate::Argmax => {
                let by_id = self.id_of(body);
                self.is_ordered |= by_id.is_some();
                self.choice(span, binders, by_id.or(Some(body)))
            }
        }
    }

    /// One candidate wins, by its key or by chance. It is the witness, and two are witnesses of a tie.
    fn choice(&mut self, span: Span, binders: &Binders, key: Option<&Expr>) -> Found {
        let (scope, key) = self.within(span, binders, |this| key.map_or(Ok(Costs::of(FREE)), |key| this.expr(key)))?;
        let each = scope.filter.choose(key, Costs::of(FREE));
        let value = scope.processes.plus(each.value().repeated(scope.bindings, span));
        Ok(Costs { error: scope.processes.plus(value.or(each.error)), ..Costs::of(value) })
    }
}

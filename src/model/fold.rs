//! Folds constants and prunes the code that they make dead. It neither adds nor hides a run-time error.

use std::mem::{replace, take};

use rustc_hash::FxHashMap;

use super::check::MAX_BOUND;
use super::constant::{Evaluator, constants_budget};
use super::{
    Binders, Branch, DefId, Domain, Expr, ExprKind, Fill, Identity, LocalId, Logic, Model, Over, Rule, Schedule, Setup,
    Statement, Type, Unary,
};
use crate::budget::Budget;
use crate::number::Rational;

/// Further comparisons are forgotten, which keeps folding linear.
const MOST_KNOWN: usize = 16;

pub fn fold(model: &mut Model) {
    let mut budgets = Budgets { operators: constants_budget(), calls: constants_budget() };
    // A def comes after those that it calls, so each is folded before its uses.
    for def in 0..model.defs.len() {
        let mut body = detach(&mut model.defs[def].body);
        Folder::new(model, &mut budgets).expr(&mut body);
        model.defs[def].body = body;
    }
    let (mut setup, mut assumes) = (take(&mut model.setup), take(&mut model.assumes));
    let (mut processes, mut properties) = (take(&mut model.processes), take(&mut model.properties));
    let (mut loads, mut measures) = (take(&mut model.loads), take(&mut model.measures));
    let mut folder = Folder::new(model, &mut budgets);
    for Setup::Variable(_, fill) | Setup::Init(_, fill) in &mut setup {
        folder.fill(fill);
    }
    assumes.iter_mut().for_each(|assume| folder.expr(assume));
    assumes.retain(|assume| !matches!(assume.kind, ExprKind::Bool(true)));
    for process in &mut processes {
        process.rules = folder.rules(take(&mut process.rules));
    }
    for property in &mut properties {
        folder.binders(&mut property.binders);
        property.claim.parts_mut().into_iter().for_each(|part| folder.expr(part));
    }
    for load in loads.iter_mut() {
        load.variables.iter_mut().for_each(|variable| folder.fill(&mut variable.initial));
        load.body = folder.block(take(&mut load.body));
    }
    for measure in &mut measures {
        folder.binders(&mut measure.binders);
        let bounds = measure.bounds.iter_mut().map(|bound| &mut bound.value);
        measure.quantity.parts_mut().into_iter().chain(bounds).for_each(|part| folder.expr(part));
    }
    (model.loads, model.measures) = (loads, measures);
    (model.setup, model.assumes, model.processes, model.properties) = (setup, assumes, processes, properties);
}

fn detach(expr: &mut Expr) -> Expr {
    Expr { kind: replace(&mut expr.kind, ExprKind::Bool(false)), ..*expr }
}

/// The value of a folded condition that has only one, unless its evaluation raises an error.
fn settled(condition: &Expr) -> Option<bool> {
    match &condition.kind {
        ExprKind::Bool(value) => Some(*value),
        ExprKind::Logic(operator, _, right) => match (operator, &right.kind) {
            (Logic::And, ExprKind::Bool(false)) => Some(false),
            (Logic::Or | Logic::Implies, ExprKind::Bool(true)) => Some(true),
            _ => None,
        },
        _ => None,
    }
}

/// Errs on the side of `false`.
pub fn cannot_fail(expr: &Expr) -> bool {
    let always_fits = |index: &Expr| !matches!(index.ty, Type::Number | Type::MaybeProc(_)) && cannot_fail(index);
    match &expr.kind {
        ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Value(_) => true,
        ExprKind::Local(_, parts)
        | ExprKind::Variable(_, parts)
        | ExprKind::Input(_, parts)
        | ExprKind::Output(_, parts)
        | ExprKind::Identity(Identity::Id | Identity::Next | Identity::Prev | Identity::Dist, parts) => {
            parts.iter().all(always_fits)
        }
        ExprKind::Unary(operator, operand) => *operator != Unary::Recall && cannot_fail(operand),
        ExprKind::Logic(_, left, right) | ExprKind::Compare(_, left, right) => cannot_fail(right) && cannot_fail(left),
        _ => false,
    }
}

fn is_read(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Local(..) | ExprKind::Variable(..))
}

/// A shorter form of `left operator right`, whose sides are folded.
fn shorten(operator: Logic, left: &mut Expr, right: &mut Expr) -> Option<Expr> {
    // The value on the left that ends the evaluation, and the result then.
    let (stop, result) = (operator == Logic::Or, operator != Logic::And);
    let literal = Expr { kind: ExprKind::Bool(result), ty: Type::Bool, span: left.span.to(right.span) };
    match (&left.kind, &right.kind) {
        (ExprKind::Bool(value), _) => Some(if *value == stop { literal } else { detach(right) }),
        _ if settled(left) == Some(stop) && stop == result => Some(detach(left)),
        _ if settled(left) == Some(stop) => {
            *right = Expr { span: right.span, ..literal };
            None
        }
        (_, ExprKind::Bool(value)) if *value == result => cannot_fail(left).then_some(literal),
        (_, ExprKind::Bool(_)) if operator == Logic::Implies => {
            Some(Expr { kind: ExprKind::Unary(Unary::Not, Box::new(detach(left))), ..literal })
        }
        (_, ExprKind::Bool(_)) => Some(detach(left)),
        _ => None,
    }
}

/// Apart, so that one costly sum does not keep every later `K - 1` from being folded.
struct Budgets {
    operators: Budget,
    calls: Budget,
}

struct Folder<'a> {
    model: &'a Model,
    budgets: &'a mut Budgets,
    /// The comparisons that hold where the code is reached. So a guard spares a queue the check that it has room.
    known: Vec<Expr>,
    /// Those that hold where a Boolean `let` does.
    implied: FxHashMap<LocalId, Vec<Expr>>,
}

impl<'a> Folder<'a> {
    fn new(model: &'a Model, budgets: &'a mut Budgets) -> Folder<'a> {
        Folder { model, budgets, known: Vec::new(), implied: FxHashMap::default() }
    }

    fn add_implied(&self, condition: &Expr, comparisons: &mut Vec<Expr>) {
        match &condition.kind {
            ExprKind::Logic(Logic::And, left, right) => {
                self.add_implied(left, comparisons);
                self.add_implied(right, comparisons);
            }
            ExprKind::Local(local, _) => comparisons.extend(self.implied.get(local).into_iter().flatten().cloned()),
            ExprKind::Compare(_, left, right) if is_read(left) && right.is_literal() => {
                comparisons.push(condition.clone())
            }
            _ => {}
        }
        comparisons.truncate(MOST_KNOWN);
    }

    fn given<T>(&mut self, condition: &Expr, fold: impl FnOnce(&mut Self) -> T) -> T {
        let (outside, mut known) = (self.known.len(), take(&mut self.known));
        self.add_implied(condition, &mut known);
        self.known = known;
        let folded = fold(self);
        self.known.truncate(outside);
        folded
    }

    /// For code that is evaluated in another step, or that gives locals other values.
    fn apart(&mut self, fold: impl FnOnce(&mut Self)) {
        let known = take(&mut self.known);
        fold(self);
        self.known = known;
    }

    fn rules(&mut self, rules: Vec<Rule>) -> Vec<Rule> {
        // Under `schedule any` every rule names input letters, and none hides another.
        let (mut live, is_ordered) = (Vec::new(), self.model.schedule != Schedule::Any);
        for mut rule in rules {
            self.expr(&mut rule.guard);
            let fires = settled(&rule.guard);
            if fires == Some(false) {
                let probability = Expr { kind: ExprKind::Number(Rational::ONE), ty: Type::Number, span: rule.span };
                rule.branches = vec![Branch { probability, body: Vec::new() }];
            }
            for branch in &mut rule.branches {
                self.expr(&mut branch.probability);
                let never = matches!(&branch.probability.kind, ExprKind::Number(value) if value.is_zero());
                let body = if never { Vec::new() } else { take(&mut branch.body) };
                branch.body = self.given(&rule.guard, |this| this.block(body));
            }
            if !is_ordered || !matches!(rule.guard.kind, ExprKind::Bool(false)) {
                live.push(rule);
            }
            if is_ordered && fires == Some(true) {
                break;
            }
        }
        live
    }

    fn block(&mut self, statements: Vec<Statement>) -> Vec<Statement> {
        let mut live = Vec::new();
        for mut statement in statements {
            match &mut statement {
                Statement::Assign { indices, value, .. } => {
                    indices.iter_mut().chain([value]).for_each(|e| self.expr(e))
                }
                Statement::Emit { indices, .. } => indices.iter_mut().for_each(|index| self.expr(index)),
                Statement::Let(local, Fill::Each { names, value }) if names.is_empty() => {
                    self.expr(value);
                    let mut implied = Vec::new();
                    self.add_implied(value, &mut implied);
                    self.implied.insert(*local, implied);
                }
                Statement::Let(_, fill) => self.apart(|this| this.fill(fill)),
                Statement::For(binders, body) => {
                    self.binders(binders);
                    let never = binders.filter.as_deref().and_then(settled) == Some(false);
                    *body = if never { Vec::new() } else { self.block(take(body)) };
                }
                Statement::If(condition, then, otherwise) => {
                    self.expr(condition);
                    if let Some(holds) = settled(condition) {
                        if holds { otherwise.clear() } else { then.clear() }
                    }
                    *then = self.given(condition, |this| this.block(take(then)));
                    *otherwise = self.block(take(otherwise));
                    if condition.is_literal() {
                        // Every local has its own id, so a `let` can leave its block.
                        live.extend(then.drain(..).chain(otherwise.drain(..)));
                        continue;
                    }
                }
            }
            live.push(statement);
        }
        live
    }

    fn fill(&mut self, fill: &mut Fill) {
        if let Fill::Each { value, .. } = fill {
            self.expr(value);
        }
    }

    fn binders(&mut self, binders: &mut Binders) {
        let bound = |expr: &Expr| match &expr.kind {
            ExprKind::Number(value) => value.to_i64().filter(|value| (-MAX_BOUND..=MAX_BOUND).contains(value)),
            _ => None,
        };
        for binder in &mut binders.binders {
            if let Over::Between(low, high) = &mut binder.over {
                self.expr(low);
                self.expr(high);
                if let Some((low, high)) = bound(low).zip(bound(high)).filter(|(low, high)| low <= high) {
                    binder.over = Over::Domain(Domain::Range(low, high));
                }
            }
        }
        binders.filter.iter_mut().for_each(|filter| self.expr(filter));
        binders.filter.take_if(|filter| matches!(filter.kind, ExprKind::Bool(true)));
    }

    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Aggregate(_, binders, body) | ExprKind::Draw(binders, Some(body)) => self.apart(|this| {
                this.binders(binders);
                this.expr(body);
            }),
            ExprKind::Draw(binders, None) => self.apart(|this| this.binders(binders)),
            ExprKind::Past(operand) => self.apart(|this| this.expr(operand)),
            ExprKind::Logic(Logic::Implies, condition, then) => {
                self.expr(condition);
                self.given(condition, |this| this.expr(then));
            }
            ExprKind::If(condition, then, otherwise) => {
                self.expr(condition);
                self.given(condition, |this| this.expr(then));
                self.expr(otherwise);
            }
            _ => expr.each_child_mut(&mut |child| self.expr(child)),
        }
        let shorter = match &mut expr.kind {
            ExprKind::Logic(operator, left, right) => shorten(*operator, left, right),
            ExprKind::If(condition, then, otherwise) => match (&condition.kind, &then.kind, &otherwise.kind) {
                (&ExprKind::Bool(value), ..) => Some(detach(if value { then } else { otherwise })),
                (_, ExprKind::Bool(true), ExprKind::Bool(true)) if cannot_fail(condition) => Some(detach(then)),
                _ => self.known.iter().any(|known| known.is_same(condition, &[])).then(|| detach(then)),
            },
            ExprKind::Call(def, arguments) if arguments.iter().all(cannot_fail) && self.ignores(*def, arguments) => {
                Some(Expr { span: expr.span, ..self.model.defs[*def].body.clone() })
            }
            _ => None,
        };
        if let Some(shorter) = shorter {
            *expr = shorter;
        } else if let Some(literal) = self.evaluate(expr) {
            expr.kind = literal;
        }
    }

    /// Whether the def is a literal, and no argument can lie outside its parameter's domain.
    fn ignores(&self, def: DefId, arguments: &[Expr]) -> bool {
        self.model.defs[def].body.is_literal()
            && arguments.iter().all(|argument| !matches!(argument.ty, Type::Number | Type::MaybeProc(_)))
    }

    fn evaluate(&mut self, expr: &Expr) -> Option<ExprKind> {
        let Budgets { operators, calls } = self.budgets;
        let budget = match &expr.kind {
            ExprKind::Unary(_, operand) if operand.is_literal() => operators,
            ExprKind::Compare(_, a, b) | ExprKind::Arithmetic(_, a, b) if a.is_literal() && b.is_literal() => operators,
            ExprKind::Call(_, arguments) if arguments.iter().all(Expr::is_literal) => calls,
            ExprKind::Aggregate(..) => calls,
            _ => return None,
        };
        Evaluator::blind_to_processes(self.model, budget).literal(expr).ok()
    }
}

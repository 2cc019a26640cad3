//! A model in which one more process, the *outsider*, stands for all that were dropped. Pointers may hold it, but it
//! never moves and no binder meets it. The ordinary evaluator then steps a part of a large state.

use std::collections::BTreeSet;

use super::ring;
use super::room::Room;
use super::witnesses::Place;
use crate::diagnostic::Span;
use crate::model::{Binders, Compare, Expr, ExprKind, Fill, LocalId, Logic, Model, Statement, Type};
use crate::verify::every_k::problem::Problem;

struct Rewriter<'a> {
    problem: &'a Problem,
    /// Whether `next` and `prev` read pointers. If not, no outcome depends on them.
    uses_ring: bool,
    /// The outsider comes last, so this is also how many processes are kept.
    outsider: i64,
    /// The type of each local.
    types: Vec<Type>,
}

fn all_of(conditions: impl DoubleEndedIterator<Item = Expr>, last: Expr) -> Expr {
    conditions.rev().fold(last, |later, condition| condition.joined(Logic::And, later))
}

impl Rewriter<'_> {
    fn process(&self, process: i64, span: Span) -> Box<Expr> {
        Box::new(Expr::literal(Type::Proc(self.problem.sort), process, span))
    }

    fn local(&self, local: LocalId, span: Span) -> Expr {
        Expr { kind: ExprKind::Local(local, Vec::new()), ty: self.types[local], span }
    }

    fn is_kept(&self, process: Expr) -> Expr {
        let span = process.span;
        Expr::condition(
            ExprKind::Compare(Compare::NotEqual, Box::new(process), self.process(self.outsider, span)),
            span,
        )
    }

    /// That none of the locals holds the outsider, and then `condition`.
    fn among_kept(&self, locals: impl DoubleEndedIterator<Item = LocalId>, condition: Expr) -> Expr {
        let span = condition.span;
        let processes = locals.filter(|&local| self.types[local] == Type::Proc(self.problem.sort));
        all_of(processes.map(|local| self.is_kept(self.local(local, span))), condition)
    }

    /// What the outsider's variables hold means nothing, so code that would read them is skipped. Another instance
    /// has the pointer's target in it.
    fn unless_lost(&self, pointers: &BTreeSet<Place>, body: Vec<Statement>, span: Span) -> Vec<Statement> {
        if pointers.is_empty() {
            return body;
        }
        let read = |(variable, indices): &Place| {
            let indices = indices.iter().map(|&local| self.local(local, span)).collect();
            self.is_kept(Expr {
                kind: ExprKind::Variable(*variable, indices),
                ty: Type::MaybeProc(self.problem.sort),
                span,
            })
        };
        vec![Statement::If(all_of(pointers.iter().map(read), Expr::literal(Type::Bool, 1, span)), body, Vec::new())]
    }

    fn binders(&self, binders: &mut Binders) {
        let locals = binders.binders.iter().map(|binder| binder.local);
        if locals.clone().any(|local| self.types[local] == Type::Proc(self.problem.sort)) {
            let filter = binders.filter.take().map_or(Expr::literal(Type::Bool, 1, Span::default()), |filter| *filter);
            binders.filter = Some(Box::new(self.among_kept(locals, filter)));
        }
    }

    fn expr(&self, expr: &mut Expr) {
        expr.each_child_mut(&mut |child| self.expr(child));
        if let ExprKind::Aggregate(_, binders, _) | ExprKind::Draw(binders, _) = &mut expr.kind {
            self.binders(binders);
        } else if let Some((variable, indices)) = ring::pointer(self.problem, expr).filter(|_| self.uses_ring) {
            expr.kind = ExprKind::Variable(variable, indices.to_vec());
        }
    }

    fn block(&self, statements: &mut [Statement]) {
        for statement in statements {
            match statement {
                Statement::Assign { indices, value, .. } => {
                    indices.iter_mut().chain([value]).for_each(|it| self.expr(it))
                }
                Statement::Emit { indices, .. } => indices.iter_mut().for_each(|index| self.expr(index)),
                Statement::Let(_, Fill::Each { value, .. }) => self.expr(value),
                Statement::Let(_, Fill::Shuffle(_)) => {}
                Statement::If(condition, then, otherwise) => {
                    self.expr(condition);
                    self.block(then);
                    self.block(otherwise);
                }
                Statement::For(binders, body) => {
                    binders.each_expr_mut(&mut |expr| self.expr(expr));
                    self.binders(binders);
                    self.block(body);
                }
            }
        }
    }
}

/// The model for `kept` processes and the outsider. Its last output says that a step breaks the invariant.
pub fn with_outsider(problem: &Problem, binders: &Binders, invariant: &Expr, room: &Room, kept: usize) -> Model {
    let (mut model, span) = (problem.with_size(kept + 1), invariant.span);
    if room.uses_ring {
        ring::add_pointers(problem, &mut model);
    }
    let types = model.locals.iter().map(|local| local.ty).collect();
    let rewriter = Rewriter { problem, uses_ring: room.uses_ring, outsider: kept as i64, types };
    model.defs.iter_mut().for_each(|def| rewriter.expr(&mut def.body));
    model.assumes.iter_mut().for_each(|assume| rewriter.expr(assume));
    for (process, followed) in model.processes.iter_mut().zip(&room.followed_by_rules) {
        for (rule, pointers) in process.rules.iter_mut().zip(followed) {
            rewriter.expr(&mut rule.guard);
            let locals = process.own.into_iter().chain(rule.binders.iter().map(|binder| binder.0));
            rule.guard = rewriter.among_kept(locals, rule.guard.clone());
            for branch in &mut rule.branches {
                rewriter.expr(&mut branch.probability);
                rewriter.block(&mut branch.body);
                branch.body = rewriter.unless_lost(pointers, std::mem::take(&mut branch.body), rule.span);
            }
        }
    }

    let report = Statement::Emit { signal: model.add_output("(broken)", Vec::new()), indices: Vec::new() };
    let check = vec![Statement::If(invariant.clone(), Vec::new(), vec![report])];
    let case = rewriter.unless_lost(&room.followed_by_claim, check, span);
    model.epilogue.extend(if binders.binders.is_empty() { case } else { vec![Statement::For(binders.clone(), case)] });
    rewriter.block(&mut model.epilogue);
    model
}

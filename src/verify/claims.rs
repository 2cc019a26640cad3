//! Turns a claim into an epilogue of the model, which emits the claim's marks in each step.

use super::observer::Objective;
use super::reading::walk_with_defs;
use crate::diagnostic::Diagnostic;
use crate::model::{
    Aggregate, Binders, Claim, Compare, Domain, Expr, ExprKind, Fill, Logic, Model, Statement, Type, history,
};

/// A claim's expressions, in text order.
pub fn claim_parts(claim: &Claim) -> Vec<&Expr> {
    match claim {
        Claim::Always(only) | Claim::Reachable(only) => vec![only],
        Claim::Leadsto { premise, goal, .. } => vec![premise, goal],
        Claim::Before { premise, goal, rival } => vec![premise, goal, rival],
    }
}

/// The condition without which a claim says nothing.
pub fn premise(claim: &Claim) -> Option<&Expr> {
    match claim {
        Claim::Leadsto { premise, .. } | Claim::Before { premise, .. } => Some(premise),
        Claim::Always(Expr { kind: ExprKind::Logic(Logic::Implies, premise, _), .. }) => Some(premise),
        Claim::Always(_) | Claim::Reachable(_) => None,
    }
}

pub fn objective(claim: &Claim) -> Objective {
    match claim {
        Claim::Always(_) | Claim::Before { .. } => Objective::Never,
        Claim::Reachable(_) => Objective::Sometimes,
        Claim::Leadsto { within, .. } => within.map_or(Objective::Eventually, Objective::Within),
    }
}

/// Whether some part of a claim, or of a `def` that it needs, passes the test.
pub fn mentions(model: &Model, claim: &Claim, test: impl Fn(&ExprKind) -> bool) -> bool {
    let mut found = false;
    walk_with_defs(model, &claim_parts(claim), &mut |part| found |= test(&part.kind));
    found
}

/// Whether the condition holds for some binding. It is evaluated for all, so that no error is hidden.
pub fn for_some(binders: &Binders, condition: Expr) -> Expr {
    let span = condition.span;
    let count =
        Expr { kind: ExprKind::Aggregate(Aggregate::Count, binders.clone(), condition.into()), ty: Type::Number, span };
    Expr::condition(
        ExprKind::Compare(Compare::Greater, count.into(), Expr::literal(Type::Number, 0, span).into()),
        span,
    )
}

/// The marks of a claim, as an [`Observer`](super::Observer) has them.
#[derive(Clone, Copy)]
pub enum Role {
    Premise,
    Goal,
    Decisive,
}

impl Role {
    pub const ALL: [Role; 3] = [Role::Premise, Role::Goal, Role::Decisive];
}

/// A model whose last outputs are a claim's marks, one for each role.
pub struct Marking {
    pub model: Model,
    first_mark: usize,
}

impl Marking {
    /// With no mark emitted yet.
    pub fn new(model: &Model) -> Marking {
        let (mut model, first_mark) = (model.clone(), model.outputs.len());
        model.add_idle_move();
        for name in ["(premise)", "(goal)", "(decisive)"] {
            model.add_output(name, Vec::new());
        }
        Marking { model, first_mark }
    }

    /// For one binding of the binders.
    pub fn of_case(model: &Model, claim: &Claim, binders: &Binders, binding: &[i64]) -> Result<Marking, Diagnostic> {
        let values: Vec<_> = binders.binders.iter().map(|binder| binder.local).zip(binding.iter().copied()).collect();
        let mut parts: Vec<Expr> = claim_parts(claim).into_iter().cloned().collect();
        parts.iter_mut().for_each(|part| part.substitute(&values));
        let mut marking = Marking::new(model);
        history::record(&mut marking.model, &mut parts)?;
        let mut parts = parts.into_iter();
        let mut next = || parts.next().expect("the claim has this part");
        match claim {
            Claim::Always(_) => marking.always(next()),
            Claim::Reachable(_) => marking.mark_if(Role::Decisive, next()),
            Claim::Leadsto { .. } => [Role::Premise, Role::Goal].into_iter().for_each(|m| marking.mark_if(m, next())),
            Claim::Before { .. } => {
                let parts = [(); 3].map(|()| marking.evaluate(next()));
                marking.before(parts);
            }
        }
        Ok(marking)
    }

    pub fn mark_if(&mut self, role: Role, condition: Expr) {
        let emit = Statement::Emit { signal: self.first_mark + role as usize, indices: Vec::new() };
        self.model.epilogue.push(Statement::If(condition, vec![emit], Vec::new()));
    }

    /// As [`Marking::mark_if`], for each binding.
    pub fn mark_if_any(&mut self, role: Role, binders: &Binders, condition: Expr) {
        self.mark_if(role, condition);
        let body = Vec::from_iter(self.model.epilogue.pop());
        self.model.epilogue.push(Statement::For(binders.clone(), body));
    }

    /// Evaluates a condition once in every step, and returns an expression for the result.
    fn evaluate(&mut self, value: Expr) -> Expr {
        let local = self.model.add_local(Type::Bool, Vec::new(), value.span);
        self.model.epilogue.push(Statement::Let(local, Fill::Each { names: Vec::new(), value }));
        self.model.read_local(local)
    }

    fn always(&mut self, invariant: Expr) {
        let broken = match invariant.kind {
            ExprKind::Logic(Logic::Implies, premise, conclusion) => {
                let premise = self.evaluate(*premise);
                self.mark_if(Role::Premise, premise.clone());
                premise.joined(Logic::And, conclusion.negated())
            }
            _ => invariant.negated(),
        };
        self.mark_if(Role::Decisive, broken);
    }

    fn before(&mut self, [premise, goal, rival]: [Expr; 3]) {
        let span = premise.span;
        let variable = self.model.add_variable(
            "(waiting)".to_owned(),
            Vec::new(),
            Domain::Bool,
            Expr::literal(Type::Bool, 0, span),
        );
        let waited = Expr::condition(ExprKind::Variable(variable, Vec::new()), span);
        let waits = waited.joined(Logic::Or, premise.clone()).joined(Logic::And, goal.clone().negated());
        self.mark_if(Role::Goal, goal);
        self.mark_if(Role::Premise, premise);
        self.mark_if(Role::Decisive, waits.clone().joined(Logic::And, rival));
        self.model.epilogue.push(Statement::Assign { span, variable, indices: Vec::new(), value: waits });
    }
}

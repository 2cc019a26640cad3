//! One property of a family of models, in the form that the abstractions read.

use super::family::Family;
use crate::diagnostic::Span;
use crate::limits::Limit;
use crate::model::{
    Aggregate, Binders, Claim, Expr, ExprKind, Logic, Model, OpenModel, PROC, Process, Schedule, SortId, Statement,
    Type, Unary, history,
};
use crate::verify::reading::walk_with_defs;

/// Why an abstraction gives no proof.
#[derive(Debug)]
pub enum Obstacle {
    /// A construct outside the method, as a noun phrase.
    Unsupported(Span, &'static str),
    /// The abstraction has a run on which the claim fails, or which ends in this run-time error.
    Run {
        error: Option<(Span, String)>,
        lines: Vec<String>,
    },
    /// The abstraction has a fair cycle without the goal.
    Cycle,
    /// The proof for this value has failed its own check, in this way.
    SelfCheck(i64, &'static str),
    Limit(Limit),
}

impl From<Limit> for Obstacle {
    fn from(limit: Limit) -> Obstacle {
        Obstacle::Limit(limit)
    }
}

/// An abstraction has proved the claim, and that no error happens, for `from` and all values above it.
pub struct Proof {
    pub from: i64,
    /// One word for the method, and a phrase.
    pub method: &'static str,
    pub description: String,
    pub states: usize,
}

pub enum Goal {
    /// A `forall` over the property's binders.
    Invariant(Expr),
    /// The premise and what has to follow, each for some binding.
    Leadsto([Expr; 2]),
}

pub struct Problem {
    pub family: Family,
    /// With `past` recorded, and under `schedule any` with the steps in which nothing moves.
    pub open: OpenModel,
    /// The sort whose size varies, or else `proc`. Its elements are "the processes"; other sorts are like enums.
    pub sort: SortId,
    pub size: Expr,
    pub binders: Binders,
    pub goal: Goal,
    /// Whether the claim depends on which step is taken. If not, a step that changes nothing can be added or ignored.
    pub steps_matter: bool,
}

/// The value of a sum or product of integer literals.
pub fn integer(expr: &Expr) -> Option<i64> {
    if let ExprKind::Number(value) = &expr.kind {
        value.to_i64()
    } else if let ExprKind::Unary(Unary::Negate, operand) = &expr.kind {
        integer(operand)?.checked_neg()
    } else if let ExprKind::Arithmetic(operator, left, right) = &expr.kind {
        operator.apply(&integer(left)?.into(), &integer(right)?.into()).ok()?.to_i64()
    } else {
        None
    }
}

fn has_part(model: &Model, roots: &[&Expr], test: impl Fn(&ExprKind) -> bool) -> bool {
    let mut found = false;
    walk_with_defs(model, roots, &mut |part| found |= test(&part.kind));
    found
}

fn varying_sort(open: &OpenModel) -> Result<(SortId, Expr), Obstacle> {
    let may_vary = |kind: &ExprKind| {
        matches!(kind, ExprKind::Aggregate(..) | ExprKind::Identity(..))
            || matches!(kind, ExprKind::Call(def, _) if *def == open.parameter)
    };
    let sizes = [&open.process_count].into_iter().chain(open.sort_sizes.iter().map(|size| &size.0));
    let mut varying = sizes.enumerate().filter(|(_, size)| has_part(&open.model, &[size], may_vary));
    let (sort, size) = varying.next().unwrap_or((PROC, &open.process_count));
    match varying.next() {
        Some((_, second)) => Err(Obstacle::Unsupported(second.span, "a second sort whose size varies")),
        None => Ok((sort, size.clone())),
    }
}

/// Hidden variables take their shape from the sample value, so nothing that shapes them may vary.
fn record_past(open: &mut OpenModel, claims: &mut [Expr], span: Span) -> Result<(), Obstacle> {
    let model = &mut open.model;
    for def in &model.defs {
        let mut names = def.parameters.iter().map(|parameter| model.locals[parameter.0].span);
        if let Some(name) = names.find(|name| open.ranges.contains_key(name))
            && has_part(model, &[&def.body], |kind| matches!(kind, ExprKind::Past(_)))
        {
            return Err(Obstacle::Unsupported(name, "`past` under a parameter whose range varies"));
        }
    }
    let recorded = history::record_assumes(model).and_then(|()| history::record(model, claims));
    recorded.map_err(|error| {
        Obstacle::Unsupported(error.span().unwrap_or(span), "`past` under a binder whose range varies")
    })
}

/// Rewrites a model under `schedule any`, so that each of its fair runs is one in which every instance moves infinitely
/// often: an instance that is blocked may idle, and each `fair` rule without binders is also an instance of its own.
fn restate_fairness(model: &mut Model, premise_and_goal: &mut [Expr; 2], span: Span) -> Result<(), Obstacle> {
    let parts = Vec::from_iter(&*premise_and_goal);
    if !model.epilogue.is_empty() || has_part(model, &parts, |kind| matches!(kind, ExprKind::Moves(..))) {
        return Err(Obstacle::Unsupported(span, "a `leadsto` with `past` or `moves` under `schedule any`"));
    }
    let reads_outputs = has_part(model, &parts, |kind| matches!(kind, ExprKind::Output(..)));
    let deadlocked = model.deadlocked(span);
    for process in model.processes.clone() {
        let fair = process.rules.iter().filter(|rule| rule.fair && rule.binders.is_empty() && process.rules.len() > 1);
        model.processes.extend(fair.map(|rule| Process { rules: vec![rule.clone()], ..process.clone() }));
    }
    model.let_blocked_instances_idle();
    if reads_outputs {
        // The real model has a step that emits nothing only in a deadlock, so no other idle step counts.
        let signal = model.add_output("(idle)", Vec::new());
        for idle in model.processes.iter_mut().filter_map(|process| process.rules.last_mut()) {
            idle.branches[0].body.push(Statement::Emit { signal, indices: Vec::new() });
        }
        let is_real = Expr::condition(ExprKind::Output(signal, Vec::new()), span).joined(Logic::Implies, deadlocked);
        for part in premise_and_goal {
            *part = Expr { span: part.span, ..part.clone().joined(Logic::And, is_real.clone()) };
        }
    }
    Ok(())
}

impl Problem {
    /// For the property at this position in the text.
    pub fn new(family: &Family, mut open: OpenModel, property: usize) -> Result<Problem, Obstacle> {
        let property = open.model.properties[property].clone();
        let over = |aggregate, body: &Expr| {
            Expr::condition(ExprKind::Aggregate(aggregate, property.binders.clone(), Box::new(body.clone())), body.span)
        };
        let mut claims = match &property.claim {
            Claim::Always(invariant) => vec![over(Aggregate::Forall, invariant)],
            Claim::Leadsto { premise, goal, within: None } => {
                [premise, goal].map(|it| over(Aggregate::Exists, it)).into()
            }
            Claim::Leadsto { within: Some(_), .. } | Claim::Reachable(_) | Claim::Before { .. } => {
                return Err(Obstacle::Unsupported(property.span, "`reachable`, `within` or `before`"));
            }
        };
        if let Some((span, what)) = open.varying_size {
            return Err(Obstacle::Unsupported(span, what));
        }
        let (sort, size) = varying_sort(&open)?;
        record_past(&mut open, &mut claims, property.span)?;
        let model = &mut open.model;
        let is_signal =
            |kind: &ExprKind| matches!(kind, ExprKind::Input(..) | ExprKind::Output(..) | ExprKind::Moves(..));
        let reads_signals = has_part(model, &Vec::from_iter(&claims), is_signal);
        let steps_matter = reads_signals || !model.epilogue.is_empty() || !model.assumes.is_empty();
        let mut goal = match claims.try_into() {
            Ok(parts) => Goal::Leadsto(parts),
            Err(mut claims) => Goal::Invariant(Vec::swap_remove(&mut claims, 0)),
        };
        if model.schedule == Schedule::Any {
            match &mut goal {
                Goal::Invariant(_) if steps_matter => model.add_idle_move(),
                Goal::Invariant(_) => model.add_idle_process(Expr::literal(Type::Bool, 1, property.span)),
                Goal::Leadsto(parts) => restate_fairness(model, parts, property.span)?,
            }
        }
        Ok(Problem { family: family.clone(), open, sort, size, binders: property.binders, goal, steps_matter })
    }

    pub fn is_process(&self, ty: Type) -> bool {
        ty.sort() == Some(self.sort)
    }

    pub fn claims(&self) -> &[Expr] {
        match &self.goal {
            Goal::Invariant(invariant) => std::slice::from_ref(invariant),
            Goal::Leadsto(parts) => parts,
        }
    }

    /// The model for this many processes, in which all else is as for the first value.
    pub fn with_size(&self, size: usize) -> Model {
        let mut model = self.open.model.clone();
        model.sorts.set_size(self.sort, size);
        model.process_count = model.sorts.size(PROC);
        model
    }

    /// The model for one value, for the ordinary evaluator, with the variables that the abstractions know of.
    /// `None` if the text does not compile for it.
    pub fn instance(&self, value: i64) -> Option<Model> {
        let real = self.family.model(value).ok()?;
        let mut model = self.with_size(real.sorts.size(self.sort));
        model.defs[self.open.parameter].body = Expr::literal(Type::Number, value, self.size.span);
        self.open.fit_ranges(&mut model).map(|()| model)
    }
}

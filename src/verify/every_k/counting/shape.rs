//! What the text of a model says about how to abstract it.

use rustc_hash::FxHashMap;

use crate::model::history::outer_locals;
use crate::model::{
    Aggregate, Binders, Compare, Domain, Expr, ExprKind, Fill, Identity, LocalId, Model, OpenModel, Over, Setup,
    Statement, Type, Unary,
};
use crate::verify::every_k::problem::{Obstacle, Problem, integer};
use crate::verify::reading::{Reading, walk_with_defs};

/// A shared number with at most this many values is kept exactly, and another by linear relations.
const FEW_SHARED_VALUES: i64 = 64;
/// A process's number with at most this many values is kept exactly, and another only near 0.
const FEW_OWN_VALUES: i64 = 256;
/// The most cells of one process, or shared by all.
const MAX_CELLS: usize = 4096;
const MAX_MEASURES: usize = 16;
/// The most processes with the lowest ids that are followed one by one, and the most for a claim.
const MAX_PINS: i64 = 3;

/// Where a variable's elements lie among the shared cells, or among each process's cells.
#[derive(Clone, Copy)]
pub struct Storage {
    pub first: usize,
    /// Whether it has too many values to keep exactly.
    pub wide: bool,
}

/// A comparison that reads only the state. Abstract states keep bounds on the difference of its sides.
pub struct Measure<'m> {
    pub sides: [&'m Expr; 2],
    /// The processes whose ids it compares; pins take their place.
    pub subjects: Vec<LocalId>,
}

pub struct Shape<'m> {
    pub problem: &'m Problem,
    pub open: &'m OpenModel,
    pub model: &'m Model,
    pub storage: Vec<Storage>,
    /// The variable of each shared cell.
    pub shared: Vec<usize>,
    pub own_cells: usize,
    pub measures: Vec<Measure<'m>>,
    /// If the model tells processes apart: how many of the lowest ids it names.
    pub named_ids: Option<usize>,
    /// The arrays that hold a `shuffle()` for good.
    pub shuffles: Vec<LocalId>,
    /// For each `min`, `max`, `argmin` and `argmax`, by its address, the locals that it reads from outside.
    pub outer_locals: FxHashMap<usize, Vec<LocalId>>,
}

pub fn address<T>(node: &T) -> usize {
    std::ptr::from_ref(node).addr()
}

fn collect_shuffles(block: &[Statement], shuffles: &mut Vec<LocalId>) {
    for statement in block {
        match statement {
            Statement::Let(local, Fill::Shuffle(_)) => shuffles.push(*local),
            Statement::If(_, then, otherwise) => [then, otherwise].iter().for_each(|it| collect_shuffles(it, shuffles)),
            Statement::For(_, body) => collect_shuffles(body, shuffles),
            Statement::Let(_, Fill::Each { .. }) | Statement::Assign { .. } | Statement::Emit { .. } => {}
        }
    }
}

impl<'m> Shape<'m> {
    pub fn new(problem: &'m Problem) -> Result<Shape<'m>, Obstacle> {
        let (open, model, claims) = (&problem.open, &problem.open.model, problem.claims());
        let mut shape = Shape {
            problem,
            open,
            model,
            storage: Vec::new(),
            shared: Vec::new(),
            own_cells: 0,
            measures: Vec::new(),
            named_ids: None,
            shuffles: Vec::new(),
            outer_locals: FxHashMap::default(),
        };
        (0..model.variables.len()).try_for_each(|variable| shape.store(variable))?;
        let mut roots: Vec<&Expr> = claims.iter().collect();
        model.each_behaviour_expr(&mut |expr| roots.push(expr));
        let varies = Reading::new(model, |expr| shape.varies(expr));
        let beyond_state = Reading::new(model, |expr| {
            use ExprKind::{Draw, Flip, Input, Moves, Output};
            matches!(expr.kind, Input(..) | Output(..) | Moves(..) | Flip(_) | Draw(..))
        });
        let ids = Reading::new(model, |expr| matches!(expr.kind, ExprKind::Identity(Identity::Id, _)));
        let mut parts = Vec::new();
        walk_with_defs(model, &roots, &mut |expr| parts.push(expr));
        let measures = parts.iter().filter_map(|&expr| {
            let ExprKind::Compare(_, left, right) = &expr.kind else { return None };
            let subjects = outer_locals(expr);
            let is_process = |&local: &LocalId| {
                model.locals[local].ty == Type::Proc(problem.sort) && model.locals[local].axes.is_empty()
            };
            let fits = match subjects.len() {
                0 => varies.within(expr),
                1 | 2 => subjects.iter().all(is_process) && ids.within(expr),
                3.. => false,
            };
            let is_kept = left.ty == Type::Number && fits && !beyond_state.within(expr);
            is_kept.then_some(Measure { sides: [left, right], subjects })
        });
        let measures = measures.take(MAX_MEASURES).collect();
        drop(varies);
        shape.measures = measures;
        parts.into_iter().for_each(|expr| shape.note(expr));
        for branch in model.processes.iter().flat_map(|process| &process.rules).flat_map(|rule| &rule.branches) {
            collect_shuffles(&branch.body, &mut shape.shuffles);
        }
        for setup in &model.setup {
            if let Setup::Init(local, Fill::Shuffle(_)) = setup {
                shape.shuffles.push(*local);
            }
        }
        Ok(shape)
    }

    fn store(&mut self, id: usize) -> Result<(), Obstacle> {
        let variable = &self.model.variables[id];
        let others: Vec<Domain> =
            variable.axes.iter().copied().filter(|axis| !self.problem.is_process(axis.ty())).collect();
        let (per_process, cells) = (others.len() < variable.axes.len(), self.model.elements(&others));
        if variable.axes.len() - others.len() > 1 {
            return Err(Obstacle::Unsupported(variable.span, "a variable with two `proc` axes"));
        }
        let first = if per_process { self.own_cells } else { self.shared.len() };
        if first + cells > MAX_CELLS {
            return Err(Obstacle::Unsupported(variable.span, "an array this long"));
        }
        let few = if per_process { FEW_OWN_VALUES } else { FEW_SHARED_VALUES };
        let wide = matches!(variable.domain, Domain::Range(low, high) if high - low >= few)
            || self.open.ranges.contains_key(&variable.span);
        self.storage.push(Storage { first, wide });
        if per_process {
            self.own_cells += cells;
        } else {
            self.shared.resize(first + cells, id);
        }
        Ok(())
    }

    fn varies(&self, expr: &Expr) -> bool {
        matches!(expr.kind, ExprKind::Aggregate(Aggregate::Count | Aggregate::Sum, ..))
            || matches!(expr.kind, ExprKind::Variable(variable, _) if self.storage[variable].wide)
            || matches!(expr.kind, ExprKind::Call(def, _) if def == self.open.parameter)
    }

    fn note(&mut self, expr: &Expr) {
        let problem = self.problem;
        let is_id =
            |side: &Expr| matches!(&side.kind, ExprKind::Identity(Identity::Id, of) if problem.is_process(of[0].ty));
        let named = if let ExprKind::Identity(function, arguments) = &expr.kind
            && Identity::sort(arguments, expr.ty) == problem.sort
        {
            integer(&arguments[0]).filter(|_| *function == Identity::Proc)
        } else if let ExprKind::Compare(_, left, right) = &expr.kind
            && (is_id(left) || is_id(right))
        {
            integer(left).or(integer(right))
        } else {
            if let ExprKind::Aggregate(Aggregate::Min | Aggregate::Max | Aggregate::Argmin | Aggregate::Argmax, ..) =
                expr.kind
            {
                self.outer_locals.insert(address(expr), outer_locals(expr));
            }
            return;
        };
        let named = named.filter(|id| (1..=MAX_PINS).contains(id)).unwrap_or(1);
        self.named_ids = self.named_ids.max(Some(named as usize));
    }

    /// Whether no two processes give `key` the same value, as `binder` goes through them.
    pub fn is_injective(&self, key: &Expr, binder: LocalId) -> bool {
        let is_binder = |expr: &Expr| matches!(expr.kind, ExprKind::Local(local, _) if local == binder);
        let is_fixed = |expr: &Expr| !outer_locals(expr).contains(&binder);
        if let ExprKind::Unary(Unary::Negate, operand) = &key.kind {
            return self.is_injective(operand, binder);
        }
        if let ExprKind::Identity(Identity::Id | Identity::Dist, parts) = &key.kind {
            return parts.iter().filter(|part| is_binder(part)).count() == 1
                && parts.iter().all(|part| is_binder(part) || is_fixed(part));
        }
        let ExprKind::Local(array, indices) = &key.kind else { return false };
        self.shuffles.contains(array)
            && indices.split_last().is_some_and(|(last, others)| is_binder(last) && others.iter().all(is_fixed))
    }
}

pub fn process_binders(problem: &Problem, binders: &Binders) -> impl Iterator<Item = LocalId> {
    binders
        .binders
        .iter()
        .filter(|binder| matches!(binder.over, Over::Domain(domain) if problem.is_process(domain.ty())))
        .map(|binder| binder.local)
}

/// The binders of an invariant that a few processes suffice to refute, each with how many it takes: one for a
/// `forall`, and n + 1 for `count(...) <= n`.
pub fn witnesses(problem: &Problem, mut claim: &Expr) -> Vec<(LocalId, usize)> {
    let model = &problem.open.model;
    let resolved = |mut expr| {
        while let &Expr { kind: ExprKind::Call(def, ref arguments), .. } = expr
            && arguments.is_empty()
        {
            expr = &model.defs[def].body;
        }
        expr
    };
    let (mut found, mut is_outermost) = (Vec::new(), true);
    while let ExprKind::Aggregate(Aggregate::Forall, binders, body) = &claim.kind {
        found.extend(process_binders(problem, binders).map(|local| (local, 1)));
        is_outermost &= binders.binders.is_empty();
        claim = body;
    }
    if let ExprKind::Compare(operator @ (Compare::AtMost | Compare::Less), left, right) = &claim.kind
        && let ExprKind::Aggregate(Aggregate::Count, binders, _) = &resolved(left).kind
        && let (Some(limit @ 0..=MAX_PINS), 1) = (integer(right), binders.binders.len())
        // A bound or a `where` further out could read the same `def`.
        && (is_outermost || matches!(left.kind, ExprKind::Aggregate(..)))
    {
        let refuting = if *operator == Compare::Less { limit.max(1) } else { limit + 1 };
        found.extend(process_binders(problem, binders).map(|local| (local, refuting as usize)));
    }
    let mut pins = 0;
    found.retain(|&(_, count)| {
        pins += count;
        pins <= MAX_PINS as usize
    });
    found
}

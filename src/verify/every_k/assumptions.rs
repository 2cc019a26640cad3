//! Whether the `assume`s leave something to check for every value. No abstraction shows that, since each allows more
//! steps than there are.

use rustc_hash::FxHashMap;

use super::problem::integer;
use crate::diagnostic::Span;
use crate::model::{
    Aggregate, Compare, DefId, Expr, ExprKind, Fill, LocalId, Logic, Model, OpenModel, Over, Schedule, Setup, Type,
    Unary,
};
use crate::verify::reading::walk_with_defs;

#[derive(Clone, Copy)]
enum Inputs {
    All(bool),
    /// The process that this binder stands for has its inputs low and does not move. Of the others nothing is known.
    Idle(LocalId),
}

/// What the text shows of a condition on such inputs.
struct Constant<'m> {
    model: &'m Model,
    inputs: Inputs,
    /// Otherwise it is about any state.
    is_first_step: bool,
    defs: FxHashMap<DefId, Option<bool>>,
}

impl<'m> Constant<'m> {
    fn new(model: &'m Model, inputs: Inputs, is_first_step: bool) -> Constant<'m> {
        Constant { model, inputs, is_first_step, defs: FxHashMap::default() }
    }

    fn is_idle(&self, process: &Expr) -> bool {
        matches!((self.inputs, &process.kind), (Inputs::Idle(idle), ExprKind::Local(local, _)) if *local == idle)
    }

    fn value(&mut self, expr: &Expr) -> Option<i64> {
        match &expr.kind {
            ExprKind::Value(value) => Some(*value),
            ExprKind::Variable(variable, _) if self.is_first_step => {
                let initial = self.model.setup.iter().find_map(|setup| match setup {
                    Setup::Variable(own, fill) if own == variable => fill.value(),
                    Setup::Variable(..) | Setup::Init(..) => None,
                });
                self.value(
                    initial
                        .filter(|it| matches!(it.kind, ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Value(_)))?,
                )
            }
            ExprKind::Variable(..) => None,
            ExprKind::Aggregate(Aggregate::Count, _, body) => (self.truth(body) == Some(false)).then_some(0),
            _ if expr.ty == Type::Bool => self.truth(expr).map(i64::from),
            _ => integer(expr),
        }
    }

    fn truth(&mut self, condition: &Expr) -> Option<bool> {
        match &condition.kind {
            ExprKind::Bool(value) => Some(*value),
            ExprKind::Input(_, indices) => match self.inputs {
                Inputs::All(level) => Some(level),
                Inputs::Idle(_) => indices.iter().any(|index| self.is_idle(index)).then_some(false),
            },
            ExprKind::Moves(_, Some(instance)) if self.model.schedule != Schedule::Synchronous => {
                self.is_idle(instance).then_some(false)
            }
            ExprKind::Variable(..) => self.value(condition).map(|value| value != 0),
            ExprKind::Past(_) if self.is_first_step => Some(false),
            ExprKind::Unary(Unary::Not, operand) => self.truth(operand).map(|value| !value),
            ExprKind::Logic(logic, left, right) => {
                let (left, settling) =
                    (self.truth(left).map(|it| it != (*logic == Logic::Implies)), *logic != Logic::And);
                let sides = [left, self.truth(right)];
                if sides.contains(&Some(settling)) { Some(settling) } else { sides[0].and(sides[1]) }
            }
            ExprKind::Call(def, _) => self.defs.get(def).copied().unwrap_or_else(|| {
                let truth = self.truth(&self.model.defs[*def].body);
                *self.defs.entry(*def).or_insert(truth)
            }),
            ExprKind::Aggregate(kind @ (Aggregate::Forall | Aggregate::Exists), binders, body) => {
                let has_candidates =
                    binders.filter.is_none() && binders.binders.iter().all(|it| matches!(it.over, Over::Domain(_)));
                self.truth(body).filter(|&value| has_candidates || value == (*kind == Aggregate::Forall))
            }
            ExprKind::Compare(compare, left, right) => {
                Some(Compare::accepts(*compare, self.value(left)?.cmp(&self.value(right)?)))
            }
            _ => None,
        }
    }
}

/// An assumption that may be impossible to meet. There is none if all inputs low, or all high, meet them all.
fn doubtful(model: &Model, is_first_step: bool) -> Option<&Expr> {
    let unmet = |level| {
        let mut constant = Constant::new(model, Inputs::All(level), is_first_step);
        model.assumes.iter().find(|assume| constant.truth(assume) != Some(true))
    };
    // Some value can always be given to an input.
    unmet(true).and(unmet(false)).filter(|_| !model.written_assumes().is_empty())
}

/// Whether it may tell two processes that are alike from one.
fn counts_processes(model: &Model, expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Aggregate(Aggregate::Count | Aggregate::Sum, binders, _) => {
            binders.binders.iter().any(|binder| model.locals[binder.local].ty.sort().is_some())
        }
        ExprKind::Compare(_, left, right) => {
            [left, right].iter().all(|side| side.ty.sort().is_some() && !matches!(side.kind, ExprKind::Value(_)))
        }
        _ => false,
    }
}

/// Whether one more process that does nothing may change an aggregate in the first step.
fn notices_idle_process(model: &Model, expr: &Expr) -> bool {
    let ExprKind::Aggregate(kind, binders, body) = &expr.kind else { return false };
    let neutral = match kind {
        Aggregate::Forall => Some(1),
        Aggregate::Exists | Aggregate::Count | Aggregate::Sum => Some(0),
        Aggregate::Min | Aggregate::Max | Aggregate::Argmin | Aggregate::Argmax => None,
    };
    binders.binders.iter().filter(|binder| model.locals[binder.local].ty.sort().is_some()).any(|binder| {
        let mut constant = Constant::new(model, Inputs::Idle(binder.local), true);
        let is_left_out = binders.filter.as_ref().is_some_and(|filter| constant.truth(filter) == Some(false));
        !is_left_out && neutral.is_none_or(|neutral| constant.value(body) != Some(neutral))
    })
}

/// An assumption that may end every run, or block an instance, for some value.
pub fn may_end_runs(open: &OpenModel) -> Option<Span> {
    doubtful(&open.model, false).map(|assume| assume.span)
}

/// An assumption that may allow no first step for large values only, which a check of small ones would not see. It
/// has to read the constant or an id, or a variable that starts with one. Or it counts processes, so that a first step
/// may not do for one more, whether that copies another or is idle.
pub fn may_rule_out_values(open: &OpenModel) -> Option<Span> {
    let (model, mut roots) = (&open.model, Vec::from_iter(&open.model.assumes));
    let mut reads_variables = false;
    walk_with_defs(model, &roots, &mut |part| reads_variables |= matches!(part.kind, ExprKind::Variable(..)));
    for Setup::Variable(_, fill) | Setup::Init(_, fill) in model.setup.iter().filter(|_| reads_variables) {
        if let Fill::Each { value, .. } = fill {
            roots.push(value);
        }
    }
    let (mut reads_value, mut counts, mut notices) = (false, false, false);
    walk_with_defs(model, &roots, &mut |part| {
        reads_value |= matches!(part.kind, ExprKind::Identity(..))
            || matches!(part.kind, ExprKind::Call(def, _) if def == open.parameter);
        counts |= counts_processes(model, part);
        notices |= notices_idle_process(model, part);
    });
    doubtful(model, true).map(|assume| assume.span).filter(|_| reads_value || counts && notices)
}

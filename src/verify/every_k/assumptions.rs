//! Whether the `assume`s leave something to check for every value. No abstraction shows that, since each allows more
//! steps than there are.

use rustc_hash::FxHashMap;

use super::problem::integer;
use crate::diagnostic::Span;
use crate::model::{Aggregate, Compare, DefId, Expr, ExprKind, Fill, Logic, Model, OpenModel, Over, Setup, Unary};
use crate::verify::reading::walk_with_defs;

/// What the text shows of a condition if all inputs have one level, whatever the state and the mover.
struct Constant<'m> {
    model: &'m Model,
    level: bool,
    defs: FxHashMap<DefId, Option<bool>>,
}

impl Constant<'_> {
    fn truth(&mut self, condition: &Expr) -> Option<bool> {
        match &condition.kind {
            ExprKind::Bool(value) => Some(*value),
            ExprKind::Input(..) => Some(self.level),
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
            ExprKind::Compare(compare, left, right) => match &left.kind {
                ExprKind::Aggregate(Aggregate::Count, _, body) if self.truth(body) == Some(false) => {
                    integer(right).map(|bound| Compare::accepts(*compare, 0.cmp(&bound)))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

/// An assumption that may be impossible to meet. There is none if all inputs low, or all high, meet them all.
fn doubtful(model: &Model) -> Option<&Expr> {
    let unmet = |level| {
        let mut constant = Constant { model, level, defs: FxHashMap::default() };
        model.assumes.iter().find(|assume| constant.truth(assume) != Some(true))
    };
    unmet(true).and(unmet(false))
}

/// An assumption that may end every run, or block an instance, for some value.
pub fn may_end_runs(open: &OpenModel) -> Option<Span> {
    doubtful(&open.model).map(|assume| assume.span)
}

/// An assumption that may allow no first step for large values only, which a check of small ones would not see. It
/// has to read the constant or an id, or a variable that starts with one.
pub fn may_rule_out_values(open: &OpenModel) -> Option<Span> {
    let (model, mut roots) = (&open.model, Vec::from_iter(&open.model.assumes));
    let mut reads_variables = false;
    walk_with_defs(model, &roots, &mut |part| reads_variables |= matches!(part.kind, ExprKind::Variable(..)));
    for Setup::Variable(_, fill) | Setup::Init(_, fill) in model.setup.iter().filter(|_| reads_variables) {
        if let Fill::Each { value, .. } = fill {
            roots.push(value);
        }
    }
    let mut reads_value = false;
    walk_with_defs(model, &roots, &mut |part| {
        reads_value |= matches!(part.kind, ExprKind::Identity(..))
            || matches!(part.kind, ExprKind::Call(def, _) if def == open.parameter);
    });
    may_end_runs(open).filter(|_| reads_value)
}

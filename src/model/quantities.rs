//! What measures need of a model: numbers that are known for each binding, and the variables of a load.

use super::check::{MAX_BOUND, brief};
use super::{Expr, ExprKind, Fill, Load, Model, Quantity, Setup, Statement, VariableId};
use crate::diagnostic::{Diagnostic, Span};
use crate::number::Rational;

/// The number after `within`.
pub fn check_deadline(steps: &Rational, span: Span) -> Result<u64, Diagnostic> {
    match steps.to_i64() {
        Some(steps @ 0..=MAX_BOUND) => Ok(steps as u64),
        _ => Err(Diagnostic::error("E0312", format!("the number of steps is {}", brief(steps)))
            .at(span, "it must be an integer from 0 to 2^60")),
    }
}

/// The number after `quantile`.
pub fn check_quantile(fraction: &Rational, span: Span) -> Result<(), Diagnostic> {
    if Rational::ZERO < *fraction && *fraction < Rational::ONE {
        return Ok(());
    }
    Err(Diagnostic::error("E1206", format!("the quantile is {}", brief(fraction)))
        .at(span, "it must lie between 0 and 1, and be neither")
        .help("the 99th percentile is `quantile 0.99`; `leadsto ... within` bounds the longest delay"))
}

impl Quantity {
    /// Whether it is about the long run, and so has no step that ends it.
    pub fn is_long_run(&self) -> bool {
        matches!(self, Quantity::Average(_) | Quantity::Ratio { .. } | Quantity::Delay { .. })
    }

    /// The number after `within`, once it is a literal.
    pub fn deadline(&self) -> Option<u64> {
        let Quantity::Chance { within: Some(steps), .. } = self else { return None };
        let ExprKind::Number(value) = &steps.kind else { unreachable!("the binding has been put in") };
        Some(check_deadline(value, steps.span).expect("it has been checked"))
    }
}

/// Each old id with its new one.
type Renumbering = [(VariableId, VariableId)];

fn renumber_id(id: &mut VariableId, ids: &Renumbering) {
    *id = ids.iter().find(|(old, _)| old == id).map_or(*id, |&(_, new)| new);
}

fn renumber(expr: &mut Expr, ids: &Renumbering) {
    if let ExprKind::Variable(id, _) = &mut expr.kind {
        renumber_id(id, ids);
    }
    expr.each_child_mut(&mut |child| renumber(child, ids));
}

fn renumber_fill(fill: &mut Fill, ids: &Renumbering) {
    if let Fill::Each { value, .. } = fill {
        renumber(value, ids);
    }
}

fn renumber_block(block: &mut [Statement], ids: &Renumbering) {
    for statement in block {
        match statement {
            Statement::Assign { variable, indices, value, .. } => {
                renumber_id(variable, ids);
                indices.iter_mut().chain([value]).for_each(|expr| renumber(expr, ids));
            }
            Statement::Emit { indices, .. } => indices.iter_mut().for_each(|index| renumber(index, ids)),
            Statement::Let(_, fill) => renumber_fill(fill, ids),
            Statement::If(condition, then, otherwise) => {
                renumber(condition, ids);
                [then, otherwise].into_iter().for_each(|block| renumber_block(block, ids));
            }
            Statement::For(binders, body) => {
                binders.each_expr_mut(&mut |expr| renumber(expr, ids));
                renumber_block(body, ids);
            }
        }
    }
}

impl Model {
    /// Adds a load's variables after all others, and gives the load as it reads them there.
    pub fn adopt(&mut self, load: &Load) -> Load {
        let mut load = load.clone();
        let ids: Vec<_> = load.variables.iter().map(|own| own.id).zip(self.variables.len()..).collect();
        renumber_block(&mut load.body, &ids);
        for own in &mut load.variables {
            renumber_id(&mut own.id, &ids);
            renumber_fill(&mut own.initial, &ids);
            self.variables.push(own.variable.clone());
            self.setup.push(Setup::Variable(own.id, own.initial.clone()));
        }
        load
    }
}

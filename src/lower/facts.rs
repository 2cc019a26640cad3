//! What the text alone says about an expression or a variable, for choosing shortcuts.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::{Binder, DefId, Expr, ExprKind, Fill, LocalId, Model, Over, Schedule, Setup, Statement, VariableId};

#[derive(Clone, Copy, Default)]
pub struct Reads {
    /// An input, an output or the mover: something that can differ between two steps from one state.
    pub signals: bool,
    pub inputs: bool,
    /// An aggregate or a `def`, so that remembering the value may pay.
    pub costly: bool,
}

#[derive(Default)]
pub struct Facts {
    defs: FxHashMap<DefId, Reads>,
}

impl Facts {
    pub fn reads(&mut self, model: &Model, expr: &Expr) -> Reads {
        let mut reads = Reads::default();
        expr.walk(&mut |part| match part.kind {
            ExprKind::Input(..) => (reads.signals, reads.inputs) = (true, true),
            ExprKind::Output(..) | ExprKind::Moves(..) => reads.signals = true,
            ExprKind::Aggregate(..) => reads.costly = true,
            ExprKind::Call(def, _) => {
                let inner = self.defs.get(&def).copied().unwrap_or_else(|| self.reads(model, &model.defs[def].body));
                self.defs.insert(def, inner);
                reads = Reads {
                    signals: reads.signals || inner.signals,
                    inputs: reads.inputs || inner.inputs,
                    costly: true,
                };
            }
            _ => {}
        });
        reads
    }
}

/// For each variable that a block assigns: the axis that each loop around the block runs along, if that shows that no
/// element is assigned twice.
type Writes = BTreeMap<VariableId, Option<Vec<usize>>>;

fn writes_of(block: &[Statement], loops: &[LocalId]) -> Writes {
    let mut writes = Writes::new();
    for statement in block {
        let own = match statement {
            Statement::Assign { variable, indices, .. } => {
                let axis = |&binder: &LocalId| {
                    indices.iter().rposition(|index| matches!(index.kind, ExprKind::Local(it, _) if it == binder))
                };
                Writes::from([(*variable, loops.iter().map(axis).collect())])
            }
            Statement::If(_, then, otherwise) => writes_of_one([then, otherwise].into_iter(), loops),
            Statement::For(binders, body) => {
                let inner = loops.iter().copied().chain(binders.binders.iter().map(|binder| binder.local));
                let mut own = writes_of(body, &Vec::from_iter(inner));
                own.values_mut().flatten().for_each(|axes| axes.truncate(loops.len()));
                own
            }
            Statement::Emit { .. } | Statement::Let(..) => continue,
        };
        for (variable, axes) in own {
            writes.entry(variable).and_modify(|earlier| *earlier = None).or_insert(axes);
        }
    }
    writes
}

/// As [`writes_of`], for blocks of which only one runs.
fn writes_of_one<'a>(blocks: impl Iterator<Item = &'a Vec<Statement>>, loops: &[LocalId]) -> Writes {
    let mut writes = Writes::new();
    for (variable, axes) in blocks.flat_map(|block| writes_of(block, loops)) {
        writes
            .entry(variable)
            .and_modify(|other| _ = other.take_if(|other| Some(&*other) != axes.as_ref()))
            .or_insert(axes);
    }
    writes
}

/// How often one of the blocks can assign an element of each variable: once, or more.
fn most_writes<'a>(blocks: impl Iterator<Item = &'a Vec<Statement>>) -> impl Iterator<Item = (VariableId, u32)> {
    writes_of_one(blocks, &[]).into_iter().map(|(variable, axes)| (variable, if axes.is_some() { 1 } else { 2 }))
}

/// For each variable, whether one step might assign an element of it twice.
pub fn contested_variables(model: &Model) -> Vec<bool> {
    let mut totals = vec![0; model.variables.len()];
    for process in &model.processes {
        let blocks = process.rules.iter().flat_map(|rule| &rule.branches).map(|branch| &branch.body);
        for (variable, writes) in most_writes(blocks) {
            let shared = process.own.is_some() && model.variables[variable].owner.is_none();
            totals[variable] = match (model.schedule != Schedule::Synchronous, shared) {
                (true, _) => writes.max(totals[variable]),
                (false, true) => 2,
                (false, false) => writes + totals[variable],
            };
        }
    }
    for (variable, writes) in most_writes([&model.epilogue].into_iter()) {
        totals[variable] += writes;
    }
    totals.into_iter().map(|writes| writes > 1).collect()
}

/// A lower bound on the number of initial states: K! if some variable starts as a whole `shuffle()`, times the values
/// of those that start as any of a domain. Listing enough of those to learn that the model is large would be the
/// slowest part of a quick answer.
pub fn least_initial_states(model: &Model) -> usize {
    let is_shuffle = |local: LocalId| {
        model.setup.iter().any(|setup| matches!(setup, Setup::Init(id, Fill::Shuffle(_)) if *id == local))
    };
    let holds_shuffle = |setup: &Setup| match setup {
        Setup::Variable(_, Fill::Shuffle(_)) => true,
        Setup::Variable(_, Fill::Each { names, value: Expr { kind: ExprKind::Local(array, indices), .. } }) => {
            let is_own_axis =
                |index: &Expr| matches!(index.kind, ExprKind::Local(name, _) if names.contains(&Some(name)));
            is_shuffle(*array) && indices.len() == 1 && is_own_axis(&indices[0])
        }
        _ => false,
    };
    let orders = |setup: &Setup| {
        let axes = match setup {
            Setup::Variable(_, Fill::Each { value: Expr { kind: ExprKind::Local(array, _), .. }, .. }) => {
                &model.locals[*array].axes
            }
            Setup::Variable(variable, _) => &model.variables[*variable].axes,
            Setup::Init(local, _) => &model.locals[*local].axes,
        };
        (1..=model.elements(&axes[axes.len() - 1..])).fold(1, usize::saturating_mul)
    };
    let values = |setup: &Setup| match setup {
        Setup::Variable(id, Fill::Each { value: Expr { kind: ExprKind::Draw(binders, None), .. }, .. })
            if let ([Binder { over: Over::Domain(domain), .. }], None) = (&binders.binders[..], &binders.filter)
                && *domain == model.variables[*id].domain =>
        {
            let elements = model.elements(&model.variables[*id].axes);
            model.elements(&[*domain]).saturating_pow(elements.min(64) as u32)
        }
        _ => 1,
    };
    let orders = model.setup.iter().filter(|setup| holds_shuffle(setup)).map(orders).max().unwrap_or(1);
    model.setup.iter().map(values).fold(orders, usize::saturating_mul)
}

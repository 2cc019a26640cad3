//! What an expression reads, through the `def`s that it calls.

use rustc_hash::FxHashSet;

use crate::model::{Expr, ExprKind, Model};

/// Finds the parts that pass a test.
pub struct Reading<F> {
    test: F,
    /// Whether each `def` has such a part.
    defs: Vec<bool>,
}

impl<F: Fn(&Expr) -> bool> Reading<F> {
    pub fn new(model: &Model, test: F) -> Reading<F> {
        let mut reading = Reading { test, defs: vec![false; model.defs.len()] };
        // A def comes after those that it calls, but for the copies that recording `past` makes.
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (id, def) in model.defs.iter().enumerate() {
                if !reading.defs[id] && reading.within(&def.body) {
                    (reading.defs[id], has_grown) = (true, true);
                }
            }
        }
        reading
    }

    pub fn within(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.walk(&mut |part| {
            found = found || (self.test)(part) || matches!(part.kind, ExprKind::Call(def, _) if self.defs[def]);
        });
        found
    }
}

/// Visits every part of the `roots`, and once every part of each `def` that they need.
pub fn walk_with_defs<'m>(model: &'m Model, roots: &[&'m Expr], visit: &mut dyn FnMut(&'m Expr)) {
    let (mut waiting, mut seen) = (roots.iter().copied().rev().collect::<Vec<_>>(), FxHashSet::default());
    while let Some(root) = waiting.pop() {
        root.walk(&mut |part| {
            visit(part);
            if let ExprKind::Call(def, _) = part.kind
                && seen.insert(def)
            {
                waiting.push(&model.defs[def].body);
            }
        });
    }
}

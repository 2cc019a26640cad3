//! What an expression reads, through the `def`s that it calls.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{DefId, Expr, ExprKind, Model};

/// Finds the parts that pass a test.
pub struct Reading<'m, F> {
    model: &'m Model,
    test: F,
    /// Whether each `def` that has been called has such a part.
    defs: RefCell<FxHashMap<DefId, bool>>,
}

impl<'m, F: Fn(&Expr) -> bool> Reading<'m, F> {
    pub fn new(model: &'m Model, test: F) -> Reading<'m, F> {
        Reading { model, test, defs: RefCell::default() }
    }

    fn within_def(&self, def: DefId) -> bool {
        let known = self.defs.borrow().get(&def).copied();
        let found = known.unwrap_or_else(|| self.within(&self.model.defs[def].body));
        self.defs.borrow_mut().insert(def, found);
        found
    }

    pub fn within(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.walk(&mut |part| {
            found = found || (self.test)(part) || matches!(part.kind, ExprKind::Call(def, _) if self.within_def(def));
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

//! About how many operations an evaluation takes. It only guides the sharing of work.

use super::{Binders, Expr, ExprKind, Model, Over, Statement};

/// For a range whose bounds are not constant.
const USUAL_RANGE: u64 = 4;

struct Sizer<'m> {
    model: &'m Model,
    defs: Vec<Option<u64>>,
}

impl Sizer<'_> {
    fn repeated(&mut self, binders: &Binders, body: u64) -> u64 {
        let filter = binders.filter.as_ref().map_or(0, |filter| self.expr(filter));
        binders.binders.iter().fold(body.saturating_add(filter), |size, binder| match binder.over {
            Over::Domain(domain) => size.saturating_mul(self.model.elements(&[domain]) as u64),
            Over::Between(..) => size.saturating_mul(USUAL_RANGE),
        })
    }

    fn expr(&mut self, expr: &Expr) -> u64 {
        let mut size = match &expr.kind {
            ExprKind::Aggregate(_, binders, body) => {
                let body = self.expr(body);
                return self.repeated(binders, body);
            }
            &ExprKind::Call(def, _) => {
                let size = self.defs[def].unwrap_or_else(|| self.expr(&self.model.defs[def].body));
                *self.defs[def].insert(size)
            }
            _ => 1,
        };
        expr.each_child(&mut |child| size = size.saturating_add(self.expr(child)));
        size
    }

    fn block(&mut self, block: &[Statement]) -> u64 {
        block.iter().map(|statement| self.statement(statement)).fold(0, u64::saturating_add)
    }

    fn statement(&mut self, statement: &Statement) -> u64 {
        match statement {
            Statement::If(condition, then, otherwise) => {
                self.expr(condition).saturating_add(self.block(then).max(self.block(otherwise)))
            }
            Statement::For(binders, body) => {
                let body = self.block(body);
                self.repeated(binders, body)
            }
            _ => {
                let mut size = 1_u64;
                statement.each_expr(&mut |expr| size = size.saturating_add(self.expr(expr)));
                size
            }
        }
    }
}

impl Model {
    /// Of what watches a step: the `assume`s and the epilogue.
    pub fn size_of_watching(&self) -> u64 {
        let mut sizer = Sizer { model: self, defs: vec![None; self.defs.len()] };
        let epilogue = sizer.block(&self.epilogue);
        self.assumes.iter().map(|assume| sizer.expr(assume)).fold(epilogue, u64::saturating_add)
    }
}

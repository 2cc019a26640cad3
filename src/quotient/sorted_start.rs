//! A `shuffle()` in the initial values has K! outcomes, which the quotient would list only to merge them.
//!
//! Processes that the group permutes freely may as well get their numbers in increasing order: some renaming turns
//! any start into one where they do. That uses the symmetry up, so it works for one shuffle. Each orbit
//! keeps its probability, since every order of those processes leads to it as likely.

use super::canonical::free_blocks;
use crate::diagnostic::Span;
use crate::group::Group;
use crate::model::{
    Arithmetic, Binders, Compare, Domain, Expr, ExprKind, Fill, Identity, LocalId, Model, Setup, SortId, Type,
};

struct Builder {
    model: Model,
    span: Span,
    sort: SortId,
    /// What runs before the shuffle.
    inits: Vec<Setup>,
}

impl Builder {
    fn number(&self, kind: ExprKind) -> Expr {
        Expr { kind, ty: Type::Number, span: self.span }
    }

    fn literal(&self, value: i64) -> Expr {
        Expr::literal(Type::Number, value, self.span)
    }

    fn local(&mut self, ty: Type, axes: Vec<Domain>) -> LocalId {
        self.model.add_local(ty, axes, self.span)
    }

    fn id(&self, process: LocalId) -> Expr {
        self.number(ExprKind::Identity(Identity::Id, vec![self.model.read_local(process)]))
    }

    /// `if left <operator> right { then } else { otherwise }`.
    fn choose(&self, (left, operator, right): (Expr, Compare, Expr), then: Expr, otherwise: Expr) -> Expr {
        let test = Expr::condition(ExprKind::Compare(operator, left.into(), right.into()), self.span);
        self.number(ExprKind::If(test.into(), then.into(), otherwise.into()))
    }

    /// `value + step` if the test holds, else `value`.
    fn shifted(&self, value: Expr, test: (Expr, Compare, Expr), step: i64) -> Expr {
        let shift = self.choose(test, self.literal(step), self.literal(0));
        self.number(ExprKind::Arithmetic(Arithmetic::Add, value.into(), shift.into()))
    }

    /// Adds an `init` with a number for each process.
    fn row(&mut self, value: impl FnOnce(&Builder, LocalId) -> Expr) -> LocalId {
        let (row, process) =
            (self.local(Type::Number, vec![Domain::Proc(self.sort)]), self.local(Type::Proc(self.sort), Vec::new()));
        self.inits.push(Setup::Init(row, Fill::Each { names: vec![Some(process)], value: value(self, process) }));
        row
    }

    fn element(&self, row: LocalId, process: LocalId) -> Expr {
        self.number(ExprKind::Local(row, vec![self.model.read_local(process)]))
    }

    /// Adds an `init` that is any of 1 to `most`.
    fn draw(&mut self, most: usize) -> Expr {
        let [drawn, option] = [(); 2].map(|()| self.local(Type::Number, Vec::new()));
        let value = self.number(ExprKind::Draw(Binders::over([(option, Domain::Range(1, most as i64))]), None));
        self.inits.push(Setup::Init(drawn, Fill::Each { names: Vec::new(), value }));
        self.model.read_local(drawn)
    }

    /// Numbers all processes but `others` in order, then inserts each of those at any place.
    fn shuffle(&mut self, others: &[usize]) -> Fill {
        let mut row = self.row(|this, process| this.id(process));
        for &other in others {
            row = self.row(|this, process| {
                let is_later = (this.id(process), Compare::Greater, this.literal(other as i64 + 1));
                this.shifted(this.element(row, process), is_later, -1)
            });
        }
        for (&other, placed) in others.iter().zip(self.model.sorts.size(self.sort) - others.len()..) {
            let place = self.draw(placed + 1);
            row = self.row(|this, process| {
                let before = this.element(row, process);
                let after = this.shifted(before.clone(), (before, Compare::AtLeast, place.clone()), 1);
                this.choose((this.id(process), Compare::Equal, this.literal(other as i64 + 1)), place, after)
            });
        }
        let process = self.local(Type::Proc(self.sort), Vec::new());
        Fill::Each { names: vec![Some(process)], value: self.element(row, process) }
    }
}

/// A model with fewer starts, and the same chance of starting in each orbit. `None` if that saves nothing.
pub fn sorted_start(model: &Model, group: &Group) -> Option<Model> {
    let (position, span, sort) = model.setup.iter().enumerate().find_map(|(position, setup)| {
        let (axes, fill) = match setup {
            Setup::Init(local, fill) => (&model.locals[*local].axes, fill),
            Setup::Variable(variable, fill) => (&model.variables[*variable].axes, fill),
        };
        let (&[Domain::Proc(sort)], Fill::Shuffle(span)) = (&axes[..], fill) else { return None };
        Some((position, *span, sort))
    })?;
    let points = model.sorts.range(sort);
    let block = free_blocks(group).into_iter().filter(|block| points.contains(&block[0])).max_by_key(Vec::len)?;
    let others = points.clone().filter(|point| block.binary_search(point).is_err());
    let others: Vec<usize> = others.map(|point| point - points.start).collect();
    let mut builder = Builder { model: model.clone(), span, sort, inits: Vec::new() };
    let sorted = builder.shuffle(&others);
    let Builder { mut model, inits, .. } = builder;
    let (Setup::Init(_, fill) | Setup::Variable(_, fill)) = &mut model.setup[position];
    *fill = sorted;
    model.setup.splice(position..position, inits);
    Some(model)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Runner;
    use crate::limits::Limits;
    use crate::lower::Program;
    use crate::testing::compile;

    #[test]
    fn the_starts_are_those_that_increase_along_the_block() {
        let model = compile("model m; processes 5; var rank[proc]: 1..5 = shuffle();");
        let starts = |model: Model| {
            let program = Program::new(model);
            let states = Runner::new(&program, &Limits::default()).start().unwrap().into_keys().flatten();
            let ranks = |state: Box<[u64]>| program.layout.fields.iter().map(|field| field.get(&state)).collect();
            states.map(ranks).collect::<Vec<Vec<i64>>>()
        };
        for block in [vec![0, 1, 2, 3, 4], vec![1, 2, 3, 4], vec![0, 2, 3], vec![1, 4]] {
            let mut expected = starts(model.clone());
            expected.retain(|ranks| block.iter().map(|&process| ranks[process]).is_sorted());
            assert_eq!(starts(sorted_start(&model, &Group::product_of_symmetric(5, &[block])).unwrap()), expected);
        }
    }
}

//! Which cells of a state are data and which are control, and how a renaming moves them.

use smallvec::SmallVec;

use crate::lower::Program;
use crate::model::{Domain, Expr, ExprKind, Identity, Model, NONE, Setup, SortId, Statement, Type};

pub struct Slot {
    /// A number that ids flow into. Conditions speak of it; the others have to match exactly.
    pub is_data: bool,
    pub is_pointer: bool,
    pub bounds: (i64, i64),
    /// The slot that it becomes with the first process on each `proc` axis.
    pub base: u32,
    /// The process on each `proc` axis, with the distance between neighbours on that axis.
    pub holders: SmallVec<[(u32, u32); 1]>,
}

impl Slot {
    pub fn image(&self, renaming: &[u32]) -> usize {
        self.holders.iter().fold(self.base, |slot, &(process, stride)| slot + renaming[process as usize] * stride)
            as usize
    }

    pub fn renamed_value(&self, value: i64, renaming: &[u32]) -> i64 {
        if self.is_pointer && value != NONE { renaming[value as usize].into() } else { value }
    }
}

/// Follows ids through arithmetic. A wrong guess costs time only: what goes into control is fixed to its value.
struct Flow {
    sort: SortId,
    variables: Vec<bool>,
    locals: Vec<bool>,
    defs: Vec<bool>,
}

impl Flow {
    fn carries_id(&self, expr: &Expr) -> bool {
        if expr.ty != Type::Number {
            return false;
        }
        if let ExprKind::Identity(_, arguments) = &expr.kind {
            return Identity::sort(arguments, expr.ty) == self.sort;
        }
        if let ExprKind::Variable(variable, _) = expr.kind {
            return self.variables[variable];
        }
        if let ExprKind::Local(local, _) = expr.kind {
            return self.locals[local];
        }
        let mut found = matches!(expr.kind, ExprKind::Call(def, _) if self.defs[def]);
        expr.each_child(&mut |child| found = found || self.carries_id(child));
        found
    }

    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Assign { variable, value, .. } => self.variables[*variable] |= self.carries_id(value),
                Statement::Let(local, fill) => {
                    self.locals[*local] |= fill.value().is_some_and(|it| self.carries_id(it))
                }
                Statement::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(|block| self.block(block)),
                Statement::For(_, body) => self.block(body),
                Statement::Emit { .. } => {}
            }
        }
    }
}

fn data_variables(model: &Model, sort: SortId) -> Vec<bool> {
    let [variables, locals, defs] =
        [model.variables.len(), model.locals.len(), model.defs.len()].map(|n| vec![false; n]);
    let mut flow = Flow { sort, variables, locals, defs };
    loop {
        let before = flow.variables.clone();
        (0..model.defs.len()).for_each(|def| flow.defs[def] = flow.carries_id(&model.defs[def].body));
        for setup in &model.setup {
            let (Setup::Variable(_, fill) | Setup::Init(_, fill)) = setup;
            let carries = fill.value().is_some_and(|value| flow.carries_id(value));
            match setup {
                Setup::Variable(variable, _) => flow.variables[*variable] |= carries,
                Setup::Init(local, _) => flow.locals[*local] |= carries,
            }
        }
        let rules = model.processes.iter().flat_map(|process| &process.rules);
        rules.flat_map(|rule| &rule.branches).for_each(|branch| flow.block(&branch.body));
        if flow.variables == before {
            return before;
        }
    }
}

/// For renamings of this sort, which is "`proc`" in all that follows.
pub fn slots(program: &Program, sort: SortId) -> Vec<Slot> {
    let (model, is_data) = (&program.model, data_variables(&program.model, sort));
    let slot = |slot: u32| {
        let (id, position) = program.layout.slots.locate(slot);
        let variable = &model.variables[id];
        let on_processes = (0..position.len()).filter(|&axis| variable.axes[axis] == Domain::Proc(sort));
        let holders: SmallVec<_> = on_processes
            .map(|axis| (position[axis] as u32, model.elements(&variable.axes[axis + 1..]) as u32))
            .collect();
        Slot {
            is_data: is_data[id],
            is_pointer: variable.domain.ty().sort() == Some(sort),
            bounds: model.bounds(variable.domain),
            base: slot - holders.iter().map(|(process, stride)| process * stride).sum::<u32>(),
            holders,
        }
    };
    program.layout.slots.all().map(slot).collect()
}

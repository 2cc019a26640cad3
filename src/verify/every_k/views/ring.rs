//! `next` and `prev` as pointers that never change, so that a view knows whether its processes are neighbours.

use crate::diagnostic::Span;
use crate::model::{Domain, Expr, ExprKind, Fill, Identity, Model, Origin, Setup, Type, Variable, VariableId};
use crate::verify::every_k::problem::Problem;

const NEIGHBOURS: [(Identity, &str); 2] = [(Identity::Next, "next"), (Identity::Prev, "prev")];

/// If the expression is the neighbour of a process: the variable that [`add_pointers`] has for it, and its index.
pub fn pointer<'e>(problem: &Problem, expr: &'e Expr) -> Option<(VariableId, &'e [Expr])> {
    let ExprKind::Identity(function, arguments) = &expr.kind else { return None };
    let position = NEIGHBOURS.iter().position(|neighbour| neighbour.0 == *function)?;
    problem.is_process(expr.ty).then_some((problem.open.model.variables.len() + position, arguments))
}

/// For a copy of the problem's model.
pub fn add_pointers(problem: &Problem, model: &mut Model) {
    let (ty, domain, span) = (Type::Proc(problem.sort), Domain::Proc(problem.sort), Span::default());
    for (function, name) in NEIGHBOURS {
        let holder = model.add_local(ty, Vec::new(), span);
        let value = Expr { kind: ExprKind::Identity(function, vec![model.read_local(holder)]), ty, span };
        model.setup.push(Setup::Variable(model.variables.len(), Fill::Each { names: vec![Some(holder)], value }));
        model.variables.push(Variable {
            name: name.to_owned(),
            span,
            owner: None,
            axes: vec![domain],
            domain,
            origin: Origin::Derived,
            part: None,
        });
    }
}

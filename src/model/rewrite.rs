//! Builds and edits expressions, for the passes that derive one model from another.

use super::{
    Arithmetic, Binder, Binders, Carries, Compare, Domain, Expr, ExprKind, Fill, Local, LocalId, Logic, Model, Origin,
    Over, Schedule, Setup, Signal, SignalId, Statement, Type, Unary, Variable, VariableId,
};
use crate::diagnostic::Span;

impl Binders {
    /// Each local runs over its whole domain.
    pub fn over(locals: impl IntoIterator<Item = (LocalId, Domain)>) -> Binders {
        let binders = locals.into_iter().map(|(local, domain)| Binder { local, over: Over::Domain(domain) });
        Binders { binders: binders.collect(), filter: None }
    }

    pub fn each_expr_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        for binder in &mut self.binders {
            if let Over::Between(low, high) = &mut binder.over {
                visit(low);
                visit(high);
            }
        }
        self.filter.iter_mut().for_each(|filter| visit(filter));
    }
}

impl Expr {
    pub fn condition(kind: ExprKind, span: Span) -> Expr {
        Expr { kind, ty: Type::Bool, span }
    }

    /// A value of a [`Domain`], given as its `i64`.
    pub fn literal(ty: Type, value: i64, span: Span) -> Expr {
        let kind = match ty {
            Type::Bool => ExprKind::Bool(value != 0),
            Type::Number => ExprKind::Number(value.into()),
            Type::Enum(_) | Type::Proc(_) | Type::MaybeProc(_) => ExprKind::Value(value),
        };
        Expr { kind, ty, span }
    }

    pub fn negated(self) -> Expr {
        let span = self.span;
        Expr::condition(ExprKind::Unary(Unary::Not, Box::new(self)), span)
    }

    pub fn joined(self, operator: Logic, right: Expr) -> Expr {
        let span = self.span.to(right.span);
        Expr::condition(ExprKind::Logic(operator, Box::new(self), Box::new(right)), span)
    }

    pub fn compared(self, operator: Compare, right: Expr) -> Expr {
        let span = self.span;
        Expr::condition(ExprKind::Compare(operator, Box::new(self), Box::new(right)), span)
    }

    pub fn plus(self, amount: i64) -> Expr {
        let (span, amount) = (self.span, Expr::literal(Type::Number, amount, self.span));
        Expr { kind: ExprKind::Arithmetic(Arithmetic::Add, Box::new(self), Box::new(amount)), ty: Type::Number, span }
    }

    /// `if self { then } else { otherwise }`. The sides have one type, but that one may be the optional of the other.
    pub fn choosing(self, then: Expr, otherwise: Expr) -> Expr {
        let (span, ty) = (then.span, if matches!(otherwise.ty, Type::MaybeProc(_)) { otherwise.ty } else { then.ty });
        Expr { kind: ExprKind::If(Box::new(self), Box::new(then), Box::new(otherwise)), ty, span }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Value(_))
    }

    /// As [`Expr::each_child`].
    pub fn each_child_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        match &mut self.kind {
            ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Value(_) | ExprKind::Moves(_, None) => {}
            ExprKind::Unary(_, only) | ExprKind::Flip(only) | ExprKind::Past(only) | ExprKind::Moves(_, Some(only)) => {
                visit(only);
            }
            ExprKind::Logic(_, a, b) | ExprKind::Compare(_, a, b) | ExprKind::Arithmetic(_, a, b) => {
                [a, b].into_iter().for_each(|part| visit(part));
            }
            ExprKind::If(a, b, c) => [a, b, c].into_iter().for_each(|part| visit(part)),
            ExprKind::Local(_, parts)
            | ExprKind::Variable(_, parts)
            | ExprKind::Input(_, parts)
            | ExprKind::Output(_, parts)
            | ExprKind::Call(_, parts)
            | ExprKind::Identity(_, parts) => parts.iter_mut().for_each(visit),
            ExprKind::Aggregate(_, binders, body) | ExprKind::Draw(binders, Some(body)) => {
                binders.each_expr_mut(visit);
                visit(body);
            }
            ExprKind::Draw(binders, None) => binders.each_expr_mut(visit),
        }
    }

    /// Puts a value in place of each of these locals.
    pub fn substitute(&mut self, values: &[(LocalId, i64)]) {
        if let ExprKind::Local(read, _) = self.kind
            && let Some(&(_, value)) = values.iter().find(|(local, _)| *local == read)
        {
            *self = Expr::literal(self.ty, value, self.span);
        }
        self.each_child_mut(&mut |child| child.substitute(values));
    }
}

impl Statement {
    /// As [`Statement::each_expr`].
    pub fn each_expr_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        match self {
            Statement::Assign { indices, value, .. } => indices.iter_mut().chain([value]).for_each(visit),
            Statement::Emit { indices, .. } => indices.iter_mut().for_each(visit),
            Statement::Let(_, Fill::Each { value, .. }) => visit(value),
            Statement::Let(_, Fill::Shuffle(_)) => {}
            Statement::If(condition, then, otherwise) => {
                visit(condition);
                then.iter_mut().chain(otherwise).for_each(|statement| statement.each_expr_mut(visit));
            }
            Statement::For(binders, body) => {
                binders.each_expr_mut(visit);
                body.iter_mut().for_each(|statement| statement.each_expr_mut(visit));
            }
        }
    }
}

impl Model {
    pub fn read_local(&self, local: LocalId) -> Expr {
        Expr { kind: ExprKind::Local(local, Vec::new()), ty: self.locals[local].ty, span: self.locals[local].span }
    }

    pub fn add_local(&mut self, ty: Type, axes: Vec<Domain>, span: Span) -> LocalId {
        self.locals.push(Local { name: String::new(), span, ty, axes });
        self.locals.len() - 1
    }

    /// Gives the `let`s that make the draws in some indices, which can then be read twice.
    pub fn name_draws(&mut self, indices: &mut [Expr]) -> Vec<Statement> {
        let name = |index: &mut Expr| {
            let local = self.add_local(index.ty, Vec::new(), index.span);
            let value = std::mem::replace(index, self.read_local(local));
            Statement::Let(local, Fill::Each { names: Vec::new(), value })
        };
        indices.iter_mut().filter(|index| index.draws()).map(name).collect()
    }

    pub fn add_output(&mut self, name: &str, axes: Vec<Domain>) -> SignalId {
        self.outputs.push(Signal { name: name.to_owned(), span: Span::default(), axes, carries: Carries::Truth });
        self.outputs.len() - 1
    }

    /// All but the properties and the measures. Each of them works on copies of this.
    pub fn without_questions(&self) -> Model {
        Model { properties: Vec::new(), measures: Vec::new(), ..self.clone() }
    }

    /// The constants, the inputs and the `def`s, with nothing to do.
    pub fn without_behaviour(&self) -> Model {
        let mut idle = Model { schedule: Schedule::Synchronous, ..self.clone() };
        idle.variables.clear();
        idle.outputs.clear();
        idle.setup.clear();
        idle.assumes.clear();
        idle.processes.clear();
        idle.epilogue.clear();
        idle
    }

    /// Adds a top-level variable after all others, so that theirs stay the same bits of a state.
    pub fn add_variable(&mut self, name: String, axes: Vec<Domain>, domain: Domain, initial: Expr) -> VariableId {
        let (id, names) = (self.variables.len(), vec![None; axes.len()]);
        self.variables.push(Variable {
            name,
            span: initial.span,
            owner: None,
            axes,
            domain,
            origin: Origin::Derived,
            part: None,
        });
        self.setup.push(Setup::Variable(id, Fill::Each { names, value: initial }));
        id
    }
}

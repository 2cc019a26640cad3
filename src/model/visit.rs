//! Walks over the typed tree.

use super::{
    Binder, Binders, Claim, Expr, ExprKind, Fill, Load, LocalId, Model, Origin, Over, Quantity, Setup, Statement,
    Variable,
};

impl Binders {
    /// The bounds, then the filter.
    pub fn each_expr<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        for binder in &self.binders {
            if let Over::Between(low, high) = &binder.over {
                visit(low);
                visit(high);
            }
        }
        self.filter.iter().for_each(|filter| visit(filter));
    }
}

impl Expr {
    /// The direct subexpressions. It does not enter a `def`.
    pub fn each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Value(_) => {}
            ExprKind::Local(_, parts)
            | ExprKind::Variable(_, parts)
            | ExprKind::Input(_, parts)
            | ExprKind::Output(_, parts)
            | ExprKind::Call(_, parts)
            | ExprKind::Identity(_, parts) => parts.iter().for_each(visit),
            ExprKind::Moves(_, instance) => instance.iter().for_each(|instance| visit(instance)),
            ExprKind::Unary(_, operand) | ExprKind::Flip(operand) | ExprKind::Past(operand) => visit(operand),
            ExprKind::Logic(_, a, b) | ExprKind::Compare(_, a, b) | ExprKind::Arithmetic(_, a, b) => {
                visit(a);
                visit(b);
            }
            ExprKind::If(condition, then, otherwise) => [condition, then, otherwise].into_iter().for_each(|e| visit(e)),
            ExprKind::Aggregate(_, binders, body) => {
                binders.each_expr(visit);
                visit(body);
            }
            ExprKind::Draw(binders, weight) => {
                binders.each_expr(visit);
                weight.iter().for_each(|weight| visit(weight));
            }
        }
    }

    pub fn draws(&self) -> bool {
        let mut found = false;
        self.walk(&mut |part| found |= matches!(part.kind, ExprKind::Flip(_) | ExprKind::Draw(..)));
        found
    }

    /// This expression and everything in it, outside `def`s.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.each_child(&mut |child| child.walk(visit));
    }
}

impl Variable {
    pub fn is_declared(&self) -> bool {
        self.origin == Origin::Declared
    }

    pub fn is_transient(&self) -> bool {
        self.origin == Origin::Transient
    }
}

impl Binder {
    pub fn is_over_same_domain(&self, other: &Binder) -> bool {
        matches!((&self.over, &other.over), (Over::Domain(own), Over::Domain(other)) if own == other)
    }
}

impl Expr {
    /// Whether both have one value wherever each pair of locals does. Errs on the side of `false`.
    pub fn is_same(&self, other: &Expr, pairs: &[(LocalId, LocalId)]) -> bool {
        use ExprKind as Kind;
        let mut pairs = pairs.to_vec();
        let is_alike = match (&self.kind, &other.kind) {
            (Kind::Bool(a), Kind::Bool(b)) => a == b,
            (Kind::Number(a), Kind::Number(b)) => a == b,
            (Kind::Value(a), Kind::Value(b)) => a == b,
            (Kind::Local(a, _), Kind::Local(b, _)) => {
                pairs.iter().rfind(|pair| pair.0 == *a || pair.1 == *b).map_or(a == b, |pair| *pair == (*a, *b))
            }
            (Kind::Variable(a, _), Kind::Variable(b, _))
            | (Kind::Input(a, _), Kind::Input(b, _))
            | (Kind::Call(a, _), Kind::Call(b, _)) => a == b,
            (Kind::Unary(a, _), Kind::Unary(b, _)) => a == b,
            (Kind::Logic(a, ..), Kind::Logic(b, ..)) => a == b,
            (Kind::Compare(a, ..), Kind::Compare(b, ..)) => a == b,
            (Kind::Arithmetic(a, ..), Kind::Arithmetic(b, ..)) => a == b,
            (Kind::Identity(a, _), Kind::Identity(b, _)) => a == b && self.ty == other.ty,
            (Kind::If(..), Kind::If(..)) => true,
            (Kind::Aggregate(a, own, _), Kind::Aggregate(b, others, _)) => {
                let binders = || own.binders.iter().zip(&others.binders);
                pairs.extend(binders().map(|(a, b)| (a.local, b.local)));
                a == b && own.binders.len() == others.binders.len() && binders().all(|(a, b)| a.is_over_same_domain(b))
            }
            _ => false,
        };
        let (mut own, mut others) = (Vec::new(), Vec::new());
        self.each_child(&mut |child| own.push(child));
        other.each_child(&mut |child| others.push(child));
        is_alike && own.len() == others.len() && own.iter().zip(others).all(|(a, b)| a.is_same(b, &pairs))
    }
}

impl Claim {
    /// Its expressions, in text order.
    pub fn parts_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Claim::Always(only) | Claim::Reachable(only) => vec![only],
            Claim::Leadsto { premise, goal, .. } => vec![premise, goal],
            Claim::Before { premise, goal, rival } => vec![premise, goal, rival],
        }
    }
}

impl Quantity {
    /// Its expressions, in text order.
    pub fn parts(&self) -> Vec<&Expr> {
        match self {
            Quantity::Chance { goal, within } => [goal].into_iter().chain(within).collect(),
            Quantity::Average(only) => vec![only],
            Quantity::Ratio { amount, per } => vec![amount, per],
            Quantity::Delay { quantile, from, until } => quantile.iter().chain([from, until]).collect(),
            Quantity::ChanceBefore { goal, rival } => vec![goal, rival],
            Quantity::Total { amount, until } => vec![amount, until],
        }
    }

    pub fn parts_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Quantity::Chance { goal, within } => [goal].into_iter().chain(within).collect(),
            Quantity::Average(only) => vec![only],
            Quantity::Ratio { amount, per } => vec![amount, per],
            Quantity::Delay { quantile, from, until } => quantile.iter_mut().chain([from, until]).collect(),
            Quantity::ChanceBefore { goal, rival } => vec![goal, rival],
            Quantity::Total { amount, until } => vec![amount, until],
        }
    }
}

impl Load {
    /// Its outermost expressions.
    pub fn parts(&self) -> Vec<&Expr> {
        let mut parts: Vec<&Expr> = self.variables.iter().filter_map(|own| own.initial.value()).collect();
        self.body.iter().for_each(|statement| statement.each_expr(&mut |expr| parts.push(expr)));
        parts
    }
}

impl Fill {
    pub fn value(&self) -> Option<&Expr> {
        match self {
            Fill::Each { value, .. } => Some(value),
            Fill::Shuffle(_) => None,
        }
    }
}

impl Statement {
    /// The outermost expressions of this statement and of those inside it.
    pub fn each_expr<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Statement::Assign { indices, value, .. } => indices.iter().chain([value]).for_each(visit),
            Statement::Emit { indices, .. } => indices.iter().for_each(visit),
            Statement::Let(_, fill) => fill.value().into_iter().for_each(visit),
            Statement::If(condition, then, otherwise) => {
                visit(condition);
                then.iter().chain(otherwise).for_each(|statement| statement.each_expr(visit));
            }
            Statement::For(binders, body) => {
                binders.each_expr(visit);
                body.iter().for_each(|statement| statement.each_expr(visit));
            }
        }
    }
}

impl Model {
    /// The outermost expressions that decide the model's behaviour: not the claims, and not the bodies of `def`s.
    pub fn each_behaviour_expr<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        for Setup::Variable(_, fill) | Setup::Init(_, fill) in &self.setup {
            fill.value().into_iter().for_each(&mut *visit);
        }
        self.assumes.iter().for_each(&mut *visit);
        for rule in self.processes.iter().flat_map(|process| &process.rules) {
            visit(&rule.guard);
            for branch in &rule.branches {
                visit(&branch.probability);
                branch.body.iter().for_each(|statement| statement.each_expr(visit));
            }
        }
        self.epilogue.iter().for_each(|statement| statement.each_expr(visit));
    }
}

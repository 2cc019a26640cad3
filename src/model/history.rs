//! Replaces `past(E)` by a hidden variable, which the epilogue sets to E in every step.
//!
//! The variable is an array over the locals that E reads and does not bind.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::cannot_fail;
use super::{
    Aggregate, Arithmetic, Binder, Binders, Compare, Def, DefId, Domain, Enum, Expr, ExprKind, Fill, Identity, Local,
    LocalId, Model, NONE, Origin, Over, Statement, Type, Unary,
};
use crate::diagnostic::{Diagnostic, Span};

/// The most values that all uses of `past` together may add to a state.
const MAX_RECORDED: u128 = 1 << 20;
/// The most variables that they may add. Each `proc?` that one reads doubles its share.
const MAX_VARIABLES: usize = 1 << 12;
/// Calls beyond this many get no copy of their `def`.
const MAX_COPIES: usize = 1 << 10;

/// After this, a model can be lowered. The `def`s that only claims use are left as they are.
pub fn record_assumes(model: &mut Model) -> Result<(), Diagnostic> {
    let mut assumes = std::mem::take(&mut model.assumes);
    let result = record(model, &mut assumes);
    model.assumes = assumes;
    result
}

/// Rewrites expressions that read no local from outside, and the `def`s that they call.
pub fn record(model: &mut Model, exprs: &mut [Expr]) -> Result<(), Diagnostic> {
    with_recorder(model, |recorder| exprs.iter_mut().for_each(|expr| recorder.rewrite(expr)))
}

/// As [`record`], for the block of a load.
pub fn record_block(model: &mut Model, block: &mut [Statement]) -> Result<(), Diagnostic> {
    with_recorder(model, |recorder| recorder.rewrite_block(block))
}

fn with_recorder(model: &mut Model, rewrite: impl FnOnce(&mut Recorder)) -> Result<(), Diagnostic> {
    let (domains, rewritten, looks_back, copies) = Default::default();
    let mut recorder =
        Recorder { model, domains, rewritten, looks_back, copies, recorded: 0, variables: 0, error: None };
    rewrite(&mut recorder);
    recorder.error.map_or(Ok(()), |error| Err(error.in_sources(&model.sources)))
}

struct Recorder<'m> {
    model: &'m mut Model,
    /// The values that each local met so far can take, where the text bounds them.
    domains: FxHashMap<LocalId, Domain>,
    rewritten: FxHashSet<DefId>,
    looks_back: FxHashMap<DefId, bool>,
    copies: FxHashMap<(DefId, Vec<(LocalId, i64)>), DefId>,
    recorded: u128,
    variables: usize,
    error: Option<Diagnostic>,
}

/// The locals that an expression reads and does not bind.
pub fn outer_locals(expr: &Expr) -> Vec<LocalId> {
    let (mut bound, mut outer) = (FxHashSet::default(), Vec::new());
    expr.walk(&mut |part| match &part.kind {
        ExprKind::Aggregate(_, binders, _) | ExprKind::Draw(binders, _) => {
            bound.extend(binders.binders.iter().map(|binder| binder.local));
        }
        ExprKind::Local(local, _) if bound.insert(*local) => outer.push(*local),
        _ => {}
    });
    outer
}

impl Recorder<'_> {
    fn looks_back(&mut self, def: DefId) -> bool {
        if let Some(&known) = self.looks_back.get(&def) {
            return known;
        }
        let (mut found, mut called) = (false, Vec::new());
        self.model.defs[def].body.walk(&mut |part| match part.kind {
            ExprKind::Past(_) => found = true,
            ExprKind::Call(def, _) => called.push(def),
            _ => {}
        });
        found = found || called.into_iter().any(|def| self.looks_back(def));
        self.looks_back.insert(def, found);
        found
    }

    /// A copy of a `def` for these constant arguments, whose `past`s then remember one value and not an array.
    fn specialise(&mut self, id: DefId, arguments: &[Expr]) -> Option<DefId> {
        let value = |(argument, &(local, domain)): (&Expr, &(LocalId, Domain))| {
            let value = match &argument.kind {
                ExprKind::Bool(value) => i64::from(*value),
                ExprKind::Number(value) => value.to_i64()?,
                ExprKind::Value(value) => *value,
                _ => return None,
            };
            let (low, high) = self.model.bounds(domain);
            (low..=high).contains(&value).then_some((local, value))
        };
        let values: Vec<_> = arguments.iter().zip(&self.model.defs[id].parameters).map(value).collect::<Option<_>>()?;
        if values.is_empty() || self.copies.len() >= MAX_COPIES || !self.looks_back(id) {
            return None;
        }
        let defs = &mut self.model.defs;
        Some(*self.copies.entry((id, values)).or_insert_with_key(|(_, values)| {
            let mut copy = Def { parameters: Vec::new(), ..defs[id].clone() };
            copy.body.substitute(values);
            defs.push(copy);
            defs.len() - 1
        }))
    }

    fn rewrite(&mut self, expr: &mut Expr) {
        if let ExprKind::Call(def, arguments) = &expr.kind
            && let Some(copy) = self.specialise(*def, arguments)
        {
            expr.kind = ExprKind::Call(copy, Vec::new());
        }
        match &expr.kind {
            ExprKind::Aggregate(_, binders, _) | ExprKind::Draw(binders, _) => self.note_domains(binders),
            &ExprKind::Call(def, _) if self.rewritten.insert(def) => {
                self.domains.extend(self.model.defs[def].parameters.iter().copied());
                let mut body = self.model.defs[def].body.clone();
                self.rewrite(&mut body);
                self.model.defs[def].body = body;
            }
            _ => {}
        }
        expr.each_child_mut(&mut |child| self.rewrite(child));
        if let ExprKind::Past(operand) = &expr.kind
            && self.error.is_none()
        {
            match self.axes(operand, expr.span).and_then(|axes| self.recall(operand, axes, expr.span)) {
                Ok(recalled) => *expr = recalled,
                Err(error) => self.error = Some(error),
            }
        }
    }

    fn rewrite_block(&mut self, block: &mut [Statement]) {
        for statement in block {
            match statement {
                Statement::Assign { indices, value, .. } => {
                    indices.iter_mut().chain([value]).for_each(|expr| self.rewrite(expr));
                }
                Statement::Emit { indices, .. } => indices.iter_mut().for_each(|index| self.rewrite(index)),
                Statement::Let(_, Fill::Shuffle(_)) => {}
                Statement::Let(local, Fill::Each { names, value }) => {
                    let Local { ty, axes, .. } = &self.model.locals[*local];
                    self.domains.extend(names.iter().zip(axes).filter_map(|(name, &axis)| Some(((*name)?, axis))));
                    let domain = match *ty {
                        _ if !axes.is_empty() => None,
                        Type::Bool => Some(Domain::Bool),
                        Type::Enum(id) => Some(Domain::Enum(id)),
                        Type::Proc(sort) => Some(Domain::Proc(sort)),
                        Type::MaybeProc(sort) => Some(Domain::MaybeProc(sort)),
                        Type::Number => None,
                    };
                    self.domains.extend(domain.map(|domain| (*local, domain)));
                    self.rewrite(value);
                }
                Statement::If(condition, then, otherwise) => {
                    self.rewrite(condition);
                    [then, otherwise].into_iter().for_each(|block| self.rewrite_block(block));
                }
                Statement::For(binders, body) => {
                    self.note_domains(binders);
                    binders.each_expr_mut(&mut |expr| self.rewrite(expr));
                    self.rewrite_block(body);
                }
            }
        }
    }

    fn note_domains(&mut self, binders: &Binders) {
        for binder in &binders.binders {
            let domain = match &binder.over {
                Over::Domain(domain) => Some(*domain),
                Over::Between(low, high) => {
                    self.bounds(low).zip(self.bounds(high)).map(|(low, high)| Domain::Range(low.0, high.1.max(low.0)))
                }
            };
            self.domains.extend(domain.map(|domain| (binder.local, domain)));
        }
    }

    /// Bounds on a number that hold in every state.
    fn bounds(&self, expr: &Expr) -> Option<(i64, i64)> {
        let size = |of: &[Expr]| self.model.sorts.size(Identity::sort(of, expr.ty)) as i64;
        let (low, high) = match &expr.kind {
            ExprKind::Number(value) => (value.to_i64()?, value.to_i64()?),
            ExprKind::Variable(variable, _) => self.model.bounds(self.model.variables[*variable].domain),
            ExprKind::Local(local, _) => self.model.bounds(*self.domains.get(local)?),
            ExprKind::Identity(Identity::Id, of) => (1, size(of)),
            ExprKind::Identity(Identity::Dist, of) => (0, size(of) - 1),
            ExprKind::Aggregate(Aggregate::Count, Binders { binders, .. }, _) => match binders[..] {
                [Binder { over: Over::Domain(domain), .. }] => (0, self.model.elements(&[domain]) as i64),
                _ => return None,
            },
            ExprKind::Arithmetic(operator, left, right) => {
                let (a, b) = (self.bounds(left)?, self.bounds(right)?);
                match operator {
                    Arithmetic::Add => (a.0 + b.0, a.1 + b.1),
                    Arithmetic::Subtract => (a.0 - b.1, a.1 - b.0),
                    Arithmetic::Min => (a.0.min(b.0), a.1.min(b.1)),
                    Arithmetic::Max => (a.0.max(b.0), a.1.max(b.1)),
                    _ => return None,
                }
            }
            _ => return None,
        };
        (low >= -(1 << 60) && high <= 1 << 60).then_some((low, high))
    }

    fn axes(&self, operand: &Expr, span: Span) -> Result<Vec<(LocalId, Domain)>, Diagnostic> {
        let axis = |id: LocalId| {
            let local = &self.model.locals[id];
            self.domains.get(&id).map(|&domain| (id, domain)).ok_or_else(|| {
                Diagnostic::error("E1001", format!("`past` cannot tell which values `{}` takes", local.name))
                    .at(span, format!("this is remembered for every value of `{}`", local.name))
                    .also(local.span, "its range is not constant")
                    .help("give it a constant range, and narrow that with `where`")
            })
        };
        outer_locals(operand).into_iter().map(axis).collect()
    }

    /// Adds the variable for one `past`, and returns the expression that reads it.
    fn recall(&mut self, operand: &Expr, mut axes: Vec<(LocalId, Domain)>, span: Span) -> Result<Expr, Diagnostic> {
        // No axis has room for `none`, so that value gets a variable of its own.
        let optional = |(position, axis): (usize, &(LocalId, Domain))| match axis.1 {
            Domain::MaybeProc(sort) => Some((position, sort)),
            _ => None,
        };
        if let Some((position, sort)) = axes.iter().enumerate().find_map(optional) {
            let (local, mut at_none) = (axes[position].0, operand.clone());
            at_none.substitute(&[(local, NONE)]);
            axes[position].1 = Domain::Proc(sort);
            let some = self.recall(operand, axes.clone(), span)?;
            axes.remove(position);
            let none = self.recall(&at_none, axes, span)?;
            let sides = [self.model.read_local(local), Expr::literal(Type::MaybeProc(sort), NONE, span)].map(Box::new);
            let [value, absent] = sides;
            let is_none = Expr::condition(ExprKind::Compare(Compare::Equal, value, absent), span);
            return Ok(Expr::condition(ExprKind::If(Box::new(is_none), Box::new(none), Box::new(some)), span));
        }
        let extents = axes.iter().map(|axis| self.model.elements(&[axis.1]) as u128);
        self.recorded = self.recorded.saturating_add(extents.fold(1, u128::saturating_mul));
        self.variables += 1;
        if self.recorded > MAX_RECORDED || self.variables > MAX_VARIABLES {
            return Err(Diagnostic::error("E1002", "`past` has too much to remember")
                .at(span, "this keeps one value for each choice of the names that it reads")
                .note(format!("the limit is {MAX_RECORDED} values in all, in {MAX_VARIABLES} arrays")));
        }
        let name = self.model.sources.slice(span).split_whitespace().collect::<Vec<_>>().join(" ");
        // E is evaluated whether or not the next step asks for it, so an error in it must wait until one does.
        let domain = if cannot_fail(operand) { Domain::Bool } else { self.outcome_domain() };
        let convert = |operator, value: Expr, ty| match domain {
            Domain::Bool => value,
            _ => Expr { kind: ExprKind::Unary(operator, Box::new(value)), ty, span },
        };
        let (ty, domains) = (domain.ty(), axes.iter().map(|axis| axis.1).collect());
        let variable = self.model.add_variable(name, domains, domain, Expr::literal(ty, 0, span));
        self.model.variables[variable].origin = Origin::Past;
        let indices: Vec<Expr> = axes.iter().map(|axis| self.model.read_local(axis.0)).collect();
        let value = convert(Unary::Attempt, operand.clone(), ty);
        let assign = Statement::Assign { span, variable, indices: indices.clone(), value };
        self.model.epilogue.push(if axes.is_empty() {
            assign
        } else {
            Statement::For(Binders::over(axes), vec![assign])
        });
        Ok(convert(Unary::Recall, Expr { kind: ExprKind::Variable(variable, indices), ty, span }, Type::Bool))
    }

    fn outcome_domain(&mut self) -> Domain {
        self.model
            .enums
            .push(Enum { name: "past".to_owned(), members: ["false", "true", "error"].map(String::from).into() });
        Domain::Enum(self.model.enums.len() - 1)
    }
}

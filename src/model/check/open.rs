//! Compiles a model with one constant left open, so that an analysis can speak of all its values.
//!
//! The open constant, and every constant that depends on it, becomes a `def`. Nothing is folded.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::model::constant::{Evaluator, constants_budget};
use crate::model::imports::Texts;
use crate::model::index::DeclarationId;
use crate::model::{Aggregate, Binders, Def, DefId, Define, Domain, Expr, ExprKind, Model, Over, PROC, Table};

pub struct OpenModel {
    /// Its process count and its ranges are those of one sample value, and say nothing of the others.
    pub model: Model,
    /// The open constant. The body of this `def` is the sample value.
    pub parameter: DefId,
    pub process_count: Expr,
    /// The size of each sort after `proc`, and whether it varies.
    pub sort_sizes: Vec<(Expr, bool)>,
    /// The ranges that vary, by the span of the name of their variable or parameter.
    pub ranges: FxHashMap<Span, (Expr, Expr)>,
    /// The first thing whose number of elements varies, and what it is.
    pub varying_size: Option<(Span, &'static str)>,
}

impl OpenModel {
    /// Gives the ranges that vary their ends, in a copy of the model whose open constant and sorts have been set.
    pub fn fit_ranges(&self, model: &mut Model) -> Option<()> {
        let (mut budget, mut domains) = (constants_budget(), FxHashMap::default());
        for (&name, (low, high)) in &self.ranges {
            let [low, high] = [low, high].map(|end| match Evaluator::new(model, &mut budget).literal(end) {
                Ok(ExprKind::Number(end)) => end.to_i64(),
                _ => None,
            });
            domains.insert(name, Domain::Range(low?, high?));
        }
        for variable in &mut model.variables {
            variable.domain = domains.get(&variable.span).copied().unwrap_or(variable.domain);
        }
        for (local, domain) in model.defs.iter_mut().flat_map(|def| &mut def.parameters) {
            *domain = domains.get(&model.locals[*local].span).copied().unwrap_or(*domain);
        }
        Some(())
    }

    /// The model without the code that is dead for every value. It serves for reading, not for running.
    pub fn pruned(mut self) -> Model {
        let body = &mut self.model.defs[self.parameter].body;
        // Folding leaves alone whatever concerns processes.
        body.kind =
            ExprKind::Aggregate(Aggregate::Sum, Binders::over([(0, Domain::Proc(PROC))]), Box::new(body.clone()));
        crate::model::fold::fold(&mut self.model);
        self.model
    }
}

/// What the checker notes on the way.
#[derive(Default)]
pub(super) struct Opening {
    name: String,
    parameter: Option<DefId>,
    varying_defs: FxHashSet<DefId>,
    /// How many `def`s have been looked at for `varying_defs`.
    known_defs: usize,
    /// The size of each sort, and whether it varies.
    sizes: Vec<(Expr, bool)>,
    /// The ends of each type that varies, or `None`, by the span of the name that has the type.
    ranges: FxHashMap<Span, Option<Arc<[Expr; 2]>>>,
    varying_size: Option<(Span, &'static str)>,
}

impl Opening {
    fn varies(&mut self, expr: &Expr, defs: &Table<Def>) -> bool {
        while let Some(def) = defs.get(self.known_defs) {
            if self.mentions(&def.body) {
                self.varying_defs.insert(self.known_defs);
            }
            self.known_defs += 1;
        }
        self.mentions(expr)
    }

    /// Whatever concerns processes may depend on their number.
    fn mentions(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.walk(&mut |part| {
            found |= match &part.kind {
                ExprKind::Call(def, _) => self.varying_defs.contains(def),
                ExprKind::Identity(..) => true,
                ExprKind::Aggregate(_, binders, _) => {
                    binders.binders.iter().any(|binder| matches!(binder.over, Over::Domain(Domain::Proc(_))))
                }
                _ => false,
            }
        });
        found
    }
}

impl Checker<'_> {
    pub(super) fn varies(&mut self, formula: &Expr) -> bool {
        self.opening.as_mut().is_some_and(|opening| opening.varies(formula, &self.model.defs))
    }

    /// What stands for a constant expression: `literal`, unless it varies.
    pub(super) fn varying_or(&mut self, formula: &Expr, literal: ExprKind) -> ExprKind {
        if !self.varies(formula) {
            return literal;
        }
        self.model.defs.push(Def { parameters: Vec::new(), body: formula.clone() });
        ExprKind::Call(self.model.defs.len() - 1, Vec::new())
    }

    /// What a use of a declared constant stands for.
    pub(super) fn open_constant(&mut self, id: DeclarationId, formula: &Expr, literal: ExprKind) -> ExprKind {
        let (is_definable, is_defined) = (self.is_definable(id), self.define_for(id).is_some());
        let name = &self.index.declarations[id].name;
        match self.opening.as_mut().filter(|opening| is_definable && opening.name == *name) {
            // Two processes may each have a constant of that name.
            Some(Opening { parameter: Some(def), .. }) => ExprKind::Call(*def, Vec::new()),
            Some(opening) => {
                let def = *opening.parameter.insert(self.model.defs.len());
                opening.varying_defs.insert(def);
                self.facts.def_bounds.insert(def, None);
                self.model.defs.push(Def { parameters: Vec::new(), body: Expr { kind: literal, ..*formula } });
                ExprKind::Call(def, Vec::new())
            }
            None if is_defined => literal,
            None => self.varying_or(formula, literal),
        }
    }

    /// Sorts are sized in order.
    pub(super) fn note_size(&mut self, formula: Expr) {
        let varies = self.varies(&formula);
        self.opening.iter_mut().for_each(|opening| opening.sizes.push((formula.clone(), varies)));
    }

    /// Only measures see what a load declares, and they are not asked for all values.
    fn opening_outside_loads(&mut self) -> Option<&mut Opening> {
        self.opening.as_mut().filter(|_| self.scope.load.is_none())
    }

    pub(super) fn note_varying_size(&mut self, span: Span, what: &'static str) {
        if let Some(opening) = self.opening_outside_loads() {
            opening.varying_size = opening.varying_size.into_iter().chain([(span, what)]).min();
        }
    }

    /// For the range of an axis or of a signal's values, of which an end varies.
    pub(super) fn note_varying_ends(&mut self, [low, high]: &[Expr; 2], what: &'static str) {
        let span = if self.varies(low) { low.span } else { high.span };
        self.note_varying_size(span, what);
    }

    /// A list fits only one length of its axis.
    pub(super) fn note_list_over(&mut self, axis: Domain, span: Span) {
        if let (Some(opening), Domain::Proc(sort)) = (&self.opening, axis)
            && opening.sizes.get(sort).is_some_and(|size| size.1)
        {
            self.note_varying_size(span, "a list for an axis whose length varies");
        }
    }

    /// For the type of a variable or a parameter. Each use of a component has the same names, and so the same spans:
    /// if their types differ, and one varies, nothing can be said for all values.
    pub(super) fn note_range(&mut self, name: Span, ends: &Option<Arc<[Expr; 2]>>) {
        let Some(opening) = self.opening_outside_loads() else { return };
        let earlier = opening.ranges.entry(name).or_insert_with(|| ends.clone()).clone();
        let is_same = match (&earlier, ends) {
            (Some(earlier), Some(ends)) => earlier.iter().zip(ends.iter()).all(|(a, b)| self.is_same_formula(a, b)),
            (earlier, ends) => earlier.is_none() && ends.is_none(),
        };
        if !is_same {
            self.note_varying_size(name, "a part that is used with different ranges, of which one varies");
        }
    }

    /// Errs on the side of `false`.
    fn is_same_formula(&self, a: &Expr, b: &Expr) -> bool {
        let parameter = self.opening.as_ref().and_then(|opening| opening.parameter);
        let body = |expr: &Expr| match &expr.kind {
            ExprKind::Call(def, arguments) if arguments.is_empty() && Some(*def) != parameter => {
                Some(&self.model.defs[*def].body)
            }
            _ => None,
        };
        match (&a.kind, &b.kind) {
            (ExprKind::Call(a, x), ExprKind::Call(b, y)) if a == b && x.is_empty() && y.is_empty() => true,
            _ if let Some(a) = body(a) => self.is_same_formula(a, b),
            _ if let Some(b) = body(b) => self.is_same_formula(a, b),
            (ExprKind::Number(a), ExprKind::Number(b)) => a == b,
            (ExprKind::Arithmetic(first, a, x), ExprKind::Arithmetic(second, b, y)) => {
                first == second && self.is_same_formula(a, b) && self.is_same_formula(x, y)
            }
            _ => std::ptr::eq(a, b),
        }
    }
}

/// The text compiles with these defines, and declares the constant `name`.
pub fn compile_open(source: &Arc<Source>, defines: &[Define], name: &str) -> Result<OpenModel, Diagnostic> {
    let texts = Texts::read(source, &|_| None);
    let mut checker = Checker::new(&texts, defines);
    checker.opening = Some(Opening { name: name.to_owned(), ..Opening::default() });
    checker.facts.is_open = true;
    checker.declare_items();
    checker.check_items();
    if let Some(error) = checker.errors.into_iter().next() {
        return Err(error.in_sources(&checker.model.sources));
    }
    let Opening { parameter, mut sizes, ranges, varying_size, .. } = checker.opening.expect("it was set above");
    let ranges = ranges.into_iter().filter_map(|(name, ends)| Some((name, (*ends?).clone().into())));
    Ok(OpenModel {
        model: checker.model,
        parameter: parameter.expect("the constant is declared"),
        process_count: sizes.remove(0).0,
        sort_sizes: sizes,
        ranges: ranges.collect(),
        varying_size,
    })
}

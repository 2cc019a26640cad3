//! Compiles a model with one constant left open, so that an analysis can speak of all its values.
//!
//! The open constant, and every constant that depends on it, becomes a `def`. Nothing is folded.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::model::index::DeclarationId;
use crate::model::{Aggregate, Binders, Def, DefId, Define, Domain, Expr, ExprKind, Model, Over, PROC, Table};
use crate::syntax::{self, DomainKind, Item, ItemKind};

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
    /// A bound of an array's axis that varies.
    pub varying_axis: Option<Span>,
}

impl OpenModel {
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
    /// Each number that the checker computed, by the span of its text, and whether it varies.
    formulas: FxHashMap<Span, (Expr, bool)>,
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

    /// Moves the formulas of types out of `formulas`, which leaves those of axes.
    fn collect(&mut self, items: &[Item], ranges: &mut FxHashMap<Span, (Expr, Expr)>) {
        for item in items {
            let typed = match &item.kind {
                ItemKind::Var(array, domain, _) => vec![(&array.name, domain)],
                ItemKind::Def { parameters, .. } => parameters.iter().map(|it| (&it.name, &it.domain)).collect(),
                ItemKind::Process { body, .. } => {
                    self.collect(body, ranges);
                    continue;
                }
                ItemKind::Property { claim: syntax::Claim::Leadsto { within: Some(steps), .. }, .. } => {
                    self.formulas.remove(&steps.span);
                    continue;
                }
                // Only measures see what a load declares.
                ItemKind::Load(_) => {
                    self.formulas.retain(|span, _| !(item.span.start..item.span.end).contains(&span.start));
                    continue;
                }
                _ => continue,
            };
            for (name, domain) in typed {
                let DomainKind::Range(low, high) = &domain.kind else { continue };
                let [low, high] = [low, high].map(|end| self.formulas.remove(&end.span).expect("it was computed"));
                if low.1 || high.1 {
                    ranges.insert(name.span, (low.0, high.0));
                }
            }
        }
    }
}

impl Checker<'_> {
    /// What a use of a constant stands for: `literal`, unless the constant varies.
    pub(super) fn open_constant(&mut self, id: DeclarationId, formula: &Expr, literal: ExprKind) -> ExprKind {
        let name = self.declaration(id).name.clone();
        let Some(opening) = &mut self.opening else { return literal };
        let def = self.model.defs.len();
        let body = if name == opening.name {
            opening.parameter = Some(def);
            opening.varying_defs.insert(def);
            Expr { kind: literal, ..*formula }
        } else if self.defines.iter().all(|define| define.name != name) && opening.varies(formula, &self.model.defs) {
            formula.clone()
        } else {
            return literal;
        };
        self.model.defs.push(Def { parameters: Vec::new(), body });
        ExprKind::Call(def, Vec::new())
    }

    pub(super) fn note_formula(&mut self, written: Span, formula: &Expr) {
        if let Some(opening) = &mut self.opening {
            let varies = opening.varies(formula, &self.model.defs);
            opening.formulas.insert(written, (formula.clone(), varies));
        }
    }
}

/// The text compiles with these defines, and declares the constant `name`.
pub fn compile_open(source: &Arc<Source>, defines: &[Define], name: &str) -> Result<OpenModel, Diagnostic> {
    let (file, errors) = syntax::parse(source);
    let mut checker = Checker::new(source, &file, defines, errors);
    checker.opening = Some(Opening { name: name.to_owned(), ..Opening::default() });
    checker.declare_items();
    checker.check_items();
    if let Some(error) = checker.errors.into_iter().next() {
        return Err(error.in_source(source));
    }
    let mut opening = checker.opening.expect("it was set above");
    let count = file.items.iter().find_map(|item| match &item.kind {
        ItemKind::Processes(count) => opening.formulas.remove(&count.span),
        _ => None,
    });
    let sizes = file.items.iter().filter_map(|item| match &item.kind {
        ItemKind::Sort(_, size) => opening.formulas.remove(&size.span),
        _ => None,
    });
    let sort_sizes = sizes.collect();
    let mut ranges = FxHashMap::default();
    opening.collect(&file.items, &mut ranges);
    Ok(OpenModel {
        model: checker.model,
        parameter: opening.parameter.expect("the constant is declared"),
        process_count: count.expect("a valid model has `processes`").0,
        sort_sizes,
        ranges,
        varying_axis: opening.formulas.iter().filter(|(_, (_, varies))| *varies).map(|(&span, _)| span).min(),
    })
}

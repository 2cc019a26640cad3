//! From the syntax tree to the typed tree: names, types, constants, and what may be read where.
//!
//! Declarations come in any order, so each is resolved when it is first needed. A step that returns `None` has
//! reported its error, or met the result of an earlier one, and whatever depends on it stays silent.

mod builtins;
mod declarations;
mod domains;
mod expressions;
mod items;
mod names;
mod open;
mod places;
mod questions;
mod reads;
mod rules;
mod settings;
mod statements;
mod types;
mod unused;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::items::brief;
use self::names::{Scope, Symbol};
pub use self::open::{OpenModel, compile_open};
use super::constant::constants_budget;
use super::index::{DeclarationId, Index};
use super::{Define, Model, Schedule, SortId, Table};
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, Source, Sources, Span};
use crate::syntax::{self, Form, MAX_DEPTH, MAX_ERRORS};

/// The largest K, and the largest size of any other sort.
pub const MAX_PROCESSES: i64 = 100_000;
/// The most sorts, with `proc`.
pub const MAX_SORTS: usize = 64;
/// The most moves under `schedule any`.
pub const MAX_MOVES: u128 = 1_000_000;
/// The most input and output signals together, counting each element.
pub const MAX_SIGNALS: u128 = 2_000_000;
/// The most elements of all variables, `init`s and `let`s together.
pub const MAX_ELEMENTS: u128 = 10_000_000;
/// The most axes of an array, binders in a list and parameters of a `def`.
pub const MAX_AXES: usize = 64;
/// The largest magnitude of a range's bound.
pub const MAX_BOUND: i64 = 1 << 60;

/// Everything that the front end learns from a text, also from one with errors.
pub struct Analysis {
    pub file: syntax::File,
    pub index: Index,
    /// `None` if there is an error.
    pub model: Option<Model>,
    /// The errors in text order, or else the warnings.
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles a model. `Ok` carries the warnings. A define that names no constant is ignored.
pub fn compile(source: &Arc<Source>, defines: &[Define]) -> Result<(Model, Vec<Diagnostic>), Vec<Diagnostic>> {
    let Analysis { model, diagnostics, .. } = analyse(source, defines);
    match model {
        Some(model) => Ok((model, diagnostics)),
        None => Err(diagnostics),
    }
}

pub fn analyse(source: &Arc<Source>, defines: &[Define]) -> Analysis {
    let mut analysis = analyse_unfolded(source, defines);
    if let Some(model) = &mut analysis.model {
        super::fold::fold(model);
        if let Err(error) = super::history::record_assumes(model) {
            (analysis.model, analysis.diagnostics) = (None, vec![error.in_source(source)]);
        }
    }
    analysis
}

pub(super) fn analyse_unfolded(source: &Arc<Source>, defines: &[Define]) -> Analysis {
    let (file, errors) = syntax::parse(source);
    let mut checker = Checker::new(source, &file, defines, errors);
    if file.form == Form::Automaton {
        let error = Diagnostic::error("E0109", "this file is a register automaton, and a model is needed")
            .at(file.items.first().map_or(Span::default(), |header| header.span), "a model begins with `model`")
            .help("compare two automata with `ptxc equiv`");
        checker.errors = vec![error];
    } else if !file.abandoned {
        checker.declare_items();
        checker.check_items();
    }
    let valid = checker.errors.is_empty();
    let mut diagnostics = if valid { checker.unused() } else { checker.errors };
    diagnostics.sort_by_key(Diagnostic::span);
    diagnostics.truncate(MAX_ERRORS);
    let diagnostics = diagnostics.into_iter().map(|diagnostic| diagnostic.in_source(source)).collect();
    let (index, model) = (checker.index, valid.then_some(checker.model));
    Analysis { file, index, model, diagnostics }
}

struct Checker<'a> {
    source: &'a Source,
    file: &'a syntax::File,
    defines: &'a [Define],
    model: Model,
    errors: Vec<Diagnostic>,
    index: Index,
    /// In step with the index's declarations.
    symbols: Vec<Symbol<'a>>,
    /// Top-level names under `None`, and members under their process.
    names: FxHashMap<(Option<DeclarationId>, &'a str), DeclarationId>,
    /// The position of each load among the loads.
    loads: FxHashMap<&'a str, usize>,
    /// Names that text with a syntax error may have declared.
    skipped: FxHashSet<&'a str>,
    /// Whether some declaration lacks its name, which any unknown one may be.
    nameless: bool,
    scope: Scope<'a>,
    /// The declarations being resolved, outermost first, each with the use that asked for it.
    resolving: Vec<(DeclarationId, Span)>,
    /// The sort whose size is being computed.
    sizing: Option<SortId>,
    /// The bodies of the processes whose rules are still to be checked.
    unchecked_rules: FxHashMap<DeclarationId, &'a [syntax::Item]>,
    /// Levels of recursion in this checker.
    depth: usize,
    budget: Budget,
    signals: u128,
    elements: u128,
    moves: u128,
    /// Set only by [`compile_open`].
    opening: Option<open::Opening>,
}

impl<'a> Checker<'a> {
    fn new(source: &'a Arc<Source>, file: &'a syntax::File, defines: &'a [Define], errors: Vec<Diagnostic>) -> Self {
        let model = Model {
            sources: Sources(vec![source.clone()]),
            name: file.name().map_or(String::new(), |name| name.text.clone()),
            name_span: file.name().map_or(Span::default(), |name| name.span),
            process_count: 0,
            sorts: 0.into(),
            schedule: Schedule::Synchronous,
            constants: Vec::new(),
            enums: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            variables: Vec::new(),
            locals: Table::default(),
            defs: Table::default(),
            setup: Vec::new(),
            assumes: Vec::new(),
            processes: Vec::new(),
            epilogue: Vec::new(),
            properties: Vec::new(),
            loads: Table::default(),
            measures: Vec::new(),
            deadlock: None,
            score: None,
        };
        Checker {
            source,
            file,
            defines,
            model,
            errors,
            index: Index::default(),
            symbols: Vec::new(),
            names: FxHashMap::default(),
            loads: questions::load_names(file).iter().map(|name| name.text.as_str()).zip(0..).collect(),
            skipped: file.skipped_names.iter().map(|&span| source.slice(span)).collect(),
            nameless: false,
            scope: Scope::default(),
            resolving: Vec::new(),
            sizing: None,
            unchecked_rules: FxHashMap::default(),
            depth: 0,
            budget: constants_budget(),
            signals: 0,
            elements: 0,
            moves: 0,
            opening: None,
        }
    }

    fn report(&mut self, error: Diagnostic) {
        let in_doubt = |at: Span| self.file.guessed.iter().any(|guess| guess.start <= at.end && at.start <= guess.end);
        if !self.is_swamped() && !error.span().is_some_and(in_doubt) {
            self.errors.push(error);
        }
    }

    fn fail<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.report(error);
        None
    }

    /// For a limit, which everything after it would pass again.
    fn fail_once<T>(&mut self, error: Diagnostic) -> Option<T> {
        if self.errors.iter().any(|earlier| earlier.code == error.code) { None } else { self.fail(error) }
    }

    fn is_swamped(&self) -> bool {
        self.errors.len() >= MAX_ERRORS
    }

    /// The text at `span`, to put into a message.
    fn quote(&self, span: Span) -> &'a str {
        Some(self.source.slice(span)).filter(|text| text.len() <= 40 && !text.contains('\n')).unwrap_or("...")
    }

    /// Notes that evaluation nests `levels` deeper than here.
    fn reach(&mut self, levels: usize, span: Span) -> Option<()> {
        self.scope.deepest = self.scope.deepest.max(self.depth + levels);
        if self.depth + levels > MAX_DEPTH { self.fail_once(syntax::too_deep(span)) } else { Some(()) }
    }

    fn nested<T>(&mut self, levels: usize, span: Span, check: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.reach(levels, span)?;
        self.depth += levels;
        let result = check(self);
        self.depth -= levels;
        result
    }
}

/// Unlike `collect`, goes on after a failure, so that each part reports its errors.
fn all<T>(parts: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    parts.into_iter().collect::<Vec<_>>().into_iter().collect()
}

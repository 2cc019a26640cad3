//! From the syntax tree to the typed tree: names, types, constants, and what may be read where.
//!
//! Declarations come in any order, so each is resolved when it is first needed. A step that returns `None` has
//! reported its error, or met the result of an earlier one, and whatever depends on it stays silent.

mod arrays;
mod builtins;
mod components;
mod conversions;
mod declarations;
mod defs;
mod domains;
mod emits;
mod expressions;
mod facts;
mod items;
mod names;
mod open;
mod places;
mod questions;
mod reads;
mod rules;
mod settings;
mod shapes;
mod sharing;
mod signals;
mod statements;
mod storage;
mod structures;
mod types;
mod unused;
mod values;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::items::brief;
use self::names::{Owner, Scope, Symbol};
pub use self::open::{OpenModel, compile_open};
use super::constant::constants_budget;
use super::imports::{Overlay, Texts, Unit};
use super::index::{DeclarationId, Index};
use super::{Define, Expansions, Expr, Model, Schedule, SortId, Table, VariableId};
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
/// The most elements of a queue.
const MAX_QUEUE: i64 = 1 << 16;
/// The most parts of a type.
const MAX_PARTS: usize = 64;
/// The most values that one signal carries.
const MAX_SIGNAL_VALUES: u128 = MAX_PROCESSES as u128;
const MAX_TABLE_ENTRIES: u128 = 1 << 20;
/// The most operations that putting components, `def`s and values in place may add.
const MAX_EXPANSION: usize = 2_000_000;

/// Everything that the front end learns from a text, also from one with errors.
pub struct Analysis {
    pub file: syntax::File,
    /// The text itself, and then the libraries that it needs.
    pub sources: Sources,
    /// The name in each `import` of the text, with the number of its source.
    pub imports: Vec<(Span, u32)>,
    pub index: Index,
    /// `None` if there is an error, or the text is a library.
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

/// Of a model.
pub fn analyse(source: &Arc<Source>, defines: &[Define]) -> Analysis {
    let mut analysis = analyse_with(source, defines, &|_| None);
    if analysis.file.is_library {
        let header = analysis.file.items.first().map_or(Span::default(), |header| header.span);
        let name = std::path::Path::new(&source.name).file_name().unwrap_or_default().display();
        let error = Diagnostic::error("E0109", "this file is a library, and a model is needed")
            .at(header, "a model begins with `model`")
            .help(format!("write a model that has `import \"{name}\";`"));
        analysis.diagnostics.retain(Diagnostic::is_error);
        analysis.diagnostics.insert(0, error.in_source(source));
    }
    analysis
}

/// Of a model or a library.
pub fn analyse_with(source: &Arc<Source>, defines: &[Define], overlay: Overlay) -> Analysis {
    let mut analysis = analyse_unfolded(source, defines, overlay);
    if let Some(model) = &mut analysis.model {
        super::fold::fold(model);
        if let Err(error) = super::history::record_assumes(model) {
            (analysis.model, analysis.diagnostics) = (None, vec![error]);
        }
    }
    analysis
}

pub(super) fn analyse_unfolded(source: &Arc<Source>, defines: &[Define], overlay: Overlay) -> Analysis {
    let mut texts = Texts::read(source, overlay);
    let mut checker = Checker::new(&texts, defines);
    let file = checker.file;
    if file.form == Form::Automaton {
        let error = Diagnostic::error("E0109", "this file is a register automaton, and a model is needed")
            .at(file.items.first().map_or(Span::default(), |header| header.span), "a model begins with `model`")
            .help("compare two automata with `ptxc equiv`");
        checker.errors = vec![error];
    } else if !file.abandoned {
        checker.declare_items();
        checker.check_items();
    }
    let model = checker.try_unused_parts();
    let (valid, sources) = (checker.errors.is_empty(), model.sources.clone());
    let mut diagnostics = if valid { checker.unused() } else { std::mem::take(&mut checker.errors) };
    diagnostics.sort_by_key(Diagnostic::span);
    diagnostics.truncate(MAX_ERRORS);
    let diagnostics = diagnostics.into_iter().map(|diagnostic| texts.traced(diagnostic).in_sources(&sources)).collect();
    let (model, index) = ((valid && !file.is_library).then_some(model), checker.finish_index());
    let Unit { file, imports, .. } = texts.units.swap_remove(0);
    Analysis {
        file,
        imports: imports.into_iter().map(|(file, name)| (name, file)).collect(),
        sources,
        index,
        model,
        diagnostics,
    }
}

struct Checker<'a> {
    units: &'a [Unit],
    /// Each file after those that it imports.
    order: &'a [u32],
    /// The model's own.
    file: &'a syntax::File,
    defines: &'a [Define],
    model: Model,
    errors: Vec<Diagnostic>,
    index: Index,
    /// In step with the index's declarations.
    symbols: Vec<Symbol<'a>>,
    names: FxHashMap<(Owner, &'a str), DeclarationId>,
    /// The declarations outside expressions and blocks, by their process and the span of their name.
    declared: FxHashMap<(Option<DeclarationId>, Span), DeclarationId>,
    /// The declaration of each enum, and of each field by the span of its name.
    enums: Vec<DeclarationId>,
    fields: FxHashMap<Span, DeclarationId>,
    bodies: FxHashMap<DeclarationId, &'a [syntax::Item]>,
    instances: FxHashMap<DeclarationId, components::Instance<'a>>,
    /// Each of those, with its component.
    made_from: Vec<(DeclarationId, DeclarationId)>,
    decoders: FxHashMap<signals::Port, signals::Decoder>,
    /// Where each signal is given a value.
    emits: Vec<(signals::Port, Span)>,
    expansions: Expansions,
    /// How many operations they have added.
    expanded: usize,
    facts: facts::Facts,
    varying_ends: FxHashMap<VariableId, Arc<[Expr; 2]>>,
    /// Within a load, where its own variables begin.
    first_load_variable: VariableId,
    /// What is being checked has made-up arguments, so only errors about names count.
    is_on_trial: bool,
    /// The declarations from this one on were made for trials.
    first_trial: DeclarationId,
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
    fn new(Texts { units, order, errors }: &'a Texts, defines: &'a [Define]) -> Self {
        let file = &units[0].file;
        let skipped = units.iter().flat_map(|unit| unit.file.skipped_names.iter().map(|&span| unit.source.slice(span)));
        let model = Model {
            sources: Sources(units.iter().map(|unit| unit.source.clone()).collect()),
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
            expansions: Arc::default(),
        };
        Checker {
            units,
            order,
            file,
            defines,
            model,
            errors: errors.clone(),
            index: Index::default(),
            symbols: Vec::new(),
            names: FxHashMap::default(),
            declared: FxHashMap::default(),
            enums: Vec::new(),
            fields: FxHashMap::default(),
            bodies: FxHashMap::default(),
            instances: FxHashMap::default(),
            made_from: Vec::new(),
            decoders: FxHashMap::default(),
            emits: Vec::new(),
            expansions: Expansions::default(),
            expanded: 0,
            facts: facts::Facts::default(),
            varying_ends: FxHashMap::default(),
            first_load_variable: VariableId::MAX,
            is_on_trial: false,
            first_trial: DeclarationId::MAX,
            loads: questions::load_names(file).iter().map(|name| name.text.as_str()).zip(0..).collect(),
            skipped: skipped.collect(),
            nameless: units.iter().any(|unit| unit.is_incomplete),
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
        if !self.is_on_trial {
            self.report_name(error);
        }
    }

    /// An error about a name, which no argument could mend. It also shows the uses that lead to it.
    fn report_name(&mut self, error: Diagnostic) {
        let at = error.span().unwrap_or_default();
        let overlaps =
            |span: &Span, other: Span| span.file == other.file && span.start <= other.end && other.start <= span.end;
        let is_in_doubt = self.units[at.file as usize].file.guessed.iter().any(|guess| overlaps(guess, at));
        let is_repeat =
            self.errors.iter().any(|earlier| earlier.span() == error.span() && earlier.message == error.message);
        if self.is_swamped() || is_in_doubt || is_repeat {
            return;
        }
        let from_model = self.resolving.iter().map(|step| step.1).rfind(|used| used.file == 0);
        let from_model = from_model.filter(|_| at.file != 0 && self.scope.uses.iter().all(|used| used.file != 0));
        let uses = self.scope.uses.iter().copied().chain(from_model).filter(|_| !self.is_on_trial);
        let error = uses.fold(error, Diagnostic::used_at);
        self.errors.push(error);
    }

    fn on_trial<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_on_trial, true);
        let result = check(self);
        self.is_on_trial = outer;
        result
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
        Some(self.units[span.file as usize].source.slice(span))
            .filter(|text| text.len() <= 40 && !text.contains('\n'))
            .unwrap_or("...")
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

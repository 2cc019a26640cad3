//! Compiles the typed tree to closures. Its files call each other as the language's constructs nest.

mod aggregates;
mod copies;
mod draws;
mod expressions;
mod logic;
mod places;
mod signals;
mod statements;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::aggregates::{MAX_BINDER_VALUES, Ranking};
use self::expressions::CompiledDef;
pub use self::places::Expected;
use self::places::Storage;
pub use self::statements::{Action, CompiledProcess};
use super::facts::{Facts, contested_variables};
use super::frame::Sizes;
use super::layout::Layout;
use crate::ir::Alphabet;
use crate::model::{DefId, LocalId, Model};

pub struct Compiler<'m> {
    pub model: &'m Model,
    pub layout: &'m Layout,
    pub alphabet: &'m Alphabet,
    pub facts: Facts,
    pub contested: Vec<bool>,
    pub sizes: Sizes,
    locals: FxHashMap<LocalId, Storage>,
    /// Counts the compiled operations that can raise an error.
    pub failure_sites: usize,
    /// A priority order of the processes, if the model has one that depends on the state alone.
    pub read_order: Option<Arc<Ranking>>,
    /// If set, the inputs lie in slots from here on, and may be drawn when they are read.
    pub first_input_slot: Option<usize>,
    /// Whether a `let` draws its whole shuffle, and not each element when it is first read.
    pub shuffles_at_once: bool,
    defs: FxHashMap<DefId, Arc<CompiledDef>>,
}

impl<'m> Compiler<'m> {
    pub fn new(model: &'m Model, layout: &'m Layout, alphabet: &'m Alphabet) -> Compiler<'m> {
        let (slots, inputs, letter_words) = (layout.fields.len(), alphabet.inputs.len(), alphabet.letter_words());
        Compiler {
            model,
            layout,
            alphabet,
            facts: Facts::default(),
            contested: contested_variables(model),
            sizes: Sizes { slots, inputs, letter_words, ..Sizes::default() },
            locals: FxHashMap::default(),
            failure_sites: 0,
            read_order: None,
            first_input_slot: None,
            shuffles_at_once: false,
            defs: FxHashMap::default(),
        }
    }

    pub fn may_fail_unless(&mut self, safe: bool) {
        self.failure_sites += usize::from(!safe);
    }
}

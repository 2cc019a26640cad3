//! What the unit tests share: random models, and a brute-force oracle to compare with.

pub mod automata;
mod checkers;
mod evaluator;
pub mod formulas;
mod generate;
pub mod oracle;
mod phrases;
pub mod protocols;
pub mod searches;
mod structures;
mod values;

pub use self::generate::{random_model, random_protocol};
pub use self::structures::random_structured;
pub use self::values::random_values;
use crate::diagnostic::Source;
use crate::ir::{Explorer, Transducer};
use crate::limits::Limits;
use crate::lower::Program;
use crate::model::Model;

/// Panics with the errors if the text is not a valid model.
pub fn compile(text: &str) -> Model {
    match crate::model::compile(&Source::new("test.ptx", text), &[]) {
        Ok((model, _)) => model,
        Err(errors) => panic!("{}{text}", errors.iter().map(|error| error.render(false)).collect::<String>()),
    }
}

/// The whole transducer of a model that has no run-time error.
pub fn explore(text: &str) -> Transducer {
    Explorer::build(&Program::new(compile(text)), &Limits::default()).unwrap_or_else(|stop| panic!("{stop:?}\n{text}"))
}

/// The first `count` seeds, or for a longer hunt the range in `PTXC_SEEDS`, such as `0..5000`.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("PTXC_SEEDS") else { return 0..count };
    let (from, to) = range.split_once("..").expect("a range such as 0..5000");
    from.parse().unwrap()..to.parse().unwrap()
}

/// For each of [`seeds`] whose model has no run-time error and at most `max_states` states, its text and its table.
pub fn sound_models(count: u64, max_states: usize) -> impl Iterator<Item = (String, oracle::Table)> {
    tabulated(seeded(count, random_model), max_states)
}

/// As [`sound_models`], of [`random_protocol`]s.
pub fn sound_protocols(count: u64, max_states: usize) -> impl Iterator<Item = (String, oracle::Table)> {
    tabulated(seeded(count, random_protocol), max_states)
}

/// As [`sound_models`], of those of [`random_structured`].
pub fn sound_structured(count: u64, max_states: usize) -> impl Iterator<Item = (String, oracle::Table)> {
    tabulated(seeded(count, random_structured), max_states)
}

/// A text for each of [`seeds`], with its seed in a comment.
pub fn seeded(count: u64, write: fn(&mut fastrand::Rng) -> String) -> impl Iterator<Item = String> {
    seeds(count).map(move |seed| format!("// seed {seed}\n{}", write(&mut fastrand::Rng::with_seed(seed))))
}

/// Those that have no run-time error and at most `max_states` states, each with its table.
pub fn tabulated(
    texts: impl Iterator<Item = String>,
    max_states: usize,
) -> impl Iterator<Item = (String, oracle::Table)> {
    texts.filter_map(move |text| {
        let table = oracle::Table::build(&compile(&text)).ok()?;
        (table.states.len() <= max_states + 1).then_some((text, table))
    })
}

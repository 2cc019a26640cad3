//! What the unit tests share: random models, and a brute-force oracle to compare with.

pub mod automata;
mod checkers;
mod evaluator;
mod generate;
pub mod oracle;
mod phrases;

pub use self::generate::random_model;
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
    seeds(count).filter_map(move |seed| {
        let text = format!("// seed {seed}\n{}", random_model(&mut fastrand::Rng::with_seed(seed)));
        let table = oracle::Table::build(&compile(&text)).ok()?;
        (table.states.len() <= max_states + 1).then_some((text, table))
    })
}

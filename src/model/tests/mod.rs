//! The front end as a whole, from text to a model or its errors.

mod diagnostics;
mod folding;
mod limits;
mod meaning;
mod robustness;

use super::{Model, compile};
use crate::diagnostic::{Diagnostic, Source};
use crate::limits::STACK_BYTES;

const PRELUDE: &str = "model m; processes 2; input req[proc]; output grant[proc];\n";

fn compiled(text: &str) -> Result<Model, Vec<Diagnostic>> {
    compile(&Source::new("test.ptx", text), &[]).map(|(model, _)| model)
}

/// Compiles these items after the prelude.
fn model_of(items: &str) -> Model {
    compiled(&format!("{PRELUDE}{items}")).unwrap_or_else(|errors| panic!("{}", errors[0].render(false)))
}

/// The codes of the errors in these items.
fn codes(items: &str) -> Vec<&'static str> {
    compiled(&format!("{PRELUDE}{items}")).err().unwrap_or_default().iter().map(|error| error.code).collect()
}

/// With the stack that the commands have.
fn with_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(test).unwrap().join().unwrap();
}

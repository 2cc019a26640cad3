//! The `automaton` form of a `.ptx` file. Names and types are checked everywhere, then the loops are run.

mod evaluate;
mod expand;
mod expression;
mod program;
mod resolve;

use std::sync::Arc;

use super::build::{Builder, Compiled};
use crate::diagnostic::{Diagnostic, Source};
use crate::limits::Limits;
use crate::model::Define;
use crate::syntax;

/// A define that names no constant is ignored, since it may be meant for another file. Errors mean nothing once one
/// of the `limits` is reached.
pub fn compile(source: &Arc<Source>, defines: &[Define], limits: &Limits) -> Result<Compiled, Vec<Diagnostic>> {
    let (file, errors) = syntax::parse(source);
    if !errors.is_empty() {
        return Err(errors.into_iter().map(|error| error.in_source(source)).collect());
    }
    let (mut builder, budget) = (Builder::new(source), evaluate::budget(limits));
    let Some(program) = resolve::resolve(&file, defines, budget.clone(), &mut builder) else {
        return builder.finish(None);
    };
    let start = expand::expand(&program, budget, &mut builder);
    builder.finish(start).map(|compiled| Compiled { constants: program.constants, ..compiled })
}

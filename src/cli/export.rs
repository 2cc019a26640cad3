//! The formats of `build --emit`.

use std::io::{self, Write};

use super::subject::Subject;
use crate::formats::{Export, dot, drn, listing, prism};
use crate::ir::Transducer;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// The transducer as readable text
    Ir,
    /// A state diagram for Graphviz
    Dot,
    /// An MDP in the PRISM language
    Prism,
    /// An MDP in Storm's explicit format
    Drn,
}

pub fn emit(format: Format, subject: &Subject, transducer: &Transducer, out: &mut dyn Write) -> io::Result<()> {
    let export = Export { name: &subject.name, machine: subject.machine(), transducer };
    match format {
        Format::Ir => listing::write(out, export),
        Format::Dot => dot::write(out, export),
        Format::Prism => prism::write(out, export),
        Format::Drn => drn::write(out, export),
    }
}

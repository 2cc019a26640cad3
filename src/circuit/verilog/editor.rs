//! One pass over a file, which rewrites what Yosys would misread, or else refuses it.
//!
//! Only the elaborator knows which modules and generate blocks the design has. So what is refused gives way to a
//! variable, and the error is due if the elaborated design has that variable, with two bits.

use std::ops::Range;

use super::outline::{Outline, mentions};
use super::shared::Shared;
use super::sources::Spot;
use super::tokens::{Edited, Tokens};
use crate::diagnostic::Diagnostic;

/// What the name of such a variable begins with. The number of its refusal follows.
pub const REFUSED: &str = "ptxc_refused_";

pub struct Refusal {
    pub error: Diagnostic,
    pub spot: Spot,
    /// It lies in no module, and is due whatever is elaborated.
    pub is_certain: bool,
}

pub struct Editor<'a> {
    pub tokens: &'a Tokens<'a>,
    pub outline: &'a Outline<'a>,
    pub shared: &'a Shared,
    pub edited: Edited<'a>,
    unit: usize,
    refusals: &'a mut Vec<Refusal>,
    /// What the variables replace, whatever else is done to it.
    replaced: Vec<(Range<usize>, String)>,
}

pub fn unsupported(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("E0610", message)
}

impl Editor<'_> {
    /// The text of a unit as `pass` leaves it.
    pub fn edit(
        text: &str,
        unit: usize,
        shared: &Shared,
        refusals: &mut Vec<Refusal>,
        pass: impl FnOnce(&mut Editor),
    ) -> String {
        let tokens = &Tokens::new(text);
        let (outline, edited) = (&Outline::new(tokens), Edited::new(tokens));
        let mut editor = Editor { tokens, outline, shared, edited, unit, refusals, replaced: Vec::new() };
        pass(&mut editor);
        for (range, variable) in editor.replaced {
            editor.edited.replace_all(range, variable);
        }
        editor.edited.finish()
    }

    pub fn spot(&self, at: usize) -> Spot {
        (self.unit, self.tokens.line_of(at))
    }

    /// The declaration of a variable that makes the error due, if the constant condition holds.
    pub fn refusal_if(&mut self, condition: &str, at: usize, error: Diagnostic) -> String {
        let is_certain = condition == "1" && self.outline.module(at).is_none();
        self.refusals.push(Refusal { error, spot: self.spot(at), is_certain });
        format!(" reg [({condition}) ? 1 : 0 : 0] {REFUSED}{}; ", self.refusals.len() - 1)
    }

    /// If the design has the `always` or `initial` block in which this lies, or else its module.
    pub fn refuse(&mut self, at: usize, error: Diagnostic) {
        let variable = self.refusal_if("1", at, error);
        match (self.outline.procedure(at).filter(|it| !it.is_subroutine()), self.outline.module(at)) {
            (Some(procedure), _) if self.replaced.last().is_some_and(|(range, _)| *range == procedure.tokens) => {}
            (Some(procedure), _) => self.replaced.push((procedure.tokens.clone(), variable)),
            (None, Some(module)) => self.edited.prepend(module.tokens.end, &variable),
            (None, None) => {}
        }
    }

    /// Where the range names something other than a constant.
    pub fn variables(&self, range: Range<usize>) -> Vec<usize> {
        let module = self.outline.module(range.start);
        let mut found = mentions(self.tokens, range);
        found.retain(|&at| !self.shared.is_constant(module, self.tokens.get(at)));
        found
    }
}

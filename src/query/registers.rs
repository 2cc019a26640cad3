//! Do two register automata accept the same words?

use std::sync::Arc;

use serde::Serialize;

use super::equiv::Verdict;
use super::{Context, File, Status};
use crate::diagnostic::{Diagnostic, Source, closest};
use crate::limits::Failure;
use crate::model::Define;
use crate::registers::{self, Automaton, Letter, xml};
use crate::syntax;

#[derive(Serialize)]
pub struct Witness {
    pub word: Vec<Letter>,
    pub accepted_by: String,
    pub rejected_by: String,
    /// The position of the automaton that accepts.
    #[serde(skip)]
    pub accepting_side: usize,
}

#[derive(Serialize)]
pub struct Report {
    pub verdict: Verdict,
    pub method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// How many generate the bisimulation.
    #[serde(skip)]
    pub tuples: usize,
    #[serde(skip)]
    pub automata: [Automaton; 2],
    /// Each indexed tag, and the tag of the XML file that it is taken to be.
    #[serde(skip)]
    pub respelt: Vec<(String, String)>,
}

impl Report {
    pub fn status(&self) -> Status {
        if self.witness.is_some() { Status::Fails } else { Status::Holds }
    }
}

/// The texts of the two sides of a comparison, if they are automata.
pub fn automata_in(files: &[File; 2]) -> Result<Option<[Arc<Source>; 2]>, Diagnostic> {
    let sources = files.each_ref().map(File::source);
    match sources.each_ref().map(|source| xml::is_xml(&source.text) || syntax::is_automaton(&source.text)) {
        [true, true] => Ok(Some(sources)),
        [false, false] => Ok(None),
        [first_is_automaton, _] => {
            let [automaton, model] = (if first_is_automaton { [0, 1] } else { [1, 0] }).map(|side| &sources[side].name);
            let message = format!("{automaton} is a register automaton and {model} is not, so they cannot be compared");
            Err(Diagnostic::error("E0509", message))
        }
    }
}

fn compile_both(
    sources: [&Arc<Source>; 2],
    defines: [&[Define]; 2],
    context: &Context,
) -> Result<[Automaton; 2], Vec<Diagnostic>> {
    let compile = |side: usize| match xml::is_xml(&sources[side].text) {
        true => xml::read(sources[side]),
        false => registers::compile(sources[side], defines[side], &context.limits),
    };
    let compiled = match rayon::join(|| compile(0), || compile(1)) {
        (Ok(first), Ok(second)) => [first, second],
        (Err(errors), _) if sources[0] == sources[1] => return Err(errors),
        (first, second) => return Err([first.err(), second.err()].into_iter().flatten().flatten().collect()),
    };
    let constants: Vec<&str> = compiled.iter().flat_map(|one| &one.constants).map(String::as_str).collect();
    let is_used = |name: &String| {
        (0..2).any(|side| compiled[side].constants.contains(name) && defines[side].iter().any(|it| it.name == *name))
    };
    if let Some(Define { name, .. }) = defines.into_iter().flatten().find(|define| !is_used(&define.name)) {
        let error = Diagnostic::error("E0720", format!("-D {name}: neither automaton has a constant `{name}`"));
        return Err(vec![match closest(name, constants) {
            Some(similar) => error.help(format!("did you mean `{similar}`?")),
            None => error,
        }]);
    }
    let distinct = if sources[0] == sources[1] { &compiled[..1] } else { &compiled[..] };
    distinct.iter().flat_map(|one| &one.warnings).for_each(|warning| context.warn(warning.clone()));
    Ok(compiled.map(|one| one.automaton))
}

/// XML has no indexed tags, so `t[1]` is written `t1` there.
fn match_spelling([first, second]: &mut [Automaton; 2]) -> Vec<(String, String)> {
    match [&first, &second].map(|automaton| xml::is_xml(&automaton.source.text)) {
        [false, true] => first.adopt_spelling(second),
        [true, false] => second.adopt_spelling(first),
        _ => Vec::new(),
    }
}

pub fn answer(sources: [&Arc<Source>; 2], defines: [&[Define]; 2], context: &Context) -> Result<Report, Failure> {
    let compiled = compile_both(sources, defines, context);
    context.limits.check()?;
    let mut automata = compiled?;
    let respelt = match_spelling(&mut automata);
    let (verdict, tuples, witness) = match registers::compare(automata.each_ref(), &context.limits)? {
        registers::Verdict::Equivalent { tuples } => (Verdict::Equivalent, tuples, None),
        registers::Verdict::Different(registers::Witness { word, accepted_by: accepting_side }) => {
            let [accepted_by, rejected_by] =
                [accepting_side, 1 - accepting_side].map(|side| sources[side].name.clone());
            (Verdict::Different, 0, Some(Witness { word, accepted_by, rejected_by, accepting_side }))
        }
    };
    Ok(Report { verdict, method: "symbolic bisimulation", witness, tuples, automata, respelt })
}

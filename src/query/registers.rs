//! Do two register automata accept the same words?

use std::sync::Arc;

use serde::Serialize;

use super::equiv::Verdict;
use super::{Context, Status};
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

pub fn is_automaton(source: &Source) -> bool {
    xml::is_xml(&source.text) || syntax::is_automaton(&source.text)
}

fn compile_both(
    sources: [&Arc<Source>; 2],
    defines: &[Define],
    context: &Context,
) -> Result<[Automaton; 2], Vec<Diagnostic>> {
    let compile = |source: &Arc<Source>| match xml::is_xml(&source.text) {
        true => xml::read(source),
        false => registers::compile(source, defines, &context.limits),
    };
    let compiled = match rayon::join(|| compile(sources[0]), || compile(sources[1])) {
        (Ok(first), Ok(second)) => [first, second],
        (Err(errors), _) if sources[0] == sources[1] => return Err(errors),
        (first, second) => return Err([first.err(), second.err()].into_iter().flatten().flatten().collect()),
    };
    let constants: Vec<&str> = compiled.iter().flat_map(|one| &one.constants).map(String::as_str).collect();
    if let Some(Define { name, .. }) = defines.iter().find(|define| !constants.contains(&define.name.as_str())) {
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

pub fn answer(sources: [&Arc<Source>; 2], defines: &[Define], context: &Context) -> Result<Report, Failure> {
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

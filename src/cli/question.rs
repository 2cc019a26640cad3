//! The options and the wording that `check`, `gap`, `group` and `equiv` share.

use serde_json::{Value, json};

use super::session::{Failure, Session};
use super::subject::Subject;
use super::text::counted;
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::symmetry::{Method, Notion, Proof, Study};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Start {
    /// As the model says
    Initial,
    /// In any reachable state, all alike: is only the starting point unfair?
    Uniform,
}

#[derive(clap::Args)]
pub struct QuestionArgs {
    /// Ask only about input words of up to D steps
    #[arg(long, value_name = "D", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    pub depth: Option<usize>,
    /// Where runs start
    #[arg(long, default_value = "initial")]
    pub start: Start,
    /// Take no proof from the model's text: build the transducer and check that
    #[arg(long)]
    pub explore: bool,
}

impl clap::ValueEnum for Notion {
    fn value_variants<'a>() -> &'a [Notion] {
        &Notion::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(clap::builder::PossibleValue::new(self.name()).help(compared(*self)))
    }
}

/// What a notion compares.
pub fn compared(notion: Notion) -> &'static str {
    match notion {
        Notion::Exact => "the probability of every output word",
        Notion::Parikh => "the distribution of how often each output occurs",
        Notion::Expected => "the expected number of times that each output occurs",
        Notion::Qualitative => "which output words are possible",
    }
}

impl QuestionArgs {
    pub fn study<'s>(&self, subject: &'s Subject, session: &Session) -> Result<Study<'s>, Failure> {
        let mut study = subject.study(session)?;
        if self.explore {
            study.forget_text();
        }
        if self.start == Start::Uniform {
            study.start_uniformly()?;
        }
        Ok(study)
    }

    /// As [`QuestionArgs::study`], for a question about renaming the processes.
    pub fn study_symmetry<'s>(&self, subject: &'s Subject, session: &Session) -> Result<Study<'s>, Failure> {
        let alphabet = subject.machine().alphabet();
        if let Some(program) = subject.program().filter(|_| alphabet.processes > 1 && !alphabet.has_process_signal()) {
            let warning =
                Diagnostic::warning("W0501", "no signal has a `proc` axis, so an observer cannot see who is served")
                    .at(program.model.name_span, "a verdict on its symmetry says little")
                    .help("give each process a signal of its own, as in `output grant[proc];`");
            session.warn(warning.in_source(&program.model.source));
        }
        self.study(subject, session)
    }

    /// What limits the question, as the end of a sentence.
    pub fn scope(&self) -> String {
        let start = if self.start == Start::Uniform { ", from a uniform start" } else { "" };
        let depth = self.depth.map(|depth| format!(", on inputs of up to {}", counted(depth, "step")));
        format!("{start}{}", depth.unwrap_or_default())
    }

    /// The arguments that limit another command's question in the same way.
    pub fn arguments(&self) -> Vec<String> {
        let start = (self.start == Start::Uniform).then(|| ["--start".to_owned(), "uniform".to_owned()]);
        start.into_iter().chain(self.depth.map(|depth| ["--depth".to_owned(), depth.to_string()])).flatten().collect()
    }

    pub fn start_name(&self) -> &'static str {
        if self.start == Start::Uniform { "uniform" } else { "initial" }
    }
}

pub fn group_json(group: &Group) -> Value {
    let generators: Vec<String> = group.generators().iter().map(ToString::to_string).collect();
    json!({ "generators": generators, "order": group.order().to_string() })
}

pub fn method_name(method: Method) -> &'static str {
    match method {
        Method::Trivial => "trivial",
        Method::Structural => "structural",
        Method::StatePermutation => "state permutation",
        Method::Bisimulation => "bisimulation",
        Method::LinearAlgebra => "linear algebra",
        Method::LanguageEquivalence => "language equivalence",
        Method::BoundedSearch => "branch and bound",
    }
}

/// How it was proved, and how far to trust that.
pub fn proof_text(proof: Proof, studies: &[&Study]) -> String {
    let states = studies.iter().map(|study| study.explorer.transducer().state_count()).sum();
    let states = counted(states, "state");
    let mut text = match proof.method {
        Method::Trivial => "The group renames no process, so there is nothing to prove.".to_owned(),
        Method::Structural => "Proved from the text: nothing in it tells the renamed processes apart.".to_owned(),
        Method::StatePermutation => {
            format!("Proved by exploring {states}: each renaming maps states and steps onto themselves.")
        }
        method => format!("Proved by {} on {states}.", method_name(method)),
    };
    if let Some(exponent) = proof.doubt.exponent() {
        text += &format!(" The proof is randomised, and wrong with a chance below 2^-{exponent}.");
    }
    text + "\n"
}

pub fn errors_text(studies: &[&Study]) -> &'static str {
    if studies.iter().all(|study| study.errors_excluded()) {
        return "";
    }
    "Not every state was visited, so run-time errors are not excluded; `ptxc build` finds them all.\n"
}

//! `ptxc gap`, and `ptxc check --notion approx`.

use num_bigint::BigInt;
use num_rational::BigRational;
use serde_json::{Value, json};

use super::question::{QuestionArgs, errors_text, group_json, method_name, proof_text};
use super::session::{Exit, Failure, Outcome, Report, Session, Tone};
use super::subject::{ModelArgs, Subject};
use super::text::{approximate, counted, exact, group_title};
use super::witness::Shown;
use crate::group::Group;
use crate::number::Rational;
use crate::symmetry::Study;
use crate::symmetry::approx::{Bounds, Effort, Measure};

/// An upper bound that is not reached is rounded up to about this many bits.
const UPPER_BOUND_BITS: u64 = 20;
/// A longer number is rounded on the screen.
const LONGEST_NUMBER: usize = 80;

/// Measure how far from symmetric it is
#[derive(clap::Args)]
#[command(after_help = "The gap is the largest difference between the probability of a run and of a renamed one: the
least epsilon for `check --notion approx`. It cannot always be computed, and then bounds are printed.
The search stops by itself after some seconds; with --timeout it may use all of that time.

Examples:
  ptxc gap arbiter.ptx
  ptxc gap arbiter.ptx --group Ck --depth 4

Exit status: 0 the gap is known exactly, 3 only bounds are, 2 bad input.")]
pub struct Args {
    /// The renamings: Sk (all), Ak (even), Ck (rotations), Dk (and reflections), or generators like '(1 2), (3 4)'
    #[arg(long, value_name = "G", default_value = "Sk")]
    group: String,
    #[command(flatten)]
    question: QuestionArgs,
    #[command(flatten)]
    model: ModelArgs,
}

/// The bounds on a gap, and how to tell of them.
pub struct Measured<'a> {
    bounds: Bounds,
    subject: &'a Subject,
    question: &'a QuestionArgs,
    session: &'a Session,
}

fn rounded_up(value: &Rational) -> Rational {
    let big = value.to_big();
    let scale = BigInt::from(1) << (UPPER_BOUND_BITS + big.denom().bits()).saturating_sub(big.numer().bits());
    if *big.denom() <= scale {
        value.clone()
    } else {
        BigRational::new((big * &scale).ceil().to_integer(), scale).into()
    }
}

fn number(value: &Rational) -> String {
    if value.to_string().len() <= LONGEST_NUMBER { exact(value) } else { format!("about {}", approximate(value)) }
}

impl<'a> Measured<'a> {
    pub fn new(
        study: &mut Study,
        subject: &'a Subject,
        group: &Group,
        question: &'a QuestionArgs,
        epsilon: Option<&Rational>,
        session: &'a Session,
    ) -> Result<Measured<'a>, Failure> {
        let effort = if session.limits.timeout.is_some() { Effort::TIMED } else { Effort::DEFAULT };
        let mut bounds = Measure { group, depth: question.depth, epsilon, effort }.bounds(study)?;
        if bounds.lower < bounds.upper && epsilon.is_none_or(|epsilon| bounds.upper > *epsilon) {
            bounds.upper = rounded_up(&bounds.upper);
        }
        Ok(Measured { bounds, subject, question, session })
    }

    pub fn shown(&self) -> Option<Shown<'_>> {
        let (permutation, witness) = self.bounds.witness.as_ref()?;
        Some(Shown { witness, subjects: [self.subject; 2], permutation: Some(permutation), question: self.question })
    }

    fn reason(&self) -> String {
        self.bounds.gave_up.as_ref().map(ToString::to_string).unwrap_or_default()
    }

    fn bounds_text(&self) -> String {
        format!("at least {} and at most {}", number(&self.bounds.lower), number(&self.bounds.upper))
    }

    fn witness_text(&self, is_shortest: bool) -> String {
        let Some(shown) = self.shown() else { return String::new() };
        if is_shortest {
            return shown.text(self.session);
        }
        let (runs, suspects) = (shown.runs_text(self.session), shown.suspects_text(self.session));
        format!("\n{}:\n\n{runs}{suspects}{}", shown.introduction(), shown.commands_text())
    }

    fn add_bounds(&self, json: &mut Value, is_proved: bool) {
        json["lower"] = self.bounds.lower.to_string().into();
        json["upper"] = self.bounds.upper.to_string().into();
        json["error_bound"] = self.bounds.proof.doubt.bound().to_string().into();
        json["method"] = if is_proved { method_name(self.bounds.proof.method) } else { "none" }.into();
    }

    /// For `check`: how it exits, and what follows its first line. The rest of the answer is added to `json`.
    pub fn verdict(&self, epsilon: &Rational, study: &Study, json: &mut Value) -> (Exit, String) {
        let mut text = format!("Notion `approx`: the probability of every output word, to within {epsilon}.\n");
        self.add_bounds(json, self.bounds.upper <= *epsilon);
        let exit = if self.bounds.upper <= *epsilon {
            text += &proof_text(self.bounds.proof, &[study]);
            Exit::Holds
        } else if let Some(shown) = self.shown().filter(|_| self.bounds.lower > *epsilon) {
            (json["method"], json["error_bound"], json["witness"]) = ("witness".into(), "0".into(), shown.json());
            json["witness"]["shortest"] = self.bounds.is_shortest.into();
            text += &self.witness_text(self.bounds.is_shortest);
            Exit::Fails
        } else {
            json["reason"] = self.reason().into();
            text += &format!("No answer, because {}.\nThe gap is {}.\n", self.reason(), self.bounds_text());
            Exit::Undecided
        };
        (exit, text + errors_text(&[study]))
    }
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let (subject, question) = (args.model.load(session)?, &args.question);
    let group = Group::parse(&args.group, subject.machine().alphabet().processes, &session.limits)?;
    let mut study = question.study_symmetry(&subject, session)?;
    let measured = Measured::new(&mut study, &subject, &group, question, None, session)?;
    subject.warn_if_explored(&study, session);

    let is_exact = measured.bounds.lower == measured.bounds.upper;
    let mut json = json!({
        "model": subject.name,
        "processes": group.degree(),
        "group": group_json(&group),
        "depth": question.depth,
        "start": question.start_name(),
        "errors_excluded": study.errors_excluded(),
    });
    measured.add_bounds(&mut json, is_exact);
    if let Some(shown) = measured.shown() {
        json["witness"] = shown.json();
    }
    let (exit, tone, size, how) = if is_exact {
        (Exit::Holds, Tone::Strong, number(&measured.bounds.lower), proof_text(measured.bounds.proof, &[&study]))
    } else {
        json["reason"] = measured.reason().into();
        (
            Exit::Undecided,
            Tone::Unsure,
            measured.bounds_text(),
            format!("The bounds do not meet, because {}.\n", measured.reason()),
        )
    };
    let (processes, title) = (counted(group.degree(), "process"), group_title(&group));
    let mut text = format!(
        "{}: {} with {processes}, under {title}{}\n",
        session.paint(tone, format!("gap {size}")),
        subject.name,
        question.scope()
    );
    text += "The gap is the most by which a renaming changes the probability of an output word.\n";
    text += &(how + &measured.witness_text(false) + errors_text(&[&study]));
    Ok(Report { exit, text, json })
}

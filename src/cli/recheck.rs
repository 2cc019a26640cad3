//! `ptxc recheck`, and the writing of what it reads.

use std::path::Path;

use serde_json::{Value, json};

use super::files;
use super::question::QuestionArgs;
use super::session::{Exit, Failure, Outcome, Report, Session, Tone};
use super::subject::{ModelArgs, Subject};
use super::text::{counted, exact};
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::limits::Stop;
use crate::number::Rational;
use crate::recheck::{Certificate, Notion, Rejection, Start, Verdict};
use crate::symmetry::Study;
use crate::symmetry::certificate::Statement;

/// Confirm a certificate from `check --certificate`, in exact arithmetic
#[derive(clap::Args)]
#[command(after_help = "Example:
  ptxc check arbiter.ptx -D K=4 --certificate arbiter.json
  ptxc recheck arbiter.ptx -D K=4 arbiter.json

Exit status: 0 confirmed, whichever verdict it states; 1 refused; 2 a damaged file; 3 a limit was reached.")]
// One list, since clap lets no option stand between a list of files and a last one.
#[command(override_usage = "ptxc recheck [OPTIONS] <MODEL>... <CERTIFICATE>")]
#[command(mut_arg("files", |files| files.help("The model, and then the certificate; `-` reads standard input")))]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
}

/// What `check` was asked.
pub struct Certified<'a> {
    pub subject: &'a Subject,
    pub group: &'a Group,
    pub question: &'a QuestionArgs,
    pub epsilon: Option<&'a Rational>,
}

/// The model's name, and the arguments that follow its path.
fn origin(subject: &Subject) -> String {
    [std::slice::from_ref(&subject.name), &subject.arguments[1..]].concat().join(" ")
}

/// A certificate for the report of `check`, or why there is none. If a limit is why, the report says so by its exit.
fn certify(asked: &Certified, study: &mut Study, report: &mut Report) -> Result<Result<Value, String>, Failure> {
    let statement = Statement { origin: origin(asked.subject), group: asked.group, start: asked.question.start_name() };
    let none = |why: &str| Ok(Err(why.to_owned()));
    match report.exit {
        Exit::Fails => {
            let notion = report.json["notion"].as_str().unwrap_or_default();
            Ok(Ok(statement.refuted(notion, asked.epsilon, &report.json["witness"])))
        }
        Exit::Holds if asked.question.depth.is_some() && !study.explorer.is_complete() => {
            none("a proof that is limited by --depth has none")
        }
        Exit::Holds => match statement.proved(study) {
            Ok(Some(certificate)) => Ok(Ok(certificate)),
            Ok(None) => none("only `exact` symmetry on inputs of every length has one, and that does not hold"),
            Err(Stop::Limit(limit)) => {
                report.exit = Exit::Undecided;
                none(&limit.to_string())
            }
            Err(stop) => Err(stop.into()),
        },
        _ => none("there is no verdict"),
    }
}

/// Writes the certificate for a report of `check` if there is one, and adds to the report what happened.
pub fn attach_certificate(
    path: &Path,
    asked: &Certified,
    study: &mut Study,
    report: &mut Report,
) -> Result<(), Failure> {
    match certify(asked, study, report)? {
        Ok(certificate) => {
            // One field a line, so that the claim can be read without scrolling through the proof.
            let fields =
                certificate.as_object().into_iter().flatten().map(|(name, value)| format!("  \"{name}\": {value}"));
            files::write_whole(path, |out| writeln!(out, "{{\n{}\n}}", fields.collect::<Vec<_>>().join(",\n")))?;
            let name = path.display().to_string();
            let command = asked.subject.command_line("recheck", &[&name]);
            report.text += &format!("\nThe certificate is written. To confirm it:\n  {command}\n");
            report.json["certificate"] = name.into();
        }
        Err(reason) => {
            report.text += &format!("\nNo certificate is written: {reason}.\n");
            report.json["certificate"] = Value::Null;
            report.json["certificate_reason"] = reason.into();
        }
    }
    Ok(())
}

fn notion_name(notion: Notion) -> &'static str {
    match notion {
        Notion::Exact => "exact",
        Notion::Parikh => "parikh",
        Notion::Expected => "expected",
        Notion::Qualitative => "qualitative",
        Notion::Approx => "approx",
    }
}

/// States a claim all of which has been checked.
fn confirmed(certificate: &Certificate, subject: &Subject, session: &Session) -> Report {
    let verdict = if certificate.verdict == Verdict::Symmetric { "symmetric" } else { "asymmetric" };
    let (start, scope) = match certificate.start {
        Start::Initial => ("initial", ""),
        Start::Uniform => ("uniform", ", from a uniform start"),
    };
    let (notion, epsilon) = (notion_name(certificate.notion), certificate.epsilon.as_ref().map(|epsilon| &epsilon.0));
    let generators: Vec<&str> = certificate.group.generators.iter().map(|cycles| cycles.text.as_str()).collect();
    let (order, processes) = (&certificate.group.order, counted(certificate.processes, "process"));

    let mut text =
        format!("{}: {} with {processes} is {verdict}{scope}\n", session.paint(Tone::Good, "confirmed"), subject.name);
    text += &format!("Group: <{}> (order {order}).\n", generators.join(", "));
    text += &match epsilon {
        Some(epsilon) => format!("Notion `{notion}`, with epsilon {epsilon}.\n"),
        None if certificate.proof.is_some() => format!("Notion `{notion}`, which implies every other.\n"),
        None => format!("Notion `{notion}`.\n"),
    };
    if let Some(witness) = &certificate.witness {
        let (steps, permutation) = (counted(witness.inputs.len(), "step"), &witness.permutation.text);
        let (value, permuted) = (exact(&witness.value.0), exact(&witness.permuted_value.0));
        text += &format!("Checked: a witness of {steps} comes to {value}, and to {permuted} after {permutation}.\n");
    }
    if let Some(proof) = &certificate.proof {
        let basis =
            (!proof.basis.is_empty()).then(|| format!(", and a basis of {}", counted(proof.basis.len(), "vector")));
        let states = counted(proof.states.iter().flatten().count(), "state");
        text += &format!("Checked: a bisimulation on {states}{}.\n", basis.unwrap_or_default());
    }
    let claim = json!({
        "processes": certificate.processes,
        "notion": notion,
        "group": { "generators": generators, "order": order },
        "epsilon": epsilon.map(ToString::to_string),
        "start": start,
        "verdict": verdict,
    });
    Report { exit: Exit::Holds, text, json: json!({ "model": subject.name, "verdict": "confirmed", "claim": claim }) }
}

fn refused(reason: &str, certificate: &Certificate, subject: &Subject, session: &Session) -> Report {
    let mut text = format!(
        "{}: the certificate does not prove its claim about {}\n",
        session.paint(Tone::Bad, "refused"),
        subject.name
    );
    text += &format!("The reason: {reason}.\n");
    if certificate.origin != origin(subject) {
        text +=
            &format!("It says that it was written for {:?}, and this is {:?}.\n", certificate.origin, origin(subject));
    }
    Report { exit: Exit::Fails, text, json: json!({ "model": subject.name, "verdict": "refused", "reason": reason }) }
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let Some((path, model @ [_, ..])) = args.model.files.split_last() else {
        return Err(Diagnostic::error("E0903", "`recheck` needs a model and then a certificate")
            .help("as in `ptxc recheck arbiter.ptx arbiter.json`")
            .into());
    };
    if files::is_stdin(&model[0]) && files::is_stdin(path) {
        return Err(Diagnostic::error("E0903", "the model and the certificate cannot both be standard input").into());
    }
    let subject = args.model.load_from(model, session)?;
    let certificate = Certificate::read(&files::read_source(path)?)?;
    // A small model's run-time error is reported, even if a witness does not meet it.
    subject.study(session)?;
    match certificate.confirm(subject.machine(), &session.limits) {
        Ok(()) => Ok(confirmed(&certificate, &subject, session)),
        Err(Rejection::Refused(reason)) => Ok(refused(&reason, &certificate, &subject, session)),
        Err(Rejection::Stop(stop)) => Err(stop.into()),
    }
}

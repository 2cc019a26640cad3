//! `ptxc recheck`.

use super::question::scope_text;
use super::session::{Outcome, Session, Tone};
use super::subject::ModelArgs;
use super::text::{counted, exact};
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::query::recheck::{self, Claim, Confirmed, Report, Verdict};
use crate::query::{Scope, Subject, check};

/// Confirm a certificate from `check --certificate`, in exact arithmetic
#[derive(clap::Args)]
#[command(after_help = "Example:
  ptxc check arbiter.ptx -D K=4 --certificate arbiter.json
  ptxc recheck arbiter.ptx -D K=4 arbiter.json

Exit status: 0 confirmed, whichever verdict it states; 1 refused; 2 a damaged file; 3 undecided.")]
// One list, since clap lets no option stand between a list of files and a last one.
#[command(override_usage = "ptxc recheck [OPTIONS] <MODEL>... <CERTIFICATE>")]
#[command(mut_arg("files", |files| files.help("The model, and then the certificate; `-` reads standard input")))]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
}

fn confirmed(report: &Report, claim: &Claim, how: Confirmed, session: &Session) -> String {
    let (certificate, notion) = (&report.certificate, claim.notion.name());
    let mut text = format!(
        "{}: {} with {} is {}{}\nGroup: <{}> (order {}).\n",
        session.paint(Tone::Good, "confirmed"),
        report.model,
        counted(claim.processes, "process"),
        if claim.verdict == check::Verdict::Symmetric { "symmetric" } else { "asymmetric" },
        scope_text(&Scope { start: claim.start, ..Scope::default() }),
        claim.group.generators.join(", "),
        certificate.group.order,
    );
    text += &match &claim.epsilon {
        Some(epsilon) => format!("Notion `{notion}`, with epsilon {epsilon}.\n"),
        None if certificate.proof.is_some() => format!("Notion `{notion}`, which implies every other.\n"),
        None => format!("Notion `{notion}`.\n"),
    };
    if let Some(witness) = &certificate.witness {
        let (steps, permutation) = (counted(witness.inputs.len(), "step"), &witness.permutation.text);
        let (value, permuted) = (exact(&claim.values[0]), exact(&claim.values[1]));
        text += &format!("Checked: a witness of {steps} comes to {value}, and to {permuted} after {permutation}.\n");
    }
    if let Some(proof) = &certificate.proof {
        let (states, vectors) = match how {
            Confirmed::AsWritten => (proof.states.iter().flatten().count(), proof.basis.len()),
            Confirmed::Afresh { states, vectors } => {
                text += "The proof lists its states by other variables or values than these, so it was found again.\n";
                (states, vectors)
            }
        };
        let basis = (vectors > 0).then(|| format!(", and a basis of {}", counted(vectors, "vector")));
        text += &format!("Checked: a bisimulation on {}{}.\n", counted(states, "state"), basis.unwrap_or_default());
    }
    text
}

fn refused(report: &Report, reason: &str, subject: &Subject, session: &Session) -> String {
    let verdict = session.paint(Tone::Bad, "refused");
    let mut text =
        format!("{verdict}: the certificate does not prove its claim about {}\nThe reason: {reason}.\n", report.model);
    let (written_for, origin) = (&report.certificate.origin, subject.origin());
    if *written_for != origin {
        text += &format!("It says that it was written for {written_for:?}, and this is {origin:?}.\n");
    }
    text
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
    let subject = args.model.loading().load(model, session)?.announced(session);
    let report = recheck::answer(&subject, &files::read_source(path)?, session)?;
    session.present(report.status(), &report, || match &report.verdict {
        Verdict::Confirmed { claim, how } => confirmed(&report, claim, *how, session),
        Verdict::Refused { reason } => refused(&report, reason, &subject, session),
    })
}

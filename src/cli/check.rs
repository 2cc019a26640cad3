//! `ptxc check`.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::gap::bounds_text;
use super::output::{OutputFile, WitnessFiles};
use super::question::{
    ScopeArgs, compared, errors_text, fairness_text, notion_text, proof_text, scope_text, size_text, start_up_text,
};
use super::session::{Outcome, Session, Tone};
use super::subject::ModelArgs;
use super::sweep::{self, PlotArgs, SweepArgs};
use super::text::{counted, group_title, headings, table};
use super::witness::Shown;
use crate::number::Rational;
use crate::query::check::{self, Asked, Certification, Question, Report, Verdict};
use crate::query::for_all::{Varying, symmetry};
use crate::query::{Evidence, GroupSummary, Start, Subject};
use crate::symmetry::Notion;

fn notion_parser() -> impl TypedValueParser<Value = Asked> {
    let decidable = Notion::ALL.map(|notion| PossibleValue::new(notion.name()).help(compared(notion)));
    let approx = PossibleValue::new("approx").help("the probability of every output word, to within --epsilon");
    let all = PossibleValue::new("all").help("a table of the first four");
    PossibleValuesParser::new(decidable.into_iter().chain([approx, all])).map(|name| match name.as_str() {
        "approx" => Asked::Approx,
        name => Notion::ALL.into_iter().find(|notion| notion.name() == name).map_or(Asked::All, Asked::One),
    })
}

/// Decide whether renaming the processes changes the behaviour
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxc check arbiter.ptx
  ptxc check arbiter.ptx --group Ck -D K=16
  ptxc check arbiter.ptx --for-all K
  ptxc check arbiter.ptx --group '(1 2), (3 4)' --notion all
  ptxc check arbiter.ptx --notion approx --epsilon 0.01
  ptxc check arbiter.v --start steady")]
pub struct Args {
    /// The renamings: Sk (all), Ak (even), Ck (rotations), Dk (and reflections), one for each sort as in
    /// 'Ck x 1', or generators like '(1 2), (3 4)'
    #[arg(long, value_name = "G", default_value = "Sk")]
    group: String,
    /// What must not change
    #[arg(long, value_name = "N", default_value = "exact", value_parser = notion_parser())]
    notion: Asked,
    /// For `--notion approx`: the largest difference in probability that is accepted
    #[arg(long, value_name = "E", required_if_eq("notion", "approx"), allow_hyphen_values = true)]
    epsilon: Option<Rational>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Write a proof or a witness that `ptxc recheck` can confirm; implies --explore
    #[arg(long, value_name = "FILE", conflicts_with = "sweep")]
    certificate: Option<OutputFile>,
    /// Ask for every value 1, 2, 3, ... of this constant, or from a least one on: 'K>=3'
    #[arg(long, value_name = "K", conflicts_with_all = ["certificate", "explore", "sweep"])]
    for_all: Option<Varying>,
    #[command(flatten)]
    sweep: SweepArgs,
    #[command(flatten)]
    plot: PlotArgs,
    #[command(flatten)]
    witness_files: WitnessFiles,
    #[command(flatten)]
    model: ModelArgs,
}

fn wording(verdict: Verdict) -> (Tone, &'static str) {
    match verdict {
        Verdict::Symmetric => (Tone::Good, "symmetric"),
        Verdict::Asymmetric => (Tone::Bad, "asymmetric"),
        Verdict::Undecided => (Tone::Unsure, "undecided"),
    }
}

pub fn painted(verdict: Verdict, session: &Session) -> String {
    let (tone, word) = wording(verdict);
    session.paint(tone, word)
}

fn sweep_row(report: Report) -> sweep::Row {
    let each = report.results.iter().map(|it| format!("{} {}", it.notion.name(), wording(it.verdict).1));
    let verdict = each.reduce(|all, one| format!("{all}, {one}")).unwrap_or(wording(report.verdict).1.to_owned());
    let (figures, reason) = (report.gap.iter().map(|gap| gap.figure()).collect(), report.evidence.reason.clone());
    sweep::Row {
        figures,
        reason,
        may_hide_errors: !report.errors_excluded,
        ..sweep::Row::new(&report, report.status(), &verdict)
    }
}

/// What does hold, or how to find out.
fn advice(report: &Report, notion: Notion, subject: &Subject) -> String {
    let depth = report.scope.depth.map(|depth| depth.to_string());
    let group_command = |start: Start| {
        let flags = [
            (start != Start::Initial).then(|| ["--start", start.name()]),
            depth.as_ref().map(|depth| ["--depth", depth]),
            (notion != Notion::Exact).then(|| ["--notion", notion.name()]),
        ];
        subject.command_line("group", &flags.into_iter().flatten().flatten().collect::<Vec<_>>())
    };
    let command = group_command(report.scope.start);
    let mut text = match &report.largest_group {
        Some(group) if group.generators().is_empty() => {
            format!("\nNo renaming at all preserves it, as `{command}` shows.\n")
        }
        Some(group) => {
            let title = group_title(&GroupSummary::of(group));
            format!("\nIts largest symmetry group is {title}, as `{command}` shows.\n{}\n", group.describe())
        }
        None => format!("\nFor the renamings that do preserve it:\n  {command}\n"),
    };
    if let Some(cause) = start_up_text(subject, report.scope.start) {
        text += &format!("\n{cause} To ask about the design itself:\n  {}\n", group_command(Start::Steady));
    }
    text
}

fn results_table(report: &Report, session: &Session) -> String {
    let because = |evidence: &Evidence| match (&evidence.witness, &evidence.reason) {
        (Some(witness), _) => {
            let (left, right) = (witness.runs.left.value(), witness.runs.right.value());
            format!("witness of {}: {left} against {right}", counted(witness.runs.steps(), "step"))
        }
        (None, Some(reason)) => reason.clone(),
        (None, None) => format!("proof: {}", evidence.method()),
    };
    let mut rows = vec![headings(&["notion", "verdict", "because"], session)];
    for result in &report.results {
        rows.push(vec![result.notion.name().to_owned(), painted(result.verdict, session), because(&result.evidence)]);
    }
    let advice = if report.verdict == Verdict::Asymmetric { "\nAsk for one notion to see its witness.\n" } else { "" };
    table(&rows) + advice
}

pub fn text(report: &Report, subject: &Subject, session: &Session) -> String {
    let (processes, group) = (size_text(subject), group_title(&report.group));
    let title = format!("{} with {processes}, under {group}{}", report.model, scope_text(&report.scope));
    let is_symmetric =
        report.verdict == Verdict::Symmetric || report.results.iter().any(|it| it.verdict == Verdict::Symmetric);
    let caveats = errors_text(report.errors_excluded).to_owned()
        + &if is_symmetric { fairness_text(subject) } else { String::new() };
    if !report.results.is_empty() {
        return format!("{title}\n\n{}{caveats}", results_table(report, session));
    }
    let mut text = format!("{}: {title}\n", painted(report.verdict, session));
    if let Asked::One(notion) = report.notion {
        text += &notion_text(notion);
    } else if let Some(epsilon) = &report.epsilon {
        text += &format!("Notion `approx`: the probability of every output word, to within {epsilon}.\n");
    }
    if let Some(reason) = &report.evidence.reason {
        let gap = report.gap.as_ref().map(|gap| format!("The gap is {}.\n", bounds_text(gap)));
        return format!("{text}No answer, because {reason}.\n{}", gap.unwrap_or_default());
    }
    if let Some(witness) = &report.evidence.witness {
        text += &Shown { witness, subjects: [subject; 2], start: report.scope.start, session }.text();
        if let Asked::One(notion) = report.notion {
            text += &advice(report, notion, subject);
        }
    }
    text + &proof_text(&report.evidence) + &caveats
}

/// A report, and what became of its certificate.
#[derive(Serialize)]
struct Certified<'a> {
    #[serde(flatten)]
    report: &'a Report,
    certificate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    certificate_reason: Option<&'a str>,
}

impl<'a> Certified<'a> {
    fn write(report: &'a Report, file: &OutputFile, session: &Session) -> Certified<'a> {
        let (certificate, certificate_reason) = match &report.certification {
            Some(Certification::Made(certificate)) => match file.write(|out| certificate.write(out)) {
                Ok(()) => (Some(file.0.display().to_string()), None),
                Err(error) => {
                    session.fail_in_part(error);
                    (None, Some("the file cannot be written"))
                }
            },
            Some(Certification::Impossible(reason)) => (None, Some(*reason)),
            Some(Certification::Stopped(reason)) => (None, Some(reason.as_str())),
            None => (None, Some("there is no verdict")),
        };
        Certified { report, certificate, certificate_reason }
    }

    fn text(&self, subject: &Subject) -> String {
        match &self.certificate {
            Some(name) => {
                format!(
                    "\nThe certificate is written. To confirm it:\n  {}\n",
                    subject.command_line("recheck", &[name])
                )
            }
            None => format!("\nNo certificate is written: {}.\n", self.certificate_reason.unwrap_or_default()),
        }
    }
}

fn present(args: &Args, report: &Report, subject: &Subject, session: &Session) -> Outcome {
    args.witness_files.write_witness(&[subject], &report.evidence.witness, session)?;
    let Some(file) = &args.certificate else {
        return session.present(report.status(), report, || text(report, subject, session));
    };
    let certified = Certified::write(report, file, session);
    session.present(report.status(), &certified, || text(report, subject, session) + &certified.text(subject))
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let question = Question {
        group: args.group.clone(),
        notion: args.notion,
        epsilon: args.epsilon.clone(),
        scope: args.scope.scope(),
        wants_certificate: args.certificate.is_some(),
        wants_largest_group: !session.json && !args.sweep.is_asked_for(),
    };
    question.validate()?;
    let mut loading = args.model.loading();
    if args.sweep.is_asked_for() {
        return args.sweep.run((&loading, &args.model), args.plot.html.as_ref(), session, |subject, context| {
            check::answer(subject, &question, context).map(sweep_row)
        });
    }
    loading.is_family = args.for_all.is_some();
    let subject = loading.load(&args.model.files, session)?.announced(session);
    if let Some(varying) = &args.for_all {
        let report = symmetry::answer(&subject, &question, &args.model.load.defines, varying, session)?;
        if let symmetry::Report::Refutation(refutation) = &report {
            args.witness_files.write_witness(&[&refutation.subject], &refutation.report.evidence.witness, session)?;
        }
        return session.present(report.status(), &report, || super::for_all::text(&report, varying, session));
    }
    present(args, &check::answer(&subject, &question, session)?, &subject, session)
}

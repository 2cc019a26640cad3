//! `ptxc gap`.

use super::output::WitnessFiles;
use super::question::{ScopeArgs, errors_text, proof_text, scope_text, size_text};
use super::session::{Outcome, Session, Tone};
use super::subject::ModelArgs;
use super::sweep::{self, Figure, PlotArgs, SweepArgs};
use super::text::{approximate, exact, group_title};
use super::witness::Shown;
use crate::measure::{self, Value};
use crate::number::Rational;
use crate::query::Subject;
use crate::query::gap::{self, Bounds, Report};

/// A longer number is rounded on the screen.
const LONGEST_NUMBER: usize = 80;

/// Find how far from symmetric it is
#[derive(clap::Args)]
#[command(after_help = "The gap is the largest difference between the probability of a run and of a renamed one: the
least epsilon for `check --notion approx`. It cannot always be computed, and then bounds are
printed. The search stops by itself after some seconds; with --timeout it may use all of that time.

Examples:
  ptxc gap arbiter.ptx
  ptxc gap arbiter.ptx --group Ck --depth 4

Exit status: 0 the gap is known exactly, 3 only bounds are, 2 bad input.")]
pub struct Args {
    /// The renamings: Sk (all), Ak (even), Ck (rotations), Dk (and reflections), one for each sort as in
    /// 'Ck x 1', or generators like '(1 2), (3 4)'
    #[arg(long, value_name = "G", default_value = "Sk")]
    group: String,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    sweep: SweepArgs,
    #[command(flatten)]
    plot: PlotArgs,
    #[command(flatten)]
    witness_files: WitnessFiles,
    #[command(flatten)]
    model: ModelArgs,
}

fn number(value: &Rational) -> String {
    if value.to_string().len() <= LONGEST_NUMBER { exact(value) } else { format!("about {}", approximate(value)) }
}

pub fn bounds_text(bounds: &Bounds) -> String {
    format!("at least {} and at most {}", number(&bounds.lower), number(&bounds.upper))
}

fn text(report: &Report, subject: &Subject, session: &Session) -> String {
    let (tone, size, how) = match &report.evidence.reason {
        None => (Tone::Strong, number(&report.gap.lower), proof_text(&report.evidence)),
        Some(reason) => {
            (Tone::Unsure, bounds_text(&report.gap), format!("The bounds do not meet, because {reason}.\n"))
        }
    };
    let shown = |witness| Shown { witness, subjects: [subject; 2], start: report.scope.start, session };
    format!(
        "{}: {} with {}, under {}{}\n\
         The gap is the most by which a renaming changes the probability of an output word.\n{how}{}{}",
        session.paint(tone, format!("gap {size}")),
        report.model,
        size_text(subject),
        group_title(&report.group),
        scope_text(&report.scope),
        report.evidence.witness.as_ref().map(|witness| shown(witness).text_of_any_length()).unwrap_or_default(),
        errors_text(report.errors_excluded),
    )
}

impl Bounds {
    pub fn figure(&self) -> Figure {
        Figure::new(
            "gap",
            Some(Value::Finite(measure::Bounds { lower: self.lower.clone(), upper: self.upper.clone() })),
        )
    }
}

fn sweep_row(report: Report) -> sweep::Row {
    let reason = report.evidence.reason.clone();
    let row = sweep::Row::new(&report, report.status(), if reason.is_some() { "only bounds" } else { "" });
    sweep::Row { figures: vec![report.gap.figure()], reason, may_hide_errors: !report.errors_excluded, ..row }
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    if args.sweep.is_asked_for() {
        return args.sweep.run(
            (&args.model.loading(), &args.model),
            args.plot.html.as_ref(),
            session,
            |subject, context| gap::answer(subject, &args.group, args.scope.scope(), context).map(sweep_row),
        );
    }
    let subject = args.model.load(session)?;
    let report = gap::answer(&subject, &args.group, args.scope.scope(), session)?;
    args.witness_files.write_witness(&[&subject], &report.evidence.witness, session)?;
    session.present(report.status(), &report, || text(&report, &subject, session))
}

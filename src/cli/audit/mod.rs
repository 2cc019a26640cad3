//! `ptxc audit`.

mod page;
mod sweep;
mod text;
mod wording;

use std::sync::Arc;

use self::wording::Wording;
use super::output::{OutputFile, WitnessFiles};
use super::question::EngineArgs;
use super::safety::SafetyArgs;
use super::session::{Outcome, Session};
use super::subject::ModelArgs;
use super::sweep::SweepArgs;
use crate::circuit::Purpose;
use crate::diagnostic::Diagnostic;
use crate::number::Rational;
use crate::query::audit::{self, Finding, Question};
use crate::query::{Context, Interim, Loading, Subject, safety};

/// Find who starves, how long each port waits, and what share each gets
#[derive(clap::Args)]
#[command(after_help = "A port is served in a step with its request and its grant, and waits in a step with the \
request alone. A port that waited asks again.

Examples:
  ptxc audit arbiter.v
  ptxc audit arbiter.v -D N=8 --max-wait 7 --html audit.html
  ptxc audit weighted.v --allow unequal --load 1/4")]
#[command(mut_arg("emit", |emit| emit.conflicts_with("sweep")))]
pub struct Args {
    /// The input with each port's request [default: inferred]
    #[arg(long, value_name = "P")]
    request: Option<String>,
    /// The output with each port's grant [default: inferred]
    #[arg(long, value_name = "P")]
    grant: Option<String>,
    /// Also find throughput and mean wait when an idle port asks with probability P
    #[arg(long = "load", value_name = "P", value_parser = parse_load)]
    traffic: Option<Rational>,
    /// Report a port that can wait more than N steps
    #[arg(long, value_name = "N")]
    max_wait: Option<u64>,
    /// Report a port that can be overtaken more than N times in one wait
    #[arg(long, value_name = "N")]
    max_overtakes: Option<u64>,
    /// Findings that do not make the exit status 1
    #[arg(long, value_name = "FINDINGS", value_delimiter = ',')]
    allow: Vec<Finding>,
    /// Write the report as one web page, with bars and waveforms, or plot a sweep
    #[arg(long, value_name = "FILE")]
    html: Option<OutputFile>,
    #[command(flatten)]
    sweep: SweepArgs,
    #[command(flatten)]
    search: EngineArgs,
    #[command(flatten)]
    files: WitnessFiles,
    #[command(flatten)]
    safety: SafetyArgs,
    #[command(flatten)]
    model: ModelArgs,
}

impl clap::ValueEnum for Finding {
    fn value_variants<'a>() -> &'a [Finding] {
        &Finding::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(clap::builder::PossibleValue::new(self.name()))
    }
}

fn parse_load(text: &str) -> Result<Rational, String> {
    let load = Some(text.parse()?).filter(|load| Rational::ZERO < *load && *load <= Rational::ONE);
    load.ok_or("expected a probability above 0, such as 1/4 or 0.25".to_owned())
}

/// Of a specification, an audit takes only the signals and the assumptions.
fn warn_of_unchecked(subject: &Subject, loading: &Loading, context: &Context) {
    let Some(specification) = subject.model().filter(|_| loading.spec.is_some()) else { return };
    let properties = specification.properties.iter().map(|property| property.span).collect();
    let measures = specification.measures.iter().map(|measure| measure.span).collect();
    let kinds: [(_, _, Vec<_>); 2] = [("properties", "verify", properties), ("measures", "measure", measures)];
    for (kind, command, spans) in kinds {
        let Some(&first) = spans.first() else { continue };
        let label = if spans.len() > 1 { format!("this and {} more", spans.len() - 1) } else { String::new() };
        let warning = Diagnostic::warning("W1310", format!("`audit` does not check the specification's {kind}"))
            .at(first, label)
            .help(format!("`{}` does", subject.command_line(command, &[])));
        context.warn(warning.in_sources(&specification.sources));
    }
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let mut loading = args.model.loading();
    loading.circuit.wiring.purpose = Purpose::Arbiter { request: args.request.clone(), grant: args.grant.clone() };
    let question = Question {
        request: args.request.clone(),
        grant: args.grant.clone(),
        load: args.traffic.clone(),
        allow: args.allow.clone(),
        max_wait: args.max_wait,
        max_overtakes: args.max_overtakes,
        engine: args.search.engine,
        curve: args.html.is_some(),
    };
    if args.sweep.is_asked_for() {
        let question = Question { curve: false, ..question };
        return args.sweep.run((&loading, &args.model), args.html.as_ref(), session, |subject, context| {
            warn_of_unchecked(subject, &loading, context);
            audit::answer(subject, &question, context).map(sweep::row)
        });
    }
    let subject = loading.load(&args.model.files, session)?.announced(session);
    warn_of_unchecked(&subject, &loading, session);
    if args.safety.is_asked_for() {
        return args.safety.write(&safety::of_audit(&subject, &question, session)?, session);
    }
    let (subject, interim) = (Arc::new(subject), Arc::new(Interim::default()));
    let kept = (subject.clone(), question.clone(), interim.clone());
    session.if_overrun(move |reason, session| {
        let (subject, question, interim) = kept;
        let report = audit::abandon(&subject, &question, &interim, reason, session)?;
        let wording = Wording::new(&report, &question, subject.has_pins());
        Some(session.present(report.status(), &report, || text::text(&wording, &subject, session)))
    });
    let report = audit::answer_keeping(&subject, &question, session, &interim)?;
    let wording = Wording::new(&report, &question, subject.has_pins());
    let runs: Vec<_> = wording.runs().into_iter().map(|run| (run.shows.name(), &run.trace)).collect();
    let present = || session.present(report.status(), &report, || text::text(&wording, &subject, session));
    session.present_with_files(present, || {
        args.files.write(&subject, &runs, session)?;
        let page = || page::page(&wording, &subject.origin());
        args.html.iter().try_for_each(|file| file.write(|out| out.write_all(page().as_bytes())))
    })
}

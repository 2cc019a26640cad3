//! `ptxc audit`.

mod load;
mod overview;
mod page;
mod regression;
mod sweep;
mod text;
mod wording;

use std::sync::Arc;

use self::wording::Wording;
use super::estimate::SimulateArgs;
use super::output::{OutputFile, WitnessFiles};
use super::question::EngineArgs;
use super::safety::SafetyArgs;
use super::session::{Outcome, Session};
use super::subject::ModelArgs;
use super::sweep::SweepArgs;
use crate::audit::Comparison;
use crate::circuit::Purpose;
use crate::circuit::bus::BusFlags;
use crate::diagnostic::Diagnostic;
use crate::number::Rational;
use crate::query::audit::{self, Finding, Overview, Question, Report};
use crate::query::{Context, Interim, Loading, Subject, safety};

/// Find who starves, how long each port waits, and what share each gets
#[derive(clap::Args)]
#[command(
    after_help = "A port is served in a step in which it asks and has the grant, and otherwise waits. A port that \
waited asks again, and every transaction ends. A condition C has names, numbers, slices and ! ~ && || & | == != =>. \
A name with a part for each port means that port's part. `none` turns off what would be inferred.

Examples:
  ptxc audit arbiter.v
  ptxc audit arbiter.v -D N=8 --max-wait 7 --html audit.html
  ptxc audit bus.v --request stb --grant '!stall' --hold cyc
  ptxc audit -f chip.f --top chip --all
  ptxc audit weighted.v --shares 3,1 --load 1/4"
)]
#[command(mut_arg("emit", |emit| emit.conflicts_with("sweep")))]
#[command(mut_arg("simulate", |simulate| simulate.requires("arrivals")))]
pub struct Args {
    /// A port asks when C holds: `req`, 'awvalid && wvalid' [default: inferred]
    #[arg(long, value_name = "C")]
    request: Option<String>,
    /// A port that asks is served when C holds: `gnt`, 'gnt && take', '!stall' [default: inferred]
    #[arg(long, value_name = "C")]
    grant: Option<String>,
    /// A beat ends its packet when C holds; `true` counts each beat [default: inferred]
    #[arg(long, value_name = "C")]
    last: Option<String>,
    /// A port keeps the resource for as long as C holds, and asks only then: `req`, `cyc`
    #[arg(long, value_name = "C")]
    hold: Option<String>,
    /// A port wants the output with this number: `dest`, 'addr[31:28]' [default: inferred]
    #[arg(long, value_name = "E")]
    target: Option<String>,
    /// A transfer leaves at each output where C holds: 'm_valid && m_ready' [default: inferred]
    #[arg(long, value_name = "C")]
    sink: Option<String>,
    /// C holds for every port in every step: 'take => have'; may be repeated
    #[arg(long, value_name = "C")]
    assume: Vec<String>,
    /// The shares that are intended, with a weight for each port: `3,1`
    #[arg(long, value_name = "W,W", value_delimiter = ',', value_parser = parse_weight)]
    shares: Vec<Rational>,
    /// The sets of ports whose shares are compared
    #[arg(long, value_name = "WHICH", default_value = "all", value_parser = ["all", "full"])]
    sets: String,
    /// Audit this instance of the top, such as `left.arb`, with the parameters and the constants that it has there
    #[arg(long, value_name = "PATH")]
    instance: Option<String>,
    /// Find the arbiters in a design, and print a line for each
    #[arg(long, conflicts_with_all = ["instance", "spec", "sweep", "emit", "vcd", "testbench"])]
    all: bool,
    /// Also find throughput, mean wait and 99th percentile when an idle port asks with probability P
    #[arg(long = "load", value_name = "P", value_parser = parse_load, group = "arrivals")]
    traffic: Option<Rational>,
    /// The same under a load of the model or the specification
    #[arg(long, value_name = "LOAD", group = "arrivals", conflicts_with = "all")]
    under: Option<String>,
    #[command(flatten)]
    simulate: SimulateArgs,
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

fn parse_weight(text: &str) -> Result<Rational, String> {
    Some(text.parse()?).filter(|weight| Rational::ZERO < *weight).ok_or("expected a number above 0".to_owned())
}

/// A line for a shell that repeats an audit.
fn command_line(subject: &Subject, question: &Question) -> String {
    let joined = |values: Vec<String>| Some(values.join(",")).filter(|list| !list.is_empty());
    let others = [
        ("shared", joined(question.bus.shared.clone()).filter(|_| !subject.has_pins())),
        ("shares", joined(question.comparison.weights.iter().map(Rational::to_string).collect())),
        ("sets", question.comparison.has_only_full_sets.then(|| "full".to_owned())),
        ("load", question.load.as_ref().map(Rational::to_string)),
        ("under", question.under.clone()),
        ("simulate", question.simulation.map(|simulation| simulation.steps.to_string())),
        ("seed", question.simulation.filter(|simulation| simulation.seed != 0).map(|it| it.seed.to_string())),
        ("max-wait", question.max_wait.map(|most| most.to_string())),
        ("max-overtakes", question.max_overtakes.map(|most| most.to_string())),
        ("allow", joined(question.allow.iter().map(|finding| finding.name().to_owned()).collect())),
    ];
    let given = question.bus.given().map(|(flag, text)| (flag, Some(text.clone())));
    let flags = given.chain(others).filter_map(|(flag, value)| Some([format!("--{flag}"), value?]));
    let words: Vec<String> = flags.flatten().collect();
    subject.command_line("audit", &Vec::from_iter(words.iter().map(String::as_str)))
}

fn advised(mut report: Report, subject: &Subject, question: &Question) -> Report {
    report.advise(&command_line(subject, question));
    report
}

/// The channels of one design, or with `has_lines` the arbiters in it.
fn present_several(
    args: &Args,
    mut overview: Overview,
    question: &Question,
    has_lines: bool,
    session: &Session,
) -> Outcome {
    for entry in &mut overview.arbiters {
        if let audit::Outcome::Audited(audited) = &mut entry.outcome {
            audited.report.advise(&command_line(&audited.subject, question));
        }
    }
    let overview = &overview;
    let text = || {
        if has_lines {
            overview::lines(overview, question, session)
        } else {
            overview::channels(overview, question, session)
        }
    };
    let present = || session.present(overview.status(), overview, text);
    session.present_with_files(present, || {
        // The files have room for one circuit.
        let audited = overview
            .arbiters
            .iter()
            .filter_map(|it| if let audit::Outcome::Audited(it) = &it.outcome { Some(it) } else { None });
        if let Some(worst) = audited.min_by_key(|audited| audited.report.findings.len() == audited.report.allowed.len())
        {
            write_runs(args, &Wording::new(&worst.report, question, true), &worst.subject, session)?;
        }
        let page = || overview::page(overview, question, |audited| command_line(&audited.subject, question));
        args.html.iter().try_for_each(|file| file.write(|out| out.write_all(page().as_bytes())))
    })
}

fn write_runs(args: &Args, wording: &Wording, subject: &Subject, session: &Session) -> Result<(), Diagnostic> {
    let runs: Vec<_> = wording.runs().into_iter().map(|run| (run.shows.name(), &run.trace)).collect();
    let (report, mut tested, mut tests) = (wording.report, Vec::new(), Vec::new());
    let counts = |run: &&audit::Run| report.findings.contains(&run.shows) && !report.allowed.contains(&run.shows);
    for run in report.main_runs().filter(counts).filter(|_| args.files.has_testbench() && subject.has_pins()) {
        match regression::test(report, wording.question, run) {
            Some(test) => {
                tested.push((run.shows.name(), &run.trace));
                tests.push(test);
            }
            None => session
                .tell(&format!("the regression test leaves out `{}`, which no short run settles\n", run.shows.name())),
        }
    }
    let findings = (!tests.is_empty()).then_some(((subject, &tested[..]), &report.bus, &tests[..]));
    args.files.write_with(&[(subject, &runs)], findings, session)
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
    let Args { request, grant, last, hold, target, sink, .. } = args;
    let [request, grant, last, hold, target, sink] = [request, grant, last, hold, target, sink].map(Option::clone);
    let (assume, shared) = (args.assume.clone(), loading.circuit.wiring.shared.clone());
    let bus = BusFlags { request, grant, last, hold, target, sink, assume, shared, channel: 0 };
    loading.circuit.wiring.purpose = Purpose::Arbiter(bus.clone());
    loading.circuit.verilog.instance.clone_from(&args.instance);
    let question = Question {
        bus,
        comparison: Comparison { weights: args.shares.clone(), has_only_full_sets: args.sets == "full" },
        work: None,
        load: args.traffic.clone(),
        under: args.under.clone(),
        simulation: args.simulate.simulation(),
        allow: args.allow.clone(),
        max_wait: args.max_wait,
        max_overtakes: args.max_overtakes,
        engine: args.search.engine,
        curve: args.html.is_some(),
    };
    if args.all {
        let overview = Overview::of_design(&loading, &args.model.files, &question, session)?;
        return present_several(args, overview, &question, true, session);
    }
    if args.sweep.is_asked_for() {
        let question = Question { curve: false, ..question };
        return args.sweep.run((&loading, &args.model), args.html.as_ref(), session, |subject, context| {
            warn_of_unchecked(subject, &loading, context);
            audit::require_one_channel(subject)?;
            audit::answer(subject, &question, context).map(|report| sweep::row(advised(report, subject, &question)))
        });
    }
    let subject = loading.load(&args.model.files, session)?.announced(session);
    warn_of_unchecked(&subject, &loading, session);
    if args.safety.is_asked_for() {
        return args.safety.write(&safety::of_audit(&subject, &question, session)?, session);
    }
    if !subject.channels().is_empty() {
        let mut overview = Overview::default();
        overview.add(&[], subject, &question, session);
        return present_several(args, overview, &question, false, session);
    }
    let (subject, interim) = (Arc::new(subject), Arc::new(Interim::default()));
    let kept = (subject.clone(), question.clone(), interim.clone());
    session.if_overrun(move |reason, session| {
        let (subject, question, interim) = kept;
        let report = advised(audit::abandon(&subject, &question, &interim, reason, session)?, &subject, &question);
        let wording = Wording::new(&report, &question, subject.has_pins());
        Some(session.present(report.status(), &report, || text::text(&wording, &subject, session)))
    });
    let report = advised(audit::answer_keeping(&subject, &question, session, &interim)?, &subject, &question);
    let wording = Wording::new(&report, &question, subject.has_pins());
    let present = || session.present(report.status(), &report, || text::text(&wording, &subject, session));
    session.present_with_files(present, || {
        write_runs(args, &wording, &subject, session)?;
        let page = || page::page(&wording, &command_line(&subject, &question));
        args.html.iter().try_for_each(|file| file.write(|out| out.write_all(page().as_bytes())))
    })
}

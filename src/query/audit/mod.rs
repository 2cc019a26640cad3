//! Who starves, how long does each port wait, and what share does it get?

mod advice;
mod answers;
mod contest;
mod dead_ends;
mod doubts;
mod load;
mod overview;
mod ports;
mod renamers;
mod report;
mod runs;
mod wires;

use std::borrow::Cow;
use std::time::Duration;

use self::answers::Audit;
pub use self::contest::Gathered;
pub use self::overview::{Audited, Entry, Outcome, Overview, require_one_channel};
pub use self::report::{
    Choice, Finding, IfHeld, IfTaken, LeftOut, PortReport, Report, Run, Stall, TiedInput, Undecided,
};
use super::measure::Simulation;
use super::{Context, Engine, GroupSummary, Interim, Subject, vacuity};
use crate::audit::{Arbiter, Arrivals, Comparison, Part, Shown, part};
use crate::budget::Budget;
use crate::circuit::bus::BusFlags;
use crate::diagnostic::Diagnostic;
use crate::gates::{Bus, Circuit, Lit};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::Bound;
use crate::model::Structure;
use crate::number::Rational;
use crate::symmetry::{Notion, Start, Study};

const ASSUMPTIONS_WORK: u64 = 1 << 24;
/// The group is looked for only within these sizes.
const GROUP_BRANCHES: usize = 1 << 13;
const GROUP_PROCESSES: usize = 16;
const GROUP_INPUTS: usize = 24;
/// An audit that is ended from outside replays its runs within this time, and this share of the memory.
const LAST_WORDS: Duration = Duration::from_secs(1);
const LAST_MEMORY_DIVISOR: usize = 8;

#[derive(Clone, Default)]
pub struct Question {
    /// For a model. A circuit's ports are settled when it is loaded.
    pub bus: BusFlags,
    pub comparison: Comparison,
    /// Above 0 and at most 1.
    pub load: Option<Rational>,
    /// In place of that, the name of a load of the model or the specification.
    pub under: Option<String>,
    /// Estimates, in place of the values under either.
    pub simulation: Option<Simulation>,
    pub allow: Vec<Finding>,
    pub max_wait: Option<u64>,
    pub max_overtakes: Option<u64>,
    pub engine: Engine,
    /// Whether to find the mean wait at a range of loads.
    pub curve: bool,
    /// What each method may spend, if there is a bound on that.
    pub work: Option<u64>,
}

pub(super) fn arbiter<'s>(
    subject: &'s Subject,
    circuit: Option<&'s Circuit>,
    question: &Question,
    limits: &Limits,
) -> Result<Arbiter<'s>, Stop> {
    let machine = subject.machine();
    let (bus, symmetries) = match subject.program() {
        Some(program) => ports::declared(machine, &question.bus, &Structure::of(&program.model).group(), limits)?,
        None => (subject.bus().expect("it was read as an arbiter").clone(), Vec::new()),
    };
    let (weights, ports) = (question.comparison.weights.len(), bus.ports.len());
    if ![0, ports].contains(&weights) {
        let message = format!("`--shares` needs a weight for each of the {ports} ports, and has {weights}");
        return Err(Diagnostic::error("E1309", message).into());
    }
    // What a circuit's gates do not assume already reads a coin, and their constraint cannot.
    let circuit = circuit.filter(|_| bus.assumption == Lit::TRUE);
    let (has_assumptions, unknowns) = (subject.has_assumptions(), subject.unknown_signals());
    let mut arbiter = Arbiter {
        machine,
        circuit,
        program: subject.program(),
        has_assumptions,
        unknowns,
        bus,
        dead_ends: Default::default(),
        symmetries,
    };
    arbiter.bus.assumes_no_draw =
        arbiter.assumes_no_draw(&mut Budget::new("the assumptions", ASSUMPTIONS_WORK, limits));
    Ok(arbiter)
}

/// A subject's circuit with the assumptions of its specification among the gates, if they are easy to turn into gates.
struct Gated<'s> {
    subject: &'s Subject,
    circuit: Option<Cow<'s, Circuit>>,
}

impl<'s> Gated<'s> {
    fn new(subject: &'s Subject, limits: &Limits) -> Gated<'s> {
        let budget = &mut Budget::new("the assumptions", ASSUMPTIONS_WORK, limits);
        let gates = subject.gates_with_assumptions(budget).ok().flatten();
        let circuit = gates.and_then(|gates| match gates {
            Cow::Borrowed(_) => subject.gates().map(Cow::Borrowed),
            Cow::Owned(gates) => Some(Cow::Owned(Circuit::from_gates(gates))),
        });
        Gated { subject, circuit }
    }

    fn arbiter(&self, question: &Question, limits: &Limits) -> Result<Arbiter<'_>, Stop> {
        arbiter(self.subject, self.circuit.as_deref(), question, limits)
    }
}

/// The parts that have no answer, each once.
#[derive(Default)]
struct Gaps(Vec<Undecided>);

impl Gaps {
    fn decided<T>(&mut self, part: &'static str, answer: Part<T>) -> Option<T> {
        if let Err(limit) = &answer
            && self.0.iter().all(|gap| gap.part != part)
        {
            let reason = match limit {
                Limit::Branches => "there are too many states to list".to_owned(),
                other => other.to_string(),
            };
            self.0.push(Undecided { part, reason, could_fail: true });
        }
        answer.ok()
    }

    fn value<T>(&mut self, part: &'static str, answer: Part<Shown<T>>) -> Option<T> {
        self.decided(part, answer).map(|shown| shown.value)
    }
}

/// The largest group from a steady start, if it is cheap to find.
fn steady_group(subject: &Subject, study: &mut Study) -> Result<Option<GroupSummary>, Stop> {
    if subject.has_doubtful_input()
        || vacuity::doubt_of_likeness(subject).is_some()
        || subject.gates().is_some_and(|circuit| circuit.gates().netlist.inputs.len() > GROUP_INPUTS)
        || !(2..=GROUP_PROCESSES).contains(&subject.alphabet().processes)
        || study.is_costly
        || !study.explorer.finish_if_small(GROUP_BRANCHES)?
    {
        return Ok(None);
    }
    study.start(Start::Steady)?;
    Ok(study.largest_group_if_quick(Notion::Exact, None).map(|(group, _)| GroupSummary::of(&group)))
}

impl Question {
    fn finds(&self, finding: Finding, report: &Report) -> bool {
        let any_port = |test: &dyn Fn(&PortReport) -> bool| report.ports.iter().any(test);
        let passes = |count, most: Option<u64>| most.is_some_and(|most| count > Some(Bound::Finite(most)));
        match finding {
            Finding::Starvation => any_port(&|port| port.starves == Some(true)),
            Finding::Stuck => any_port(&|port| port.stuck == Some(true)),
            Finding::Blocked => any_port(&|port| port.blocked == Some(true)),
            Finding::Multiple => report.most_at_once > Some(1) && report.bus.sinks.is_empty(),
            Finding::Unequal | Finding::Biased | Finding::Unbalanced | Finding::Interrupted => {
                report.runs.iter().any(|run| run.shows == finding)
            }
            Finding::Wait => any_port(&|port| passes(port.wait, self.max_wait)),
            Finding::Overtakes => any_port(&|port| passes(port.overtakes, self.max_overtakes)),
        }
    }

    /// Gives the report its findings, and keeps only the advice that can hide none of them.
    fn conclude(&self, report: &mut Report) {
        report.findings = Finding::ALL.into_iter().filter(|&finding| self.finds(finding, report)).collect();
        report.allowed = report.findings.iter().copied().filter(|finding| self.allow.contains(finding)).collect();
        // A tie is advice only where all that it can take away is a stall.
        let is_hidden = |finding: &Finding| *finding != Finding::Wait && !report.allowed.contains(finding);
        if let Some(stall) = report.stall.take_if(|_| report.findings.iter().any(is_hidden)) {
            report.depends_on = stall.ties.into_iter().map(|tie| tie.input).collect();
        }
        let stalling =
            report.stall.iter().flat_map(|stall| &stall.ties).map(|tie| &tie.input).chain(&report.depends_on);
        let endless =
            report.runs.iter_mut().filter(|run| run.trace.repeats_from.is_some() && run.shows != Finding::Unequal);
        endless.filter(|run| run.port.is_some()).for_each(|run| run.cause.extend(stalling.clone().cloned()));
    }

    /// Whether the answer to this part could be a finding that is not allowed.
    fn could_fail(&self, part: &str, bus: &Bus, may_be_biased: bool) -> bool {
        let finding = match part {
            "wait" => self.max_wait.map(|_| Finding::Wait),
            "overtakes" => self.max_overtakes.map(|_| Finding::Overtakes),
            "starves" => Some(Finding::Starvation),
            "most_at_once" => bus.sinks.is_empty().then_some(Finding::Multiple),
            "skew" => Some(Finding::Unequal),
            "mean_wait" => may_be_biased.then_some(Finding::Biased),
            "assumptions" => return true,
            _ => Finding::ALL.into_iter().find(|finding| finding.name() == part),
        };
        finding.is_some_and(|finding| !self.allow.contains(&finding))
    }
}

/// Where the answers come from.
enum Source<'i> {
    /// It keeps them here as they come.
    Search(&'i Interim<Gathered>),
    /// A search that was ended at this limit. Nothing is left for explaining them.
    Abandoned(Box<Gathered>, Limit),
    /// A search that needs no explanation, perhaps with other ports.
    Trial(Option<Box<Bus>>),
}

pub fn answer(subject: &Subject, question: &Question, context: &Context) -> Result<Report, Stop> {
    answer_keeping(subject, question, context, &Interim::default())
}

/// As [`answer`]. The `interim` has each part as soon as it is found.
pub fn answer_keeping(
    subject: &Subject,
    question: &Question,
    context: &Context,
    interim: &Interim<Gathered>,
) -> Result<Report, Stop> {
    report(subject, question, Source::Search(interim), context)
}

/// What there is, with this reason for the parts that have no answer yet, or no run that is quick to replay.
pub fn abandon(
    subject: &Subject,
    question: &Question,
    interim: &Interim<Gathered>,
    reason: &str,
    context: &Context,
) -> Option<Report> {
    let source = Source::Abandoned(interim.take()?.into(), Limit::Other(reason.to_owned()));
    let context = context.with_limits(Limits { timeout: Some(LAST_WORDS), ..context.limits.for_replay() });
    let mut report = report(subject, question, source, &context).ok()?;
    let own = [Limit::Time(LAST_WORDS), Limit::Memory(context.limits.max_memory / LAST_MEMORY_DIVISOR)];
    let is_own = |gap: &&mut Undecided| own.iter().any(|limit| gap.reason == limit.to_string());
    report.undecided.iter_mut().filter(is_own).for_each(|gap| gap.reason = reason.to_owned());
    Some(report)
}

fn report(subject: &Subject, question: &Question, source: Source, context: &Context) -> Result<Report, Stop> {
    let limits = &context.limits;
    let gated = Gated::new(subject, limits);
    let mut arbiter = gated.arbiter(question, limits)?;
    // Waits take every value that is unknown, and shares need them at rest. If that is not known to be the same, only
    // the shares are undecided.
    let (at_rest, doubt_of_rest) = match part(subject.for_rates(limits))? {
        Ok(at_rest) => (at_rest, None),
        Err(limit) => (None, Some(limit)),
    };
    let rated = at_rest.as_ref().unwrap_or(subject);
    let gated_at_rest = at_rest.as_ref().map(|at_rest| Gated::new(at_rest, limits));
    let mut drawn = match &gated_at_rest {
        Some(gated) => gated.arbiter(question, limits)?,
        None => arbiter.clone(),
    };
    if let Source::Trial(Some(bus)) = &source {
        (arbiter.bus, drawn.bus, arbiter.symmetries, drawn.symmetries) =
            (*bus.clone(), *bus.clone(), Vec::new(), Vec::new());
    }
    let study = matches!(source, Source::Search(_)).then(|| rated.study(context)).transpose()?;
    let errors_excluded = study.as_ref().map_or_else(|| !subject.observed().may_fail(), Study::errors_excluded);
    let observer = question.under.as_ref().map(|name| load::observer(rated, name)).transpose()?;
    let under = question.under.as_ref().zip(observer.as_ref());
    let under = under.map(|(name, observer)| load::under(rated, name, &drawn, observer)).transpose()?;
    let arrivals = under.as_ref().map(Arrivals::Under).or(question.load.as_ref().map(Arrivals::Coins));
    let mut audit =
        Audit { subject, rated, question, arbiter, drawn, doubt_of_rest, arrivals, errors_excluded, limits };

    let mut report = match source {
        Source::Search(interim) => audit.search(interim).and_then(|results| audit.confirm(results, None)),
        Source::Trial(_) => audit.search(&Interim::default()).and_then(|results| audit.confirm(results, None)),
        Source::Abandoned(gathered, limit) => audit.confirm(gathered.results(&audit.arbiter, &limit), Some(&limit)),
    }?;
    match study {
        Some(study) => explain(&mut report, &audit, study, context)?,
        None => question.conclude(&mut report),
    }
    Ok(report)
}

/// Concludes the report, with what explains its answers and changes none.
fn explain(report: &mut Report, audit: &Audit, mut study: Study, context: &Context) -> Result<(), Stop> {
    let Audit { subject, question, arbiter, .. } = audit;
    let tying = advice::Tying { subject, arbiter, question, limits: &context.limits };
    // No tie bounds the length of a transaction.
    if !arbiter.bus.has_transactions() && report.ports.iter().any(|port| port.wait == Some(Bound::Unbounded)) {
        report.stall = tying.stall()?;
    }
    let is_decided = report.ports.iter().all(|port| port.starves.is_some());
    if report.stall.is_none() && is_decided && question.finds(Finding::Starvation, report) {
        report.depends_on = tying.causes()?;
    }
    if audit.doubt_of_rest.is_none() {
        if question.curve {
            report.curve = load::curve(&audit.drawn, &context.limits)?;
        }
        // A renaming of the ports would leave the outputs of a switch alone.
        if !arbiter.bus.has_targets() && arbiter.bus.sinks.len() < 2 {
            report.group = part(steady_group(audit.rated, &mut study))?.ok().flatten();
        }
    }
    report.errors_excluded = study.errors_excluded();
    question.conclude(report);
    report.if_held = advice::hold(subject, report, question, context);
    report.if_taken = advice::take(subject, report, question, context);
    Ok(())
}

//! `ptxc verify`.

use std::path::PathBuf;

use indicatif::HumanCount;
use serde_json::{Value, json};

use super::session::{Exit, Failure, Outcome, Report, Session, Tone};
use super::subject::{ModelArgs, Subject};
use super::text::{counted, group_title, table};
use super::verify_run::Refutation;
use super::{files, for_all};
use crate::diagnostic::{Diagnostic, closest};
use crate::formats::vcd;
use crate::limits::Limits;
use crate::model::{Claim, Define, Model, Property};
use crate::query::GroupSummary;
use crate::verify::{self, Extent, Family, Finding, LeastBound, Reduction, Verdict, weak};

/// Whether the `assume`s can be met for ever is looked into for this many states, or as many as a property took.
const LEAST_STATES_FOR_SINK: u64 = 10_000;

const EXAMPLES: &str = "\
Examples:
  ptxc verify arbiter.ptx                       Check every property
  ptxc verify arbiter.ptx -D K=8 --property served
  ptxc verify arbiter.ptx --vcd failure.vcd     Save the counterexamples as waveforms
  ptxc verify lock.ptx --for-all K              Check for every number of processes

Exit status: 1 if any property fails, else 3 if any is undecided, else 0.";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Reduce {
    /// Whatever helps
    Auto,
    /// Check every case, on every state
    None,
    /// Check one case and one state of each orbit
    Symmetry,
    /// Also prune invariants where processes differ by their ids
    Weak,
}

/// Check a model's properties, using its symmetry to check less
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Check only this property; may be repeated
    #[arg(long, value_name = "NAME")]
    property: Vec<String>,
    /// How to save work; verdicts do not depend on it
    #[arg(long, value_enum, value_name = "HOW", default_value_t = Reduce::Auto)]
    reduce: Reduce,
    /// Check for every value 1, 2, 3, ... of this constant
    #[arg(long, value_name = "K")]
    for_all: Option<String>,
    /// Write the counterexamples as waveforms
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
}

impl Args {
    fn reduction(&self) -> Reduction {
        if self.reduce == Reduce::None { Reduction::None } else { Reduction::Symmetry }
    }

    fn family<'a>(&'a self, model: &'a Model) -> Result<Option<Family<'a>>, Diagnostic> {
        let Some(constant) = &self.for_all else { return Ok(None) };
        Ok(Some(Family { reduction: self.reduction(), ..for_all::family(model, &self.model.load.defines, constant)? }))
    }

    fn check<'m>(&self, model: &'m Model, property: &'m Property, limits: &Limits) -> Result<Checked<'m>, Failure> {
        if let Some(family) = self.family(model)? {
            let position = model.properties.iter().take_while(|earlier| earlier.name != property.name).count();
            let (finding, extent) = family.check(position, limits)?;
            let define = extent.holds_below.map(|value| family.define(value));
            return Ok(Checked { property, finding, extent: Some(extent), define });
        }
        let finding = match self.reduce {
            Reduce::Auto => weak::check_if_it_helps(model, property, limits),
            Reduce::Weak => weak::check(model, property, limits),
            Reduce::None | Reduce::Symmetry => verify::check_property(model, property, self.reduction(), limits),
        };
        Ok(Checked { property, finding: finding?, extent: None, define: None })
    }

    /// In text order.
    fn properties<'m>(&self, model: &'m Model) -> Result<Vec<&'m Property>, Diagnostic> {
        let names: Vec<&str> = model.properties.iter().map(|property| property.name.as_str()).collect();
        if let Some(unknown) = self.property.iter().find(|name| !names.contains(&name.as_str())) {
            let error = Diagnostic::error("E1003", format!("`{}` has no property `{unknown}`", model.name));
            return Err(match closest(unknown, names.iter().copied()) {
                Some(near) => error.help(format!("did you mean `{near}`?")),
                None if names.is_empty() => error.note("it has none at all"),
                None => error.note(format!("its properties are {}", names.join(", "))),
            });
        }
        let is_wanted = |property: &&Property| self.property.is_empty() || self.property.contains(&property.name);
        Ok(model.properties.iter().filter(is_wanted).collect())
    }
}

struct Checked<'m> {
    property: &'m Property,
    finding: Finding,
    /// Under `--for-all`: the values covered, and the one that a counterexample is for.
    extent: Option<Extent>,
    define: Option<Define>,
}

impl Checked<'_> {
    fn verdict(&self) -> (&'static str, Tone) {
        match self.finding.verdict {
            Verdict::Holds => ("holds", Tone::Good),
            Verdict::Fails(_) => ("fails", Tone::Bad),
            Verdict::Undecided(_) => ("undecided", Tone::Unsure),
        }
    }

    fn refutation<'a>(&'a self, model: &'a Model) -> Option<Refutation<'a>> {
        let Verdict::Fails(counterexample) = &self.finding.verdict else { return None };
        Some(Refutation { model, property: self.property, counterexample, define: self.define.as_ref() })
    }

    fn work(&self) -> String {
        let finding = &self.finding;
        let mut work = counted(finding.states as usize, "state");
        if !self.property.binders.binders.is_empty() {
            work = format!(
                "{}, {} checked; {work}",
                counted(finding.cases as usize, "case"),
                HumanCount(finding.cases_checked)
            );
        }
        finding
            .group
            .iter()
            .fold(work, |work, group| format!("{work}; by symmetry under {}", group_title(&GroupSummary::of(group))))
    }

    fn row(&self, session: &Session) -> Vec<String> {
        let ((verdict, tone), mut lines) = (self.verdict(), vec![self.work()]);
        if self.extent.is_some() {
            let first_failure = self.define.iter().filter(|_| matches!(self.finding.verdict, Verdict::Fails(_)));
            lines = first_failure.map(|it| format!("first for {} = {}", it.name, it.value)).collect();
        }
        lines.extend(self.finding.least_bound.map(|bound| match bound {
            LeastBound::Steps(steps) => format!("the least bound that holds is {steps}"),
            LeastBound::Unbounded => "no bound holds".to_owned(),
        }));
        lines.extend(self.finding.notes.iter().cloned());
        if let Verdict::Undecided(limit) = &self.finding.verdict {
            lines.push(limit.to_string());
        }
        vec![session.paint(tone, verdict), session.paint(Tone::Strong, &self.property.name), lines.join("\n")]
    }

    fn json(&self, model: &Model) -> Value {
        let finding = &self.finding;
        let mut json = json!({
            "name": self.property.name,
            "verdict": self.verdict().0,
            "cases": finding.cases,
            "cases_checked": finding.cases_checked,
            "states": finding.states,
            "method": finding.method,
            "group": finding.group.as_ref().map(GroupSummary::of),
            "notes": finding.notes,
        });
        if let Some(bound) = finding.least_bound {
            json["least_bound"] = if let LeastBound::Steps(steps) = bound { steps.into() } else { Value::Null };
        }
        finding.pruned.inspect(|&pruned| json["pruned"] = pruned.into());
        if let Some(Extent { first, holds_below }) = self.extent {
            (json["from"], json["holds_below"]) = (first.into(), holds_below.into());
            if let Verdict::Fails(counterexample) = &finding.verdict {
                (json["fails_at"], json["processes"]) = (holds_below.into(), counterexample.processes.into());
            }
        }
        if let Verdict::Undecided(limit) = &finding.verdict {
            json["reason"] = limit.to_string().into();
        }
        self.refutation(model).inspect(|refutation| refutation.add_json(&mut json));
        json
    }
}

fn warn_of_empty_success(args: &Args, model: &Model, checked: &[Checked], session: &Session) -> Result<(), Failure> {
    if checked.is_empty() {
        let warning = Diagnostic::warning("W1004", "there is nothing to verify")
            .at(model.name_span, "this model has no property")
            .help("add one, such as `property served for i in proc: req[i] leadsto grant[i];`");
        session.warn(warning.in_source(&model.source));
    }
    let successes = checked.iter().filter(|checked| {
        matches!(checked.finding.verdict, Verdict::Holds) && !matches!(checked.property.claim, Claim::Reachable(_))
    });
    if let Some(states) = successes.map(|checked| checked.finding.states.max(LEAST_STATES_FOR_SINK)).max() {
        let warning = verify::sink_warning(model, args.reduction(), states as usize, &session.limits)?;
        warning.into_iter().for_each(|warning| session.warn(warning));
    }
    Ok(())
}

fn write_vcd(args: &Args, refutations: &[Refutation], session: &Session) -> Result<(), Diagnostic> {
    let Some(path) = &args.vcd else { return Ok(()) };
    let runs: Vec<_> = refutations.iter().filter_map(Refutation::waveform).collect();
    if runs.is_empty() {
        session.tell(&format!("there is no run to show, so {} was not written\n", path.display()));
        return Ok(());
    }
    files::write_whole(path, |out| vcd::write(out, &runs))
}

fn text(
    args: &Args,
    subject: &Subject,
    model: &Model,
    checked: &[Checked],
    errors_excluded: bool,
    session: &Session,
) -> String {
    let mut text = match &args.for_all {
        Some(constant) => format!("{} for every {constant}\n", subject.name),
        None => format!("{} with {}\n", subject.name, counted(model.process_count, "process")),
    };
    text += &table(&checked.iter().map(|checked| checked.row(session)).collect::<Vec<_>>());
    for refutation in checked.iter().filter_map(|checked| checked.refutation(model)) {
        text += &refutation.text(subject, session);
    }
    if !errors_excluded && args.for_all.is_none() {
        text += "\nNot every state was explored, so run-time errors are not ruled out; `ptxc build` finds them all.\n";
    }
    text
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let subject = args.model.load(session)?;
    let Some(program) = subject.program() else {
        let error = Diagnostic::error("E1004", format!("`{}` is a circuit, which has no properties", subject.name));
        return Err(error.help("`verify` reads a .ptx model; `check` and `group` read circuits").into());
    };
    let model = &*program.model;
    let properties = args.properties(model)?;
    let mut errors_excluded = match subject.study(session).map_err(Failure::from) {
        // What holds for this one value says nothing of the others.
        _ if args.family(model)?.is_some() => false,
        Ok(study) => {
            subject.warn_if_explored(&study, session);
            study.errors_excluded()
        }
        // Each property then says for itself that it is undecided.
        Err(Failure::Limit(_)) => !program.may_fail,
        Err(errors) => return Err(errors),
    };
    let mut checked = Vec::new();
    for property in properties {
        let result = args.check(model, property, &session.limits)?;
        result.finding.warnings.iter().for_each(|warning| session.warn(warning.clone()));
        errors_excluded |= result.finding.saw_every_step;
        checked.push(result);
    }
    warn_of_empty_success(args, model, &checked, session)?;
    let refutations: Vec<_> = checked.iter().filter_map(|checked| checked.refutation(model)).collect();
    write_vcd(args, &refutations, session)?;
    let exit = if !refutations.is_empty() {
        Exit::Fails
    } else if checked.iter().all(|checked| matches!(checked.finding.verdict, Verdict::Holds)) {
        Exit::Holds
    } else {
        Exit::Undecided
    };
    if !session.json {
        return Ok(Report {
            exit,
            text: text(args, &subject, model, &checked, errors_excluded, session),
            json: Value::Null,
        });
    }
    let mut json = json!({
        "model": subject.name,
        "processes": model.process_count,
        "errors_excluded": errors_excluded,
        "properties": checked.iter().map(|checked| checked.json(model)).collect::<Value>(),
    });
    if let Some(constant) = &args.for_all {
        (json["for_all"], json["processes"]) = (constant.as_str().into(), Value::Null);
    }
    Ok(Report { exit, text: String::new(), json })
}

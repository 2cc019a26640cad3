//! `ptxc check`.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use super::for_all;
use super::gap::Measured;
use super::question::{QuestionArgs, Start, compared, errors_text, group_json, method_name, proof_text};
use super::recheck::{Certified, attach_certificate};
use super::session::{Exit, Failure, Outcome, Report, Session, Tone};
use super::subject::{ModelArgs, Subject};
use super::text::{counted, group_title, table};
use super::witness::Shown;
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::limits::{Limits, Stop};
use crate::number::Rational;
use crate::symmetry::{Answer, Notion, Study, Witness};

/// After a failure the largest group is stated if branches × processes × witness steps is at most this.
const CHEAP_GROUP_WORK: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asked {
    One(Notion),
    Approx,
    All,
}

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
  ptxc check arbiter.v --start uniform")]
pub struct Args {
    /// The renamings: Sk (all), Ak (even), Ck (rotations), Dk (and reflections), or generators like '(1 2), (3 4)'
    #[arg(long, value_name = "G", default_value = "Sk")]
    group: String,
    /// What must not change
    #[arg(long, value_name = "N", default_value = "exact", value_parser = notion_parser())]
    notion: Asked,
    /// For `--notion approx`: the largest difference in probability that is accepted
    #[arg(long, value_name = "E", required_if_eq("notion", "approx"), allow_hyphen_values = true)]
    epsilon: Option<Rational>,
    #[command(flatten)]
    question: QuestionArgs,
    /// Write a proof or a witness that `ptxc recheck` can confirm; implies --explore
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// Ask for every value 1, 2, 3, ... of this constant
    #[arg(long, value_name = "K", conflicts_with_all = ["certificate", "explore"])]
    for_all: Option<String>,
    /// Write the witness, if there is one, as a waveform
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArgs,
}

/// An answer, or the reason why there is none.
type Verdict = Result<Answer, String>;

struct Check<'a> {
    args: &'a Args,
    subject: &'a Subject,
    group: Group,
    session: &'a Session,
}

fn exit(verdict: &Verdict) -> Exit {
    match verdict {
        Ok(Answer::Alike(_)) => Exit::Holds,
        Ok(Answer::Different(_)) => Exit::Fails,
        Err(_) => Exit::Undecided,
    }
}

fn verdict_word(exit: Exit) -> (&'static str, Tone) {
    match exit {
        Exit::Holds => ("symmetric", Tone::Good),
        Exit::Fails => ("asymmetric", Tone::Bad),
        _ => ("undecided", Tone::Unsure),
    }
}

impl Check<'_> {
    fn decide(&self, study: &mut Study, notion: Notion) -> Result<Verdict, Failure> {
        match study.check(self.group.generators(), notion, self.args.question.depth) {
            Ok(answer) => Ok(Ok(answer)),
            Err(Stop::Limit(limit)) => Ok(Err(self.session.explain(&limit))),
            Err(Stop::Error(error)) => Err(error.into()),
        }
    }

    fn shown<'w>(&'w self, witness: &'w Witness) -> Shown<'w> {
        let permutation = Some(&self.group.generators()[witness.renaming]);
        Shown { witness, subjects: [self.subject; 2], permutation, question: &self.args.question }
    }

    fn painted(&self, exit: Exit) -> String {
        let (word, tone) = verdict_word(exit);
        self.session.paint(tone, word)
    }

    /// What was asked, as JSON.
    fn heading(&self, notion: &str) -> Value {
        json!({
            "model": self.subject.name,
            "processes": self.group.degree(),
            "notion": notion,
            "group": group_json(&self.group),
            "depth": self.args.question.depth,
            "epsilon": self.args.epsilon.as_ref().map(ToString::to_string),
            "start": self.args.question.start_name(),
        })
    }

    fn add_verdict(&self, mut json: Value, verdict: &Verdict) -> Value {
        json["verdict"] = verdict_word(exit(verdict)).0.into();
        json["error_bound"] = "0".into();
        match verdict {
            Ok(Answer::Alike(proof)) => {
                json["error_bound"] = proof.doubt.bound().to_string().into();
                json["method"] = method_name(proof.method).into();
            }
            Ok(Answer::Different(witness)) => {
                json["method"] = "witness".into();
                json["witness"] = self.shown(witness).json();
            }
            Err(reason) => {
                json["method"] = "none".into();
                json["reason"] = reason.as_str().into();
            }
        }
        json
    }

    fn subject_line(&self) -> String {
        let (name, processes) = (&self.subject.name, counted(self.group.degree(), "process"));
        format!("{name} with {processes}, under {}{}", group_title(&self.group), self.args.question.scope())
    }

    /// What does hold, or how to find out.
    fn advice(&self, study: &mut Study, notion: Notion, witness: &Witness) -> String {
        let question = &self.args.question;
        let mut same = question.arguments();
        same.extend(
            (notion != Notion::Exact).then(|| ["--notion".to_owned(), notion.name().to_owned()]).into_iter().flatten(),
        );
        let same: Vec<&str> = same.iter().map(String::as_str).collect();
        let command = self.subject.command_line("group", &same);
        let work = study.explorer.transducer().branch_count().saturating_mul(self.group.degree() * witness.steps());
        let cheap = study.explorer.is_complete() && work <= CHEAP_GROUP_WORK && !self.session.json;
        let mut text = match cheap.then(|| study.largest_group_if_quick(notion, question.depth)).flatten() {
            Some(group) if group.generators().is_empty() => {
                format!("\nNo renaming at all preserves it, as `{command}` shows.\n")
            }
            Some(group) => format!(
                "\nIts largest symmetry group is {}, as `{command}` shows.\n{}\n",
                group_title(&group),
                group.describe()
            ),
            None => format!("\nFor the renamings that do preserve it:\n  {command}\n"),
        };
        if self.subject.program().is_none() && question.start == Start::Initial {
            let command = self.subject.command_line("group", &[&same[..], &["--start", "uniform"]].concat());
            text += &format!(
                "\nMost circuits favour a port just after reset. To ask about the design itself:\n  {command}\n"
            );
        }
        text
    }

    fn one(&self, study: &mut Study, notion: Notion) -> Outcome {
        let verdict = self.decide(study, notion)?;
        let mut text = format!("{}: {}\n", self.painted(exit(&verdict)), self.subject_line());
        text += &format!("Notion `{}`: {}.\n", notion.name(), compared(notion));
        match &verdict {
            Ok(Answer::Alike(proof)) => text += &(proof_text(*proof, &[study]) + errors_text(&[study])),
            Ok(Answer::Different(witness)) => {
                let shown = self.shown(witness);
                self.args.vcd.iter().try_for_each(|path| shown.write_vcd(path))?;
                text += &shown.text(self.session);
                text += &self.advice(study, notion, witness);
                text += errors_text(&[study]);
            }
            Err(reason) => text += &format!("No answer, because {reason}.\n"),
        }
        Ok(Report { exit: exit(&verdict), text, json: self.add_verdict(self.heading(notion.name()), &verdict) })
    }

    fn approx(&self, study: &mut Study, epsilon: &Rational) -> Outcome {
        let measured =
            Measured::new(study, self.subject, &self.group, &self.args.question, Some(epsilon), self.session)?;
        let mut json = self.heading("approx");
        json["verdict"] = Value::Null;
        let (exit, text) = measured.verdict(epsilon, study, &mut json);
        json["verdict"] = verdict_word(exit).0.into();
        if let (Exit::Fails, Some(path), Some(shown)) = (exit, &self.args.vcd, measured.shown()) {
            shown.write_vcd(path)?;
        }
        Ok(Report { exit, text: format!("{}: {}\n{text}", self.painted(exit), self.subject_line()), json })
    }

    fn all(&self, study: &mut Study) -> Outcome {
        let mut verdicts: Vec<Verdict> = Vec::new();
        for notion in Notion::ALL {
            // `exact` implies the others, and `parikh` implies `expected`.
            let stronger = &verdicts[..if notion == Notion::Qualitative { 1 } else { verdicts.len() }];
            let implied = stronger.iter().find(|verdict| exit(verdict) == Exit::Holds).cloned();
            verdicts.push(implied.map_or_else(|| self.decide(study, notion), Ok)?);
        }
        let mut rows =
            vec![["notion", "verdict", "because"].map(|heading| self.session.paint(Tone::Faint, heading)).to_vec()];
        let mut results = Vec::new();
        for (notion, verdict) in Notion::ALL.into_iter().zip(&verdicts) {
            let because = match verdict {
                Ok(Answer::Alike(proof)) => format!("proof: {}", method_name(proof.method)),
                Ok(Answer::Different(witness)) => {
                    let (left, right) = (witness.left.value(), witness.right.value());
                    format!("witness of {}: {left} against {right}", counted(witness.steps(), "step"))
                }
                Err(reason) => reason.clone(),
            };
            rows.push(vec![notion.name().to_owned(), self.painted(exit(verdict)), because]);
            results.push(self.add_verdict(json!({ "notion": notion.name() }), verdict));
        }
        let worst = [Exit::Fails, Exit::Undecided]
            .into_iter()
            .find_map(|bad| verdicts.iter().find(|verdict| exit(verdict) == bad));
        let worst = worst.unwrap_or(&verdicts[0]);
        let mut text = format!("{}\n\n{}", self.subject_line(), table(&rows));
        if let Ok(Answer::Different(witness)) = worst {
            self.args.vcd.iter().try_for_each(|path| self.shown(witness).write_vcd(path))?;
            text += "\nAsk for one notion to see its witness.\n";
        }
        let mut json = self.add_verdict(self.heading("all"), worst);
        json["results"] = results.into();
        Ok(Report { exit: exit(worst), text: text + errors_text(&[study]), json })
    }
}

fn refuse_bad_flags(args: &Args) -> Result<(), Diagnostic> {
    match (&args.epsilon, args.notion) {
        (Some(_), Asked::One(_) | Asked::All) => {
            Err(Diagnostic::error("E0507", "`--epsilon` goes only with `--notion approx`")
                .help("add `--notion approx`"))
        }
        (Some(epsilon), _) if epsilon.is_negative() => {
            Err(Diagnostic::error("E0507", format!("`--epsilon` is {epsilon}, below 0")))
        }
        (_, Asked::All) if args.certificate.is_some() => {
            Err(Diagnostic::error("E0507", "a certificate is for one notion, not for `--notion all`"))
        }
        _ => Ok(()),
    }
}

impl Check<'_> {
    /// For a limit that is reached before the question is put.
    fn stopped_early(&self, reason: String) -> Report {
        let notion = match self.args.notion {
            Asked::One(notion) => notion.name(),
            Asked::Approx => "approx",
            Asked::All => "all",
        };
        let text =
            format!("{}: {}\nNo answer, because {reason}.\n", self.painted(Exit::Undecided), self.subject_line());
        let mut json = self.add_verdict(self.heading(notion), &Err(reason));
        json["errors_excluded"] = false.into();
        Report { exit: Exit::Undecided, text, json }
    }

    fn answer(&self, study: &mut Study) -> Outcome {
        match self.args.notion {
            Asked::One(notion) => self.one(study, notion),
            Asked::All => self.all(study),
            Asked::Approx => self.approx(study, self.args.epsilon.as_ref().expect("clap requires it")),
        }
    }
}

fn run_for_all(args: &Args, subject: &Subject, constant: &str, session: &Session) -> Outcome {
    let check = |subject: &Subject, limits: &Limits| {
        let group = Group::parse(&args.group, subject.machine().alphabet().processes, limits)?;
        let mut study = args.question.study(subject, session)?;
        study.explorer.limits = limits.clone();
        let mut report = Check { args, subject, group, session }.answer(&mut study)?;
        report.json["errors_excluded"] = false.into();
        Ok(report)
    };
    let notion = match args.notion {
        Asked::One(notion) => notion.name(),
        Asked::All => "all",
        Asked::Approx => "approx",
    };
    let defines = &args.model.load.defines;
    for_all::Symmetry { subject, defines, constant, group: &args.group, notion, check: &check }.run(session)
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    refuse_bad_flags(args)?;
    let subject = args.model.load(session)?;
    if let Some(constant) = &args.for_all {
        return run_for_all(args, &subject, constant, session);
    }
    let group = Group::parse(&args.group, subject.machine().alphabet().processes, &session.limits)?;
    let check = Check { args, subject: &subject, group, session };
    let mut study = match args.question.study_symmetry(&subject, session) {
        Err(Failure::Limit(limit)) => return Ok(check.stopped_early(session.explain(&limit))),
        other => other?,
    };
    if args.certificate.is_some() {
        study.forget_text();
    }
    let mut report = check.answer(&mut study)?;
    if let Some(path) = &args.certificate {
        let (group, epsilon) = (&check.group, args.epsilon.as_ref());
        let certified = Certified { subject: &subject, group, question: &args.question, epsilon };
        attach_certificate(path, &certified, &mut study, &mut report)?;
    }
    report.json["errors_excluded"] = study.errors_excluded().into();
    subject.warn_if_explored(&study, session);
    Ok(report)
}

//! `--for-all`, as `check` and `verify` share it, and the whole of `check --for-all`.

use std::time::Duration;

use serde_json::json;

use super::session::{Exit, Failure, Outcome, Report, Session, Tone};
use super::subject::Subject;
use crate::diagnostic::Diagnostic;
use crate::limits::Limits;
use crate::model::{Define, Identity};
use crate::query::verify::family;
use crate::verify::Family;

/// Where the text proves nothing, this many values are searched for a witness, each within these limits.
const SEARCHED_VALUES: i64 = 8;
const FEW_STATES: usize = 20_000;
const SEARCH_TIME: Duration = Duration::from_secs(5);

/// `check --for-all`.
pub struct Symmetry<'a> {
    pub subject: &'a Subject,
    pub defines: &'a [Define],
    pub constant: &'a str,
    pub group: &'a str,
    pub notion: &'a str,
    /// The answer for one value.
    pub check: &'a dyn Fn(&Subject, &Limits) -> Outcome,
}

impl Symmetry<'_> {
    fn family(&self) -> Result<Family<'_>, Diagnostic> {
        if !["Sk", "Ak", "Ck", "Dk"].iter().any(|name| name.eq_ignore_ascii_case(self.group.trim())) {
            let error = Diagnostic::error("E0507", format!("`--group {}` is for one number of processes", self.group));
            return Err(error.help("with `--for-all`, write Sk, Ak, Ck or Dk"));
        }
        let program = self.subject.program();
        let program =
            program.ok_or_else(|| Diagnostic::error("E0507", "`--for-all` reads a .ptx model, not a circuit"))?;
        family(&program.model, self.defines, self.constant)
    }

    /// The report for the least value with a witness, or else the last value that is symmetric.
    fn search(&self, family: &Family, session: &Session) -> Result<Result<Report, i64>, Failure> {
        let (first, limits) = (family.first(), &session.limits);
        let timeout = limits.timeout.or(Some(limits.started.elapsed() + SEARCH_TIME));
        let limits = Limits { max_states: limits.max_states.min(FEW_STATES), timeout, ..limits.clone() };
        for value in first..first + SEARCHED_VALUES {
            let subject = self.subject.with_value(family.model(value)?, &family.define(value));
            let mut report = match (self.check)(&subject, &limits) {
                Ok(report) if report.exit == Exit::Holds => continue,
                Ok(report) if report.exit == Exit::Fails => report,
                Err(Failure::Errors(mut errors)) => {
                    return Err(family.blame(value, errors.swap_remove(0)).into());
                }
                _ => return Ok(Err(value - 1)),
            };
            report.text += &format!("\n{} = {value} is the least value with a witness.\n", self.constant);
            (report.json["for_all"], report.json["fails_at"]) = (self.constant.into(), value.into());
            return Ok(Ok(report));
        }
        Ok(Err(first + SEARCHED_VALUES - 1))
    }

    pub fn run(&self, session: &Session) -> Outcome {
        let (family, name, group) = (self.family()?, self.constant, self.group.trim());
        let tells_apart = |function| !group.starts_with('C') || matches!(function, Identity::Id | Identity::Proc);
        let suspect = family.suspects()?.into_iter().find(|suspect| tells_apart(suspect.1));
        let mut json = json!({
            "model": self.subject.name,
            "for_all": name,
            "notion": self.notion,
            "group": { "name": group },
            "error_bound": "0",
            "errors_excluded": false,
        });
        let title = format!("{} for every {name}, under {group}", self.subject.name);
        let Some((span, _)) = suspect else {
            (json["verdict"], json["method"]) = ("symmetric".into(), "structural".into());
            let text = format!(
                "{}: {title}\nProved from the text, in every notion: whatever {name} is, nothing in it tells the renamed \
                 processes apart.\nRun-time errors are not excluded; `ptxc build` finds them for one {name}.\n",
                session.paint(Tone::Good, "symmetric")
            );
            return Ok(Report { exit: Exit::Holds, text, json });
        };
        let last = match self.search(&family, session)? {
            Ok(report) => return Ok(report),
            Err(last) => last,
        };
        let reason = format!("the text may tell processes apart ({})", family.quote(span));
        let mut text = format!("{}: {title}\nNo answer, because {reason}.\n", session.paint(Tone::Unsure, "undecided"));
        if last >= family.first() {
            text += &format!("It is symmetric up to {name} = {last}.\n");
        }
        (json["verdict"], json["method"]) = ("undecided".into(), "none".into());
        (json["reason"], json["holds_below"]) = (reason.into(), (last + 1).into());
        Ok(Report { exit: Exit::Undecided, text, json })
    }
}

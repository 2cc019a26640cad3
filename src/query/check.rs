//! Does renaming the processes change the behaviour?

use serde::{Serialize, Serializer};

use super::gap::{self, Bounds};
use super::inquiry::Inquiry;
use super::scope::warn_if_unobservable;
use super::{Context, Engine, Evidence, GroupSummary, Scope, Status, Subject, Witness};
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::limits::Stop;
use crate::number::Rational;
use crate::symmetry::certificate::{Certificate, Statement};
use crate::symmetry::{Answer, Notion};

/// After a failure the largest group is stated if branches × processes × witness steps is at most this.
const CHEAP_GROUP_WORK: usize = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asked {
    One(Notion),
    /// Needs an epsilon.
    Approx,
    /// Each of the decidable notions.
    All,
}

impl Asked {
    pub fn name(self) -> &'static str {
        match self {
            Asked::One(notion) => notion.name(),
            Asked::Approx => "approx",
            Asked::All => "all",
        }
    }
}

impl Serialize for Asked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug)]
pub struct Question {
    /// As `--group` takes it.
    pub group: String,
    pub notion: Asked,
    pub epsilon: Option<Rational>,
    pub scope: Scope,
    pub wants_certificate: bool,
    /// After a failure, whether to look briefly for the renamings that do preserve the behaviour.
    pub wants_largest_group: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Symmetric,
    Asymmetric,
    Undecided,
}

impl From<Status> for Verdict {
    fn from(status: Status) -> Verdict {
        match status {
            Status::Holds => Verdict::Symmetric,
            Status::Fails => Verdict::Asymmetric,
            Status::Undecided => Verdict::Undecided,
        }
    }
}

/// A row of `--notion all`.
#[derive(Debug, Serialize)]
pub struct NotionResult {
    pub notion: Notion,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub evidence: Evidence,
}

pub enum Certification {
    Made(Box<Certificate>),
    /// Why this verdict has no certificate.
    Impossible(&'static str),
    /// A limit was reached while it was being made.
    Stopped(String),
}

#[derive(Serialize)]
pub struct Report {
    pub model: String,
    pub processes: usize,
    pub notion: Asked,
    pub group: GroupSummary,
    pub epsilon: Option<Rational>,
    #[serde(flatten)]
    pub scope: Scope,
    pub verdict: Verdict,
    /// For `approx`.
    #[serde(flatten)]
    pub gap: Option<Bounds>,
    /// Of the worst result, if there are several.
    #[serde(flatten)]
    pub evidence: Evidence,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<NotionResult>,
    pub errors_excluded: bool,
    #[serde(skip)]
    pub largest_group: Option<Group>,
    #[serde(skip)]
    pub certification: Option<Certification>,
}

impl Report {
    pub fn status(&self) -> Status {
        if let Some(Certification::Stopped(_)) = self.certification {
            Status::Undecided
        } else {
            self.evidence.status()
        }
    }
}

impl Question {
    /// Refuses parts that do not go together.
    pub fn validate(&self) -> Result<(), Diagnostic> {
        let refusal = |message: &str| Diagnostic::error("E0507", message);
        match (&self.epsilon, self.notion) {
            (Some(_), Asked::One(_) | Asked::All) => {
                Err(refusal("`--epsilon` goes only with `--notion approx`").help("add `--notion approx`"))
            }
            (Some(epsilon), _) if epsilon.is_negative() => Err(refusal(&format!("`--epsilon` is {epsilon}, below 0"))),
            (_, Asked::All) if self.wants_certificate => {
                Err(refusal("a certificate is for one notion, not for `--notion all`"))
            }
            _ => Ok(()),
        }
    }
}

struct Check<'a> {
    subject: &'a Subject,
    question: &'a Question,
    group: Group,
    inquiry: Inquiry<'a>,
    context: &'a Context,
}

impl Check<'_> {
    fn evidence(&mut self, notion: Notion) -> Result<Evidence, Stop> {
        Ok(match self.inquiry.check(self.group.generators(), notion)? {
            Answer::Alike(proof) => Evidence::proved(proof, self.inquiry.study.explorer.transducer().state_count()),
            Answer::Different(runs) => {
                Evidence::refuted(Witness::renamed(self.subject, &self.group.generators()[runs.renaming], *runs))
            }
        })
    }

    fn decide(&mut self, notion: Notion) -> Result<Evidence, Diagnostic> {
        self.evidence(notion).or_else(|stop| match stop {
            Stop::Limit(limit) => Ok(Evidence::open(self.context.explain(&limit))),
            Stop::Error(error) => Err(error),
        })
    }

    fn decide_all(&mut self) -> Result<Vec<NotionResult>, Diagnostic> {
        let mut results: Vec<NotionResult> = Vec::new();
        for notion in Notion::ALL {
            let implies = |stronger: Notion| {
                stronger == Notion::Exact || (stronger, notion) == (Notion::Parikh, Notion::Expected)
            };
            let implied = results.iter().find(|known| known.verdict == Verdict::Symmetric && implies(known.notion));
            let evidence = implied.map_or_else(|| self.decide(notion), |known| Ok(known.evidence.clone()))?;
            results.push(NotionResult { notion, verdict: evidence.status().into(), evidence });
        }
        Ok(results)
    }

    fn largest_group_if_cheap(&mut self, notion: Notion, witness: &Witness) -> Option<Group> {
        let explorer = &self.inquiry.study.explorer;
        let work = explorer.transducer().branch_count().saturating_mul(self.group.degree() * witness.runs.steps());
        let is_cheap = self.question.wants_largest_group && explorer.is_complete() && work <= CHEAP_GROUP_WORK;
        let study = is_cheap.then(|| self.inquiry.listed(usize::MAX))?.ok()?;
        study.largest_group_if_quick(notion, self.question.scope.depth).map(|(group, _)| group)
    }

    fn certify(&mut self, report: &Report) -> Result<Certification, Diagnostic> {
        let statement =
            Statement { origin: self.subject.origin(), group: &self.group, start: report.scope.start.name() };
        if let Some(Witness { runs, permutation: Some(permutation), .. }) = &report.evidence.witness {
            let (notion, epsilon) = (report.notion.name(), report.epsilon.as_ref());
            let certificate = statement.refuted(notion, epsilon, permutation, runs, self.subject.alphabet());
            return Ok(Certification::Made(certificate.into()));
        }
        if report.verdict == Verdict::Undecided {
            return Ok(Certification::Impossible("there is no verdict"));
        }
        if report.scope.depth.is_some() && !self.inquiry.study.explorer.is_complete() {
            return Ok(Certification::Impossible("a proof that is limited by --depth has none"));
        }
        match statement.proved(&mut self.inquiry.study) {
            Ok(Some(certificate)) => Ok(Certification::Made(certificate.into())),
            Ok(None) => Ok(Certification::Impossible(
                "only `exact` symmetry on inputs of every length has one, and that does not hold",
            )),
            Err(Stop::Limit(limit)) => Ok(Certification::Stopped(limit.to_string())),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    fn fill(mut self, report: &mut Report) -> Result<(), Stop> {
        match self.question.notion {
            Asked::One(notion) => {
                report.evidence = self.decide(notion)?;
                let witness = report.evidence.witness.as_ref();
                report.largest_group = witness.and_then(|witness| self.largest_group_if_cheap(notion, witness));
            }
            Asked::All => {
                report.results = self.decide_all()?;
                let evidence = || report.results.iter().map(|result| &result.evidence);
                let worst = Status::of_all(evidence().map(Evidence::status));
                report.evidence = evidence().find(|it| it.status() == worst).expect("one is the worst").clone();
            }
            Asked::Approx => {
                let (scope, epsilon) = (&self.question.scope, self.question.epsilon.as_ref());
                match gap::bound(self.subject, &mut self.inquiry, &self.group, scope, epsilon) {
                    Ok((bounds, evidence)) => (report.gap, report.evidence) = (Some(bounds), evidence),
                    Err(Stop::Limit(limit)) => report.evidence = Evidence::open(self.context.explain(&limit)),
                    Err(error) => return Err(error),
                }
            }
        }
        report.verdict = report.evidence.status().into();
        if self.question.wants_certificate {
            report.certification = Some(self.certify(report)?);
        }
        report.errors_excluded = self.inquiry.study.errors_excluded();
        self.subject.warn_if_explored(&self.inquiry.study, self.context);
        Ok(())
    }
}

pub fn answer(subject: &Subject, question: &Question, context: &Context) -> Result<Report, Stop> {
    let group = subject.group(&question.group, context)?;
    // A certificate lists the states.
    let listing = Scope { explore: true, engine: Engine::Explicit, ..question.scope };
    let scope = if question.wants_certificate { listing } else { question.scope };
    let mut report = Report {
        model: subject.name.clone(),
        processes: subject.alphabet().processes,
        notion: question.notion,
        group: GroupSummary::of(&group),
        epsilon: question.epsilon.clone(),
        scope,
        verdict: Verdict::Undecided,
        gap: None,
        evidence: Evidence::default(),
        results: Vec::new(),
        errors_excluded: false,
        largest_group: None,
        certification: None,
    };
    warn_if_unobservable(subject, context);
    match Inquiry::new(subject, scope, context) {
        Ok(inquiry) => Check { subject, question, group, inquiry, context }.fill(&mut report)?,
        Err(Stop::Limit(limit)) => report.evidence = Evidence::open(context.explain(&limit)),
        Err(error) => return Err(error),
    }
    Ok(report)
}

//! Hands each question to the query layer.

use std::str::FromStr;
use std::sync::mpsc;

use super::{Answer, Error, Options, Report, Subject, Value, with_room};
use crate::circuit::Purpose;
use crate::diagnostic::{Diagnostic, Source};
use crate::limits::Failure;
use crate::number::Rational;
use crate::query::check::{Asked, Certification};
use crate::query::for_all::{self, Varying};
use crate::query::{
    self, Context, Status, Stopped, audit, build, check, equiv, gap, group, law, measure, recheck, registers, run,
    verify,
};

/// What can be asked of a [`Subject`]: the commands of `ptxc`. A group is written `Sk`, `Ak`, `Ck`, `Dk`, or by
/// generators such as `(1 2), (3 4)`. An empty list of names means all.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Question<'a> {
    /// Is it symmetric under this group?
    Check(&'a str),
    /// The same, with a certificate that [`Question::Recheck`] can confirm.
    Certify(&'a str),
    /// The same, for every value of a constant.
    CheckForAll {
        /// The group.
        group: &'a str,
        /// Its name, or its name and its least value, as in `K>=3`.
        constant: &'a str,
    },
    /// Does no renaming change the probability of a run by more than a little?
    Approx {
        /// The group.
        group: &'a str,
        /// How much, such as `0.01` or `1/64`.
        epsilon: &'a str,
    },
    /// How far from symmetric under this group is it?
    Gap(&'a str),
    /// What is the largest group under which it is symmetric?
    Group,
    /// Does it behave as this other model, circuit or register automaton does?
    Equiv(&'a Subject),
    /// Do the properties of these names hold? A circuit with no specification is asked about its own assertions.
    Verify(&'a [&'a str]),
    /// The same, for every value of a constant.
    VerifyForAll {
        /// The names.
        properties: &'a [&'a str],
        /// Its name, or its name and its least value, as in `K>=3`.
        constant: &'a str,
    },
    /// What are the values of the measures of these names?
    Measure(&'a [&'a str]),
    /// Who starves, who waits, and who gets what share?
    Audit,
    /// What is the distribution of outputs on this word, such as `req[1] req[3]; ; req[2]`?
    Run(&'a str),
    /// What do random runs look like?
    Sample {
        /// The input word.
        word: &'a str,
        /// How many runs.
        runs: usize,
        /// The same seed gives the same runs.
        seed: u64,
    },
    /// How many states has it? This finds every run-time error.
    Build,
    /// Does this certificate prove its claim?
    Recheck(&'a str),
    /// Does the subject, a law such as `a;b + a;c <= a;(b + c)`, hold of all probabilistic programs?
    Law,
}

fn parse<T: FromStr<Err = String>>(what: &str, text: &str) -> Result<T, Diagnostic> {
    text.parse().map_err(|cause| Diagnostic::error("E0500", format!("invalid {what} `{text}`: {cause}")))
}

fn parse_load(text: &str) -> Result<Rational, Diagnostic> {
    let load = Some(parse("load", text)?).filter(|load| Rational::ZERO < *load && *load <= Rational::ONE);
    load.ok_or_else(|| Diagnostic::error("E0500", format!("invalid load `{text}`: expected a probability above 0")))
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

impl Subject {
    /// Reads the subject and answers the question. A limit is no [`Error`]: it makes the report undecided.
    ///
    /// ```
    /// use ptxc::{Options, Question, Setting, Status, Subject};
    ///
    /// let arbiter = Subject::file("examples/patient_lru.ptx").with(Setting::Define("HOLD", "false"));
    /// let report = arbiter.ask(Question::Verify(&["exclusive", "served"]), &Options::default())?;
    ///
    /// let [exclusive, served] = &report.answers[..] else { panic!() };
    /// assert_eq!((exclusive.status, served.status), (Status::Holds, Status::Fails));
    /// assert_eq!(served.witness.as_ref().map(Vec::len), Some(4));
    /// assert_eq!(report.json["properties"][0]["cases"], 6);
    /// # Ok::<(), ptxc::Error>(())
    /// ```
    pub fn ask(&self, question: Question, options: &Options) -> Result<Report, Error> {
        let (sender, warnings) = mpsc::channel();
        let context = &Context::new(options.limits(), move |warning| drop(sender.send(warning.render(false))));
        let report = match with_room(|| Asking { subject: self, options, context }.answer(question)) {
            Ok(report) => report,
            Err(Failure::Errors(errors)) => return Err(Error(errors)),
            Err(Failure::Limit(limit)) => {
                let stopped = Stopped { reason: context.explain(&limit) };
                Report::single(
                    &stopped,
                    Answer { reason: Some(stopped.reason.clone()), ..Answer::new("", Status::Undecided) },
                )
            }
        };
        Ok(Report { warnings: warnings.try_iter().collect(), ..report })
    }
}

#[derive(Clone, Copy)]
struct Asking<'a> {
    subject: &'a Subject,
    options: &'a Options,
    context: &'a Context,
}

impl Asking<'_> {
    fn load(&self) -> Result<query::Subject, Failure> {
        self.subject.load(Purpose::Symmetry, self.context)
    }

    /// `is_family` says that the question is about other sizes too.
    fn load_for(&self, purpose: Purpose, is_family: bool) -> Result<query::Subject, Failure> {
        let mut subject = self.subject.clone();
        subject.loading.is_family = is_family;
        subject.load(purpose, self.context)
    }

    fn answer(&self, question: Question) -> Result<Report, Failure> {
        let Asking { options, context, .. } = *self;
        match question {
            Question::Check(group) => self.check(options.symmetry_under(group)),
            Question::Certify(group) => {
                self.check(check::Question { wants_certificate: true, ..options.symmetry_under(group) })
            }
            Question::CheckForAll { group, constant } => self.check_for_all(group, &parse("constant", constant)?),
            Question::Approx { group, epsilon } => {
                let epsilon = Some(parse("epsilon", epsilon)?);
                self.check(check::Question { notion: Asked::Approx, epsilon, ..options.symmetry_under(group) })
            }
            Question::Gap(group) => {
                let report = gap::answer(&self.load()?, group, options.scope(), context)?;
                Ok(Report::single(&report, Answer::of_evidence("", &report.evidence, Some(&report.gap))))
            }
            Question::Group => {
                let report = group::answer(&self.load()?, options.notion, options.scope(), context)?;
                let values = report.group.order.iter().map(|order| Value::new("order", order, order)).collect();
                Ok(Report::single(
                    &report,
                    Answer { values, ..Answer::of_evidence(options.notion.name(), &report.evidence, None) },
                ))
            }
            Question::Equiv(other) => self.equiv(other),
            Question::Verify(properties) => self.verify(properties, None),
            Question::VerifyForAll { properties, constant } => {
                self.verify(properties, Some(parse("constant", constant)?))
            }
            Question::Measure(measures) => self.measure(measures),
            Question::Audit => self.audit(),
            Question::Run(word) => self.run(word, None),
            Question::Sample { word, runs, seed } => {
                self.run(word, Some(run::Sampling { runs, seed, with_states: true }))
            }
            Question::Build => Ok(Report::new(Status::Holds, &build::answer(&self.load()?, context)?.0, [])),
            Question::Recheck(certificate) => {
                let report = recheck::answer(&self.load()?, &Source::new("<certificate>", certificate), context)?;
                let reason = if let recheck::Verdict::Refused { reason } = &report.verdict {
                    Some(reason.clone())
                } else {
                    None
                };
                Ok(Report::single(&report, Answer { reason, ..Answer::new("", report.status()) }))
            }
            Question::Law => {
                let report = law::answer(&self.subject.read()?.source(), None, context)?;
                let reason = if let law::Verdict::Undecided { reason, .. } = &report.verdict {
                    Some(reason.clone())
                } else {
                    None
                };
                Ok(Report::single(&report, Answer { reason, ..Answer::new("", report.status()) }))
            }
        }
    }

    fn check(&self, question: check::Question) -> Result<Report, Failure> {
        question.validate()?;
        let report = check::answer(&self.load()?, &question, self.context)?;
        let mut answer = Answer::of_check(&report);
        let mut certificate = None;
        match &report.certification {
            Some(Certification::Made(made)) => certificate = serde_json::to_string(made).ok(),
            Some(Certification::Stopped(reason)) => answer.reason = Some(reason.clone()),
            Some(Certification::Impossible(_)) | None => {}
        }
        Ok(Report { certificate, ..Report::single(&report, Answer { status: report.status(), ..answer }) })
    }

    fn check_for_all(&self, group: &str, varying: &Varying) -> Result<Report, Failure> {
        let (question, defines) = (self.options.symmetry_under(group), &self.subject.loading.defines);
        let report = for_all::symmetry::answer(
            &self.load_for(Purpose::Symmetry, true)?,
            &question,
            defines,
            varying,
            self.context,
        )?;
        let answer = match &report {
            for_all::symmetry::Report::Refutation(refutation) => Answer::of_check(&refutation.report),
            for_all::symmetry::Report::Summary(summary) => Answer {
                method: Some(summary.method.to_owned()),
                reason: summary.reason.clone(),
                ..Answer::new(summary.notion.name(), report.status())
            },
        };
        Ok(Report::single(&report, answer))
    }

    fn equiv(&self, other: &Subject) -> Result<Report, Failure> {
        let (Asking { options, context, .. }, sides) = (*self, [self.subject, other]);
        let files = [sides[0].read()?, sides[1].read()?];
        if let Some(automata) = registers::automata_in(&files)? {
            let defines = sides.map(|side| &side.loading.defines[..]);
            let report = registers::answer(automata.each_ref(), defines, context)?;
            let word = report.witness.as_ref().map(|witness| &witness.word);
            let witness =
                word.map(|word| word.iter().map(|it| vec![it.tag.clone(), format!("d{}", it.datum)]).collect());
            let method = Some(report.method.to_owned());
            return Ok(Report::single(&report, Answer { method, witness, ..Answer::new("", report.status()) }));
        }
        let pairs = sides.map(|side| &side.loading.circuit.wiring.aliases[..]).concat();
        let load = |side: usize| {
            let mut loading = sides[side].loading.clone();
            loading.circuit.wiring.aliases.clone_from(&pairs);
            loading.load_file(&files[side], context)
        };
        let report = equiv::answer([&load(0)?, &load(1)?], &pairs, options.notion, options.scope(), context)?;
        Ok(Report::single(&report, Answer::of_evidence(options.notion.name(), &report.evidence, None)))
    }

    fn verify(&self, properties: &[&str], for_all: Option<Varying>) -> Result<Report, Failure> {
        let question = verify::Question {
            properties: owned(properties),
            engine: self.options.engine,
            for_all,
            defines: self.subject.loading.defines.clone(),
            ..verify::Question::default()
        };
        let subject = self.load_for(Purpose::Assertions, question.for_all.is_some())?;
        let report = verify::answer(&subject, &question, self.context)?;
        Ok(Report::new(report.status(), &report, report.properties.iter().map(Answer::of_property)))
    }

    fn measure(&self, measures: &[&str]) -> Result<Report, Failure> {
        let mut question = measure::Question { measures: owned(measures), ..measure::Question::default() };
        if self.options.exact {
            question.accuracy = measure::Accuracy::Exact;
        }
        let report = measure::answer(&self.load()?, &question, self.context)?;
        Ok(Report::new(report.status(), &report, report.measures.iter().map(Answer::of_measure)))
    }

    fn audit(&self) -> Result<Report, Failure> {
        let Asking { subject, options, context } = *self;
        let question = audit::Question {
            bus: subject.bus.clone(),
            load: options.load.as_deref().filter(|_| options.under.is_none()).map(parse_load).transpose()?,
            under: options.under.clone(),
            max_wait: options.max_wait,
            max_overtakes: options.max_overtakes,
            engine: options.engine,
            ..audit::Question::default()
        };
        let subject = subject.load(Purpose::Arbiter(question.bus.clone()), context)?;
        if !subject.channels().is_empty() {
            let mut overview = audit::Overview::default();
            overview.add(&[], subject, &question, context);
            return Ok(Report::new(overview.status(), &overview, overview.arbiters.iter().flat_map(Answer::of_entry)));
        }
        let report = audit::answer(&subject, &question, context)?;
        Ok(Report::new(report.status(), &report, Answer::of_audit(&report)))
    }

    fn run(&self, word: &str, sampling: Option<run::Sampling>) -> Result<Report, Failure> {
        let report = run::answer(&self.load()?, word, self.options.start, sampling, self.context)?;
        Ok(Report::new(Status::Holds, &report, []))
    }
}

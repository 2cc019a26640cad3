//! The sentences of an audit, which its text and its page share.

use crate::audit::{Comparison, MOST_PORTS_FOR_ALL_SETS, SetRates};
use crate::cli::session::Tone;
use crate::cli::text::{abridged, approximate, counted, group_order, group_title};
use crate::ir::Trace;
use crate::marked::Bound;
use crate::number::Rational;
use crate::query::audit::{Finding, IfHeld, PortReport, Question, Report, Run, Stall, TiedInput};
use crate::query::{GroupSummary, Status};

/// A share is "so many of every N grants" up to this N, and beyond it a percentage.
const LONGEST_ROUND: i64 = 200;
const MOST_LISTED: usize = 8;

/// A sentence of the summary, and the word before it.
pub struct Verdict {
    pub tag: String,
    pub tone: Tone,
    pub sentence: String,
}

pub struct Wording<'a> {
    pub report: &'a Report,
    pub question: &'a Question,
    has_pins: bool,
    /// Each port's index as the design writes it, or else the name of its request.
    labels: Vec<String>,
}

/// `a`, `a and b`, `a, b and c`.
fn listed(items: Vec<String>) -> String {
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

fn times(count: u64) -> String {
    if count == 1 { "once".to_owned() } else { counted(count as usize, "time") }
}

fn steps(count: u64) -> String {
    counted(count as usize, "step")
}

fn longest_wait(wait: u64) -> String {
    if wait == 0 { "no port ever waits".to_owned() } else { format!("no port waits more than {}", steps(wait)) }
}

/// `req[3]` as `req` and `3`, and `ask[3].valid` as `ask.valid` and `3`.
fn split_index(name: &str) -> Option<(String, &str)> {
    let (stem, rest) = name.rsplit_once('[')?;
    rest.split_once(']').map(|(index, member)| (format!("{stem}{member}"), index))
}

/// As a shell needs it.
fn flag(name: &str, value: &str) -> String {
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "_.+".contains(c));
    if is_plain { format!("`--{name} {value}`") } else { format!("`--{name} '{value}'`") }
}

pub fn bound(count: Option<Bound>) -> String {
    match count {
        Some(Bound::Finite(count)) => count.to_string(),
        Some(Bound::Unbounded) => "no bound".to_owned(),
        None => "?".to_owned(),
    }
}

impl<'a> Wording<'a> {
    pub fn new(report: &'a Report, question: &'a Question, has_pins: bool) -> Wording<'a> {
        let stem = report.ports.first().and_then(|port| split_index(&port.request)).map(|(stem, _)| stem);
        let index = |port: &PortReport| {
            Some(split_index(&port.request).filter(|it| Some(&it.0) == stem.as_ref())?.1.to_owned())
        };
        let indices: Option<Vec<String>> = report.ports.iter().map(index).collect();
        let indices = indices.filter(|indices| indices.windows(2).all(|pair| pair[0] != pair[1]));
        let labels = indices.unwrap_or_else(|| report.ports.iter().map(|port| port.request.clone()).collect());
        Wording { report, question, has_pins, labels }
    }

    /// Each port's label, with three or more in a row as a range.
    fn ranges(&self, ports: &[usize], through: &str) -> Vec<String> {
        let ranges = ports.chunk_by(|a, b| a + 1 == *b).flat_map(|range| match range {
            [first, _, .., last] => vec![format!("{}{through}{}", self.labels[*first], self.labels[*last])],
            _ => range.iter().map(|&port| self.labels[port].clone()).collect(),
        });
        ranges.collect()
    }

    /// For the first cell of a row: `0, 2..5`.
    pub fn labels(&self, ports: &[usize]) -> String {
        abridged(self.ranges(ports, ".."), MOST_LISTED).join(", ")
    }

    /// `port 0`, `ports 0 and 2 to 5`.
    pub fn ports(&self, ports: &[usize]) -> String {
        let noun = if ports.len() == 1 { "port" } else { "ports" };
        match self.ranges(ports, " to ") {
            few if few.len() <= MOST_LISTED => format!("{noun} {}", listed(few)),
            _ => format!("ports {}", self.labels(ports)),
        }
    }

    fn ports_where(&self, test: impl Fn(&PortReport) -> bool) -> String {
        let ports: Vec<usize> = (0..self.labels.len()).filter(|&port| test(&self.report.ports[port])).collect();
        if ports.len() > 1 && ports.len() == self.labels.len() { "any port".to_owned() } else { self.ports(&ports) }
    }

    /// The ports, with those together that `key` does not tell apart.
    pub fn alike<Key: PartialEq>(&self, key: impl Fn(usize) -> Key) -> Vec<(Vec<usize>, Key)> {
        let mut classes: Vec<(Vec<usize>, Key)> = Vec::new();
        for (port, key) in (0..self.labels.len()).map(|port| (port, key(port))) {
            match classes.iter_mut().find(|class| class.1 == key) {
                Some(class) => class.0.push(port),
                None => classes.push((vec![port], key)),
            }
        }
        classes
    }

    /// The greatest value of a count, if every port's is known.
    fn worst(&self, count: fn(&PortReport) -> Option<Bound>) -> Option<Bound> {
        self.report.ports.iter().map(count).collect::<Option<Vec<Bound>>>()?.into_iter().max()
    }

    fn asking(&self, set: &SetRates) -> String {
        let absent: Vec<usize> = (0..self.labels.len()).filter(|port| !set.ports.contains(port)).collect();
        let asking = match absent.len() {
            0 if set.ports.len() > 2 => "all ports asking".to_owned(),
            1 if set.ports.len() > 3 => format!("all but {} asking", self.ports(&absent)),
            _ => format!("{} asking", self.ports(&set.ports)),
        };
        if self.report.bus.has_targets() { format!("{asking} for target {}", set.target) } else { asking }
    }

    /// The most skewed set with a heading for its rates, unless it has all the ports.
    pub fn skewed_part(&self) -> Option<(String, &'a SetRates)> {
        let set = self.report.most_skewed.as_ref().filter(|set| set.ports.len() < self.labels.len())?;
        Some((format!("rate with {}", self.asking(set)), set))
    }

    fn unequal(&self, set: &SetRates) -> String {
        let total = set.total();
        let [(favoured, most), (slighted, least)] =
            set.extremes().map(|(port, _)| (self.ports(&[port]), set.rate(port).expect("it is of the set") / &total));
        let is_whole = |round: &Rational| (&most * round).is_integer() && (&least * round).is_integer();
        let shares =
            match (1..=LONGEST_ROUND).map(Rational::from).find(is_whole).filter(|_| set.upper_bounds.is_empty()) {
                _ if most.is_one() => format!("{favoured} gets every grant"),
                Some(round) if set.ports.len() == 2 => {
                    format!("{favoured} gets {} of every {round} grants", &most * &round)
                }
                Some(round) => {
                    let least = if least.is_zero() { "none".to_owned() } else { (&least * &round).to_string() };
                    format!("{favoured} gets {} of every {round} grants and {slighted} gets {least}", &most * &round)
                }
                None => {
                    let percent = |share: &Rational| match share.is_zero() {
                        true => "none".to_owned(),
                        false => format!("{}%", approximate(&(share * &Rational::from(100)))),
                    };
                    match (percent(&most), percent(&least)) {
                        (most, least) if most == least => {
                            format!("{favoured} gets slightly more grants than {slighted}")
                        }
                        (most, least) => format!("{favoured} gets {most} of the grants and {slighted} gets {least}"),
                    }
                }
            };
        let in_the_end = if set.is_certain { "" } else { " in the long run" };
        let weights = &self.question.comparison.weights;
        let intended = set.extremes().map(|(port, _)| weights.get(port).map(Rational::to_string));
        let intended = match intended {
            [Some(more), Some(less)] => format!(", but {favoured} and {slighted} are meant to share {more}:{less}"),
            _ => String::new(),
        };
        format!("with {}, {shares}{in_the_end}{intended}.", self.asking(set))
    }

    /// The ports with the greatest known value of a count, and that value unless it has no bound.
    fn worst_ports(&self, count: fn(&PortReport) -> Option<Bound>) -> (String, Option<u64>) {
        let worst = self.report.ports.iter().filter_map(count).max();
        let value = if let Some(Bound::Finite(value)) = worst { Some(value) } else { None };
        (self.ports_where(|port| count(port) == worst), value)
    }

    fn finding(&self, finding: Finding) -> String {
        let (report, question) = (self.report, self.question);
        match finding {
            Finding::Starvation => {
                format!(
                    "{} can wait for ever while others are served.",
                    self.ports_where(|it| it.starves == Some(true))
                )
            }
            Finding::Stuck => {
                let ports = self.ports_where(|port| port.stuck == Some(true));
                format!("{ports} can be left waiting in a state from which no inputs get it served.")
            }
            Finding::Unequal => report.most_skewed.iter().map(|set| self.unequal(set)).collect(),
            Finding::Blocked => {
                let ports = self.ports_where(|port| port.blocked == Some(true));
                format!("{ports} can wait for ever while no rival is served, and no other input is to blame.")
            }
            Finding::Biased => {
                let mean = |port: usize| report.ports[port].traffic.as_ref().and_then(|it| it.mean_wait.finite());
                let [most, least] = report.biased.unwrap_or_default().map(|port| {
                    (
                        self.ports(&[port]),
                        mean(port).map_or("for ever".to_owned(), |it| format!("{} steps", approximate(&it.upper))),
                    )
                });
                format!("under load, {} waits {} on average, and {} only {}.", most.0, most.1, least.0, least.1)
            }
            Finding::Unbalanced if self.run_of(finding).is_some_and(|run| run.trace.repeats_from.is_some()) => {
                "transfers can be served again and again, and not leave at the sink.".to_owned()
            }
            Finding::Unbalanced => "a transfer can leave at the sink that no port has given.".to_owned(),
            Finding::Interrupted => {
                let port = self.run_of(finding).and_then(|run| run.port);
                format!("a rival can be served while {} still holds the resource.", self.ports(port.as_slice()))
            }
            Finding::Multiple => format!("{} ports can be served in one step.", report.most_at_once.unwrap_or(0)),
            Finding::Wait => {
                let (ports, wait) = self.worst_ports(|port| port.wait);
                let wait = wait.map_or("any number of steps".to_owned(), steps);
                format!("{ports} can wait {wait}, and the limit is {}.", question.max_wait.unwrap_or(0))
            }
            Finding::Overtakes => {
                let (ports, count) = self.worst_ports(|port| port.overtakes);
                let (count, limit) = (count.map_or("any number of times".to_owned(), times), question.max_overtakes);
                format!("{ports} can be overtaken {count} in one wait, and the limit is {}.", limit.unwrap_or(0))
            }
        }
    }

    fn run_of(&self, finding: Finding) -> Option<&'a Run> {
        self.report.runs.iter().find(|run| run.shows == finding)
    }

    fn has_endless_wait(&self) -> bool {
        [Finding::Starvation, Finding::Stuck, Finding::Blocked].iter().any(|it| self.report.findings.contains(it))
    }

    /// Each register by as much of the end of its path as tells it from the others.
    pub fn variables(&self, trace: &Trace) -> Vec<String> {
        let ends = |name: &'_ String| {
            let dots = name.rmatch_indices('.').filter(|_| self.has_pins && !name.contains('#'));
            Vec::from_iter(dots.map(|(dot, _)| name[dot + 1..].to_owned()).chain([name.clone()]))
        };
        let mut uses = rustc_hash::FxHashMap::<String, usize>::default();
        trace.variables.iter().flat_map(ends).for_each(|end| *uses.entry(end).or_default() += 1);
        trace
            .variables
            .iter()
            .map(|name| ends(name).into_iter().find(|end| uses[end] == 1).unwrap_or(name.clone()))
            .collect()
    }

    fn all_is_well(&self) -> String {
        let bound = match (self.worst(|port| port.wait), self.worst(|port| port.overtakes)) {
            (Some(Bound::Finite(wait)), _) => longest_wait(wait),
            (_, Some(Bound::Finite(0))) => "no port is ever overtaken".to_owned(),
            (_, Some(Bound::Finite(count))) => format!("no port is overtaken more than {}", times(count)),
            _ if self.report.ports.iter().all(|port| port.starves == Some(false)) => "no port starves".to_owned(),
            _ => "what is undecided is allowed".to_owned(),
        };
        let is_equal = self.report.sets_solved > 0 && self.labels.len() > 1 && self.report.skew == Some(Rational::ZERO);
        let Comparison { weights, has_only_full_sets } = &self.question.comparison;
        let shares = if weights.is_empty() { "equal shares" } else { "the intended shares" };
        match (is_equal, has_only_full_sets) {
            (false, _) => format!("{bound}."),
            (true, false) => format!("{bound}, and ports that keep asking get {shares}."),
            (true, true) => format!("{bound}, and when all ask they get {shares}."),
        }
    }

    /// One for each finding and for each reason to be undecided, or else one that says that all is well.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let finding = |&finding: &Finding| {
            let (tag, tone) = match self.report.allowed.contains(&finding) {
                true => (format!("{} (allowed)", finding.name()), Tone::Strong),
                false => (finding.name().to_owned(), Tone::Bad),
            };
            Verdict { tag, tone, sentence: self.finding(finding) }
        };
        let mut verdicts: Vec<Verdict> = self.report.findings.iter().map(finding).collect();
        for gaps in self.report.undecided.chunk_by(|a, b| a.reason == b.reason) {
            let parts = listed(gaps.iter().map(|gap| format!("`{}`", gap.part)).collect());
            let sentence = format!("{parts}, since {}.", gaps[0].reason);
            verdicts.push(Verdict { tag: "undecided".to_owned(), tone: Tone::Unsure, sentence });
        }
        if self.report.status() == Status::Holds && !self.has_endless_wait() {
            let tag = if verdicts.is_empty() { "no findings" } else { "no other findings" };
            verdicts.push(Verdict { tag: tag.to_owned(), tone: Tone::Good, sentence: self.all_is_well() });
        }
        verdicts
    }

    fn stall(&self, stall: &Stall) -> String {
        let flag = |tie: &TiedInput| match (tie.level, tie.width) {
            (false, _) => format!("--tie {}=0", tie.input),
            (true, 1) => format!("--tie {}=1", tie.input),
            (true, width @ ..=64) => format!("--tie {}={:#x}", tie.input, u64::MAX >> (64 - width)),
            (true, _) => format!("--tie \"{}='1\"", tie.input),
        };
        let level = |tie: &TiedInput| format!("`{}` always {}", tie.input, if tie.level { "high" } else { "low" });
        let remedy = match self.has_pins {
            true => format!("`{}`", stall.ties.iter().map(flag).collect::<Vec<_>>().join(" ")),
            false => listed(stall.ties.iter().map(level).collect()),
        };
        let inputs: Vec<String> = stall.ties.iter().map(|tie| tie.input.clone()).collect();
        format!("{}: with {remedy}, {}.", self.cause_of_stall(&inputs), longest_wait(stall.wait))
    }

    fn cause_of_stall(&self, inputs: &[String]) -> String {
        let inputs = listed(inputs.iter().map(|input| format!("`{input}`")).collect());
        let is_only_a_stall = self.worst(|port| port.overtakes).is_some_and(|count| count != Bound::Unbounded);
        match is_only_a_stall && !self.has_endless_wait() {
            true => format!("A wait has no bound only because {inputs} can stall it"),
            false => format!("An endless wait depends on {inputs}"),
        }
    }

    fn if_held(&self, held: &IfHeld) -> String {
        let (hold, findings) =
            (flag("hold", &held.hold), listed(held.findings.iter().map(|it| format!("`{}`", it.name())).collect()));
        let found = match (held.findings.is_empty(), held.complete) {
            (true, true) => "has no findings".to_owned(),
            (true, false) => "finds that no port starves".to_owned(),
            (false, _) => format!("finds {findings}"),
        };
        match &held.starving[..] {
            [] => format!(
                "A port starves only because an owner never lets go. If every owner does, say {hold}: that {found}."
            ),
            ports => format!("Even if every owner lets go, {} can starve: {hold} {found}.", self.ports(ports)),
        }
    }

    /// What the reading of the bus may have to do with the result.
    fn remarks_on_bus(&self) -> Vec<String> {
        let (report, bus) = (self.report, &self.report.bus);
        let untaken = bus.untaken.iter().map(|grant| {
            format!(
                "The grant looks like an offer, and counts even if it is not accepted. {} counts transfers.",
                flag("grant", grant)
            )
        });
        let is_bounded =
            |count: fn(&PortReport) -> Option<Bound>| self.worst(count).map(|worst| worst != Bound::Unbounded);
        let is_long = bus.has_transactions()
            && is_bounded(|it| it.wait) == Some(false)
            && is_bounded(|it| it.overtakes) == Some(true);
        let long = (is_long && !self.has_endless_wait())
            .then(|| "Overtakes count whole transactions, which may take any number of steps.".to_owned());
        let is_guessed =
            report.findings.contains(&Finding::Unbalanced) && bus.term("sink").is_some_and(|it| it.is_inferred);
        let sink = is_guessed
            .then(|| "If the design is meant to drop, split or copy transfers, say `--allow unbalanced`.".to_owned());
        let is_too_large = self.has_pins && bus.has_targets() && report.ports.iter().any(|port| port.starves.is_none());
        let inside = is_too_large
            .then(|| "`--all` audits the arbiters inside a switch that is too large as a whole.".to_owned());
        untaken
            .chain(inside)
            .chain(long)
            .chain(sink)
            .chain(report.if_held.iter().map(|held| self.if_held(held)))
            .collect()
    }

    fn symmetry(&self, group: &GroupSummary) -> String {
        // Generators would count the ports from 1, which a circuit does not.
        let title = match group.name {
            Some(_) if group.orbits.len() == 1 => group_title(group),
            _ => format!("a group of order {}", group_order(group)),
        };
        let symmetry = match (group.generators.is_empty(), self.report.status() != Status::Fails) {
            (true, true) if self.report.findings.is_empty() => {
                "has no symmetry, which fairness does not need".to_owned()
            }
            (true, _) => "has no symmetry".to_owned(),
            (false, true) => format!("is symmetric under {title}"),
            (false, false) => format!("is symmetric under {title}, but symmetric does not mean fair"),
        };
        format!("From a steady start it {symmetry}.")
    }

    fn free_inputs(&self) -> String {
        abridged(self.report.free_inputs.iter().map(|name| format!("`{name}`")).collect(), MOST_LISTED).join(", ")
    }

    /// What helps to understand the numbers.
    pub fn remarks(&self) -> Vec<String> {
        let report = self.report;
        let is_unlucky = |port: &PortReport| port.overtakes == Some(Bound::Unbounded) && port.starves == Some(false);
        let luck = report.ports.iter().any(is_unlucky).then(|| {
            let ports = self.ports_where(is_unlucky);
            match report.bus.has_transactions() {
                true => format!(
                    "Long transactions or bad luck can have {ports} overtaken any number of times, but not for ever."
                ),
                false => format!(
                    "With bad luck {ports} can be overtaken any number of times, but it starves with probability 0."
                ),
            }
        });
        let left_out = report.left_out.iter().filter(|_| report.sets_solved > 0).map(|left_out| {
            let (sets, first) =
                (counted(left_out.sets, "set"), abridged(left_out.first.clone(), MOST_LISTED).join(" "));
            format!("Shares leave out {sets} of ports that the assumptions do not let keep asking, such as `{first}`.")
        });
        let costly = (self.has_pins && report.shares_cost_too_much && !report.free_inputs.is_empty()).then(|| {
            format!("Shares cost less if inputs that are constant in use have a `--tie`: {}.", self.free_inputs())
        });
        // What a design does once it has locked up says nothing of it.
        let group = report.group.iter().filter(|_| !report.findings.contains(&Finding::Stuck));
        let group = group.map(|group| self.symmetry(group));
        let stall = report.stall.iter().map(|stall| self.stall(stall));
        let cause = (!report.depends_on.is_empty()).then(|| self.cause_of_stall(&report.depends_on) + ".");
        self.remarks_on_bus()
            .into_iter()
            .chain(stall)
            .chain(cause)
            .chain(luck)
            .chain(left_out)
            .chain(costly)
            .chain(group)
            .collect()
    }

    pub fn assumptions(&self) -> Vec<String> {
        let (report, first) = (self.report, &self.report.ports[0]);
        let (bus, port) = (&report.bus, &report.bus.ports[0]);
        let shown = |flag, lit, name: &'a String| {
            bus.term(flag).filter(|_| bus.support([lit]).len() > 1).map_or(name, |it| &it.text)
        };
        let mut sentences = vec![format!(
            "Assumed: a port asks (`{}`) until a step in which it also has the grant (`{}`).",
            shown("request", port.asks, &first.request),
            shown("grant", port.is_granted, &first.grant)
        )];
        for term in &bus.terms {
            let text = format!("`{}`{}", term.text, if term.is_inferred { " (inferred)" } else { "" });
            sentences.push(match term.flag {
                "last" if bus.has_transactions() => format!("A packet ends with {text}, and every packet ends."),
                "hold" => format!("A port keeps the resource while {text}, and lets go in the end."),
                "target" => {
                    format!("Ports are rivals if they have the same {text}, which they keep until they are done.")
                }
                "sink" => format!("A transfer leaves when {text}."),
                "assume" => format!("In every step, {text}."),
                _ => continue,
            });
        }
        sentences
            .extend(bus.inactive.iter().map(|name| format!("`{name}` is held inactive; `--shared {name}` frees it.")));
        if !report.free_inputs.is_empty() {
            let names = self.free_inputs();
            sentences.push(format!("Other inputs ({names}) do their worst for waits, and are random for shares."));
        }
        if report.has_own_assumptions {
            sentences.push("Only runs that keep to every `assume` count.".to_owned());
        }
        if report.processes > MOST_PORTS_FOR_ALL_SETS && !self.question.comparison.has_only_full_sets {
            sentences
                .push("Shares are compared for every pair of ports, for all ports, and for all but one.".to_owned());
        }
        sentences
            .extend(report.load.iter().map(|load| format!("Under load, an idle port asks with probability {load}.")));
        sentences
    }

    pub fn run_title(&self, run: &Run) -> String {
        let (port, ports) = (&self.report.ports[run.port.unwrap_or(0)], self.ports(run.port.as_slice()));
        let finite = |count| if let Some(Bound::Finite(count)) = count { Some(count) } else { None };
        let title = match (run.shows, &self.report.most_skewed) {
            (Finding::Starvation, _) => format!("How {ports} starves"),
            (Finding::Stuck, _) => format!("How {ports} gets stuck"),
            (Finding::Blocked, _) => format!("How {ports} is blocked"),
            (Finding::Biased, _) => "One run under load".to_owned(),
            (Finding::Unbalanced, _) => "How the sink gets out of balance".to_owned(),
            (Finding::Interrupted, _) => format!("How {ports} is interrupted"),
            (Finding::Unequal, Some(set)) if set.is_certain => format!("The run with {}", self.asking(set)),
            (Finding::Unequal, set) => set.iter().map(|set| format!("One run with {}", self.asking(set))).collect(),
            (Finding::Multiple, _) => format!("How {} ports are served at once", self.report.most_at_once.unwrap_or(0)),
            (Finding::Wait, _) => {
                format!("How {ports} waits {}", finite(port.wait).map_or("without bound".to_owned(), steps))
            }
            (Finding::Overtakes, _) => {
                format!("How {ports} is overtaken {}", finite(port.overtakes).map_or("without bound".to_owned(), times))
            }
        };
        let may_detour = run.shortest == Some(false) && run.trace.repeats_from.is_none();
        if may_detour { title + " (a shorter way from reset is not ruled out)" } else { title }
    }

    /// The run of each finding, and of the worst wait unless a finding shows a worse one. None comes twice.
    pub fn runs(&self) -> Vec<&'a Run> {
        let mut runs: Vec<&Run> = Vec::new();
        for run in self.report.main_runs() {
            let is_wanted =
                self.report.findings.contains(&run.shows) || run.shows == Finding::Wait && !self.has_endless_wait();
            let is_same = |other: &&Run| {
                let key = |Run { trace, .. }: &Run| {
                    let outputs = Vec::from_iter(trace.steps.iter().map(|step| step.outputs.clone()));
                    (trace.state(0).map(|state| state.packed.clone()), trace.word(), outputs, trace.repeats_from)
                };
                key(other) == key(run)
            };
            if is_wanted && !runs.iter().any(is_same) {
                runs.push(run);
            }
        }
        runs
    }
}

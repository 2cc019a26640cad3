//! Advice, what helps to understand the numbers, and what was assumed.

use super::{MOST_LISTED, Wording, listed, longest_wait};
use crate::audit::MOST_PORTS_FOR_ALL_SETS;
use crate::cli::audit::load;
use crate::cli::text::{abridged, counted, group_order, group_title};
use crate::marked::Bound;
use crate::query::audit::{Finding, IfHeld, PortReport, Stall, TiedInput};
use crate::query::{GroupSummary, Status};

/// As a shell needs it.
fn flag(name: &str, value: &str) -> String {
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "_.+".contains(c));
    if is_plain { format!("`--{name} {value}`") } else { format!("`--{name} '{value}'`") }
}

/// Of a flag that has been tried.
fn found(findings: &[Finding]) -> String {
    let names = Vec::from_iter(findings.iter().map(|finding| format!("`{}`", finding.name())));
    if names.is_empty() { "has no findings".to_owned() } else { format!("finds {}", listed(names)) }
}

impl<'a> Wording<'a> {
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
        let is_known = held.complete || !held.findings.is_empty();
        let found = if is_known { found(&held.findings) } else { "finds that no port starves".to_owned() };
        let hold = flag("hold", &held.hold);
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
        let untaken = bus.untaken.iter().map(|_| {
            let remedy = report.if_taken.iter().filter(|taken| taken.complete || !taken.findings.is_empty());
            let remedy = remedy
                .map(|it| format!(" {} counts transfers, and {}.", flag("grant", &it.grant), found(&it.findings)));
            format!(
                "The grant looks like an offer, and counts even if it is not accepted.{}",
                String::from_iter(remedy)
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
        let may_be_buffered =
            report.findings.contains(&Finding::Multiple) && bus.term("hold").is_some_and(|it| it.is_inferred);
        let buffered = may_be_buffered.then(|| {
            "If each port has a buffer before the arbiter, `multiple` and `interrupted` are no faults, and `--allow` takes them.".to_owned()
        });
        let is_too_large = self.has_pins && bus.has_targets() && report.ports.iter().any(|port| port.starves.is_none());
        let inside = (is_too_large && !self.has_endless_wait())
            .then(|| "`--all` audits the arbiters inside a switch that is too large as a whole.".to_owned());
        untaken
            .chain(inside)
            .chain(long)
            .chain(sink)
            .chain(buffered)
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
            .chain(load::remarks(report))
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
                "other request" => {
                    format!("The other channel asks with {text} until it is served, and rests for shares.")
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
        sentences.extend(load::assumptions(report));
        sentences
    }
}

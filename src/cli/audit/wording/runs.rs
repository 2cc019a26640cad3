//! Which runs are shown, and what they and their registers are called.

use super::{Wording, steps, times};
use crate::ir::Trace;
use crate::marked::Bound;
use crate::query::audit::{Finding, Run};

impl<'a> Wording<'a> {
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

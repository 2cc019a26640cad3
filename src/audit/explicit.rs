//! Waits, from a list of the states.
//!
//! Holding requests gives K ports 2^K states. But a port that waits only ties the adversary's hands, so a request that
//! changes nothing in a step is better not made. Leaving those out keeps every run of the machine and every wait of
//! the port in question, and a priority arbiter then has a few states where it had 2^K. Only `stuck` can depend on the
//! tied hands, and the whole product is built if nothing less settles it.

use super::graph::WaitGraph;
use super::holding::{Holding, Signals};
use super::{Arbiter, Bound, Part, PortWaits, Shown, Tie, Waits, part};
use crate::diagnostic::Diagnostic;
use crate::ir::{Explorer, Monitored, Transducer};
use crate::limits::{Limit, Limits};

struct Search<'a> {
    arbiter: &'a Arbiter<'a>,
    signals: Signals,
    tied: Vec<(u32, bool)>,
    branches_left: usize,
    /// The product with every request, once it has been needed.
    whole: Option<Part<Transducer>>,
    limits: &'a Limits,
}

impl Search<'_> {
    fn explore(&mut self, focus: Option<usize>) -> Result<Part<Transducer>, Diagnostic> {
        let holding = Holding { signals: &self.signals, focus, tied: &self.tied };
        let machine = Monitored::new(self.arbiter.machine, holding);
        let graph = part(Explorer::build_within(&machine, self.branches_left, self.limits))?;
        self.branches_left = self.branches_left.saturating_sub(graph.as_ref().map_or(0, Transducer::branch_count));
        Ok(graph)
    }

    fn port(&mut self, port: usize, graph: &Transducer) -> Result<PortWaits, Diagnostic> {
        let graph = WaitGraph { graph, signals: &self.signals, limits: self.limits };
        let (wait, overtakes) = (graph.wait(port), graph.overtakes(port));
        let starves = match overtakes {
            Ok(Shown { value: Bound::Finite(_), .. }) => Ok(Shown { value: false, run: None }),
            Ok(_) | Err(_) => graph.starves(port),
        };
        let stuck = match graph.can_be_served_in_a_crowd(port) {
            Ok(true) => Ok(Shown { value: false, run: None }),
            Ok(false) => match graph.stuck(port) {
                Ok(Shown { value: false, .. }) => self.stuck_in_whole(port)?,
                settled => settled,
            },
            Err(limit) => Err(limit),
        };
        Ok(PortWaits { wait, overtakes, starves, stuck })
    }

    fn stuck_in_whole(&mut self, port: usize) -> Result<Part<Shown<bool>>, Diagnostic> {
        let whole = match self.whole.take() {
            Some(whole) => whole,
            None => self.explore(None)?,
        };
        let whole = self.whole.insert(whole).as_ref().map_err(Limit::clone);
        Ok(whole.and_then(|graph| WaitGraph { graph, signals: &self.signals, limits: self.limits }.stuck(port)))
    }
}

fn without_run<T: Copy>(part: &Part<Shown<T>>) -> Part<Shown<T>> {
    part.as_ref().map(|shown| Shown { value: shown.value, run: None }).map_err(Limit::clone)
}

/// With some inputs tied, and within `max_branches` branches in all.
pub fn waits(arbiter: &Arbiter, ties: &[Tie], max_branches: usize, limits: &Limits) -> Result<Waits, Diagnostic> {
    let signals = Signals::new(arbiter);
    let tied = ties.iter().flat_map(|tie| arbiter.input_signals(&tie.name).map(|signal| (signal, tie.level))).collect();
    let mut search = Search { arbiter, signals, tied, branches_left: max_branches, whole: None, limits };
    let (mut ports, mut most_at_once) = (Vec::<PortWaits>::new(), None);
    for (port, first) in arbiter.representatives().into_iter().enumerate() {
        if let Some(like) = ports.get(first) {
            let (wait, overtakes) = (without_run(&like.wait), without_run(&like.overtakes));
            ports.push(PortWaits {
                wait,
                overtakes,
                starves: without_run(&like.starves),
                stuck: without_run(&like.stuck),
            });
            continue;
        }
        match search.explore(Some(port))? {
            Ok(graph) => {
                most_at_once.get_or_insert_with(|| {
                    WaitGraph { graph: &graph, signals: &search.signals, limits }.most_at_once()
                });
                ports.push(search.port(port, &graph)?);
            }
            // The ports that are left would cost as much.
            Err(limit) => {
                ports.resize(arbiter.ports.len(), PortWaits::undecided(&limit));
                most_at_once.get_or_insert(Err(limit));
                break;
            }
        }
    }
    Ok(Waits { ports, most_at_once: most_at_once.expect("an arbiter has a port") })
}

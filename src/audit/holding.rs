//! An arbiter as a marked system: a port that waited asks again, and each step says who is served and who waits.
//!
//! Holding requests gives K ports 2^K states. But a port that waits only ties the adversary's hands, so a request that
//! changes nothing in a step is better not made. The focus on one port leaves those out. It keeps every run of the
//! machine and every wait of that port, and a priority arbiter then has a few states where it had 2^K.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::port::Service;
use super::{Arbiter, Port, Tie};
use crate::budget::Budget;
use crate::gates::{Gates, Lit};
use crate::ir::{Axis, Family, Machine, Monitor, Monitored, Path, Pause, Seen, State, Watcher, bits};
use crate::limits::Limit;
use crate::marked::{HeldInput, Mark, Marked, MarkedGates, fill_last_word};
use crate::quotient::Quotient;

fn set(words: &mut [u64], bit: usize) {
    words[bit / 64] |= 1 << (bit % 64);
}

/// Adds, for each port, the latch that says it waited, and the constraint that it then asks again. Gives the gates of
/// [`Port::gates`].
pub fn hold_requests(gates: &mut Gates, ports: &[Port]) -> Vec<[Lit; 2]> {
    let hold = |(number, port): (usize, &Port)| {
        let (waited, [served, waits]) = (gates.add_hidden_latch(format!("(waiting)[{number}]")), port.gates(gates));
        let gives_up = gates.netlist.aig.and(waited, !gates.input(port.input()));
        gates.set_next(waited, waits);
        gates.constrain(!gives_up);
        [served, waits]
    };
    ports.iter().enumerate().map(hold).collect()
}

#[derive(Clone)]
struct Holding {
    ports: Arc<[Port]>,
    is_read: Arc<[bool]>,
    focus: Option<usize>,
    /// Input signals that are held at a level.
    tied: Arc<[(u32, bool)]>,
}

impl Monitor for Holding {
    fn signals(&self) -> Vec<Family> {
        let axes = vec![Axis::Range(0, self.ports.len() as i64 - 1)];
        let family = |name: &str| Family { name: name.to_owned(), axes: axes.clone(), spellings: Vec::new() };
        vec![family("(served)"), family("(waits)")]
    }

    fn reads(&self, input: u32) -> bool {
        self.is_read[input as usize]
    }

    fn memory_words(&self) -> usize {
        self.ports.len().div_ceil(64)
    }

    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(self.clone())
    }

    fn describe(&self, _: &[u64]) -> Vec<(String, String)> {
        Vec::new()
    }
}

impl Watcher for Holding {
    fn step(&mut self, waited: &[u64], seen: &Seen, waits: &mut [u64], letter: &mut [u64]) -> Result<(), Pause> {
        let held = bits(waited).map(|port| (self.ports[port as usize].input(), true));
        for (signal, level) in held.chain(self.tied.iter().copied()) {
            if seen.input(signal)? != level {
                return Err(Pause::Reject);
            }
        }
        for (number, port) in self.ports.iter().enumerate() {
            match port.watch(seen, self.focus.is_none_or(|focus| focus == number))? {
                Service::Idle => {}
                Service::Served => set(letter, number),
                Service::Waits => {
                    set(letter, self.ports.len() + number);
                    set(waits, number);
                }
            }
        }
        Ok(())
    }
}

pub struct Held<'m> {
    pub arbiter: &'m Arbiter<'m>,
    whole: Monitored<'m, Holding>,
    focused: Vec<OnceLock<Monitored<'m, Holding>>>,
    /// For each port.
    served: Vec<Mark>,
    held: Vec<HeldInput>,
}

impl<'m> Held<'m> {
    /// With some inputs tied.
    pub fn new(arbiter: &'m Arbiter<'m>, ties: &[Tie]) -> Held<'m> {
        let tied = ties.iter().flat_map(|tie| arbiter.input_signals(&tie.name).map(|signal| (signal, tie.level)));
        let (tied, ports): (Arc<[_]>, _) = (tied.collect(), &arbiter.ports);
        let mut is_read: Vec<bool> = arbiter.port_of_input().iter().map(Option::is_some).collect();
        tied.iter().for_each(|&(signal, _)| is_read[signal as usize] = true);
        let mark = |position: usize| Mark::With((arbiter.machine.alphabet().outputs.len() + position) as u32);
        let held =
            |(number, port): (usize, &Port)| HeldInput { input: port.input(), waits: mark(ports.len() + number) };
        Held {
            arbiter,
            whole: Monitored::new(
                arbiter.machine,
                Holding { ports: ports[..].into(), is_read: is_read.into(), focus: None, tied },
            ),
            focused: ports.iter().map(|_| OnceLock::new()).collect(),
            served: (0..ports.len()).map(mark).collect(),
            held: ports.iter().enumerate().map(held).collect(),
        }
    }

    pub fn served(&self, port: usize) -> Mark {
        self.served[port]
    }

    pub fn waits(&self, port: usize) -> Mark {
        self.held[port].waits
    }

    /// Those of all ports. A port that waits has none of them, so they also count how often it is overtaken.
    pub fn services(&self) -> &[Mark] {
        &self.served
    }

    /// In the step that led to this state.
    pub fn has_waited(&self, state: &[u64], port: usize) -> bool {
        crate::ir::has_bit(&state[self.arbiter.machine.state_words()..], port as u32)
    }

    /// The same run, of the arbiter's own machine.
    pub fn unmarked(&self, mut path: Path) -> Path {
        let machine = self.arbiter.machine;
        let own = |state: &State| state[..machine.state_words()].into();
        path.start = own(&path.start);
        for step in &mut path.steps {
            step.letter.retain(|&signal| (signal as usize) < machine.alphabet().outputs.len());
            step.next = own(&step.next);
        }
        path
    }
}

impl<'m> Marked<'m> for Held<'m> {
    fn machine(&self) -> &dyn Machine {
        &self.whole
    }

    fn marks(&self) -> Vec<u32> {
        self.served.iter().chain(self.held.iter().map(|held| &held.waits)).filter_map(|mark| mark.output()).collect()
    }

    /// An audit looks for errors before it searches.
    fn may_fail(&self) -> bool {
        false
    }

    fn quotient(&self, focus: Option<usize>) -> Quotient<'_> {
        let focused = || Monitored::new(self.arbiter.machine, Holding { focus, ..self.whole.monitor.clone() });
        Quotient::trivial(focus.map_or(&self.whole, |port| self.focused[port].get_or_init(focused)), self.marks())
    }

    /// Every focus knows who is served.
    fn focus(&self, mark: Mark) -> Option<usize> {
        Some(self.held.iter().position(|held| held.waits.output() == mark.output()).unwrap_or(0))
    }

    fn has_gates(&self) -> bool {
        self.arbiter.has_gates()
    }

    fn gates(&self, budget: &mut Budget) -> Result<MarkedGates<'m>, Limit> {
        let (mut gates, error) = self.arbiter.gates(budget)?;
        fill_last_word(&mut gates);
        let services = hold_requests(&mut gates, &self.arbiter.ports);
        for (kind, family) in self.whole.monitor.signals().into_iter().enumerate() {
            gates.add_output(family, services.iter().map(|service| service[kind]));
        }
        for &(signal, level) in self.whole.monitor.tied.iter() {
            gates.constrain(gates.input(signal).inverted_if(!level));
        }
        Ok(MarkedGates { gates: Cow::Owned(gates), error })
    }

    fn held_inputs(&self) -> &[HeldInput] {
        &self.held
    }

    fn shows_loops(&self) -> bool {
        true
    }
}

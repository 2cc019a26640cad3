//! An arbiter as a marked system: its ports keep to their protocol, and each step says who is served and who waits.
//!
//! Holding requests gives K ports 2^K states. But where a port is only a request and a grant, one that waits only ties
//! the adversary's hands, so a request that changes nothing in a step is better not made. The focus on one port leaves
//! those out. It keeps every run of the machine and every wait of that port, and a priority arbiter then has a few
//! states where it had 2^K.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::protocol::{Events, protocol};
use super::pruned::{Hopeless, Pruned};
use super::rules::{Rules, set};
use super::{Arbiter, Tie};
use crate::budget::Budget;
use crate::gates::{Lit, Signal};
use crate::ir::{Family, Machine, Monitor, Monitored, Path, Pause, Seen, State, Watcher, bits};
use crate::limits::Limit;
use crate::marked::{Duty, HeldInput, Mark, Marked, MarkedGates};
use crate::quotient::Quotient;

#[derive(Clone)]
struct Holding {
    rules: Arc<Rules>,
    /// Each port's request and grant, if it has nothing else. The rules need not be evaluated then.
    handshakes: Option<Arc<[[u32; 2]]>>,
    focus: Option<usize>,
    /// Input signals that are held at a level.
    tied: Arc<[(u32, bool)]>,
}

impl Monitor for Holding {
    fn signals(&self) -> Vec<Family> {
        self.rules.signals()
    }

    fn reads(&self, input: u32) -> bool {
        self.rules.reads(input)
    }

    fn path_cost(&self) -> u64 {
        if self.handshakes.is_some() { 2 } else { self.rules.path_cost() }
    }

    fn memory_words(&self) -> usize {
        self.rules.memory_words()
    }

    fn watcher(&self) -> Box<dyn Watcher + '_> {
        match &self.handshakes {
            Some(ports) => Box::new(Handshakes { ports, focus: self.focus, tied: &self.tied }),
            None => self.rules.watcher(),
        }
    }

    fn describe(&self, _: &[u64]) -> Vec<(String, String)> {
        Vec::new()
    }
}

struct Handshakes<'h> {
    ports: &'h [[u32; 2]],
    focus: Option<usize>,
    tied: &'h [(u32, bool)],
}

impl Watcher for Handshakes<'_> {
    fn step(&mut self, waited: &[u64], seen: &Seen, waits: &mut [u64], letter: &mut [u64]) -> Result<(), Pause> {
        let held = bits(waited).map(|port| (self.ports[port as usize][0], true));
        for (signal, level) in held.chain(self.tied.iter().copied()) {
            if seen.input(signal)? != level {
                return Err(Pause::Reject);
            }
        }
        let (count, mut is_busy) = (self.ports.len(), false);
        for (number, &[request, grant]) in self.ports.iter().enumerate() {
            let is_granted = seen.output(grant);
            let matters = is_granted || self.focus.is_none_or(|focus| focus == number);
            let asks = if matters { seen.input(request)? } else { seen.known(request) == Some(true) };
            if asks && is_granted {
                set(letter, number);
                is_busy = true;
            } else if asks {
                set(letter, count + number);
                set(waits, number);
            }
        }
        if !is_busy {
            bits(waits).for_each(|port| set(letter, 2 * count + port as usize));
        }
        Ok(())
    }
}

pub struct Held<'m> {
    pub arbiter: &'m Arbiter<'m>,
    pub marks: Events<Mark>,
    whole: Pruned<Monitored<'m, Holding>>,
    focused: Vec<OnceLock<Monitored<'m, Holding>>>,
    held: Vec<HeldInput>,
}

impl<'m> Held<'m> {
    /// With some inputs tied.
    pub fn new(arbiter: &'m Arbiter<'m>, ties: &[Tie]) -> Held<'m> {
        let tied = ties.iter().flat_map(|tie| arbiter.input_signals(&tie.name).map(|signal| (signal, tie.level)));
        Held::with_levels(arbiter, tied.collect())
    }

    /// Every port wants the first target, if inputs can be tied so. Its runs are among the arbiter's.
    pub fn for_one_target(arbiter: &'m Arbiter<'m>) -> Option<Held<'m>> {
        let bus = Some(&arbiter.bus).filter(|bus| bus.has_targets() && arbiter.circuit.is_some())?;
        let level =
            |&digit: &Lit| if let Signal::Input(input) = bus.as_signal(digit)? { Some((input, false)) } else { None };
        let tied = bus.ports.iter().flat_map(|port| &port.target).map(level).collect::<Option<_>>()?;
        Some(Held::with_levels(arbiter, tied))
    }

    fn with_levels(arbiter: &'m Arbiter<'m>, tied: Arc<[(u32, bool)]>) -> Held<'m> {
        let mut bus = arbiter.bus.clone();
        let levels: Vec<Lit> =
            tied.iter().map(|&(it, level)| bus.signal(Signal::Input(it)).inverted_if(!level)).collect();
        let (mut rules, events) = protocol(&bus, arbiter.machine.alphabet().outputs.len());
        levels.into_iter().for_each(|level| rules.require(level));
        let marks = events.map(&mut rules, Rules::output, Rules::mark);
        let requests = bus.requests().unwrap_or_default().into_iter().zip(&marks.waits);
        let held = requests.map(|(input, &waits)| HeldInput { input, waits }).collect();
        let handshakes = bus.handshakes().filter(|_| !bus.has_transactions()).map(Arc::from);
        let holding = Holding { rules: rules.into(), handshakes, focus: None, tied };
        Held {
            arbiter,
            marks,
            whole: Pruned::new(Monitored::new(arbiter.machine, holding), arbiter.dead_ends.clone()),
            focused: bus.ports.iter().map(|_| OnceLock::new()).collect(),
            held,
        }
    }

    /// A port does not count as idle where it is stuck.
    pub fn excusing(mut self, hopeless: Hopeless) -> Held<'m> {
        self.whole.hopeless = hopeless;
        self
    }

    pub fn tied(&self) -> Arc<[(u32, bool)]> {
        self.whole.machine.monitor.tied.clone()
    }

    pub fn served(&self, port: usize) -> Mark {
        self.marks.served[port]
    }

    pub fn waits(&self, port: usize) -> Mark {
        self.marks.waits[port]
    }

    /// Each transaction ends, unless its port waits for ever. A port that does so `meanwhile` owes nothing.
    pub fn duties(&self, meanwhile: usize) -> Vec<Duty> {
        let owing =
            self.marks.lets_go.iter().enumerate().filter(|&(port, &it)| port != meanwhile && it != Mark::Always);
        owing.map(|(port, &lets_go)| Duty { when: !self.waits(port), then: vec![lets_go] }).collect()
    }

    /// In the step that led to this state.
    pub fn has_waited(&self, state: &[u64], port: usize) -> bool {
        crate::ir::has_bit(&state[self.arbiter.machine.state_words()..], port as u32)
    }

    pub fn whole(&self) -> &(dyn Machine + 'm) {
        if self.whole.is_whole() { &self.whole.machine } else { &self.whole }
    }

    pub fn has_focus(&self) -> bool {
        self.whole.machine.monitor.handshakes.is_some() && self.whole.is_whole()
    }

    /// Evaluates the rules where it need not.
    #[cfg(test)]
    pub fn by_rules(mut self) -> Held<'m> {
        self.whole.machine.monitor.handshakes = None;
        self
    }
}

impl Arbiter<'_> {
    /// A run of the arbiter with monitors, as one of its own machine.
    pub fn unmarked(&self, mut path: Path) -> Path {
        let own = |state: &State| state[..self.machine.state_words()].into();
        path.start = own(&path.start);
        for step in &mut path.steps {
            step.letter.retain(|&signal| (signal as usize) < self.machine.alphabet().outputs.len());
            step.next = own(&step.next);
        }
        path
    }
}

impl<'m> Marked<'m> for Held<'m> {
    fn machine(&self) -> &dyn Machine {
        self.whole()
    }

    fn marks(&self) -> Vec<u32> {
        self.whole.machine.monitor.rules.outputs().collect()
    }

    /// An audit looks for errors before it searches.
    fn may_fail(&self) -> bool {
        false
    }

    fn quotient(&self, focus: Option<usize>) -> Quotient<'_> {
        let focused = || Monitored::new(self.arbiter.machine, Holding { focus, ..self.whole.machine.monitor.clone() });
        Quotient::trivial(focus.map_or(self.machine(), |port| self.focused[port].get_or_init(focused)), self.marks())
    }

    /// Every focus knows who is served.
    fn focus(&self, mark: Mark) -> Option<usize> {
        let of_port = self.marks.waits.iter().chain(&self.marks.idles).position(|it| it.output() == mark.output());
        self.has_focus().then(|| of_port.unwrap_or(0) % self.focused.len())
    }

    fn has_gates(&self) -> bool {
        // The constraint of a model's gates cannot read a draw, and its outputs may.
        let bus = &self.arbiter.bus;
        self.arbiter.has_gates() && self.whole.is_whole() && (bus.assumes_no_draw || bus.assumed_outputs().is_empty())
    }

    fn gates(&self, budget: &mut Budget) -> Result<MarkedGates<'m>, Limit> {
        let (mut gates, error) = self.arbiter.gates(budget)?;
        let Holding { rules, tied, .. } = &self.whole.machine.monitor;
        // The rules see to the levels, and the gates are simpler for knowing them.
        if self.arbiter.program.is_none() && !tied.is_empty() {
            let levels = Vec::from_iter(tied.iter().map(|&(input, level)| (input as usize, level)));
            gates.netlist = gates.netlist.with_fixed(&levels, &[]);
        }
        rules.add_to(&mut gates);
        Ok(MarkedGates { gates: Cow::Owned(gates), error })
    }

    fn held_inputs(&self) -> &[HeldInput] {
        &self.held
    }

    fn shows_loops(&self) -> bool {
        true
    }
}

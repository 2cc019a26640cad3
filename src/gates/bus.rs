//! An arbiter's ports, as conditions on the signals of one step.

use rustc_hash::FxHashMap;

use super::{Aig, Gate, Gates, Lit};
use crate::ir::Renaming;

/// Conditions on more signals than this are not compared.
const MOST_COMPARED_SIGNALS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Signal {
    Input(u32),
    Output(u32),
}

impl Signal {
    /// The gates of a [`Bus`] have the signals of both directions as their inputs.
    pub fn of(gate: Gate) -> Option<Signal> {
        let Gate::Input(number) = gate else { return None };
        Some([Signal::Input, Signal::Output][number % 2]((number / 2) as u32))
    }

    fn gate(self) -> Gate {
        match self {
            Signal::Input(signal) => Gate::Input(2 * signal as usize),
            Signal::Output(signal) => Gate::Input(2 * signal as usize + 1),
        }
    }
}

/// One requester. Its request, its hold and its target read only inputs.
#[derive(Clone, Debug)]
pub struct Requester {
    /// What its request and its grant are called.
    pub names: [String; 2],
    pub asks: Lit,
    pub is_granted: Lit,
    pub is_last: Lit,
    /// True throughout on a bus that is not held.
    pub holds: Lit,
    /// Lowest digit first. It is equally long for all ports, and empty if they share one target.
    pub target: Vec<Lit>,
}

/// The value of a flag that describes the ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    pub flag: &'static str,
    pub text: String,
    pub is_inferred: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Bus {
    pub aig: Aig,
    /// At least one.
    pub ports: Vec<Requester>,
    /// Those of another channel that the grants depend on. They keep to their protocol, but are nobody's rivals.
    pub neighbours: Vec<Requester>,
    pub is_held: bool,
    /// Each value of the target with its name, unless it can be any number.
    pub targets: Vec<(u64, String)>,
    /// For each output of the design, whether a transfer leaves there.
    pub sinks: Vec<Lit>,
    /// What is assumed beside the machine's own assumptions.
    pub assumption: Lit,
    /// It is known that no draw bears on that, so gates can have it as a constraint.
    pub assumes_no_draw: bool,
    /// What the flags assume, even if the machine does so itself.
    pub stated: Lit,
    pub terms: Vec<Term>,
    /// A grant that would count only the offers that are accepted, if the one that was given does not.
    pub untaken: Option<String>,
    /// The inputs that are tied because of their names.
    pub inactive: Vec<String>,
    signals: FxHashMap<Signal, Lit>,
}

impl Bus {
    pub fn signal(&mut self, signal: Signal) -> Lit {
        *self.signals.entry(signal).or_insert_with(|| self.aig.push(signal.gate()))
    }

    /// The signal, if the condition is no more than one.
    pub fn as_signal(&self, lit: Lit) -> Option<Signal> {
        Signal::of(self.aig.gates[lit.gate()]).filter(|_| !lit.is_inverted())
    }

    pub fn term(&self, flag: &str) -> Option<&Term> {
        self.terms.iter().find(|term| term.flag == flag)
    }

    pub fn has_targets(&self) -> bool {
        !self.ports[0].target.is_empty()
    }

    pub fn target_name(&self, target: u64) -> String {
        self.targets.iter().find(|known| known.0 == target).map_or(target.to_string(), |known| known.1.clone())
    }

    /// Whether being served can take a port more than one step.
    pub fn has_transactions(&self) -> bool {
        self.ports.iter().any(|port| port.is_last != Lit::TRUE)
    }

    /// For each port, the input signal that is its request, if each has one of its own.
    pub fn requests(&self) -> Option<Vec<u32>> {
        let input = |port: &Requester| if let Signal::Input(it) = self.as_signal(port.asks)? { Some(it) } else { None };
        let inputs: Vec<u32> = self.ports.iter().map(input).collect::<Option<_>>()?;
        (rustc_hash::FxHashSet::from_iter(&inputs).len() == inputs.len()).then_some(inputs)
    }

    /// Whether a hold and the ports' own waits are all that can rule an input out.
    pub fn binds_only_by_waits(&self) -> bool {
        !self.has_targets() && self.assumption == Lit::TRUE && self.neighbours.is_empty()
    }

    /// For each port, its request and its grant, if they are signals, and nothing but its own wait binds a request.
    pub fn handshakes(&self) -> Option<Vec<[u32; 2]>> {
        let is_free = !self.is_held && self.binds_only_by_waits();
        let pair = |(port, request): (&Requester, u32)| match self.as_signal(port.is_granted)? {
            Signal::Output(grant) => Some([request, grant]),
            Signal::Input(_) => None,
        };
        self.ports.iter().zip(self.requests().filter(|_| is_free)?).map(pair).collect()
    }

    /// For each port, the one whose `conditions` are its own, renamed. `None` unless that is plainly a permutation.
    pub fn renamed_ports(&self, renaming: &Renaming, conditions: fn(&Requester) -> Vec<Lit>) -> Option<Vec<usize>> {
        let renamed = |&signal: &Signal| match signal {
            Signal::Input(input) => Signal::Input(renaming.inputs[input as usize]),
            Signal::Output(output) => Signal::Output(renaming.outputs[output as usize]),
        };
        let truths = |port: usize, signals: &[Signal], levels: usize| {
            let value = self
                .values(|signal| signals.iter().position(|&it| it == signal).is_some_and(|at| levels >> at & 1 == 1));
            Vec::from_iter(conditions(&self.ports[port]).into_iter().map(value))
        };
        let supports: Vec<Vec<Signal>> = self.ports.iter().map(|port| self.support(conditions(port))).collect();
        let mut unmatched = Vec::from_iter(0..self.ports.len());
        let image = |(port, own): (usize, &Vec<Signal>)| {
            let images: Vec<Signal> = own.iter().map(renamed).collect();
            let is_image = |&other: &usize| {
                supports[other].len() == own.len()
                    && own.len() <= MOST_COMPARED_SIGNALS
                    && images.iter().all(|image| supports[other].contains(image))
                    && (0..1 << own.len()).all(|levels| truths(port, own, levels) == truths(other, &images, levels))
            };
            unmatched.iter().position(is_image).map(|at| unmatched.remove(at))
        };
        supports.iter().enumerate().map(image).collect()
    }

    /// The signals that these conditions read, in increasing order.
    pub fn support(&self, roots: impl IntoIterator<Item = Lit>) -> Vec<Signal> {
        let (mut pending, mut signals) = (Vec::from_iter(roots), Vec::new());
        let mut seen = vec![false; self.aig.gates.len()];
        while let Some(lit) = pending.pop() {
            match self.aig.gates[lit.gate()] {
                _ if std::mem::replace(&mut seen[lit.gate()], true) => {}
                Gate::And(a, b) => pending.extend([a, b]),
                gate => signals.extend(Signal::of(gate)),
            }
        }
        signals.sort_unstable();
        signals
    }

    /// The outputs that the assumption reads.
    pub fn assumed_outputs(&self) -> Vec<u32> {
        let output = |signal| if let Signal::Output(output) = signal { Some(output) } else { None };
        self.support([self.assumption]).into_iter().filter_map(output).collect()
    }

    /// The input signals that the ports set themselves, in increasing order.
    pub fn own_inputs(&self) -> Vec<u32> {
        let roots = self
            .ports
            .iter()
            .chain(&self.neighbours)
            .flat_map(|it| [it.asks, it.is_last, it.holds].into_iter().chain(it.target.clone()));
        let input = |signal| if let Signal::Input(input) = signal { Some(input) } else { None };
        self.support(roots).into_iter().filter_map(input).collect()
    }

    /// The value of each condition in a step.
    pub fn values(&self, is_high: impl Fn(Signal) -> bool) -> impl Fn(Lit) -> bool {
        let read = |values: &[bool], lit: Lit| values[lit.gate()] != lit.is_inverted();
        let mut values = Vec::with_capacity(self.aig.gates.len());
        for &gate in &self.aig.gates {
            values.push(match gate {
                Gate::And(a, b) => read(&values, a) && read(&values, b),
                source => Signal::of(source).is_some_and(&is_high),
            });
        }
        move |lit| read(&values, lit)
    }

    /// The same ports, if each keeps the resource for as long as it asks.
    pub fn held_by_requests(&self) -> Bus {
        let mut held = Bus { is_held: true, ..self.clone() };
        held.ports.iter_mut().for_each(|port| (port.holds, port.is_last) = (port.asks, Lit::FALSE));
        held.terms.extend(self.term("request").map(|term| Term { flag: "hold", is_inferred: false, ..term.clone() }));
        held
    }
}

impl Gates {
    pub fn signal(&self, signal: Signal) -> Lit {
        match signal {
            Signal::Input(input) => self.input(input),
            Signal::Output(output) => self.output(output),
        }
    }
}

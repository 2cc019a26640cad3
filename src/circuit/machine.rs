//! A circuit's gates as a [`Machine`].

use std::ops::Range;
use std::sync::Arc;

use super::gates::Gates;
use super::logic::{Logic, Origin};
use super::miter::{Doubt, Follow, Miter};
use super::netlist::Netlist;
use super::options::Wiring;
use super::ports::{grouped, split_index};
use super::roles::Fact;
use super::wire::{Wired, wire};
use crate::diagnostic::Diagnostic;
use crate::ir::Machine;
use crate::limits::{Limit, Limits, Stop};

/// Of the inputs and coins that are read, and of the latches that are kept. Diagrams recurse this deep.
const MAX_WIDTH: usize = 1 << 16;

/// What an input pin is in a step. Its level is its place in the diagrams' order.
#[derive(Clone, Copy)]
pub(super) enum Feed {
    Unread,
    Coin { level: u32 },
    Signal { level: u32, signal: u32 },
}

pub struct Circuit {
    pub name: String,
    /// How the ports were understood.
    pub facts: Vec<Fact>,
    /// The latches that never change, copy another, or reach no named output.
    pub dropped_latches: usize,
    /// A warning for each assertion or assumption that the question needs, and that could not be read.
    pub unread: Vec<Diagnostic>,
    /// Some free input may or may not belong to the processes, so symmetry is no fact to report.
    pub has_doubtful_input: bool,
    /// The design that it was made from, if any.
    pub(super) wired: Option<Arc<Wired>>,
    gates: Gates,
    /// Its roots are whether the constraints hold, the output signals and the next latches.
    pub(super) logic: Logic,
    pub(super) feeds: Vec<Feed>,
    pub(super) coins: u32,
    /// The input signal at each level after the coins.
    pub(super) signal_at: Vec<u32>,
}

/// Coins first, then the plain signals, then one process after another, so that a diagram need only remember the
/// best requester so far. Within a field the highest bit comes first.
fn order_inputs(gates: &Gates, logic: &Logic) -> (Vec<Feed>, u32, Vec<u32>) {
    let inputs = &gates.alphabet.inputs;
    let read = logic.origins.iter().filter_map(|origin| match *origin {
        Origin::Input(pin) => Some(pin as u32),
        Origin::Latch(_) => None,
    });
    let (mut signal_at, coins): (Vec<u32>, Vec<u32>) = read.partition(|pin| inputs.all().contains(pin));
    signal_at.sort_by_cached_key(|&signal| {
        (inputs.processes_of(signal), inputs.locate(signal).0, std::cmp::Reverse(signal))
    });
    let mut feeds = vec![Feed::Unread; gates.netlist.inputs.len()];
    for (&pin, level) in coins.iter().zip(0..) {
        feeds[pin as usize] = Feed::Coin { level };
    }
    for (&signal, level) in signal_at.iter().zip(coins.len() as u32..) {
        feeds[signal as usize] = Feed::Signal { level, signal };
    }
    (feeds, coins.len() as u32, signal_at)
}

impl Circuit {
    /// The machine, and warnings about it.
    pub fn new(design: &Netlist, wiring: &Wiring, limits: &Limits) -> Result<(Circuit, Vec<Diagnostic>), Stop> {
        let (gates, wired, warnings) = wire(design, wiring, limits)?;
        let circuit = Circuit {
            facts: wired.roles.facts.clone(),
            dropped_latches: design.latches.len() - wired.kept.len(),
            unread: wired.unread.iter().map(|unread| unread.warning.clone()).collect(),
            has_doubtful_input: wired.roles.has_doubtful_input,
            wired: Some(wired.into()),
            ..Circuit::from_gates(gates)
        };
        if circuit.logic.origins.len() > MAX_WIDTH {
            let message = format!("the named outputs depend on more than {MAX_WIDTH} inputs and latches");
            return Err(Diagnostic::error("E0603", message).into());
        }
        Ok((circuit, warnings))
    }

    /// The gates must have no combinational loop.
    pub fn from_gates(mut gates: Gates) -> Circuit {
        gates.netlist = gates.netlist.with_fixed(&[], &[]);
        let netlist = &gates.netlist;
        let outputs = netlist.outputs.iter().map(|pin| pin.lit);
        let nexts = netlist.latches.iter().map(|latch| latch.next);
        let logic =
            Logic::new(netlist, &[netlist.constraint].into_iter().chain(outputs).chain(nexts).collect::<Vec<_>>());
        let (feeds, coins, signal_at) = order_inputs(&gates, &logic);
        Circuit {
            name: netlist.name.clone(),
            facts: Vec::new(),
            dropped_latches: 0,
            unread: Vec::new(),
            has_doubtful_input: false,
            wired: None,
            gates,
            logic,
            feeds,
            coins,
            signal_at,
        }
    }

    pub fn gates(&self) -> &Gates {
        &self.gates
    }

    /// Whether an assumption that could not be read may rule out some of its runs.
    pub fn has_unread_assumption(&self) -> bool {
        self.wired.iter().flat_map(|wired| &wired.unread).any(|unread| unread.is_assumption)
    }

    /// The input signals that are no ports, but bits that the source leaves open.
    pub fn unknown_signals(&self) -> Range<u32> {
        let wired = self.wired.as_ref().filter(|wired| wired.wiring.is_for_worst_case());
        let all = self.gates.alphabet.inputs.len();
        (all - wired.map_or(0, |wired| wired.unknown_pins.len())) as u32..all as u32
    }

    /// Whether its runs rest on more than the ports' levels after the reset, a power-up and coins.
    pub fn has_unknown_values(&self) -> bool {
        self.wired.as_ref().is_some_and(|wired| wired.has_any_start) || !self.unknown_signals().is_empty()
    }

    /// The same signals and latches, with the unknown values at rest.
    pub fn at_rest(&self) -> Circuit {
        let open = &self.design().open;
        let low: Vec<_> = self.unknown_signals().map(|signal| (signal as usize, false)).collect();
        let mut gates = Gates { netlist: open.netlist.with_fixed(&low, &[]), ..open.clone() };
        for has_started in &self.gates.netlist.latches[open.netlist.latches.len()..] {
            gates.add_latch(has_started.name.clone(), true);
        }
        Circuit {
            facts: self.facts.clone(),
            dropped_latches: self.dropped_latches,
            unread: self.unread.clone(),
            has_doubtful_input: self.has_doubtful_input,
            wired: self.wired.clone(),
            ..Circuit::from_gates(gates)
        }
    }

    /// The unknown values that have a path to an output, if the processes are idle during the reset.
    pub fn doubts(&self) -> Vec<Doubt> {
        self.design().doubts()
    }

    /// Gates that show whether these can change an output. None if they surely cannot.
    pub fn miter(&self, doubts: &[&Doubt], follow: Follow, limits: &Limits) -> Result<Option<Miter>, Limit> {
        self.design().miter(doubts, follow, limits)
    }

    /// The positions of a specification's inputs, and of its outputs, that are true when the circuit's signals are false.
    pub fn opposite_families(&self) -> [Vec<usize>; 2] {
        let Wired { wiring, roles, .. } = self.design();
        let Some(declared) = &wiring.declared else { return Default::default() };
        let mut ports = roles.declared.iter();
        [(&declared.inputs, &roles.low_inputs), (&declared.outputs, &roles.low_outputs)].map(|(signals, low)| {
            let families = signals.families().iter().zip(&mut ports).enumerate();
            let opposite =
                families.filter(|(_, (it, (port, _)))| wiring.is_inverse(&it.name) != low.contains(&port.pins[0]));
            opposite.map(|(position, _)| position).collect()
        })
    }

    pub(super) fn design(&self) -> &Wired {
        self.wired.as_ref().expect("only a circuit that was loaded has a design")
    }

    /// The names of the request and the grant, if it was read as an arbiter.
    pub fn handshake(&self) -> Option<&[String; 2]> {
        self.wired.as_ref()?.roles.handshake.as_ref()
    }

    /// The same design, read with other flags. Signals and latches may get other numbers.
    pub fn rewired(&self, change: impl FnOnce(&mut Wiring), limits: &Limits) -> Result<Circuit, Stop> {
        let wired = self.design();
        let mut wiring = wired.wiring.clone();
        change(&mut wiring);
        Ok(Circuit::new(&wired.design, &wiring, limits)?.0)
    }

    /// The signals of a process by the circuit's own names, with a field as one.
    pub fn signals_of(&self, process: usize) -> Vec<String> {
        let mut names = Vec::new();
        for signals in [&self.alphabet().inputs, &self.alphabet().outputs] {
            let sort = signals.sorts().sort_of(process);
            let (row, rows) = (process - signals.sorts().first(sort), signals.sorts().size(sort));
            for (index, family) in signals.families().iter().enumerate() {
                if family.axes.first().and_then(|axis| axis.sort()) == Some(sort) {
                    let field = (signals.first(index + 1) - signals.first(index)) / rows;
                    let [first, last] = [0, field - 1].map(|bit| (signals.first(index) + row * field + bit) as u32);
                    let last = if field > 1 { format!(" to {}", signals.name(last)) } else { String::new() };
                    names.push(signals.name(first) + &last);
                }
            }
        }
        names
    }

    /// A process by the circuit's own name for it.
    pub fn process_name(&self, process: usize) -> String {
        self.signals_of(process).into_iter().next().unwrap_or_default()
    }

    /// How many of its latches are the design's. They come first.
    pub fn own_latches(&self) -> usize {
        self.wired.as_ref().map_or(self.gates.netlist.latches.len(), |wired| wired.kept.len())
    }

    /// Neighbouring bits of a register are shown together, as Verilog writes them.
    pub(super) fn registers(&self, state: &[u64]) -> Vec<(String, String)> {
        let bits = self.gates.netlist.latches[..self.own_latches()].iter().map(|latch| &latch.name).enumerate().map(
            |(place, name)| {
                let (stem, index) = split_index(name).map_or((&**name, None), |(stem, index)| (stem, Some(index)));
                (name, stem, index, if state[place / 64] >> (place % 64) & 1 == 1 { '1' } else { '0' })
            },
        );
        let mut variables = Vec::new();
        for mut register in grouped(bits, |&(_, stem, ..)| stem) {
            register.sort_by_key(|&(_, _, index, _)| std::cmp::Reverse(index));
            for run in register.chunk_by(|high, low| high.2.zip(low.2).is_some_and(|(high, low)| high - 1 == low)) {
                let digits: String = run.iter().map(|&(.., digit)| digit).collect();
                variables.push(match *run {
                    [(_, stem, Some(high), _), .., (_, _, Some(low), _)] => {
                        let range = if low == 0 && run.len() == register.len() {
                            String::new()
                        } else {
                            format!("[{high}:{low}]")
                        };
                        (format!("{stem}{range}"), format!("{}'b{digits}", run.len()))
                    }
                    _ => (run[0].0.clone(), digits),
                });
            }
        }
        variables
    }
}

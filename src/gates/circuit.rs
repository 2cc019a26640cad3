//! Gates as a machine.

use super::Gates;
use super::logic::{Logic, Origin};
use super::names::{grouped, split_index};

/// What an input pin is in a step. Its level is its place in the diagrams' order.
#[derive(Clone, Copy)]
pub enum Feed {
    Unread,
    Coin { level: u32 },
    Signal { level: u32, signal: u32 },
}

#[derive(Clone)]
pub struct Circuit {
    /// How many of its latches a state shows. They come first.
    pub own_latches: usize,
    gates: Gates,
    /// Its roots are whether the constraints hold, the output signals and the next latches.
    pub logic: Logic,
    pub feeds: Vec<Feed>,
    pub coins: u32,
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
    /// A state shows only so many of the latches.
    pub fn showing(self, own_latches: usize) -> Circuit {
        Circuit { own_latches, ..self }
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
        Circuit { own_latches: netlist.latches.len(), gates, logic, feeds, coins, signal_at }
    }

    pub fn name(&self) -> &str {
        &self.gates.netlist.name
    }

    pub fn gates(&self) -> &Gates {
        &self.gates
    }

    /// Neighbouring bits of a register are shown together, as Verilog writes them.
    pub(super) fn registers(&self, state: &[u64]) -> Vec<(String, String)> {
        let bits = self.gates.netlist.latches[..self.own_latches].iter().map(|latch| &latch.name).enumerate().map(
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

//! A netlist with roles for its ports, as a [`Machine`].

use rustc_hash::FxHashMap;

use super::logic::{Logic, Origin};
use super::netlist::{Lit, Netlist};
use super::options::Wiring;
use super::ports::{Port, grouped, split_index};
use super::reset::{self, Start};
use super::roles::{Assigner, Fact, Index, Roles};
use super::stepper::CircuitStepper;
use crate::diagnostic::Diagnostic;
use crate::group::PROC;
use crate::ir::{Alphabet, Axis, Draft, Family, Halt, Machine, Signals, Stepper};
use crate::limits::{Limits, Stop};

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
    /// The aliases that stand for one of its ports, each with that port's name.
    pub renamed: Vec<(String, String)>,
    /// The latches that never change or reach no named output.
    pub dropped_latches: usize,
    /// Of the kept latches, in the order of a state's bits.
    pub latch_names: Vec<String>,
    pub(super) alphabet: Alphabet,
    /// Its roots are whether the constraints hold, the output signals and the next latches.
    pub(super) logic: Logic,
    pub(super) feeds: Vec<Feed>,
    pub(super) coins: u32,
    /// The input signal at each level after the coins.
    pub(super) signal_at: Vec<u32>,
    pub(super) place_of_latch: Vec<usize>,
    pub(super) start: Start,
}

fn family(netlist: &Netlist, port: &Port, processes: Option<usize>) -> Family {
    let field = port.width() / processes.unwrap_or(1);
    let axes = processes
        .map(|_| Axis::Process(PROC))
        .into_iter()
        .chain((field > 1).then_some(Axis::Range(0, field as i64 - 1)));
    let spellings = port.pins.iter().map(|&pin| netlist.pins(port.is_output)[pin].name.clone()).collect();
    Family { name: port.name.clone(), axes: axes.collect(), spellings }
}

/// The families of one direction, and the pin of each of their signals.
fn signals(netlist: &Netlist, roles: &Roles, is_output: bool) -> (Vec<Family>, Vec<usize>) {
    let per_process = roles.per_process.iter().map(|port| (port, Some(roles.processes)));
    let ports =
        per_process.chain(roles.shared.iter().map(|port| (port, None))).filter(|(port, _)| port.is_output == is_output);
    let pins = ports.clone().flat_map(|(port, _)| port.pins.iter().copied()).collect();
    (ports.map(|(port, processes)| family(netlist, port, processes)).collect(), pins)
}

/// Adds a signal for each process that the index can name.
fn decode(netlist: &mut Netlist, index: &Index, processes: usize, families: &mut Vec<Family>, roots: &mut Vec<Lit>) {
    let lits = |pins: &[usize]| pins.iter().map(|&pin| netlist.outputs[pin].lit).collect::<Vec<_>>();
    let (digits, valid) = (lits(&index.port.digits(netlist)), index.valid.as_ref().map(|valid| lits(&valid.pins)));
    let (aig, name) = (&mut netlist.aig, &index.port.name);
    let valid = valid.map_or(Lit::TRUE, |bits| aig.any(bits));
    let is = |process: usize| {
        let matching = digits
            .iter()
            .zip(0..)
            .map(move |(digit, place)| digit.inverted_if(process.checked_shr(place).unwrap_or(0) & 1 == 0));
        matching.chain([valid])
    };
    let decoded: Vec<Lit> = (0..processes).map(|process| aig.all(is(process))).collect();
    let spellings = (0..processes).map(|process| format!("{name}={process}")).collect();
    families.push(Family { name: name.clone(), axes: vec![Axis::Process(PROC)], spellings });
    roots.extend(&decoded);
}

/// Coins first, then the plain signals, then one process after another, so that a diagram need only remember the
/// best requester so far. Within a field the highest bit comes first.
fn order_inputs(
    netlist: &Netlist,
    roles: &Roles,
    logic: &Logic,
    inputs: &Signals,
    pins: &[usize],
) -> (Vec<Feed>, u32, Vec<u32>) {
    let mut is_read = vec![false; netlist.inputs.len()];
    for origin in &logic.origins {
        if let Origin::Input(pin) = *origin {
            is_read[pin] = true;
        }
    }
    let mut feeds = vec![Feed::Unread; is_read.len()];
    let coins = roles
        .coins
        .iter()
        .filter(|&&pin| is_read[pin])
        .zip(0..)
        .map(|(&pin, level)| feeds[pin] = Feed::Coin { level })
        .count() as u32;
    let mut signal_at: Vec<u32> = inputs.all().filter(|&signal| is_read[pins[signal as usize]]).collect();
    signal_at.sort_by_cached_key(|&signal| {
        (inputs.processes_of(signal), inputs.locate(signal).0, std::cmp::Reverse(signal))
    });
    signal_at
        .iter()
        .zip(coins..)
        .for_each(|(&signal, level)| feeds[pins[signal as usize]] = Feed::Signal { level, signal });
    (feeds, coins, signal_at)
}

fn unhonoured(why: String) -> Diagnostic {
    Diagnostic::error("E0604", format!("the circuit's constraints cannot be honoured: {why}"))
}

impl Circuit {
    /// The machine, and warnings about it.
    pub fn new(netlist: &Netlist, wiring: &Wiring, limits: &Limits) -> Result<(Circuit, Vec<Diagnostic>), Stop> {
        let roles = Assigner::assign(netlist, wiring)?;
        let mut running = roles.running(netlist);
        let allowed = running.aig.all(running.constraints.iter().copied());
        let in_constraints = running.reached([allowed], false);
        if let Some(coin) =
            roles.coins.iter().map(|&pin| &running.inputs[pin]).find(|pin| in_constraints[pin.lit.gate()])
        {
            return Err(unhonoured(format!("they read the random input `{}`", coin.name)).into());
        }

        let ((inputs, input_pins), (mut outputs, output_pins)) =
            (signals(netlist, &roles, false), signals(netlist, &roles, true));
        let mut roots: Vec<Lit> =
            std::iter::once(allowed).chain(output_pins.iter().map(|&pin| running.outputs[pin].lit)).collect();
        roles.indices.iter().for_each(|index| decode(&mut running, index, roles.processes, &mut outputs, &mut roots));
        let is_silent = roots[1..].iter().all(|root| root.is_constant());
        let kept = kept_latches(&running, &roots);
        roots.extend(kept.iter().map(|&latch| running.latches[latch].next));
        let logic = Logic::new(&running, &roots);
        if logic.origins.len() > MAX_WIDTH {
            let message = format!("the named outputs depend on more than {MAX_WIDTH} inputs and latches");
            return Err(Diagnostic::error("E0603", message).into());
        }

        let [inputs, outputs, movers] =
            [inputs, outputs, Vec::new()].map(|families| Signals::new(roles.processes, families));
        let (feeds, coins, signal_at) = order_inputs(&running, &roles, &logic, &inputs, &input_pins);
        let (start, mut warnings) = reset::start(netlist, &roles, &kept, limits)?;
        warnings.extend(
            is_silent.then(|| Diagnostic::warning("W0603", "the named outputs never change, so a verdict says little")),
        );
        let mut place_of_latch = vec![0; netlist.latches.len()];
        kept.iter().enumerate().for_each(|(place, &latch)| place_of_latch[latch] = place);
        let circuit = Circuit {
            name: netlist.name.clone(),
            dropped_latches: netlist.latches.len() - kept.len(),
            latch_names: latch_names(&running, &kept),
            alphabet: Alphabet { processes: roles.processes, inputs, outputs, movers, choice: None },
            facts: roles.facts,
            renamed: roles.renamed,
            logic,
            feeds,
            coins,
            signal_at,
            place_of_latch,
            start,
        };
        if allowed != Lit::TRUE && !circuit.can_move(limits)? {
            let why = "no input meets them in the first step, with the reset released and the ties in place";
            return Err(unhonoured(why.to_owned()).into());
        }
        Ok((circuit, warnings))
    }

    /// The signals of a process by the circuit's own names, with a field as one.
    pub fn signals_of(&self, process: usize) -> Vec<String> {
        let mut names = Vec::new();
        for signals in [&self.alphabet().inputs, &self.alphabet().outputs] {
            let own: Vec<u32> = signals.all().filter(|&signal| signals.processes_of(signal) == [process]).collect();
            let fields = own.chunk_by(|&a, &b| signals.locate(a).0 == signals.locate(b).0);
            names.extend(fields.map(|field| match *field {
                [first, .., last] => format!("{} to {}", signals.name(first), signals.name(last)),
                _ => signals.name(field[0]),
            }));
        }
        names
    }

    /// A process by the circuit's own name for it.
    pub fn process_name(&self, process: usize) -> String {
        self.signals_of(process).into_iter().next().unwrap_or_default()
    }

    fn can_move(&self, limits: &Limits) -> Result<bool, Stop> {
        let (mut stepper, mut draft) = (self.stepper(), Draft::new(self, limits));
        for (state, _) in &self.start {
            draft.clear();
            match stepper.step(state, None, &mut draft) {
                Err(Halt::Limit(limit)) => return Err(limit.into()),
                _ if draft.branch_count() > 0 => return Ok(true),
                _ => {}
            }
        }
        Ok(false)
    }
}

/// Those that reach the roots, in the order of their names, so that states read the same from any version of Yosys.
fn kept_latches(netlist: &Netlist, roots: &[Lit]) -> Vec<usize> {
    let cone = netlist.cone(roots.iter().copied());
    let mut kept: Vec<usize> = (0..netlist.latches.len()).filter(|&latch| cone.latches[latch]).collect();
    kept.sort_by_key(|&latch| super::ports::split_numbers(&netlist.latches[latch].name));
    kept
}

/// A latch that the file does not name takes the name of an output that shows it.
fn latch_names(netlist: &Netlist, kept: &[usize]) -> Vec<String> {
    let shown: FxHashMap<Lit, &String> = netlist.outputs.iter().rev().map(|pin| (pin.lit, &pin.name)).collect();
    let name = |&latch: &usize| {
        let latch = &netlist.latches[latch];
        shown.get(&latch.lit).filter(|_| latch.name.starts_with("latch[")).map_or(&latch.name, |name| name).clone()
    };
    kept.iter().map(name).collect()
}

impl Machine for Circuit {
    fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    fn state_words(&self) -> usize {
        self.latch_names.len().div_ceil(64).max(1)
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(CircuitStepper::new(self))
    }

    /// Neighbouring bits of a register are shown together, as Verilog writes them.
    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        let bits = self.latch_names.iter().enumerate().map(|(place, name)| {
            let (stem, index) = split_index(name).map_or((&**name, None), |(stem, index)| (stem, Some(index)));
            (name, stem, index, if state[place / 64] >> (place % 64) & 1 == 1 { '1' } else { '0' })
        });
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

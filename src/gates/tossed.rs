//! A circuit as a Markov chain: some inputs are fixed, and all the others are fair coins.
//!
//! A coin is tossed only when something depends on it. A latch that merely stores one stays open, so K registered
//! inputs cost one state and not 2^K. Given all that has happened, the open latches are independent fair coins.

use super::bdd::{BOTTOM, Bdd, Bdds, too_many_nodes};
use super::logic::{Origin, Scratch, pack, toss, toss_by};
use super::stepper::KEPT_NODES;
use super::{Circuit, Feed, Gate, Lit};
use crate::ir::{Alphabet, Draft, Halt, Input, Machine, StepCost, Stepper, as_bits, has_bit};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// One step may take this many nodes in the circuit's own order, and then so many in an order that was sought.
const FEW_NODES: usize = 1 << 19;
const MANY_NODES: usize = 1 << 23;
/// It may also take one node for so many bytes of the memory limit, which leaves most of that to other work.
const BYTES_FOR_A_NODE: usize = 1 << 9;
/// A side of a toss takes a unit of work for so many functions.
const FUNCTIONS_A_UNIT: u64 = 3;

/// The order in which coins are tossed. It changes no probability.
pub struct Tossing {
    /// Inputs and latches that come before the others.
    first: Vec<Lit>,
    max_nodes: usize,
}

impl Default for Tossing {
    fn default() -> Tossing {
        Tossing { first: Vec::new(), max_nodes: FEW_NODES }
    }
}

impl Tossing {
    /// The inputs and latches must be distinct.
    pub fn beginning_with(first: Vec<Lit>) -> Tossing {
        Tossing { first, max_nodes: MANY_NODES }
    }

    /// Whether another order may avoid this limit.
    pub fn is_cause_of(limit: &Limit) -> bool {
        *limit == too_many_nodes()
    }

    /// For each of the circuit's levels of inputs, and then for each latch, its place in this order.
    fn places(&self, circuit: &Circuit, first_latch: usize) -> Vec<u32> {
        let netlist = &circuit.gates().netlist;
        let first = self.first.iter().filter_map(|source| match netlist.aig.gates[source.gate()] {
            Gate::Input(pin) => match circuit.feeds[pin] {
                Feed::Signal { level, .. } | Feed::Coin { level } => Some(level as usize),
                Feed::Unread => None,
            },
            Gate::Latch(place) => Some(first_latch + place),
            Gate::False | Gate::And(..) | Gate::Forward(_) => None,
        });
        let (mut places, mut free) = (vec![None; first_latch + netlist.latches.len()], 0..);
        first.for_each(|source| places[source] = free.next());
        places.into_iter().filter_map(|place| place.or_else(|| free.next())).collect()
    }
}

/// It reads no input. A state is the latches, with the open ones 0, and then which are open. The inputs are uniform among
/// those that the constraint allows, and if it allows none, the step enters the sink.
pub struct Tossed<'c> {
    circuit: &'c Circuit,
    levels: &'c [Option<bool>],
    /// For each output and then each latch, whether it can matter. The others stay 0.
    matters: Vec<bool>,
    /// The latches that the constraint reads. They are never open, since it may allow more inputs for one value.
    constraining: Vec<usize>,
    tossing: &'c Tossing,
}

impl<'c> Tossed<'c> {
    /// `levels` has the level of each input signal that is fixed. Only the `watched` output signals are emitted.
    pub fn new(circuit: &'c Circuit, levels: &'c [Option<bool>], watched: &[u32], tossing: &'c Tossing) -> Tossed<'c> {
        let netlist = &circuit.gates().netlist;
        let mut fixed: Vec<Option<bool>> = Vec::with_capacity(netlist.aig.gates.len());
        for gate in &netlist.aig.gates {
            let value = |lit: Lit| fixed[lit.gate()].map(|value| value != lit.is_inverted());
            fixed.push(match *gate {
                Gate::Input(pin) => levels.get(pin).copied().flatten(),
                Gate::And(a, b) if [value(a), value(b)].contains(&Some(false)) => Some(false),
                Gate::And(a, b) => value(a).and(value(b)),
                Gate::False | Gate::Latch(_) | Gate::Forward(_) => None,
            });
        }
        let roots = watched.iter().map(|&signal| netlist.outputs[signal as usize].lit).chain([netlist.constraint]);
        let reached = netlist.reached_until(roots, true, |gate| fixed[gate].is_some());
        let mut matters = vec![false; netlist.outputs.len()];
        watched.iter().for_each(|&signal| matters[signal as usize] = true);
        matters.extend(netlist.latches.iter().map(|latch| reached[latch.lit.gate()]));
        let is_read = netlist.reached_until([netlist.constraint], false, |gate| fixed[gate].is_some());
        let constraining = (0..netlist.latches.len()).filter(|&at| is_read[netlist.latches[at].lit.gate()]).collect();
        Tossed { circuit, levels, matters, constraining, tossing }
    }
}

impl Machine for Tossed<'_> {
    fn alphabet(&self) -> &Alphabet {
        self.circuit.alphabet()
    }

    fn state_words(&self) -> usize {
        2 * self.circuit.state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(TossedStepper::new(self))
    }

    fn step_cost(&self) -> StepCost {
        self.circuit.step_cost()
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.circuit.describe(&state[..self.circuit.state_words()])
    }
}

struct TossedStepper<'c> {
    tossed: &'c Tossed<'c>,
    bdds: Bdds,
    /// The diagram of each input's level, and then of each latch.
    variables: Vec<Bdd>,
    first_latch: usize,
    scratch: Scratch,
}

/// The first coin that an output depends on, or a latch that is more than a copy of it, or two latches.
fn first_needed(bdds: &Bdds, outputs: &[Bdd], latches: &[Bdd]) -> u32 {
    let mut first = outputs.iter().map(|&f| bdds.level(f)).min().unwrap_or(BOTTOM);
    let mut stored = Vec::new();
    for &f in latches.iter().filter(|f| !f.is_constant()) {
        let level = bdds.level(f);
        if bdds.cofactors(f, level).iter().all(|side| side.is_constant()) {
            stored.push(level);
        } else {
            first = first.min(level);
        }
    }
    stored.sort_unstable();
    stored.windows(2).find(|pair| pair[0] == pair[1]).map_or(first, |pair| first.min(pair[0]))
}

impl<'c> TossedStepper<'c> {
    fn new(tossed: &'c Tossed<'c>) -> TossedStepper<'c> {
        let circuit = tossed.circuit;
        let first_latch = circuit.coins as usize + circuit.signal_at.len();
        let places = tossed.tossing.places(circuit, first_latch);
        let mut bdds = Bdds::new(places.len() as u32, &Limits::default());
        let variables = places.into_iter().map(|level| bdds.variable(level)).collect();
        TossedStepper { tossed, bdds, variables, first_latch, scratch: Scratch::default() }
    }
}

impl Stepper for TossedStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        let circuit = self.tossed.circuit;
        let (start, letter) = (&circuit.gates().start, vec![0; circuit.alphabet().letter_words()]);
        let (tossed, stored): (Vec<usize>, Vec<usize>) =
            start.unknown.iter().partition(|place| self.tossed.constraining.contains(place));
        let open = as_bits(&stored.iter().map(|&place| place as u32).collect::<Vec<_>>(), circuit.state_words());
        let values = 1i64.checked_shl(tossed.len() as u32).filter(|&values| values > 0).ok_or(Limit::Branches)?;
        for (state, probability) in &start.states {
            for value in 0..values {
                let mut state = [&state[..], &open].concat();
                tossed
                    .iter()
                    .zip(0..)
                    .for_each(|(place, digit)| state[place / 64] |= (value as u64 >> digit & 1) << (place % 64));
                draft.add_branch(&letter, &state, probability * &Rational::new(1, values))?;
            }
        }
        draft.end_leaf();
        Ok(())
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        if self.bdds.node_count() > KEPT_NODES + self.variables.len() || self.bdds.are_stale_for(draft) {
            *self = TossedStepper::new(self.tossed);
        }
        self.bdds.limits.clone_from(&draft.limits);
        draft.limits.check()?;
        let Tossed { circuit, levels, matters, constraining, tossing } = self.tossed;
        let room = tossing.max_nodes.min(draft.limits.max_memory / BYTES_FOR_A_NODE);
        self.bdds.max_nodes = self.bdds.node_count() + room;
        let (latches, open) = state.split_at(circuit.state_words());
        let value = |origin| match origin {
            Origin::Latch(place) if has_bit(open, place as u32) => self.variables[self.first_latch + place],
            Origin::Latch(place) => has_bit(latches, place as u32).into(),
            Origin::Input(pin) => match circuit.feeds[pin] {
                Feed::Signal { level, signal } => {
                    levels[signal as usize].map_or(self.variables[level as usize], Bdd::from)
                }
                Feed::Coin { level } => self.variables[level as usize],
                Feed::Unread => unreachable!("every input in the cone has a role"),
            },
        };
        self.bdds.work_for(draft);
        let functions = circuit.logic.evaluate(&mut self.bdds, &mut self.scratch, value);
        self.bdds.charge(draft);
        let mut functions = functions?;
        let (outputs, bdds) = (circuit.alphabet().outputs.len(), &self.bdds);
        let mut allowed = Rational::ZERO;
        toss(bdds, &functions[..1], usize::MAX, |value, probability| {
            allowed = if value[0] == Bdd::TRUE { probability } else { allowed.clone() };
            Ok(())
        })?;
        functions[1..].iter_mut().zip(matters).filter(|root| !root.1).for_each(|(f, _)| *f = Bdd::FALSE);
        let (mut letter, mut next) = (vec![0; circuit.alphabet().letter_words()], vec![0; state.len()]);
        // There may be far more tosses than outcomes.
        let (mut effort, max_effort) = (draft.effort, draft.max_effort);
        let first = |functions: &[Bdd]| {
            effort += if max_effort == u64::MAX { 0 } else { functions.len() as u64 / FUNCTIONS_A_UNIT };
            if effort > max_effort {
                return Err(Limit::Branches);
            }
            let (shown, stored) = functions.split_at(1 + outputs);
            let needed = constraining.iter().map(|&place| bdds.level(stored[place]));
            Ok(if shown[0] == Bdd::FALSE { BOTTOM } else { needed.fold(first_needed(bdds, shown, stored), u32::min) })
        };
        let tossed = toss_by(bdds, &functions, first, draft.max_branches, |values, probability| {
            let (shown, stored) = values.split_at(1 + outputs);
            if shown[0] == Bdd::FALSE {
                return draft.spend(1);
            }
            let is_open: Vec<Bdd> = stored.iter().map(|f| (!f.is_constant()).into()).collect();
            pack(&shown[1..], &mut letter);
            pack(stored, &mut next[..latches.len()]);
            pack(&is_open, &mut next[latches.len()..]);
            draft.add_branch(&letter, &next, if allowed.is_one() { probability } else { &probability / &allowed })
        });
        draft.effort = effort;
        tossed?;
        let leaf = draft.end_leaf();
        if input.is_none() {
            draft.add_root(leaf);
        }
        Ok(())
    }
}

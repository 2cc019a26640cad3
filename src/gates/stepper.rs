//! One step of a circuit: its latches are constants, and what is left of the gates becomes a decision graph.

use rustc_hash::FxHashMap;

use super::bdd::{BOTTOM, Bdd, Bdds, SignalSet};
use super::logic::{Origin, Scratch, pack, toss};
use super::names::abridge;
use super::{Circuit, Feed, Gates};
use crate::ir::{Alphabet, Draft, Halt, Input, Machine, Ref, StepCost, Stepper};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// Diagrams are kept from state to state, where most of them recur, until there are this many nodes.
pub const KEPT_NODES: usize = 1 << 18;
/// So many are evaluated in a unit of work.
const GATES_A_UNIT: u64 = 8;
const BYTES_BETWEEN_CHECKS: usize = 1 << 16;
pub const MAX_START_STATES: usize = 1 << 20;

pub fn too_many_starts(unknown: &[String]) -> Limit {
    let cause = if unknown.is_empty() { String::new() } else { format!(", as nothing sets {}", abridge(unknown)) };
    Limit::Other(format!("the circuit can start in more than {MAX_START_STATES} states{cause}"))
}

pub struct CircuitStepper<'c> {
    circuit: &'c Circuit,
    bdds: Bdds,
    /// The diagram of each level's variable.
    variables: Vec<Bdd>,
    scratch: Scratch,
    /// The graph for what is left of the step, once some signals are known.
    graphs: FxHashMap<Vec<Bdd>, Ref>,
    /// What those take, with the ones that are being built.
    held_bytes: usize,
    letter: Vec<u64>,
    next: Vec<u64>,
}

impl<'c> CircuitStepper<'c> {
    pub fn new(circuit: &'c Circuit) -> CircuitStepper<'c> {
        let mut bdds = Bdds::new(circuit.coins, &Limits::default());
        let levels = circuit.coins + circuit.signal_at.len() as u32;
        CircuitStepper {
            circuit,
            variables: (0..levels).map(|level| bdds.variable(level)).collect(),
            bdds,
            scratch: Scratch::default(),
            graphs: FxHashMap::default(),
            held_bytes: 0,
            letter: vec![0; circuit.alphabet().letter_words()],
            next: vec![0; circuit.state_words()],
        }
    }

    /// The signal to read next, counted by its level among the signals.
    ///
    /// In an arbiter's state, one request wins whatever the others are. Reading it first gives a chain of K nodes,
    /// where any fixed order gives some K². Without such a signal the diagrams' own order is kept, which shares best.
    fn next_signal(&self, functions: &[Bdd]) -> Option<u32> {
        let open = || functions.iter().filter(|f| !f.is_constant());
        let first = open().map(|&f| self.bdds.first_signal(f)).min().filter(|&level| level != BOTTOM)?;
        let settling = || open().map(|&f| self.bdds.settling(f));
        let [low, high] = settling().fold([SignalSet::MAX; 2], |all, one| [all[0] & one[0], all[1] & one[1]]);
        if low | high != 0 {
            return Some((low | high).trailing_zeros());
        }
        let mut counts = [[0; 2]; SignalSet::BITS as usize];
        for (value, mut signals) in settling().flat_map(|sets| sets.into_iter().enumerate()) {
            while signals != 0 {
                counts[signals.trailing_zeros() as usize][value] += 1;
                signals &= signals - 1;
            }
        }
        let most =
            counts.iter().zip(0..SignalSet::BITS).rev().map(|(&[low, high], signal)| (usize::max(low, high), signal));
        let (settled, signal) = most.max_by_key(|&(settled, _)| settled)?;
        Some(if 2 * settled > open().count() { signal } else { first - self.circuit.coins })
    }

    /// The functions are whether the constraints hold, the outputs and the next latches.
    fn graph(&mut self, functions: Vec<Bdd>, draft: &mut Draft) -> Result<Ref, Limit> {
        if functions[0] == Bdd::FALSE {
            return Ok(draft.end_leaf());
        }
        if functions.iter().all(|f| f.is_constant()) {
            return self.leaf(&functions, draft);
        }
        if let Some(&known) = self.graphs.get(&functions) {
            return Ok(known);
        }
        let before = self.held_bytes;
        self.held_bytes += size_of_val(&functions[..]) + 48;
        if before / BYTES_BETWEEN_CHECKS != self.held_bytes / BYTES_BETWEEN_CHECKS {
            draft.limits.check_memory(self.held_bytes)?;
        }
        draft.spend(1)?;
        let graph = match self.next_signal(&functions) {
            None => self.leaf(&functions, draft)?,
            Some(signal) => {
                let mut side = |value| {
                    let mut rest = functions.clone();
                    for f in rest.iter_mut().filter(|f| !f.is_constant()) {
                        *f = self.bdds.restrict(*f, self.circuit.coins + signal, value)?;
                    }
                    self.graph(rest, draft)
                };
                let (high, low) = (side(true)?, side(false)?);
                draft.node(self.circuit.signal_at[signal as usize], low, high)
            }
        };
        self.graphs.insert(functions, graph);
        Ok(graph)
    }

    fn leaf(&mut self, functions: &[Bdd], draft: &mut Draft) -> Result<Ref, Limit> {
        toss(&self.bdds, &functions[1..], draft.max_branches, |values, probability| {
            let (outputs, latches) = values.split_at(self.circuit.alphabet().outputs.len());
            pack(outputs, &mut self.letter);
            pack(latches, &mut self.next);
            draft.add_branch(&self.letter, &self.next, probability)
        })?;
        Ok(draft.end_leaf())
    }
}

impl Stepper for CircuitStepper<'_> {
    fn start(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        self.letter.fill(0);
        let Gates { netlist, start, .. } = self.circuit.gates();
        let values = 1usize.checked_shl(start.unknown.len() as u32).unwrap_or(usize::MAX);
        if values.saturating_mul(start.states.len()) > MAX_START_STATES {
            let names: Vec<String> = start.unknown.iter().map(|&place| netlist.latches[place].name.clone()).collect();
            return Err(too_many_starts(&names).into());
        }
        for (state, probability) in &start.states {
            let probability = probability * &Rational::new(1, values as i64);
            for value in 0..values as u64 {
                self.next.copy_from_slice(state);
                for (digit, &place) in start.unknown.iter().rev().enumerate() {
                    self.next[place / 64] |= (value >> digit & 1) << (place % 64);
                }
                draft.add_branch(&self.letter, &self.next, probability.clone())?;
            }
        }
        draft.end_leaf();
        Ok(())
    }

    fn step(&mut self, state: &[u64], input: Option<&Input>, draft: &mut Draft) -> Result<(), Halt> {
        if self.bdds.node_count() > KEPT_NODES + self.variables.len() || self.bdds.are_stale_for(draft) {
            *self = CircuitStepper::new(self.circuit);
        }
        if !std::sync::Arc::ptr_eq(&self.bdds.limits.progress, &draft.limits.progress) {
            self.bdds.limits = draft.limits.clone();
        }
        draft.limits.check()?;
        self.bdds.work_for(draft);
        let circuit = self.circuit;
        let value = |origin| match origin {
            Origin::Latch(place) => Bdd::from(state[place / 64] >> (place % 64) & 1 == 1),
            Origin::Input(pin) => match (circuit.feeds[pin], input, &mut draft.dice) {
                (Feed::Signal { signal, .. }, Some(input), _) => input.signals.binary_search(&signal).is_ok().into(),
                (Feed::Signal { signal, level }, ..) => match draft.given.binary_search_by_key(&signal, |it| it.0) {
                    Ok(given) => draft.given[given].1.into(),
                    Err(_) => self.variables[level as usize],
                },
                (Feed::Coin { .. }, _, Some(dice)) => (dice.below(2) == 1).into(),
                (Feed::Coin { level }, ..) => self.variables[level as usize],
                (Feed::Unread, ..) => unreachable!("every input in the cone has a role"),
            },
        };
        let functions = circuit.logic.evaluate(&mut self.bdds, &mut self.scratch, value);
        self.graphs.clear();
        self.held_bytes = 0;
        let root = functions.and_then(|functions| self.graph(functions, draft));
        self.bdds.charge(draft);
        let root = root?;
        if input.is_none() {
            draft.add_root(root);
        }
        Ok(())
    }
}

impl Machine for Circuit {
    fn alphabet(&self) -> &Alphabet {
        &self.gates().alphabet
    }

    fn state_words(&self) -> usize {
        self.gates().state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(CircuitStepper::new(self))
    }

    /// Every gate is evaluated once, and each path cuts down a diagram for each output and each latch.
    fn step_cost(&self) -> StepCost {
        let netlist = &self.gates().netlist;
        StepCost {
            state: 16 + netlist.aig.gates.len() as u64 / GATES_A_UNIT,
            path: 4 + (netlist.outputs.len() + netlist.latches.len()) as u64 / 4,
        }
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.registers(state)
    }
}

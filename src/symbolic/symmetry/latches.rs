//! The proof from the netlist: a permutation of the latches, some of them negated, that commutes with the step.
//!
//! Simulation guesses it, and diagrams of one step confirm it. No set of reachable states is computed.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, VecDeque};

use rustc_hash::FxHashSet;

use super::copies::{copy_step, evaluate, moved};
use crate::budget::Budget;
use crate::circuit::{Gates, Lit};
use crate::ir::{Dice, Renaming};
use crate::limits::Limit;
use crate::symbolic::diagram::{Bdd, Substitution};
use crate::symbolic::runs::bit;
use crate::symbolic::search::State;
use crate::symbolic::system::{Role, System};
use crate::symmetry::Start;

/// Ports ask alone for this many steps each, so that the circuit forgets its reset. Then this many are compared.
const STEPS_A_PORT: usize = 96;
const COMPARED_STEPS: usize = 64;
/// The search for a way to a state looks at this many sets of states for each port.
const SETS_A_PORT: usize = 32;
/// So many steps of a start-up phase are skipped, if no input changes them.
const LONGEST_START_UP: usize = 64;

/// For each latch, the one that takes its part after the renaming, and whether that holds the opposite value.
struct LatchMap(Vec<(usize, bool)>);

impl LatchMap {
    fn apply<V: Copy + std::ops::Not<Output = V>>(&self, state: &[V]) -> Vec<V> {
        let mut image = state.to_vec();
        self.0.iter().zip(state).for_each(|(&(to, negated), &value)| image[to] = if negated { !value } else { value });
        image
    }
}

fn unpacked(gates: &Gates, state: &[u64]) -> State {
    (0..gates.netlist.latches.len()).map(|latch| bit(state, latch)).collect()
}

/// The port of each input signal.
fn ports(gates: &Gates) -> Vec<Option<usize>> {
    let inputs = &gates.alphabet.inputs;
    inputs.all().map(|signal| inputs.processes_of(signal).first().copied()).collect()
}

/// Runs the circuit, and a copy on the renamed inputs, 64 times at once. Gives the last values of each one's latches.
fn histories(gates: &Gates, renaming: &Renaming, budget: &mut Budget) -> Result<[Vec<Vec<u64>>; 2], Limit> {
    let (ports, count, mut dice) = (ports(gates), gates.alphabet.processes, Dice::new(0));
    let first: Vec<u64> =
        unpacked(gates, &gates.start.states[0].0).into_iter().map(|on| if on { !0 } else { 0 }).collect();
    let mut histories = [(); 2].map(|()| vec![Vec::new(); first.len()]);
    let (mut states, mut asking) = ([first.clone(), first], [0; 64]);
    for steps_left in (0..STEPS_A_PORT * count + COMPARED_STEPS).rev() {
        budget.spend(gates.netlist.aig.gates.len() as u64 / 4 + 64)?;
        let mut may_ask = vec![if steps_left < COMPARED_STEPS { !0u64 } else { 0 }; gates.alphabet.sorts().points()];
        for (lane, port) in asking.iter_mut().enumerate() {
            *port = if dice.below(3) == 0 { dice.below(count as u64) as usize } else { *port };
            may_ask[*port] |= 1 << lane;
        }
        let mask = |pin: usize| ports.get(pin).copied().flatten().map_or(!0, |port| may_ask[port]);
        let inputs: Vec<u64> = (0..gates.netlist.inputs.len()).map(|pin| dice.below(u64::MAX) & mask(pin)).collect();
        for (side, inputs) in [&inputs, &moved(&inputs, &renaming.inputs)].into_iter().enumerate() {
            states[side] = evaluate(gates, [inputs, &states[side]], 0, |a, b| a & b).next;
            if steps_left < COMPARED_STEPS {
                histories[side].iter_mut().zip(&states[side]).for_each(|(history, &value)| history.push(value));
            }
        }
    }
    Ok(histories)
}

/// Pairs the latches that reach an output by their histories: first those that are equal, then those that are opposite.
fn guess(gates: &Gates, renaming: &Renaming, budget: &mut Budget) -> Result<Option<LatchMap>, Limit> {
    let cone = gates.netlist.cone_of_outputs(0..gates.netlist.outputs.len()).latches;
    let mut unpaired: Vec<usize> = (0..cone.len()).filter(|&latch| cone[latch]).collect();
    let [original, renamed] = histories(gates, renaming, budget)?;
    let mut free: BTreeMap<&[u64], VecDeque<usize>> = BTreeMap::new();
    unpaired.iter().for_each(|&latch| free.entry(&renamed[latch]).or_default().push_back(latch));
    let mut map: Vec<(usize, bool)> = (0..cone.len()).map(|latch| (latch, false)).collect();
    for negated in [false, true] {
        unpaired.retain(|&latch| {
            let wanted: Vec<u64> = original[latch].iter().map(|&value| if negated { !value } else { value }).collect();
            free.get_mut(&wanted[..]).and_then(VecDeque::pop_front).map(|to| map[latch] = (to, negated)).is_none()
        });
    }
    Ok(unpaired.is_empty().then_some(LatchMap(map)))
}

/// One step of a circuit, in a system whose own latches stand still, since a relation would cost far more.
struct OneStep {
    system: System,
    /// For each of [`System::latches`].
    nexts: Vec<Bdd>,
}

impl OneStep {
    /// `None` unless renaming the state and the inputs renames the outputs and the next state.
    fn if_commuting(
        gates: &Gates,
        renaming: &Renaming,
        map: &LatchMap,
        budget: Budget,
    ) -> Result<Option<OneStep>, Limit> {
        let (netlist, mut still) = (&gates.netlist, gates.clone());
        let inputs: Vec<Lit> = netlist.inputs.iter().map(|pin| pin.lit).collect();
        let (state, nexts): (Vec<Lit>, Vec<Lit>) = netlist.latches.iter().map(|latch| (latch.lit, latch.next)).unzip();
        let outputs: Vec<Lit> = netlist.outputs.iter().map(|pin| pin.lit).collect();
        let cone = netlist.cone_of_outputs(0..outputs.len()).latches;
        let in_cone = |lits: &[Lit]| Vec::from_iter(lits.iter().zip(&cone).filter(|it| *it.1).map(|it| *it.0));

        let aig = &mut still.netlist.aig;
        let renamed = copy_step(aig, gates, &moved(&inputs, &renaming.inputs), &map.apply(&state));
        let wanted = [moved(&outputs, &renaming.outputs), in_cone(&map.apply(&nexts))].concat();
        let mut faults = vec![aig.xor(renamed.allowed, netlist.constraint)];
        for (wanted, found) in wanted.into_iter().zip([renamed.outputs, in_cone(&renamed.next)].concat()) {
            let unequal = aig.xor(wanted, found);
            faults.push(aig.and(unequal, netlist.constraint));
        }
        still.netlist.latches.iter_mut().for_each(|latch| latch.next = latch.lit);
        let system =
            System::new(&still, &[outputs, in_cone(&nexts), in_cone(&state), faults.clone()].concat(), budget)?;
        if !system.functions(&faults)?.iter().all(Bdd::is_false) {
            return Ok(None);
        }
        let nexts = system.functions(&Vec::from_iter(system.latches().map(|(latch, _)| nexts[latch])))?;
        Ok(Some(OneStep { system, nexts }))
    }

    /// The state after this one, if every input is allowed and leads there.
    fn only_successor(&self, state: &State) -> Result<Option<State>, Limit> {
        let (system, here) = (&self.system, self.system.only(state)?);
        let mut successor = state.clone();
        for ((latch, _), next) in system.latches().zip(&self.nexts) {
            successor[latch] = system.diagrams.intersects(&here, next)?;
            if successor[latch] && system.diagrams.intersects(&here, &!next)? {
                return Ok(None);
            }
        }
        Ok((!system.diagrams.intersects(&here, &!&system.allowed)?).then_some(successor))
    }

    /// The steps in which no other port has a true input: which are allowed, and what they do to the latches.
    fn alone(&self, port: usize, ports: &[Option<usize>]) -> Result<(Bdd, Substitution), Limit> {
        let (system, diagrams) = (&self.system, &self.system.diagrams);
        let is_other =
            |role: &Role| matches!(*role, Role::Input(signal) if ports[signal].is_some_and(|its| its != port));
        let others =
            (0..).zip(system.roles()).filter(|(_, role)| is_other(role)).map(|(variable, _)| (variable, false));
        let quiet = diagrams.cube(others)?;
        let nexts = system
            .latches()
            .zip(&self.nexts)
            .map(|((_, variable), next)| Ok((variable, diagrams.simplify(next, &quiet)?)));
        let nexts = nexts.collect::<Result<Vec<_>, Limit>>()?;
        Ok((diagrams.and(&quiet, &system.allowed)?, diagrams.substitution(nexts)))
    }

    /// Whether a way from one state to another is found in which one port asks at a time. The search goes backwards,
    /// always from the largest set that leads to the goal: a step that overwrites latches frees them.
    fn finds_way(&self, gates: &Gates, from: &State, to: &State) -> Result<bool, Limit> {
        let (system, diagrams, ports) = (&self.system, &self.system.diagrams, ports(gates));
        let steps =
            (0..gates.alphabet.processes).map(|port| self.alone(port, &ports)).collect::<Result<Vec<_>, _>>()?;
        let (mut sets, mut seen) = (vec![system.only(to)?], FxHashSet::default());
        let mut largest = BinaryHeap::from([(Default::default(), 0)]);
        for _ in 0..SETS_A_PORT * steps.len() {
            let Some((_, position)) = largest.pop() else { break };
            for (allowed, step) in &steps {
                let leading = diagrams.substitute(&sets[position], step)?;
                let before = diagrams.and_exists(&leading, allowed, &system.inputs_and_coins)?;
                if system.contains(&before, from) {
                    return Ok(true);
                }
                if seen.insert(before.clone()) {
                    largest.push((diagrams.count(&before, self.nexts.len())?, sets.len()));
                    sets.push(before);
                }
            }
        }
        Ok(false)
    }
}

fn keeps_initial_distribution(gates: &Gates, map: &LatchMap) -> bool {
    let unknown: BTreeSet<usize> = gates.start.unknown.iter().copied().collect();
    let masses = |rename: &dyn Fn(State) -> State| {
        let renamed = gates.start.states.iter().map(|(state, mass)| {
            let mut state = rename(unpacked(gates, state));
            unknown.iter().for_each(|&latch| state[latch] = false);
            (state, mass)
        });
        renamed.collect::<BTreeMap<_, _>>()
    };
    unknown.iter().all(|&latch| unknown.contains(&map.0[latch].0))
        && masses(&|state| state) == masses(&|state| map.apply(&state))
}

/// `true` proves `exact` symmetry under the renaming. `false` says nothing.
pub fn prove(gates: &Gates, renaming: &Renaming, start: Start, budget: &mut Budget) -> Result<bool, Limit> {
    let Some(map) = guess(gates, renaming, budget)? else { return Ok(false) };
    let is_kept = keeps_initial_distribution(gates, &map);
    if !is_kept && (start == Start::Initial || gates.start.states.len() > 1 || !gates.start.unknown.is_empty()) {
        return Ok(false);
    }
    let Some(step) = OneStep::if_commuting(gates, renaming, &map, budget.clone())? else { return Ok(false) };
    let mut first = unpacked(gates, &gates.start.states[0].0);
    for _ in 0..if start == Start::Steady { LONGEST_START_UP } else { 0 } {
        let Some(successor) = step.only_successor(&first)? else { break };
        first = successor;
    }
    // If a state reaches its own image, then all that it reaches is closed under the map.
    let image = map.apply(&first);
    let is_proved = is_kept || image == first || step.finds_way(gates, &first, &image)?;
    *budget = step.system.diagrams.budget();
    Ok(is_proved)
}

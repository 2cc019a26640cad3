//! The proof from the netlist: a permutation of the latches, some of them negated, that commutes with the step.
//!
//! Simulation guesses it, and diagrams of one step confirm it. No set of reachable states is computed.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, VecDeque};

use rustc_hash::FxHashSet;

use super::copies::{copy_step, evaluate, moved};
use crate::budget::Budget;
use crate::gates::{Aig, Gate, Gates, Lit};
use crate::ir::{Dice, Renaming};
use crate::limits::Limit;
use crate::symbolic::diagram::Bdd;
use crate::symbolic::encoding::Encoding;
use crate::symbolic::runs::bit;
use crate::symbolic::search::State;
use crate::symmetry::Start;

/// Ports ask alone for this many steps each, so that the circuit forgets its reset. Then this many are compared.
const STEPS_A_PORT: usize = 96;
const COMPARED_STEPS: usize = 64;
/// The diagrams of a whole step, in one order, get this much work for each gate.
const WORK_A_GATE: u64 = 128;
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
fn guess(gates: &Gates, renaming: &Renaming, cone: &[bool], budget: &mut Budget) -> Result<Option<LatchMap>, Limit> {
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

/// The gates with latches that stand still, since one step needs no relation, and that could cost far more.
fn standing_still(gates: &Gates) -> Gates {
    let mut still = gates.clone();
    still.netlist.latches.iter_mut().for_each(|latch| latch.next = latch.lit);
    still.netlist.constraint = Lit::TRUE;
    still
}

/// The inputs and the latches.
fn sources(gates: &Gates) -> [Vec<Lit>; 2] {
    let netlist = &gates.netlist;
    [netlist.inputs.iter().map(|pin| pin.lit).collect(), netlist.latches.iter().map(|latch| latch.lit).collect()]
}

/// The values of the latches that reach an output.
fn in_cone(values: &[Lit], cone: &[bool]) -> Vec<Lit> {
    values.iter().zip(cone).filter_map(|(&value, &is_in)| is_in.then_some(value)).collect()
}

/// Whether the literals are false in every step.
fn are_false(gates: &Gates, lits: &[Lit], budget: &mut Budget) -> Result<bool, Limit> {
    let encoding = Encoding::new(gates, lits, budget.clone())?;
    let functions = encoding.functions(lits);
    *budget = encoding.diagrams.budget();
    Ok(functions?.iter().all(Bdd::is_false))
}

/// Whether renaming the state and the inputs renames the outputs and the next state.
fn commutes(
    gates: &Gates,
    renaming: &Renaming,
    map: &LatchMap,
    cone: &[bool],
    budget: &mut Budget,
) -> Result<bool, Limit> {
    let (mut still, [inputs, state]) = (standing_still(gates), sources(gates));
    let aig = &mut still.netlist.aig;
    let plain = copy_step(aig, gates, &inputs, &state);
    let renamed = copy_step(aig, gates, &moved(&inputs, &renaming.inputs), &map.apply(&state));
    let wanted = [moved(&plain.outputs, &renaming.outputs), in_cone(&map.apply(&plain.next), cone)].concat();
    let mut faults = vec![aig.xor(renamed.allowed, plain.allowed)];
    for (wanted, found) in wanted.into_iter().zip([renamed.outputs, in_cone(&renamed.next, cone)].concat()) {
        let unequal = aig.xor(wanted, found);
        faults.push(aig.and(unequal, plain.allowed));
    }
    faults.retain(|&fault| fault != Lit::FALSE);
    if faults.is_empty() {
        return Ok(true);
    }
    let work = WORK_A_GATE * aig.gates.len() as u64;
    if let Some(all) = budget.attempt(work, |budget| are_false(&still, &faults, budget))? {
        return Ok(all);
    }
    // No one order suits a matrix, whose latches each belong to two ports, but each function has a good one.
    for fault in faults {
        if !are_false(&still, &[fault], budget)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The state after this one, if the gates plainly allow every input and lead there.
fn only_successor(gates: &Gates, state: &State) -> Option<State> {
    let mut aig = Aig::default();
    let inputs: Vec<Lit> = (0..gates.netlist.inputs.len()).map(|pin| aig.push(Gate::Input(pin))).collect();
    let step = copy_step(&mut aig, gates, &inputs, &Vec::from_iter(state.iter().map(|&value| value.into())));
    let next = step.next.into_iter().map(|lit| lit.is_constant().then_some(lit == Lit::TRUE));
    next.collect::<Option<State>>().filter(|_| step.allowed == Lit::TRUE)
}

/// Whether a way from one state to another is found in which one port asks at a time. The search goes backwards, always
/// from the largest set that leads to the goal: a step that overwrites latches frees them.
fn finds_way(gates: &Gates, [from, to]: [&State; 2], cone: &[bool], budget: &mut Budget) -> Result<bool, Limit> {
    let (mut still, [inputs, state], ports) = (standing_still(gates), sources(gates), ports(gates));
    let (mut copies, mut roots) = (Vec::new(), in_cone(&state, cone));
    let latches = roots.clone();
    for port in 0..gates.alphabet.processes {
        budget.spend(gates.netlist.aig.gates.len() as u64)?;
        let is_other = |pin: usize| ports.get(pin).copied().flatten().is_some_and(|its| its != port);
        let alone = inputs.iter().enumerate().map(|(pin, &lit)| if is_other(pin) { Lit::FALSE } else { lit });
        let step = copy_step(&mut still.netlist.aig, gates, &Vec::from_iter(alone), &state);
        copies.push([in_cone(&step.next, cone), vec![step.allowed]].concat());
        roots.extend(&copies[port]);
    }
    let encoding = Encoding::new(&still, &roots, budget.clone())?;
    let (diagrams, mut steps) = (&encoding.diagrams, Vec::new());
    for copy in copies {
        let mut nexts = encoding.functions(&copy)?;
        let allowed = nexts.pop().expect("the constraint is last");
        let variables = latches.iter().map(|&latch| encoding.variable(latch).expect("it is a root"));
        steps.push((allowed, diagrams.substitution(variables.zip(nexts))));
    }

    let (mut sets, mut seen, mut is_found) = (vec![encoding.only(to)?], FxHashSet::default(), false);
    let mut largest = BinaryHeap::from([(Default::default(), 0)]);
    for _ in 0..SETS_A_PORT * steps.len() {
        let Some((_, position)) = largest.pop().filter(|_| !is_found) else { break };
        for (allowed, step) in &steps {
            let leading = diagrams.substitute(&sets[position], step)?;
            let before = diagrams.and_exists(&leading, allowed, &encoding.inputs_and_coins)?;
            is_found |= encoding.contains(&before, from);
            if seen.insert(before.clone()) {
                largest.push((diagrams.count(&before, latches.len())?, sets.len()));
                sets.push(before);
            }
        }
    }
    *budget = diagrams.budget();
    Ok(is_found)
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
    if gates.netlist.start_condition != Lit::TRUE {
        return Ok(false);
    }
    let cone = gates.netlist.cone_of_outputs(0..gates.netlist.outputs.len()).latches;
    let Some(map) = guess(gates, renaming, &cone, budget)? else { return Ok(false) };
    if keeps_initial_distribution(gates, &map) {
        return commutes(gates, renaming, &map, &cone, budget);
    }
    let ([(first, _)], []) = (&gates.start.states[..], &gates.start.unknown[..]) else { return Ok(false) };
    let skipped = if start == Start::Steady { LONGEST_START_UP } else { 0 };
    let phase = std::iter::successors(Some(unpacked(gates, first)), |state| only_successor(gates, state));
    let first = phase.take(skipped + 1).last().expect("there is a first state");
    // If a state reaches its own image, then all that it reaches is closed under the map.
    let image = map.apply(&first);
    Ok(start != Start::Initial
        && commutes(gates, renaming, &map, &cone, budget)?
        && (image == first || finds_way(gates, [&first, &image], &cone, budget)?))
}

/// For each latch, the one that takes its part and whether that is negated, if this renames every step from any state.
pub fn commuting_latches(
    gates: &Gates,
    renaming: &Renaming,
    budget: &mut Budget,
) -> Result<Option<Vec<(usize, bool)>>, Limit> {
    let cone = gates.netlist.cone_of_outputs(0..gates.netlist.outputs.len()).latches;
    let Some(map) = guess(gates, renaming, &cone, budget)? else { return Ok(None) };
    Ok(commutes(gates, renaming, &map, &cone, budget)?.then_some(map.0))
}

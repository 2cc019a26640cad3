//! A circuit and its specification, as one set of gates.

use crate::budget::Budget;
use crate::gates::{Gates, Lit};
use crate::limits::Limit;
use crate::lower::{Condition, Decisions, Read, Specification};
use crate::model::Model;

/// A specification that has been added to a circuit's gates.
pub struct Added {
    /// The latch for each bit of its memory that is in use.
    memory: Vec<Option<Lit>>,
    /// The signals that it emits beyond the circuit's.
    pub emitted: Vec<Lit>,
    /// It raises a run-time error.
    pub error: Lit,
}

/// Turns decisions into gates as they are asked for, so that the same assumptions always give the same gates.
struct Builder<'b> {
    gates: &'b mut Gates,
    decisions: &'b Decisions,
    memory: &'b [Option<Lit>],
    built: Vec<Option<Lit>>,
}

impl Builder<'_> {
    fn decision(&mut self, decision: usize) -> Lit {
        let Some(node) = decision.checked_sub(2) else { return (decision == 1).into() };
        if let Some(lit) = self.built[node] {
            return lit;
        }
        let (read, [low, high]) = self.decisions.nodes[node];
        let (low, high) = (self.decision(low), self.decision(high));
        let select = match read {
            Read::Input(signal) => self.gates.input(signal),
            Read::Output(signal) => self.gates.output(signal),
            Read::Memory(bit) => self.memory[bit].expect("only bits of variables are read"),
        };
        *self.built[node].insert(self.gates.netlist.aig.mux(select, high, low))
    }

    fn condition(&mut self, condition: &Condition) -> Lit {
        let terms: Vec<Lit> = condition.iter().map(|&decision| self.decision(decision)).collect();
        self.gates.netlist.aig.any(terms)
    }
}

/// Adds latches that stay false, since the memory of a [`Monitored`](crate::ir::Monitored) machine begins a new word.
pub fn fill_last_word(gates: &mut Gates) {
    while gates.netlist.latches.len() < 64 * gates.state_words() {
        gates.add_latch(String::new(), false);
    }
}

/// Adds a specification, whose assumptions become constraints.
///
/// If it extends one that was `added` before, the two share that one's latches. Otherwise states are packed as those
/// of a [`Monitored`](crate::ir::Monitored) machine, so latches that stay false fill the gaps.
pub fn add_specification(
    gates: &mut Gates,
    specification: &Specification,
    added: Option<&Added>,
    budget: &mut Budget,
) -> Result<Added, Limit> {
    let decisions = Decisions::new(specification, gates.alphabet.outputs.len(), budget)?;
    if added.is_none() {
        fill_last_word(gates);
    }
    let shared = |bit: usize| *added?.memory.get(bit)?;
    let mut memory = Vec::new();
    for (bit, variable) in decisions.memory.iter().enumerate() {
        if variable.is_none() && added.is_none() {
            gates.add_latch(String::new(), false);
        }
        let latch = |(name, _): &(String, _)| shared(bit).unwrap_or_else(|| gates.add_latch(name.clone(), false));
        memory.push(variable.as_ref().map(latch));
    }
    let built = vec![None; decisions.nodes.len()];
    let mut builder = Builder { gates, decisions: &decisions, memory: &memory, built };
    if added.is_none() {
        let allowed = builder.condition(&decisions.allowed);
        builder.gates.constrain(allowed);
    }
    for bit in (0..memory.len()).filter(|&bit| shared(bit).is_none()) {
        let (Some(latch), Some((_, [set, cleared]))) = (memory[bit], &decisions.memory[bit]) else { continue };
        let (set, cleared) = (builder.condition(set), builder.condition(cleared));
        let kept = builder.gates.netlist.aig.and(latch, !cleared);
        let next = builder.gates.netlist.aig.or(set, kept);
        builder.gates.set_next(latch, next);
    }
    let emitted = decisions.emitted.iter().map(|condition| builder.condition(condition)).collect();
    let error = builder.condition(&decisions.error);
    Ok(Added { memory, emitted, error })
}

/// The circuit under the assumptions of a specification.
pub fn assuming(circuit: &Gates, model: &Model, budget: &mut Budget) -> Result<Gates, Limit> {
    let mut gates = circuit.clone();
    match add_specification(&mut gates, &Specification::new(model.clone(), &circuit.alphabet), None, budget)?.error {
        Lit::FALSE => Ok(gates),
        _ => Err(Limit::Other("an assumption may raise a run-time error".to_owned())),
    }
}

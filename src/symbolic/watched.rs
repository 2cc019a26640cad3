//! A circuit and what watches it, as one set of gates.

use crate::budget::Budget;
use crate::circuit::{Gates, Lit};

use crate::ir::Family;
use crate::limits::Limit;
use crate::lower::{Condition, Decisions, Read};
use crate::model::Model;

/// A circuit with the marks of one case of a claim.
pub struct Watched {
    pub gates: Gates,
    pub premise: Lit,
    pub goal: Lit,
    pub decisive: Lit,
    /// The specification raises a run-time error.
    pub error: Lit,
}

/// Turns decisions into gates as they are asked for, so that the same assumptions always give the same gates.
struct Builder<'d> {
    gates: Gates,
    decisions: &'d Decisions,
    /// The latch of the memory's first bit.
    first_latch: usize,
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
            Read::Memory(bit) => self.gates.netlist.latches[self.first_latch + bit].lit,
        };
        *self.built[node].insert(self.gates.netlist.aig.mux(select, high, low))
    }

    fn condition(&mut self, condition: &Condition) -> Lit {
        let terms: Vec<Lit> = condition.iter().map(|&decision| self.decision(decision)).collect();
        self.gates.netlist.aig.any(terms)
    }
}

/// The gates, the signals that the model adds, and its errors. States are packed as those of a
/// [`Monitored`](crate::ir::Monitored) machine, so latches that stay false fill the gaps.
fn compose(circuit: &Gates, model: &Model, budget: &mut Budget) -> Result<(Gates, Vec<Lit>, Lit), Limit> {
    let decisions = Decisions::new(model, circuit.alphabet.outputs.len(), budget)?;
    let (mut gates, first_latch) = (circuit.clone(), 64 * circuit.state_words());
    while gates.netlist.latches.len() < first_latch {
        gates.add_latch(String::new(), false);
    }
    for bit in &decisions.memory {
        gates.add_latch(bit.as_ref().map_or(String::new(), |(name, _)| name.clone()), false);
    }
    let mut builder = Builder { gates, decisions: &decisions, first_latch, built: vec![None; decisions.nodes.len()] };
    let allowed = builder.condition(&decisions.allowed);
    builder.gates.constrain(allowed);
    for (bit, memory) in decisions.memory.iter().enumerate() {
        let Some((_, [set, cleared])) = memory else { continue };
        let (set, cleared) = (builder.condition(set), builder.condition(cleared));
        let netlist = &mut builder.gates.netlist;
        let latch = &mut netlist.latches[first_latch + bit];
        let kept = netlist.aig.and(latch.lit, !cleared);
        latch.next = netlist.aig.or(set, kept);
    }
    let emitted: Vec<Lit> = decisions.emitted.iter().map(|condition| builder.condition(condition)).collect();
    let error = builder.condition(&decisions.error);
    Ok((builder.gates, emitted, error))
}

impl Watched {
    /// The model is a specification whose signals are the circuit's first, with the marks as three more outputs.
    pub fn by_specification(circuit: &Gates, model: &Model, budget: &mut Budget) -> Result<Watched, Limit> {
        let (mut gates, emitted, error) = compose(circuit, model, budget)?;
        let [premise, goal, decisive] = emitted[..] else { panic!("a claim has three marks") };
        for (family, mark) in model.outputs[model.outputs.len() - 3..].iter().zip(emitted) {
            gates.add_output(Family { name: family.name.clone(), axes: Vec::new(), spellings: Vec::new() }, [mark]);
        }
        Ok(Watched { gates, premise, goal, decisive, error })
    }

    /// A step is decisive if it emits this signal.
    pub fn by_assertion(circuit: &Gates, signal: u32) -> Watched {
        let (premise, goal, error) = (Lit::FALSE, Lit::FALSE, Lit::FALSE);
        Watched { gates: circuit.clone(), premise, goal, decisive: circuit.output(signal), error }
    }
}

/// The circuit under the assumptions of a specification.
pub fn assuming(circuit: &Gates, model: &Model, budget: &mut Budget) -> Result<Gates, Limit> {
    match compose(circuit, model, budget)? {
        (gates, _, Lit::FALSE) => Ok(gates),
        _ => Err(Limit::Other("an assumption may raise a run-time error".to_owned())),
    }
}

//! A model's gates for another checker, and those that a claim adds to them.

use crate::budget::Budget;
use crate::gates::{Gate, Gates, Lit};
use crate::ir::has_bit;
use crate::limits::Limit;
use crate::lower::Program;
use crate::synthesis::{Coins, Synthesized, synthesize};

pub struct OwnGates {
    /// How many of the latches are the model's.
    latches: usize,
    pub error: Lit,
}

impl OwnGates {
    /// The condition of a start becomes a constraint on the first step.
    pub fn new(program: &Program, budget: &mut Budget) -> Result<(Gates, OwnGates), Limit> {
        let Synthesized { mut gates, error, .. } = synthesize(program, Coins::Support, budget)?;
        let (latches, condition) = (gates.netlist.latches.len(), std::mem::take(&mut gates.netlist.start_condition));
        let has_begun = gates.add_latch("(begun)".to_owned(), false);
        gates.set_next(has_begun, Lit::TRUE);
        let is_real = gates.netlist.aig.or(has_begun, condition);
        gates.constrain(is_real);
        Ok((gates, OwnGates { latches, error }))
    }

    /// Adds the variables that the same model has under a claim. Gives all its outputs, and its run-time errors.
    pub fn add(&self, gates: &mut Gates, claimed: &Program, budget: &mut Budget) -> Result<(Vec<Lit>, Lit), Limit> {
        let Synthesized { gates: Gates { netlist: more, start, .. }, error, .. } =
            synthesize(claimed, Coins::Support, budget)?;
        let (mut latches, mut added) = (Vec::new(), Vec::new());
        for (place, latch) in more.latches.iter().enumerate() {
            if place < self.latches && gates.netlist.latches[place].name == latch.name {
                latches.push(gates.netlist.latches[place].lit);
            } else {
                latches.push(gates.add_latch(latch.name.clone(), has_bit(&start.states[0].0, place as u32)));
                added.push(place);
            }
        }
        let inputs: Vec<Lit> = gates.netlist.inputs.iter().map(|pin| pin.lit).collect();
        let images = gates.netlist.aig.import(&more.aig, |source| match source {
            Gate::Input(input) => inputs[input],
            Gate::Latch(place) => latches[place],
            Gate::False | Gate::And(..) | Gate::Forward(_) => unreachable!("it is a source"),
        });
        added.into_iter().for_each(|place| gates.set_next(latches[place], images.of(more.latches[place].next)));
        Ok((more.outputs.iter().map(|pin| images.of(pin.lit)).collect(), images.of(error)))
    }
}

//! Copies of gates in other netlists, and of functions in other diagrams.

use rustc_hash::FxHashMap;

use crate::gates::{Aig, Gate, Gates, Lit};
use crate::limits::Limit;
use crate::symbolic::diagram::{Bdd, Diagrams, Variable};

/// What a circuit makes of one state and one input.
pub struct Step<V> {
    pub outputs: Vec<V>,
    pub next: Vec<V>,
    pub allowed: V,
}

/// Evaluates the gates on any kind of value. `inputs` has the signals and then the coins.
pub fn evaluate<V: Copy + std::ops::Not<Output = V>>(
    gates: &Gates,
    [inputs, state]: [&[V]; 2],
    zero: V,
    mut and: impl FnMut(V, V) -> V,
) -> Step<V> {
    let netlist = &gates.netlist;
    let mut values: Vec<V> = Vec::with_capacity(netlist.aig.gates.len());
    let read = |values: &[V], lit: Lit| if lit.is_inverted() { !values[lit.gate()] } else { values[lit.gate()] };
    for gate in &netlist.aig.gates {
        values.push(match *gate {
            Gate::False => zero,
            Gate::Input(input) => inputs[input],
            Gate::Latch(latch) => state[latch],
            Gate::And(a, b) => and(read(&values, a), read(&values, b)),
            Gate::Forward(_) => unreachable!("the netlist is settled"),
        });
    }
    Step {
        outputs: netlist.outputs.iter().map(|pin| read(&values, pin.lit)).collect(),
        next: netlist.latches.iter().map(|latch| read(&values, latch.next)).collect(),
        allowed: read(&values, netlist.constraint),
    }
}

pub fn copy_step(aig: &mut Aig, gates: &Gates, inputs: &[Lit], state: &[Lit]) -> Step<Lit> {
    evaluate(gates, [inputs, state], Lit::FALSE, |a, b| aig.and(a, b))
}

/// Each value at the position of its image. Those beyond the images stay where they are.
pub fn moved<V: Copy>(values: &[V], images: &[u32]) -> Vec<V> {
    let mut moved = values.to_vec();
    images.iter().zip(values).for_each(|(&image, &value)| moved[image as usize] = value);
    moved
}

/// Rebuilds functions in other diagrams, with a function of those in place of each variable.
pub struct Transfer<'d> {
    from: &'d Diagrams,
    to: &'d Diagrams,
    images: FxHashMap<Variable, Bdd>,
    done: FxHashMap<Bdd, Bdd>,
}

impl<'d> Transfer<'d> {
    pub fn new(
        from: &'d Diagrams,
        to: &'d Diagrams,
        images: impl IntoIterator<Item = (Variable, Bdd)>,
    ) -> Transfer<'d> {
        Transfer { from, to, images: images.into_iter().collect(), done: FxHashMap::default() }
    }

    /// With the second variable of each pair in place of the first.
    pub fn renaming(
        from: &'d Diagrams,
        to: &'d Diagrams,
        pairs: impl IntoIterator<Item = (Variable, Variable)>,
    ) -> Result<Transfer<'d>, Limit> {
        let images = pairs.into_iter().map(|(old, new)| Ok((old, to.variable(new)?)));
        Ok(Transfer::new(from, to, images.collect::<Result<Vec<_>, Limit>>()?))
    }

    pub fn of(&mut self, f: &Bdd) -> Result<Bdd, Limit> {
        if let Some(known) = self.done.get(f) {
            return Ok(known.clone());
        }
        let Some((variable, [low, high])) = self.from.open(f) else { return Ok(self.to.constant(f.is_true())) };
        let test = self.images[&variable].clone();
        let image = if test.is_true() || test.is_false() {
            self.of(if test.is_true() { &high } else { &low })?
        } else {
            let (low, high) = (self.of(&low)?, self.of(&high)?);
            self.to.ite(&test, &high, &low)?
        };
        self.to.spend(8)?;
        self.done.insert(f.clone(), image.clone());
        Ok(image)
    }
}

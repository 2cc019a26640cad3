//! A synchronous circuit as an and-inverter graph with named pins.

use super::aig::{Aig, Gate, Lit};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug)]
pub struct Pin {
    pub name: String,
    pub lit: Lit,
}

/// Where a latch's name comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    Source,
    /// The source has the latch, but no name for it.
    MadeUp,
    /// A question has added the latch, and users know nothing of it.
    Hidden,
}

#[derive(Clone, Debug)]
pub struct Latch {
    pub name: String,
    pub naming: Naming,
    pub lit: Lit,
    pub next: Lit,
    pub initial: Option<bool>,
}

/// A position from 0 on an axis of an array.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    pub at: usize,
    pub extent: usize,
    pub sort: Option<crate::group::SortId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    Assertion,
    Assumption,
    Cover,
}

/// An assertion, an assumption or a cover of the design.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub kind: CheckKind,
    /// True in a step that breaks it, or that hits a cover.
    pub broken: Lit,
    /// True in a step in which an assertion's antecedent matches. [`Lit::TRUE`] if it has none.
    pub premise: Lit,
    /// A remark that shows it in the source.
    pub place: Option<Diagnostic>,
}

/// An input pin that is no port. It stands for a bit that the source leaves open, such as an `x`.
#[derive(Clone, Debug)]
pub struct Unknown {
    pub pin: usize,
    /// A remark that shows its cause in the source.
    pub place: Diagnostic,
}

#[derive(Clone, Default)]
pub struct Netlist {
    pub name: String,
    pub aig: Aig,
    pub inputs: Vec<Pin>,
    pub outputs: Vec<Pin>,
    pub latches: Vec<Latch>,
    /// For each of the first latches that are a model's, which element of its variable it is part of.
    pub indices: Vec<Vec<Index>>,
    /// A step in which this is false leads to the sink.
    pub constraint: Lit,
    /// A run begins only in those starting states in which some values of the coins make this true. They are not the
    /// coins of the first step. Only a model's gates have such a condition.
    pub start_condition: Lit,
    pub checks: Vec<Check>,
    /// Their pins are those of the design as it was read, and come after those of its ports.
    pub unknowns: Vec<Unknown>,
    /// What a step cannot represent, such as a register with a gated clock. Each is an error if its literal matters.
    pub faults: Vec<(Lit, Diagnostic)>,
}

/// The [`Gate::Forward`]s on a combinational loop.
pub struct Loop(pub Vec<usize>);

/// Whether each input and each latch can reach some literals, in any number of steps.
pub struct Cone {
    pub inputs: Vec<bool>,
    pub latches: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Image {
    Unseen,
    Open,
    Done(Lit),
}

struct Copier<'a> {
    from: &'a Aig,
    to: Aig,
    images: Vec<Image>,
}

impl Copier<'_> {
    fn image(&self, lit: Lit) -> Option<Lit> {
        if let Image::Done(image) = self.images[lit.gate()] { Some(image.inverted_if(lit.is_inverted())) } else { None }
    }

    /// Keeps its own stack, since a chain of gates can be as long as the file.
    fn copy(&mut self, root: Lit) -> Result<Lit, Loop> {
        let mut path = vec![root.gate()];
        while let Some(&gate) = path.last().filter(|_| self.image(root).is_none()) {
            let (a, b) = match self.from.gates[gate] {
                Gate::And(a, b) => (a, b),
                Gate::Forward(a) => (a, Lit::TRUE),
                _ => unreachable!("sources have their images from the start"),
            };
            self.images[gate] = Image::Open;
            let waiting = match (self.image(a), self.image(b)) {
                (Some(a), Some(b)) => {
                    self.images[gate] = Image::Done(self.to.and(a, b));
                    path.pop();
                    continue;
                }
                (None, _) => a.gate(),
                (_, None) => b.gate(),
            };
            if self.images[waiting] == Image::Open {
                let around = path.into_iter().skip_while(|&gate| gate != waiting);
                return Err(Loop(around.filter(|&gate| matches!(self.from.gates[gate], Gate::Forward(_))).collect()));
            }
            path.push(waiting);
        }
        Ok(self.image(root).expect("the root is copied last"))
    }
}

impl Netlist {
    pub fn add_input(&mut self, name: String) -> Lit {
        let lit = self.aig.push(Gate::Input(self.inputs.len()));
        self.inputs.push(Pin { name, lit });
        lit
    }

    /// A bit that the adversary chooses afresh in each step.
    pub fn add_unknown(&mut self, name: String, place: Diagnostic) -> Lit {
        self.unknowns.push(Unknown { pin: self.inputs.len(), place });
        self.add_input(name)
    }

    pub fn add_fault(&mut self, lit: Lit, error: Diagnostic) {
        self.faults.push((lit, error));
    }

    pub fn latch_at(&self, lit: Lit) -> Option<usize> {
        if let Gate::Latch(latch) = self.aig.gates[lit.gate()] { Some(latch) } else { None }
    }

    /// How many of the inputs belong to ports. The unknown bits follow them.
    pub fn port_inputs(&self) -> usize {
        self.inputs.len() - self.unknowns.len()
    }

    /// The new latch keeps its value until its `next` is set.
    pub fn add_latch(&mut self, name: String, initial: Option<bool>) -> Lit {
        let lit = self.aig.push(Gate::Latch(self.latches.len()));
        self.latches.push(Latch { name, naming: Naming::Source, lit, next: lit, initial });
        lit
    }

    /// For one that the source has no name for.
    pub fn add_unnamed_latch(&mut self, initial: Option<bool>) -> Lit {
        let place = self.latches.len();
        let lit = self.add_latch(format!("latch[{place}]"), initial);
        self.latches[place].naming = Naming::MadeUp;
        lit
    }

    pub fn constrain(&mut self, lit: Lit) {
        self.constraint = self.aig.and(self.constraint, lit);
    }

    /// The same circuit with every gate after those that it reads.
    pub fn settled(&self) -> Result<Netlist, Loop> {
        self.rebuilt(self.inputs.clone(), self.latches.clone(), [])
    }

    /// A circuit without loops, with some inputs and latches fixed, and the constants folded. All keep their numbers.
    pub fn with_fixed(&self, inputs: &[(usize, bool)], latches: &[(usize, bool)]) -> Netlist {
        let inputs = inputs.iter().map(|&(input, value)| (self.inputs[input].lit, value.into()));
        let latches = latches.iter().map(|&(latch, value)| (self.latches[latch].lit, value.into()));
        self.substituted(inputs.chain(latches))
    }

    /// Wherever the first of a pair was read, the second is: a constant, or an input or a latch that stays.
    pub fn substituted(&self, pairs: impl IntoIterator<Item = (Lit, Lit)>) -> Netlist {
        let rebuilt = self.rebuilt(self.inputs.clone(), self.latches.clone(), pairs);
        rebuilt.unwrap_or_else(|_| unreachable!("the circuit has no loop"))
    }

    /// A circuit without loops, with these inputs and latches in this order. Nothing that stays may read another.
    pub fn only(&self, inputs: &[usize], latches: &[usize]) -> Netlist {
        let inputs = inputs.iter().map(|&input| self.inputs[input].clone()).collect();
        let latches = latches.iter().map(|&latch| self.latches[latch].clone()).collect();
        let rebuilt = self.rebuilt(inputs, latches, []).unwrap_or_else(|_| unreachable!("the circuit has no loop"));
        Netlist { unknowns: Vec::new(), indices: Vec::new(), ..rebuilt }
    }

    fn rebuilt(
        &self,
        mut inputs: Vec<Pin>,
        mut latches: Vec<Latch>,
        substitutes: impl IntoIterator<Item = (Lit, Lit)>,
    ) -> Result<Netlist, Loop> {
        let mut copier =
            Copier { from: &self.aig, to: Aig::default(), images: vec![Image::Unseen; self.aig.gates.len()] };
        copier.images[0] = Image::Done(Lit::FALSE);
        let new_inputs = inputs.iter_mut().enumerate().map(|(input, pin)| (Gate::Input(input), &mut pin.lit));
        let new_latches = latches.iter_mut().enumerate().map(|(place, latch)| (Gate::Latch(place), &mut latch.lit));
        for (gate, lit) in new_inputs.chain(new_latches) {
            let old = std::mem::replace(lit, copier.to.push(gate));
            copier.images[old.gate()] = Image::Done(*lit);
        }
        for (lit, substitute) in substitutes {
            copier.images[lit.gate()] = Image::Done(copier.copy(substitute)?);
        }
        let (mut outputs, mut constraint, mut checks) = (self.outputs.clone(), self.constraint, self.checks.clone());
        let nexts = latches.iter_mut().map(|latch| &mut latch.next);
        let conditions =
            checks.iter_mut().flat_map(|check| [&mut check.broken, &mut check.premise]).chain([&mut constraint]);
        let mut faults = self.faults.clone();
        let conditions = conditions.chain(faults.iter_mut().map(|(lit, _)| lit));
        for lit in outputs.iter_mut().map(|pin| &mut pin.lit).chain(nexts).chain(conditions) {
            *lit = copier.copy(*lit)?;
        }
        let start_condition = copier.copy(self.start_condition)?;
        Ok(Netlist {
            name: self.name.clone(),
            aig: copier.to,
            inputs,
            outputs,
            latches,
            indices: self.indices.clone(),
            constraint,
            start_condition,
            checks,
            unknowns: self.unknowns.clone(),
            faults,
        })
    }

    /// The gates that the roots read: in this step, or also through latches.
    pub fn reached(&self, roots: impl IntoIterator<Item = Lit>, through_latches: bool) -> Vec<bool> {
        self.reached_until(roots, through_latches, |_| false)
    }

    /// As [`Netlist::reached`], but not by way of a gate that `is_cut`.
    pub fn reached_until(
        &self,
        roots: impl IntoIterator<Item = Lit>,
        through_latches: bool,
        is_cut: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        self.aig.reached(roots, is_cut, |latch| through_latches.then(|| self.latches[latch].next))
    }

    pub fn cone(&self, roots: impl IntoIterator<Item = Lit>) -> Cone {
        let reached = self.reached(roots, true);
        Cone {
            inputs: self.inputs.iter().map(|pin| reached[pin.lit.gate()]).collect(),
            latches: self.latches.iter().map(|latch| reached[latch.lit.gate()]).collect(),
        }
    }

    /// The cone of these outputs and of the constraint.
    pub fn cone_of_outputs(&self, outputs: impl IntoIterator<Item = usize>) -> Cone {
        self.cone(outputs.into_iter().map(|output| self.outputs[output].lit).chain([self.constraint]))
    }

    pub fn pins(&self, outputs: bool) -> &[Pin] {
        if outputs { &self.outputs } else { &self.inputs }
    }
}

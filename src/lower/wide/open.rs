//! A specification's step for all its memories and all outputs of the design at once, as Boolean decisions.
//!
//! The other steps here know their state, and keep all effects in one diagram. That would have a leaf for every next
//! memory, so each effect gets a diagram of its own. A specification draws nothing.

use rustc_hash::FxHashMap;

use super::Wide;
use super::diagram::{Built, Diagram, Leaf, Refusal};
use super::values::integer;
use crate::budget::Budget;
use crate::ir::{Machine, Monitor};
use crate::limits::Limit;
use crate::lower::layout::Field;
use crate::lower::{Program, Specification};
use crate::model::{Model, Statement};

/// Each operation keeps about a hundred bytes.
const MAX_OPERATIONS: usize = 1 << 22;
/// Of a [`Budget`], for one operation.
const OPERATION_WORK: u64 = 4;

#[derive(Clone, Copy)]
pub enum Read {
    Input(u32),
    Output(u32),
    /// A bit of the packed variables.
    Memory(usize),
}

/// 0 is false, 1 is true, and 2 is the first of [`Decisions::nodes`].
pub type Decision = usize;

/// A condition holds if any of its decisions does.
pub type Condition = Vec<Decision>;

#[derive(Default)]
pub struct Decisions {
    /// What each reads, and what follows if that is false and true. Those come before it.
    pub nodes: Vec<(Read, [Decision; 2])>,
    /// The `assume`s hold, or one of them raises an error.
    pub allowed: Condition,
    /// An allowed step raises a run-time error. The other conditions then mean nothing.
    pub error: Condition,
    /// For each bit of the packed variables, with its variable's name: when it is set and when it is cleared.
    pub memory: Vec<Option<(String, [Condition; 2])>>,
    /// For each output beyond the design's.
    pub emitted: Vec<Condition>,
}

/// The diagrams that stand for the variables and the outputs, where those are not known.
pub struct Unknowns {
    pub slots: Vec<Diagram>,
    pub outputs: Vec<Diagram>,
}

struct Collector {
    /// What each level reads.
    reads: Vec<Read>,
    design_outputs: usize,
    copied: FxHashMap<Diagram, Decision>,
    decisions: Decisions,
}

impl Collector {
    fn copy(&mut self, wide: &Wide, region: Diagram) -> Decision {
        if let Some(leaf) = wide.diagrams.as_leaf(region) {
            return (*leaf != Leaf::Outside).into();
        } else if let Some(&decision) = self.copied.get(&region) {
            return decision;
        }
        let level = wide.diagrams.nodes.level(region);
        let sides = wide.diagrams.nodes.cofactors(region, level).map(|side| self.copy(wide, side));
        self.decisions.nodes.push((self.reads[level as usize], sides));
        self.copied.insert(region, self.decisions.nodes.len() + 1);
        self.decisions.nodes.len() + 1
    }

    /// Notes where the value is an error within the region, and gives it there and nowhere else.
    fn checked(&mut self, wide: &mut Wide, value: Diagram, region: Diagram) -> Built {
        let value = wide.diagrams.within(value, region)?;
        let errors = wide.diagrams.region(value, |leaf| *leaf == Leaf::Error)?;
        if wide.diagrams.is_nowhere(errors) {
            return Ok(value);
        }
        let errors = self.copy(wide, errors);
        self.decisions.error.push(errors);
        let sound = wide.diagrams.region(value, |leaf| matches!(leaf, Leaf::Number(_)))?;
        wide.diagrams.within(value, sound)
    }

    fn assume<'a>(&mut self, wide: &mut Wide<'a>, model: &'a Model) -> Built<()> {
        let mut region = wide.diagrams.integer(1);
        for assume in &model.assumes {
            let holds = wide.value(assume, region)?;
            let holds = self.checked(wide, holds, region)?;
            region = wide.diagrams.region(holds, Leaf::is_true)?;
        }
        let allowed = self.copy(wide, region);
        self.decisions.allowed = [&self.decisions.error[..], &[allowed]].concat();
        Ok(())
    }

    /// The elements that an address selects, each with the region in which it does.
    fn elements(&mut self, wide: &mut Wide, address: Diagram, region: Diagram) -> Built<Vec<(usize, Diagram)>> {
        let address = self.checked(wide, address, region)?;
        let leaves = wide.diagrams.leaves(address).into_iter();
        leaves.map(|at| Ok((integer(&at) as usize, wide.diagrams.region(address, |leaf| *leaf == at)?))).collect()
    }

    fn write(&mut self, wide: &mut Wide, slot: usize, value: Diagram) -> Built<()> {
        let field = wide.program.layout.fields[slot];
        for place in (0..64).filter(|place| field.mask >> place & 1 == 1) {
            for (side, wanted) in [1, 0].into_iter().enumerate() {
                let has_bit =
                    |leaf: &Leaf| matches!(leaf, Leaf::Number(_)) && field.encode(integer(leaf)) >> place & 1 == wanted;
                let region = wide.diagrams.region(value, has_bit)?;
                let decision = self.copy(wide, region);
                let bit = self.decisions.memory[64 * field.word as usize + place].as_mut();
                bit.expect("the field has this bit").1[side].push(decision);
            }
        }
        Ok(())
    }

    fn branch<'a>(
        &mut self,
        wide: &mut Wide<'a>,
        test: Diagram,
        region: Diagram,
        blocks: [&'a [Statement]; 2],
    ) -> Built<()> {
        let test = self.checked(wide, test, region)?;
        for (block, wanted) in blocks.into_iter().zip([true, false]).filter(|(block, _)| !block.is_empty()) {
            let part =
                wide.diagrams.region(test, |leaf| matches!(leaf, Leaf::Number(_)) && leaf.is_true() == wanted)?;
            if !wide.diagrams.is_nowhere(part) {
                self.block(wide, block, part)?;
            }
        }
        Ok(())
    }

    /// No step of an epilogue writes a variable twice.
    fn block<'a>(&mut self, wide: &mut Wide<'a>, block: &'a [Statement], region: Diagram) -> Built<()> {
        let model = wide.model;
        for statement in block {
            match statement {
                Statement::Assign { variable: id, indices, value, .. } => {
                    let variable = &model.variables[*id];
                    let address = wide.address(&variable.axes, indices, region)?;
                    for (at, part) in self.elements(wide, address, region)? {
                        let value = wide.value_in(value, variable.domain, part)?;
                        let value = self.checked(wide, value, part)?;
                        self.write(wide, wide.program.layout.slots.first(*id) + at, value)?;
                    }
                }
                Statement::Emit { signal, indices } => {
                    let address = wide.address(&model.outputs[*signal].axes, indices, region)?;
                    for (at, part) in self.elements(wide, address, region)? {
                        let decision = self.copy(wide, part);
                        let added = wide.alphabet.outputs.first(*signal) + at - self.design_outputs;
                        self.decisions.emitted[added].push(decision);
                    }
                }
                Statement::Let(local, fill) => {
                    let values = wide.elements(*local, fill, region)?;
                    values.iter().try_for_each(|&value| self.checked(wide, value, region).map(drop))?;
                    wide.locals[*local] = values;
                }
                Statement::If(condition, then, otherwise) => {
                    let test = wide.value(condition, region)?;
                    self.branch(wide, test, region, [then, otherwise])?;
                }
                Statement::For(binders, body) => {
                    wide.each_candidate(&binders.binders, binders, region, &mut |wide, candidate| {
                        self.branch(wide, candidate, region, [body, &[]])
                    })?;
                }
            }
        }
        Ok(())
    }
}

/// Those of the variables that a specification remembers. The rest only hand it the design's outputs.
fn remembered(program: &Program, design_outputs: usize) -> &[Field] {
    &program.layout.fields[..program.layout.fields.len() - design_outputs]
}

/// What there is to read, with a process's signals and variables together.
fn reads(program: &Program, design_outputs: usize) -> Vec<Read> {
    let (alphabet, layout) = (program.alphabet(), &program.layout);
    let inputs = alphabet.inputs.all().map(|signal| (alphabet.inputs.processes_of(signal), Read::Input(signal)));
    let outputs =
        (0..design_outputs as u32).map(|signal| (alphabet.outputs.processes_of(signal), Read::Output(signal)));
    let memory = remembered(program, design_outputs).iter().zip(0..).flat_map(|(field, slot)| {
        let places = (0..64).filter(|place| field.mask >> place & 1 == 1);
        places.map(move |place| (layout.slots.processes_of(slot), Read::Memory(64 * field.word as usize + place)))
    });
    let mut reads: Vec<_> = memory.chain(inputs).chain(outputs).collect();
    reads.sort_by(|a, b| a.0.cmp(&b.0));
    reads.into_iter().map(|(_, read)| read).collect()
}

impl Wide<'_> {
    /// Makes every input, output and variable unknown.
    fn open(&mut self, reads: &[Read], design_outputs: usize) -> Built<()> {
        let (no, yes, layout) = (self.diagrams.integer(0), self.diagrams.integer(1), &self.program.layout);
        let (mut outputs, mut bits) = (vec![no; design_outputs], vec![no; 64 * layout.words]);
        for (&read, level) in reads.iter().zip(0..) {
            let decision = self.diagrams.nodes.decision(level, no, yes);
            match read {
                Read::Input(signal) => self.inputs[signal as usize] = decision,
                Read::Output(signal) => outputs[signal as usize] = decision,
                Read::Memory(bit) => bits[bit] = decision,
            }
        }
        let mut slots = Vec::new();
        for (slot, field) in remembered(self.program, design_outputs).iter().enumerate() {
            let (_, high) = self.model.bounds(self.model.variables[layout.variable(slot)].domain);
            let mut value = self.diagrams.integer(field.low);
            for place in (0..64).filter(|place| field.mask >> place & 1 == 1) {
                // Bits that stand for no value never occur, so any value will do for them.
                let add =
                    |value: &Leaf, bit: &Leaf| (integer(value) + (integer(bit) << (place - field.shift))).min(high);
                let bit = bits[64 * field.word as usize + place as usize];
                value = self.diagrams.zip(value, bit, |value, bit| Leaf::integer(add(value, bit)))?;
            }
            slots.push(value);
        }
        slots.extend(&outputs);
        self.unknowns = Some(Unknowns { slots, outputs });
        Ok(())
    }
}

impl Decisions {
    pub fn new(specification: &Specification, design_outputs: usize, budget: &mut Budget) -> Result<Decisions, Limit> {
        let (program, model, limits) = (&specification.program, &specification.program.model, budget.limits.clone());
        let mut memory = vec![None; 64 * specification.memory_words()];
        for (slot, field) in remembered(program, design_outputs).iter().enumerate() {
            for place in (0..64).filter(|place| field.mask >> place & 1 == 1) {
                memory[64 * field.word as usize + place] = Some((program.layout.name(model, slot), Default::default()));
            }
        }
        let emitted = vec![Vec::new(); program.alphabet().outputs.len() - design_outputs];
        let decisions = Decisions { memory, emitted, ..Decisions::default() };
        let reads = reads(program, design_outputs);
        let mut collector = Collector { reads, design_outputs, copied: FxHashMap::default(), decisions };

        let operations = MAX_OPERATIONS.min(limits.max_memory / 256);
        let mut wide = Wide::new(program, &[], &[], Some(&Default::default()), operations, &limits);
        // The epilogue is worked out for all steps, since regions that carried the `assume`s would all be large.
        let collected = wide.open(&collector.reads, design_outputs).and_then(|()| {
            collector.assume(&mut wide, model)?;
            let everywhere = wide.diagrams.integer(1);
            collector.block(&mut wide, &model.epilogue, everywhere)
        });
        budget.spend(OPERATION_WORK * (operations - wide.unspent()) as u64)?;
        match collected {
            Ok(()) => Ok(collector.decisions),
            Err(Refusal::Limit(limit)) => Err(limit),
            Err(Refusal::GiveUp | Refusal::Error(_)) => {
                Err(Limit::Other("the specification tells too many signal values apart".to_owned()))
            }
        }
    }
}

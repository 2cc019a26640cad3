//! Where each variable lies: as a slot of the evaluator, and as bits of a packed state.

use crate::group::Permutation;
use crate::ir::{Axis, Family, Signals, StateRenamer};
use crate::model::{Domain, Model, NONE, VariableId};

/// The bits of one element of a variable. It never straddles two words.
#[derive(Clone, Copy)]
pub struct Field {
    pub word: u32,
    pub shift: u32,
    /// In place within the word.
    pub mask: u64,
    /// The value that all zeroes stand for.
    pub low: i64,
}

impl Field {
    #[inline]
    pub fn get(&self, state: &[u64]) -> i64 {
        ((state[self.word as usize] & self.mask) >> self.shift) as i64 + self.low
    }

    #[inline]
    pub fn encode(&self, value: i64) -> u64 {
        ((value - self.low) as u64) << self.shift
    }

    #[inline]
    pub fn set(&self, state: &mut [u64], value: i64) {
        let word = &mut state[self.word as usize];
        *word = *word & !self.mask | self.encode(value);
    }
}

pub fn family(model: &Model, name: &str, axes: &[Domain]) -> Family {
    let axis = |&domain: &Domain| match domain {
        Domain::Proc(sort) | Domain::MaybeProc(sort) => Axis::Process(sort),
        Domain::Range(low, high) => Axis::Range(low, high),
        Domain::Bool => Axis::Labels(vec!["false".to_owned(), "true".to_owned()]),
        Domain::Enum(id) => Axis::Labels(model.enums[id].members.clone()),
    };
    Family { name: name.to_owned(), axes: axes.iter().map(axis).collect(), spellings: Vec::new() }
}

pub struct Layout {
    /// One family a variable. An element's number here is its slot.
    pub slots: Signals,
    pub fields: Vec<Field>,
    pub words: usize,
}

impl Layout {
    pub fn new(model: &Model) -> Layout {
        let mut fields = Vec::new();
        let (mut word, mut shift) = (0, 0);
        for variable in &model.variables {
            let (low, high) = model.bounds(variable.domain);
            let width = u64::BITS - ((high - low) as u64).leading_zeros();
            for _ in 0..model.elements(&variable.axes) {
                if shift + width.max(1) > u64::BITS {
                    (word, shift) = (word + 1, 0);
                }
                fields.push(Field { word, shift, mask: ((1 << width) - 1) << shift, low });
                shift += width;
            }
        }
        let families = model.variables.iter().map(|variable| family(model, &variable.name, &variable.axes)).collect();
        Layout { slots: Signals::new(model.sorts.clone(), families), fields, words: word as usize + 1 }
    }

    #[inline]
    pub fn unpack(&self, state: &[u64], values: &mut [i64]) {
        self.fields.iter().zip(values).for_each(|(field, value)| *value = field.get(state));
    }

    pub fn pack(&self, values: &[i64], state: &mut [u64]) {
        state.fill(0);
        self.fields.iter().zip(values).for_each(|(field, &value)| state[field.word as usize] |= field.encode(value));
    }

    /// The variable that a slot belongs to.
    pub fn variable(&self, slot: usize) -> VariableId {
        self.slots.locate(slot as u32).0
    }

    /// `turn`, `age[2]`, `client[2].phase`: as an expression outside the process would name it.
    pub fn name(&self, model: &Model, slot: usize) -> String {
        let (variable, flat) = (&model.variables[self.variable(slot)], self.slots.name(slot as u32));
        let Some(owner) = variable.owner.map(|owner| &model.processes[owner]) else { return flat };
        if owner.own.is_none() {
            return format!("{}.{flat}", owner.name);
        }
        let indices = &flat[variable.name.len() + 1..flat.len() - 1];
        match indices.split_once(',') {
            Some((instance, rest)) => format!("{}[{instance}].{}[{rest}]", owner.name, variable.name),
            None => format!("{}[{indices}].{}", owner.name, variable.name),
        }
    }

    pub fn describe(&self, model: &Model, state: &[u64]) -> Vec<(String, String)> {
        let value =
            |slot: usize| model.show(model.variables[self.variable(slot)].domain.ty(), self.fields[slot].get(state));
        (0..self.fields.len()).map(|slot| (self.name(model, slot), value(slot))).collect()
    }

    /// Renames every axis over a sort, and every element of one that a variable holds.
    pub fn renamer(&self, model: &Model, permutation: &Permutation) -> StateRenamer<'static> {
        let images = permutation.images().to_vec();
        let targets = self.slots.images(&images);
        let mut moves = Vec::with_capacity(targets.len());
        for (id, variable) in model.variables.iter().enumerate() {
            let first_point = variable.domain.ty().sort().map(|sort| model.sorts.first(sort) as i64);
            let slots = self.slots.first(id)..self.slots.first(id + 1);
            moves.extend(slots.map(|slot| (self.fields[slot], self.fields[targets[slot] as usize], first_point)));
        }
        Box::new(move |state, renamed| {
            renamed.fill(0);
            for (from, to, first_point) in &moves {
                let value = from.get(state);
                let value = match first_point {
                    Some(first) if value != NONE => i64::from(images[(first + value) as usize]) - first,
                    _ => value,
                };
                renamed[to.word as usize] |= to.encode(value);
            }
        })
    }
}

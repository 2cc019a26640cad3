//! Where each variable lies: as a slot of the evaluator, and as bits of a packed state.

use crate::diagnostic::Diagnostic;
use crate::group::Permutation;
use crate::ir::{Axis, Family, Signals, StateRenamer};
use crate::model::{Domain, Model, NONE, Part, Variable, VariableId};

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
    Family::new(name, axes.iter().map(axis).collect())
}

pub struct Layout {
    /// One family a variable. An element's number here is its slot.
    pub slots: Signals,
    pub fields: Vec<Field>,
    pub words: usize,
}

impl Layout {
    /// Of a bit of a state that is in use.
    pub fn slot_of_bit(&self, bit: u32) -> usize {
        self.fields.partition_point(|field| 64 * field.word + field.shift <= bit) - 1
    }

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

    pub fn is_transient(&self, model: &Model, slot: usize) -> bool {
        model.variables[self.variable(slot)].is_transient()
    }

    pub fn transient_slots(&self, model: &Model) -> Vec<usize> {
        let transient = (0..model.variables.len()).filter(|&id| model.variables[id].is_transient());
        transient.flat_map(|id| self.slots.first(id)..self.slots.first(id + 1)).collect()
    }

    /// The error of a step that assigns both values to a transient slot.
    pub fn none_and_value(&self, model: &Model, slot: usize) -> Diagnostic {
        Diagnostic::error("E0423", format!("`{}` is given two different values in one step", self.name(model, slot)))
            .help("`none` is a value too: emit it only where nothing else is emitted, or leave it out")
    }

    /// `turn`, `age[2]`, `client[2].phase`: as an expression outside the process would name it.
    pub fn name(&self, model: &Model, slot: usize) -> String {
        let variable = &model.variables[self.variable(slot)];
        self.name_as(model, slot, &variable.name)
    }

    fn name_as(&self, model: &Model, slot: usize, name: &str) -> String {
        let (variable, flat) = (&model.variables[self.variable(slot)], self.slots.name(slot as u32));
        let indices = &flat[variable.name.len()..];
        let Some(owner) = variable.owner.map(|owner| &model.processes[owner]) else {
            return format!("{name}{indices}");
        };
        if owner.own.is_none() {
            return format!("{}.{name}{indices}", owner.name);
        }
        match indices.split_once(',') {
            Some((instance, rest)) => format!("{}{instance}].{name}[{rest}", owner.name),
            None => format!("{}{indices}.{name}", owner.name),
        }
    }

    /// The name of what a slot is a part of, if its variable has structure.
    pub fn whole_name(&self, model: &Model, slot: usize) -> Option<String> {
        let id = self.variable(slot);
        let part = model.variables[id].part.as_ref()?;
        let elements = |id: VariableId| self.slots.first(id + 1) - self.slots.first(id);
        let (first, within) = (id - part.position, slot - self.slots.first(id));
        Some(self.name_as(model, self.slots.first(first) + within / (elements(id) / elements(first)), &part.of.name))
    }

    /// A variable with structure is one entry.
    pub fn describe(&self, model: &Model, state: &[u64]) -> Vec<(String, String)> {
        self.describe_those(model, state, |variable| !variable.is_transient())
    }

    pub fn describe_those(
        &self,
        model: &Model,
        state: &[u64],
        is_shown: fn(&Variable) -> bool,
    ) -> Vec<(String, String)> {
        let read = |id: VariableId, element: usize| self.fields[self.slots.first(id) + element].get(state);
        let entry = |slot: usize| {
            let id = self.variable(slot);
            let (variable, element) = (&model.variables[id], slot - self.slots.first(id));
            match &variable.part {
                _ if !is_shown(variable) => None,
                None => Some((self.name(model, slot), model.show(variable.domain.ty(), read(id, element)))),
                Some(Part { of, position: 0 }) => {
                    Some((self.name_as(model, slot, &of.name), of.shape.show(model, id, element, &read)))
                }
                Some(_) => None,
            }
        };
        (0..self.fields.len()).filter_map(entry).collect()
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

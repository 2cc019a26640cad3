//! Who can move in a step: the instances, or under `schedule any` their moves.

use std::sync::Arc;

use super::layout::family;
use crate::ir::{Alphabet, Carries, Choice, Family, Move, Signals, Strength};
use crate::model::{self, Domain, Model, Process, ProcessId, Rule, Schedule, Signal};

/// One instance of a process.
#[derive(Clone, Copy)]
pub struct Instance {
    pub process: ProcessId,
    /// Its own element of the process's sort, or 0.
    pub own: i64,
}

/// What a mover stands for under `schedule any`.
pub struct BoundRule {
    pub instance: usize,
    pub rule: usize,
    pub binding: Vec<i64>,
}

/// The names of all instances of all processes, in their order.
pub fn instances(model: &Model) -> Signals {
    let family = |process: &Process| family(model, &process.name, model.instance_axis(process).as_slice());
    Signals::new(model.sorts.clone(), model.processes.iter().map(family).collect())
}

pub fn signals(model: &Model, declared: &[Signal]) -> Signals {
    let families = declared.iter().map(|signal| {
        let carries = match signal.carries {
            model::Carries::Truth => Carries::Truth,
            model::Carries::Value => Carries::Value,
            model::Carries::OptionalValue => Carries::OptionalValue,
        };
        Family { carries, ..family(model, &signal.name, &signal.axes) }
    });
    Signals::new(model.sorts.clone(), families.collect())
}

pub struct Movers {
    pub instances: Vec<Instance>,
    /// Empty except under `schedule any`.
    pub moves: Vec<BoundRule>,
    pub alphabet: Alphabet,
}

impl Movers {
    pub fn new(model: &Model) -> Movers {
        let signals = |declared: &[Signal]| signals(model, declared);
        let alphabet = Alphabet {
            processes: model.process_count,
            inputs: signals(&model.inputs),
            outputs: signals(&model.outputs),
            movers: if model.schedule == Schedule::Interleaved { instances(model) } else { signals(&[]) },
            choice: None,
        };
        let mut movers = Movers { instances: Vec::new(), moves: Vec::new(), alphabet };
        for (id, process) in model.processes.iter().enumerate() {
            let count = model.elements(model.instance_axis(process).as_slice()) as i64;
            movers.instances.extend((0..count).map(|own| Instance { process: id, own }));
        }
        if model.schedule == Schedule::Any && model.processes.iter().any(|process| !process.rules.is_empty()) {
            movers.list_moves(model);
        }
        movers
    }

    fn list_moves(&mut self, model: &Model) {
        let mut choice = Choice { instances: instances(model), moves: Vec::new(), idle: None };
        let mut families: Vec<Family> = Vec::new();
        for (id, process) in model.processes.iter().enumerate() {
            for (position, rule) in process.rules.iter().enumerate() {
                let domains: Vec<Domain> = rule.binders.iter().map(|binder| binder.1).collect();
                let axes = [model.instance_axis(process).as_slice(), &domains].concat();
                let fairness = rule.fair.then_some(if rule.is_strong { Strength::Strong } else { Strength::Weak });
                let mut family = family(model, &format!("{}.{}", process.name, rule.name), &axes);
                for instance in choice.instances.first(id)..choice.instances.first(id + 1) {
                    for binding in (0..model.elements(&domains)).map(|number| binding(model, &domains, number)) {
                        let name = move_name(model, &choice.instances.name(instance as u32), rule, &binding);
                        family.spellings.push(if process.is_idle() { String::new() } else { name });
                        choice.moves.push(Move { instance: instance as u32, fairness });
                        self.moves.push(BoundRule { instance, rule: position, binding });
                    }
                }
                families.push(family);
            }
            if process.is_idle() {
                choice.idle = Some(self.moves.len() as u32 - 1);
            }
        }
        self.alphabet.movers = Signals::new(model.sorts.clone(), families);
        self.alphabet.choice = Some(Arc::new(choice));
    }
}

/// The binding with this number, the last binder running fastest.
fn binding(model: &Model, domains: &[Domain], mut number: usize) -> Vec<i64> {
    let mut values = vec![0; domains.len()];
    for (value, &domain) in values.iter_mut().zip(domains).rev() {
        let extent = model.elements(&[domain]);
        *value = model.bounds(domain).0 + (number % extent) as i64;
        number /= extent;
    }
    values
}

/// `node[2].store(1)`
pub fn move_name(model: &Model, instance: &str, rule: &Rule, binding: &[i64]) -> String {
    let values = rule.binders.iter().zip(binding).map(|(binder, &value)| model.show(binder.1.ty(), value));
    match values.collect::<Vec<_>>().join(",") {
        values if values.is_empty() => format!("{instance}.{}", rule.name),
        values => format!("{instance}.{}({values})", rule.name),
    }
}

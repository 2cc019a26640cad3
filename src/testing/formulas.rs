//! Random claims about any model, as text and with a plain meaning of their own.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::model::{Domain, ExprKind, Fill, Model, NONE, Schedule, Setup, Signal, SortId};
use crate::testing::oracle::Input;

/// `i` and `j` are the property's binders, and `q` is a quantifier's.
const NAMES: [&str; 3] = ["i", "j", "q"];
type Names = [i64; 3];

#[derive(Clone, Copy)]
pub enum Term {
    Name(usize),
    Next(usize, SortId),
    Fixed(i64),
}

#[derive(Clone, Copy)]
pub enum Array {
    Variable,
    Input,
    Output,
    Mover,
}

pub enum Formula {
    /// An element of an array has this value.
    Is(Array, usize, Vec<Term>, Term),
    IsFirst(usize),
    Not(Box<Formula>),
    And(Box<Formula>, Box<Formula>),
    Implies(Box<Formula>, Box<Formula>),
    Exists(SortId, Box<Formula>),
    /// With a number of its own, and the sort of `q`.
    Past(usize, SortId, Box<Formula>),
}

/// The number and the value of `q` of each `past` that is true.
pub type Memory = BTreeSet<(usize, i64)>;

pub struct Moment<'a> {
    pub model: &'a Model,
    pub state: &'a [i64],
    pub input: &'a Input,
    pub outputs: &'a [u32],
    pub memory: &'a Memory,
}

fn axes(model: &Model, array: Array) -> Vec<Vec<Domain>> {
    let of_signals = |signals: &[Signal]| signals.iter().map(|signal| signal.axes.clone()).collect();
    match array {
        Array::Variable => model.variables.iter().map(|variable| variable.axes.clone()).collect(),
        Array::Input => of_signals(&model.inputs),
        Array::Output => of_signals(&model.outputs),
        Array::Mover if model.schedule != Schedule::Interleaved => Vec::new(),
        Array::Mover => model.processes.iter().map(|process| Vec::from_iter(model.instance_axis(process))).collect(),
    }
}

fn value_domain(model: &Model, array: Array, id: usize) -> Domain {
    if let Array::Variable = array { model.variables[id].domain } else { Domain::Bool }
}

/// Whether the text can read it by its name, as it cannot one part of a record or a queue.
fn is_named(variable: &crate::model::Variable) -> bool {
    variable.is_declared() && variable.part.is_none()
}

pub struct Author<'a> {
    pub rng: &'a mut Rng,
    pub model: &'a Model,
    /// The names in scope.
    pub names: Vec<usize>,
    pub sorts: [SortId; 3],
    pub reads_variables: bool,
    pub tells_apart: bool,
    pub pasts: usize,
}

impl Author<'_> {
    fn term(&mut self, domain: Domain) -> Term {
        let fitting: Vec<usize> =
            self.names.iter().copied().filter(|&name| domain.ty().sort() == Some(self.sorts[name])).collect();
        let ((low, high), name) = (self.model.bounds(domain), self.rng.choice(fitting));
        match (domain, name) {
            (Domain::MaybeProc(_), _) if self.rng.usize(..3) == 0 => Term::Fixed(NONE),
            (Domain::Proc(_) | Domain::MaybeProc(_), Some(name)) if self.tells_apart && self.rng.usize(..4) == 0 => {
                Term::Next(name, self.sorts[name])
            }
            (Domain::Proc(_) | Domain::MaybeProc(_), Some(name)) => Term::Name(name),
            _ => Term::Fixed(self.rng.i64(low..=high)),
        }
    }

    fn atom(&mut self) -> Formula {
        if self.tells_apart && self.rng.usize(..8) == 0 {
            return Formula::IsFirst(self.names[0]);
        }
        loop {
            let array = [Array::Output, Array::Input, Array::Mover, Array::Variable, Array::Variable]
                [self.rng.usize(..if self.reads_variables { 5 } else { 3 })];
            let Some((id, axes)) = self.rng.choice(axes(self.model, array).into_iter().enumerate()) else { continue };
            if !matches!(array, Array::Variable) || is_named(&self.model.variables[id]) {
                let indices = axes.into_iter().map(|axis| self.term(axis)).collect();
                return Formula::Is(array, id, indices, self.term(value_domain(self.model, array, id)));
            }
        }
    }

    /// That a variable which starts with a constant still has it.
    pub fn true_at_first(&mut self) -> Option<Formula> {
        let constants = self.model.setup.iter().filter_map(|setup| {
            let Setup::Variable(id, Fill::Each { value, .. }) = setup else { return None };
            let value = match &value.kind {
                ExprKind::Bool(value) => i64::from(*value),
                ExprKind::Number(value) => value.to_i64()?,
                ExprKind::Value(value) => *value,
                _ => return None,
            };
            (self.reads_variables && is_named(&self.model.variables[*id])).then_some((*id, value))
        });
        let (id, value) = self.rng.choice(constants.collect::<Vec<_>>())?;
        let indices = self.model.variables[id].axes.iter().map(|&axis| self.term(axis)).collect();
        Some(Formula::Is(Array::Variable, id, indices, Term::Fixed(value)))
    }

    pub fn formula(&mut self, depth: usize) -> Formula {
        let may_quantify = !self.names.contains(&2);
        let choice = if self.names.is_empty() { 0 } else { self.rng.usize(..8) };
        let below = |author: &mut Self| Box::new(author.formula(depth.saturating_sub(1)));
        match choice {
            0 if may_quantify => {
                self.names.push(2);
                let body = self.formula(depth);
                self.names.pop();
                Formula::Exists(self.sorts[2], body.into())
            }
            _ if depth == 0 => self.atom(),
            1 => Formula::Not(below(self)),
            2 | 3 => Formula::And(below(self), below(self)),
            4 => Formula::Implies(below(self), below(self)),
            5 if self.pasts < 2 => {
                self.pasts += 1;
                Formula::Past(self.pasts, self.sorts[2], below(self))
            }
            _ => self.atom(),
        }
    }
}

impl Term {
    fn text(self, model: &Model, domain: Domain) -> String {
        match self {
            Term::Name(name) => NAMES[name].to_owned(),
            Term::Next(name, _) => format!("next({})", NAMES[name]),
            Term::Fixed(value) => match domain.ty().sort().filter(|_| value != NONE) {
                Some(sort) => format!("{}({})", model.sorts.name(sort), value + 1),
                None => model.show(domain.ty(), value),
            },
        }
    }

    fn value(self, model: &Model, names: Names) -> i64 {
        match self {
            Term::Name(name) => names[name],
            Term::Next(name, sort) => (names[name] + 1) % model.sorts.size(sort) as i64,
            Term::Fixed(value) => value,
        }
    }
}

fn element_text(model: &Model, array: Array, id: usize, indices: &[String]) -> String {
    let indexed = |name: &str, indices: &[String]| match indices {
        [] => name.to_owned(),
        _ => format!("{name}[{}]", indices.join(", ")),
    };
    match array {
        Array::Input => indexed(&model.inputs[id].name, indices),
        Array::Output => indexed(&model.outputs[id].name, indices),
        Array::Mover => format!("moves({})", indexed(&model.processes[id].name, indices)),
        Array::Variable => {
            let (name, owner) = (&model.variables[id].name, model.variables[id].owner.map(|id| &model.processes[id]));
            let Some(owner) = owner else { return indexed(name, indices) };
            let (instance, rest) = indices.split_at(owner.own.iter().count());
            format!("{}.{}", indexed(&owner.name, instance), indexed(name, rest))
        }
    }
}

impl Formula {
    pub fn text(&self, model: &Model) -> String {
        match self {
            &Formula::Is(array, id, ref indices, value) => {
                let indices = indices
                    .iter()
                    .zip(&axes(model, array)[id])
                    .map(|(term, &axis)| term.text(model, axis))
                    .collect::<Vec<_>>();
                let value = value.text(model, value_domain(model, array, id));
                format!("({} == {value})", element_text(model, array, id, &indices))
            }
            Formula::IsFirst(name) => format!("(id({}) <= 1)", NAMES[*name]),
            Formula::Not(inner) => format!("!{}", inner.text(model)),
            Formula::And(left, right) => format!("({} && {})", left.text(model), right.text(model)),
            Formula::Implies(left, right) => format!("({} => {})", left.text(model), right.text(model)),
            Formula::Exists(sort, body) => format!("exists(q in {}: {})", model.sorts.name(*sort), body.text(model)),
            Formula::Past(_, _, inner) => format!("past({})", inner.text(model)),
        }
    }

    pub fn holds(&self, now: &Moment, names: Names) -> bool {
        let model = now.model;
        match self {
            &Formula::Is(array, id, ref indices, value) => {
                let arrays = axes(model, array);
                let within = indices.iter().zip(&arrays[id]).fold(0, |position, (term, &axis)| {
                    position * model.elements(&[axis]) + (term.value(model, names) - model.bounds(axis).0) as usize
                });
                let position = within + arrays[..id].iter().map(|axes| model.elements(axes)).sum::<usize>();
                let found = match array {
                    Array::Variable => now.state[position],
                    Array::Input => now.input.1.contains(&(position as u32)).into(),
                    Array::Output => now.outputs.contains(&(position as u32)).into(),
                    Array::Mover => (now.input.0 as usize == position).into(),
                };
                found == value.value(model, names)
            }
            Formula::IsFirst(name) => names[*name] == 0,
            Formula::Not(inner) => !inner.holds(now, names),
            Formula::And(left, right) => left.holds(now, names) && right.holds(now, names),
            Formula::Implies(left, right) => !left.holds(now, names) || right.holds(now, names),
            Formula::Exists(sort, body) => {
                (0..model.sorts.size(*sort) as i64).any(|q| body.holds(now, [names[0], names[1], q]))
            }
            Formula::Past(number, ..) => now.memory.contains(&(*number, names[2])),
        }
    }

    /// Adds what the next step's `past`s need.
    pub fn remember(&self, now: &Moment, [i, j]: [i64; 2], memory: &mut Memory) {
        match self {
            Formula::Is(..) | Formula::IsFirst(_) => {}
            Formula::Not(inner) | Formula::Exists(_, inner) => inner.remember(now, [i, j], memory),
            Formula::And(left, right) | Formula::Implies(left, right) => {
                [left, right].iter().for_each(|side| side.remember(now, [i, j], memory));
            }
            Formula::Past(number, sort, inner) => {
                let true_for = (0..now.model.sorts.size(*sort) as i64).filter(|&q| inner.holds(now, [i, j, q]));
                memory.extend(true_for.map(|q| (*number, q)));
                inner.remember(now, [i, j], memory);
            }
        }
    }
}

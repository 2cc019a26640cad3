//! Between worlds and abstract states: what is kept of a population from one step to the next.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::evaluate::{Evaluator, Focus, Writes};
use super::region::{Bounds, PARAMETER, Region};
use super::shape::{Measure, Shape};
use super::value::{GroupId, Number, Value, Who};
use super::world::{Eval, Interrupt, World};
use crate::base::{Linear, Symbol};
use crate::budget::Budget;
use crate::model::{NONE, Type};

pub type Cells = Rc<[i64]>;

/// Which populations are kept in different abstract states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// None, if they agree on the shared variables and on the processes that are pointed to.
    Merged,
    /// Also those that differ in which local states may be occupied.
    Occupied,
    /// Also those that differ in a count, up to this cutoff. From 2 on, also those that differ in a comparison.
    Counted(i64),
}

/// The finite part of a state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Control {
    /// A pointer is a position among the `singles`, and a wide number is 0.
    pub shared: Vec<i64>,
    pub pins: Vec<usize>,
    /// The processes that a pin or a shared variable holds.
    pub singles: Vec<Cells>,
}

/// What tells states with one [`Control`] apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bucket {
    /// Each class that is there, by its dimension, and its count up to the cutoff.
    pub counts: Vec<(Symbol, i64)>,
    pub signs: Vec<i64>,
}

pub struct Summary {
    pub control: Control,
    pub bucket: Bucket,
    pub region: Region,
}

/// Dimensions are K, then the shared cells, then the ids of the pins, then one count for each class of processes with equal cells.
pub struct Abstraction<'a> {
    pub shape: &'a Shape<'a>,
    pub focus: &'a Focus,
    pub precision: Precision,
    /// Each measure, with a pin for each of its subjects.
    measures: Vec<(&'a Measure<'a>, Vec<usize>)>,
    classes: std::cell::RefCell<(Vec<Cells>, FxHashMap<Cells, Symbol>)>,
}

/// The world after the writes of a step.
pub fn apply(world: &mut World, writes: Writes) {
    world.forget_step();
    writes.shared.into_iter().for_each(|(slot, value)| world.globals[slot] = value);
    writes.own.into_iter().for_each(|((group, slot), code)| Rc::make_mut(&mut world.groups[group].cells)[slot] = code);
}

impl<'a> Abstraction<'a> {
    pub fn new(shape: &'a Shape, focus: &'a Focus, precision: Precision) -> Abstraction<'a> {
        let pins = focus.witness_pins();
        let pairs = || pins.clone().flat_map(|a| pins.clone().filter(move |&b| a != b).map(move |b| vec![a, b]));
        let instances = |measure: &'a Measure| {
            let tuples: Vec<Vec<usize>> = match measure.subjects.len() {
                0 => vec![Vec::new()],
                1 => pins.clone().map(|pin| vec![pin]).collect(),
                _ => pairs().collect(),
            };
            tuples.into_iter().map(move |tuple| (measure, tuple))
        };
        let measures = shape.measures.iter().flat_map(instances).collect();
        Abstraction { shape, focus, precision, measures, classes: Default::default() }
    }

    /// The pins whose ids are kept from step to step, each with its dimension.
    fn kept_ids(&self) -> impl Iterator<Item = (usize, Symbol)> {
        let first = self.shape.shared.len() + 1;
        self.focus
            .witness_pins()
            .filter(|_| self.shape.named_ids.is_some())
            .map(move |pin| (pin, (first + pin) as Symbol))
    }

    pub fn first_class(&self) -> Symbol {
        (self.shape.shared.len() + 1 + self.focus.witness_pins().end) as Symbol
    }

    fn class(&self, cells: &Cells) -> Symbol {
        let (classes, dimensions) = &mut *self.classes.borrow_mut();
        *dimensions.entry(cells.clone()).or_insert_with(|| {
            classes.push(cells.clone());
            self.first_class() + classes.len() as Symbol - 1
        })
    }

    pub fn cells_of(&self, class: Symbol) -> Cells {
        self.classes.borrow().0[(class - self.first_class()) as usize].clone()
    }

    /// The difference of the sides of each measure, where the world settles it without cases.
    fn measures(&self, world: &mut World, budget: &mut Budget) -> Eval<Vec<Option<Linear>>> {
        let mut evaluator = Evaluator::new(self.shape, self.focus, world, budget);
        let difference = |(measure, pins): &(&Measure, Vec<usize>)| {
            for (&subject, &pin) in measure.subjects.iter().zip(pins) {
                evaluator.locals[subject] = Value::Process(Who::Single(evaluator.world.pins[pin]));
            }
            match measure.sides.map(|side| evaluator.number(side)) {
                [Ok(left), Ok(right)] => Ok(left.minus(&right).exact().cloned()),
                [Err(limit @ Interrupt::Limit(_)), _] | [_, Err(limit @ Interrupt::Limit(_))] => Err(limit),
                _ => Ok(None),
            }
        };
        self.measures.iter().map(difference).collect()
    }

    fn control(&self, world: &World) -> (Control, Vec<GroupId>) {
        let mut held: Vec<GroupId> = Vec::new();
        let mut position = |group| {
            held.iter().position(|&earlier| earlier == group).unwrap_or_else(|| {
                held.push(group);
                held.len() - 1
            })
        };
        let pins = world.pins.iter().map(|&group| position(group)).collect();
        let shared = world.globals.iter().zip(&self.shape.shared).map(|(value, &variable)| match value {
            Value::Process(who) => who.group().map_or(NONE, |group| position(group) as i64),
            _ if self.shape.storage[variable].wide => 0,
            _ => value.as_i64().expect("shared cells are exact"),
        });
        let shared = shared.collect();
        (Control { shared, pins, singles: held.iter().map(|&group| world.groups[group].cells.clone()).collect() }, held)
    }

    pub fn summarise(&self, world: &mut World, budget: &mut Budget) -> Eval<Summary> {
        let measures = self.measures(world, budget)?;
        self.summarise_with(world, measures, budget)
    }

    /// For a world that is one real state. A comparison whose value it leaves open gets no bounds.
    pub fn summarise_real(&self, world: &mut World, budget: &mut Budget) -> Eval<Summary> {
        let settled = |form: Option<Linear>| form.filter(|form| form.as_constant().is_some());
        let measures = self.measures(world, budget)?.into_iter().map(settled).collect();
        self.summarise_with(world, measures, budget)
    }

    fn summarise_with(&self, world: &mut World, measures: Vec<Option<Linear>>, budget: &mut Budget) -> Eval<Summary> {
        let (control, held) = self.control(world);
        let mut counts: BTreeMap<Symbol, Linear> = BTreeMap::new();
        for group in (0..world.groups.len()).filter(|group| !held.contains(group)) {
            let size = world.groups[group].size.clone();
            if world.may_be_inhabited(&size) {
                let count = counts.entry(self.class(&world.groups[group].cells)).or_default();
                *count = &*count + &size;
            } else {
                world.assume(&-&size, true)?;
            }
        }
        let mut bucket = Bucket::default();
        for (&class, count) in &counts {
            bucket.counts.extend(match self.precision {
                Precision::Merged => None,
                Precision::Occupied => Some((class, 0)),
                Precision::Counted(cutoff) => Some((class, world.clamped(count, (0, cutoff))?)).filter(|it| it.1 > 0),
            });
        }
        for (form, (_, pins)) in measures.iter().zip(&self.measures) {
            if !pins.is_empty() || matches!(self.precision, Precision::Counted(2..)) {
                bucket.signs.push(form.as_ref().map_or(Ok(0), |form| world.clamped(form, (-1, 1)))?);
            }
        }
        let mut forms = vec![(PARAMETER, world.parameter.clone())];
        for (slot, value) in
            world.globals.iter().enumerate().filter(|it| self.shape.storage[self.shape.shared[it.0]].wide)
        {
            forms.push((slot as Symbol + 1, value.clone().into_number().low.expect("shared cells are exact")));
        }
        for (pin, dimension) in self.kept_ids() {
            let group = world.pins[pin];
            forms.push((dimension, Evaluator::new(self.shape, self.focus, world, budget).id_of_single(group)?));
        }
        for (class, count) in counts {
            if world.may_be_inhabited(&count) {
                forms.push((class, count));
            }
        }
        budget.spend(4 * (forms.len() as u64 + 4).pow(3))?;
        let bound = |form: Option<Linear>| {
            form.map_or(Bounds::ANY, |it| Bounds::of(&it, world.space.is_whole(&it), &mut world.space))
        };
        let measures = measures.into_iter().map(bound).collect();
        Ok(Summary { control, bucket, region: Region::of(&forms, measures, &mut world.space) })
    }

    /// All populations of an abstract state. The singles are its first groups.
    pub fn world(&self, state: &Summary, budget: &mut Budget) -> Eval<World> {
        let (control, mut world) = (&state.control, World::default());
        let mut forms = state.region.enter(&mut world.space).ok_or(Interrupt::Impossible)?;
        world.parameter = forms[&PARAMETER].clone();
        world.pins = control.pins.clone();
        control.singles.iter().for_each(|cells| _ = world.add_group(None, cells.clone()));
        for (class, count) in forms.split_off(&self.first_class()) {
            world.assume(&count, true)?;
            world.add_group(Some(count), self.cells_of(class));
        }
        world.total = world.groups.iter().fold(Linear::default(), |total, group| &total + &group.size);
        let shared = self.shape.shared.iter().zip(&control.shared).zip(1..).map(|((&variable, &code), dimension)| {
            let ty = self.shape.model.variables[variable].domain.ty();
            if self.shape.problem.is_process(ty) {
                Value::Process(if code == NONE { Who::Nobody } else { Who::Single(code as GroupId) })
            } else if ty == Type::Number {
                Value::Number(forms.remove(&dimension).map_or(code.into(), Number::integer))
            } else {
                Value::Finite(Some(code))
            }
        });
        world.globals = shared.collect();
        for (pin, dimension) in self.kept_ids() {
            let group = world.pins[pin];
            let id = Evaluator::new(self.shape, self.focus, &mut world, budget).id_of_single(group)?;
            world.equate(&id, &forms[&dimension])?;
        }
        self.assume_types(&mut world, budget)?;
        for (measure, bounds) in self.measures(&mut world, budget)?.into_iter().zip(&state.region.measures) {
            if measure.is_some_and(|measure| !bounds.impose(&measure, &mut world.space)) {
                return Err(Interrupt::Impossible);
            }
        }
        Ok(world)
    }

    /// Every write is checked against its type, so a wide number lies within it.
    fn assume_types(&self, world: &mut World, budget: &mut Budget) -> Eval<()> {
        for (slot, &id) in self.shape.shared.iter().enumerate().filter(|it| self.shape.storage[*it.1].wide) {
            let (variable, value) = (&self.shape.model.variables[id], world.globals[slot].clone().into_number());
            match Evaluator::new(self.shape, self.focus, world, budget).range(variable.domain, variable.span) {
                Ok(range) => {
                    let facts = [value.minus(&range).high, range.minus(&value).high];
                    facts.iter().flatten().try_for_each(|fact| world.assume(fact, true))?;
                }
                Err(limit @ Interrupt::Limit(_)) => return Err(limit),
                Err(_) => {}
            }
        }
        Ok(())
    }
}

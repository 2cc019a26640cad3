//! One step of a model as gates, whose latches are the bits of its packed state.

use super::builder::{Builder, Made, no_gates};
use super::draws::not_by_fair_coins;
use super::movers::{flat_inputs, named_inputs};
use super::runs::Runs;
use super::values::Value;
use super::words::{Word, are_equal, decode, is_below};
use crate::budget::Budget;
use crate::gates::{Aig, Gates, Index, Lit, Pin, Start};
use crate::ir::Machine;
use crate::limits::Limit;
use crate::lower::{Field, Program};
use crate::model::{Binder, Domain, ExprKind, Fill, Over, VariableId};
use crate::number::Rational;

/// A range with more values than this is read as a binary number.
const MOST_DECODED: i64 = 64;

/// What the coins of the gates keep of the model's draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coins {
    /// Which outcomes are possible.
    Support,
    /// Their probabilities too, with all starts as likely. Not every model has such gates.
    Fair,
}

#[derive(Clone)]
pub struct Synthesized {
    /// They are synchronous: their inputs say who moves.
    pub gates: Gates,
    /// True in a step that raises a run-time error. Nothing else about such a step means anything.
    pub error: Lit,
    /// For each mover, whether it moves.
    pub moves: Vec<Lit>,
    /// Under `schedule any`, for each mover.
    pub enabled: Vec<Lit>,
}

/// How the inputs of the gates say who moves.
#[derive(Clone, Copy, PartialEq)]
enum Mover {
    Numbered,
    /// A renaming then only permutes the inputs.
    Named,
}

fn is_one_hot(aig: &mut Aig, lits: &[Lit]) -> Lit {
    let (mut any, mut several) = (Lit::FALSE, Lit::FALSE);
    for &lit in lits {
        let is_second = aig.and(any, lit);
        (any, several) = (aig.or(any, lit), aig.or(several, is_second));
    }
    aig.and(any, !several)
}

fn places(field: &Field) -> std::ops::Range<usize> {
    let first = (64 * field.word + field.shift) as usize;
    first..first + field.mask.count_ones() as usize
}

impl Builder<'_> {
    /// A variable's latches are named as one vector, element after element, as the search for an order expects.
    fn add_latches(&mut self) {
        let layout = &self.program.layout;
        for (slot, field) in layout.fields.iter().enumerate() {
            let (id, places) = (layout.variable(slot), places(field));
            let variable = &self.model.variables[id];
            let owner = variable.owner.map(|owner| format!("{}.", self.model.processes[owner].name));
            let (stem, first) =
                (owner.unwrap_or_default() + &variable.name, (slot - layout.slots.first(id)) * places.len());
            while self.netlist.latches.len() < places.start {
                self.netlist.add_latch(String::new(), None);
            }
            for bit in first..first + places.len() {
                self.netlist.add_latch(format!("{stem}[{bit}]"), None);
            }
            let on_axes = layout.slots.families()[id].axes.iter().zip(layout.slots.locate(slot as u32).1);
            let indices = on_axes.map(|(axis, at)| Index { at, extent: layout.slots.extent(axis), sort: axis.sort() });
            self.netlist.indices.resize(self.netlist.latches.len(), indices.collect());
        }
        // The last word may hold only variables that have one value.
        while self.netlist.latches.len().div_ceil(64).max(1) < layout.words {
            self.netlist.add_latch(String::new(), None);
        }
    }

    fn latches(&self, slot: usize) -> Vec<Lit> {
        places(&self.program.layout.fields[slot]).map(|place| self.netlist.latches[place].lit).collect()
    }

    fn stored(&mut self, slot: usize) -> Value {
        let domain = self.model.variables[self.program.layout.variable(slot)].domain;
        let ((low, high), bits) = (self.model.bounds(domain), self.latches(slot));
        match domain {
            Domain::Bool => bits[0].into(),
            Domain::Range(..) if high - low >= MOST_DECODED => Word { bits, low, high }.into(),
            _ => Value::of_cases((low..).map(Rational::from).zip(decode(self.aig(), &bits, (high - low + 1) as usize))),
        }
    }

    fn encoded(&mut self, slot: usize, value: &Value) -> Made<Vec<Lit>> {
        let field = &self.program.layout.fields[slot];
        Ok(self.word(value)?.above(self.aig(), field.low, places(field).len()))
    }

    /// If the variable starts with any value of its type, or as a shuffle of those, gives when its latches hold one.
    /// It then needs no coins.
    fn starts_freely(&mut self, id: VariableId, fill: &Fill) -> Made<Option<Lit>> {
        let (variable, slots) = (&self.model.variables[id], &self.program.layout.slots);
        let (low, high) = self.model.bounds(variable.domain);
        let row = match fill {
            Fill::Each { value, .. } => match &value.kind {
                ExprKind::Flip(chance) => matches!(&chance.kind, ExprKind::Number(it) if *it == Rational::new(1, 2)),
                ExprKind::Draw(binders, None) if binders.filter.is_none() => {
                    matches!(binders.binders[..], [Binder { over: Over::Domain(it), .. }] if it == variable.domain)
                }
                _ => false,
            }
            .then_some(1),
            Fill::Shuffle(_) => {
                let row = self.model.elements(&variable.axes[variable.axes.len() - 1..]);
                ((low, high) == (1, row as i64)).then_some(row)
            }
        };
        let (Some(row), mut conditions) = (row, Vec::new()) else { return Ok(None) };
        for slot in slots.first(id)..slots.first(id + 1) {
            self.spend(row)?;
            let bits = self.latches(slot);
            conditions.push(is_below(self.aig(), &bits, high - low + 1));
            for other in slot - (slot - slots.first(id)) % row..slot {
                let others = self.latches(other);
                conditions.push(!are_equal(self.aig(), &bits, &others));
            }
        }
        Ok(Some(self.aig().all(conditions)))
    }

    /// The state is that of the latches, before and after.
    fn start(&mut self) -> Made<Start> {
        let (stored, sources, mut conditions) = (self.state.clone(), self.netlist.inputs.len(), Vec::new());
        self.set_up(|this, id, fill| Ok(this.starts_freely(id, fill)?.map(|it| conditions.push(it)).is_some()))?;
        if self.coins == Some(Coins::Fair) && self.netlist.inputs.len() > sources {
            return Err(not_by_fair_coins());
        }
        if !self.take_errors().is_empty()
            && Runs::new(self.program, &mut self.budget)?.start_may_fail(&mut self.budget)?
        {
            return Err(no_gates("an initial value raises a run-time error"));
        }
        let (mut known, mut unknown) = (vec![0; self.program.layout.words], Vec::new());
        for (slot, (value, stored)) in std::mem::replace(&mut self.state, stored.clone()).iter().zip(stored).enumerate()
        {
            let field = &self.program.layout.fields[slot];
            if let Value::Known(value) = value {
                field.set(&mut known, value.to_i64().expect("it is within its type"));
                continue;
            }
            unknown.extend(places(field));
            if *value != stored {
                let (bits, latches) = (self.encoded(slot, value)?, self.latches(slot));
                conditions.push(are_equal(self.aig(), &bits, &latches));
            }
        }
        self.netlist.start_condition = self.aig().all(conditions);
        Ok(Start { states: vec![(known, Rational::ONE)], unknown })
    }

    fn synthesize(&mut self, mover: Mover) -> Made<Synthesized> {
        let own = self.program.alphabet();
        let is_named = mover == Mover::Named && !own.movers.is_empty();
        let alphabet = own.synchronous(if is_named { named_inputs(own) } else { flat_inputs(own) });
        let mut inputs: Vec<Lit> =
            alphabet.inputs.all().map(|signal| self.netlist.add_input(alphabet.inputs.name(signal))).collect();
        let bits = inputs.split_off(own.inputs.len());
        let is_letter = if is_named { is_one_hot(self.aig(), &bits) } else { Lit::TRUE };
        let moves = if is_named { bits } else { decode(self.aig(), &bits, own.mover_count()) };
        self.add_latches();
        for slot in 0..self.state.len() {
            self.spend(4)?;
            self.state[slot] = self.stored(slot);
        }
        let (start, step) = (self.start()?, self.step(inputs, &moves)?);
        for (slot, (is_assigned, value)) in step.assigned.iter().enumerate() {
            self.spend(1)?;
            for (place, bit) in places(&self.program.layout.fields[slot]).zip(self.encoded(slot, value)?) {
                let kept = self.netlist.latches[place].lit;
                self.netlist.latches[place].next = self.aig().mux(*is_assigned, bit, kept);
            }
        }
        let (error, allowed) = (self.aig().any(step.errors), self.and(step.allowed, is_letter));
        self.spend(self.netlist.aig.gates.len() / 2)?;

        // The step comes first, so that it has the same gates under every claim, and an engine can share its states.
        let mut netlist = std::mem::take(&mut self.netlist);
        netlist.constraint = allowed;
        let first = netlist.latches.iter().map(|latch| latch.next).chain([allowed, netlist.start_condition]);
        let roots = [first.collect(), step.emitted, moves, step.enabled, vec![error]];
        netlist.outputs = roots.iter().flatten().map(|&lit| Pin { name: String::new(), lit }).collect();
        let mut netlist = netlist.with_fixed(&[], &[]);
        let mut settled = std::mem::take(&mut netlist.outputs).into_iter().map(|pin| pin.lit);
        let [_, emitted, moves, enabled, error] = roots.map(|old| Vec::from_iter(settled.by_ref().take(old.len())));
        netlist.outputs =
            own.outputs.all().zip(emitted).map(|(at, lit)| Pin { name: own.outputs.name(at), lit }).collect();
        let gates = Gates { netlist, alphabet, start, bad: Vec::new(), chance: Vec::new() };
        Ok(Synthesized { gates, error: error[0], moves, enabled })
    }
}

fn synthesize_with(program: &Program, coins: Coins, mover: Mover, budget: &mut Budget) -> Result<Synthesized, Limit> {
    let mut builder = Builder::new(program, Some(coins), budget.clone());
    let synthesized = builder.synthesize(mover);
    *budget = builder.budget;
    synthesized
}

/// Of a model that reports no amount for a measure. They have its [`flat_inputs`].
pub fn synthesize(program: &Program, coins: Coins, budget: &mut Budget) -> Result<Synthesized, Limit> {
    synthesize_with(program, coins, Mover::Numbered, budget)
}

/// As [`synthesize`], with the inputs of its [`NamedMovers`](super::NamedMovers).
pub fn synthesize_for_renamings(program: &Program, coins: Coins, budget: &mut Budget) -> Result<Synthesized, Limit> {
    synthesize_with(program, coins, Mover::Named, budget)
}

//! A circuit's step as decision diagrams.

use std::cell::Cell;

use super::clusters::{CLUSTER_NODES, cluster};
use super::diagram::{Bdd, Diagrams, Substitution, Variable};
use crate::budget::Budget;
use crate::gates::{Gate, Gates, Lit, Netlist, Start};
use crate::limits::Limit;

/// What a variable stands for, with its number among the netlist's inputs or latches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input(usize),
    /// An input that chance sets.
    Coin(usize),
    State(usize),
    /// The latch after the step.
    Next(usize),
}

/// The part of a circuit that can affect some literals or its constraint.
///
/// A set of states reads only the variables of the state. A guard, or set of steps, also reads inputs and coins.
pub struct Encoding {
    pub diagrams: Diagrams,
    pub start: Bdd,
    /// The steps that meet the constraint. No others are taken.
    pub allowed: Bdd,
    /// As a [`Diagrams::set`].
    pub coins: Bdd,
    pub inputs_and_coins: Bdd,
    pub(super) netlist: Netlist,
    pub(super) roles: Vec<Role>,
    /// Their conjunction gives each next variable its value.
    pub(super) updates: Vec<Bdd>,
    pub(super) to_next: Substitution,
    pub(super) to_state: Substitution,
    /// The inputs that the question is about, so that tying them is no help.
    pub(super) essential: Vec<usize>,
    /// Whether a relation may fit in one diagram.
    pub(super) may_join_all: Cell<bool>,
    /// For each gate that is an input or a latch of the cone.
    variable_of_gate: Vec<Option<Variable>>,
}

impl Encoding {
    pub(super) fn unencoded(gates: &Gates, order: &[usize], budget: Budget) -> Result<Encoding, Limit> {
        let netlist = gates.netlist.clone();
        let (mut roles, mut blocks, mut variable_of_gate) =
            (Vec::new(), Vec::new(), vec![None; netlist.aig.gates.len()]);
        for &gate in order {
            let first = roles.len() as Variable;
            match netlist.aig.gates[gate] {
                Gate::Input(input) if !gates.is_chance(input) => roles.push(Role::Input(input)),
                Gate::Input(coin) => roles.push(Role::Coin(coin)),
                Gate::Latch(latch) => roles.extend([Role::State(latch), Role::Next(latch)]),
                Gate::False | Gate::And(..) | Gate::Forward(_) => unreachable!("an order has only inputs and latches"),
            }
            variable_of_gate[gate] = Some(first);
            blocks.push(roles.len() as Variable - first);
        }
        let diagrams = Diagrams::new(blocks, budget);
        let with_role =
            |wanted: fn(&Role) -> bool| (0..).zip(&roles).filter(move |(_, role)| wanted(role)).map(|(v, _)| v);
        let states = with_role(|role| matches!(role, Role::State(_)));
        let inputs = &gates.alphabet.inputs;
        let essential = inputs.all().filter(|&signal| !inputs.processes_of(signal).is_empty()).map(|s| s as usize);
        Ok(Encoding {
            start: diagrams.constant(false),
            allowed: diagrams.constant(false),
            coins: diagrams.set(with_role(|role| matches!(role, Role::Coin(_))))?,
            inputs_and_coins: diagrams.set(with_role(|role| matches!(role, Role::Input(_) | Role::Coin(_))))?,
            updates: Vec::new(),
            to_next: diagrams.renaming(states.clone().map(|state| (state, state + 1)))?,
            to_state: diagrams.renaming(states.map(|state| (state + 1, state)))?,
            essential: essential.collect(),
            may_join_all: true.into(),
            diagrams,
            netlist,
            roles,
            variable_of_gate,
        })
    }

    pub(super) fn encode(&mut self, start: &Start) -> Result<(), Limit> {
        let diagrams = &self.diagrams;
        let latches: Vec<(usize, Variable)> = self.latches().collect();
        let nexts = latches.iter().map(|&(latch, _)| self.netlist.latches[latch].next);
        let mut functions = self.functions(&nexts.chain([self.netlist.constraint]).collect::<Vec<_>>())?;
        let allowed = functions.pop().expect("the constraint is last");
        let mut updates = Vec::new();
        for (function, &(_, variable)) in functions.into_iter().zip(&latches).rev() {
            updates.push(!diagrams.xor(&diagrams.variable(variable + 1)?, &function)?);
        }
        let updates = cluster(diagrams, updates, &vec![false; self.roles.len()], CLUSTER_NODES)?;

        let mut is_known = vec![true; self.netlist.latches.len()];
        start.unknown.iter().for_each(|&latch| is_known[latch] = false);
        let mut starts = diagrams.constant(false);
        for (state, _) in &start.states {
            let known = latches.iter().filter(|&&(latch, _)| is_known[latch]);
            let bits = known.map(|&(latch, variable)| (variable, state[latch / 64] >> (latch % 64) & 1 == 1));
            starts = diagrams.or(&starts, &diagrams.cube(bits)?)?;
        }
        let condition = self.function(self.netlist.start_condition)?;
        let starts = diagrams.and_exists(&starts, &condition, &self.inputs_and_coins)?;
        (self.start, self.allowed, self.updates) = (starts, allowed, updates);
        Ok(())
    }

    /// What each variable stands for.
    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    /// The latches of the cone, each with its variable. The one after that is its next value.
    pub fn latches(&self) -> impl Iterator<Item = (usize, Variable)> {
        self.roles.iter().zip(0..).filter_map(|(role, variable)| match role {
            Role::State(latch) => Some((*latch, variable)),
            Role::Input(_) | Role::Coin(_) | Role::Next(_) => None,
        })
    }

    /// The variable of an input or a latch, if it is in the cone.
    pub fn variable(&self, source: Lit) -> Option<Variable> {
        self.variable_of_gate[source.gate()]
    }

    /// The steps in which each literal is true. They must read nothing outside the cone.
    pub fn functions(&self, lits: &[Lit]) -> Result<Vec<Bdd>, Limit> {
        self.functions_in(&self.netlist, lits)
    }

    /// As [`Encoding::functions`], of a netlist that has the same inputs and latches.
    pub fn functions_in(&self, netlist: &Netlist, lits: &[Lit]) -> Result<Vec<Bdd>, Limit> {
        let (diagrams, gates) = (&self.diagrams, &netlist.aig.gates);
        diagrams.spend(gates.len() as u64 / 8)?;
        let needed = netlist.reached(lits.iter().copied(), false);
        let needed = || (0..gates.len()).filter(|&gate| needed[gate]);
        // A gate's diagram is dropped after its last use.
        let mut uses = vec![0u32; gates.len()];
        lits.iter().for_each(|lit| uses[lit.gate()] += 1);
        for gate in needed() {
            if let Gate::And(a, b) = gates[gate] {
                [a, b].iter().for_each(|operand| uses[operand.gate()] += 1);
            }
        }
        let mut values: Vec<Option<Bdd>> = vec![None; gates.len()];
        let mut read = |values: &mut [Option<Bdd>], lit: Lit| {
            let value = values[lit.gate()].as_ref().expect("it comes earlier").inverted_if(lit.is_inverted());
            uses[lit.gate()] -= 1;
            values[lit.gate()].take_if(|_| uses[lit.gate()] == 0);
            value
        };
        for gate in needed() {
            values[gate] = Some(match gates[gate] {
                Gate::False => diagrams.constant(false),
                Gate::Input(_) | Gate::Latch(_) => {
                    diagrams.variable(self.variable_of_gate[gate].expect("in the cone"))?
                }
                Gate::And(a, b) => diagrams.and(&read(&mut values, a), &read(&mut values, b))?,
                Gate::Forward(_) => unreachable!("the netlist is settled"),
            });
        }
        Ok(lits.iter().map(|&lit| read(&mut values, lit)).collect())
    }

    pub fn function(&self, lit: Lit) -> Result<Bdd, Limit> {
        Ok(self.functions(&[lit])?.remove(0))
    }
}

//! Orders the engines that find the waits and the rates.

use std::sync::atomic::Ordering::Relaxed;

use crate::audit::stall::Attempt;
use crate::audit::{Arbiter, Rates, Tie, Waits, explicit};
use crate::budget::Budget;
use crate::circuit::{Circuit, Tossing};
use crate::diagnostic::Diagnostic;
use crate::ir::{Machine, Monitored};
use crate::limits::{Limit, Limits};
use crate::lower::Specification;
use crate::model::Model;
use crate::query::Engine;
use crate::query::search::MUCH_WORK;
use crate::symbolic;

/// A circuit with more ports goes to the decision diagrams at once.
const MOST_PORTS_TO_LIST_FIRST: usize = 8;
/// Listing so many branches takes about as long as finding an order for the diagrams.
const FEW_BRANCHES: usize = 1 << 14;
/// As long as [`MUCH_WORK`] on diagrams.
const MANY_BRANCHES: usize = 1 << 23;
/// The search for a tie only explains the answers, so all its attempts together get some seconds.
const TIES_WORK: u64 = 1 << 27;
/// For the search for an order in which to toss a circuit's coins.
const ORDER_WORK: u64 = 1 << 26;

#[derive(Clone, Copy)]
enum Turn<'a> {
    Explicit { branches: usize },
    Symbolic { circuit: &'a Circuit, work: u64 },
}

pub struct Engines<'a> {
    pub arbiter: &'a Arbiter<'a>,
    /// As it was loaded.
    pub circuit: Option<&'a Circuit>,
    /// A specification whose assumptions the arbiter's machine keeps to.
    pub assumed: Option<&'a Model>,
    pub choice: Engine,
    pub limits: &'a Limits,
}

impl<'a> Engines<'a> {
    /// The arbiter's gates, unless its states have to be listed.
    fn for_diagrams(&self) -> Option<&'a Circuit> {
        self.arbiter.circuit.filter(|_| self.choice != Engine::Explicit)
    }

    fn turns(&self) -> Vec<Turn<'a>> {
        let Some(circuit) = self.for_diagrams() else { return vec![Turn::Explicit { branches: usize::MAX }] };
        let last = Turn::Symbolic { circuit, work: u64::MAX };
        if self.choice == Engine::Symbolic {
            return vec![last];
        }
        let is_narrow = self.arbiter.ports.len() <= MOST_PORTS_TO_LIST_FIRST
            && circuit.gates().netlist.inputs.len() <= 2 * MOST_PORTS_TO_LIST_FIRST;
        let later = [Turn::Symbolic { circuit, work: MUCH_WORK }, Turn::Explicit { branches: MANY_BRANCHES }, last];
        is_narrow.then_some(Turn::Explicit { branches: FEW_BRANCHES }).into_iter().chain(later).collect()
    }

    /// Side by side, so that under a time limit neither keeps the other from its answer.
    pub fn rates_and_waits(&self) -> Result<(Rates, Waits), Diagnostic> {
        let (rates, waits) = rayon::join(|| self.rates(), || self.waits());
        let (mut waits, mut rates) = (waits?, rates?);
        // Either may have used up the memory, so each gets it alone. The watcher has not yet seen that it is free.
        if matches!(rates.unsolved, Some(Limit::Memory(_))) {
            let forget_memory = || self.limits.progress.out_of_memory.store(false, Relaxed);
            forget_memory();
            if waits.first_limit().is_some() {
                let crowded = std::mem::replace(&mut waits, self.waits()?);
                waits.fill(crowded);
                forget_memory();
            }
            let again = self.rates()?;
            rates = if again.solved >= rates.solved { again } else { rates };
            forget_memory();
        }
        Ok((rates, waits))
    }

    /// A circuit's own order has word after word, which costs 2^W where two words are compared.
    fn rates(&self) -> Result<Rates, Diagnostic> {
        let rates = Rates::new(self.arbiter, &Tossing::default(), self.limits)?;
        let Some(circuit) = self.arbiter.circuit.filter(|_| rates.unsolved.iter().any(Tossing::is_cause_of)) else {
            return Ok(rates);
        };
        let budget = Budget::new("the search for an order", ORDER_WORK, self.limits);
        let order = symbolic::order_of_sources(circuit.gates(), &self.arbiter.ports, budget).unwrap_or_default();
        let again = Rates::new(self.arbiter, &Tossing::beginning_with(order), self.limits)?;
        Ok(if again.solved >= rates.solved { again } else { rates })
    }

    fn waits(&self) -> Result<Waits, Diagnostic> {
        let mut waits = Waits::undecided(self.arbiter.ports.len(), &Limit::Branches);
        let mut diagrams_are_spent = false;
        for turn in self.turns() {
            match turn {
                Turn::Explicit { branches } => waits.fill(explicit::waits(self.arbiter, &[], branches, self.limits)?),
                Turn::Symbolic { .. } if diagrams_are_spent => {}
                Turn::Symbolic { circuit, work } => {
                    let budget = Budget::new("the symbolic search", work, self.limits);
                    let found = symbolic::audit(circuit.gates(), &self.arbiter.ports, budget);
                    diagrams_are_spent = !matches!(found.first_limit(), Some(Limit::Work(_)));
                    waits.fill(found);
                }
            }
            if waits.first_limit().is_none() || self.limits.check().is_err() {
                break;
            }
        }
        Ok(waits)
    }

    /// Finds the waits with some inputs tied. A circuit is read again as `--tie` would have it, since a tie also holds
    /// during the reset.
    pub fn attempts(&self) -> impl FnMut(&[Tie]) -> Result<Attempt, Diagnostic> {
        let mut budget = Budget::new("the search for a tie", TIES_WORK, self.limits);
        move |ties| {
            let Some(circuit) = self.circuit else {
                return Ok(Attempt::new(self.arbiter, &explicit::waits(self.arbiter, ties, usize::MAX, self.limits)?));
            };
            let flags = ties.iter().map(|tie| format!("{}='{}", tie.name, u8::from(tie.level)));
            let Ok(tied) = circuit.rewired(|wiring| wiring.tie.extend(flags), self.limits) else {
                return Ok(Attempt::default());
            };
            let assuming = self
                .assumed
                .map(|model| Monitored::new(&tied as &dyn Machine, Specification::new(model.clone(), tied.alphabet())));
            let machine = assuming.as_ref().map_or(&tied as &dyn Machine, |assuming| assuming);
            let arbiter = Arbiter { machine, circuit: None, ports: self.arbiter.ports.clone(), symmetries: Vec::new() };
            if self.for_diagrams().is_none() {
                return Ok(Attempt::new(&arbiter, &explicit::waits(&arbiter, &[], usize::MAX, self.limits)?));
            }
            let gates = match self.assumed {
                Some(model) => symbolic::assuming(tied.gates(), model, &mut budget),
                None => Ok(tied.gates().clone()),
            };
            let waits = gates.and_then(|gates| symbolic::bounds_of_waits(&gates, &arbiter.ports, &mut budget));
            Ok(waits.map(|waits| Attempt::new(&arbiter, &waits)).unwrap_or_default())
        }
    }
}

//! Orders the engines that find the waits.

use crate::audit::stall::Attempt;
use crate::audit::{Arbiter, Tie, Waits, explicit};
use crate::budget::Budget;
use crate::circuit::Circuit;
use crate::diagnostic::Diagnostic;
use crate::ir::{Machine, Monitored};
use crate::limits::{Limit, Limits};
use crate::lower::Specification;
use crate::model::Model;
use crate::query::Engine;
use crate::symbolic;

/// A circuit with more ports goes to the decision diagrams at once.
const MOST_PORTS_TO_LIST_FIRST: usize = 8;
/// Listing so many branches takes about as long as finding an order for the diagrams.
const FEW_BRANCHES: usize = 1 << 15;
/// After some minutes of work on diagrams, a list gets a turn of like size. Then the diagrams go on without a bound.
const MUCH_WORK: u64 = 1 << 30;
const MANY_BRANCHES: usize = 1 << 23;

#[derive(Clone, Copy)]
enum Turn<'a> {
    Explicit { branches: usize },
    Symbolic { circuit: &'a Circuit, work: u64 },
}

#[derive(Clone, Copy)]
pub struct Engines<'a> {
    pub arbiter: &'a Arbiter<'a>,
    pub circuit: Option<&'a Circuit>,
    /// A specification whose assumptions the arbiter's machine keeps to.
    pub assumed: Option<&'a Model>,
    pub choice: Engine,
    pub limits: &'a Limits,
}

impl<'a> Engines<'a> {
    fn turns(&self) -> Vec<Turn<'a>> {
        match (self.circuit, self.choice) {
            (None, _) | (_, Engine::Explicit) => vec![Turn::Explicit { branches: usize::MAX }],
            (Some(circuit), Engine::Symbolic) => vec![Turn::Symbolic { circuit, work: u64::MAX }],
            (Some(circuit), Engine::Auto) => {
                let is_narrow = self.arbiter.ports.len() <= MOST_PORTS_TO_LIST_FIRST;
                let later = [
                    Turn::Symbolic { circuit, work: MUCH_WORK },
                    Turn::Explicit { branches: MANY_BRANCHES },
                    Turn::Symbolic { circuit, work: u64::MAX },
                ];
                is_narrow.then_some(Turn::Explicit { branches: FEW_BRANCHES }).into_iter().chain(later).collect()
            }
        }
    }

    fn symbolic(&self, circuit: &Circuit, work: u64) -> Waits {
        let (ports, mut budget) = (&self.arbiter.ports, Budget::new("the symbolic search", work, self.limits));
        match self.assumed.map(|model| symbolic::assuming(circuit.gates(), model, &mut budget)) {
            None => symbolic::audit(circuit.gates(), ports, budget),
            Some(Ok(gates)) => symbolic::audit(&gates, ports, budget),
            Some(Err(limit)) => Waits::undecided(ports.len(), &limit),
        }
    }

    fn waits_with(&self, ties: &[Tie], turns: Vec<Turn>) -> Result<Waits, Diagnostic> {
        let mut waits = Waits::undecided(self.arbiter.ports.len(), &Limit::Branches);
        let mut diagrams_are_spent = false;
        for turn in turns {
            match turn {
                Turn::Explicit { branches } => waits.fill(explicit::waits(self.arbiter, ties, branches, self.limits)?),
                Turn::Symbolic { .. } if diagrams_are_spent => {}
                Turn::Symbolic { circuit, work } => {
                    let found = self.symbolic(circuit, work);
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

    pub fn waits(&self) -> Result<Waits, Diagnostic> {
        self.waits_with(&[], self.turns())
    }

    /// A circuit is read again as `--tie` would have it, since a tie also holds during the reset.
    pub fn attempt(&self, ties: &[Tie]) -> Result<Attempt, Diagnostic> {
        let Some(circuit) = self.circuit else {
            return Ok(Attempt::new(self.arbiter, &self.waits_with(ties, self.turns())?));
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
        Ok(Attempt::new(&arbiter, &Engines { arbiter: &arbiter, circuit: Some(&tied), ..*self }.waits()?))
    }
}

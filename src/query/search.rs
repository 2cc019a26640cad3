//! Orders the engines that check a claim about a circuit.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use super::Engine;
use crate::budget::Budget;
use crate::circuit::Gates;
use crate::limits::{Limit, Limits, Stop};
use crate::symbolic::Checker;
use crate::verify::{self, Examined, Finding, Observer, Verdict};

/// A state can have a branch for each value of its inputs, so with more the decision diagrams go first.
const MOST_INPUTS_TO_LIST_FIRST: usize = 8;
const FEW_STATES: usize = 1 << 10;
/// After some minutes of work on diagrams, a list gets a turn of like size. Then the diagrams go on without a bound.
pub const MUCH_WORK: u64 = 1 << 30;
const MANY_STATES: usize = 1 << 22;
const WARNING_WORK: u64 = 1 << 23;

/// Checks a claim with an engine, or else by listing states, within these limits.
pub type Check<'c> = &'c dyn Fn(Option<verify::Engine>, &Limits) -> Result<Finding, Stop>;

pub struct Engines<'c> {
    gates: &'c Gates,
    choice: Engine,
    /// It keeps its states from claim to claim.
    checker: RefCell<Checker<'c>>,
    limits: &'c Limits,
}

impl<'c> Engines<'c> {
    pub fn new(gates: &'c Gates, choice: Engine, limits: &'c Limits) -> Engines<'c> {
        Engines { gates, choice, checker: Checker::new(gates).into(), limits }
    }

    fn is_narrow(&self) -> bool {
        self.gates.netlist.inputs.len() <= MOST_INPUTS_TO_LIST_FIRST
    }

    /// With this much work for all its calls together.
    fn symbolic(&self, work: u64) -> impl Fn(&Observer, usize) -> Result<Examined, Stop> {
        let budget = RefCell::new(Budget::new("the symbolic search", work, self.limits));
        move |observer, _| {
            let examined = self.checker.borrow_mut().examine(observer, &mut budget.borrow_mut());
            // After a limit the memory is free again, though the watcher has not seen that yet.
            self.limits.progress.out_of_memory.store(false, Relaxed);
            examined
        }
    }

    /// Asks a question that decides no verdict. If it gets no engine, it lists states within a bound of its own.
    pub fn for_a_warning<T>(&self, ask: impl FnOnce(Option<verify::Engine>) -> T) -> T {
        let lists = self.choice == Engine::Explicit || self.is_narrow();
        if lists { ask(None) } else { ask(Some(&self.symbolic(WARNING_WORK))) }
    }

    fn on_diagrams(&self, check: Check, work: u64) -> Result<Finding, Stop> {
        let finding = check(Some(&self.symbolic(work)), self.limits)?;
        Ok(Finding { method: "decision diagrams".to_owned(), states: self.checker.borrow().states(), ..finding })
    }

    /// None unless it is as good as without the bound: a run that is found early need not be a shortest one.
    fn on_list(&self, check: Check, states: usize) -> Result<Option<Finding>, Stop> {
        let limits = self.limits.clone().with_max_states(Some(states));
        let is_final =
            |it: &Finding| it.states < limits.max_states as u64 && !matches!(it.verdict, Verdict::Undecided(_));
        Ok(Some(check(None, &limits)?).filter(is_final))
    }

    pub fn check(&self, check: Check) -> Result<Finding, Stop> {
        match self.choice {
            Engine::Explicit => return check(None, self.limits),
            Engine::Symbolic => return self.on_diagrams(check, u64::MAX),
            Engine::Auto => {}
        }
        if self.is_narrow()
            && let Some(finding) = self.on_list(check, FEW_STATES)?
        {
            return Ok(finding);
        }
        let finding = self.on_diagrams(check, MUCH_WORK)?;
        let Verdict::Undecided(limit) = &finding.verdict else { return Ok(finding) };
        match self.on_list(check, MANY_STATES)? {
            Some(listed) => Ok(listed),
            None if matches!(limit, Limit::Work(_)) => self.on_diagrams(check, u64::MAX),
            None => Ok(finding),
        }
    }
}

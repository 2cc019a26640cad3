//! Encodes a step in several orders, each with a bound on work, and keeps the smallest.

use super::arrays::orders_by_arrays;
use super::candidates::candidates;
use super::encoding::{Encoding, Role};
use super::order::Cone;
use crate::budget::Budget;
use crate::gates::{Gates, Lit};
use crate::limits::Limit;

/// The first attempt at an order may take this much work for each gate, and each later round six times as much.
const TRIAL_WORK_A_GATE: u64 = 512;
const MIN_TRIAL_WORK: u64 = 1 << 18;
const TRIAL_ROUNDS: usize = 3;
/// An order is taken without trying others if the step has at most this many nodes for each variable.
const GOOD_NODES_A_VARIABLE: usize = 64;
const PASSABLE_NODES_A_VARIABLE: usize = 1 << 10;

/// After a limit it can be run again, and goes on with the next order.
pub struct Trials {
    orders: Vec<Vec<usize>>,
    /// So many of the first come from a model's text. The best of them is taken unless it is poor.
    trusted: usize,
    tried: usize,
    allowance: u64,
    /// Towards the next trial.
    paid: u64,
    best: Option<(usize, Encoding)>,
    /// If no order will do, the first, which is sifted as the diagrams grow.
    sifted: Option<Encoding>,
}

impl Trials {
    /// For the part of the gates that can affect the roots or the constraint. Every gate must come after those that it
    /// reads.
    pub fn new(gates: &Gates, roots: &[Lit], budget: &mut Budget) -> Result<Trials, Limit> {
        let roots = [roots, &[gates.constraint(), gates.netlist.start_condition]].concat();
        let cone = Cone::new(&gates.netlist, &roots);
        let allowance = MIN_TRIAL_WORK.max(TRIAL_WORK_A_GATE * cone.size() as u64);
        let mut orders = orders_by_arrays(gates, &cone, budget)?;
        let trusted = orders.len();
        orders.extend(candidates(gates, &cone, budget)?);
        Ok(Trials { orders, trusted, tried: 0, allowance, paid: 0, best: None, sifted: None })
    }

    /// Says whether the order is plainly good.
    fn try_next(&mut self, gates: &Gates, budget: &mut Budget) -> Result<bool, Limit> {
        budget.require(1)?;
        // A trial cannot pause, so a long one is paid for first. Another engine may answer meanwhile.
        if self.tried >= self.orders.len() {
            let due = self.allowance.saturating_sub(self.paid);
            self.paid += due.min(budget.left());
            budget.spend(due)?;
        }
        let order = &self.orders[self.tried % self.orders.len()];
        let mut encoding =
            Encoding::unencoded(gates, order, Budget::new("the search for an order", self.allowance, &budget.limits))?;
        let encoded = encoding.encode(&gates.start);
        budget.charge(encoding.diagrams.work().saturating_sub(self.paid));
        self.paid = self.paid.saturating_sub(encoding.diagrams.work());
        match encoded {
            Ok(()) => {}
            Err(Limit::Work(_) | Limit::Memory(_)) => return Ok(false),
            Err(limit) => return Err(encoding.explain(limit)),
        }
        let size = encoding.updates.iter().map(|part| encoding.diagrams.size(part)).sum();
        self.allowance = self.allowance.min(2 * encoding.diagrams.work());
        if self.best.as_ref().is_none_or(|(least, _)| size < *least) {
            self.best = Some((size, encoding));
        }
        Ok(size <= GOOD_NODES_A_VARIABLE * order.len())
    }

    /// The gates are those that it was made for. The system has a copy of the budget.
    pub fn run(&mut self, gates: &Gates, budget: &mut Budget) -> Result<Encoding, Limit> {
        while self.tried < TRIAL_ROUNDS * self.orders.len() {
            let is_good = self.try_next(gates, budget)?;
            self.tried += 1;
            let ends_trusted = self.tried % self.orders.len() == self.trusted;
            let passable = if ends_trusted { PASSABLE_NODES_A_VARIABLE * self.orders[0].len() } else { 0 };
            let ends_round = self.tried.is_multiple_of(self.orders.len());
            if let Some((_, encoding)) = self.best.take_if(|(size, _)| is_good || ends_round || *size < passable) {
                encoding.diagrams.replace_budget(budget.clone());
                return Ok(encoding);
            }
            self.allowance *= if ends_round { 6 } else { 1 };
        }
        let mut encoding = match self.sifted.take() {
            Some(encoding) => encoding,
            None => {
                let encoding = Encoding::unencoded(gates, &self.orders[0], budget.clone())?;
                encoding.diagrams.sifting_eagerly(true);
                encoding
            }
        };
        encoding.diagrams.replace_budget(budget.clone());
        let encoded = encoding.encode(&gates.start);
        *budget = encoding.diagrams.budget();
        if let Err(limit) = encoded {
            return Err(self.sifted.insert(encoding).explain(limit));
        }
        encoding.diagrams.sifting_eagerly(false);
        Ok(encoding)
    }

    pub fn bytes(&self) -> usize {
        self.best
            .iter()
            .map(|(_, encoding)| encoding)
            .chain(&self.sifted)
            .map(|encoding| encoding.diagrams.bytes())
            .sum()
    }
}

impl Encoding {
    /// In one go.
    pub fn new(gates: &Gates, roots: &[Lit], mut budget: Budget) -> Result<Encoding, Limit> {
        Trials::new(gates, roots, &mut budget)?.run(gates, &mut budget)
    }
}

/// The inputs and the latches that affect the roots, in an order that keeps the diagrams of one step small.
pub fn order_of_sources(gates: &Gates, roots: &[Lit], budget: Budget) -> Result<Vec<Lit>, Limit> {
    let encoding = Encoding::new(gates, roots, budget)?;
    let source = |(variable, _)| match encoding.roles()[variable as usize] {
        Role::Input(pin) | Role::Coin(pin) => Some(gates.netlist.inputs[pin].lit),
        Role::State(latch) => Some(gates.netlist.latches[latch].lit),
        Role::Next(_) => None,
    };
    Ok(encoding.diagrams.widths().into_iter().filter_map(source).collect())
}

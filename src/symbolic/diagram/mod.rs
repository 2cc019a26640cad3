//! Binary decision diagrams whose work is counted, whose memory is bounded, and whose order improves as they grow.

mod apply;
mod inspect;
mod memo;
mod sift;
mod store;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use oxidd_core::function::Function as _;
use oxidd_core::{LevelView, Manager as _, ManagerRef as _};

use self::apply::{Applied, Apply, FIRST_SUBSTITUTION, Interrupt};
use self::memo::Memo;
use self::store::{Edge, Function, ManagerRef, Store, not};
use crate::budget::Budget;
use crate::limits::Limit;

/// Of a node, with its share of the unique table while that grows.
const NODE_BYTES: usize = 48;
/// The store reserves addresses for all of them at once.
const MAX_NODES: usize = 1 << 26;
const MAX_MEMO_SLOTS: usize = 1 << 22;
/// Garbage is left alone below this many nodes, since collecting it empties the memo.
const FIRST_COLLECTION: usize = 1 << 21;
/// Eager sifting begins at this many live nodes.
const FIRST_SIFTING: usize = 1 << 12;
/// Sifting may cost this much for each live node. Unless it is eager, it waits until other work has cost as much.
const SIFTING_WORK_A_NODE: u64 = 512;

/// Variables are numbered from 0, in their first order.
pub type Variable = u32;

/// A Boolean function. Equal functions of one [`Diagrams`] are equal values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bdd(Function);

impl std::ops::Not for &Bdd {
    type Output = Bdd;

    fn not(self) -> Bdd {
        self.0.with_manager_shared(|manager, edge| Bdd(Function::from_edge_ref(manager, edge.with_tag(!edge.tag()))))
    }
}

impl std::ops::Not for Bdd {
    type Output = Bdd;

    fn not(self) -> Bdd {
        !&self
    }
}

impl Bdd {
    fn constant(&self) -> Option<bool> {
        self.0.with_manager_shared(|manager, edge| manager.get_node(edge).is_any_terminal().then(|| !edge.tag()))
    }

    pub fn is_false(&self) -> bool {
        self.constant() == Some(false)
    }

    pub fn is_true(&self) -> bool {
        self.constant() == Some(true)
    }

    pub fn inverted_if(&self, invert: bool) -> Bdd {
        if invert { !self } else { self.clone() }
    }
}

/// Functions to put in place of some variables, all at once.
pub struct Substitution {
    operation: u32,
    images: Vec<Option<Bdd>>,
}

struct Ledger {
    budget: Budget,
    work: u64,
    /// Garbage included.
    nodes: usize,
    collect_at: usize,
    /// While sifting is eager, the live nodes at which it is due.
    sift_at: Option<usize>,
    /// How many times longer it waits, after it has gained little.
    patience: u64,
    work_at_sifting: u64,
    substitutions: u32,
}

/// After an operation fails for lack of work or of memory, others may still be tried.
pub struct Diagrams {
    manager: ManagerRef,
    /// The first variable and the length of each run of variables that stay together.
    blocks: Vec<(Variable, u32)>,
    variables: u32,
    max_nodes: usize,
    ledger: RefCell<Ledger>,
}

impl Diagrams {
    /// The variables come in blocks of these lengths, which reordering does not part.
    pub fn new(block_lengths: impl IntoIterator<Item = u32>, budget: Budget) -> Diagrams {
        let (mut blocks, mut variables) = (Vec::new(), 0);
        for length in block_lengths {
            blocks.push((variables, length));
            variables += length;
        }
        let memory = budget.limits.max_memory;
        let max_nodes = (memory / 2 / NODE_BYTES).min(MAX_NODES);
        // The spare room is for sifting, and keeps OxiDD's own collector, which no count of work governs, asleep.
        let manager = store::new_manager(max_nodes + max_nodes / 4 + (1 << 16));
        manager.with_manager_exclusive(|manager| {
            manager.add_vars(variables);
            let mut memo = Store::new(manager).memo().lock().expect("no operation panics");
            let affordable = (memory / 8 / Memo::<Edge>::SLOT_BYTES).max(1);
            memo.max_slots = MAX_MEMO_SLOTS.min(1 << affordable.ilog2());
        });
        let ledger = Ledger {
            budget,
            work: 0,
            nodes: 0,
            collect_at: FIRST_COLLECTION.min(max_nodes),
            sift_at: None,
            patience: 1,
            work_at_sifting: 0,
            substitutions: 0,
        };
        Diagrams { manager, blocks, variables, max_nodes, ledger: RefCell::new(ledger) }
    }

    /// Gives back what is left of the old one.
    pub fn replace_budget(&self, budget: Budget) -> Budget {
        std::mem::replace(&mut self.ledger.borrow_mut().budget, budget)
    }

    pub fn budget(&self) -> Budget {
        self.ledger.borrow().budget.clone()
    }

    /// `None` if the task takes more than this much work, or more memory than there is.
    pub fn attempt<T>(&self, work: u64, task: impl FnOnce() -> Result<T, Limit>) -> Result<Option<T>, Limit> {
        let mut whole = self.budget();
        let result = whole.attempt(work, |share| {
            self.replace_budget(share.clone());
            let result = task();
            *share = self.budget();
            result
        });
        self.replace_budget(whole);
        if let Err(Limit::Memory(_)) = result { Ok(None) } else { result }
    }

    /// All that was done so far.
    pub fn work(&self) -> u64 {
        self.ledger.borrow().work
    }

    pub fn spend(&self, work: u64) -> Result<(), Limit> {
        let mut ledger = self.ledger.borrow_mut();
        ledger.work += work;
        ledger.budget.spend(work)
    }

    /// For a table beside the diagrams, which take up to three quarters of the memory.
    pub fn check_memory(&self, bytes: usize) -> Result<(), Limit> {
        self.ledger.borrow().budget.limits.check_memory(4 * bytes)
    }

    /// From the top, each variable and how many nodes it has, garbage included.
    pub fn widths(&self) -> Vec<(Variable, usize)> {
        self.manager.with_manager_shared(|manager| {
            (0..self.variables).map(|level| (manager.level_to_var(level), manager.level(level).len())).collect()
        })
    }

    fn collect(&self, ledger: &mut Ledger) {
        ledger.nodes = self.manager.with_manager_exclusive(|manager| {
            manager.gc();
            manager.num_inner_nodes()
        });
    }

    fn sift(&self, ledger: &mut Ledger) -> Result<(), Limit> {
        let (before, room) = (ledger.nodes, self.max_nodes + self.max_nodes / 8);
        let max_work = before as u64 * SIFTING_WORK_A_NODE;
        let sifted = self
            .manager
            .with_manager_exclusive(|manager| sift::sift(manager, &self.blocks, max_work, room, &mut ledger.budget));
        self.collect(ledger);
        ledger.work += sifted?;
        ledger.work_at_sifting = ledger.work;
        ledger.sift_at = ledger.sift_at.map(|_| FIRST_SIFTING.max(2 * ledger.nodes));
        ledger.patience = if 2 * ledger.nodes < before { 1 } else { 4 * ledger.patience.min(1 << 16) };
        Ok(())
    }

    /// For diagrams whose order is known to be bad: sifts whenever they have doubled.
    pub fn sifting_eagerly(&self, is_eager: bool) {
        let ledger = &mut *self.ledger.borrow_mut();
        (ledger.sift_at, ledger.patience) = (is_eager.then_some(FIRST_SIFTING), 1);
        ledger.collect_at = if is_eager { FIRST_SIFTING } else { FIRST_COLLECTION.max(ledger.collect_at) };
        ledger.collect_at = ledger.collect_at.min(self.max_nodes);
    }

    fn run(&self, operation: impl for<'id> Fn(&mut Apply<'_, 'id>) -> Applied<'id>) -> Result<Bdd, Limit> {
        Ok(self.run_within(usize::MAX, operation)?.expect("no operation makes that many nodes"))
    }

    /// An operation that runs out of room starts again, after a collection, with more. `None` if it would make more
    /// than `max_made` nodes.
    fn run_within(
        &self,
        max_made: usize,
        operation: impl for<'id> Fn(&mut Apply<'_, 'id>) -> Applied<'id>,
    ) -> Result<Option<Bdd>, Limit> {
        let ledger = &mut *self.ledger.borrow_mut();
        let mut has_collected = false;
        loop {
            let room = ledger.collect_at.saturating_sub(ledger.nodes).min(max_made);
            let (outcome, made, steps, unpaid) = self.manager.with_manager_exclusive(|manager| {
                let store = Store::new(manager);
                let memo = &mut *store.memo().lock().expect("no operation panics");
                let mut apply = Apply { store, memo, budget: &mut ledger.budget, room, steps: 0 };
                let outcome = operation(&mut apply).map(|edge| Bdd(store.keep(edge)));
                (outcome, room - apply.room, apply.steps, apply.unpaid())
            });
            ledger.nodes += made;
            ledger.work += steps + 1;
            match outcome {
                Ok(result) => return ledger.budget.spend(unpaid + 1).map(|()| Some(result)),
                Err(Interrupt::Limit(limit)) => return Err(*limit),
                Err(Interrupt::Crowded) if made == max_made => return Ok(None),
                Err(Interrupt::Crowded) if has_collected && ledger.collect_at == self.max_nodes => {
                    return Err(self.full(ledger));
                }
                Err(Interrupt::Crowded) => {}
            }
            self.collect(ledger);
            let cost = ledger.nodes as u64 * SIFTING_WORK_A_NODE;
            let is_due = match ledger.sift_at {
                Some(nodes) => ledger.nodes > nodes || has_collected,
                None => ledger.work - ledger.work_at_sifting > cost * ledger.patience,
            };
            if is_due && ledger.budget.left() > cost {
                self.sift(ledger)?;
            }
            // With next to no room, collections would be all that happens.
            if ledger.nodes > self.max_nodes - self.max_nodes / 8 {
                return Err(self.full(ledger));
            }
            ledger.collect_at = (3 * ledger.nodes + 2 * made).max(ledger.collect_at).min(self.max_nodes);
            has_collected = true;
        }
    }

    fn full(&self, ledger: &Ledger) -> Limit {
        match self.max_nodes {
            MAX_NODES => Limit::Other(format!("the decision diagrams need more than {MAX_NODES} nodes")),
            _ => Limit::Memory(ledger.budget.limits.max_memory),
        }
    }

    fn read<T>(&self, reader: impl for<'id> FnOnce(Store<'_, 'id>) -> T) -> T {
        self.manager.with_manager_exclusive(|manager| reader(Store::new(manager)))
    }

    pub fn constant(&self, value: bool) -> Bdd {
        self.read(|store| Bdd(store.keep(if value { store.yes } else { store.no })))
    }

    pub fn variable(&self, variable: Variable) -> Result<Bdd, Limit> {
        self.cube([(variable, true)])
    }

    /// True where these variables, which differ, have these values.
    pub fn cube(&self, values: impl IntoIterator<Item = (Variable, bool)>) -> Result<Bdd, Limit> {
        let values: Vec<(Variable, bool)> = values.into_iter().collect();
        self.run(|apply| {
            let Store { yes, no, .. } = apply.store;
            let mut levels: Vec<_> =
                values.iter().map(|&(variable, value)| (apply.store.level_of_variable(variable), value)).collect();
            levels.sort_unstable();
            levels.into_iter().rev().try_fold(yes, |below, (level, value)| {
                if value { apply.decide(level, no, below) } else { apply.decide(level, below, no) }
            })
        })
    }

    /// Variables in the form in which they are quantified.
    pub fn set(&self, variables: impl IntoIterator<Item = Variable>) -> Result<Bdd, Limit> {
        self.cube(variables.into_iter().map(|variable| (variable, true)))
    }

    pub fn and(&self, f: &Bdd, g: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.and(apply.store.edge(&f.0), apply.store.edge(&g.0)))
    }

    pub fn and_not(&self, f: &Bdd, g: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.and(apply.store.edge(&f.0), not(apply.store.edge(&g.0))))
    }

    pub fn or(&self, f: &Bdd, g: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.and(not(apply.store.edge(&f.0)), not(apply.store.edge(&g.0))).map(not))
    }

    pub fn xor(&self, f: &Bdd, g: &Bdd) -> Result<Bdd, Limit> {
        self.ite(f, &!g, g)
    }

    pub fn ite(&self, test: &Bdd, then: &Bdd, otherwise: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| {
            apply.ite(apply.store.edge(&test.0), apply.store.edge(&then.0), apply.store.edge(&otherwise.0))
        })
    }

    /// `variables` is a [`Diagrams::set`].
    pub fn and_exists(&self, f: &Bdd, g: &Bdd, variables: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| {
            apply.and_exists(apply.store.edge(&f.0), apply.store.edge(&g.0), apply.store.edge(&variables.0))
        })
    }

    /// As [`Diagrams::and_exists`], but `None` if that takes more than `max_made` new nodes.
    pub fn try_and_exists(&self, f: &Bdd, g: &Bdd, variables: &Bdd, max_made: usize) -> Result<Option<Bdd>, Limit> {
        self.run_within(max_made, |apply| {
            apply.and_exists(apply.store.edge(&f.0), apply.store.edge(&g.0), apply.store.edge(&variables.0))
        })
    }

    pub fn exists(&self, f: &Bdd, variables: &Bdd) -> Result<Bdd, Limit> {
        self.and_exists(f, f, variables)
    }

    pub fn forall(&self, f: &Bdd, variables: &Bdd) -> Result<Bdd, Limit> {
        Ok(!self.exists(&!f, variables)?)
    }

    pub fn intersects(&self, f: &Bdd, g: &Bdd) -> Result<bool, Limit> {
        Ok(!self.and(f, g)?.is_false())
    }

    /// A function that is `f` wherever `care` holds, and is usually smaller.
    pub fn simplify(&self, f: &Bdd, care: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.simplify(apply.store.edge(&f.0), apply.store.edge(&care.0)))
    }

    pub fn substitution(&self, pairs: impl IntoIterator<Item = (Variable, Bdd)>) -> Substitution {
        let mut images = vec![None; self.variables as usize];
        pairs.into_iter().for_each(|(variable, image)| images[variable as usize] = Some(image));
        let mut ledger = self.ledger.borrow_mut();
        ledger.substitutions += 1;
        Substitution { operation: FIRST_SUBSTITUTION + ledger.substitutions, images }
    }

    /// The substitution of the second variable of each pair for the first.
    pub fn renaming(&self, pairs: impl IntoIterator<Item = (Variable, Variable)>) -> Result<Substitution, Limit> {
        let images = pairs.into_iter().map(|(from, to)| Ok((from, self.variable(to)?)));
        Ok(self.substitution(images.collect::<Result<Vec<_>, Limit>>()?))
    }

    pub fn substitute(&self, f: &Bdd, substitution: &Substitution) -> Result<Bdd, Limit> {
        self.run(|apply| {
            let store = apply.store;
            let image = |variable: Variable| substitution.images[variable as usize].as_ref().map(|f| store.edge(&f.0));
            apply.substitute(store.edge(&f.0), substitution.operation, &image)
        })
    }
}

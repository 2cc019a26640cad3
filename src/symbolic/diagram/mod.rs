//! Binary decision diagrams whose work is counted, whose memory is bounded, and whose order improves as they grow.

mod apply;
mod inspect;
mod memo;
mod roots;
mod sift;
mod store;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use self::apply::{Applied, Apply};
use self::memo::Memo;
pub use self::roots::Bdd;
use self::roots::Roots;
use self::sift::Sifter;
use self::store::{NO, Store, YES, not};
use crate::budget::Budget;
use crate::limits::Limit;

/// Of a node, with its share of the unique tables and of the places that are kept free.
const NODE_BYTES: usize = 32;
const MAX_NODES: usize = 1 << 28;
const MAX_MEMO_SLOTS: usize = 1 << 22;
/// Garbage is left alone below this many nodes, since the memo may bring it back to life.
const FIRST_COLLECTION: usize = 1 << 21;
/// Eager sifting begins at this many live nodes.
const FIRST_SIFTING: usize = 1 << 12;
/// Sifting may cost this much for each live node. Unless it is eager, it waits until other work has cost as much.
const SIFTING_WORK_A_NODE: u64 = 512;

/// Variables are numbered from 0, in their first order.
pub type Variable = u32;

/// Functions to put in place of some variables, all at once.
pub struct Substitution {
    number: u32,
    images: Vec<Option<Bdd>>,
}

struct Tables {
    store: Store,
    memo: Memo,
    roots: Roots,
    budget: Budget,
    work: u64,
    collect_at: usize,
    /// The nodes that interrupted operations have made since the last collection. They will need as many again.
    unfinished: usize,
    /// While sifting is eager, the live nodes at which it is due.
    sift_at: Option<usize>,
    /// How many times longer it waits, after it has gained little.
    patience: u64,
    work_at_sifting: u64,
    substitutions: u32,
}

impl Tables {
    fn collect(&mut self) {
        let live = self.store.collect(self.roots.edges());
        self.memo.keep_only(&live);
    }
}

/// After an operation fails for lack of work or of memory, others may still be tried. With a new budget, the same one
/// finds in the memo what it had done. Dropping this frees every node, whichever diagrams are still held.
pub struct Diagrams {
    /// The first variable and the length of each run of variables that stay together.
    blocks: Vec<(Variable, u32)>,
    variables: u32,
    max_nodes: usize,
    tables: RefCell<Tables>,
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
        let memo_slots = MAX_MEMO_SLOTS.min(1 << (memory / 8 / Memo::SLOT_BYTES).max(1).ilog2());
        let max_nodes = (memory.saturating_sub(memo_slots * Memo::SLOT_BYTES) / NODE_BYTES).min(MAX_NODES);
        let tables = Tables {
            store: Store::new(variables),
            memo: Memo::new(memo_slots),
            roots: Roots::default(),
            budget,
            work: 0,
            unfinished: 0,
            collect_at: FIRST_COLLECTION.min(max_nodes),
            sift_at: None,
            patience: 1,
            work_at_sifting: 0,
            substitutions: 0,
        };
        Diagrams { blocks, variables, max_nodes, tables: RefCell::new(tables) }
    }

    /// Gives back what is left of the old one.
    pub fn replace_budget(&self, budget: Budget) -> Budget {
        std::mem::replace(&mut self.tables.borrow_mut().budget, budget)
    }

    pub fn budget(&self) -> Budget {
        self.tables.borrow().budget.clone()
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
        self.tables.borrow().work
    }

    pub fn spend(&self, work: u64) -> Result<(), Limit> {
        let mut tables = self.tables.borrow_mut();
        tables.work += work;
        tables.budget.spend(work)
    }

    /// The memory that it holds now.
    pub fn bytes(&self) -> usize {
        let tables = self.tables.borrow();
        tables.store.bytes() + tables.memo.bytes()
    }

    /// For a table beside the diagrams.
    pub fn check_memory(&self, bytes: usize) -> Result<(), Limit> {
        self.tables.borrow().budget.limits.check_memory(bytes)
    }

    /// From the top, each variable and how many nodes it has, garbage included.
    pub fn widths(&self) -> Vec<(Variable, usize)> {
        self.read(|store| (0..self.variables).map(|level| (store.variable_at(level), store.width(level))).collect())
    }

    /// Follows a collection. What it gains before a limit stops it is kept, and counts as a whole sifting.
    fn sift(&self, tables: &mut Tables) -> Result<(), Limit> {
        let before = tables.store.len();
        let references = tables.store.count_references(tables.roots.edges());
        let mut sifter = Sifter::new(&mut tables.store, references, &self.blocks, self.max_nodes, &mut tables.budget);
        let outcome = sifter.sift(before as u64 * SIFTING_WORK_A_NODE);
        tables.memo.keep_only(&sifter.references.survivors);
        tables.work += sifter.work;
        tables.work_at_sifting = tables.work;
        let after = tables.store.len();
        tables.sift_at = tables.sift_at.map(|_| FIRST_SIFTING.max(2 * after));
        tables.patience = if 2 * after < before { 1 } else { 4 * tables.patience.min(1 << 16) };
        outcome
    }

    /// For diagrams whose order is known to be bad: sifts whenever they have doubled.
    pub fn sifting_eagerly(&self, is_eager: bool) {
        let tables = &mut *self.tables.borrow_mut();
        (tables.sift_at, tables.patience) = (is_eager.then_some(FIRST_SIFTING), 1);
        tables.collect_at = if is_eager { FIRST_SIFTING } else { FIRST_COLLECTION.max(tables.collect_at) };
        tables.collect_at = tables.collect_at.min(self.max_nodes);
    }

    fn run(&self, operation: impl Fn(&mut Apply) -> Applied) -> Result<Bdd, Limit> {
        Ok(self.run_within(usize::MAX, operation)?.expect("no operation makes that many nodes"))
    }

    /// An operation that runs out of room starts again, after a collection, with more. `None` if it would make more
    /// than `max_made` nodes.
    fn run_within(&self, max_made: usize, operation: impl Fn(&mut Apply) -> Applied) -> Result<Option<Bdd>, Limit> {
        let tables = &mut *self.tables.borrow_mut();
        let mut has_collected = false;
        loop {
            let Tables { store, memo, budget, .. } = tables;
            let before = store.len();
            let room = tables.collect_at.min(before.saturating_add(max_made));
            let mut apply = Apply { store, memo, budget, room, steps: 0, limit: None };
            let outcome = operation(&mut apply);
            tables.work += apply.steps + 1;
            if let Ok(edge) = outcome {
                let unpaid = apply.unpaid() + 1;
                return apply.budget.spend(unpaid).map(|()| Some(tables.roots.hold(edge)));
            }
            let made = apply.store.len() - before;
            if let Some(limit) = apply.limit {
                tables.unfinished += made;
                return Err(limit);
            } else if made == max_made {
                return Ok(None);
            } else if has_collected && tables.collect_at == self.max_nodes {
                return Err(self.full(tables));
            }
            self.make_room(tables, made, has_collected)?;
            has_collected = true;
        }
    }

    /// For an operation that has run out of it after making some nodes, perhaps not for the first time.
    fn make_room(&self, tables: &mut Tables, made: usize, is_again: bool) -> Result<(), Limit> {
        tables.collect();
        let cost = tables.store.len() as u64 * SIFTING_WORK_A_NODE;
        let is_due = match tables.sift_at {
            Some(nodes) => tables.store.len() > nodes || is_again,
            None => tables.work - tables.work_at_sifting > cost * tables.patience,
        };
        let sifted = if is_due && tables.budget.left() > cost { self.sift(tables) } else { Ok(()) };
        let (live, wanted) = (tables.store.len(), made + std::mem::take(&mut tables.unfinished));
        tables.collect_at = (3 * live + 2 * wanted).max(tables.collect_at).min(self.max_nodes);
        sifted?;
        // With next to no room, collections would be all that happens.
        if live > self.max_nodes - self.max_nodes / 8 { Err(self.full(tables)) } else { Ok(()) }
    }

    fn full(&self, tables: &Tables) -> Limit {
        match self.max_nodes {
            MAX_NODES => Limit::Other(format!("the decision diagrams need more than {MAX_NODES} nodes")),
            _ => Limit::Memory(tables.budget.limits.max_memory),
        }
    }

    fn read<T>(&self, reader: impl FnOnce(&Store) -> T) -> T {
        reader(&self.tables.borrow().store)
    }

    pub fn constant(&self, value: bool) -> Bdd {
        self.tables.borrow_mut().roots.hold(if value { YES } else { NO })
    }

    pub fn variable(&self, variable: Variable) -> Result<Bdd, Limit> {
        self.cube([(variable, true)])
    }

    /// True where these variables, which differ, have these values.
    pub fn cube(&self, values: impl IntoIterator<Item = (Variable, bool)>) -> Result<Bdd, Limit> {
        let values: Vec<(Variable, bool)> = values.into_iter().collect();
        self.run(|apply| {
            let mut levels: Vec<_> =
                values.iter().map(|&(variable, value)| (apply.store.level_of_variable(variable), value)).collect();
            levels.sort_unstable();
            levels.into_iter().rev().try_fold(YES, |below, (level, value)| {
                if value { apply.decide(level, NO, below) } else { apply.decide(level, below, NO) }
            })
        })
    }

    /// Variables in the form in which they are quantified.
    pub fn set(&self, variables: impl IntoIterator<Item = Variable>) -> Result<Bdd, Limit> {
        self.cube(variables.into_iter().map(|variable| (variable, true)))
    }

    pub fn and(&self, f: &Bdd, g: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.and(f.edge, g.edge))
    }

    pub fn and_not(&self, f: &Bdd, g: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.and(f.edge, not(g.edge)))
    }

    pub fn or(&self, f: &Bdd, g: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.and(not(f.edge), not(g.edge)).map(not))
    }

    pub fn xor(&self, f: &Bdd, g: &Bdd) -> Result<Bdd, Limit> {
        self.ite(f, &!g, g)
    }

    pub fn ite(&self, test: &Bdd, then: &Bdd, otherwise: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.ite(test.edge, then.edge, otherwise.edge))
    }

    /// `variables` is a [`Diagrams::set`].
    pub fn and_exists(&self, f: &Bdd, g: &Bdd, variables: &Bdd) -> Result<Bdd, Limit> {
        self.run(|apply| apply.and_exists(f.edge, g.edge, variables.edge))
    }

    /// As [`Diagrams::and_exists`], but `None` if that takes more than `max_made` new nodes.
    pub fn try_and_exists(&self, f: &Bdd, g: &Bdd, variables: &Bdd, max_made: usize) -> Result<Option<Bdd>, Limit> {
        self.run_within(max_made, |apply| apply.and_exists(f.edge, g.edge, variables.edge))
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
        self.run(|apply| apply.simplify(f.edge, care.edge))
    }

    pub fn substitution(&self, pairs: impl IntoIterator<Item = (Variable, Bdd)>) -> Substitution {
        let mut images = vec![None; self.variables as usize];
        pairs.into_iter().for_each(|(variable, image)| images[variable as usize] = Some(image));
        let mut tables = self.tables.borrow_mut();
        tables.substitutions += 1;
        Substitution { number: tables.substitutions, images }
    }

    /// The substitution of the second variable of each pair for the first.
    pub fn renaming(&self, pairs: impl IntoIterator<Item = (Variable, Variable)>) -> Result<Substitution, Limit> {
        let images = pairs.into_iter().map(|(from, to)| Ok((from, self.variable(to)?)));
        Ok(self.substitution(images.collect::<Result<Vec<_>, Limit>>()?))
    }

    pub fn substitute(&self, f: &Bdd, substitution: &Substitution) -> Result<Bdd, Limit> {
        self.run(|apply| {
            let image = |variable: Variable| substitution.images[variable as usize].as_ref().map(|f| f.edge);
            apply.substitute(f.edge, substitution.number, &image)
        })
    }
}

//! Whether the choices of a process matter.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::mdp::Mdp;
use crate::budget::Budget;
use crate::limits::Limit;
use crate::number::Rational;

/// What a choice earns, and how likely it makes each block.
type Outlook<'r> = (&'r Rational, BTreeMap<u32, Rational>);

impl Mdp {
    /// Whether the choices of each state are bisimilar, with these rewards and these states told apart from the start.
    /// Every policy then gives the rewards and the kinds of state the same distribution. Every state has a choice.
    pub fn has_only_alike_choices(
        &self,
        rewards: &[Rational],
        kind: impl Fn(u32) -> bool,
        budget: &mut Budget,
    ) -> Result<bool, Limit> {
        let (mut blocks, mut count): (Vec<u32>, _) = (self.states().map(|state| kind(state).into()).collect(), 0);
        loop {
            let outlook = |choice: u32| -> Outlook {
                let mut next = BTreeMap::<u32, Rational>::new();
                self.branches(choice).for_each(|(to, chance)| *next.entry(blocks[to as usize]).or_default() += chance);
                (&rewards[choice as usize], next)
            };
            let (mut known, mut finer) = (FxHashMap::default(), Vec::new());
            for state in self.states() {
                budget.spend(8 + 4 * self.successors(state).len() as u64)?;
                let first = outlook(self.choices(state).start);
                // Blocks only split, so a difference stays.
                if self.choices(state).skip(1).any(|choice| outlook(choice) != first) {
                    return Ok(false);
                }
                let new = known.len() as u32;
                finer.push(*known.entry((blocks[state as usize], first)).or_insert(new));
            }
            if std::mem::replace(&mut count, known.len()) == known.len() {
                return Ok(true);
            }
            blocks = finer;
        }
    }
}

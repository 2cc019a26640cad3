//! Shows by witnesses alone that a model has no symmetry beyond that of its text.
//!
//! A witness is about a few processes. With any others in their roles it has a value too, and a symmetry keeps those.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Early;
use crate::budget::Budget;
use crate::group::{Group, Membership, Permutation, Property, Sorts};
use crate::ir::{Input, Machine};
use crate::limits::{Limit, Stop};
use crate::symmetry::probe::seen_by;
use crate::symmetry::relation::{cast_of, casting};
use crate::symmetry::{Method, Proof, Run};

const MOST_CASTS: usize = 1 << 18;

fn cannot_tell() -> Stop {
    Limit::Other("no short witness tells which renamings are symmetries".to_owned()).into()
}

/// For each way to cast the roles of a witness, a hash of its value.
struct Table {
    values: FxHashMap<Vec<usize>, u64>,
    /// For each point, the entries that have it.
    with_point: Vec<Vec<(Vec<usize>, u64)>>,
}

/// Every list of distinct points of the same sorts as these.
fn casts_like(cast: &[usize], sorts: &Sorts) -> Option<Vec<Vec<usize>>> {
    cast.iter().try_fold(vec![Vec::new()], |shorter: Vec<Vec<usize>>, &role| {
        let points = sorts.range(sorts.sort_of(role));
        let longer = |cast: &Vec<usize>| {
            Vec::from_iter(points.clone().filter(|it| !cast.contains(it)).map(|it| [&cast[..], &[it]].concat()))
        };
        (shorter.len() * points.len() <= MOST_CASTS).then(|| shorter.iter().flat_map(longer).collect())
    })
}

fn moved(cast: &[usize], permutation: &Permutation) -> Vec<usize> {
    cast.iter().map(|&point| permutation.apply(point)).collect()
}

struct Narrowing<'n, 'p> {
    early: &'n mut Early<'p>,
    known: &'n Group,
    tables: Vec<Table>,
    budget: &'n mut Budget,
}

impl Narrowing<'_, '_> {
    fn table(&mut self, run: &Run) -> Result<Table, Stop> {
        let program = self.early.programs[0];
        let (alphabet, sorts) = (program.alphabet(), program.alphabet().sorts());
        let under = |permutation: &Permutation| {
            let renaming = alphabet.renaming(permutation);
            let word: Vec<Input> = run.inputs.iter().map(|input| renaming.input(input)).collect();
            (word, run.observation.renamed(&renaming))
        };
        let own = (run.inputs.clone(), run.observation.clone());
        let roles = cast_of(sorts, |swap| under(swap) == own, &self.budget.limits)?;
        let (back, casts) = (casting(&roles, sorts).inverse(), casts_like(&roles, sorts).ok_or_else(cannot_tell)?);
        let mut table = Table { values: FxHashMap::default(), with_point: vec![Vec::new(); sorts.points()] };
        for cast in casts {
            self.budget.spend(2 * (1 + self.known.generators().len() + cast.len()) as u64)?;
            if !table.values.contains_key(&cast) {
                let (forth, points) = (casting(&cast, sorts), 0..sorts.points());
                let (word, seen) =
                    under(&Permutation::from_images(points.map(|it| forth.apply(back.apply(it)) as u32).collect()));
                let runs = self.early.starts[0].then(&word, self.budget)?;
                runs.rule_out_errors(self.budget)?;
                let value = seen_by(self.early.question.notion, runs.outputs(self.budget)?).remove(&seen);
                let (value, mut orbit) = (FxBuildHasher.hash_one(value), vec![cast.clone()]);
                while let Some(cast) = orbit.pop() {
                    if table.values.insert(cast.clone(), value).is_none() {
                        orbit.extend(self.known.generators().iter().map(|generator| moved(&cast, generator)));
                    }
                }
            }
            cast.iter().for_each(|&point| table.with_point[point].push((cast.clone(), table.values[&cast])));
        }
        Ok(table)
    }

    fn breaks_a_table(&mut self, permutations: &[Permutation]) -> Result<bool, Limit> {
        for table in &self.tables {
            self.budget.spend(table.values.len() as u64)?;
            let breaks = |it| table.values.iter().any(|(cast, value)| table.values[&moved(cast, it)] != *value);
            if permutations.iter().any(breaks) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Property for Narrowing<'_, '_> {
    fn test(&mut self, permutations: &[Permutation]) -> Result<Membership, Stop> {
        let open: Vec<Permutation> = permutations.iter().filter(|it| !self.known.contains(it)).cloned().collect();
        if open.is_empty() {
            return Ok(Membership::Inside);
        } else if self.breaks_a_table(&open)? {
            return Ok(Membership::Outside);
        }
        let witness = self.early.refute(&open, self.budget)?.ok_or_else(cannot_tell)?;
        let table = self.table(&witness.left)?;
        self.tables.push(table);
        if self.breaks_a_table(&open)? { Ok(Membership::OutsideAndRefined) } else { Err(cannot_tell()) }
    }

    fn fingerprint(&mut self, marked: &[usize], colours: &[u32]) -> Result<u64, Stop> {
        let mut print = 0u64;
        for (position, table) in self.tables.iter().enumerate() {
            let entries = &table.with_point[marked[marked.len() - 1]];
            self.budget.spend(entries.len() as u64 / 4)?;
            for (cast, value) in entries {
                let mix = |hash: u64, &point: &usize| FxBuildHasher.hash_one((hash ^ hash >> 29, colours[point]));
                let hash = cast.iter().fold(value.wrapping_add(position as u64), mix);
                print = print.wrapping_add(hash.wrapping_mul(hash | 1));
            }
        }
        Ok(print)
    }
}

/// It is the `known` one, if witnesses rule out all else. Otherwise this fails with a limit.
pub fn largest_group(early: &mut Early, known: &Group, budget: &mut Budget) -> Result<(Group, Proof), Stop> {
    let (sorts, limits) = (early.programs[0].alphabet().sorts(), budget.limits.clone());
    let found = Group::search(sorts, &mut Narrowing { early, known, tables: Vec::new(), budget }, &limits)?;
    let method = if known.generators().is_empty() { Method::Trivial } else { Method::Structural };
    Ok((found.with_usual_generators(known, &limits)?, Proof::certain(method)))
}

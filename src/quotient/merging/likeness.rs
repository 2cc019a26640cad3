//! Which points the factors that are still to be drawn treat alike.
//!
//! A row may be renamed in any way that maps those factors onto each other: what they add to the renamed row is then
//! the renaming of what they add to the row, and as likely.

use super::tidy::{Blocks, RowCells};
use crate::ir::mix;
use crate::lower::{Factor, Row};
use crate::number::Rational;

pub struct Likeness<'f> {
    cells: &'f RowCells,
    factors: Vec<&'f Factor>,
    /// For each point, the factors that mention it, in order, each with a hash of how it does.
    mentions: Vec<Vec<(usize, u64)>>,
    /// How many entries the last call has renamed.
    pub work: usize,
}

impl<'f> Likeness<'f> {
    pub fn new(cells: &'f RowCells, points: usize, factors: Vec<&'f Factor>) -> Likeness<'f> {
        let mut mentions = vec![Vec::<(usize, u64)>::new(); points];
        for (position, factor) in factors.iter().enumerate() {
            for (row, mass) in &factor.outcomes {
                for (hash, points) in row.iter().map(|&entry| cells.describe(entry)) {
                    for (&point, role) in points.iter().zip(1..) {
                        let (hash, own) = (mix(mix(hash, role), mass.quick_hash()), &mut mentions[point as usize]);
                        match own.last_mut().filter(|last| last.0 == position) {
                            Some(last) => last.1 = last.1.wrapping_add(hash),
                            None => own.push((position, hash)),
                        }
                    }
                }
            }
        }
        Likeness { cells, factors, mentions, work: 0 }
    }

    fn mentions(&self, point: u32, from: usize) -> &[(usize, u64)] {
        let all = &self.mentions[point as usize];
        &all[all.partition_point(|mention| mention.0 < from)..]
    }

    fn are_twins(&mut self, a: u32, b: u32, from: usize) -> bool {
        let mut affected: Vec<usize> = [a, b].iter().flat_map(|&it| self.mentions(it, from)).map(|it| it.0).collect();
        affected.sort_unstable();
        affected.dedup();
        let swap = |point| if point == a || point == b { a ^ b ^ point } else { point };
        let mut unmatched = affected.clone();
        affected.iter().all(|&factor| {
            let mut image: Vec<(Row, &Rational)> =
                self.factors[factor].outcomes.iter().map(|(row, mass)| (row.clone(), mass)).collect();
            image.iter_mut().for_each(|(row, _)| self.cells.rename(row, swap));
            image.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            self.work += image.len();
            let is_image = |&other: &usize| {
                let outcomes = self.factors[other].outcomes.iter().map(|(row, mass)| (row, mass));
                outcomes.eq(image.iter().map(|(row, mass)| (row, *mass)))
            };
            unmatched.iter().position(is_image).map(|at| unmatched.remove(at)).is_some()
        })
    }

    /// Cuts up the blocks, so that each swap within one keeps the factors from this position on.
    pub fn blocks(&mut self, whole: &Blocks, from: usize) -> Blocks {
        self.work = 0;
        let mut leaders: Vec<(u32, u64, u32)> = Vec::new();
        let first = (0..).zip(&whole.first).map(|(point, &block)| {
            let hash = self.mentions(point, from).iter().map(|it| mix(it.1, 1)).fold(0, u64::wrapping_add);
            let mut alike = leaders.iter().filter(|leader| (leader.0, leader.1) == (block, hash)).map(|it| it.2);
            alike.find(|&leader| self.are_twins(leader, point, from)).unwrap_or_else(|| {
                leaders.push((block, hash, point));
                point
            })
        });
        Blocks::new(first.collect())
    }
}

//! A shortcut for sides that differ only in when they toss a coin, which bisimulation cannot see past.
//!
//! It groups the states of both sides into classes whose weights keep fixed proportions on every word. The vectors
//! with those proportions form a space. If it is closed under a random step and the sides' totals agree on a random
//! member, they agree on all words. Each round costs one pass, where the kernel may need one for each state.

use rustc_hash::FxHashMap;

use super::Sides;
use super::field::Residue;
use super::kernel::{Lane, RandomSteps, joined};
use crate::ir::StateId;
use crate::limits::{Limit, Limits};

/// Beyond this many rounds the model is a long chain, on which the kernel's sparse walk is cheaper.
const MAX_ROUNDS: usize = 512;

/// A state that some word reaches, by its position among both sides' states.
struct Member {
    position: usize,
    class: u32,
    share: Residue,
    inverse_share: Residue,
}

/// Whether it finds a proof that the complete sides agree under one renaming.
pub fn prove(sides: Sides, renaming: usize, random_steps: &RandomSteps, limits: &Limits) -> Result<bool, Limit> {
    let (field, split) = (&random_steps.field, sides.left.states.len());
    let mut lanes = Lane::pair(*field, sides, renaming)?;
    let mut random = random_steps.seed.with("proportions").stream(renaming);
    let (mut members, mut classes) = (Vec::<Member>::new(), 0);
    for round in 0..MAX_ROUNDS {
        limits.check()?;
        let mut reached = joined(sides, [&lanes[0].vector, &lanes[1].vector]);
        let mut refined = FxHashMap::default();
        for member in &mut members {
            let scale = field.mul(std::mem::take(&mut reached[member.position]), member.inverse_share);
            let fresh = refined.len() as u32;
            member.class = *refined.entry((member.class, scale)).or_insert(fresh);
        }
        let newcomers: Vec<usize> = (0..reached.len()).filter(|&position| !reached[position].is_zero()).collect();
        if newcomers.is_empty() && refined.len() == classes {
            return Ok(true);
        }
        let mut inverses: Vec<Residue> = newcomers.iter().map(|&position| reached[position]).collect();
        field.invert_all(&mut inverses);
        let class = refined.len() as u32;
        classes = refined.len() + newcomers.len().min(1);
        let joining = newcomers.into_iter().zip(inverses);
        members.extend(joining.map(|(position, inverse_share)| Member {
            position,
            class,
            share: reached[position],
            inverse_share,
        }));

        let scales: Vec<Residue> = (0..classes).map(|_| field.draw(&mut random)).collect();
        lanes.iter_mut().for_each(|lane| lane.vector.clear());
        for member in &members {
            let (lane, state) = member.position.checked_sub(split).map_or((0, member.position), |state| (1, state));
            lanes[lane].vector.push((state as StateId, field.mul(member.share, scales[member.class as usize])));
        }
        let weights = random_steps.weights(&sides.left.alphabet, round);
        let [left, right] = &mut lanes;
        let totals = rayon::join(
            || left.advance(sides.left, random_steps, &weights),
            || right.advance(sides.right, random_steps, &weights),
        );
        if totals.0? != totals.1? {
            break;
        }
    }
    Ok(false)
}

//! Tries abstractions of one claim, from the coarsest on, until one proves it.

use super::abstraction::{Abstraction, Precision};
use super::degeneration;
use super::evaluate::Focus;
use super::fixpoint::{Doubt, Fixpoint};
use super::shape::{self, Shape};
use super::world::Alarm;
use crate::limits::{Limit, Limits, Stop};
use crate::model::{Aggregate, Claim, Expr, ExprKind, OpenModel, history};
use crate::verify::budget::Budget;

const PRECISIONS: [Precision; 5] =
    [Precision::Merged, Precision::Occupied, Precision::Counted(1), Precision::Counted(2), Precision::Counted(3)];

/// Why there is no proof.
pub enum Obstacle {
    /// What the finest abstraction that got furthest could not rule out.
    Alarm(Alarm),
    /// Every abstraction was too large.
    Size,
    Time,
    ClaimKind,
}

pub enum Proof {
    Complete {
        precision: Precision,
        pins: usize,
        states: usize,
    },
    /// The claim holds, and no error happens, for the values below `safe_below`.
    Partial {
        safe_below: i64,
        obstacle: Obstacle,
    },
}

struct Prover<'a> {
    shape: &'a Shape<'a>,
    /// An invariant, or a premise and a goal.
    claims: &'a [Expr],
    first: i64,
    limits: &'a Limits,
    work: u64,
}

impl Prover<'_> {
    /// The number of abstract states, or the doubt. One that begins at `hopeless` or before says nothing.
    fn attempt(&self, focus: &Focus, precision: Precision, hopeless: i64) -> Result<Result<usize, Doubt>, Limit> {
        let mut budget = Budget { limits: self.limits, left: self.work };
        let invariant = self.claims.first().filter(|_| self.claims.len() == 1);
        let mut fixpoint = Fixpoint::new(Abstraction::new(self.shape, focus, precision), invariant, self.first);
        fixpoint.close(invariant.map_or(i64::MAX, |_| hopeless), &mut budget)?;
        let [premise, goal] = self.claims else { return Ok(fixpoint.doubt.take().map_or(Ok(fixpoint.len()), Err)) };
        let alarm = match fixpoint.doubt.take() {
            Some(doubt) => Some(doubt.alarm),
            None => degeneration::obstacle(&fixpoint, premise, goal, &mut budget)?,
        };
        Ok(alarm.map_or(Ok(fixpoint.len()), |alarm| Err(Doubt { alarm, least: self.first })))
    }

    fn refine(&self, mut foci: Vec<Focus>) -> Result<Proof, Limit> {
        let (mut safe_below, mut obstacle) = (self.first, Obstacle::Size);
        let suits = |precision: &Precision| self.claims.len() == 1 || matches!(precision, Precision::Counted(_));
        for precision in PRECISIONS.into_iter().filter(suits) {
            for focus in std::mem::take(&mut foci) {
                match self.attempt(&focus, precision, safe_below) {
                    Ok(Ok(states)) => return Ok(Proof::Complete { precision, pins: focus.witness_pins().end, states }),
                    Ok(Err(doubt)) if doubt.least >= safe_below => {
                        (safe_below, obstacle) = (doubt.least, Obstacle::Alarm(doubt.alarm));
                    }
                    Ok(Err(_)) => {}
                    // A finer one would be larger still.
                    Err(Limit::Branches) => continue,
                    Err(limit) => return Err(limit),
                }
                foci.push(focus);
            }
        }
        Ok(Proof::Partial { safe_below, obstacle })
    }
}

/// Tries to prove a property for every value of the open constant from `first` on, with this much `work` for each
/// abstraction.
pub fn prove(mut open: OpenModel, property: usize, first: i64, work: u64, limits: &Limits) -> Result<Proof, Stop> {
    let unproved = |obstacle| Ok(Proof::Partial { safe_below: first, obstacle });
    let property = open.model.properties[property].clone();
    let over = |aggregate, body: &Expr| {
        Expr::condition(ExprKind::Aggregate(aggregate, property.binders.clone(), Box::new(body.clone())), body.span)
    };
    let mut claims = match &property.claim {
        Claim::Always(invariant) => vec![over(Aggregate::Forall, invariant)],
        // Each binder will range over one pin, so both speak of the same binding.
        Claim::Leadsto { premise, goal, within: None } => [premise, goal].map(|it| over(Aggregate::Exists, it)).into(),
        _ => return unproved(Obstacle::ClaimKind),
    };
    // Each single value may still be valid: its ranges are constant.
    if let Err(error) =
        history::record_assumes(&mut open.model).and_then(|()| history::record(&mut open.model, &mut claims))
    {
        let span = error.span().unwrap_or(property.span);
        return unproved(Obstacle::Alarm(Alarm::Unsupported(span, "`past` under a binder whose range varies")));
    }
    let shape = match Shape::new(&open, &claims) {
        Ok(shape) => shape,
        Err(alarm) => return unproved(Obstacle::Alarm(alarm)),
    };
    let mut plain = Focus::default();
    let witnesses = if claims.len() > 1 {
        plain.witnesses = shape::process_binders(&property.binders).map(|local| (local, 1)).collect();
        if plain.witnesses.len() < property.binders.binders.len() {
            let alarm = Alarm::Unsupported(property.span, "`leadsto` with a binder that is not over `proc`");
            return unproved(Obstacle::Alarm(alarm));
        }
        Vec::new()
    } else {
        shape::witnesses(&open.model, &claims[0])
    };
    let mut foci = vec![plain.clone()];
    foci.extend((!witnesses.is_empty()).then_some(Focus { witnesses, lowest_ids: None }));
    if shape.named_ids.is_some() {
        foci.extend(foci.clone().into_iter().map(|focus| Focus { lowest_ids: shape.named_ids, ..focus }));
    }
    Ok(Prover { shape: &shape, claims: &claims, first, limits, work }.refine(foci)?)
}

//! How far from symmetric: the largest difference between the probability of a run and of its renaming.
//!
//! Whether it is at most ε is undecidable (Almagor, Theorem 8), so the answer is a pair of bounds.

mod cover;
mod search;
#[cfg(test)]
mod tests;

use self::cover::Cover;
use self::search::{Findings, Goal, Search};
use super::automaton::{Automaton, Equivalence, Reach};
use super::{Answer, Method, Notion, Proof, Sides, Study, Witness};
use crate::group::{Group, Permutation};
use crate::limits::{Limit, Stop};
use crate::number::Rational;

/// Up to this order, searching every element is cheaper than finding the exact symmetries first.
const SMALL_GROUP: u32 = 6;

/// How much a search may do. None of it is measured in time, so the same call gives the same bounds.
#[derive(Clone, Copy)]
pub struct Effort {
    /// In operations on small numbers.
    pub work: u64,
    /// Over all renamed copies together.
    pub branches: usize,
    pub elements: usize,
    /// How often a search that settles nothing is tried, each time with more of the rest.
    pub rounds: usize,
}

impl Effort {
    /// Some seconds, and some hundred megabytes.
    pub const DEFAULT: Effort = Effort { work: 40_000_000, branches: 8_000_000, elements: 6_000, rounds: 1 };
    /// For a search that a time limit ends.
    pub const TIMED: Effort = Effort { rounds: 8, ..Effort::DEFAULT };

    fn raised(self) -> Effort {
        Effort {
            work: self.work.saturating_mul(4),
            branches: (self.branches * 2).min(32_000_000),
            elements: (self.elements * 2).min(50_000),
            ..self
        }
    }
}

/// The gap lies between `lower` and `upper`.
pub struct Bounds {
    pub lower: Rational,
    pub upper: Rational,
    /// It reaches `lower`, if that is above 0.
    pub witness: Option<(Permutation, Witness)>,
    /// Whether no shorter word has a difference above ε, under any element of the group.
    pub is_shortest: bool,
    /// What `upper` rests on.
    pub proof: Proof,
    /// Why the bounds may be apart.
    pub gave_up: Option<Limit>,
}

#[derive(Clone, Copy)]
pub struct Measure<'a> {
    pub group: &'a Group,
    pub depth: Option<usize>,
    /// If given, the work ends once the gap is known to be above it or not.
    pub epsilon: Option<&'a Rational>,
    pub effort: Effort,
}

impl Bounds {
    fn raise(&mut self, permutation: &Permutation, witness: Witness) {
        self.lower = (witness.left.value() - witness.right.value()).abs();
        self.witness = Some((permutation.clone(), witness));
    }
}

impl Measure<'_> {
    /// Fails only on a run-time error. A limit leaves the bounds as they stand.
    pub fn bounds(&self, study: &mut Study) -> Result<Bounds, Stop> {
        let mut bounds = Bounds {
            lower: Rational::ZERO,
            upper: Rational::ONE,
            witness: None,
            is_shortest: true,
            proof: Proof::certain(Method::BoundedSearch),
            gave_up: None,
        };
        match self.narrow(study, &mut bounds) {
            Err(Stop::Limit(limit)) => bounds.gave_up = Some(limit),
            other => other?,
        }
        Ok(bounds)
    }

    fn is_settled(&self, bounds: &Bounds) -> bool {
        self.epsilon.map_or(bounds.lower == bounds.upper, |epsilon| bounds.lower > *epsilon || bounds.upper <= *epsilon)
    }

    fn narrow(&self, study: &mut Study, bounds: &mut Bounds) -> Result<(), Stop> {
        // No element of the group shows any difference on a word shorter than this witness.
        match study.check(self.group.generators(), Notion::Exact, self.depth)? {
            Answer::Alike(proof) => (bounds.upper, bounds.proof) = (Rational::ZERO, proof),
            Answer::Different(witness) => bounds.raise(&self.group.generators()[witness.renaming], *witness),
        }
        study.explorer.limits.forget_steps();
        let mut round = *self;
        while !self.is_settled(bounds) && round.effort.rounds > 0 {
            study.explorer.limits.check()?;
            round.attempt(study, bounds)?;
            round.effort = Effort { rounds: round.effort.rounds - 1, ..round.effort.raised() };
            if !matches!(bounds.gave_up, Some(Limit::Other(_))) {
                break;
            }
        }
        if self.is_refuted(bounds) && !bounds.is_shortest { self.shorten(study, bounds) } else { Ok(()) }
    }

    fn is_refuted(&self, bounds: &Bounds) -> bool {
        self.epsilon.is_some_and(|epsilon| bounds.lower > *epsilon)
    }

    /// Asks again about the words shorter than the witness, for which more of the group is affordable.
    fn shorten(&self, study: &mut Study, bounds: &mut Bounds) -> Result<(), Stop> {
        let depth = bounds.witness.as_ref().map(|(_, witness)| witness.steps() - 1).filter(|&steps| steps > 0);
        if depth.is_none() {
            bounds.is_shortest = true;
            return Ok(());
        }
        let shorter = Measure { depth, effort: Effort { rounds: 1, ..self.effort }, ..*self }.bounds(study)?;
        if self.is_refuted(&shorter) {
            (bounds.lower, bounds.witness, bounds.is_shortest) = (shorter.lower, shorter.witness, shorter.is_shortest);
        } else {
            bounds.is_shortest = self.is_settled(&shorter);
        }
        Ok(())
    }

    fn attempt(&self, study: &mut Study, bounds: &mut Bounds) -> Result<(), Stop> {
        study.explorer.explore_if_small(self.depth.unwrap_or(usize::MAX), self.effort.branches / 2)?;
        let cover = self.cover(study, &mut bounds.proof)?;
        let renamings: Vec<_> = cover.elements.iter().map(|e| study.explorer.machine.alphabet().renaming(e)).collect();
        let transducer = study.explorer.transducer();
        let sides = Sides { left: transducer, right: transducer, renamings: &renamings };
        let findings = self.search(study, sides, &cover, &bounds.lower)?;

        if let Some((claim, _)) = findings.best {
            // The search may have ended on a limit, which must not cost it its witness.
            let limits = std::mem::take(&mut study.explorer.limits);
            let witness = Witness::replay(&study.explorer, &study.explorer, &renamings, claim);
            study.explorer.limits = limits;
            let witness = witness?;
            bounds.raise(&cover.elements[witness.renaming], witness);
            bounds.is_shortest = cover.factors == Some(1) && findings.gave_up.is_none();
        }
        if let Some(factors) = cover.factors.filter(|_| !self.is_refuted(bounds)) {
            bounds.upper = (&findings.upper * &Rational::from(factors as i64)).min(bounds.upper.clone());
        }
        if bounds.lower > bounds.upper {
            (bounds.lower, bounds.upper, bounds.witness) = (Rational::ZERO, Rational::ONE, None);
            return Err(Witness::refusal().into());
        }
        let unlisted = || Limit::Other("the group has too many elements to search each one".to_owned());
        bounds.gave_up = findings.gave_up.or_else(|| (cover.factors != Some(1)).then(unlisted));
        Ok(())
    }

    fn cover(&self, study: &mut Study, proof: &mut Proof) -> Result<Cover, Stop> {
        let mut exact = study.known.clone();
        if self.group.order() > SMALL_GROUP.into() && study.explorer.depth() >= self.depth.unwrap_or(usize::MAX) {
            let (largest, its_proof) = study.largest_group(Notion::Exact, self.depth)?;
            (exact, *proof) = (largest, proof.and(its_proof));
        }
        proof.doubt = proof.doubt.plus(study.start_doubt);
        let affordable = self.effort.branches / study.explorer.transducer().branch_count().max(1);
        let most = affordable.max(self.group.degree().min(32)).min(self.effort.elements);
        Ok(Cover::new(self.group, &exact, most, &study.explorer.limits)?)
    }

    fn search(&self, study: &Study, sides: Sides, cover: &Cover, lower: &Rational) -> Result<Findings, Limit> {
        let (depth, limits) = (self.depth.unwrap_or(usize::MAX), &study.explorer.limits);
        let branches = self.effort.branches / (cover.elements.len() + 1);
        let reach = Reach::new(sides.left, depth.min(study.explorer.depth()), branches);
        let equivalence =
            if reach.steps >= depth { Equivalence::Probabilities } else { Equivalence::ProbabilitiesForEver };
        let automaton = Automaton::new(sides, [&reach; 2], equivalence, limits)?;
        // The difference that is known may be that of a product, and so above that of every factor.
        let factors = Rational::from(cover.factors.unwrap_or(1) as i64);
        let floor = self.epsilon.unwrap_or(lower) / &factors;
        let ceiling = self.epsilon.unwrap_or(&Rational::ONE).clone();
        let goal = Goal { floor, ceiling, depth, horizon: reach.steps, max_work: self.effort.work };
        let mut findings = Search::run(&automaton, goal, limits);
        findings.best = findings.best.filter(|(_, difference)| difference > lower);
        Ok(findings)
    }
}

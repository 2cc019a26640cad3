//! Decides whether two circuits, or one and its renamed copies, behave alike, without listing their states.
//!
//! A proof comes from a permutation of the `latches`, or from a bisimulation on the `pair` of two `side`s. If a word
//! has only one run, the pair also finds a shortest witness. Otherwise the `polynomial` of an `unrolling` does, length
//! by length. Sides that behave alike without being bisimilar get no answer here.

mod copies;
mod latches;
mod pair;
mod polynomial;
mod side;
#[cfg(test)]
mod tests;
mod unrolling;

use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

pub use self::latches::commuting_latches;
use self::pair::Pair;
use self::polynomial::{Point, Polynomial};
pub use self::side::Compared;
use self::side::{Distribution, Side, cached};
use self::unrolling::{Inputs, Unrolling};
use crate::budget::Budget;
use crate::group::{Group, Membership, Permutation, Property};
use crate::ir::{Input, Letter, Renaming};
use crate::limits::{Limit, Stop};
use crate::symmetry::{Answer, Field, Method, Notion, Observation, Proof, Seed, Start, Witness};

/// The most work for a proof from the netlist, which may fail where the other methods do not.
const NETLIST_WORK: u64 = 1 << 28;
/// Up to this many states, an unrolling gets only this much work, since a list of them settles every question.
const FEW_STATES: u32 = 1 << 16;
const SHORT_UNROLLING_WORK: u64 = 1 << 22;
const LONGEST_UNROLLING: usize = 64;
/// Fingerprints get longer only while that takes at most this much work.
const FINGERPRINT_WORK: u64 = 1 << 24;

#[derive(Clone, Copy)]
pub struct Question {
    pub notion: Notion,
    /// `usize::MAX` for words of every length.
    pub depth: usize,
    pub start: Start,
    pub seed: Seed,
    pub may_use_netlist: bool,
}

/// A side, and what has been computed of its behaviour.
struct Behaviour<'a> {
    side: Side<'a>,
    start: OnceCell<Distribution>,
    /// For words of 1, 2, ... steps.
    polynomials: RefCell<Vec<Rc<Polynomial>>>,
}

/// Where the sides were found to differ.
enum Difference {
    /// Of deterministic sides.
    Word(Vec<Input>),
    /// Their polynomials for words of this length.
    Length(usize),
}

impl Difference {
    fn steps(&self) -> usize {
        match self {
            Difference::Word(word) => word.len(),
            Difference::Length(steps) => *steps,
        }
    }
}

/// A difference goes with the position of its renaming.
type Outcome = Answer<(usize, Difference)>;

fn cannot_tell() -> Limit {
    Limit::Other("decision diagrams find neither a bisimulation nor a short witness".to_owned())
}

/// One question about one circuit or two.
struct Comparison<'a> {
    designs: Vec<Compared<'a>>,
    question: Question,
    field: Field,
    behaviours: Vec<OnceCell<Behaviour<'a>>>,
    /// Each system of diagrams gets a copy, and those that come and go give back what they leave.
    budget: RefCell<Budget>,
}

impl<'a> Comparison<'a> {
    fn new(designs: &[Compared<'a>], question: Question, budget: Budget) -> Comparison<'a> {
        budget.limits.forget_steps();
        let (field, behaviours) = (Field::random(question.seed), designs.iter().map(|_| OnceCell::new()).collect());
        Comparison { designs: designs.to_vec(), question, field, behaviours, budget: budget.into() }
    }

    fn budget(&self) -> Budget {
        self.budget.borrow().clone()
    }

    fn behaviour(&self, side: usize) -> Result<&Behaviour<'a>, Limit> {
        let side = side.min(self.designs.len() - 1);
        cached(&self.behaviours[side], || {
            let side = Side::new(self.designs[side], self.question.start, self.budget())?;
            Ok(Behaviour { side, start: OnceCell::new(), polynomials: RefCell::default() })
        })
    }

    fn sides(&self) -> Result<[&Side<'a>; 2], Limit> {
        Ok([&self.behaviour(0)?.side, &self.behaviour(1)?.side])
    }

    fn on_pair<T>(
        &self,
        sides: [&Side; 2],
        renaming: &Renaming,
        ask: impl FnOnce(&Pair) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        let mut pair = Pair::new(sides, renaming, self.budget())?;
        pair.is_qualitative = (self.question.notion, self.question.start) == (Notion::Qualitative, Start::Initial);
        let answer =
            ask(&pair).map_err(|limit| if let Limit::Other(_) = limit { limit } else { pair.encoding.explain(limit) });
        self.budget.replace(pair.encoding.diagrams.budget());
        answer
    }

    fn start(&self, side: usize) -> Result<&Distribution, Limit> {
        let Behaviour { side, start, .. } = self.behaviour(side)?;
        cached(start, || match side.start {
            Start::Initial => side.initial_distribution(),
            Start::Uniform | Start::Steady => {
                self.on_pair([side; 2], &side.gates.alphabet.identity(), |pair| pair.uniform_distribution())
            }
        })
    }

    /// Gives up if it takes more than `work`. Those for all shorter words have been asked for.
    fn polynomial(&self, side: usize, steps: usize, work: u64) -> Result<Rc<Polynomial>, Limit> {
        let (behaviour, start) = (self.behaviour(side)?, self.start(side)?);
        let polynomials = &mut *behaviour.polynomials.borrow_mut();
        if polynomials.len() < steps {
            let made = self.budget.borrow_mut().attempt(work, |budget| {
                let unrolling = Unrolling::new(&behaviour.side, start, Inputs::Free(steps), budget.clone())?;
                let polynomial = Polynomial::new(&unrolling, self.question.notion, self.field);
                *budget = unrolling.diagrams.budget();
                polynomial
            });
            polynomials.push(made?.ok_or_else(cannot_tell)?.into());
        }
        Ok(polynomials[steps - 1].clone())
    }

    fn point(&self, steps: usize) -> Point {
        Point::random(self.field, &self.designs[0].gates.alphabet, self.question.notion, steps, self.question.seed)
    }

    /// A test of whether the sides differ at a point, on words of this length.
    fn differ(
        &self,
        renaming: &Renaming,
        steps: usize,
        work: u64,
    ) -> Result<impl Fn(&Point) -> Result<bool, Limit>, Limit> {
        let polynomials = [self.polynomial(0, steps, work)?, self.polynomial(1, steps, work)?];
        let sources = [self.designs[0].gates.alphabet.identity(), renaming.inverse()];
        Ok(move |point: &Point| {
            let [left, right] =
                [0, 1].map(|side| polynomials[side].at(point, &sources[side], &mut self.budget.borrow_mut()));
            Ok(left? != right?)
        })
    }

    fn is_proved_by_netlist(&self, renaming: &Renaming) -> Result<bool, Limit> {
        let ([design], true) = (&self.designs[..], self.question.may_use_netlist) else { return Ok(false) };
        let budget = &mut *self.budget.borrow_mut();
        let prove = |budget: &mut Budget| latches::prove(design.gates, renaming, self.question.start, budget);
        match budget.attempt(NETLIST_WORK, prove) {
            Err(Limit::Memory(_) | Limit::Other(_)) => budget.limits.check().map(|()| false),
            proved => Ok(proved? == Some(true)),
        }
    }

    fn decide(&self, renamings: &[Renaming]) -> Result<Outcome, Limit> {
        let mut open = Vec::new();
        for (position, renaming) in renamings.iter().enumerate() {
            open.extend((!self.is_proved_by_netlist(renaming)?).then_some(position));
        }
        if open.is_empty() {
            return Ok(Answer::Alike(Proof::certain(if renamings.is_empty() {
                Method::Trivial
            } else {
                Method::Netlist
            })));
        }
        let (sides, mut depth) = (self.sides()?, self.question.depth);
        let mut outcome = Answer::Alike(Proof::certain(Method::Diagrams));
        if sides.iter().all(|side| side.is_deterministic()) {
            for position in open {
                if depth > 0
                    && let Some(word) =
                        self.on_pair(sides, &renamings[position], |pair| pair.shortest_difference(depth))?
                {
                    depth = word.len() - 1;
                    outcome = Answer::Different((position, Difference::Word(word)).into());
                }
            }
            return Ok(outcome);
        }
        while let Some(&first) = open.first() {
            if !self.on_pair(sides, &renamings[first], |pair| pair.starts_alike())? {
                return self.unroll(renamings, &open);
            }
            open.remove(0);
        }
        Ok(outcome)
    }

    fn unroll(&self, renamings: &[Renaming], open: &[usize]) -> Result<Outcome, Limit> {
        let [left, right] = self.sides()?.map(Side::state_count);
        let work = if left?.max(right?) > FEW_STATES.into() { u64::MAX } else { SHORT_UNROLLING_WORK };
        let mut proof = Proof::certain(Method::Diagrams);
        for steps in 1..=self.question.depth.min(LONGEST_UNROLLING) {
            let point = self.point(steps);
            for &position in open {
                if self.differ(&renamings[position], steps, work)?(&point)? {
                    return Ok(Answer::Different((position, Difference::Length(steps)).into()));
                }
                proof.doubt = proof
                    .doubt
                    .plus(self.polynomial(0, steps, work)?.doubt)
                    .plus(self.polynomial(1, steps, work)?.doubt);
            }
            self.budget.borrow().limits.covered_steps(steps);
        }
        if self.question.depth > LONGEST_UNROLLING { Err(cannot_tell()) } else { Ok(Answer::Alike(proof)) }
    }

    /// What the notion tells apart in the runs on a word. `outputs` is such an output word, if one is known.
    fn observation(
        &self,
        [left, right]: &[Unrolling; 2],
        renaming: &Renaming,
        outputs: Option<Vec<Letter>>,
    ) -> Result<Observation, Limit> {
        match self.question.notion {
            Notion::Exact | Notion::Qualitative => {
                return Ok(Observation::Outputs(outputs.map_or_else(|| left.some_outputs(), Ok)?));
            }
            Notion::Expected => {
                let last = left.outputs.len() - 1;
                for (signal, &image) in renaming.outputs.iter().enumerate() {
                    if left.probability(&left.outputs[last][signal])?
                        != right.probability(&right.outputs[last][image as usize])?
                    {
                        return Ok(Observation::Signal(signal as u32));
                    }
                }
            }
            Notion::Parikh => {
                // Both add up to 1, so counts that only the right side has leave a difference in these too.
                let [here, there] =
                    [left, right].map(|side| Ok::<_, Limit>(side.by_counts(|_| true)?.pop().unwrap_or_default()));
                let there = there?;
                for (counts, runs) in here? {
                    let renamed =
                        counts.iter().map(|(&signal, &count)| (renaming.outputs[signal as usize], count)).collect();
                    if there.get(&renamed).map(|runs| right.probability(runs)).transpose()?
                        != Some(left.probability(&runs)?)
                    {
                        return Ok(Observation::Counts(counts));
                    }
                }
            }
        }
        Err(Witness::refusal())
    }

    fn witness(&self, renaming: &Renaming, position: usize, difference: Difference) -> Result<Witness, Stop> {
        let (word, outputs) = match difference {
            Difference::Word(word) => (word, None),
            Difference::Length(steps) => {
                let (mut point, differ) = (self.point(steps), self.differ(renaming, steps, 0)?);
                let is_word = matches!(self.question.notion, Notion::Exact | Notion::Qualitative);
                (point.settle_inputs(&differ)?, is_word.then(|| point.settle_outputs(&differ)).transpose()?)
            }
        };
        let words = [word.clone(), word.iter().map(|input| renaming.input(input)).collect()];
        let unroll = |side: usize| {
            Unrolling::new(self.sides()?[side], self.start(side)?, Inputs::Word(&words[side]), self.budget())
        };
        let unrollings = [unroll(0)?, unroll(1)?];
        let (observation, [word, renamed]) = (self.observation(&unrollings, renaming, outputs)?, words);
        let right = unrollings[1].run(renamed, observation.renamed(renaming))?;
        let witness =
            Witness { renaming: position, left: unrollings[0].run(word, observation)?, right, is_shortest: true };
        Ok(witness.confirmed(self.question.notion, (self.designs.len() == 1).then_some(renaming))?)
    }

    fn answer(&self, renamings: &[Renaming]) -> Result<Answer, Stop> {
        Ok(match self.decide(renamings)? {
            Answer::Alike(proof) => Answer::Alike(proof),
            Answer::Different(found) => Answer::Different(self.witness(&renamings[found.0], found.0, found.1)?.into()),
        })
    }

    fn renamings<'p>(&self, permutations: impl IntoIterator<Item = &'p Permutation>) -> Vec<Renaming> {
        permutations.into_iter().map(|permutation| self.designs[0].gates.alphabet.renaming(permutation)).collect()
    }
}

/// The renamings under which a circuit is symmetric.
struct Symmetries<'a> {
    comparison: Comparison<'a>,
    known: Group,
    proof: Proof,
    /// The length of the words that fingerprints are about.
    steps: usize,
    point: Point,
}

impl Property for Symmetries<'_> {
    fn test(&mut self, permutations: &[Permutation]) -> Result<Membership, Stop> {
        let comparison = &self.comparison;
        for renaming in comparison.renamings(permutations) {
            if comparison.differ(&renaming, self.steps, u64::MAX)?(&self.point)? {
                return Ok(Membership::Outside);
            }
        }
        for permutation in permutations {
            if self.known.contains(permutation) {
                continue;
            }
            let steps = match comparison.decide(&comparison.renamings([permutation]))? {
                Answer::Alike(proof) => {
                    self.proof = self.proof.and(proof);
                    self.known.insert(permutation.clone(), &comparison.budget().limits)?;
                    continue;
                }
                Answer::Different(found) => found.1.steps(),
            };
            if steps <= self.steps {
                return Ok(Membership::Outside);
            }
            // Without fingerprints that see this difference, the search could try every permutation.
            (self.steps + 1..=steps)
                .try_for_each(|steps| comparison.polynomial(0, steps, FINGERPRINT_WORK).map(drop))?;
            (self.steps, self.point) = (steps, comparison.point(steps));
            return Ok(Membership::OutsideAndRefined);
        }
        Ok(Membership::Inside)
    }

    fn fingerprint(&mut self, _: &[usize], colours: &[u32]) -> Result<u64, Stop> {
        let comparison = &self.comparison;
        let source = comparison.designs[0].gates.alphabet.images(colours);
        let value = |steps| {
            comparison.polynomial(0, steps, u64::MAX)?.at(&self.point, &source, &mut comparison.budget.borrow_mut())
        };
        Ok(FxBuildHasher.hash_one((1..=self.steps).map(value).collect::<Result<Vec<_>, Limit>>()?))
    }
}

/// Is it symmetric under each of the permutations?
pub fn check(
    design: Compared,
    permutations: &[Permutation],
    question: Question,
    budget: Budget,
) -> Result<Answer, Stop> {
    let comparison = Comparison::new(&[design], question, budget);
    comparison.answer(&comparison.renamings(permutations))
}

/// Does the first behave as the second does on the signals that `matching` gives?
pub fn compare(
    designs: [Compared; 2],
    matching: &Renaming,
    question: Question,
    budget: Budget,
) -> Result<Answer, Stop> {
    Comparison::new(&designs, question, budget).answer(std::slice::from_ref(matching))
}

pub fn largest_group(design: Compared, question: Question, budget: Budget) -> Result<(Group, Proof), Stop> {
    let (sorts, limits) = (design.gates.alphabet.sorts(), budget.limits.clone());
    let (comparison, everything) =
        (Comparison::new(&[design], question, budget), sorts.each_under(Group::symmetric, &limits)?);
    let mut known = Group::trivial(sorts.points());
    for (generator, renaming) in everything.generators().iter().zip(comparison.renamings(everything.generators())) {
        if comparison.is_proved_by_netlist(&renaming)? {
            known.insert(generator.clone(), &limits)?;
        }
    }
    let proof = Proof::certain(if known.generators().is_empty() { Method::Trivial } else { Method::Netlist });
    if known.order() == everything.order() {
        return Ok((everything, proof));
    }
    let mut symmetries = Symmetries { point: comparison.point(1), comparison, known, proof, steps: 1 };
    let found = Group::search(sorts, &mut symmetries, &limits);
    limits.forget_steps();
    Ok((found?.with_usual_generators(&Group::trivial(sorts.points()), &limits)?, symmetries.proof))
}

//! Runs the methods in order of cost: a short witness on the fly, a permutation of the states, bisimulation, and
//! then the complete tests.

use super::bisimulation::Blocks;
use super::field::{Doubt, Seed};
use super::kernel::{RandomSteps, Walk};
use super::weights::doubt;
use super::{Difference, Notion, Sides, Witness, extract, permutes_states, probe, proportions, qualitative, sparse};
use crate::group::Permutation;
use crate::ir::{Explorer, Renaming, Transducer};
use crate::limits::{Limit, Limits, Stop};

/// While exploring, the search for a short witness may visit this many edges, and one in eight of those found.
const FREE_SEARCH_WORK: usize = 100_000;
const SEARCH_SHARE: usize = 8;
/// A first step with more branches than this is probed before it is explored.
const WIDE_FIRST_STEP: usize = 1 << 18;
/// So is a later step that is expected to have more than this many.
const WIDE_LAYER: usize = 1 << 19;
/// With a witness in hand, so many branches are explored to show that no shorter one exists.
const SHORTENING_BRANCHES: usize = 1 << 21;
/// A randomised proof counts only if it is wrong with a chance below 2^-64.
const LEAST_DOUBT_EXPONENT: u32 = 65;

/// How the sides were shown to be alike, cheapest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// The group has no element but the identity.
    Trivial,
    Structural,
    /// A permutation of a circuit's latches commutes with its step.
    Netlist,
    StatePermutation,
    Bisimulation,
    LinearAlgebra,
    LanguageEquivalence,
    /// On sets of a circuit's states.
    Diagrams,
    /// For `approx`: every word was tried, or cut off by a bound.
    BoundedSearch,
}

#[derive(Clone, Copy, Debug)]
pub struct Proof {
    pub method: Method,
    pub doubt: Doubt,
}

impl Proof {
    pub fn certain(method: Method) -> Proof {
        Proof { method, doubt: Doubt::default() }
    }

    /// The proof of two claims together.
    pub fn and(self, other: Proof) -> Proof {
        Proof { method: self.method.max(other.method), doubt: self.doubt.plus(other.doubt) }
    }
}

#[derive(Clone, Debug)]
pub enum Answer<W = Witness> {
    Alike(Proof),
    Different(Box<W>),
}

#[derive(Clone, Copy)]
pub struct Question {
    pub notion: Notion,
    /// Only words of up to this many steps count. `usize::MAX` for all.
    pub depth: usize,
    pub seed: Seed,
    pub max_branches: usize,
}

/// As [`Explorer::explore_to`], but it ends with [`Limit::Branches`] beyond that many, unless that is `usize::MAX`.
pub fn explore_within(explorer: &mut Explorer, steps: usize, branches: usize) -> Result<(), Stop> {
    match branches {
        usize::MAX => explorer.explore_to(steps),
        _ if explorer.explore_if_small(steps, branches)? => Ok(()),
        _ => Err(Limit::Branches.into()),
    }
}

/// The sides, as far as they are explored.
struct Comparison<'e, 'm> {
    left: &'e mut Explorer<'m>,
    /// `None` if the left side is compared with itself.
    right: Option<&'e mut Explorer<'m>>,
    renamings: Vec<Renaming>,
    /// The permutation behind each renaming, if there is one side.
    permutations: &'e [Permutation],
    question: Question,
    limits: Limits,
}

/// Is the machine symmetric under each of these permutations? A witness names the position of its permutation.
pub fn under_permutations(
    explorer: &mut Explorer,
    permutations: &[Permutation],
    question: Question,
) -> Result<Answer, Stop> {
    if permutations.is_empty() {
        return Ok(Answer::Alike(Proof::certain(Method::Trivial)));
    }
    let renamings = permutations.iter().map(|permutation| explorer.machine.alphabet().renaming(permutation)).collect();
    Comparison { limits: explorer.limits.clone(), left: explorer, right: None, renamings, permutations, question }
        .decide()
}

/// Does `left` behave as `right` does on the signals that `matching` gives?
pub fn between<'m>(
    left: &mut Explorer<'m>,
    right: &mut Explorer<'m>,
    matching: Renaming,
    question: Question,
) -> Result<Answer, Stop> {
    Comparison {
        limits: left.limits.clone(),
        left,
        right: Some(right),
        renamings: vec![matching],
        permutations: &[],
        question,
    }
    .decide()
}

impl<'m> Comparison<'_, 'm> {
    fn sides(&self) -> Sides<'_> {
        let left = self.left.transducer();
        Sides { left, right: self.right.as_ref().map_or(left, |right| right.transducer()), renamings: &self.renamings }
    }

    fn depth(&self) -> usize {
        self.right.as_ref().map_or(usize::MAX, |right| right.depth()).min(self.left.depth())
    }

    fn explore_to(&mut self, steps: usize) -> Result<(), Stop> {
        let branches = self.question.max_branches;
        explore_within(self.left, steps, branches)?;
        self.right.as_mut().map_or(Ok(()), |right| explore_within(right, steps, branches))
    }

    fn right(&self) -> &Explorer<'m> {
        self.right.as_deref().map_or(self.left, |right| right)
    }

    fn explore_if_small(&mut self, steps: usize, branches: usize) -> Result<bool, Stop> {
        Ok(self.left.explore_if_small(steps, branches)?
            && self.right.as_mut().map_or(Ok(true), |right| right.explore_if_small(steps, branches))?)
    }

    /// The answer, and whether a difference is known to be a shortest one.
    fn search(&mut self) -> Result<(Answer<Difference>, bool), Stop> {
        self.explore_to(0)?;
        let Question { notion, depth, .. } = self.question;
        if !self.explore_if_small(1, WIDE_FIRST_STEP.min(self.question.max_branches))?
            && let Some(claim) = probe::search(self.left, self.right(), &self.renamings, notion, 1..=depth)?
        {
            self.question.depth = claim.inputs.len() - 1;
            let shorter =
                match self.explore_if_small(self.question.depth, SHORTENING_BRANCHES.min(self.question.max_branches)) {
                    Ok(true) => self.exhaust(),
                    Ok(false) => Err(Limit::Branches.into()),
                    Err(stop) => Err(stop),
                };
            return match shorter {
                Ok(Answer::Alike(_)) => Ok((Answer::Different(claim.into()), true)),
                Err(Stop::Limit(Limit::Branches | Limit::States(_))) => Ok((Answer::Different(claim.into()), false)),
                shorter => Ok((shorter?, true)),
            };
        }
        Ok((self.exhaust()?, true))
    }

    fn exhaust(&mut self) -> Result<Answer<Difference>, Stop> {
        // `exact` implies `qualitative` at every length, and is far cheaper to show.
        let is_qualitative = self.question.notion == Notion::Qualitative;
        let notion = if is_qualitative { Notion::Exact } else { self.question.notion };
        match self.linear(&RandomSteps::new(notion, self.left.machine.alphabet(), self.question.seed))? {
            Answer::Different(first) if is_qualitative => self.qualitative(first.inputs.len()),
            answer => Ok(answer),
        }
    }

    fn decide(mut self) -> Result<Answer, Stop> {
        let (answer, is_shortest) = self.search()?;
        match answer {
            Answer::Alike(proof) if proof.doubt.exponent().is_some_and(|exponent| exponent < LEAST_DOUBT_EXPONENT) => {
                Err(Limit::Other("the model is too large for a proof that errs with a chance below 2^-64".into())
                    .into())
            }
            Answer::Alike(proof) => Ok(Answer::Alike(proof)),
            Answer::Different(claim) => {
                let witness =
                    Witness { is_shortest, ..Witness::replay(self.left, self.right(), &self.renamings, *claim)? };
                let own_renaming = self.right.is_none().then(|| &self.renamings[witness.renaming]);
                Ok(Answer::Different(witness.confirmed(self.question.notion, own_renaming)?.into()))
            }
        }
    }

    /// Explores layer by layer, with the walk close behind.
    fn linear(&mut self, random_steps: &RandomSteps) -> Result<Answer<Difference>, Stop> {
        let (mut walk, goal) = (Walk::new(self.sides(), random_steps)?, self.question.depth);
        let mut explored = Ok(());
        loop {
            let (sides, reach) = (self.sides(), self.depth());
            let budget = match &explored {
                Err(Stop::Limit(Limit::States(_))) => usize::MAX,
                Err(_) => 0,
                Ok(()) if reach == usize::MAX => {
                    (FREE_SEARCH_WORK + sides.left.branch_count() / SEARCH_SHARE).min(8 * sides.left.branch_count())
                }
                Ok(()) if reach >= goal => usize::MAX,
                Ok(()) => FREE_SEARCH_WORK + sides.left.branch_count() / SEARCH_SHARE,
            };
            while walk.steps < reach.min(goal) && walk.work() < budget {
                if let Some(renaming) = walk.step(sides, random_steps, &self.limits)? {
                    return Ok(Answer::Different(
                        extract::difference(sides, renaming, walk.steps + 1, random_steps, &self.limits)?.into(),
                    ));
                }
            }
            if reach == usize::MAX {
                return self.on_whole_model(random_steps);
            }
            if walk.steps >= goal {
                return Ok(Answer::Alike(Proof {
                    method: Method::LinearAlgebra,
                    doubt: doubt([sides.left, sides.right], goal),
                }));
            }
            explored?;
            // All shorter words are covered, so whatever a probe finds at the next length is a shortest witness.
            if walk.steps == reach
                && reach > 0
                && sides.left.next_layer_estimate() > WIDE_LAYER
                && let Some(claim) =
                    probe::search(self.left, self.right(), &self.renamings, random_steps.notion, reach + 1..=reach + 1)?
            {
                return Ok(Answer::Different(claim.into()));
            }
            explored = self.explore_to((reach + 1).min(goal));
        }
    }

    fn on_whole_model(&self, random_steps: &RandomSteps) -> Result<Answer<Difference>, Stop> {
        let (sides, limits, seed) = (self.sides(), &self.limits, self.question.seed);
        let mut proof = Proof::certain(Method::StatePermutation);
        let mut open = Vec::new();
        for (position, renaming) in self.renamings.iter().enumerate() {
            if !self
                .permutations
                .get(position)
                .is_some_and(|p| permutes_states(self.left.machine, sides.left, p, limits))
            {
                let blocks = Blocks::joint(sides.left, sides.right, renaming, seed, limits)?;
                proof = proof.and(Proof { method: Method::Bisimulation, doubt: blocks.doubt });
                open.extend((!blocks.start_alike(sides.left, sides.right)).then_some(position));
            }
        }
        if open.is_empty() {
            return Ok(Answer::Alike(proof));
        }
        self.on_quotients(&open, proof, |sides| {
            let mut proved = true;
            for renaming in 0..sides.renamings.len() {
                proved = proved
                    && (proportions::prove(sides, renaming, random_steps, limits)?
                        || sparse::prove(sides, renaming, random_steps.field, limits)?);
            }
            let mut walk = Walk::new(sides, random_steps)?;
            if !proved && let Some(renaming) = walk.finish(sides, random_steps, self.question.depth, limits)? {
                return Ok(Answer::Different(
                    extract::difference(sides, renaming, walk.steps + 1, random_steps, limits)?.into(),
                ));
            }
            // All three tests may have run, and none looks further than one step for each state.
            let steps = 3 * (sides.left.states.len() + sides.right.states.len());
            Ok(Answer::Alike(Proof { method: Method::LinearAlgebra, doubt: doubt([sides.left, sides.right], steps) }))
        })
    }

    /// Asks `test` about the complete sides with their bisimilar states merged, under the `open` renamings.
    fn on_quotients(
        &self,
        open: &[usize],
        mut so_far: Proof,
        test: impl FnOnce(Sides) -> Result<Answer<Difference>, Limit>,
    ) -> Result<Answer<Difference>, Stop> {
        let mut shrink = |side: &Transducer| -> Result<Option<Transducer>, Stop> {
            let blocks = Blocks::of(side, self.question.seed, &self.limits)?;
            so_far.doubt = so_far.doubt.plus(blocks.doubt);
            (blocks.count < side.states.len()).then(|| blocks.quotient(side, &self.limits)).transpose()
        };
        let whole = self.sides();
        let left = shrink(whole.left)?;
        let right = if self.right.is_some() { shrink(whole.right)? } else { None };
        let left = left.as_ref().unwrap_or(whole.left);
        let right = if self.right.is_some() { right.as_ref().unwrap_or(whole.right) } else { left };
        let renamings: Vec<Renaming> = open.iter().map(|&position| self.renamings[position].clone()).collect();
        Ok(match test(Sides { left, right, renamings: &renamings })? {
            Answer::Alike(proof) => Answer::Alike(so_far.and(proof)),
            Answer::Different(claim) => {
                Answer::Different(Difference { renaming: open[claim.renaming], ..*claim }.into())
            }
        })
    }

    /// No word shorter than `steps` tells the sides apart. The depth doubles, to find a short witness early.
    fn qualitative(&mut self, mut steps: usize) -> Result<Answer<Difference>, Stop> {
        let (goal, limits) = (self.question.depth, self.limits.clone());
        let search = |sides: Sides, steps| {
            let difference = qualitative::shortest_difference(sides, steps, &limits)?;
            Ok(difference.map_or(Answer::Alike(Proof::certain(Method::LanguageEquivalence)), |claim| {
                Answer::Different(claim.into())
            }))
        };
        loop {
            let explored = self.explore_to(steps);
            if self.depth() == usize::MAX {
                let all: Vec<usize> = (0..self.renamings.len()).collect();
                return self
                    .on_quotients(&all, Proof::certain(Method::LanguageEquivalence), |sides| search(sides, goal));
            }
            if matches!(explored, Ok(()) | Err(Stop::Limit(Limit::States(_)))) {
                let reach = steps.min(self.depth());
                match search(self.sides(), reach)? {
                    Answer::Alike(_) if reach < goal => limits.covered_steps(reach),
                    answer => return Ok(answer),
                }
            }
            explored?;
            steps = steps.saturating_mul(2).min(goal);
        }
    }
}

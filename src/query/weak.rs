//! When weak symmetry checks an invariant, and when it gives way to the plain search.
//!
//! Either can be exponentially faster than the other, and the text does not tell which. So they take turns, with more
//! work in each round.

use crate::limits::{Limit, Limits, Stop};
use crate::model::{Model, Property, SortId};
use crate::verify::weak::{Answer, Problem, sort_to_rename};
use crate::verify::{Finding, Reduction, Verdict, check_property};

/// A plain search of this many states takes no time to speak of, and its counterexamples are shortest.
const FEW_STATES: usize = 20_000;
/// Once weak symmetry has found a failure, this many are searched for a shortest run under `auto`.
const MANY_STATES: usize = 1_000_000;

/// The work of weak symmetry up to the end of the first round, some 20 ms, and its growth from round to round.
const FIRST_ROUND: u64 = 250_000;
const GROWTH: u64 = 3;
/// While weak symmetry prunes, the plain search has no turn before this much work.
const HEAD_START: u64 = 2_000_000;
/// The work for which the plain search gets one step of one mover, which takes it about half as long.
const WORK_PER_STEP: u64 = 2;
/// It gets this many times more if weak symmetry prunes next to nothing.
const SHARE_IF_LITTLE_IS_PRUNED: u64 = 256;

/// How far weak symmetry is followed.
#[derive(Clone, Copy)]
struct Patience {
    /// Whether it gives way for good once it prunes next to nothing, or has done [`TRIAL_WORK`].
    is_trial: bool,
    max_starts: usize,
    /// How many states are searched for a shorter run than the one that it finds.
    nearby_states: usize,
}

/// A second or two.
const TRIAL_WORK: u64 = 20_000_000;
const TRIAL: Patience = Patience { is_trial: true, max_starts: 1 << 16, nearby_states: MANY_STATES };
const ASKED_FOR: Patience = Patience { is_trial: false, max_starts: 1 << 22, nearby_states: FEW_STATES };

const PRUNED_LITTLE: &str = "weak symmetry pruned next to nothing, and gave way";
const PLAIN_WAS_FASTER: &str = "weak symmetry gave way to the plain search, which was faster";

struct Check<'a> {
    model: &'a Model,
    property: &'a Property,
    limits: &'a Limits,
}

/// How the turns end.
enum Outcome {
    Weak(Finding),
    /// With the reason why it was not weak symmetry.
    Plain(Finding, &'static str),
    GivesWay(&'static str),
}

impl Check<'_> {
    fn plain(&self, max_states: usize) -> Result<Finding, Stop> {
        let limits = self.limits.clone().with_max_states(Some(max_states));
        check_property(self.model, self.property, Reduction::Symmetry, &limits)
    }

    /// What the plain search finds within `max_states`, if more states would not change it.
    fn plain_within(&self, max_states: usize) -> Result<Option<Finding>, Stop> {
        let finding = self.plain(max_states)?;
        Ok(match finding.verdict {
            Verdict::Undecided(_) => None,
            // A case that was cut short may have a shorter run.
            Verdict::Fails(_) if finding.cases_checked > 1 && finding.states >= max_states as u64 => None,
            Verdict::Holds | Verdict::Fails(_) => Some(finding),
        })
    }

    fn take_turns(&self, sort: SortId, patience: Patience) -> Result<Outcome, Stop> {
        let problem = Problem::new(self.model, self.property, sort)?;
        let (mut attempt, mut work) = (problem.attempt(patience.max_starts, self.limits)?, FIRST_ROUND);
        loop {
            match attempt.run(work)? {
                Answer::Found(finding) => return Ok(Outcome::Weak(*finding)),
                Answer::GivesWay(reason) => return Ok(Outcome::GivesWay(reason)),
                Answer::Unfinished => {}
            }
            let (share, reason) = match attempt.prunes_little() {
                true => (SHARE_IF_LITTLE_IS_PRUNED, PRUNED_LITTLE),
                false => (u64::from(work >= HEAD_START), PLAIN_WAS_FASTER),
            };
            if patience.is_trial && (attempt.prunes_little() || work >= TRIAL_WORK) {
                return Ok(Outcome::GivesWay(reason));
            }
            let states = work.saturating_mul(share) / (WORK_PER_STEP * problem.movers() as u64);
            if states > 0
                && let Some(finding) = self.plain_within(states as usize)?
            {
                return Ok(Outcome::Plain(finding, reason));
            }
            work = work.saturating_mul(GROWTH);
        }
    }

    /// The finding, and why it is not one of weak symmetry, if so.
    fn answer(&self, sort: SortId, patience: Patience) -> Result<(Finding, Option<&'static str>), Stop> {
        let give_way = |reason| Ok((self.plain(usize::MAX)?, Some(reason)));
        let failure = match self.take_turns(sort, patience) {
            Ok(Outcome::Weak(finding @ Finding { verdict: Verdict::Holds, .. })) => return Ok((finding, None)),
            Ok(Outcome::Plain(finding, reason)) => return Ok((finding, Some(reason))),
            Ok(Outcome::GivesWay(reason)) => return give_way(reason),
            Err(Stop::Limit(Limit::Branches)) => return give_way("weak symmetry gave way to a start with many draws"),
            Err(Stop::Limit(_)) if patience.is_trial => return give_way("weak symmetry reached a limit"),
            Err(Stop::Limit(limit)) => return Ok((Finding::new(Verdict::Undecided(limit), "weak"), None)),
            Ok(Outcome::Weak(finding)) => Ok(finding),
            Err(error) => Err(error),
        };
        // A failure or an error is shown with a shortest run, if one is near.
        let shortest = self.plain(patience.nearby_states)?;
        Ok((if matches!(shortest.verdict, Verdict::Fails(_)) { shortest } else { failure? }, None))
    }
}

/// `--reduce weak`. What the method does not cover, or does not help with, is checked with plain symmetry.
pub fn check(model: &Model, property: &Property, limits: &Limits) -> Result<Finding, Stop> {
    let check = Check { model, property, limits };
    let (mut finding, reason) = match sort_to_rename(model, property) {
        Ok(sort) => check.answer(sort, ASKED_FOR)?,
        Err(reason) => (check.plain(usize::MAX)?, Some(reason)),
    };
    finding.notes.extend(reason.map(str::to_owned));
    Ok(finding)
}

/// `--reduce auto`: plain symmetry, with a short trial of weak symmetry once that has proved large.
pub fn check_if_it_helps(model: &Model, property: &Property, limits: &Limits) -> Result<Finding, Stop> {
    let check = Check { model, property, limits };
    let Ok(sort) = sort_to_rename(model, property) else { return check.plain(usize::MAX) };
    match check.plain_within(FEW_STATES)? {
        Some(finding) => Ok(finding),
        None => Ok(check.answer(sort, TRIAL)?.0),
    }
}

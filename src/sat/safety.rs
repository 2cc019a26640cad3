//! Can a run end with a bad step? Every method that can say so gets a share of the work.

use super::bounded::{shortest, unroll};
use super::confirm::confirm;
use super::guesses::{self, Facts};
use super::ic3;
use super::simulation::stumble;
use super::system::{Clause, Run, System};
use super::work::Won;
use crate::gates::Lit;
use crate::limits::Limit;

/// Beside a proof, the bounded search ends at this size.
const MOST_UNROLLED_VARIABLES: usize = 1 << 19;

/// The answer that is expected. It only says how the work is shared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likely {
    Run,
    Proof,
    Either,
}

enum Verdict {
    Run(Run),
    /// With all facts that are now known.
    Safe(Vec<Clause>),
}

/// The facts of each round of guessing, the cheapest first.
async fn guess(system: &System, round: usize, facts: &[Clause]) -> Facts {
    let guesses = system.guesses.clone().expect("a design has them");
    match round {
        0 => guesses.pairs.await,
        1 => guesses::pairs(system, facts.to_vec(), system.guessed).await,
        _ => guesses.triples.await,
    }
}

/// IC3 begins again whenever guessing has brought new facts.
async fn prove(system: &System, bad: Lit) -> Result<Verdict, Limit> {
    let (meter, mut facts) = (&system.meter, system.facts.clone());
    let mut search = Box::pin(ic3::search(system, facts.clone(), bad));
    let mut found = None;
    for (round, shares) in [[4, 1], [4, 1], [1, 1]].into_iter().enumerate() {
        match meter.race(shares, guess(system, round, &facts), &mut search).await {
            Won::First(new) => {
                let known: rustc_hash::FxHashSet<&Clause> = facts.iter().collect();
                let new: Vec<Clause> = new?.iter().filter(|&fact| !known.contains(fact)).cloned().collect();
                if !new.is_empty() {
                    facts.extend(new);
                    search = Box::pin(ic3::search(system, facts.clone(), bad));
                }
            }
            Won::Second(result) => {
                found = Some(result);
                break;
            }
        }
    }
    let found = match found {
        Some(found) => found,
        None => search.await,
    };
    match found {
        Err(run) => Ok(Verdict::Run(run)),
        Ok(invariant) => {
            confirm(system, &facts, &invariant, bad).await?;
            facts.extend(invariant);
            Ok(Verdict::Safe(facts))
        }
    }
}

/// Some run whose last step is bad, though not always allowed. If there is none, the system keeps the invariant.
pub async fn find_run(system: &mut System, bad: Lit, likely: Likely) -> Result<Option<Run>, Limit> {
    if bad == Lit::FALSE {
        return Ok(None);
    }
    let verdict = {
        let (system, meter) = (&*system, &system.meter);
        let unrolled = Box::pin(unroll(system, bad, usize::MAX, MOST_UNROLLED_VARIABLES));
        let refutation = async {
            let run = meter.helped([2, 1], unrolled, Box::pin(stumble(system, bad))).await;
            Ok(Verdict::Run(run))
        };
        let shares = match likely {
            Likely::Run => [6, 1],
            Likely::Proof => [1, 8],
            Likely::Either => [1, 2],
        };
        meter.race(shares, refutation, Box::pin(prove(system, bad))).await.either()
    };
    Ok(match verdict? {
        Verdict::Run(run) => Some(run),
        Verdict::Safe(facts) => {
            system.facts = facts;
            None
        }
    })
}

/// A shortest run like this one, if it takes at most this much work to find, and whether it did.
pub async fn shorten(system: &System, bad: Lit, run: Run, work: u64) -> (Run, bool) {
    match system.meter.within(work, Box::pin(shortest(system, bad, run.inputs.len() - 1))).await {
        Some(shorter) => (shorter.unwrap_or(run), true),
        None => (run, false),
    }
}

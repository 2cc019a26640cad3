//! Finds the inputs that make a wait endless, by tying them and asking again.

use super::{Arbiter, Bound, Run, Shown, Tie, Waits};
use crate::diagnostic::Diagnostic;
use crate::ir::Input;

const MOST_TIES: usize = 3;
/// Each attempt repeats the whole search for waits.
const MOST_ATTEMPTS: usize = 12;
/// Of the inputs that are not requests, only so many are tried.
const MOST_INPUTS: usize = 24;

/// Ties under which every wait has a bound.
pub struct Stall {
    pub ties: Vec<Tie>,
    pub longest_wait: u64,
}

/// What the search for waits comes to.
#[derive(Default)]
pub struct Attempt {
    /// If every wait is known to have a bound, and some port can be served.
    longest_wait: Option<u64>,
    /// If some wait is endless, the ties that its loop keeps to. They cannot end it.
    useless: Option<Vec<Tie>>,
}

/// The narrowest inputs first, since a handshake is one bit wide.
fn possible_ties(arbiter: &Arbiter) -> Vec<Tie> {
    let mut inputs = arbiter.free_inputs();
    inputs.sort_by_key(|name| arbiter.input_signals(name).len());
    let both = |name: String| [true, false].map(|level| Tie { name: name.clone(), level });
    inputs.into_iter().take(MOST_INPUTS).flat_map(both).collect()
}

impl Attempt {
    pub fn new(arbiter: &Arbiter, waits: &Waits) -> Attempt {
        let longest_wait = waits.ports.iter().try_fold(0, |longest, port| match port.wait {
            Ok(Shown { value: Bound::Finite(steps), .. }) => Some(steps.max(longest)),
            Ok(Shown { value: Bound::Unbounded, .. }) | Err(_) => None,
        });
        let known = waits.ports.iter().filter_map(|port| port.wait.as_ref().ok());
        let endless = known.filter(|wait| wait.value == Bound::Unbounded).find_map(|wait| wait.run.as_ref());
        let keeps_to = |run: &Run, tie: &Tie| {
            let is_level =
                |input: &Input| arbiter.input_signals(&tie.name).all(|it| input.signals.contains(&it) == tie.level);
            run.inputs[run.loop_start.unwrap_or(0)..].iter().all(is_level)
        };
        Attempt {
            longest_wait: longest_wait.filter(|_| waits.most_at_once.as_ref().is_ok_and(|most| most.value > 0)),
            useless: endless.map(|run| possible_ties(arbiter).into_iter().filter(|tie| keeps_to(run, tie)).collect()),
        }
    }
}

/// Tries the fewest ties first, and only sets of them that break every endless wait met so far.
pub fn find(
    arbiter: &Arbiter,
    waits: &Waits,
    mut attempt: impl FnMut(&[Tie]) -> Result<Attempt, Diagnostic>,
) -> Result<Option<Stall>, Diagnostic> {
    let Some(useless) = Attempt::new(arbiter, waits).useless else { return Ok(None) };
    let (possible, mut loops, mut attempts) = (possible_ties(arbiter), vec![useless], 0);
    // Each set of ties, with those that may still be added to it.
    let mut sets: Vec<(Vec<Tie>, &[Tie])> = vec![(Vec::new(), &possible)];
    for _ in 0..MOST_TIES {
        for (smaller, more) in std::mem::take(&mut sets) {
            for (position, tie) in more.iter().enumerate() {
                let ties = [&smaller[..], std::slice::from_ref(tie)].concat();
                if attempts < MOST_ATTEMPTS && loops.iter().all(|kept| ties.iter().any(|tie| !kept.contains(tie))) {
                    attempts += 1;
                    let found = attempt(&ties)?;
                    if let Some(longest_wait) = found.longest_wait {
                        return Ok(Some(Stall { ties, longest_wait }));
                    }
                    loops.extend(found.useless.map(|kept| [kept, ties.clone()].concat()));
                }
                // The two levels of an input stand side by side.
                sets.push((ties, &more[(position | 1) + 1..]));
            }
        }
    }
    Ok(None)
}

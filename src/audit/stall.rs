//! Finds the inputs that make a wait endless, by tying them and asking again.

use super::{Arbiter, Tie};
use crate::diagnostic::Diagnostic;
use crate::ir::{Input, Path};
use crate::marked::Bound;

const MOST_TIES: usize = 3;
/// Each trial repeats the search for waits.
const MOST_TRIALS: usize = 13;
/// Of the inputs that are not requests, only so many are tried.
const MOST_INPUTS: usize = 24;

/// What some ties come to.
pub enum Trial {
    /// They keep the assumptions, leave every port able to be served, and end every wait of the kind in question.
    /// They come with the longest wait.
    Ends(Bound),
    /// The inputs of a loop in which a port waits for ever.
    Endless(Vec<Input>),
    Useless,
}

impl Trial {
    pub fn endless(run: &Path) -> Trial {
        Trial::Endless(run.word().split_off(run.repeats_from.unwrap_or(0)))
    }
}

/// The narrowest inputs first, since a handshake is one bit wide.
fn possible_ties(arbiter: &Arbiter) -> Vec<Tie> {
    let mut inputs = arbiter.free_inputs();
    inputs.sort_by_key(|name| arbiter.input_signals(name).len());
    let both = |name: String| [true, false].map(|level| Tie { name: name.clone(), level });
    inputs.into_iter().take(MOST_INPUTS).flat_map(both).collect()
}

/// Tries the fewest ties first, and only sets of them that break every endless wait met so far.
pub fn find(
    arbiter: &Arbiter,
    mut trial: impl FnMut(&[Tie]) -> Result<Trial, Diagnostic>,
) -> Result<Option<(Vec<Tie>, Bound)>, Diagnostic> {
    let (possible, mut loops, mut trials) = (possible_ties(arbiter), Vec::<Vec<Tie>>::new(), 0);
    // Each set of ties, with those that may still be added to it.
    let mut sets: Vec<(Vec<Tie>, &[Tie])> = vec![(Vec::new(), &possible)];
    for _ in 0..MOST_TIES {
        for (smaller, more) in std::mem::take(&mut sets) {
            for (position, tie) in more.iter().enumerate() {
                let ties = [&smaller[..], std::slice::from_ref(tie)].concat();
                if trials < MOST_TRIALS && loops.iter().all(|kept| ties.iter().any(|tie| !kept.contains(tie))) {
                    trials += 1;
                    match trial(&ties)? {
                        Trial::Ends(outcome) => return Ok(Some((ties, outcome))),
                        Trial::Endless(inputs) => {
                            // The loop may not list an input that is tied.
                            let is_kept = |tie: &&Tie| match ties.iter().find(|tied| tied.name == tie.name) {
                                Some(tied) => tied.level == tie.level,
                                None => arbiter.keeps_to(&inputs, tie),
                            };
                            loops.push(possible.iter().filter(is_kept).cloned().collect());
                        }
                        // What is wrong with these is wrong with more.
                        Trial::Useless => continue,
                    }
                }
                // The two levels of an input stand side by side.
                sets.push((ties, &more[(position | 1) + 1..]));
            }
        }
    }
    Ok(None)
}

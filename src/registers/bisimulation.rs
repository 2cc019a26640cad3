//! Language equivalence by symbolic bisimulation, after Murawski, Ramsay and Tzevelekos.
//!
//! The search is breadth first and skips each tuple that earlier ones generate. "Alike for k more steps" is closed under
//! the rules of the generating system, so a skipped tuple fails no sooner than one that was kept, and the first failure
//! gives a shortest witness.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::automaton::{Automaton, Mode, Transition};
use super::generators::GeneratingSystem;
use super::partial::Partial;
use super::run::{Datum, Move, Witness};
use crate::group::Permutation;
use crate::limits::{Limit, Limits};

pub enum Verdict {
    /// `tuples` generate the bisimulation.
    Equivalent {
        tuples: usize,
    },
    Different(Witness),
}

/// How many data have been seen.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum History {
    /// Every one of them is still in a register of one automaton or the other.
    Exactly(usize),
    /// More than the registers hold. A word can leave a forgotten datum unused for ever, so one is as good as many.
    Large,
}

/// All pairs of configurations that are the same up to renaming the data.
struct Tuple {
    states: [usize; 2],
    /// Pairs the first automaton's slots with the second's that hold the same datum.
    matching: Partial,
    history: History,
}

/// How one automaton takes a letter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Effect {
    to: usize,
    /// The register that is given the datum.
    stored: Option<u32>,
}

struct Search<'a> {
    automata: [&'a Automaton; 2],
    /// For each side's tags, the other side's number for them.
    translation: [Vec<Option<usize>>; 2],
    system: GeneratingSystem,
    nodes: FxHashMap<(usize, usize, History), usize>,
    /// For each tuple that was kept, the tuple and the move that led to it.
    trail: Vec<Option<(usize, Move)>>,
    queue: VecDeque<(usize, Tuple)>,
    limits: &'a Limits,
}

pub fn compare(automata: [&Automaton; 2], limits: &Limits) -> Result<Verdict, Limit> {
    let translation = [0, 1].map(|side| {
        let numbers = automata[1 - side].tag_numbers();
        automata[side].tags.iter().map(|tag| numbers.get(tag.as_str()).copied()).collect()
    });
    let (system, nodes, trail, queue) = Default::default();
    let mut search = Search { automata, translation, system, nodes, trail, queue, limits };

    // The history matters only where a locally fresh transition meets a globally fresh one.
    let uses = |side: usize, mode| automata[side].transitions().iter().any(|transition| transition.mode == mode);
    let can_meet = (0..2).any(|side| uses(side, Mode::Fresh) && uses(1 - side, Mode::New));
    let history = if can_meet { History::Exactly(0) } else { History::Large };
    search.visit(Tuple { states: automata.map(|a| a.start), matching: Partial::from_fn(0, 0, Some), history }, None)?;

    while let Some((index, tuple)) = search.queue.pop_front() {
        if let Some(last) = search.expand(index, &tuple)? {
            return Witness::replayed(automata, &search.moves_to(index, last), limits).map(Verdict::Different);
        }
    }
    Ok(Verdict::Equivalent { tuples: search.trail.len() })
}

impl<'a> Search<'a> {
    /// Visits the tuple's successors, unless it has a move that only one side can take.
    fn expand(&mut self, index: usize, tuple: &Tuple) -> Result<Option<Move>, Limit> {
        let matchings = [&tuple.matching, &tuple.matching.inverse()];
        let unmatched = matchings.map(|matching| matching.unmatched().collect::<Vec<_>>());
        let mut taken = FxHashSet::default();
        for side in 0..2 {
            for transition in self.automata[side].leaving(tuple.states[side]) {
                self.limits.check()?;
                for datum in self.accepted_data(tuple, side, transition, &unmatched[1 - side]) {
                    let step = Move { side, tag: transition.tag, datum };
                    let slots = datum.slots(matchings);
                    let Some(answer) = self.answer(tuple, step, slots[1 - side]) else { return Ok(Some(step)) };
                    let pair = if side == 0 { [transition, answer] } else { [answer, transition] };
                    let effects = pair.map(|t| Effect { to: t.to, stored: t.stores_in() });
                    // Which shared datum is read makes no difference, nor whether an unheld one is new.
                    let joined = slots.contains(&None).then_some(slots);
                    if taken.insert((effects, joined)) {
                        self.visit(self.successor(tuple, effects, slots), Some((index, step)))?;
                    }
                }
            }
        }
        Ok(None)
    }

    /// One datum of each kind that the transition takes. `others` are the slots that only the other side fills.
    fn accepted_data<'b>(
        &self,
        tuple: &Tuple,
        side: usize,
        transition: &Transition,
        others: &'b [usize],
    ) -> impl Iterator<Item = Datum> + use<'b> {
        let state = &self.automata[side].states[tuple.states[side]];
        let first = match transition.mode {
            Mode::Read => Datum::Held { side, slot: state.slot(transition.register).expect("the builder checked it") },
            Mode::Fresh | Mode::New => Datum::New,
        };
        let is_local = transition.mode == Mode::Fresh;
        let others = if is_local { others } else { &[] };
        let forgotten = (is_local && tuple.history == History::Large).then_some(Datum::Forgotten);
        [first].into_iter().chain(others.iter().map(move |&slot| Datum::Held { side: 1 - side, slot })).chain(forgotten)
    }

    /// The transition by which the other side follows a move whose datum it has in `slot`.
    fn answer(&self, tuple: &Tuple, step: Move, slot: Option<usize>) -> Option<&'a Transition> {
        let (automaton, state) = (self.automata[1 - step.side], tuple.states[1 - step.side]);
        let register = slot.map(|slot| automaton.states[state].registers[slot]);
        let transition = automaton.transition(state, self.translation[step.side][step.tag]?, register)?;
        (transition.mode != Mode::New || step.datum == Datum::New).then_some(transition)
    }

    /// `slots` say where each side holds the datum beforehand.
    fn successor(&self, tuple: &Tuple, effects: [Effect; 2], slots: [Option<usize>; 2]) -> Tuple {
        let kept = [0, 1].map(|side| self.kept_slots(side, tuple.states[side], effects[side]));
        let mut matching = kept[0].inverse().then(&tuple.matching).then(&kept[1]);
        let place_of_datum = |side: usize| match effects[side].stored {
            Some(register) => self.automata[side].states[effects[side].to].slot(register),
            None => kept[side].get(slots[side]?),
        };
        if slots.contains(&None)
            && let (Some(first), Some(second)) = (place_of_datum(0), place_of_datum(1))
        {
            matching.join(first, second);
        }
        let held = matching.targets() + matching.unmatched().count();
        let history = match tuple.history {
            History::Exactly(seen) if seen + usize::from(slots == [None; 2]) == held => History::Exactly(held),
            _ => History::Large,
        };
        Tuple { states: effects.map(|effect| effect.to), matching, history }
    }

    /// Where the contents of each slot end up, unless they are erased or overwritten.
    fn kept_slots(&self, side: usize, from: usize, effect: Effect) -> Partial {
        let [before, after] = [from, effect.to].map(|state| &self.automata[side].states[state].registers);
        let mut place = 0;
        Partial::from_fn(before.len(), after.len(), |slot| {
            while after.get(place).is_some_and(|&register| register < before[slot]) {
                place += 1;
            }
            (after.get(place) == Some(&before[slot]) && effect.stored != Some(before[slot])).then_some(place)
        })
    }

    fn visit(&mut self, tuple: Tuple, origin: Option<(usize, Move)>) -> Result<(), Limit> {
        let [from, to] = [0, 1].map(|side| self.node(side, &tuple));
        let matching = match tuple.history {
            History::Exactly(seen) => &Partial::from(&spread_over_history(&tuple.matching, seen)),
            History::Large => &tuple.matching,
        };
        if self.system.insert(from, matching, to, self.limits)? {
            self.queue.push_back((self.trail.len(), tuple));
            self.trail.push(origin);
        }
        self.limits.check_states(self.trail.len())
    }

    /// In a small history a matching cannot be extended at will, so each datum that a state does not hold is given a
    /// spare slot, and all matchings are total.
    fn node(&mut self, side: usize, tuple: &Tuple) -> usize {
        let slots = self.automata[side].states[tuple.states[side]].registers.len();
        let spares = match tuple.history {
            History::Exactly(seen) => seen - slots,
            History::Large => 0,
        };
        let key = (side, tuple.states[side], tuple.history);
        *self.nodes.entry(key).or_insert_with(|| self.system.add_node(slots, spares))
    }

    fn moves_to(&self, index: usize, last: Move) -> Vec<Move> {
        let trail = std::iter::successors(Some((index, last)), |&(index, _)| self.trail[index]);
        let mut moves: Vec<Move> = trail.map(|(_, step)| step).collect();
        moves.reverse();
        moves
    }
}

/// Pairs the slots that only one side fills with the other side's spares.
fn spread_over_history(matching: &Partial, seen: usize) -> Permutation {
    let mut spare = matching.targets()..seen;
    Partial::from_fn(matching.sources(), seen, |slot| matching.get(slot).or_else(|| spare.next())).completed(seen)
}

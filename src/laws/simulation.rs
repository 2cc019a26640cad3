//! Decides an inclusion without hypotheses, by simulation between the position automata of its sides.
//! `docs/internals.md` has the argument for both answers.

use fixedbitset::FixedBitSet;

use super::programs::{Program, uniform};
use super::term::{Inclusion, Law, Term, TermId, intern};
use crate::limits::{Limit, Limits};

const START: usize = 0;
/// Accepts nothing. Any step may be answered by moving here, which is how `a;0 = 0` is proved.
const DEAD: usize = 1;

/// After the two states above, a state for each occurrence of a name, entered by a step of that name.
struct Automaton {
    names: Vec<Option<usize>>,
    next: Vec<FixedBitSet>,
    accepting: Vec<bool>,
}

#[derive(Default)]
struct Fragment {
    skippable: bool,
    first: Vec<usize>,
    last: Vec<usize>,
}

impl Automaton {
    fn of(law: &Law, term: TermId) -> Automaton {
        let mut automaton =
            Automaton { names: vec![None; 2], next: vec![FixedBitSet::new(); 2], accepting: Vec::new() };
        let whole = automaton.add(law, term);
        automaton.link(&[START], &whole.first);
        let accepts = |state| whole.last.contains(&state) || (state == START && whole.skippable);
        automaton.accepting = (0..automaton.names.len()).map(accepts).collect();
        automaton
    }

    fn link(&mut self, from: &[usize], to: &[usize]) {
        let to: FixedBitSet = to.iter().copied().collect();
        from.iter().for_each(|&state| self.next[state].union_with(&to));
    }

    fn add(&mut self, law: &Law, term: TermId) -> Fragment {
        match law.terms[term] {
            Term::Zero => Fragment::default(),
            Term::One => Fragment { skippable: true, ..Fragment::default() },
            Term::Name(name) => {
                let state = self.names.len();
                self.names.push(Some(name));
                self.next.push(FixedBitSet::new());
                Fragment { skippable: false, first: vec![state], last: vec![state] }
            }
            Term::Choice(left, right) => {
                let (left, right) = (self.add(law, left), self.add(law, right));
                let (first, last) = ([left.first, right.first].concat(), [left.last, right.last].concat());
                Fragment { skippable: left.skippable || right.skippable, first, last }
            }
            Term::Sequence(left, right) => {
                let (mut left, mut right) = (self.add(law, left), self.add(law, right));
                self.link(&left.last, &right.first);
                left.first.extend(right.first.iter().filter(|_| left.skippable));
                right.last.extend(left.last.iter().filter(|_| right.skippable));
                Fragment { skippable: left.skippable && right.skippable, first: left.first, last: right.last }
            }
            Term::Star(body) => {
                let body = self.add(law, body);
                self.link(&body.last, &body.first);
                Fragment { skippable: true, ..body }
            }
        }
    }
}

/// What a state of the lower side does that a state of the upper side cannot match.
#[derive(Clone, Copy, PartialEq)]
enum Challenge {
    Stop,
    Step(usize),
}

pub struct Simulation {
    lower: Automaton,
    upper: Automaton,
    /// By lower and upper state; none where the upper simulates the lower. A step leads to pairs challenged earlier.
    challenges: Vec<Vec<Option<Challenge>>>,
}

impl Simulation {
    pub fn of(law: &Law, inclusion: Inclusion, limits: &Limits) -> Result<Simulation, Limit> {
        let (lower, upper) = (Automaton::of(law, inclusion.lower.term), Automaton::of(law, inclusion.upper.term));
        let stops = |&p: &bool| upper.accepting.iter().map(|&q| (p && !q).then_some(Challenge::Stop)).collect();
        let challenges = lower.accepting.iter().map(stops).collect();
        let mut simulation = Simulation { lower, upper, challenges };
        while simulation.holds() && simulation.refine() {
            limits.check()?;
        }
        Ok(simulation)
    }

    pub fn holds(&self) -> bool {
        self.challenges[START][START].is_none()
    }

    /// Challenges the pairs that fail in one more step, and says whether there were any.
    fn refine(&mut self) -> bool {
        let mut unanswered = vec![FixedBitSet::with_capacity(self.lower.names.len()); self.upper.names.len()];
        for (step, row) in self.challenges.iter().enumerate().filter(|(_, row)| row[DEAD].is_some()) {
            let answers = (0..row.len()).filter(|&q| row[q].is_none() && self.upper.names[q] == self.lower.names[step]);
            let answers: FixedBitSet = answers.collect();
            for (steps, next) in unanswered.iter_mut().zip(&self.upper.next) {
                steps.set(step, next.is_disjoint(&answers));
            }
        }
        let mut changed = false;
        for (row, next) in self.challenges.iter_mut().zip(&self.lower.next) {
            for (challenge, steps) in row.iter_mut().zip(&unanswered) {
                if challenge.is_none() && !next.is_disjoint(steps) {
                    (*challenge, changed) = (next.intersection(steps).next().map(Challenge::Step), true);
                }
            }
        }
        changed
    }

    /// Where the simulation fails: programs on at most `max_states` states, and the state in which the lower side
    /// can surely end while the upper cannot. A state is a pair of the automata's states, and each step goes at
    /// random to one of the upper side's answers, so that whichever it picks may be the one that is then challenged.
    pub fn counterexample(&self, names: usize, max_states: usize) -> Option<(Vec<Program>, usize)> {
        let state = |p: usize, q: usize| match self.challenges[p][q] {
            Some(Challenge::Step(step)) => Some((step, q)),
            _ => None,
        };
        let mut states = vec![state(START, START)];
        let mut moves = Vec::new();
        while let Some(&current) = states.get(moves.len()) {
            moves.push(current.map(|(step, q)| {
                let name = self.lower.names[step];
                let mut answers: Vec<_> = self.upper.next[q].ones().filter(|&q| self.upper.names[q] == name).collect();
                answers.extend(answers.is_empty().then_some(DEAD));
                (name, answers.into_iter().map(|q| intern(&mut states, state(step, q))).collect::<Vec<_>>())
            }));
            if states.len() > max_states {
                return None;
            }
        }
        let mut programs = vec![vec![Vec::new(); states.len()]; names];
        for (from, step) in moves.iter().enumerate() {
            if let Some((Some(name), targets)) = step {
                programs[*name][from].push(uniform(states.len(), |to| targets.contains(&to)));
            }
        }
        Some((programs, states.iter().position(Option::is_none)?))
    }
}

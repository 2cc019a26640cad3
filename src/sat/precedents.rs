//! What was found for one question, as hints for like ones. Most of the proof for one port often suits the next, and
//! so does its worst run.

use std::sync::{Arc, Mutex, MutexGuard};

use super::system::{Clause, Run, System};

/// An invariant is hard if it took so many questions to the solver.
const FEWEST_QUESTIONS: u64 = 1000;
/// Of either kind, for one search.
const MOST_TRIED: usize = 4;

struct Invariant {
    latches: usize,
    subject: Option<usize>,
    /// The place of each latch, and whether it is inverted.
    clauses: Vec<Vec<(usize, bool)>>,
    questions: u64,
}

struct Worst {
    /// The input that waits.
    request: usize,
    weight: u64,
    run: Run,
}

#[derive(Default)]
struct Known {
    invariants: Vec<Invariant>,
    runs: Vec<Worst>,
}

#[derive(Clone, Default)]
pub struct Precedents(Arc<Mutex<Known>>);

fn request_of(system: &System) -> Option<usize> {
    system.held.iter().find(|held| Some(system.place(held.latch)) == system.subject).map(|held| held.input)
}

impl Precedents {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().expect("no holder panics")
    }

    /// Keeps it, unless it was easy or one of those that were `tried` has done much of the work.
    pub fn offer_invariant(&self, system: &System, clauses: &[Clause], questions: u64, tried: &[usize]) {
        let all = &mut self.known().invariants;
        if questions >= FEWEST_QUESTIONS && tried.iter().all(|&it| 3 * questions > 2 * all[it].questions) {
            let places = |clause: &Clause| clause.iter().map(|&lit| (system.place(lit), lit.is_inverted())).collect();
            let (latches, clauses) = (system.latches.len(), clauses.iter().map(places).collect());
            all.push(Invariant { latches, subject: system.subject, clauses, questions });
        }
    }

    /// The latest of a system with as many latches, unless it has been `tried`. Its clauses need not hold here.
    pub fn invariant(&self, system: &System, tried: &mut Vec<usize>) -> Option<Vec<Clause>> {
        let all = &self.known().invariants;
        let is_new = |number: &usize| all[*number].latches == system.latches.len() && !tried.contains(number);
        let number = (0..all.len()).rfind(is_new).filter(|_| tried.len() < MOST_TRIED)?;
        tried.push(number);
        let renamed = |&(place, is_inverted): &(usize, bool)| {
            let place = match all[number].subject.zip(system.subject) {
                Some((old, new)) if place == old => new,
                Some((old, new)) if place == new => old,
                _ => place,
            };
            system.latches[place].lit.inverted_if(is_inverted)
        };
        Some(all[number].clauses.iter().map(|clause| clause.iter().map(renamed).collect()).collect())
    }

    pub fn offer_run(&self, system: &System, weight: u64, run: &Run) {
        self.known().runs.extend(request_of(system).map(|request| Worst { request, weight, run: run.clone() }));
    }

    /// That of the nearest port which had more than this weight and has not been `tried`, with the two ports swapped.
    /// It begins in a real start, but its steps need not be allowed.
    pub fn run(&self, system: &System, weight: u64, tried: &mut Vec<usize>) -> Option<Run> {
        let (all, request) = (&self.known().runs, request_of(system).filter(|_| tried.len() < MOST_TRIED)?);
        let heavier = (0..all.len()).filter(|number| all[*number].weight > weight && !tried.contains(number));
        let number = heavier.min_by_key(|&number| all[number].request.abs_diff(request))?;
        tried.push(number);
        let mut run = all[number].run.clone();
        run.inputs.iter_mut().for_each(|inputs| inputs.swap(request, all[number].request));
        Some(run)
    }
}

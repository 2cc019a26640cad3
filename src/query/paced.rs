//! A computation that cannot be resumed, as a contestant: it runs on a thread of its own, which waits between turns.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};

use super::portfolio::{Contestant, Terms};
use crate::budget::{Attempt, Budget};
use crate::limits::{Limit, Limits, Pacer, STACK_BYTES, Stop};

pub type Computation<'e, T> = dyn Fn(Budget) -> Result<Attempt<T>, Stop> + Sync + 'e;

/// Dropping it cancels the computation.
struct Running<T> {
    turns: Sender<u64>,
    /// `None` at the end of a turn.
    reports: Receiver<Option<Result<Attempt<T>, Stop>>>,
}

pub struct Paced<'s, 'e, T> {
    scope: &'s Scope<'s, 'e>,
    computation: &'s Computation<'e, T>,
    terms: Terms,
    running: Option<Running<T>>,
}

impl<'s, 'e, T: Send + 'static> Paced<'s, 'e, T> {
    pub fn new(scope: &'s Scope<'s, 'e>, computation: &'s Computation<'e, T>, terms: Terms) -> Paced<'s, 'e, T> {
        Paced { scope, computation, terms, running: None }
    }

    fn start(&self, budget: &Budget) -> Result<Running<T>, Limit> {
        let ((turns, granted), (report, reports)) = (mpsc::channel(), mpsc::channel());
        let pause = report.clone();
        let pacer = Pacer::new(budget.left(), move || pause.send(None).ok().and_then(|()| granted.recv().ok()));
        let (limits, computation) = (Limits { pacer: Some(pacer.into()), ..budget.limits.clone() }, self.computation);
        let run = move || drop(report.send(Some(computation(Budget::unbounded(&limits)))));
        let spawned = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(self.scope, run);
        spawned.map_err(|error| Limit::Other(format!("no thread could be started: {error}")))?;
        Ok(Running { turns, reports })
    }
}

impl<T: Send + 'static> Contestant<T> for Paced<'_, '_, T> {
    fn attempt(&mut self, _: usize, budget: &mut Budget) -> Result<Attempt<T>, Stop> {
        let running = match &self.running {
            None if budget.is_unbounded() => return (self.computation)(budget.clone()),
            None => self.running.insert(self.start(budget)?),
            Some(running) => {
                // It can only fail to listen if it has panicked, which the scope passes on.
                let _ = running.turns.send(budget.left());
                running
            }
        };
        match running.reports.recv() {
            Ok(None) => {
                budget.charge(budget.left());
                Ok(Attempt::OutOfWork)
            }
            Ok(Some(result)) => {
                self.running = None;
                result
            }
            Err(_) => Err(Limit::Cancelled.into()),
        }
    }

    /// A computation that has met the limit on memory has ended, and holds none.
    fn bytes(&self) -> usize {
        0
    }

    fn forget(&mut self) {
        self.running = None;
    }

    fn terms(&self) -> Terms {
        self.terms
    }
}

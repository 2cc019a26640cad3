//! Searches as coroutines. They pause when they have done some work, and only their driver meets a limit.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use crate::budget::Budget;
use crate::limits::Limit;

/// The work between two pauses.
const SLICE: u64 = 1 << 13;

pub type Task<T> = Pin<Box<dyn Future<Output = T> + Send>>;

#[derive(Default)]
struct Counts {
    work: AtomicU64,
    next_pause: AtomicU64,
    bytes: AtomicUsize,
}

/// Counts the work and the memory of one searcher's tasks.
#[derive(Clone, Default)]
pub struct Meter(Arc<Counts>);

pub enum Won<A, B> {
    First(A),
    Second(B),
}

impl<T> Won<T, T> {
    pub fn either(self) -> T {
        let (Won::First(value) | Won::Second(value)) = self;
        value
    }
}

impl Meter {
    pub fn work(&self) -> u64 {
        self.0.work.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes.load(Relaxed)
    }

    pub fn charge(&self, work: u64) {
        self.0.work.fetch_add(work, Relaxed);
    }

    /// Pauses if it is time to.
    pub fn spend(&self, work: u64) -> impl Future<Output = ()> + use<> {
        self.charge(work);
        let mut is_due = self.work() >= self.0.next_pause.load(Relaxed);
        poll_fn(move |_| if std::mem::take(&mut is_due) { Poll::Pending } else { Poll::Ready(()) })
    }

    pub fn holding(&self) -> Memory {
        Memory { meter: self.clone(), bytes: 0 }
    }

    /// After a limit, the task can be driven on.
    pub fn drive<T>(&self, task: &mut Task<T>, budget: &mut Budget) -> Result<T, Limit> {
        loop {
            budget.spend(1)?;
            budget.limits.check_memory(self.bytes())?;
            let before = self.work();
            self.0.next_pause.store(before + budget.left().min(SLICE), Relaxed);
            let poll = task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            budget.charge(self.work() - before);
            if let Poll::Ready(result) = poll {
                return Ok(result);
            }
        }
    }

    /// Shares the work between two tasks in this proportion, until one ends. The first goes first.
    pub async fn race<A, B>(
        &self,
        shares: [u64; 2],
        first: impl Future<Output = A>,
        second: impl Future<Output = B>,
    ) -> Won<A, B> {
        let (mut first, mut second, mut had) = (pin!(first), pin!(second), [0u64; 2]);
        poll_fn(|context| {
            let (before, turn) = (self.work(), usize::from(had[0] * shares[1] > had[1] * shares[0]));
            let poll = match turn {
                0 => first.as_mut().poll(context).map(Won::First),
                _ => second.as_mut().poll(context).map(Won::Second),
            };
            had[turn] += 1 + self.work() - before;
            poll
        })
        .await
    }

    /// As [`Meter::race`], once the first task has had this much work alone.
    pub async fn race_after<A, B>(
        &self,
        work: u64,
        shares: [u64; 2],
        first: impl Future<Output = A>,
        second: impl Future<Output = B>,
    ) -> Won<A, B> {
        let mut first = pin!(first);
        match self.within(work, &mut first).await {
            Some(result) => Won::First(result),
            None => self.race(shares, first, second).await,
        }
    }

    /// As [`Meter::race`], where a helper that ends with nothing leaves all work to the task.
    pub async fn helped<T>(
        &self,
        shares: [u64; 2],
        helper: impl Future<Output = Option<T>>,
        task: impl Future<Output = T>,
    ) -> T {
        let mut task = pin!(task);
        match self.race(shares, helper, &mut task).await {
            Won::First(Some(result)) | Won::Second(result) => result,
            Won::First(None) => task.await,
        }
    }

    /// Gives a task up after about this much work.
    pub async fn within<T>(&self, mut work: u64, task: impl Future<Output = T>) -> Option<T> {
        let mut task = pin!(task);
        poll_fn(|context| {
            let before = self.work();
            let poll = task.as_mut().poll(context);
            work = work.saturating_sub(self.work() - before);
            if poll.is_pending() && work == 0 { Poll::Ready(None) } else { poll.map(Some) }
        })
        .await
    }
}

/// Bytes that count as held until this is dropped.
pub struct Memory {
    meter: Meter,
    bytes: usize,
}

impl Memory {
    pub fn set(&mut self, bytes: usize) {
        self.meter.0.bytes.fetch_add(bytes, Relaxed);
        self.meter.0.bytes.fetch_sub(std::mem::replace(&mut self.bytes, bytes), Relaxed);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.set(0);
    }
}

enum Stage<T> {
    Running(Task<T>),
    Done(T),
}

/// A task that goes on whenever someone waits for it.
#[derive(Clone)]
pub struct Shared<T>(Arc<Mutex<Stage<T>>>);

impl<T: Clone> Shared<T> {
    pub fn new(task: impl Future<Output = T> + Send + 'static) -> Shared<T> {
        Shared(Arc::new(Mutex::new(Stage::Running(Box::pin(task)))))
    }
}

impl<T: Clone> Future for Shared<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<T> {
        let mut stage = self.0.lock().expect("no holder panics");
        let result = match &mut *stage {
            Stage::Done(result) => return Poll::Ready(result.clone()),
            Stage::Running(task) => std::task::ready!(task.as_mut().poll(context)),
        };
        *stage = Stage::Done(result.clone());
        Poll::Ready(result)
    }
}

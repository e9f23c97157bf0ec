//! Threads that stay, and take jobs from a queue. Unlike rayon's, a job costs them no allocation.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::pool::Job;

/// How long a thread looks for more work before it sleeps. The ops of a model follow each other
/// more closely than a thread wakes.
const PATIENCE: Duration = Duration::from_micros(100);

/// The threads end when this is dropped.
pub(crate) struct Team(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    /// The length of the queue, for the threads that look without the lock.
    waiting: AtomicUsize,
    has_news: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Each job, with the number of the worker that is to take it.
    offers: VecDeque<(Arc<dyn Job>, usize)>,
    sleeping: usize,
    is_closed: bool,
}

impl Team {
    /// It has fewer threads if the system refuses some.
    pub(crate) fn start(threads: usize) -> Team {
        let team = Team(Arc::default());
        for index in 0..threads {
            let shared = Arc::clone(&team.0);
            _ = thread::Builder::new().name(format!("nd4rs-{index}")).spawn(move || shared.serve());
        }
        team
    }

    pub(crate) fn offer(&self, job: &Arc<dyn Job>, workers: usize) {
        let mut queue = self.0.queue();
        queue.offers.extend((1..workers).map(|worker| (Arc::clone(job), worker)));
        self.0.waiting.store(queue.offers.len(), Relaxed);
        let to_wake = queue.sleeping.min(workers - 1);
        drop(queue);
        (0..to_wake).for_each(|_| self.0.has_news.notify_one());
    }

    pub(crate) fn withdraw(&self, job: &Arc<dyn Job>) {
        let mut queue = self.0.queue();
        queue.offers.retain(|(other, _)| !Arc::ptr_eq(other, job));
        self.0.waiting.store(queue.offers.len(), Relaxed);
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.0.queue().is_closed = true;
        self.0.has_news.notify_all();
    }
}

impl std::fmt::Debug for Team {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Team")
    }
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self) {
        while let Some((job, worker)) = self.next() {
            job.work(worker);
        }
    }

    fn next(&self) -> Option<(Arc<dyn Job>, usize)> {
        loop {
            let idle_since = Instant::now();
            while self.waiting.load(Relaxed) == 0 && idle_since.elapsed() < PATIENCE {
                thread::yield_now();
            }
            let mut queue = self.queue();
            if let Some(offer) = queue.offers.pop_front() {
                self.waiting.store(queue.offers.len(), Relaxed);
                return Some(offer);
            }
            if queue.is_closed {
                return None;
            }
            if idle_since.elapsed() >= PATIENCE {
                queue.sleeping += 1;
                self.has_news.wait(queue).unwrap_or_else(PoisonError::into_inner).sleeping -= 1;
            }
        }
    }
}

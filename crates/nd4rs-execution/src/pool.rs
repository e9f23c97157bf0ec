use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use rayon::ThreadPool;

use crate::team::Team;

/// More threads than this would only exhaust the process.
const MAX_THREADS: usize = 1024;

/// Work that several threads share.
pub trait Job: Send + Sync {
    /// Does what is left of it, as the worker with this number. The caller is worker 0.
    fn work(&self, worker: usize);
}

/// The threads of a call: the caller's, and `threads - 1` others.
#[derive(Debug)]
pub(crate) struct Pool {
    threads: usize,
    workers: Workers,
}

#[derive(Debug)]
enum Workers {
    /// Started by the first large call.
    Own(OnceLock<Team>),
    /// With the number of jobs that no worker has started yet.
    Borrowed(Arc<ThreadPool>, Arc<AtomicUsize>),
}

impl Pool {
    pub(crate) fn new(threads: usize) -> Pool {
        Pool { threads: threads.clamp(1, MAX_THREADS), workers: Workers::Own(OnceLock::new()) }
    }

    pub(crate) fn borrowing(workers: Arc<ThreadPool>) -> Pool {
        let threads = workers.current_num_threads();
        Pool { threads, workers: Workers::Borrowed(workers, Arc::default()) }
    }

    #[inline]
    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn offer(&self, job: &Arc<dyn Job>, workers: usize) {
        let (pool, waiting) = match &self.workers {
            Workers::Own(team) => {
                return team.get_or_init(|| Team::start(self.threads - 1)).offer(job, workers);
            }
            Workers::Borrowed(pool, waiting) => (pool, waiting),
        };
        // A pool that stays busy with other work would otherwise collect jobs without end.
        for worker in (1..workers).take_while(|_| waiting.load(Relaxed) < 4 * self.threads) {
            waiting.fetch_add(1, Relaxed);
            let (job, waiting) = (Arc::clone(job), Arc::clone(waiting));
            pool.spawn(move || {
                waiting.fetch_sub(1, Relaxed);
                job.work(worker);
            });
        }
    }

    pub(crate) fn withdraw(&self, job: &Arc<dyn Job>) -> bool {
        let Workers::Own(team) = &self.workers else { return false };
        team.get().inspect(|team| team.withdraw(job));
        true
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use rayon::ThreadPoolBuilder;

    use super::*;

    struct Meeting(Barrier);

    impl Job for Meeting {
        fn work(&self, _: usize) {
            self.0.wait();
        }
    }

    #[test]
    fn the_caller_is_one_of_the_threads() {
        let pool = Pool::new(3);
        let (three, alone): (Arc<dyn Job>, Arc<dyn Job>) =
            (Arc::new(Meeting(Barrier::new(3))), Arc::new(Meeting(Barrier::new(1))));
        pool.offer(&three, 3);
        // Both of the others wait for the caller, so no thread is left for this.
        pool.offer(&alone, 2);
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert_eq!(Arc::strong_count(&alone), 2);
        assert!(pool.withdraw(&alone) && Arc::strong_count(&alone) == 1);
        three.work(0);
    }

    #[test]
    fn a_busy_pool_collects_only_a_few_jobs() {
        let workers = Arc::new(ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let (_release, blocked) = mpsc::channel::<()>();
        workers.spawn(move || _ = blocked.recv());
        let pool = Pool::borrowing(workers);
        let job: Arc<dyn Job> = Arc::new(Meeting(Barrier::new(1)));
        (0..1000).for_each(|_| pool.offer(&job, 2));
        assert_eq!(Arc::strong_count(&job), 5);
    }
}

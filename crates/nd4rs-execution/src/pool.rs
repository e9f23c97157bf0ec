use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// More threads than this would only exhaust the process.
const MAX_THREADS: usize = 1024;

/// The threads of a call: the caller's, and `threads - 1` from a rayon pool.
#[derive(Debug)]
pub(crate) struct Pool {
    threads: usize,
    /// Started by the first large call. `None` if the system refused the threads.
    workers: OnceLock<Option<Arc<ThreadPool>>>,
    /// The jobs that no worker has started yet.
    waiting: AtomicUsize,
}

impl Pool {
    pub(crate) fn new(threads: usize) -> Pool {
        Pool { threads: threads.clamp(1, MAX_THREADS), workers: OnceLock::new(), waiting: 0.into() }
    }

    pub(crate) fn borrowing(workers: Arc<ThreadPool>) -> Pool {
        Pool {
            threads: workers.current_num_threads(),
            workers: Some(workers).into(),
            waiting: 0.into(),
        }
    }

    #[inline]
    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn offer(self: &Arc<Pool>, job: impl FnOnce() + Send + 'static) {
        // A pool that stays busy with other work would otherwise collect jobs without end.
        if let Some(workers) =
            self.workers().filter(|_| self.waiting.load(Relaxed) < 4 * self.threads)
        {
            self.waiting.fetch_add(1, Relaxed);
            let pool = Arc::clone(self);
            workers.spawn(move || {
                pool.waiting.fetch_sub(1, Relaxed);
                job();
            });
        }
    }

    fn workers(&self) -> Option<&ThreadPool> {
        let start = || {
            // To rayon, 0 threads means one for each core.
            let count = Some(self.threads - 1).filter(|&count| count > 0)?;
            let builder = ThreadPoolBuilder::new().thread_name(|index| format!("nd4rs-{index}"));
            builder.num_threads(count).build().ok().map(Arc::new)
        };
        self.workers.get_or_init(start).as_deref()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn the_caller_is_one_of_the_threads() {
        let workers = |threads| Pool::new(threads).workers().map(ThreadPool::current_num_threads);
        assert_eq!([0, 1, 3].map(workers), [None, None, Some(2)]);
    }

    #[test]
    fn a_busy_pool_collects_only_a_few_jobs() {
        let (pool, held) = (Arc::new(Pool::new(2)), Arc::new(()));
        let (_release, blocked) = mpsc::channel::<()>();
        pool.offer(move || _ = blocked.recv());
        for held in std::iter::repeat_n(Arc::clone(&held), 1000) {
            pool.offer(move || drop(held));
        }
        assert!((2..=9).contains(&Arc::strong_count(&held)));
    }
}

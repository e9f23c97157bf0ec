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
}

impl Pool {
    pub(crate) fn new(threads: usize) -> Pool {
        Pool { threads: threads.clamp(1, MAX_THREADS), workers: OnceLock::new() }
    }

    pub(crate) fn borrowing(workers: Arc<ThreadPool>) -> Pool {
        Pool { threads: workers.current_num_threads(), workers: Some(workers).into() }
    }

    #[inline]
    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn workers(&self) -> Option<&ThreadPool> {
        let start = || {
            // To rayon, 0 threads means one for each core.
            let count = Some(self.threads - 1).filter(|&count| count > 0)?;
            let builder = ThreadPoolBuilder::new().thread_name(|index| format!("nd4rs-{index}"));
            builder.num_threads(count).build().ok().map(Arc::new)
        };
        self.workers.get_or_init(start).as_deref()
    }
}

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};
use std::thread;

use nd4rs_array::{ArrayError, DType, Spec};
use rayon::ThreadPool;

use crate::budget::Ledger;
use crate::pool::{Job, Pool};
use crate::{Charge, EnvError, Scratch, SimdLevel, cache, environment, scratch};

/// The threads, SIMD level and memory limit that a call runs with.
///
/// Clones share their threads. Calls from many threads on one context do not wait on each other:
/// each caller works on its own call, and the pool helps where it is free.
#[derive(Clone, Debug)]
pub struct LaunchContext {
    simd: SimdLevel,
    pool: Arc<Pool>,
    memory_limit: usize,
    /// Only the context of a call that has a limit has one.
    ledger: Option<Ledger>,
    l2_cache_bytes: usize,
}

impl LaunchContext {
    /// The default context: every core, the best SIMD level, and no memory limit.
    ///
    /// `ND4RS_THREADS` sets the number of threads, and `ND4RS_SIMD` lowers the level. Both are read
    /// once, and a value that makes no sense is ignored: [`from_env`](Self::from_env) reports it.
    #[inline]
    pub fn global() -> &'static LaunchContext {
        static GLOBAL: LazyLock<LaunchContext> = LazyLock::new(|| {
            LaunchContext::new(
                environment::simd().ok().flatten(),
                environment::threads().ok().flatten(),
            )
        });
        &GLOBAL
    }

    /// A context like the [global](Self::global) one, with threads of its own, from the
    /// environment as it is now.
    pub fn from_env() -> Result<LaunchContext, EnvError> {
        Ok(LaunchContext::new(environment::simd()?, environment::threads()?))
    }

    fn new(simd: Option<SimdLevel>, threads: Option<usize>) -> LaunchContext {
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        LaunchContext {
            simd: simd.map_or_else(SimdLevel::best, SimdLevel::or_lower),
            pool: Arc::new(Pool::new(threads.unwrap_or_else(cores))),
            memory_limit: usize::MAX,
            ledger: None,
            l2_cache_bytes: cache::l2_bytes(),
        }
    }

    /// Runs a call on up to `threads` threads, from 1 to 1024, the caller's included.
    ///
    /// The others start with the first call that is large enough to use them.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> LaunchContext {
        // A kernel may ask for this in every call, so it must not allocate.
        static SERIAL: LazyLock<Arc<Pool>> = LazyLock::new(|| Arc::new(Pool::new(1)));
        let pool = if threads <= 1 { Arc::clone(&SERIAL) } else { Arc::new(Pool::new(threads)) };
        LaunchContext { pool, ..self }
    }

    /// Runs a call on as many threads as `pool` has: the caller's, and the rest from `pool`.
    #[must_use]
    pub fn with_pool(self, pool: impl Into<Arc<ThreadPool>>) -> LaunchContext {
        LaunchContext { pool: Arc::new(Pool::borrowing(pool.into())), ..self }
    }

    /// Uses `level`, or the next lower one that the CPU has.
    #[must_use]
    pub fn with_simd(self, level: SimdLevel) -> LaunchContext {
        LaunchContext { simd: level.or_lower(), ..self }
    }

    /// Refuses a call whose new outputs and scratch memory take more than `bytes` together.
    ///
    /// Any [`Scratch`] that the calling thread already holds counts as part of the call.
    #[must_use]
    pub fn with_memory_limit(self, bytes: usize) -> LaunchContext {
        LaunchContext { memory_limit: bytes, ..self }
    }

    /// The most threads that one call uses.
    #[inline]
    pub fn threads(&self) -> usize {
        self.pool.threads()
    }

    /// The SIMD level, which is one that the CPU has.
    #[inline]
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    /// The memory limit of one call in bytes, if there is one.
    #[inline]
    pub fn memory_limit(&self) -> Option<usize> {
        Some(self.memory_limit).filter(|&limit| limit != usize::MAX)
    }

    /// A temporary array with unspecified values, which counts against the memory limit while it
    /// lives. Reserve it before the first write to an output, because it can be refused.
    pub fn scratch(&self, dtype: DType, shape: impl AsRef<[usize]>) -> Result<Scratch, ArrayError> {
        let spec = Spec::new(dtype, shape);
        let charge = self.count(spec.byte_size()?)?;
        Scratch::new(spec, charge, self.memory_limit, self.memory_left())
    }

    /// The context for one call, which owns the count of its memory. Calls that are made with it
    /// share that count, as those of an op's body or of a graph's run do.
    #[doc(hidden)]
    #[inline]
    pub fn for_call(&self) -> Cow<'_, LaunchContext> {
        match (self.memory_limit(), &self.ledger) {
            (Some(_), None) => {
                Cow::Owned(LaunchContext { ledger: Some(Ledger::for_call()), ..self.clone() })
            }
            _ => Cow::Borrowed(self),
        }
    }

    /// Counts `bytes` of memory that is not scratch against the limit.
    #[doc(hidden)]
    #[inline]
    pub fn charge(&self, bytes: usize) -> Result<Charge, ArrayError> {
        let charge = self.count(bytes)?;
        if self.memory_limit().is_some() {
            scratch::trim_spare(self.memory_left());
        }
        Ok(charge)
    }

    /// The bytes that the call may still take.
    #[doc(hidden)]
    #[inline]
    pub fn memory_left(&self) -> usize {
        self.memory_limit().map_or(usize::MAX, |limit| limit.saturating_sub(self.ledger().held()))
    }

    #[inline]
    fn count(&self, bytes: usize) -> Result<Charge, ArrayError> {
        self.memory_limit()
            .map_or(Ok(Charge::default()), |limit| self.ledger().charge(bytes, limit))
    }

    fn ledger(&self) -> Ledger {
        self.ledger.clone().unwrap_or_else(Ledger::outside_calls)
    }

    /// The size of one core's L2 cache.
    #[doc(hidden)]
    #[inline]
    pub fn l2_cache_bytes(&self) -> usize {
        self.l2_cache_bytes
    }

    /// Asks for other threads to do `job`, as the workers from 1 to `workers - 1`. None need come.
    #[doc(hidden)]
    pub fn offer(&self, job: &Arc<dyn Job>, workers: usize) {
        self.pool.offer(job, workers);
    }

    /// Takes back the offers of `job` that no thread has taken up. A rayon pool cannot: `false`.
    #[doc(hidden)]
    pub fn withdraw(&self, job: &Arc<dyn Job>) -> bool {
        self.pool.withdraw(job)
    }
}

/// A clone of the [global](LaunchContext::global) context.
impl Default for LaunchContext {
    fn default() -> LaunchContext {
        LaunchContext::global().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_is_always_one_that_the_cpu_has() {
        for level in SimdLevel::ALL {
            let chosen = LaunchContext::default().with_simd(level).simd();
            assert!(SimdLevel::available().any(|available| available == chosen));
            assert_eq!(chosen == level, SimdLevel::available().any(|available| available == level));
        }
    }
}

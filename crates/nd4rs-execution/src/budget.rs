//! Counts what a call holds against its memory limit.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use nd4rs_array::ArrayError;

/// The bytes that one call holds. Its context carries it to every thread and nested call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger(Arc<AtomicUsize>);

thread_local! {
    /// For kernels that are called directly, with no op around them to own a ledger.
    static OUTSIDE_CALLS: Ledger = Ledger::default();
    /// Lent to one call at a time, so that a call need not allocate.
    static SPARE: Ledger = Ledger::default();
}

impl Ledger {
    /// A ledger that nothing else has. It starts with what the thread holds outside any call.
    pub(crate) fn for_call() -> Ledger {
        let lend = |spare: &Ledger| (Arc::strong_count(&spare.0) == 1).then(|| spare.clone());
        let ledger = SPARE.try_with(lend).ok().flatten().unwrap_or_default();
        ledger.0.store(Ledger::outside_calls().held(), Relaxed);
        ledger
    }

    pub(crate) fn outside_calls() -> Ledger {
        OUTSIDE_CALLS.try_with(Ledger::clone).unwrap_or_default()
    }

    pub(crate) fn held(&self) -> usize {
        self.0.load(Relaxed)
    }

    pub(crate) fn charge(self, bytes: usize, limit: usize) -> Result<Charge, ArrayError> {
        let add = |held: usize| held.checked_add(bytes).filter(|&needed| needed <= limit);
        match self.0.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => Ok(Charge(Some((self, bytes)))),
            Err(held) => Err(ArrayError::memory_limit(held.saturating_add(bytes), limit)),
        }
    }
}

/// Bytes that count against the memory limit until this is dropped. With no limit, none do.
#[derive(Debug, Default)]
pub struct Charge(Option<(Ledger, usize)>);

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        if let Some((ledger, bytes)) = &self.0 {
            ledger.0.fetch_sub(*bytes, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use nd4rs_array::DType;

    use crate::LaunchContext;

    #[test]
    fn a_call_has_one_count_on_every_thread_and_in_nested_calls() {
        let launch = LaunchContext::default().with_memory_limit(1000);
        let call = launch.for_call();
        let _held = call.scratch(DType::U8, [600]).unwrap();
        let fits = || call.for_call().scratch(DType::U8, [600]).is_ok();
        assert!(!fits() && !std::thread::scope(|scope| scope.spawn(fits).join().unwrap()));
        assert_eq!(call.memory_left(), 400);
    }

    #[test]
    fn two_calls_on_one_thread_have_a_count_each() {
        let launch = LaunchContext::default().with_memory_limit(1000);
        let _outside = launch.scratch(DType::U8, [100]).unwrap();
        let (first, second) = (launch.for_call(), launch.for_call());
        let _held = first.scratch(DType::U8, [600]).unwrap();
        assert_eq!([first.memory_left(), second.memory_left()], [300, 900]);
    }
}

//! Contexts.

use nd4rs::LaunchContext;

use crate::pointers::{Out, free, optional};
use crate::status::{Result, Status, guard};

/// The threads and the memory limit of calls. Wherever one is taken, null is every core and no limit.
pub struct Context(LaunchContext);

impl Context {
    pub(crate) unsafe fn or_global<'a>(context: *const Context) -> Result<&'a LaunchContext> {
        // SAFETY: the header's contract.
        Ok(unsafe { optional("context", context) }?.map_or(LaunchContext::global(), |own| &own.0))
    }
}

/// Makes a context, which nd4rs_context_free frees. A call uses up to `threads`, the caller's included,
/// and takes up to `memory_limit` bytes for its new outputs and its work. For either, 0 is the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_context_new(
    threads: usize,
    memory_limit: usize,
    context: *mut *mut Context,
) -> Status {
    guard(|| {
        let mut launch = LaunchContext::default();
        if threads > 0 {
            launch = launch.with_threads(threads);
        }
        if memory_limit > 0 {
            launch = launch.with_memory_limit(memory_limit);
        }
        // SAFETY: the header's contract.
        unsafe { Out::new("context", context) }.map(|out| out.give(Context(launch)))
    })
}

/// Like every `_free` function, it does nothing for null. Models keep what they need of a context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_context_free(context: *mut Context) {
    // SAFETY: the header's contract.
    unsafe { free(context) }
}

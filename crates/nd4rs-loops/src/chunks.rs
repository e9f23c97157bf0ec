use nd4rs_execution::LaunchContext;

use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};

/// Runs `visit` on each whole chunk of `values`, with its index, and spreads large work over threads.
#[doc(hidden)]
pub fn for_each_chunk<T: Send>(
    launch: &LaunchContext,
    values: &mut [T],
    chunk_len: usize,
    visit: impl Fn(usize, &mut [T]) + Sync,
) {
    let Some(chunks) = values.len().checked_div(chunk_len) else { return };
    let per_task = (VALUES_PER_THREAD / 4).div_ceil(chunk_len);
    let (workers, first) =
        (workers_for(launch, values.len(), VALUES_PER_THREAD), Shared(values.as_mut_ptr()));
    for_each_task(launch, workers, chunks.div_ceil(per_task), &|_, task| {
        for index in task * per_task..chunks.min((task + 1) * per_task) {
            // SAFETY: the chunk lies within the values, and no other task has it.
            visit(index, unsafe {
                std::slice::from_raw_parts_mut(first.at(index * chunk_len), chunk_len)
            });
        }
    });
}

struct Shared<T>(*mut T);

// SAFETY: each task takes values of its own from it, as if they had been sent.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

//! Threads for kernels that fit no driver, and cannot use `unsafe` themselves.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use nd4rs_array::ArrayError;
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};

/// Independent tasks, each of which writes its own part of an output.
#[derive(Clone, Copy, Debug)]
pub struct Tasks<'a> {
    launch: &'a LaunchContext,
    count: usize,
    workers: usize,
    /// The tasks that a worker takes at a time.
    batch: usize,
}

impl<'a> Tasks<'a> {
    /// `count` tasks, each about as costly as an element-wise op on `values_per_task` values.
    pub fn new(launch: &'a LaunchContext, count: usize, values_per_task: usize) -> Self {
        let workers = workers_for(launch, count.saturating_mul(values_per_task), VALUES_PER_THREAD);
        let batch = (VALUES_PER_THREAD / 4).div_ceil(values_per_task.max(1));
        Tasks { launch, count, workers: workers.min(count), batch }
    }

    /// The most tasks that run at once, and so the number of parts that the scratch needs.
    pub fn workers(self) -> usize {
        self.workers
    }

    /// With no more workers than the memory limit leaves `bytes` for, but at least one.
    #[must_use]
    pub fn within_limit(self, bytes: usize) -> Self {
        let affordable = self.launch.memory_left() / bytes.max(1);
        Tasks { workers: self.workers.min(affordable.max(1)), ..self }
    }

    /// Runs `body(task, output, scratch)` for each task, and returns the first one's error.
    ///
    /// `output` is cut into one equal part for each task, and `scratch` into one for each worker.
    /// A task finds there what an earlier one left, so its result must not depend on that.
    pub fn run<T: Send, S: Send>(
        self,
        output: &mut [T],
        scratch: &mut [S],
        body: impl Fn(usize, &mut [T], &mut [S]) -> Result + Sync,
    ) -> Result {
        let (output, scratch) = (Parts::new(output, self.count), Parts::new(scratch, self.workers));
        // SAFETY: each task runs once, and no two at once under one worker's number.
        self.try_each(&|worker, task| unsafe { body(task, output.get(task), scratch.get(worker)) })
    }

    /// [`run`](Self::run) for tasks that need no scratch, and cannot fail.
    pub fn for_each<T: Send>(self, output: &mut [T], body: impl Fn(usize, &mut [T]) + Sync) {
        let output = Parts::new(output, self.count);
        for_each_task(self.launch, self.workers, self.count.div_ceil(self.batch), &|_, batch| {
            // SAFETY: each task runs once.
            self.tasks_of(batch).for_each(|task| body(task, unsafe { output.get(task) }));
        });
    }

    fn tasks_of(self, batch: usize) -> Range<usize> {
        batch * self.batch..self.count.min((batch + 1).saturating_mul(self.batch))
    }

    fn try_each(self, body: &(dyn Fn(usize, usize) -> Result + Sync)) -> Result {
        let failure = Mutex::new(None::<(usize, ArrayError)>);
        for_each_task(
            self.launch,
            self.workers,
            self.count.div_ceil(self.batch),
            &|worker, batch| {
                if let Err(error) = self.tasks_of(batch).try_for_each(|task| body(worker, task)) {
                    let mut first = failure.lock().unwrap_or_else(PoisonError::into_inner);
                    if first.as_ref().is_none_or(|(other, _)| batch < *other) {
                        *first = Some((batch, error));
                    }
                }
            },
        );
        let failure = failure.into_inner().unwrap_or_else(PoisonError::into_inner);
        failure.map_or(Ok(()), |(_, error)| Err(error))
    }
}

/// A slice in equal parts, which threads take by their numbers.
struct Parts<'a, T> {
    first: *mut T,
    part_len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it lends each value to one thread at a time.
unsafe impl<T: Send> Sync for Parts<'_, T> {}

impl<'a, T> Parts<'a, T> {
    fn new(values: &'a mut [T], parts: usize) -> Self {
        assert!(values.len().is_multiple_of(parts), "a slice must fall into {parts} equal parts");
        let part_len = values.len().checked_div(parts).unwrap_or(0);
        Parts { first: values.as_mut_ptr(), part_len, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// The part must exist, and nothing else may hold it while the result is in use.
    unsafe fn get(&self, part: usize) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe {
            std::slice::from_raw_parts_mut(self.first.add(part * self.part_len), self.part_len)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_has_its_parts_to_itself() {
        let launch = LaunchContext::default().with_threads(4);
        for count in [0, 1, 3, 1000] {
            let tasks = Tasks::new(&launch, count, usize::MAX);
            let (mut output, mut scratch) = (vec![0; 2 * count], vec![0; 3 * tasks.workers()]);
            let outcome = tasks.run(&mut output, &mut scratch, |task, output, scratch| {
                scratch.fill(task);
                std::thread::yield_now();
                output.fill(scratch.iter().sum());
                Ok(())
            });
            assert_eq!(outcome, Ok(()));
            assert!(output.into_iter().eq((0..2 * count).map(|at| at / 2 * 3)));
        }
    }

    #[test]
    fn the_first_error_is_returned() {
        let launch = LaunchContext::default().with_threads(4);
        let error = |task: usize| Err(ArrayError::Value(task.to_string()));
        let body = |task, _: &mut [u8], _: &mut [u8]| if task < 7 { Ok(()) } else { error(task) };
        assert_eq!(Tasks::new(&launch, 100, usize::MAX).run(&mut [], &mut [], body), error(7));
    }
}

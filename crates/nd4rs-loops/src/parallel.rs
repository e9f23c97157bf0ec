//! Spreads independent tasks over the caller's thread and the pool.
//!
//! rayon's `scope` would make the caller wait until every job has been picked up, even by a worker
//! that is asleep or busy with another call. Here the caller takes what nobody else has started.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};

use nd4rs_execution::{Job, LaunchContext};

/// Below this many values a thread, waking one costs more than it saves.
pub(crate) const VALUES_PER_THREAD: usize = 1 << 15;

/// Does one task. It is given the number of the worker, then that of the task.
type Body<'a> = dyn Fn(usize, usize) + Sync + 'a;

/// Runs each of `tasks` tasks once, on up to `workers` threads, and returns when all have ended.
///
/// No two tasks run at once under the same worker's number.
#[inline]
pub(crate) fn for_each_task(launch: &LaunchContext, workers: usize, tasks: usize, body: &Body) {
    match workers.min(tasks) {
        0 | 1 => (0..tasks).for_each(|task| body(0, task)),
        workers => share(launch, workers, tasks, body),
    }
}

/// The number of threads worth using for `work`, if waking one pays from `work_per_thread` on.
#[inline]
pub(crate) fn workers_for(launch: &LaunchContext, work: usize, work_per_thread: usize) -> usize {
    (work / work_per_thread).clamp(1, launch.threads())
}

thread_local! {
    /// Ended jobs that no other thread holds. They are used again, so that a call allocates nothing.
    static SPARE: RefCell<Vec<Arc<SharedTasks>>> = const { RefCell::new(Vec::new()) };
}

fn share(launch: &LaunchContext, workers: usize, tasks: usize, body: &Body) {
    let mut job =
        SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
    let new = Arc::get_mut(&mut job).expect("no other thread holds a spare job");
    // SAFETY: this only erases the lifetime. The body is used only while a task is unfinished.
    new.body = Some(unsafe { std::mem::transmute::<*const Body, *const Body<'static>>(body) });
    let boundary = |worker: usize| (tasks as u128 * worker as u128 / workers as u128) as usize;
    let share = |worker| Share { next: boundary(worker).into(), end: boundary(worker + 1) };
    new.shares.clear();
    new.shares.extend((0..workers).map(share));
    *new.unfinished.get_mut() = tasks;

    let (completion, offered) = (Completion(&job), job.clone() as Arc<dyn Job>);
    launch.offer(&offered, workers);
    drop(completion);
    let is_withdrawn = launch.withdraw(&offered);
    drop(offered);
    let mut panics =
        std::mem::take(&mut *job.panics.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(payload) = panics.pop() {
        drop(panics);
        panic::resume_unwind(payload);
    }
    if is_withdrawn {
        // Whoever still holds it has no task left, and is about to let go.
        wait_until(|| Arc::strong_count(&job) == 1);
        _ = SPARE.try_with(|spare| spare.borrow_mut().push(job));
    }
}

/// Ends the job when it is dropped, so that no task outlives the body, even if the caller unwinds.
struct Completion<'a>(&'a SharedTasks);

impl Drop for Completion<'_> {
    fn drop(&mut self) {
        self.0.work(0);
        // Only tasks that are already running remain.
        wait_until(|| self.0.unfinished.load(Acquire) == 0);
    }
}

/// For a wait that is short.
fn wait_until(is_over: impl Fn() -> bool) {
    const SPINS_BEFORE_YIELDING: usize = 256;
    let mut spins = 0;
    while !is_over() {
        spins += 1;
        if spins < SPINS_BEFORE_YIELDING {
            std::hint::spin_loop();
        } else {
            std::thread::yield_now();
        }
    }
}

#[derive(Default)]
struct SharedTasks {
    body: Option<*const Body<'static>>,
    shares: Vec<Share>,
    unfinished: AtomicUsize,
    has_panicked: AtomicBool,
    /// Dropping one can panic again, so they are kept until no task runs.
    panics: Mutex<Vec<Box<dyn Any + Send>>>,
}

// SAFETY: the pointer is to a `Sync` body.
unsafe impl Send for SharedTasks {}
// SAFETY: as above.
unsafe impl Sync for SharedTasks {}

/// The tasks that a worker starts with. Repeated calls thus find their data in the same core's cache.
#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Job for SharedTasks {
    fn work(&self, worker: usize) {
        let Some(body) = self.body else { return };
        let (others, own_onwards) = self.shares.split_at(worker);
        let mut finished = 0;
        for share in own_onwards.iter().chain(others) {
            while let Some(task) = share.take() {
                // SAFETY: the caller waits for this task, so its body is alive.
                let run = AssertUnwindSafe(|| unsafe { (*body)(worker, task) });
                if !self.has_panicked.load(Relaxed)
                    && let Err(payload) = panic::catch_unwind(run)
                {
                    self.has_panicked.store(true, Relaxed);
                    self.panics.lock().unwrap_or_else(PoisonError::into_inner).push(payload);
                }
                finished += 1;
            }
        }
        self.unfinished.fetch_sub(finished, Release);
    }
}

impl Share {
    fn take(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|&task| task < self.end)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn every_task_runs_once() {
        let launch = LaunchContext::default().with_threads(4);
        for tasks in [0, 1, 3, 1000] {
            let runs: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
            for_each_task(&launch, 4, tasks, &|_, task| _ = runs[task].fetch_add(1, Relaxed));
            assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
        }
    }

    struct Blocked(Mutex<mpsc::Receiver<()>>);

    impl Job for Blocked {
        fn work(&self, _: usize) {
            _ = self.0.lock().unwrap().recv();
        }
    }

    #[test]
    fn a_call_does_not_wait_for_a_busy_pool() {
        let launch = LaunchContext::default().with_threads(2);
        let (release, blocked) = mpsc::channel::<()>();
        launch.offer(&(Arc::new(Blocked(Mutex::new(blocked))) as Arc<dyn Job>), 2);
        let sum = AtomicUsize::new(0);
        for_each_task(&launch, 2, 10, &|_, task| _ = sum.fetch_add(task, Relaxed));
        assert_eq!(sum.into_inner(), 45);
        drop(release);
    }

    #[test]
    #[should_panic(expected = "task 7")]
    fn a_panic_reaches_the_caller() {
        let launch = LaunchContext::default().with_threads(2);
        for_each_task(&launch, 2, 8, &|_, task| assert!(task != 7, "task {task}"));
    }
}

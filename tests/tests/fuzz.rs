//! Mangled calls of every op neither panic, nor hang, nor take memory past their limit.
//!
//! `FUZZ_CALLS` is their number in all, `FUZZ_SEED` picks others, and `FUZZ_OP` keeps to one op.
//! The count of memory is the whole process's, so this file has one test.

#![allow(unsafe_code, reason = "a global allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::env;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use nd4rs::verify::{Fuzz, Sample};
use nd4rs::{LaunchContext, custom_op};

struct Metered;

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it passes every request on to the system allocator.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(IN_USE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Metered = Metered;

fn peak_bytes(call: &mut dyn FnMut()) -> usize {
    let before = IN_USE.load(Relaxed);
    PEAK.store(before, Relaxed);
    call();
    PEAK.load(Relaxed).saturating_sub(before)
}

custom_op! {
    /// Takes memory that no limit counts.
    hoards { inputs: [x: ANY], outputs: [z: of(U8)], shape: [0] }
    |_launch| {
        std::hint::black_box(vec![0_u8; 1 << 17]);
        Ok(())
    }
}

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn mangled_calls_end_cleanly() {
    let chosen = env::var("FUZZ_OP").ok();
    let ops = nd4rs::all_ops().filter(|op| op.name() != HOARDS.name());
    let ops: Vec<_> =
        ops.filter(|op| chosen.as_ref().is_none_or(|name| name == op.name())).collect();
    let contexts = [1, 3].map(|threads| LaunchContext::default().with_threads(threads));
    // The threads start with the first large call.
    nd4rs::ops::tanh(&nd4rs::Array::zeros(nd4rs::DType::F32, [1 << 20]).unwrap())
        .on(&contexts[1])
        .run()
        .unwrap();
    let calls = setting("FUZZ_CALLS", 30_000).div_ceil(ops.len());
    let fuzz =
        Fuzz { seed: setting("FUZZ_SEED", 0) as u64, calls, contexts: contexts.into(), peak_bytes };

    let planted = fuzz.run(&HOARDS, &[Sample::new().input([2])]).unwrap_err().to_string();
    assert!(planted.starts_with("hoards: it takes"), "{planted}");

    let (mut tallies, mut failures) = (Vec::new(), Vec::new());
    for op in &ops {
        match fuzz.run(op, &nd4rs_ops::samples(op)) {
            Ok(tally) => tallies.push(tally),
            Err(failure) => failures.push(failure.to_string()),
        }
    }
    let (all, accepted) =
        (calls * ops.len(), tallies.iter().map(|tally| tally.accepted).sum::<usize>());
    println!("{accepted} of {all} calls were accepted. The slowest:");
    tallies.sort_by_key(|tally| tally.slowest.0);
    tallies
        .iter()
        .rev()
        .take(8)
        .for_each(|tally| println!("{:.1?} {}", tally.slowest.0, tally.slowest.1));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(accepted > all / 10, "too few calls reach a kernel");
}

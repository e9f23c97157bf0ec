//! Times several contenders under the same conditions.

use std::thread;
use std::time::Duration;

use anyhow::Result;

const ROUNDS: usize = 5;
const BATCHES: usize = 5;
const BATCH_SECONDS: f64 = 0.002;
/// Lets the spinning threads of the contender before go to sleep.
const PAUSE: Duration = Duration::from_millis(15);
/// A contender this far behind the others cannot be the fastest peer, and is timed only once.
const HOPELESS: f64 = 3.0;

pub(super) trait Contender {
    /// Makes `calls` calls in a row.
    fn seconds_for(&mut self, calls: u32) -> Result<f64>;
}

/// Each contender's seconds a call. They take turns, so that all meet the same noise, and each is
/// given its best round. The first is ours.
pub(super) fn race(contenders: &mut [&mut dyn Contender]) -> Result<Vec<f64>> {
    let mut best = vec![f64::INFINITY; contenders.len()];
    for round in 0..ROUNDS {
        for (index, contender) in contenders.iter_mut().enumerate() {
            let fastest_peer = best[1..].iter().copied().fold(f64::INFINITY, f64::min);
            if round == 0 || index == 0 || best[index] < HOPELESS * fastest_peer {
                thread::sleep(PAUSE);
                best[index] = median_seconds(*contender)?.min(best[index]);
            }
        }
    }
    Ok(best)
}

fn median_seconds(contender: &mut dyn Contender) -> Result<f64> {
    // Finding the size of a batch also warms the caches and wakes the threads.
    let mut calls = 1;
    contender.seconds_for(calls)?;
    while contender.seconds_for(calls)? < BATCH_SECONDS {
        calls *= 2;
    }
    let mut batches =
        (0..BATCHES).map(|_| contender.seconds_for(calls)).collect::<Result<Vec<_>>>()?;
    batches.sort_by(f64::total_cmp);
    Ok(batches[BATCHES / 2] / f64::from(calls))
}

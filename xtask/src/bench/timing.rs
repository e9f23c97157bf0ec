//! Times several contenders under the same conditions.

use std::thread;
use std::time::Duration;

use anyhow::Result;

const ROUNDS: usize = 5;
/// The most batches in a round. It has fewer once it has taken [`ROUND_SECONDS`].
const BATCHES: usize = 5;
const BATCH_SECONDS: f64 = 0.002;
const ROUND_SECONDS: f64 = 0.02;
/// A contender that has run for this long gets no further round.
const TOTAL_SECONDS: f64 = 0.2;
/// Long enough for rayon's spinning threads to go to sleep.
pub(super) const PAUSE: Duration = Duration::from_millis(15);
/// A peer this far behind another cannot be the fastest, and gets only two rounds.
const HOPELESS: f64 = 3.0;

pub(super) trait Contender {
    /// Makes `calls` calls in a row.
    fn seconds_for(&mut self, calls: u32) -> Result<f64>;

    /// Waits until its threads have stopped spinning, and leave the cores to the next contender.
    fn rest(&mut self) {
        thread::sleep(PAUSE);
    }
}

/// Each contender's seconds a call. They take turns, so that all meet the same noise, and each is
/// given its best round. The first is ours.
pub(super) fn race(contenders: &mut [&mut dyn Contender], threads: usize) -> Result<Vec<f64>> {
    let mut records = vec![Record { calls: 1, best: f64::INFINITY, total: 0.0 }; contenders.len()];
    for round in 0..ROUNDS {
        for (index, contender) in contenders.iter_mut().enumerate() {
            let fastest_peer = records[1..].iter().map(|peer| peer.best).fold(f64::MAX, f64::min);
            let record = &mut records[index];
            let is_hopeless = round >= 2 && index > 0 && record.best / HOPELESS > fastest_peer;
            if record.total < TOTAL_SECONDS && !is_hopeless {
                record.add_round(*contender)?;
                if threads > 1 {
                    contender.rest();
                }
            }
        }
    }
    Ok(records.iter().map(|record| record.best).collect())
}

#[derive(Clone)]
struct Record {
    /// The calls in a batch.
    calls: u32,
    /// The seconds a call in the best round.
    best: f64,
    /// The seconds of all its batches.
    total: f64,
}

impl Record {
    /// A round is the median of its batches. So the first, which warms the caches and wakes the
    /// threads, counts only where a call is too long for that to matter.
    fn add_round(&mut self, contender: &mut dyn Contender) -> Result<()> {
        let (mut batches, end) = (Vec::new(), self.total + ROUND_SECONDS);
        while batches.is_empty() || (batches.len() < BATCHES && self.total < end) {
            let seconds = contender.seconds_for(self.calls)?;
            self.total += seconds;
            if seconds >= BATCH_SECONDS {
                batches.push(seconds / f64::from(self.calls));
            } else {
                self.calls *= 2;
            }
        }
        batches.sort_by(f64::total_cmp);
        self.best = self.best.min(batches[(batches.len() - 1) / 2]);
        Ok(())
    }
}

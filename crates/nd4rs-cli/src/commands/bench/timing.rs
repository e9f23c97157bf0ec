//! Timing a call that may take nanoseconds or seconds.

use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;

const WARM_UP: Duration = Duration::from_millis(20);
const MEASUREMENT: Duration = Duration::from_millis(200);
/// Long enough that reading the clock is a thousandth of it.
const SHORTEST_SAMPLE: Duration = Duration::from_micros(100);

/// The time of one call, over samples that each average several.
#[derive(Serialize)]
pub(super) struct Timing {
    min_ns: f64,
    median_ns: f64,
    calls: u64,
}

impl Timing {
    pub(super) fn of<E>(mut call: impl FnMut() -> Result<(), E>) -> Result<Timing, E> {
        let mut sample = |calls: u64| {
            let start = Instant::now();
            (0..calls).try_for_each(|_| call()).map(|()| start.elapsed())
        };

        let (start, mut calls) = (Instant::now(), 1);
        while start.elapsed() < WARM_UP {
            if sample(calls)? < SHORTEST_SAMPLE {
                calls *= 2;
            }
        }

        let (start, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || start.elapsed() < MEASUREMENT {
            times.push(sample(calls)?);
        }
        times.sort();
        let per_call = |time: Duration| time.as_nanos() as f64 / calls as f64;
        Ok(Timing {
            min_ns: per_call(times[0]),
            median_ns: per_call(times[times.len() / 2]),
            calls: calls * times.len() as u64,
        })
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, min] = [self.median_ns, self.min_ns].map(|ns| Duration::from_nanos(ns as u64));
        write!(f, "median {median:.1?}, min {min:.1?}, over {} calls", self.calls)
    }
}

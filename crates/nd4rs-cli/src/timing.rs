//! Timing a call that may take nanoseconds or seconds.

use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;

const WARM_UP: Duration = Duration::from_millis(20);
const MEASUREMENT: Duration = Duration::from_millis(200);

/// The time of one call, over samples that each average several.
#[derive(Serialize)]
pub(crate) struct Timing {
    min_ns: f64,
    pub(crate) median_ns: f64,
    calls: u64,
}

impl Timing {
    /// About what it costs to read the clock twice.
    pub(crate) const CLOCK: Duration = Duration::from_nanos(100);

    /// `run` makes as many calls as it is told. A sample grows until `overhead` is a thousandth of it.
    pub(crate) fn of<E>(
        overhead: Duration,
        run: impl FnMut(u64) -> Result<(), E>,
    ) -> Result<Timing, E> {
        Timing::over(MEASUREMENT, overhead, run)
    }

    /// [`of`](Self::of), measured for `duration`.
    pub(crate) fn over<E>(
        duration: Duration,
        overhead: Duration,
        mut run: impl FnMut(u64) -> Result<(), E>,
    ) -> Result<Timing, E> {
        let mut sample = |calls: u64| {
            let start = Instant::now();
            run(calls).map(|()| start.elapsed())
        };

        let (start, mut calls) = (Instant::now(), 1);
        while start.elapsed() < WARM_UP {
            if sample(calls)? < overhead * 1000 {
                calls *= 2;
            }
        }

        let (start, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || start.elapsed() < duration {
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

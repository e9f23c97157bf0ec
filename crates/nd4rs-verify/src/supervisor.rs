//! Runs checks on a thread of their own, so that a panic or a hang becomes a failure with its cause.

use std::fmt::{self, Display};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use nd4rs_declarable::Op;

/// The longest that a step may go without a sign of progress.
const PATIENCE: Duration = Duration::from_secs(if cfg!(test) { 2 } else { 60 });

/// The first check that an op failed: what was tried, and what went wrong.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{op}: {fault}\n  while {step}")]
pub struct Failure {
    op: &'static str,
    step: String,
    fault: String,
}

/// A test that returns or unwraps a failure shows its message.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// What went wrong in the current step.
pub(crate) struct Fault(String);

impl<T: Display> From<T> for Fault {
    fn from(cause: T) -> Fault {
        Fault(cause.to_string())
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Fault>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+).into());
        }
    }};
}

pub(crate) use require;

/// Tells the supervisor what is being tried.
pub(crate) struct Steps(Sender<Option<String>>);

impl Steps {
    pub(crate) fn begin(&self, step: impl Display) {
        // The supervisor is gone only if it has reported a hang.
        _ = self.0.send(Some(step.to_string()));
    }

    /// For a step of many calls, which together may take longer than a hang.
    pub(crate) fn report_progress(&self) {
        _ = self.0.send(None);
    }
}

/// A check that hangs is left running, because a thread cannot be stopped.
pub(crate) fn supervise(
    op: &'static Op,
    checks: impl FnOnce(&Steps) -> Outcome + Send + 'static,
) -> Result<(), Failure> {
    let (sender, steps) = mpsc::channel();
    let worker = thread::spawn(move || checks(&Steps(sender)));
    let mut step = "starting".to_owned();
    let fault = loop {
        match steps.recv_timeout(PATIENCE) {
            Ok(next) => step = next.unwrap_or(step),
            Err(RecvTimeoutError::Timeout) => break format!("it hangs: no answer in {PATIENCE:?}"),
            Err(RecvTimeoutError::Disconnected) => match worker.join() {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(Fault(fault))) => break fault,
                Err(panic) => {
                    let message = panic.downcast_ref::<String>().map(String::as_str);
                    break format!(
                        "it panics: {}",
                        message.or(panic.downcast_ref().copied()).unwrap_or("?")
                    );
                }
            },
        }
    };
    Err(Failure { op: op.name(), step, fault })
}

#[cfg(test)]
mod tests {
    use nd4rs_array::{ArrayError, View, ViewMut};
    use nd4rs_declarable::op;

    use super::PATIENCE;
    use crate::{Sample, gradcheck, verify};

    op! {
        /// Never returns from an empty array.
        hangs { inputs: [x: ANY], outputs: [z: of(U8)] }
        |_launch| {
            while x.is_empty() {
                std::thread::park();
            }
            z.view_mut().into_ndarray::<u8>().map(|mut z| z.fill(1))
        }
    }

    op! {
        /// Takes a twentieth of the patience to copy `x`.
        dawdles { inputs: [x: FLOATS], outputs: [z: same_as(x)], gradient: dawdles_bp }
        |_launch| {
            std::thread::sleep(PATIENCE / 20);
            copy(x, z)
        }
    }

    op! {
        /// `g`.
        dawdles_bp { inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)] }
        |_launch| copy(g, dx)
    }

    fn copy(from: &View, to: &mut ViewMut) -> Result<(), ArrayError> {
        to.as_slice_mut::<f64>()?.copy_from_slice(from.as_slice()?);
        Ok(())
    }

    #[test]
    fn many_slow_calls_are_no_hang() {
        gradcheck(&DAWDLES, &[Sample::new().input([12])]).unwrap();
    }

    #[test]
    fn a_hang_is_caught() {
        let failure = verify(&HANGS, &[Sample::new().input([2]).largest()]).unwrap_err();
        assert!(failure.to_string().starts_with("hangs: it hangs"), "{failure}");
    }
}

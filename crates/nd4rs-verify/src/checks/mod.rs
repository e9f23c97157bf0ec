mod agreement;
mod coverage;
pub(crate) mod mangled;
mod properties;
mod types;

use nd4rs_array::DType;
use nd4rs_declarable::Op;

use crate::call::Call;
use crate::supervisor::supervise;
use crate::{Failure, Sample};

/// The many variants of a call are tried only on samples with no more values than this.
pub(crate) const SMALL: usize = 4096;

/// Checks an op against its declaration and against itself, on calls derived from `samples`.
///
/// - It is documented. The samples give every optional argument and input, and one of them is large
///   enough for threads (131,072 values) and not a whole number of vectors.
/// - Inferring shapes, allocating, writing into outputs and working in place all agree, and so do
///   arguments by position and by name.
/// - Strided, reversed and column-major operands, and every SIMD level, give the same result up to
///   rounding. Any number of threads gives the same bits.
/// - Leaving an output out changes no other. A declared view holds the output's values, and those
///   of a shape-only input change nothing.
/// - Every declared type runs, and every other is refused.
/// - A call with mangled counts, shapes or arguments neither panics nor hangs. If it is refused, the
///   error names the op and the outputs are untouched.
pub fn verify(op: &'static Op, samples: &[Sample]) -> Result<(), Failure> {
    let samples = samples.to_vec();
    supervise(op, move |steps| {
        coverage::check(op, &samples, steps)?;
        for sample in &samples {
            let call = Call::preferring(op, sample, DType::F32)?;
            steps.begin(format_args!("running {call}"));
            let outputs = call.run()?;
            let is_small = call.inputs.iter().chain(&outputs).all(|array| array.len() <= SMALL);
            agreement::check(&call, &outputs, is_small, steps)?;
            if is_small {
                properties::check(&call, &outputs, steps)?;
                types::check(sample, &call, steps)?;
                mangled::check(&call, &outputs, steps)?;
            }
        }
        Ok(())
    })
}

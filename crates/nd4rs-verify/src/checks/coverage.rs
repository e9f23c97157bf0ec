//! Whether the op is documented, and its samples are enough to judge it by.

use nd4rs_array::DType;
use nd4rs_declarable::Op;
use nd4rs_declarable::descriptor::Arity;

use crate::Sample;
use crate::call::Call;
use crate::supervisor::{Outcome, Steps, require};

/// Twice the size at which an element-wise driver takes a second thread.
const LARGE: usize = 1 << 17;
const LANES: usize = 16;

pub(super) fn check(op: &'static Op, samples: &[Sample], steps: &Steps) -> Outcome {
    steps.begin("reading its declaration and its samples");
    require!(!op.doc().trim().is_empty(), "it has no documentation");
    require!(!samples.is_empty(), "it has no samples");

    for (index, argument) in op.arguments().iter().enumerate() {
        let is_given = |sample: &Sample| op.given_arguments(&sample.args)[index].is_some();
        require!(
            samples.iter().any(is_given),
            "no sample gives the argument `{}`",
            argument.name()
        );
    }
    let mut most = vec![0; op.inputs().len()];
    let (mut sizes, mut has_view) = (Vec::new(), false);
    for sample in samples {
        let call = Call::preferring(op, sample, DType::F32)?;
        for (most, range) in most.iter_mut().zip(op.input_ranges(call.inputs.len(), &call.args)?) {
            *most = range.len().max(*most);
        }
        has_view |= op.view(&call.views(), &call.args)?.is_some();
        sizes.extend(call.inputs.iter().map(|input| input.len()));
        sizes.extend(call.output_specs()?.iter().map(|spec| spec.spec().len()));
    }
    require!(has_view || op.viewed_input().is_none(), "it gives no view of a contiguous input");
    for (input, most) in op.inputs().iter().zip(most) {
        require!(most > 0, "no sample gives the input `{input}`");
        require!(most > 1 || input.arity() != Arity::Variadic, "no sample gives several `{input}`");
    }
    require!(
        samples.iter().any(|sample| sample.is_largest)
            || sizes.iter().any(|size| *size >= LARGE && size % LANES != 0),
        "no sample has an array of {LARGE} values or more that is no multiple of {LANES}, as threads \
         and vector tails need; add one, or mark a sample `largest()`"
    );
    Ok(())
}

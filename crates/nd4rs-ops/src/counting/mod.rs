//! Counts of values in bins.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::{ArrayError, SpecRef, require_shape};
use nd4rs_declarable::{LaunchContext, custom_op};
use nd4rs_helpers::counting;
use nd4rs_loops::fill;

use crate::known::check_upstream;

custom_op! {
    /// How often each integer from 0 up is in `x`, or the sum of its `weights`, in their type.
    ///
    /// The result has a bin for every value, but `min_length` bins at least and `max_length` at most,
    /// so its shape depends on the values unless those are equal. Values beyond it are left out, and
    /// a negative one is an error. One weight serves for all, and empty `weights` count as none.
    ///
    /// The lengths can also come as the last two inputs, with or without `weights` before them. The
    /// result then has the type of the second input, and an empty maximum equals the minimum.
    bincount {
        inputs: [x: INTEGERS, weights?: NUMERIC, min_input?: NUMERIC, max_input?: NUMERIC],
        outputs: [z: of(weights, dtype)],
        i_args: [min_length = 0, max_length: Option<usize> = None, dtype: DType = DType::I32],
        shape(launch): bincount_shape(launch, x, LaterInputs { weights, min_input, max_input }, min_length, max_length)?,
        zero_gradient: [min_input, max_input],
        gradient: bincount_bp(x, weights, min_input, max_input, upstream(z)) -> [weights],
    }
    |launch| {
        let has_weights = min_input.is_some() == max_input.is_some();
        counting::bincount(launch, x, weights.filter(|weights| has_weights && !weights.is_empty()), z)
    }
}

custom_op! {
    /// The gradient of `bincount` for `weights`: `g` at the bin of each, or 0 where it has none.
    bincount_bp {
        inputs: [x: INTEGERS, weights: NUMERIC, min_input?: NUMERIC, max_input?: NUMERIC, g: FLOATS],
        outputs: [dweights: same_as(g)],
        i_args: [min_length = 0, max_length: Option<usize> = None, dtype: DType = DType::I32],
        shape(launch): {
            let inputs = LaterInputs { weights: Some(weights), min_input, max_input };
            check_upstream(g, || bincount_shape(launch, x, inputs, min_length, max_length)).map(|()| weights)?
        },
    }
    |launch| match min_input.is_some() == max_input.is_some() && !weights.is_empty() {
        true => counting::bincount_gradient(launch, x, g, dweights),
        false => fill(launch, dweights, 0),
    }
}

/// The optional inputs of `bincount`, as they are dealt out. Two of them are the two lengths.
struct LaterInputs<'a> {
    weights: Option<SpecRef<'a>>,
    min_input: Option<SpecRef<'a>>,
    max_input: Option<SpecRef<'a>>,
}

fn bincount_shape(
    launch: &LaunchContext,
    x: SpecRef,
    LaterInputs { weights, min_input, max_input }: LaterInputs,
    min_length: i64,
    max_length: Option<usize>,
) -> Result<[usize; 1], ArrayError> {
    let (weights, min_length, max_length) = match [weights, min_input, max_input] {
        [weights, None, None] => {
            (weights, at_least_0(min_length), max_length.unwrap_or(usize::MAX))
        }
        [weights, Some(min), Some(max)] => {
            lengths(min, max).map(|[min, max]| (weights, min, max))?
        }
        [Some(min), Some(max), None] => lengths(min, max).map(|[min, max]| (None, min, max))?,
        _ => return Err(ArrayError::Shape("min_input and max_input come together".to_owned())),
    };
    counting::bincount_shape_on(
        launch,
        x,
        weights.filter(|weights| !weights.is_empty()),
        min_length,
        max_length,
    )
}

fn lengths(min: SpecRef, max: SpecRef) -> Result<[usize; 2], ArrayError> {
    let read = |name, input: SpecRef, least: i64| {
        require_shape!(input.len() == 1, "{name} must have 1 value, but is {input}");
        let value = input.values(name)?.scalars().next().expect("it has a value");
        let refuse = || ArrayError::Value(format!("{name} must be a length, but is {value}"));
        value.fit().filter(|&length: &i64| length >= least).map(at_least_0).ok_or_else(refuse)
    };
    let min = read("min_length", min, i64::MIN)?;
    Ok([min, if max.is_empty() { min } else { read("max_length", max, 0)? }])
}

fn at_least_0(length: i64) -> usize {
    length.max(0).try_into().unwrap_or(usize::MAX)
}

custom_op! {
    /// The counts of `x` in `bins` bins of one width, from its least value to its greatest.
    ///
    /// A bin has its lower edge, and the last also its upper one. If all values are equal, the first
    /// bin has them. A value that is not finite is an error.
    #[doc(alias("histc"))]
    histogram {
        inputs: [x: NUMERIC], outputs: [z: of(I64)], i_args: [bins: usize],
        shape: counting::histogram_shape(bins)?,
    }
    |launch| counting::histogram(launch, x, z)
}

custom_op! {
    /// The counts of `x` in `bins` bins of one width, between the two values of `range`.
    ///
    /// A bin has its lower edge. Values beyond the range go to the bins at its ends, and NaN to none.
    histogram_fixed_width {
        inputs: [x: ANY, range: NUMERIC, bins?: NUMERIC], outputs: [z: of(I64)],
        i_args: [bins or input: usize = 100],
        shape: counting::histogram_fixed_width_shape(range, bins?)?,
    }
    |launch| counting::histogram_fixed_width(launch, x, range, z)
}

custom_op! {
    /// How often each label (row) came with each prediction (column), or the sum of those pairs' `weights`.
    ///
    /// Floats are truncated to their class. Without `classes`, the result's shape depends on the
    /// values: it reaches to the largest.
    confusion_matrix {
        inputs: [labels: NUMERIC, predictions: NUMERIC, weights?: NUMERIC], outputs: [z: of(dtype)],
        i_args: [classes: Option<usize> = None], d_args: [dtype = DType::I64],
        shape(launch): counting::confusion_matrix_shape_on(launch, labels, predictions, weights, classes)?,
        zero_gradient: [labels, predictions],
        gradient: confusion_matrix_bp(labels, predictions, weights, upstream(z)) -> [weights],
    }
    |launch| counting::confusion_matrix(launch, labels, predictions, weights, z)
}

custom_op! {
    /// The gradient of `confusion_matrix` for `weights`: `g` at the label and the prediction of each.
    confusion_matrix_bp {
        inputs: [labels: NUMERIC, predictions: NUMERIC, weights: NUMERIC, g: FLOATS], outputs: [dweights: same_as(g)],
        i_args: [classes: Option<usize> = None], d_args: [dtype = DType::I64],
        shape(launch): {
            let result = || counting::confusion_matrix_shape_on(launch, labels, predictions, Some(weights), classes);
            check_upstream(g, result).map(|()| weights)?
        },
        shape_only: [weights],
    }
    |launch| counting::confusion_matrix_gradient(launch, labels, predictions, g, dweights)
}

custom_op! {
    /// The share of the values of `x` that are 0, or NaN if there are no values.
    zero_fraction { inputs: [x: ANY], outputs: [z: of(F64)], shape: [], zero_gradient: [x] }
    |launch| counting::zero_fraction(launch, x, z)
}

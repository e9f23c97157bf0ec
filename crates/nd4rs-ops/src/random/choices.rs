//! Random choices of classes, of an order and of a place.

use nd4rs_array::TypeSet;
use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::random::{self, Multinomial};

use super::distributions::of_type;

custom_op! {
    /// `count` classes for each distribution, drawn with replacement by the softmax of its `logits`.
    ///
    /// `logits` is a matrix, with a distribution at each index of `batch_axis`. The result has the
    /// draws in place of the classes. As in libnd4j, the distributions are columns by default: for
    /// `[batch, classes]`, give 0. `dtype` is `i32` or `i64`.
    #[doc(alias("multinomial", "Multinomial", "categorical"))]
    random_multinomial {
        inputs: [logits: NUMERIC, count?: INTEGERS], outputs: [z: of(dtype)],
        i_args: [batch_axis = -1, dtype: DType = DType::I64, seed: i64, count or input: usize],
        shape: {
            let shape = Multinomial { batch_axis, seed: seed as u64 }.output_shape(logits, count?)?;
            of_type(dtype, TypeSet::of(&[DType::I32, DType::I64]), &shape)?
        },
        random: seed,
    }
    |launch| Multinomial { batch_axis, seed: seed as u64 }.draw(launch, logits, z)
}

configurable_op! {
    /// The slices of `x` along its first axis, in a random order.
    ///
    /// A seed gives one order to all arrays of one first length, such as images and their labels.
    #[doc(alias("shuffle", "permutation", "randperm"))]
    random_shuffle { inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [seed: i64], random: seed }
    |launch| random::shuffle(launch, x, z, seed as u64)
}

custom_op! {
    /// A block of `x` of the given `shape`, at a random offset along each axis.
    random_crop {
        inputs: [x: ANY, shape?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [seed: i64, shape or input: [usize]],
        shape: random::crop_shape(x, &shape?)?, random: seed,
    }
    |launch| random::crop(launch, x, z, seed as u64)
}

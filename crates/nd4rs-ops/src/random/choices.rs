//! Random choices of classes, of an order and of a place.

use nd4rs_array::TypeSet;
use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::random::{self, Multinomial};

use super::distributions::{IS_DRAWN, of_type};
use crate::known::check_upstream;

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
        random: seed, no_gradient: IS_DRAWN,
    }
    |launch| Multinomial { batch_axis, seed: seed as u64 }.draw(launch, logits, z)
}

configurable_op! {
    /// The slices of `x` along its first axis, in a random order.
    ///
    /// A seed gives one order to all arrays of one first length, such as images and their labels.
    #[doc(alias("shuffle", "permutation", "randperm"))]
    random_shuffle {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [seed: i64], random: seed,
        gradient: random_shuffle_bp,
    }
    |launch| random::shuffle(launch, x, z, seed as u64)
}

configurable_op! {
    /// The gradient of `random_shuffle` with the same seed: the slices of `g`, back in their order.
    random_shuffle_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [seed: i64],
        shape_only: [x], random: seed,
    }
    |launch| random::unshuffle(launch, g, dx, seed as u64)
}

custom_op! {
    /// A block of `x` of the given `shape`, at a random offset along each axis.
    random_crop {
        inputs: [x: ANY, shape?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [seed: i64, shape or input: [usize]],
        shape: random::crop_shape(x, &shape?)?, random: seed,
        zero_gradient: [shape], gradient: random_crop_bp(x, shape, upstream(z)) -> [x],
    }
    |launch| random::crop(launch, x, z, seed as u64)
}

custom_op! {
    /// The gradient of `random_crop` with the same seed: `g` in the place of the block, and 0 elsewhere.
    random_crop_bp {
        inputs: [x: ANY, shape?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [seed: i64, shape or input: [usize]],
        shape: check_upstream(g, || random::crop_shape(x, &shape?)).map(|()| x)?, shape_only: [x], random: seed,
    }
    |launch| random::uncrop(launch, g, dx, seed as u64)
}

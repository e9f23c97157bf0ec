//! Shapes as values.

use nd4rs_array::{SpecRef, TypeSet, resolve_axis};
use nd4rs_declarable::custom_op;
use nd4rs_declarable::expansion::Each;
use nd4rs_helpers::shapes::{self, ReducedShape, write_lengths};

custom_op! {
    /// The number of axes of `x`.
    #[doc(alias("ndim", "dim"))]
    rank { inputs: [x: ANY], outputs: [z: of(I32)], shape: [0; 0], shape_only: [x] }
    |launch| write_lengths(launch, &[x.rank()], z)
}

custom_op! {
    /// The number of values of `x`.
    #[doc(alias("numel"))]
    size { inputs: [x: ANY], outputs: [z: of(I64)], shape: [0; 0], shape_only: [x] }
    |launch| write_lengths(launch, &[x.len()], z)
}

custom_op! {
    /// The length of `axis` of `x`.
    size_at {
        inputs: [x: ANY], outputs: [z: of(I64)], i_args: [axis],
        shape: resolve_axis(axis, x.rank()).map(|_| [0; 0])?, shape_only: [x],
    }
    |launch| write_lengths(launch, &[x.shape()[resolve_axis(axis, x.rank())?]], z)
}

custom_op! {
    /// The length of each axis of `x`, in an integer type that must hold them.
    shape_of {
        inputs: [x: ANY], outputs: [z: of(dtype)], i_args: [dtype or d: DType = DType::I64],
        shape: SpecRef::new(dtype, &[]).require_type("dtype", TypeSet::INTEGERS).map(|()| [x.rank()])?,
        shape_only: [x], synonyms: [shape],
    }
    |launch| write_lengths(launch, x.shape(), z)
}

custom_op! {
    /// The length of each axis, for each of `xs`.
    shapes_of {
        inputs: [xs..: ANY], outputs: [zs..: of(I64)],
        shape: Each(xs.iter().map(|x| [x.rank()])), shape_only: [xs], synonyms: [shape_n],
    }
    |launch| xs.iter().zip(zs).try_for_each(|(x, z)| write_lengths(launch, x.shape(), z))
}

custom_op! {
    /// The shape that the shapes in the vectors `x` and `y` broadcast to.
    #[doc(alias("broadcast_shapes"))]
    broadcast_dynamic_shape {
        inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: same_as(x)],
        shape: [shapes::broadcast_rank(x, y)?],
    }
    |launch| write_lengths(launch, &shapes::broadcast_lengths(x, y)?, z)
}

custom_op! {
    /// The shape that a reduction along `axes`, or along all if there are none, makes of `shape`.
    ///
    /// With `at_least_matrix` a scalar becomes `[1, 1]`, and a vector a row if axis 0 was reduced and
    /// else a column. Where `axes` is an input, the result's shape depends on its values.
    evaluate_reduction_shape {
        inputs: [shape: INTEGERS, axes?: INTEGERS], outputs: [z: of(I64)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims = false, at_least_matrix = false],
        shape: [ReducedShape::new(shape, &axes?, keep_dims, at_least_matrix)?.rank()],
    }
    |launch| ReducedShape::new(shape.spec(), &axes, keep_dims, at_least_matrix)?.write(launch, shape, z)
}

//! Integers that stand for floats, with one scale for a whole axis.

use nd4rs_array::{ArrayError, DType, SpecRef, TypeSet};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::quantization::{self as helpers, Ending, IntegerDense};

use super::{FOR_INFERENCE, FusedActivation, WORDS};

const BYTES: TypeSet = TypeSet::of(&[DType::I8, DType::U8]);

custom_op! {
    /// `x / scale`, rounded to the nearest integer or the even one, plus `zero_point`. It saturates.
    ///
    /// `scale` and `zero_point` broadcast to `x`. The result has the type of `zero_point`, or is `u8`.
    #[doc(alias("QuantizeLinear", "quantize_per_tensor"))]
    quantize {
        inputs: [x: NUMERIC, scale: FLOATS, zero_point?: INTEGERS], outputs: [z: of(zero_point, U8)],
        shape: with_parameters(x, scale, zero_point)?, no_gradient: FOR_INFERENCE,
    }
    |launch| helpers::quantize(launch, x, scale, zero_point, z)
}

custom_op! {
    /// `(x − zero_point)·scale`, where both broadcast to `x`.
    #[doc(alias("DequantizeLinear"))]
    dequantize {
        inputs: [x: INTEGERS, scale: FLOATS, zero_point?: INTEGERS], outputs: [z: same_as(scale)],
        shape: with_parameters(x, scale, zero_point)?, no_gradient: FOR_INFERENCE,
    }
    |launch| helpers::dequantize(launch, x, scale, zero_point, z)
}

fn with_parameters<'a>(
    x: SpecRef<'a>,
    scale: SpecRef,
    zero_point: Option<SpecRef>,
) -> Result<SpecRef<'a>, ArrayError> {
    scale.require_broadcasts_to("scale", x.shape())?;
    zero_point
        .map_or(Ok(()), |zero| zero.require_broadcasts_to("zero_point", x.shape()))
        .map(|()| x)
}

custom_op! {
    /// The matrix `w`, which is `[inputs, columns]`, as `quantized_matmul` reads it.
    ///
    /// That is the layout of `quantize_blocks` with 8 bits, and with the inputs padded to a multiple of 64. The
    /// code of an `i8` is 128 more than its value.
    pack_quantized {
        inputs: [w: BYTES], outputs: [codes: of(U32)], shape: helpers::shape_of_packed(w)?,
    }
    |launch| helpers::pack(launch, w, codes)
}

custom_op! {
    /// `(x − x_zero)·(w − w_zero)` for 8-bit integers, summed exactly in `i32`.
    ///
    /// `w` is what `pack_quantized` makes of a matrix with so many `columns`. `w_zero` has the type that the matrix
    /// had, so for `u8` it must be given. It, `scale` and `bias` are one value, or have one for each column.
    /// `x_zero` broadcasts to the axes of `x` before its last.
    ///
    /// An integer `bias` is added to the sums. With `scale`, the result is the sums times that, and a float `bias`,
    /// `residual` and `activation` follow as in `fused_dense`, in `f32`.
    #[doc(alias("MatMulInteger"))]
    quantized_matmul {
        inputs: [
            x: BYTES, w: WORDS, x_zero?: BYTES, w_zero?: BYTES, scale?: FLOATS, bias?: NUMERIC,
            residual?: FLOATS,
        ],
        outputs: [z: of(scale, I32)],
        t_args: [alpha: Option<f64> = None, beta: Option<f64> = None],
        i_args: [columns: usize, activation: FusedActivation = FusedActivation::None],
        shape: {
            let ending = Ending { bias, residual, activation: activation.with(alpha, beta) };
            IntegerDense { x, w, x_zero, w_zero, scale, columns, ending }.output_shape()?
        },
        no_gradient: FOR_INFERENCE,
    }
    |launch| {
        let ending = Ending { bias, residual, activation: activation.with(alpha, beta) };
        IntegerDense { x, w, x_zero, w_zero, scale, columns, ending }.forward(launch, z)
    }
}

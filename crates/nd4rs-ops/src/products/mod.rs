//! Products of matrices and tensors.

mod einsum;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod scaled_sum;

use std::iter::repeat_n;

use nd4rs_array::{DType, SpecRef};
use nd4rs_declarable::{CountedList, custom_op};
use nd4rs_helpers::products::{Contraction, Factors, GemmList, MatrixProduct};

pub use einsum::*;
pub use scaled_sum::*;

custom_op! {
    /// The matrix product `alpha·x·y`.
    ///
    /// `beta` is ignored: the result is written afresh, so there is nothing for it to scale. To add
    /// a scaled matrix to a product, use `addmm`.
    ///
    /// The last two axes of an operand are a matrix, and the others a batch, which broadcasts by
    /// NumPy's rule. A vector is a row on the left and a column on the right, and leaves no axis in
    /// the result. `transpose_x`, `transpose_y` and `transpose_z` transpose the matrices of that
    /// operand, and do nothing to a vector.
    ///
    /// Integers stay exact and wrap, and need a whole `alpha`.
    #[doc(alias("mm", "bmm", "mv"))]
    matmul {
        inputs: [x: NUMERIC, y: NUMERIC], outputs: [z: same_as(x, y)],
        t_args: [alpha = 1.0, beta = 0.0],
        i_args: [transpose_x: bool = false, transpose_y: bool = false, transpose_z: bool = false],
        shape: MatrixProduct::scaled(alpha)
            .transpose_x(transpose_x).transpose_y(transpose_y).transpose_z(transpose_z)
            .output_shape(x, y)?,
        packed: [y], gradient: matmul_bp, synonyms: [mMul, mmul, gemm, gemv, dot],
    }
    |launch| MatrixProduct::scaled(alpha)
        .transpose_x(transpose_x).transpose_y(transpose_y).transpose_z(transpose_z)
        .forward(launch, x, y, z)
}

custom_op! {
    /// The gradients of `matmul` for `x` and `y`, each summed back to its operand's shape.
    matmul_bp {
        inputs: [x: FLOATS, y: FLOATS, g: FLOATS], outputs: [dx: same_as(g), dy: same_as(g)],
        t_args: [alpha = 1.0, beta = 0.0],
        i_args: [transpose_x: bool = false, transpose_y: bool = false, transpose_z: bool = false],
        shape: MatrixProduct::scaled(alpha)
            .transpose_x(transpose_x).transpose_y(transpose_y).transpose_z(transpose_z)
            .gradient_shapes(x, y, g)?,
        skippable: [dx, dy],
    }
    |launch| MatrixProduct::scaled(alpha)
        .transpose_x(transpose_x).transpose_y(transpose_y).transpose_z(transpose_z)
        .gradients(launch, Factors { x, y }, g, Factors { x: dx, y: dy })
}

custom_op! {
    /// Sums the products of `x` and `y` over pairs of axes, as NumPy's `tensordot` does.
    ///
    /// Each of `x_axes` pairs with the one at its place in `y_axes`. The result has the other axes
    /// of `x`, and then those of `y`. With no pairs, it is the outer product.
    ///
    /// By position, each list follows its length: `1, 2, 1, 0` pairs axis 2 of `x` with axis 0 of `y`.
    tensormmul {
        inputs: [x: FLOATS, y: FLOATS], outputs: [z: same_as(x, y)],
        i_args: [x_axes: CountedList<i64>, y_axes: CountedList<i64>],
        shape: Contraction::over(&x_axes, &y_axes).output_shape(x, y)?,
        gradient: tensormmul_bp, synonyms: [tensordot],
    }
    |launch| Contraction::over(&x_axes, &y_axes).forward(launch, x, y, z)
}

custom_op! {
    /// The gradients of `tensormmul` for `x` and `y`.
    tensormmul_bp {
        inputs: [x: FLOATS, y: FLOATS, g: FLOATS], outputs: [dx: same_as(g), dy: same_as(g)],
        i_args: [x_axes: CountedList<i64>, y_axes: CountedList<i64>],
        shape: Contraction::over(&x_axes, &y_axes).gradient_shapes(x, y, g)?,
        skippable: [dx, dy],
    }
    |launch| Contraction::over(&x_axes, &y_axes)
        .gradients(launch, Factors { x, y }, g, Factors { x: dx, y: dy })
}

custom_op! {
    /// `count` matrix products: `c[i] = alphas[i]·a[i]·b[i]`.
    ///
    /// `betas` are ignored: each `c` is written afresh, so there is nothing for them to scale. To
    /// add a scaled matrix to a product, use `addmm`.
    ///
    /// `sizes` is `[m, n, k]`: each `a` is `[m, k]`, and each `b` is `[k, n]`. `alphas` and `betas`
    /// have a value for each product.
    ///
    /// `orders` (0, 1, 111 or 112) and `leading_dimensions` tell BLAS the matrices' memory layout.
    /// Here each array knows that itself, so they have no effect either. For matrices stacked in one
    /// array, `matmul` is faster.
    batched_gemm {
        inputs: [alphas: FLOATS, betas: FLOATS, a..: FLOATS, b..: FLOATS],
        outputs: [c..: same_as(a, b)],
        i_args: [orders: [i64; 2], sizes: [usize; 3], leading_dimensions: [usize; 3], count: usize],
        shape: repeat_n(GemmList { orders, sizes, count }.output_shape(alphas, betas, a, b)?, count),
        zero_gradient: [betas], gradient: batched_gemm_bp(alphas, a, b, upstream(c)) -> [alphas, a, b],
    }
    |launch| GemmList::multiply(launch, alphas, a, b, c)
}

custom_op! {
    /// The gradients of `batched_gemm`: that for `alphas`, then one for each `a`, then one for each `b`.
    batched_gemm_bp {
        inputs: [alphas: FLOATS, a..: FLOATS, b..: FLOATS, g..: FLOATS],
        outputs: [dalphas: same_as(alphas), dfactors..: of(common_type(g))],
        i_args: [orders: [i64; 2], sizes: [usize; 3], leading_dimensions: [usize; 3], count: usize],
        shape: {
            let shape = GemmList { orders, sizes, count }.output_shape(alphas, alphas, a, b)?;
            g.iter().try_for_each(|g| g.require_shape("each g", &shape))?;
            (alphas, a, b)
        },
    }
    |launch| {
        let (da, db) = dfactors.split_at_mut(count);
        GemmList::gradients(launch, alphas, Factors { x: a, y: b }, g, dalphas, Factors { x: da, y: db })
    }
}

fn common_type(arrays: &[SpecRef]) -> Option<DType> {
    arrays.iter().map(|array| array.dtype()).reduce(DType::promote)
}

//! Norms.

use nd4rs_array::{ArrayError, Shape, SpecRef, require_shape};
use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::Reduction;
use nd4rs_helpers::reductions::{Statistic, p_norm, p_norm_gradient};

use super::gradient_shape;

reduction_op! {
    /// `Σ|x|` along `axes`, or along all.
    #[doc(alias("ReduceL1"))]
    reduce_norm1 { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, axes| Statistic::Norm1.forward(launch, x, &axes, z);

    /// The gradient of `reduce_norm1`: `g` times the sign of `x`.
    reduce_norm1_bp {}
    |launch, axes, g, dx| Statistic::Norm1.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// `√Σx²` along `axes`, or along all. It is right where the squares would overflow or underflow.
    #[doc(alias("ReduceL2"))]
    reduce_norm2 { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, axes| Statistic::Norm2.forward(launch, x, &axes, z);

    /// The gradient of `reduce_norm2`. That of a zero norm is 0.
    reduce_norm2_bp {}
    |launch, axes, g, dx| Statistic::Norm2.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// `Σx²` along `axes`, or along all.
    #[doc(alias("ReduceSumSquare"))]
    reduce_sqnorm { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, axes| Statistic::SquaredNorm.forward(launch, x, &axes, z);

    /// The gradient of `reduce_sqnorm`: `2xg`.
    reduce_sqnorm_bp {}
    |launch, axes, g, dx| Statistic::SquaredNorm.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// The largest magnitude along `axes`, or along all.
    reduce_norm_max { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, axes| Statistic::NormMax.forward(launch, x, &axes, z);

    /// The gradient of `reduce_norm_max`: `g` times the sign of the first largest magnitude, and 0 elsewhere.
    reduce_norm_max_bp {}
    |launch, axes, g, dx| Statistic::NormMax.backward(launch, x, &axes, g, dx);
}

choice! {
    /// Which norm `norm` takes.
    pub enum NormKind {
        /// `√Σx²`, over two axes.
        Frobenius = 0,
        /// `√Σx²`.
        Euclidean = 1,
        /// `Σ|x|`.
        One = 2,
        /// `√Σx²`.
        Two = 3,
        /// The largest magnitude.
        Max = 4,
        /// `(Σ|x|ᵖ)^(1/p)`.
        P = 5,
    }
}

custom_op! {
    /// The norm of one `kind` along `axes`, or along all. Only the kind `p` reads `p`.
    #[doc(alias("vector_norm"))]
    norm {
        inputs: [x: ANY, axes?: NUMERIC], outputs: [z: float_of(x)],
        t_args: [kind: NormKind, p = 2.0], i_args: [axes or input: [i64] = []], b_args: [keep_dims = false],
        shape: norm_shape(x, &axes?, kind, keep_dims)?,
        gradient: norm_bp(x, upstream(z), axes) -> [x],
    }
    |launch| match kind.statistic() {
        Some(statistic) => statistic.forward(launch, x, &axes, z),
        None => p_norm(launch, x, &axes, p, z),
    }
}

custom_op! {
    /// The gradient of `norm`. It is 0 where `x` is.
    norm_bp {
        inputs: [x: ANY, g: FLOATS, axes?: NUMERIC], outputs: [dx: same_as(g)],
        t_args: [kind: NormKind, p = 2.0], i_args: [axes or input: [i64] = []], b_args: [keep_dims = false],
        shape: gradient_shape(x, g, axes.as_deref())?,
    }
    |launch| match kind.statistic() {
        Some(statistic) => statistic.backward(launch, x, &axes, g, dx),
        None => p_norm_gradient(launch, x, &axes, p, g, dx),
    }
}

impl NormKind {
    fn statistic(self) -> Option<Statistic> {
        match self {
            NormKind::One => Some(Statistic::Norm1),
            NormKind::Max => Some(Statistic::NormMax),
            NormKind::P => None,
            _ => Some(Statistic::Norm2),
        }
    }
}

fn norm_shape(
    x: SpecRef,
    axes: &[i64],
    kind: NormKind,
    keep_dims: bool,
) -> Result<Shape, ArrayError> {
    let reduction = Reduction::new(x, axes)?;
    let reduced = x.rank() - reduction.shape(false).len();
    require_shape!(
        kind != NormKind::Frobenius || reduced == 2,
        "the Frobenius norm is over 2 axes, not {reduced}"
    );
    Ok(reduction.shape(keep_dims))
}

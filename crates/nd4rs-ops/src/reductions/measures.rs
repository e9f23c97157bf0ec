//! Reductions of two arrays of one shape.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::reductions::Measure;

use super::gradient_shape;

macro_rules! measures {
    ($(
        $(#[doc = $doc:expr])*
        $name:ident $(or $synonym:ident)? = $measure:ident;
        $(#[doc = $gradient_doc:expr])*
        $gradient:ident;
    )*) => {$(
        custom_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [x: ANY, y: ANY, axes?: NUMERIC], outputs: [z: float_of(x, y)],
                i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
                shape: Measure::reduction(x, y, &axes?)?.shape(keep_dims),
                gradient: $gradient(x, y, upstream(z), axes) -> [x, y], $(synonyms: [$synonym],)?
            }
            |launch| Measure::$measure.forward(launch, [x, y], &axes, z)
        }

        custom_op! {
            $(#[doc = $gradient_doc])*
            $gradient {
                inputs: [x: ANY, y: ANY, g: FLOATS, axes?: NUMERIC], outputs: [dx: same_as(g), dy: same_as(g)],
                i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
                shape: (Measure::reduction(x, y, &[]).map(|_| x)?, gradient_shape(y, g, axes.as_deref())?),
            }
            |launch| Measure::$measure.backward(launch, [x, y], &axes, g, [dx, dy])
        }
    )*};
}

measures! {
    /// `Σxy` along `axes`, or along all.
    reduce_dot = Dot;
    /// The gradients of `reduce_dot`.
    reduce_dot_bp;

    /// `√Σ(x − y)²` along `axes`, or along all.
    euclidean_distance or euclidean = EuclideanDistance;
    /// The gradients of `euclidean_distance`. Those of a zero distance are 0.
    euclidean_distance_bp;

    /// `Σ|x − y|` along `axes`, or along all.
    manhattan_distance or manhattan = ManhattanDistance;
    /// The gradients of `manhattan_distance`.
    manhattan_distance_bp;

    /// `1 − Σxy / (‖x‖·‖y‖)` along `axes`, or along all. It is 1 if either norm is 0.
    cosine_distance or cosinedistance = CosineDistance;
    /// The gradients of `cosine_distance`. They are 0 if either norm is.
    cosine_distance_bp;
}

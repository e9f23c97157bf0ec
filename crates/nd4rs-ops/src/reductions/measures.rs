//! Reductions of two arrays of one shape.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::reductions::Measure;

use super::gradient_shape;

custom_op! {
    /// `Σxy` along `axes`, or along all.
    #[doc(alias("vecdot"))]
    reduce_dot {
        inputs: [x: ANY, y: ANY, axes?: NUMERIC], outputs: [z: float_of(x, y)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Measure::reduction(x, y, &axes?)?.shape(keep_dims),
        gradient: reduce_dot_bp(x, y, upstream(z), axes) -> [x, y],
    }
    |launch| Measure::Dot.forward(launch, [x, y], &axes, z)
}

custom_op! {
    /// The gradients of `reduce_dot`.
    reduce_dot_bp {
        inputs: [x: ANY, y: ANY, g: FLOATS, axes?: NUMERIC], outputs: [dx: same_as(g), dy: same_as(g)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: (Measure::reduction(x, y, &[]).map(|_| x)?, gradient_shape(y, g, axes.as_deref())?),
        skippable: [dx, dy],
    }
    |launch| Measure::Dot.backpropagate(launch, [x, y], &axes, g, [dx, dy])
}

custom_op! {
    /// `√Σ(x − y)²` along `axes`, or along all.
    #[doc(alias("pairwise_distance"))]
    euclidean_distance {
        inputs: [x: ANY, y: ANY, axes?: NUMERIC], outputs: [z: float_of(x, y)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Measure::reduction(x, y, &axes?)?.shape(keep_dims),
        gradient: euclidean_distance_bp(x, y, upstream(z), axes) -> [x, y], synonyms: [euclidean],
    }
    |launch| Measure::EuclideanDistance.forward(launch, [x, y], &axes, z)
}

custom_op! {
    /// The gradients of `euclidean_distance`. Those of a zero distance are 0.
    euclidean_distance_bp {
        inputs: [x: ANY, y: ANY, g: FLOATS, axes?: NUMERIC], outputs: [dx: same_as(g), dy: same_as(g)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: (Measure::reduction(x, y, &[]).map(|_| x)?, gradient_shape(y, g, axes.as_deref())?),
        skippable: [dx, dy],
    }
    |launch| Measure::EuclideanDistance.backpropagate(launch, [x, y], &axes, g, [dx, dy])
}

custom_op! {
    /// `Σ|x − y|` along `axes`, or along all.
    manhattan_distance {
        inputs: [x: ANY, y: ANY, axes?: NUMERIC], outputs: [z: float_of(x, y)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Measure::reduction(x, y, &axes?)?.shape(keep_dims),
        gradient: manhattan_distance_bp(x, y, upstream(z), axes) -> [x, y], synonyms: [manhattan],
    }
    |launch| Measure::ManhattanDistance.forward(launch, [x, y], &axes, z)
}

custom_op! {
    /// The gradients of `manhattan_distance`.
    manhattan_distance_bp {
        inputs: [x: ANY, y: ANY, g: FLOATS, axes?: NUMERIC], outputs: [dx: same_as(g), dy: same_as(g)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: (Measure::reduction(x, y, &[]).map(|_| x)?, gradient_shape(y, g, axes.as_deref())?),
        skippable: [dx, dy],
    }
    |launch| Measure::ManhattanDistance.backpropagate(launch, [x, y], &axes, g, [dx, dy])
}

custom_op! {
    /// `1 − Σxy / (‖x‖·‖y‖)` along `axes`, or along all. It is 1 if either norm is 0.
    cosine_distance {
        inputs: [x: ANY, y: ANY, axes?: NUMERIC], outputs: [z: float_of(x, y)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Measure::reduction(x, y, &axes?)?.shape(keep_dims),
        gradient: cosine_distance_bp(x, y, upstream(z), axes) -> [x, y], synonyms: [cosinedistance],
    }
    |launch| Measure::CosineDistance.forward(launch, [x, y], &axes, z)
}

custom_op! {
    /// The gradients of `cosine_distance`. They are 0 if either norm is.
    cosine_distance_bp {
        inputs: [x: ANY, y: ANY, g: FLOATS, axes?: NUMERIC], outputs: [dx: same_as(g), dy: same_as(g)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: (Measure::reduction(x, y, &[]).map(|_| x)?, gradient_shape(y, g, axes.as_deref())?),
        skippable: [dx, dy],
    }
    |launch| Measure::CosineDistance.backpropagate(launch, [x, y], &axes, g, [dx, dy])
}

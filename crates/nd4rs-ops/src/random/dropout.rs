use nd4rs_declarable::custom_op;
use nd4rs_helpers::random::Dropout;

custom_op! {
    /// Keeps each value with `keep_probability` and divides it by that, and sets the others to 0.
    ///
    /// A seed drops the same places for any number of threads and any strides. With a `noise_shape`,
    /// which broadcasts to the shape of `x`, values are dropped together along its axes of 1. NaN
    /// stays NaN.
    dropout {
        inputs: [x: FLOATS, noise_shape?: NUMERIC], outputs: [z: same_as(x)],
        t_args: [keep_probability], i_args: [seed: i64, noise_shape or input: [usize] = []],
        shape: { seeded(keep_probability, seed, &noise_shape?).check(x)?; x },
        in_place: [x -> z as x_z], random: seed,
        zero_gradient: [noise_shape], gradient: dropout_bp(x, upstream(z), noise_shape) -> [x],
    }
    |launch| seeded(keep_probability, seed, &noise_shape).forward(launch, x_z)
}

custom_op! {
    /// `g / keep_probability` where `dropout` with the same arguments keeps a value, else 0.
    dropout_bp {
        inputs: [x: NUMERIC, g: FLOATS, noise_shape?: NUMERIC], outputs: [dx: same_as(g)],
        t_args: [keep_probability], i_args: [seed: i64, noise_shape or input: [usize] = []],
        shape: {
            seeded(keep_probability, seed, &noise_shape?).check(x)?;
            g.require_shape("g", x.shape())?;
            x
        },
        in_place: [g -> dx as g_dx], shape_only: [x], random: seed,
    }
    |launch| seeded(keep_probability, seed, &noise_shape).backward(launch, g_dx)
}

fn seeded(keep_probability: f64, seed: i64, noise_shape: &[usize]) -> Dropout<'_> {
    Dropout::new(keep_probability, seed as u64).noise_shape(noise_shape)
}

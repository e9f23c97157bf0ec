//! Ops that bound values or norms.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::{ArrayError, InOut, View, ViewMut};
use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::clipping::{NormClip, global_clip, global_clip_gradients};
use nd4rs_loops::{fill, formula, zip_many};

configurable_op! {
    /// `x` clamped to `[min, max]`, where `min` is below `max`.
    #[doc(alias("clamp", "clip"))]
    clipbyvalue {
        inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [min, max],
        in_place: [x -> z as x_z], elementwise: true, gradient: clipbyvalue_bp, synonyms: [ClipByValue],
    }
    |launch| {
        require_ordered(min, max)?;
        zip_many(launch, [x_z], [], formula!([min, max], |x| x.max(min).min(max)))
    }
}

configurable_op! {
    /// The gradient of `clipbyvalue`: `g` where `min ≤ x ≤ max`, else 0.
    clipbyvalue_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], t_args: [min, max],
        in_place: [g -> dx as g_dx], elementwise: true,
    }
    |launch| {
        require_ordered(min, max)?;
        zip_many(launch, [g_dx], [x], formula!([min, max], |g, x| (x.ge(min) & x.le(max)).select(g, 0.0)))
    }
}

fn require_ordered(min: f64, max: f64) -> Result<(), ArrayError> {
    match min < max {
        true => Ok(()),
        false => Err(ArrayError::Value(format!(
            "min must be below max, but they are {min:?} and {max:?}"
        ))),
    }
}

custom_op! {
    /// `x`, scaled down wherever its Euclidean norm along `axes`, or along all, is above `limit`.
    clipbynorm {
        inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [limit], i_args: [axes: [i64] = []],
        shape: NormClip::new(x, &axes, limit).map(|_| x)?, in_place: [x -> z as x_z], gradient: clipbynorm_bp,
    }
    |launch| NormClip::new(x_z.input_spec(), &axes, limit)?.forward(launch, x_z)
}

custom_op! {
    /// The gradient of `clipbynorm`.
    clipbynorm_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], t_args: [limit], i_args: [axes: [i64] = []],
        shape: NormClip::new(x, &axes, limit).and(g.require_shape("g", x.shape())).map(|()| x)?,
        in_place: [g -> dx as g_dx],
    }
    |launch| NormClip::new(x.spec(), &axes, limit)?.backward(launch, x, g_dx)
}

custom_op! {
    /// As `clipbynorm`, for the norm divided by the number of its values.
    clipbyavgnorm {
        inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [limit], i_args: [axes: [i64] = []],
        shape: NormClip::new(x, &axes, limit).map(|_| x)?, in_place: [x -> z as x_z], gradient: clipbyavgnorm_bp,
    }
    |launch| NormClip::new(x_z.input_spec(), &axes, limit)?.per_value().forward(launch, x_z)
}

custom_op! {
    /// The gradient of `clipbyavgnorm`.
    clipbyavgnorm_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], t_args: [limit], i_args: [axes: [i64] = []],
        shape: NormClip::new(x, &axes, limit).and(g.require_shape("g", x.shape())).map(|()| x)?,
        in_place: [g -> dx as g_dx],
    }
    |launch| NormClip::new(x.spec(), &axes, limit)?.per_value().backward(launch, x, g_dx)
}

custom_op! {
    /// Each input, scaled down by one factor if the Euclidean norm of them all is above `limit`.
    ///
    /// One more output follows theirs: that norm, as it was.
    #[doc(alias("clip_grad_norm"))]
    clip_by_global_norm {
        inputs: [xs..: ANY], outputs: [zs..: float_of(xs, xs[0])], t_args: [limit],
        shape: (xs, []), gradient: clip_by_global_norm_bp,
    }
    |launch| clip_together(launch, xs, limit, zs)
}

custom_op! {
    /// The gradients of `clip_by_global_norm`, from those of its results and of its norm.
    clip_by_global_norm_bp {
        inputs: [xs..: ANY, gs..: FLOATS, g_norm: FLOATS], outputs: [dxs..: same_as(gs)], t_args: [limit],
        shape: {
            xs.iter().zip(gs).try_for_each(|(x, g)| g.require_shape("each of gs", x.shape()))?;
            g_norm.require_shape("g_norm", &[]).map(|()| xs)?
        },
    }
    |launch| global_clip_gradients(launch, xs, limit, gs, g_norm.item()?, dxs)
}

fn clip_together(
    launch: &LaunchContext,
    xs: &[View],
    limit: f64,
    zs: &mut [ViewMut],
) -> Result<(), ArrayError> {
    let (norm, [first, second]) = global_clip(launch, xs, limit)?;
    for (x, z) in xs.iter().zip(&mut *zs) {
        zip_many(
            launch,
            [InOut::new(x, z)],
            [],
            formula!([first, second], |x| x * first * second),
        )?;
    }
    fill(launch, &mut zs[xs.len()], norm)
}

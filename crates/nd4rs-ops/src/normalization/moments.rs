//! Moments from sums.

use nd4rs_array::{ArrayError, InOut, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::bilinear;
use nd4rs_loops::{Fold, formula, reduce, zip_many, zip3_values};

custom_op! {
    /// The mean and the variance of `count` values, from the `sums` and the `squares` of their distances from `shift`.
    normalize_moments {
        inputs: [count: ANY, sums: ANY, squares: ANY], outputs: [mean: float_of(sums), variance: float_of(sums)],
        t_args: [shift = 0.0], shape: check(count, sums, squares).map(|()| (sums, sums))?,
        in_place: [sums -> mean as sums_mean, squares -> variance as squares_variance],
        gradient: normalize_moments_bp,
    }
    |launch| zip_many(launch, [sums_mean, squares_variance], [&count.reshape([])?], formula!([shift], |sums, squares, count| -> [V; 2] {
        let offset = sums / count;
        [offset + shift, squares / count - offset * offset]
    }))
}

custom_op! {
    /// The gradients of `normalize_moments` for its three inputs.
    normalize_moments_bp {
        inputs: [count: ANY, sums: ANY, squares: ANY, g_mean: FLOATS, g_variance: FLOATS],
        outputs: [dcount: same_as(g_mean), dsums: same_as(g_mean), dsquares: same_as(g_mean)],
        t_args: [shift = 0.0],
        shape: {
            check(count, sums, squares)?;
            g_mean.require_shape("g_mean", sums.shape())?;
            g_variance.require_shape("g_variance", sums.shape())?;
            (count, sums, squares)
        },
        skippable: [dcount],
    }
    |launch| {
        let count = count.item::<f64>()?;
        let for_sums = |g_mean: f64, g_variance: f64, sums: f64| (g_mean - 2.0 * g_variance * sums / count) / count;
        zip3_values(launch, InOut::new(g_mean, dsums), g_variance, sums, for_sums)?;
        bilinear::scale(launch, count.recip(), InOut::new(g_variance, dsquares))?;
        let for_count = formula!([count], |sums, squares, g_mean, g_variance| {
            let offset = sums / count;
            (g_variance * (offset * offset * 2.0 - squares / count) - g_mean * offset) / count
        });
        dcount.map_or(Ok(()), |dcount| {
            reduce(launch, Fold::Sum, [sums, squares, g_mean, g_variance], &mut dcount.view_mut().reshape([])?, for_count)
        })
    }
}

fn check(count: SpecRef, sums: SpecRef, squares: SpecRef) -> Result<(), ArrayError> {
    require_shape!(count.len() == 1, "count must be one value, but is {count}");
    squares.require_shape("squares", sums.shape())
}

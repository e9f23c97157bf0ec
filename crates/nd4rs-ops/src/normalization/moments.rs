//! Moments from sums.

use nd4rs_array::{ArrayError, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_loops::{formula, zip_many};

custom_op! {
    /// The mean and the variance of `count` values, from the `sums` and the `squares` of their distances from `shift`.
    normalize_moments {
        inputs: [count: ANY, sums: ANY, squares: ANY], outputs: [mean: float_of(sums), variance: float_of(sums)],
        t_args: [shift = 0.0], shape: check(count, sums, squares).map(|()| (sums, sums))?,
        in_place: [sums -> mean as sums_mean, squares -> variance as squares_variance],
    }
    |launch| zip_many(launch, [sums_mean, squares_variance], [&count.reshape([])?], formula!([shift], |sums, squares, count| -> [V; 2] {
        let offset = sums / count;
        [offset + shift, squares / count - offset * offset]
    }))
}

fn check(count: SpecRef, sums: SpecRef, squares: SpecRef) -> Result<(), ArrayError> {
    require_shape!(count.len() == 1, "count must be one value, but is {count}");
    squares.require_shape("squares", sums.shape())
}

//! Arithmetic on any number of arrays of one shape.

use std::iter::repeat_n;

use nd4rs_array::{ArrayError, DType, InOut, SpecRef, TypeSet, View, ViewMut};
use nd4rs_declarable::{Args, Error, Op, custom_op, op};
use nd4rs_helpers::by_value::Exact;
use nd4rs_helpers::totals::divide_sums;
use nd4rs_helpers::{LaunchContext, Scratch};
use nd4rs_loops::{Extreme, copy, fill, formula, formula_type, search, zip_many};

use super::{ADD, MAXIMUM};

op! {
    /// The sum of the inputs.
    #[doc(alias("Sum"))]
    mergeadd {
        inputs: [xs..: ANY], outputs: [z: same_as(xs)], elementwise: true, gradient: mergeadd_bp,
        synonyms: [mergesum, add_n, addn, accumulaten, accumulate_n],
    }
    |launch| merge(launch, xs, z, |total| fold(launch, &ADD, &xs[0], &xs[1..], total))
}

op! {
    /// The mean of the inputs.
    #[doc(alias("Mean"))]
    mergeavg { inputs: [xs..: ANY], outputs: [z: float_of(xs)], gradient: mergeavg_bp }
    |launch| merge(launch, xs, z, |total| average(launch, xs, total))
}

op! {
    /// The largest of the inputs at each position, or NaN if there is one.
    #[doc(alias("Max"))]
    mergemax {
        inputs: [xs..: ANY], outputs: [z: same_as(xs)], elementwise: true, gradient: mergemax_bp,
        synonyms: [MergeMax],
    }
    |launch| merge(launch, xs, z, |total| largest(launch, xs, total))
}

custom_op! {
    /// The number of the first input that is largest at each position, or that is NaN.
    mergemaxindex {
        inputs: [xs..: NUMERIC], outputs: [z: of(dtype)], i_args: [dtype or d: DType = DType::I32],
        shape: SpecRef::new(dtype, &[]).require_type("dtype", TypeSet::INTEGERS).and(alike(xs, xs[0]))?,
        zero_gradient: [xs], synonyms: [MergeMaxIndex],
    }
    |launch| copy(launch, &winners(launch, xs)?.view(), z)
}

custom_op! {
    /// The gradients of `mergeadd`: `g` for each input.
    mergeadd_bp {
        inputs: [xs..: ANY, g: FLOATS], outputs: [dxs..: same_as(g)],
        shape: repeat_n(alike(xs, g)?, xs.len()),
        shape_only: [xs],
    }
    |launch| dxs.iter_mut().try_for_each(|dx| copy(launch, g, dx))
}

custom_op! {
    /// The gradients of `mergeavg`: an equal share of `g` for each input.
    mergeavg_bp {
        inputs: [xs..: ANY, g: FLOATS], outputs: [dxs..: same_as(g)],
        shape: repeat_n(alike(xs, g)?, xs.len()),
        shape_only: [xs],
    }
    |launch| {
        let count = xs.len() as f64;
        dxs.iter_mut().try_for_each(|dx| zip_many(launch, [InOut::new(g, dx)], [], formula!([count], |g| g / count)))
    }
}

custom_op! {
    /// The gradients of `mergemax`: `g` for the first input that is largest at each position, and 0
    /// for the others.
    mergemax_bp {
        inputs: [xs..: ANY, g: FLOATS], outputs: [dxs..: same_as(g)],
        shape: repeat_n(alike(xs, g)?, xs.len()),
    }
    |launch| {
        let winners = winners(launch, xs)?;
        dxs.iter_mut().zip((0..).map(f64::from)).try_for_each(|(dx, input)| {
            let share = formula!([input], |g, winner| winner.eq(input).select(g, 0.0));
            zip_many(launch, [InOut::new(g, dx)], [&winners.view()], share)
        })
    }
}

fn alike<'a>(xs: &[SpecRef], model: SpecRef<'a>) -> Result<SpecRef<'a>, ArrayError> {
    xs.iter().try_for_each(|x| x.require_shape("each input", model.shape())).map(|()| model)
}

/// Has `compute` work in a type that holds the values of `xs`, and casts only its result to `z`.
fn merge(
    launch: &LaunchContext,
    xs: &[View],
    z: &mut ViewMut,
    compute: impl Fn(&mut ViewMut) -> Result<(), Error>,
) -> Result<(), Error> {
    let dtype = match z.dtype() {
        dtype if dtype.is_float() => formula_type(xs.iter().map(View::dtype)),
        dtype if xs.iter().all(|x| x.dtype() == dtype) => dtype,
        _ if xs.iter().any(|x| x.dtype() == DType::U64) => DType::U64,
        _ => DType::I64,
    };
    if dtype == z.dtype() {
        return compute(z);
    }
    let mut total = launch.scratch(dtype, z.shape())?;
    compute(&mut total.view_mut())?;
    Ok(copy(launch, &total.view(), z)?)
}

fn fold(
    launch: &LaunchContext,
    op: &'static Op,
    first: &View,
    others: &[View],
    total: &mut ViewMut,
) -> Result<(), Error> {
    copy(launch, first, total)?;
    others.iter().try_for_each(|x| {
        op.run_in_place(launch, &mut [total.view_mut()], &[x.view()], &Args::new())
    })
}

/// `mean` is `f32` or `f64`.
fn average(launch: &LaunchContext, xs: &[View], mean: &mut ViewMut) -> Result<(), Error> {
    let (wide, narrow) = ([xs.len() as f64], [xs.len() as f32]);
    let count = if mean.dtype() == DType::F64 {
        View::from_slice(&wide, [])
    } else {
        View::from_slice(&narrow, [])
    }?;
    fold(launch, &ADD, &xs[0], &xs[1..], mean)?;
    if divide_sums(launch, InOut::in_place(mean), &count)? {
        return Ok(());
    }
    // Scaled by a power of two, the sum cannot overflow.
    let unit = (xs.len().next_power_of_two() as f64).recip();
    fill(launch, mean, 0)?;
    for x in xs {
        zip_many(
            launch,
            [InOut::in_place(mean)],
            [x],
            formula!([unit], |sum, x| x.mul_add(unit, sum)),
        )?;
    }
    Ok(zip_many(
        launch,
        [InOut::in_place(mean)],
        [&count],
        formula!([unit], |sum, count| sum / (count * unit)),
    )?)
}

fn largest(launch: &LaunchContext, xs: &[View], total: &mut ViewMut) -> Result<(), Error> {
    // A `u64` could not hold a negative start.
    match xs.iter().find(|x| x.dtype() == DType::U64).filter(|_| xs[0].dtype() != DType::U64) {
        Some(first) => fold(launch, &MAXIMUM, first, xs, total),
        None => fold(launch, &MAXIMUM, &xs[0], &xs[1..], total),
    }
}

/// [`winners`] for inputs that no one type may hold.
fn winners_by_value(launch: &LaunchContext, xs: &[View]) -> Result<Scratch, ArrayError> {
    let mut winners = launch.scratch(DType::I32, xs[0].shape())?;
    let mut bests = launch.scratch(DType::F64, [xs[0].len(), 2])?;
    let bests = bests.view_mut().into_slice::<f64>()?.as_chunks_mut().0;
    for (input, x) in (0..).zip(xs) {
        let places = bests.iter_mut().zip(winners.view_mut().into_slice::<i32>()?);
        for (([nearest, rest], winner), value) in places.zip(x.scalars().map(Exact::from)) {
            if input == 0
                || (!nearest.is_nan() && (value.0.is_nan() || value > Exact(*nearest, *rest)))
            {
                (Exact(*nearest, *rest), *winner) = (value, input);
            }
        }
    }
    Ok(winners)
}

/// The number of the first input that is largest at each position, or that is NaN.
fn winners(launch: &LaunchContext, xs: &[View]) -> Result<Scratch, ArrayError> {
    let (dtype, shape) = (xs[0].dtype(), xs[0].shape());
    if xs.iter().any(|x| x.dtype() != dtype) {
        return winners_by_value(launch, xs);
    }
    let (mut stack, mut winners) =
        (launch.scratch(dtype, [xs.len(), xs[0].len()])?, launch.scratch(DType::I32, shape)?);
    for (row, x) in xs.iter().enumerate() {
        copy(launch, x, &mut stack.view_mut().slice(0, row..row + 1)?.reshape(shape)?)?;
    }
    search(
        launch,
        Extreme::Largest,
        &stack.view(),
        &mut winners.view_mut().reshape([xs[0].len()])?,
    )?;
    Ok(winners)
}

//! Arithmetic on any number of arrays of one shape.

use std::iter::repeat_n;

use nd4rs_array::{ArrayError, DType, InOut, SpecRef, TypeSet, View, ViewMut};
use nd4rs_declarable::{Args, Error, Op, custom_op, op};
use nd4rs_helpers::{LaunchContext, Scratch};
use nd4rs_loops::{Extreme, copy, formula, search, work_type, zip_many};

use super::{ADD, DIVIDE, MAXIMUM};

op! {
    /// The sum of the inputs.
    mergeadd {
        inputs: [xs..: ANY], outputs: [z: same_as(xs)], gradient: mergeadd_bp,
        synonyms: [mergesum, add_n, addn, accumulaten, accumulate_n],
    }
    |launch| merge(launch, &ADD, xs, None, z)
}

op! {
    /// The mean of the inputs.
    mergeavg { inputs: [xs..: ANY], outputs: [z: float_of(xs)], gradient: mergeavg_bp }
    |launch| merge(launch, &ADD, xs, Some(&View::from_slice(&[xs.len() as u64], [])?), z)
}

op! {
    /// The largest of the inputs in each place, or NaN if there is one.
    mergemax { inputs: [xs..: ANY], outputs: [z: same_as(xs)], gradient: mergemax_bp, synonyms: [MergeMax] }
    |launch| merge(launch, &MAXIMUM, xs, None, z)
}

custom_op! {
    /// The number of the first input that is largest in each place, or that is NaN.
    mergemaxindex {
        inputs: [xs..: NUMERIC], outputs: [z: of(dtype)], i_args: [dtype or d: DType = DType::I32],
        shape: SpecRef::new(dtype, &[]).require_type("dtype", TypeSet::INTEGERS).and(alike(xs, xs[0]))?,
        synonyms: [MergeMaxIndex],
    }
    |launch| copy(launch, &winners(launch, xs)?.view(), z)
}

macro_rules! gradients {
    ($($(#[doc = $doc:expr])* $name:ident |$launch:ident, $xs:ident, $g:ident, $dxs:ident| $body:expr;)*) => {$(
        custom_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [$xs..: ANY, $g: FLOATS], outputs: [$dxs..: same_as($g)],
                shape: repeat_n(alike($xs, $g)?, $xs.len()),
            }
            |$launch| $body
        }
    )*};
}

gradients! {
    /// The gradients of `mergeadd`: `g` for each input.
    mergeadd_bp |launch, xs, g, dxs| dxs.iter_mut().try_for_each(|dx| copy(launch, g, dx));

    /// The gradients of `mergeavg`: an equal share of `g` for each input.
    mergeavg_bp |launch, xs, g, dxs| {
        let count = xs.len() as f64;
        dxs.iter_mut().try_for_each(|dx| zip_many(launch, [InOut::new(g, dx)], [], formula!([count], |g| g / count)))
    };

    /// The gradients of `mergemax`: `g` for the first input that is largest in each place, and 0 for the others.
    mergemax_bp |launch, xs, g, dxs| {
        let winners = winners(launch, xs)?;
        dxs.iter_mut().zip((0..).map(f64::from)).try_for_each(|(dx, input)| {
            let share = formula!([input], |g, winner| winner.eq(input).select(g, 0.0));
            zip_many(launch, [InOut::new(g, dx)], [&winners.view()], share)
        })
    };
}

fn alike<'a>(xs: &[SpecRef], model: SpecRef<'a>) -> Result<SpecRef<'a>, ArrayError> {
    xs.iter().try_for_each(|x| x.require_shape("each input", model.shape())).map(|()| model)
}

/// Folds `xs` by `op`, and divides by `divisor`. A half type is rounded only at the end.
fn merge(
    launch: &LaunchContext,
    op: &'static Op,
    xs: &[View],
    divisor: Option<&View>,
    z: &mut ViewMut,
) -> Result<(), Error> {
    let fold = |total: &mut ViewMut| {
        copy(launch, &xs[0], total)?;
        let steps =
            xs[1..].iter().map(|x| (op, x)).chain(divisor.map(|divisor| (&DIVIDE, divisor)));
        { steps }.try_for_each(|(op, x)| {
            op.run_in_place(launch, &mut [total.view_mut()], &[x.view()], &Args::new())
        })
    };
    if !z.dtype().is_float() || z.dtype() == work_type([z.dtype()]) {
        return fold(z);
    }
    let mut total = launch.scratch(DType::F32, z.shape())?;
    fold(&mut total.view_mut())?;
    Ok(copy(launch, &total.view(), z)?)
}

fn winners(launch: &LaunchContext, xs: &[View]) -> Result<Scratch, ArrayError> {
    let (dtype, shape) =
        (xs.iter().map(View::dtype).fold(xs[0].dtype(), DType::promote), xs[0].shape());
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

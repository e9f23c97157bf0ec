//! Counts of values that are their own bins.

use nd4rs_array::{Element, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;

use super::extremes;
use super::tally::{tally, weight_gradient};
use crate::Result;
use crate::indices::{Indices, first_from};
use crate::keys::is_signed;
use crate::serial::SERIAL;

/// One more than the largest of `labels`, or 0 if there are none. It refuses a negative one.
fn span(launch: &LaunchContext, name: &'static str, labels: &View) -> Result<usize> {
    if labels.is_empty() {
        return Ok(0);
    }
    if labels.as_slice::<i64>().is_ok() {
        return span_of_i64(&Indices::new(launch, name, labels)?, labels);
    }
    let [least, most] = extremes(launch, labels)?;
    if !(0.0..f64::INFINITY).contains(&f64::from_scalar(least)) {
        refuse_negative(&Indices::of_numbers(launch, name, labels)?, labels)?;
    }
    Ok(u64::from_scalar(most).try_into().unwrap_or(usize::MAX).saturating_add(1))
}

/// The baseline level cannot compare vectors of these, but few labels exceed all before them.
fn span_of_i64(indices: &Indices, labels: &View) -> Result<usize> {
    /// The labels that are compared one by one, once one is the largest yet.
    const CHUNK: usize = 64;
    let (mut rest, mut span) = (indices.unchecked(), 0);
    while let Some(at) = first_from(rest, span) {
        let chunk;
        (chunk, rest) = rest.split_at(rest.len().min(at + CHUNK));
        let most = chunk[at..].iter().fold(0, |most, &label| label.max(most));
        if most > i64::MAX as u64 {
            refuse_negative(indices, labels)?;
        }
        span = most.saturating_add(1);
    }
    Ok(span.try_into().unwrap_or(usize::MAX))
}

fn refuse_negative<'a>(indices: &'a Indices, labels: &View) -> Result<&'a [u64]> {
    if is_signed(labels.dtype()) || labels.dtype().is_float() {
        indices.below(isize::MAX as usize + 1, format_args!("labels, which count from 0"))
    } else {
        Ok(indices.unchecked())
    }
}

fn check_weights(weights: Option<SpecRef>, shape: &[usize]) -> Result {
    weights
        .filter(|weights| weights.len() != 1)
        .map_or(Ok(()), |weights| weights.require_shape("weights", shape))
}

/// A weight for each value, where a single one serves for all.
fn spread<'a>(weights: Option<&View<'a>>, shape: &[usize]) -> Result<Option<View<'a>>> {
    let spread = |weights: &View<'a>| match weights.len() {
        1 => weights.reshape([])?.broadcast(shape),
        _ => Ok(weights.clone()),
    };
    weights.map(spread).transpose()
}

/// Enough bins for every value of `x`, but at least `min_length`, and then at most `max_length`.
///
/// The values of `x` must be known unless the two lengths leave no choice.
pub fn bincount_shape(
    x: SpecRef,
    weights: Option<SpecRef>,
    min_length: usize,
    max_length: usize,
) -> Result<[usize; 1]> {
    bincount_shape_on(&SERIAL, x, weights, min_length, max_length)
}

/// [`bincount_shape`], within the memory limit of `launch`.
#[doc(hidden)]
pub fn bincount_shape_on(
    launch: &LaunchContext,
    x: SpecRef,
    weights: Option<SpecRef>,
    min_length: usize,
    max_length: usize,
) -> Result<[usize; 1]> {
    check_weights(weights, x.shape())?;
    if max_length <= min_length {
        return Ok([max_length]);
    }
    Ok([span(launch, "x", &x.values("x")?)?.clamp(min_length, max_length)])
}

/// How often each index of the vector `z` is in `x`, or the sum of its `weights`. Larger values are
/// left out, and a negative one is an error.
pub fn bincount(
    launch: &LaunchContext,
    x: &View,
    weights: Option<&View>,
    z: &mut ViewMut,
) -> Result {
    check_weights(weights.map(View::spec), x.shape())?;
    z.spec().require_shape("z", &[z.len()])?;
    let bins = Indices::new(launch, "x", x)?;
    tally(
        launch,
        refuse_negative(&bins, x)?.iter().copied(),
        spread(weights, x.shape())?.as_ref(),
        z,
    )
}

/// The gradient of [`bincount`] for its weights.
pub fn bincount_gradient(
    launch: &LaunchContext,
    x: &View,
    g: &View,
    dweights: &mut ViewMut,
) -> Result {
    let bins = Indices::new(launch, "x", x)?;
    weight_gradient(launch, refuse_negative(&bins, x)?.iter().copied(), g, dweights)
}

/// A row and a column for each class. Without `classes`, the values must be known.
pub fn confusion_matrix_shape(
    labels: SpecRef,
    predictions: SpecRef,
    weights: Option<SpecRef>,
    classes: Option<usize>,
) -> Result<[usize; 2]> {
    confusion_matrix_shape_on(&SERIAL, labels, predictions, weights, classes)
}

/// [`confusion_matrix_shape`], within the memory limit of `launch`.
#[doc(hidden)]
pub fn confusion_matrix_shape_on(
    launch: &LaunchContext,
    labels: SpecRef,
    predictions: SpecRef,
    weights: Option<SpecRef>,
    classes: Option<usize>,
) -> Result<[usize; 2]> {
    predictions.require_shape("predictions", labels.shape())?;
    check_weights(weights, labels.shape())?;
    let span = |name, array: SpecRef| span(launch, name, &array.values(name)?);
    Ok(match classes {
        Some(classes) => [classes; 2],
        None => [span("labels", labels)?.max(span("predictions", predictions)?); 2],
    })
}

/// How often each label (row) came with each prediction (column), or the sum of those pairs' `weights`.
pub fn confusion_matrix(
    launch: &LaunchContext,
    labels: &View,
    predictions: &View,
    weights: Option<&View>,
    z: &mut ViewMut,
) -> Result {
    require_shape!(z.rank() == 2, "z must be a matrix, but is {}", z.spec());
    let classes = z.shape()[0];
    let shape = confusion_matrix_shape_on(
        launch,
        labels.spec(),
        predictions.spec(),
        weights.map(View::spec),
        Some(classes),
    )?;
    z.spec().require_shape("z", &shape)?;
    let pairs = Pairs::new(launch, labels, predictions)?;
    tally(launch, pairs.bins(classes)?, spread(weights, labels.shape())?.as_ref(), z)
}

/// The gradient of [`confusion_matrix`] for its weights.
pub fn confusion_matrix_gradient(
    launch: &LaunchContext,
    labels: &View,
    predictions: &View,
    g: &View,
    dweights: &mut ViewMut,
) -> Result {
    let classes = g.shape().first().copied().unwrap_or(0);
    g.spec().require_shape("g", &[classes; 2])?;
    weight_gradient(launch, Pairs::new(launch, labels, predictions)?.bins(classes)?, g, dweights)
}

/// The label and the prediction of each example.
struct Pairs<'a> {
    labels: Indices<'a>,
    predictions: Indices<'a>,
}

impl<'a> Pairs<'a> {
    fn new(launch: &LaunchContext, labels: &View<'a>, predictions: &View<'a>) -> Result<Self> {
        Ok(Pairs {
            labels: Indices::of_numbers(launch, "labels", labels)?,
            predictions: Indices::of_numbers(launch, "predictions", predictions)?,
        })
    }

    /// The place of each in a row-major matrix.
    fn bins(&self, classes: usize) -> Result<impl ExactSizeIterator<Item = u64>> {
        let rows = self.labels.below(classes, format_args!("{classes} classes"))?;
        let columns = self.predictions.below(classes, format_args!("{classes} classes"))?;
        Ok(rows.iter().zip(columns).map(move |(row, column)| row * classes as u64 + column))
    }
}

//! Arrays that mark places along a new axis.

use nd4rs_array::{
    DType, Element, InOut, Scalar, Shape, SpecRef, TypeSet, View, ViewMut, require_shape,
    resolve_axis,
};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Tasks, copy, fill, fold, map_values, zip_values};

use crate::Result;
use crate::reshaped::ReshapedMut;

/// The shape of `indices` with an axis of `depth`, which is `axis` of the result.
pub fn one_hot_shape(indices: SpecRef, axis: i64, depth: usize) -> Result<Shape> {
    require_shape!(depth > 0, "depth must be above 0");
    let (before, after) = indices.shape().split_at(resolve_axis(axis, indices.rank() + 1)?);
    Ok(before.iter().chain([&depth]).chain(after).copied().collect())
}

/// A one-hot encoding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OneHot {
    /// The axis of the result that an index counts along.
    pub axis: i64,
    /// The value at an index.
    pub on: f64,
    /// The value elsewhere.
    pub off: f64,
}

impl OneHot {
    /// Writes the encoding of `indices` to `z`.
    ///
    /// An index out of range leaves its lane all `off`. One that is a float is rounded towards 0.
    pub fn apply(self, launch: &LaunchContext, indices: &View, z: &mut ViewMut) -> Result {
        let OneHot { axis, on, off } = self;
        let place = resolve_axis(axis, z.rank())?;
        let (depth, inner) = (z.shape()[place], z.shape()[place + 1..].iter().product::<usize>());
        z.spec().require_shape("z", &one_hot_shape(indices.spec(), axis, depth)?)?;
        let mut places = launch.scratch(DType::U64, indices.shape())?;
        match indices.dtype().is_float() {
            true => {
                map_values(launch, InOut::new(indices, &mut places.view_mut()), |index: f64| {
                    if index > -1.0 { index as u64 } else { u64::MAX }
                })
            }
            false => copy(launch, indices, &mut places.view_mut()),
        }?;
        let (places, dtype) = (places.view().as_slice::<u64>()?.iter().enumerate(), z.dtype());
        let offsets = places.filter(|&(_, &index)| index < depth as u64);
        let offsets =
            offsets.map(|(at, &index)| (at / inner * depth + index as usize) * inner + at % inner);

        let mut z = ReshapedMut::contiguous(launch, z, dtype)?;
        fill(launch, &mut z.view_mut(), off)?;
        match_dtype!(dtype, T => {
            let values = z.view_mut().into_slice::<T>()?;
            offsets.for_each(|offset| values[offset] = on.cast());
        });
        z.finish(launch)
    }

    /// Sums `g` over the places where the encoding of `indices` is not 0, if that `sum` is wanted.
    #[doc(hidden)]
    pub fn sum_where_set(
        self,
        launch: &LaunchContext,
        indices: &View,
        g: &View,
        sum: Option<&mut ViewMut>,
    ) -> Result {
        let Some(sum) = sum else { return Ok(()) };
        let mut terms = launch.scratch(DType::F64, g.shape())?;
        self.apply(launch, indices, &mut terms.view_mut())?;
        let term = |code: f64, g: f64| if code == 0.0 { 0.0 } else { g };
        zip_values(launch, InOut::in_place(&mut terms.view_mut()), g, term)?;
        fold(launch, Fold::Sum, &terms.view(), &mut sum.view_mut().reshape([])?)
    }
}

/// The shape of `lengths` with a last axis of `width`, or of the longest length if that is more.
pub fn sequence_mask_shape(lengths: SpecRef, width: usize) -> Result<Shape> {
    lengths.require_type("lengths", TypeSet::INTEGERS)?;
    let longest = lengths.values("lengths")?.scalars().map(length).fold(width, usize::max);
    Ok(lengths.shape().iter().copied().chain([longest]).collect())
}

/// Sets the first of `lengths` values along the last axis of `z` to true, and the others to false.
pub fn sequence_mask(launch: &LaunchContext, lengths: &View, z: &mut ViewMut) -> Result {
    let width = z.shape().last().copied().unwrap_or(0);
    z.spec().require_shape("z", &sequence_mask_shape(lengths.spec(), width)?)?;
    if z.is_empty() {
        return Ok(());
    }
    let mut counts = launch.scratch(DType::I64, lengths.shape())?;
    copy(launch, lengths, &mut counts.view_mut())?;
    let (counts, mut z) =
        (counts.view().as_slice::<i64>()?, ReshapedMut::contiguous(launch, z, DType::Bool)?);
    Tasks::new(launch, counts.len(), width).for_each(z.view_mut().into_slice()?, |row, mask| {
        let (within, beyond) = mask.split_at_mut(counts[row].max(0) as usize);
        within.fill(true);
        beyond.fill(false);
    });
    z.finish(launch)
}

/// A negative length counts as 0.
fn length(value: Scalar) -> usize {
    value.fit::<u64>().map_or(0, |length| length.try_into().unwrap_or(usize::MAX))
}

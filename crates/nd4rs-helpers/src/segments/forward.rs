use nd4rs_array::{DType, Element, InOut, Scalar, Shape, View, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Combine, HEADROOM, combine_rows, fill, formula, put_rows, work_type, zip_many};

use super::grouping::lengths;
use super::products::Products;
use super::{Segments, Statistic};
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::totals::is_finite;

/// A running `f32` sum of more terms than this would drift, so it is kept in `f64`.
const LONG_SUM: u64 = 128;
/// From this many values a row on, counting rows costs less than a needless sum in `f64`.
const WORTH_COUNTING: usize = 8;

impl Statistic {
    /// Reduces the rows of each segment of `x` to a row of `z`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        segments: Segments,
        x: &View,
        ids: &View,
        z: &mut ViewMut,
    ) -> Result {
        z.spec().require_shape("z", &segments.shape(x.spec(), ids.spec())?)?;
        self.reduce(launch, segments, x, segments.read(launch, ids, z.shape()[0])?.unchecked(), z)
    }

    /// [`forward`](Self::forward) with checked operands.
    pub(super) fn reduce(
        self,
        launch: &LaunchContext,
        segments: Segments,
        x: &View,
        ids: &[u64],
        z: &mut ViewMut,
    ) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        let (combine, identity) = match self {
            Statistic::Sum | Statistic::Mean | Statistic::SqrtN => (Combine::Add, 0.0),
            Statistic::Product => (Combine::Multiply, 1.0),
            Statistic::Max => (Combine::Max, f32::NEG_INFINITY),
            Statistic::Min => (Combine::Min, f32::INFINITY),
        };
        let (count, mut work) = (z.shape()[0], Combine::table_type(z.dtype()));
        let needs_lengths = match self {
            Statistic::Sum => work == DType::F32 && z.len() / count >= WORTH_COUNTING,
            Statistic::Product => false,
            _ => true,
        };
        let mut lengths =
            needs_lengths.then(|| lengths(launch, ids, count, z.rank())).transpose()?;
        if combine == Combine::Add && work == DType::F32 {
            let is_long = match &lengths {
                Some(lengths) => {
                    lengths.view().as_slice::<u64>()?.iter().any(|&len| len > LONG_SUM)
                }
                None => ids.len() as u64 > LONG_SUM,
            };
            // `f32` would round the integers of a mean before they cancel.
            if is_long || !x.dtype().is_float() {
                work = DType::F64;
            }
        }

        let rows = Reshaped::contiguous(launch, x, combine.update_type(work, x.dtype()))?;
        // What may need a rescue waits in scratch memory, as that can still be refused.
        let may_overflow = work.is_float()
            && matches!(self, Statistic::Mean | Statistic::SqrtN | Statistic::Product);
        let mut totals = match may_overflow {
            true => ReshapedMut::Copy(launch.scratch(work, z.shape())?, z.view_mut()),
            false => ReshapedMut::contiguous(launch, z, work)?,
        };
        fill(launch, &mut totals.view_mut(), identity)?;
        combine_rows(launch, combine, &rows.view(), ids, &mut totals.view_mut())?;
        if let (Statistic::Mean | Statistic::SqrtN, Some(lengths)) = (self, &lengths) {
            self.divide(launch, InOut::in_place(&mut totals.view_mut()), &lengths.view())?;
        }
        if may_overflow && !is_finite(launch, &totals.view_mut().view())? {
            let again = match &lengths {
                Some(lengths) => {
                    self.of_scaled(launch, x, ids, &lengths.view(), totals.view_mut().shape())?
                }
                None => Products::of(launch, x, ids, totals.view_mut().shape())?.values(launch)?,
            };
            let finite =
                formula!(|first, again| first.abs().lt(f64::INFINITY).select(first, again));
            zip_many(launch, [InOut::in_place(&mut totals.view_mut())], [&again.view()], finite)?;
        }
        totals.finish(launch)?;
        if let (Statistic::Max | Statistic::Min, Some(lengths)) = (self, &mut lengths) {
            let value = self.extreme_of_nothing(segments, z.dtype());
            fill_empty(launch, lengths.view_mut().into_slice()?, value, z)?;
        }
        Ok(())
    }

    /// A mean or `SqrtN` in `f64`, by way of sums that cannot overflow.
    #[cold]
    fn of_scaled(
        self,
        launch: &LaunchContext,
        x: &View,
        ids: &[u64],
        lengths: &View,
        shape: &[usize],
    ) -> Result<Scratch> {
        let scale = |x_z: InOut, factor: f64| {
            zip_many(launch, [x_z], [], formula!([factor], |x| x * factor))
        };
        let (mut rows, mut totals) =
            (launch.scratch(DType::F64, x.shape())?, launch.scratch(DType::F64, shape)?);
        scale(InOut::new(x, &mut rows.view_mut()), HEADROOM)?;
        fill(launch, &mut totals.view_mut(), 0)?;
        combine_rows(launch, Combine::Add, &rows.view(), ids, &mut totals.view_mut())?;
        self.divide(launch, InOut::in_place(&mut totals.view_mut()), lengths)?;
        scale(InOut::in_place(&mut totals.view_mut()), HEADROOM.recip())?;
        Ok(totals)
    }

    /// Scales the rows of a mean or of `SqrtN` by the lengths of their segments.
    pub(super) fn divide(self, launch: &LaunchContext, x_z: InOut, lengths: &View) -> Result {
        // As integers, they would make the formula one of `f64`.
        let lengths =
            Reshaped::contiguous(launch, lengths, work_type([x_z.output_spec().dtype()]))?;
        let lengths = &lengths.view();
        match self {
            Statistic::SqrtN => {
                zip_many(launch, [x_z], [lengths], formula!(|x, len| x / len.max(1.0).sqrt()))
            }
            _ => zip_many(launch, [x_z], [lengths], formula!(|x, len| x / len.max(1.0))),
        }
    }

    fn extreme_of_nothing(self, segments: Segments, dtype: DType) -> Scalar {
        let largest =
            match_dtype!(dtype, T in NUMERIC => T::MAX.to_scalar(), _ => Scalar::Bool(true));
        match (segments, self, largest) {
            (Segments::Unsorted(_), Statistic::Min, _) => largest,
            (Segments::Unsorted(_), _, Scalar::Float(largest)) => Scalar::Float(-largest),
            (Segments::Unsorted(_), _, Scalar::Int(largest)) => Scalar::Int(-largest),
            _ => Scalar::Int(0),
        }
    }
}

/// Sets the rows of `z` whose segments are empty to `value`, and uses up `lengths`.
fn fill_empty(
    launch: &LaunchContext,
    lengths: &mut [u64],
    value: Scalar,
    z: &mut ViewMut,
) -> Result {
    let mut shape = Shape::from(z.shape());
    let mut count = 0;
    for segment in 0..lengths.len() {
        let is_empty = lengths[segment] == 0;
        lengths[count] = segment as u64;
        count += usize::from(is_empty);
    }
    shape[0] = count;
    let dtype = z.dtype();
    let mut put =
        |value: View| put_rows(launch, &value.broadcast(&shape)?, &lengths[..count], z, 1);
    match_dtype!(dtype, T => put(View::from_slice(&[T::from_scalar(value)], [])?))
}

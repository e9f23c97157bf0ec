//! Values compared for equality, in linear time. −0 equals 0, and NaN equals nothing.

use nd4rs_array::{ArrayError, DType, Element, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, put_rows, take};

use super::numbering::Numbering;
use crate::Result;
use crate::keys::keys_of;
use crate::reshaped::Reshaped;
use crate::serial::SERIAL;

/// The number of distinct values in `x`, whose values must be known.
pub fn count_distinct(x: SpecRef) -> Result<usize> {
    count_distinct_on(&SERIAL, x)
}

/// [`count_distinct`], within the memory limit of `launch`.
#[doc(hidden)]
pub fn count_distinct_on(launch: &LaunchContext, x: SpecRef) -> Result<usize> {
    number(launch, &x.values("x")?, |_, _| {})
}

/// The distinct values of `x` in the order that they first appear, and the index among them of each
/// value of `x`. `counts` says how often each appears.
pub fn unique(
    launch: &LaunchContext,
    x: &View,
    values: &mut ViewMut,
    indices: &mut ViewMut,
    counts: Option<&mut ViewMut>,
) -> Result {
    indices.spec().require_shape("indices", &[x.len()])?;
    let x = Reshaped::new(launch, x, indices.shape())?;
    let mut numbers = launch.scratch(DType::I64, indices.shape())?;
    let number_at = numbers.view_mut().into_slice::<i64>()?;
    let count = number(launch, &x.view(), |place, number| number_at[place] = number as i64)?;
    values.spec().require_shape("values", &[count])?;

    let mut firsts = launch.scratch(DType::U64, [count])?;
    let firsts = firsts.view_mut().into_slice::<u64>()?;
    find_firsts(number_at, firsts)?;
    if let Some(counts) = &counts {
        counts.spec().require_shape("counts", &[count])?;
    }
    take(launch, &x.view(), 0, firsts, values)?;
    if let Some(counts) = counts {
        let totals = firsts;
        totals.fill(0);
        number_at.iter().for_each(|&number| totals[number as usize] += 1);
        copy(launch, &View::from_slice(totals, [count])?, counts)?;
    }
    copy(launch, &numbers.view(), indices)
}

/// The gradient of [`unique`], by its `indices`: `g` at the first place of each distinct value.
pub fn unique_gradient(
    launch: &LaunchContext,
    indices: &View,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    let numbers = Reshaped::contiguous(launch, indices, DType::I64)?;
    let mut firsts = launch.scratch(DType::U64, [g.len()])?;
    let firsts = firsts.view_mut().into_slice::<u64>()?;
    find_firsts(numbers.view().as_slice()?, firsts)?;
    fill(launch, dx, 0)?;
    put_rows(launch, g, firsts, dx, dx.rank())
}

/// Finds where each number first appears, among `numbers` that are given out in that order.
fn find_firsts(numbers: &[i64], firsts: &mut [u64]) -> Result {
    let (mut places, count) = ((0..).zip(numbers), firsts.len());
    for (wanted, first) in (0..).zip(firsts) {
        let Some((place, _)) = places.find(|&(_, &number)| number == wanted) else {
            let message =
                format!("indices must number {count} values in order, but lacks {wanted}");
            return Err(ArrayError::Value(message));
        };
        *first = place;
    }
    Ok(())
}

/// Tells `visit` the place and the number of each value, and returns how many are distinct.
fn number(launch: &LaunchContext, x: &View, visit: impl FnMut(usize, usize)) -> Result<usize> {
    let keys = keys_of(launch, x, x.len())?;
    let keys = keys.view();
    Ok(match keys.dtype() {
        DType::U64 => Numbering::<u64>::of(launch, keys.as_slice()?, x.dtype(), visit)?.count(),
        _ => Numbering::<u32>::of(launch, keys.as_slice()?, x.dtype(), visit)?.count(),
    })
}

/// The number of values of `x` that `y` lacks. The values of both must be known.
pub fn count_missing(x: SpecRef, y: SpecRef) -> Result<usize> {
    count_missing_on(&SERIAL, x, y)
}

/// [`count_missing`], within the memory limit of `launch`.
#[doc(hidden)]
pub fn count_missing_on(launch: &LaunchContext, x: SpecRef, y: SpecRef) -> Result<usize> {
    check_lists(x, y)?;
    let mut count = 0;
    for_each_missing(launch, &x.values("x")?, &y.values("y")?, &mut |_| count += 1)?;
    Ok(count)
}

/// The values of the vector `x` that the vector `y` lacks, in order, and their indices in `x`.
pub fn listdiff(
    launch: &LaunchContext,
    x: &View,
    y: &View,
    values: &mut ViewMut,
    indices: &mut ViewMut,
) -> Result {
    check_lists(x.spec(), y.spec())?;
    let mut places = launch.scratch(DType::U64, [indices.len()])?;
    let (places, mut count) = (places.view_mut().into_slice::<u64>()?, 0);
    for_each_missing(launch, x, y, &mut |place| {
        places.get_mut(count).into_iter().for_each(|slot| *slot = place as u64);
        count += 1;
    })?;
    values.spec().require_shape("values", &[count])?;
    indices.spec().require_shape("indices", &[count])?;
    take(launch, x, 0, places, values)?;
    copy(launch, &View::from_slice(places, [count])?, indices)
}

fn check_lists(x: SpecRef, y: SpecRef) -> Result {
    require_shape!(x.rank() == 1 && y.rank() == 1, "x and y must be vectors (x is {x}, y is {y})");
    if x.dtype() != y.dtype() {
        return Err(ArrayError::Value(format!("x and y must have one type (x is {x}, y is {y})")));
    }
    Ok(())
}

type Visit<'a> = &'a mut dyn FnMut(usize);

fn for_each_missing(launch: &LaunchContext, x: &View, y: &View, visit: Visit) -> Result {
    fn search<Key: Element>(
        launch: &LaunchContext,
        [x, y]: [View; 2],
        dtype: DType,
        visit: Visit,
    ) -> Result {
        let present = Numbering::<Key>::of(launch, y.as_slice()?, dtype, |_, _| {})?;
        present.missing(x.as_slice()?)?.for_each(visit);
        Ok(())
    }
    let keys = [keys_of(launch, x, y.len())?, keys_of(launch, y, y.len())?];
    let search = if keys[0].view().dtype() == DType::U64 { search::<u64> } else { search::<u32> };
    search(launch, keys.each_ref().map(|keys| keys.view()), x.dtype(), visit)
}

use nd4rs_array::{DType, InOut, Shape, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Combine, copy, mutable_copy, put_rows, take_rows};

use super::Indexed;
use super::combiner::Combiner;
use super::rows::Rows;
use crate::Result;
use crate::reshaped::Reshaped;

/// With up to this many rows for each update, copying a table beats finding the rows that change.
const ROWS_WORTH_COPYING: usize = 4;
/// From this many values a row on, finding those rows costs little beside copying them.
const WIDE: usize = 64;

/// `x`, broadcast to `z`, with each row of `updates` in turn combined into the row that `indices`
/// names. With no `combine`, it replaces that row.
pub fn scatter(
    launch: &LaunchContext,
    combine: Option<Combine>,
    indexed: Indexed,
    x_z: InOut,
    indices: &View,
    updates: &View,
) -> Result {
    let (dtype, shape) = (x_z.output_spec().dtype(), Shape::from(x_z.output_spec().shape()));
    indexed.check(&shape, indices.spec(), updates.spec())?;
    let rows = Rows::new(launch, indexed, &shape, indices)?;
    let (depth, numbers) = (rows.depth, rows.numbers());
    let Some(combine) = combine.filter(|_| !updates.is_empty()) else {
        return put_rows(launch, updates, numbers, &mut mutable_copy(launch, x_z)?, depth);
    };

    let combiner = Combiner::new(launch, combine, &x_z, updates, numbers)?;
    let work = combiner.work;
    let rows_worth_copying =
        if updates.len() / numbers.len() < WIDE { ROWS_WORTH_COPYING } else { 1 };
    if dtype == work && x_z.raw().1.layout.is_contiguous() {
        combiner.apply(launch, numbers, &mut mutable_copy(launch, x_z)?)
    } else if shape[..depth].iter().product::<usize>() / rows_worth_copying <= numbers.len() {
        let mut table = launch.scratch(work, &shape)?;
        copy(launch, &x_z.input(), &mut table.view_mut())?;
        combiner.apply(launch, numbers, &mut table.view_mut())?;
        copy(launch, &table.view(), &mut x_z.into_output())
    } else {
        combine_few(launch, &combiner, x_z, &rows)
    }
}

/// The gradient of a gather: each row of `g` is added to the row of `dx` that `indices` names.
pub fn scatter_into_zeros(
    launch: &LaunchContext,
    indexed: Indexed,
    indices: &View,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    let zero = View::from_slice(&[0_u8], [])?;
    scatter(launch, Some(Combine::Add), indexed, InOut::new(&zero, dx), indices, g)
}

/// `default`, or 0, but for each of `values` at the next whole index in `indices`.
pub fn sparse_to_dense(
    launch: &LaunchContext,
    indices: &View,
    values: &View,
    default: Option<&View>,
    z: &mut ViewMut,
) -> Result {
    let default = default.map_or(View::from_slice(&[0_u8], []), |default| default.reshape([]))?;
    let indices = Reshaped::new(launch, indices, &[values.len(), z.rank()])?;
    let values = Reshaped::new(launch, values, &[values.len()])?;
    let by_tuples = Indexed::ByTuples { from_end: false };
    scatter(launch, None, by_tuples, InOut::new(&default, z), &indices.view(), &values.view())
}

/// Takes out the rows that change, combines them in their working type, and puts them back.
fn combine_few(launch: &LaunchContext, combiner: &Combiner, x_z: InOut, rows: &Rows) -> Result {
    let (z, numbers) = (x_z.output_spec(), rows.numbers());
    let mut buffer = launch.scratch(DType::U64, [4, numbers.len()])?;
    let (sorted, rest) = buffer.view_mut().into_slice::<u64>()?.split_at_mut(2 * numbers.len());
    let (sorted, (distinct, slots)) = (sorted.as_chunks_mut().0, rest.split_at_mut(numbers.len()));
    for ((pair, &number), at) in sorted.iter_mut().zip(numbers).zip(0..) {
        *pair = [number, at];
    }
    sorted.sort_unstable_by_key(|&[number, _]| number);
    let mut count = 0;
    for repeats in sorted.chunk_by(|first, second| first[0] == second[0]) {
        distinct[count] = repeats[0][0];
        repeats.iter().for_each(|&[_, at]| slots[at as usize] = count as u64);
        count += 1;
    }

    let shape: Shape = [count].iter().chain(&z.shape()[rows.depth..]).copied().collect();
    let mut changed = launch.scratch(combiner.work, shape)?;
    let mut z = mutable_copy(launch, x_z)?;
    take_rows(launch, &z.view(), rows.depth, &distinct[..count], &mut changed.view_mut())?;
    combiner.apply(launch, slots, &mut changed.view_mut())?;
    put_rows(launch, &changed.view(), &distinct[..count], &mut z, rows.depth)
}

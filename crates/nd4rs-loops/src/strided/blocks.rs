use nd4rs_array::{DType, RawView};
use nd4rs_execution::LaunchContext;

use super::evaluate::LONG_ROW;
use super::{Axes, Block, Extent, MAX_OPERANDS, TILE};
use crate::parallel::for_each_task;

/// The rows of a block in which one operand lies by rows and another by columns.
const CROSSED_ROWS: usize = 32;
const VALUES_PER_TASK: usize = 8 * TILE;

/// Covers the non-empty `operands[0]`, and the others broadcast to it, with blocks.
///
/// They fit a tile, unless the operands all have the type `direct` and long, contiguous rows.
pub(crate) fn for_each_block(
    launch: &LaunchContext,
    workers: usize,
    operands: &[RawView],
    direct: DType,
    visit: &(dyn Fn(&[Block], Extent) + Sync),
) {
    let mut outer = Axes::of(operands[0].layout.shape(), operands).in_order_of(0);
    let columns = outer.take_innermost();
    let crossing =
        (1..operands.len()).find_map(|input| outer.take_denser(input, columns.strides[input]));
    let rows = crossing.unwrap_or_else(|| outer.take_innermost());
    let least_rows =
        if crossing.is_some() { rows.len.min(CROSSED_ROWS).next_power_of_two() } else { 1 };

    let lies_ready = |(operand, stride): (&RawView, isize)| operand.dtype == direct && stride == 1;
    let needs_no_tile =
        columns.len >= LONG_ROW && operands.iter().zip(columns.strides).all(lies_ready);
    let most = if needs_no_tile { VALUES_PER_TASK } else { TILE };
    let most_columns = columns.len.min(most / least_rows);
    let (most_rows, per_task) = (most / most_columns, VALUES_PER_TASK / most);
    let (across, down) = (columns.len.div_ceil(most_columns), rows.len.div_ceil(most_rows));
    let count = outer.len() * down * across;
    for_each_task(launch, workers, count.div_ceil(per_task), &|_, task| {
        for index in task * per_task..count.min((task + 1) * per_task) {
            let (band, column) = (index / across, index % across * most_columns);
            let row = band % down * most_rows;
            let start = outer.advance(Default::default(), band / down);
            let start = columns.advance(rows.advance(start, row), column);
            let blocks: [Block; MAX_OPERANDS] = std::array::from_fn(|at| {
                Block::of_operand(operands, at, &start, [&rows, &columns])
            });
            let extent = Extent {
                rows: most_rows.min(rows.len - row),
                columns: most_columns.min(columns.len - column),
            };
            visit(&blocks[..operands.len()], extent);
        }
    });
}

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::{Axes, Block, Extent, MAX_OPERANDS, SQUARE_SIDE, StridedArray, TILE};
use crate::parallel::for_each_task;

const VALUES_PER_TASK: usize = 8 * TILE;
/// With fewer values than this, finding a block costs more than moving it.
const SMALL_BLOCK: usize = 128;

/// Covers the non-empty `operands[0]`, and the others broadcast to it, with blocks.
pub(crate) fn for_each_block(
    launch: &LaunchContext,
    workers: usize,
    operands: &[StridedArray],
    visit: &(dyn Fn(&[Block], Extent) + Sync),
) {
    let mut outer = Axes::of(operands[0].layout.shape(), operands, |_| true).in_order_of(0);
    let columns = outer.take_innermost();
    let crossing =
        (1..operands.len()).find_map(|input| outer.take_denser(input, columns.strides[input]));
    let rows =
        crossing.unwrap_or_else(|| outer.take_innermost_from(SMALL_BLOCK.div_ceil(columns.len)));
    let least_rows =
        if crossing.is_some() { rows.len.min(SQUARE_SIDE).next_power_of_two() } else { 1 };

    let most_columns = columns.len.min(VALUES_PER_TASK / least_rows);
    let most_rows = rows.len.min(VALUES_PER_TASK / most_columns);
    let per_task = VALUES_PER_TASK / (most_rows * most_columns);
    let (across, down) = (columns.len.div_ceil(most_columns), rows.len.div_ceil(most_rows));
    let count = outer.len() * down * across;
    for_each_task(launch, workers, count.div_ceil(per_task), &|_, task| {
        let mut blocks = [Block::zeros(DType::U8); MAX_OPERANDS];
        for index in task * per_task..count.min((task + 1) * per_task) {
            let (band, column) = (index / across, index % across * most_columns);
            let row = band % down * most_rows;
            let start = outer.advance(Default::default(), band / down);
            let start = columns.advance(rows.advance(start, row), column);
            for (at, block) in blocks[..operands.len()].iter_mut().enumerate() {
                *block = Block::of_operand(operands, at, &start, [&rows, &columns]);
            }
            let extent = Extent {
                rows: most_rows.min(rows.len - row),
                columns: most_columns.min(columns.len - column),
            };
            visit(&blocks[..operands.len()], extent);
        }
    });
}

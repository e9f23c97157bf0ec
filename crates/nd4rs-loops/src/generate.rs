use nd4rs_array::{DType, Element, Layout, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, workers_for};
use crate::strided::{Block, Extent, StridedArray, Tile, for_each_block};

/// Writes `len` values, from an index on and a step apart.
type Run<'a> = dyn Fn(Block, usize, usize, usize) + Sync + 'a;

/// Sets each element of `z` to `function` of its index, which counts in row-major order.
#[doc(hidden)]
pub fn generate<T: Element>(
    launch: &LaunchContext,
    z: &mut ViewMut,
    function: impl Fn(usize) -> T + Sync,
) -> Result {
    generate_runs(launch, z, T::DTYPE, &|values, first, step, len| {
        let values = values.writable_rows::<T>(Extent::row(len));
        for at in 0..len {
            // SAFETY: the row is checked.
            unsafe { values.add(at).write(function(first + at * step)) }
        }
    })
}

fn generate_runs(launch: &LaunchContext, z: &mut ViewMut, dtype: DType, run: &Run) -> Result {
    if z.is_empty() {
        return Ok(());
    }
    let row_major = Layout::contiguous(DType::U8, z.shape())?;
    // SAFETY: `z` is borrowed, and each of its blocks is one task's.
    let operands =
        [unsafe { StridedArray::new(z.raw(), true) }, StridedArray::counting(&row_major)];
    let workers = workers_for(launch, z.len(), VALUES_PER_THREAD);
    for_each_block(launch, workers, &operands, &|blocks, extent| {
        let (mut tile, step) = (Tile::new(), blocks[1].column_stride as usize);
        for (row, column, part) in extent.tiles(false) {
            // SAFETY: the runs fill the tile before it is read.
            let values = unsafe { Block::over(&mut tile, dtype, part.columns) };
            for line in 0..part.rows {
                run(
                    values.from(line, 0),
                    blocks[1].from(row + line, column).offset as usize,
                    step,
                    part.columns,
                );
            }
            values.copy_to(launch, blocks[0].from(row, column), part);
        }
    });
    Ok(())
}

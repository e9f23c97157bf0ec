use nd4rs_array::{DType, Element, Layout, RawView, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, workers_for};
use crate::strided::{Block, Tile, for_each_block};

/// Writes `len` values, from an index on and a step apart.
type Run<'a> = dyn Fn(*mut u8, usize, usize, usize) + Sync + 'a;

/// Sets each element of `z` to `function` of its index, which counts last axis fastest.
#[doc(hidden)]
pub fn generate<T: Element>(
    launch: &LaunchContext,
    z: &mut ViewMut,
    function: impl Fn(usize) -> T + Sync,
) -> Result {
    generate_runs(launch, z, T::DTYPE, &|values, first, step, len| {
        for at in 0..len {
            // SAFETY: the driver passes room for `len` values of `T`.
            unsafe { values.cast::<T>().add(at).write(function(first + at * step)) }
        }
    })
}

fn generate_runs(launch: &LaunchContext, z: &mut ViewMut, dtype: DType, run: &Run) -> Result {
    if z.is_empty() {
        return Ok(());
    }
    // Bytes that lie by rows from the address 0 on have their indices as their addresses.
    let by_rows = Layout::contiguous(DType::U8, z.shape())?;
    let indices = RawView { first: std::ptr::null_mut(), dtype: DType::U8, layout: &by_rows };
    let workers = workers_for(launch, z.len(), VALUES_PER_THREAD);
    for_each_block(launch, workers, &[z.raw(), indices], &|blocks, extent| {
        let (mut tile, step) = (Tile::new(), blocks[1].column_stride as usize);
        for (row, column, part) in extent.tiles(false) {
            let (values, indices) =
                (Block::dense(tile.as_mut_ptr(), dtype, part.columns), blocks[1].from(row, column));
            for row in 0..part.rows {
                run(
                    values.from(row, 0).first,
                    indices.from(row, 0).first.addr(),
                    step,
                    part.columns,
                );
            }
            // SAFETY: the tile is filled, and no other task has this part of `z`.
            unsafe { values.copy_to(launch, blocks[0].from(row, column), part) };
        }
    });
    Ok(())
}

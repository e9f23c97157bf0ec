//! Arrays whose values are a function of their indices.

use std::slice::from_raw_parts_mut;

use nd4rs_array::{DType, Element, InOut, Layout, View, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::parallel::{VALUES_PER_THREAD, workers_for};
use crate::simd::vectorize;
use crate::strided::{Block, Extent, StridedArray, Tile, for_each_block};
use crate::{Formula, Result, zip_many};

/// Fills a tile. It is given the tile, a block whose offsets are the indices, and their extent.
type Fill<'a> = dyn Fn(Block, Block, Extent) + Sync + 'a;

/// Sets each element of `z` to `function` of its index, which counts in row-major order.
#[doc(hidden)]
pub fn generate<T: Element>(
    launch: &LaunchContext,
    z: &mut ViewMut,
    function: impl Fn(usize) -> T + Sync,
) -> Result {
    generate_tiles(launch, z, T::DTYPE, &|tile, indices, extent| {
        for row in 0..extent.rows {
            let (first, step) = indices_of(indices, row);
            let values = tile.from(row, 0).writable_rows::<T>(Extent::row(extent.columns));
            for at in 0..extent.columns {
                // SAFETY: the row is checked.
                unsafe { values.add(at).write(function(first + at * step)) }
            }
        }
    })
}

/// [`generate`], where each element is `formula` of two operands.
///
/// `operands(first, step)` gives a function whose calls return those of the index `first`, then of
/// `first + step`, and so on. It is compiled for each SIMD level.
#[doc(hidden)]
pub fn generate_from<T: Element, Next: FnMut() -> [T; 2]>(
    launch: &LaunchContext,
    z: &mut ViewMut,
    operands: impl Fn(usize, usize) -> Next + Sync,
    formula: impl Formula<2>,
) -> Result {
    generate_tiles(launch, z, T::DTYPE, &|tile, indices, extent| {
        let (mut room, len) = (Tile::new(), extent.len());
        // SAFETY: it is filled before it is read.
        let other = unsafe { Block::over(&mut room, T::DTYPE, len) };
        let [x, y] = [tile, other].map(|block| block.writable_rows::<T>(Extent::row(len)));
        vectorize!(launch, _L => {
            let (x, y, Extent { rows, columns }) = (x, y, extent);
            for row in 0..rows {
                let (first, step) = indices_of(indices, row);
                let mut next = operands(first, step);
                for at in row * columns..(row + 1) * columns {
                    // SAFETY: both tiles are checked.
                    unsafe { [*x.add(at), *y.add(at)] = next() };
                }
            }
        });
        // SAFETY: both are filled, and are used only through these meanwhile.
        let [x, y] = [x, y].map(|values| unsafe { from_raw_parts_mut(values, len) });
        let mut apply = || {
            let (mut x, y) = (ViewMut::from_slice(x, [len])?, View::from_slice(y, [len])?);
            zip_many(launch, [InOut::in_place(&mut x)], [&y], formula)
        };
        apply().expect("two vectors of one length can be zipped");
    })
}

/// The first index of a row, and the step to the next.
#[inline]
fn indices_of(indices: Block, row: usize) -> (usize, usize) {
    (indices.from(row, 0).offset as usize, indices.column_stride as usize)
}

fn generate_tiles(launch: &LaunchContext, z: &mut ViewMut, dtype: DType, fill: &Fill) -> Result {
    if z.is_empty() {
        return Ok(());
    }
    let row_major = Layout::contiguous(DType::U8, z.shape())?;
    // SAFETY: `z` is borrowed, and each of its blocks is one task's.
    let operands =
        [unsafe { StridedArray::new(z.raw(), true) }, StridedArray::counting(&row_major)];
    let workers = workers_for(launch, z.len(), VALUES_PER_THREAD);
    for_each_block(launch, workers, &operands, &|blocks, extent| {
        let mut tile = Tile::new();
        for (row, column, part) in extent.tiles(false) {
            // SAFETY: the tile is filled before it is read.
            let values = unsafe { Block::over(&mut tile, dtype, part.columns) };
            fill(values, blocks[1].from(row, column), part);
            values.copy_to(launch, blocks[0].from(row, column), part);
        }
    });
    Ok(())
}

use nd4rs_execution::LaunchContext;

use super::{Block, Extent, MAX_OPERANDS, Tile};
use crate::kernel::Kernel;

/// From this length on, running the kernel on each row costs less than gathering the rows.
pub(super) const LONG_ROW: usize = 64;

/// Runs `kernel` over one block of each operand. Those that it cannot use as they lie go through
/// a tile.
///
/// # Safety
///
/// `extent` must fit a tile, unless every block has long, contiguous rows of the kernel's type.
/// Within it `blocks[0]` must be writable and the others readable. An
/// input may be the output, but may not overlap it otherwise.
pub(crate) unsafe fn evaluate(
    launch: &LaunchContext,
    kernel: Kernel,
    blocks: &[Block],
    extent: Extent,
) {
    let fits = |block: &Block| block.dtype == kernel.dtype && block.has_contiguous_rows(extent);
    let by_rows = extent.columns >= LONG_ROW
        && blocks.iter().any(|block| fits(block) && !block.is_contiguous(extent));
    let is_usable = |block: &Block| fits(block) && (by_rows || block.is_contiguous(extent));
    let (runs, len) = if by_rows { (extent.rows, extent.columns) } else { (1, extent.len()) };
    let run = |blocks: &[Block]| {
        for row in 0..runs {
            let pointers = std::array::from_fn(|at| {
                blocks.get(at).map_or(std::ptr::null_mut(), |block| block.from(row, 0).first)
            });
            // SAFETY: each operand has `len` contiguous values of the kernel's type here.
            unsafe { kernel.run(launch, &pointers, blocks.len(), len) };
        }
    };
    if blocks.iter().all(is_usable) {
        return run(blocks);
    }
    with_tiles(|tiles| {
        let mut usable = [blocks[0]; MAX_OPERANDS];
        for (index, (block, tile)) in blocks.iter().zip(tiles).enumerate() {
            let tile = Block::dense(tile.as_mut_ptr(), kernel.dtype, extent.columns);
            usable[index] = if is_usable(block) { *block } else { tile };
            if index > 0 && !is_usable(block) {
                // SAFETY: the caller's promise.
                unsafe { block.copy_to(launch, tile, extent) };
            }
        }
        run(&usable[..blocks.len()]);
        if !is_usable(&blocks[0]) {
            // SAFETY: the caller's promise, and the kernel has filled the tile.
            unsafe { usable[0].copy_to(launch, blocks[0], extent) };
        }
    });
}

/// A frame this large is probed page by page, so it is entered only where it is needed.
#[inline(never)]
fn with_tiles(body: impl FnOnce(&mut [Tile; MAX_OPERANDS])) {
    body(&mut [const { Tile::new() }; MAX_OPERANDS]);
}

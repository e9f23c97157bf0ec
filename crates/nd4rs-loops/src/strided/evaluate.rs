use std::mem::MaybeUninit;

use nd4rs_execution::LaunchContext;

use super::convert::convert;
use super::{Block, Extent, MAX_OPERANDS, Tile};
use crate::kernel::{Kernel, Pointers, REPEATED_BYTES};
use crate::simd::{Float, Work, vectorize};

/// From this length on, running the kernel on each row costs less than gathering the rows.
const LONG_ROW: usize = 64;

/// Runs `kernel` over one block of each operand. Those that it cannot use where they are go through
/// a tile. An output may be one of the inputs.
pub(crate) fn evaluate(launch: &LaunchContext, kernel: &Kernel, blocks: &[Block], extent: Extent) {
    let mut pass = Pass { launch, kernel, row_by_row: false, repeated: 0, tiled: 0 };
    let has_long_rows = extent.columns >= LONG_ROW;
    for (index, block) in blocks.iter().enumerate() {
        let may_repeat = kernel.is_vectorized() && index >= kernel.outputs;
        let is_constant = block.row_stride == 0 || extent.rows == 1;
        if may_repeat && block.column_stride == 0 && (is_constant || has_long_rows) {
            pass.repeated |= 1 << index;
            pass.row_by_row |= !is_constant;
        } else if block.dtype() != kernel.types[index] {
            pass.tiled |= 1 << index;
        } else if !block.is_contiguous(extent) {
            match has_long_rows && block.column_stride == 1 {
                true => pass.row_by_row = true,
                false => pass.tiled |= 1 << index,
            }
        }
    }
    match pass.tiled.count_ones() {
        0 => pass.run(blocks, extent),
        1..=3 => pass.run_on_tiles::<3>(blocks, extent),
        _ => pass.run_on_tiles::<MAX_OPERANDS>(blocks, extent),
    }
}

/// How each operand reaches the kernel. The sets have a bit for each.
struct Pass<'a> {
    launch: &'a LaunchContext,
    kernel: &'a Kernel<'a>,
    /// Whether the kernel runs on each row, and not on all of them at once.
    row_by_row: bool,
    /// The inputs that are one value throughout a run.
    repeated: u8,
    tiled: u8,
}

#[repr(align(64))]
struct Repeated(
    #[allow(dead_code, reason = "a block reaches it")] MaybeUninit<[u64; REPEATED_BYTES / 8]>,
);

impl Pass<'_> {
    /// A frame this large is probed page by page, so it is entered only where it is needed.
    #[inline(never)]
    fn run_on_tiles<const TILES: usize>(&self, blocks: &[Block], extent: Extent) {
        let mut tiles = [const { Tile::new() }; TILES];
        let tiled = || (0..blocks.len()).filter(|index| self.tiled >> index & 1 == 1);
        for (row, column, part) in
            extent.tiles(tiled().any(|index| blocks[index].is_column_major()))
        {
            let mut usable = [blocks[0]; MAX_OPERANDS];
            for (usable, block) in usable.iter_mut().zip(blocks) {
                *usable = block.from(row, column);
            }
            for (index, tile) in tiled().zip(&mut tiles) {
                // SAFETY: an input's tile is filled here, and an output's by the kernel.
                let tile = unsafe { Block::over(tile, self.kernel.types[index], part.columns) };
                if index >= self.kernel.outputs {
                    usable[index].copy_to(self.launch, tile, part);
                }
                usable[index] = tile;
            }
            // A block that is contiguous as a whole is not so in a part with shorter rows.
            let row_by_row = self.row_by_row || part.columns < extent.columns;
            Pass { row_by_row, ..*self }.run(&usable[..blocks.len()], part);
            for output in tiled().take_while(|&index| index < self.kernel.outputs) {
                usable[output].copy_to(self.launch, blocks[output].from(row, column), part);
            }
        }
    }

    /// Each block that is not repeated must have its kernel's type, and be contiguous in a run.
    #[inline]
    fn run(&self, blocks: &[Block], extent: Extent) {
        let (runs, len) =
            if self.row_by_row { (extent.rows, extent.columns) } else { (1, extent.len()) };
        let mut buffers = [const { Repeated(MaybeUninit::uninit()) }; MAX_OPERANDS];
        let mut at = Pointers::new([std::ptr::null_mut(); MAX_OPERANDS]);
        let extent = Extent { rows: runs, columns: len };
        assert!(blocks.len() == self.kernel.operands);
        for (index, block) in blocks.iter().enumerate() {
            if self.repeated >> index & 1 == 1 {
                at.set_repeated(index);
                continue;
            }
            assert!(block.dtype() == self.kernel.types[index]);
            at.first[index] = match index < self.kernel.outputs {
                true => block.writable_rows(extent),
                false => block.readable_rows::<u8>(extent).cast_mut(),
            };
        }
        for row in 0..runs {
            for (index, (block, buffer)) in blocks.iter().zip(&mut buffers).enumerate() {
                if self.repeated >> index & 1 == 1 && (row == 0 || block.row_stride != 0) {
                    at.first[index] = self.repeat(block.from(row, 0), buffer);
                } else if row > 0 && block.row_stride != 0 {
                    at.first[index] = block.from(row, 0).address();
                }
            }
            // SAFETY: each operand is repeated, or its rows and its type are checked.
            unsafe { self.kernel.run(self.launch, &at, len) };
        }
    }

    /// Fills `buffer` with the first value of `block`, in the kernel's type.
    #[inline]
    fn repeat(&self, mut block: Block, buffer: &mut Repeated) -> *mut u8 {
        let (dtype, one) = (self.kernel.types[0], Extent::row(1));
        // SAFETY: the buffer is written before it is read.
        let buffer = unsafe { Block::over(buffer, dtype, 0) };
        if block.dtype() != dtype {
            convert(self.launch, block, buffer, 1);
            block = buffer;
        }
        let (value, first) = (block.readable::<u8>(one), buffer.address());
        // SAFETY: the value is checked, and read at its size.
        let pattern = unsafe {
            match dtype.size() {
                2 => u64::from(value.cast::<u16>().read()) * 0x0001_0001_0001_0001,
                4 => u64::from(value.cast::<u32>().read()) * 0x0000_0001_0000_0001,
                8 => value.cast::<u64>().read(),
                _ => unreachable!("only floats are repeated"),
            }
        };
        // A load could not take its value from narrower stores, and would wait for the last row's.
        vectorize!(self.launch, L => for at in (0..REPEATED_BYTES / 8).step_by(f64::LANES) {
            // SAFETY: the buffer is whole vectors.
            unsafe { f64::store::<L>(first.cast::<f64>().add(at), f64::from_bits(pattern).splat()) }
        });
        first
    }
}

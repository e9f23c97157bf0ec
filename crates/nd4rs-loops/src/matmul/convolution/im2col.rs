//! The im2col matrix of the images. It has a row for each channel and tap, and a column, called a
//! patch, for each pixel of the results. Only a block of it exists at a time.

use std::ops::Range;

use nd4rs_array::DType;

use super::copy::{copy_every_other, copy_inline, gather};
use super::k_block::KBlock;
use super::problem::Problem;
use super::tensor::{Run, runs};
use crate::simd::{Float, Level, vectorize};
use crate::strided::{Block, Extent};

/// What one tap sees from a run of pixels.
struct Piece {
    /// Counted from the first that was asked for.
    tap: usize,
    run: Run,
    /// The pixels of the run from which it sees the image, and not the padding.
    inside: Range<usize>,
    /// Every channel of those.
    values: Block,
}

/// A matrix in panels of `width` columns, which are `stride` values apart.
#[derive(Clone, Copy)]
pub(super) struct Panels {
    pub(super) first: Block,
    /// A power of two.
    pub(super) width: usize,
    pub(super) stride: usize,
}

impl Panels {
    /// A plain matrix.
    pub(super) fn single(first: Block) -> Panels {
        Panels { first, width: 1 << (usize::BITS - 1), stride: 0 }
    }
}

impl Problem<'_> {
    #[inline(always)]
    fn for_each_piece(
        &self,
        pixels: Range<usize>,
        taps: Range<usize>,
        mut visit: impl FnMut(Piece),
    ) {
        let [deep, down, across] = self.axes;
        for run in self.z.runs(pixels) {
            let [item, plane, row, column] = run.start;
            for taps in runs([deep.kernel, down.kernel, across.kernel], taps.clone()) {
                // A negative position becomes one beyond the image.
                let plane = deep.position(plane, taps.start[1]) as usize;
                let row = down.position(row, taps.start[2]) as usize;
                let is_inside = plane < deep.input && row < down.input;
                for index in 0..taps.len {
                    let tap = taps.start[3] + index;
                    let all = if is_inside { across.outputs_of(tap) } else { 0..0 };
                    let clamp = |output: usize| output.saturating_sub(column).min(run.len);
                    let inside = clamp(all.start)..clamp(all.end);
                    let first =
                        across.position(column, tap) + (inside.start * across.stride) as isize;
                    let mut values = self.x.at(0, [item, plane, row, first as usize]);
                    if inside.len() > 1 {
                        values.column_stride *= across.stride as isize;
                    }
                    visit(Piece { tap: taps.offset + index, run, inside, values });
                }
            }
        }
    }

    /// A block of the im2col matrix, where the images are that already.
    pub(super) fn im2col_in_place(&self, k_block: &KBlock, pixels: &Range<usize>) -> Option<Block> {
        if !self.is_pointwise() {
            return None;
        }
        let run = self.x.runs(pixels.clone()).next().filter(|run| run.len == pixels.len())?;
        Some(self.x.at(k_block.channels.start, run.start))
    }

    /// Packs a block of the im2col matrix into panels, in the accumulators' type.
    pub(super) fn im2col(&self, k_block: &KBlock, pixels: Range<usize>, panels: Panels) {
        let (launch, rows) = (self.launch, k_block.channels.len());
        let is_dense = [self.x.origin.dtype(), self.acc_type] == [DType::F32; 2]
            && [self.x.strides[4], panels.first.column_stride] == [1, 1];
        vectorize!(launch, L => self.for_each_piece(pixels, k_block.taps.clone(), #[inline(always)] |piece| {
            let Piece { tap, run, inside, values } = piece;
            let (target, width) = (k_block.rows_of_tap(panels.first, tap), panel_width::<L>());
            let mut at = 0;
            while at < run.len {
                let (source, end) = match at {
                    _ if at < inside.start => (Block::zeros(target.dtype()), inside.start),
                    _ if at < inside.end => (values.from(k_block.channels.start, at - inside.start), inside.end),
                    _ => (Block::zeros(target.dtype()), run.len),
                };
                let panel = (run.offset + at) >> panels.width.trailing_zeros();
                let column = (run.offset + at) & (panels.width - 1);
                let target = target.from(0, panel * panels.stride + column);
                let mut extent = Extent { rows, columns: (end - at).min(panels.width - column) };
                match source.column_stride {
                    1 | 2 if is_dense && [extent.columns, panels.width] == [width; 2] => {
                        extent.columns = (end - at) / width * width;
                        fill_panels::<L>(source, Panels { first: target, ..panels }, extent);
                    }
                    _ => copy_inline::<L>(launch, source, target, extent),
                }
                at += extent.columns;
            }
        }));
    }
}

const fn panel_width<L: Level>() -> usize {
    (if L::INTERLEAVES { 4 } else { 1 }) * <f32 as Float>::LANES
}

/// Copies whole panels of `f32`, from a contiguous row of the image with a stride of 1 or 2. Their
/// constant width leaves little to do for each, which matters where the channels are few.
#[inline(always)]
fn fill_panels<L: Level>(source: Block, panels: Panels, extent: Extent) {
    let each = Extent { columns: panel_width::<L>(), ..extent };
    for panel in 0..extent.columns / each.columns {
        let (source, target) =
            (source.from(0, panel * each.columns), panels.first.from(0, panel * panels.stride));
        match source.column_stride {
            1 => gather::<1, 8>(source, target, each),
            _ => copy_every_other::<L>(source, target, each),
        }
    }
}

//! Moves a group of channels between the rows of an operand and the lanes of packed pixels.

use std::ops::Range;

use nd4rs_array::Element;
use nd4rs_execution::LaunchContext;

use crate::simd::vectorize;
use crate::strided::{Block, Extent};

/// The lanes of a pixel, for images of few channels and of many.
pub(super) const FEW: usize = 4;
pub(super) const MANY: usize = 16;
const STAGED: usize = 256;

/// Up to as many channels as a pixel has lanes.
pub(super) struct Group<'a, T> {
    launch: &'a LaunchContext,
    channels: Range<usize>,
    /// [`FEW`] channels make no square to transpose. They pass through here, so that all the lanes
    /// are woven at once. Rows without a channel are 0 until the first `unpack`.
    stage: [[T; STAGED]; FEW],
}

impl<'a, T: Element> Group<'a, T> {
    pub(super) fn new(launch: &'a LaunchContext, channels: Range<usize>) -> Self {
        Group { launch, channels, stage: [[T::default(); STAGED]; FEW] }
    }

    /// Fills `pixels` from column `start` on. Lanes without a channel are 0.
    pub(super) fn pack<const N: usize>(
        &mut self,
        planes: Block,
        start: usize,
        pixels: &mut [[T; N]],
    ) {
        let (planes, rows) = (planes.from(self.channels.start, start), self.channels.len());
        if N > FEW {
            if rows < N {
                pixels.fill([T::default(); N]);
            }
            let extent = Extent { rows, columns: pixels.len() };
            return with_block(pixels, |own| planes.copy_to(self.launch, own.transposed(), extent));
        }
        for (part, pixels) in pixels.chunks_mut(STAGED).enumerate() {
            let (source, extent) =
                (planes.from(0, part * STAGED), Extent { rows, columns: pixels.len() });
            with_block(&mut self.stage, |stage| source.copy_to(self.launch, stage, extent));
            vectorize!(self.launch, _L => weave(&self.stage, pixels));
        }
    }

    /// The reverse of [`pack`](Self::pack).
    pub(super) fn unpack<const N: usize>(
        &mut self,
        pixels: &mut [[T; N]],
        planes: Block,
        start: usize,
    ) {
        let (planes, rows) = (planes.from(self.channels.start, start), self.channels.len());
        if N > FEW {
            let extent = Extent { rows, columns: pixels.len() };
            return with_block(pixels, |own| own.transposed().copy_to(self.launch, planes, extent));
        }
        for (part, pixels) in pixels.chunks(STAGED).enumerate() {
            vectorize!(self.launch, _L => unweave(pixels, &mut self.stage));
            let (target, extent) =
                (planes.from(0, part * STAGED), Extent { rows, columns: pixels.len() });
            with_block(&mut self.stage, |stage| stage.copy_to(self.launch, target, extent));
        }
    }
}

#[inline(always)]
fn weave<T: Copy, const N: usize>(rows: &[[T; STAGED]; FEW], pixels: &mut [[T; N]]) {
    for at in 0..pixels.len().min(STAGED) {
        for lane in 0..FEW {
            pixels[at][lane] = rows[lane][at];
        }
    }
}

#[inline(always)]
fn unweave<T: Copy, const N: usize>(pixels: &[[T; N]], rows: &mut [[T; STAGED]; FEW]) {
    for at in 0..pixels.len().min(STAGED) {
        for lane in 0..FEW {
            rows[lane][at] = pixels[at][lane];
        }
    }
}

fn with_block<T: Element, const N: usize>(rows: &mut [[T; N]], copy: impl FnOnce(Block)) {
    // SAFETY: the rows are of this type, and no caller keeps the block.
    copy(unsafe { Block::over(rows, T::DTYPE, N) });
}

//! Sums of the products of signed bytes with codes, a tile of some rows and one panel at a time.

#[cfg(target_arch = "x86_64")]
mod amx;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod short_sums;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt::Debug;

use nd4rs_execution::LaunchContext;

use super::activations::{Centering, Chunk};
use super::blocks::Panel;
use super::{CHUNK, Lanes, SPAN, lanes};

/// How a kernel takes its activations: in tiles, which are runs of `k`, each with all its rows in turn.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    /// The rows that a tile can have, from the most down to 1.
    pub(super) heights: &'static [usize],
    pub(super) form: Form,
}

/// What the values of a run are.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Bytes,
    /// For codes of 8 bits they are `i16`, with the even places of each chunk first.
    Widened,
    /// A layout of the kernel's own, for exact sums.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only AVX2 has one"))]
    Centered(Centering),
}

/// A value of either kind of kernel proves that the CPU has its instructions. `out` has the rows of the tile.
pub(super) trait ExactKernel: Debug + Sync {
    fn tiling(&self) -> Tiling;

    /// A bound on how far the `codes` are from the middle one. Only a kernel that gains from it looks at them.
    fn reach(&self, _codes: &[Lanes<u32>]) -> u8 {
        FULL_REACH
    }

    /// The sums for codes of 8 bits within that `reach`, and runs of a [`SPAN`].
    fn sum(&self, x: &[u32], codes: &[Lanes<u32>], reach: u8, out: &mut [Lanes<i32>]);
}

/// It holds for any codes.
pub(super) const FULL_REACH: u8 = 128;

pub(super) trait BlockKernel: Debug + Sync {
    fn tiling(&self) -> Tiling;

    /// Adds the scaled sums of each [`CHUNK`] to `out`. With codes of 4 bits, the even places of each chunk
    /// come first.
    fn add_blocks(&self, x: &[u32], chunks: &[Chunk], panel: &Panel, out: &mut [Lanes<f32>]);
}

/// The most rows of a [`BlockKernel`]'s tile.
pub(super) const TALLEST_FOR_BLOCKS: usize = 12;

/// The kernels of one instruction set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernels {
    pub(super) exact: &'static dyn ExactKernel,
    pub(super) blocks: &'static dyn BlockKernel,
}

impl Kernels {
    const fn of(kernel: &'static (impl ExactKernel + BlockKernel)) -> Kernels {
        Kernels { exact: kernel, blocks: kernel }
    }
}

/// The fastest at the level of `launch`.
pub(super) fn select(launch: &LaunchContext) -> Kernels {
    #[cfg(test)]
    if let Some(kernels) = CHOSEN.get() {
        return kernels;
    }
    available(launch).next().unwrap_or(Kernels::of(&Tiled::<_, 2, 1>(portable::Plain)))
}

/// Those that beat the portable ones, fastest first.
fn available(_launch: &LaunchContext) -> impl Iterator<Item = Kernels> {
    #[cfg(target_arch = "x86_64")]
    return x86::available(_launch);
    #[cfg(target_arch = "aarch64")]
    return neon::available(_launch);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    std::iter::empty()
}

#[cfg(test)]
thread_local! {
    /// What [`select`] gives this thread.
    pub(super) static CHOSEN: std::cell::Cell<Option<Kernels>> = const { std::cell::Cell::new(None) };
}

/// All that the CPU has, and models of AVX-512 and AMX.
#[cfg(test)]
pub(super) fn all() -> Vec<Kernels> {
    const MODEL: Kernels = Kernels::of(&Tiled::<_, 12, 4>(portable::Plain));
    let models = [
        MODEL,
        #[cfg(target_arch = "x86_64")]
        Kernels {
            exact: &amx::Amx(crate::matmul::kernels::models::tiles::Model, MODEL.exact),
            ..MODEL
        },
    ];
    available(LaunchContext::global()).chain(models).collect()
}

/// The innermost loop of a kernel whose sums are in vector registers.
trait Dots: Copy + Debug + Sync {
    /// See [`Form::Widened`].
    const WIDENS: bool = false;

    /// Runs `kernel` in a function that has the instructions.
    fn enter(self, kernel: impl FnOnce());

    /// `totals += sums·x_scale·scales`.
    #[inline(always)]
    fn add_scaled(
        self,
        totals: &mut Lanes<f32>,
        sums: Lanes<i32>,
        x_scale: f32,
        scales: Lanes<f32>,
    ) {
        *totals = lanes(|column| totals[column] + sums[column] as f32 * (x_scale * scales[column]));
    }

    /// Each row's `start` plus its sums, for runs of `RUN` activations. With 4 bits there is one run, a chunk.
    fn dots<const BITS: usize, const ROWS: usize, const RUN: usize>(
        self,
        start: [i32; ROWS],
        x: &[u32],
        codes: &[Lanes<u32>],
    ) -> [Lanes<i32>; ROWS];
}

/// [`Dots`] in tiles of `TALL`, `SHORT` and single rows.
#[derive(Debug)]
struct Tiled<D, const TALL: usize, const SHORT: usize>(D);

impl<D: Dots, const TALL: usize, const SHORT: usize> ExactKernel for Tiled<D, TALL, SHORT> {
    fn tiling(&self) -> Tiling {
        BlockKernel::tiling(self)
    }

    fn sum(&self, x: &[u32], codes: &[Lanes<u32>], _reach: u8, out: &mut [Lanes<i32>]) {
        match out.len() {
            1 => sum::<D, 1>(self.0, x, codes, out),
            rows if rows == SHORT => sum::<D, SHORT>(self.0, x, codes, out),
            _ => sum::<D, TALL>(self.0, x, codes, out),
        }
    }
}

impl<D: Dots, const TALL: usize, const SHORT: usize> BlockKernel for Tiled<D, TALL, SHORT> {
    fn tiling(&self) -> Tiling {
        const { assert!(TALL <= TALLEST_FOR_BLOCKS) };
        Tiling {
            heights: &[TALL, SHORT, 1],
            form: if D::WIDENS { Form::Widened } else { Form::Bytes },
        }
    }

    fn add_blocks(&self, x: &[u32], chunks: &[Chunk], panel: &Panel, out: &mut [Lanes<f32>]) {
        let add = match (panel.format.bits, out.len()) {
            (4, 1) => add_blocks::<D, 4, 1>,
            (_, 1) => add_blocks::<D, 8, 1>,
            (4, rows) if rows == SHORT => add_blocks::<D, 4, SHORT>,
            (_, rows) if rows == SHORT => add_blocks::<D, 8, SHORT>,
            (4, _) => add_blocks::<D, 4, TALL>,
            _ => add_blocks::<D, 8, TALL>,
        };
        add(self.0, x, chunks, panel, out);
    }
}

fn sum<D: Dots, const ROWS: usize>(
    dots: D,
    x: &[u32],
    codes: &[Lanes<u32>],
    out: &mut [Lanes<i32>],
) {
    let out: &mut [_; ROWS] = out.try_into().expect("it is one of the heights");
    dots.enter(
        #[inline(always)]
        move || *out = dots.dots::<8, ROWS, SPAN>([0; ROWS], x, codes),
    );
}

fn add_blocks<D: Dots, const BITS: usize, const ROWS: usize>(
    dots: D,
    x: &[u32],
    chunks: &[Chunk],
    panel: &Panel,
    out: &mut [Lanes<f32>],
) {
    let totals: &mut [_; ROWS] = out.try_into().expect("it is one of the heights");
    dots.enter(
        #[inline(always)]
        move || {
            let (words, x_words) =
                (CHUNK * BITS / 32, ROWS * CHUNK / if D::WIDENS && BITS == 8 { 2 } else { 4 });
            let (mut block, mut left_of_block) = (0, panel.format.block_size);
            for index in 0..chunks.len() / ROWS {
                let (x, chunks) =
                    (&x[index * x_words..][..x_words], &chunks[index * ROWS..][..ROWS]);
                let codes = &panel.codes[index * words..][..words];
                if ROWS == 1 {
                    super::floats::prefetch_after(codes);
                }
                let mut start = [0; ROWS];
                for row in 0..ROWS {
                    start[row] = chunks[row].offset;
                }
                let (sums, scales) =
                    (dots.dots::<BITS, ROWS, CHUNK>(start, x, codes), panel.scales.of(block));
                for row in 0..ROWS {
                    dots.add_scaled(&mut totals[row], sums[row], chunks[row].scale, scales);
                }
                left_of_block -= CHUNK;
                if left_of_block == 0 {
                    (block, left_of_block) = (block + 1, panel.format.block_size);
                }
            }
        },
    );
}

//! Arranges the rows of activations as a kernel reads them.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i8x32, i16x16, i32x16, u8x32, u32x8};
use nd4rs_array::DType;
use nd4rs_execution::{LaunchContext, Scratch};

use super::kernels::{Form, Tiling};
use super::{CHUNK, PANEL, SPAN, load, middle, nearest};
use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::simd::{Level, vectorize};
use crate::strided::StridedArray;

/// What goes with a run of one row's activations.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Chunk {
    pub(super) scale: f32,
    /// Their sum times the code for 0, negated. A dot product that starts from this takes the codes as signed.
    pub(super) offset: i32,
}

/// The rows to arrange, one after another.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// Taken as they are.
    Bytes(ByteRows<'a>),
    /// Quantised a chunk at a time, for codes of so many bits.
    Floats { values: &'a [f32], bits: usize },
}

/// Rows of `k` bytes, which are signed once `flip` is xored in.
#[derive(Clone, Copy)]
pub(super) struct ByteRows<'a> {
    pub(super) values: &'a [u8],
    pub(super) flip: u8,
    pub(super) k: usize,
    /// What a [`Centering`] takes off each row.
    pub(super) centers: &'a [i8],
}

impl ByteRows<'_> {
    /// One span of a row, not yet flipped. Its padding stands for `center`.
    #[inline(always)]
    pub(super) fn span(&self, row: usize, span: usize, center: i8) -> [u8; SPAN] {
        padded(
            &self.values[row * self.k + span * SPAN..(row + 1) * self.k],
            center as u8 ^ self.flip,
        )
    }
}

/// How a kernel arranges a tile of bytes for itself, less their centres. Such a kernel also takes the
/// middle code off each code.
#[derive(Clone, Copy)]
pub(super) struct Centering {
    /// The words that one row's [`SPAN`] takes.
    pub(super) span_words: usize,
    pub(super) arrange: fn(ByteRows, &mut [Chunk], &mut [u32]),
}

pub(super) struct Activations {
    pub(super) heights: &'static [usize],
    /// The words that a run takes.
    run_words: usize,
    /// The runs of a row. The last is padded with zeros.
    runs: usize,
    /// The chunks of all tiles, and from the word `first_run` on, their runs.
    memory: Scratch,
    first_run: usize,
}

/// The words of a cache line.
const LINE: usize = 16;

/// Cuts `rows` into tiles, each as tall as it can be.
pub(super) fn tiles(
    heights: &'static [usize],
    rows: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    let mut left = rows;
    std::iter::from_fn(move || {
        let height = heights.iter().find(|&&height| height <= left.len())?;
        left.start += height;
        Some(left.start - height..left.start)
    })
}

impl Activations {
    pub(super) fn new(
        launch: &LaunchContext,
        Tiling { heights, form }: Tiling,
        source: Source,
        [rows, k]: [usize; 2],
    ) -> Result<Self> {
        let (run, bits) = match source {
            Source::Bytes(_) => (SPAN, 8),
            Source::Floats { bits, .. } => (CHUNK, bits),
        };
        let (runs, order) = (k.div_ceil(run), Order::of(bits, form));
        let run_words = match (form, order) {
            (Form::Centered(own), _) => own.span_words,
            (_, Order::Widened) => run / 2,
            _ => run / 4,
        };
        let first_run = (2 * rows * runs).next_multiple_of(LINE);
        let mut memory = launch.scratch(DType::U32, [first_run + rows * runs * run_words])?;
        // SAFETY: the scratch is borrowed, and each tile's part of it is one task's.
        let words = unsafe { StridedArray::new(memory.view_mut().raw(), true).as_rows(0) };
        let workers = workers_for(launch, rows * k, VALUES_PER_THREAD);
        for_each_task(launch, workers, rows.div_ceil(heights[0]), &|_, task| {
            for tile in tiles(heights, task * heights[0]..rows.min((task + 1) * heights[0])) {
                let (first, count) = (tile.start * runs, tile.len() * runs);
                // SAFETY: as above, and any bits are valid in a chunk's fields.
                let (chunks, words) = unsafe {
                    let chunks =
                        words.from(0, 2 * first).run_mut::<u32>(2 * count).as_mut_ptr().cast();
                    let words =
                        words.from(0, first_run + first * run_words).run_mut(count * run_words);
                    (std::slice::from_raw_parts_mut(chunks, count), words)
                };
                if let (Form::Centered(own), Source::Bytes(all)) = (form, source) {
                    let (values, centers) = (&all.values[tile.start * k..], &all.centers[tile]);
                    (own.arrange)(ByteRows { values, centers, ..all }, chunks, words);
                } else {
                    vectorize!(launch, L => arrange::<L>(source, tile.clone(), k, order, chunks, words));
                }
            }
        });
        Ok(Activations { heights, run_words, runs, memory, first_run })
    }

    /// The bytes of one row.
    pub(super) fn row_bytes(&self) -> usize {
        4 * self.runs * self.run_words
    }

    /// Writes the sum of each row of bytes, as it is arranged.
    pub(super) fn row_sums(&self, sums: &mut [i32]) {
        let arranged = self.tiles();
        for tile in tiles(self.heights, 0..sums.len()) {
            for (at, sum) in sums[tile.clone()].iter_mut().enumerate() {
                let chunks = arranged.chunks(&tile).iter().skip(at).step_by(tile.len());
                *sum =
                    chunks.fold(0, |sum: i32, chunk| sum.wrapping_add(chunk.offset / -middle(8)));
            }
        }
    }

    pub(super) fn tiles(&self) -> Tiles<'_> {
        let all = self.memory.view().as_slice::<u32>().expect("the scratch has that type");
        let (chunks, words) = all.split_at(self.first_run);
        // SAFETY: any bits are valid in a chunk's fields, and it has their alignment.
        let chunks = unsafe { chunks.align_to::<Chunk>().1 };
        Tiles { words, chunks, runs: self.runs, row_words: self.runs * self.run_words }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tiles<'a> {
    words: &'a [u32],
    chunks: &'a [Chunk],
    runs: usize,
    row_words: usize,
}

impl<'a> Tiles<'a> {
    #[inline]
    pub(super) fn words(self, tile: &Range<usize>) -> &'a [u32] {
        &self.words[tile.start * self.row_words..tile.end * self.row_words]
    }

    #[inline]
    pub(super) fn chunks(self, tile: &Range<usize>) -> &'a [Chunk] {
        &self.chunks[tile.start * self.runs..tile.end * self.runs]
    }
}

/// How a kernel takes each chunk.
#[derive(Clone, Copy)]
enum Order {
    Bytes,
    Widened,
    ForNibbles,
}

impl Order {
    fn of(bits: usize, form: Form) -> Order {
        match (bits, form) {
            (4, _) => Order::ForNibbles,
            (_, Form::Widened) => Order::Widened,
            _ => Order::Bytes,
        }
    }

    /// Writes the start of `words`. It returns the rest, and the sum of the `values`.
    #[inline(always)]
    fn write<L: Level>(self, values: i8x32<L>, words: &mut [u32]) -> (&mut [u32], i32) {
        let pairs = values.bitcast::<i16x16<L>>();
        let (even, odd) = (pairs << 8 >> 8, pairs >> 8);
        let (own, rest) =
            words.split_at_mut(if let Order::Widened = self { CHUNK / 2 } else { CHUNK / 4 });
        match self {
            Order::Bytes => values.bitcast::<u32x8<L>>().store_slice(own),
            Order::Widened => {
                even.bitcast::<u32x8<L>>().combine(odd.bitcast::<u32x8<L>>()).store_slice(own)
            }
            Order::ForNibbles => even.narrow(odd).bitcast::<u32x8<L>>().store_slice(own),
        }
        (rest, (even + odd).reduce_sum().into())
    }
}

#[inline(always)]
fn arrange<L: Level>(
    source: Source,
    tile: Range<usize>,
    k: usize,
    order: Order,
    chunks: &mut [Chunk],
    mut words: &mut [u32],
) {
    let (height, mut sums) = (tile.len(), [0; SPAN / CHUNK]);
    for run in 0..chunks.len() / height {
        for row in 0..height {
            chunks[run * height + row] = match source {
                Source::Bytes(all @ ByteRows { flip, .. }) => {
                    let bytes = all.span(tile.start + row, run, 0);
                    for half in 0..SPAN / CHUNK {
                        let signed =
                            u8x32::from_slice(L::proof(), &bytes[half * CHUNK..][..CHUNK]) ^ flip;
                        (words, sums[half]) = order.write::<L>(signed.bitcast(), words);
                    }
                    Chunk { scale: 1.0, offset: -middle(8) * (sums[0] + sums[1]) }
                }
                Source::Floats { values, bits } => {
                    let first = (tile.start + row) * k;
                    let (scale, steps) =
                        quantize::<L>(&padded(&values[first + run * CHUNK..first + k], 0.0));
                    (words, sums[0]) = order.write(steps, words);
                    Chunk { scale, offset: -middle(bits) * sums[0] }
                }
            };
        }
    }
}

/// The first `N` of `values`.
#[inline(always)]
fn padded<T: Copy, const N: usize>(values: &[T], padding: T) -> [T; N] {
    if let Some(&first) = values.first_chunk() {
        return first;
    }
    let mut all = [padding; N];
    all[..values.len()].copy_from_slice(values);
    all
}

/// The largest magnitude becomes 127. By their bits NaN is the largest, so the scale passes it on.
#[inline(always)]
fn quantize<L: Level>(values: &[f32; CHUNK]) -> (f32, i8x32<L>) {
    let halves = values.as_chunks::<PANEL>().0;
    let (low, high) = (load::<L>(&halves[0]), load::<L>(&halves[1]));
    let largest =
        low.abs().bitcast::<i32x16<L>>().max(high.abs().bitcast::<i32x16<L>>()).reduce_max();
    let scale = f32::from_bits(largest as u32) / 127.0;
    let factor = if scale >= f32::MIN_POSITIVE { scale.recip() } else { 0.0 };
    let (low, high) = nearest(low * factor).saturating_narrow(nearest(high * factor)).split();
    (scale, low.saturating_narrow(high))
}

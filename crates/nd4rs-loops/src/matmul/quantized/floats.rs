//! Weights in blocks as floats: in registers for a few rows of activations, and in L1 for many.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use nd4rs_array::{ArrayError, DType, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::blocks::Panel;
use super::grid::{Grid, TASK_COLUMNS, Task};
use super::{BlockWeights, Lanes, PANEL, load, middle, splat};
use crate::matmul::kernels::{self, KernelArgs, LayoutOfB};
use crate::simd::{Level, prefetch, vectorize};
use crate::strided::{Block, Extent, StridedArray};
use crate::{PostOps, Result, copy};

/// With more rows, converting the weights once and storing them is faster.
const FEW_ROWS: usize = 2;
/// The part of `k` that is converted at a time.
const KC: usize = 256;

/// A core's own prefetcher stops at each page, and runs too little ahead for the memory's latency.
#[inline(always)]
pub(super) fn prefetch_after(codes: &[Lanes<u32>]) {
    const LINES_AHEAD: usize = 32;
    for line in 0..codes.len() {
        prefetch(codes.as_ptr().wrapping_add(LINES_AHEAD + line));
    }
}

/// The code at `place` in each word, less the middle one.
#[inline(always)]
fn signed<L: Level, const BITS: usize>(words: &Lanes<u32>, place: usize) -> f32x16<L> {
    let middles = u32::MAX / ((1 << BITS) - 1) * middle(BITS) as u32;
    let flipped = (u32x16::load_array_ref(L::proof(), words) ^ middles).bitcast::<i32x16<L>>();
    (flipped << (32 - BITS - place * BITS) as u32 >> (32 - BITS) as u32).to_float()
}

/// `x` is padded to whole blocks.
#[inline(always)]
fn add_row<L: Level, const BITS: usize>(
    x: &[f32],
    panel: &Panel,
    start: &Lanes<f32>,
) -> Lanes<f32> {
    let (size, words, mut totals) =
        (panel.format.block_size, panel.format.words(), load::<L>(start));
    for block in 0..panel.blocks {
        let (x, codes) = (&x[block * size..][..size], &panel.codes[block * words..][..words]);
        // Several sums hide the latency of each.
        let mut sums = [splat::<L>(0.0); 4];
        for word in 0..words {
            prefetch_after(&codes[word..][..1]);
            let x = &x[word * (32 / BITS)..][..32 / BITS];
            for place in 0..32 / BITS {
                sums[place % 4] = signed::<L, BITS>(&codes[word], place)
                    .mul_add(splat(x[place]), sums[place % 4]);
            }
        }
        let mut sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        if let Some(shifts) = panel.middle_code(block) {
            sum = load::<L>(&shifts).mul_add(splat(sum_of(x)), sum);
        }
        totals = sum.mul_add(load(&panel.scales.of(block)), totals);
    }
    totals.to_array()
}

/// In eight sums at once. A block is a multiple of that.
#[inline(always)]
fn sum_of(x: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for eight in x.as_chunks::<8>().0 {
        for at in 0..8 {
            sums[at] += eight[at];
        }
    }
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

/// Writes the weights of some `words` to the start of consecutive rows of `out`, which are `width` apart.
#[inline(always)]
fn convert<L: Level, const BITS: usize>(
    panel: &Panel,
    words: Range<usize>,
    out: &mut [Lanes<f32>],
    width: usize,
) {
    let per_block = panel.format.words();
    for block in words.start / per_block..words.end.div_ceil(per_block) {
        let scales = load::<L>(&panel.scales.of(block));
        let shifts = load::<L>(&panel.middle_code(block).unwrap_or_default());
        for word in words.start.max(block * per_block)..words.end.min((block + 1) * per_block) {
            for place in 0..32 / BITS {
                let weights = (signed::<L, BITS>(&panel.codes[word], place) + shifts) * scales;
                weights.store_array(&mut out[((word - words.start) * (32 / BITS) + place) * width]);
            }
        }
    }
}

/// [`convert`] for the rows `ks`, which start with a word.
fn convert_rows(
    launch: &LaunchContext,
    panel: &Panel,
    ks: &Range<usize>,
    out: &mut [Lanes<f32>],
    width: usize,
) {
    let per_word = 32 / panel.format.bits;
    let words = ks.start / per_word..ks.end.div_ceil(per_word);
    vectorize!(launch, L => match panel.format.bits {
        4 => convert::<L, 4>(panel, words, out, width),
        _ => convert::<L, 8>(panel, words, out, width),
    });
}

pub(super) fn multiply(
    launch: &LaunchContext,
    lengths @ [m, k, _]: [usize; 3],
    x: &View,
    all: Panel,
    bias: &[Lanes<f32>],
    post_ops: PostOps,
    z: &mut ViewMut,
) -> Result {
    x.as_slice::<f32>()?;
    if m <= FEW_ROWS || k == 0 || z.is_empty() {
        let (width, rows) = (all.blocks * all.format.block_size, if z.is_empty() { 0 } else { m });
        let mut padded = launch.scratch(DType::F32, [rows, width])?;
        padded.view_mut().as_slice_mut()?.fill(0_f32);
        copy(launch, &x.slice(0, 0..rows)?, &mut padded.view_mut().slice(1, 0..k)?)?;
        let x = padded.view().as_slice::<f32>()?;
        return Grid::new(launch, lengths, 1, 4 * k).run(launch, z, post_ops, &|task| {
            for (index, row) in
                task.panels.clone().flat_map(|index| task.rows.clone().map(move |row| (index, row)))
            {
                let (x, panel) = (&x[row * width..][..width], &all.at(index));
                let totals = vectorize!(launch, L => match panel.format.bits {
                    4 => add_row::<L, 4>(x, panel, &bias[index]),
                    _ => add_row::<L, 8>(x, panel, &bias[index]),
                });
                task.write(row, index, &[totals]);
            }
        });
    }

    let kernel = kernels::select(launch, DType::F32, [DType::F32; 2]);
    let (grid, nr) =
        (Grid::new(launch, lengths, kernel.format().mr, 4 * k.min(KC)), kernel.format().nr);
    let mut converted = launch.scratch(DType::F32, [grid.workers, KC * TASK_COLUMNS])?;
    // SAFETY: both are borrowed, and each row of the scratch is one worker's.
    let (x, converted) = unsafe {
        (
            StridedArray::new(x.raw(), false).as_matrix(),
            StridedArray::new(converted.view_mut().raw(), true).as_matrix(),
        )
    };
    grid.run(launch, z, post_ops, &|task @ Task { rows, panels, .. }| {
        panels.clone().for_each(|index| {
            rows.clone().for_each(|row| task.write(row, index, &bias[index..][..1]))
        });
        let (b, width) =
            (Block { row_stride: nr as isize, ..converted.from(task.worker, 0) }, nr / PANEL);
        for ks in (0..k).step_by(KC).map(|start| start..k.min(start + KC)) {
            // SAFETY: as above. The kernel reads it only once this is no longer in use.
            let out = unsafe { b.run_mut::<f32>(KC * TASK_COLUMNS) }.as_chunks_mut().0;
            for (at, index) in panels.clone().enumerate() {
                convert_rows(
                    launch,
                    &all.at(index),
                    &ks,
                    &mut out[at / width * KC * width + at % width..],
                    width,
                );
            }
            kernel.run(&KernelArgs {
                a: x.from(rows.start, ks.start),
                b,
                layout_of_b: LayoutOfB::Panels { stride: KC * nr },
                c_in: Some(task.z),
                c: task.z,
                lower_bound: f64::NEG_INFINITY,
                extent: Extent { rows: rows.len(), columns: task.columns },
                k: ks.len(),
            });
        }
    })
}

impl BlockWeights<'_> {
    /// Writes the `k` weights of each of `columns` to `z` in turn. There are `n` in all.
    pub fn dequantize(
        &self,
        launch: &LaunchContext,
        [k, n]: [usize; 2],
        columns: impl Iterator<Item = i64> + Clone,
        z: &mut [f32],
    ) -> Result {
        let all = self.panels([k, n])?;
        if let Some(index) =
            columns.clone().find(|&index| !usize::try_from(index).is_ok_and(|index| index < n))
        {
            return Err(ArrayError::Value(format!("the index {index} is outside the {n} rows")));
        }
        let mut converted = launch.scratch(DType::F32, [k.next_multiple_of(8), PANEL])?;
        let (converted, mut held) =
            (converted.view_mut().into_slice::<f32>()?.as_chunks_mut().0, None);
        for (column, z) in columns.map(|index| index as usize).zip(z.chunks_exact_mut(k.max(1))) {
            if held.replace(column / PANEL) != Some(column / PANEL) {
                convert_rows(launch, &all.at(column / PANEL), &(0..k), converted, 1);
            }
            z.iter_mut().zip(&*converted).for_each(|(z, row)| *z = row[column % PANEL]);
        }
        Ok(())
    }
}

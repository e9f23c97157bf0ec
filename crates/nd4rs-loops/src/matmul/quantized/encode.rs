//! Makes the codes of weights, and their scales.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use nd4rs_array::{DType, TypeSet, View, ViewMut, bf16, require_shape};
use nd4rs_execution::LaunchContext;

use super::{BlockFormat, Lanes, PANEL, SPAN, lanes, load, middle, nearest, splat};
use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::simd::{Level, vectorize};
use crate::strided::{Block, Extent, StridedArray};

/// The shape of what [`pack_bytes`] makes of a matrix.
pub fn packed_shape([k, n]: [usize; 2]) -> [usize; 3] {
    [n.div_ceil(PANEL), k.div_ceil(SPAN) * (SPAN / 4), PANEL]
}

/// Lends `encode` each panel of the matrix `w`, with its index. That has a row of `T` for each of `rows`, and is
/// padded with zeros.
fn for_each_panel<T: nd4rs_array::Element>(
    launch: &LaunchContext,
    w: &View,
    rows: usize,
    encode: &(dyn Fn(usize, &[Lanes<T>]) + Sync),
) -> Result {
    if w.is_empty() {
        return Ok(());
    }
    let ([k, n], workers) =
        ([w.shape()[0], w.shape()[1]], workers_for(launch, w.len(), VALUES_PER_THREAD));
    let mut scratch = launch.scratch(T::DTYPE, [workers, rows, PANEL])?;
    // SAFETY: both are borrowed, and each part of the scratch is one worker's.
    let (w, scratch) = unsafe {
        (
            StridedArray::new(w.raw(), false).as_matrix(),
            StridedArray::new(scratch.view_mut().raw(), true).as_rows(PANEL),
        )
    };
    for_each_task(launch, workers, n.div_ceil(PANEL), &|worker, index| {
        let panel = scratch.from(worker * rows, 0);
        panel.zero_run(rows * PANEL);
        w.from(0, index * PANEL).copy_to(
            launch,
            panel,
            Extent { rows: k, columns: PANEL.min(n - index * PANEL) },
        );
        // SAFETY: as above.
        encode(index, unsafe { panel.run_mut::<T>(rows * PANEL) }.as_chunks().0);
    });
    Ok(())
}

/// A contiguous output of `shape`, as a row for each panel.
///
/// # Safety
///
/// As for [`StridedArray::new`].
unsafe fn panels_of(
    name: &'static str,
    output: &mut ViewMut,
    dtype: DType,
    shape: [usize; 3],
) -> Result<Block> {
    output.spec().require_type(name, dtype)?;
    output.spec().require_shape(name, &shape)?;
    require_shape!(output.layout().is_contiguous(), "{name} must be contiguous");
    // SAFETY: the caller's promise.
    Ok(unsafe { StridedArray::new(output.raw(), true) }.as_rows(shape[1].saturating_mul(PANEL)))
}

fn matrix_shape(w: &View) -> Result<[usize; 2]> {
    require_shape!(w.rank() == 2, "w must be a matrix, but is {}", w.spec());
    Ok([w.shape()[0], w.shape()[1]])
}

/// Writes the codes of `w`, which is `[k, n]`. Those of `i8` are 128 more than their values.
pub fn pack_bytes(launch: &LaunchContext, w: &View, codes: &mut ViewMut) -> Result {
    w.spec().require_type("w", TypeSet::of(&[DType::I8, DType::U8]))?;
    let shape @ [_, words, _] = packed_shape(matrix_shape(w)?);
    // SAFETY: it is borrowed, and each panel is one task's.
    let codes = unsafe { panels_of("codes", codes, DType::U32, shape)? };
    let write = |index, bytes: &[Lanes<u8>], flip: u8| {
        // SAFETY: as above.
        let codes = unsafe { codes.from(index, 0).run_mut::<u32>(words * PANEL) };
        for (words, rows) in codes.as_chunks_mut().0.iter_mut().zip(bytes.as_chunks::<4>().0) {
            let byte = |row: usize, column: usize| u32::from(rows[row][column] ^ flip) << (8 * row);
            *words = lanes(|column| {
                byte(0, column) | byte(1, column) | byte(2, column) | byte(3, column)
            });
        }
    };
    match w.dtype() {
        DType::U8 => for_each_panel(launch, w, 4 * words, &|index, bytes| write(index, bytes, 0)),

        _ => for_each_panel::<i8>(launch, w, 4 * words, &|index, bytes| {
            // SAFETY: both types have the same size, and any bits are valid in them.
            write(index, unsafe { bytes.align_to().1 }, 0x80)
        }),
    }
}

impl BlockFormat {
    /// Writes the codes of `w`, which is `[k, n]`, and their scales in `bf16`.
    pub fn quantize(
        self,
        launch: &LaunchContext,
        w: &View,
        codes: &mut ViewMut,
        scales: &mut ViewMut,
    ) -> Result {
        let shapes @ [[_, words, _], [_, blocks, _]] = self.shapes(matrix_shape(w)?)?;
        // SAFETY: both are borrowed, and each panel is one task's.
        let (codes, scales) = unsafe {
            (
                panels_of("codes", codes, DType::U32, shapes[0])?,
                panels_of("scales", scales, DType::BF16, shapes[1])?,
            )
        };
        for_each_panel(launch, w, blocks.saturating_mul(self.block_size), &|index, values| {
            // SAFETY: as above.
            let (codes, scales) = unsafe {
                (
                    codes.from(index, 0).run_mut::<u32>(words * PANEL),
                    scales.from(index, 0).run_mut(blocks * PANEL),
                )
            };
            let outputs = codes
                .as_chunks_mut()
                .0
                .chunks_exact_mut(self.words())
                .zip(scales.as_chunks_mut().0);
            for (values, (codes, scales)) in values.chunks_exact(self.block_size).zip(outputs) {
                *scales = vectorize!(launch, L => quantize_block::<L>(self.bits, values, codes));
            }
        })
    }
}

/// Tries a few scales, which put the weight of the largest magnitude near the lowest code, and takes the one with
/// the least squared error. A large weight counts more there, which kept a language model's predictions closer.
/// With 8 bits the search gains nothing.
#[inline(always)]
fn quantize_block<L: Level>(
    bits: usize,
    values: &[Lanes<f32>],
    codes: &mut [Lanes<u32>],
) -> Lanes<bf16> {
    let (top, mut extreme) = (middle(bits) as f32, splat::<L>(0.0));
    for row in values {
        // By their bits, NaN is the largest.
        let row = load::<L>(row);
        extreme = row
            .abs()
            .bitcast::<i32x16<L>>()
            .simd_gt(extreme.abs().bitcast::<i32x16<L>>())
            .select(row, extreme);
    }
    // In units of the extreme, no square leaves the range.
    let (units, mut best, mut best_gain) =
        (inverse(extreme), splat::<L>(1.0 / (1.0 - top)), splat::<L>(0.0));
    for trial in 0..if bits == 4 { 9 } else { 0 } {
        let (reach, mut products, mut squares) =
            (1.0 - top - 0.25 * trial as f32, splat::<L>(0.0), splat::<L>(0.0));
        for row in values {
            let row = load::<L>(row) * units;
            let steps: f32x16<L> = steps_of(row * reach, top).to_float();
            let weighted = steps * (row.abs() + 0.25);
            (products, squares) = (products + row * weighted, squares + steps * weighted);
        }
        let (scale, gain) = (products / squares, products * products / squares);
        let is_better = gain.simd_gt(best_gain);
        (best, best_gain) = (is_better.select(scale, best), is_better.select(gain, best_gain));
    }

    let best = (best * extreme).to_array();
    let scales = lanes(|at| bf16::from_f32(best[at]));
    let (factors, per_word) = (inverse(load::<L>(&lanes(|at| scales[at].to_f32()))), 32 / bits);
    for word in 0..codes.len() {
        let mut words = i32x16::splat(L::proof(), 0);
        for place in 0..per_word {
            let steps = steps_of(load::<L>(&values[word * per_word + place]) * factors, top);
            words |= ((steps + middle(bits)) & (2 * middle(bits) - 1)) << (place * bits) as u32;
        }
        codes[word] = words.bitcast::<u32x16<L>>().to_array();
    }
    scales
}

/// The nearest integers from `−top` to `top − 1`.
#[inline(always)]
fn steps_of<L: Level>(values: f32x16<L>, top: f32) -> i32x16<L> {
    nearest(values.max(splat(-top)).min(splat(top - 1.0)))
}

/// It is 0 where it would be out of range.
#[inline(always)]
fn inverse<L: Level>(values: f32x16<L>) -> f32x16<L> {
    values.abs().simd_ge(splat(f32::MIN_POSITIVE)).select(splat::<L>(1.0) / values, splat(0.0))
}

//! Products of 8-bit integers, summed exactly in `i32`.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};
use nd4rs_array::{DType, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::activations::{Activations, ByteRows, Source, Tiles, tiles};
use super::grid::{self, Grid, TALLEST, Task, vector};
use super::kernels::{self, ExactKernel, FULL_REACH, Form};
use super::{Lanes, PANEL, lanes, load, middle, packed_shape};
use crate::simd::{Level, prefetch, vectorize};
use crate::{PostOps, Result};

/// With fewer rows, looking for a panel's largest weight takes longer than it saves.
const ROWS_WORTH_A_SCAN: usize = 8;

/// `((x − x_zero)·(w − w_zero) + bias)·scale`. A sum that does not fit `i32` wraps.
///
/// Each optional operand is one value, or a vector: `x_zero` along the rows, and the others along the columns.
#[derive(Clone, Copy, Debug)]
pub struct IntegerProduct<'a> {
    /// A contiguous matrix of `i8` or `u8`.
    pub x: &'a View<'a>,
    /// From [`pack_bytes`](super::pack_bytes).
    pub codes: &'a View<'a>,
    #[allow(missing_docs)]
    pub x_zero: Option<&'a View<'a>>,
    /// In the type that the weights had. With none, they had `i8`.
    pub w_zero: Option<&'a View<'a>>,
    /// Only for results in `f32`, and not in `i32`.
    pub scale: Option<&'a View<'a>>,
    /// A float one is added after the scale.
    pub bias: Option<&'a View<'a>>,
}

impl IntegerProduct<'_> {
    /// Writes the contiguous matrix `z`.
    pub fn run(self, launch: &LaunchContext, post_ops: PostOps, z: &mut ViewMut) -> Result {
        let (lengths @ [m, k, n], kernel) =
            (grid::lengths(self.x, z)?, kernels::select(launch).exact);
        self.x.spec().require_type("x", TypeSet::of(&[DType::I8, DType::U8]))?;
        z.spec().require_type("z", if self.scale.is_some() { DType::F32 } else { DType::I32 })?;
        let shape @ [_, words, _] = packed_shape([k, n]);
        self.codes.spec().require_shape("w", &shape)?;

        let (tiling, flip) = (kernel.tiling(), if self.x.dtype() == DType::U8 { 0x80 } else { 0 });
        let is_centered = matches!(tiling.form, Form::Centered(_));
        let mut x_zeros = vector(launch, self.x_zero, m, 0_i32)?;
        let (mut centers, mut row_sums) =
            (launch.scratch(DType::I8, [m])?, launch.scratch(DType::I32, [m])?);
        let x_zeros = &mut x_zeros.view_mut().into_slice::<i32>()?[..m];
        let (centers, row_sums) =
            (centers.view_mut().into_slice::<i8>()?, row_sums.view_mut().into_slice()?);
        // What arranging takes off the values is taken off their zero points.
        for (zero, center) in x_zeros.iter_mut().zip(&mut *centers) {
            let signed = zero.wrapping_sub(flip.into());
            *center = if is_centered { signed as i8 } else { 0 };
            *zero = signed.wrapping_sub((*center).into());
        }
        let rows = ByteRows { values: self.x.as_bytes()?, flip, k, centers };
        let x = Activations::new(launch, tiling, Source::Bytes(rows), [m, k])?;
        x.row_sums(row_sums);
        let ones = x_zeros
            .iter()
            .any(|&zero| zero != 0)
            .then(|| row_of_ones(launch, kernel, k))
            .transpose()?;

        let [whole_bias, float_bias] = [false, true]
            .map(|is_float| self.bias.filter(|bias| bias.dtype().is_float() == is_float));
        let integers =
            [vector(launch, self.w_zero, n, 0_i32)?, vector(launch, whole_bias, n, 0_i32)?];
        let floats = [vector(launch, self.scale, n, 1_f32)?, vector(launch, float_bias, n, 0_f32)?];
        let is_signed = self.w_zero.is_none_or(|zero| zero.dtype() != DType::U8);
        let product = Product {
            launch,
            kernel,
            k,
            heights: x.heights,
            x: x.tiles(),
            row_sums,
            x_zeros,
            ones: ones.as_ref().map(|ones| ones.tiles().words(&(0..1))),
            codes: self.codes.as_slice()?.as_chunks().0,
            words,
            w_shift: middle(8) * (i32::from(is_signed) - i32::from(is_centered)),
            w_zeros: integers[0].view().as_slice()?.as_chunks().0,
            whole_bias: integers[1].view().as_slice()?.as_chunks().0,
            scales: floats[0].view().as_slice()?.as_chunks().0,
            float_bias: floats[1].view().as_slice()?.as_chunks().0,
            is_scaled: self.scale.is_some(),
        };
        Grid::new(launch, lengths, x.heights[0], x.row_bytes()).run(launch, z, post_ops, &|task| {
            let mut sums = Aligned([[0; PANEL]; TALLEST]);
            task.panels.clone().for_each(|panel| product.multiply(task, panel, &mut sums.0));
        })
    }
}

/// Its product is the sum of each column.
fn row_of_ones(launch: &LaunchContext, kernel: &dyn ExactKernel, k: usize) -> Result<Activations> {
    let ones = vector(launch, None, k, 1_u8)?;
    let row = ByteRows { values: ones.view().as_bytes()?, flip: 0, k, centers: &[0] };
    Activations::new(launch, kernel.tiling(), Source::Bytes(row), [1, k])
}

/// The operands as the tasks take them.
struct Product<'a> {
    launch: &'a LaunchContext,
    kernel: &'a dyn ExactKernel,
    k: usize,
    heights: &'static [usize],
    x: Tiles<'a>,
    row_sums: &'a [i32],
    x_zeros: &'a [i32],
    /// Only where some of the `x_zeros` are not 0.
    ones: Option<&'a [u32]>,
    codes: &'a [Lanes<u32>],
    /// Those of a panel.
    words: usize,
    /// What packing has added to the weights, less what the kernel takes off.
    w_shift: i32,
    w_zeros: &'a [Lanes<i32>],
    whole_bias: &'a [Lanes<i32>],
    scales: &'a [Lanes<f32>],
    float_bias: &'a [Lanes<f32>],
    is_scaled: bool,
}

impl Product<'_> {
    /// Writes the task's rows of one panel.
    fn multiply(&self, task: &Task, panel: usize, sums: &mut [Lanes<i32>; TALLEST]) {
        let (&Product { kernel, words, heights, .. }, all) = (self, &task.rows);
        let codes = &self.codes[panel * words..][..words];
        let reach = if all.len() < ROWS_WORTH_A_SCAN { FULL_REACH } else { kernel.reach(codes) };
        if let Some(ones) = self.ones {
            kernel.sum(ones, codes, reach, &mut sums[..1]);
        }
        let columns = self.columns(panel, &sums[0]);
        // Whole tiles, whose sums share one call of the epilogue.
        let (batch, lines_per_row) = (TALLEST / heights[0] * heights[0], words.div_ceil(all.len()));
        for first in all.clone().step_by(batch) {
            let rows = first..all.end.min(first + batch);
            for tile in tiles(heights, rows.clone()) {
                // The next panel arrives while this one is multiplied.
                let [start, end] =
                    [tile.start, tile.end].map(|row| (row - all.start) * lines_per_row);
                (start..end.min(words))
                    .for_each(|line| prefetch(codes.as_ptr().wrapping_add(words + line)));
                let out = &mut sums[tile.start - first..tile.end - first];
                kernel.sum(self.x.words(&tile), codes, reach, out);
            }
            let (row_sums, x_zeros) = (&self.row_sums[rows.clone()], &self.x_zeros[rows.clone()]);
            let sums = &mut sums[..rows.len()];
            vectorize!(self.launch, L => {
                columns.finish::<L>(sums, row_sums, x_zeros);
                task.write(first, panel, sums);
            });
        }
    }

    /// `sums` are those of the panel's codes. With no zero point of `x` to multiply them, any will do.
    fn columns(&self, panel: usize, sums: &Lanes<i32>) -> Columns<'_> {
        let w_zeros = lanes(|column| self.w_zeros[panel][column].wrapping_add(self.w_shift));
        Columns {
            w_zeros,
            sums: lanes(|column| {
                sums[column].wrapping_sub(w_zeros[column].wrapping_mul(self.k as i32))
            }),
            whole_bias: &self.whole_bias[panel],
            scales: &self.scales[panel],
            float_bias: &self.float_bias[panel],
            is_scaled: self.is_scaled,
        }
    }
}

/// The epilogue of one panel.
struct Columns<'a> {
    w_zeros: Lanes<i32>,
    /// Of the weights less their zero points.
    sums: Lanes<i32>,
    whole_bias: &'a Lanes<i32>,
    scales: &'a Lanes<f32>,
    float_bias: &'a Lanes<f32>,
    is_scaled: bool,
}

impl Columns<'_> {
    /// Takes what the zero points have added out of the `sums`, each step of which may wrap. Where they are scaled,
    /// it leaves the bits of floats.
    #[inline(always)]
    fn finish<L: Level>(&self, sums: &mut [Lanes<i32>], row_sums: &[i32], x_zeros: &[i32]) {
        let (simd, scales, float_bias) =
            (L::proof(), load::<L>(self.scales), load::<L>(self.float_bias));
        let (w_zeros, column_sums) =
            (i32x16::load_array(simd, self.w_zeros), i32x16::load_array(simd, self.sums));
        let (row_sums, x_zeros) = (&row_sums[..sums.len()], &x_zeros[..sums.len()]);
        let whole_bias = i32x16::load_array_ref(simd, self.whole_bias);
        for row in 0..sums.len() {
            let excess = w_zeros * row_sums[row] + column_sums * x_zeros[row];
            let exact = i32x16::load_array_ref(simd, &sums[row]) - excess + whole_bias;
            let scaled = exact.to_float::<f32x16<L>>() * scales + float_bias;
            if self.is_scaled { scaled.bitcast() } else { exact }.store_array(&mut sums[row]);
        }
    }
}

/// Tile registers move whole cache lines.
#[repr(align(64))]
struct Aligned([Lanes<i32>; TALLEST]);

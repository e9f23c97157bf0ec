//! Products of 8-bit integers, summed exactly in `i32`.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x64, u32x16};
use nd4rs_array::{DType, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::activations::{Activations, Source, tiles};
use super::grid::{self, Grid, TALLEST, vector};
use super::kernels::{self, ExactKernel, NARROW_BASES};
use super::{Lanes, PANEL, SPAN, lanes, load, middle, packed_shape};
use crate::simd::{Level, prefetch, vectorize};
use crate::{PostOps, Result};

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
        let (lengths @ [m, k, n], kernels) = (grid::lengths(self.x, z)?, kernels::select(launch));
        self.x.spec().require_type("x", TypeSet::of(&[DType::I8, DType::U8]))?;
        z.spec().require_type("z", if self.scale.is_some() { DType::F32 } else { DType::I32 })?;
        self.codes.spec().require_shape("w", &packed_shape([k, n]))?;
        let codes = self.codes.as_slice::<u32>()?.as_chunks::<PANEL>().0;

        let flip = if self.x.dtype() == DType::U8 { 0x80 } else { 0 };
        let (source, is_signed) = (
            Source::Bytes { values: self.x.as_bytes()?, flip },
            self.w_zero.is_none_or(|zero| zero.dtype() != DType::U8),
        );
        let x = Arranged::new(launch, kernels.exact, source, [m, k], 0)?;
        let base = NARROW_BASES[usize::from(is_signed)];
        let narrow =
            kernels.narrow.filter(|_| is_narrow(launch, &codes[..codes.len().min(SPAN)], base));
        let narrow = narrow
            .map(|both| Arranged::new(launch, both[usize::from(is_signed)], source, [m, k], base))
            .transpose()?;
        let [whole_bias, float_bias] = [false, true]
            .map(|is_float| self.bias.filter(|bias| bias.dtype().is_float() == is_float));
        let mut integers = [
            vector(launch, self.x_zero, m, 0_i32)?,
            vector(launch, self.w_zero, n, 0_i32)?,
            vector(launch, whole_bias, n, 0_i32)?,
        ];
        // What arranging and packing have added to the values is added to their zero points.
        integers[0]
            .view_mut()
            .as_slice_mut::<i32>()?
            .iter_mut()
            .for_each(|zero| *zero = zero.wrapping_sub(flip.into()));
        let floats = [vector(launch, self.scale, n, 1_f32)?, vector(launch, float_bias, n, 0_f32)?];
        let [x_zeros, w_zeros, whole_bias] =
            integers.each_ref().map(|vector| vector.view().as_slice::<i32>().unwrap_or_default());
        let [scales, float_bias] =
            floats.each_ref().map(|vector| vector.view().as_slice::<f32>().unwrap_or_default());

        let w_shift = if is_signed { middle(8) } else { 0 };
        let (words, is_scaled) = (x.rows.words_of_codes(8), self.scale.is_some());

        let mut row_sums = launch.scratch(DType::I32, [m])?;
        let row_sums = row_sums.view_mut().into_slice::<i32>()?;
        let arranged = x.rows.tiles();
        for tile in tiles(x.rows.heights, 0..m) {
            for (at, sum) in row_sums[tile.clone()].iter_mut().enumerate() {
                let chunks = arranged.chunks(&tile).iter().skip(at).step_by(tile.len());
                *sum =
                    chunks.fold(0, |sum: i32, chunk| sum.wrapping_add(chunk.offset / -middle(8)));
            }
        }
        let row_sums = &*row_sums;

        let forms = [Some(&x), narrow.as_ref()]
            .map(|x| x.map(|x| (x, x.rows.tiles(), x.ones.tiles().words(&(0..1)))));
        Grid::new(launch, lengths, x.rows.heights[0], x.rows.row_bytes()).run(launch, z, post_ops, &|task| {
            let mut sums = Aligned([[0; PANEL]; TALLEST]);
            for panel in task.panels.clone() {
                let (codes, first) = (&codes[panel * words..][..words], panel * PANEL);
                let Some((x, arranged, ones)) = forms[1].filter(|_| is_narrow(launch, codes, base)).or(forms[0]) else { return };

                x.kernel.sum(ones, codes, &mut sums.0[..1]);
                let w_zeros = lanes(|column| w_zeros[first + column].wrapping_add(w_shift - i32::from(x.base)));
                let columns = Columns {
                    w_zeros,
                    sums: lanes(|column| sums.0[0][column].wrapping_sub(w_zeros[column].wrapping_mul(k as i32))),
                    whole_bias: &whole_bias.as_chunks().0[panel],
                    scales: &scales.as_chunks().0[panel],
                    float_bias: &float_bias.as_chunks().0[panel],
 is_scaled,
                };
                let ahead = words.div_ceil(task.rows.len());
// Whole tiles, whose sums share one call of the epilogue.
                let batch = TALLEST / x.rows.heights[0] * x.rows.heights[0];

                for first_row in task.rows.clone().step_by(batch) {
                    let rows = first_row..task.rows.end.min(first_row + batch);
                    for tile in tiles(x.rows.heights, rows.clone()) {
                        // The next panel arrives while this one is multiplied.
                        let lines = (tile.start - task.rows.start) * ahead..words.min((tile.end - task.rows.start) * ahead);
                        lines.for_each(|line| prefetch(codes.as_ptr().wrapping_add(words + line)));
                        x.kernel.sum(arranged.words(&tile), codes, &mut sums.0[tile.start - first_row..tile.end - first_row]);
                    }
                    let (row_sums, x_zeros) = (&row_sums[rows.clone()], &x_zeros[rows.clone()]);
                    vectorize!(launch, L => columns.finish::<L>(&mut sums.0[..rows.len()], row_sums, x_zeros));
                    task.write(first_row, panel, &sums.0[..rows.len()]);
                }
            }
        })
    }
}

/// The activations as one kernel takes them.
struct Arranged {
    kernel: &'static dyn ExactKernel,
    /// What that takes off each code.
    base: u8,
    rows: Activations,
    /// A row whose product is the sum of each column.
    ones: Activations,
}

impl Arranged {
    fn new(
        launch: &LaunchContext,
        kernel: &'static dyn ExactKernel,
        source: Source,
        [m, k]: [usize; 2],
        base: u8,
    ) -> Result<Self> {
        let mut ones = launch.scratch(DType::U8, [k])?;
        ones.view_mut().as_slice_mut()?.fill(1_u8);
        let ones = Source::Bytes { values: ones.view().as_bytes()?, flip: 0 };
        let ones = Activations::new(launch, kernel.tiling(), ones, [1, k])?;
        Ok(Arranged {
            kernel,
            base,
            rows: Activations::new(launch, kernel.tiling(), source, [m, k])?,
            ones,
        })
    }
}

/// Whether each code is from `base` to 128 above it.
fn is_narrow(launch: &LaunchContext, codes: &[Lanes<u32>], base: u8) -> bool {
    vectorize!(launch, L => {
        let mut largest = u8x64::splat(L::proof(), 0);
        for words in codes {
            largest = largest.max(u32x16::load_array_ref(L::proof(), words).bitcast::<u8x64<L>>() - base);
        }
        largest.reduce_max() <= 128
    })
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

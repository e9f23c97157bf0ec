//! Weights with a scale for each block of `k`, and their product with activations that are quantised likewise.

use nd4rs_array::{ArrayError, DType, SpecRef, TypeSet, View, ViewMut, bf16};
use nd4rs_execution::LaunchContext;

use super::activations::{Activations, Chunk, Source, tiles};
use super::grid::{self, Grid, vector};
use super::{CHUNK, Lanes, PANEL, floats, kernels, lanes, middle};
use crate::{PostOps, Result};

/// How weights are quantised.
#[derive(Clone, Copy, Debug)]
pub struct BlockFormat {
    /// Of a code: 4 or 8.
    pub bits: usize,
    /// The codes of a column that share a scale: a multiple of 8.
    pub block_size: usize,
}

impl BlockFormat {
    /// The shapes of the codes and of the scales, for so many inputs and outputs.
    pub fn shapes(self, [k, n]: [usize; 2]) -> Result<[[usize; 3]; 2]> {
        let BlockFormat { bits, block_size } = self;
        if ![4, 8].contains(&bits) || block_size == 0 || !block_size.is_multiple_of(8) {
            return Err(ArrayError::Value(format!(
                "bits must be 4 or 8, and block_size a positive multiple of 8, but they are {bits} and {block_size}"
            )));
        }
        let (panels, blocks) = (n.div_ceil(PANEL), k.div_ceil(block_size));
        Ok([[panels, blocks.saturating_mul(self.words()), PANEL], [panels, blocks, PANEL]])
    }

    /// Checks the operands of [`BlockWeights`].
    pub fn check(
        self,
        lengths: [usize; 2],
        codes: SpecRef,
        scales: SpecRef,
        zero_points: Option<SpecRef>,
    ) -> Result {
        let shapes = self.shapes(lengths)?;
        codes.require_shape("codes", &shapes[0])?;
        scales.require_shape("scales", &shapes[1])?;
        zero_points
            .map_or(Ok(()), |zero_points| zero_points.require_shape("zero_points", &shapes[1]))
    }

    /// The words of a block.
    #[inline]
    pub(super) fn words(self) -> usize {
        self.block_size / (32 / self.bits)
    }
}

/// A weight is `(code − zero_point)·scale`. All three arrays are contiguous.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct BlockWeights<'a> {
    pub format: BlockFormat,
    pub codes: &'a View<'a>,
    /// In `f32` or `bf16`.
    pub scales: &'a View<'a>,
    /// In `u8`. With none, each is the middle code.
    pub zero_points: Option<&'a View<'a>>,
}

/// The weights of one panel, or of all.
#[derive(Clone, Copy)]
pub(super) struct Panel<'a> {
    pub(super) format: BlockFormat,
    pub(super) codes: &'a [Lanes<u32>],
    pub(super) scales: Scales<'a>,
    /// Empty if there are none.
    pub(super) zero_points: &'a [Lanes<u8>],
    pub(super) blocks: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Scales<'a> {
    Single(&'a [Lanes<f32>]),
    Half(&'a [Lanes<bf16>]),
}

impl Scales<'_> {
    #[inline(always)]
    pub(super) fn of(self, block: usize) -> Lanes<f32> {
        match self {
            Scales::Single(scales) => scales[block],
            Scales::Half(scales) => {
                let halves = &scales[block];
                lanes(
                    #[inline(always)]
                    |column| f32::from_bits(u32::from(halves[column].to_bits()) << 16),
                )
            }
        }
    }
}

impl<'a> Panel<'a> {
    /// One of all the panels.
    #[inline]
    pub(super) fn at(self, panel: usize) -> Panel<'a> {
        let (first, words) = (panel * self.blocks, self.format.words());
        let scales = match self.scales {
            Scales::Single(scales) => Scales::Single(&scales[first..]),
            Scales::Half(scales) => Scales::Half(&scales[first..]),
        };
        let zero_points = self.zero_points.get(first..first + self.blocks).unwrap_or_default();
        Panel {
            codes: &self.codes[first * words..][..self.blocks * words],
            scales,
            zero_points,
            ..self
        }
    }

    /// How far the middle code is above the zero points of a block.
    #[inline(always)]
    pub(super) fn middle_code(&self, block: usize) -> Option<Lanes<f32>> {
        let (zero_points, middle) = (self.zero_points.get(block)?, middle(self.format.bits));
        Some(lanes(
            #[inline(always)]
            |column| (middle - i32::from(zero_points[column])) as f32,
        ))
    }

    /// Adds what the zero points change, which the kernels leave out.
    fn add_zero_points(&self, chunks: &[Chunk], totals: &mut [Lanes<f32>]) {
        for (index, chunks) in chunks.chunks_exact(totals.len()).enumerate() {
            let block = index * CHUNK / self.format.block_size;
            let Some(shifts) = self.middle_code(block) else { return };
            let scales = self.scales.of(block);
            let weights =
                lanes(|column| shifts[column] * scales[column] / -middle(self.format.bits) as f32);
            for (totals, chunk) in totals.iter_mut().zip(chunks) {
                *totals = lanes(|column| {
                    totals[column] + chunk.offset as f32 * chunk.scale * weights[column]
                });
            }
        }
    }
}

impl BlockWeights<'_> {
    pub(super) fn panels(&self, lengths: [usize; 2]) -> Result<Panel<'_>> {
        let &BlockWeights { format, codes, scales, zero_points } = self;
        format.check(lengths, codes.spec(), scales.spec(), zero_points.map(View::spec))?;
        scales.spec().require_type("scales", TypeSet::of(&[DType::F32, DType::BF16]))?;
        Ok(Panel {
            format,
            codes: codes.as_slice()?.as_chunks().0,
            blocks: scales.shape()[1],
            scales: match scales.dtype() {
                DType::F32 => Scales::Single(scales.as_slice()?.as_chunks().0),
                _ => Scales::Half(scales.as_slice()?.as_chunks().0),
            },
            zero_points: zero_points.map_or(Ok(&[][..]), View::as_slice)?.as_chunks().0,
        })
    }

    /// `z = post_ops(x·self + bias)`, for contiguous matrices of `f32`. With `quantizes_x`, each 32 values of `x`
    /// are rounded to 8 bits, if the blocks are multiples of that.
    pub fn multiply(
        &self,
        launch: &LaunchContext,
        x: &View,
        quantizes_x: bool,
        bias: Option<&View>,
        post_ops: PostOps,
        z: &mut ViewMut,
    ) -> Result {
        let lengths @ [m, k, n] = grid::lengths(x, z)?;
        z.spec().require_type("z", DType::F32)?;
        let (all, bias) = (self.panels([k, n])?, vector(launch, bias, n, 0_f32)?);
        let bias = bias.view().as_slice::<f32>()?.as_chunks::<PANEL>().0;
        if !quantizes_x || !self.format.block_size.is_multiple_of(CHUNK) {
            return floats::multiply(launch, lengths, x, all, bias, post_ops, z);
        }
        let (kernel, source) = (
            kernels::select(launch).blocks,
            Source::Floats { values: x.as_slice()?, bits: self.format.bits },
        );
        let x = Activations::new(launch, kernel.tiling(), source, [m, k])?;
        let arranged = x.tiles();
        Grid::new(launch, lengths, x.heights[0], x.row_bytes()).run(launch, z, post_ops, &|task| {
            let mut totals = [[0.0; PANEL]; kernels::TALLEST_FOR_BLOCKS];
            for index in task.panels.clone() {
                let panel = all.at(index);
                for tile in tiles(x.heights, task.rows.clone()) {
                    let (words, chunks, totals) =
                        (arranged.words(&tile), arranged.chunks(&tile), &mut totals[..tile.len()]);
                    totals.fill(bias[index]);
                    kernel.add_blocks(words, chunks, &panel, totals);
                    if !panel.zero_points.is_empty() {
                        panel.add_zero_points(chunks, totals);
                    }
                    task.write(tile.start, index, totals);
                }
            }
        })
    }
}

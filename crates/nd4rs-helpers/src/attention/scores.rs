//! From a block of queries to their weights: the scores, the masks and the softmax.

use std::ops::Range;

use nd4rs_array::{DType, InOut, Shape, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::lifted_exp;
use nd4rs_loops::{Fold, Lanes, Matmul, Operand, Passes, Program, formula, work_type, zip_many};

use super::blocks::{Arena, Heads, Tiling};
use super::masks::{Causal, Mask, MaskedFactor};
use super::operands::{Qkv, Sizes, heads_of, transposed};
use crate::Result;
use crate::exponentials::below;

/// Checked operands, shaped `[.., sequence, features]`.
pub(super) struct Problem<'a> {
    pub(super) sizes: Sizes,
    pub(super) q: View<'a>,
    pub(super) k: View<'a>,
    pub(super) v: View<'a>,
    mask: Option<Mask<'a>>,
    pub(super) scale: f64,
    pub(super) causal: Option<Causal>,
    /// The type that is computed in. A mask has no say in it.
    pub(super) dtype: DType,
}

/// The attention weights of a block of queries, in a group of heads.
pub(super) struct BlockWeights<'a> {
    /// The queries times the scale.
    pub(super) queries: ViewMut<'a>,
    /// The number of keys that any of them may see. They are the first.
    pub(super) keys: usize,
    /// `[.., queries, keys]`.
    pub(super) weights: ViewMut<'a>,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        sizes: Sizes,
        Qkv { q, k, v }: Qkv<View<'a>>,
        mask: Option<Mask<'a>>,
        scale: Option<f64>,
        causal: Option<Causal>,
    ) -> Self {
        let scale = scale.unwrap_or_else(|| (sizes.features.max(1) as f64).sqrt().recip());
        let dtype = work_type([q.dtype(), k.dtype(), v.dtype()]);
        Problem { sizes, q, k, v, mask, scale, causal, dtype }
    }

    pub(super) fn tiling(&self) -> Tiling<'_> {
        let is_shared = |operand: &View| heads_of(operand.shape()) == 1;
        let shares_keys = is_shared(&self.k) && is_shared(&self.v);
        let sharing = self.sizes.batch.last().filter(|_| shares_keys).map_or(1, |&heads| heads);
        Tiling::new(&self.sizes, self.dtype, self.causal.is_some(), sharing)
    }

    /// The same, computed in `f64` if any of `others` is that.
    pub(super) fn widened_for(self, others: impl IntoIterator<Item = DType>) -> Self {
        Problem { dtype: work_type(others.into_iter().chain([self.dtype])), ..self }
    }

    /// That `side` of a product, if any key can be hidden.
    pub(super) fn masked_factor(&self, side: MaskedFactor) -> MaskedFactor {
        if self.causal.is_some() || self.mask.is_some() { side } else { MaskedFactor::Neither }
    }

    /// Takes `[1, keys]`, `[rows, features]` and `[rows, keys]` from the arena.
    pub(super) fn block_weights<'r>(
        &self,
        launch: &LaunchContext,
        heads: &Heads,
        rows: Range<usize>,
        arena: &mut Arena<'r>,
    ) -> Result<BlockWeights<'r>> {
        let (Sizes { keys, features, .. }, scale) = (&self.sizes, self.scale);
        let keys = self.causal.map_or(*keys, |causal| causal.keys_of_block(rows.end, *keys));
        let mask = self.mask.as_ref();
        let mask =
            mask.map(|mask| mask.part(launch, heads, (rows.clone(), keys), arena)).transpose()?;
        let keys = mask.as_ref().map_or(keys, |(_, span)| span.end);

        let mut queries = arena.take(heads, [rows.len(), *features])?;
        let q = heads.of(&self.q, [rows.clone(), 0..*features])?;
        zip_many(launch, [InOut::new(&q, &mut queries)], [], formula!([scale], |q| q * scale))?;

        let mut scores = arena.take(heads, [rows.len(), keys])?;
        let k = transposed(&heads.of(&self.k, [0..keys, 0..*features])?)?;
        Matmul::new(launch, &queries.view(), &k, &mut scores)?.run();
        if let Some((mask, span)) = mask {
            let last = scores.rank() - 1;
            mask.apply(launch, &mut scores.view_mut().slice(last, span)?)?;
        }
        if let Some(causal) = self.causal {
            causal.hide_later_keys(&mut scores, rows)?;
        }

        let mut lanes = rows_of(launch, scores.shape())?;
        let operand = lanes.output(&mut scores)?;
        lanes.run_fused([operand], MaskedSoftmax);
        Ok(BlockWeights { queries, keys, weights: scores })
    }
}

/// Lanes along the last axis.
pub(super) fn rows_of<'a>(launch: &'a LaunchContext, shape: &[usize]) -> Result<Lanes<'a>> {
    let per_row: Shape = shape[..shape.len() - 1].iter().copied().chain([1]).collect();
    Lanes::new(launch, shape, &per_row)
}

/// The softmax in place, with zeros for a lane that is all `−∞`.
#[derive(Clone, Copy)]
struct MaskedSoftmax;

impl Program<1> for MaskedSoftmax {
    #[inline(always)]
    fn run(self, lanes: &mut impl Passes, [x]: [Operand; 1]) {
        let peak = lanes.fold(Fold::Max, x);
        lanes.map(x, [x, peak], formula!(|x, peak| lifted_exp(below(x, peak))));
        let sum = lanes.fold(Fold::Sum, x);
        let scale = lanes.derive(
            [peak, sum],
            formula!(|peak, sum| peak.eq(f64::NEG_INFINITY).select(0.0, V::from(1.0) / sum)),
        );
        lanes.map(x, [x, scale], formula!(|weight, scale| weight * scale));
    }
}

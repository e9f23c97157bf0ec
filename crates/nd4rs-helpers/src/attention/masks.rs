//! What a mask does to the scores, and which keys it need not be applied to.

use std::ops::Range;

use nd4rs_array::{DType, Element, InOut, MAX_RANK, Shape, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Matmul, copy, formula, reduce, zip_many};

use super::blocks::{Arena, Heads, VECTOR};
use crate::Result;
use crate::exponentials::weighed;
use crate::totals::is_finite;
use crate::views::with_axis;

const PENALTY: f64 = 1e9;

/// What a mask's values mean.
#[derive(Clone, Copy)]
pub(super) enum Masking {
    /// A key takes part unless its value is 0.
    Select,
    /// They are added to the scores.
    Add,
    /// libnd4j's: `(mask − 1)·10⁹` is added to the scores.
    Penalize,
}

/// A mask that broadcasts to `[.., queries, keys]`.
pub(super) struct Mask<'a> {
    pub(super) values: View<'a>,
    pub(super) masking: Masking,
}

impl Mask<'_> {
    /// The part for a block of queries, and the keys that it spans. It leaves those before them as
    /// they are, and hides those after them, so padding costs nothing.
    ///
    /// It may take `[1, keys]` from the arena.
    pub(super) fn part<'a, 'r: 'a>(
        &'a self,
        launch: &LaunchContext,
        heads: &Heads,
        (rows, keys): (Range<usize>, usize),
        arena: &mut Arena<'r>,
    ) -> Result<(Mask<'a>, Range<usize>)> {
        let Mask { values, masking } = self;
        let values = heads.of(values, [rows, 0..keys])?;
        if values.shape().iter().nth_back(1).is_some_and(|&rows| rows > 1) {
            return Ok((Mask { values, masking: *masking }, 0..keys));
        }
        let mut row = arena.take(heads, [1, keys])?;
        copy(launch, &values, &mut row)?;
        let (values, span) = match row.dtype() {
            DType::F64 => masking.narrowed::<f64>(row, keys)?,
            _ => masking.narrowed::<f32>(row, keys)?,
        };
        Ok((Mask { values, masking: *masking }, span))
    }

    pub(super) fn apply(&self, launch: &LaunchContext, scores: &mut ViewMut) -> Result {
        let (scores, mask) = ([InOut::in_place(scores)], [&self.values]);
        match self.masking {
            Masking::Select => {
                let select = formula!(|score, mask| mask.eq(0.0).select(f64::NEG_INFINITY, score));
                zip_many(launch, scores, mask, select)
            }
            Masking::Add => {
                let add =
                    formula!(|score, mask| mask.eq(f64::NEG_INFINITY).select(mask, score + mask));
                zip_many(launch, scores, mask, add)
            }
            Masking::Penalize => {
                let penalize = formula!(|score, mask| {
                    let would_outweigh = mask.eq(0.0) & !score.abs().lt(PENALTY / 4.0);
                    would_outweigh.select(0.0, score) + (mask - 1.0) * PENALTY
                });
                zip_many(launch, scores, mask, penalize)
            }
        }
    }
}

impl Masking {
    /// The span of keys, in whole vectors, in which a row for each head matters, and its values.
    fn narrowed<T: Element + Into<f64>>(
        self,
        rows: ViewMut<'_>,
        keys: usize,
    ) -> Result<(View<'_>, Range<usize>)> {
        let shape = Shape::from(rows.shape());
        let rows: &[T] = rows.into_slice()?;
        let (mut start, mut end) = (keys, 1);
        for row in rows.chunks_exact(keys) {
            start = row[..start].iter().take_while(|&&value| self.keeps(value.into())).count();
            end = keys
                - row[end..].iter().rev().take_while(|&&value| self.hides(value.into())).count();
        }
        let end = end.next_multiple_of(VECTOR).min(keys);
        let span = if start < end { start / VECTOR * VECTOR..end } else { end..end };
        Ok((View::from_slice(rows, &shape)?.slice(shape.len() - 1, span.clone())?, span))
    }

    /// Whether this value leaves a score as it is.
    fn keeps(self, value: f64) -> bool {
        match self {
            Masking::Select => value != 0.0,
            Masking::Add => value == 0.0,
            Masking::Penalize => value == 1.0,
        }
    }

    /// Whether this value leaves a key no weight, whatever the scores.
    fn hides(self, value: f64) -> bool {
        match self {
            Masking::Select => value == 0.0,
            Masking::Add => value == f64::NEG_INFINITY,
            Masking::Penalize => false,
        }
    }
}

/// Query `i` sees only the keys up to `i + offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Causal {
    pub(super) offset: i64,
}

impl Causal {
    /// How many of the `keys` are seen by the queries before `end`.
    fn seen(self, end: usize, keys: usize) -> usize {
        (end as i128 + i128::from(self.offset)).clamp(0, keys as i128) as usize
    }

    /// The keys that a block of queries before `end` computes with: one, even if they see none.
    pub(super) fn keys_of_block(self, end: usize, keys: usize) -> usize {
        self.seen(end, keys).max(keys.min(1))
    }

    /// Hides from each of the queries `rows`, in each head, the keys that it does not see.
    pub(super) fn hide_later_keys(self, scores: &mut ViewMut, rows: Range<usize>) -> Result {
        let keys = scores.shape()[scores.rank() - 1];
        match scores.dtype() {
            DType::F64 => self.hide(scores.as_slice_mut()?, rows, keys, f64::NEG_INFINITY),
            _ => self.hide(scores.as_slice_mut()?, rows, keys, f32::NEG_INFINITY),
        }
        Ok(())
    }

    fn hide<T: Copy>(self, scores: &mut [T], rows: Range<usize>, keys: usize, hidden: T) {
        for (scores, query) in scores.chunks_exact_mut(keys).zip(rows.cycle()) {
            scores[self.seen(query + 1, keys)..].fill(hidden);
        }
    }
}

/// Which factor of a product holds the shares, which are 0 where a mask excludes a key.
#[derive(Clone, Copy)]
pub(super) enum MaskedFactor {
    Left,
    Right,
    /// Nothing is masked.
    Neither,
}

/// `c = scale·a·b`, in which a value that has no share takes no part, even if it is NaN or infinite.
pub(super) fn masked_product(
    launch: &LaunchContext,
    a: &View,
    b: &View,
    shares: MaskedFactor,
    scale: f64,
    c: &mut ViewMut,
) -> Result {
    Matmul::new(launch, a, b, c)?.scale(scale)?.run();
    if matches!(shares, MaskedFactor::Neither)
        || c.rank() == MAX_RANK
        || is_finite(launch, &c.view())?
    {
        return Ok(());
    }
    // As `[.., rows, depth, columns]`, it is a reduction.
    let spread = |shape: &[usize], from_end: usize| with_axis(shape, shape.len() - from_end, 1);
    let (a, b, shape) =
        (a.reshape(spread(a.shape(), 0))?, b.reshape(spread(b.shape(), 2))?, spread(c.shape(), 1));
    let [shares, values] = if let MaskedFactor::Left = shares { [a, b] } else { [b, a] };
    let values = values.broadcast(Shape::broadcast(values.shape(), &shape)?)?;
    let term = formula!([scale], |share, value| weighed(share, value) * scale);
    reduce(launch, Fold::Sum, [&shares, &values], &mut c.view_mut().reshape(shape)?, term)
}

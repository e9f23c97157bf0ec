//! How attention is split into tasks, and the memory that they work in.
//!
//! The tiling depends on the sizes alone, so the bits do not depend on the number of threads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use nd4rs_array::{DType, Shape, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Tasks, copy};

use super::operands::{Sizes, batch_of};
use crate::Result;

/// The scores of a block stay in the caches, as long as that leaves it [`MIN_ROWS`].
const SCORES_PER_BLOCK: usize = 1 << 19;
/// Each block packs the keys and values anew, which fewer queries would not repay.
const MIN_ROWS: usize = 96;
/// From here on that packing no longer shows.
const MAX_ROWS: usize = 384;
/// Small heads are taken together, to share the cost of starting: up to this many multiplications,
const MAX_PRODUCTS_PER_TASK: usize = 1 << 21;
/// and up to this many even if that leaves fewer than [`MIN_TASKS`] for the threads.
const MIN_PRODUCTS_PER_TASK: usize = 1 << 18;
const MIN_TASKS: usize = 4;
/// The multiplications that take as long as the softmax of one score.
const SOFTMAX_COST: usize = 32;
/// Those that take as long as one value of an element-wise op, by which threads are shared out.
const PRODUCTS_PER_VALUE: usize = 4;
const CACHE_LINE: usize = 64;
/// Products are fastest where their rows are a multiple of this long.
pub(super) const VECTOR: usize = 16;

/// Groups of neighbouring heads, and blocks of queries in each.
pub(super) struct Tiling<'a> {
    sizes: &'a Sizes,
    dtype: DType,
    /// The largest group, as a box in the leading axes.
    group: Shape,
    /// The most queries in a block.
    pub(super) rows: usize,
}

impl<'a> Tiling<'a> {
    /// There must be heads, queries and keys. Each `sharing` neighbours have the same keys and values.
    pub(super) fn new(sizes: &'a Sizes, dtype: DType, is_causal: bool, sharing: usize) -> Self {
        let fitting = (SCORES_PER_BLOCK / sizes.keys).clamp(MIN_ROWS, MAX_ROWS);
        // Shorter blocks skip more of what a causal mask hides.
        let max_rows = if is_causal { MIN_ROWS } else { fitting };
        let even_rows = sizes.queries.div_ceil(sizes.queries.div_ceil(max_rows));
        let rows = even_rows.next_multiple_of(VECTOR).min(sizes.queries);
        let per_head = products_per_head(sizes, rows);
        let total = per_head.saturating_mul(sizes.batch.iter().product());
        let mut heads =
            (total / MIN_TASKS).clamp(MIN_PRODUCTS_PER_TASK, MAX_PRODUCTS_PER_TASK) / per_head;
        // The queries of heads that share their keys become the rows of one product.
        heads = heads.max(sharing.min(MIN_ROWS / rows));
        let mut group = sizes.batch.clone();
        for len in group.iter_mut().rev() {
            (*len, heads) = (len.div_ceil(len.div_ceil(heads.max(1))), heads / *len);
        }
        Tiling { sizes, dtype, group, rows }
    }

    pub(super) fn groups(&self) -> usize {
        self.sizes.batch.iter().zip(&*self.group).map(|(len, &step)| len.div_ceil(step)).product()
    }

    pub(super) fn group(&self, mut index: usize) -> Heads {
        let (mut first, mut shape) = (self.sizes.batch.clone(), self.sizes.batch.clone());
        for ((first, len), &step) in first.iter_mut().zip(shape.iter_mut()).zip(&*self.group).rev()
        {
            let steps = len.div_ceil(step);
            *first = index % steps * step;
            (*len, index) = (step.min(*len - *first), index / steps);
        }
        Heads { first, shape }
    }

    pub(super) fn blocks(&self) -> usize {
        self.sizes.queries.div_ceil(self.rows)
    }

    pub(super) fn block(&self, index: usize) -> Range<usize> {
        index * self.rows..self.sizes.queries.min((index + 1) * self.rows)
    }

    /// Runs `count` tasks of `blocks` blocks each. A task's arena holds `matrices` for each head.
    /// A product that `sums_over_queries` packs their scores.
    pub(super) fn run(
        &self,
        launch: &LaunchContext,
        count: usize,
        blocks: usize,
        matrices: &[[usize; 2]],
        sums_over_queries: bool,
        body: &(dyn Fn(&LaunchContext, usize, Arena) -> Result + Sync),
    ) -> Result {
        let heads: usize = self.group.iter().product();
        let cost = (products_per_head(self.sizes, self.rows) / PRODUCTS_PER_VALUE)
            .saturating_mul(heads)
            .saturating_mul(blocks);

        let bytes = |&[rows, columns]: &[usize; 2]| {
            rows.saturating_mul(columns).saturating_mul(heads * self.dtype.size())
        };
        let lines = matrices
            .iter()
            .map(|matrix| bytes(matrix).div_ceil(CACHE_LINE))
            .fold(0, usize::saturating_add);
        // What the products pack is counted here, so that no limit stops a task halfway.
        let Sizes { keys, features, value_features, .. } = *self.sizes;
        let rows = if sums_over_queries { self.rows } else { 0 };
        let packed =
            bytes(&[keys, features.max(value_features).max(rows)]).min(launch.l2_cache_bytes());
        let tasks = Tasks::new(launch, count, cost)
            .within_limit(lines.saturating_mul(CACHE_LINE).saturating_add(packed));
        let mut scratch = launch.scratch(DType::U8, [tasks.workers(), lines, CACHE_LINE])?;
        let _packed = launch.charge(packed * tasks.workers())?;
        let within = launch.clone().with_memory_limit(usize::MAX);
        let within = if tasks.workers() > 1 { within.with_threads(1) } else { within };
        tasks.run::<(), u8>(&mut [], scratch.view_mut().into_slice()?, |task, _, bytes| {
            body(&within, task, Arena { bytes, dtype: self.dtype })
        })
    }
}

/// The time that a block of `rows` queries takes, in multiplications. For a few, reading the keys sets it.
fn products_per_head(&Sizes { keys, features, value_features, .. }: &Sizes, rows: usize) -> usize {
    let per_score = features.saturating_add(value_features).saturating_add(SOFTMAX_COST);
    per_score.saturating_mul(keys).saturating_mul(rows.max(4))
}

/// A box in the leading axes.
pub(super) struct Heads {
    first: Shape,
    shape: Shape,
}

impl Heads {
    /// That part of these heads' matrices. An axis in which `operand` is broadcast stays as it is.
    pub(super) fn of<'a>(&self, operand: &View<'a>, part: [Range<usize>; 2]) -> Result<View<'a>> {
        let mut slices = self.slices(operand.shape(), part);
        slices.try_fold(operand.clone(), |view, (axis, range)| view.slice(axis, range))
    }

    fn slices(
        &self,
        shape: &[usize],
        part: [Range<usize>; 2],
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        let leading = self.first.iter().zip(&*self.shape).map(|(&first, len)| first..first + len);
        let slices = (0..shape.len()).rev().zip(leading.chain(part).rev());
        slices.filter(|(axis, range)| shape[*axis] > range.len().max(1))
    }
}

/// A task's scratch memory, in the type that is computed in.
pub(super) struct Arena<'a> {
    bytes: &'a mut [u8],
    dtype: DType,
}

impl<'a> Arena<'a> {
    /// A matrix for each head, with unspecified values.
    pub(super) fn take(&mut self, heads: &Heads, matrix: [usize; 2]) -> Result<ViewMut<'a>> {
        let shape = batch_of(&heads.shape, matrix);
        let size = shape.iter().product::<usize>() * self.dtype.size();
        let (taken, rest) =
            std::mem::take(&mut self.bytes).split_at_mut(size.next_multiple_of(CACHE_LINE));
        self.bytes = rest;
        ViewMut::from_bytes(&mut taken[..size], self.dtype, shape)
    }

    /// What is left, for a shorter time.
    pub(super) fn rest(&mut self) -> Arena<'_> {
        Arena { bytes: self.bytes, dtype: self.dtype }
    }
}

/// An output of any strides that tasks share. Each holds it only while it copies a finished part.
pub(super) struct SharedOutput<'a>(Mutex<ViewMut<'a>>);

impl<'a> SharedOutput<'a> {
    pub(super) fn new(output: ViewMut<'a>) -> Self {
        SharedOutput(Mutex::new(output))
    }

    /// Writes the matrices `values` to these heads, from the row `first` on.
    pub(super) fn write(
        &self,
        launch: &LaunchContext,
        heads: &Heads,
        first: usize,
        values: &View,
    ) -> Result {
        let [rows, columns] = [2, 1].map(|place| values.shape()[values.rank() - place]);
        let mut output = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let shape = Shape::from(output.shape());
        let mut part = heads
            .slices(&shape, [first..first + rows, 0..columns])
            .try_fold(output.view_mut(), |view, (axis, range)| view.slice(axis, range))?;
        copy(launch, values, &mut part)
    }
}

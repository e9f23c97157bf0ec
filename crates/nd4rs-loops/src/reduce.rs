//! The reduction driver: a formula over broadcast inputs, folded along some of their axes.

use nd4rs_array::{DType, Element, RawView, Shape, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::elementwise::VALUES_PER_THREAD;
use crate::kernel::{Kernel, Vectorized, work_type};
use crate::parallel::{for_each_task, workers_for};
use crate::simd::Work;
use crate::strided::{Axes, Axis, Block, Extent, MAX_OPERANDS, TILE, Tile, evaluate};
use crate::{Formula, Result, copy};

/// How [`reduce`] combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fold {
    /// The sum, taken in nested blocks so that its error grows with the logarithm of the count.
    Sum,
    /// The largest value, or NaN if there is one. That of no values is −∞.
    Max,
}

impl Fold {
    fn identity(self) -> f64 {
        match self {
            Fold::Sum => 0.0,
            Fold::Max => f64::NEG_INFINITY,
        }
    }

    fn combine<T: Work>(self, totals: &mut [T], values: &[T]) {
        let pairs = totals.iter_mut().zip(values);
        match self {
            Fold::Sum => pairs.for_each(|(total, &value)| *total = *total + value),
            Fold::Max => pairs.for_each(|(total, &value)| {
                let is_nan = value.partial_cmp(&value).is_none();
                *total = if value > *total || is_nan { value } else { *total };
            }),
        }
    }
}

/// Folds `formula(inputs)` into `z`, a float array, with no temporary the size of the inputs.
///
/// The one to three inputs broadcast to a common shape. `z` must broadcast to that shape too: the
/// axes along which it would be repeated are the ones that are reduced.
pub fn reduce<const N: usize>(
    launch: &LaunchContext,
    fold: Fold,
    inputs: [&View; N],
    z: &mut ViewMut,
    formula: impl Formula<N>,
) -> Result {
    const { assert!(0 < N && N < MAX_OPERANDS, "a reduction takes one to three inputs") };
    let operands: [RawView; MAX_OPERANDS] =
        std::array::from_fn(
            |index| if index == 0 { z.raw() } else { inputs[index.min(N) - 1].raw() },
        );
    let shape = common_shape(&inputs, z)?;
    if shape.contains(&0) {
        return copy(launch, &View::from_slice(&[fold.identity()], [])?, z);
    }
    let operands = &operands[..=N];
    let formula = Vectorized(formula);
    Reduction::new(
        launch,
        fold,
        Kernel::vectorized(&formula, work_type(operands)),
        operands,
        &shape,
    )
    .run();
    Ok(())
}

fn common_shape(inputs: &[&View], z: &ViewMut) -> Result<Shape> {
    let shape = inputs
        .iter()
        .try_fold(Shape::from([]), |shape, input| Shape::broadcast(&shape, input.shape()))?;
    nd4rs_array::SpecRef::new(DType::U8, &shape).byte_size()?;
    z.spec().require_type("the output", TypeSet::FLOATS)?;
    z.spec().require_broadcasts_to("the output", &shape)?;
    Ok(shape)
}

/// The most totals that are kept side by side.
const WIDTH: usize = 128;
/// An axis shorter than this leaves most of a vector idle.
const SHORT: usize = 16;

struct Reduction<'a> {
    launch: &'a LaunchContext,
    fold: Fold,
    kernel: Kernel<'a>,
    operands: &'a [RawView<'a>],
    outer_kept: Axes,
    kept: Axis,
    outer_folded: Axes,
    folded: Axis,
}

impl<'a> Reduction<'a> {
    fn new(
        launch: &'a LaunchContext,
        fold: Fold,
        kernel: Kernel<'a>,
        operands: &'a [RawView<'a>],
        shape: &[usize],
    ) -> Self {
        let (folded, kept) = Axes::of(shape, operands).partition(|axis| axis.strides[0] == 0);
        let (mut outer_kept, mut outer_folded) = (kept.in_order_of(1), folded.in_order_of(1));
        let (kept, folded) = (outer_kept.take_innermost(), outer_folded.take_innermost());
        Reduction { launch, fold, kernel, operands, outer_kept, kept, outer_folded, folded }
    }

    fn run(&self) {
        let Reduction { kept, folded, .. } = self;
        let kept_is_denser = kept.strides[1].unsigned_abs() < folded.strides[1].unsigned_abs();
        let side_by_side = folded.len < SHORT || (kept_is_denser && kept.len >= SHORT);
        let width = if side_by_side { kept.len.min(WIDTH) } else { 1 };
        let groups = kept.len.div_ceil(width);
        let values = self.outer_kept.len() * kept.len * self.outer_folded.len() * folded.len;
        let workers = workers_for(self.launch, values, VALUES_PER_THREAD);
        // Each result is folded by one task, in an order that the threads have no part in.
        for_each_task(self.launch, workers, self.outer_kept.len() * groups, &|_, task| {
            let first = task % groups * width;
            let start =
                kept.advance(self.outer_kept.advance(Default::default(), task / groups), first);
            match self.kernel.dtype {
                DType::F64 => self.fold_group::<f64>(start, width.min(kept.len - first)),
                _ => self.fold_group::<f32>(start, width.min(kept.len - first)),
            }
        });
    }

    /// Computes `width` neighbouring results.
    fn fold_group<T: Work>(&self, start: [isize; MAX_OPERANDS], width: usize) {
        let mut tile = Tile::new();
        let tile = Block::dense(tile.as_mut_ptr(), T::DTYPE, width);
        // Several rows share one row of totals where they fit, to fill the vectors.
        let sharing = (WIDTH / width).min(self.folded.len);
        let mut totals = Cascade::<T>::new(self.fold, width * sharing);
        let most_rows = TILE / width / sharing * sharing;
        for outer in 0..self.outer_folded.len() {
            let start = self.outer_folded.advance(start, outer);
            for row in (0..self.folded.len).step_by(most_rows) {
                let start = self.folded.advance(start, row);
                let extent = Extent { rows: most_rows.min(self.folded.len - row), columns: width };
                let mut blocks: [Block; MAX_OPERANDS] = std::array::from_fn(|index| {
                    Block::of_operand(self.operands, index, &start, [&self.folded, &self.kept])
                });
                blocks[0] = tile;
                // SAFETY: the extent lies within the inputs and fits the tile, which it fills.
                let values = unsafe {
                    evaluate(self.launch, self.kernel, &blocks[..self.operands.len()], extent);
                    std::slice::from_raw_parts(tile.first.cast::<T>(), extent.len())
                };
                totals.add(values);
            }
        }
        let results = Block::dense(totals.finish(width).as_mut_ptr().cast(), T::DTYPE, width);
        let output = Block::of_operand(self.operands, 0, &start, [&self.folded, &self.kept]);
        // SAFETY: these are `width` values of the output, which no other task touches.
        unsafe { results.copy_to(self.launch, output, Extent { rows: 1, columns: width }) };
    }
}

/// Rows of running totals. Each takes [`Self::FAN_IN`] rows, and is then added to the next.
struct Cascade<T> {
    fold: Fold,
    width: usize,
    levels: [[T; WIDTH]; LEVELS],
    rows: usize,
}

const LEVELS: usize = 5;

impl<T: Work> Cascade<T> {
    const FAN_IN: usize = 32;

    fn new(fold: Fold, width: usize) -> Self {
        Cascade { fold, width, levels: [[fold.identity().cast(); WIDTH]; LEVELS], rows: 0 }
    }

    fn add(&mut self, values: &[T]) {
        for row in values.chunks(self.width) {
            self.fold.combine(&mut self.levels[0], row);
            self.rows += 1;
            let full = self.rows.trailing_zeros() / Self::FAN_IN.ilog2();
            self.carry(full as usize);
        }
    }

    /// Empties the lowest `levels` levels into the one above them.
    fn carry(&mut self, levels: usize) {
        for level in 0..levels.min(LEVELS - 1) {
            let (lower, upper) = self.levels.split_at_mut(level + 1);
            self.fold.combine(&mut upper[0], &lower[level][..self.width]);
            lower[level][..self.width].fill(self.fold.identity().cast());
        }
    }

    /// Folds everything, pairwise, into `width` results.
    fn finish(&mut self, width: usize) -> &mut [T] {
        let top = (self.rows.ilog2() / Self::FAN_IN.ilog2()).min(LEVELS as u32 - 1) as usize;
        self.carry(top);
        let mut totals = &mut self.levels[top][..self.width];
        while totals.len() > width {
            let (kept, folded) = totals.split_at_mut((totals.len() / width).div_ceil(2) * width);
            self.fold.combine(kept, folded);
            totals = kept;
        }
        totals
    }
}

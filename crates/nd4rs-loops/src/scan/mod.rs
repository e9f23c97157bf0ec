//! Running sums and products.

mod accumulator;
mod row;

use std::ops::Range;

use nd4rs_array::{ArrayError, DType, Element, InOut, require_shape};
use nd4rs_execution::LaunchContext;

use self::accumulator::{Accumulator, Product, Sum, Wrapping};
use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::simd::vectorize;
use crate::strided::{Block, Extent, StridedArray};

const VALUES_PER_TASK: usize = 1 << 13;
/// The most columns whose totals are kept at once. Threads with narrower strips would prefetch each
/// other's values, and be slower than one.
const STRIP: usize = 1024;
/// A shorter row is added value by value.
const SHORTEST_IN_VECTORS: usize = 32;

/// A running sum or product. Integers wrap.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    /// Whether it multiplies. That is done strictly in order, since a partial product can overflow
    /// where no result does. Finite factors with a 0 among them give 0.
    pub multiplies: bool,
    /// Whether each result leaves out its own value.
    pub exclusive: bool,
    /// Whether it starts from the end.
    pub reverse: bool,
}

impl Scan {
    /// Runs through the neighbouring `axes` of two contiguous arrays of one 32- or 64-bit type.
    pub fn run(self, launch: &LaunchContext, x_z: InOut, axes: Range<usize>) -> Result {
        let (x, z) = x_z.raw();
        let shape = z.layout.shape();
        x_z.input_spec().require_shape("the input", shape)?;
        x_z.input_spec().require_type("the input", z.dtype)?;
        require_shape!(shape.get(axes.clone()).is_some(), "there are no axes {axes:?}");
        if z.layout.is_empty() {
            return Ok(());
        }
        if !x.layout.is_contiguous() || !z.layout.is_contiguous() || z.dtype.size() < 4 {
            return Err(ArrayError::Layout("a scan takes contiguous 32- or 64-bit values".into()));
        }
        let [outer, len, inner] = [&shape[..axes.start], &shape[axes.clone()], &shape[axes.end..]]
            .map(|lengths| lengths.iter().product());
        // SAFETY: both are borrowed. Each lane is one task's, which reads a value before it writes there.
        let [x, z] = [(x, false), (z, true)]
            .map(|(array, is_output)| unsafe { StridedArray::new(array, is_output) }.as_rows(0));
        let job = Job { launch, scan: self, x, z, outer, len, inner };
        let has_long_rows = inner == 1 && len >= SHORTEST_IN_VECTORS;
        match (z.dtype(), self.multiplies) {
            (DType::F32, false) if has_long_rows => job.row_by_row(row::sum_f32),
            (DType::F64, false) if has_long_rows => job.row_by_row(row::sum_f64),
            (DType::F32, false) => job.run::<f32, Sum>(),
            (DType::F64, false) => job.run::<f64, Sum>(),
            (DType::F32, true) => job.run::<f32, Product>(),
            (DType::F64, true) => job.run::<f64, Product>(),
            (DType::I32 | DType::U32, false) => job.run::<u32, Wrapping<false>>(),
            (DType::I32 | DType::U32, true) => job.run::<u32, Wrapping<true>>(),
            (_, false) => job.run::<u64, Wrapping<false>>(),
            (_, true) => job.run::<u64, Wrapping<true>>(),
        }
        Ok(())
    }

    /// The place of a step among `len`.
    #[inline(always)]
    fn place(self, step: usize, len: usize) -> usize {
        if self.reverse { len - 1 - step } else { step }
    }

    /// Takes `value` into `state`, and returns the result at its place.
    #[inline(always)]
    fn advance<T: Copy, A: Accumulator<T>>(self, state: &mut (T, T), value: T) -> T {
        let before = std::mem::replace(state, A::take(*state, value));
        self.result::<T, A>(before, *state)
    }

    #[inline(always)]
    fn result<T: Copy, A: Accumulator<T>>(self, before: (T, T), after: (T, T)) -> T {
        if self.exclusive { A::value(before) } else { A::value(after) }
    }
}

/// A scan along the middle axis of `[outer, len, inner]`. `x` may be `z`.
struct Job<'a> {
    launch: &'a LaunchContext,
    scan: Scan,
    x: Block,
    z: Block,
    outer: usize,
    len: usize,
    inner: usize,
}

impl Job<'_> {
    fn row_by_row(&self, sum_row: fn(&Job, usize)) {
        self.spread(self.outer, &|rows| rows.for_each(|row| sum_row(self, row)));
    }

    /// The input and the output, for `len` values from `first` on.
    #[inline(always)]
    fn pointers<T>(&self, first: usize, len: usize) -> (*const T, *mut T) {
        let extent = Extent::row(len);
        (self.x.from(0, first).readable_rows(extent), self.z.from(0, first).writable_rows(extent))
    }

    /// Cuts the work into `units` of about one size, and runs `body` on ranges of them.
    fn spread(&self, units: usize, body: &(dyn Fn(Range<usize>) + Sync)) {
        let values = self.outer * self.len * self.inner;
        let workers = workers_for(self.launch, values, VALUES_PER_THREAD);
        let per_task = VALUES_PER_TASK.div_ceil(values / units);
        for_each_task(self.launch, workers, units.div_ceil(per_task), &|_, task| {
            body(task * per_task..units.min((task + 1) * per_task));
        });
    }

    fn run<T: Element, A: Accumulator<T>>(&self) {
        let Job { scan, len, inner, .. } = *self;
        if inner == 1 {
            return self.spread(self.outer, &|rows| match scan.exclusive {
                true => self.by_values::<T, A>(Scan { exclusive: true, ..scan }, rows),
                false => self.by_values::<T, A>(Scan { exclusive: false, ..scan }, rows),
            });
        }
        let width = inner.div_ceil(inner.div_ceil(STRIP)).next_multiple_of(64);
        let across = inner.div_ceil(width);
        self.spread(self.outer * across, &|strips| {
            let (mut carries, mut totals) = ([A::START.0; STRIP], [A::START.1; STRIP]);
            for strip in strips {
                let column = strip % across * width;
                let (first, width) = (strip / across * len * inner + column, width.min(inner - column));
                let (carries, totals) = (&mut carries[..width], &mut totals[..width]);
                carries.fill(A::START.0);
                totals.fill(A::START.1);
                vectorize!(self.launch, _L => for start in (0..len).step_by(A::BLOCK) {
                    self.strip::<T, A>(first, start..len.min(start.saturating_add(A::BLOCK)), carries, totals);
                    for (carry, total) in carries.iter_mut().zip(&mut *totals) {
                        (*carry, *total) = A::end_block((*carry, *total));
                    }
                });
            }
        });
    }

    /// Scans `rows` without vectors.
    #[inline(always)]
    fn by_values<T: Element, A: Accumulator<T>>(&self, scan: Scan, rows: Range<usize>) {
        const RUN: usize = 4;
        let (len, step) = (self.len, if scan.reverse { -1 } else { 1 });
        let (x, z) = self.pointers::<T>(rows.start * len, rows.len() * len);
        for row in 0..rows.len() {
            let (mut state, mut left) = (A::START, len);
            let mut at = (row * len + scan.place(0, len)) as isize;
            // SAFETY: `left` places, a step apart, remain in the checked rows from `at` on.
            unsafe {
                while left >= RUN {
                    let (mut next, mut results) = (state, [T::default(); RUN]);
                    for (index, result) in (0..).zip(&mut results) {
                        let before = next;
                        next = A::take_quickly(before, x.offset(at + index * step).read());
                        *result = scan.result::<T, A>(before, next);
                    }
                    if !A::holds(next) {
                        break;
                    }
                    for result in results {
                        z.offset(at).write(result);
                        at += step;
                    }
                    (state, left) = (next, left - RUN);
                }
                for _ in 0..left {
                    z.offset(at).write(scan.advance::<T, A>(&mut state, x.offset(at).read()));
                    at += step;
                }
            }
        }
    }

    /// Takes some steps along the columns from `first` on. Each has its state in `carries` and `totals`.
    #[inline(always)]
    fn strip<T: Element, A: Accumulator<T>>(
        &self,
        first: usize,
        steps: Range<usize>,
        carries: &mut [T],
        totals: &mut [T],
    ) {
        const LANES: usize = 16;
        let Job { scan, len, inner, .. } = *self;
        assert!(steps.end <= len);
        let (x, z) = self.pointers::<T>(first, (len - 1) * inner + totals.len());
        let (carries, last_carries) = carries.as_chunks_mut::<LANES>();
        let (totals, last_totals) = totals.as_chunks_mut::<LANES>();
        for mut at in steps.map(|step| scan.place(step, len) * inner) {
            // Whole chunks are read before they are written, so this vectorises in place too.
            for (carries, totals) in carries.iter_mut().zip(&mut *totals) {
                // SAFETY: the checked rows have a value for each total.
                let mut values = unsafe { x.add(at).cast::<[T; LANES]>().read() };
                let (mut next_carries, mut next_totals) = (*carries, *totals);
                for (lane, value) in values.iter_mut().enumerate() {
                    let before = (next_carries[lane], next_totals[lane]);
                    let after = A::take(before, *value);
                    (*value, (next_carries[lane], next_totals[lane])) =
                        (scan.result::<T, A>(before, after), after);
                }
                (*carries, *totals) = (next_carries, next_totals);
                // SAFETY: as above.
                unsafe { z.add(at).cast::<[T; LANES]>().write(values) };
                at += LANES;
            }
            for (carry, total) in last_carries.iter_mut().zip(&mut *last_totals) {
                let mut state = (*carry, *total);
                // SAFETY: as above.
                unsafe { z.add(at).write(scan.advance::<T, A>(&mut state, x.add(at).read())) };
                ((*carry, *total), at) = (state, at + 1);
            }
        }
    }
}

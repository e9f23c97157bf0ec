//! Running sums and products.

mod row;

use std::ops::Range;

use nd4rs_array::{ArrayError, DType, Element, InOut, require_shape};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::simd::vectorize;

const VALUES_PER_TASK: usize = 1 << 13;
/// A sum starts afresh after so many steps, so that a large total does not swallow small values.
const BLOCK: usize = 1024;
/// The most columns whose totals are kept at once. Threads with narrower strips would prefetch each
/// other's values, and be slower than one.
const STRIP: usize = 1024;
/// A shorter row is added value by value.
const SHORTEST_IN_VECTORS: usize = 32;

/// A running sum or product. Integers wrap.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    /// Whether it multiplies. That is done strictly in order, since a partial product can overflow
    /// where no result does.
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
        let job = Job { launch, scan: self, x: x.first, z: z.first, outer, len, inner };
        // SAFETY: both arrays hold the job's values, in that type or in its signed twin.
        unsafe {
            match (z.dtype, self.multiplies) {
                (DType::F32, false) => job.sum::<f32>(row::sum_f32),
                (DType::F64, false) => job.sum::<f64>(row::sum_f64),
                (DType::F32, true) => job.in_order(1.0, |a: f32, b| a * b),
                (DType::F64, true) => job.in_order(1.0, |a: f64, b| a * b),
                (DType::I32 | DType::U32, false) => job.in_order(0, u32::wrapping_add),
                (DType::I32 | DType::U32, true) => job.in_order(1, u32::wrapping_mul),
                (_, false) => job.in_order(0, u64::wrapping_add),
                (_, true) => job.in_order(1, u64::wrapping_mul),
            }
        }
        Ok(())
    }

    /// The place of a step among `len`.
    #[inline(always)]
    fn place(self, step: usize, len: usize) -> usize {
        if self.reverse { len - 1 - step } else { step }
    }

    /// Takes `value` into `total`, and returns the result at its place.
    #[inline(always)]
    fn advance<T: Copy>(self, total: &mut T, value: T, combine: impl Fn(T, T) -> T) -> T {
        let before = std::mem::replace(total, combine(*total, value));
        if self.exclusive { before } else { *total }
    }
}

/// A scan along the middle axis of `[outer, len, inner]`. `x` may be `z`.
///
/// Its methods need `T` to be the type of the values.
struct Job<'a> {
    launch: &'a LaunchContext,
    scan: Scan,
    x: *const u8,
    z: *mut u8,
    outer: usize,
    len: usize,
    inner: usize,
}

// SAFETY: each task touches only its own lanes.
unsafe impl Sync for Job<'_> {}

impl Job<'_> {
    unsafe fn sum<T: Element + std::ops::Add<Output = T>>(&self, sum_row: unsafe fn(&Job, usize)) {
        // SAFETY: the caller's promise, and each row is visited once.
        unsafe {
            if self.inner == 1 && self.len >= SHORTEST_IN_VECTORS {
                self.spread(self.outer, &|rows| rows.for_each(|row| sum_row(self, row)));
            } else {
                self.in_blocks(BLOCK, T::default(), |a, b| a + b);
            }
        }
    }

    unsafe fn in_order<T: Element>(&self, identity: T, combine: impl Fn(T, T) -> T + Copy + Sync) {
        // SAFETY: the caller's promise.
        unsafe { self.in_blocks(self.len, identity, combine) }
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

    unsafe fn in_blocks<T: Element>(
        &self,
        block: usize,
        identity: T,
        combine: impl Fn(T, T) -> T + Copy + Sync,
    ) {
        let Job { scan, len, inner, .. } = *self;
        if inner == 1 {
            return self.spread(self.outer, &|rows| {
                for row in rows {
                    let mut total = identity;
                    for at in (0..len).map(|step| row * len + scan.place(step, len)) {
                        // SAFETY: the place is in this task's row.
                        unsafe { self.write(at, scan.advance(&mut total, self.read(at), combine)) };
                    }
                }
            });
        }
        let width = inner.div_ceil(inner.div_ceil(STRIP)).next_multiple_of(64);
        let across = inner.div_ceil(width);
        self.spread(self.outer * across, &|strips| {
            let (mut bases, mut totals) = ([identity; STRIP], [identity; STRIP]);
            for strip in strips {
                let column = strip % across * width;
                let (first, width) =
                    (strip / across * len * inner + column, width.min(inner - column));
                let (bases, totals) = (&mut bases[..width], &mut totals[..width]);
                bases.fill(identity);
                for start in (0..len).step_by(block) {
                    totals.fill(identity);
                    let rows = (start..len.min(start + block))
                        .map(|step| first + scan.place(step, len) * inner);
                    // SAFETY: these columns of these rows are this task's.
                    vectorize!(self.launch, _L => unsafe { self.strip(rows, bases, totals, combine) });
                    for (base, &total) in bases.iter_mut().zip(&*totals) {
                        *base = combine(*base, total);
                    }
                }
            }
        });
    }

    /// Takes the columns that start at each of `rows` into their `totals`.
    #[inline(always)]
    unsafe fn strip<T: Element>(
        &self,
        rows: impl Iterator<Item = usize>,
        bases: &[T],
        totals: &mut [T],
        combine: impl Fn(T, T) -> T + Copy,
    ) {
        const LANES: usize = 16;
        let (scan, x, z) = (self.scan, self.x.cast::<T>(), self.z.cast::<T>());
        let (bases, last_bases) = bases.as_chunks::<LANES>();
        let (totals, last_totals) = totals.as_chunks_mut::<LANES>();
        for mut at in rows {
            // Whole chunks are read before they are written, so this vectorises in place too.
            for (&bases, totals) in bases.iter().zip(&mut *totals) {
                // SAFETY: the caller passes rows with a value for each total.
                let (values, before) = (unsafe { x.add(at).cast::<[T; LANES]>().read() }, *totals);
                let after = std::array::from_fn(|lane| combine(before[lane], values[lane]));
                let own = if scan.exclusive { before } else { after };
                let results = std::array::from_fn(|lane| combine(bases[lane], own[lane]));
                // SAFETY: as above.
                unsafe { z.add(at).cast::<[T; LANES]>().write(results) };
                (*totals, at) = (after, at + LANES);
            }
            for (&base, total) in last_bases.iter().zip(&mut *last_totals) {
                // SAFETY: as above.
                unsafe {
                    z.add(at).write(combine(base, scan.advance(total, x.add(at).read(), combine)))
                };
                at += 1;
            }
        }
    }

    #[inline(always)]
    unsafe fn read<T>(&self, at: usize) -> T {
        // SAFETY: the caller passes a place in the array.
        unsafe { self.x.cast::<T>().add(at).read() }
    }

    #[inline(always)]
    unsafe fn write<T>(&self, at: usize, value: T) {
        // SAFETY: the caller passes a place that is its own.
        unsafe { self.z.cast::<T>().add(at).write(value) }
    }
}

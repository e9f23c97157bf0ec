//! Combines rows into a table at their indices.
//!
//! Each task owns a band of the table, and picks out of all the indices those that fall in it. So
//! every row gets its updates in their order, whatever the number of threads.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use nd4rs_array::{DType, RawView, View, ViewMut, require_shape};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::simd::vectorize;

/// The indices that are picked from at a time.
const BATCH: usize = 256;
/// Longer rows are cut, so that threads can share even a single one.
const COLUMNS_PER_TASK: usize = 2048;
/// From this many values a row on, reading every index costs a task next to nothing.
const WIDE: usize = 32;

/// A row of the table, and the position of the index that names it.
type Move = [usize; 2];

/// How an update changes a value. Integers wrap, and an extreme with NaN is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Combine {
    Add,
    Subtract,
    Multiply,
    /// An integer that is divided by 0 stays as it is.
    Divide,
    Max,
    Min,
}

impl Combine {
    /// The type in which a table of `dtype` is combined.
    pub fn table_type(dtype: DType) -> DType {
        match dtype {
            DType::F16 | DType::BF16 => DType::F32,
            DType::Bool => DType::U64,
            other => other,
        }
    }

    /// The type that updates of `dtype` need for a table of the type `table`.
    pub fn update_type(self, table: DType, dtype: DType) -> DType {
        match (self, table, Combine::table_type(dtype)) {
            (Combine::Add | Combine::Subtract, DType::F64, DType::F32) => DType::F32,
            _ => table,
        }
    }
}

/// Combines row `i` of `updates` into row `indices[i]` of `table`, and skips an index out of range.
///
/// Both are contiguous, and have the types that [`Combine`] names.
pub fn combine_rows(
    launch: &LaunchContext,
    combine: Combine,
    updates: &View,
    indices: &[u64],
    table: &mut ViewMut,
) -> Result {
    if updates.is_empty() || table.is_empty() {
        return Ok(());
    }
    let width = updates.len() / indices.len().max(1);
    require_shape!(
        width * indices.len() == updates.len() && table.len().is_multiple_of(width),
        "{} is not {} rows of {}",
        updates.spec(),
        indices.len(),
        table.spec()
    );
    table.spec().require_type("the table", Combine::table_type(table.dtype()))?;
    updates.spec().require_type("updates", combine.update_type(table.dtype(), updates.dtype()))?;
    updates.as_bytes().and(table.view().as_bytes())?;

    let (table, updates) = (table.raw(), updates.raw());
    if width == 1 && (launch.threads() == 1 || is_cached(launch, table)) {
        let moves = Moves::Every(indices);
        // SAFETY: the layouts and types are checked, and there is no other task.
        unsafe {
            Batch { table, updates, width, column: 0, len: 1, moves }.combine(launch, combine)
        };
        return Ok(());
    }
    let parts = width.div_ceil(COLUMNS_PER_TASK);
    for_each_batch(launch, table, width, parts, indices, &|part, moves| {
        let (column, moves) = (part * COLUMNS_PER_TASK, Moves::Picked(moves));
        let len = COLUMNS_PER_TASK.min(width - column);
        // SAFETY: the layouts and types are checked, and no other task has this part of these rows.
        unsafe { Batch { table, updates, width, column, len, moves }.combine(launch, combine) }
    });
    Ok(())
}

/// Hands the indices that are in range for a non-empty `table` to `visit`, once for each of the
/// `parts` of its rows. Those of one row and part come in order, and never on two threads at once.
pub(crate) fn for_each_batch(
    launch: &LaunchContext,
    table: RawView,
    width: usize,
    parts: usize,
    indices: &[u64],
    visit: &(dyn Fn(usize, &[Move]) + Sync),
) {
    let rows = table.layout.len() / width;
    let workers = workers_for(launch, indices.len() * width, VALUES_PER_THREAD);
    let bands = match workers {
        // Spare tasks even out bands that get more updates than others.
        2.. if width >= WIDE => (4 * workers).div_ceil(parts),
        // Picking out an index takes as long as updating a few values in the cache.
        _ if is_cached(launch, table) => 1,
        _ => workers,
    };
    let band_len = rows.div_ceil(bands);
    for_each_task(launch, workers, rows.div_ceil(band_len) * parts, &|_, task| {
        let first = task / parts * band_len;
        let (first, len) = (first as u64, band_len.min(rows - first) as u64);
        let mut moves = [[0; 2]; BATCH];
        for (batch, indices) in indices.chunks(BATCH).enumerate() {
            let mut count = 0;
            // A branch on random indices would often be mispredicted.
            for (at, &index) in (batch * BATCH..usize::MAX).zip(indices) {
                moves[count % BATCH] = [index as usize, at];
                count += usize::from(index.wrapping_sub(first) < len);
            }
            visit(task % parts, &moves[..count]);
        }
    });
}

fn is_cached(launch: &LaunchContext, table: RawView) -> bool {
    table.layout.len() * table.dtype.size() <= launch.l2_cache_bytes()
}

#[derive(Clone, Copy)]
enum Moves<'a> {
    /// Those of a band.
    Picked(&'a [Move]),
    /// The index of each update, which may be out of range. The rows are single values.
    Every(&'a [u64]),
}

/// `len` values from `column` on, in some rows of `width` values.
#[derive(Clone, Copy)]
struct Batch<'a> {
    table: RawView<'a>,
    updates: RawView<'a>,
    width: usize,
    column: usize,
    len: usize,
    moves: Moves<'a>,
}

impl Batch<'_> {
    /// # Safety
    ///
    /// The arrays must be as [`combine_rows`] takes them, picked moves in range, and those values of
    /// the table out of reach of other threads.
    unsafe fn combine(self, launch: &LaunchContext, combine: Combine) {
        // One test for both NaN and the extreme would compile to a masked store, which is slow.
        macro_rules! floats {
            ($T:ty) => {
                vectorize!(launch, L => match combine {
                    Combine::Add => self.apply(|old: $T, new: $T| old + new),
                    Combine::Subtract => self.apply(|old: $T, new: $T| old - new),
                    Combine::Multiply => self.apply(|old: $T, new: $T| old * new),
                    Combine::Divide => self.apply(|old: $T, new: $T| old / new),
                    Combine::Max => self.apply(|old: $T, new: $T| if new.is_nan() { <$T>::NAN } else if new > old { new } else { old }),
                    Combine::Min => self.apply(|old: $T, new: $T| if new.is_nan() { <$T>::NAN } else if new < old { new } else { old }),
                })
            };
        }
        // Signed integers wrap to the same bits as unsigned ones.
        macro_rules! by_size {
            ($method:ident) => {
                match self.table.dtype.size() {
                    1 => self.apply(u8::$method),
                    2 => self.apply(u16::$method),
                    4 => self.apply(u32::$method),
                    _ => self.apply(u64::$method),
                }
            };
        }
        // SAFETY: the caller's promise, and each function takes the types of the arrays.
        unsafe {
            match (self.table.dtype, combine) {
                (DType::F64, _) if self.updates.dtype == DType::F32 => {
                    let sign = if combine == Combine::Add { 1.0 } else { -1.0 };
                    vectorize!(launch, L => self.apply(|old: f64, new: f32| old + f64::from(sign * new)))
                }
                (DType::F32, _) => floats!(f32),
                (DType::F64, _) => floats!(f64),
                (_, Combine::Add) => by_size!(wrapping_add),
                (_, Combine::Subtract) => by_size!(wrapping_sub),
                (_, Combine::Multiply) => by_size!(wrapping_mul),
                (dtype, _) => match_dtype!(dtype, T in INTEGERS => match combine {
                    Combine::Max => self.apply(T::max),
                    Combine::Min => self.apply(T::min),
                    _ => self.apply(|old: T, new: T| if new == 0 { old } else { old.wrapping_div(new) }),
                }, _ => {}),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`combine`](Self::combine), and `T` and `U` must have the sizes of the elements.
    #[inline(always)]
    unsafe fn apply<T: Copy, U: Copy>(self, function: impl Fn(T, U) -> T) {
        let Batch { width, column, len, moves, .. } = self;
        let (table, updates) = (self.table.first.cast::<T>(), self.updates.first.cast::<U>());
        // SAFETY: the caller's promise.
        unsafe {
            match moves {
                Moves::Every(indices) => {
                    let table = from_raw_parts_mut(table, self.table.layout.len());
                    let updates = from_raw_parts(updates, indices.len());
                    for (rows, updates) in indices.chunks(BATCH).zip(updates.chunks(BATCH)) {
                        combine_values(table, rows, updates, &function);
                    }
                }
                Moves::Picked(moves) if width == 1 => {
                    for &[row, at] in moves {
                        *table.add(row) = function(*table.add(row), *updates.add(at));
                    }
                }
                Moves::Picked(moves) => {
                    for &[row, at] in moves {
                        let old = from_raw_parts_mut(table.add(row * width + column), len);
                        let new = from_raw_parts(updates.add(at * width + column), len);
                        for (old, &new) in old.iter_mut().zip(new) {
                            *old = function(*old, new);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn combine_values<T: Copy, U: Copy>(
    table: &mut [T],
    rows: &[u64],
    updates: &[U],
    function: impl Fn(T, U) -> T,
) {
    let place = |row: u64| usize::try_from(row).unwrap_or(usize::MAX);
    // Sorted indices come in runs, whose running value is best kept in a register.
    if rows.iter().all(|&row| row == rows[0])
        && let Some(value) = table.get_mut(place(rows[0]))
    {
        *value = updates.iter().copied().fold(*value, function);
        return;
    }
    for (&row, &update) in rows.iter().zip(updates) {
        if let Some(value) = table.get_mut(place(row)) {
            *value = function(*value, update);
        }
    }
}

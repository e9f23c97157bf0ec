//! Pads a contiguous array in one pass, row by row.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use nd4rs_array::{Element, RawView, Shape, View, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::strided::move_run;
use crate::{Result, copy};

/// Shorter rows are moved faster by whole blocks.
const LEAST_BYTES_A_ROW: usize = 64;

/// What [`try_pad`] puts around an array.
#[derive(Clone, Copy, Debug)]
pub enum Surround<'a> {
    /// A single value.
    Constant(&'a View<'a>),
    /// The mirror image, which starts this many indices in from the edge.
    Mirror(usize),
}

/// Writes `x` to `z` from the indices `before` on, with its surround, if both are contiguous and of
/// one type, and the rows are long. It says whether it did.
///
/// Copies of each border would pass over `z` once for each, and on other cores than the middle did.
pub fn try_pad(
    launch: &LaunchContext,
    x: &View,
    before: &[usize],
    surround: Surround,
    z: &mut ViewMut,
) -> Result<bool> {
    let Some(padding) = Padding::new(x, before, surround, &z.view()) else { return Ok(false) };
    let mut value = [0_u64];
    let value = &mut bytes_of(&mut value)[..z.dtype().size()];
    if let Surround::Constant(constant) = surround {
        copy(launch, constant, &mut ViewMut::from_bytes(value, z.dtype(), [])?)?;
    }
    let (x, z) = (x.raw(), z.raw());
    // SAFETY: the arrays are borrowed and checked, and `value` is aligned and one element of theirs.
    unsafe {
        match value.len() {
            1 => padding.run::<u8>(launch, x, *value.as_ptr().cast(), z),
            2 => padding.run::<u16>(launch, x, *value.as_ptr().cast(), z),
            4 => padding.run::<u32>(launch, x, *value.as_ptr().cast(), z),
            _ => padding.run::<u64>(launch, x, *value.as_ptr().cast(), z),
        }
    }
    Ok(true)
}

fn bytes_of(word: &mut [u64; 1]) -> &mut [u8] {
    // SAFETY: any bytes make a `u64`.
    unsafe { from_raw_parts_mut(word.as_mut_ptr().cast(), size_of::<u64>()) }
}

/// The axes up to the last that is padded. A row runs along that one.
struct Padding<'a> {
    lengths: &'a [usize],
    before: &'a [usize],
    padded: Shape,
    /// The values at each index of a row.
    unit: usize,
    /// See [`Surround::Mirror`].
    mirror: Option<usize>,
}

impl<'a> Padding<'a> {
    fn new(x: &'a View, before: &'a [usize], surround: Surround, z: &View) -> Option<Self> {
        let mirror = if let Surround::Mirror(edge) = surround { Some(edge) } else { None };
        let fits = |axis: usize| {
            let len = x.shape()[axis];
            let after = z.shape()[axis].checked_sub(len)?.checked_sub(before[axis])?;
            let width = before[axis].max(after);
            Some(width == 0 || mirror.is_none_or(|edge| width.saturating_add(edge) <= len))
        };
        let is_plain = !x.is_empty()
            && x.dtype() == z.dtype()
            && x.as_bytes().is_ok()
            && z.layout().is_contiguous()
            && [z.rank(), before.len()] == [x.rank(); 2]
            && (0..x.rank()).all(|axis| fits(axis) == Some(true));
        let rank = (0..x.rank()).rfind(|&axis| is_plain && z.shape()[axis] > x.shape()[axis])? + 1;
        let (lengths, inner) = x.shape().split_at(rank);
        let (unit, padded) = (inner.iter().product::<usize>(), z.shape()[..rank].into());
        let is_long = lengths[rank - 1] * unit * x.dtype().size() >= LEAST_BYTES_A_ROW;
        is_long.then_some(Padding { lengths, before, padded, unit, mirror })
    }

    /// # Safety
    ///
    /// The arrays must be those that it was made for, with elements of the size of `T`.
    unsafe fn run<T: Element>(&self, launch: &LaunchContext, x: RawView, value: T, z: RawView) {
        let (len, width) = (z.layout.len(), self.padded[self.padded.len() - 1] * self.unit);
        let (rows, per_task) = (len / width, (VALUES_PER_THREAD / 2).div_ceil(width));
        // SAFETY: the caller's promise.
        let x = unsafe { from_raw_parts(x.first.cast::<T>(), x.layout.len()) };
        let workers = workers_for(launch, len, VALUES_PER_THREAD);
        for_each_task(launch, workers, rows.div_ceil(per_task), &|_, task| {
            let rows = task * per_task..rows.min((task + 1) * per_task);
            // SAFETY: these rows lie in `z`, and no other task has them.
            let z = unsafe {
                from_raw_parts_mut(
                    { z }.first.cast::<T>().add(rows.start * width),
                    rows.len() * width,
                )
            };
            self.write_rows(launch, x, value, rows, z);
        });
    }

    fn write_rows<T: Element>(
        &self,
        launch: &LaunchContext,
        x: &[T],
        value: T,
        rows: Range<usize>,
        z: &mut [T],
    ) {
        let (axis, unit) = (self.lengths.len() - 1, self.unit);
        let [len, before, width] =
            [self.lengths[axis], self.before[axis], self.padded[axis]].map(|count| count * unit);
        let (mut row, mut written) = (rows.start, 0);
        while row < rows.end {
            let (source, count) = self.source_rows(row);
            let count = count.min(rows.end - row);
            for (at, source) in
                source.into_iter().flat_map(|first| first..first + count).enumerate()
            {
                let (x, start) = (&x[source * len..][..len], (row - rows.start + at) * width);
                let middle = z[start + before..][..len].as_mut_ptr();
                // SAFETY: both have that length.
                unsafe { move_run(launch, x.as_ptr().cast(), middle.cast(), size_of_val(x)) };
                if self.mirror.is_some() {
                    self.reflect(x, &mut z[start..][..width]);
                } else {
                    // A constant border runs on from the end of the row before.
                    z[written..start + before].fill(value);
                    written = start + before + len;
                }
            }
            row += count;
        }
        if self.mirror.is_none() {
            z[written..].fill(value);
        }
    }

    /// The row of `x` that a row of the result has, if any, and how many rows follow on from those two.
    fn source_rows(&self, row: usize) -> (Option<usize>, usize) {
        let (mut outer, mut source, mut pitch, mut count) = (row, Some(0), 1, None);
        for axis in (0..self.lengths.len() - 1).rev() {
            let (index, len) = (outer % self.padded[axis], self.lengths[axis]);
            let inside = index.checked_sub(self.before[axis]).filter(|&inside| inside < len);
            count.get_or_insert(inside.map_or(1, |inside| len - inside));
            source = source.zip(inside.or(self.reflected(axis, index))).map(|(a, b)| a + b * pitch);
            (outer, pitch) = (outer / self.padded[axis], pitch * len);
        }
        (source, count.unwrap_or(1))
    }

    /// Writes the borders of the row `z` from the row `x`.
    fn reflect<T: Element>(&self, x: &[T], z: &mut [T]) {
        let (axis, unit) = (self.lengths.len() - 1, self.unit);
        let before = self.before[axis];
        for border in [0..before, before + self.lengths[axis]..self.padded[axis]] {
            for index in border {
                match self.reflected(axis, index) {
                    Some(source) if unit == 1 => z[index] = x[source],
                    Some(source) => {
                        z[index * unit..][..unit].copy_from_slice(&x[source * unit..][..unit])
                    }
                    None => {}
                }
            }
        }
    }

    /// The index whose mirror image is at `index` of the result, if that lies in a mirrored border.
    #[inline]
    fn reflected(&self, axis: usize, index: usize) -> Option<usize> {
        let (edge, before, len) = (self.mirror?, self.before[axis], self.lengths[axis]);
        match index.checked_sub(before) {
            None => Some(before - 1 - index + edge),
            Some(index) => index.checked_sub(len).map(|beyond| len - 1 - beyond - edge),
        }
    }
}

//! The tables through which an indirect kernel reads an image.

use std::mem::MaybeUninit;
use std::ops::Range;

/// A list of offsets on the stack: every sum of one offset from each of several axes.
pub(in crate::matmul) struct OffsetTable {
    /// The first `len` are set.
    values: [MaybeUninit<u32>; Self::CAPACITY],
    len: usize,
    max: usize,
}

impl OffsetTable {
    pub(in crate::matmul) const CAPACITY: usize = 2048;

    #[inline(always)]
    pub(in crate::matmul) fn new() -> Self {
        OffsetTable { values: [const { MaybeUninit::uninit() }; Self::CAPACITY], len: 0, max: 0 }
    }

    /// Leaves no axes, and so the one offset 0.
    pub(in crate::matmul) fn reset(&mut self) {
        (self.values[0], self.len, self.max) = (MaybeUninit::new(0), 1, 0);
    }

    /// Adds an outer axis of `count` offsets, `step` apart.
    pub(in crate::matmul) fn repeat(&mut self, count: usize, step: usize) {
        let (inner, len) = (self.len, self.len.saturating_mul(count));
        let reach = (count - 1).saturating_mul(step);
        assert!(reach <= u32::MAX as usize - self.max);
        self.max += reach;
        // What is set doubles each time, which keeps the loops long.
        while self.len < len {
            self.append_shifted((len - self.len).min(self.len), self.len / inner * step);
        }
    }

    /// Adds an outer axis of `count` offsets, of which the first is 0.
    pub(in crate::matmul) fn repeat_at(&mut self, count: usize, offset: &dyn Fn(usize) -> usize) {
        let (inner, inner_max) = (self.len, self.max);
        for offset in (1..count).map(offset) {
            assert!(offset <= u32::MAX as usize - inner_max);
            self.max = self.max.max(inner_max + offset);
            self.append_shifted(inner, offset);
        }
    }

    /// Appends the first `count` offsets, plus `shift`.
    fn append_shifted(&mut self, count: usize, shift: usize) {
        let (set, rest) = self.values.split_at_mut(self.len);
        for (to, from) in rest[..count].iter_mut().zip(&set[..count]) {
            // SAFETY: it is one of the first `len`.
            to.write(unsafe { from.assume_init() } + shift as u32);
        }
        self.len += count;
    }

    pub(in crate::matmul) fn all(&self) -> Offsets<'_> {
        // SAFETY: the first `len` are set.
        let values = unsafe { std::slice::from_raw_parts(self.values.as_ptr().cast(), self.len) };
        Offsets { values, max: self.max }
    }
}

/// Some of an [`OffsetTable`].
#[derive(Clone, Copy)]
pub(in crate::matmul) struct Offsets<'a> {
    pub(super) values: &'a [u32],
    /// None is larger.
    pub(super) max: usize,
}

impl Offsets<'_> {
    pub(in crate::matmul) fn part(self, range: Range<usize>) -> Self {
        Offsets { values: &self.values[range], ..self }
    }

    pub(in crate::matmul) fn len(&self) -> usize {
        self.values.len()
    }
}

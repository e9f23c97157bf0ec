use std::borrow::Cow;
use std::ops::Range;
use std::ptr::NonNull;

use super::Arena;
use crate::raw::{Strided, dangling};
use crate::{ArrayError, DType, Layout, RawView, Result, SpecRef};

/// What a [`Place`] is a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    /// The arena.
    Arena,
    /// The lent array with this index.
    Lent(usize),
}

/// Where an array lies in a [`Memory`](super::Memory).
#[derive(Clone, Debug)]
pub struct Place {
    pub(super) base: Base,
    pub(super) dtype: DType,
    /// The byte at which the first element begins, or `None` for the whole of a lent array.
    pub(super) start: Option<usize>,
    /// The bytes from the lowest element to the highest.
    pub(super) span: Range<usize>,
    pub(super) layout: Layout,
}

impl Place {
    /// The whole of lent array `index`, with the strides that it has.
    pub fn lent(index: usize, spec: SpecRef) -> Result<Place> {
        let (dtype, layout) = (spec.dtype(), Layout::contiguous(spec.dtype(), spec.shape())?);
        Ok(Place { base: Base::Lent(index), dtype, start: None, span: 0..usize::MAX, layout })
    }

    /// A row-major array from byte `start` of its bank on.
    pub fn in_arena(start: usize, spec: SpecRef) -> Result<Place> {
        let layout = Layout::contiguous(spec.dtype(), spec.shape())?;
        Place::strided(Base::Arena, spec.dtype(), start, layout)
            .ok_or_else(|| ArrayError::too_large(spec.dtype(), spec.shape()))
    }

    /// An array whose every element is the first of its bank, for an input that gives only its shape.
    pub fn stand_in(spec: SpecRef) -> Result<Place> {
        let layout =
            Layout::contiguous(spec.dtype(), &[])?.broadcast(spec.dtype(), spec.shape())?;
        Ok(Place::strided(Base::Arena, spec.dtype(), 0, layout)
            .expect("it has one element at most"))
    }

    /// `None` if it is not aligned, or reaches outside the addresses.
    pub(super) fn strided(base: Base, dtype: DType, start: usize, layout: Layout) -> Option<Place> {
        if layout.is_empty() {
            return Some(Place { base, dtype, start: Some(0), span: 0..0, layout });
        }
        let span = layout.span(dtype, start)?;
        let place = Place { base, dtype, start: Some(start), span, layout };
        start.is_multiple_of(dtype.size()).then_some(place)
    }

    /// What it is a part of.
    pub fn base(&self) -> Base {
        self.base
    }

    /// The type and shape of the array.
    #[inline]
    pub fn spec(&self) -> SpecRef<'_> {
        SpecRef::new(self.dtype, self.layout.shape())
    }

    /// Whether it is the whole of a lent array.
    pub fn is_whole(&self) -> bool {
        self.start.is_none()
    }

    /// Whether it is row-major with no gaps, or the whole of a lent array. Only those are written.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// The same arrangement, with its lowest element at byte `lowest` of the base.
    pub fn moved_to(&self, lowest: usize) -> Option<Place> {
        let start = lowest.checked_add(self.start? - self.span.start)?;
        Place::strided(self.base, self.dtype, start, self.layout.clone())
    }

    /// The byte of the base at which its lowest element begins.
    pub fn lowest(&self) -> usize {
        self.span.start
    }

    /// The bytes from its lowest element to its highest.
    pub fn extent(&self) -> usize {
        self.span.len()
    }

    /// Every element of the result is a valid one of `base`, which must be this place's own.
    #[inline(always)]
    pub(super) fn within<'a>(&'a self, base: RawView<'a>) -> Strided<'a> {
        let Some(start) = self.start else { return base.into() };
        assert!(
            (self.base == Base::Arena || base.dtype == self.dtype)
                && base.layout.is_contiguous()
                && self.span.end <= base.layout.len() * base.dtype.size(),
            "a place lies within its base"
        );
        let first =
            if self.span.is_empty() { None } else { NonNull::new(base.first.wrapping_add(start)) };
        Strided {
            first: first.unwrap_or(dangling()),
            dtype: self.dtype,
            layout: Cow::Borrowed(&self.layout),
        }
    }

    pub(super) fn contains(&self, part: &Place) -> bool {
        part.span.is_empty() || self.span.start <= part.span.start && part.span.end <= self.span.end
    }

    /// Places overlap only if they have the same of these.
    fn buffer(&self) -> (Base, usize) {
        (self.base, if self.base == Base::Arena { Arena::bank_of(self.dtype) } else { 0 })
    }
}

/// The places that one call reads, and those that it writes.
#[derive(Debug)]
pub struct Access {
    places: Box<[Place]>,
    reads: usize,
}

impl Access {
    /// # Panics
    ///
    /// If a place that is written is not contiguous, or overlaps another.
    pub fn new(reads: impl IntoIterator<Item = Place>, writes: &[Place]) -> Access {
        assert!(writes.iter().all(Place::is_contiguous), "an output is contiguous");
        let places: Box<[_]> = reads.into_iter().chain(writes.iter().cloned()).collect();
        let reads = places.len() - writes.len();

        // In the order of their addresses, each begins after the earlier ones that it may not overlap.
        let mut order: Vec<_> =
            (0..places.len()).filter(|&at| !places[at].span.is_empty()).collect();
        order.sort_unstable_by_key(|&at| (places[at].buffer(), places[at].span.start));
        for in_one_buffer in order.chunk_by(|&a, &b| places[a].buffer() == places[b].buffer()) {
            let (mut used_to, mut written_to) = (0, 0);
            for &at in in_one_buffer {
                let (span, is_written) = (&places[at].span, at >= reads);
                let free_from = if is_written { used_to } else { written_to };
                assert!(span.start >= free_from, "an output overlaps no other operand");
                used_to = used_to.max(span.end);
                written_to = if is_written { span.end } else { written_to };
            }
        }
        Access { places, reads }
    }

    /// The places that are only read.
    #[inline]
    pub fn reads(&self) -> &[Place] {
        &self.places[..self.reads]
    }

    /// The places that are written.
    #[inline]
    pub fn writes(&self) -> &[Place] {
        &self.places[self.reads..]
    }
}

//! Arrays whose memory another language owns.

use std::borrow::Cow;
use std::ops::Range;
use std::ptr::NonNull;

use crate::raw::{Strided, check_alignment, check_bools, dangling};
use crate::shape::{PerAxis, checked_len};
use crate::{ArrayError, DType, Layout, Result, SpecRef, View, ViewMut};

/// An address and a layout that could be those of an array. It claims no memory until it becomes a view.
#[derive(Debug)]
pub struct Foreign {
    first: NonNull<u8>,
    dtype: DType,
    layout: Layout,
    addresses: Range<usize>,
}

impl Foreign {
    /// `strides` count elements, and there is one for each axis.
    pub fn new(first: *mut u8, spec: SpecRef, strides: &[isize]) -> Result<Foreign> {
        let (dtype, shape) = (spec.dtype(), spec.shape());
        if checked_len(dtype, shape)? == 0 {
            let layout = Layout::contiguous(dtype, shape)?;
            return Ok(Foreign { first: dangling(), dtype, layout, addresses: 0..0 });
        }
        let stride = |axis| if shape[axis] == 1 { 0 } else { strides[axis] };
        let layout = Layout::strided(shape.into(), PerAxis::from_fn(shape.len(), stride));
        let addresses = layout.span(dtype, first.addr());
        let (Some(first), Some(addresses)) = (
            NonNull::new(first),
            addresses.filter(|all| all.start > 0 && all.len() <= isize::MAX as usize),
        ) else {
            return Err(ArrayError::Layout(format!(
                "{spec} with strides {strides:?} reaches outside the memory"
            )));
        };
        check_alignment(first, dtype)?;
        Ok(Foreign { first, dtype, layout, addresses })
    }

    /// Whether the addresses from its lowest element to its highest meet those of `other`.
    pub fn overlaps(&self, other: &Foreign) -> bool {
        self.addresses.start < other.addresses.end && other.addresses.start < self.addresses.end
    }

    /// It refuses bytes that are no `bool`.
    ///
    /// # Safety
    ///
    /// The elements must lie in one allocation, and stay alive and unchanged for `'a`.
    pub unsafe fn into_view<'a>(self) -> Result<View<'a>> {
        if self.dtype == DType::Bool {
            // SAFETY: the caller's promise.
            unsafe { self.check_bools() }?;
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { View::new(self.into_strided()) })
    }

    /// It refuses strides unless each steps over all that the smaller ones reach, so that no two indices meet.
    ///
    /// # Safety
    ///
    /// The elements must lie in one allocation, and be reachable only through the view for `'a`. It must be
    /// written before it is read.
    pub unsafe fn into_view_mut<'a>(self) -> Result<ViewMut<'a>> {
        let (shape, strides) = (self.layout.shape(), self.layout.strides());
        let step = |axis: usize| (strides[axis].unsigned_abs(), axis);
        let steps_over = |axis: usize| {
            let smaller = (0..shape.len()).filter(|&other| step(other) < step(axis));
            smaller.map(|other| (shape[other] - 1) * step(other).0).sum::<usize>() < step(axis).0
        };
        if !self.layout.is_empty()
            && !(0..shape.len()).all(|axis| shape[axis] == 1 || steps_over(axis))
        {
            let message = format!("with strides {strides:?}, it could overlap itself");
            return Err(ArrayError::Layout(message));
        }
        // SAFETY: the caller's promise, and the elements are distinct.
        Ok(unsafe { ViewMut::new(self.into_strided()) })
    }

    /// Where indices meet, as in a broadcast or a sliding window, it reads the addresses and not the elements.
    unsafe fn check_bools(&self) -> Result<()> {
        let (shape, strides) = (self.layout.shape(), self.layout.strides());
        let distinct =
            |axis: usize| if strides[axis] == 0 { shape[axis].min(1) } else { shape[axis] };
        let layout =
            Layout::strided((0..shape.len()).map(distinct).collect(), PerAxis::new(strides));
        if layout.len() >= self.addresses.len() {
            let lowest = self.first.as_ptr().with_addr(self.addresses.start.max(1));
            // SAFETY: the caller's promise, which puts the bytes between the elements in the same allocation.
            return check_bools(
                unsafe { std::slice::from_raw_parts(lowest, self.addresses.len()) },
                DType::Bool,
            );
        }
        layout.offsets().try_for_each(|offset| {
            // SAFETY: the caller's promise.
            check_bools(&[unsafe { self.first.offset(offset).read() }], DType::Bool)
        })
    }

    fn into_strided(self) -> Strided<'static> {
        Strided { first: self.first, dtype: self.dtype, layout: Cow::Owned(self.layout) }
    }
}

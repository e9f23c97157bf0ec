use super::{Base, Place};
use crate::{Array, DType, Layout, RawView, Result, View};

/// Bytes that arrays of any type take turns in.
///
/// Truth values have a bank of their own, because another type's bytes would not be valid ones.
#[derive(Debug)]
pub struct Arena {
    banks: [Bank; 2],
}

#[derive(Debug)]
struct Bank {
    /// The bytes, and room to align them.
    buffer: Array,
    padding: usize,
    layout: Layout,
}

impl Arena {
    /// A cache line, and the widest vector.
    pub const ALIGNMENT: usize = 64;

    /// The number of the bank that holds arrays of `dtype`: 0 or 1.
    #[inline]
    pub fn bank_of(dtype: DType) -> usize {
        usize::from(dtype == DType::Bool)
    }

    /// The bytes in each bank.
    pub fn sizes(&self) -> [usize; 2] {
        self.banks.each_ref().map(|bank| bank.layout.len())
    }

    /// Gives each bank its size at least. With `keeps_values`, what lies there stays.
    pub fn reserve(&mut self, sizes: [usize; 2], keeps_values: bool) -> Result<()> {
        for (bank, size) in self.banks.iter_mut().zip(sizes) {
            if size <= bank.layout.len() {
                continue;
            }
            if !keeps_values {
                *bank = Bank::new(0)?;
            }
            let mut larger = Bank::new(size)?;
            let old = bank.bytes();
            larger.bytes()[..old.len()].copy_from_slice(old);
            *bank = larger;
        }
        Ok(())
    }

    /// The array at `place`, which must lie in the arena.
    pub fn view<'a>(&'a self, place: &'a Place) -> View<'a> {
        assert!(place.base == Base::Arena, "the place is in the arena");
        // SAFETY: nothing is written while the arena is borrowed.
        unsafe { View::new(place.within(self.bank(place.dtype))) }
    }

    #[inline]
    pub(super) fn bank(&self, dtype: DType) -> RawView<'_> {
        let bank = &self.banks[Arena::bank_of(dtype)];
        let first = bank.buffer.raw().first.wrapping_add(bank.padding);
        RawView { first, dtype: DType::U8, layout: &bank.layout }
    }
}

impl Default for Arena {
    fn default() -> Arena {
        Arena { banks: [0, 0].map(|size| Bank::new(size).expect("it takes no memory")) }
    }
}

impl Bank {
    fn new(size: usize) -> Result<Bank> {
        let room = if size == 0 { 0 } else { Arena::ALIGNMENT };
        let buffer = Array::zeros(DType::U8, [size.saturating_add(room)])?;
        let padding = buffer.raw().first.addr().wrapping_neg() % room.max(1);
        Ok(Bank { buffer, padding, layout: Layout::contiguous(DType::U8, &[size])? })
    }

    fn bytes(&mut self) -> &mut [u8] {
        let bytes = self.buffer.as_slice_mut().expect("it is a vector of bytes");
        &mut bytes[self.padding..][..self.layout.len()]
    }
}

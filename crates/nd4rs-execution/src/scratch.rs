//! Temporary arrays. Each thread keeps their memory for its next call, with no lock.

use std::cell::RefCell;
use std::ops::Range;

use nd4rs_array::{ArrayError, DType, Spec, View, ViewMut};

use crate::Charge;

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// The most that a thread keeps for its next call.
const SPARE_BYTES: usize = 32 << 20;
const SPARE_BUFFERS: usize = 16;
/// The unused end of a reused buffer is not charged, so it may be only this small a part of the limit.
const LIMIT_PER_WASTE: usize = 256;

thread_local! {
    /// Oldest first.
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// A temporary, contiguous array from [`LaunchContext::scratch`](crate::LaunchContext::scratch).
///
/// It is aligned to 64 bytes. When it is dropped, its thread keeps the memory for the next call,
/// up to 32 MiB in all.
pub struct Scratch {
    buffer: Vec<u8>,
    bytes: Range<usize>,
    spec: Spec,
    _charge: Charge,
}

impl Scratch {
    /// `left` is what remains of the `limit` after the charge.
    pub(crate) fn new(
        spec: Spec,
        charge: Charge,
        limit: usize,
        left: usize,
    ) -> Result<Scratch, ArrayError> {
        let size = spec.byte_size()?;
        let most_waste = limit / LIMIT_PER_WASTE;
        let mut buffer = match take_spare(size + ALIGNMENT, most_waste) {
            Some(buffer) => buffer,
            None => {
                // What is kept for later must not take the thread past the limit.
                trim_spare(left);
                nd4rs_array::Array::zeros(DType::U8, [size + ALIGNMENT])?.into_vec()?
            }
        };
        let start = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        let bytes = start..start + size;
        if spec.dtype() == DType::Bool {
            buffer[bytes.clone()].fill(0);
        }
        Ok(Scratch { buffer, bytes, spec, _charge: charge })
    }

    /// A read-only view of the array.
    pub fn view(&self) -> View<'_> {
        View::from_bytes(&self.buffer[self.bytes.clone()], self.spec.dtype(), self.spec.shape())
            .expect("the bytes are sized and aligned for the spec")
    }

    /// An exclusive view of the array.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let bytes = &mut self.buffer[self.bytes.clone()];
        ViewMut::from_bytes(bytes, self.spec.dtype(), self.spec.shape())
            .expect("the bytes are sized and aligned for the spec")
    }
}

impl std::fmt::Debug for Scratch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Scratch").field(&self.spec).finish()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        keep_spare(std::mem::take(&mut self.buffer));
    }
}

/// The smallest spare buffer of at least `size` bytes. With none such, the largest is freed, since
/// the one that takes its place will serve for it too.
fn take_spare(size: usize, most_waste: usize) -> Option<Vec<u8>> {
    let take = |spare: &RefCell<Vec<Vec<u8>>>| {
        let mut spare = spare.borrow_mut();
        let len = |index: &usize| spare[*index].len();
        let near = (0..spare.len()).filter(|index| len(index).abs_diff(size) <= most_waste);
        let large_enough = near.clone().filter(|index| len(index) >= size);
        let chosen = large_enough.min_by_key(len).or_else(|| near.max_by_key(len))?;
        Some(spare.remove(chosen)).filter(|buffer| buffer.len() >= size)
    };
    SPARE.try_with(take).ok().flatten()
}

fn keep_spare(buffer: Vec<u8>) {
    if buffer.len() > SPARE_BYTES {
        return;
    }
    // A thread that is ending has no cache left, and the buffer is simply freed.
    _ = SPARE.try_with(|spare| spare.borrow_mut().push(buffer));
    trim_spare(SPARE_BYTES);
}

pub(crate) fn trim_spare(most_bytes: usize) {
    _ = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        while spare.len() > SPARE_BUFFERS || spare.iter().map(Vec::len).sum::<usize>() > most_bytes
        {
            spare.remove(0);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LaunchContext;

    fn address(scratch: &Scratch) -> usize {
        scratch.view().as_bytes().unwrap().as_ptr().addr()
    }

    #[test]
    fn the_limit_covers_all_that_a_call_holds_at_once() {
        let launch = LaunchContext::default().with_memory_limit(1000);
        let first = launch.scratch(DType::F32, [200]).unwrap();
        let error = launch.scratch(DType::U8, [201]).unwrap_err();
        assert_eq!(error.to_string(), "the call needs 1001 bytes, but the memory limit is 1000");
        let on_another_thread = || launch.scratch(DType::U8, [1000]).is_ok();
        assert!(std::thread::scope(|scope| scope.spawn(on_another_thread).join().unwrap()));
        drop(first);
        assert!(launch.scratch(DType::U8, [1000]).is_ok());
    }

    #[test]
    fn scratch_is_aligned_and_reused() {
        let launch = LaunchContext::global();
        let mut first = launch.scratch(DType::U8, [100]).unwrap();
        first.view_mut().into_slice::<u8>().unwrap().fill(7);
        let first_address = address(&first);
        drop(first);
        let second = launch.scratch(DType::Bool, [90]).unwrap();
        assert_eq!((address(&second), first_address % ALIGNMENT), (first_address, 0));
        assert_eq!(second.view().to_vec::<bool>().unwrap(), [false; 90]);
    }

    #[test]
    fn impossible_sizes_are_errors() {
        let launch = LaunchContext::global();
        assert!(matches!(
            launch.scratch(DType::F64, [usize::MAX, 2]),
            Err(ArrayError::TooLarge { .. })
        ));
        assert!(matches!(
            launch.scratch(DType::U8, [1 << 60]),
            Err(ArrayError::OutOfMemory { .. })
        ));
    }
}

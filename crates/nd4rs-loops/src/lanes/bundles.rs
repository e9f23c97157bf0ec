//! Neighbouring lanes that act as one.
//!
//! Group normalisation has a lane for each channel, and a bundle for each group. A vector then serves
//! many interleaved channels, the gain is one value for each lane, and only the totals need to meet.

use std::ops::Add;

use nd4rs_array::{DType, Element, require_shape};

use super::walk::MOST_LANES;
use super::{Group, Lanes};
use crate::Result;
use crate::strided::Block;

/// What a bundle makes of its lanes' values.
#[derive(Clone, Copy)]
pub(super) enum Shared {
    Sum,
    First,
}

impl Lanes<'_> {
    /// The most lanes in a [bundle](Self::in_bundles).
    #[doc(hidden)]
    pub const LONGEST_BUNDLE: usize = MOST_LANES / 2;

    /// Lets each `len` lanes that are neighbours along the last axis act as one, in the arrays that
    /// are then added. All get their common result from [`sums`](super::Passes::sums), and the first
    /// one's where [`derive`](super::Passes::derive) takes a first value. Other passes see each alone.
    #[doc(hidden)]
    pub fn in_bundles(self, len: usize) -> Result<Self> {
        let divides =
            |&last: &usize| last.is_multiple_of(len) && !self.runs_along(self.shape.len() - 1);
        require_shape!(
            len == 1
                || (2..=Self::LONGEST_BUNDLE).contains(&len)
                    && self.shape.last().is_some_and(divides),
            "the lanes of {} do not fall into bundles of {len}",
            self.shape
        );
        Ok(Lanes { bundle: len, ..self })
    }
}

impl Group<'_> {
    /// Gives the lanes of each bundle one value, in a `slot` that has been filled in the work's type.
    #[inline]
    pub(super) fn share(&self, slot: Block, shared: Shared) {
        match (self.walk.bundle, self.work_type) {
            (1, _) => {}
            (_, DType::F64) => self.share_as::<f64>(slot, shared),
            _ => self.share_as::<f32>(slot, shared),
        }
    }

    #[inline(never)]
    fn share_as<T: Element + Add<Output = T>>(&self, slot: Block, shared: Shared) {
        assert!(slot.dtype() == T::DTYPE);
        // SAFETY: the type is checked, and no pass runs meanwhile.
        for bundle in unsafe { slot.run_mut::<T>(self.width) }.chunks_mut(self.walk.bundle) {
            let value = match shared {
                Shared::Sum => bundle[1..].iter().fold(bundle[0], |sum, &term| sum + term),
                Shared::First => bundle[0],
            };
            bundle.fill(value);
        }
    }
}

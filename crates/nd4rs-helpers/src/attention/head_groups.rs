//! Grouped-query attention. Once the heads are split into two axes, it is only broadcasting.

use nd4rs_array::{MAX_RANK, Shape, SpecRef};

use super::operands::{Qkv, batch_of, heads_of};
use crate::Result;
use crate::views::AnyView;

/// The groups of neighbouring query heads that each share one head of the keys and values.
#[derive(Clone, Copy)]
pub(super) struct HeadGroups {
    /// 1 wherever the heads broadcast as they are, or do not fit.
    count: usize,
}

impl HeadGroups {
    pub(super) fn of(qkv: Qkv<SpecRef>) -> HeadGroups {
        let Qkv { q, k, v } = qkv.map(|operand| heads_of(operand.shape()));
        let count = k.max(v);
        let has_room = qkv.into_array().iter().all(|operand| operand.rank() < MAX_RANK);
        let fits = k.min(v) > 0 && count < q && q.is_multiple_of(count) && has_room;
        HeadGroups { count: if fits { count } else { 1 } }
    }

    pub(super) fn are_several(self) -> bool {
        self.count > 1
    }

    /// Leading axes whose heads have become `[groups, heads of a group]`.
    pub(super) fn split_batch(self, batch: &[usize]) -> Shape {
        match batch.split_last().filter(|_| self.are_several()) {
            Some((&heads, outer)) => {
                batch_of(outer, [heads.min(self.count), heads.div_ceil(self.count)])
            }
            None => batch.into(),
        }
    }

    /// The same for any operand.
    pub(super) fn split<V: AnyView>(self, operand: V) -> Result<V> {
        match operand.lengths().split_last_chunk().filter(|_| self.are_several()) {
            Some((batch, &matrix)) => {
                let shape = batch_of(&self.split_batch(batch), matrix);
                operand.reshaped(&shape)
            }
            None => Ok(operand),
        }
    }
}

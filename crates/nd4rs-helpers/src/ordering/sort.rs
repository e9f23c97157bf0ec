//! A stable sort along an axis.

use nd4rs_array::{DType, InOut, View, ViewMut, resolve_axis};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, largest, map_values};

use crate::Result;
use crate::indexing::gather_elements;
use crate::keys::keys_of;
use crate::views::with_last;

/// An order along an axis. NaN is the largest value, and equal values keep their order.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Sort {
    pub axis: i64,
    pub descending: bool,
}

impl Sort {
    /// Writes those of the sorted `values` and of their `indices` in `x` that are wanted.
    pub fn run(
        self,
        launch: &LaunchContext,
        x: &View,
        values: Option<&mut ViewMut>,
        indices: Option<&mut ViewMut>,
    ) -> Result {
        let order = with_last(resolve_axis(self.axis, x.rank())?, x.rank());
        if x.is_empty() {
            return Ok(());
        }
        let x = x.permute(&order)?;
        let mut places = launch.scratch(DType::I64, x.shape())?;
        self.rank_rows(launch, &x, places.view_mut().into_slice()?)?;
        if let Some(values) = values {
            gather_elements(
                launch,
                &x,
                &places.view(),
                -1,
                &mut values.view_mut().permute(&order)?,
            )?;
        }
        let Some(indices) = indices else { return Ok(()) };
        copy(launch, &places.view(), &mut indices.view_mut().permute(&order)?)
    }

    fn rank_rows(self, launch: &LaunchContext, x: &View, places: &mut [i64]) -> Result {
        let len = x.shape()[x.rank() - 1];
        let mut keys = keys_of(launch, x, len)?;
        let mut keys = keys.view_mut();
        if !self.descending {
            map_values(launch, InOut::in_place(&mut keys), |key: u64| !key)?;
        }
        match keys.dtype() {
            DType::U64 => largest::<u64>(launch, keys.into_slice()?, len, len, true, places),
            _ => largest::<u32>(launch, keys.into_slice()?, len, len, true, places),
        }
    }
}

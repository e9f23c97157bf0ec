//! A checked product, as its tasks share it.

use nd4rs_array::{DType, Scalar};
use nd4rs_execution::LaunchContext;

use super::geometry::Geometry;
use super::post_ops::Hook;
use crate::strided::Block;

/// Below this many multiply-adds a thread, waking one costs more than it saves.
pub(super) const MIN_WORK_PER_THREAD: usize = 1 << 18;

#[derive(Debug)]
pub(super) struct Problem<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) geometry: Geometry,
    /// The type of the accumulators.
    pub(super) acc_type: DType,
    pub(super) workers: usize,
    pub(super) epilogue: Epilogue,
    /// It follows the epilogue.
    pub(super) hook: Option<Hook<'a>>,
}

impl Problem<'_> {
    /// The items of the batch that one task takes, so that small ones share the cost of starting it.
    pub(super) fn items_per_task(&self) -> usize {
        let items = self.geometry.batch.len();
        let each = self.geometry.work() / items.max(1);
        (MIN_WORK_PER_THREAD / each.max(1)).min(items / (4 * self.workers)).max(1)
    }
}

/// What turns `a·b` into `scale·max(a·b + addend, lower_bound)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Epilogue {
    pub(super) addend: Addend,
    pub(super) lower_bound: f64,
    pub(super) scale: Option<Scalar>,
}

impl Epilogue {
    pub(super) const IDENTITY: Epilogue =
        Epilogue { addend: Addend::None, lower_bound: f64::NEG_INFINITY, scale: None };
}

/// What the sums start from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Addend {
    None,
    /// The same `m × n` matrix in each item of the batch.
    Bias(Block),
    /// The values that `c` has.
    C,
}

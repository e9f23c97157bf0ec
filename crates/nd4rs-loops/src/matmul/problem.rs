//! A checked product, as its tasks share it.

use nd4rs_array::{DType, Scalar};
use nd4rs_execution::LaunchContext;

use super::geometry::Geometry;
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
}

/// What turns `a·b` into `scale·max(a·b + bias, lower_bound)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Epilogue {
    /// One row.
    pub(super) bias: Option<Block>,
    pub(super) lower_bound: f64,
    pub(super) scale: Option<Scalar>,
}

impl Epilogue {
    pub(super) const IDENTITY: Epilogue =
        Epilogue { bias: None, lower_bound: f64::NEG_INFINITY, scale: None };
}

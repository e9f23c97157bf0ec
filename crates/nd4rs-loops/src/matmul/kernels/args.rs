//! The contract between the kernels and their callers.

use crate::strided::{Block, Extent};

/// `c = max(a·b + c_in, lower_bound)`, for some rows of `a` and one KC block.
#[derive(Clone, Copy)]
pub(in crate::matmul) struct KernelArgs {
    pub(in crate::matmul) a: Block,
    /// The first panel.
    pub(in crate::matmul) b: Block,
    /// From one panel of `b` to the next, in elements.
    pub(in crate::matmul) panel_stride: usize,
    /// Where to pack the panels of `b` while they are read. `a` then has at most MR rows.
    pub(in crate::matmul) pack_to: Option<Block>,
    /// The bias, or the result of the earlier KC blocks. It may be `c` itself. With a column stride
    /// of 0, each row is one vector, which is broadcast.
    pub(in crate::matmul) c_in: Block,
    pub(in crate::matmul) c: Block,
    pub(in crate::matmul) lower_bound: f64,
    /// The size of `c`.
    pub(in crate::matmul) extent: Extent,
    /// The rows of a panel of `b`. In the VNNI layout, each covers two columns of `a`.
    pub(in crate::matmul) k: usize,
}

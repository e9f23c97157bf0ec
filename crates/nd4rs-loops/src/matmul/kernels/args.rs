//! The contract between the kernels and their callers.

use crate::strided::{Block, Extent};

/// `c = max(a·b + c_in, lower_bound)`, for some rows of `a` and one KC block.
///
/// `c_in` and `c` are row-major, in the accumulators' type. Only their values within the extent are
/// used.
#[derive(Clone, Copy)]
pub(in crate::matmul) struct KernelArgs {
    /// In the accumulators' type, with any strides. For panels in the VNNI layout, it is `bf16` and
    /// row-major.
    pub(in crate::matmul) a: Block,
    pub(in crate::matmul) b: Block,
    pub(in crate::matmul) layout_of_b: LayoutOfB,
    /// The bias, or the result of the earlier KC blocks. It may be `c` itself. With a column stride
    /// of 0, each row is one vector, which is broadcast.
    pub(in crate::matmul) c_in: Option<Block>,
    pub(in crate::matmul) c: Block,
    pub(in crate::matmul) lower_bound: f64,
    /// The size of `c`.
    pub(in crate::matmul) extent: Extent,
    /// The rows of a panel of `b`. In the VNNI layout, each covers two columns of `a`.
    pub(in crate::matmul) k: usize,
}

/// How a microkernel finds the values of `b`. Those for integers and the VNNI layout take only panels.
#[derive(Clone, Copy)]
pub(in crate::matmul) enum LayoutOfB {
    /// In panels that are `stride` elements apart. The last is padded to a whole register.
    Panels { stride: usize },
    /// Row-major, in any float type that is summed in the accumulators'. The microkernel packs it
    /// while it multiplies the first rows of `a`, which hides the time that packing takes.
    RowMajor {
        /// Room for the panels, or for one if they are not kept.
        pack_to: Block,
        /// Whether more rows of `a` will need them. If not, `a` has at most MR rows.
        keeps_panels: bool,
    },
    /// Column-major, in the same types. `a` is row-major, and each value of `c` is a dot product.
    ColumnMajor,
}

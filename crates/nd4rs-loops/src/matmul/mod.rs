//! Batched matrix multiplication (GEMM) with a fused epilogue, and convolution on top of it.
//!
//! The names are those of BLIS. `a` is `m × k`, `b` is `k × n`, and `c` is `m × n`.
//!
//! | Name | Meaning |
//! |---|---|
//! | MC × NC | the block of `c` that one task computes |
//! | KC | the part of `k` that is accumulated in registers. A packed KC × NC block of `b` stays in L2 |
//! | MR × NR | the tile of `c` that the microkernel holds in registers |
//! | panel | NR columns of `b`, packed row-major; or MR rows of `a`, which stay in L1 |
//! | epilogue | the addend, lower bound and scale, applied while a tile is hot |
//! | post-ops | a residual and an activation, applied by a hook while some rows of `c` are in the cache |
//!
//! Unlike BLIS, it packs `a` only where the kernel cannot read it well in place, and its innermost
//! loop around the microkernel is the one over the panels of `b`. With few rows in `a`, it does not
//! pack `b` either. The order of each sum does not depend on how `c` is divided among tasks.
//!
//! [`driver`] checks a call, and [`geometry`] reduces its batch axes and may transpose it. Then
//! either [`plan`] chooses the block sizes and [`blocked`] runs the loops around the [`kernels`], or,
//! for many tiny matrices, [`interleaved`] computes one in each SIMD lane.

mod accumulator;
mod blocked;
mod convolution;
mod driver;
mod geometry;
mod interleaved;
mod kernels;
mod operands;
mod packed_weights;
mod packing;
mod plan;
mod post_ops;
mod problem;
mod quantized;
mod repeated;
mod single;
#[cfg(test)]
mod tests;

pub use convolution::{Connections, Convolution, Filters, Structure};
pub use driver::Matmul;
pub use packed_weights::PackedWeights;
pub use post_ops::{Activation, PostOps, UnaryFormula};
pub use quantized::{
    BlockFormat, BlockWeights, IntegerProduct, pack_bytes, packed_shape, try_quantize_to_bytes,
};
pub use repeated::RepeatedMatmul;
pub(crate) use single::SingleProduct;

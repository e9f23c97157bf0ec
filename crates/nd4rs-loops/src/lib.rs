//! The loops that the kernels of nd4rs run on.
//!
//! A kernel states its [`formula!`] once, over a SIMD [`Vector`]. The drivers here supply the
//! rest: strides, broadcasting, element types, the SIMD level and threads. Their results have the
//! same bits for any number of threads.
//!
//! ```
//! use nd4rs_array::{Array, InOut};
//! use nd4rs_execution::LaunchContext;
//! use nd4rs_loops::{formula, map};
//!
//! let mut x = Array::from_vec(vec![0.0_f32, 20.0, -20.0], [3])?;
//! let scale = 3.0;
//! let scaled_tanh = formula!([scale], |x| x.tanh() * scale);
//! map(LaunchContext::global(), InOut::in_place(&mut x.view_mut()), scaled_tanh)?;
//! assert_eq!(x.as_slice::<f32>()?, [0.0, 3.0, -3.0]);
//! # Ok::<(), nd4rs_array::ArrayError>(())
//! ```
//!
//! # Types
//!
//! Operands may differ in type. A formula or a product is computed in `f64` if any operand is
//! `f64`, and in `f32` otherwise, and is rounded once to the type of the output. A product's bias
//! has no say in that. A formula is also computed in `f64` if an operand has integers of 32 bits or
//! more, which `f32` would round.

#![allow(unsafe_code, reason = "vector instructions, and threads that share an output")]

#[doc(hidden)]
pub mod blas;
mod copy;
mod elementwise;
mod factors;
mod formula;
mod generate;
mod grid_sample;
mod kernel;
mod lanes;
mod largest;
mod local;
pub mod math;
mod matmul;
mod pad;
mod parallel;
mod pool;
mod reduce;
mod resample;
mod scan;
mod scatter;
mod search;
mod simd;
mod small_sort;
mod strided;
mod take;
mod tasks;
mod tiles;
mod window;

pub use copy::{copy, fill, mutable_copy, try_join_rows};
pub use elementwise::{
    map, map_values, zip, zip_channels, zip_many, zip_values, zip3, zip3_values,
};
#[doc(hidden)]
pub use factors::{Factors, HEADROOM, power_of_two};
pub use formula::Formula;
pub use generate::{generate, generate_from};
#[doc(hidden)]
pub use grid_sample::{GridSampler, Interpolant, Outside};
#[doc(hidden)]
pub use kernel::formula_type;
pub use kernel::work_type;
pub use lanes::{Fold, Group, Lanes, Operand, Passes, Program};
#[doc(hidden)]
pub use largest::largest;
#[doc(hidden)]
pub use local::{LocalMatrix, LocalStack, zip_local};
#[doc(hidden)]
pub use matmul::{
    Activation, BlockFormat, BlockWeights, Connections, Convolution, Filters, IntegerProduct,
    PostOps, RepeatedMatmul, Structure, UnaryFormula, pack_bytes, packed_shape,
    try_quantize_to_bytes,
};
pub use matmul::{Matmul, PackedWeights};
#[doc(hidden)]
pub use pad::{Surround, try_pad};
#[doc(hidden)]
pub use pool::{pool, pool_gradient};
pub use reduce::{fold, reduce, reduce_values};
#[doc(hidden)]
pub use resample::{Resampler, Taps};
pub use scan::Scan;
#[doc(hidden)]
pub use scatter::{Combine, combine_rows};
pub use search::{Extreme, put_at_extremes, search};
pub use simd::{Mask, Vector};
#[doc(hidden)]
pub use small_sort::sort_few_by_key;
#[doc(hidden)]
pub use strided::{Axes, Axis};
pub use take::{put_rows, take, take_rows};
#[doc(hidden)]
pub use tasks::Tasks;
#[doc(hidden)]
pub use tiles::{Tile, for_each_tile};
#[doc(hidden)]
pub use window::WindowAxis;

type Result<T = (), E = nd4rs_array::ArrayError> = std::result::Result<T, E>;

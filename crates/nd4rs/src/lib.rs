//! libnd4j's op layer in Rust: ops declared once, found by name, and run on tuned kernels.
//!
//! Call an op through its typed function in [`ops`]:
//!
//! ```
//! use nd4rs::{Array, ops};
//!
//! let x = Array::from_vec(vec![-2.0_f32, 3.0, 9.0], [3])?;
//! let y = ops::relu6(&x, 0.0).run()?;
//! assert_eq!(y.as_slice::<f32>()?, [0.0, 3.0, 6.0]);
//! # Ok::<(), nd4rs::Error>(())
//! ```
//!
//! Or find it by name with [`op()`], and call it through its [`Op`]:
//!
//! ```
//! use nd4rs::{Args, Array, DType, LaunchContext, Spec};
//!
//! let (relu6, args) = (nd4rs::op("relu6")?, Args::new().t([0.0]));
//! let specs = relu6.output_specs(&[Spec::new(DType::I32, [3])], &args)?;
//! let mut y = Array::zeros(specs[0].dtype(), specs[0].shape())?;
//!
//! let x = Array::from_vec(vec![-2, 3, 9], [3])?;
//! relu6.run_into(LaunchContext::global(), &[x.view()], &args, &mut [y.view_mut()])?;
//! assert_eq!(y.as_slice::<i32>()?, [0, 3, 6]);
//! # Ok::<(), nd4rs::Error>(())
//! ```
//!
//! Declare ops of your own with [`op!`], [`configurable_op!`] and [`custom_op!`], on the kernels in
//! [`helpers`] and the drivers in [`loops`].
//!
//! # Features
//!
//! | Feature | What it adds |
//! |---|---|
//! | `all-ops`, the default | every family of ops |
//! | `activations`, `arithmetic` and so on | one family: the op reference lists them |
//! | `cuda` | `nd4rs::cuda`: the activations and dense layers on an NVIDIA GPU |
//! | `graph` | `nd4rs::graph`: graphs, gradients and training, with `io` and `serde` |
//! | `io` | `nd4rs::io`: npy, npz, safetensors and JSON files |
//! | `onnx` | `nd4rs::onnx`: ONNX models as graphs, with `graph` and `all-ops` |
//! | `serde` | the serde forms of arrays, specs, arguments and descriptors |
//! | `verify` | `nd4rs::verify`: the checks that an op of your own should pass |

#![forbid(unsafe_code)]

pub mod ops;

pub use nd4rs_array::{
    Array, ArrayError, DType, Element, InOut, Layout, MAX_RANK, Scalar, Shape, Spec, SpecRef,
    TypeSet, View, ViewMut, bf16, f16, ndarray, require_shape, resolve_axis,
};
#[cfg(feature = "cuda")]
pub use nd4rs_cuda as cuda;
pub use nd4rs_declarable::{
    ArgValue, Args, CountedList, Error, ErrorKind, Op, all_ops, choice, configurable_op, custom_op,
    descriptor, op,
};
pub use nd4rs_dispatch::match_dtype;
pub use nd4rs_execution::{EnvError, LaunchContext, Scratch, SimdLevel, rayon};
#[cfg(feature = "graph")]
pub use nd4rs_graph as graph;
pub use nd4rs_helpers as helpers;
#[cfg(feature = "io")]
pub use nd4rs_io as io;
pub use nd4rs_loops as loops;
pub use nd4rs_loops::PackedWeights;
#[cfg(feature = "onnx")]
pub use nd4rs_onnx as onnx;
#[cfg(feature = "verify")]
pub use nd4rs_verify as verify;

/// The result of a call. `?` turns an [`ArrayError`] into its [`Error`] too.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

// Without a reference to it, the linker would drop the registrations of the op set.
use nd4rs_ops as _;

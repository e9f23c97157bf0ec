//! Loads an ONNX model as a [`Graph`], which can be run, differentiated, trained and saved like any other.
//!
//! ```no_run
//! # let ids = nd4rs_array::ndarray::array![[101_i64, 102]];
//! use nd4rs_graph::inputs;
//!
//! let mut runner = nd4rs_onnx::load("model.onnx")?.compile()?.runner();
//! let hidden = runner.run(inputs!["input_ids" => &ids])?.get("last_hidden_state")?;
//! # Ok::<(), nd4rs_graph::Error>(())
//! ```
//!
//! Each operator is a function that adds ordinary nodes. [`operators!`] registers more.

#![forbid(unsafe_code)]

mod import;
mod node;
mod operators;
mod order;
mod proto;
mod registry;
mod skim;
mod source;
mod tensor;
mod wire;
mod write;

use std::path::Path;

#[doc(hidden)]
pub use inventory;
use nd4rs_declarable::{ErrorKind, LaunchContext};
use nd4rs_graph::{Error, Graph, Result};
pub use node::Node;
#[doc(hidden)]
pub use registry::{OPSETS, Operator, Table, all_operators};
pub use write::save_weights;

use crate::source::Source;

/// Loads the model in a file, with any external data that lies in its folder or below.
///
/// The float initialisers of its main graph are the graph's weights, under their own names. The file stays
/// open, and each large array is read only when it is needed. If the model needs what nd4rs lacks, the error
/// lists all of it.
pub fn load(path: impl AsRef<Path>) -> Result<Graph> {
    load_on(path, LaunchContext::global())
}

/// [`load`], refusing a model whose nodes would take more than the memory limit of `launch`.
pub fn load_on(path: impl AsRef<Path>, launch: &LaunchContext) -> Result<Graph> {
    let path = path.as_ref();
    Source::open(path)
        .and_then(|source| import::import(source, launch))
        .map_err(|cause| cause.in_file(path))
}

/// [`load`] from the contents of a file, which can have no external data.
pub fn load_bytes(bytes: impl Into<Vec<u8>>) -> Result<Graph> {
    load_bytes_on(bytes.into(), LaunchContext::global())
}

/// [`load_bytes`], as [`load_on`].
#[doc(hidden)]
pub fn load_bytes_on(bytes: Vec<u8>, launch: &LaunchContext) -> Result<Graph> {
    import::import(Source::of_bytes(bytes), launch)
}

/// A saved graph is known by its ending, and any other file is taken for ONNX.
#[doc(hidden)]
pub fn load_any(path: &Path, launch: &LaunchContext) -> Result<Graph> {
    if nd4rs_io::is_archive(path).is_ok() {
        Graph::load_on(path, launch)
    } else {
        load_on(path, launch)
    }
}

fn invalid(reason: impl Into<String>) -> Error {
    Error::invalid(ErrorKind::Value, reason)
}

/// Returns an error with a formatted reason, unless a condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        if !$condition {
            return Err($crate::invalid(format!($($reason)+)));
        }
    };
}

use require;

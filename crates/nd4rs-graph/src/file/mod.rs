//! Saved graphs: one safetensors file, with the arrays as its tensors and the rest as JSON in its metadata.

mod format;
mod load;
mod save;

use std::path::Path;

pub use format::METADATA_KEY;
pub(crate) use format::Progress;
pub(crate) use load::load;
use nd4rs_execution::LaunchContext;
pub(crate) use save::save;

use crate::ir::{Data, ValueId};
use crate::{Graph, Result};

/// What a trainer saves beside its graph.
pub(crate) struct Checkpoint {
    pub(crate) loss: ValueId,
    pub(crate) moments: Vec<(String, Data)>,
    pub(crate) progress: Progress,
}

impl Graph {
    /// Saves the graph to a `.safetensors` file, in which each weight and state is an array under its name.
    ///
    /// A save that fails or is interrupted leaves an earlier file as it was. Nodes that no output or update
    /// needs are left out.
    pub fn save(&self, path: impl AsRef<Path>) -> Result {
        save(path.as_ref(), &*self.checked()?, None)
    }

    /// Loads a saved graph, or the graph of a checkpoint.
    ///
    /// The file stays open, and each large array is read only when it is needed.
    pub fn load(path: impl AsRef<Path>) -> Result<Graph> {
        Graph::load_on(path, LaunchContext::global())
    }

    /// [`load`](Self::load), refusing a graph whose nodes would take more than the memory limit of `launch`.
    pub fn load_on(path: impl AsRef<Path>, launch: &LaunchContext) -> Result<Graph> {
        load(path.as_ref(), launch).map(|(graph, _)| graph)
    }
}

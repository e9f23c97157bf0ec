//! The JSON of a saved graph. Files that were saved must keep opening, so a change here is a new version.
//!
//! Values are numbered as they are defined: 0 is `is_training`, and then come the inputs, the variables,
//! the constants, and the parameters and outputs in the order of the text. A node can read only an earlier
//! value, so there is no way to write a cycle.

use nd4rs_array::DType;
use nd4rs_declarable::Args;
use serde::{Deserialize, Serialize};

use crate::ir::Role;
use crate::{Dim, Optimizer};

/// The key of the JSON in the file's metadata.
pub const METADATA_KEY: &str = "nd4rs.graph";
pub(super) const VERSION: u64 = 1;

/// What every version has.
#[derive(Deserialize)]
pub(super) struct Versioned {
    pub(super) version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GraphForm {
    pub(super) version: u64,
    pub(super) inputs: Vec<InputForm>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) lengths_may_differ: bool,
    pub(super) variables: Vec<VariableForm>,
    /// The name of each one's array.
    pub(super) constants: Vec<String>,
    pub(super) nodes: Vec<NodeForm>,
    pub(super) outputs: Vec<(String, usize)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) trainer: Option<TrainerForm>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InputForm {
    pub(super) name: String,
    pub(super) dtype: DType,
    /// With none, it can have any.
    pub(super) shape: Option<Vec<Dim>>,
}

/// Its array has its name.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VariableForm {
    pub(super) name: String,
    pub(super) role: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) next: Option<usize>,
}

/// A node with bodies is an `If`, a `Loop` or a `Scan`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NodeForm {
    pub(super) op: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<String>,
    pub(super) inputs: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) args: Option<Box<Args>>,
    /// How many of the inputs of a `Scan` are sequences.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sequences: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) bodies: Vec<BodyForm>,
    pub(super) outputs: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BodyForm {
    pub(super) parameters: Vec<usize>,
    pub(super) nodes: Vec<NodeForm>,
    pub(super) results: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TrainerForm {
    pub(super) loss: usize,
    /// The names of their arrays, for each weight in turn.
    pub(super) moments: Vec<String>,
    pub(super) progress: Progress,
}

/// What a trainer does, and how far it has come.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Progress {
    pub(crate) optimizer: Optimizer,
    /// The names of the weights that it trains.
    pub(crate) weights: Vec<String>,
    /// The names of the states whose updates it runs.
    pub(crate) states: Vec<String>,
    pub(crate) seed: u64,
    pub(crate) steps: u64,
}

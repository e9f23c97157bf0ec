//! Decodes a model without its tensors' bytes, which stay in the file until they are needed.

use std::io::{BufRead, Seek};

use nd4rs_declarable::LaunchContext;
use nd4rs_graph::Result;
use prost::Message;

use crate::wire::{Fields, append_message};
use crate::{invalid, proto, require};

/// About the most memory that a byte of the messages becomes, on the way to a plan.
const BYTES_PER_BYTE: usize = 96;
/// A subgraph is three messages deep, and prost decodes a hundred.
const MAX_NESTING: usize = 90;
/// A run of bytes that is shorter is not worth a read of its own.
const LEAST_LEFT: u64 = 256;
const LEFT_IN_FILE: u32 = 50_000;

/// The messages on the way to a tensor.
#[derive(Clone, Copy)]
enum Kind {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    Tensor,
}

enum Treatment {
    Copy,
    Enter(Kind),
    LeaveInFile,
    /// Doc strings, metadata and the types of inner values, which can outweigh the nodes.
    Drop,
}

fn treatment(kind: Kind, tag: u32) -> Treatment {
    use Kind::*;
    match (kind, tag) {
        (Model, 7) | (Attribute, 6) => Treatment::Enter(Graph),
        (Model, 25) => Treatment::Enter(Function),
        (Graph, 1) | (Function, 7) => Treatment::Enter(Node),
        (Node, 5) => Treatment::Enter(Attribute),
        (Graph | Attribute, 5) => Treatment::Enter(Tensor),
        // Packed floats are the same bytes as raw data.
        (Tensor, 4 | 9 | 10) => Treatment::LeaveInFile,
        (Model, 6 | 14 | 20) | (Graph, 10 | 13 | 16) | (Node, 6 | 9) | (Tensor, LEFT_IN_FILE) => {
            Treatment::Drop
        }
        _ => Treatment::Copy,
    }
}

pub(crate) fn skim(
    stream: impl BufRead + Seek,
    len: u64,
    launch: &LaunchContext,
) -> Result<proto::Model> {
    let mut skimmer = Skimmer { fields: Fields::new(stream), launch, kept: 0 };
    let bytes = skimmer.message(Kind::Model, len, 0)?;
    proto::Model::decode(&bytes[..])
        .map_err(|error| invalid(format!("it is damaged, or is no ONNX model: {error}")))
}

struct Skimmer<'a, R> {
    fields: Fields<R>,
    launch: &'a LaunchContext,
    /// What the fields so far will take in memory.
    kept: usize,
}

impl<R: BufRead + Seek> Skimmer<'_, R> {
    fn message(&mut self, kind: Kind, end: u64, depth: usize) -> Result<Vec<u8>> {
        require!(depth < MAX_NESTING, "its subgraphs are nested too deeply");
        let mut out = Vec::new();
        while let Some(field) = self.fields.next(end)? {
            let start = self.fields.position;
            // The numbers of a tensor only widen, where other bytes become messages, nodes and steps.
            let growth = if let Kind::Tensor = kind { 16 } else { BYTES_PER_BYTE };
            match treatment(kind, field.tag) {
                Treatment::Drop => self.fields.skip(field)?,
                Treatment::Enter(inner) if field.is_delimited() => {
                    self.keep(2, BYTES_PER_BYTE)?;
                    append_message(
                        field.tag,
                        &self.message(inner, start + field.len(), depth + 1)?,
                        &mut out,
                    );
                }
                Treatment::LeaveInFile if field.len() >= LEAST_LEFT => {
                    prost::encoding::uint64::encode_repeated(
                        LEFT_IN_FILE,
                        &[start, field.len()],
                        &mut out,
                    );
                    self.fields.skip(field)?;
                }
                _ => self
                    .keep(field.len() + 2, growth)
                    .and_then(|()| self.fields.copy(field, &mut out))?,
            }
        }
        Ok(out)
    }

    fn keep(&mut self, bytes: u64, growth: usize) -> Result {
        self.kept = self
            .kept
            .saturating_add(usize::try_from(bytes).unwrap_or(usize::MAX).saturating_mul(growth));
        Ok(self.launch.charge(self.kept).map(drop)?)
    }
}

//! Writes trained weights into a copy of the model's file.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use nd4rs_array::Array;
use nd4rs_graph::{Graph, Result};
use prost::Message;

use crate::source::Source;
use crate::tensor::{self, Tensor};
use crate::wire::{Fields, append_message};
use crate::{invalid, proto, require};

const GRAPH: u32 = 7;
const INITIALIZER: u32 = 5;
/// The most that protobuf's readers take.
const MOST_BYTES: usize = i32::MAX as usize;

/// Writes a copy of the model at `original` to `path`, in which each initialiser that is a weight of `graph`
/// has that weight's values.
///
/// The copy holds the initialisers that were external too, so it must stay under 2 GiB. A save that fails or
/// is interrupted leaves an earlier file as it was, and `path` may be `original`.
pub fn save_weights(graph: &Graph, original: impl AsRef<Path>, path: impl AsRef<Path>) -> Result {
    let original = original.as_ref();
    let copy = Source::open(original).and_then(|source| with_weights(graph, Arc::new(source)));
    Ok(nd4rs_io::save_bytes(path.as_ref(), &copy.map_err(|cause| cause.in_file(original))?)?)
}

fn with_weights(graph: &Graph, source: Arc<Source>) -> Result<Vec<u8>> {
    let mut model =
        Array::zeros(nd4rs_array::DType::U8, [source.model.len.try_into().unwrap_or(usize::MAX)])?
            .into_vec()?;
    source.model.read_at(0, &mut model)?;
    let (weights, mut is_any_replaced) =
        (HashSet::<String>::from_iter(graph.weight_names()), false);
    let mut replace_initializer = |message: &[u8]| {
        let old = proto::Tensor::decode(message).map_err(|error| invalid(error.to_string()))?;
        if !weights.contains(&old.name) && !tensor::is_external(&old) {
            return Ok(message.to_vec());
        }
        let dtype = tensor::dtype(old.data_type.into()).map_err(invalid)?;
        let array = if weights.contains(&old.name) {
            is_any_replaced = true;
            graph.array(&old.name)?
        } else {
            Arc::new(Tensor::new(&old, dtype, &source)?.read()?)
        };
        let fits = array.dtype() == dtype && array.shape() == tensor::shape(&old.dims)?;
        require!(fits, "its `{}` is not like the graph's, which is {}", old.name, array.spec());
        let (data_type, raw_data) = (tensor::type_number(dtype), array.view().as_bytes()?.to_vec());
        Ok(proto::Tensor {
            name: old.name,
            dims: old.dims,
            data_type,
            raw_data,
            ..Default::default()
        }
        .encode_to_vec())
    };
    let copy =
        replace(&model, GRAPH, &mut |graph| replace(graph, INITIALIZER, &mut replace_initializer))?;
    require!(is_any_replaced, "none of its initialisers is a weight of the graph");
    require!(
        copy.len() <= MOST_BYTES,
        "with its weights it would be over 2 GiB, which one ONNX file cannot be"
    );
    Ok(copy)
}

/// `message` with what `edit` makes of each inner message that has `tag`. All else stays as it is.
fn replace(
    message: &[u8],
    tag: u32,
    edit: &mut dyn FnMut(&[u8]) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let (mut fields, mut out) = (Fields::new(Cursor::new(message)), Vec::new());
    while let Some(field) = fields.next(message.len() as u64)? {
        if field.tag == tag && field.is_delimited() {
            append_message(
                tag,
                &edit(&message[fields.position as usize..][..field.len() as usize])?,
                &mut out,
            );
            fields.skip(field)?;
        } else {
            fields.copy(field, &mut out)?;
        }
    }
    Ok(out)
}

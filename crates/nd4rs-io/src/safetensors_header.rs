//! The JSON header of a `.safetensors` file.

use indexmap::IndexMap;
use nd4rs_array::{DType, Spec, View};
use safetensors::Dtype;
use safetensors::tensor::{Metadata as Layout, TensorInfo};
use serde::{Deserialize, Serialize, Serializer};

use crate::Result;
use crate::entries::Entries;
use crate::error::{in_array, require};
use crate::source::Metadata;

/// The one key of the header that is not an array's name.
const METADATA_KEY: &str = "__metadata__";

const TYPES: [(DType, &str, Dtype); 13] = [
    (DType::Bool, "BOOL", Dtype::BOOL),
    (DType::I8, "I8", Dtype::I8),
    (DType::I16, "I16", Dtype::I16),
    (DType::I32, "I32", Dtype::I32),
    (DType::I64, "I64", Dtype::I64),
    (DType::U8, "U8", Dtype::U8),
    (DType::U16, "U16", Dtype::U16),
    (DType::U32, "U32", Dtype::U32),
    (DType::U64, "U64", Dtype::U64),
    (DType::F16, "F16", Dtype::F16),
    (DType::BF16, "BF16", Dtype::BF16),
    (DType::F32, "F32", Dtype::F32),
    (DType::F64, "F64", Dtype::F64),
];

#[derive(Serialize)]
pub(crate) struct Header {
    #[serde(rename = "__metadata__", skip_serializing_if = "Metadata::is_empty")]
    pub(crate) metadata: Metadata,
    #[serde(flatten, serialize_with = "in_order")]
    pub(crate) tensors: IndexMap<String, Tensor>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Tensor {
    /// Text, because the format keeps gaining types, and a new one must not spoil the whole file.
    dtype: String,
    shape: Vec<usize>,
    pub(crate) data_offsets: (usize, usize),
}

impl Header {
    pub(crate) fn parse(json: &[u8]) -> Result<Header> {
        let Entries(mut entries) = serde_json::from_slice(json)?;
        let metadata = entries.shift_remove(METADATA_KEY).unwrap_or_default();
        let metadata: Option<_> = serde_json::from_value(metadata)
            .map_err(|error| format!("`{METADATA_KEY}`: {error}"))?;
        let tensors = entries.into_iter().map(|(name, entry)| {
            let tensor = serde_json::from_value(entry).map_err(|e| in_array(&name, e.into()))?;
            Ok((name, tensor))
        });
        let tensors = tensors.collect::<Result<_>>()?;
        Ok(Header { metadata: metadata.unwrap_or_default(), tensors })
    }

    /// Lists `arrays` in their own order, with their elements end to end in the order of `stored`.
    pub(crate) fn describe(
        arrays: &IndexMap<String, View<'_>>,
        stored: &[usize],
        metadata: &Metadata,
    ) -> Result<Header> {
        require!(!arrays.contains_key(METADATA_KEY), "the name `{METADATA_KEY}` is reserved");
        let mut offsets = vec![(0, 0); arrays.len()];
        let mut start = 0_usize;
        for &position in stored {
            let size = arrays[position].spec().byte_size()?;
            let end = start.checked_add(size).ok_or("the arrays are too large")?;
            offsets[position] = (start, end);
            start = end;
        }
        let tensors = arrays.iter().zip(offsets).map(|((name, array), data_offsets)| {
            let Some(&(_, dtype, _)) = TYPES.iter().find(|row| row.0 == array.dtype()) else {
                return Err(format!("safetensors has no {}", array.dtype()).into());
            };
            let (dtype, shape) = (dtype.to_owned(), array.shape().to_vec());
            Ok((name.clone(), Tensor { dtype, shape, data_offsets }))
        });
        Ok(Header { metadata: metadata.clone(), tensors: tensors.collect::<Result<_>>()? })
    }

    /// The size of all the elements. The safetensors crate checks that each array fills its place,
    /// and that they leave no gaps.
    pub(crate) fn data_size(&self) -> Result<usize> {
        let mut tensors: Vec<_> =
            self.tensors.iter().map(|(name, tensor)| (name.clone(), tensor.info())).collect();
        tensors.sort_by_key(|(_, info)| info.data_offsets);
        Ok(Layout::new(None, tensors)?.data_len())
    }
}

impl Tensor {
    pub(crate) fn spec(&self) -> Result<Spec> {
        let Some(&(dtype, ..)) = TYPES.iter().find(|row| row.1 == self.dtype) else {
            let kind = match self.dtype.chars().next() {
                Some('C') => "complex numbers",
                Some('F') => "floats of this size",
                _ => "elements of this type",
            };
            return Err(format!("{kind} are not supported (the type is {})", self.dtype).into());
        };
        let spec = Spec::new(dtype, &self.shape);
        spec.byte_size()?;
        Ok(spec)
    }

    /// An unsupported array counts as the bytes that it spans.
    fn info(&self) -> TensorInfo {
        let (start, end) = self.data_offsets;
        let (dtype, shape) = match TYPES.iter().find(|row| row.1 == self.dtype) {
            Some(&(.., dtype)) => (dtype, self.shape.clone()),
            None => (Dtype::U8, vec![end.saturating_sub(start)]),
        };
        TensorInfo { dtype, shape, data_offsets: (start, end) }
    }
}

fn in_order<S: Serializer>(map: &IndexMap<String, Tensor>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(map)
}

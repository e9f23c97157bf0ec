//! ONNX's tensors as arrays.

use std::sync::Arc;

use nd4rs_array::{Array, DType, Element, Spec};
use nd4rs_dispatch::match_dtype;
use nd4rs_graph::Result;

use crate::source::Source;
use crate::{invalid, proto, require};

/// Each of ONNX's types by its number: ours, or its name.
const TYPES: [Result<DType, &str>; 27] = {
    use DType::*;
    [
        Err("undefined"),
        Ok(F32),
        Ok(U8),
        Ok(I8),
        Ok(U16),
        Ok(I16),
        Ok(I32),
        Ok(I64),
        Err("string"),
        Ok(Bool),
        Ok(F16),
        Ok(F64),
        Ok(U32),
        Ok(U64),
        Err("complex64"),
        Err("complex128"),
        Ok(BF16),
        Err("float8e4m3fn"),
        Err("float8e4m3fnuz"),
        Err("float8e5m2"),
        Err("float8e5m2fnuz"),
        Err("uint4"),
        Err("int4"),
        Err("float4e2m1"),
        Err("float8e8m0"),
        Err("uint2"),
        Err("int2"),
    ]
};
const EXTERNAL: i32 = 1;

/// The error names the type that nd4rs lacks.
pub(crate) fn dtype(number: i64) -> Result<DType, String> {
    match usize::try_from(number).ok().and_then(|number| TYPES.get(number)) {
        Some(known) => known.map_err(|name| format!("the type {name}")),
        None => Err(format!("the type number {number}")),
    }
}

pub(crate) fn type_number(dtype: DType) -> i32 {
    TYPES.iter().position(|known| *known == Ok(dtype)).unwrap_or(0) as i32
}

/// A tensor whose size has been checked, and whose bytes may still be in a file.
pub(crate) struct Tensor {
    pub(crate) spec: Spec,
    elements: Elements,
}

enum Elements {
    Decoded(Array),
    /// The start and the length of each run of bytes, in the model's file or in the one at this location.
    InFile {
        source: Arc<Source>,
        location: Option<String>,
        runs: Vec<[u64; 2]>,
    },
}

impl Tensor {
    pub(crate) fn new(
        tensor: &proto::Tensor,
        dtype: DType,
        source: &Arc<Source>,
    ) -> Result<Tensor> {
        let check = || {
            let spec = Spec::new(dtype, shape(&tensor.dims)?);
            let elements = locate(tensor, spec.byte_size()? as u64, source)?;
            let elements =
                elements.map_or_else(|| decode(tensor, &spec).map(Elements::Decoded), Ok)?;
            Ok(Tensor { spec, elements })
        };
        check().map_err(|cause: nd4rs_graph::Error| {
            invalid(format!("the tensor `{}`: {cause}", tensor.name))
        })
    }

    pub(crate) fn read(&self) -> Result<Array> {
        match &self.elements {
            Elements::Decoded(array) => Ok(array.clone()),
            Elements::InFile { source, location, runs } => {
                let file = location.as_ref().map_or_else(
                    || Ok(Arc::clone(&source.model)),
                    |location| source.external(location),
                )?;
                Array::from_bytes_with(self.spec.dtype(), self.spec.shape(), |mut bytes| {
                    runs.iter().try_for_each(|&[start, len]| {
                        file.read_at(start, bytes.split_off_mut(..len as usize).unwrap_or_default())
                    })
                })
            }
        }
    }
}

pub(crate) fn is_external(tensor: &proto::Tensor) -> bool {
    tensor.data_location == EXTERNAL
}

pub(crate) fn shape(dims: &[i64]) -> Result<Vec<usize>> {
    dims.iter()
        .map(|&length| {
            usize::try_from(length).map_err(|_| invalid(format!("it has the length {length}")))
        })
        .collect()
}

/// Where the `size` bytes of `tensor` lie, unless they are in the message.
fn locate(tensor: &proto::Tensor, size: u64, source: &Arc<Source>) -> Result<Option<Elements>> {
    let entry = |key: &str| {
        tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| entry.value.trim())
    };
    let number = |key, default| {
        entry(key).map_or(Ok(default), |text| {
            text.parse().map_err(|_| invalid(format!("its {key} is `{text}`")))
        })
    };
    let (location, runs, file_len) = if is_external(tensor) {
        let location =
            entry("location").ok_or_else(|| invalid("its external data has no location"))?;
        (
            Some(location.to_owned()),
            vec![[number("offset", 0)?, number("length", size)?]],
            source.external(location)?.len,
        )
    } else if tensor.left_in_file.is_empty() {
        return Ok(None);
    } else {
        (None, tensor.left_in_file.as_chunks().0.to_vec(), source.model.len)
    };
    let found = runs.iter().fold(0_u64, |sum, run| sum.saturating_add(run[1]));
    require!(found == size, "it needs {size} bytes, but has {found}");
    require!(
        runs.iter().all(|[start, len]| start.saturating_add(*len) <= file_len),
        "its data runs past the end of its file, which is truncated"
    );
    Ok(Some(Elements::InFile { source: Arc::clone(source), location, runs }))
}

fn decode(tensor: &proto::Tensor, spec: &Spec) -> Result<Array> {
    let (dtype, shape, raw) = (spec.dtype(), spec.shape(), &tensor.raw_data);
    if !raw.is_empty() {
        require!(
            raw.len() == spec.byte_size()?,
            "it needs {} bytes, but has {}",
            spec.byte_size()?,
            raw.len()
        );
        return Array::from_bytes_with(dtype, shape, |bytes| {
            bytes.copy_from_slice(raw);
            Ok(())
        });
    }
    let narrow = tensor.int32_data.iter().copied();
    Ok(match dtype {
        DType::F32 => Array::from_vec(tensor.float_data.clone(), shape),
        DType::F64 => Array::from_vec(tensor.double_data.clone(), shape),
        DType::I64 => Array::from_vec(tensor.int64_data.clone(), shape),
        DType::U64 => Array::from_vec(tensor.uint64_data.clone(), shape),
        DType::U32 => {
            Array::from_vec(tensor.uint64_data.iter().map(|&value| value as u32).collect(), shape)
        }
        DType::F16 => Array::from_vec(
            narrow.map(|bits| nd4rs_array::f16::from_bits(bits as u16)).collect(),
            shape,
        ),
        DType::BF16 => Array::from_vec(
            narrow.map(|bits| nd4rs_array::bf16::from_bits(bits as u16)).collect(),
            shape,
        ),
        _ => match_dtype!(dtype, T => Array::from_vec(narrow.map(i32::cast::<T>).collect(), shape)),
    }?)
}

//! The serde form of arrays. Users store it, so it must stay readable.
//!
//! A text format gets `{"dtype", "shape", "data"}` with plain values. A binary format, which may
//! not describe its values, gets the same three fields with `data` as little-endian bytes.

use nd4rs_dispatch::match_dtype;
use serde::ser::{self, SerializeStruct};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::buffer::try_with_capacity;
use crate::raw::layout_of_values;
use crate::{Array, ArrayError, DType, Result, Scalar, Spec, View};

type Outcome<T, E> = std::result::Result<T, E>;

impl Serialize for View<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Outcome<S::Ok, S::Error> {
        self.require_plain("the array").map_err(ser::Error::custom)?;
        let mut fields = serializer.serialize_struct("Array", 3)?;
        fields.serialize_field("dtype", &self.dtype())?;
        fields.serialize_field("shape", self.shape())?;
        fields.serialize_field("data", &DataOf(self))?;
        fields.end()
    }
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, serializer: S) -> Outcome<S::Ok, S::Error> {
        self.view().serialize(serializer)
    }
}

struct DataOf<'a>(&'a View<'a>);

impl Serialize for DataOf<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Outcome<S::Ok, S::Error> {
        let DataOf(view) = self;
        if !serializer.is_human_readable() {
            return serializer.serialize_bytes(&little_endian(view).map_err(ser::Error::custom)?);
        }
        match view.dtype() {
            DType::F32 => serializer.collect_seq(view.scalars().map(ShortestF32)),
            _ => serializer.collect_seq(view.scalars()),
        }
    }
}

struct ShortestF32(Scalar);

impl Serialize for ShortestF32 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Outcome<S::Ok, S::Error> {
        /// The one magnitude whose shortest digits give its neighbour when read through an `f64`.
        const ROUNDS_TWICE: f32 = 7.038531e-26;
        match self.0 {
            Scalar::Float(value) if value.is_finite() && value.abs() != f64::from(ROUNDS_TWICE) => {
                serializer.serialize_f32(value as f32)
            }
            value => value.serialize(serializer),
        }
    }
}

fn little_endian(view: &View<'_>) -> Result<Vec<u8>> {
    let copy = view.to_array()?;
    let mut bytes = try_with_capacity(view.spec().byte_size()?)?;
    bytes.extend_from_slice(copy.view().as_bytes()?);
    swap_if_big_endian(&mut bytes, view.dtype());
    Ok(bytes)
}

fn swap_if_big_endian(bytes: &mut [u8], dtype: DType) {
    if cfg!(target_endian = "big") {
        bytes.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
    }
}

#[derive(Deserialize)]
#[serde(
    rename = "Array",
    expecting = "an array with `dtype`, `shape` and `data`",
    deny_unknown_fields
)]
struct TextForm {
    dtype: DType,
    shape: Vec<usize>,
    data: Vec<Scalar>,
    #[serde(default)]
    order: Order,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    #[serde(alias = "C")]
    C,
    #[serde(alias = "F")]
    F,
}

#[derive(Deserialize)]
#[serde(rename = "Array")]
struct BinaryForm {
    dtype: DType,
    shape: Vec<usize>,
    #[serde(with = "serde_bytes")]
    data: Vec<u8>,
}

impl<'de> Deserialize<'de> for Array {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Outcome<Self, D::Error> {
        let array = if deserializer.is_human_readable() {
            TextForm::deserialize(deserializer)?.into_array()
        } else {
            BinaryForm::deserialize(deserializer)?.into_array()
        };
        array.map_err(de::Error::custom)
    }
}

impl TextForm {
    fn into_array(self) -> Result<Array> {
        let array = Array::from_scalars(self.dtype, &self.data, &self.shape)?;
        match self.order {
            Order::C => Ok(array),
            Order::F => Ok(array.view().transpose().to_array()?.into_transposed()),
        }
    }
}

impl Array {
    /// An array of `values`, each of which must [fit](Scalar::fit) `dtype`. For readers of text.
    #[doc(hidden)]
    pub fn from_scalars(dtype: DType, values: &[Scalar], shape: &[usize]) -> Result<Array> {
        layout_of_values(dtype, values.len(), shape)?;
        let misfit = |index: usize| {
            ArrayError::Value(format!("{} (value {index}) does not fit {dtype}", values[index]))
        };
        match_dtype!(dtype, T => {
            let mut typed = try_with_capacity(values.len())?;
            for (index, value) in values.iter().enumerate() {
                typed.push(value.fit::<T>().ok_or_else(|| misfit(index))?);
            }
            Array::from_vec(typed, shape)
        })
    }
}

impl BinaryForm {
    fn into_array(self) -> Result<Array> {
        let BinaryForm { dtype, shape, data } = self;
        let spec = Spec::new(dtype, &shape);
        let (needed, given) = (spec.byte_size()?, data.len());
        crate::require_shape!(
            needed == given,
            "{spec} takes {needed} bytes, but {given} were given"
        );
        Array::from_bytes_with(dtype, shape, |bytes| {
            bytes.copy_from_slice(&data);
            swap_if_big_endian(bytes, dtype);
            Ok(())
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Spec", deny_unknown_fields)]
struct SpecForm {
    dtype: DType,
    shape: Vec<usize>,
}

/// Writes `{"dtype": "f32", "shape": [32, 784]}`. Known values are not part of the form.
impl Serialize for Spec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Outcome<S::Ok, S::Error> {
        SpecForm { dtype: self.dtype(), shape: self.shape().to_vec() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Spec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Outcome<Self, D::Error> {
        SpecForm::deserialize(deserializer).map(|form| Spec::new(form.dtype, form.shape))
    }
}

//! Arrays written as JSON lists of lists, whose nesting is their shape.

use std::fmt;

use nd4rs_array::{Array, ArrayError, DType, MAX_RANK, Scalar};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, SeqAccess, Visitor};

use crate::Result;
use crate::error::require;

/// Parses strict JSON. Without a `dtype`, numbers are `f32` and booleans are `bool`, and a number
/// that is too large is refused with `advice` on how to name a type.
pub(crate) fn parse(json: &str, dtype: Option<DType>, advice: &str) -> Result<Array> {
    let (values, shape) = flatten(json)?;
    let chosen = dtype.map_or_else(|| implied_type(&values), Ok)?;
    Array::from_scalars(chosen, &values, &shape).map_err(|error| match error {
        ArrayError::Value(_) if dtype.is_none() => format!("{error}; {advice}").into(),
        _ => error.into(),
    })
}

/// The values as they are written, and their shape.
pub(crate) fn flatten(json: &str) -> Result<(Vec<Scalar>, Vec<usize>)> {
    let mut seen = Seen::default();
    let mut deserializer = serde_json::Deserializer::from_str(json);
    Item { seen: &mut seen, depth: 0 }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok((seen.values, seen.lengths.into_iter().flatten().collect()))
}

fn implied_type(values: &[Scalar]) -> Result<DType> {
    let booleans = values.iter().filter(|value| matches!(value, Scalar::Bool(_))).count();
    require!(booleans == 0 || booleans == values.len(), "it mixes booleans and numbers");
    Ok(if booleans == 0 { DType::F32 } else { DType::Bool })
}

/// What the text has held so far.
#[derive(Default)]
struct Seen {
    /// For each depth at which a list has begun, the length of the first, once that has ended.
    lengths: Vec<Option<usize>>,
    values: Vec<Scalar>,
}

/// A list or a value, inside `depth` lists.
struct Item<'a> {
    seen: &'a mut Seen,
    depth: usize,
}

const UNEVEN_DEPTH: &str = "the lists are ragged: a value and a list lie at the same depth";

impl Item<'_> {
    fn value<'de, E: de::Error>(self, value: impl IntoDeserializer<'de, E>) -> Result<(), E> {
        let value = Scalar::deserialize(value.into_deserializer())?;
        if self.depth < self.seen.lengths.len() {
            return Err(E::custom(UNEVEN_DEPTH));
        }
        self.seen.values.push(value);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Item<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a boolean or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Item { seen, depth } = self;
        let refuse = |message: &str| Err(de::Error::custom(message));
        if depth == MAX_RANK {
            return refuse(&format!("the lists nest deeper than the rank limit of {MAX_RANK}"));
        }
        if depth == seen.lengths.len() {
            if !seen.values.is_empty() {
                return refuse(UNEVEN_DEPTH);
            }
            seen.lengths.push(None);
        }
        let mut length = 0;
        while list.next_element_seed(Item { seen, depth: depth + 1 })?.is_some() {
            length += 1;
        }
        match *seen.lengths[depth].get_or_insert(length) {
            first if first == length => Ok(()),
            first => {
                refuse(&format!("the lists are ragged: length {length} follows length {first}"))
            }
        }
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.value(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.value(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.value(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.value(value)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<(), E> {
        self.value(word)
    }
}

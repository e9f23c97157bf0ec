use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use nd4rs_array::{DType, Element, Scalar};
use serde::de::{self, IntoDeserializer, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::value::Stored;
use super::{ArgValue, Args};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename = "Args", default, deny_unknown_fields)]
struct ArgsForm {
    /// Scalars, so that an infinity has its word.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    t_args: Vec<Scalar>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    i_args: Vec<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    b_args: Vec<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    d_args: Vec<DType>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    args: BTreeMap<String, ArgValue>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    without: Vec<Cow<'static, str>>,
}

impl Serialize for Args {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let form = ArgsForm {
            t_args: self.t.iter().copied().map(Scalar::Float).collect(),
            i_args: self.i.to_vec(),
            b_args: self.b.to_vec(),
            d_args: self.d.to_vec(),
            args: self
                .named
                .iter()
                .map(|(name, value)| (name.to_string(), value.clone()))
                .collect(),
            without: self.without.to_vec(),
        };
        form.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Args {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Args, D::Error> {
        let form = ArgsForm::deserialize(deserializer)?;
        if form.t_args.iter().any(|value| matches!(value, Scalar::Bool(_))) {
            return Err(de::Error::custom("`t_args` are numbers, not booleans"));
        }
        let floats = form.t_args.into_iter().map(f64::from_scalar);
        let named = form.args.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let by_position = Args::new().t(floats).i(form.i_args).b(form.b_args).d(form.d_args);
        Ok(Args { named, without: form.without.into(), ..by_position })
    }
}

impl Serialize for ArgValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Stored::Scalar(scalar) => scalar.serialize(serializer),
            Stored::List(list) => serializer.collect_seq(list),
            Stored::Word(word) => serializer.serialize_str(word),
        }
    }
}

impl<'de> Deserialize<'de> for ArgValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<ArgValue, D::Error> {
        deserializer.deserialize_any(ArgValueVisitor)
    }
}

struct ArgValueVisitor;

impl<'de> Visitor<'de> for ArgValueVisitor {
    type Value = ArgValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a boolean, a list of those, or a word")
    }

    fn visit_bool<E>(self, value: bool) -> Result<ArgValue, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<ArgValue, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<ArgValue, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<ArgValue, E> {
        Ok(value.into())
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<ArgValue, E> {
        let infinity: Result<Scalar, E> = Scalar::deserialize(word.into_deserializer());
        Ok(ArgValue(infinity.map_or_else(|_| Stored::Word(word.to_owned().into()), Stored::Scalar)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<ArgValue, A::Error> {
        let list = std::iter::from_fn(|| items.next_element().transpose());
        Ok(ArgValue(Stored::List(list.collect::<Result<_, _>>()?)))
    }
}

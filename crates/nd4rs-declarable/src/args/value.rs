use std::borrow::Cow;
use std::fmt;

use nd4rs_array::{DType, Element, Scalar};
use smallvec::SmallVec;

/// The value of a named argument: a number, a boolean, a list of those, a type or a word.
///
/// Make one with `From`, or with `parse` from text such as `0.2`, `true`, `[0,-1]` or `nhwc`.
#[derive(Clone, Debug, PartialEq)]
pub struct ArgValue(pub(super) Stored);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stored {
    Scalar(Scalar),
    List(SmallVec<[Scalar; 4]>),
    Word(Cow<'static, str>),
}

impl ArgValue {
    /// `None` for no values.
    pub(super) fn of(values: impl Iterator<Item = Value<'static>>) -> Option<ArgValue> {
        let mut list = SmallVec::new();
        for value in values {
            match value {
                Value::Scalar(scalar) => list.push(scalar),
                Value::Word(word) => return Some(word.into()),
            }
        }
        (!list.is_empty()).then_some(ArgValue(Stored::List(list)))
    }

    /// The one number, or those of the list, and whether it is a list. A word has none.
    #[doc(hidden)]
    pub fn scalars(&self) -> Option<(&[Scalar], bool)> {
        match &self.0 {
            Stored::Scalar(scalar) => Some((std::slice::from_ref(scalar), false)),
            Stored::List(list) => Some((list, true)),
            Stored::Word(_) => None,
        }
    }

    #[inline]
    pub(super) fn values(&self) -> impl ExactSizeIterator<Item = Value<'_>> {
        let len = if let Stored::List(list) = &self.0 { list.len() } else { 1 };
        (0..len).map(|index| match &self.0 {
            Stored::Scalar(scalar) => Value::Scalar(*scalar),
            Stored::List(list) => Value::Scalar(list[index]),
            Stored::Word(word) => Value::Word(word),
        })
    }
}

macro_rules! from_scalars {
    ($($type:ty => $element:ty),*) => {$(
        impl From<$type> for ArgValue {
            #[inline]
            fn from(value: $type) -> ArgValue {
                ArgValue(Stored::Scalar(normal(value as $element)))
            }
        }

        impl From<&[$type]> for ArgValue {
            #[inline]
            fn from(values: &[$type]) -> ArgValue {
                ArgValue(Stored::List(values.iter().map(|&value| normal(value as $element)).collect()))
            }
        }

        impl<const N: usize> From<&[$type; N]> for ArgValue {
            #[inline]
            fn from(values: &[$type; N]) -> ArgValue {
                values.as_slice().into()
            }
        }

        impl<const N: usize> From<[$type; N]> for ArgValue {
            #[inline]
            fn from(values: [$type; N]) -> ArgValue {
                values.as_slice().into()
            }
        }
    )*};
}

from_scalars!(bool => bool, i32 => i64, i64 => i64, u64 => u64, usize => u64, f32 => f64, f64 => f64);

/// An integer is signed wherever it can be, so that equal values compare equal.
#[inline]
fn normal(value: impl Element) -> Scalar {
    match value.to_scalar() {
        Scalar::UInt(value) => i64::try_from(value).map_or(Scalar::UInt(value), Scalar::Int),
        scalar => scalar,
    }
}

impl From<Scalar> for ArgValue {
    fn from(value: Scalar) -> ArgValue {
        ArgValue(Stored::Scalar(value))
    }
}

impl From<DType> for ArgValue {
    fn from(dtype: DType) -> ArgValue {
        dtype.name().into()
    }
}

impl From<&'static str> for ArgValue {
    fn from(word: &'static str) -> ArgValue {
        ArgValue(Stored::Word(word.into()))
    }
}

impl From<String> for ArgValue {
    fn from(word: String) -> ArgValue {
        ArgValue(Stored::Word(word.into()))
    }
}

/// Text that is no number, boolean or list of them is a word, which the op may then refuse.
impl std::str::FromStr for ArgValue {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<ArgValue, Self::Err> {
        let scalar = |text: &str| {
            let text = text.trim();
            (text.parse().map(Scalar::Bool).ok())
                .or_else(|| text.parse().map(Scalar::Int).ok())
                .or_else(|| text.parse().map(Scalar::UInt).ok())
                .or_else(|| text.parse().map(Scalar::Float).ok())
        };
        let text = text.trim();
        let stored = match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(items) if items.trim().is_empty() => Some(Stored::List(SmallVec::new())),
            None if !text.contains(',') => scalar(text).map(Stored::Scalar),
            items => items
                .unwrap_or(text)
                .split(',')
                .map(scalar)
                .collect::<Option<_>>()
                .map(Stored::List),
        };
        Ok(ArgValue(stored.unwrap_or_else(|| Stored::Word(text.to_owned().into()))))
    }
}

/// One value of an argument, wherever it came from.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A number or a boolean.
    Scalar(Scalar),
    /// Text, such as the name of a type or of a choice.
    Word(&'a str),
}

/// All the values of one argument.
pub type Values<'v, 'a> = &'v mut dyn ExactSizeIterator<Item = Value<'a>>;

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Scalar(scalar) => scalar.fmt(f),
            Value::Word(word) => write!(f, "`{word}`"),
        }
    }
}

/// Writes what `parse` reads.
impl fmt::Display for ArgValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Stored::Scalar(scalar) => scalar.fmt(f),
            Stored::List(list) => {
                write!(f, "[{}]", list.iter().map(Scalar::to_string).collect::<Vec<_>>().join(","))
            }
            Stored::Word(word) => word.fmt(f),
        }
    }
}

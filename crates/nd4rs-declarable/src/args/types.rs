//! The Rust types that an argument can be declared with.

use std::marker::PhantomData;
use std::ops::Deref;

use nd4rs_array::{DType, Scalar};
use smallvec::SmallVec;

use super::{Value, Values};
use crate::error::Counted;

/// How a shape function and a body see a list argument. It dereferences to a slice.
pub type List<T> = SmallVec<[T; 8]>;

/// Bounds the memory for a list that is read from an input, which may be a broadcast view.
const MAX_LIST: usize = 1 << 20;

/// An error completes the sentence "argument `x` must …".
type Reading<T> = Result<T, String>;

/// A type that an argument can be declared with.
#[diagnostic::on_unimplemented(
    message = "an argument cannot have the type `{Self}`",
    note = "use f64, i64, u64, usize, bool, Scalar, DType, str, a `choice!`, or `[T; N]`, `[T]` or `Option<T>` of those"
)]
pub trait ArgType {
    /// What the shape function and the body get.
    type Read;
    /// What a default is written as.
    type Default;

    /// The positions that it takes, or `None` for all that remain.
    const WIDTH: Option<usize> = Some(1);

    /// Whether, by position, its values follow their count.
    const IS_COUNTED: bool = false;

    /// Whether, by position, it can be a T, an I or a B argument.
    const IS_ANY_NUMBER: bool = false;

    /// For a choice, the number and the word of each option.
    const OPTIONS: &'static [(i64, &'static str)] = &[];

    /// The type that a value gives to an output whose rule names it.
    fn dtype(_: &Self::Read) -> Option<DType> {
        None
    }

    /// Reads the values that were given.
    fn read(values: Values) -> Reading<Self::Read>;

    /// Stands in for values that were not.
    fn from_default(default: Self::Default) -> Self::Read;
}

#[inline(always)]
fn read_one<T>(
    values: Values,
    expected: &str,
    convert: impl FnOnce(Value) -> Option<T>,
) -> Reading<T> {
    let (count, first) = (values.len(), values.next());
    first.filter(|_| count == 1).and_then(convert).ok_or_else(|| unexpected(expected, count, first))
}

#[cold]
fn unexpected(expected: &str, count: usize, first: Option<Value>) -> String {
    match (count, first) {
        (1, Some(value)) => format!("be {expected}, but is {value}"),
        _ => format!("be {expected}, but has {}", Counted(count, "value")),
    }
}

/// Reads a `choice!` from its number or its name, and gives the index of the option.
pub fn read_choice(values: Values, options: &[(i64, &str)]) -> Reading<usize> {
    let find = |value: Value| {
        options.iter().position(|&(number, name)| match value {
            Value::Scalar(scalar) => scalar.fit() == Some(number),
            Value::Word(word) => word == name,
        })
    };
    read_one(values, "{}", find).map_err(|reason| {
        let options: Vec<_> =
            options.iter().map(|(number, name)| format!("{name} ({number})")).collect();
        reason.replacen("{}", &options.join(" or "), 1)
    })
}

macro_rules! single {
    ($($type:ty, $expected:literal, $value:pat => $convert:expr;)*) => {$(
        impl ArgType for $type {
            type Read = Self;
            type Default = Self;

            #[inline(always)]
            fn read(values: Values) -> Reading<Self> {
                read_one(values, $expected, |value| match value {
                    $value => $convert,
                    #[allow(unreachable_patterns)]
                    _ => None,
                })
            }

            #[inline]
            fn from_default(default: Self) -> Self {
                default
            }
        }
    )*};
}

single! {
    f64, "a number", Value::Scalar(scalar) => number(scalar)?.fit().filter(|value: &f64| !value.is_nan());
    i64, "an integer", Value::Scalar(scalar) => scalar.fit();
    u64, "an integer from 0 up", Value::Scalar(scalar) => scalar.fit();
    usize, "an integer from 0 up", Value::Scalar(scalar) => scalar.fit::<u64>()?.try_into().ok();
    bool, "true or false (1 or 0)", Value::Scalar(scalar) => scalar.fit();
    DType, "the name of a type, or libnd4j's number for it", value => dtype(value);
}

impl ArgType for Scalar {
    type Read = Self;
    type Default = Self;

    const IS_ANY_NUMBER: bool = true;

    fn dtype(value: &Scalar) -> Option<DType> {
        Some(match value {
            Scalar::Bool(_) => DType::Bool,
            Scalar::Int(_) if value.fit::<i32>().is_some() => DType::I32,
            Scalar::Int(_) => DType::I64,
            Scalar::UInt(_) => DType::U64,
            _ => DType::F32,
        })
    }

    fn read(values: Values) -> Reading<Self> {
        read_one(values, "one number or truth value", |value| match value {
            Value::Scalar(scalar) => Some(scalar),
            Value::Word(_) => None,
        })
    }

    fn from_default(default: Self) -> Self {
        default
    }
}

/// How a shape function and a body see a `str` argument. Up to 1 KiB, it allocates nothing.
#[derive(Clone, Debug)]
pub struct Text(SmallVec<[u8; 1024]>);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.0).expect("it was copied from a str")
    }
}

impl ArgType for str {
    type Read = Text;
    type Default = &'static str;

    fn read(values: Values) -> Reading<Text> {
        read_one(values, "text, given by name", |value| match value {
            Value::Word(word) => Some(Text(word.as_bytes().into())),
            Value::Scalar(_) => None,
        })
    }

    fn from_default(default: &'static str) -> Text {
        Text(default.as_bytes().into())
    }
}

fn dtype(value: Value) -> Option<DType> {
    use DType::*;
    const NUMBERS: [(i64, DType); 13] = [
        (1, Bool),
        (3, F16),
        (5, F32),
        (6, F64),
        (7, I8),
        (8, I16),
        (9, I32),
        (10, I64),
        (11, U8),
        (12, U16),
        (13, U32),
        (14, U64),
        (17, BF16),
    ];
    match value {
        Value::Word(word) => word.parse().ok(),
        Value::Scalar(scalar) => {
            let given = number(scalar)?.fit::<i64>()?;
            NUMBERS.iter().find(|(number, _)| *number == given).map(|&(_, dtype)| dtype)
        }
    }
}

#[inline]
fn number(scalar: Scalar) -> Option<Scalar> {
    (!matches!(scalar, Scalar::Bool(_))).then_some(scalar)
}

impl<T: ArgType<Read = T> + Copy + Default, const N: usize> ArgType for [T; N] {
    type Read = Self;
    type Default = Self;

    const WIDTH: Option<usize> = Some(N);

    fn read(values: Values) -> Reading<Self> {
        if values.len() != N {
            return Err(format!("have {}, but has {}", Counted(N, "value"), values.len()));
        }
        let mut items = [T::default(); N];
        for (item, value) in items.iter_mut().zip(values) {
            *item = T::read(&mut [value].into_iter())?;
        }
        Ok(items)
    }

    fn from_default(default: Self) -> Self {
        default
    }
}

impl<T: ArgType<Read = T>> ArgType for [T] {
    type Read = List<T>;
    type Default = [T; 0];

    const WIDTH: Option<usize> = None;

    fn read(values: Values) -> Reading<List<T>> {
        if values.len() > MAX_LIST {
            return Err(format!("have {MAX_LIST} values at most, but has {}", values.len()));
        }
        values.map(|value| T::read(&mut [value].into_iter())).collect()
    }

    fn from_default([]: [T; 0]) -> List<T> {
        List::new()
    }
}

/// The type of a list argument whose values, by position, follow their count. By name it is a
/// plain list, and that is what the op sees.
#[derive(Debug)]
pub struct CountedList<T>(PhantomData<T>);

impl<T: ArgType<Read = T>> ArgType for CountedList<T> {
    type Read = List<T>;
    type Default = [T; 0];

    const WIDTH: Option<usize> = None;
    const IS_COUNTED: bool = true;

    fn read(values: Values) -> Reading<List<T>> {
        <[T]>::read(values)
    }

    fn from_default(default: [T; 0]) -> List<T> {
        <[T]>::from_default(default)
    }
}

/// Takes the first of `values`, which must count the others.
pub(super) fn take_count(values: Values) -> Reading<()> {
    match (values.next(), values.len()) {
        (Some(Value::Scalar(count)), len) if count.fit() == Some(len as u64) => Ok(()),
        _ => Err("follow its length".to_owned()),
    }
}

impl<T: ArgType> ArgType for Option<T> {
    type Read = Option<T::Read>;
    type Default = Option<T::Read>;

    const WIDTH: Option<usize> = T::WIDTH;
    const IS_COUNTED: bool = T::IS_COUNTED;
    const IS_ANY_NUMBER: bool = T::IS_ANY_NUMBER;
    const OPTIONS: &'static [(i64, &'static str)] = T::OPTIONS;

    fn dtype(value: &Self::Read) -> Option<DType> {
        T::dtype(value.as_ref()?)
    }

    fn read(values: Values) -> Reading<Self::Read> {
        T::read(values).map(Some)
    }

    fn from_default(default: Self::Default) -> Self::Read {
        default
    }
}

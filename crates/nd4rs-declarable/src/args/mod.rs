//! A call's arguments, and how an op reads them.

mod reader;
#[cfg(feature = "serde")]
mod serde;
mod types;
mod value;

use std::borrow::Cow;

use nd4rs_array::{DType, Scalar};
use smallvec::SmallVec;

use crate::descriptor::ArgumentKind;
pub use reader::ArgReader;
pub use types::{ArgType, CountedList, List, read_choice};
pub use value::{ArgValue, Value, Values};

/// The arguments of a call: libnd4j's four lists, by position, and any argument by name.
///
/// ```
/// use nd4rs_declarable::Args;
///
/// let by_position = Args::new().t([0.2]);
/// let by_name = Args::new().named("alpha", 0.2);
/// let mixed = Args::new().i([0, 2]).named("keep_dims", true);
/// ```
///
/// # Serde
///
/// With the `serde` feature, the form is that of a batch request, and every field is optional:
/// `{"t_args": [0.2], "i_args": [1], "b_args": [true], "d_args": ["f16"], "args": {"axes": [0]},
/// "without": ["dx"]}`.
/// Named arguments need a format that describes its values, as JSON, TOML and YAML do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Args {
    t: SmallVec<[f64; 4]>,
    i: SmallVec<[i64; 12]>,
    b: SmallVec<[bool; 8]>,
    d: SmallVec<[DType; 8]>,
    named: SmallVec<[(Cow<'static, str>, ArgValue); 3]>,
    without: SmallVec<[Cow<'static, str>; 1]>,
}

impl Args {
    /// No arguments.
    #[inline]
    pub fn new() -> Args {
        Args::default()
    }

    /// Appends T arguments.
    #[must_use]
    pub fn t(mut self, values: impl IntoIterator<Item = f64>) -> Args {
        self.t.extend(values);
        self
    }

    /// Appends I arguments.
    #[must_use]
    pub fn i(mut self, values: impl IntoIterator<Item = i64>) -> Args {
        self.i.extend(values);
        self
    }

    /// Appends B arguments.
    #[must_use]
    pub fn b(mut self, values: impl IntoIterator<Item = bool>) -> Args {
        self.b.extend(values);
        self
    }

    /// Appends D arguments.
    #[must_use]
    pub fn d(mut self, values: impl IntoIterator<Item = DType>) -> Args {
        self.d.extend(values);
        self
    }

    /// Sets an argument by name, in place of an earlier value under that name.
    #[must_use]
    #[inline]
    pub fn named(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<ArgValue>) -> Args {
        self.set(name.into(), value.into());
        self
    }

    /// Leaves the optional input or the output with this name out of the call.
    ///
    /// The call's inputs go to the other declared ones, so a later optional input can be given
    /// without an earlier one. It takes and returns only the other outputs, in their order. An
    /// output that is left out costs no work if it is [skippable](crate::Op::skippable_outputs), and
    /// is otherwise written to scratch memory.
    #[must_use]
    pub fn without(mut self, operand: impl Into<Cow<'static, str>>) -> Args {
        self.without.push(operand.into());
        self
    }

    /// The names that [`without`](Self::without) was given.
    #[doc(hidden)]
    #[inline]
    pub fn omitted(&self) -> &[Cow<'static, str>] {
        &self.without
    }

    pub(crate) fn omits(&self, operand: &str) -> bool {
        self.without.iter().any(|name| name == operand)
    }

    #[doc(hidden)]
    #[inline]
    pub fn set(&mut self, name: Cow<'static, str>, value: ArgValue) {
        match self.named.iter_mut().find(|(known, _)| *known == name) {
            Some((_, earlier)) => *earlier = value,
            None => self.named.push((name, value)),
        }
    }

    #[inline]
    fn count(&self, kind: ArgumentKind) -> usize {
        match kind {
            ArgumentKind::T => self.t.len(),
            ArgumentKind::I => self.i.len(),
            ArgumentKind::B => self.b.len(),
            ArgumentKind::D => self.d.len(),
        }
    }

    #[inline(always)]
    fn at(&self, kind: ArgumentKind, position: usize) -> Value<'static> {
        match kind {
            ArgumentKind::T => Value::Scalar(Scalar::Float(self.t[position])),
            ArgumentKind::I => Value::Scalar(Scalar::Int(self.i[position])),
            ArgumentKind::B => Value::Scalar(Scalar::Bool(self.b[position])),
            ArgumentKind::D => Value::Word(self.d[position].name()),
        }
    }

    #[inline]
    fn by_name(&self, name: &str) -> Option<&ArgValue> {
        self.named.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }
}

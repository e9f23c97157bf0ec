use std::any::Any;
use std::fmt;

use super::tidy;
use crate::expansion::{Alternative, ArgType};
use crate::{ArgValue, DType};

/// Which of libnd4j's four lists of arguments one is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// Floats.
    T,
    /// Integers.
    I,
    /// Booleans.
    B,
    /// Element types.
    D,
}

impl ArgumentKind {
    pub(crate) const ALL: [ArgumentKind; 4] = [Self::T, Self::I, Self::B, Self::D];
}

impl fmt::Display for ArgumentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A default as it was written, and its value, which is an `ArgType::Default`.
type Preset = (&'static str, fn() -> &'static dyn Any);

/// A declared argument. It prints as its name and its default: `alpha = 0.01`.
#[derive(Debug)]
pub struct Argument {
    pub(crate) name: &'static str,
    pub(crate) kind: ArgumentKind,
    type_name: &'static str,
    pub(crate) width: Option<usize>,
    pub(crate) is_counted: bool,
    pub(crate) is_any_number: bool,
    pub(crate) options: &'static [(i64, &'static str)],
    pub(crate) default: Option<Preset>,
    pub(crate) alternative: Alternative,
}

impl Argument {
    #[doc(hidden)]
    pub const fn new<T: ArgType + ?Sized>(
        name: &'static str,
        kind: ArgumentKind,
        type_name: &'static str,
        default: Option<Preset>,
        alternative: Alternative,
    ) -> Argument {
        let (width, is_counted, is_any_number) = (T::WIDTH, T::IS_COUNTED, T::IS_ANY_NUMBER);
        let options = T::OPTIONS;
        Argument {
            name,
            kind,
            type_name,
            width,
            is_counted,
            is_any_number,
            options,
            default,
            alternative,
        }
    }

    /// The name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The list that it is in, when it is given by position.
    pub fn kind(&self) -> ArgumentKind {
        self.kind
    }

    /// Its Rust type, as declared: `f64`, `[usize; 2]`, `[i64]`.
    pub fn type_name(&self) -> &'static str {
        self.type_name
    }

    /// The positions that it takes, or `None` for a list, which takes those that remain.
    pub fn width(&self) -> Option<usize> {
        self.width
    }

    /// Its default, as declared. Without one it is required.
    pub fn default(&self) -> Option<&'static str> {
        self.default.map(|(text, _)| text)
    }

    /// Its default as a call by name would give it: an option or a type as its word.
    pub(crate) fn default_in_words(&self) -> Option<String> {
        let (text, value) = self.default?;
        if let Some(dtype) = value().downcast_ref::<DType>() {
            return Some(dtype.to_string());
        }
        let text = tidy(text);
        let variant = text.rsplit("::").next().unwrap_or_default();
        let mut words = self.options.iter().map(|option| option.1);
        let word = words.find(|word| word.replace('_', "").eq_ignore_ascii_case(variant));
        Some(word.map_or(text, str::to_owned))
    }

    /// The value that `text` stands for. The word for one of its options allocates nothing.
    #[doc(hidden)]
    pub fn parse(&self, text: &str) -> ArgValue {
        let option = self.options.iter().find(|option| option.1 == text);
        let Ok(value) = option.map_or_else(|| text.parse(), |option| Ok(option.1.into()));
        value
    }

    /// The index of the optional input that can give its values instead.
    pub fn or_input(&self) -> Option<usize> {
        match self.alternative {
            Alternative::Input(index) => Some(index),
            _ => None,
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        self.default_in_words().map_or(Ok(()), |default| write!(f, " = {default}"))
    }
}

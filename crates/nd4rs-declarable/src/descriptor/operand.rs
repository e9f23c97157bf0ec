use std::fmt;

use nd4rs_array::TypeSet;

/// How many arrays an input or an output stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arity {
    /// Exactly one.
    One,
    /// One or none. A call's arrays go to the first optional inputs, except for those that
    /// [`Args::without`](crate::Args::without) names.
    Optional,
    /// One or more. Several variadic inputs have equally many.
    Variadic,
}

impl Arity {
    fn mark(self) -> &'static str {
        match self {
            Arity::One => "",
            Arity::Optional => "?",
            Arity::Variadic => "..",
        }
    }
}

/// A declared input. It prints as its name, with `?` if it is optional and `..` if it is variadic.
#[derive(Debug)]
pub struct Input {
    pub(crate) name: &'static str,
    pub(crate) arity: Arity,
    pub(crate) types: TypeSet,
}

impl Input {
    #[doc(hidden)]
    pub const fn new(name: &'static str, arity: Arity, types: TypeSet) -> Input {
        Input { name, arity, types }
    }

    /// The name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How many arrays it stands for.
    pub fn arity(&self) -> Arity {
        self.arity
    }

    /// The types that it may have.
    pub fn types(&self) -> TypeSet {
        self.types
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.arity.mark())
    }
}

/// A declared output. It prints as an [`Input`] does.
#[derive(Debug)]
pub struct Output {
    pub(crate) name: &'static str,
    pub(crate) arity: Arity,
    type_rule: &'static str,
}

impl Output {
    #[doc(hidden)]
    pub const fn new(name: &'static str, arity: Arity, type_rule: &'static str) -> Output {
        Output { name, arity, type_rule }
    }

    /// The name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How many arrays it stands for.
    pub fn arity(&self) -> Arity {
        self.arity
    }

    /// The rule for its type, as declared: `same_as(x)`, `float_of(x, w, b)`, `of(I64)`.
    pub fn type_rule(&self) -> &'static str {
        self.type_rule
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.arity.mark())
    }
}

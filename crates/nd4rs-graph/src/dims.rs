use std::fmt;

use serde::{Deserialize, Serialize};

/// The length of an axis of an input. [`dims!`](crate::dims) makes a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a length is a whole number or a name")]
#[non_exhaustive]
pub enum Dim {
    /// Always this.
    Fixed(usize),
    /// Any, but in one run the same wherever this name stands.
    Named(String),
}

impl From<usize> for Dim {
    fn from(length: usize) -> Dim {
        Dim::Fixed(length)
    }
}

impl From<&str> for Dim {
    fn from(name: &str) -> Dim {
        Dim::Named(name.to_owned())
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Dim::Fixed(length) => length.fmt(f),
            Dim::Named(name) => name.fmt(f),
        }
    }
}

/// The shape of an input, in numbers and names: `dims!["batch", 64]`.
#[macro_export]
macro_rules! dims {
    ($($length:expr),* $(,)?) => { [$($crate::Dim::from($length)),*] };
}

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::NodeId;
use crate::Error;

/// What a user knows a node by. The nodes that a pass makes of it inherit this.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    name: Name,
    location: Option<&'static Location<'static>>,
    is_gradient: bool,
}

#[derive(Clone, Debug, Default)]
enum Name {
    /// It is not yet a node's.
    #[default]
    None,
    Numbered(&'static str, NodeId),
    Given(Arc<str>),
}

impl Origin {
    #[track_caller]
    pub(crate) fn caller() -> Origin {
        Origin { location: Some(Location::caller()), ..Origin::default() }
    }

    pub(crate) fn named(self, name: &str) -> Origin {
        Origin { name: Name::Given(name.into()), ..self }
    }

    pub(super) fn or_named(&self, op: &'static str, node: NodeId) -> Origin {
        match self.name {
            Name::None => Origin { name: Name::Numbered(op, node), ..self.clone() },
            _ => self.clone(),
        }
    }

    pub(crate) fn has_location(&self) -> bool {
        self.location.is_some()
    }

    pub(crate) fn gradient(&self) -> Origin {
        Origin { is_gradient: true, ..self.clone() }
    }

    pub(crate) fn given_name(&self) -> Option<&str> {
        match &self.name {
            Name::Given(name) => Some(name),
            _ => None,
        }
    }

    /// Adds the node to an error. That a run was cancelled is no node's fault.
    #[cold]
    pub(crate) fn blame(&self, cause: Error) -> Error {
        match cause {
            Error::Cancelled => cause,
            _ if self.is_gradient => {
                self.blame_part(format!("the gradient of node `{}`", self.name), cause)
            }
            _ => self.blame_part(format!("node `{}`", self.name), cause),
        }
    }

    /// For what is no node, such as an input.
    pub(crate) fn blame_part(&self, part: String, cause: Error) -> Error {
        Error::At { part, location: self.location, cause: Box::new(cause) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, if self.is_gradient { " (gradient)" } else { "" })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::None => Ok(()),
            Name::Numbered(op, node) => write!(f, "{op}#{}", node.0),
            Name::Given(name) => name.fmt(f),
        }
    }
}

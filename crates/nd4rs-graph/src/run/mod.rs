//! Running a program.
//!
//! For each new set of input shapes, the [`planner`] turns a routine into a [`plan`]: steps whose operands
//! have places in one arena. The [`executor`] keeps a few plans and runs them, and has one more executor for
//! each subgraph, in [`control`].

mod control;
mod executor;
mod free_list;
mod placement;
mod plan;
mod planner;
mod runner;
mod session;
mod workspace;

use nd4rs_array::SpecRef;
pub use runner::{Outputs, Runner};
pub(crate) use session::Session;

use crate::Result;
use crate::error::require;

/// Refuses an array for `name` that lacks the type or the shape that is `expected`.
pub(crate) fn require_like(name: &str, given: SpecRef, expected: SpecRef) -> Result {
    require!(
        given.dtype() == expected.dtype(),
        Type,
        "`{name}` is {expected}, but is given {given}"
    );
    require!(
        given.has_shape(expected.shape()),
        Shape,
        "`{name}` is {expected}, but is given {given}"
    );
    Ok(())
}

/// An empty list in the memory of `list`, whose items may borrow for another time.
///
/// The standard library collects in place where the two types have one layout. The test that a run
/// allocates nothing holds it to that.
#[inline]
fn recycle<A, B>(mut list: Vec<A>) -> Vec<B> {
    list.clear();
    list.into_iter().map(|_| unreachable!("it is empty")).collect()
}

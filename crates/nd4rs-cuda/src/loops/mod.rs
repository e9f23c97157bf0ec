//! The three drivers that every op is made of: a map, a reduction and a matrix product.
//!
//! A kernel's template is the `.cuh` file beside its launch code. It is instantiated for a formula,
//! the operands' types and the rank that is left once axes merge.

mod formula;
mod map;
mod matmul;
mod plan;
mod product;
mod reduce;
mod rows;
mod tiles;
mod walk;

pub(crate) use formula::{Formula, formulas};
pub(crate) use plan::Plan;
pub(crate) use product::Finish;
pub(crate) use reduce::Fold;

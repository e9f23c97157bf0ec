//! `cargo xtask bench`: nd4rs beside its peers, in one run.

mod answers;
mod chart;
pub(crate) mod graphs;
mod host;
mod inputs;
mod kinds;
mod limits;
mod ours;
mod pages;
mod report;
mod results;
mod row;
mod rows;
mod run;
mod setup;
mod timing;

pub(crate) use run::run;

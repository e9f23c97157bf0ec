//! `cargo xtask bench`: nd4rs beside its peers, in one run.

mod chart;
mod host;
mod inputs;
mod limits;
mod ours;
mod report;
mod results;
mod rows;
mod run;
mod setup;
mod timing;

pub(crate) use run::run;

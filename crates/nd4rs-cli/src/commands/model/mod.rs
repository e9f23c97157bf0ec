//! `nd4rs model`: the commands on a whole graph.

mod bench;
mod drawing;
mod inputs;
mod run;
mod show;

use std::io::Write;

use crate::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Model {
    /// Show the inputs, the outputs, the ops and the size of the weights
    Show(show::Show),
    /// Run a model, and print or save its outputs
    Run(run::Run),
    /// Time a model, or its forward and backward passes together
    Bench(bench::Bench),
    /// Print or save the gradient of the sum of an output, for weights or inputs
    Grad(run::Grad),
}

impl Model {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        match self {
            Model::Show(show) => show.execute(out),
            Model::Run(run) => run.execute(out),
            Model::Bench(bench) => bench.execute(out),
            Model::Grad(grad) => grad.execute(out),
        }
    }
}

//! The subcommands. Their doc comments are the help text.

mod batch;
mod bench;
mod describe;
mod info;
mod list;
mod model;
mod run;
mod shape;

use std::io::Write;

use crate::Result;

const EXAMPLES: &str = "\
Examples:
  nd4rs run relu6 '[-2, 3, 9]' -t 0
  nd4rs run xw_plus_b x.npy model.npz:w model.npz:b -o z.npy
  nd4rs shape relu_layer 'f32[32,784]' 'f32[784,128]' 'f32[128]'
  nd4rs bench tanh 'f32[1000000]' --threads 1
  nd4rs model run digits.safetensors images=x.npy -o out.safetensors";

/// Runs, inspects and times the ops of nd4rs
#[derive(clap::Parser)]
#[command(name = "nd4rs", version, after_help = EXAMPLES)]
pub(crate) enum Command {
    /// List the ops
    List(list::List),
    /// Show what an op computes, takes and gives
    Describe(describe::Describe),
    /// Run an op, and print or save its outputs
    Run(run::Run),
    /// Show the types and shapes of an op's outputs, without running it
    Shape(shape::Shape),
    /// Time an op
    Bench(bench::Bench),
    /// Inspect, run, time and differentiate an ONNX model or a saved graph
    #[command(subcommand)]
    Model(model::Model),
    /// Serve JSON requests from standard input, one a line
    #[command(after_help = batch::EXAMPLE)]
    Batch(batch::Batch),
    /// Show the version, the SIMD level and the threads
    Info,
}

impl Command {
    pub(crate) fn execute(self, out: &mut impl Write) -> Result {
        match self {
            Command::List(list) => list.execute(out),
            Command::Describe(describe) => describe.execute(out),
            Command::Run(run) => run.execute(out),
            Command::Shape(shape) => shape.execute(out),
            Command::Bench(bench) => bench.execute(out),
            Command::Model(model) => model.execute(out),
            Command::Batch(batch) => batch.execute(out),
            Command::Info => info::execute(out),
        }
    }
}

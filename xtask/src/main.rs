//! The development commands of nd4rs. Each is driven by the registry, so no op is listed here.

mod bench;
mod codegen;
mod gpu_bundle;
mod layering;
mod ulp;
mod verify;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Parser};
use nd4rs_declarable::Op;

/// The development commands of nd4rs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Writes the typed functions, the op reference and the C header.
    Codegen {
        /// Write nothing, and fail if a file is stale.
        #[arg(long)]
        check: bool,
    },
    /// Checks each op against its declaration and itself, and the layering of the crates.
    Verify(Selection),
    /// Checks each declared gradient against central differences.
    Gradcheck(Selection),
    /// Measures the error of each activation and gradient, at each SIMD level.
    Ulp {
        /// Try all 2^32 f32 inputs, and more f64 ones.
        #[arg(long)]
        full: bool,
        #[command(flatten)]
        selection: Selection,
    },
    /// Times the kernels on one thread and on two.
    Bench {
        /// Install the peers and time them too. With no words, publish this CPU's results in docs/.
        #[arg(long)]
        peers: bool,
        /// Time only the rows with all of these words, such as `tanh f32,f64 t1`.
        words: Vec<String>,
    },
    /// Times what a graph adds to its kernels, and training steps beside PyTorch's.
    BenchGraphs,
    /// Times ONNX models beside ONNX Runtime, rten and tract, and their gradients beside PyTorch's.
    BenchOnnx {
        /// Time only the rows with one of these words, such as `minilm` or `grad`.
        words: Vec<String>,
    },
    /// Measures a language model beside llama.cpp, whose programs must be on the PATH.
    BenchLlama {
        /// `speed` or `perplexity`. With neither, it measures both.
        parts: Vec<String>,
    },
    /// Builds target/gpu-bundle: the CUDA back end's checks, for a machine with no Rust.
    GpuBundle {
        /// The folder of check.py and cases/core, if it is not ../shared/conformance.
        #[arg(long, value_name = "DIR")]
        conformance: Option<PathBuf>,
    },
}

#[derive(Args)]
struct Selection {
    /// The ops to check. All of them, if none is named.
    ops: Vec<String>,
}

impl Selection {
    fn ops(&self) -> Result<Vec<&'static Op>> {
        if self.ops.is_empty() {
            return Ok(nd4rs_declarable::all_ops().collect());
        }
        Ok(self.ops.iter().map(|name| nd4rs_declarable::op(name)).collect::<Result<_, _>>()?)
    }
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Codegen { check } => codegen::run(workspace(), check),
        Command::Verify(selection) => {
            layering::check(workspace())?;
            verify::verify(&selection.ops()?)
        }
        Command::Gradcheck(selection) => verify::gradcheck(&selection.ops()?),
        Command::Ulp { full, selection } => ulp::run(&selection.ops()?, full),
        Command::Bench { peers, words } => bench::run(workspace(), peers, &words),
        Command::BenchGraphs => bench::graphs::run(workspace()),
        Command::BenchOnnx { words } => bench::graphs::run_onnx(workspace(), &words),
        Command::BenchLlama { parts } => bench::graphs::run_llama(workspace(), &parts),
        Command::GpuBundle { conformance } => gpu_bundle::build(workspace(), conformance),
    }
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies within the workspace")
}

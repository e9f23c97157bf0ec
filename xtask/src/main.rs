//! The development commands of nd4rs. Each is driven by the registry, so no op is listed here.

mod codegen;

use std::path::Path;

use clap::Parser;
use nd4rs_ops as _;

/// The development commands of nd4rs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Writes the typed functions and the op reference.
    Codegen {
        /// Write nothing, and fail if a file is stale.
        #[arg(long)]
        check: bool,
    },
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Codegen { check } => codegen::run(workspace(), check),
    }
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies within the workspace")
}

//! `cargo xtask bench-graphs`: what a graph adds to its kernels, and training beside PyTorch.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::setup::Peers;

pub(crate) fn run(root: &Path) -> Result<()> {
    let (mut training, target) = (Peers::install_python(root)?.python(), root.join("target"));
    let timer = target.join("release/examples/graph_timer");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release", "--package=nd4rs-tests", "--example=graph_timer"]);
    build.current_dir(root).env("CARGO_TARGET_DIR", &target);
    training.arg("training.py").arg(&timer);
    for mut command in [build, Command::new(&timer), training] {
        ensure!(command.status()?.success(), "{command:?} failed");
    }
    Ok(())
}

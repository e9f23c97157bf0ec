//! `cargo xtask bench-graphs`, `bench-onnx` and `bench-llama`: graphs, training and whole models beside their peers.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::setup::Peers;

pub(crate) fn run(root: &Path) -> Result<()> {
    let timer = root.join("target/release/examples/graph_timer");
    let mut training = Peers::install_python(root)?.python();
    training.arg("training.py").arg(&timer);
    in_turn([
        build(root, ["--package=nd4rs-tests", "--example=graph_timer"]),
        Command::new(&timer),
        training,
    ])
}

pub(crate) fn run_onnx(root: &Path, words: &[String]) -> Result<()> {
    let mut models = Peers::install(root)?.python();
    let paths = ["release/nd4rs", "peers/release/rten_model", "peers/models"];
    models.arg("onnx_models.py").args(paths.map(|path| root.join("target").join(path))).args(words);
    in_turn([build(root, ["--package=nd4rs-cli", "--bin=nd4rs"]), models])
}

pub(crate) fn run_llama(root: &Path, parts: &[String]) -> Result<()> {
    let mut llama = Peers::install_python(root)?.python();
    let paths = ["release/examples/measure", "peers/llama"];
    llama.arg("llama.py").args(paths.map(|path| root.join("target").join(path))).args(parts);
    in_turn([
        build(root, ["--manifest-path=crates/nd4rs-models/Cargo.toml", "--example=measure"]),
        llama,
    ])
}

fn build(root: &Path, selection: [&str; 2]) -> Command {
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release"]).args(selection);
    build.current_dir(root).env("CARGO_TARGET_DIR", root.join("target"));
    build
}

fn in_turn(commands: impl IntoIterator<Item = Command>) -> Result<()> {
    for mut command in commands {
        ensure!(command.status()?.success(), "{command:?} failed");
    }
    Ok(())
}

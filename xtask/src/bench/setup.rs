//! Installs the peers under `target/peers`, and starts them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::host::Host;

pub(super) struct Peers {
    source: PathBuf,
    target: PathBuf,
}

impl Peers {
    pub(super) fn install(root: &Path) -> Result<Peers> {
        let peers = Peers { source: root.join("xtask/peers"), target: root.join("target/peers") };
        eprintln!(
            "Setting the peers up in {}. The first time takes some minutes.",
            peers.target.display()
        );
        output(Command::new("python3").args(["-m", "venv"]).arg(peers.target.join("venv")))?;
        output(peers.python().args([
            "-m",
            "pip",
            "install",
            "--disable-pip-version-check",
            "-r",
            "requirements.txt",
        ]))?;
        output(
            peers.cargo().args(["build", "--release"]).env("RUSTFLAGS", "-C target-cpu=native"),
        )?;
        Ok(peers)
    }

    pub(super) fn start(&self, threads: usize) -> Result<Vec<Host>> {
        let mut rust = Command::new(self.target.join("release/peers"));
        Ok(vec![
            Host::start(self.python().arg("peers.py"), &["PyTorch", "ONNX Runtime"], threads)?,
            Host::start(&mut rust, &["rten", "candle", "gemm", "ndarray"], threads)?,
        ])
    }

    /// Our own models, in the default portable build.
    pub(super) fn start_models(&self, root: &Path, threads: usize) -> Result<Host> {
        output(
            self.cargo()
                .args(["build", "--release", "--example=serve"])
                .env("CARGO_TARGET_DIR", self.target.join("models"))
                .current_dir(root.join("crates/nd4rs-models")),
        )?;
        Host::start(
            &mut Command::new(self.target.join("models/release/examples/serve")),
            &[],
            threads,
        )
    }

    /// Such as `torch 2.9.0, gemm 0.19.0`.
    pub(super) fn versions(&self) -> Result<String> {
        const NAMES: [&str; 6] =
            ["torch", "onnxruntime", "rten-gemm", "candle-core", "gemm", "ndarray"];
        let python =
            output(self.python().args(["-m", "pip", "list", "--disable-pip-version-check"]))?;
        let rust = output(self.cargo().args(["tree", "--depth=1", "--prefix=none"]))?;
        let listed = python.lines().chain(rust.lines()).filter_map(|line| {
            let mut words = line.split_whitespace();
            let name = words.next().filter(|name| NAMES.contains(name))?;
            Some(format!("{name} {}", words.next()?.trim_start_matches('v')))
        });
        Ok(listed.collect::<Vec<_>>().join(", "))
    }

    fn python(&self) -> Command {
        let mut command = Command::new(self.target.join("venv/bin/python"));
        command.current_dir(&self.source);
        command
    }

    fn cargo(&self) -> Command {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(&self.source).env("CARGO_TARGET_DIR", &self.target);
        command
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

//! Installs the peers under `target/peers`, and starts them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::host::Host;
use super::kinds::{ONNX_RUNTIME, PYTORCH};
use super::limits::cpu_name;

pub(super) struct Peers {
    source: PathBuf,
    target: PathBuf,
}

impl Peers {
    pub(super) fn install_python(root: &Path) -> Result<Peers> {
        let peers = Peers { source: root.join("xtask/peers"), target: root.join("target/peers") };
        peers.unless_current("python", &["requirements.txt".into()], || {
            output(Command::new("python3").args(["-m", "venv"]).arg(peers.target.join("venv")))?;
            let install = ["-m", "pip", "install", "--disable-pip-version-check"];
            output(peers.python().args(install).args(["-r", "requirements.txt"]))
        })?;
        Ok(peers)
    }

    pub(super) fn install(root: &Path) -> Result<Peers> {
        let peers = Peers::install_python(root)?;
        let mut sources = vec!["Cargo.toml".into(), "Cargo.lock".into()];
        for entry in fs::read_dir(peers.source.join("src"))? {
            sources.push(entry?.path());
        }
        sources[2..].sort();
        peers.unless_current("rust", &sources, || {
            let native = "-C target-cpu=native";
            output(peers.cargo().args(["build", "--release"]).env("RUSTFLAGS", native))
        })?;
        Ok(peers)
    }

    /// Calls `install`, unless it last succeeded for this CPU on `sources` with the same contents.
    /// Cargo goes by paths and times, so checkouts that share `target/peers` would build in turn.
    fn unless_current(
        &self,
        part: &str,
        sources: &[PathBuf],
        install: impl FnOnce() -> Result<String>,
    ) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        cpu_name().hash(&mut hasher);
        for source in sources {
            fs::read(self.source.join(source))?.hash(&mut hasher);
        }
        let (path, stamp) =
            (self.target.join(format!("{part}.stamp")), hasher.finish().to_string());
        if !fs::read_to_string(&path).is_ok_and(|installed| installed == stamp) {
            eprintln!(
                "Setting the {part} peers up in {}. It takes some minutes.",
                self.target.display()
            );
            install()?;
            fs::write(path, stamp)?;
        }
        Ok(())
    }

    pub(super) fn start(&self, threads: usize) -> Result<Vec<Host>> {
        let mut rust = Command::new(self.target.join("release/peers"));
        Ok(vec![
            Host::start(self.python().arg("peers.py"), &[PYTORCH, ONNX_RUNTIME], threads)?,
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

    pub(super) fn python(&self) -> Command {
        let mut command = Command::new(self.target.join("venv/bin/python"));
        command.current_dir(&self.source).env("PYTHONDONTWRITEBYTECODE", "1");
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

//! Packs the checks of the CUDA back end for a machine that has a GPU, but no Rust and no network.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const MOST_BYTES: u64 = 64 << 20;

/// The kind and name of each Cargo target, and its name in the bundle.
const PROGRAMS: [(&str, &str, &str); 4] = [
    ("bin", "nd4rs", "nd4rs"),
    ("test", "device", "device-tests"),
    ("test", "cli", "cli-tests"),
    ("example", "device_timer", "device-timer"),
];

pub(crate) fn build(root: &Path, conformance: Option<PathBuf>) -> Result<()> {
    let messages = compile(root)?;
    let target = root.join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
    // It gets its name only once it is whole.
    let staging = tempfile::tempdir_in(&target)?;
    let bundle = staging.path().join("gpu-bundle");

    for (kind, name, file) in PROGRAMS {
        let is_wanted =
            |built: &&Value| built["target"]["kind"][0] == kind && built["target"]["name"] == name;
        let program =
            messages.iter().find(is_wanted).and_then(|built| built["executable"].as_str());
        copy(Path::new(program.context(format!("cargo built no {name}"))?), &bundle.join(file))?;
    }
    let mut strip = Command::new("strip");
    strip.args(PROGRAMS.map(|(_, _, file)| bundle.join(file)));
    ensure!(strip.status().context("cannot run strip")?.success(), "{strip:?} failed");
    copy_files(&root.join("xtask/gpu"), &bundle)?;
    fs::rename(bundle.join("run.py"), bundle.join("run"))?;

    let beside = root.join("../shared/conformance");
    match conformance.or(beside.exists().then_some(beside)) {
        Some(folder) => {
            copy(&folder.join("check.py"), &bundle.join("check.py"))?;
            copy_files(&folder.join("cases/core"), &bundle.join("cases"))?;
        }
        None => eprintln!("With no --conformance folder, the bundle's `cases` stage will fail."),
    }

    let (bytes, place) = (size(&bundle)?, target.join("gpu-bundle"));
    ensure!(bytes <= MOST_BYTES, "the bundle takes {bytes} bytes, and {MOST_BYTES} is the most");
    if place.exists() {
        fs::remove_dir_all(&place)?;
    }
    fs::rename(bundle, &place)?;
    println!("{} takes {} MiB.", place.display(), bytes.div_ceil(1 << 20));
    Ok(())
}

/// Gives Cargo's messages, which say where the programs are.
fn compile(root: &Path) -> Result<Vec<Value>> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--message-format=json-render-diagnostics"]);
    // These packages give the kernels the features of xtask's own build, so they are not built again.
    cargo.args(["--workspace", "--exclude=nd4rs"]);
    cargo.args(PROGRAMS.map(|(kind, name, _)| format!("--{kind}={name}")));
    let output = cargo.current_dir(root).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{cargo:?} failed");
    Ok(serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().context("a file lies in a folder")?)?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(())
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for entry in from.read_dir().with_context(|| format!("cannot read {}", from.display()))? {
        let entry = entry?;
        if entry.path().is_file() {
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn size(path: &Path) -> Result<u64> {
    if path.is_file() {
        return Ok(path.metadata()?.len());
    }
    path.read_dir()?.map(|entry| size(&entry?.path())).sum()
}

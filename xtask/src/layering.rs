//! Checks that each crate depends only on those below it.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Lowest first.
const LAYERS: [&str; 15] = [
    "nd4rs-dispatch",
    "nd4rs-array",
    "nd4rs-io",
    "nd4rs-execution",
    "nd4rs-loops",
    "nd4rs-helpers",
    "nd4rs-declarable",
    "nd4rs-verify",
    "nd4rs-ops",
    "nd4rs-cuda",
    "nd4rs-graph",
    "nd4rs-onnx",
    "nd4rs",
    "nd4rs-cli",
    "nd4rs-c",
];

/// What the order would allow, but the design does not.
const APART: [(&str, &str); 6] = [
    // A graph holds no kernel, and builds beside the ops.
    ("nd4rs-graph", "nd4rs-helpers"),
    ("nd4rs-graph", "nd4rs-ops"),
    // The framework is usable without any kernel.
    ("nd4rs-declarable", "nd4rs-loops"),
    ("nd4rs-declarable", "nd4rs-helpers"),
    // xtask must build while the generated code is stale.
    ("xtask", "nd4rs"),
    ("xtask", "nd4rs-graph"),
];

pub(crate) fn check(root: &Path) -> Result<()> {
    let faults = faults(&dependencies(root)?);
    ensure!(faults.is_empty(), "the crates are not layered:\n{}", faults.join("\n"));
    Ok(())
}

/// Each workspace crate with each that it depends on, tests aside.
fn dependencies(root: &Path) -> Result<Vec<(String, String)>> {
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(root).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let name = |item: &Value| item["name"].as_str().unwrap_or_default().to_owned();
    let mut edges = Vec::new();
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let all = package["dependencies"].as_array().context("cargo lists no dependencies")?;
        let ours = all.iter().filter(|other| other["kind"] != "dev" && other["path"].is_string());
        edges.extend(ours.map(|other| (name(package), name(other))));
    }
    Ok(edges)
}

fn faults(edges: &[(String, String)]) -> Vec<String> {
    let layer = |name: &str| LAYERS.iter().position(|layer| *layer == name).unwrap_or(LAYERS.len());
    let is_wrong =
        |(from, to): &&(String, String)| layer(to) >= layer(from) || APART.contains(&(from, to));
    edges
        .iter()
        .filter(is_wrong)
        .map(|(from, to)| format!("{from} must not depend on {to}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_upwards_or_across_is_caught() {
        let mut edges = dependencies(crate::workspace()).unwrap();
        assert!(edges.contains(&("nd4rs-ops".into(), "nd4rs-helpers".into())));
        edges.push(("nd4rs-helpers".into(), "nd4rs-declarable".into()));
        edges.push(("nd4rs-declarable".into(), "nd4rs-loops".into()));
        let expected = [
            "nd4rs-helpers must not depend on nd4rs-declarable",
            "nd4rs-declarable must not depend on nd4rs-loops",
        ];
        assert_eq!(faults(&edges), expected);
    }
}

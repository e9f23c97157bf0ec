//! `cargo xtask codegen`: the files that are made from the registry, and the C header.

mod graph;
mod header;
mod reference;
mod signature;
mod typed;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nd4rs_declarable::Op;

type Families = BTreeMap<&'static str, Vec<&'static Op>>;

/// A folder that holds nothing but generated files, and their texts by name.
struct Folder {
    path: &'static str,
    files: BTreeMap<String, String>,
}

pub(crate) fn run(root: &Path, check: bool) -> Result<()> {
    ensure!(!nd4rs_ops::IS_SELECTED, "unset ND4RS_OPS: the generated files must cover every op");
    let mut families = Families::new();
    for op in nd4rs_declarable::all_ops().filter(|op| op.module().starts_with("nd4rs_ops::")) {
        families.entry(op.family()).or_default().push(op);
    }
    let mut stale = Vec::new();
    for folder in [
        typed::folder(&families)?,
        graph::folder(&families)?,
        reference::folder(&families),
        header::folder()?,
    ] {
        stale.extend(folder.stale_files(root));
    }
    if check {
        let paths: Vec<_> = stale.iter().map(|(path, _)| path.display().to_string()).collect();
        ensure!(
            paths.is_empty(),
            "run `cargo xtask codegen`; these are stale:\n{}",
            paths.join("\n")
        );
    }
    stale.iter().try_for_each(|(path, text)| {
        write_or_remove(path, text.as_deref())
            .with_context(|| format!("cannot update {}", path.display()))
    })
}

impl Folder {
    /// Each file that is missing, differs or should not be there, with the text that it should have.
    fn stale_files(self, root: &Path) -> Vec<(PathBuf, Option<String>)> {
        let folder = root.join(self.path);
        let present = fs::read_dir(&folder).into_iter().flatten().flatten();
        let mut wanted: BTreeMap<_, _> = present.map(|entry| (entry.path(), None)).collect();
        wanted.extend(self.files.into_iter().map(|(name, text)| (folder.join(name), Some(text))));
        // A checkout on Windows may have changed the line ends.
        let read =
            |path: &Path| fs::read_to_string(path).ok().map(|text| text.replace("\r\n", "\n"));
        wanted.into_iter().filter(|(path, text)| text.is_none() || read(path) != *text).collect()
    }
}

fn write_or_remove(path: &Path, text: Option<&str>) -> std::io::Result<()> {
    let Some(text) = text else { return fs::remove_file(path) };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_finds_an_edited_a_missing_and_a_stray_file() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        let faults: [(&str, Option<&str>); 4] = [
            ("crates/nd4rs-c/include/nd4rs.h", Some("edited")),
            ("crates/nd4rs/src/ops/generated/dense.rs", Some("edited")),
            ("docs/ops/activations.md", None),
            ("docs/ops/stray.md", Some("stray")),
        ];
        for (path, text) in faults {
            run(root, false).unwrap();
            run(root, true).unwrap();
            write_or_remove(&root.join(path), text).unwrap();
            let error = run(root, true).unwrap_err().to_string();
            assert!(error.ends_with(path) && error.lines().count() == 2, "{error}");
        }
    }
}

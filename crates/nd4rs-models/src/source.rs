//! Where a model's files come from.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use serde::de::DeserializeOwned;

use crate::hub::Hub;

/// A folder, or a repository on Hugging Face.
#[derive(Clone, Debug)]
pub enum Source {
    /// A folder that has the repository's files.
    Folder(PathBuf),
    /// A name such as `timm/resnet18.a1_in1k`.
    Hub(&'static str),
}

impl Source {
    /// The `folder` if there is one, and else the repository.
    pub fn new(folder: Option<PathBuf>, repository: &'static str) -> Source {
        folder.map_or(Source::Hub(repository), Source::Folder)
    }

    /// The path of a file that only a folder may have: the default repositories have none such.
    pub fn local_file(&self, name: &str) -> Option<PathBuf> {
        let Source::Folder(folder) = self else { return None };
        Some(folder.join(name)).filter(|path| path.is_file())
    }

    /// What a JSON file holds.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_slice(&std::fs::read(self.file(name)?)?)
            .with_context(|| format!("cannot read {name}"))
    }

    /// The path of a file. One from the hub is downloaded once, with a progress bar.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        match self {
            Source::Folder(folder) => {
                ensure!(folder.join(name).is_file(), "{} has no {name}", folder.display());
                Ok(folder.join(name))
            }
            Source::Hub(repository) => Hub::from_env()?.file(repository, name).with_context(|| {
                format!("cannot download {name} of {repository}; `--model` takes a folder instead")
            }),
        }
    }
}

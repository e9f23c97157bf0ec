//! Where a model's files come from.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;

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

    /// The path of a file. One from the hub is downloaded once, with a progress bar.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        match self {
            Source::Folder(folder) => {
                ensure!(folder.join(name).is_file(), "{} has no {name}", folder.display());
                Ok(folder.join(name))
            }
            Source::Hub(repository) => {
                let path = cache()?.join(repository).join(name);
                if !path.is_file() {
                    download(repository, name, &path).with_context(|| {
                        format!("cannot download {name} of {repository}; `--model` takes a folder instead")
                    })?;
                }
                Ok(path)
            }
        }
    }
}

fn cache() -> Result<PathBuf> {
    let home = env::var_os("HF_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cache/huggingface")));
    Ok(home.context("set HF_HOME to a folder for downloads")?.join("nd4rs-models"))
}

/// The hf-hub crate would do this, but fails on a mirror that sends no ETag.
fn download(repository: &str, name: &str, path: &Path) -> Result<()> {
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
    let agent = ureq::builder().timeout_read(Duration::from_secs(300)).build();
    let response = agent.get(&format!("{hub}/{repository}/resolve/main/{name}")).call()?;
    let length = response.header("content-length").and_then(|length| length.parse().ok());
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
    let bar = bar.with_style(style).with_message(name.to_owned());

    // A download that breaks off leaves nothing under the file's name.
    let folder = path.parent().context("the cache has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut bar.wrap_read(response.into_reader()), &mut file)?;
    file.persist(path)?;
    bar.finish_and_clear();
    Ok(())
}

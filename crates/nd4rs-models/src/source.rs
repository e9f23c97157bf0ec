//! Where a model's files come from.

use std::io::{Read, Seek};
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
    store(bar.wrap_read(response.into_reader()), path)?;
    bar.finish_and_clear();
    Ok(())
}

/// The slow part goes to a file with no name, so that not even Ctrl-C leaves half of one behind.
fn store(mut download: impl Read, path: &Path) -> Result<()> {
    let folder = path.parent().context("the cache has no folder")?;
    fs::create_dir_all(folder)?;
    let mut unnamed = tempfile::tempfile_in(folder)?;
    io::copy(&mut download, &mut unnamed)?;
    unnamed.rewind()?;
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut unnamed, &mut file)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// The end of a download, by which the folder must still be empty.
    struct End<'a>(&'a Path);

    impl Read for End<'_> {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            assert_eq!(self.0.read_dir()?.count(), 0);
            Ok(0)
        }
    }

    #[test]
    fn a_download_has_no_name_until_it_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.safetensors");
        store(b"weights".chain(End(folder.path())), &path).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"weights");
    }
}

//! Downloads from Hugging Face into the cache that its other clients share.
//!
//! hf-hub gives the layout of that cache, and ureq makes the requests, through a proxy if the
//! environment names one. hf-hub's own clients do not serve: that of 0.5 fails on a mirror that sends
//! no ETag with a range, and that of 1.0 does not check the status of a download before caching it.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use hf_hub::Cache;
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, RequestBuilder};

const MAX_REDIRECTS: usize = 10;
const MAX_SILENCE: Duration = Duration::from_secs(300);

/// The hub and its cache, as the environment describes them.
pub(crate) struct Hub {
    agent: Agent,
    endpoint: String,
    token: Option<String>,
    cache: Cache,
    is_offline: bool,
}

/// What the hub says of a file on the main branch.
struct Metadata {
    /// Its address, after the redirects within the hub.
    url: String,
    commit: String,
    size: Option<u64>,
}

impl Hub {
    pub(crate) fn from_env() -> Result<Hub> {
        let home = folder("HF_HOME")
            .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("huggingface")))
            .or_else(|| Some(env::home_dir()?.join(".cache/huggingface")));
        let in_home = home.map(|home| Cache::new(home.join("hub")));
        let token = variable("HF_TOKEN").or_else(|| in_home.as_ref()?.token());
        let cache = folder("HF_HUB_CACHE").map(Cache::new).or(in_home);
        let endpoint = variable("HF_ENDPOINT");
        #[expect(deprecated, reason = "only for lacking post-quantum key exchange")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
            .root_certs(RootCerts::PlatformVerifier)
            .build();
        let config =
            Agent::config_builder().tls_config(tls).timeout_per_read(Some(MAX_SILENCE)).build();
        Ok(Hub {
            agent: config.into(),
            endpoint: endpoint
                .as_deref()
                .unwrap_or("https://huggingface.co")
                .trim_end_matches('/')
                .to_owned(),
            token,
            cache: cache.context("set HF_HOME to a folder for downloads")?,
            is_offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "true", "yes"].contains(&&*value.to_lowercase())),
        })
    }

    /// The path of a file in the cache. Only a file that is not yet there takes a request.
    pub(crate) fn file(&self, repository: &str, name: &str) -> Result<PathBuf> {
        let cached = self.cache.model(repository.to_owned());
        if let Some(path) = cached.get(name) {
            return Ok(path);
        }
        ensure!(
            !self.is_offline,
            "HF_HUB_OFFLINE is set, and it is not in {}",
            self.cache.path().display()
        );
        let url = format!("{}/{repository}/resolve/main/{name}", self.endpoint);
        let Metadata { url, commit, size } = self.metadata(url)?;
        let path = cached.pointer_path(&commit).join(name);

        let response = self.authorized(self.agent.get(&url)).call()?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
        let bar = size.map_or_else(ProgressBar::no_length, ProgressBar::new);
        let bar = bar.with_style(style).with_message(name.to_owned());
        store(bar.wrap_read(response.into_body().into_reader()), size, &path)?;
        bar.finish_and_clear();
        cached.create_ref(&commit)?;
        Ok(path)
    }

    /// Follows redirects within the hub, as of a renamed repository. The one to a file's storage is
    /// itself the answer, since the storage does not know the commit.
    fn metadata(&self, mut url: String) -> Result<Metadata> {
        let mut commit = None;
        for _ in 0..MAX_REDIRECTS {
            let request = self.agent.head(&url).config().max_redirects(0).build();
            let response = self.authorized(request).call()?;
            let header = |name: &str| response.headers().get(name)?.to_str().ok();
            commit = header("x-repo-commit").map(str::to_owned).or(commit);
            if let Some(path) = header("location").filter(|location| location.starts_with('/')) {
                url = format!("{}{path}", self.endpoint);
                continue;
            }
            // It becomes the name of a folder.
            let is_hash = |text: &String| {
                !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
            };
            let commit = commit
                .filter(is_hash)
                .with_context(|| format!("{url} names no commit in X-Repo-Commit"))?;
            let size = header(if response.status().is_redirection() {
                "x-linked-size"
            } else {
                "content-length"
            });
            return Ok(Metadata { url, commit, size: size.and_then(|size| size.parse().ok()) });
        }
        bail!("{url} redirects more than {MAX_REDIRECTS} times")
    }

    /// ureq drops the header when it follows a redirect, so the token reaches the hub alone.
    fn authorized(&self, request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {}", token.trim())),
            None => request,
        }
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn folder(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The slow part goes to a file with no name, so that not even Ctrl-C leaves half of one behind.
fn store(mut download: impl Read, size: Option<u64>, path: &Path) -> Result<()> {
    let folder = path.parent().context("the cache has no folder")?;
    fs::create_dir_all(folder)?;
    let mut unnamed = tempfile::tempfile_in(folder)?;
    let received = io::copy(&mut download, &mut unnamed)?;
    if let Some(size) = size {
        ensure!(received == size, "{received} bytes came, but the file has {size}");
    }
    unnamed.rewind()?;
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut unnamed, &mut file)?;
    file.as_file().sync_all()?;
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
        store(b"weights".chain(End(folder.path())), Some(7), &path).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"weights");
    }
}

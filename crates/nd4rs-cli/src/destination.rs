//! `-o FILE`: which output goes to which file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use nd4rs::View;
use nd4rs::io::{self, ArrayFile};

use crate::Result;
use crate::failure::Failure;
use crate::location::Location;
use crate::signals;

/// The files that a call's outputs go to, checked before anything is computed.
pub(crate) struct Destinations<'a>(Vec<File<'a>>);

struct File<'a> {
    path: &'a Path,
    /// The same for every spelling of the path.
    identity: PathBuf,
    /// The name and the position of each output that it gets.
    members: Vec<(&'a str, usize)>,
    /// Whether the user named its members, which lets several `-o` share it.
    is_named: bool,
    /// That of the file that it replaces.
    metadata: BTreeMap<String, String>,
}

impl<'a> Destinations<'a> {
    /// The checks that need no inputs, and so need not wait for them to be read.
    pub(crate) fn check_writable(words: &[OsString]) -> Result {
        Ok(words.iter().try_for_each(|word| io::check_writable(Location::parse(word).path))?)
    }

    /// `words` are a location for each of the outputs called `names`, or one archive for them all.
    pub(crate) fn plan(subject: &str, words: &'a [OsString], names: &'a [String]) -> Result<Self> {
        let locations: Vec<_> = words.iter().map(|word| Location::parse(word)).collect();
        let mut destinations = Destinations(Vec::new());
        match locations[..] {
            [Location { path, name: None }] if io::is_archive(path)? => {
                let members = names.iter().map(String::as_str).zip(0..).collect();
                destinations.0.push(File::new(path, identity(path)?, members, false));
            }
            _ if locations.len() == names.len() => {
                for (position, location) in locations.iter().enumerate() {
                    destinations.add(location, &names[position], position)?;
                }
            }
            _ => {
                return Err(Failure::Usage(format!(
                    "{subject}: give one -o for each output ({}), or one .npz or .safetensors for all",
                    names.join(", ")
                )));
            }
        }
        destinations.0.iter_mut().try_for_each(File::lose_nothing)?;
        Ok(destinations)
    }

    fn add(&mut self, location: &Location<'a>, declared: &'a str, position: usize) -> Result {
        let Location { path, name } = *location;
        let refuse = |reason| Err(Failure::Usage(format!("{} {reason}", path.display())));
        let (is_named, name) = (name.is_some(), name.unwrap_or(declared));
        if !io::is_archive(path)? && is_named {
            return refuse("holds one array, which takes no name");
        }
        if name.is_empty() {
            return refuse("needs a name after its colon");
        }
        let identity = identity(path)?;
        match self.0.iter_mut().find(|file| file.identity == identity) {
            None => self.0.push(File::new(path, identity, vec![(name, position)], is_named)),
            Some(file) if file.is_named && is_named && !file.gets(name) => {
                file.members.push((name, position));
            }
            Some(_) => return refuse("is given for two outputs"),
        }
        Ok(())
    }

    /// Writes every file before it replaces any.
    pub(crate) fn save(&self, outputs: &[View]) -> Result {
        signals::watch()
            .map_err(|error| Failure::File(format!("cannot watch for signals: {error}")))?;
        let mut staged = Vec::new();
        for File { path, members, metadata, .. } in &self.0 {
            let arrays = members.iter().map(|&(name, position)| (name, &outputs[position]));
            staged.push(io::stage_with(path, arrays, metadata, &signals::TEMPORARIES)?);
        }
        let _all_or_none = signals::defer();
        Ok(staged.into_iter().try_for_each(io::StagedFile::commit)?)
    }
}

impl<'a> File<'a> {
    fn new(
        path: &'a Path,
        identity: PathBuf,
        members: Vec<(&'a str, usize)>,
        is_named: bool,
    ) -> Self {
        File { path, identity, members, is_named, metadata: BTreeMap::new() }
    }

    fn gets(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.0 == name)
    }

    /// A file is replaced whole, so a slip could otherwise cost a model its weights or its index.
    fn lose_nothing(&mut self) -> Result {
        if !self.path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            return Ok(());
        }
        let old = match ArrayFile::open(self.path) {
            old if io::is_archive(self.path)? => old?,
            Ok(index) if index.names().len() > 1 => index,
            _ => return Ok(()),
        };
        if old.metadata().contains_key(nd4rs::graph::METADATA_KEY) {
            return Err(Failure::File(format!(
                "will not replace {}: it holds a graph",
                self.path.display()
            )));
        }
        if let Some(other) = old.names().find(|name| !self.gets(name)) {
            return Err(Failure::File(format!(
                "will not replace {}: it holds other arrays, such as `{other}`",
                self.path.display()
            )));
        }
        self.metadata = old.metadata().clone();
        Ok(())
    }
}

/// The canonical path of a file that need not exist, though its folder must.
fn identity(path: &Path) -> Result<PathBuf> {
    let within_folder = |_| {
        let folder = Path::new(".").join(path).with_file_name("").canonicalize();
        folder.map(|folder| folder.join(path.file_name().unwrap_or_default()))
    };
    (path.canonicalize().or_else(within_folder))
        .map_err(|error| Failure::File(format!("cannot write {}: {error}", path.display())))
}

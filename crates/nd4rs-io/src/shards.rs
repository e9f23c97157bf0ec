//! A sharded checkpoint: a JSON index whose `weight_map` names the safetensors file of each array.

use std::path::{Component, Path};

use indexmap::IndexMap;
use nd4rs_array::{Array, Spec};
use serde::Deserialize;

use crate::entries::Entries;
use crate::error::{Cause, in_part, require};
use crate::format::Format;
use crate::source::{Contents, Metadata, Source, open_file};
use crate::{Result, safetensors};

/// The index's own `metadata` only sums up the shards, and is often out of date.
#[derive(Deserialize)]
struct Index {
    weight_map: Entries,
}

#[derive(Default)]
struct Shards {
    /// By the file names that the index gives.
    files: IndexMap<String, Contents>,
    /// For each array, the position of its shard, and its position there.
    places: Vec<(usize, usize)>,
}

/// Whether `json` is meant as an index. No array's JSON has this string.
pub(crate) fn is_index(json: &str) -> bool {
    json.contains(r#""weight_map""#)
}

/// Reads the header of every shard, and checks that each holds just what the index says.
pub(crate) fn open(path: &Path, json: &str) -> Result<Contents> {
    let Index { weight_map: Entries(weight_map) } = serde_json::from_str(json)?;
    let mut shards = Shards::default();
    for (name, file) in &weight_map {
        let file = file.as_str().ok_or_else(|| format!("the shard of `{name}` is not a string"))?;
        if !shards.files.contains_key(file) {
            let shard = open_shard(path, file).map_err(|cause| in_shard(file, cause))?;
            shards.files.insert(file.to_owned(), shard);
        }
        let place = (shards.files.get_full(file))
            .and_then(|(at, _, shard)| Some((at, *shard.positions.get(name)?)));
        let lacks = || format!("the index puts `{name}` in shard `{file}`, which lacks it");
        shards.places.push(place.ok_or_else(lacks)?);
    }

    let mut metadata = Metadata::new();
    for (file, shard) in shards.files.iter_mut().rev() {
        metadata.append(&mut shard.metadata);
        for name in shard.positions.keys() {
            require!(
                weight_map.get(name).is_some_and(|listed| listed == file),
                "shard `{file}` holds `{name}`, but the index does not put it there"
            );
        }
    }
    Ok(Contents { metadata, ..Contents::new(weight_map.into_keys().zip(0..), shards) })
}

/// Only the path is held to the folder. A link may lead out, as all in Hugging Face's cache do.
fn open_shard(index: &Path, name: &str) -> Result<Contents> {
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    require!(
        Path::new(name).components().all(descends),
        "its path must stay within the index's folder"
    );
    let path = index.with_file_name(name);
    require!(Format::of(&path).ok() == Some(Format::Safetensors), "it must be a .safetensors file");
    let (file, size) = open_file(&path)?;
    safetensors::open(file, size)
}

fn in_shard(file: &str, cause: Cause) -> Cause {
    in_part("shard", file, cause)
}

impl Shards {
    fn ask<T>(
        &mut self,
        position: usize,
        question: impl FnOnce(&mut dyn Source, usize) -> Result<T>,
    ) -> Result<T> {
        let (shard, position) = self.places[position];
        question(&mut *self.files[shard].source, position)
            .map_err(|cause| in_shard(&self.files.keys()[shard], cause))
    }
}

impl Source for Shards {
    fn spec(&mut self, position: usize) -> Result<Spec> {
        self.ask(position, |source, position| source.spec(position))
    }

    fn read(&mut self, position: usize) -> Result<Array> {
        self.ask(position, |source, position| source.read(position))
    }
}

//! Entries with unique names, in the order that a file or a caller gives them.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::Result;
use crate::error::require;

/// Collects `entries`, where a plain map would let a repeated name drop an array unseen.
pub(crate) fn by_unique_name<T>(
    entries: impl IntoIterator<Item = (String, T)>,
) -> Result<IndexMap<String, T>> {
    let mut map = IndexMap::new();
    for (name, entry) in entries {
        require!(!map.contains_key(&name), "two arrays are named `{name}`");
        map.insert(name, entry);
    }
    Ok(map)
}

/// A JSON object whose keys are the names of arrays.
#[derive(Default)]
pub(crate) struct Entries(pub(crate) IndexMap<String, Value>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries::default())
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Entries;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        by_unique_name(entries).map(Entries).map_err(de::Error::custom)
    }
}

//! nd4rs-io as its users see it. `fixtures/generate.py` wrote the files that these tests read.

mod damaged;
mod json;
mod literals;
mod names;
mod open_files;
mod packed_only;
mod python;
mod replacing;
mod round_trips;
mod rounding;
mod shards;
mod support;

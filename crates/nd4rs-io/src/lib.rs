//! Loading and saving the arrays of nd4rs, in the format that a file's extension names.
//!
//! ```
//! use nd4rs_io::{load_all, load_named, parse_literal, save_all};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("model.safetensors");
//! let (w, b) = (parse_literal("[[1, 2], [3, 4]]")?, parse_literal("bf16:[0.5, -1]")?);
//! save_all(&path, [("w", &w), ("b", &b)])?;
//!
//! assert_eq!(load_named(&path, "b")?, b);
//! assert_eq!(load_all(&path)?["w"], w);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`ArrayFile`] stays open, gives specs and metadata from headers, and reads one array at a time.
//!
//! # Formats
//!
//! | Extension | Arrays | Types | Also read |
//! |---|---|---|---|
//! | `.npy` | one | all but `bf16` | either byte order, Fortran order, header versions 1 to 3 |
//! | `.npz` | many | all but `bf16` | as `.npy`; compressed and zip64 archives |
//! | `.safetensors` | many | all | |
//! | `.json` | one | all | nested lists, bare `NaN` and `Infinity`, a byte-order mark, UTF-16 |
//!
//! JSON is written as the serde form of [`Array`](nd4rs_array::Array). An extension may be in
//! either case. An array with no name of its own goes by its file's stem: `x` in `data/x.npy`.
//!
//! A `.json` file with a `weight_map`, such as `model.safetensors.index.json`, is the index of a
//! sharded checkpoint, and is read as one file of all its arrays. The shards must be named within
//! its folder, and each must hold just the arrays that the index puts there.

#![forbid(unsafe_code)]

mod array_file;
mod elements;
mod entries;
mod error;
mod format;
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
mod fused_writer;
mod json;
mod literal;
mod load;
mod nested_lists;
mod npy;
mod npy_dictionary;
#[cfg_attr(all(target_family = "wasm", target_os = "unknown"), path = "no_npz.rs")]
mod npz;
mod rounding;
mod safetensors;
mod safetensors_header;
mod save;
mod shards;
mod source;
mod staged;

pub use array_file::ArrayFile;
pub use error::IoError;
#[doc(hidden)]
pub use format::is_archive;
#[doc(hidden)]
pub use json::strict_json;
#[doc(hidden)]
pub use literal::literal_warning;
pub use literal::{parse_literal, parse_spec};
pub use load::{load, load_all, load_named, names};
pub use save::{save, save_all, save_with_metadata};
#[doc(hidden)]
pub use save::{save_bytes, stage, stage_all, stage_with};
#[doc(hidden)]
pub use staged::{StagedFile, Temporaries, check_writable};

/// A step fails with a bare cause, and the public function above it adds the file.
type Result<T, E = error::Cause> = std::result::Result<T, E>;

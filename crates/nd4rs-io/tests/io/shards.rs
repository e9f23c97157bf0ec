//! Sharded checkpoints, laid out as Hugging Face's libraries write them.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use nd4rs_array::{DType, Spec};
use nd4rs_io::{ArrayFile, IoError, load, load_all, load_named, save, save_with_metadata};

use crate::support::{Folder, assert_refused, counting};

const INDEX: &str = r#"{
  "metadata": {"total_size": 168, "loss": NaN},
  "weight_map": {"u8": "2.safetensors", "bf16": "1.safetensors", "f32": "2.safetensors"}
}"#;

/// Two shards, whose arrays are named after their types.
fn checkpoint(index: &str) -> (Folder, PathBuf) {
    let folder = Folder::new();
    for (shard, types) in [("1", &[DType::BF16][..]), ("2", &[DType::F32, DType::U8])] {
        let arrays: BTreeMap<_, _> = types.iter().map(|&t| (t.name(), counting(t))).collect();
        let metadata = [(format!("only_{shard}"), "yes".into()), ("shard".into(), shard.into())];
        let path = folder.path(&format!("{shard}.safetensors"));
        save_with_metadata(path, &arrays, &metadata.into()).unwrap();
    }
    let path = folder.file("model.safetensors.index.json", index);
    (folder, path)
}

#[test]
fn an_index_opens_as_one_file() {
    let (_folder, path) = checkpoint(INDEX);
    let file = ArrayFile::open(&path).unwrap();
    assert!(file.names().eq(["u8", "bf16", "f32"]));
    assert_eq!(file.spec("bf16").unwrap(), Spec::new(DType::BF16, [2, 3, 4]));
    assert_eq!(load_named(&path, "u8").unwrap(), counting(DType::U8));
    let expected = [DType::U8, DType::BF16, DType::F32].map(|t| (t.to_string(), counting(t)));
    assert_eq!(load_all(&path).unwrap(), expected.into());

    let metadata: Vec<_> = file.metadata().iter().map(|(key, to)| format!("{key}={to}")).collect();
    assert_eq!(metadata, ["only_1=yes", "only_2=yes", "shard=2"]);
}

#[test]
fn an_index_is_known_by_its_contents_and_not_by_its_name() {
    let (folder, path) = checkpoint(INDEX);
    let variant = folder.file("model.safetensors.index.fp16.json", format!("\u{feff}{INDEX}"));
    assert_eq!(load_all(variant).unwrap().len(), 3);
    save(&path, &counting(DType::I64)).unwrap();
    assert_eq!(load(&path).unwrap(), counting(DType::I64));
}

#[test]
fn a_bad_index_is_named_with_its_cause() {
    let (_elsewhere, other) = checkpoint(INDEX);
    let absolute = serde_json::to_string(&other.with_file_name("1.safetensors")).unwrap();
    let first = r#""1.safetensors""#;
    for (part, replacement, cause) in [
        (first, r#""2.safetensors""#, "puts `bf16` in shard `2.safetensors`, which lacks it"),
        (r#""u8": "2.safetensors","#, "", "shard `2.safetensors` holds `u8`, but the index"),
        (r#""f32""#, r#""u8""#, "two arrays are named `u8`"),
        (first, r#""../1.safetensors""#, "must stay within the index's folder"),
        (first, &absolute, "must stay within the index's folder"),
        (first, r#""pytorch_model.bin""#, "`pytorch_model.bin`: it must be a .safetensors file"),
        (first, r#""model.safetensors.index.json""#, "it must be a .safetensors file"),
        (first, r#""""#, "it must be a .safetensors file"),
        (first, "1", "the shard of `bf16` is not a string"),
        ("}\n}", "", "it is cut short"),
    ] {
        let (_folder, path) = checkpoint(&INDEX.replace(part, replacement));
        assert_refused(ArrayFile::open(path), &["model.safetensors.index.json", cause]);
    }
}

#[test]
fn a_damaged_or_missing_shard_is_named() {
    let (folder, path) = checkpoint(INDEX);
    let shard = folder.path("1.safetensors");
    let whole = fs::read(&shard).unwrap();
    fs::write(&shard, &whole[..whole.len() - 1]).unwrap();
    assert_refused(ArrayFile::open(&path), &["shard `1.safetensors`: it is cut short"]);

    fs::remove_file(&shard).unwrap();
    let Err(IoError::Read { cause, .. }) = ArrayFile::open(&path) else { panic!("it opened") };
    assert_eq!(cause.kind(), ErrorKind::NotFound);
    assert!(cause.to_string().starts_with("shard `1.safetensors`: "), "{cause}");
}

#[cfg(unix)]
#[test]
fn the_links_of_a_hugging_face_snapshot_are_followed() {
    let ((blobs, index), snapshot) = (checkpoint(INDEX), Folder::new());
    for name in blobs.listing() {
        let blob = blobs.path(&format!("blob-{name}"));
        fs::rename(blobs.path(&name), &blob).unwrap();
        std::os::unix::fs::symlink(blob, snapshot.path(&name)).unwrap();
    }
    let index = snapshot.path(index.file_name().unwrap().to_str().unwrap());
    assert_eq!(load_all(index).unwrap().len(), 3);
}

//! External data, and writing weights back.

use std::fs;
use std::path::{Path, PathBuf};

use nd4rs::graph::{Graph, Optimizer, Trainer, dims, inputs};
use nd4rs::{Array, DType, onnx};
use tempfile::tempdir;

use crate::writer::*;

/// Enough for the values to stay in the file until they are needed.
const LEN: usize = 100;

fn ramp() -> Vec<f32> {
    (0..LEN).map(|index| index as f32).collect()
}

fn write_scaling(folder: &Path, w: Message) -> PathBuf {
    let path = folder.join("model.onnx");
    fs::write(&path, model(&[node("Mul x w -> z")], &[w]).bytes(6, "a doc string")).unwrap();
    path
}

fn refusal_of(folder: &Path, location: &str, offset: u64) -> String {
    let path = write_scaling(folder, external("w", &[LEN as i64], location, offset));
    onnx::load(path).unwrap_err().to_string()
}

#[test]
fn external_data_may_lie_below_the_model() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    fs::write(folder.path().join("data/w.bin"), [vec![0xff; 3], raw(&ramp())].concat()).unwrap();
    let path = write_scaling(folder.path(), external("w", &[LEN as i64], "./data/w.bin", 3));
    assert_eq!(run(&onnx::load(&path).unwrap(), &[1.0]), ramp());

    assert_mentions(&refusal(Message(fs::read(path).unwrap())), &["must be loaded from a file"]);
    assert_mentions(&refusal_of(folder.path(), "data/w.bin", 4), &["`w`", "truncated"]);
    assert_mentions(&refusal_of(folder.path(), "data/w.bin", u64::MAX), &["`w`", "truncated"]);
    assert_mentions(&refusal_of(folder.path(), "absent.bin", 0), &["model.onnx", "`absent.bin`"]);
    assert_mentions(&refusal_of(folder.path(), "data", 0), &["not a regular file"]);
}

#[test]
fn external_data_may_not_lie_outside() {
    let outer = tempdir().unwrap();
    let (folder, data) = (outer.path().join("model"), outer.path().join("w.bin"));
    fs::create_dir(&folder).unwrap();
    fs::write(&data, raw(&ramp())).unwrap();
    for location in ["../w.bin", "a/../../w.bin", data.to_str().unwrap()] {
        assert_mentions(&refusal_of(&folder, location, 0), &["outside the model's folder"]);
    }
    // As in Hugging Face's cache.
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../w.bin", folder.join("link")).unwrap();
        let path = write_scaling(&folder, external("w", &[LEN as i64], "link", 0));
        assert_eq!(run(&onnx::load(path).unwrap(), &[1.0]), ramp());
    }
}

#[test]
fn a_git_lfs_pointer_is_named() {
    let folder = tempdir().unwrap();
    let pointer = folder.path().join("pointer");
    fs::write(&pointer, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 400\n")
        .unwrap();
    assert_mentions(&onnx::load(pointer).unwrap_err().to_string(), &["git lfs pull"]);
    assert_mentions(&refusal_of(folder.path(), "pointer", 0), &["`pointer`", "git lfs pull"]);
}

#[test]
fn trained_weights_are_written_back() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("w.bin"), raw(&ramp())).unwrap();
    for w in [tensor("w", &[LEN as i64], &ramp()), external("w", &[LEN as i64], "w.bin", 0)] {
        let path = write_scaling(folder.path(), w);
        let g = onnx::load(&path).unwrap();
        let error = g.get("z") - g.input("target", DType::F32, dims![]);
        let optimizer = Optimizer::new("sgd_updater", 0.25);
        let mut trainer = Trainer::new(&g, g.reduce_sum(g.square(error)), optimizer).unwrap();
        let [x, target] =
            [&[1][..], &[]].map(|shape| Array::from_vec(vec![1.0_f32], shape).unwrap());
        trainer.step(inputs!["x" => &x, "target" => &target]).unwrap();

        onnx::save_weights(&g, &path, &path).unwrap();
        let copy = fs::read(&path).unwrap();
        assert!(copy.ends_with(b"a doc string"));
        let halfway: Vec<_> = ramp().iter().map(|w| (w + 1.0) / 2.0).collect();
        assert_eq!(run(&load(Message(copy)), &[1.0]), halfway);
    }
}

#[test]
fn the_weights_of_another_model_are_refused() {
    let folder = tempdir().unwrap();
    let path = write_scaling(folder.path(), tensor("w", &[LEN as i64], &ramp()));
    let before = fs::read(&path).unwrap();
    for name in ["w", "other"] {
        let g = Graph::new();
        _ = g.weight(name, Array::zeros(DType::F32, [3]).unwrap());
        assert!(onnx::save_weights(&g, &path, &path).is_err(), "{name}");
    }
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn a_loaded_model_can_be_saved_as_a_graph() {
    let folder = tempdir().unwrap();
    let saved = folder.path().join("graph.safetensors");
    let path = write_scaling(folder.path(), tensor("w", &[LEN as i64], &ramp()));
    onnx::load(path).unwrap().save(&saved).unwrap();
    assert_eq!(run(&Graph::load(saved).unwrap(), &[1.0]), ramp());
}

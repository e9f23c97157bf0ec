//! Both models against what `record.py` got from PyTorch. The weights come from Hugging Face.

use std::process::{Command, Output};

use image::{Rgb, RgbImage};
use nd4rs::ndarray::Array4;
use nd4rs_models::resnet::{REPOSITORY, ResNet};
use nd4rs_models::{Source, picture};
use serde_json::Value;

const EMBED: &str = env!("CARGO_BIN_EXE_embed");
const CLASSIFY: &str = env!("CARGO_BIN_EXE_classify");

fn pytorch() -> Value {
    serde_json::from_str(include_str!("pytorch.json")).unwrap()
}

#[track_caller]
fn assert_within(tolerance: f32, found: &[f32], expected: &Value) {
    let expected: Vec<f32> = serde_json::from_value(expected.clone()).unwrap();
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "value {at} is {found}, not {expected}");
    }
}

#[track_caller]
fn lines(output: Output) -> Vec<String> {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn the_embeddings_match_pytorch() {
    let recorded = pytorch();
    let expected = recorded["embeddings"].as_object().unwrap();
    let found = lines(Command::new(EMBED).arg("--json").args(expected.keys()).output().unwrap());
    assert_eq!(found.len(), expected.len());
    for (line, expected) in found.iter().zip(expected.values()) {
        assert_within(1e-4, &serde_json::from_str::<Vec<f32>>(line).unwrap(), expected);
    }
}

/// One test, so that the weights are downloaded once.
#[test]
fn the_logits_match_pytorch_and_the_command_names_five_classes() {
    let stripes = Array4::from_shape_fn((1, 3, 224, 224), |(_, channel, row, column)| {
        ((row * column / 16 + 37 * channel + 3 * row) % 128) as f32 / 32.0 - 2.0
    });
    let logits =
        ResNet::load(&Source::Hub(REPOSITORY)).unwrap().forward((&stripes).into()).unwrap();
    assert_within(1e-3, logits.as_slice().unwrap(), &pytorch()["logits"]);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("grey.jpg");
    RgbImage::from_pixel(40, 30, Rgb([128; 3])).save(&path).unwrap();
    let found = lines(Command::new(CLASSIFY).arg(path).output().unwrap());
    assert!(
        found.len() == 5 && found.iter().all(|line| line.ends_with(char::is_alphabetic)),
        "{found:?}"
    );
}

#[test]
fn a_picture_is_cropped_to_its_middle_and_normalised() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("flag.png");
    let is_middle = |column| (100..200).contains(&column);
    RgbImage::from_fn(300, 100, |column, _| Rgb([if is_middle(column) { 255 } else { 0 }, 0, 0]))
        .save(&path)
        .unwrap();
    let pixels = picture::load(&path).unwrap();
    let expected =
        [(1.0 - 0.485) / 0.229, -0.456 / 0.224, -0.406 / 0.225].map(|value| vec![value; 224 * 224]);
    assert_within(1e-5, pixels.as_slice().unwrap(), &expected.concat().into());
}

#[test]
fn a_missing_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let error =
        |command: &mut Command| String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(
        error(Command::new(EMBED).arg("--model").arg(folder.path()).arg("text"))
            .contains("has no tokenizer.json")
    );
    assert!(error(Command::new(CLASSIFY).arg("absent.png")).contains("cannot read absent.png"));
}

#[test]
fn fine_tuning_lowers_the_loss_of_the_file_that_it_writes() {
    let folder = tempfile::tempdir().unwrap();
    let [pairs, tuned, tokenizer] =
        ["pairs.tsv", "onnx/model.onnx", "tokenizer.json"].map(|name| folder.path().join(name));
    std::fs::write(&pairs, "a cat\tthe rent is due\r\nmy bills\ta small dog\n\nrain\tgreen tea\n")
        .unwrap();
    std::fs::create_dir(tuned.parent().unwrap()).unwrap();
    let losses = |options: &[&str]| -> Vec<f32> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_finetune"));
        let found =
            lines(command.arg(&pairs).arg("-o").arg(&tuned).args(options).output().unwrap());
        found.iter().map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
    };
    let before = losses(&["--epochs=8"])[0];
    std::fs::copy(
        Source::Hub("Xenova/all-MiniLM-L6-v2").file("tokenizer.json").unwrap(),
        tokenizer,
    )
    .unwrap();
    let after = losses(&["--epochs=1", "--model", folder.path().to_str().unwrap()])[0];
    assert!(before > 1.0 && after < before / 10.0, "from {before} to {after}");
}

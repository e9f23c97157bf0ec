//! Checkpoints, headers, and what is said about an input.

use std::fs;

use nd4rs::io::{parse_literal, save, save_all};
use nd4rs::{Array, DType};

use crate::support::Shell;

#[test]
fn an_index_stands_for_its_shards() {
    let shell = Shell::new();
    shell.text("run identity [1,2] -o 1.safetensors:a");
    shell.text("run identity [10,20] -o 2.safetensors:b");
    let index = "model.safetensors.index.json";
    let json = r#"{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}"#;
    fs::write(shell.path(index), json).unwrap();

    assert_eq!(shell.text(&format!("run add {index}:a {index}:b")), "[11, 22]");
    assert_eq!(shell.text(&format!("shape relu {index}:b")), "f32[2]");
    shell.assert_fails(&format!("run relu {index}"), 1, "holds `a`, `b`");
    shell.assert_fails(&format!("run relu 1 -o {index}"), 1, "holds other arrays");
    fs::remove_file(shell.path("2.safetensors")).unwrap();
    shell.assert_fails(&format!("run relu {index}:b"), 1, "shard `2.safetensors`: ");
}

#[test]
fn shape_reads_only_the_values_that_it_needs() {
    let shell = Shell::new();
    let x = Array::zeros(DType::F32, [200, 3]).unwrap();
    let ids = Array::from_vec((0..200).map(|at| i64::from(at < 50)).collect(), [200]).unwrap();
    let shape = parse_literal("i64:[3, -1]").unwrap();
    save_all(shell.path("a.npz"), [("x", &x), ("ids", &ids), ("shape", &shape)]).unwrap();
    // A changed value fails the checksum of `x`, but only if it is read.
    let mut bytes = fs::read(shell.path("a.npz")).unwrap();
    bytes[1000] = 1;
    fs::write(shell.path("a.npz"), bytes).unwrap();
    shell.assert_fails("run relu a.npz:x", 1, "checksum");

    for (call, printed) in [
        ("relu a.npz:x", "f32[200,3]"),
        ("reshape a.npz:x a.npz:shape", "f32[3,200]"),
        ("dynamic_partition a.npz:x a.npz:ids -i 2", "f32[150,3]"),
        ("unique a.npz:ids", "i64[2]"),
    ] {
        assert!(shell.text(&format!("shape {call}")).contains(printed), "{call}");
    }
    shell.assert_fails("shape segment_sum a.npz:x i64[200]", 2, "depends on the values of ids");
}

#[test]
fn shape_checks_axes_that_come_from_a_file() {
    let shell = Shell::new();
    save(shell.path("axes.npy"), &parse_literal("i64:[3]").unwrap()).unwrap();
    shell.assert_fails("shape reverse f32[2] axes.npy", 2, "axis 3 is out of range");
}

#[test]
fn a_path_with_no_extension_is_not_taken_for_a_bad_literal() {
    let shell = Shell::new();
    fs::write(shell.path("weights"), "[1]").unwrap();
    for line in ["relu weights", "relu weights:w", "relu data/missing", "relu 1 -o out"] {
        shell.assert_fails(&format!("run {line}"), 2, "has no extension");
    }
    fs::create_dir(shell.path("model")).unwrap();
    shell.assert_fails("run relu model", 1, "model: it is a folder");
}

#[test]
fn a_whole_number_that_f32_changes_gets_a_warning() {
    let shell = Shell::new();
    fs::write(shell.path("x.json"), "[16777217]").unwrap();
    for (input, advice) in [("x.json", r#"{"dtype":"i64""#), ("[16777217]", "i64:[")] {
        let output = shell.command(&format!("run identity {input}")).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && output.stdout == b"[16777216]\n", "{message}");
        assert!(message.starts_with("warning: ") && message.lines().count() == 1, "{message}");
        assert!(message.contains("16777217 (value 0) becomes 16777216 in f32"), "{message}");
        assert!(message.contains(advice), "{message}");
    }
    assert_eq!(shell.text("run identity i64:[16777217]"), "[16777217]");
    assert_eq!(shell.text("run identity [0.1,16777216]"), "[0.1, 16777216]");
}

//! Loading inputs, and saving outputs with `-o`.

use std::fs;

use nd4rs::io::{ArrayFile, names, parse_literal, save_with_metadata};

use crate::support::{GRADIENTS, Shell};

#[test]
fn what_is_saved_in_any_format_is_an_input() {
    let shell = Shell::new();
    for file in ["x.npy", "x.json", "x.npz", "x.safetensors", "named.npz:layer/kernel:0"] {
        assert_eq!(shell.text(&format!("run relu6 i16:[-2,9] -t 0 -o {file}")), "");
        assert_eq!(shell.text(&format!("run identity {file}")), "[0, 6]");
        assert_eq!(shell.text(&format!("shape identity {file}")), "i16[2]");
    }
}

#[cfg(unix)]
#[test]
fn a_path_may_hold_a_colon() {
    let shell = Shell::new();
    for file in ["f32:1.npy", "12:30.npz:z"] {
        shell.text(&format!("run relu 7 -o {file}"));
        assert_eq!(shell.text(&format!("run identity {file}")), "7");
    }
    assert!(shell.path("f32:1.npy").exists() && shell.path("12:30.npz").exists());
}

#[test]
fn outputs_go_to_a_file_each_or_share_an_archive() {
    let shell = Shell::new();
    shell.text(&format!("run {GRADIENTS} -o all.safetensors"));
    assert_eq!(names(shell.path("all.safetensors")).unwrap(), ["db", "dw", "dx"]);

    shell.text(&format!("run {GRADIENTS} -o dx.npy -o pack.npz:w -o pack.npz:b"));
    assert_eq!(shell.text("run identity dx.npy"), "[[3, 0]]");
    assert_eq!(shell.text("run identity pack.npz:b"), "[3]");
    assert_eq!(names(shell.path("pack.npz")).unwrap(), ["b", "w"]);
}

#[test]
fn wrong_destinations_are_refused_before_computing() {
    let shell = Shell::new();
    for (files, status, cause) in [
        ("-o a.npy", 2, "one -o for each output (dx, dw, db)"),
        ("-o a.npz:dx", 2, "one -o for each output"),
        ("-o a.npy -o b.npy -o ./a.npy", 2, "given for two outputs"),
        ("-o a.npz -o a.npz -o b.npy", 2, "given for two outputs"),
        ("-o a.npz:x -o a.npz:x -o b.npy", 2, "given for two outputs"),
        ("-o a.npy -o b.npy -o c.csv", 2, "c.csv: unknown format"),
        ("-o a.npy -o b.npy -o c.npy:x", 2, "takes no name"),
        ("-o a.npy -o b.npy -o c.npz:", 2, "needs a name"),
        ("-o missing/a.npz", 1, "cannot write missing/a.npz"),
    ] {
        // Computing would fail on the memory limit.
        shell.assert_fails(&format!("run {GRADIENTS} {files} --memory-limit 0"), status, cause);
    }
    assert_eq!(shell.file_count(), 0);
}

#[test]
fn one_failed_file_leaves_the_others_as_they_were() {
    let shell = Shell::new();
    fs::write(shell.path("a.npy"), "earlier").unwrap();
    shell.assert_fails("run identity_n 1 bf16:1 -o a.npy -o b.npy", 1, "NumPy has no bf16");
    assert_eq!(fs::read_to_string(shell.path("a.npy")).unwrap(), "earlier");
    assert_eq!(shell.file_count(), 1);
}

#[test]
fn an_archive_is_replaced_only_if_no_array_is_lost() {
    let shell = Shell::new();
    for _ in 0..2 {
        shell.text(&format!("run {GRADIENTS} -o pack.npz"));
    }
    shell.assert_fails("run relu pack.npz:dw -o pack.npz:dw", 1, "holds other arrays");
    assert_eq!(names(shell.path("pack.npz")).unwrap(), ["db", "dw", "dx"]);
}

#[test]
fn an_archive_has_the_outputs_in_the_ops_order() {
    let shell = Shell::new();
    for file in ["s.npz", "s.safetensors"] {
        shell.text(&format!("run split [0,1,2,3,4,5,6,7,8,9,10,11] -i 12 -o {file}"));
        let archive = ArrayFile::open(shell.path(file)).unwrap();
        assert!(archive.names().eq((0..12).map(|at| format!("parts{at}"))), "{file}");
        assert_eq!(shell.text(&format!("run identity {file}:parts10")), "[10]");
    }
}

#[test]
fn a_replaced_archive_keeps_its_metadata() {
    let shell = Shell::new();
    let (path, metadata) = (shell.path("m.safetensors"), [("format".into(), "pt".into())].into());
    save_with_metadata(&path, [("w", &parse_literal("[-1, 2]").unwrap())], &metadata).unwrap();
    shell.text("run relu m.safetensors:w -o m.safetensors:w");
    assert_eq!(shell.text("run identity m.safetensors"), "[0, 2]");
    assert_eq!(ArrayFile::open(path).unwrap().metadata(), &metadata);
}

//! Messages, kinds and exit statuses.

use std::io;

use serde_json::Value;

use crate::support::{Shell, stdout};

#[test]
fn a_failure_has_a_message_a_status_and_with_json_a_reply() {
    let shell = Shell::new();
    for (line, status, kind, cause) in [
        ("run relu 1 --fast", 2, "usage", "--fast"),
        ("run relu 1 --arg cutoff", 2, "usage", "NAME=VALUE"),
        ("run relu 1 --threads 0", 2, "usage", "--threads"),
        ("run relu [[1],[]]", 2, "usage", "ragged"),
        ("run relu f32[2]", 2, "usage", "is a spec"),
        ("describe Relu6", 2, "unknown_op", "did you mean `relu6`?"),
        ("run relu", 2, "count", "relu: takes 1 input"),
        ("bench relu6 f32[1000000000]", 2, "argument", "missing argument `cutoff`"),
        ("run relu_bp 1 i8:1", 2, "type", "relu_bp: g must be"),
        ("shape xw_plus_b f32[2,3] f32[4,5] f32[5]", 2, "shape", "xw_plus_b: "),
        ("run relu x.npy", 1, "file", "cannot read x.npy"),
        ("run relu [1,2] --memory-limit 7", 1, "memory", "the memory limit is 7"),
    ] {
        shell.assert_fails(line, status, cause);
        let output = shell.command(line).arg("--json").output().unwrap();
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), reply["kind"].as_str()), (Some(status), Some(kind)));
        assert!(reply["error"].as_str().unwrap().contains(cause), "{reply}");
    }
}

#[test]
fn a_bad_environment_variable_is_reported() {
    let output = Shell::new().command("info").env("ND4RS_SIMD", "mmx").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("ND4RS_SIMD"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let shell = Shell::new();
    for line in ["list", "list --json", "run relu 1", "--help"] {
        let (_, writer) = io::pipe().unwrap();
        assert_eq!(stdout(shell.command(line).stdout(writer).output().unwrap()), "");
    }
}

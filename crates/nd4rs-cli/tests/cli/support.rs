use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A call with the three outputs `dx`, `dw` and `db`.
pub(crate) const GRADIENTS: &str = "xw_plus_b_bp [[1,2]] [[1],[0]] [5] [[3]]";

pub(crate) fn program() -> OsString {
    // The GPU bundle runs these tests far from where they were built.
    std::env::var_os("CARGO_BIN_EXE_nd4rs").unwrap_or(env!("CARGO_BIN_EXE_nd4rs").into())
}

/// Runs command lines, split at spaces, in a temporary folder.
pub(crate) struct Shell(TempDir);

impl Shell {
    pub(crate) fn new() -> Shell {
        Shell(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn file_count(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(program());
        command.args(line.split_whitespace()).current_dir(&self.0);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// What a line prints. It must succeed.
    #[track_caller]
    pub(crate) fn text(&self, line: &str) -> String {
        stdout(self.command(line).output().unwrap())
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_fails(&self, line: &str, status: i32, cause: &str) {
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        assert!(message.contains(cause), "{line}: {cause:?} is not in {message:?}");
        assert!(output.stdout.is_empty(), "{line}");
    }
}

/// The output of a process that must have succeeded, with no complaint.
#[track_caller]
pub(crate) fn stdout(output: Output) -> String {
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

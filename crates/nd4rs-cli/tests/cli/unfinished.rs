//! Saves that the system refuses or cuts short.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::thread;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::support::{Shell, program, stdout};

#[test]
fn what_is_read_only_is_refused_before_the_inputs_are_read() {
    const NOBODY: u32 = 65534;
    let shell = Shell::new();
    fs::create_dir(shell.path("locked")).unwrap();
    fs::write(shell.path("kept.npy"), "old").unwrap();
    // Root can write anywhere, so it runs as another user a copy that is within that user's reach.
    // `fs::copy` would let another test's child inherit the copy, open for writing and so busy.
    stdout(Command::new("cp").arg(program()).arg(shell.path("nd4rs")).output().unwrap());
    let is_root = fs::metadata(shell.path("nd4rs")).unwrap().uid() == 0;
    for (name, mode) in [(".", 0o777), ("nd4rs", 0o755), ("locked", 0o555), ("kept.npy", 0o444)] {
        fs::set_permissions(shell.path(name), Permissions::from_mode(mode)).unwrap();
    }

    for (file, cause) in [
        ("locked/z.npy", "the folder `locked` is read-only"),
        ("kept.npy", "the file is read-only"),
    ] {
        let mut command = Command::new(shell.path("nd4rs"));
        command.args(["run", "relu", "missing.npy", "-o", file]).current_dir(shell.path("."));
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = command.output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.contains(&format!("cannot write {file}: {cause}")), "{message}");
    }
}

#[test]
fn running_out_of_room_gives_one_message_and_leaves_nothing() {
    let shell = Shell::new();
    for file in ["x.npy", "x.npz", "x.safetensors", "x.json"] {
        let script = format!("ulimit -f 8; exec \"$0\" run fill 'i64:[100000]' 1 -o {file}");
        let mut command = Command::new("sh");
        command.arg("-c").arg(script).arg(program()).current_dir(shell.path("."));
        let output = command.output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.starts_with(&format!("error: cannot write {file}: ")), "{message}");
        assert_eq!((message.lines().count(), shell.file_count()), (1, 0), "{message}");
    }
}

#[test]
fn a_signal_leaves_the_old_files_and_nothing_else() {
    let shell = Shell::new();
    fs::write(shell.path("first.npy"), "old").unwrap();
    let large = nd4rs::Array::zeros(nd4rs::DType::U8, [1 << 26]).unwrap();
    nd4rs::io::save(shell.path("large.npy"), &large).unwrap();
    let temporaries = || {
        let entries = fs::read_dir(shell.path(".")).unwrap().map(Result::unwrap);
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(".nd4rs-")).count()
    };
    for (name, signal) in [("INT", SIGINT), ("TERM", SIGTERM)] {
        let line = "run identity_n 1 large.npy -o first.npy -o second.json";
        let mut child = shell.command(line).spawn().unwrap();
        // Then one file is finished, and the other has 67 million values to go.
        while temporaries() < 2 {
            assert_eq!(child.try_wait().unwrap(), None);
            thread::yield_now();
        }
        let kill = format!("kill -{name} {}", child.id());
        stdout(Command::new("sh").args(["-c", &kill]).output().unwrap());

        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!((temporaries(), shell.file_count()), (0, 2));
        assert_eq!(fs::read(shell.path("first.npy")).unwrap(), b"old");
    }
}

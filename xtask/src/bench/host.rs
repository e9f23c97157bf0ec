//! A process that runs some of the peers.
//!
//! It reads a JSON request a line. `{"prepare": {"peer", "work"}}` sets a call up, makes it once and
//! writes its outputs end to end. `{"time": {"peer", "calls"}}` repeats it. The reply is a number, for
//! `time` the seconds taken, or `null` if the peer cannot do the work. Arrays travel as files of raw
//! values, and the op's arguments by name.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::timing::{Contender, PAUSE};

pub(super) struct Host {
    pub(super) peers: &'static [&'static str],
    process: RefCell<(Child, BufReader<ChildStdout>)>,
}

/// A peer with its call prepared.
pub(super) struct Peer<'a> {
    pub(super) name: &'static str,
    host: &'a Host,
}

impl Host {
    pub(super) fn start(
        command: &mut Command,
        peers: &'static [&'static str],
        threads: usize,
    ) -> Result<Host> {
        for variable in [
            "ND4RS_THREADS",
            "OMP_NUM_THREADS",
            "MKL_NUM_THREADS",
            "RAYON_NUM_THREADS",
            "MATMUL_NUM_THREADS",
        ] {
            command.env(variable, threads.to_string());
        }
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(child.stdout.take().context("the pipe is missing")?);
        Ok(Host { peers, process: RefCell::new((child, replies)) })
    }

    pub(super) fn prepare(&self, name: &'static str, work: &Value) -> Result<Option<Peer<'_>>> {
        let reply = self.ask(&json!({"prepare": {"peer": name, "work": work}}));
        Ok(reply.with_context(|| format!("{name} failed"))?.map(|_| Peer { name, host: self }))
    }

    /// Whether any of its threads is running, where the system tells.
    fn is_busy(&self) -> Option<bool> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.borrow().0.id())).ok()?;
        let mut states =
            threads.flatten().flat_map(|thread| fs::read_to_string(thread.path().join("stat")));
        Some(states.any(|state| state.contains(") R ")))
    }

    fn ask(&self, request: &Value) -> Result<Option<f64>> {
        let ((child, replies), mut reply) = (&mut *self.process.borrow_mut(), String::new());
        child
            .stdin
            .as_mut()
            .context("the pipe is closed")?
            .write_all(format!("{request}\n").as_bytes())?;
        replies.read_line(&mut reply)?;
        serde_json::from_str(&reply).context("its process has ended")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.process.get_mut().0.wait();
    }
}

impl Contender for Peer<'_> {
    fn seconds_for(&mut self, calls: u32) -> Result<f64> {
        self.host
            .ask(&json!({"time": {"peer": self.name, "calls": calls}}))?
            .context("nothing is prepared")
    }

    /// ONNX Runtime's threads spin for longer than a [`PAUSE`].
    fn rest(&mut self) {
        const LONGEST: Duration = Duration::from_secs(1);
        let start = Instant::now();
        while start.elapsed() < LONGEST && self.host.is_busy().unwrap_or(start.elapsed() < PAUSE) {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

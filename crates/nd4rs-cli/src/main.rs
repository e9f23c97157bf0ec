//! The `nd4rs` command: runs, inspects and times ops from a shell or from another language.

#![forbid(unsafe_code)]

mod call;
mod commands;
mod destination;
mod engine;
mod failure;
mod input;
mod location;
mod reader;
mod reply;
mod request;
mod resources;
mod signals;
mod timing;

use std::env;
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::failure::Failure;

type Result<T = ()> = std::result::Result<T, Failure>;

fn main() -> ExitCode {
    let words: Vec<_> = env::args_os().map(shield_negative_number).collect();
    let mut out = BufWriter::new(io::stdout().lock());
    let outcome = match Command::try_parse_from(&words) {
        Ok(command) => command.execute(&mut out).and_then(|()| Ok(out.flush()?)),
        Err(help) if !help.use_stderr() => help.print().map_err(Failure::from),
        Err(misuse) => Err(misuse.into()),
    };
    match outcome {
        Err(failure) if !failure.is_closed_pipe() => {
            // There is nowhere left to report that reporting failed.
            let _ = failure.print();
            // The words are searched because a line that does not parse deserves its reply too.
            if words.iter().any(|word| word == "--json") {
                let _ = reply::write_line(&mut out, &failure.reply());
            }
            failure.status()
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Puts a space before a negative number, so that clap takes it for a value wherever it stands.
/// clap's own setting for this does not know `-inf` or `-Infinity`.
fn shield_negative_number(word: OsString) -> OsString {
    match word.to_str() {
        Some(text) if text.starts_with('-') && text.parse::<f64>().is_ok() => {
            format!(" {text}").into()
        }
        _ => word,
    }
}

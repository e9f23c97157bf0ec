use std::io::{self, BufRead, Read, Write};

use nd4rs::Array;

use crate::Result;
use crate::engine::Engine;
use crate::failure::Failure;
use crate::reply::{Reply, write_line};
use crate::request::Request;
use crate::resources::Resources;

pub(super) const EXAMPLE: &str = r#"A request and its reply:
  {"op":"relu6","inputs":[{"dtype":"f32","shape":[2],"data":[-1,7]}],"t_args":[0]}
  {"outputs":[{"dtype":"f32","shape":[2],"data":[0.0,6.0]}]}"#;

const LONGEST_REQUEST: usize = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Batch {
    #[command(flatten)]
    resources: Resources,
}

impl Batch {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        serve(&*self.resources.engine()?, io::stdin().lock(), out, LONGEST_REQUEST)
    }
}

fn serve(
    engine: &dyn Engine,
    mut requests: impl BufRead,
    out: &mut impl Write,
    longest: usize,
) -> Result {
    loop {
        let mut line = Vec::new();
        if requests.by_ref().take(longest as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let outcome = if line.len() > longest && !line.ends_with(b"\n") {
            requests.skip_until(b'\n')?;
            Err(Failure::Request(format!("the request is over the limit of {longest} bytes")))
        } else if is_blank(&line) {
            continue;
        } else {
            answer(engine, line.trim_ascii_end())
        };
        match outcome {
            Ok(outputs) => write_line(out, &Reply { outputs: &outputs })?,
            Err(failure) => write_line(out, &failure.reply())?,
        }
        out.flush()?;
    }
}

fn is_blank(line: &[u8]) -> bool {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii().is_empty()
}

fn answer(engine: &dyn Engine, line: &[u8]) -> Result<Vec<Array>> {
    let request = Request::parse(line)?;
    let inputs: Vec<_> = request.inputs.iter().map(Array::view).collect();
    engine.run(nd4rs::op(&request.op)?, &inputs, &request.args)
}

#[cfg(test)]
mod tests {
    use nd4rs::LaunchContext;

    use super::*;

    #[test]
    fn a_line_over_the_limit_gets_one_reply_and_the_next_is_served() {
        let fits = r#"{"op":"relu"}"#;
        let requests = format!("{fits}\n{fits} \n{}\n{fits}", fits.repeat(100));
        let mut replies = Vec::new();
        serve(LaunchContext::global(), requests.as_bytes(), &mut replies, fits.len()).unwrap();
        let replies = String::from_utf8(replies).unwrap();
        let refused: Vec<_> = replies.lines().map(|line| line.contains("over the limit")).collect();
        assert_eq!(refused, [false, true, true, false]);
    }
}

pub(super) mod operands;

use std::io::Write;

use serde::Serialize;

use crate::Result;
use crate::call::Call;
use crate::input::Input;
use crate::reply::write_line;
use crate::resources::Resources;
use crate::timing::Timing;

#[derive(clap::Args)]
pub(crate) struct Bench {
    #[command(flatten)]
    call: Call,

    /// Print the times, in nanoseconds a call, as a line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    resources: Resources,
}

#[derive(Serialize)]
struct Report<'a> {
    op: &'static str,
    #[serde(flatten)]
    timing: Timing,
    device: &'a str,
    simd: &'static str,
    threads: usize,
}

impl Bench {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        let engine = self.resources.engine()?;
        let (launch, card) = (engine.launch(), engine.card());
        let (op, mut inputs, args) = self.call.resolve()?;
        let (mut outputs, _charges) = operands::prepare(launch, op, &mut inputs, &args)?;

        let inputs: Vec<_> = inputs.iter().map(Input::view).collect::<Result<_>>()?;
        let timing = engine.time(op, &inputs, &args, &mut outputs)?;

        let (op, simd, threads) = (op.name(), launch.simd().name(), launch.threads());
        if self.json {
            write_line(out, &Report { op, timing, device: card.unwrap_or("cpu"), simd, threads })?;
        } else if let Some(card) = card {
            writeln!(out, "{op}: {timing} ({card})")?;
        } else {
            writeln!(out, "{op}: {timing} (simd {simd}, threads {threads})")?;
        }
        Ok(())
    }
}

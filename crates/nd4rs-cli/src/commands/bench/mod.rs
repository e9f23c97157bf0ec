mod operands;
mod timing;

use std::io::Write;

use nd4rs::Array;
use serde::Serialize;

use self::timing::Timing;
use crate::Result;
use crate::call::Call;
use crate::input::Input;
use crate::reply::write_line;
use crate::resources::Resources;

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
struct Report {
    op: &'static str,
    #[serde(flatten)]
    timing: Timing,
    simd: &'static str,
    threads: usize,
}

impl Bench {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        let launch = self.resources.launch()?;
        let (op, mut inputs, args) = self.call.resolve()?;
        let (mut outputs, _charges) = operands::prepare(&launch, op, &mut inputs, &args)?;

        let inputs: Vec<_> = inputs.iter().map(Input::view).collect::<Result<_>>()?;
        let mut outputs: Vec<_> = outputs.iter_mut().map(Array::view_mut).collect();
        let timing = Timing::of(|| op.run_into(&launch, &inputs, &args, &mut outputs))?;

        let (op, simd, threads) = (op.name(), launch.simd().name(), launch.threads());
        if self.json {
            write_line(out, &Report { op, timing, simd, threads })?;
        } else {
            writeln!(out, "{op}: {timing} (simd {simd}, threads {threads})")?;
        }
        Ok(())
    }
}

use std::io::Write;

use crate::Result;
use crate::call::Call;
use crate::input::Input;
use crate::reply::{Reply, output_names, write_line};

#[derive(clap::Args)]
pub(crate) struct Shape {
    #[command(flatten)]
    call: Call,

    /// Print a batch reply whose arrays have no data
    #[arg(long)]
    json: bool,
}

impl Shape {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        let (op, inputs, args) = self.call.resolve()?;
        let inputs: Vec<_> = inputs.iter().map(Input::spec).collect();
        match op.output_specs(&inputs, &args)?.as_slice() {
            outputs if self.json => write_line(out, &Reply { outputs })?,
            [only] => writeln!(out, "{only}")?,
            outputs => {
                for (name, spec) in output_names(op, outputs.len()).iter().zip(outputs) {
                    writeln!(out, "{name}: {spec}")?;
                }
            }
        }
        Ok(())
    }
}

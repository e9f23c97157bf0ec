use std::ffi::OsString;
use std::io::Write;

use nd4rs::View;
use serde::Serialize;

use super::inputs::{Backward, ModelCall, views};
use crate::Result;
use crate::destination::Destinations;
use crate::reply::{print, write_line};
use crate::resources::Limits;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    call: ModelCall,

    /// Save the next output to FILE or pack.npz:NAME, or all of them to one .npz or .safetensors
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    files: Vec<OsString>,

    /// Print the outputs and their names as a line of JSON, with every value
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
pub(crate) struct Grad {
    #[command(flatten)]
    run: Run,

    /// The output whose sum is differentiated
    #[arg(long, value_name = "OUTPUT", help_heading = None)]
    of: String,

    /// A weight or an input to take the gradient for [default: every weight]
    #[arg(long, value_name = "NAME", help_heading = None)]
    wrt: Vec<String>,
}

/// A batch reply, with the name of each output.
#[derive(Serialize)]
struct Reply<'a> {
    outputs: &'a [View<'a>],
    names: &'a [String],
}

impl Grad {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        self.run.execute_for(
            out,
            Some(Backward { of: &self.of, with_respect_to: &self.wrt, keeps_output: false }),
        )
    }
}

impl Run {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        self.execute_for(out, None)
    }

    fn execute_for(self, out: &mut impl Write, backward: Option<Backward>) -> Result {
        let launch = self.limits.launch()?;
        Destinations::check_writable(&self.files)?;
        let program = self.call.compile(&launch, backward)?;
        let inputs = self.call.read_inputs(&program)?;
        let names: Vec<_> = program.output_names().map(str::to_owned).collect();
        let destinations = (!self.files.is_empty())
            .then(|| Destinations::plan("the model", &self.files, &names))
            .transpose()?;

        let mut runner = program.runner();
        let outputs: Vec<_> =
            runner.run(&views(&inputs)?)?.iter().map(|(_, output)| output).collect();
        if let Some(destinations) = &destinations {
            destinations.save(&outputs)?;
        }
        if self.json {
            write_line(out, &Reply { outputs: &outputs, names: &names })?;
        } else if destinations.is_none() {
            print(out, &names, &outputs)?;
        }
        Ok(())
    }
}

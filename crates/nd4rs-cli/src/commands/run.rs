use std::ffi::OsString;
use std::io::Write;

use nd4rs::Array;

use crate::Result;
use crate::call::Call;
use crate::destination::Destinations;
use crate::input::Input;
use crate::reply::{Reply, output_names, print, write_line};
use crate::resources::Resources;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    call: Call,

    /// Save the next output to FILE or pack.npz:NAME, or all of them to one .npz or .safetensors
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    files: Vec<OsString>,

    /// Print a batch reply, with every value
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    resources: Resources,
}

impl Run {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        let engine = self.resources.engine()?;
        Destinations::check_writable(&self.files)?;
        let (op, inputs, args) = self.call.resolve()?;
        let views: Vec<_> = inputs.iter().map(Input::view).collect::<Result<_>>()?;

        let specs: Vec<_> = inputs.iter().map(Input::spec).collect();
        let names = output_names(op, op.output_specs_on(engine.launch(), &specs, &args)?.len());
        let destinations = match self.files.as_slice() {
            [] => None,
            files => Some(Destinations::plan(op.name(), files, &names)?),
        };

        let outputs = engine.run(op, &views, &args)?;
        let outputs: Vec<_> = outputs.iter().map(Array::view).collect();
        if let Some(destinations) = &destinations {
            destinations.save(&outputs)?;
        }
        if self.json {
            write_line(out, &Reply { outputs: &outputs })?;
        } else if destinations.is_none() {
            print(out, &names, &outputs)?;
        }
        Ok(())
    }
}

use std::ffi::OsString;
use std::io::Write;

use nd4rs::{Args, ArrayError, Error, ErrorKind, MAX_RANK, Op, Spec};

use crate::Result;
use crate::call::Call;
use crate::input::Input;
use crate::reader::Reader;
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
        let (op, words, args) = self.call.resolve_op()?;
        match infer(op, &words, &args)?.as_slice() {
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

/// Starts from headers, and reads a large input only when the shape function asks for more values.
fn infer(op: &'static Op, words: &[OsString], args: &Args) -> Result<Vec<Spec>> {
    /// Enough for axes, shapes and paddings, which some ops check only if they are known.
    const FEW_VALUES: usize = 2 * MAX_RANK;

    let mut reader = Reader::default();
    let inputs = words.iter().map(|word| reader.read_up_to(word, Some(FEW_VALUES)));
    let inputs: Vec<_> = inputs.collect::<Result<_>>()?;
    let mut specs: Vec<_> = inputs.iter().map(Input::spec).collect();
    let mut unread: Vec<_> =
        (0..inputs.len()).filter(|&at| matches!(inputs[at], Input::Spec(_))).collect();
    loop {
        let error = match op.output_specs(&specs, args) {
            Err(error) if error.kind() == ErrorKind::UnknownValues => error,
            outcome => return Ok(outcome?),
        };
        // A name does not tell one variadic input from the next, so then the smallest is tried.
        let named = named_input(op, &error);
        let rank = |at: usize| (Some(at) != named, specs[at].spec().len());
        let Some(at) = unread.iter().copied().min_by_key(|&at| rank(at)) else {
            return Err(error.into());
        };
        unread.retain(|&other| other != at);
        match reader.read(&words[at])? {
            Input::Spec(_) if Some(at) == named => return Err(error.into()),
            input => specs[at] = input.spec(),
        }
    }
}

/// The position of the input whose values `error` asks for.
fn named_input(op: &Op, error: &Error) -> Option<usize> {
    let Error::Operand { cause: ArrayError::UnknownValues { operand, .. }, .. } = error else {
        return None;
    };
    op.inputs().iter().position(|input| input.name() == *operand)
}

//! `OP INPUT... [ARGS]`: what `run`, `shape` and `bench` share.

use std::ffi::OsString;
use std::str::FromStr;

use nd4rs::{ArgValue, Args, DType, Op};

use crate::Result;
use crate::input::Input;
use crate::reader::Reader;

#[derive(clap::Args)]
pub(crate) struct Call {
    /// The op's name, or a synonym
    op: String,

    /// A file (x.npy, x.json, pack.npz:NAME, model.safetensors:NAME,
    /// model.safetensors.index.json:NAME) or a literal ('[[1,2],[3,4]]', 'i64:[1,2]'); for shape and
    /// bench also a spec ('f32[32,784]')
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,

    /// The next T argument
    #[arg(short, value_name = "FLOAT", value_parser = trimmed::<f64>)]
    t_args: Vec<f64>,

    /// The next I argument
    #[arg(short, value_name = "INT", value_parser = trimmed::<i64>)]
    i_args: Vec<i64>,

    /// The next B argument: true or false
    #[arg(short, value_name = "BOOL", hide_possible_values = true)]
    b_args: Vec<bool>,

    /// The next D argument, such as f16
    #[arg(short, value_name = "DTYPE")]
    d_args: Vec<DType>,

    /// An argument by name, such as alpha=0.2 or axes=0,-1
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = parse_named)]
    named: Vec<(String, ArgValue)>,
}

impl Call {
    /// Finds the op, and only then reads the inputs, which may be large.
    pub(crate) fn resolve(self) -> Result<(&'static Op, Vec<Input>, Args)> {
        let (op, words, args) = self.resolve_op()?;
        let mut reader = Reader::default();
        Ok((op, words.iter().map(|word| reader.read(word)).collect::<Result<_>>()?, args))
    }

    /// Leaves the inputs as they were typed.
    pub(crate) fn resolve_op(self) -> Result<(&'static Op, Vec<OsString>, Args)> {
        let op = nd4rs::op(&self.op)?;
        let mut args = Args::new().t(self.t_args).i(self.i_args).b(self.b_args).d(self.d_args);
        for (name, value) in self.named {
            args = args.named(name, value);
        }
        Ok((op, self.inputs, args))
    }
}

/// A negative number arrives behind a space: see [`crate::shield_negative_number`].
fn trimmed<T: FromStr>(text: &str) -> std::result::Result<T, T::Err> {
    text.trim().parse()
}

fn parse_named(text: &str) -> std::result::Result<(String, ArgValue), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as alpha=0.2")?;
    let Ok(value) = value.parse();
    Ok((name.to_owned(), value))
}

//! `MODEL INPUT...`: what `run`, `bench` and `grad` share.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use nd4rs::graph::{CompileOptions, Program};
use nd4rs::io::{self, ArrayFile};
use nd4rs::{LaunchContext, View};

use crate::Result;
use crate::failure::Failure;
use crate::input::Input;
use crate::reader::Reader;

#[derive(clap::Args)]
pub(super) struct ModelCall {
    /// An .onnx file, or a saved graph
    model: PathBuf,

    /// NAME= and any input that `nd4rs run` takes, or an .npz or .safetensors file whose arrays are
    /// matched by name
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,
}

/// Makes a program's outputs the gradients of the sum of the output `of`.
pub(super) struct Backward<'a> {
    pub(super) of: &'a str,
    pub(super) with_respect_to: &'a [String],
    /// Whether `of` is computed too, even where no gradient needs it.
    pub(super) keeps_output: bool,
}

impl ModelCall {
    pub(super) fn compile(
        &self,
        launch: &LaunchContext,
        backward: Option<Backward>,
    ) -> Result<Program> {
        let mut graph = nd4rs::onnx::load_any(&self.model, launch)?;
        if let Some(Backward { of, with_respect_to, keeps_output }) = backward {
            graph = graph.backward(of, with_respect_to, keeps_output, launch)?;
        }
        Ok(graph.compile_with(CompileOptions::new().on(launch))?)
    }

    /// An input that is named on the line takes the place of one in a file of many.
    pub(super) fn read_inputs(&self, program: &Program) -> Result<Vec<(String, Input)>> {
        let (mut reader, mut inputs, mut archives) = (Reader::default(), Vec::new(), Vec::new());
        for word in &self.inputs {
            match split(word, program) {
                Some((name, input)) => inputs.push((name.to_owned(), reader.read(input.as_ref())?)),
                None if io::is_archive(Path::new(word)).unwrap_or(false) => {
                    archives.push(ArrayFile::open(word)?)
                }
                None => {
                    let names: Vec<_> =
                        program.input_names().map(|name| format!("`{name}`")).collect();
                    let (word, names) = (word.to_string_lossy(), names.join(", "));
                    return Err(Failure::Usage(format!(
                        "{} needs a name, as in NAME={0}; the graph has {names}",
                        word.trim()
                    )));
                }
            }
        }
        for name in program
            .input_names()
            .filter(|name| inputs.iter().all(|input| input.0 != *name))
            .collect::<Vec<_>>()
        {
            for archive in
                archives.iter().filter(|archive| archive.names().any(|other| other == name))
            {
                inputs.push((name.to_owned(), Input::Values(archive.read(name)?.into())));
            }
        }
        Ok(inputs)
    }
}

/// The name and the rest. Both can hold `=`, and so can the path of a file of many arrays.
fn split<'a>(word: &'a OsStr, program: &Program) -> Option<(&'a str, &'a str)> {
    let text = word.to_str()?;
    let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let known = splits.clone().find(|(name, _)| program.input_names().any(|input| input == *name));
    known.or_else(|| splits.next().filter(|_| !Path::new(word).is_file()))
}

pub(super) fn views(inputs: &[(String, Input)]) -> Result<Vec<(&str, View<'_>)>> {
    inputs.iter().map(|(name, input)| Ok((&**name, input.view()?))).collect()
}

//! A graph that is ready to run.

mod constants;
mod quantization;
mod routine;
mod signature;

use std::fmt;
use std::sync::Arc;

use nd4rs_array::Array;
use nd4rs_execution::LaunchContext;
pub use quantization::Quantization;
pub(crate) use routine::{Instruction, Operation, Routine};
pub(crate) use signature::Signature;

use crate::ir::{Ir, Schedule};
use crate::optimize::{self, Budget};
use crate::{Graph, Result, Runner};

/// A compiled [`Graph`]. Threads share it, and each runs it with a [`Runner`] of its own.
///
/// It keeps the weights as they were when it was compiled. Clones are cheap.
#[derive(Clone)]
pub struct Program {
    pub(crate) code: Arc<Code>,
    /// What the states start as.
    pub(crate) states: Arc<[Arc<Array>]>,
    pub(crate) launch: LaunchContext,
}

/// A program without its states.
pub(crate) struct Code {
    pub(crate) signature: Signature,
    pub(crate) routine: Routine,
}

impl Code {
    /// Its states are the variables of `ir`, in their order. A plain constant is freed once it is packed.
    pub(crate) fn new(mut ir: Ir, launch: Option<&LaunchContext>) -> Result<Code> {
        let schedule = Schedule::checked(&ir, ir.roots())?;
        let constants = constants::take(&mut ir, &schedule, launch)?;
        let (signature, inputs) = Signature::new(&ir, &schedule);
        Ok(Code { signature, routine: Routine::of_graph(&ir, &schedule, &constants, &inputs) })
    }
}

/// How to [compile](Graph::compile_with) a graph.
#[derive(Clone, Debug)]
#[must_use]
pub struct CompileOptions {
    launch: LaunchContext,
    optimizes: bool,
    outputs: Option<Vec<String>>,
}

impl CompileOptions {
    /// Every output, optimised, on the global context.
    pub fn new() -> CompileOptions {
        CompileOptions { launch: LaunchContext::default(), optimizes: true, outputs: None }
    }

    /// Compiles and runs with `launch`. Its memory limit covers the constants that are folded, and
    /// then the whole of each runner.
    pub fn on(self, launch: &LaunchContext) -> CompileOptions {
        CompileOptions { launch: launch.clone(), ..self }
    }

    /// With `false`, the nodes run as they were written.
    pub fn optimize(self, optimizes: bool) -> CompileOptions {
        CompileOptions { optimizes, ..self }
    }

    /// Computes only the outputs with these names. An input that they do not need can be left out.
    pub fn outputs(self, names: impl IntoIterator<Item: Into<String>>) -> CompileOptions {
        CompileOptions { outputs: Some(names.into_iter().map(Into::into).collect()), ..self }
    }
}

impl Default for CompileOptions {
    fn default() -> CompileOptions {
        CompileOptions::new()
    }
}

impl Graph {
    /// Checks and optimises the graph, for inference.
    pub fn compile(&self) -> Result<Program> {
        self.compile_with(CompileOptions::new())
    }

    /// [`compile`](Self::compile) with options.
    pub fn compile_with(&self, options: CompileOptions) -> Result<Program> {
        let ir = self.for_inference(&options)?;
        let states = ir.variables.iter().map(|state| state.data.load()).collect::<Result<_>>()?;
        let code = Code::new(ir, options.optimizes.then_some(&options.launch))?;
        Ok(Program { code: Arc::new(code), states, launch: options.launch })
    }

    /// The graph that [`compile`](Self::compile) runs.
    #[doc(hidden)]
    pub fn optimized(&self, launch: &LaunchContext) -> Result<Graph> {
        self.for_inference(&CompileOptions::new().on(launch)).map(Graph::from_ir)
    }

    fn for_inference(&self, options: &CompileOptions) -> Result<Ir> {
        let selected = {
            let ir = &*self.checked()?;
            let outputs = match &options.outputs {
                Some(names) => names
                    .iter()
                    .map(|name| Ok((name.clone(), ir.output(name)?)))
                    .collect::<Result<_>>()?,
                None => ir.outputs.clone(),
            };
            if outputs.is_empty() && ir.roots().next().is_none() {
                return Err(crate::Error::Name(
                    "the graph has no output: name one with `output`".to_owned(),
                ));
            }
            optimize::select(ir, &outputs, false)?
        };
        let ir = optimize::fix_variables(selected)?;
        if options.optimizes {
            optimize::optimize(ir, &mut Budget::new(&options.launch))
        } else {
            Ok(ir)
        }
    }
}

impl Program {
    /// A runner with memory and states of its own.
    pub fn runner(&self) -> Runner {
        Runner::new(self)
    }

    /// The names of the inputs, in their order.
    pub fn input_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.code.signature.input_names()
    }

    /// The names of the outputs, in their order.
    pub fn output_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.code.routine.result_names.iter().map(String::as_str)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            (self.input_names().collect(), self.output_names().collect());
        f.debug_struct("Program")
            .field("inputs", &inputs)
            .field("outputs", &outputs)
            .finish_non_exhaustive()
    }
}

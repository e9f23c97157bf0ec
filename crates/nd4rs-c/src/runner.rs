//! Runs models.

use std::ffi::c_char;

use nd4rs::View;
use nd4rs::graph::{self, Program};

use crate::dlpack::{DLManagedTensorVersioned, DLTensor};
use crate::model::Model;
use crate::owned::{NewTensors, Owned};
use crate::pointers::{Out, exclusive, free, shared, slice, text};
use crate::status::{Result, Status, guard};
use crate::tensor::{Operands, each, views};

/// The memory and the states that a model runs with. A run with shapes that it has met lately plans nothing.
pub struct Runner {
    program: Program,
    runner: graph::Runner,
}

/// Makes a runner, with the states that the model starts from. nd4rs_runner_free frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_runner_new(model: *const Model, runner: *mut *mut Runner) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (model, out) = unsafe { (shared("model", model)?, Out::new("runner", runner)?) };
        out.give(Runner { program: model.program.clone(), runner: model.program.runner() });
        Ok(())
    })
}

/// Runs the model on `inputs`, which have these `names`, or with null names come in the model's order. Its
/// outputs are copied to new tensors, which are given as nd4rs_op_run gives them. The memory limit does not
/// count those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_runner_run(
    runner: *mut Runner,
    names: *const *const c_char,
    inputs: *const DLTensor,
    input_count: usize,
    outputs: *mut *mut DLManagedTensorVersioned,
    output_count: *mut usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let Runner { program, runner } = exclusive("runner", runner)?;
        let (inputs, _) = views(slice("inputs", inputs, input_count)?, &[])?;
        let mut new = NewTensors::new(outputs, output_count)?;
        // A run changes the states, so it must not be made in vain.
        new.require_room(program.output_names().len())?;
        let inputs = named(program, names, inputs)?;
        let copies =
            runner.run(&inputs)?.iter().map(|(_, view)| Ok(Owned::of_array(view.to_array()?)));
        new.give(copies.collect::<Result<_>>()?)
    })
}

/// The same straight into the caller's tensors, one for each output, with its type and shape. A run that
/// fails may have written some of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_runner_run_into(
    runner: *mut Runner,
    names: *const *const c_char,
    inputs: *const DLTensor,
    input_count: usize,
    outputs: *const DLTensor,
    output_count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let Runner { program, runner } = exclusive("runner", runner)?;
        let (inputs, mut outputs) =
            views(slice("inputs", inputs, input_count)?, slice("outputs", outputs, output_count)?)?;
        Ok(runner.run_into(&named(program, names, inputs)?, &mut outputs)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_runner_free(runner: *mut Runner) {
    // SAFETY: the header's contract.
    unsafe { free(runner) }
}

unsafe fn named<'a>(
    program: &'a Program,
    names: *const *const c_char,
    inputs: Operands<View<'a>>,
) -> Result<Operands<(&'a str, View<'a>)>> {
    let names: Operands<_> = if names.is_null() {
        program.input_names().collect()
    } else {
        // SAFETY: the header's contract.
        unsafe { each("input", slice("names", names, inputs.len())?, |&name| text("name", name)) }?
    };
    if names.len() < inputs.len() {
        let message =
            format!("the model has {} inputs, but {} are given", names.len(), inputs.len());
        return Err(Status::ND4RS_ERROR_COUNT.because(message));
    }
    Ok(names.into_iter().zip(inputs).collect())
}

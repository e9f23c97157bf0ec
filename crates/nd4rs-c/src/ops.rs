//! Lists, describes and runs ops.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::sync::{LazyLock, Mutex, PoisonError};

use nd4rs::{LaunchContext, Op, Spec, View};

use crate::args::Args;
use crate::context::Context;
use crate::dlpack::{DLManagedTensorVersioned, DLTensor};
use crate::owned::{NewTensors, Owned};
use crate::pointers::{Out, slice, text};
use crate::status::{Result, Status, c_string, guard};
use crate::tensor::{Operands, each, views};

/// The number of ops.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_op_count(count: *mut usize) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe { Out::new("count", count) }.map(|out| out.write(nd4rs::all_ops().len())))
}

/// The name of the op at `index`, in sorted order. It is valid for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_op_name(index: usize, name: *mut *const c_char) -> Status {
    static NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| nd4rs::all_ops().map(|op| c_string(op.name())).collect());
    guard(|| {
        let found = NAMES.get(index).ok_or_else(|| {
            let message = format!("there are {} ops, and none has index {index}", NAMES.len());
            Status::ND4RS_ERROR_UNKNOWN_OP.because(message)
        })?;
        // SAFETY: the header's contract.
        unsafe { Out::new("name", name) }.map(|out| out.write(found.as_ptr()))
    })
}

/// The operands, arguments and text of an op, as `nd4rs describe --json` prints them. It is valid for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_op_describe(op: *const c_char, json: *mut *const c_char) -> Status {
    static DESCRIBED: Mutex<BTreeMap<&str, CString>> = Mutex::new(BTreeMap::new());
    guard(|| {
        // SAFETY: the header's contract.
        let (op, out) = unsafe { (nd4rs::op(text("op", op)?)?, Out::new("json", json)?) };
        let mut described = DESCRIBED.lock().unwrap_or_else(PoisonError::into_inner);
        let json = described.entry(op.name()).or_insert_with(|| {
            c_string(&serde_json::to_string(op).expect("a descriptor has a JSON form"))
        });
        out.write(json.as_ptr());
        Ok(())
    })
}

/// Runs an op into new tensors. `*output_count` is the room in `outputs`, and becomes the number of them.
/// With too little, the work is lost: nd4rs_op_infer gives the number without it.
///
/// Each output is the caller's: `output->deleter(output)` frees it, on any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_op_run(
    context: *const Context,
    op: *const c_char,
    inputs: *const DLTensor,
    input_count: usize,
    args: *const Args,
    outputs: *mut *mut DLManagedTensorVersioned,
    output_count: *mut usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let Call { launch, op, inputs, args } = Call::new(context, op, inputs, input_count, args)?;
        let (inputs, _) = views(inputs, &[]).map_err(|failure| failure.within(op.name()))?;
        let new = NewTensors::new(outputs, output_count)?;
        new.give(op.run(launch, &inputs, args)?.into_iter().map(Owned::of_array).collect())
    })
}

/// Runs an op into the caller's tensors, which have the types and shapes that nd4rs_op_infer gives. A call
/// that is refused leaves them as they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_op_run_into(
    context: *const Context,
    op: *const c_char,
    inputs: *const DLTensor,
    input_count: usize,
    args: *const Args,
    outputs: *const DLTensor,
    output_count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let Call { launch, op, inputs, args } = Call::new(context, op, inputs, input_count, args)?;
        let (inputs, mut outputs) = views(inputs, slice("outputs", outputs, output_count)?)
            .map_err(|failure| failure.within(op.name()))?;
        Ok(op.run_into(launch, &inputs, args, &mut outputs)?)
    })
}

/// As nd4rs_op_run, but the outputs have only types and shapes, and null data. An input needs data only
/// where a shape depends on its values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_op_infer(
    context: *const Context,
    op: *const c_char,
    inputs: *const DLTensor,
    input_count: usize,
    args: *const Args,
    outputs: *mut *mut DLManagedTensorVersioned,
    output_count: *mut usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let Call { launch, op, inputs, args } = Call::new(context, op, inputs, input_count, args)?;
        let known = each("input", inputs, |input| {
            let spec = input.spec()?;
            let has_values = !input.data.is_null() || spec.shape().contains(&0);
            Ok((spec, has_values.then(|| input.view()).transpose()?))
        });
        let known: Operands<(Spec, Option<View>)> =
            known.map_err(|failure| failure.within(op.name()))?;
        let specs: Operands<_> = known
            .iter()
            .map(|(spec, view)| view.as_ref().map_or(spec.spec(), View::spec))
            .collect();
        let new = NewTensors::new(outputs, output_count)?;
        new.give(
            op.prepare(launch, &specs, args)?
                .1
                .iter()
                .map(Owned::of_spec)
                .collect::<Result<_>>()?,
        )
    })
}

/// What each way to call an op starts with.
struct Call<'a> {
    launch: &'a LaunchContext,
    op: &'static Op,
    inputs: &'a [DLTensor],
    args: &'a nd4rs::Args,
}

impl Call<'_> {
    unsafe fn new(
        context: *const Context,
        op: *const c_char,
        inputs: *const DLTensor,
        input_count: usize,
        args: *const Args,
    ) -> Result<Self> {
        // SAFETY: the header's contract.
        unsafe {
            Ok(Call {
                launch: Context::or_global(context)?,
                op: nd4rs::op(text("op", op)?)?,
                inputs: slice("inputs", inputs, input_count)?,
                args: Args::or_none(args)?,
            })
        }
    }
}

//! Computes the nodes that read only constants and fixed shapes.

use nd4rs_array::{Array, Spec};
use nd4rs_declarable::ErrorKind;
use nd4rs_execution::{Charge, LaunchContext};

use crate::Error;
use crate::ir::{Call, Data, Ir, Node, evaluate};

/// A folded constant may take this many times the bytes of its inputs, which allows for a cast.
const GROWTH: usize = 4;
/// Or this many bytes. Anything larger, such as a broadcast, is left to the run.
const BYTES: usize = 1 << 20;
/// An input this many times smaller than the result may be kept until that is computed.
const MINOR: usize = 8;

/// The outputs of `node`, each with its memory.
pub(super) fn fold(
    ir: &Ir,
    call: &Call,
    node: &Node,
    launch: &LaunchContext,
) -> Option<Vec<(Data, Charge)>> {
    call.op.seed().is_none().then_some(())?;
    let input = |(&input, is_read)| {
        let spec = ir.r#type(input).if_exact()?;
        Some((spec, if is_read { Some(ir.constant(input)?) } else { None }))
    };
    let inputs =
        call.inputs.iter().zip(call.reads_values()).map(input).collect::<Option<Vec<_>>>()?;
    let outputs =
        node.outputs().map(|output| ir.r#type(output).if_exact()).collect::<Option<Vec<_>>>()?;
    let read_bytes = inputs
        .iter()
        .filter_map(|input| input.1)
        .map(Data::byte_size)
        .fold(0, usize::saturating_add);
    let bytes =
        outputs.iter().try_fold(0_usize, |sum, spec| sum.checked_add(spec.byte_size().ok()?))?;
    (bytes <= read_bytes.saturating_mul(GROWTH).max(BYTES)).then_some(())?;

    let folded = match known_values(&outputs).or_else(|| postponed(call, &inputs, &outputs, launch))
    {
        Some(folded) => folded,
        None => {
            let specs = inputs.iter().map(with_values).collect::<Option<Vec<_>>>()?;
            compute(launch, call, &specs)?.into_iter().take(outputs.len()).map(Data::from).collect()
        }
    };
    folded
        .into_iter()
        .map(|data| launch.charge(data.byte_size()).ok().map(|charge| (data, charge)))
        .collect()
}

/// Its spec, and its elements if they are read.
type Input<'a> = (&'a Spec, Option<&'a Data>);

fn with_values(&(spec, data): &Input) -> Option<Spec> {
    data.map_or_else(|| Some(spec.clone()), |data| data.load().ok().map(Spec::with_values))
}

fn compute(launch: &LaunchContext, call: &Call, inputs: &[Spec]) -> Option<Vec<Array>> {
    evaluate(launch, call, &inputs.iter().map(Spec::spec).collect::<Vec<_>>())
}

/// Small outputs were computed with their types.
fn known_values(outputs: &[&Spec]) -> Option<Vec<Data>> {
    outputs.iter().map(|spec| Some(spec.spec().values("").ok()?.to_array().ok()?.into())).collect()
}

/// Weights that are still in a file, and are only scaled or rearranged, stay there until they are needed.
/// So no form of them but the last is ever held for long.
fn postponed(
    call: &Call,
    inputs: &[Input],
    outputs: &[&Spec],
    launch: &LaunchContext,
) -> Option<Vec<Data>> {
    let ([(_, Some(weights)), others @ ..], &[output]) = (inputs, outputs) else { return None };
    let len = output.spec().len();
    let are_minor =
        others.iter().all(|(spec, data)| data.is_none() || spec.spec().len() <= len / MINOR);
    let keeps_floats = len == weights.spec().len() && output.dtype().is_float();
    (matches!(weights, Data::Deferred { .. }) && are_minor && keeps_floats).then_some(())?;
    let others = others.iter().map(with_values).collect::<Option<Vec<_>>>()?;
    let (call, launch) = (call.clone(), launch.clone());
    let data = weights.then(output.clone(), move |weights| {
        let inputs = [&[Spec::with_values(weights)], &others[..]].concat();
        let failure = || {
            Error::invalid(
                ErrorKind::Value,
                format!("{} fails on its constant inputs", call.name()),
            )
        };
        compute(&launch, &call, &inputs)
            .and_then(|outputs| outputs.into_iter().next())
            .ok_or_else(failure)
    })?;
    Some(vec![data])
}

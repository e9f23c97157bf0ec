//! The types of a node's outputs, from its op's shape function.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use nd4rs_array::{Array, ArrayError, Spec, SpecRef, View};
use nd4rs_declarable::descriptor::Arity;
use nd4rs_declarable::{Error as OpError, ErrorKind, LaunchContext, Op, Prepared};
use smallvec::SmallVec;

use super::data::SMALL;
use super::types::{DISTINCT, PROBES};
use super::{Call, Type};
use crate::error::require;
use crate::{Error, Result};

type Specs = SmallVec<[Spec; 3]>;

/// With more combinations of lengths than these to try, a run decides whether a node is right.
const MOST_TRIALS: usize = 1000;

/// Work on shapes needs no threads and little memory.
static FRUGAL: LazyLock<LaunchContext> =
    LazyLock::new(|| LaunchContext::default().with_threads(1).with_memory_limit(1 << 20));

pub(crate) fn has_values(spec: SpecRef) -> bool {
    spec.values("").is_ok()
}

/// Runs the shape function. If the outputs are small and follow from what is known, it runs the op too,
/// and they carry their values: that is how arithmetic on shapes is done ahead of a run.
pub(crate) fn infer_with_values(
    launch: &LaunchContext,
    call: &Call,
    inputs: &[SpecRef],
) -> Result<(Prepared, Specs), OpError> {
    let (prepared, specs) = call.op.prepare(launch, inputs, &call.args)?;
    let are_small = specs.len() <= SMALL && specs.iter().all(|spec| spec.spec().len() <= SMALL);
    let evaluated =
        (are_small && call.op.seed().is_none()).then(|| evaluate(&FRUGAL, call, inputs)).flatten();
    Ok((
        prepared,
        evaluated.map_or(specs, |arrays| arrays.into_iter().map(Spec::with_values).collect()),
    ))
}

/// The outputs of a call, if its inputs carry the values that it reads. An op that refuses is left to
/// do so in the run.
pub(crate) fn evaluate(
    launch: &LaunchContext,
    call: &Call,
    inputs: &[SpecRef],
) -> Option<Vec<Array>> {
    #[repr(align(8))]
    struct Element([u8; 8]);
    static ZERO: Element = Element([0; 8]);

    let views = inputs.iter().zip(call.reads_values()).map(|(&input, is_read)| {
        if is_read {
            return input.values("").ok();
        }
        let zero = View::from_bytes(&ZERO.0[..input.dtype().size()], input.dtype(), []).ok()?;
        zero.broadcast(input.shape()).ok()
    });
    call.op.run(launch, &views.collect::<Option<Vec<_>>>()?, &call.args).ok()
}

/// Whether a node with `taken` outputs can be a call that gives `given`. It may lack optional ones.
pub(crate) fn accepts_outputs(op: &Op, given: usize, taken: usize) -> Result {
    let is_variadic = op.outputs().iter().any(|output| output.arity() == Arity::Variadic);
    require!(
        given == taken || (given > taken && !is_variadic),
        Count,
        "{}: this call has {given} outputs, but {taken} are taken",
        op.name()
    );
    Ok(())
}

/// The types of `count` outputs, or of all. It fails only if every run would.
///
/// A subgraph may never run with shapes that it refuses, so only a node that `always_runs` is held to them.
pub(super) fn output_types(
    call: &Call,
    inputs: &[&Type],
    count: Option<usize>,
    always_runs: bool,
) -> Result<Vec<Type>> {
    // A file's node costs no more than its own outputs do, whatever its arguments ask for.
    let room = count.map_or(usize::MAX, |count| count.saturating_add(16).saturating_mul(1 << 10));
    let launch = FRUGAL.clone().with_memory_limit(room);
    let is_exact = inputs.iter().all(|input| input.if_exact().is_some());
    let (mut found, mut refusal): ([Option<Specs>; PROBES], _) = (Default::default(), None);
    for (probe, found) in found.iter_mut().enumerate().take(if is_exact { 1 } else { PROBES }) {
        let specs = inputs.iter().map(|input| input.probe(probe).map(Spec::spec));
        let Some(specs) = specs.collect::<Option<SmallVec<[_; 4]>>>() else { continue };
        match infer_with_values(&launch, call, &specs) {
            Ok((_, specs)) => *found = Some(specs),
            Err(error) => _ = refusal.get_or_insert(error),
        }
    }

    let counts = || found.iter().flatten().map(SmallVec::len);
    let given = counts().min().filter(|&least| counts().all(|count| count == least));
    let taken =
        count.or(given.filter(|&given| given > 0)).unwrap_or(call.required_outputs().max(1));
    if let Some(given) = given.filter(|_| always_runs && (is_exact || counts().count() > 1)) {
        accepts_outputs(call.op, given, taken)?;
    }
    if let Some(error) = refusal.filter(|_| counts().count() == 0) {
        match error.kind() {
            ErrorKind::UnknownValues | ErrorKind::Memory => {}
            _ if is_exact && always_runs => return Err(error.into()),
            ErrorKind::Shape if always_runs && no_lengths_fit(call, inputs, &error) => {
                let reason =
                    format!("{error}; the lengths that vary are examples, and no others would fit");
                return Err(Error::invalid(ErrorKind::Shape, reason));
            }
            _ => {}
        }
    }

    let found = found
        .map(|specs| specs.filter(|specs| accepts_outputs(call.op, specs.len(), taken).is_ok()));
    let dtypes = match found.iter().flatten().next() {
        Some(specs) => specs.iter().take(taken).map(Spec::dtype).collect(),
        None => {
            let dtypes: Vec<_> = inputs.iter().map(|input| input.dtype).collect();
            call.op.output_types(&dtypes, &call.args, taken)?
        }
    };
    let r#type = |(output, dtype)| {
        let spec =
            |probe: usize| found[probe].as_ref().map(|specs: &Specs| Spec::clone(&specs[output]));
        match spec(0).filter(|_| is_exact) {
            Some(spec) => Type::exact(spec),
            None => Type::probed(dtype, spec),
        }
    };
    Ok(dtypes.into_iter().enumerate().map(r#type).collect())
}

/// Whether a call that every probe refuses is wrong in its ranks or in its fixed lengths.
///
/// The lengths that vary are tried as each of the others, which is all that an op can ask of them, unless
/// it is given a list of numbers. Then only a wrong axis is certain.
fn no_lengths_fit(call: &Call, inputs: &[&Type], error: &OpError) -> bool {
    let Some(all_dims) = inputs.iter().map(|input| input.dims()).collect::<Option<Vec<_>>>() else {
        return false;
    };
    if let OpError::Operand { cause: ArrayError::Axis { .. }, .. } = error {
        return true;
    }
    let may_be_list = |input: &&Type| {
        !input.dtype.is_float() && input.probe(0).is_some_and(|spec| has_values(spec.spec()))
    };
    let takes_lists = call.op.arguments().iter().any(|argument| argument.width().is_none());
    let fixed = || all_dims.iter().flatten().flatten().copied();
    if takes_lists || inputs.iter().any(may_be_list) || fixed().count() > SMALL {
        return false;
    }
    let numbers = call.given().flat_map(|(_, value)| value.scalars().map(|list| list.0.to_vec()));
    let numbers =
        numbers.flatten().filter_map(|number| number.fit::<u32>()).map(|length| length as usize);
    let mut candidates: Vec<_> = fixed().chain(numbers).chain([0, 1, 2, 1 << 12]).collect();
    candidates.sort_unstable();
    candidates.dedup();

    // Axes that have one length where the names have different ones are taken to follow one name.
    let Some(examples) = inputs
        .iter()
        .map(|input| input.probe(DISTINCT).map(Spec::shape))
        .collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    let axes = || all_dims.iter().zip(&examples).map(|(dims, example)| dims.iter().zip(*example));
    let unknowns: BTreeSet<_> =
        axes().flatten().filter(|(dim, _)| dim.is_none()).map(|(_, example)| example).collect();
    let Some(trials) =
        candidates.len().checked_pow(unknowns.len() as u32).filter(|&trials| trials <= MOST_TRIALS)
    else {
        return false;
    };
    let fits = |trial: usize| {
        let length = |(dim, example): (&Option<usize>, &usize)| {
            let digit = unknowns.range::<&usize, _>(..example).count() as u32;
            dim.unwrap_or_else(|| {
                candidates[trial / candidates.len().pow(digit) % candidates.len()]
            })
        };
        let specs = inputs
            .iter()
            .zip(axes())
            .map(|(input, axes)| Spec::new(input.dtype, axes.map(length).collect::<Vec<_>>()));
        let specs = call.op.output_specs_on(&FRUGAL, &specs.collect::<Vec<_>>(), &call.args);
        !specs.is_err_and(|error| error.kind() == ErrorKind::Shape)
    };
    !(0..trials).any(fits)
}

//! The constants of a program, each held once: plain, or packed for the products that read it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use nd4rs_array::{Array, DType, Spec, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::PackedWeights;

use crate::Result;
use crate::ir::{Call, Ir, Kind, Schedule, ValueId};

/// Packing pads the outputs to whole registers, which for fewer than these is mostly padding.
const LEAST_OUTPUTS: usize = 8;

/// Larger weights that are also read plain, as tied embeddings are, are not worth a second copy.
const MOST_BYTES_TWICE: usize = 4 << 20;

pub(super) type Constants = HashMap<ValueId, Arc<Constant>>;

pub(crate) struct Constant {
    /// With the values, if they are few.
    pub(crate) spec: Spec,
    elements: Elements,
}

enum Elements {
    Plain(Arc<Array>),
    Packed(Box<PackedWeights>),
}

impl Constant {
    #[inline]
    pub(crate) fn view(&self) -> View<'_> {
        match &self.elements {
            Elements::Plain(array) => array.view(),
            Elements::Packed(weights) => weights.view(),
        }
    }
}

/// How the nodes read one constant.
#[derive(Default)]
struct Uses {
    /// Whether the first product that can take it packed has it transposed.
    packed: Option<bool>,
    is_read_plain: bool,
}

/// Moves the constants that are read out of `ir`, one at a time. With a context, it packs for that.
pub(super) fn take(
    ir: &mut Ir,
    schedule: &Schedule,
    launch: Option<&LaunchContext>,
) -> Result<Constants> {
    let (mut constants, mut packed_only) = (Constants::default(), Vec::new());
    let mut add =
        |value, spec, elements| constants.insert(value, Arc::new(Constant { spec, elements }));
    for (value, Uses { packed, is_read_plain }) in uses(ir, schedule) {
        let Some(data) = ir.take_constant(value) else { continue };
        let (spec, packing) = (data.known_spec(), launch.zip(packed));
        if let Some((_, is_transposed)) = packing.filter(|_| !is_read_plain) {
            packed_only.push(((value, spec, is_transposed), Some(data)));
            continue;
        }
        let array = data.load()?;
        let packed = packing.filter(|_| data.byte_size() <= MOST_BYTES_TWICE).and_then(
            |(launch, is_transposed)| match is_transposed {
                true => PackedWeights::transposed(launch, &*array).ok(),
                false => PackedWeights::new(launch, &*array).ok(),
            },
        );
        add(
            value,
            spec,
            packed.map_or(Elements::Plain(array), |weights| Elements::Packed(weights.into())),
        );
    }
    if let Some(launch) = launch {
        let (matrices, mut data): (Vec<_>, Vec<_>) = packed_only.into_iter().unzip();
        let specs: Vec<_> = matrices.iter().map(|matrix| (matrix.1.spec(), matrix.2)).collect();
        let load = |index: usize| data[index].take().expect("each is loaded once").load();
        let packed = PackedWeights::packed_only_together(launch, &specs, load)?;
        for ((value, spec, _), weights) in matrices.into_iter().zip(packed) {
            add(value, spec, Elements::Packed(weights.into()));
        }
    }
    Ok(constants)
}

fn uses(ir: &Ir, schedule: &Schedule) -> BTreeMap<ValueId, Uses> {
    let mut all = BTreeMap::<_, Uses>::new();
    let mut note = |value: ValueId, is_read: bool, packed: Option<bool>| {
        if ir.constant(value).is_some() {
            let uses = all.entry(value).or_default();
            uses.packed = uses.packed.or(packed);
            uses.is_read_plain |= is_read && (packed.is_none() || packed != uses.packed);
        }
    };
    for &node in &schedule.all {
        let Kind::Op(call) = &ir[node].kind else {
            ir[node].kind.operands().for_each(|operand| note(operand, true, None));
            continue;
        };
        for ((&input, declared), is_read) in
            call.inputs.iter().zip(call.declared_inputs()).zip(call.reads_values())
        {
            let is_packable = call.op.packed_inputs().contains(&declared);
            note(input, is_read, is_packable.then(|| transposition(ir, call, input)).flatten());
        }
    }
    ir.roots().for_each(|root| note(root, true, None));
    all
}

/// Whether `call` transposes the weights `w`. It is `None` if packing them would not pay.
fn transposition(ir: &Ir, call: &Call, w: ValueId) -> Option<bool> {
    let flag = |name| call.argument::<bool>(name) == Some(true);
    let (is_transposed, spec) = (flag("transposed") || flag("transpose_y"), ir.constant(w)?.spec());
    // Packed half types take twice the memory, and a product in a wider type cannot use the packed form.
    let has_one_type = matches!(spec.dtype(), DType::F32 | DType::F64)
        && call.inputs.iter().all(|&input| ir.r#type(input).dtype == spec.dtype());
    let is_wide = spec.rank() == 2 && spec.shape()[usize::from(!is_transposed)] >= LEAST_OUTPUTS;
    (has_one_type && is_wide && !flag("transpose_z")).then_some(is_transposed)
}

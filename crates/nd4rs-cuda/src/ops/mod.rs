//! The bodies of ops on a device, and their registry.

mod activations;
mod dense;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use nd4rs_declarable::expansion::ArgType;
use nd4rs_declarable::{Args, Op};
use nd4rs_loops::work_type;

use crate::loops::{Fold, Formula, Plan};
use crate::operand::Operand;
use crate::{CudaError, DeviceContext, Result};

/// Every op that has a kernel on the device, sorted by name.
pub fn ops() -> impl ExactSizeIterator<Item = &'static Op> + Clone {
    KERNELS.values().map(|kernel| kernel.op)
}

/// How a device runs an op.
pub(crate) struct Kernel {
    op: &'static Op,
    plan: fn(&mut Plan, &Call) -> Result,
}

inventory::collect!(Kernel);

static KERNELS: LazyLock<BTreeMap<&str, &Kernel>> = LazyLock::new(|| {
    inventory::iter::<Kernel>().map(|kernel| (kernel.op.name(), kernel)).collect()
});

impl Kernel {
    pub(crate) fn of(op: &'static Op) -> Result<&'static Kernel> {
        // Another crate may declare an op of the same name.
        let kernel = KERNELS.get(op.name()).filter(|kernel| std::ptr::eq(kernel.op, op));
        kernel.copied().ok_or(CudaError::NoKernel { op: op.name() })
    }

    pub(crate) fn queue(&self, device: &DeviceContext, call: &Call) -> Result {
        if let Some(operand) = call.args.omitted().first() {
            let message = format!("a call on a device cannot leave `{operand}` out");
            return Err(nd4rs_declarable::Error::from(nd4rs_array::ArrayError::Value(message))
                .within(self.op.name())
                .into());
        }
        Plan::run(device, |plan| (self.plan)(plan, call))
            .map_err(|error| error.within(self.op.name()))
    }
}

/// Registers the body of each of these ops of a family.
macro_rules! kernels {
    ($family:ident: $($($op:ident)|+ => $plan:expr,)*) => {$($(
        inventory::submit!($crate::ops::Kernel { op: &nd4rs_ops::$family::$op, plan: $plan });
    )+)*};
}

use kernels;

/// A call that has passed its op's check. In place, an input is the same operand as its output.
pub(crate) struct Call<'a> {
    pub(crate) op: &'static Op,
    pub(crate) inputs: &'a [&'a Operand],
    pub(crate) args: &'a Args,
    pub(crate) outputs: &'a [&'a Operand],
}

impl Call<'_> {
    fn operands<const I: usize, const O: usize>(&self) -> ([&Operand; I], [&Operand; O]) {
        (std::array::from_fn(|at| self.inputs[at]), std::array::from_fn(|at| self.outputs[at]))
    }

    /// `T` is the argument's declared type.
    fn argument<T>(&self, name: &str) -> Result<T::Read>
    where
        T: ArgType<Default: Clone + 'static> + ?Sized,
    {
        Ok(self.op.argument::<T>(name, self.args)?)
    }
}

/// Writes the gradient of an operand that was broadcast from the shape `kept`: the sum of `share`
/// over the other axes.
fn sum_into(
    plan: &mut Plan,
    share: Formula,
    inputs: &[&Operand],
    kept: &[usize],
    gradient: &Operand,
) -> Result {
    let work = work_type(inputs.iter().chain([&gradient]).map(|operand| operand.dtype));
    let sums = plan.reduce(Fold::Sum, share, inputs, kept, work)?;
    plan.copy(&sums.reshape(gradient.shape())?, gradient)
}

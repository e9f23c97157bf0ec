//! The three ways to call an op on a device. Each starts with the op's own check.

use nd4rs_array::Spec;
use nd4rs_declarable::{Args, Op};

use crate::operand::Operand;
use crate::ops::{Call, Kernel};
use crate::{DeviceArray, DeviceContext, DeviceView, DeviceViewMut, Result};

impl DeviceContext {
    /// Queues `op`, and returns its outputs in new arrays on the device.
    pub fn run(
        &self,
        op: &'static Op,
        inputs: &[DeviceView],
        args: &Args,
    ) -> Result<Vec<DeviceArray>> {
        let kernel = Kernel::of(op)?;
        let inputs = self.inputs(inputs)?;
        let specs: Vec<Spec> = inputs.iter().map(|input| input.spec().into()).collect();
        let arrays = (op.output_specs(&specs, args)?.iter())
            .map(|spec| DeviceArray::uninit(self, spec.dtype(), spec.shape()))
            .collect::<Result<Vec<_>>>()
            .map_err(|error| error.within(op.name()))?;
        let outputs: Vec<_> = arrays.iter().map(|array| &array.operand).collect();
        kernel.queue(self, &Call { op, inputs: &inputs, args, outputs: &outputs })?;
        Ok(arrays)
    }

    /// Queues `op` to write the caller's outputs, which must have exactly the types and shapes that
    /// [`Op::output_specs`] gives.
    pub fn run_into(
        &self,
        op: &'static Op,
        inputs: &[DeviceView],
        args: &Args,
        outputs: &mut [DeviceViewMut],
    ) -> Result {
        let kernel = Kernel::of(op)?;
        let (inputs, outputs) = (&self.inputs(inputs)?, &self.outputs(outputs)?);
        self.check_and_queue(kernel, &Call { op, inputs, args, outputs }, false)
    }

    /// Queues `op` to overwrite its own inputs. The arrays are as for [`Op::run_in_place`].
    pub fn run_in_place(
        &self,
        op: &'static Op,
        arrays: &mut [DeviceViewMut],
        other_inputs: &[DeviceView],
        args: &Args,
    ) -> Result {
        let kernel = Kernel::of(op)?;
        let (others, outputs) = (&self.inputs(other_inputs)?, &self.outputs(arrays)?);
        let inputs = &op.inputs_in_place(outputs, others, args, |&array| array, |&other| other)?;
        self.check_and_queue(kernel, &Call { op, inputs, args, outputs }, true)
    }

    fn check_and_queue(&self, kernel: &Kernel, call: &Call, in_place: bool) -> Result {
        let [inputs, outputs] = [call.inputs, call.outputs]
            .map(|operands| operands.iter().map(|operand| operand.spec()).collect::<Vec<_>>());
        call.op.check_remote(&inputs, call.args, &outputs, in_place)?;
        kernel.queue(self, call)
    }

    fn inputs<'a>(&self, views: &'a [DeviceView]) -> Result<Vec<&'a Operand>> {
        views.iter().map(|view| view.on(self)).collect()
    }

    fn outputs<'a>(&self, views: &'a [DeviceViewMut]) -> Result<Vec<&'a Operand>> {
        views.iter().map(|view| view.on(self)).collect()
    }
}

use nd4rs_array::{DType, Shape, SpecRef};
use nd4rs_helpers::bias_shape;
use nd4rs_loops::work_type;

use super::{Call, kernels, sum_into};
use crate::Result;
use crate::formulas::{BIASADD, COPY, RELU_BP};
use crate::loops::{Finish, Plan};
use crate::operand::Operand;

kernels! { dense:
    BIASADD => bias_add,
    BIASADD_BP => bias_add_bp,
    XW_PLUS_B => xw_plus_b,
    XW_PLUS_B_BP => xw_plus_b_bp,
    RELU_LAYER => relu_layer,
    RELU_LAYER_BP => relu_layer_bp,
}

fn bias_add(plan: &mut Plan, call: &Call) -> Result {
    let ([x, bias], [z]) = call.operands();
    let bias = plan.reshaped(bias, &channels(call)?)?;
    plan.map(BIASADD, &[x, &bias], z)
}

fn bias_add_bp(plan: &mut Plan, call: &Call) -> Result {
    let ([_, _, g], [dx, dbias]) = call.operands();
    sum_into(plan, COPY, &[g], &channels(call)?, dbias)?;
    plan.copy(g, dx)
}

fn channels(call: &Call) -> Result<Shape> {
    let ([x, bias], []) = call.operands();
    Ok(bias_shape(x.spec(), bias.spec(), call.argument::<bool>("channels_first")?)?)
}

fn xw_plus_b(plan: &mut Plan, call: &Call) -> Result {
    Layer::new(plan, call, call.argument::<bool>("transposed")?)?.forward(
        plan,
        None,
        call.outputs[0],
    )
}

fn xw_plus_b_bp(plan: &mut Plan, call: &Call) -> Result {
    let ([_, _, _, g], [dx, dw, db]) = call.operands();
    Layer::new(plan, call, call.argument::<bool>("transposed")?)?.backward(
        plan,
        g,
        Gradients { dx, dw, db },
    )
}

fn relu_layer(plan: &mut Plan, call: &Call) -> Result {
    let cutoff = call.argument::<f64>("cutoff")?;
    Layer::new(plan, call, false)?.forward(plan, Some(cutoff), call.outputs[0])
}

fn relu_layer_bp(plan: &mut Plan, call: &Call) -> Result {
    let ([x, w, b, g], [dx, dw, db]) = call.operands();
    let layer = Layer::new(plan, call, false)?;
    // The pre-activations and the cutoff have the types that the forward op uses, so the two agree.
    let dtype = work_type([x.dtype.promote(w.dtype).promote(b.dtype), w.dtype]);
    let cutoff = call.argument::<f64>("cutoff")?;
    let cutoff = if dtype == DType::F32 { f64::from(cutoff as f32) } else { cutoff };
    let (pre_activations, gated) =
        (plan.scratch(dtype, g.shape())?, plan.scratch(g.dtype, g.shape())?);
    layer.forward(plan, None, &pre_activations)?;
    plan.map(RELU_BP.with(cutoff), &[&pre_activations, g], &gated)?;
    layer.backward(plan, &gated, Gradients { dx, dw, db })
}

/// The operands of `x·w + b`, as two matrices and a vector.
struct Layer {
    x: Operand,
    w: Operand,
    b: Operand,
    /// Whether the caller's `w` and its gradient are `[outputs, inputs]`.
    transposed: bool,
}

/// The outputs of a layer's backward pass.
struct Gradients<'a> {
    dx: &'a Operand,
    dw: &'a Operand,
    db: &'a Operand,
}

impl Layer {
    fn new(plan: &mut Plan, call: &Call, transposed: bool) -> Result<Layer> {
        let ([x, w, b], []) = call.operands();
        let w = if transposed { w.transpose() } else { w.clone() };
        Ok(Layer { x: as_matrix(plan, x)?, b: plan.reshaped(b, &w.shape()[1..])?, w, transposed })
    }

    fn forward(&self, plan: &mut Plan, cutoff: Option<f64>, z: &Operand) -> Result {
        plan.product(&self.x, &self.w, Some(Finish { bias: &self.b, cutoff }), z)
    }

    fn backward(
        &self,
        plan: &mut Plan,
        g: &Operand,
        Gradients { dx, dw, db }: Gradients,
    ) -> Result {
        let g = as_matrix(plan, g)?;
        plan.product(&g, &self.w.transpose(), None, dx)?;
        match self.transposed {
            true => plan.product(&g.transpose(), &self.x, None, dw)?,
            false => plan.product(&self.x.transpose(), &g, None, dw)?,
        }
        sum_into(plan, COPY, &[&g], self.b.shape(), db)
    }
}

/// Joins the axes before the last, which are a batch.
fn as_matrix(plan: &mut Plan, array: &Operand) -> Result<Operand> {
    let (batch, last) = array.shape().split_at(array.shape().len() - 1);
    plan.reshaped(array, &[SpecRef::new(array.dtype, batch).len(), last[0]])
}

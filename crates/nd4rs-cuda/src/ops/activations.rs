use nd4rs_array::Scalar;
use nd4rs_dispatch::match_dtype;
use nd4rs_helpers::{HardSigmoid, prelu_alpha_shape};
use nd4rs_loops::formula_type;
use nd4rs_ops::activations::GeluForm;

use super::{Call, kernels, sum_into};
use crate::formulas::*;
use crate::loops::{Formula, Plan};
use crate::operand::Operand;
use crate::{CudaError, Result};

/// Registers ops that are the formula of their own name.
macro_rules! elementwise {
    ($($op:ident),* $(,)?) => {
        kernels! { activations: $($op => |plan, call| elementwise(plan, call, $op),)* }
    };
}

elementwise! {
    RELU, RELU_BP, RELU6, RELU6_BP, THRESHOLDEDRELU_BP, LRELU, LRELU_BP, HARDTANH, HARDTANH_BP,
    CUBE_BP, RATIONALTANH, RATIONALTANH_BP, ELU, ELU_BP, SELU, SELU_BP,
    SOFTPLUS, SOFTPLUS_BP, LOGSIGMOID, LOGSIGMOID_BP, SIGMOID, SIGMOID_BP, TANH, TANH_BP,
    RECTIFIEDTANH, RECTIFIEDTANH_BP, SOFTSIGN, SOFTSIGN_BP, SWISH, SWISH_BP, MISH, MISH_BP,
}

kernels! { activations:
    IDENTITY | IDENTITY_N | STOP_GRADIENT => identity,
    IDENTITY_BP => |plan, call| plan.copy(call.inputs[1], call.outputs[0]),
    THRESHOLDEDRELU => thresholded_relu,
    HARDSIGMOID => hard_sigmoid,
    HARDSIGMOID_BP => hard_sigmoid_bp,
    HARDSWISH => hard_swish,
    HARDSWISH_BP => hard_swish_bp,
    CUBE => cube,
    GELU => |plan, call| gelu(plan, call, GELU_FORMS),
    GELU_BP => |plan, call| gelu(plan, call, GELU_BP_FORMS),
    CRELU => crelu,
    CRELU_BP => crelu_bp,
    PRELU => prelu,
    PRELU_BP => prelu_bp,
}

fn elementwise(plan: &mut Plan, call: &Call, formula: Formula) -> Result {
    let formula = match formula.parameter_name() {
        Some(name) => formula.with(call.argument::<f64>(name)?),
        None => formula,
    };
    plan.map_keeping_integers(formula, call.inputs, call.outputs[0])
}

fn identity(plan: &mut Plan, call: &Call) -> Result {
    call.inputs.iter().zip(call.outputs).try_for_each(|(x, z)| plan.copy(x, z))
}

/// A formula has one parameter, so other constants than the usual ones take several passes.
fn hard_sigmoid(plan: &mut Plan, call: &Call) -> Result {
    let (([x], [z]), line) = (call.operands(), hard_sigmoid_of(call)?);
    if line == HardSigmoid::USUAL {
        return elementwise(plan, call, HARDSIGMOID);
    }
    let scaled = plan.scratch(formula_type([x.dtype, z.dtype]), x.shape())?;
    plan.map(SCALED.with(line.alpha), &[x], &scaled)?;
    plan.map(SHIFTED_FRACTION.with(line.beta), &[&scaled], z)
}

fn hard_sigmoid_bp(plan: &mut Plan, call: &Call) -> Result {
    let (([x, g], [dx]), line) = (call.operands(), hard_sigmoid_of(call)?);
    if line == HardSigmoid::USUAL {
        return elementwise(plan, call, HARDSIGMOID_BP);
    }
    let [low, high] = line.ramp();
    let slope = plan.scratch(formula_type([x.dtype, g.dtype]), x.shape())?;
    plan.map(SCALED.with(line.alpha), &[g], &slope)?;
    plan.map(WHERE_AT_LEAST.with(low), &[x, &slope], &slope)?;
    plan.map(WHERE_AT_MOST.with(high), &[x, &slope], dx)
}

fn hard_swish(plan: &mut Plan, call: &Call) -> Result {
    let (([x], [z]), gate) = (call.operands(), hard_sigmoid_of(call)?);
    let scaled = plan.scratch(formula_type([x.dtype, z.dtype]), x.shape())?;
    plan.map(SCALED.with(gate.alpha), &[x], &scaled)?;
    plan.map(HARD_GATED.with(gate.beta), &[x, &scaled], z)
}

fn hard_swish_bp(plan: &mut Plan, call: &Call) -> Result {
    let (([x, g], [dx]), gate) = (call.operands(), hard_sigmoid_of(call)?);
    let scaled = plan.scratch(formula_type([x.dtype, g.dtype]), x.shape())?;
    plan.map(SCALED.with(gate.alpha), &[x], &scaled)?;
    plan.map(HARD_GATED_BP.with(gate.beta), &[&scaled, g], dx)
}

fn hard_sigmoid_of(call: &Call) -> Result<HardSigmoid> {
    let line =
        HardSigmoid { alpha: call.argument::<f64>("alpha")?, beta: call.argument::<f64>("beta")? };
    line.check()?;
    Ok(line)
}

fn thresholded_relu(plan: &mut Plan, call: &Call) -> Result {
    let ([x], [z]) = call.operands();
    let mut theta = call.argument::<f64>("theta")?;
    if !x.dtype.is_float() {
        // Becoming an integer would round it up, or raise it to the type's least value.
        theta = theta.floor();
        let fits = match_dtype!(x.dtype, T => Scalar::Float(theta).fit::<T>().is_some());
        if theta < 0.0 && !fits {
            return plan.copy(x, z);
        }
    }
    plan.map_keeping_integers(THRESHOLDEDRELU.with(theta), &[x], z)
}

fn cube(plan: &mut Plan, call: &Call) -> Result {
    elementwise(plan, call, if call.inputs[0].dtype.is_float() { CUBE } else { WRAPPING_CUBE })
}

/// A formula for each [`GeluForm`].
struct GeluForms {
    erf: Formula,
    tanh: Formula,
    sigmoid: Formula,
}

const GELU_FORMS: GeluForms = GeluForms { erf: GELU, tanh: TANH_GELU, sigmoid: SIGMOID_GELU };
const GELU_BP_FORMS: GeluForms =
    GeluForms { erf: GELU_BP, tanh: TANH_GELU_BP, sigmoid: SIGMOID_GELU_BP };

fn gelu(plan: &mut Plan, call: &Call, GeluForms { erf, tanh, sigmoid }: GeluForms) -> Result {
    let formula = match call.argument::<GeluForm>("form")? {
        GeluForm::Erf => erf,
        GeluForm::Tanh => tanh,
        GeluForm::Sigmoid => sigmoid,
        _ => return Err(CudaError::NoKernel { op: call.op.name() }),
    };
    elementwise(plan, call, formula)
}

fn crelu(plan: &mut Plan, call: &Call) -> Result {
    let ([x], [z]) = call.operands();
    let Halves { positive, negative } = halves(z)?;
    plan.map(RELU.with(0.0), &[x], &positive)?;
    plan.map(NEGATIVE_PART, &[x], &negative)
}

fn crelu_bp(plan: &mut Plan, call: &Call) -> Result {
    let ([x, g], [dx]) = call.operands();
    let Halves { positive, negative } = halves(g)?;
    plan.map(CRELU_BP, &[x, &positive, &negative], dx)
}

/// The two parts of the last axis of crelu's output.
struct Halves {
    positive: Operand,
    negative: Operand,
}

fn halves(joined: &Operand) -> Result<Halves> {
    let last = joined.shape().len() - 1;
    let half = joined.shape()[last] / 2;
    Ok(Halves {
        positive: joined.slice(last, 0..half)?,
        negative: joined.slice(last, half..2 * half)?,
    })
}

fn prelu(plan: &mut Plan, call: &Call) -> Result {
    let ([x], [z]) = call.operands();
    let alpha = broadcastable_alpha(plan, call)?;
    plan.map(PRELU, &[x, &alpha], z)
}

fn prelu_bp(plan: &mut Plan, call: &Call) -> Result {
    let ([x, _, g], [dx, dalpha]) = call.operands();
    let alpha = broadcastable_alpha(plan, call)?;
    // This comes first, because `dx` may overwrite `g`.
    sum_into(plan, PRELU_ALPHA_BP, &[x, g], alpha.shape(), dalpha)?;
    plan.map(PRELU_BP, &[x, &alpha, g], dx)
}

fn broadcastable_alpha(plan: &mut Plan, call: &Call) -> Result<Operand> {
    let ([x, alpha], []) = call.operands();
    let shared_axes = call.argument::<[i64]>("shared_axes")?;
    plan.reshaped(alpha, &prelu_alpha_shape(x.spec(), alpha.spec(), &shared_axes)?)
}

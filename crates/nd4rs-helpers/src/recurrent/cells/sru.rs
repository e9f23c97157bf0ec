//! The simple recurrent unit.

use nd4rs_loops::formula;
use nd4rs_loops::math::{sigmoid, tanh};

use super::{sigmoid_slope, tanh_slope};
use crate::Result;
use crate::recurrent::record::{C, DC, DH, Field, H};
use crate::recurrent::step::Step;

/// The candidate `z`, the forget gate `f` and the reset gate `r`.
pub(in crate::recurrent) const GATES: [Field; 3] =
    [Field::block(0), Field::block(1), Field::block(2)];
/// The input, as it goes straight to the output. The sweep back replaces it by that path's gradient.
pub(in crate::recurrent) const HIGHWAY: Field = Field::block(3);
/// Multiplies `tanh(c)`.
pub(in crate::recurrent) const MASK: Field = Field::block(4);
pub(in crate::recurrent) const BLOCKS: usize = 5;

pub(in crate::recurrent) fn forward(step: &Step) -> Result {
    let [z, f, r] = GATES;
    let cell = formula!(|z, f, r, x, mask, c| -> [V; 2] {
        let (f, r) = (sigmoid(f), sigmoid(r));
        let c = f.mul_add(c, f.mul_add(-z, z));
        [c, r.mul_add(tanh(c) * mask, r.mul_add(-x, x))]
    });
    step.zip([z, f, r, HIGHWAY, MASK, C.previous()], [C, H], cell);
    Ok(())
}

pub(in crate::recurrent) fn backward(step: &Step) -> Result {
    let [z, f, r] = GATES;
    let slopes = formula!(|z, f, r, x, mask, c, old_c, dh, dc, old_dc| -> [V; 5] {
        let (f, r, output) = (sigmoid(f), sigmoid(r), tanh(c));
        let dc = (dh * r * mask).mul_add(tanh_slope(output), dc);
        [
            dc.mul_add(-f, dc),
            dc * (old_c - z) * sigmoid_slope(f),
            dh * output.mul_add(mask, -x) * sigmoid_slope(r),
            dh.mul_add(-r, dh),
            dc.mul_add(f, old_dc),
        ]
    });
    let inputs = [z, f, r, HIGHWAY, MASK, C, C.previous(), DH, DC, DC.previous()];
    step.zip(inputs, [z, f, r, HIGHWAY, DC.previous()], slopes);
    Ok(())
}

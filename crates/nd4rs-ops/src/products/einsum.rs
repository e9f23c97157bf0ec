//! Sums of products in Einstein's notation.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::products::Einsum;

custom_op! {
    /// The sum of products that an `equation` such as `bij,bjk->bik` describes, of up to 32 operands.
    ///
    /// A letter names each axis, and those that the output lacks are summed over. A letter that comes
    /// twice in an operand takes its diagonal. `...` stands for an operand's other axes. Those
    /// broadcast, and so does any axis of length 1. Without `->`, the output has `...` and then the
    /// letters that come once, capitals first and in the order of the alphabet.
    ///
    /// The operands are multiplied in pairs, in an order that saves work. Integers stay exact and wrap.
    einsum {
        inputs: [operands..: NUMERIC], outputs: [z: same_as(operands)], i_args: [equation: str],
        shape: Einsum(&equation).output_shape(operands)?, gradient: einsum_bp,
    }
    |launch| Einsum(&equation).forward(launch, operands, z)
}

custom_op! {
    /// The gradients of `einsum` for each of its operands.
    einsum_bp {
        inputs: [operands..: NUMERIC, g: FLOATS], outputs: [gradients..: same_as(g)], i_args: [equation: str],
        shape: g.require_shape("g", &Einsum(&equation).output_shape(operands)?).map(|()| operands)?,
    }
    |launch| Einsum(&equation).gradients(launch, operands, g, gradients)
}

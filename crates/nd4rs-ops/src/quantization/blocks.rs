//! Weights of 8 or 4 bits, with a scale for each block.

use nd4rs_array::{DType, TypeSet};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::quantization::{self as helpers, BlockDense, BlockFormat, Blocks, Ending};

use super::{FOR_INFERENCE, FusedActivation, WORDS};

const CODE: TypeSet = TypeSet::of(&[DType::U8]);

custom_op! {
    /// The matrix `w` as codes of 8 or 4 `bits`, with a scale for each `block_size` inputs of a column.
    ///
    /// `w` is `[inputs, columns]`, or the reverse if `transposed`. A weight is about `(code − 2^(bits − 1))·scale`.
    /// `block_size` is a multiple of 8, and the inputs are padded to whole blocks.
    ///
    /// `codes` is `[panels, words, 16]`, and `scales` is `[panels, blocks, 16]`: column `c` is at
    /// `[c / 16, .., c % 16]`. A word has the codes of consecutive inputs, the first in its lowest bits.
    quantize_blocks {
        inputs: [w: FLOATS], outputs: [codes: of(U32), scales: of(BF16)],
        i_args: [bits: usize = 8, block_size: usize = 32], b_args: [transposed = false],
        shape: {
            let [codes, scales] = BlockFormat { bits, block_size }.shapes(helpers::lengths(w, transposed)?)?;
            (codes, scales)
        },
        no_gradient: FOR_INFERENCE,
    }
    |launch| {
        let w = if transposed { w.transpose() } else { w.view() };
        helpers::quantize_blocks(launch, BlockFormat { bits, block_size }, &w, codes, scales)
    }
}

custom_op! {
    /// The weights that `quantize_blocks` stands for, as `[columns, depth]`, where `depth` is its inputs.
    ///
    /// With `indices` it gives only those columns, as a lookup in a table of embeddings does. A negative index
    /// counts from the end. `zero_points` is as for `block_matmul`.
    dequantize_blocks {
        inputs: [codes: WORDS, scales: FLOATS, zero_points?: CODE, indices?: INTEGERS], outputs: [z: of(F32)],
        i_args: [depth: usize, columns: usize, bits: usize = 8, block_size: usize = 32],
        shape: {
            let format = BlockFormat { bits, block_size };
            Blocks { format, codes, scales, zero_points, columns }.dequantized_shape(depth, indices)?
        },
        no_gradient: FOR_INFERENCE,
    }
    |launch| {
        let format = BlockFormat { bits, block_size };
        Blocks { format, codes, scales, zero_points, columns }.dequantize(launch, indices, z)
    }
}

custom_op! {
    /// `x·w` in `f32`, for the `columns` of weights that `quantize_blocks` gives. They are never expanded in memory.
    ///
    /// `zero_points`, shaped as `scales`, has the code for 0 in each block. `bias`, `residual` and `activation`
    /// are as in `fused_dense`.
    ///
    /// With `quantize_x`, each 32 values of `x` are rounded to 8 bits with a scale of their own, and multiplied as
    /// integers, which is faster. That holds only where `block_size` is a multiple of 32.
    #[doc(alias("MatMulNBits"))]
    block_matmul {
        inputs: [x: FLOATS, codes: WORDS, scales: FLOATS, zero_points?: CODE, bias?: FLOATS, residual?: FLOATS],
        outputs: [z: same_as(x)],
        t_args: [alpha: Option<f64> = None, beta: Option<f64> = None],
        i_args: [
            columns: usize, bits: usize = 8, block_size: usize = 32,
            activation: FusedActivation = FusedActivation::None,
        ],
        b_args: [quantize_x = false],
        shape: {
            let w = Blocks { format: BlockFormat { bits, block_size }, codes, scales, zero_points, columns };
            BlockDense { x, w, ending: Ending { bias, residual, activation: activation.with(alpha, beta) } }.output_shape()?
        },
        no_gradient: FOR_INFERENCE,
    }
    |launch| {
        let w = Blocks { format: BlockFormat { bits, block_size }, codes, scales, zero_points, columns };
        let ending = Ending { bias, residual, activation: activation.with(alpha, beta) };
        BlockDense { x, w, ending }.forward(launch, quantize_x, z)
    }
}

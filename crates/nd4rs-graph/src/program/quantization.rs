use nd4rs_execution::LaunchContext;

use crate::optimize::{self, Budget};
use crate::{CompileOptions, Graph, Result};

/// How [`Graph::quantized`] rounds weights. Each 32 of them share a scale.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Quantization {
    pub(crate) bits: usize,
    pub(crate) rounds_activations: bool,
}

impl Quantization {
    /// 8 bits a weight.
    pub const INT8: Quantization = Quantization { bits: 8, rounds_activations: false };
    /// 4 bits a weight. Tables of embeddings keep 8.
    pub const INT4: Quantization = Quantization { bits: 4, rounds_activations: false };

    /// Each product also rounds its activations to 8 bits, which makes it faster.
    pub fn with_activations(self) -> Quantization {
        Quantization { rounds_activations: true, ..self }
    }
}

impl Graph {
    /// A graph for inference, in which the `f32` products and table lookups have quantised weights.
    ///
    /// It is optimised, and its weights are constants. It can be compiled or saved. Weights that are still in a
    /// file are read one at a time. It needs the `quantization` family.
    pub fn quantized(&self, quantization: Quantization) -> Result<Graph> {
        nd4rs_declarable::op("block_matmul")?;
        let ir = self.for_inference(&CompileOptions::new())?;
        optimize::quantize(ir, quantization, &mut Budget::new(LaunchContext::global()))
            .map(Graph::from_ir)
    }
}

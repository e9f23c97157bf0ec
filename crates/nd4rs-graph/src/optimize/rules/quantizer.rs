//! Rounds constant weights to a few bits. Unlike the other rules, it changes results, so it runs only on request.

use foldhash::HashSet;
use nd4rs_array::DType;
use nd4rs_declarable::Args;

use super::epilogues::is_of_activation;
use super::layers::dense_settings;
use super::{Rewriter, Root, ValueId};
use crate::Quantization;
use crate::ir::Call;

/// A matrix with a shorter side would be mostly padding.
const LEAST_SIDE: usize = 16;

pub(in crate::optimize) struct Quantizer {
    quantization: Quantization,
    /// The tables of embeddings so far. They keep 8 bits, in a product too.
    tables: HashSet<ValueId>,
}

impl Quantizer {
    pub(in crate::optimize) fn new(quantization: Quantization) -> Quantizer {
        Quantizer { quantization, tables: HashSet::default() }
    }

    /// The rule.
    pub(in crate::optimize) fn replace(
        &mut self,
        r: &mut Rewriter,
        root: &Root,
    ) -> Option<ValueId> {
        (r.dtype(root.value) == DType::F32).then_some(())?;
        let new = match root.name() {
            "matmul" | "xw_plus_b" | "fused_dense" => self.multiply(r, root),
            "gather" => self.look_up(r, root),
            "cast" => self.look_up(r, &r.inner(root.inputs[0], &["gather"])?),
            _ => None,
        };
        new.filter(|&new| r.can_replace(new, root.value))
    }

    /// The codes and the scales of `w`, and the arguments that describe them.
    fn blocks(
        &self,
        r: &mut Rewriter,
        w: ValueId,
        is_transposed: bool,
    ) -> Option<([ValueId; 2], Args)> {
        let spec = r.ir.constant(w)?.spec();
        (spec.rank() == 2
            && spec.dtype().is_float()
            && spec.shape().iter().all(|&side| side >= LEAST_SIDE))
        .then_some(())?;
        let columns = spec.shape()[usize::from(!is_transposed)];
        let args = Args::new()
            .named("bits", if self.tables.contains(&w) { 8 } else { self.quantization.bits });
        let parts = r.add_outputs(
            "quantize_blocks",
            &[w],
            args.clone().named("transposed", is_transposed),
        )?;
        r.ir.constant(parts[0])?;
        Some(([parts[0], parts[1]], args.named("columns", columns)))
    }

    fn multiply(&self, r: &mut Rewriter, root: &Root) -> Option<ValueId> {
        let (_, [_, axis]) = dense_settings(root, 2)?;
        let ([codes, scales], args) = self.blocks(r, root.inputs[1], axis == 0)?;
        let args = if root.name() == "fused_dense" {
            root.named_args(args, is_of_activation)
        } else {
            args
        };
        let args = args.named("quantize_x", self.quantization.rounds_activations);
        let mut call = Call::new(
            nd4rs_declarable::op("block_matmul").ok()?,
            &[root.inputs[0], codes, scales],
            args,
        );
        if let Some(bias) = root.input("bias").or(root.input("b")) {
            call = call
                .with_input("bias", r.add("reshape", &[bias], Args::new().named("shape", [-1]))?);
        }
        call = root
            .input("residual")
            .into_iter()
            .fold(call, |call, residual| call.with_input("residual", residual));
        r.add(call.name(), &call.inputs, call.args)
    }

    fn look_up(&mut self, r: &mut Rewriter, gather: &Call) -> Option<ValueId> {
        let &[table, indices] = &gather.inputs[..] else { return None };
        (gather.argument::<i64>("axis")? == 0).then(|| self.tables.insert(table))?;
        let ([codes, scales], args) = self.blocks(r, table, true)?;
        let args = args.named("depth", r.length(table, 1)?).without("zero_points");
        r.add("dequantize_blocks", &[codes, scales, indices], args)
    }
}

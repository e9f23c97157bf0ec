//! Fits a matrix product to what cuBLASLt takes.

use nd4rs_array::DType;
use nd4rs_loops::work_type;

use super::Plan;
use super::matmul::Matmul;
use crate::Result;
use crate::driver::Matrix;
use crate::formulas::{BIASED_RELU, RELU};
use crate::operand::Operand;

/// What a dense layer applies to its product.
#[derive(Clone, Copy)]
pub(crate) struct Finish<'a> {
    /// A value for each column.
    pub(crate) bias: &'a Operand,
    /// The lower bound of each result.
    pub(crate) cutoff: Option<f64>,
}

impl Plan<'_> {
    /// Writes `a·b` to the floats `output`, whose last axis is the columns and the others the rows.
    /// It accumulates in the type that the CPU does, and rounds once.
    pub(crate) fn product(
        &mut self,
        a: &Operand,
        b: &Operand,
        epilogue: Option<Finish>,
        output: &Operand,
    ) -> Result {
        if output.layout.is_empty() {
            return Ok(());
        }
        let work = work_type([a.dtype, b.dtype, output.dtype]);
        let shape = [a.shape()[0], b.shape()[1]];
        if a.layout.is_empty() {
            let zero = self.zero(work)?;
            return self.apply_epilogue(&zero.broadcast(output.shape())?, epilogue, output);
        }

        // Tensor cores take halves as they are.
        let keeps_type = a.dtype == b.dtype && a.dtype.is_float() && work == DType::F32;
        let dtype = if keeps_type { a.dtype } else { work };
        let (a, b) = (self.factor(a, dtype)?, self.factor(b, dtype)?);
        if let Some(matmul) = self.direct_matmul(output, &a, &b, epilogue)?
            && let Some(gemm) = matmul.by_library(self.device)?
        {
            self.multiply(matmul, Some(gemm))?;
            // cuBLASLt has a ReLU, but no cutoff, and promises nothing of NaN.
            return match epilogue.and_then(|epilogue| epilogue.cutoff) {
                Some(cutoff) => self.map(RELU.with(cutoff), &[output], output),
                None => Ok(()),
            };
        }

        let acc = self.scratch(work, &shape)?;
        let matmul = Matmul { a, b, bias: None, target: acc.clone() };
        let gemm = matmul.by_library(self.device)?;
        self.multiply(matmul, gemm)?;
        self.apply_epilogue(&acc.reshape(output.shape())?, epilogue, output)
    }

    /// `matrix` as `dtype`: itself if cuBLASLt can read it, and else a copy.
    fn factor(&mut self, matrix: &Operand, dtype: DType) -> Result<Operand> {
        let is_readable = matrix.dtype == dtype && Matrix::of(matrix).is_some();
        if is_readable { Ok(matrix.clone()) } else { self.copied(matrix, dtype) }
    }

    /// The product that writes `output` itself, bias included, if the types and strides allow one.
    fn direct_matmul(
        &mut self,
        output: &Operand,
        a: &Operand,
        b: &Operand,
        epilogue: Option<Finish>,
    ) -> Result<Option<Matmul>> {
        let is_full_precision = work_type([a.dtype]) == a.dtype;
        let is_writable =
            |target: &Operand| target.dtype == a.dtype && Matrix::row_major(target).is_some();
        let target = output.reshape(&[a.shape()[0], b.shape()[1]]);
        let Some(target) = target.ok().filter(is_writable) else { return Ok(None) };
        let bias = match epilogue.map(|epilogue| epilogue.bias) {
            Some(bias) if bias.dtype == a.dtype && bias.layout.is_contiguous() => {
                Some(bias.clone())
            }
            Some(bias) if bias.dtype == a.dtype || is_full_precision => {
                Some(self.copied(bias, a.dtype)?)
            }
            // As a half, it would lose digits.
            Some(_) => return Ok(None),
            None => None,
        };
        Ok(Some(Matmul { a: a.clone(), b: b.clone(), bias, target }))
    }

    fn apply_epilogue(
        &mut self,
        acc: &Operand,
        epilogue: Option<Finish>,
        output: &Operand,
    ) -> Result {
        let Some(Finish { bias, cutoff }) = epilogue else { return self.copy(acc, output) };
        self.map(BIASED_RELU.with(cutoff.unwrap_or(f64::NEG_INFINITY)), &[acc, bias], output)
    }
}

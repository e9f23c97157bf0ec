//! Fits a matrix product to what cuBLASLt takes.

use nd4rs_array::DType;
use nd4rs_loops::work_type;

use super::Plan;
use crate::driver::{Gemm, Matrix};
use crate::formulas::{BIASED_RELU, RELU};
use crate::operand::Operand;
use crate::{CudaError, Result};

/// What a dense layer does to its sums.
#[derive(Clone, Copy)]
pub(crate) struct Finish<'a> {
    /// A value for each column.
    pub(crate) bias: &'a Operand,
    /// The least result.
    pub(crate) cutoff: Option<f64>,
}

impl Plan<'_> {
    /// Writes `a·b` to the floats `output`, whose last axis is the columns and the others the rows.
    /// It sums in the type that the CPU does, and rounds once.
    pub(crate) fn product(
        &mut self,
        a: &Operand,
        b: &Operand,
        finish: Option<Finish>,
        output: &Operand,
    ) -> Result {
        if output.layout.is_empty() {
            return Ok(());
        }
        let work = work_type([a.dtype, b.dtype, output.dtype]);
        let shape = [a.shape()[0], b.shape()[1]];
        if a.layout.is_empty() {
            let zero = self.zero(work)?;
            return self.finish(&zero.broadcast(output.shape())?, finish, output);
        }

        // Tensor cores take halves as they are.
        let keeps_type = a.dtype == b.dtype && a.dtype.is_float() && work == DType::F32;
        let dtype = if keeps_type { a.dtype } else { work };
        let factors = [self.factor(a, dtype)?, self.factor(b, dtype)?];
        if let Some(gemm) = self.straight_into(output, factors, finish.map(|finish| finish.bias))? {
            self.multiply(gemm);
            // cuBLASLt has a ReLU, but no cutoff, and promises nothing of NaN.
            return match finish.and_then(|finish| finish.cutoff) {
                Some(cutoff) => self.map(RELU.with(cutoff), &[output], output),
                None => Ok(()),
            };
        }

        let sums = self.scratch(work, &shape)?;
        let target = Matrix::by_rows(&sums).ok_or_else(|| unsupported(&sums))?;
        self.multiply(self.gemm(factors, None, target)?.ok_or_else(|| unsupported(&sums))?);
        self.finish(&sums.reshape(output.shape())?, finish, output)
    }

    /// `matrix` as `dtype`: itself if cuBLASLt can read it, and else a copy.
    fn factor(&mut self, matrix: &Operand, dtype: DType) -> Result<Matrix> {
        match Matrix::of(matrix) {
            Some(readable) if matrix.dtype == dtype => Ok(readable),
            _ => Matrix::of(&self.copied(matrix, dtype)?).ok_or_else(|| unsupported(matrix)),
        }
    }

    /// The product that writes `output` itself, bias included, if the types and strides allow one.
    fn straight_into(
        &mut self,
        output: &Operand,
        factors: [Matrix; 2],
        bias: Option<&Operand>,
    ) -> Result<Option<Gemm>> {
        let [a, b] = factors;
        let is_whole = work_type([a.dtype]) == a.dtype;
        let target = output.reshape(&[a.rows, b.columns]).ok().as_ref().and_then(Matrix::by_rows);
        let Some(target) = target.filter(|target| target.dtype == a.dtype) else {
            return Ok(None);
        };
        let bias = match bias {
            Some(bias) if bias.dtype == a.dtype && bias.layout.is_contiguous() => {
                Some(bias.address)
            }
            Some(bias) if bias.dtype == a.dtype || is_whole => {
                Some(self.copied(bias, a.dtype)?.address)
            }
            // As a half, it would lose digits.
            Some(_) => return Ok(None),
            None => None,
        };
        self.gemm(factors, bias, target)
    }

    fn gemm(
        &self,
        factors: [Matrix; 2],
        bias: Option<u64>,
        target: Matrix,
    ) -> Result<Option<Gemm>> {
        Gemm::new(&self.device.stream, factors, bias, target, self.device.allows_tf32)
    }

    fn finish(&mut self, sums: &Operand, finish: Option<Finish>, output: &Operand) -> Result {
        let Some(Finish { bias, cutoff }) = finish else { return self.copy(sums, output) };
        self.map(BIASED_RELU.with(cutoff.unwrap_or(f64::NEG_INFINITY)), &[sums, bias], output)
    }
}

fn unsupported(matrix: &Operand) -> CudaError {
    let reason = format!("cuBLASLt has no method for a product with {}", matrix.spec());
    CudaError::Failed { action: "multiply matrices", reason }
}

//! One matrix product: by cuBLASLt, or by `matmul.cuh` where that refuses.

use nd4rs_array::DType;
use nd4rs_loops::Axes;

use super::formula::c_type;
use super::walk::Walk;
use crate::driver::{Gemm, Launch, Matrix};
use crate::formulas::{BIASADD, COPY};
use crate::operand::Operand;
use crate::{DeviceContext, Result};

/// `target = a·b + bias`, for matrices of floats that are not empty.
pub(super) struct Matmul {
    pub(super) a: Operand,
    /// Of the type of `a`.
    pub(super) b: Operand,
    /// A dense row of `target`'s type.
    pub(super) bias: Option<Operand>,
    pub(super) target: Operand,
}

impl Matmul {
    /// `None` if cuBLASLt refuses it.
    pub(super) fn by_library(&self, device: &DeviceContext) -> Result<Option<Gemm>> {
        let (a, b) = (Matrix::of(&self.a), Matrix::of(&self.b));
        let (Some(a), Some(b), Some(target), true) =
            (a, b, Matrix::row_major(&self.target), device.uses_cublaslt)
        else {
            return Ok(None);
        };
        let bias = self.bias.as_ref().map(|bias| bias.address);
        Gemm::new(&device.stream, a, b, bias, target, device.allows_tf32)
    }

    /// It is slow, but takes any product and needs no memory, so it can stand in at the last moment.
    pub(super) fn by_kernel<'a>(&self, device: &'a DeviceContext) -> Result<Launch<'a>> {
        let Matmul { a, b, bias, target } = self;
        let (first_column, first_row) = (a.slice(1, 0..1)?, b.slice(0, 0..1)?);
        let operands: Vec<_> =
            [target, &first_column, &first_row].into_iter().chain(bias).collect();
        let walk = Walk::new(Axes::of(target.shape(), &operands, |_| true).outwards());

        let steps = [a.layout.strides()[1], b.layout.strides()[0]];
        let mut call = vec![walk.len() as u64, a.shape()[1] as u64];
        call.extend(steps.map(|step| step as u64));
        call.extend(operands.iter().map(|operand| operand.address));
        call.extend(walk.words(&operands));

        let formula = if bias.is_some() { BIASADD } else { COPY };
        let [target, factor] = [target, a].map(|operand| c_type(operand.dtype));
        let with = format!("{}, {target}, {factor}, {}", walk.rank(), bias.is_some());
        // In f64 one running sum is as exact as the library's tree of sums.
        let kernel = formula.instance(DType::F64, DType::F64, "Matmul", &with, call.len());
        Launch::new(&device.stream, &kernel, walk.len(), call)
    }
}

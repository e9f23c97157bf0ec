//! Products of two lists of matrices, as BLAS describes them.

use nd4rs_array::{ArrayError, Element, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Matmul, work_type};

use super::Factors;
use crate::reshaped::ReshapedMut;
use crate::{Result, bilinear};

/// What the arguments of `batched_gemm` say of its lists.
#[derive(Clone, Copy, Debug)]
pub struct GemmList {
    /// BLAS's codes for whether the factors are row-major or column-major.
    pub orders: [i64; 2],
    /// The rows and columns of each result, and the length of its sums.
    pub sizes: [usize; 3],
    /// The number of products.
    pub count: usize,
}

impl GemmList {
    /// Checks the operands, and gives the shape of each result.
    pub fn output_shape(
        self,
        alphas: SpecRef,
        betas: SpecRef,
        a: &[SpecRef],
        b: &[SpecRef],
    ) -> Result<[usize; 2]> {
        let GemmList { orders, sizes: [rows, columns, depth], count } = self;
        if let Some(order) = orders.iter().find(|order| !matches!(order, 0 | 1 | 111 | 112)) {
            return Err(ArrayError::Value(format!("an order is 0, 1, 111 or 112, not {order}")));
        }
        require_shape!(a.len() == count, "count is {count}, but a and b each have {}", a.len());
        for (name, factors) in [("alphas", alphas), ("betas", betas)] {
            require_shape!(
                factors.len() == count,
                "{name} must have a value for each of {count} products, but is {factors}"
            );
        }
        for (a, b) in a.iter().zip(b) {
            a.require_shape("each a", &[rows, depth])?;
            b.require_shape("each b", &[depth, columns])?;
        }
        Ok([rows, columns])
    }

    /// `c[i] = alphas[i]·a[i]·b[i]`, for operands that [`output_shape`](Self::output_shape) took.
    pub fn multiply(
        launch: &LaunchContext,
        alphas: &View,
        a: &[View],
        b: &[View],
        c: &mut [ViewMut],
    ) -> Result {
        // A dry run finds any refusal before the first write, and holds one product's memory.
        for is_dry_run in [true, false] {
            for (((a, b), c), alpha) in a.iter().zip(b).zip(&mut *c).zip(alphas.scalars()) {
                let product = Matmul::new(launch, a, b, c)?.scale(f64::from_scalar(alpha))?;
                if !is_dry_run {
                    product.run();
                }
            }
        }
        Ok(())
    }

    /// The gradients of [`multiply`](Self::multiply), given that of each `c`.
    pub fn gradients(
        launch: &LaunchContext,
        alphas: &View,
        Factors { x: a, y: b }: Factors<&[View]>,
        g: &[View],
        dalphas: &mut ViewMut,
        Factors { x: da, y: db }: Factors<&mut [ViewMut]>,
    ) -> Result {
        let dtype = work_type(a.iter().chain(b).chain(g).map(View::dtype));
        let mut unscaled = launch.scratch(dtype, a[0].shape())?;
        let mut dalphas = ReshapedMut::new(launch, dalphas, &[g.len()])?;
        for is_dry_run in [true, false] {
            for (at, alpha) in alphas.scalars().map(f64::from_scalar).enumerate() {
                let (a_t, b_t, mut for_a) =
                    (a[at].transpose(), b[at].transpose(), unscaled.view_mut());
                let products = [
                    Matmul::new(launch, &g[at], &b_t, &mut for_a)?,
                    Matmul::new(launch, &a_t, &g[at], &mut db[at])?.scale(alpha)?,
                ];
                if is_dry_run {
                    continue;
                }
                products.into_iter().for_each(Matmul::run);
                let mut dalpha = dalphas.view_mut().index_axis(0, at)?;
                bilinear::sum_products(launch, 1.0, [&for_a.view(), &a[at]], &mut dalpha)?;
                bilinear::scale(launch, alpha, InOut::new(&for_a.view(), &mut da[at]))?;
            }
        }
        dalphas.finish(launch)
    }
}

//! libnd4j's attention with projections into the heads and out of them.

use nd4rs_array::{DType, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Matmul, copy, fill, formula, work_type, zip_many};

use super::features_first::{FeaturesFirst, OutputShapes, require_key_mask, require_outputs};
use super::operands::{Qkv, require_gradient, transposed};
use crate::Result;
use crate::reshaped::Reshaped;
use crate::totals::is_finite;

/// The operands of [`MultiHead`], or the gradient for each.
#[derive(Clone, Copy, Debug)]
pub struct MultiHeadOperands<T> {
    /// The queries, `[batch, features, time]`.
    pub q: T,
    /// The keys, `[batch, features, time]`.
    pub k: T,
    /// The values, `[batch, features, time]`.
    pub v: T,
    /// The projection of the queries, `[heads, size, features]`.
    pub wq: T,
    /// That of the keys, `[heads, size, features]`.
    pub wk: T,
    /// That of the values, `[heads, size, features]`.
    pub wv: T,
    /// That of the result, `[heads·size, outputs]`.
    pub wo: T,
}

impl<'a> MultiHeadOperands<&'a View<'_>> {
    fn specs(self) -> MultiHeadOperands<SpecRef<'a>> {
        MultiHeadOperands {
            q: self.q.spec(),
            k: self.k.spec(),
            v: self.v.spec(),
            wq: self.wq.spec(),
            wk: self.wk.spec(),
            wv: self.wv.spec(),
            wo: self.wo.spec(),
        }
    }
}

impl<T> MultiHeadOperands<T> {
    fn into_array(self) -> [T; 7] {
        let MultiHeadOperands { q, k, v, wq, wk, wv, wo } = self;
        [q, k, v, wq, wk, wv, wo]
    }
}

/// Attention in each head, between projections.
#[derive(Clone, Copy, Debug)]
pub struct MultiHead(pub FeaturesFirst);

impl MultiHead {
    /// Checks the operands, and gives the shapes of the result and of the weights.
    pub fn output_shapes(
        self,
        operands: MultiHeadOperands<SpecRef>,
        mask: Option<SpecRef>,
    ) -> Result<OutputShapes> {
        let MultiHeadOperands { q, k, v, wq, wk, wv, wo } = operands;
        for (name, x, w) in [("q", q, wq), ("k", k, wk), ("v", v, wv)] {
            require_shape!(x.rank() == 3, "{name} must be [batch, features, time], but is {x}");
            require_shape!(
                w.rank() == 3 && w.shape()[2] == x.shape()[1],
                "w{name} must be [heads, size, features], but is {w} where {name} is {x}"
            );
        }
        let (batch, queries, keys) = (q.shape()[0], q.shape()[2], k.shape()[2]);
        let (heads, size) = (wv.shape()[0], wv.shape()[1]);
        require_shape!(
            k.shape()[0] == batch && v.shape()[0] == batch,
            "q, k and v must have the same batch, but are {q}, {k} and {v}"
        );
        require_shape!(
            v.shape()[2] == keys,
            "k and v must have the same time, but are {k} and {v}"
        );
        require_shape!(
            wq.shape()[0] == heads && wq.shape()[..2] == wk.shape()[..2],
            "wq, wk and wv must have the same heads, and the first two the same size, \
             but are {wq}, {wk} and {wv}"
        );
        require_shape!(
            wo.rank() == 2 && heads.checked_mul(size) == Some(wo.shape()[0]),
            "wo must be [heads·size, outputs], but is {wo} where wv is {wv}"
        );
        mask.map_or(Ok(()), |mask| require_key_mask(mask, [batch, keys]))?;
        Ok(OutputShapes {
            z: [batch, wo.shape()[1], queries].into(),
            weights: [batch, heads, keys, queries].into(),
        })
    }

    /// Writes the result, and the `[batch, heads, keys, queries]` weights if they are wanted.
    pub fn forward(
        self,
        launch: &LaunchContext,
        operands: MultiHeadOperands<&View>,
        mask: Option<&View>,
        z: &mut ViewMut,
        weights: Option<&mut ViewMut>,
    ) -> Result {
        let shapes = self.output_shapes(operands.specs(), mask.map(View::spec))?;
        require_outputs(z, weights.as_deref(), &shapes)?;
        if z.is_empty() && weights.as_deref().is_none_or(ViewMut::is_empty) {
            return Ok(());
        }
        let heads = Projected::new(launch, operands, z.dtype())?;
        // The last product can still be refused, so the weights wait for it.
        let held = weights.as_ref().map(|weights| launch.scratch(weights.dtype(), &shapes.weights));
        let mut held = held.transpose()?;
        let attended = heads.attend(launch, self.0, mask, held.as_mut().map(Scratch::view_mut))?;
        Matmul::new(launch, &operands.wo.transpose(), &joined(&attended)?, z)?.run();
        held.zip(weights).map_or(Ok(()), |(held, weights)| copy(launch, &held.view(), weights))
    }

    /// Writes the gradient for each operand, given the gradient `g` of the result.
    pub fn backward(
        self,
        launch: &LaunchContext,
        operands: MultiHeadOperands<&View>,
        mask: Option<&View>,
        g: &View,
        gradients: MultiHeadOperands<&mut ViewMut>,
    ) -> Result {
        let shape = self.output_shapes(operands.specs(), mask.map(View::spec))?.z;
        g.spec().require_shape("g", &shape)?;
        let MultiHeadOperands { q, k, v, wq, wk, wv, wo } = operands;
        let MultiHeadOperands { q: dq, k: dk, v: dv, wq: dwq, wk: dwk, wv: dwv, wo: dwo } =
            gradients;
        let mut all = [&mut *dq, dk, dv, dwq, dwk, dwv, dwo];
        for (operand, gradient) in operands.into_array().into_iter().zip(&all) {
            require_gradient(operand, gradient)?;
        }
        if g.is_empty() {
            return all.iter_mut().try_for_each(|gradient| fill(launch, gradient, 0.0_f32));
        }
        let heads = Projected::new(launch, operands, g.dtype())?;
        let attended = heads.attend(launch, self.0, mask, None)?;
        let like = |array: &Scratch| launch.scratch(heads.dtype, array.view().shape());
        let (mut upstream, result) = (like(&attended)?, joined(&attended)?);
        Matmul::new(launch, wo, g, &mut upstream.view_mut().reshape(result.shape())?)?.run();

        let mut dheads = heads.qkv.each_ref().try_map(like)?;
        self.0.backward(
            launch,
            heads.views().each_ref(),
            mask,
            &upstream.view(),
            dheads.each_mut().map(Scratch::view_mut).each_mut(),
        )?;

        let Qkv { q: for_q, k: for_k, v: for_v } = dheads.each_ref().map(Scratch::view);
        let (k, v) = (without_masked(launch, k, mask)?, without_masked(launch, v, mask)?);
        let (k, v) = (k.view(), v.view());
        let [q, k, v] = [q, &k, &v].map(|x| transposed(&x.reshape(with_heads(x.shape()))?));
        let [wq, wk, wv] = [wq, wk, wv].map(transposed);
        let [dq, dk, dv] = [dq, dk, dv].map(|dx| {
            let shape = with_heads(dx.shape());
            dx.view_mut().reshape(shape)
        });
        let (q, k, v, wq, wk, wv, g) = (q?, k?, v?, wq?, wk?, wv?, transposed(g)?);
        let (mut dq, mut dk, mut dv) = (dq?, dk?, dv?);
        // All are prepared, and so might be refused, before any writes.
        let products = [
            Matmul::new(launch, &wq, &for_q, &mut dq)?,
            Matmul::new(launch, &wk, &for_k, &mut dk)?,
            Matmul::new(launch, &wv, &for_v, &mut dv)?,
            Matmul::new(launch, &for_q, &q, dwq)?,
            Matmul::new(launch, &for_k, &k, dwk)?,
            Matmul::new(launch, &for_v, &v, dwv)?,
            Matmul::new(launch, &result, &g, dwo)?,
        ];
        products.into_iter().for_each(Matmul::run);
        Ok(())
    }
}

/// The queries, keys and values of the heads, each `[batch, heads, size, time]`.
struct Projected {
    qkv: Qkv<Scratch>,
    dtype: DType,
}

impl Projected {
    fn new(
        launch: &LaunchContext,
        operands: MultiHeadOperands<&View>,
        result: DType,
    ) -> Result<Projected> {
        let dtype = work_type(operands.into_array().map(View::dtype).into_iter().chain([result]));
        let project = |x: &View, w: &View| -> Result<Scratch> {
            let shape = [x.shape()[0], w.shape()[0], w.shape()[1], x.shape()[2]];
            let (x, mut heads) = (x.reshape(with_heads(x.shape()))?, launch.scratch(dtype, shape)?);
            Matmul::new(launch, w, &x, &mut heads.view_mut())?.run();
            Ok(heads)
        };
        let MultiHeadOperands { q, k, v, wq, wk, wv, .. } = operands;
        Ok(Projected {
            qkv: Qkv { q: project(q, wq)?, k: project(k, wk)?, v: project(v, wv)? },
            dtype,
        })
    }

    fn views(&self) -> Qkv<View<'_>> {
        self.qkv.each_ref().map(Scratch::view)
    }

    fn attend(
        &self,
        launch: &LaunchContext,
        attention: FeaturesFirst,
        mask: Option<&View>,
        mut weights: Option<ViewMut>,
    ) -> Result<Scratch> {
        let qkv = self.views();
        let shape = attention.output_shapes(qkv.each_ref().map(View::spec), None)?.z;
        let mut result = launch.scratch(self.dtype, shape)?;
        attention.forward(
            launch,
            qkv.each_ref(),
            mask,
            &mut result.view_mut(),
            weights.as_mut(),
        )?;
        Ok(result)
    }
}

/// Keys or values in which what the mask hides is finite, and so adds nothing to a sum with a slope of 0.
fn without_masked<'a>(
    launch: &LaunchContext,
    x: &'a View,
    mask: Option<&View>,
) -> Result<Reshaped<'a>> {
    let Some(mask) = mask else { return Ok(Reshaped::View(x.view())) };
    if is_finite(launch, x)? {
        return Ok(Reshaped::View(x.view()));
    }
    let (mask, mut kept) = (
        mask.reshape([mask.shape()[0], 1, mask.shape()[1]])?,
        launch.scratch(x.dtype(), x.shape())?,
    );
    zip_many(
        launch,
        [InOut::new(x, &mut kept.view_mut())],
        [&mask],
        formula!(|x, mask| mask.eq(0.0).select(0.0, x)),
    )?;
    Ok(Reshaped::Copy(kept))
}

/// `[batch, features, time]` with an axis for the heads to broadcast along.
fn with_heads(shape: &[usize]) -> [usize; 4] {
    [shape[0], 1, shape[1], shape[2]]
}

/// `[batch, heads·size, time]`.
fn joined(heads: &Scratch) -> Result<View<'_>> {
    let heads = heads.view();
    let shape = heads.shape();
    heads.reshape([shape[0], shape[1] * shape[2], shape[3]])
}

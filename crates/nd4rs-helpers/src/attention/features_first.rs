//! libnd4j's attention, whose operands are `[batch, (heads,) features, time]`.

use nd4rs_array::{Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;

use super::masks::{Mask, Masking};
use super::operands::{
    Qkv, Sizes, batch_of, matrices, require_gradients, require_output, transposed, transposed_mut,
};
use super::scores::Problem;
use crate::Result;

/// `v·softmax(kᵀ·q)`, with a mask `[batch, keys]` that is 1 where a key takes part and 0 elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct FeaturesFirst {
    /// Whether the scores are divided by `√features`.
    pub is_scaled: bool,
}

/// The shapes of the outputs of libnd4j's attention.
#[derive(Clone, Debug)]
pub struct OutputShapes {
    /// That of the result.
    pub z: Shape,
    /// That of the softmax.
    pub weights: Shape,
}

impl FeaturesFirst {
    /// Checks the operands, and gives the shapes of the result and of the weights.
    pub fn output_shapes(self, qkv: Qkv<SpecRef>, mask: Option<SpecRef>) -> Result<OutputShapes> {
        sizes(qkv, mask).map(|sizes| shapes(&sizes))
    }

    /// Writes the result, and the `[.., keys, queries]` weights if they are wanted.
    pub fn forward(
        self,
        launch: &LaunchContext,
        qkv: Qkv<&View>,
        mask: Option<&View>,
        z: &mut ViewMut,
        weights: Option<&mut ViewMut>,
    ) -> Result {
        let problem = self.problem(qkv, mask)?;
        require_outputs(z, weights.as_deref(), &shapes(&problem.sizes))?;
        problem.forward(launch, transposed_mut(z)?, weights.map(transposed_mut).transpose()?)
    }

    /// Writes the gradients for `q`, `k` and `v`, given the gradient `g` of the result.
    pub fn backward(
        self,
        launch: &LaunchContext,
        qkv: Qkv<&View>,
        mask: Option<&View>,
        g: &View,
        gradients: Qkv<&mut ViewMut>,
    ) -> Result {
        let problem = self.problem(qkv, mask)?;
        g.spec().require_shape("g", &shapes(&problem.sizes).z)?;
        require_gradients(qkv, &gradients)?;
        problem.backward(launch, &transposed(g)?, gradients.try_map(transposed_mut)?, None)
    }

    fn problem<'a>(self, qkv: Qkv<&View<'a>>, mask: Option<&View<'a>>) -> Result<Problem<'a>> {
        let sizes = sizes(qkv.map(View::spec), mask.map(View::spec))?;
        let spread = |mask: &View<'a>| {
            let between = std::iter::repeat_n(1, sizes.batch.len());
            let (batch, keys) = (mask.shape()[0], mask.shape()[1]);
            mask.reshape([batch].into_iter().chain(between).chain([keys]).collect::<Shape>())
        };
        let mask = mask.map(spread).transpose()?;
        let mask = mask.map(|values| Mask { values, masking: Masking::Penalize });
        let scale = (!self.is_scaled).then_some(1.0);
        Ok(Problem::new(sizes, qkv.try_map(transposed)?, mask, scale, None))
    }
}

fn sizes(Qkv { q, k, v }: Qkv<SpecRef>, mask: Option<SpecRef>) -> Result<Sizes> {
    require_shape!(
        matches!(q.rank(), 3 | 4) && k.rank() == q.rank() && v.rank() == q.rank(),
        "q, k and v must all be [batch, features, time] or all [batch, heads, features, time], \
         but are {q}, {k} and {v}"
    );
    let (batch, [features, queries]) = matrices("q", q)?;
    let (of_k, [key_features, keys]) = matrices("k", k)?;
    let (of_v, [value_features, values]) = matrices("v", v)?;
    require_shape!(
        batch == of_k && batch == of_v,
        "q, k and v must have the same batch and heads, but are {q}, {k} and {v}"
    );
    require_shape!(
        features == key_features,
        "q has {features} features but k has {key_features} (q is {q}, k is {k})"
    );
    require_shape!(
        keys == values,
        "k has {keys} keys but v has {values} values (k is {k}, v is {v})"
    );
    mask.map_or(Ok(()), |mask| require_key_mask(mask, [batch[0], keys]))?;
    Ok(Sizes { batch: batch.into(), queries, keys, features, value_features })
}

/// Either length may be 1, and axes of 1 may follow.
pub(super) fn require_key_mask(mask: SpecRef, shape: [usize; 2]) -> Result {
    let fits = |(axis, &len): (usize, &usize)| len == 1 || shape.get(axis) == Some(&len);
    require_shape!(
        mask.rank() >= 2 && mask.shape().iter().enumerate().all(fits),
        "mask must be [batch, keys], which is {}, but is {mask}",
        Shape::from(shape)
    );
    Ok(())
}

pub(super) fn require_outputs(
    z: &ViewMut,
    weights: Option<&ViewMut>,
    shapes: &OutputShapes,
) -> Result {
    require_output("z", z, &shapes.z)?;
    weights.map_or(Ok(()), |weights| require_output("weights", weights, &shapes.weights))
}

fn shapes(sizes: &Sizes) -> OutputShapes {
    let with_rows = |rows| batch_of(&sizes.batch, [rows, sizes.queries]);
    OutputShapes { z: with_rows(sizes.value_features), weights: with_rows(sizes.keys) }
}

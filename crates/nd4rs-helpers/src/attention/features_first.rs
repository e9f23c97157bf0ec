//! libnd4j's attention, whose operands are `[batch, (heads,) features, time]`.

use nd4rs_array::{Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;

use super::masks::{Mask, Masking};
use super::scores::Problem;
use super::{
    Attention, Sizes, batch_of, matrices, require_gradients, require_output, transposed,
    transposed_mut,
};
use crate::Result;

/// `v·softmax(kᵀ·q)`, with a mask `[batch, keys]` that is 1 where a key takes part and 0 elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct FeaturesFirst {
    /// Whether the scores are divided by `√features`.
    pub is_scaled: bool,
}

impl FeaturesFirst {
    /// Checks the operands, and gives the shapes of the result and of the weights.
    pub fn output_shapes(self, qkv: [SpecRef; 3], mask: Option<SpecRef>) -> Result<[Shape; 2]> {
        sizes(qkv, mask).map(|sizes| shapes(&sizes))
    }

    /// Writes the result, and the `[.., keys, queries]` weights if they are wanted.
    pub fn forward(
        self,
        launch: &LaunchContext,
        qkv: [&View; 3],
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
        qkv: [&View; 3],
        mask: Option<&View>,
        g: &View,
        gradients: [&mut ViewMut; 3],
    ) -> Result {
        let problem = self.problem(qkv, mask)?;
        g.spec().require_shape("g", &shapes(&problem.sizes)[0])?;
        require_gradients(&qkv, &gradients)?;
        let [dq, dk, dv] = gradients.map(transposed_mut);
        problem.backward(launch, &transposed(g)?, [dq?, dk?, dv?])
    }

    fn problem<'a>(self, qkv: [&View<'a>; 3], mask: Option<&View<'a>>) -> Result<Problem<'a>> {
        let sizes = sizes(qkv.map(View::spec), mask.map(View::spec))?;
        let spread = |mask: &View<'a>| {
            let between = std::iter::repeat_n(1, sizes.batch.len());
            let (batch, keys) = (mask.shape()[0], mask.shape()[1]);
            mask.reshape([batch].into_iter().chain(between).chain([keys]).collect::<Shape>())
        };
        let mask = mask.map(spread).transpose()?;
        let mask = mask.map(|values| Mask { values, masking: Masking::Penalize });
        let attention = Attention::new().scale((!self.is_scaled).then_some(1.0));
        let [q, k, v] = qkv.map(transposed);
        Ok(Problem::new(attention, sizes, [q?, k?, v?], mask))
    }
}

fn sizes([q, k, v]: [SpecRef; 3], mask: Option<SpecRef>) -> Result<Sizes> {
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
    [of_z, of_weights]: &[Shape; 2],
) -> Result {
    require_output("z", z, of_z)?;
    weights.map_or(Ok(()), |weights| require_output("weights", weights, of_weights))
}

fn shapes(sizes: &Sizes) -> [Shape; 2] {
    [sizes.value_features, sizes.keys].map(|rows| batch_of(&sizes.batch, [rows, sizes.queries]))
}

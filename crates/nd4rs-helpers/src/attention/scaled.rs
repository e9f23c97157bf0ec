//! Scaled dot-product attention, with the sequence before the features.

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::fill;

use super::head_groups::HeadGroups;
use super::masks::{Causal, Mask, Masking};
use super::operands::{Qkv, Sizes, batch_of, matrices, require_gradients, require_output};
use super::scores::Problem;
use crate::Result;

/// `softmax(scale·q·kᵀ + mask)·v`, over operands shaped `[.., sequence, features]`.
///
/// The leading axes broadcast, and the last of them is the heads. Where `q` has `n` times the heads
/// of `k` and `v`, each `n` neighbours share one. A mask broadcasts to `[.., queries, keys]`. A float
/// one is added to the scores, and any other is true where a key takes part. A query that is left
/// with no key gives zeros.
///
/// ```
/// use nd4rs_helpers::attention::{Attention, Qkv};
/// use nd4rs_helpers::{Array, DType, LaunchContext};
///
/// let alike = Array::zeros(DType::F32, [2, 4])?;
/// let v = Array::from_vec(vec![1.0_f32, 3.0], [2, 1])?;
///
/// let (alike, mut z) = (alike.view(), Array::zeros(DType::F32, [2, 1])?);
/// let qkv = Qkv { q: &alike, k: &alike, v: &v.view() };
/// Attention::new().causal(true).apply(LaunchContext::global(), qkv, None, &mut z.view_mut())?;
/// assert_eq!(z.as_slice::<f32>()?, [1.0, 2.0]);
/// # Ok::<(), nd4rs_helpers::ArrayError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attention {
    scale: Option<f64>,
    is_causal: bool,
    causal_offset: Option<i64>,
}

impl Attention {
    /// Each query sees every key, and the scale is `1/√features`.
    pub const fn new() -> Attention {
        Attention { scale: None, is_causal: false, causal_offset: None }
    }

    /// The factor of the scores, or `None` for `1/√features`.
    #[must_use]
    pub const fn scale(self, scale: Option<f64>) -> Attention {
        Attention { scale, ..self }
    }

    /// Whether query `i` sees only the keys 0 to `i`. A mask applies as well.
    #[must_use]
    pub const fn causal(self, is_causal: bool) -> Attention {
        Attention { is_causal, ..self }
    }

    /// Lets query `i` see only the keys 0 to `i + offset`, as it should after `offset` earlier tokens.
    /// Later keys and values are not read. With `None`, [`causal`](Self::causal) decides.
    #[must_use]
    pub const fn causal_offset(self, causal_offset: Option<i64>) -> Attention {
        Attention { causal_offset, ..self }
    }

    /// Checks the operands, and gives the shape of the result.
    pub fn result_shape(self, qkv: Qkv<SpecRef>, mask: Option<SpecRef>) -> Result<Shape> {
        self.sizes(qkv, mask).map(|sizes| sizes.output())
    }

    /// Writes the result to `z`.
    pub fn apply(
        self,
        launch: &LaunchContext,
        qkv: Qkv<&View>,
        mask: Option<&View>,
        z: &mut ViewMut,
    ) -> Result {
        let sizes = self.sizes(qkv.map(View::spec), mask.map(View::spec))?;
        require_output("z", z, &sizes.output())?;
        let groups = HeadGroups::of(qkv.map(View::spec));
        self.problem(sizes, groups, qkv, mask)?.forward(launch, groups.split(z.view_mut())?, None)
    }

    /// Writes the gradients for `q`, `k` and `v`, given the gradient `g` of the result. Each is
    /// summed over the axes in which its operand was broadcast.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        qkv: Qkv<&View>,
        mask: Option<&View>,
        g: &View,
        gradients: Qkv<&mut ViewMut>,
    ) -> Result {
        self.backpropagate(launch, qkv, mask, g, gradients, None)
    }

    /// [`gradients`](Self::gradients), and any that is wanted for the mask. That is 0 unless it is a float.
    #[doc(hidden)]
    pub fn backpropagate(
        self,
        launch: &LaunchContext,
        qkv: Qkv<&View>,
        mask: Option<&View>,
        g: &View,
        gradients: Qkv<&mut ViewMut>,
        mut dmask: Option<&mut ViewMut>,
    ) -> Result {
        let sizes = self.sizes(qkv.map(View::spec), mask.map(View::spec))?;
        g.spec().require_shape("g", &sizes.output())?;
        require_gradients(qkv, &gradients)?;
        let groups = HeadGroups::of(qkv.map(View::spec));
        let gradients = gradients.try_map(|gradient| groups.split(gradient.view_mut()))?;
        let added = dmask.take_if(|_| mask.is_some_and(|mask| mask.dtype().is_float()));
        let added = added.map(|dmask| groups.split(dmask.view_mut())).transpose()?;
        self.problem(sizes, groups, qkv, mask)?.backward(
            launch,
            &groups.split(g.view())?,
            gradients,
            added,
        )?;
        dmask.map_or(Ok(()), |dmask| fill(launch, dmask, 0))
    }

    fn problem<'a>(
        self,
        mut sizes: Sizes,
        groups: HeadGroups,
        qkv: Qkv<&'a View>,
        mask: Option<&'a View>,
    ) -> Result<Problem<'a>> {
        sizes.batch = groups.split_batch(&sizes.batch);
        let qkv = qkv.try_map(|operand| groups.split(operand.view()))?;
        let mask = mask.map(|mask| groups.split(mask.view())).transpose()?.map(|values| Mask {
            masking: if values.dtype().is_float() { Masking::Add } else { Masking::Select },
            values,
        });
        let offset = self.causal_offset.or(self.is_causal.then_some(0));
        Ok(Problem::new(sizes, qkv, mask, self.scale, offset.map(|offset| Causal { offset })))
    }

    fn sizes(self, Qkv { q, k, v }: Qkv<SpecRef>, mask: Option<SpecRef>) -> Result<Sizes> {
        if let Some(scale) = self.scale.filter(|scale| !scale.is_finite()) {
            return Err(ArrayError::Value(format!("scale must be finite, but is {scale}")));
        }
        let (of_q, [queries, features]) = matrices("q", q)?;
        let (of_k, [keys, key_features]) = matrices("k", k)?;
        let (of_v, [values, value_features]) = matrices("v", v)?;
        require_shape!(
            features == key_features,
            "q has {features} features but k has {key_features} (q is {q}, k is {k})"
        );
        require_shape!(
            keys == values,
            "k has {keys} keys but v has {values} values (k is {k}, v is {v})"
        );
        let batch = Shape::broadcast(of_k, of_v).and_then(|mut of_kv| {
            if HeadGroups::of(Qkv { q, k, v }).are_several() {
                of_kv.last_mut().into_iter().for_each(|heads| *heads = 1);
            }
            Shape::broadcast(of_q, &of_kv)
        });
        let batch = batch.map_err(|_| {
            ArrayError::Shape(format!(
                "the leading axes of q, k and v do not broadcast (q is {q}, k is {k}, v is {v})"
            ))
        })?;
        if let Some(mask) = mask {
            mask.require_broadcasts_to("mask", &batch_of(&batch, [queries, keys]))?;
        }
        Ok(Sizes { batch, queries, keys, features, value_features })
    }
}

//! What rules ask of the values around a node. Each answer is `None` where the pattern does not match.

use nd4rs_array::{DType, resolve_axis};
use smallvec::SmallVec;

use super::rewriter::Rewriter;
use crate::ir::{Call, Kind, ValueId};

/// A tree of multiplications, with its numbers gathered.
#[derive(Clone, Debug)]
pub(super) struct Product {
    pub(super) coefficient: f64,
    pub(super) factors: SmallVec<[ValueId; 4]>,
}

/// Both orders of the operands of an op that commutes.
pub(super) fn either_order(operands: &[ValueId]) -> impl Iterator<Item = [ValueId; 2]> + use<> {
    <[ValueId; 2]>::try_from(operands).into_iter().flat_map(|[a, b]| [[a, b], [b, a]])
}

impl Call {
    /// The call, if its op is one of `names`.
    pub(super) fn of(&self, names: &[&str]) -> Option<&Call> {
        names.contains(&self.name()).then_some(self)
    }
}

impl Rewriter<'_> {
    pub(super) fn dtype(&self, value: ValueId) -> DType {
        self.ir.r#type(value).dtype
    }

    pub(super) fn rank(&self, value: ValueId) -> Option<usize> {
        self.ir.r#type(value).rank()
    }

    /// The fixed length of `axis`.
    pub(super) fn length(&self, value: ValueId, axis: i64) -> Option<usize> {
        let dims = self.ir.r#type(value).dims()?;
        dims[resolve_axis(axis, dims.len()).ok()?]
    }

    pub(super) fn have_one_shape(&self, a: ValueId, b: ValueId) -> bool {
        self.ir.r#type(a).has_shape_of(self.ir.r#type(b))
    }

    /// Whether it is certain that they have one shape.
    pub(super) fn have_one_fixed_shape(&self, a: ValueId, b: ValueId) -> bool {
        self.have_one_shape(a, b)
            && [a, b].iter().all(|&value| self.ir.r#type(value).if_exact().is_some())
    }

    /// The float type that all of `values` have. Mixed types are promoted in an order that fusing would change.
    pub(super) fn one_float_type(&self, values: &[ValueId]) -> Option<DType> {
        let dtype = self.dtype(*values.first()?);
        (dtype.is_float() && values.iter().all(|&value| self.dtype(value) == dtype))
            .then_some(dtype)
    }

    /// Whether `value` varies only along `axis` of an array of `rank` axes that it broadcasts to, and has
    /// that axis's `length`.
    pub(super) fn is_vector_along(
        &self,
        value: ValueId,
        axis: usize,
        rank: usize,
        length: usize,
    ) -> bool {
        let Some(shape) = self.ir.r#type(value).if_exact().map(|spec| spec.shape()) else {
            return false;
        };
        let own_axis = (axis + shape.len()).checked_sub(rank).filter(|_| shape.len() <= rank);
        own_axis.is_some_and(|own| shape[own] == length)
            && shape.iter().product::<usize>() == length
    }

    /// The call that gives `value` as its first output. One outside a loop is not to be moved into it.
    pub(super) fn call(&self, value: ValueId) -> Option<Call> {
        let node = &self.ir[self.ir.producer(value)?];
        match &node.kind {
            Kind::Op(call) if node.scope == self.ir.scope() && node.first_output() == value => {
                Some(call.clone())
            }
            _ => None,
        }
    }

    /// [`call`](Self::call), if its op is one of `names`.
    pub(super) fn made_by(&self, value: ValueId, names: &[&str]) -> Option<Call> {
        self.call(value).filter(|call| call.of(names).is_some())
    }

    /// [`made_by`](Self::made_by), if only one node reads the value, so that replacing that one frees it.
    pub(super) fn inner(&self, value: ValueId, names: &[&str]) -> Option<Call> {
        self.made_by(value, names).filter(|_| self.readers(value) <= 1)
    }

    /// The one element of a constant. Its axes could raise the rank of the root, unless that is checked.
    pub(super) fn number(&self, value: ValueId) -> Option<f64> {
        self.ir.number(value).filter(|_| self.root_has_rank || self.rank(value) == Some(0))
    }

    /// The list of integers that a call has as the argument `name`, or as a constant in its place.
    pub(super) fn list(&self, call: &Call, name: &str) -> Option<Vec<i64>> {
        match call.input(name) {
            Some(input) => {
                self.ir.small_constant(input)?.view().scalars().map(|item| item.fit()).collect()
            }
            None => call.argument::<[i64]>(name).map(|list| list.to_vec()),
        }
    }

    /// The axes of a call of `permute` or `transpose`.
    pub(super) fn permutation(&self, call: &Call) -> Option<Vec<usize>> {
        let rank = self.rank(call.of(&["permute", "transpose"])?.inputs[0])?;
        let axes = self.list(call, "axes")?;
        let axes = match axes[..] {
            [] => (0..rank).rev().collect(),
            _ => axes
                .iter()
                .map(|&axis| resolve_axis(axis, rank).ok())
                .collect::<Option<Vec<_>>>()?,
        };
        (axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis))).then_some(axes)
    }

    /// For `value + number`, those two.
    pub(super) fn offset(&self, sum: ValueId) -> Option<(ValueId, f64)> {
        let sum = self.inner(sum, &["add"])?;
        either_order(&sum.inputs).find_map(|[value, number]| Some((value, self.number(number)?)))
    }

    /// `value` as a product. It is its own only factor, if it is none.
    pub(super) fn product(&self, value: ValueId) -> Product {
        self.product_of(value, self.call(value).filter(|_| self.readers(value) <= 1))
    }

    /// [`product`](Self::product) of the result of `call`, whoever reads it.
    pub(super) fn product_of(&self, value: ValueId, call: Option<Call>) -> Product {
        // No pattern has more, and a long chain must not be walked from each of its nodes.
        const MOST_STEPS: usize = 12;
        let mut product = Product { coefficient: 1.0, factors: SmallVec::new() };
        let (mut pending, mut steps) = (vec![(value, call)], 0);
        while let Some((value, call)) = pending.pop() {
            steps += 1;
            let call = call.filter(|call| {
                steps <= MOST_STEPS
                    && self.dtype(value).is_float()
                    && self.one_float_type(&call.inputs).is_some()
            });
            let inner = |value| (value, self.call(value).filter(|_| self.readers(value) <= 1));
            match (call.as_ref().map(|call| (call.name(), &call.inputs[..])), self.number(value)) {
                (_, Some(number)) => product.coefficient *= number,
                (Some(("multiply", &[a, b])), _) => pending.extend([inner(b), inner(a)]),
                (Some(("divide" | "realdiv", &[a, b])), _) if self.number(b).is_some() => {
                    product.coefficient /= self.number(b).unwrap_or(1.0);
                    pending.push(inner(a));
                }
                (Some(("square", &[a])), _) => product.factors.extend([a; 2]),
                (Some(("cube", &[a])), _) => product.factors.extend([a; 3]),
                _ => product.factors.push(value),
            }
        }
        product
    }

    /// The factors of `value`, if it is `N` of them times `coefficient`.
    pub(super) fn multiple<const N: usize>(
        &self,
        value: ValueId,
        coefficient: f64,
    ) -> Option<[ValueId; N]> {
        let product = self.product(value);
        is_rounding_of(product.coefficient, coefficient, self.dtype(value)).then_some(())?;
        product.factors[..].try_into().ok()
    }
}

/// Whether `found` is `exact`, but for a few roundings to `dtype`.
pub(super) fn is_rounding_of(found: f64, exact: f64, dtype: DType) -> bool {
    let epsilon = match dtype {
        DType::F64 => f64::EPSILON,
        DType::F32 => f32::EPSILON.into(),
        DType::F16 => 1.0 / 2048.0,
        _ => 1.0 / 256.0,
    };
    (found - exact).abs() <= 2.0 * epsilon * exact.abs()
}

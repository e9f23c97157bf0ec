//! Ops that do nothing, and ops that have a cheaper name.

use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId};

/// `identity(x)`, and a cast to the type that `x` has, or a sum to the shape that it has, are `x`.
pub(super) fn drop_copy(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let x = root.of(&["identity", "identity_bp", "cast", "sum_as", "broadcast_to"])?.inputs
        [usize::from(root.name() == "identity_bp")];
    let keeps_shape =
        !["sum_as", "broadcast_to"].contains(&root.name()) || r.have_one_fixed_shape(x, root.value);
    keeps_shape.then_some(x)
}

/// `x·x` and `x²` are `square(x)`, and `x³` is `cube(x)`.
pub(super) fn name_power(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (x, y) = (root.of(&["multiply", "Pow"])?.inputs[0], root.inputs[1]);
    let op = match (root.name(), r.number(y)) {
        ("multiply", _) if x == y => "square",
        ("Pow", Some(2.0)) => "square",
        ("Pow", Some(3.0)) => "cube",
        _ => return None,
    };
    r.one_float_type(&[x, root.value])?;
    r.add(op, &[x], Args::new())
}

/// `1/√x` is `rsqrt(x)`.
pub(super) fn name_reciprocal_root(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let divisor = match (root.name(), &root.inputs[..]) {
        ("reciprocal", &[divisor]) => divisor,
        ("divide" | "realdiv", &[one, divisor]) if r.number(one) == Some(1.0) => divisor,
        _ => return None,
    };
    let square_root = r.inner(divisor, &["sqrt"])?;
    r.add("rsqrt", &square_root.inputs, Args::new())
}

#[cfg(test)]
mod tests {
    use nd4rs_array::DType;

    use super::super::testing::optimized;

    #[test]
    fn copies_go() {
        assert_eq!(optimized(&[2, 3], |g, x| g.exp(g.cast(g.identity(x), DType::F32))), ["exp"]);
        assert_eq!(optimized(&[2, 3], |g, x| g.cast(x, DType::F64)), ["cast"]);
    }

    #[test]
    fn powers_get_their_names() {
        assert_eq!(optimized(&[2, 3], |g, x| g.pow(x * x, 3)), ["square", "cube"]);
        assert_eq!(optimized(&[2, 3], |g, x| 1.0 / g.sqrt(g.exp(x))), ["exp", "rsqrt"]);
    }

    #[test]
    fn constants_are_folded_and_repeated_nodes_merged() {
        let ops =
            optimized(&[2, 3], |g, x| (g.tanh(x) + g.exp(g.random(&[3]))) / (g.tanh(x) + 5.0));
        assert_eq!(ops, ["tanh", "add", "add", "divide"]);
    }
}

//! Products of matrices.

use nd4rs_graph::Result;

use super::elementwise::as_op;
use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "Det" 11 => |n| as_op(n, "matrix_determinant"),
    "Einsum" 12 => |n| n.gives(n.graph().einsum(n.inputs()?, n.string("equation", "")?)),
    "Gemm" 7 => gemm,
    "MatMul" 1 => |n| as_op(n, "matmul"),
}

fn gemm(n: &Node) -> Result {
    let product = n.graph().matmul(n.input(0)?, n.input(1)?).alpha(n.float("alpha", 1.0)?);
    let product =
        product.transpose_x(n.flag("transA", false)?).transpose_y(n.flag("transB", false)?);
    n.gives(match (n.optional(2)?, n.float("beta", 1.0)?) {
        (None, _) | (_, 0.0) => product,
        (Some(c), 1.0) => product + c,
        (Some(c), beta) => product + n.graph().cast_like(c * beta, c),
    })
}

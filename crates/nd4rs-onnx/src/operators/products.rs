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
    "GroupedMatMul" 29 => grouped_matmul,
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

/// Each group multiplies the rows that chose it, so no matrix is copied.
fn grouped_matmul(n: &Node) -> Result {
    let (g, x, weights, choices) = (n.graph(), n.input(0)?, n.input(1)?, n.input(2)?);
    let (bias, is_transposed) = (n.optional(3)?, n.flag("transB", false)?);
    let columns = g.size_at(weights, if is_transposed { 1 } else { 2 });
    let zeros = g.number(0.0, x.element_type());
    let zeros = g.broadcast_to(zeros, g.list([g.shape_of(choices).into(), columns.into()]));
    let z = g.scan(&[zeros], &[g.indices(g.size_at(weights, 0)), weights], |so_far, group| {
        let places = g.r#where(g.equals(choices, group[0]));
        let rows = g.widened(g.gather(x, g.gather(places, 0).axis(1)));
        let product = g.matmul(rows, group[1]).transpose_y(is_transposed);
        let product = bias.map_or(product, |bias| product + g.gather(bias, group[0]));
        [g.scatter_nd_update(so_far[0], places, g.cast_like(product, x))]
    });
    n.gives(z[0])
}

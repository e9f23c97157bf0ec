//! Ops that add a scaled operand to another, or to a product.

use nd4rs_array::{ArrayError, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::products::{Factors, MatrixProduct};
use nd4rs_helpers::{LaunchContext, bilinear};
use nd4rs_loops::{Fold, fill, formula, mutable_copy, reduce, work_type, zip_many};

configurable_op! {
    /// `alpha·x + y`.
    axpy {
        inputs: [x: FLOATS, y: FLOATS, alpha?: NUMERIC], outputs: [z: same_as(x, y)],
        t_args: [alpha or input = 1.0], in_place: [y -> z as y_z],
        gradient: axpy_bp(upstream(z), alpha) -> [x, y],
    }
    |launch| add_scaled(launch, alpha, x, y_z)
}

configurable_op! {
    /// The gradients of `axpy` for `x` and `y`: `alpha·g` and `g`.
    axpy_bp {
        inputs: [g: FLOATS, alpha?: NUMERIC], outputs: [dx: same_as(g), dy: same_as(g)],
        t_args: [alpha or input = 1.0], in_place: [g -> dy as g_dy], skippable: [dx],
    }
    |launch| {
        dx.map_or(Ok(()), |dx| bilinear::scale(launch, alpha, InOut::new(&g_dy.input(), dx)))?;
        mutable_copy(launch, g_dy).map(drop)
    }
}

custom_op! {
    /// `beta·c + alpha·a·b`, for matrices `a` and `b`.
    ///
    /// `c` broadcasts to the product. With a `beta` of 0 its values are not read, so a NaN or an
    /// infinity in it has no effect.
    #[doc(alias("Gemm"))]
    addmm {
        inputs: [c: FLOATS, a: FLOATS, b: FLOATS], outputs: [z: same_as(a, b, c)],
        t_args: [alpha = 1.0, beta = 1.0],
        shape: addmm_shape(c, Factors { x: a, y: b })?, packed: [b], gradient: addmm_bp,
    }
    |launch| add_product(launch, beta, c, MatrixProduct::scaled(alpha), Factors { x: a, y: b }, z)
}

custom_op! {
    /// The gradients of `addmm`. That for `c` is summed back to its shape.
    addmm_bp {
        inputs: [c: FLOATS, a: FLOATS, b: FLOATS, g: FLOATS],
        outputs: [dc: same_as(g), da: same_as(g), db: same_as(g)],
        t_args: [alpha = 1.0, beta = 1.0],
        shape: g.require_shape("g", &addmm_shape(c, Factors { x: a, y: b })?).map(|()| (c, a, b))?,
        skippable: [dc, da, db],
    }
    |launch| {
        MatrixProduct::scaled(alpha).gradients(launch, Factors { x: a, y: b }, g, Factors { x: da, y: db })?;
        match dc {
            None => Ok(()),
            Some(dc) if beta == 0.0 => fill(launch, dc, 0),
            Some(dc) => reduce(launch, Fold::Sum, [g], dc, formula!([beta], |g| g * beta)),
        }
    }
}

/// `z = alpha·x + y`.
fn add_scaled(launch: &LaunchContext, alpha: f64, x: &View, y_z: InOut) -> Result<(), ArrayError> {
    zip_many(launch, [y_z], [x], formula!([alpha], |y, x| x.mul_add(alpha, y)))
}

fn addmm_shape(
    c: SpecRef,
    Factors { x: a, y: b }: Factors<SpecRef>,
) -> Result<[usize; 2], ArrayError> {
    require_shape!(a.rank() == 2, "a must be a matrix, but is {a}");
    require_shape!(b.rank() == 2, "b must be a matrix, but is {b}");
    let (columns, rows) = (a.shape()[1], b.shape()[0]);
    require_shape!(
        columns == rows,
        "a has {columns} columns but b has {rows} rows (a is {a}, b is {b})"
    );
    let shape = [a.shape()[0], b.shape()[1]];
    c.require_broadcasts_to("c", &shape).map(|()| shape)
}

fn add_product(
    launch: &LaunchContext,
    beta: f64,
    c: &View,
    product: MatrixProduct,
    Factors { x: a, y: b }: Factors<&View>,
    z: &mut ViewMut,
) -> Result<(), ArrayError> {
    if beta == 0.0 {
        return product.forward(launch, a, b, z);
    }
    let dtype = work_type([a.dtype(), b.dtype(), c.dtype(), z.dtype()]);
    if dtype == z.dtype() {
        product.forward(launch, a, b, z)?;
        return add_scaled(launch, beta, c, InOut::in_place(z));
    }
    // A narrower result is rounded only once, after the sum.
    let mut unrounded = launch.scratch(dtype, z.shape())?;
    product.forward(launch, a, b, &mut unrounded.view_mut())?;
    add_scaled(launch, beta, c, InOut::new(&unrounded.view(), z))
}

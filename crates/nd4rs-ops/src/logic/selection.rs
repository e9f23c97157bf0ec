//! Values and positions that a condition selects.

use std::iter::{RepeatN, repeat_n};

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::logic::{self, count_true, positions_of_true, select_condition_shape};
use nd4rs_helpers::{InOut, LaunchContext, broadcast};
use nd4rs_loops::copy;

custom_op! {
    /// `x` where `condition` is true, and `y` elsewhere.
    ///
    /// With `broadcast`, the three broadcast as in NumPy. Without, `x` and `y` have one shape, and
    /// `condition` has that too, or one value for each index of their first axis, or one value.
    #[doc(alias("where"))]
    select {
        inputs: [condition: BOOL, x: ANY, y: ANY], outputs: [z: same_as(x, y)], b_args: [broadcast = false],
        shape: Selection::of(condition, x, y, broadcast)?.output, in_place: [x -> z as x_z],
        gradient: select_bp(condition, x, y, upstream(z)) -> [x, y],
    }
    |launch| match broadcast {
        true => logic::select_broadcast(launch, condition, x_z, y),
        false => logic::select(launch, condition, x_z, y),
    }
}

custom_op! {
    /// The gradients of `select` and of `Where`: `g` where each operand was taken, summed back to its shape.
    select_bp {
        inputs: [condition: ANY, x: ANY, y: ANY, g: FLOATS], outputs: [dx: same_as(g), dy: same_as(g)],
        b_args: [broadcast = false],
        shape: g.require_shape("g", &Selection::of(condition, x, y, broadcast)?.output).map(|()| (x, y))?,
        skippable: [dx, dy], shape_only: [x, y],
    }
    |launch| {
        let aligned = Selection::of(condition.spec(), x.spec(), y.spec(), broadcast)?.condition;
        logic::select_gradients(launch, condition, &aligned, g, dx, dy)
    }
}

/// The shapes of a `select`.
struct Selection {
    /// The one in which it broadcasts to the output.
    condition: Shape,
    output: Shape,
}

impl Selection {
    fn of(
        condition: SpecRef,
        x: SpecRef,
        y: SpecRef,
        broadcasts: bool,
    ) -> Result<Self, ArrayError> {
        if !broadcasts {
            let condition = select_condition_shape(condition, x, y)?;
            return Ok(Selection { condition, output: x.shape().into() });
        }
        let choices = broadcast::shape(x, y)?;
        let output = Shape::broadcast(condition.shape(), &choices).map_err(|_| {
            ArrayError::Shape(format!(
                "condition must broadcast with {choices}, but is {condition}"
            ))
        })?;
        Ok(Selection { condition: condition.shape().into(), output })
    }
}

custom_op! {
    /// The index of each true value of `condition`, as a row of `i64`. With `x` and `y`, it is `select`.
    ///
    /// Without them, the result's shape depends on the values of `condition`.
    #[doc(alias("argwhere", "nonzero"))]
    Where {
        inputs: [condition: ANY, x?: ANY, y?: ANY], outputs: [z: of(promoted(x, y), I64)],
        shape: match both(x, y)? {
            Some((x, y)) => select_condition_shape(condition, x, y).map(|_| Shape::from(x.shape()))?,
            None => Shape::from([count_true(condition)?, condition.rank()]),
        },
        zero_gradient: [condition], gradient: select_bp(condition, x, y, upstream(z)) -> [x, y],
    }
    |launch| match x.zip(y) {
        Some((x, y)) => logic::select(launch, condition, InOut::new(x, z), y),
        None => positions_of_true(launch, condition, z),
    }
}

custom_op! {
    /// For each axis, the index along it of each true value of `condition`, as an `i64` vector.
    /// Their length depends on the values of `condition`.
    ///
    /// With `x` and `y`, it is `x` with the next value of `y` wherever `condition`, shaped like `x`,
    /// is true. A single value of `y` serves for all. A `condition` of another shape is as for `select`.
    #[doc(alias("nonzero"))]
    where_np {
        inputs: [condition: BOOL, x?: ANY, y?: ANY], outputs: [zs..: of(promoted(x, y), I64)],
        shape: where_np_shapes(condition, both(x, y)?)?,
        gradient: where_np_bp(condition, x, y, upstream(zs)) -> [x, y],
    }
    |launch| match x.zip(y) {
        Some((x, y)) if condition.shape() == x.shape() => logic::place(launch, condition, x, y, &mut zs[0]),
        Some((x, y)) => logic::select(launch, condition, InOut::new(x, &mut zs[0]), y),
        None => positions_by_axis(launch, condition, zs),
    }
}

custom_op! {
    /// The gradients of `where_np` with `x` and `y`: `g` where each value was taken, and else 0.
    where_np_bp {
        inputs: [condition: BOOL, x: ANY, y: ANY, g: FLOATS], outputs: [dx: same_as(g), dy: same_as(g)],
        shape: where_np_shapes(condition, Some((x, y))).and(g.require_shape("g", x.shape())).map(|()| (x, y))?,
        skippable: [dx, dy], shape_only: [x, y],
    }
    |launch| if condition.shape() == x.shape() {
        logic::place_gradients(launch, condition, g, dx, dy)
    } else {
        let aligned = select_condition_shape(condition.spec(), x.spec(), y.spec())?;
        logic::select_gradients(launch, condition, &aligned, g, dx, dy)
    }
}

fn promoted(x: Option<SpecRef>, y: Option<SpecRef>) -> Option<DType> {
    Some(x?.dtype().promote(y?.dtype()))
}

type Pair<'a> = Option<(SpecRef<'a>, SpecRef<'a>)>;

fn both<'a>(x: Option<SpecRef<'a>>, y: Option<SpecRef<'a>>) -> Result<Pair<'a>, ArrayError> {
    nd4rs_array::require_shape!(
        x.is_some() == y.is_some(),
        "x and y must both be given, or neither"
    );
    Ok(x.zip(y))
}

fn where_np_shapes(condition: SpecRef, pair: Pair) -> Result<RepeatN<Shape>, ArrayError> {
    let Some((x, y)) = pair else {
        return Ok(repeat_n(Shape::from([count_true(condition)?]), condition.rank()));
    };
    if !condition.has_shape(x.shape()) {
        select_condition_shape(condition, x, y)?;
    }
    Ok(repeat_n(x.shape().into(), 1))
}

fn positions_by_axis(
    launch: &LaunchContext,
    condition: &View,
    zs: &mut [ViewMut],
) -> Result<(), ArrayError> {
    let Some(count) = zs.first().map(ViewMut::len) else { return Ok(()) };
    let mut positions = launch.scratch(DType::I64, [count, zs.len()])?;
    positions_of_true(launch, condition, &mut positions.view_mut())?;
    zs.iter_mut().enumerate().try_for_each(|(axis, z)| {
        copy(launch, &positions.view().slice(1, axis..axis + 1)?.reshape([count])?, z)
    })
}

//! Single elements, by an index for each along one axis.

use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::indexing::Indexed::ByElements;
use nd4rs_helpers::indexing::{self, Scattered};
use nd4rs_loops::Combine;

custom_op! {
    /// `z[i, j] = x[indices[i, j], j]` for `axis` 0, and so on for other axes and ranks.
    ///
    /// `indices` has the rank of `x`, and is no longer along the other axes. A negative index counts
    /// from the end.
    #[doc(alias("take_along_axis", "take_along_dim", "GatherElements"))]
    gather_elements {
        inputs: [x: ANY, indices: INTEGERS], outputs: [z: same_as(x)], i_args: [axis = 0],
        shape: ByElements { axis }.list_shape(x.shape(), indices)?,
        gradient: gather_elements_bp(x, indices, upstream(z)) -> [x],
    }
    |launch| indexing::gather_elements(launch, x, indices, axis, z)
}

custom_op! {
    /// The gradient of `gather_elements`: the sum of `g` over the indices that name each place.
    gather_elements_bp {
        inputs: [x: ANY, indices: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = 0],
        shape: g.require_shape("g", &ByElements { axis }.list_shape(x.shape(), indices)?).map(|()| x)?,
        shape_only: [x],
    }
    |launch| indexing::scatter_into_zeros(launch, ByElements { axis }, indices, g, dx)
}

choice! {
    /// What an update does to the value that it meets.
    pub enum ScatterReduction {
        /// It replaces it.
        None = 0,
        /// It is added.
        Add = 1,
        /// It multiplies it.
        Mul = 2,
        /// The larger stays.
        Max = 3,
        /// The smaller stays.
        Min = 4,
    }
}

impl ScatterReduction {
    fn combine(self) -> Option<Combine> {
        match self {
            Self::None => None,
            Self::Add => Some(Combine::Add),
            Self::Mul => Some(Combine::Multiply),
            Self::Max => Some(Combine::Max),
            Self::Min => Some(Combine::Min),
        }
    }
}

custom_op! {
    /// `x` with `updates[i, j]` put at `[indices[i, j], j]` for `axis` 0, and so on for other axes and ranks.
    ///
    /// `indices` is as for `gather_elements`, and `updates` has its shape. They apply in row-major order.
    #[doc(alias("scatter", "scatter_reduce", "put_along_axis", "ScatterElements"))]
    scatter_elements {
        inputs: [x: ANY, indices: INTEGERS, updates: ANY], outputs: [z: same_as(x, updates)],
        i_args: [axis = 0, reduction: ScatterReduction = ScatterReduction::None],
        shape: ByElements { axis }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z],
        gradient: scatter_elements_bp(x, indices, updates, upstream(z)) -> [x, updates],
    }
    |launch| indexing::scatter(launch, reduction.combine(), ByElements { axis }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_elements` for `x` and `updates`. At a tie, the earlier value gets it.
    scatter_elements_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        i_args: [axis = 0, reduction: ScatterReduction = ScatterReduction::None],
        shape: ByElements { axis }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates],
    }
    |launch| {
        let (how, gradients) = ((reduction.combine(), ByElements { axis }), Scattered { x: dx, updates: dupdates });
        indexing::scatter_gradients(launch, how, Scattered { x, updates }, indices, g, gradients)
    }
}

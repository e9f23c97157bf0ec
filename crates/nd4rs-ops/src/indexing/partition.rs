//! Rows split among several arrays, and merged from several.

use nd4rs_array::DType;
use nd4rs_declarable::expansion::{Inference, OutputShapes};
use nd4rs_declarable::{Error, custom_op};
use nd4rs_helpers::indexing::{Partition, stitch, stitch_gradients, stitch_shape};
use nd4rs_loops::copy;

use crate::known::check_upstream;

custom_op! {
    /// Splits the slices of `x` among `num_partitions` arrays, in order, by the index for each.
    ///
    /// The shape of `x` starts with that of `indices`, whose values decide the results' shapes.
    dynamic_partition {
        inputs: [x: ANY, indices: ANY], outputs: [zs..: of(x)],
        i_args: [num_partitions: usize],
        shape(launch): Parts(Partition::new_on(launch, x, indices, num_partitions)?),
        gradient: dynamic_partition_bp,
    }
    |launch| Partition::split(launch, x, indices, zs)
}

custom_op! {
    /// The slices of `gs`, back in the places that they came from, and a copy of `indices`.
    dynamic_partition_bp {
        inputs: [x: ANY, indices: ANY, gs..: FLOATS], outputs: [dx: same_as(gs), dindices: same_as(indices)],
        i_args: [num_partitions: usize],
        shape: Partition::check_gradients(x, indices, num_partitions, gs).map(|()| (x, indices))?,
        skippable: [dindices], shape_only: [x],
    }
    |launch| {
        Partition::join(launch, gs, indices, dx)?;
        dindices.map_or(Ok(()), |dindices| copy(launch, indices, dindices))
    }
}

custom_op! {
    /// Merges the slices of `xs` into one array: `z[indices[k][i]] = xs[k][i]`.
    ///
    /// The last of repeated indices wins, and a slice that none names is 0. The result's shape
    /// depends on the values of `indices`: it ends at the largest.
    dynamic_stitch {
        inputs: [indices..: INTEGERS, xs..: ANY], outputs: [z: same_as(xs)],
        shape: stitch_shape(indices.iter().copied().zip(xs.iter().copied()))?,
        gradient: dynamic_stitch_bp(indices, xs, upstream(z)) -> [xs],
    }
    |launch| stitch(launch, indices, xs, z)
}

custom_op! {
    /// The gradients of `dynamic_stitch`: for each slice, that of `g` at its index, or 0 if a later
    /// slice took its place.
    dynamic_stitch_bp {
        inputs: [indices..: INTEGERS, xs..: ANY, g: FLOATS], outputs: [dxs..: same_as(g)],
        shape: check_upstream(g, || stitch_shape(indices.iter().copied().zip(xs.iter().copied()))).map(|()| xs)?,
        shape_only: [xs],
    }
    |launch| stitch_gradients(launch, indices, g, dxs)
}

/// Reports the shapes of the parts with no list of them.
struct Parts<'a>(Partition<'a>);

impl OutputShapes for Parts<'_> {
    fn report(
        self,
        to: &mut Inference,
        types: &dyn Fn(usize, Option<usize>) -> DType,
    ) -> Result<(), Error> {
        self.0.shapes().try_for_each(|shape| shape.report(to, types))
    }
}

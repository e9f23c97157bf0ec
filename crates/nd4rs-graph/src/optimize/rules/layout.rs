//! Permutations. Each is a view, and so costs only the strides that its reader gets.
//!
//! A model that was converted from one layout of images to the other has permutations around each convolution,
//! which hide it from the rules that fuse. These rules move the permutations on until they cancel.

use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId};

pub(super) const TO_CHANNELS_FIRST: [usize; 4] = [0, 3, 1, 2];
pub(super) const TO_CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];

/// Two permutations are one, or none.
pub(super) fn merge_permutations(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let axes = r.permutation(root)?;
    (axes.is_sorted() || permuted(r, root.inputs[0]).is_some())
        .then(|| permute(r, root.inputs[0], &axes))?
}

/// A convolution or a pooling takes its images in the layout that they had before they were permuted.
pub(super) fn absorb_permutation(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    root.of(&["conv2d", "depthwise_conv2d", "deconv2d", "maxpool2d", "avgpool2d"])?;
    let (x, axes) = permuted(r, root.inputs[0])?;
    let earlier_layout = match root.option("data_layout")? {
        "channels_first" if axes == TO_CHANNELS_FIRST => "channels_last",
        "channels_last" if axes == TO_CHANNELS_LAST => "channels_first",
        _ => return None,
    };
    let args = root.args_by_name().named("data_layout", earlier_layout);
    let z = r.add(root.name(), &[&[x], &root.inputs[1..]].concat(), args)?;
    permute(r, z, &axes)
}

/// An element-wise op on permuted images goes before the permutation.
pub(super) fn postpone_permutation(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let mut candidates = root
        .inputs
        .iter()
        .filter(|&&input| root.op.is_elementwise() && r.have_one_shape(input, root.value));
    let (_, axes) = candidates.find_map(|&input| permuted(r, input))?;
    let inverse = match axes[..].try_into() {
        Ok(TO_CHANNELS_FIRST) => TO_CHANNELS_LAST,
        Ok(TO_CHANNELS_LAST) => TO_CHANNELS_FIRST,
        _ => return None,
    };
    // A random op draws its values in the order of the result.
    root.op.seed().is_none().then_some(())?;
    let inputs = root.inputs.iter().map(|&input| permute_broadcast(r, input, &inverse));
    let inputs = inputs.collect::<Option<Vec<_>>>()?;
    let z = r.add(root.name(), &inputs, root.args.clone())?;
    permute(r, z, &axes)
}

/// [`permute`] for an operand that broadcasts to images.
pub(super) fn permute_broadcast(
    r: &mut Rewriter,
    mut value: ValueId,
    axes: &[usize; 4],
) -> Option<ValueId> {
    match r.rank(value)? {
        0 => return Some(value),
        4 => {}
        rank => {
            let own = r.ir.r#type(value).if_exact()?.shape();
            let shape = [&[1; 4][..4_usize.checked_sub(rank)?], own].concat();
            value = r.add("reshape", &[value], Args::new().named("shape", &shape[..]))?;
        }
    }
    permute(r, value, axes)
}

/// What `value` is a permutation of, and by which axes.
pub(super) fn permuted(r: &Rewriter, value: ValueId) -> Option<(ValueId, Vec<usize>)> {
    let call = r.call(value)?;
    r.permutation(&call).map(|axes| (call.inputs[0], axes))
}

/// `value` with its axes in another order, merged with any permutation that gave it.
pub(super) fn permute(r: &mut Rewriter, value: ValueId, axes: &[usize]) -> Option<ValueId> {
    let (x, axes) = match permuted(r, value) {
        Some((x, inner)) => {
            (x, axes.iter().map(|&axis| inner.get(axis).copied()).collect::<Option<_>>()?)
        }
        None => (value, axes.to_vec()),
    };
    if axes.is_sorted() {
        Some(x)
    } else {
        r.add("permute", &[x], Args::new().named("axes", &axes[..]))
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::optimized;
    use super::*;

    #[test]
    fn permutations_merge() {
        assert_eq!(
            optimized(&[2, 3, 4], |g, x| g.permute(g.transpose(x)).axes([1, 2, 0])),
            ["permute"]
        );
        assert_eq!(optimized(&[2, 3, 4], |g, x| g.exp(g.transpose(g.transpose(x)))), ["exp"]);
    }

    #[test]
    fn a_chain_of_convolutions_keeps_one_layout() {
        let ops = optimized(&[2, 8, 8, 3], |g, x| {
            let x = g.permute(x).axes(TO_CHANNELS_FIRST);
            let x = g.relu(g.conv2d(x, g.random(&[3, 3, 3, 4])) + g.random(&[4, 1, 1]));
            let x = g.conv2d(g.maxpool2d(x, [2, 2]), g.random(&[1, 1, 4, 2]));
            g.permute(x).axes(TO_CHANNELS_LAST)
        });
        assert_eq!(ops, ["fused_conv2d", "maxpool2d", "fused_dense"]);
    }
}

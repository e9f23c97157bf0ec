//! Rearranging a view gives what ndarray gives, whatever its strides.

use std::ops::Range;

use nd4rs_array::ndarray::{ArrayViewD, Axis, Dimension, indices};
use nd4rs_array::{ArrayError, Shape, View, ViewMut};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Arrangement, counting, seeded};

#[track_caller]
fn assert_same(ours: &View<'_>, theirs: &ArrayViewD<'_, i32>) {
    let values: Vec<_> = theirs.iter().copied().collect();
    assert_eq!((ours.shape(), ours.len()), (theirs.shape(), theirs.len()));
    assert_eq!(ours.to_vec::<i32>().unwrap(), values);
    assert_eq!(ours.to_ndarray::<i32>().unwrap(), theirs);
    assert_eq!(ours.as_slice::<i32>().ok(), theirs.as_slice());
    assert_eq!(*ours, View::from_slice(&values, theirs.shape()).unwrap());
}

/// An axis and a range along it, unless the rank is 0.
fn pick_slice(shape: &[usize], [axis, a, b]: [Index; 3]) -> Option<(usize, Range<usize>)> {
    let axis = (!shape.is_empty()).then(|| axis.index(shape.len()))?;
    let [a, b] = [a, b].map(|end| end.index(shape[axis] + 1));
    Some((axis, a.min(b)..a.max(b)))
}

fn pick_permutation(rank: usize, picks: [Index; 8]) -> Vec<usize> {
    let mut left: Vec<_> = (0..rank).collect();
    picks[..rank].iter().map(|pick| left.remove(pick.index(left.len()))).collect()
}

/// A shape of `len` elements, with one more axis than there are `picks`.
fn pick_shape(mut len: usize, picks: &[Index]) -> Vec<usize> {
    let mut shape = Vec::new();
    for pick in picks {
        let divisors: Vec<_> = (1..=len.max(3)).filter(|&by| len.is_multiple_of(by)).collect();
        shape.push(*pick.get(&divisors));
        len /= pick.get(&divisors);
    }
    shape.push(len);
    shape
}

/// Whether some strides reach `offsets`, in order, under `shape`.
fn strides_exist(offsets: &[i32], shape: &[usize]) -> bool {
    let offsets = ArrayViewD::from_shape(shape, offsets).unwrap();
    let Some(&first) = offsets.first() else { return true };
    let second_along = |axis| offsets.lanes(Axis(axis)).into_iter().next()?.get(1).copied();
    let strides: Vec<_> =
        (0..shape.len()).map(|axis| second_along(axis).unwrap_or(first) - first).collect();
    indices(shape).into_iter().all(|index| {
        let steps = index.slice().iter().zip(&strides).map(|(&at, stride)| at as i32 * stride);
        offsets[&index] == first + steps.sum::<i32>()
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn transpose_and_permute(arrangement in Arrangement::any(), picks: [Index; 8]) {
        let theirs = arrangement.of(counting(&arrangement.shape));
        let ours = View::from(&theirs);
        assert_same(&ours, &theirs.view());
        assert_same(&ours.transpose(), &theirs.t());
        let axes = pick_permutation(ours.rank(), picks);
        assert_same(&ours.permute(&axes).unwrap(), &theirs.view().permuted_axes(axes));
    }

    #[test]
    fn slices_of_slices(arrangement in Arrangement::any(), picks: [[Index; 3]; 3]) {
        let whole = arrangement.of(counting(&arrangement.shape));
        let (mut ours, mut theirs) = (View::from(&whole), whole.view());
        for picks in picks {
            let Some((axis, range)) = pick_slice(theirs.shape(), picks) else { break };
            ours = ours.slice(axis, range.clone()).unwrap();
            theirs.slice_axis_inplace(Axis(axis), range.into());
            assert_same(&ours, &theirs);
        }
    }

    #[test]
    fn an_axis_is_indexed_and_inserted(arrangement in Arrangement::any(), picks: [Index; 3]) {
        let mut theirs = arrangement.of(counting(&arrangement.shape));
        let (axis, rank) = (picks[0].index(theirs.ndim() + 1), theirs.ndim());
        let ours = View::from(&theirs);
        assert_same(&ours.insert_axis(axis).unwrap(), &theirs.view().insert_axis(Axis(axis)));
        prop_assert!(ours.insert_axis(rank + 1).is_err() && ours.index_axis(rank, 0).is_err());

        let Some((axis, range)) = pick_slice(theirs.shape(), picks) else { return Ok(()) };
        prop_assert!(ours.index_axis(axis, ours.shape()[axis]).is_err());
        if !range.is_empty() {
            let expected = theirs.index_axis(Axis(axis), range.start).to_owned();
            let part = ours.index_axis(axis, range.start).unwrap();
            prop_assert_eq!(part, View::from(&expected));
            let part = ViewMut::from(&mut theirs).index_axis(axis, range.start).unwrap();
            let (part, expected) = (part.insert_axis(0).unwrap(), expected.insert_axis(Axis(0)));
            prop_assert_eq!(part.view(), View::from(&expected));
        }
    }

    #[test]
    fn a_view_mut_splits_in_two(arrangement in Arrangement::any(), picks: [Index; 3]) {
        let theirs = arrangement.of(counting(&arrangement.shape));
        let Some((axis, range)) = pick_slice(theirs.shape(), picks) else { return Ok(()) };
        let mut memory = arrangement.of(counting(&arrangement.shape));
        prop_assert!(ViewMut::from(&mut memory).split_at(axis, theirs.shape()[axis] + 1).is_err());
        let (before, after) = ViewMut::from(&mut memory).split_at(axis, range.start).unwrap();
        let expected = theirs.view().split_at(Axis(axis), range.start);
        assert_same(&before.view(), &expected.0);
        assert_same(&after.view(), &expected.1);
    }

    #[test]
    fn broadcast(
        from in prop::collection::vec(0..3_usize, 0..3),
        to in prop::collection::vec(0..3_usize, 0..5),
    ) {
        let theirs = counting(&from);
        match (View::from(&theirs).broadcast(&to), theirs.broadcast(to.as_slice())) {
            (Ok(ours), Some(theirs)) => {
                assert_same(&ours, &theirs);
                assert_same(&View::from(&theirs).transpose(), &theirs.t());
                prop_assert_eq!(&*Shape::broadcast(&from, &to).unwrap(), to);
            }
            (ours, theirs) => prop_assert!(ours.is_err() && theirs.is_none()),
        }
    }

    #[test]
    fn reshape_fails_only_where_no_strides_would_do(
        arrangement in Arrangement::any(),
        repeats in 1..4_usize,
        picks in prop::collection::vec(any::<Index>(), 0..5),
    ) {
        let once = arrangement.of(counting(&arrangement.shape));
        let theirs = once.broadcast([&[repeats], once.shape()].concat()).unwrap();
        let offsets: Vec<_> = theirs.iter().copied().collect();
        let shape = pick_shape(theirs.len(), &picks);
        match View::from(&theirs).reshape(&shape) {
            Ok(ours) => {
                prop_assert_eq!(ours.shape(), shape);
                prop_assert_eq!(ours.to_vec::<i32>().unwrap(), offsets);
            }
            Err(ArrayError::Layout(_)) => prop_assert!(!strides_exist(&offsets, &shape)),
            Err(other) => panic!("{other}"),
        }
    }

    #[test]
    fn a_rearranged_view_mut_writes_where_ndarray_would(
        arrangement in Arrangement::any(),
        axes: [Index; 8],
        slice: [Index; 3],
    ) {
        let [mut our_memory, mut their_memory] = [(); 2].map(|()| counting(&arrangement.shape));
        let axes = pick_permutation(arrangement.shape.len(), axes);
        let ours = ViewMut::from(arrangement.of(our_memory.view_mut()));
        let mut ours = ours.permute(&axes).unwrap().transpose();
        let mut theirs = arrangement.of(their_memory.view_mut()).permuted_axes(axes).reversed_axes();
        if let Some((axis, range)) = pick_slice(theirs.shape(), slice) {
            ours = ours.slice(axis, range.clone()).unwrap();
            theirs.slice_axis_inplace(Axis(axis), range.into());
        }
        let ours = ours.reshape([theirs.shape(), &[1]].concat()).unwrap();

        for view in [ours.into_ndarray::<i32>().unwrap(), theirs] {
            view.into_iter().zip(1..).for_each(|(value, count)| *value = -count);
        }
        prop_assert_eq!(our_memory, their_memory);
    }
}

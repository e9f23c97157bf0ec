//! Conversions keep the values and, wherever they promise to, the memory.

use nd4rs_array::ndarray::{ArcArray1, ArrayView2, ShapeBuilder, array, s};
use nd4rs_array::{Array, ArrayError, DType, InOut, Spec, TypeSet, View, ViewMut};
use proptest::prelude::*;

use crate::support::{Arrangement, counting, seeded};

fn addresses<'a>(values: impl IntoIterator<Item = &'a i32>) -> Vec<*const i32> {
    values.into_iter().map(std::ptr::from_ref).collect()
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_view_comes_back_over_the_same_elements(arrangement in Arrangement::any()) {
        let mut theirs = arrangement.of(counting(&arrangement.shape));
        let before = addresses(&theirs);
        let repeated = theirs.broadcast([&[2], theirs.shape()].concat()).unwrap();
        prop_assert_eq!(addresses(View::from(repeated).to_ndarray().unwrap()), before.repeat(2));
        prop_assert_eq!(&addresses(View::from(&theirs).to_ndarray().unwrap()), &before);
        prop_assert_eq!(addresses(&ViewMut::from(&mut theirs).into_ndarray().unwrap()), before);
    }

    #[test]
    fn an_owned_array_is_copied_only_outside_standard_layout(arrangement in Arrangement::any()) {
        let theirs = arrangement.of(counting(&arrangement.shape));
        let (expected, before) = (theirs.clone(), addresses(&theirs));
        let back = Array::try_from(theirs).unwrap().into_ndarray().unwrap();
        prop_assert_eq!(addresses(&back) == before, expected.is_standard_layout());
        prop_assert_eq!(back, expected);
    }

    #[test]
    fn a_transposed_array_keeps_its_memory(arrangement in Arrangement::any()) {
        let theirs = counting(&arrangement.shape);
        let (expected, before) = (theirs.t().to_owned(), addresses(theirs.t()));
        let ours = Array::try_from(theirs).unwrap().into_transposed();
        prop_assert!(ours.clone().into_vec::<i32>().unwrap().iter().eq(&expected));
        let back = ours.into_ndarray().unwrap();
        prop_assert_eq!(addresses(&back), before);
        prop_assert_eq!(back, expected);
    }
}

#[test]
fn an_array_that_was_sliced_in_place_keeps_only_its_part() {
    let middle = array![[1, 2], [3, 4], [5, 6]].slice_move(s![1..2, ..]);
    let start = middle.as_ptr();
    let ours = Array::try_from(middle).unwrap();
    assert_eq!(ours.as_slice::<i32>().unwrap().as_ptr(), start);
    assert_eq!(ours.clone().into_ndarray::<i32>().unwrap(), array![[3, 4]].into_dyn());
    assert_eq!(ours.into_vec::<i32>().unwrap(), [3, 4]);
}

#[test]
fn the_stride_of_an_axis_of_length_1_does_not_matter() {
    let shape = (1, 2).strides((isize::MIN as usize, 1));
    let theirs = ArrayView2::from_shape(shape, &[1, 2]).unwrap();
    let ours = View::from(theirs);
    assert_eq!(ours.as_slice::<i32>().unwrap(), [1, 2]);
    assert_eq!(ours.to_ndarray::<i32>().unwrap(), theirs.into_dyn());
}

#[test]
fn writing_to_a_shared_ndarray_array_leaves_its_other_owner_alone() {
    let original = ArcArray1::from_vec(vec![1, 2]);
    let mut shared = original.clone();
    ViewMut::from(&mut shared).as_slice_mut::<i32>().unwrap()[0] = 9;
    assert_eq!((original[0], shared[0]), (1, 9));
}

#[test]
fn a_vec_a_slice_and_bytes_are_used_where_they_lie() {
    let values = vec![1.0_f64, 2.0, 3.0, 4.0];
    let start = values.as_ptr();
    let bytes = View::from_slice(&values, [4]).unwrap().as_bytes().unwrap();
    let view = View::from_bytes(bytes, DType::F64, [2, 2]).unwrap();
    assert_eq!(view.as_slice::<f64>().unwrap().as_ptr(), start);

    let values = Array::from_vec(values, [2, 2]).unwrap().into_vec::<f64>().unwrap();
    assert_eq!(values.as_ptr(), start);
}

#[test]
fn empty_bytes_need_no_alignment() {
    let empty = View::from_bytes(&[0; 2][1..1], DType::F64, [0, 3]).unwrap();
    assert!(empty.as_slice::<f64>().unwrap().as_ptr().is_aligned());
}

#[test]
fn zeros_of_every_type_are_aligned_and_clone() {
    for dtype in TypeSet::ANY.iter() {
        for shape in [&[][..], &[0], &[2, 3]] {
            let zeros = Array::zeros(dtype, shape).unwrap();
            let bytes = zeros.view().as_bytes().unwrap();
            assert_eq!(bytes, vec![0; zeros.len() * dtype.size()]);
            assert_eq!(View::from_bytes(bytes, dtype, shape).unwrap(), zeros.clone().view());
        }
    }
}

#[test]
fn any_byte_but_0_that_is_read_into_a_bool_is_true() {
    let array = Array::from_bytes_with(DType::Bool, [3], |bytes| {
        bytes.copy_from_slice(&[0, 1, 200]);
        Ok::<_, ArrayError>(())
    });
    assert_eq!(array.unwrap().view().as_bytes().unwrap(), [0, 1, 1]);
}

#[test]
fn a_pair_in_place_reads_and_writes_one_array() {
    let mut values = [1_u8, 2];
    let mut view = ViewMut::from_slice(&mut values, [2]).unwrap();
    let pair = InOut::in_place(&mut view);
    let sum = pair.input().values::<u8>().unwrap().sum();
    pair.into_output().into_slice::<u8>().unwrap()[0] = sum;
    assert_eq!(values, [3, 2]);
}

#[test]
fn arrays_and_views_can_cross_threads() {
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(Array, View<'_>, ViewMut<'_>, InOut<'_>, Spec)>();

    let mut array = Array::zeros(DType::U8, [1]).unwrap();
    let view = array.view_mut();
    std::thread::scope(|scope| drop(scope.spawn(|| view.into_slice::<u8>().unwrap().fill(7))));
    assert_eq!(array.as_slice::<u8>().unwrap(), [7]);
}

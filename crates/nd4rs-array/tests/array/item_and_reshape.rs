//! `item`, and the `reshape` of an owned array.

use nd4rs_array::{Array, Element};

fn one<T: Element>(value: T) -> Array {
    Array::from_vec(vec![value], [1, 1]).unwrap()
}

fn matrix() -> Array {
    Array::from_vec(vec![1, 2, 3, 4, 5, 6], [2, 3]).unwrap()
}

#[test]
fn item_gives_the_only_value_in_any_type_that_holds_it() {
    assert_eq!(one(0.1_f64).item::<f32>().unwrap(), 0.1);
    assert_eq!(one(2.0_f32).item::<u8>().unwrap(), 2);
    assert_eq!(one(u64::MAX).item::<u64>().unwrap(), u64::MAX);
    assert!(one(1_i8).item::<bool>().unwrap());
    assert!(one(f64::NAN).item::<f32>().unwrap().is_nan());
    let x = matrix();
    let corner = x.view().index_axis(0, 1).unwrap().index_axis(0, 2).unwrap();
    assert_eq!(corner.item::<i32>().unwrap(), 6);
}

#[test]
fn item_refuses_other_lengths_and_values_that_would_change() {
    let message = matrix().item::<i32>().unwrap_err().to_string();
    assert_eq!(message, "`item` needs an array of one value, but got i32[2,3]");
    let empty = Array::from_vec(Vec::<f32>::new(), [0]).unwrap();
    assert!(empty.item::<f32>().unwrap_err().to_string().ends_with("got f32[0]"));
    assert_eq!(one(2.5).item::<i32>().unwrap_err().to_string(), "2.5 does not fit i32");
    assert_eq!(one(-1).item::<u64>().unwrap_err().to_string(), "-1 does not fit u64");
    assert_eq!(one(2).item::<bool>().unwrap_err().to_string(), "2 does not fit bool");
    assert!(one(1e300).item::<f32>().is_err() && one(f32::NAN).item::<i64>().is_err());
}

#[test]
fn reshape_keeps_the_memory_of_a_row_major_array() {
    let x = matrix();
    let start = x.as_slice::<i32>().unwrap().as_ptr();
    let z = x.reshape([3, 1, 2]).unwrap();
    assert_eq!(z, Array::from_vec(vec![1, 2, 3, 4, 5, 6], [3, 1, 2]).unwrap());
    assert_eq!(z.as_slice::<i32>().unwrap().as_ptr(), start);
}

#[test]
fn reshape_reads_a_column_major_array_in_row_major_order() {
    for shape in [&[6][..], &[2, 3], &[3, 2]] {
        let z = matrix().into_transposed().reshape(shape).unwrap();
        assert_eq!((z.shape(), z.as_slice::<i32>().unwrap()), (shape, &[1, 4, 2, 5, 3, 6][..]));
    }
}

#[test]
fn reshape_refuses_another_number_of_values() {
    let message = matrix().reshape([4]).unwrap_err().to_string();
    assert!(message.contains('6') && message.contains("[4]"), "{message}");
    assert!(matrix().reshape([usize::MAX, 2]).is_err());
}

//! Casts and bit casts.

use nd4rs::loops::copy;
use nd4rs::{Args, Array, DType, Element, LaunchContext, SimdLevel, TypeSet, View, match_dtype};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::values::{Case, case};

pub(crate) fn cases() -> Vec<Case> {
    vec![
        case("cast", "[-1.9,0,300]", "u8:[0,0,255]").named("dtype", "u8"),
        case("bitcast", "[-2]", "u32:[3221225472]").named("dtype", "u32"),
        case("to_double", "i32:[-3,16777217]", "f64:[-3,16777217]"),
        case("to_float32", "i32:[-3,16777219]", "[-3,16777220]"),
        case("to_float16", "[-0.5,2051]", "f16:[-0.5,2052]"),
        case("to_int32", "[-1.9,2.9,1e30]", "i32:[-1,2,2147483647]"),
        case("to_int64", "[-1.9,2.9,1e30]", "i64:[-1,2,9223372036854775807]"),
        case("to_uint32", "[-1.9,2.9,1e30]", "u32:[0,2,4294967295]"),
        case("to_uint64", "[-1.9,2.9,1e30]", "u64:[0,2,18446744073709551615]"),
    ]
}

#[test]
fn a_type_is_given_by_its_name_or_its_number() {
    for args in [Args::new().i([9]), Args::new().d([DType::I32]), Args::new().named("dtype", "i32")]
    {
        check("cast", &["[-1.9,2.9]"], &args, &["i32:[-1,2]"]);
    }
    refuse("cast", &["[1]"], &Args::new().i([2]), "the name of a type");
}

#[test]
fn a_cast_from_f32_saturates_at_every_level() {
    let sizes = (0..66).map(|bits| 2_f32.powi(bits)).flat_map(|x| [x.next_down(), x, x + 0.5]);
    let values: Vec<f32> =
        sizes.chain([f32::NAN, f32::INFINITY]).flat_map(|x| [-x, x]).rev().collect();
    let x = View::from_slice(&values, [values.len()]).unwrap();
    for (level, dtype) in SimdLevel::available()
        .flat_map(|level| TypeSet::INTEGERS.iter().map(move |dtype| (level, dtype)))
    {
        let mut z = Array::zeros(dtype, x.shape()).unwrap();
        copy(&LaunchContext::default().with_simd(level), &x, &mut z.view_mut()).unwrap();
        let expected = match_dtype!(dtype, T => Array::from_vec(values.iter().map(|x| x.cast::<T>()).collect(), x.shape()));
        assert_eq!(z, expected.unwrap(), "{level}");
    }
}

#[test]
fn a_bit_cast_adds_or_uses_up_an_axis() {
    let to = |dtype| Args::new().d([dtype]);
    check("bitcast", &["[1]"], &to(DType::U32), &["u32:[1065353216]"]);
    check("bitcast", &["u16:[257]"], &to(DType::U8), &["u8:[[1,1]]"]);
    check("bitcast", &["u8:[[1,1]]"], &to(DType::U16), &["u16:[257]"]);
    refuse("bitcast", &["u8:[2]"], &to(DType::Bool), "0 or 1");
}

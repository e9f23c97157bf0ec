//! Numbers as operands, and the methods of a formula.

use nd4rs::loops::{Formula, formula, map};
use nd4rs::{Array, DType, ErrorKind, InOut, LaunchContext, Result, bf16, f16, ops};
use nd4rs_tests::cases::array;

#[track_caller]
fn gives(result: Result<Array>, expected: &str) {
    assert_eq!(result.unwrap(), array(expected));
}

#[test]
fn a_number_stands_on_either_side() {
    let x = array("[[1,4]]");
    gives(ops::subtract(&x, 10).run(), "[[-9,-6]]");
    gives(ops::subtract(10, &x).run(), "[[9,6]]");
    gives(ops::greater(&x, 2.5).run(), "bool:[[false,true]]");
    gives(ops::greater(2.5, &x).run(), "bool:[[true,false]]");
}

#[test]
fn it_takes_the_type_of_the_other_operand() {
    gives(ops::multiply(0.1, &array("f64:[1]")).run(), "f64:[0.1]");
    gives(ops::multiply(0.5_f64, &array("bf16:[3]")).run(), "bf16:[1.5]");
    gives(ops::add(2_u64, &array("f16:[3]")).run(), "f16:[5]");
    gives(ops::add(f16::ONE, &array("f64:[3]")).run(), "f64:[4]");
    gives(ops::add(&array("[3]"), bf16::ONE).run(), "[4]");
    gives(ops::add(2_i64, &array("u8:[3]")).run(), "u8:[5]");
    gives(ops::add(true, &array("i16:[3]")).run(), "i16:[4]");
    gives(ops::add(&array("i64:[0]"), i64::MAX).run(), "i64:[9223372036854775807]");
    gives(ops::equals(&array("[0.1]"), 0.1_f64).run(), "bool:[true]");
    gives(ops::boolean_xor(&array("bool:[true,false]"), true).run(), "bool:[false,true]");
}

#[test]
fn a_float_beside_integers_is_f32_and_an_integer_beside_booleans_i64() {
    gives(ops::multiply(&array("i64:[3]"), 0.5_f64).run(), "[1.5]");
    gives(ops::multiply(&array("u8:[3]"), 2.0).run(), "[6]");
    gives(ops::multiply(0.5, &array("bool:[true,false]")).run(), "[0.5,0]");
    gives(ops::multiply(300, &array("bool:[true,false]")).run(), "i64:[300,0]");
}

#[test]
fn so_are_numbers_with_no_array() {
    gives(ops::add(1.5_f64, 2.0).run(), "3.5");
    gives(ops::add(200_u8, 100_u8).run(), "i64:300");
    gives(ops::add(1, 0.5).run(), "1.5");
    gives(ops::maximum(u64::MAX, 1).run(), "u64:18446744073709551615");
}

#[test]
fn a_number_that_the_type_cannot_hold_is_refused() {
    let mut x = array("u8:[3]");
    let refusals = [
        (ops::add(&x, 256).run().map(drop), "add: the number 256 does not fit u8"),
        (ops::less(-1, &x).run().map(drop), "less: the number -1 does not fit u8"),
        (ops::add(&mut x, -1).run_in_place(), "add: the number -1 does not fit u8"),
        (
            ops::add(&array("f16:1"), 70000).run().map(drop),
            "add: the number 70000 does not fit f16",
        ),
    ];
    for (result, message) in refusals {
        let error = result.unwrap_err();
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Value, message));
    }
    assert_eq!(x, array("u8:[3]"));
    gives(ops::minimum(&array("f16:[1]"), f64::INFINITY).run(), "f16:[1]");
}

#[test]
fn it_works_in_place_and_into_an_output() -> Result {
    let (mut x, mut z) = (array("f64:[1,2]"), array("f64:[0,0]"));
    ops::multiply(&mut x, 0.1).run_in_place()?;
    assert_eq!(x, array("f64:[0.1,0.2]"));
    ops::divide(1, &x).run_into(&mut z)?;
    assert_eq!(z, array("f64:[10,5]"));

    let error = ops::multiply(&mut array("i32:[1]"), 0.5).run_in_place().unwrap_err();
    assert_eq!(error.to_string(), "multiply: cannot work in place: x is i32[1] but z is f32[1]");
    Ok(())
}

#[test]
fn a_comparison_with_integers_does_not_round_a_float() {
    gives(ops::equals(&array("i32:[16777217,16777216]"), 16_777_217.0).run(), "bool:[true,false]");
}

#[test]
fn the_result_type_takes_an_array_error() {
    fn total(x: Array) -> Result<f32> {
        Ok(ops::reduce_sum(&x.reshape([2])?).run()?.item()?)
    }
    assert_eq!(total(array("[[1],[2]]")).unwrap(), 3.0);
    assert_eq!(total(array("[1,2,3]")).unwrap_err().kind(), ErrorKind::Shape);
}

fn mapped(x: &Array, formula: impl Formula<1>) -> Array {
    let mut z = Array::zeros(DType::F64, x.shape()).unwrap();
    map(LaunchContext::global(), InOut::new(&x.view(), &mut z.view_mut()), formula).unwrap();
    z
}

#[test]
fn a_formula_has_the_elementary_functions_as_methods() {
    let points = [1e-9, 0.3, 1.25, 7.0];
    let x = Array::from_vec(points.to_vec(), [4]).unwrap();
    let check = |z: Array, reference: fn(f64) -> f64| {
        for (found, x) in z.as_slice::<f64>().unwrap().iter().zip(points) {
            assert!((found / reference(x) - 1.0).abs() < 2e-15, "{found} at {x}");
        }
    };
    check(mapped(&x, formula!(|x| x.exp())), f64::exp);
    check(mapped(&x, formula!(|x| x.exp_m1())), f64::exp_m1);
    check(mapped(&x, formula!(|x| x.ln())), f64::ln);
    check(mapped(&x, formula!(|x| x.ln_1p())), f64::ln_1p);
    check(mapped(&x, formula!(|x| x.sin())), f64::sin);
    check(mapped(&x, formula!(|x| x.cos())), f64::cos);
    check(mapped(&x, formula!(|x| x.tan())), f64::tan);
    check(mapped(&x, formula!(|x| x.tanh())), f64::tanh);
    check(mapped(&x, formula!(|x| x.sigmoid())), |x| 1.0 / (1.0 + (-x).exp()));
    check(mapped(&x, formula!(|x| x.erf())), libm::erf);
    check(mapped(&x, formula!(|x| x.powf(1.5))), |x| x.powf(1.5));
    check(mapped(&x, formula!(|x| x.powf(x))), |x| x.powf(x));
}

//! The legacy helpers give the CPU's results, and its errors.

use nd4rs::cuda::{DeviceInOut, helpers as on_device};
use nd4rs::{DType, InOut, LaunchContext, helpers as on_host};
use nd4rs_tests::cases::array;

use crate::twin::{DEVICE, FLOATS, LIES, Lie, Twin, awkward, companions, whole};

/// Calls a helper on both sides, which must agree on whether it fails, and why. Gives whether it ran.
macro_rules! both {
    ($name:ident($($kind:ident $operand:tt),*)) => {{
        let host = on_host::$name(LaunchContext::global(), $(both!(host host_mut InOut, $kind $operand)),*);
        let device = on_device::$name(&DEVICE, $(both!(device device_mut DeviceInOut, $kind $operand)),*);
        let (host, device) = (host.map_err(|error| error.to_string()), device.map_err(|error| error.to_string()));
        assert_eq!(device, host, stringify!($name));
        host.is_ok()
    }};
    ($view:ident $view_mut:ident $pair:ident, read $x:ident) => { &$x.$view() };
    ($view:ident $view_mut:ident $pair:ident, write $z:ident) => { &mut $z.$view_mut() };
    ($view:ident $view_mut:ident $pair:ident, over $z:ident) => { $pair::in_place(&mut $z.$view_mut()) };
    ($view:ident $view_mut:ident $pair:ident, pair ($x:ident, $z:ident)) => {
        $pair::new(&$x.$view(), &mut $z.$view_mut())
    };
    ($view:ident $view_mut:ident $pair:ident, with $value:expr) => { $value };
}

/// Calls every derivative, and hands whether it ran, and its result, to `check`.
fn each_derivative(x: &Twin, g: &Twin, dx: &mut Twin, check: impl Fn(bool, &Twin)) {
    macro_rules! each {
        ($($name:ident $(($value:literal))?),*) => {$(
            check(both!($name(read x, pair (g, dx) $(, with $value)?)), dx);
        )*};
    }
    each! {
        relu_derivative(0.5), relu6_derivative(0.5), leaky_relu_derivative(0.3), elu_derivative(0.3),
        selu_derivative, cube_derivative, tanh_derivative, hard_tanh_derivative,
        rational_tanh_derivative, rectified_tanh_derivative, softsign_derivative,
        softplus_derivative, sigmoid_derivative, hard_sigmoid_derivative, reduce_norm1
    }
}

#[test]
#[ignore = "it needs a device"]
fn derivatives_agree() {
    for dtype in FLOATS {
        let (x, mut dx) = (awkward(dtype), awkward(dtype));
        let mut g = companions(&x, -2.0..2.0);
        each_derivative(&x, &g, &mut dx, |ran, dx| {
            assert!(ran);
            dx.assert_near(|size| size);
        });
        let mut over = awkward(dtype);
        assert!(both!(relu_derivative_over_x(write over, read g)));
        over.assert_equal();
        assert!(both!(reduce_norm1(read x, over g)));
        g.assert_equal();
    }
}

#[test]
#[ignore = "it needs a device"]
fn cross_entropies_agree() {
    for dtype in FLOATS {
        let (x, mut z) = (awkward(dtype), awkward(dtype));
        let y = companions(&x, 0.0..1.0);
        assert!(both!(sigmoid_cross_entropy(pair(x, z), read y)));
        z.assert_near(|size| size);
        assert!(both!(sigmoid_cross_entropy_gradient(pair(x, z), read y)));
        // It is a difference of numbers up to 1.
        z.assert_near(|size| size + 1.0);
    }
}

#[test]
#[ignore = "it needs a device"]
fn log_sum_exp_agrees_along_any_axes() {
    let cases: [(&[i64], &[usize]); 4] =
        [(&[], &[]), (&[0], &[7, 40]), (&[-1], &[35, 7, 1]), (&[0, 2], &[7])];
    let strided = LIES[1..].iter().flat_map(|&lie| cases.map(|case| (DType::F32, lie, case)));
    for (dtype, lie, (axes, shape)) in
        FLOATS.map(|dtype| (dtype, Lie::ByRows, cases[2])).into_iter().chain(strided)
    {
        let (x, row) = (whole(dtype, &[35, 7, 40], lie, 1), whole(dtype, &[40], lie, 2));
        let mut z = Twin::blank(dtype, shape, Lie::ByRows);
        assert!(both!(log_sum_exp(read x, with axes, write z)));
        z.assert_near(|size| size);
        assert!(both!(log_sum_exp_of_difference(read x, read row, with axes, write z)));
        z.assert_near(|size| size);
    }
}

#[test]
#[ignore = "it needs a device"]
fn log_sum_exp_agrees_in_the_corners() {
    let corners = "[[0,-40],[1e30,1e30],[-Infinity,-Infinity],[Infinity,1],[Infinity,Infinity],[1,NaN],[NaN,1]]";
    let (mut z, axes) = (Twin::blank(DType::F32, &[7], Lie::ByRows), &[1]);
    for x in [Twin::new(&array(corners), Lie::ByRows), whole(DType::F32, &[7, 0], Lie::ByRows, 1)] {
        assert!(both!(log_sum_exp(read x, with axes, write z)));
        z.assert_near(|size| size);
    }
}

#[test]
#[ignore = "it needs a device"]
fn wrong_operands_get_the_errors_of_the_cpu() {
    let make = |literal| Twin::new(&array(literal), Lie::ByRows);
    let (good, short, integers) = ("[1,2]", "[1]", "i32:[1,2]");
    for literals in
        [[short, good, good], [good, integers, good], [good, good, short], [good, good, integers]]
    {
        let [x, g, mut dx] = literals.map(make);
        each_derivative(&x, &g, &mut dx, |ran, dx| {
            assert!(!ran);
            dx.assert_equal();
        });
    }
    let [x, long, mut short, mut integer] = [good, "[1,2,3]", short, "i32:1"].map(make);
    let (first, second) = (&[0], &[1]);
    assert!(!both!(sigmoid_cross_entropy(over short, read x)));
    assert!(!both!(relu_derivative_over_x(write short, read x)));
    assert!(!both!(log_sum_exp(read x, with second, write short)));
    assert!(!both!(log_sum_exp(read x, with first, write integer)));
    assert!(!both!(log_sum_exp_of_difference(read x, read long, with first, write short)));
}

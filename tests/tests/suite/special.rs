//! The relatives of the gamma function, at points where they have closed forms.

use std::f64::consts::{LN_2, PI};

use nd4rs::Args;
use nd4rs_tests::cases::{call, refuse};
use nd4rs_tests::values::{Case, case, elementwise};

const EULER: f64 = 0.5772156649015329;
const APERY: f64 = 1.2020569031595942;

fn value(op: &str, inputs: &[f64], expected: f64) -> Case {
    let inputs: Vec<_> = inputs.iter().map(|input| format!("f64:{input:e}")).collect();
    case(op, &inputs.join(" "), &format!("f64:{expected:e}")).near()
}

pub(crate) fn cases() -> Vec<Case> {
    vec![
        value("lgamma", &[5.0], 24_f64.ln()),
        value("lgamma", &[-0.5], (2.0 * PI.sqrt()).ln()),
        case("lgamma", "[1,0,-2,Infinity,NaN]", "[0,Infinity,Infinity,Infinity,NaN]"),
        value("digamma", &[1.0], -EULER),
        value("digamma", &[0.5], -EULER - 2.0 * LN_2),
        value("digamma", &[-0.75], 4.0 / 3.0 - EULER - PI / 2.0 - 3.0 * LN_2),
        value("digamma", &[1e300], 1e300_f64.ln()),
        // The double nearest to the root, where the slope is ψ′ of the root.
        value("digamma", &[1.4616321449683622], -9.549995429965697e-17 * 0.9676722454476212),
        case("digamma", "[0,-0.0,-3,Infinity,NaN]", "[-Infinity,Infinity,NaN,Infinity,NaN]"),
        case("digamma_bp", "f64:-0.5 f64:1", &format!("f64:{}", PI * PI / 2.0 + 4.0)).near(),
        value("polygamma", &[0.0, 1.0], -EULER),
        value("polygamma", &[2.0, 1.0], -2.0 * APERY),
        value("polygamma", &[3.0, 0.5], PI.powi(4)),
        value("zeta", &[2.0, 1.0], PI * PI / 6.0),
        value("zeta", &[3.0, 3.0], 0.07705690315959428),
        value("zeta", &[2.0, 1e200], 1e-200),
        value("zeta", &[1000.0, 2.0], 0.5_f64.powi(1000)),
        case("zeta", "[NaN,2,Infinity] [1,Infinity,1]", "[NaN,0,1]"),
        elementwise("betainc", "f64:[1,1,1] f64:[0.5,7,1e9] f64:[0.9,0.01,2e-9]", |[_, b, x]| {
            [-(b * (-x).ln_1p()).exp_m1()]
        }),
        elementwise("betainc", "[3,40] [1,1] [0.2,0.5]", |[a, _, x]| [x.powf(a)]),
        elementwise("betainc", "[0.5,0.5] [0.5,0.5] [0.01,0.8]", |[_, _, x]| {
            [x.sqrt().asin() * 2.0 / PI]
        }),
        case("betainc", "[9e3,1e6,1e30] [9e3,1e6,1e30] [0.5,0.5,0.5]", "[0.5,0.5,0.5]").near(),
        case("betainc", "[2,2,NaN] [3,3,3] [0,1,0]", "[0,1,NaN]"),
    ]
}

#[test]
fn a_high_derivative_is_right_where_its_factorial_overflows() {
    let of = |n: u32| {
        let z = call("polygamma", &[&format!("i32:{n}"), "f64:40"], &Args::new());
        z.unwrap()[0].view().item::<f64>().unwrap()
    };
    let sum = |n: u32| (40..400).map(|k| (40.0 / f64::from(k)).powi(n as i32 + 1)).sum::<f64>();
    for n in 169..173 {
        let ratio = -f64::from(n + 1) / 40.0 * sum(n + 1) / sum(n);
        assert!((of(n + 1) / of(n) / ratio - 1.0).abs() < 1e-11, "{n}");
    }
}

#[test]
fn a_value_outside_the_domain_is_named() {
    let none = &Args::new();
    refuse("polygamma", &["[1,1.5]", "[1,1]"], none, "n[1] is 1.5, which is not a whole number");
    refuse("polygamma", &["[1]", "[0]"], none, "x[0] is 0");
    refuse("zeta", &["[1]", "[1]"], none, "which is not above 1");
    refuse("betainc", &["[1]", "[-1]", "[0.5]"], none, "b[0] is -1");
    refuse("betainc", &["[1]", "[1]", "[1.5]"], none, "which is not from 0 to 1");
}

//! Operands that no one type can hold, taken by their values.

use nd4rs_array::{DType, Element, InOut, Scalar, View, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Fold, reduce_values, zip_values};

use crate::keys::is_signed;
use crate::{Result, broadcast};

/// Whether the integer or bool `dtype` is sure to hold the integers in `values`.
pub(crate) fn holds(dtype: DType, values: &View) -> bool {
    let theirs = values.dtype();
    let is_wider = dtype.size() > theirs.size() && (is_signed(dtype) || !is_signed(theirs));
    let fits = |value: Scalar| match_dtype!(dtype, T => value.fit::<T>().is_some());
    theirs == dtype
        || theirs == DType::Bool
        || is_wider
        || (values.len() == 1 && values.scalars().all(fits))
}

/// A type that holds both the integers of `dtype` and `values`, if there is one.
pub fn common_type(dtype: DType, values: &View) -> Option<DType> {
    match holds(dtype, values) {
        true => Some(dtype),
        false => (dtype != DType::U64 && values.dtype() != DType::U64).then_some(DType::I64),
    }
}

/// The integer of `dtype` that was cast to `bits`.
#[inline]
pub(crate) fn widen(bits: i64, dtype: DType) -> i128 {
    if dtype == DType::U64 { (bits as u64).into() } else { bits.into() }
}

/// `z = function(x, y)` for integers of any types. Only the result wraps.
pub fn zip_integers(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    function: &(dyn Fn(i128, i128) -> i128 + Sync),
) -> Result {
    let [of_x, of_y] = [x_z.input_spec().dtype(), y.dtype()];
    zip_values(launch, x_z, y, |x: i64, y: i64| function(widen(x, of_x), widen(y, of_y)) as i64)
}

/// Whether any of `operands` has an integer that `f64` might round.
pub fn exceeds_f64<const N: usize>(launch: &LaunchContext, operands: [&View; N]) -> Result<bool> {
    for values in
        operands.into_iter().filter(|values| matches!(values.dtype(), DType::I64 | DType::U64))
    {
        let mut has_large = [false];
        let is_large = |magnitude: u64| magnitude >> f64::MANTISSA_DIGITS != 0;
        let found = &mut ViewMut::from_slice(&mut has_large, [])?;
        match values.dtype() {
            DType::I64 => reduce_values(launch, Fold::Max, values, found, |value: i64| {
                is_large(value.unsigned_abs())
            })?,
            _ => reduce_values(launch, Fold::Max, values, found, is_large)?,
        }
        if found.as_slice_mut::<bool>()?[0] {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Any number, as the nearest `f64` and the rest. These are ordered as the numbers are.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Exact(pub f64, pub f64);

impl From<Scalar> for Exact {
    #[inline]
    fn from(value: Scalar) -> Exact {
        let nearest = f64::from_scalar(value);
        let rest = match value {
            Scalar::Int(whole) => i128::from(whole) - nearest as i128,
            Scalar::UInt(whole) => i128::from(whole) - nearest as i128,
            _ => 0,
        };
        Exact(nearest, (rest as i32).into())
    }
}

/// Evaluates an expression with `T` as a type that holds every value of a `DType`.
macro_rules! match_widest {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            DType::I64 => {
                type $T = i64;
                $body
            }
            DType::U64 => {
                type $T = u64;
                $body
            }
            _ => {
                type $T = f64;
                $body
            }
        }
    };
}

/// `z = function(x, y)` for operands of any types, none of which is rounded.
pub fn zip_exactly<Z: Element>(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    function: &(dyn Fn(Exact, Exact) -> Z + Sync),
) -> Result {
    match_widest!(x_z.input_spec().dtype(), X => match_widest!(y.dtype(), Y => {
        zip_values(launch, x_z, y, |x: X, y: Y| function(x.to_scalar().into(), y.to_scalar().into()))
    }))
}

/// `z = finish(x − y)`, where only the difference is rounded.
pub fn subtract(launch: &LaunchContext, x_z: InOut, y: &View, finish: fn(f64) -> f64) -> Result {
    zip_exactly(launch, x_z, y, &|x, y| finish((x.0 - y.0) + (x.1 - y.1)))
}

/// Two operands for a formula that depends on their difference alone.
#[derive(Debug)]
pub enum Difference<'a> {
    /// As they are, where the formula's type holds both.
    Operands([View<'a>; 2]),
    /// The difference itself, which stands against 0.
    Taken(Scratch),
}

impl<'a> Difference<'a> {
    /// `x` and `y` broadcast to each other.
    pub fn new(launch: &LaunchContext, x: &View<'a>, y: &View<'a>) -> Result<Self> {
        if !exceeds_f64(launch, [x, y])? {
            return Ok(Difference::Operands([x.clone(), y.clone()]));
        }
        let mut difference = launch.scratch(DType::F64, broadcast::shape(x.spec(), y.spec())?)?;
        subtract(launch, InOut::new(x, &mut difference.view_mut()), y, |difference| difference)?;
        Ok(Difference::Taken(difference))
    }

    /// What stands for `x` and `y`.
    pub fn operands(&self) -> Result<[View<'_>; 2]> {
        match self {
            Difference::Operands(operands) => Ok(operands.each_ref().map(View::view)),
            Difference::Taken(difference) => {
                let zeros = View::from_slice(&[0_f64], [])?.broadcast(difference.view().shape())?;
                Ok([difference.view(), zeros])
            }
        }
    }
}

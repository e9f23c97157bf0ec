/// Evaluates an expression with `T` standing for the Rust type of a run-time [`DType`](crate::DType).
///
/// The expression is compiled once for each type. To compile it for fewer, name `FLOATS`,
/// `INTEGERS` or `NUMERIC`, and say what the other types give. This is the counterpart of
/// libnd4j's `BUILD_SINGLE_SELECTOR`.
///
/// ```
/// use nd4rs_dispatch::{DType, match_dtype};
///
/// let epsilon = |dtype: DType| {
///     match_dtype!(dtype, T in FLOATS => Some(f64::from(T::EPSILON)), _ => None)
/// };
/// assert_eq!(epsilon(DType::F16), Some(1.0 / 1024.0));
/// assert_eq!(epsilon(DType::I32), None);
/// assert_eq!(match_dtype!(DType::I16, T => size_of::<T>()), 2);
/// ```
#[macro_export]
macro_rules! match_dtype {
    (@arms $dtype:expr, $T:ident, $body:expr, $otherwise:expr, $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $type;
                $body
            })*
            #[allow(unreachable_patterns)]
            _ => $otherwise,
        }
    };
    ($dtype:expr, $T:ident in FLOATS => $body:expr, _ => $otherwise:expr $(,)?) => {
        $crate::match_dtype!(@arms $dtype, $T, $body, $otherwise,
            F16 $crate::f16, BF16 $crate::bf16, F32 f32, F64 f64)
    };
    ($dtype:expr, $T:ident in INTEGERS => $body:expr, _ => $otherwise:expr $(,)?) => {
        $crate::match_dtype!(@arms $dtype, $T, $body, $otherwise,
            I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
    ($dtype:expr, $T:ident in NUMERIC => $body:expr, _ => $otherwise:expr $(,)?) => {{
        let dtype = $dtype;
        $crate::match_dtype!(dtype, $T in FLOATS => $body,
            _ => $crate::match_dtype!(dtype, $T in INTEGERS => $body, _ => $otherwise))
    }};
    ($dtype:expr, $T:ident => $body:expr $(,)?) => {
        $crate::match_dtype!($dtype, $T in NUMERIC => $body, _ => {
            type $T = bool;
            $body
        })
    };
}

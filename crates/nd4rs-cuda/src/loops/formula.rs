//! From a formula to the source of a kernel.

use nd4rs_array::{DType, Element};
use nd4rs_dispatch::match_dtype;

use crate::driver::{BLOCK, Source};

/// An expression in CUDA C++ over one element of each input, and at most one parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Formula {
    name: &'static str,
    inputs: &'static [&'static str],
    /// Its name, or none.
    parameter: &'static [&'static str],
    expression: &'static str,
    value: f64,
}

/// Declares constants that are formulas: `NAME(input, input; parameter) = "expression";`.
macro_rules! formulas {
    ($($name:ident($($input:ident),+ $(; $parameter:ident)?) = $expression:literal;)*) => {$(
        pub(crate) const $name: $crate::loops::Formula = $crate::loops::Formula::new(
            stringify!($name),
            &[$(stringify!($input)),+],
            &[$(stringify!($parameter))?],
            $expression,
        );
    )*};
}

pub(crate) use formulas;

impl Formula {
    pub(crate) const fn new(
        name: &'static str,
        inputs: &'static [&'static str],
        parameter: &'static [&'static str],
        expression: &'static str,
    ) -> Formula {
        Formula { name, inputs, parameter, expression, value: 0.0 }
    }

    /// Sets the parameter. It is an argument of the kernel, so a new value compiles nothing.
    pub(crate) const fn with(self, value: f64) -> Formula {
        Formula { value, ..self }
    }

    pub(crate) fn parameter_name(&self) -> Option<&'static str> {
        self.parameter.first().copied()
    }

    /// The parameter as the CPU would cast it to `work`, in the low bytes of a word.
    pub(super) fn parameter_word(&self, work: DType) -> u64 {
        match work {
            DType::F64 => self.value.to_bits(),
            DType::F32 => (self.value as f32).to_bits().into(),
            DType::U64 => self.value.cast(),
            _ => match_dtype!(work, T => self.value.cast::<T>().cast::<i64>() as u64),
        }
    }

    /// The kernel that gives this formula, computed in `work` and rounded to `result`, to `driver`:
    /// a template in [`SHARED`] with its other arguments. Its argument must take `words` words.
    pub(super) fn instance(
        &self,
        work: DType,
        result: DType,
        driver: &str,
        with: &str,
        words: usize,
    ) -> Source {
        let name = format!("nd4rs_{}_{}", driver.to_lowercase(), self.name.to_lowercase());
        let is_half = matches!(result, DType::F16 | DType::BF16);
        let (work, parameter) = (c_type(work), self.parameter_name().unwrap_or_default());
        let (inputs, expression) = (self.inputs.join(", Work "), self.expression);
        let own = format!(
            r#"
struct Formula {{
    using Work = {work};
    static __device__ Work of(Work {parameter}, Work {inputs}) {{ return {expression}; }}
}};
__device__ inline bool result_is_half() {{ return {is_half}; }}
using Kernel = {driver}<Formula, {with}>;
static_assert(sizeof(Kernel) == {words} * 8, "the host lays out the argument in this way");
extern "C" __global__ void __launch_bounds__({BLOCK}) {name}(const Kernel kernel) {{
    kernel.run<{BLOCK}>(blockIdx.x, threadIdx.x);
}}
"#
        );
        Source { name, shared: SHARED, own }
    }
}

const SHARED: &str = concat!(
    include_str!("elements.cuh"),
    include_str!("elementary.cuh"),
    include_str!("math.cuh"),
    include_str!("walk.cuh"),
    include_str!("rows.cuh"),
    include_str!("tiles.cuh"),
    include_str!("reduce.cuh"),
    include_str!("matmul.cuh"),
);

/// `elements.cuh` gives each type the name that it has here.
pub(super) fn c_type(dtype: DType) -> &'static str {
    dtype.name()
}

//! From a formula to the source of a kernel.

use nd4rs_array::{DType, Element};
use nd4rs_dispatch::match_dtype;

use crate::driver::BLOCK;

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

    /// The kernel that gives this formula, computed in `work`, to `driver`: a template in
    /// [`Instance::SHARED`] with its other arguments. Its argument must take `words` words.
    pub(super) fn instance(&self, work: DType, driver: &str, with: &str, words: usize) -> Instance {
        let name = format!("nd4rs_{}_{}", driver.to_lowercase(), self.name.to_lowercase());
        let (work, parameter) = (c_type(work), self.parameter_name().unwrap_or_default());
        let (inputs, expression) = (self.inputs.join(", Work "), self.expression);
        let text = format!(
            r#"
struct Formula {{
    using Work = {work};
    static __device__ Work of(Work {parameter}, Work {inputs}) {{ return {expression}; }}
}};
using Kernel = {driver}<Formula, {with}>;
static_assert(sizeof(Kernel) == {words} * 8, "the host lays out the argument in this way");
extern "C" __global__ void __launch_bounds__({BLOCK}) {name}(const Kernel kernel) {{
    kernel.run<{BLOCK}>(blockIdx.x, threadIdx.x);
}}
"#
        );
        Instance { name, text }
    }
}

/// The source of a kernel, less what all kernels share.
pub(super) struct Instance {
    pub(super) name: String,
    pub(super) text: String,
}

impl Instance {
    pub(super) const SHARED: &str = concat!(
        include_str!("elements.cuh"),
        include_str!("math.cuh"),
        include_str!("walk.cuh"),
        include_str!("map.cuh"),
        include_str!("reduce.cuh"),
    );
}

/// `elements.cuh` gives each type the name that it has here.
pub(super) fn c_type(dtype: DType) -> &'static str {
    dtype.name()
}

//! The loop of a function of single values, which is how integers and truth values are computed.
//! It is left to the compiler to vectorise, at the baseline level alone.

use std::marker::PhantomData;
use std::ops::Range;

use nd4rs_array::{DType, Element};
use nd4rs_execution::LaunchContext;

use super::{Kernel, Loop, Pointers, Signature};
use crate::strided::MAX_OPERANDS;

/// The types of a function's parameters, as a tuple. It pairs with the function as a
/// [`Compact`](super::Compact) does with a formula.
pub(crate) struct Inputs<Tuple>(PhantomData<Tuple>);

impl<Tuple> Inputs<Tuple> {
    pub(crate) fn of<F>(function: F) -> (F, Self) {
        (function, Inputs(PhantomData))
    }
}

macro_rules! per_value {
    ($constructor:ident: $($input:ident $index:literal),+) => {
        impl<'a> Kernel<'a> {
            pub(crate) fn $constructor<F, Z: Element, $($input: Element),+>(
                body: &'a (F, Inputs<($($input,)+)>),
            ) -> Self
            where
                F: Fn($($input),+) -> Z + Sync,
            {
                let mut types = [Z::DTYPE; MAX_OPERANDS];
                $(types[$index] = $input::DTYPE;)+
                let operands = 1 + [$($index),+].len();
                let signature = Signature { types, outputs: 1, operands, step: 1, interleaved: 1 };
                Kernel { signature, body }
            }
        }

        impl<F, Z: Element, $($input: Element),+> Loop for (F, Inputs<($($input,)+)>)
        where
            F: Fn($($input),+) -> Z + Sync,
        {
            unsafe fn run(&self, _: &LaunchContext, _: DType, at: &Pointers, _: usize, part: Range<usize>) {
                let first = at.first;
                for at in part {
                    // SAFETY: the caller's promise. The output may be uninitialised, so it is no slice.
                    unsafe {
                        let result = self.0($(first[$index].cast::<$input>().add(at).read()),+);
                        first[0].cast::<Z>().add(at).write(result);
                    }
                }
            }
        }
    };
}

per_value!(unary: A 1);
per_value!(binary: A 1, B 2);
per_value!(ternary: A 1, B 2, C 3);

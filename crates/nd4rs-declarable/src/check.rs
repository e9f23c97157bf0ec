//! The one step that enforces a declaration, from specs and arguments alone.

use std::ops::Range;

use nd4rs_array::SpecRef;
use nd4rs_execution::LaunchContext;
use smallvec::SmallVec;

use crate::counts::Counts;
use crate::expansion::Inference;
use crate::outputs::{Gaps, Outputs, Target};
use crate::{Args, Op, Result};

pub(crate) type Specs<'a> = SmallVec<[SpecRef<'a>; 8]>;

impl Op {
    #[inline(always)]
    pub(crate) fn check<'a>(
        &'static self,
        launch: &'a LaunchContext,
        inputs: &[SpecRef],
        args: &'a Args,
        target: Target<'a>,
        gaps: &'a mut Gaps,
    ) -> Result<Counts> {
        let counts = Counts::new(self, inputs.len(), args)?;
        let mut outputs = Outputs::new(self, launch, args, target, gaps);
        self.check_inputs(inputs, counts)
            .and_then(|()| args.check_against(self))
            .and_then(|()| {
                (self.declared.infer)(&mut Inference::new(
                    self,
                    launch,
                    inputs,
                    args,
                    counts,
                    &mut outputs,
                ))
            })
            .and_then(|()| outputs.finish())
            .map_err(|error| error.within(self.name()))?;
        Ok(counts)
    }

    /// Which of `count` inputs each declared input stands for, in a call with `args`.
    #[doc(hidden)]
    pub fn input_ranges(&self, count: usize, args: &Args) -> Result<Vec<Range<usize>>> {
        let (mut counts, mut end) = (Counts::new(self, count, args)?, 0);
        let ranges = self.inputs().iter().map(|input| {
            let start = end;
            end += counts.next(input.arity);
            start..end
        });
        Ok(ranges.collect())
    }

    #[inline]
    fn check_inputs(&self, inputs: &[SpecRef], mut counts: Counts) -> Result {
        let mut inputs = inputs.iter();
        for declared in self.inputs() {
            for input in inputs.by_ref().take(counts.next(declared.arity)) {
                input.require_type(declared.name, declared.types)?;
                // A spec, or a view from ndarray, can be past the limits on rank and size.
                input.byte_size()?;
            }
        }
        Ok(())
    }
}

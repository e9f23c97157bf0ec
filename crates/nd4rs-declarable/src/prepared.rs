//! A call that is checked once and run many times, as a node of a graph is.

use nd4rs_array::{DType, Shape, Spec, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use smallvec::SmallVec;

use crate::call::Checked;
use crate::check::Specs;
use crate::counts::Counts;
use crate::outputs::{Gaps, Target};
use crate::{Args, Op, Result};

/// What [`Op::prepare`] has learnt of a call.
#[derive(Debug)]
pub struct Prepared {
    op: &'static Op,
    counts: Counts,
    gaps: Gaps,
}

impl Op {
    /// Checks a call, and gives its outputs' specs too.
    #[doc(hidden)]
    pub fn prepare(
        &'static self,
        launch: &LaunchContext,
        inputs: &[SpecRef],
        args: &Args,
    ) -> Result<(Prepared, SmallVec<[Spec; 3]>)> {
        let (mut specs, mut gaps) = (SmallVec::new(), Gaps::default());
        let counts =
            self.check(&launch.for_call(), inputs, args, Target::Collect(&mut specs), &mut gaps)?;
        Ok((Prepared { op: self, counts, gaps }, specs))
    }

    /// The types of the first `count` outputs, for inputs whose shapes are not known.
    #[doc(hidden)]
    pub fn output_types(
        &'static self,
        inputs: &[DType],
        args: &Args,
        count: usize,
    ) -> Result<Vec<DType>> {
        // Scalars pass for any input, but for one that stands in for an argument of several values.
        let mut shapes = vec![Shape::from([]); inputs.len()];
        let ranges = self.input_ranges(inputs.len(), args)?;
        for argument in self.arguments() {
            if let (Some(input), Some(width)) = (argument.or_input(), argument.width()) {
                shapes[ranges[input].clone()].fill([width].into());
            }
        }
        let specs: Specs =
            inputs.iter().zip(&shapes).map(|(&dtype, shape)| SpecRef::new(dtype, shape)).collect();
        let mut types = vec![DType::F32; count];
        let (target, gaps) = (Target::Types(&mut types), &mut Gaps::default());
        self.check(LaunchContext::global(), &specs, args, target, gaps)?;
        Ok(types)
    }
}

impl Prepared {
    /// The declared output that each of the call's outputs is, unless the call leaves some out.
    pub fn declared_outputs(&self) -> impl Iterator<Item = usize> {
        let last = self.op.outputs().len() - 1;
        let earlier = (0..last).filter(|declared| self.gaps.absent >> declared & 1 == 0);
        earlier.chain(std::iter::repeat(last))
    }

    /// `run_into` with no check, or with `in_place`, `run_in_place`.
    ///
    /// The operands must have the specs that were checked, and `launch` must be
    /// [one call's](LaunchContext::for_call). Otherwise the body may panic.
    #[inline]
    pub fn run(
        &self,
        launch: &LaunchContext,
        inputs: &[View],
        args: &Args,
        outputs: &mut [ViewMut],
        in_place: bool,
    ) -> Result {
        let checked = Checked { counts: self.counts, gaps: &self.gaps, in_place };
        self.op.launch(launch, inputs, args, outputs, checked)
    }
}

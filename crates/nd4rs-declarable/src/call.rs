//! The ways to call an op. Each starts with the same check.

use std::sync::LazyLock;

use nd4rs_array::{Array, ArrayError, Spec, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use smallvec::SmallVec;

use crate::check::Specs;
use crate::counts::Counts;
use crate::descriptor::{Arity, Output};
use crate::expansion::Launch;
use crate::outputs::{Gaps, Target, Unwanted, listing_bytes};
use crate::{Args, Error, ErrorKind, Op, Result};

/// A call that has passed its check.
pub(crate) struct Checked<'a> {
    pub(crate) counts: Counts,
    pub(crate) gaps: &'a Gaps,
    pub(crate) in_place: bool,
}

impl Op {
    /// Runs the op, and returns its outputs in new arrays.
    pub fn run(
        &'static self,
        launch: &LaunchContext,
        inputs: &[View],
        args: &Args,
    ) -> Result<Vec<Array>> {
        let (launch, mut specs) = (&*launch.for_call(), SmallVec::new());
        let mut gaps = Gaps::default();
        let counts =
            self.check_views(launch, inputs, args, Target::Collect(&mut specs), &mut gaps)?;
        let allocate = || {
            let sizes = specs.iter().map(|spec| spec.byte_size().unwrap_or(usize::MAX));
            let list =
                specs.iter().enumerate().map(|(at, spec)| listing_bytes(at, spec.spec())).sum();
            let charge = launch.charge(sizes.fold(list, usize::saturating_add))?;
            let mut outputs = Vec::with_capacity(specs.len());
            for spec in &specs {
                outputs.push(Array::zeros(spec.dtype(), spec.shape())?);
            }
            Ok::<_, ArrayError>((outputs, charge))
        };
        let (mut outputs, _charge) =
            allocate().map_err(|cause| Error::Operand { op: self.name(), cause })?;
        let mut views: SmallVec<[_; 3]> = outputs.iter_mut().map(Array::view_mut).collect();
        self.launch(
            launch,
            inputs,
            args,
            &mut views,
            Checked { counts, gaps: &gaps, in_place: false },
        )?;
        drop(views);
        Ok(outputs)
    }

    /// Runs the op into the caller's outputs, which must have exactly the types and shapes that
    /// [`output_specs`](Self::output_specs) gives. A small call allocates nothing.
    pub fn run_into(
        &'static self,
        launch: &LaunchContext,
        inputs: &[View],
        args: &Args,
        outputs: &mut [ViewMut],
    ) -> Result {
        let (launch, mut gaps) = (&*launch.for_call(), Gaps::default());
        let counts = self.check_views(launch, inputs, args, Target::Compare(outputs), &mut gaps)?;
        self.launch(launch, inputs, args, outputs, Checked { counts, gaps: &gaps, in_place: false })
    }

    /// Runs the op over its own inputs.
    ///
    /// `arrays` are all the outputs, in order. Those that are [paired](Self::in_place) with an
    /// input start out as that input, and `other_inputs` are the remaining inputs, in order.
    pub fn run_in_place(
        &'static self,
        launch: &LaunchContext,
        arrays: &mut [ViewMut],
        other_inputs: &[View],
        args: &Args,
    ) -> Result {
        let (launch, mut gaps) = (&*launch.for_call(), Gaps::default());
        let counts = self.check(
            launch,
            &self.inputs_in_place(arrays, other_inputs, args, ViewMut::spec, View::spec)?,
            args,
            Target::InPlace(arrays),
            &mut gaps,
        )?;
        if other_inputs.iter().any(View::is_packed_only) {
            let inputs =
                self.inputs_in_place(arrays, other_inputs, args, ViewMut::view, View::view)?;
            self.check_packed_only(&inputs, args)?;
        }
        self.launch(
            launch,
            other_inputs,
            args,
            arrays,
            Checked { counts, gaps: &gaps, in_place: true },
        )
    }

    /// The output as a view of [an input](Self::viewed_input), with no copy.
    ///
    /// It is `None` if the op declares no view, or if that input's strides allow none.
    pub fn view<'a>(&'static self, inputs: &[View<'a>], args: &Args) -> Result<Option<View<'a>>> {
        let (launch, mut specs) = (LaunchContext::global(), SmallVec::new());
        let counts = self.check_views(
            launch,
            inputs,
            args,
            Target::Collect(&mut specs),
            &mut Gaps::default(),
        )?;
        let (Some((_, view)), [output]) = (self.declared.view, &specs[..]) else { return Ok(None) };
        match view(Launch::new(self, launch, inputs, args, &mut [], counts, false), output.spec()) {
            Err(Error::Array(ArrayError::Layout(_))) => Ok(None),
            view => view.map(Some).map_err(|error| error.within(self.name())),
        }
    }

    /// The type and shape of each output. It finds the errors that running would, except those in
    /// values and a lack of memory.
    pub fn output_specs(&'static self, inputs: &[Spec], args: &Args) -> Result<Vec<Spec>> {
        // The caller has given no leave to start threads.
        static SERIAL: LazyLock<LaunchContext> =
            LazyLock::new(|| LaunchContext::default().with_threads(1));
        self.output_specs_on(&SERIAL, inputs, args)
    }

    /// [`output_specs`](Self::output_specs), with the threads and the memory limit of `launch`.
    #[doc(hidden)]
    pub fn output_specs_on(
        &'static self,
        launch: &LaunchContext,
        inputs: &[Spec],
        args: &Args,
    ) -> Result<Vec<Spec>> {
        let (inputs, mut specs) =
            (inputs.iter().map(Spec::spec).collect::<Specs>(), SmallVec::new());
        self.check(
            &launch.for_call(),
            &inputs,
            args,
            Target::Collect(&mut specs),
            &mut Gaps::default(),
        )?;
        Ok(specs.into_vec())
    }

    /// The check of `run_into` or `run_in_place`, for a back end whose arrays are not on the host.
    #[doc(hidden)]
    pub fn check_remote(
        &'static self,
        inputs: &[SpecRef],
        args: &Args,
        outputs: &[SpecRef],
        in_place: bool,
    ) -> Result {
        let target = Target::Remote { given: outputs, in_place };
        self.check(LaunchContext::global(), inputs, args, target, &mut Gaps::default()).map(drop)
    }

    #[inline(always)]
    fn check_views<'a>(
        &'static self,
        launch: &'a LaunchContext,
        inputs: &[View],
        args: &'a Args,
        target: Target<'a>,
        gaps: &'a mut Gaps,
    ) -> Result<Counts> {
        if inputs.iter().any(View::is_packed_only) {
            self.check_packed_only(inputs, args)?;
        }
        // Moving a `SmallVec` of specs would be a tenth of a small call.
        let specs: &[SpecRef] = match inputs {
            [x] => &[x.spec()],
            [x, y] => &[x.spec(), y.spec()],
            _ => &inputs.iter().map(View::spec).collect::<Specs>(),
        };
        self.check(launch, specs, args, target, gaps)
    }

    /// Refuses weights that are held only packed, in an input that is not declared to take them.
    #[cold]
    fn check_packed_only(&self, inputs: &[View], args: &Args) -> Result {
        for (index, range) in self.input_ranges(inputs.len(), args)?.into_iter().enumerate() {
            if !self.packed_inputs().contains(&index) && !self.shape_only_inputs().contains(&index)
            {
                let name = self.inputs()[index].name;
                let plain = inputs[range].iter().try_for_each(|input| input.require_plain(name));
                plain.map_err(|cause| Error::Operand { op: self.name(), cause })?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn launch(
        &'static self,
        context: &LaunchContext,
        inputs: &[View],
        args: &Args,
        outputs: &mut [ViewMut],
        Checked { counts, gaps, in_place }: Checked,
    ) -> Result {
        let body = |context: &LaunchContext, outputs: &mut [ViewMut]| {
            let call = Launch::new(self, context, inputs, args, outputs, counts, in_place);
            (self.declared.body)(call.without_outputs(gaps.absent))
        };
        let mut run = |context: &LaunchContext| match gaps.unwanted.is_empty() {
            true => body(context, outputs),
            false => with_unwanted(context, outputs, &gaps.unwanted, &|all| body(context, all)),
        };
        run(context).or_else(|error| {
            // Each thread takes scratch memory of its own. Not in place, a body can safely run twice.
            let may_fit_one_thread =
                error.kind() == ErrorKind::Memory && context.threads() > 1 && !in_place;
            let outcome =
                if may_fit_one_thread { run(&context.clone().with_threads(1)) } else { Err(error) };
            outcome.map_err(|error| error.within(self.name()))
        })
    }

    /// Something of each input of a call in place, in the declared order.
    #[doc(hidden)]
    pub fn inputs_in_place<'a, A, B, T>(
        &self,
        arrays: &'a [A],
        others: &'a [B],
        args: &Args,
        of_array: impl Fn(&'a A) -> T,
        of_other: impl Fn(&'a B) -> T,
    ) -> Result<SmallVec<[T; 8]>> {
        let Some(last) = self.in_place().iter().map(|pair| pair.1).max() else {
            let reason = "it declares no output that can overwrite an input".to_owned();
            return Err(Error::NotInPlace { op: self.name(), reason });
        };
        let is_omitted = |output: &&Output| args.omits(output.name);
        if let Some(output) = self.outputs()[..=last].iter().find(is_omitted) {
            let reason = format!("it needs the output {}", output.name);
            return Err(Error::NotInPlace { op: self.name(), reason });
        }
        if arrays.len() <= last {
            let expected =
                self.outputs().iter().filter(|output| output.arity != Arity::Optional).count();
            return Err(Error::OutputCount { op: self.name(), expected, found: arrays.len() });
        }
        let paired = |output: usize| match self.outputs()[output].arity {
            Arity::Variadic => &arrays[output..],
            _ => &arrays[output..=output],
        };
        let overwritten: usize = self.in_place().iter().map(|pair| paired(pair.1).len()).sum();
        let mut counts = Counts::new(self, overwritten + others.len(), args)?;
        let (mut inputs, mut others) = (SmallVec::new(), others.iter());
        for (index, input) in self.inputs().iter().enumerate() {
            let count = counts.next(input.arity);
            match self.output_over(index) {
                Some(output) => inputs.extend(paired(output).iter().map(&of_array)),
                None => inputs.extend(others.by_ref().take(count).map(&of_other)),
            }
        }
        Ok(inputs)
    }
}

/// Runs `body` on the caller's outputs, with scratch memory in the places of the unwanted ones.
#[cold]
fn with_unwanted(
    launch: &LaunchContext,
    wanted: &mut [ViewMut],
    unwanted: &[Unwanted],
    body: &dyn Fn(&mut [ViewMut]) -> Result,
) -> Result {
    let mut scratch = Vec::with_capacity(unwanted.len());
    for output in unwanted {
        scratch.push(launch.scratch(output.spec.dtype(), output.spec.shape())?);
    }
    let mut all: Vec<_> = wanted.iter_mut().map(ViewMut::view_mut).collect();
    for (earlier, (output, scratch)) in unwanted.iter().zip(&mut scratch).enumerate() {
        all.insert(output.after + earlier, scratch.view_mut());
    }
    body(&mut all)
}

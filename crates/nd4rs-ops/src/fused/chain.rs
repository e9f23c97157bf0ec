//! Element-wise ops that run one tile at a time.

use nd4rs_array::{ArrayError, DType, Shape, Spec, SpecRef, View, ViewMut};
use nd4rs_declarable::{Error, LaunchContext, Prepared, custom_op};
use nd4rs_loops::{Tile, for_each_tile};
use smallvec::SmallVec;

use super::steps::{Step, refusal};

const MAX_STEPS: usize = 16;

custom_op! {
    /// Element-wise ops, run one tile at a time, so that a large array passes through memory once.
    ///
    /// `steps` is up to 16 calls, such as `multiply(0, 1); lrelu(2, alpha=0.2); add(3, 0)`. An operand
    /// is a number that counts the inputs first, and then the earlier steps' results. The last step
    /// gives `z`, with the same bits as the ops called one by one.
    ///
    /// Each step's result must have the type of the first input, and all inputs broadcast to `z`.
    elementwise_chain {
        inputs: [xs..: FLOATS], outputs: [z: same_as(xs)], i_args: [steps: str],
        shape(launch): Chain::default().read(launch, &steps, &mut xs.iter().copied())?,
        no_gradient: "a graph is differentiated before it is fused",
    }
    |launch| {
        let mut chain = Chain::default();
        chain.read(launch, &steps, &mut xs.iter().map(View::spec))?;
        chain.run(launch, xs, z)
    }
}

/// A step that has passed its op's check.
struct Link {
    step: Step,
    call: Prepared,
    /// The buffer for a tile of its result.
    buffer: usize,
    /// The operand that its result overwrites, or until the buffers are assigned, could.
    in_place: Option<usize>,
}

/// It is filled in place, being too large to move cheaply.
#[derive(Default)]
struct Chain {
    links: SmallVec<[Link; MAX_STEPS]>,
}

impl Chain {
    /// Parses and checks the steps, and gives the shape of the result.
    fn read(
        &mut self,
        launch: &LaunchContext,
        steps: &str,
        inputs: &mut dyn Iterator<Item = SpecRef>,
    ) -> Result<Shape, Error> {
        let mut values = SmallVec::<[Spec; 2 * MAX_STEPS + 4]>::new();
        values.extend(inputs.map(|input| Spec::new(input.dtype(), input.shape())));
        let (dtype, inputs) = (values[0].dtype(), values.len());
        for text in steps.split(';') {
            if self.links.len() == MAX_STEPS {
                return Err(
                    ArrayError::Value(format!("steps has more than {MAX_STEPS} calls")).into()
                );
            }
            let result = self.push(launch, text, &values, dtype)?;
            values.push(result);
        }
        let shape = values[values.len() - 1].shape();
        for input in &values[..inputs] {
            input.spec().require_broadcasts_to("each of xs", shape)?;
        }
        Ok(shape.into())
    }

    /// Adds a step on some of those `values`, and gives its result, which must be of `dtype`.
    fn push(
        &mut self,
        launch: &LaunchContext,
        text: &str,
        values: &[Spec],
        dtype: DType,
    ) -> Result<Spec, Error> {
        let step = Step::parse(text, values.len())?;
        let operands: SmallVec<[_; 4]> =
            step.operands.iter().map(|&at| values[at].spec()).collect();
        let (call, results) = step.op.prepare(launch, &operands, &step.args)?;
        let expected = Spec::new(dtype, broadcast(operands.iter().map(|operand| operand.shape()))?);
        let is_expected = |spec: SpecRef| spec.dtype() == dtype && spec.has_shape(expected.shape());
        if !matches!(&results[..], [result] if is_expected(result.spec())) {
            return Err(refusal(text, &format!("must give {expected}")));
        }
        let in_place = step.overwritable().filter(|&at| is_expected(operands[at]));
        self.links.push(Link { step, call, buffer: 0, in_place });
        Ok(expected)
    }

    /// Gives each result but the last a buffer that no later step reads, and returns how many there are.
    fn assign_buffers(&mut self, inputs: usize) -> usize {
        let mut count = 1;
        for at in 0..self.links.len() - 1 {
            let (earlier, [link, later @ ..]) = self.links.split_at_mut(at) else { break };
            let buffer_of =
                |&operand: &usize| Some(earlier.get(operand.checked_sub(inputs)?)?.buffer);
            let set = |set: u32, buffer: usize| set | 1 << buffer;
            let own = link.step.operands.iter().filter_map(buffer_of);
            let read_later =
                later.iter().flat_map(|link| &link.step.operands).filter_map(buffer_of);
            let live = read_later.fold(0, set);
            let is_free = |&buffer: &usize| {
                live >> buffer & 1 == 0 && own.clone().filter(|&other| other == buffer).count() == 1
            };
            let reused =
                link.in_place.and_then(|at| buffer_of(&link.step.operands[at])).filter(is_free);
            link.in_place = reused.and(link.in_place);
            link.buffer = reused.unwrap_or(own.fold(live, set).trailing_ones() as usize);
            count = count.max(link.buffer + 1);
        }
        count
    }

    fn run(&mut self, launch: &LaunchContext, xs: &[View], z: &mut ViewMut) -> Result<(), Error> {
        let buffers = self.assign_buffers(xs.len());
        for_each_tile(launch, xs, z, buffers, &|tile| self.compute(launch, tile, buffers))
    }

    /// Only the last step writes the output, so a step that refuses its arguments leaves it untouched.
    fn compute(&self, launch: &LaunchContext, tile: Tile, count: usize) -> Result<(), Error> {
        let Tile { inputs, mut output, buffers } = tile;
        let mut buffers: SmallVec<[_; MAX_STEPS]> =
            buffers.chunks_mut(buffers.len() / count).collect();
        let (dtype, mut shapes) = (output.dtype(), SmallVec::<[Shape; MAX_STEPS]>::new());
        let bytes = |shape: &[usize]| shape.iter().product::<usize>() * dtype.size();
        for (at, Link { step, call, buffer, in_place }) in self.links.iter().enumerate() {
            let is_last = at + 1 == self.links.len();
            let in_place = in_place.filter(|_| !is_last);
            let target = if is_last { &mut [] } else { std::mem::take(&mut buffers[*buffer]) };
            let (mut operands, mut overwritten) = (SmallVec::<[View; 4]>::new(), None);
            for (place, &operand) in step.operands.iter().enumerate() {
                match operand.checked_sub(inputs.len()) {
                    None => operands.push(inputs[operand].view()),
                    Some(earlier) if in_place == Some(place) => overwritten = Some(earlier),
                    Some(earlier) => {
                        let (values, shape) =
                            (&buffers[self.links[earlier].buffer], &shapes[earlier]);
                        operands.push(View::from_bytes(&values[..bytes(shape)], dtype, shape)?);
                    }
                }
            }
            if is_last {
                return call.run(launch, &operands, &step.args, &mut [output.view_mut()], false);
            }
            let shape = match overwritten {
                Some(earlier) => shapes[earlier].clone(),
                None => broadcast(operands.iter().map(View::shape))?,
            };
            let result = ViewMut::from_bytes(&mut target[..bytes(&shape)], dtype, &shape)?;
            call.run(launch, &operands, &step.args, &mut [result], in_place.is_some())?;
            drop(operands);
            buffers[*buffer] = target;
            shapes.push(shape);
        }
        Ok(())
    }
}

fn broadcast<'a>(mut shapes: impl Iterator<Item = &'a [usize]>) -> Result<Shape, ArrayError> {
    let first = Shape::from(shapes.next().unwrap_or_default());
    shapes.try_fold(first, |all, shape| Shape::broadcast(&all, shape))
}

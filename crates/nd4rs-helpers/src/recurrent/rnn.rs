//! libnd4j's plain RNN, whose two directions have operands of their own and may differ in size.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{copy, fill, work_type};

use super::activation::Activation;
use super::add;
use super::call::{Call, Purpose};
use super::cells::Cell;
use super::gradients::staged;
use super::layer::{Direction, Format, Layer, require_if_given};
use super::operands::{Gradients, Operands, States};
use crate::Result;

/// `h = tanh(x·wx + h·wr + b₁ + b₂)`. An example of length 0 ends in its initial state.
#[derive(Clone, Copy, Debug)]
pub struct Rnn<T> {
    /// The layout of `x`, and of the outputs.
    pub format: Format,
    /// The sequences.
    pub x: T,
    /// The steps that each example has.
    pub lengths: Option<T>,
}

/// The operands of one direction.
#[derive(Clone, Copy, Debug)]
pub struct RnnSide<T> {
    /// `[inputs, units]`.
    pub wx: T,
    /// `[units, units]`.
    pub wr: T,
    /// The two biases, end to end.
    pub b: T,
    /// `[batch, units]`.
    pub h0: Option<T>,
}

/// What one direction needs to find its gradients, and where they go.
#[derive(Debug)]
pub struct RnnBackward<'a> {
    /// Its operands.
    pub side: RnnSide<&'a View<'a>>,
    /// The gradients of its outputs, and of its last one.
    pub upstream: States<&'a View<'a>>,
    /// Where there is no `h0`, any gradient for it is 0.
    pub gradients: RnnSide<ViewMut<'a>>,
}

const CELL: Cell = Cell::Elman { activation: Activation::Tanh, clip: None };

impl Rnn<SpecRef<'_>> {
    /// Checks one direction, whose operands have these `names`. Gives the shapes of its outputs and of
    /// its last one.
    pub fn shapes(self, side: RnnSide<SpecRef>, names: RnnSide<&str>) -> Result<(Shape, Shape)> {
        let (Rnn { format, x, lengths }, RnnSide { wx, wr, b, h0 }) = (self, side);
        let [_, batch, inputs] = format.lengths(x)?;
        require_shape!(wx.rank() == 2, "{} must be a matrix, but is {wx}", names.wx);
        let units = wx.shape()[1];
        wx.require_shape(names.wx, &[inputs, units])?;
        wr.require_shape(names.wr, &[units, units])?;
        b.require_shape(names.b, &[2 * units])?;
        require_if_given(names.h0.unwrap_or_default(), h0, &[batch, units])?;
        let sizes =
            Layer::new(CELL, format).sizes(&Operands { lengths, ..Operands::new(x, wx, wr) })?;
        Ok((sizes.h(), sizes.h_last()))
    }
}

impl<'a> Rnn<&'a View<'a>> {
    /// Runs from the first step.
    pub fn forward(
        self,
        launch: &LaunchContext,
        side: RnnSide<&View>,
        results: States<&mut ViewMut>,
    ) -> Result {
        let (layer, bias) = (self.layer(Direction::Forward), self.bias(launch, side)?);
        Call::new(launch, &layer, self.operands(side, &bias.view()), Purpose::Results)?
            .write(results)
    }

    /// Runs the first of `sides` from the first step, and the second from each example's last.
    pub fn bidirectional(
        self,
        launch: &LaunchContext,
        sides: [RnnSide<&View>; 2],
        [forward_results, reverse_results]: [States<&mut ViewMut>; 2],
    ) -> Result {
        let (layer, reversed) = (self.layer(Direction::Forward), self.layer(Direction::Reverse));
        let biases = [self.bias(launch, sides[0])?, self.bias(launch, sides[1])?];
        let biases = biases.each_ref().map(Scratch::view);
        let call = |layer, side: usize| {
            Call::new(launch, layer, self.operands(sides[side], &biases[side]), Purpose::Results)
        };
        let (forward, reverse) = (call(&layer, 0)?, call(&reversed, 1)?);
        let (forward_tape, reverse_tape) = (forward.tape(0)?, reverse.tape(0)?);
        forward.write_from(&mut [forward_tape], forward_results)?;
        reverse.write_from(&mut [reverse_tape], reverse_results)
    }

    /// The gradients of [`forward`](Self::forward), or with a `reverse` direction of
    /// [`bidirectional`](Self::bidirectional).
    pub fn backward(
        self,
        launch: &LaunchContext,
        dx: &mut ViewMut,
        forward: RnnBackward,
        reverse: Option<RnnBackward>,
    ) -> Result {
        let dtype = work_type([dx.dtype()]);
        let (mut inputs, mut outputs) = ([None; 2], [const { None }; 9]);
        for (at, pass) in [Some(forward), reverse].into_iter().flatten().enumerate() {
            let RnnSide { wx, wr, b, h0 } = pass.gradients;
            inputs[at] = Some((pass.side, pass.upstream));
            outputs[1 + 4 * at..][..4].swap_with_slice(&mut [Some(wx), Some(wr), Some(b), h0]);
        }
        outputs[0] = Some(dx.view_mut());
        staged(launch, dtype, outputs, &mut |[dx, mut parts @ ..]| {
            let (mut dx, mut term) =
                (dx.expect("it is wanted"), launch.scratch(dtype, self.x.shape())?);
            fill(launch, &mut dx, 0)?;
            let passes = inputs.into_iter().flatten().zip(parts.as_chunks_mut().0);
            for (((side, upstream), own), direction) in
                passes.zip([Direction::Forward, Direction::Reverse])
            {
                self.one_direction_back(launch, direction, side, upstream, term.view_mut(), own)?;
                add(launch, InOut::in_place(&mut dx), &term.view())?;
            }
            Ok(())
        })
    }

    fn one_direction_back(
        self,
        launch: &LaunchContext,
        direction: Direction,
        side: RnnSide<&View>,
        upstream: States<&View>,
        mut dx: ViewMut,
        outputs: &mut [Option<ViewMut>; 4],
    ) -> Result {
        let [mut dwx, mut dwr, db, mut dh0] =
            outputs.each_mut().map(|output| output.as_mut().map(ViewMut::view_mut));
        if let Some(mut unused) = dh0.take_if(|_| side.h0.is_none()) {
            fill(launch, &mut unused, 0)?;
        }
        let (mut first, mut second) = db.expect("it is wanted").split_at(0, side.b.len() / 2)?;
        let (mut dx, bias) = (dx.view_mut(), self.bias(launch, side)?);
        let (x, b) = (Some(&mut dx), Some(&mut first));
        let gradients = Gradients {
            x,
            wx: dwx.as_mut(),
            wr: dwr.as_mut(),
            b,
            h0: dh0.as_mut(),
            ..Gradients::default()
        };
        self.layer(direction).backward(
            launch,
            self.operands(side, &bias.view()),
            upstream,
            gradients,
        )?;
        copy(launch, &first.view(), &mut second)
    }

    fn layer(self, direction: Direction) -> Layer {
        Layer { direction, keeps_initial: true, ..Layer::new(CELL, self.format) }
    }

    /// The sum of the two biases.
    fn bias(
        self,
        launch: &LaunchContext,
        RnnSide { wx, wr, b, .. }: RnnSide<&View>,
    ) -> Result<Scratch> {
        let (units, dtype) = (b.len() / 2, work_type([self.x, wx, wr, b].map(View::dtype)));
        let mut sum = launch.scratch(dtype, [units])?;
        add(
            launch,
            InOut::new(&b.slice(0, 0..units)?, &mut sum.view_mut()),
            &b.slice(0, units..b.len())?,
        )?;
        Ok(sum)
    }

    fn operands<'b>(self, side: RnnSide<&'b View<'b>>, bias: &'b View) -> Operands<&'b View<'b>>
    where
        'a: 'b,
    {
        let required = Operands::new(self.x, side.wx, side.wr);
        Operands { b: Some(bias), lengths: self.lengths, h0: side.h0, ..required }
    }
}

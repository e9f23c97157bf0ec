//! The simple recurrent unit, whose steps have no product.

mod call;

use call::{SruCall, multiply};
use nd4rs_array::{Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, work_type};

use super::cells::sru;
use super::gradients::staged;
use super::layer::{Format, require_if_given};
use super::record::{C, H};
use crate::Result;
use crate::views::with_axis;

/// `c = f·c + (1 − f)·z` and `h = r·tanh(c) + (1 − r)·x`, where `z`, `f` and `r` come from `x·w`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sru {
    /// One step. `w` is `[features, 3·features]`.
    Cell,
    /// `x` is `[batch, features, time]`, and `w` is `[3·features, features]`.
    Layer,
    /// `x` is `[time, batch, features]`, and the second half of the features runs from the last step.
    /// `w` is `[features, 3·features]`, with the three columns of a feature together. The mask also
    /// multiplies `tanh(c)`.
    Bidirectional,
}

/// The inputs of an [`Sru`].
#[derive(Clone, Copy, Debug)]
pub struct SruOperands<T> {
    /// The sequences.
    pub x: T,
    /// The weights of `z`, `f` and `r`.
    pub w: T,
    /// The biases of `f` and then of `r`, as a vector or a row.
    pub b: T,
    /// `[batch, features]`.
    pub c0: T,
    /// Multiplies `x` in every step. It is shaped like `c0`.
    pub mask: Option<T>,
}

/// What the gradient of an [`Sru`] takes beside its inputs.
#[derive(Clone, Copy, Debug)]
pub struct SruUpstream<T> {
    /// The cell states that the forward pass gave.
    pub c: T,
    /// The gradient of all cell states, or of the last alone.
    pub g_c: T,
    /// The gradient of the outputs.
    pub g: T,
}

/// The gradients of an [`Sru`].
#[derive(Debug)]
#[allow(missing_docs, reason = "they are named after the operands")]
pub struct SruGradients<T> {
    pub x: T,
    pub w: T,
    pub b: T,
    pub c0: T,
}

impl Sru {
    /// Checks the operands. Both results are shaped like `x`.
    pub fn check(self, SruOperands { x, w, b, c0, mask }: SruOperands<SpecRef>) -> Result {
        require_shape!(
            self != Sru::Cell || x.rank() == 2,
            "x must be [batch, features], but is {x}"
        );
        let [_, batch, features] = self.format().lengths(x)?;
        require_shape!(
            features.is_multiple_of(self.directions()),
            "x must have as many features for one direction as for the other, but is {x}"
        );
        let columns = features.saturating_mul(3);
        w.require_shape(
            "w",
            &if self == Sru::Layer { [columns, features] } else { [features, columns] },
        )?;
        if !b.has_shape(&[1, 2 * features]) {
            b.require_shape("b", &[2 * features])?;
        }
        c0.require_shape("c0", &[batch, features])?;
        require_if_given("mask", mask, &[batch, features])
    }

    /// Checks a gradient's operands, and gives the shapes of the gradients of `w` and `b`.
    ///
    /// If `g_c` is the last state's alone, those are libnd4j's: that of `w` is not summed over the
    /// first axis of `x`.
    pub fn gradient_shapes(
        self,
        operands @ SruOperands { x, w, b, c0, .. }: SruOperands<SpecRef>,
        SruUpstream { c, g_c, g }: SruUpstream<SpecRef>,
    ) -> Result<(Shape, Shape)> {
        self.check(operands)?;
        c.require_shape("c", x.shape())?;
        g.require_shape("g", x.shape())?;
        if g_c.rank() == x.rank() {
            g_c.require_shape("g_c", x.shape())?;
            return Ok((w.shape().into(), b.shape().into()));
        }
        g_c.require_shape("g_c", c0.shape())?;
        let row = [1, b.len()];
        Ok((with_axis(w.shape(), 0, x.shape()[0]), row[usize::from(self != Sru::Layer)..].into()))
    }

    /// Writes the outputs and the cell states. The operands have passed [`check`](Self::check).
    pub fn forward(
        self,
        launch: &LaunchContext,
        operands: SruOperands<&View>,
        h: &mut ViewMut,
        c: &mut ViewMut,
    ) -> Result {
        let (call, mut tapes) = (SruCall::new(launch, self, operands, None)?, [None, None]);
        for (side, tape) in tapes.iter_mut().enumerate().take(self.directions()) {
            tape.insert(call.tape(side)?).forward(&sru::forward)?;
        }
        for (side, tape) in tapes.iter().flatten().enumerate() {
            copy(launch, &tape.steps(H)?, &mut call.steps_of(h.view_mut(), side)?)?;
            copy(launch, &tape.steps(C)?, &mut call.steps_of(c.view_mut(), side)?)?;
        }
        Ok(())
    }

    /// Writes the gradients, in the shapes that [`gradient_shapes`](Self::gradient_shapes) gives.
    pub fn backward(
        self,
        launch: &LaunchContext,
        operands: SruOperands<&View>,
        upstream: SruUpstream<&View>,
        SruGradients { x, w, b, c0 }: SruGradients<&mut ViewMut>,
    ) -> Result {
        let dtype = work_type([upstream.c, upstream.g_c, upstream.g].map(View::dtype));
        let call = SruCall::new(launch, self, operands, Some(dtype))?;
        let outputs =
            [self.format().time_major(x.view_mut())?, w.view_mut(), b.view_mut(), c0.view_mut()];
        staged(launch, call.dtype, outputs.map(Some), &mut |stages| {
            let [x, w, b, c0] = stages.map(|stage| stage.expect("each is wanted"));
            let mut gradients = SruGradients { x, w, b, c0 };
            fill(launch, &mut gradients.x, 0.0_f32)?;
            for side in 0..self.directions() {
                call.one_direction_back(side, upstream, &mut gradients)?;
            }
            operands.mask.map_or(Ok(()), |mask| multiply(launch, &mut gradients.x, mask))
        })
    }

    fn format(self) -> Format {
        match self {
            Sru::Cell => Format::Step,
            Sru::Layer => Format::TimeLast,
            Sru::Bidirectional => Format::TimeMajor,
        }
    }

    fn directions(self) -> usize {
        1 + usize::from(self == Sru::Bidirectional)
    }
}

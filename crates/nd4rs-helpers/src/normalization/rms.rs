//! Division by the root mean square.

use nd4rs_array::{ArrayError, InOut, Shape, SpecRef, View, ViewMut, resolve_axis};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Lanes, Operand, Passes, Program, formula, formula_type, reduce};

use super::standardization::inverse_deviation;
use super::{require_epsilon, require_float_result};
use crate::Result;
use crate::elementwise::require_gradient;
use crate::norms::{square, unit_for};

/// `x / √(mean(x²) + epsilon)·gain`, where the gain broadcasts to `x`.
#[derive(Clone, Copy, Debug)]
pub struct RmsNorm {
    /// The first of the axes along which the mean is taken.
    pub axis: i64,
    /// The last of them.
    pub last_axis: i64,
    /// What is added to the mean.
    pub epsilon: f64,
}

impl RmsNorm {
    /// Checks the operands, and gives the shape of one value for each lane.
    pub fn per_lane(self, x: SpecRef, gain: Option<SpecRef>) -> Result<Shape> {
        let RmsNorm { axis, last_axis, epsilon } = self;
        require_epsilon(epsilon)?;
        let axes = resolve_axis(axis, x.rank())?..=resolve_axis(last_axis, x.rank())?;
        if axes.is_empty() {
            return Err(ArrayError::Value(format!(
                "axis must not come after last_axis, but they are {axis} and {last_axis} (x is {x})"
            )));
        }
        gain.map_or(Ok(()), |gain| gain.require_broadcasts_to("gain", x.shape()))?;
        let mut shape = Shape::from(x.shape());
        shape[axes].fill(1);
        Ok(shape)
    }

    /// Writes the normalised `x`.
    pub fn forward(self, launch: &LaunchContext, x_z: InOut, gain: Option<&View>) -> Result {
        require_float_result(&x_z)?;
        let per_lane = self.per_lane(x_z.input_spec(), gain.map(View::spec))?;
        let one = View::from_slice(&[1_f32], [])?;
        let mut lanes = Lanes::new(launch, x_z.input_spec().shape(), &per_lane)?;
        let program = Normalize { count: lanes.lane_len() as f64, epsilon: self.epsilon };
        let ((x, z), gain) = (lanes.in_out(x_z)?, lanes.input(gain.unwrap_or(&one))?);
        lanes.run_fused([x, gain, z], program);
        Ok(())
    }

    /// Writes the gradient for `x`, and if it is wanted that for the gain.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        x: &View,
        gain: Option<&View>,
        g: &View,
        dx: &mut ViewMut,
        dgain: Option<&mut ViewMut>,
    ) -> Result {
        let per_lane = self.per_lane(x.spec(), gain.map(View::spec))?;
        let one = View::from_slice(&[1_f32], [])?;
        let gain = gain.unwrap_or(&one);
        let dtype = formula_type([x.dtype(), gain.dtype(), g.dtype(), dx.dtype()]);
        let g_dx = InOut::new(g, dx);
        require_gradient(&g_dx, x.shape())?;
        let mut kept = [launch.scratch(dtype, &per_lane)?, launch.scratch(dtype, &per_lane)?];
        let [mut scales, mut units] = kept.each_mut().map(|kept| kept.view_mut());

        let mut lanes = Lanes::new(launch, x.shape(), &per_lane)?;
        let (count, epsilon) = (lanes.lane_len() as f64, self.epsilon);
        let (inputs, (upstream, dx)) = ([lanes.input(x)?, lanes.input(gain)?], lanes.in_out(g_dx)?);
        let kept = [lanes.output(&mut scales)?, lanes.output(&mut units)?];
        lanes.run(|group| {
            let ([x, gain], g) = (inputs, upstream);
            let Magnitude { x, scale, unit } = Magnitude::unless_deferred(group, x, count, epsilon)
                .expect("a group defers nothing");
            let unit =
                unit.unwrap_or_else(|| group.derive([scale], formula!(|_scale| V::from(1.0))));
            group.copy(kept[0], scale);
            group.copy(kept[1], unit);
            // With h = g·gain and y = x·scale, the gradient is scale·(h − y·mean(hy)).
            let moment = group.sum([x, g, gain], formula!(|x, g, gain| x * (g * gain)));
            let slope = group.derive(
                [moment, scale],
                formula!([count], |moment, scale| moment * scale * scale / count),
            );
            let scale = group.derive([scale, unit], formula!(|scale, unit| scale * unit));
            let share = formula!(|x, g, gain, scale, slope| (g * gain - x * slope) * scale);
            group.map(dx, [x, g, gain, scale, slope], share);
        });

        let term = formula!(|x, g, scale, unit| x * unit * scale * g);
        dgain.map_or(Ok(()), |dgain| {
            reduce(launch, Fold::Sum, [x, g, &scales.view(), &units.view()], dgain, term)
        })
    }
}

/// The values of each lane, and one over their root mean square, both in the lane's `unit`.
struct Magnitude {
    x: Operand,
    scale: Operand,
    /// There is one only if the squares of some lane have left the range of the type.
    unit: Option<Operand>,
}

impl Magnitude {
    /// With `None`, the program must return.
    #[inline(always)]
    fn unless_deferred(
        lanes: &mut impl Passes,
        mut x: Operand,
        count: f64,
        epsilon: f64,
    ) -> Option<Self> {
        let (square, share) = (formula!(|x| square(x)), count.recip());
        let (mut squares, mut unit) = (lanes.sum([x], square), None);
        let excess = formula!([share, epsilon], |squares| unit_for(
            squares,
            squares.mul_add(share, epsilon)
        ) - 1.0);
        if lanes.finds([squares], excess) {
            if lanes.defers() {
                return None;
            }
            let better = formula!([share, epsilon], |squares| unit_for(
                squares,
                squares.mul_add(share, epsilon)
            ));
            x = x.scaled(*unit.insert(lanes.derive([squares], better)));
            squares = lanes.sum([x], square);
        }
        Some(Magnitude { x, scale: inverse_deviation(lanes, squares, unit, count, epsilon), unit })
    }
}

#[derive(Clone, Copy)]
struct Normalize {
    count: f64,
    epsilon: f64,
}

impl Program<3> for Normalize {
    #[inline(always)]
    fn run(self, lanes: &mut impl Passes, [x, gain, z]: [Operand; 3]) {
        if let Some(Magnitude { x, scale, .. }) =
            Magnitude::unless_deferred(lanes, x, self.count, self.epsilon)
        {
            lanes.map(z, [x, scale, gain], formula!(|x, scale, gain| x * scale * gain));
        }
    }
}

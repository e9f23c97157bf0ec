//! Standardisation of each group of channels, in each item of a batch.

use nd4rs_array::{ArrayError, InOut, MAX_RANK, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Lanes;

use super::parameters::Affine;
use super::standardization::Standardization;
use super::{or_constant, require_epsilon};
use crate::Result;

/// Group normalisation, with a gain and a bias for each channel.
#[derive(Clone, Copy, Debug)]
pub struct GroupNorm {
    /// Without them, each channel is a group, which is instance normalisation.
    pub groups: Option<usize>,
    /// Whether the channels follow the batch, and are not the last axis.
    pub channels_first: bool,
    /// What is added to the variance.
    pub epsilon: f64,
}

/// The operands as `[batch, .., groups, channels of a group]`, or where each group is a bundle of
/// lanes as `[batch, .., channels]`.
struct Arrangement {
    /// The order of axes that puts the channels last.
    order: Shape,
    shape: Shape,
    /// That of the gain and the bias.
    parameters: Shape,
    is_bundled: bool,
    standardization: Standardization,
}

impl GroupNorm {
    /// Checks the operands against each other.
    pub fn check(self, x: SpecRef, Affine { gamma, beta }: Affine<Option<SpecRef>>) -> Result {
        require_epsilon(self.epsilon)?;
        require_shape!(
            (2..MAX_RANK).contains(&x.rank()),
            "x must have a batch, channels and up to {} other axes, but is {x}",
            MAX_RANK - 3
        );
        let channels = x.shape()[self.channel_axis(x)];
        if let Some(groups) = self.groups.filter(|&groups| channels.checked_rem(groups) != Some(0))
        {
            return Err(ArrayError::Value(format!(
                "groups must divide the {channels} channels of x, but is {groups} (x is {x})"
            )));
        }
        gamma.map_or(Ok(()), |gain| gain.require_shape("gain", &[channels]))?;
        beta.map_or(Ok(()), |bias| bias.require_shape("bias", &[channels]))
    }

    /// Writes the normalised `x`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        x_z: InOut,
        Affine { gamma, beta }: Affine<Option<&View>>,
    ) -> Result {
        self.check(
            x_z.input_spec(),
            Affine { gamma: gamma.map(View::spec), beta: beta.map(View::spec) },
        )?;
        let arrangement = self.arrange(&x_z.input());
        let (x, z) = x_z.into_views();
        let (x, mut z) = (x.map(|x| arrangement.of(&x)).transpose()?, arrangement.of_mut(z)?);
        let affine = Affine {
            gamma: &or_constant(gamma, &arrangement.parameters, &[1.0])?,
            beta: &or_constant(beta, &arrangement.parameters, &[0.0])?,
        };
        let x_z = match &x {
            Some(x) => InOut::new(x, &mut z),
            None => InOut::in_place(&mut z),
        };
        match arrangement.is_bundled {
            true => arrangement.standardization.forward_by_channel(launch, x_z, affine),
            false => arrangement.standardization.forward(launch, x_z, affine),
        }
    }

    /// Writes `dx`, and those gradients that are wanted for the gain and the bias.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        x: &View,
        gain: Option<&View>,
        g: &View,
        dx: &mut ViewMut,
        Affine { gamma, beta }: Affine<Option<&mut ViewMut>>,
    ) -> Result {
        self.check(x.spec(), Affine { gamma: gain.map(View::spec), beta: None })?;
        g.spec().require_shape("g", x.shape())?;
        dx.spec().require_shape("dx", x.shape())?;
        let arrangement = self.arrange(x);
        let (x, g, mut dx) =
            (arrangement.of(x)?, arrangement.of(g)?, arrangement.of_mut(dx.view_mut())?);
        let shape = &arrangement.parameters;
        let daffine = Affine {
            gamma: gamma.map(|dgain| dgain.view_mut().reshape(shape)).transpose()?,
            beta: beta.map(|dbias| dbias.view_mut().reshape(shape)).transpose()?,
        };
        let gain = or_constant(gain, shape, &[1.0])?;
        arrangement.standardization.gradients(launch, &x, &gain, &g, &mut dx, daffine)
    }

    fn channel_axis(self, x: SpecRef) -> usize {
        if self.channels_first { 1 } else { x.rank() - 1 }
    }

    fn arrange(self, x: &View) -> Arrangement {
        let (rank, channel_axis) = (x.rank(), self.channel_axis(x.spec()));
        let channels = x.shape()[channel_axis];
        let groups = self.groups.unwrap_or(channels).clamp(1, channels.max(1));
        let size = channels / groups;
        // One value for each channel would not repay a lane.
        let is_bundled =
            x.len() > x.shape()[0].saturating_mul(channels) && size <= Lanes::LONGEST_BUNDLE;
        let (parameters, lanes, bundle): (&[usize], &[usize], _) = match is_bundled {
            true => (&[channels], &[channels], size),
            false => (&[groups, size], &[groups, 1], 1),
        };
        let others = || (0..rank).filter(|&axis| axis != channel_axis);
        let lengths = || others().map(|axis| x.shape()[axis]);
        let per_item = lengths().take(1).chain(std::iter::repeat_n(1, rank - 2));
        let per_lane = per_item.chain(lanes.iter().copied()).collect();
        Arrangement {
            order: others().chain([channel_axis]).collect(),
            shape: lengths().chain(parameters.iter().copied()).collect(),
            parameters: parameters.into(),
            is_bundled,
            standardization: Standardization { per_lane, bundle, epsilon: self.epsilon },
        }
    }
}

impl Arrangement {
    fn of<'a>(&self, array: &View<'a>) -> Result<View<'a>> {
        array.permute(&self.order)?.reshape(&self.shape)
    }

    fn of_mut<'a>(&self, array: ViewMut<'a>) -> Result<ViewMut<'a>> {
        array.permute(&self.order)?.reshape(&self.shape)
    }
}

//! Rotary position embedding, which turns pairs of features by the angles of their token.

use std::ops::{Add, Mul, Sub};

use nd4rs_array::{DType, Element, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Tasks, copy, take_rows, work_type};

use crate::Result;
use crate::indices::Indices;
use crate::reshaped::{Reshaped, ReshapedMut};

/// The cosines and sines of each token's angles, or of each position's.
#[derive(Clone, Copy, Debug)]
pub struct Angles<T> {
    /// The cosines.
    pub cos: T,
    /// The sines.
    pub sin: T,
    /// The row of those tables for each token.
    pub position_ids: Option<T>,
}

/// Over `[batch, heads, sequence, features]` or `[batch, sequence, heads·features]`.
#[derive(Clone, Copy, Debug)]
pub struct Rotary {
    /// Whether neighbours make a pair, and not the same place in each half.
    pub interleaved: bool,
    /// The first features of each head that are turned, or 0 for all.
    pub rotary_embedding_dim: usize,
    /// It may be 0 where the heads have an axis.
    pub num_heads: usize,
}

/// The sizes of a call that has passed its checks.
#[derive(Clone, Copy)]
struct Sizes {
    /// The batch and the sequence.
    tokens: [usize; 2],
    heads: usize,
    /// Those of a head.
    features: usize,
    pairs: usize,
    has_heads_first: bool,
}

impl Rotary {
    /// Checks the operands against each other. Errors call the first `name`.
    pub fn check(self, name: &str, x: SpecRef, angles: Angles<SpecRef>) -> Result {
        self.sizes(name, x, angles).map(drop)
    }

    /// Writes `x`, turned.
    pub fn forward(self, launch: &LaunchContext, x_z: InOut, angles: Angles<&View>) -> Result {
        self.turn(launch, x_z, angles, false)
    }

    /// Writes the gradient for `x`, which is `g` turned back.
    pub fn gradient(self, launch: &LaunchContext, g_dx: InOut, angles: Angles<&View>) -> Result {
        self.turn(launch, g_dx, angles, true)
    }

    fn turn(
        self,
        launch: &LaunchContext,
        x_z: InOut,
        angles: Angles<&View>,
        is_back: bool,
    ) -> Result {
        let Angles { cos, sin, position_ids } = angles;
        let specs =
            Angles { cos: cos.spec(), sin: sin.spec(), position_ids: position_ids.map(View::spec) };
        let sizes = self.sizes("x", x_z.input_spec(), specs)?;
        x_z.output_spec().require_shape("the output", x_z.input_spec().shape())?;
        if x_z.input_spec().is_empty() {
            return Ok(());
        }
        let dtype = work_type([
            x_z.input_spec().dtype(),
            x_z.output_spec().dtype(),
            cos.dtype(),
            sin.dtype(),
        ]);
        let [cos, sin] = sizes.of_each_token(launch, angles, dtype)?;

        // The rotation reads a contiguous `x`. Any other is copied to the results, and turned there.
        let (x, mut z) = x_z.into_views();
        let mut results = ReshapedMut::contiguous(launch, &mut z, dtype)?;
        let is_ready = |x: &View| x.dtype() == dtype && x.layout().is_contiguous();
        match (&x, &mut results) {
            (Some(x), results) if !is_ready(x) => copy(launch, x, &mut results.view_mut())?,
            (None, ReshapedMut::Copy(wide, x)) => copy(launch, &x.view(), &mut wide.view_mut())?,
            _ => {}
        }
        let x = x.filter(is_ready);
        let rotation = Rotation {
            sizes,
            interleaved: self.interleaved,
            is_back,
            cos: cos.view(),
            sin: sin.view(),
        };
        match dtype {
            DType::F64 => rotation.run::<f64>(launch, x, results.view_mut())?,
            _ => rotation.run::<f32>(launch, x, results.view_mut())?,
        }
        results.finish(launch)
    }

    fn sizes(
        self,
        name: &str,
        x: SpecRef,
        Angles { cos, sin, position_ids }: Angles<SpecRef>,
    ) -> Result<Sizes> {
        let Rotary { rotary_embedding_dim, num_heads, .. } = self;
        require_shape!(
            (3..=4).contains(&x.rank()),
            "{name} must be [batch, heads, sequence, features] or [batch, sequence, heads·features], but is {x}"
        );
        let (shape, has_heads_first) = (x.shape(), x.rank() == 4);
        let (tokens, last) = ([shape[0], shape[x.rank() - 2]], shape[x.rank() - 1]);
        let (heads, features) = if has_heads_first {
            require_shape!(
                [0, shape[1]].contains(&num_heads),
                "num_heads is {num_heads}, but {name} is {x}"
            );
            (shape[1], last)
        } else {
            require_shape!(
                last.checked_rem(num_heads) == Some(0),
                "num_heads must divide the last axis of {name}, but is {num_heads} ({name} is {x})"
            );
            (num_heads, last / num_heads)
        };
        let turned = if rotary_embedding_dim == 0 { features } else { rotary_embedding_dim };
        require_shape!(
            turned.is_multiple_of(2) && turned <= features,
            "{turned} of a head's {features} features cannot be turned in pairs \
             (rotary_embedding_dim is {rotary_embedding_dim}, {name} is {x})"
        );
        let pairs = turned / 2;
        require_shape!(
            cos.shape().last() == Some(&pairs),
            "cos must have a value for each of {pairs} pairs in its last axis, but is {cos}"
        );
        sin.require_shape("sin", cos.shape())?;
        if let Some(position_ids) = position_ids {
            require_shape!(
                cos.rank() == 2,
                "with position_ids, cos must be [positions, pairs], but is {cos}"
            );
            position_ids.require_broadcasts_to("position_ids", &tokens)?;
        } else {
            cos.require_broadcasts_to("cos", &[tokens[0], tokens[1], pairs])?;
        }
        Ok(Sizes { tokens, heads, features, pairs, has_heads_first })
    }
}

impl Sizes {
    /// The cosines and the sines as contiguous `[batch, sequence, pairs]`.
    fn of_each_token<'a>(
        self,
        launch: &LaunchContext,
        Angles { cos, sin, position_ids }: Angles<&View<'a>>,
        dtype: DType,
    ) -> Result<[Reshaped<'a>; 2]> {
        let shape = [self.tokens[0], self.tokens[1], self.pairs];
        let Some(position_ids) = position_ids else {
            let spread =
                |angles: &View<'a>| Reshaped::contiguous(launch, &angles.broadcast(shape)?, dtype);
            return Ok([spread(cos)?, spread(sin)?]);
        };
        let rows = Indices::new(launch, "position_ids", &position_ids.broadcast(self.tokens)?)?;
        let rows = rows.below(cos.shape()[0], format_args!("cos, which is {}", cos.spec()))?;
        let look_up = |table: &View| {
            let mut found = launch.scratch(table.dtype(), shape)?;
            take_rows(launch, table, 1, rows, &mut found.view_mut())?;
            if table.dtype() == dtype {
                return Ok(Reshaped::Copy(found));
            }
            let mut wide = launch.scratch(dtype, shape)?;
            copy(launch, &found.view(), &mut wide.view_mut()).map(|()| Reshaped::Copy(wide))
        };
        Ok([look_up(cos)?, look_up(sin)?])
    }
}

struct Rotation<'a> {
    sizes: Sizes,
    interleaved: bool,
    is_back: bool,
    cos: View<'a>,
    sin: View<'a>,
}

trait Real: Element + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + From<f32> {}
impl Real for f32 {}
impl Real for f64 {}

impl Rotation<'_> {
    /// Turns `x`, or without it `z` itself. A task is a head or a token, whichever is contiguous.
    fn run<T: Real>(&self, launch: &LaunchContext, x: Option<View>, z: ViewMut) -> Result {
        let Sizes { tokens: [_, sequence], heads, features, pairs, has_heads_first } = self.sizes;
        let (cos, sin) = (self.cos.as_slice::<T>()?, self.sin.as_slice::<T>()?);
        let (x, z) = (x.map(|x| x.as_slice::<T>()).transpose()?, z.into_slice::<T>()?);
        let len = features * if has_heads_first { sequence } else { heads };
        Tasks::new(launch, z.len() / len, len).for_each(z, |task, z| {
            let (token, step) =
                if has_heads_first { (task / heads * sequence, 1) } else { (task, 0) };
            for (row, z) in z.chunks_exact_mut(features).enumerate() {
                let x = x.map(|x| &x[task * len + row * features..][..features]);
                let at = (token + row * step) * pairs;
                self.turn(x, z, &cos[at..][..pairs], &sin[at..][..pairs]);
            }
        });
        Ok(())
    }

    /// Turns one head of one token.
    #[inline(never)]
    fn turn<T: Real>(&self, x: Option<&[T]>, z: &mut [T], cos: &[T], sin: &[T]) {
        let (z, others) = z.split_at_mut(2 * cos.len());
        let (sign, angles) = (T::from(if self.is_back { -1.0 } else { 1.0 }), cos.iter().zip(sin));
        let turned = |[a, b]: [T; 2], (&cos, &sin): (&T, &T)| {
            [a * cos - b * (sin * sign), a * (sin * sign) + b * cos]
        };
        if self.interleaved {
            let pairs = z.as_chunks_mut().0.iter_mut().zip(angles);
            match x {
                Some(x) => {
                    pairs.zip(x.as_chunks().0).for_each(|((z, angle), &x)| *z = turned(x, angle))
                }
                None => pairs.for_each(|(z, angle)| *z = turned(*z, angle)),
            }
        } else {
            let (firsts, seconds) = z.split_at_mut(cos.len());
            let pairs = firsts.iter_mut().zip(seconds).zip(angles);
            match x.map(|x| x.iter().zip(&x[cos.len()..])) {
                Some(x) => pairs
                    .zip(x)
                    .for_each(|(((a, b), angle), x)| [*a, *b] = turned([*x.0, *x.1], angle)),
                None => pairs.for_each(|((a, b), angle)| [*a, *b] = turned([*a, *b], angle)),
            }
        }
        if let Some(x) = x.filter(|_| !others.is_empty()) {
            others.copy_from_slice(&x[2 * cos.len()..]);
        }
    }
}

//! Borders around an array.

use nd4rs_array::{ArrayError, SpecRef, View, require_shape};
use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::rearranging::{Border, Padding};

use crate::known::check_upstream;

choice! {
    /// What `pad` surrounds an array with.
    pub enum PadMode {
        /// One value.
        Constant = 0,
        /// The mirror image without the edge: `3 2 | 1 2 3`.
        Reflect = 1,
        /// The mirror image with the edge: `2 1 | 1 2 3`.
        Symmetric = 2,
    }
}

custom_op! {
    /// `x` with `paddings[i]` more indices before and after each axis `i`.
    ///
    /// A constant border is of `value`, or of the single value of `constant`, which can be any 64-bit
    /// integer or NaN; there a negative width crops. A mirror image can be as wide as `x` allows. The
    /// result's shape depends on the values of `paddings`.
    pad {
        inputs: [x: ANY, paddings: INTEGERS, constant?: ANY], outputs: [z: same_as(x)],
        t_args: [value = 0.0], i_args: [mode: PadMode = PadMode::Constant],
        shape: padding(x, paddings, constant, mode)?.shape(),
        gradient: pad_bp(x, paddings, constant, upstream(z)) -> [x, constant],
    }
    |launch| {
        let padding = padding(x.spec(), paddings.spec(), constant.map(View::spec), mode)?;
        padding.apply(launch, x, constant.unwrap_or(&View::from_slice(&[value], [])?), z)
    }
}

custom_op! {
    /// The gradients of `pad`: for each value of `x` the sum of `g` over it and its mirror images,
    /// and for `constant` the sum over a constant border.
    pad_bp {
        inputs: [x: ANY, paddings: INTEGERS, constant?: ANY, g: FLOATS],
        outputs: [dx: same_as(g), dconstant?: same_as(g)],
        t_args: [value = 0.0], i_args: [mode: PadMode = PadMode::Constant],
        shape: check_upstream(g, || Ok(padding(x, paddings, constant, mode)?.shape())).map(|()| (x, constant))?,
        skippable: [dx, dconstant], shape_only: [x, constant],
    }
    |launch| padding(x.spec(), paddings.spec(), constant.map(View::spec), mode)?.backward(launch, g, dx, dconstant)
}

fn padding(
    x: SpecRef,
    paddings: SpecRef,
    constant: Option<SpecRef>,
    mode: PadMode,
) -> Result<Padding, ArrayError> {
    if let Some(constant) = constant {
        require_shape!(constant.len() == 1, "constant must be one value, but is {constant}");
    }
    let border = match mode {
        PadMode::Constant => Border::Constant,
        PadMode::Reflect => Border::Reflect,
        PadMode::Symmetric => Border::Symmetric,
    };
    Padding::new(x, paddings, border)
}

choice! {
    /// The mirror image that `mirror_pad` surrounds an array with.
    pub enum MirrorMode {
        /// Without the edge: `3 2 | 1 2 3`.
        Reflect = 0,
        /// With the edge: `2 1 | 1 2 3`.
        Symmetric = 1,
    }
}

custom_op! {
    /// `x` with `paddings[i]` indices of its mirror image before and after each axis `i`.
    ///
    /// A scalar counts as a vector. The result's shape depends on the values of `paddings`.
    mirror_pad {
        inputs: [x: ANY, paddings: INTEGERS], outputs: [z: same_as(x)],
        i_args: [mode: MirrorMode = MirrorMode::Reflect],
        shape: mirroring(x, paddings, mode)?.shape(),
        gradient: mirror_pad_bp(x, paddings, upstream(z)) -> [x],
    }
    |launch| mirroring(x.spec(), paddings.spec(), mode)?.apply(launch, x, &View::from_slice(&[0_u8], [])?, z)
}

custom_op! {
    /// The gradient of `mirror_pad`: for each value of `x`, the sum of `g` over it and its mirror images.
    mirror_pad_bp {
        inputs: [x: ANY, paddings: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [mode: MirrorMode = MirrorMode::Reflect],
        shape: check_upstream(g, || Ok(mirroring(x, paddings, mode)?.shape())).map(|()| x)?, shape_only: [x],
    }
    |launch| mirroring(x.spec(), paddings.spec(), mode)?.backward(launch, g, Some(dx), None)
}

fn mirroring(x: SpecRef, paddings: SpecRef, mode: MirrorMode) -> Result<Padding, ArrayError> {
    let x = if x.rank() == 0 { SpecRef::new(x.dtype(), &[1]) } else { x };
    Padding::new(
        x,
        paddings,
        if mode == MirrorMode::Reflect { Border::Reflect } else { Border::Symmetric },
    )
}

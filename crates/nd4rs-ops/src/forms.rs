//! The forms of declaration that several families share.

/// Declares an op of two inputs that broadcast to each other. The body gets `x` and the output as
/// one pair, which can be one array where they have one type and shape.
macro_rules! broadcastable_op {
    (
        $(#[doc = $doc:expr])*
        $name:ident($types:ident) -> $rule:ident $(, gradient: $gradient:ident)? $(, synonyms: $synonyms:tt)?;
        |$launch:ident, $x_z:ident, $y:ident| $body:expr
    ) => {
        nd4rs_declarable::custom_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [x: $types, $y: $types], outputs: [z: $rule(x, $y)],
                shape: nd4rs_helpers::broadcast::shape(x, $y)?,
                in_place: [x -> z as $x_z], $(gradient: $gradient,)? $(synonyms: $synonyms,)?
            }
            |$launch| $body
        }
    };
}

/// Declares the gradient of a [`broadcastable_op!`] from each operand's share of it, which is
/// summed back to that operand's shape. A share is `g`, `0`, or a formula of `g` and other inputs.
/// Gradients that have one in common take a body instead.
macro_rules! broadcast_gradient {
    (
        $(#[doc = $doc:expr])*
        $name:ident($types:ident; $x:ident, $y:ident, $g:ident) { dx: $dx:tt, dy: $dy:tt $(,)? }
    ) => {
        broadcast_gradient! {
            $(#[doc = $doc])*
            $name($types; $x, $y, $g) |launch, dx, dy| {
                broadcast_gradient!(@sum launch, dx, $dx)?;
                broadcast_gradient!(@sum launch, dy, $dy)
            }
        }
    };
    (
        $(#[doc = $doc:expr])*
        $name:ident($types:ident; $x:ident, $y:ident, $g:ident) |$launch:ident, $dx:ident, $dy:ident| $body:expr
    ) => {
        nd4rs_declarable::custom_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [$x: $types, $y: $types, $g: FLOATS], outputs: [$dx: same_as($g), $dy: same_as($g)],
                shape: nd4rs_helpers::broadcast::gradient_shapes($x, $y, $g)?,
            }
            |$launch| $body
        }
    };
    (@sum $launch:ident, $gradient:ident, 0) => {
        nd4rs_loops::fill($launch, $gradient, 0)
    };
    (@sum $launch:ident, $gradient:ident, $g:ident) => {
        nd4rs_loops::fold($launch, nd4rs_loops::Fold::Sum, $g, $gradient)
    };
    (@sum $launch:ident, $gradient:ident, (|$($input:ident),+| $share:expr)) => {{
        let share = nd4rs_loops::formula!(|$($input),+| $share);
        nd4rs_loops::reduce($launch, nd4rs_loops::Fold::Sum, [$($input),+], $gradient, share)
    }};
}

/// Runs a function of two integers, with `T` as the type of the result. A bool is a `u8` there.
///
/// Where that type may not hold `y`, `T` is a wider one, and only the result is cast. A function that is
/// `modular` gives the same low bits for a `y` that was cast first, and so has no need of that.
macro_rules! zip_integers {
    ($launch:ident, $x_z:ident, $y:ident, $($modular:ident)? |$T:ident| $function:expr) => {{
        let dtype = $x_z.output_spec().dtype();
        let is_modular = !stringify!($($modular)?).is_empty() && dtype != nd4rs_array::DType::Bool;
        let common = if is_modular { Some(dtype) } else { nd4rs_helpers::by_value::common_type(dtype, $y) };
        if let Some(dtype) = common {
            nd4rs_dispatch::match_dtype!(dtype, $T in INTEGERS => nd4rs_loops::zip_values::<$T, $T, $T>($launch, $x_z, $y, $function), _ => {
                type $T = u8;
                nd4rs_loops::zip_values::<$T, $T, $T>($launch, $x_z, $y, $function)
            })
        } else {
            type $T = i128;
            nd4rs_helpers::by_value::zip_integers($launch, $x_z, $y, &$function)
        }
    }};
}

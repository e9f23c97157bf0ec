//! Shorthands for the kinds of op that come by the dozen. `docs/declarations.md` describes them.
//!
//! A form takes the clauses of the public macros, less those that its kind has in common, and then
//! the op's gradient. It expands straight to the public macros, and never to another form. What it
//! declares for a body is named in that body's parameters, since macros are hygienic.

/// Declares an element-wise op of one input, and optionally its gradient. Both can work in place.
///
/// `gradient: name` is for one that is declared elsewhere.
macro_rules! unary_op {
    (
        $(#[$($attribute:tt)*])*
        $name:ident {
            inputs: [$x:ident: $types:expr], outputs: [$z:ident: $rule:ident $operands:tt]
            $(, t_args: $t_args:tt)? $(, i_args: $i_args:tt)? $(, zero_gradient: $zero:tt)?
            $(, gradient: $shared:ident)? $(, synonyms: $synonyms:tt)? $(,)?
        }
        |$launch:ident, $x_z:ident| $body:expr;
        $(
            $(#[$($bp_attribute:tt)*])*
            $bp:ident {
                $(t_args: $bp_t_args:tt $(,)?)? $(i_args: $bp_i_args:tt $(,)?)?
                $(shape_only: $shape_only:tt $(,)?)? $(synonyms: $bp_synonyms:tt $(,)?)?
            }
            |$bp_launch:ident, $g_dx:ident| $bp_body:expr;
        )?
    ) => {
        nd4rs_declarable::configurable_op! {
            $(#[$($attribute)*])*
            $name {
                inputs: [$x: $types], outputs: [$z: $rule $operands],
                $(t_args: $t_args,)? $(i_args: $i_args,)?
                in_place: [$x -> $z as $x_z], elementwise: true,
                $(zero_gradient: $zero,)? $(gradient: $shared,)? $(gradient: $bp,)? $(synonyms: $synonyms,)?
            }
            |$launch| $body
        }

        $(nd4rs_declarable::configurable_op! {
            $(#[$($bp_attribute)*])*
            $bp {
                inputs: [$x: $types, g: FLOATS], outputs: [dx: same_as(g)],
                $(t_args: $bp_t_args,)? $(i_args: $bp_i_args,)?
                in_place: [g -> dx as $g_dx], elementwise: true,
                $(shape_only: $shape_only,)? $(synonyms: $bp_synonyms,)?
            }
            |$bp_launch| $bp_body
        })?
    };
}

/// Declares an element-wise op of two inputs that broadcast, and optionally its gradient.
///
/// The result can overwrite the first input. The gradient's body must sum each of its outputs back
/// to its operand's shape. Both are skippable, so it gets them as `Option`s.
macro_rules! broadcastable_op {
    (
        $(#[$($attribute:tt)*])*
        $name:ident {
            inputs: [$x:ident: $x_types:expr, $y:ident: $y_types:expr],
            outputs: [$z:ident: $rule:ident $operands:tt]
            $(, zero_gradient: $zero:tt)? $(, synonyms: $synonyms:tt)? $(,)?
        }
        |$launch:ident, $x_z:ident| $body:expr;
        $(
            $(#[$($bp_attribute:tt)*])*
            $bp:ident { $(shape_only: $shape_only:tt $(,)?)? }
            |$bp_launch:ident, $g:ident, $dx:ident, $dy:ident| $bp_body:expr;
        )?
    ) => {
        nd4rs_declarable::custom_op! {
            $(#[$($attribute)*])*
            $name {
                inputs: [$x: $x_types, $y: $y_types], outputs: [$z: $rule $operands],
                shape: nd4rs_helpers::broadcast::shape($x, $y)?,
                in_place: [$x -> $z as $x_z], elementwise: true,
                $(zero_gradient: $zero,)? $(gradient: $bp,)? $(synonyms: $synonyms,)?
            }
            |$launch| $body
        }

        $(nd4rs_declarable::custom_op! {
            $(#[$($bp_attribute)*])*
            $bp {
                inputs: [$x: $x_types, $y: $y_types, $g: FLOATS],
                outputs: [$dx: same_as($g), $dy: same_as($g)],
                shape: nd4rs_helpers::broadcast::gradient_shapes($x, $y, $g)?,
                skippable: [$dx, $dy], $(shape_only: $shape_only,)?
            }
            |$bp_launch| $bp_body
        })?
    };
}

/// Declares a reduction of one input, and optionally its gradient. Both take `axes` and `keep_dims`.
macro_rules! reduction_op {
    (
        $(#[$($attribute:tt)*])*
        $name:ident {
            inputs: [$x:ident: $types:expr], outputs: [$z:ident: $rule:ident $operands:tt]
            $(, b_args: [$($b_args:tt)+])? $(,)?
        }
        |$launch:ident, $axes:ident| $body:expr;
        $(
            $(#[$($bp_attribute:tt)*])*
            $bp:ident {
                $(b_args: [$($bp_b_args:tt)+] $(,)?)? $(view: |$viewed:ident| $view:expr,)?
                $(shape_only: $shape_only:tt $(,)?)?
            }
            |$bp_launch:ident, $bp_axes:ident, $g:ident, $dx:ident| $bp_body:expr;
        )?
    ) => {
        nd4rs_declarable::custom_op! {
            $(#[$($attribute)*])*
            $name {
                inputs: [$x: $types, $axes?: NUMERIC], outputs: [$z: $rule $operands],
                i_args: [$axes or input: [i64] = []],
                b_args: [keep_dims or t = false, $($($b_args)+)?],
                shape: nd4rs_helpers::Reduction::new($x, &$axes?)?.shape(keep_dims),
                zero_gradient: [$axes], $(gradient: $bp($x, upstream($z), $axes) -> [$x],)?
            }
            |$launch| $body
        }

        $(nd4rs_declarable::custom_op! {
            $(#[$($bp_attribute)*])*
            $bp {
                inputs: [$x: $types, $g: FLOATS, $bp_axes?: NUMERIC], outputs: [$dx: same_as($g)],
                i_args: [$bp_axes or input: [i64] = []],
                b_args: [keep_dims or t = false, $($($bp_b_args)+)?],
                shape: $crate::reductions::gradient_shape($x, $g, $bp_axes.as_deref())?,
                $(view: |$viewed| $view,)? $(shape_only: $shape_only,)?
            }
            |$bp_launch| $bp_body
        })?
    };
}

/// Declares a loss whose terms are weighted and reduced, and its gradient.
///
/// `terms` is a `Loss`, which stands for both bodies. `reduction` is the first I argument, and the
/// gradient takes the same inputs and arguments as the loss, and then any upstream gradient.
macro_rules! weighted_loss_op {
    (
        // The doc is taken apart from the aliases, because a paragraph goes between them.
        $(#[doc = $($doc:tt)*])*
        $(#[doc($($aliases:tt)*)])?
        $name:ident {
            inputs: [$x:ident: $x_types:expr, weights: $weight_types:expr, labels: $label_types:expr],
            $(t_args: $t_args:tt,)? $(i_args: [$($i_args:tt)+],)?
            terms: $terms:expr $(,)?
        }

        $(#[$($bp_attribute:tt)*])*
        $bp:ident { outputs: [$dx:ident, dweights, dlabels] $(,)? }
    ) => {
        nd4rs_declarable::custom_op! {
            $(#[doc = $($doc)*])*
            ///
            /// Each term is multiplied by its weight. `weights` is one value, or broadcasts to the
            /// terms, and a weight of 0 cancels even an infinite term. `reduction` then gives the
            /// terms (`none`, 0), their `sum` (1), that over the sum of their weights
            /// (`weighted_mean`, 2), or over the number of them whose weight is not 0
            /// (`sum_by_nonzero_weights`, 3). Where that divisor is 0, so is the loss.
            $(#[doc($($aliases)*)])?
            $name {
                inputs: [$x: $x_types, weights: $weight_types, labels: $label_types],
                outputs: [loss: float_of($x, weights, labels)],
                $(t_args: $t_args,)? i_args: [reduction: LossReduction, $($($i_args)+)?],
                shape: reduction.of(&$terms).result_shape(WeightedInputs { predictions: $x, weights, labels })?,
                gradient: $bp($x, weights, labels, upstream(loss)),
            }
            |launch| reduction.of(&$terms).apply(launch, WeightedInputs { predictions: $x, weights, labels }, loss)
        }

        nd4rs_declarable::custom_op! {
            $(#[$($bp_attribute)*])*
            ///
            /// The upstream gradient `g` is shaped like the loss. Without it, they are those of its sum.
            $bp {
                inputs: [$x: $x_types, weights: $weight_types, labels: $label_types, g?: FLOATS],
                outputs: [
                    $dx: float_of($x, weights, labels),
                    dweights: float_of($x, weights, labels),
                    dlabels: float_of($x, weights, labels),
                ],
                $(t_args: $t_args,)? i_args: [reduction: LossReduction, $($($i_args)+)?],
                shape: {
                    let inputs = WeightedInputs { predictions: $x, weights, labels };
                    losses::require_upstream(g, &reduction.of(&$terms).result_shape(inputs)?)?;
                    ($x, weights, labels)
                },
                skippable: [dweights, dlabels],
            }
            |launch| {
                let inputs = WeightedInputs { predictions: $x, weights, labels };
                let gradients = LossGradients { dpredictions: $dx, dweights, dlabels };
                reduction.of(&$terms).backpropagate(launch, inputs, g, gradients)
            }
        }
    };
}

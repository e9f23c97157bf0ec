//! The macro behind `op!`, `configurable_op!` and `custom_op!`.

/// Parses a declaration, and hands it on with its four lists of arguments joined.
#[doc(hidden)]
#[macro_export]
macro_rules! __parse_op {
    (
        $form:ident
        $(#[doc = $doc:expr])*
        $(#[doc(alias($($alias:literal),+ $(,)?))])?
        $name:ident {
            inputs: [$(
                $input:ident $(? $($optional_input:lifetime)?)? $(.. $($variadic_input:lifetime)?)?
                : $types:expr
            ),* $(,)?],
            outputs: [$(
                $output:ident $(? $($optional_output:lifetime)?)? $(.. $($variadic_output:lifetime)?)?
                : $rule:ident $rule_operands:tt
            ),+ $(,)?]
            $(, t_args: [$($t:ident $(or $t_or:ident)? $(: $t_type:ty)? $(= $t_default:expr)?),+ $(,)?])?
            $(, i_args: [$($i:ident $(or $i_or:ident)? $(: $i_type:ty)? $(= $i_default:expr)?),+ $(,)?])?
            $(, b_args: [$($b:ident $(or $b_or:ident)? $(: $b_type:ty)? $(= $b_default:expr)?),+ $(,)?])?
            $(, d_args: [$($d:ident $(or $d_or:ident)? $(: $d_type:ty)? $(= $d_default:expr)?),+ $(,)?])?
            $(, shape $(($shape_launch:ident))?: $shape:expr)?
            $(, in_place: [$($from:ident -> $to:ident as $pair:ident),+ $(,)?])?
            $(, elementwise: $elementwise:literal)?
            $(, view: |$viewed:ident| $view:expr)?
            $(, skippable: [$($skippable:ident),+ $(,)?])?
            $(, shape_only: [$($shape_only:ident),+ $(,)?])?
            $(, packed: [$($packed:ident),+ $(,)?])?
            $(, random: $seed:ident)?
            $(, zero_gradient: [$($zero_gradient:ident),+ $(,)?])?
            $(, gradient: $gradient:ident $(($($takes:tt)*))? $(-> [$($of:ident),+])?)?
            $(, no_gradient: $no_gradient:expr)?
            $(, synonyms: [$($synonym:ident),+ $(,)?])?
            $(,)?
        }
        |$launch:pat_param| $body:expr
    ) => {
        $crate::__expand_op! {
            $form [$($doc),*] [$($($alias)+)?] $name
            [$($input [$(Optional $($optional_input)?)? $(Variadic $($variadic_input)?)?] $types;)*]
            [$($output [$(Optional $($optional_output)?)? $(Variadic $($variadic_output)?)?] $rule $rule_operands;)+]
            [
                $($(T $t [$($t_or)?] [$($t_type,)? f64] [$($t_default)?];)+)?
                $($(I $i [$($i_or)?] [$($i_type,)? i64] [$($i_default)?];)+)?
                $($(B $b [$($b_or)?] [$($b_type,)? bool] [$($b_default)?];)+)?
                $($(D $d [$($d_or)?] [$($d_type,)? DType] [$($d_default)?];)+)?
            ]
            [$([$($shape_launch)?] $shape)?]
            [$($($from $to $pair;)+)?]
            [$($elementwise)?] [$($viewed $view)?]
            [$($($skippable)+)?] [$($($shape_only)+)?] [$($($packed)+)?] [$($seed)?]
            [$($($zero_gradient)+)?] [$($gradient [$($($takes)*)?] [$($($of)+)?])?] [$($no_gradient)?]
            [$($($synonym)+)?]
            |$launch| $body
        }
    };
}

/// Makes an op's static, and registers it.
#[doc(hidden)]
#[macro_export]
macro_rules! __expand_op {
    (
        $form:ident [$($doc:expr),*] [$($alias:literal)*] $name:ident
        [$($input:ident $input_arity:tt $types:expr;)*]
        [$($output:ident $output_arity:tt $rule:ident ($($operand:expr),+);)+]
        [$($kind:ident $argument:ident $or:tt $type:tt $default:tt;)*]
        [$([$($shape_launch:ident)?] $shape:expr)?]
        [$($from:ident $to:ident $pair:ident;)*]
        [$($elementwise:literal)?] $view:tt
        [$($skippable:ident)*] [$($shape_only:ident)*] [$($packed:ident)*] [$($seed:ident)?]
        [$($zero_gradient:ident)*] $gradient:tt [$($no_gradient:expr)?]
        [$($synonym:ident)*]
        |$launch:pat_param| $body:expr
    ) => {
        $crate::__register_op! { [$($doc),*] [$($alias)*] $name = {
            #[allow(unused_imports)]
            use $crate::{DType, expansion as __nd4rs};

            // These turn the names of operands into indices, and a misspelt one into an error.
            #[allow(non_camel_case_types, dead_code)]
            enum __Input { $($input),* }
            #[allow(non_camel_case_types, dead_code)]
            enum __Output { $($output),+ }
            #[allow(non_camel_case_types, dead_code)]
            enum __Argument { $($argument),* }

            #[allow(unused_variables)]
            fn __infer(call: &mut __nd4rs::Inference) -> ::core::result::Result<(), $crate::Error> {
                if $crate::__op_part!(has_no_shape $form) {
                    call.require_one_shape()?;
                }
                $(let $input = call.input::<$crate::__op_part!(binding $input_arity)>();)*
                $(let ::core::option::Option::Some($argument) = $crate::__op_part!(read_for_shape call $kind $argument $or $type $default) else {
                    return call.args.refusal();
                };)*
                let types = {
                    $($crate::__op_part!(keep_part 0 $argument $or);)*
                    move |output: usize, place| {
                        #[allow(unused_imports)]
                        use __nd4rs::types::*;
                        $(if output == __Output::$output as usize {
                            return __nd4rs::rules::$rule(&[$(&$operand),+], place);
                        })+
                        ::core::unreachable!()
                    }
                };
                if call.has_answered_with_types(&types) {
                    return ::core::result::Result::Ok(());
                }
                $($crate::__op_part!(keep_part 1 $argument $or);)*
                $($(let $shape_launch = call.launch;)?)?
                call.outputs($crate::__op_part!(shape $form [$($argument)*] $($shape)?), &types)
            }

            #[allow(unused_variables)]
            fn __body(mut call: __nd4rs::Launch) -> ::core::result::Result<(), $crate::Error> {
                #[allow(unused_imports)]
                use __nd4rs::OtherOutcome as _;
                $(let $input = call.input::<$crate::__op_part!(binding $input_arity)>();)*
                $(let $output = call.output::<$crate::__op_part!(binding $output_arity)>();)+
                $(
                    #[allow(unused_mut)]
                    let (mut $pair, $from, $to) = ($from.pair($to), __nd4rs::Paired, __nd4rs::Paired);
                )*
                $(let $skippable = $skippable.optional();)*
                $(let $input = $input.bind();)*
                $(let $output = $output.bind();)+
                $(let ::core::option::Option::Some($argument) = $crate::__op_part!(read_for_body call $kind $argument $or $type $default) else {
                    return call.args.refusal();
                };)*
                let $launch = call.context;
                __nd4rs::Outcome($body).into_result()
            }

            const __INPUTS: &[$crate::descriptor::Input] = &[$($crate::descriptor::Input::new(
                ::core::stringify!($input),
                <$crate::__op_part!(binding $input_arity) as __nd4rs::Binding>::ARITY,
                {
                    use __nd4rs::types::*;
                    $types
                },
            )),*];
            const __OUTPUTS: &[$crate::descriptor::Output] = &[$($crate::descriptor::Output::new(
                ::core::stringify!($output),
                <$crate::__op_part!(binding $output_arity) as __nd4rs::Binding>::ARITY,
                ::core::stringify!($rule($($operand),+)),
            )),+];

            __nd4rs::Declaration {
                name: ::core::stringify!($name),
                module: ::core::module_path!(),
                doc: ::core::concat!($($doc, "\n"),*),
                synonyms: &[$(::core::stringify!($synonym)),*],
                aliases: &[$($alias),*],
                inputs: __INPUTS,
                outputs: __OUTPUTS,
                arguments: &[$($crate::__op_part!(describe $argument $kind $or $type $default)),*],
                in_place: &[$((__Input::$from as usize, __Output::$to as usize)),*],
                is_elementwise: false $(| $elementwise)?,
                view: $crate::__op_part!(view $view [$($input $input_arity)*] [$($output)+] [$($kind $argument $or $type $default)*]),
                skippable: &[$(__Output::$skippable as usize),*],
                shape_only: &[$(__Input::$shape_only as usize),*],
                packed: &[$(__Input::$packed as usize),*],
                seed: $crate::__op_part!(option $(__Argument::$seed as usize)?),
                zero_gradient: &[$(__Input::$zero_gradient as usize),*],
                gradient: $crate::__op_part!(gradient $gradient),
                no_gradient: $crate::__op_part!(option $($no_gradient)?),
                infer: __infer,
                body: __body,
            }
            .build()
        }}
    };
}

/// Names the static after the op, in capitals.
#[doc(hidden)]
#[macro_export]
macro_rules! __register_op {
    ([$($doc:expr),*] [$($alias:literal)*] $name:ident = $op:expr) => {
        $crate::expansion::paste! {
            $(#[doc = $doc])*
            $(#[doc(alias = $alias)])*
            #[allow(unreachable_pub)]
            pub static [<$name:upper>]: $crate::Op = $op;

            $crate::expansion::inventory::submit! {
                // The build script of nd4rs-ops sets this variable, for that crate alone.
                $crate::expansion::Registration(
                    match $crate::expansion::is_selected(::core::option_env!("ND4RS_SELECTED_OPS"), ::core::stringify!($name)) {
                        true => ::core::option::Option::Some(&[<$name:upper>]),
                        false => ::core::option::Option::None,
                    }
                )
            }
        }
    };
}

/// The parts of an expansion that depend on what a declaration leaves out.
#[doc(hidden)]
#[macro_export]
macro_rules! __op_part {
    (binding []) => { $crate::expansion::One };
    (binding [$arity:ident]) => { $crate::expansion::$arity };

    (has_no_shape custom_op) => { false };
    (has_no_shape $form:ident) => { true };

    (shape custom_op $arguments:tt $shape:expr) => { $shape };
    (shape configurable_op $arguments:tt) => { $crate::expansion::LikeInputs };
    (shape op []) => { $crate::expansion::LikeInputs };
    (shape custom_op $arguments:tt) => { ::core::compile_error!("a `custom_op!` needs a `shape:`") };
    (shape op $arguments:tt) => { ::core::compile_error!("an op with arguments is a `configurable_op!`") };
    (shape $($rest:tt)*) => { ::core::compile_error!("an op with a `shape:` is a `custom_op!`") };

    (view [] $($rest:tt)*) => { ::core::option::Option::None };
    (
        view [$viewed:ident $view:expr] [$($input:ident $arity:tt)*] [$output:ident]
        [$($kind:ident $argument:ident $or:tt $type:tt $default:tt)*]
    ) => {{
        #[allow(unused_variables)]
        fn __view<'i>(
            mut call: $crate::expansion::Launch<'_, 'i, '_>,
            $output: $crate::SpecRef,
        ) -> ::core::result::Result<$crate::View<'i>, $crate::Error> {
            $(let $input = call.input::<$crate::__op_part!(binding $arity)>().bind();)*
            $(let ::core::option::Option::Some($argument) = $crate::__op_part!(read_for_body call $kind $argument $or $type $default) else {
                    return call.args.refusal();
                };)*
            ::core::result::Result::Ok($view)
        }
        ::core::option::Option::Some((__Input::$viewed as usize, __view))
    }};
    (view $($rest:tt)*) => { ::core::compile_error!("an op with a `view:` has one output") };

    (describe $name:ident $kind:ident $or:tt [$type:ty $(, $unused:ty)?] $default:tt) => {
        $crate::descriptor::Argument::new::<$type>(
            ::core::stringify!($name),
            $crate::descriptor::ArgumentKind::$kind,
            ::core::stringify!($type),
            $crate::__op_part!(preset $type $default),
            $crate::__op_part!(alternative $name $or),
        )
    };
    (preset $type:ty []) => { ::core::option::Option::None };
    (preset $type:ty [$default:expr]) => {
        ::core::option::Option::Some((::core::stringify!($default), || {
            const DEFAULT: <$type as $crate::expansion::ArgType>::Default = $default;
            &DEFAULT
        }))
    };
    (option) => { ::core::option::Option::None };
    (option $value:expr) => { ::core::option::Option::Some($value) };

    (alternative $name:ident []) => { $crate::expansion::Alternative::None };
    (alternative $name:ident [t]) => { $crate::expansion::Alternative::Kind($crate::descriptor::ArgumentKind::T) };
    (alternative $name:ident [d]) => { $crate::expansion::Alternative::Kind($crate::descriptor::ArgumentKind::D) };
    (alternative $name:ident [input]) => { $crate::expansion::Alternative::Input(__Input::$name as usize) };

    (read_for_shape $call:ident $kind:ident $name:ident [input] [$type:ty $(, $unused:ty)?] [$($default:expr)?]) => {
        $call.args.read_if_known::<$type>($name, $crate::__op_part!(option $($default)?))
    };
    // An argument that can be an input is read as its type, for the rules, and its value.
    (keep_part $part:tt $name:ident [input]) => { let $name = $name.$part; };
    (keep_part $($rest:tt)*) => {};
    (read_for_body $call:ident $kind:ident $name:ident [input] [$type:ty $(, $unused:ty)?] [$($default:expr)?]) => {
        $call.args.read_or_input::<$type>($name,  $crate::__op_part!(option $($default)?))
    };
    ($read:ident $call:ident $kind:ident $name:ident [$(t)? $(d)?] [$type:ty $(, $unused:ty)?] [$($default:expr)?]) => {
        $call.args.read::<$type, { $crate::descriptor::ArgumentKind::$kind as usize }>( $crate::__op_part!(option $($default)?))
    };

    (gradient []) => { ::core::option::Option::None };
    (gradient [$name:ident $takes:tt $of:tt]) => {
        ::core::option::Option::Some($crate::descriptor::Gradient::new(
            ::core::stringify!($name),
            &$crate::__op_part!(gradient_inputs $takes),
            &$crate::__op_part!(with_respect_to $of),
        ))
    };
    (gradient_inputs []) => {
        $crate::expansion::default_gradient_inputs::<{ __INPUTS.len() + __OUTPUTS.len() }>(__INPUTS.len())
    };
    (gradient_inputs [$($name:ident $(($of:ident))?),+]) => { [$($crate::__op_part!(gradient_input $name $($of)?)),+] };
    (gradient_input output $name:ident) => { $crate::descriptor::GradientInput::Output(__Output::$name as usize) };
    (gradient_input upstream $name:ident) => { $crate::descriptor::GradientInput::Upstream(__Output::$name as usize) };
    (gradient_input $name:ident) => { $crate::descriptor::GradientInput::Input(__Input::$name as usize) };
    (with_respect_to []) => { $crate::expansion::indices::<{ __INPUTS.len() }>() };
    (with_respect_to [$($name:ident)+]) => { [$(__Input::$name as usize),+] };
}

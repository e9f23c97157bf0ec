//! The declaration macros.

/// Declares an op with no arguments, whose inputs and outputs all have one shape.
///
/// The syntax is that of [`custom_op!`](crate::custom_op), without `shape` and the arguments.
#[macro_export]
macro_rules! op {
    ($($declaration:tt)*) => { $crate::__parse_op! { op $($declaration)* } };
}

/// Declares an op with arguments, whose required inputs and outputs all have one shape.
///
/// The syntax is that of [`custom_op!`](crate::custom_op), without `shape`.
#[macro_export]
macro_rules! configurable_op {
    ($($declaration:tt)*) => { $crate::__parse_op! { configurable_op $($declaration)* } };
}

/// Declares an op with a shape function, registers it, and makes a static with its name in capitals.
///
/// ```text
/// custom_op! {
///     /// What it computes.
///     #[doc(alias("its_name_in_pytorch", "AndInOnnx"))]
///     name {
///         inputs: [x: FLOATS, axes?: INTEGERS],
///         outputs: [z: same_as(x)],
///         t_args: [scale = 1.0],
///         i_args: [axes or input: [i64] = []],
///         b_args: [keep_dims = false],
///         d_args: [dtype: Option<DType> = None],
///         shape: reduced_shape(x, &axes?, keep_dims)?,
///         in_place: [x -> z as x_z],
///         gradient: name_bp,
///         synonyms: [OtherName],
///     }
///     |launch| helper(launch, x_z, &axes, scale)
/// }
/// ```
///
/// The clauses come in this order, and [those for graphs](#for-graphs) before `gradient`. `inputs`,
/// `outputs` and `shape` are required. The framework enforces all that is declared before the body
/// runs. A synonym calls the op, and an alias only leads a search to it.
///
/// # Inputs and outputs
///
/// | Declared | In `shape` | An input in the body | An output in the body |
/// |---|---|---|---|
/// | `x` | `SpecRef` | `&View` | `&mut ViewMut` |
/// | `x?`, optional | `Option<SpecRef>` | `Option<&View>` | `Option<&mut ViewMut>` |
/// | `xs..`, one or more | `&[SpecRef]` | `&[View]` | `&mut [ViewMut]` |
///
/// An input's types are `ANY`, `FLOATS`, `INTEGERS`, `NUMERIC`, `BOOL` or any constant `TypeSet`.
/// An output's type follows a rule:
///
/// - `same_as(x, y)`: the first one's type, except that an integer with a float gives the float;
/// - `float_of(x, y)`: that type if it is a float, and `f32` otherwise;
/// - `of(I64)`, `of(dtype, x)`: the first that is given, of types, arguments and inputs. A
///   `Scalar` counts as `f32`, `bool`, or the first of `i32`, `i64` and `u64` that holds it.
///
/// # Arguments
///
/// An argument is `name: Type = DEFAULT`, where the default is a constant. Without one it is
/// required. Without a type it is an `f64`, `i64`, `bool` or `DType`, by its kind. Other types are
/// `usize`, `u64`, a [`choice!`](crate::choice), `[T; N]`, `Option<T>`, and the list `[T]`. Lists
/// come last in their kind, and share the remaining positions equally. A
/// [`CountedList`](crate::CountedList) has its length in the first of its positions. An `f64`
/// refuses NaN. A `str` can only be given by name.
///
/// A T argument of the type `Scalar` is any one value, kept exactly. It can be given as an I or a B
/// argument instead, so such an op has none of those.
///
/// `axes or input` can also be given as the optional input named `axes`. `shape` sees it as a
/// `Result`, which is an error where the input's values are not known. `keep_dims or t` can also be
/// given as the T argument after the declared ones, and `dtype or d` as such a D argument. A `DType`
/// is given by its name, or by libnd4j's number for it.
///
/// # Shape
///
/// The expression sees the inputs and arguments, and may use `?`. Its value is a `Shape`, an array
/// or slice of lengths, or an input to take the shape of. For several outputs it is a tuple of
/// those, with an `Option` for an optional output, and a `Vec`, a `repeat_n` or a variadic input
/// for a variadic one. A shape that takes work to find, as that of `unique` does, is written
/// `shape(launch): …` to see the call's `LaunchContext` too.
///
/// It refuses with `?` on an `ArrayError`, as `require_shape!` returns, and the op's name is put
/// before the message. Whatever types, shapes and arguments it accepts, the body must accept.
///
/// # In place
///
/// `x -> z as x_z` lets `z` overwrite `x`. The body gets the two as one `InOut` named `x_z`, or as
/// an iterator of them if both are variadic.
///
/// # For graphs
///
/// These tell whoever plans many calls what can be saved, or must not be. They come in this order.
///
/// | Clause | What it says |
/// |---|---|
/// | `elementwise: true` | Each value of the one output comes from the inputs' values at that place, after broadcasting. So the op can run on one tile at a time |
/// | `view: \|x\| x.reshape(z.shape())?` | The one output is this [view](crate::Op::view) of `x`. The expression sees what the body does, but the output as a `SpecRef` |
/// | `skippable: [dx, dw]` | The body sees these outputs as `Option`s, and does no work for one that the call [leaves out](crate::Args::without) |
/// | `shape_only: [like]` | Only the type and shape of these inputs are read |
/// | `packed: [w]` | These inputs go to `Matmul` whole, so they can be weights that are held only packed |
/// | `random: seed` | The op draws random values, and this argument seeds them |
///
/// # Gradient
///
/// By default the gradient op takes every input and then the upstream gradient of each output, and
/// returns a gradient for every input. It is given the op's arguments. For another layout, say what
/// it takes and what it differentiates:
/// `gradient: name_bp(x, output(z), upstream(z)) -> [x]`. A gradient that takes no upstream
/// gradient for an output, such as `loss_grad(x, labels)`, is that of the output's sum.
///
/// `zero_gradient: [x]`, before `gradient`, names the inputs whose gradient is 0, as that of `floor`
/// is. `no_gradient: "its values are drawn at random"`, in place of `gradient`, says why there is
/// none. A graph refuses to differentiate for an input that is neither in `gradient`, in
/// `zero_gradient` nor in `shape_only`.
///
/// # Body
///
/// It is given a `&LaunchContext`, and returns `Result<(), ArrayError>` or `Result<(), Error>`. It
/// must write every element of every output, and refuse, if it does, before its first write. The
/// operands can have any strides, be empty, and differ in type.
#[macro_export]
macro_rules! custom_op {
    ($($declaration:tt)*) => { $crate::__parse_op! { custom_op $($declaration)* } };
}

/// Declares an enum that an argument can have as its type.
///
/// A caller gives an option by its number, or by its name in snake case.
///
/// ```
/// nd4rs_declarable::choice! {
///     /// Where the channels of an image are.
///     pub enum DataLayout {
///         /// Before the rows.
///         Nchw = 0,
///         /// After the columns.
///         Nhwc = 1,
///     }
/// }
///
/// let args = nd4rs_declarable::Args::new().named("layout", DataLayout::Nhwc);
/// assert_eq!(args, nd4rs_declarable::Args::new().named("layout", "nhwc"));
/// ```
#[macro_export]
macro_rules! choice {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$option_attribute:meta])* $option:ident = $number:literal),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        $visibility enum $name { $($(#[$option_attribute])* $option = $number),+ }

        $crate::expansion::paste! {
            impl $crate::expansion::ArgType for $name {
                type Read = Self;
                type Default = Self;

                const OPTIONS: &'static [(i64, &'static str)] = &[$(($number, ::core::stringify!([<$option:snake>]))),+];

                fn read(values: $crate::expansion::Values) -> ::core::result::Result<Self, ::std::string::String> {
                    $crate::expansion::read_choice(values, Self::OPTIONS).map(|index| [$(Self::$option),+][index])
                }

                fn from_default(default: Self) -> Self {
                    default
                }
            }

            impl ::core::convert::From<$name> for $crate::ArgValue {
                fn from(option: $name) -> Self {
                    Self::from(match option { $($name::$option => ::core::stringify!([<$option:snake>])),+ })
                }
            }
        }
    };
}

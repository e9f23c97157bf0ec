//! The part of a builder that is the same for every op.

/// Declares the builder that `$function` returns. Its outputs are named, or are `[..]`.
macro_rules! builder {
    ($builder:ident for $function:literal, outputs: $outputs:tt $(, $in_place:ident)?) => {
        #[doc = concat!("A call of [`", $function, "()`].")]
        #[derive(Debug)]
        #[must_use = "nothing is computed until the call is run"]
        pub struct $builder<'a, Mode = Separate>(Call<'a, Mode>);

        impl<'a, Mode> $builder<'a, Mode> {
            /// Runs with `launch`, and not with the global context.
            #[inline]
            pub fn on(mut self, launch: &'a $crate::LaunchContext) -> Self {
                self.0.on(launch);
                self
            }
        }

        impl<'a> $builder<'a> {
            builder!(@run $outputs);
        }

        $(builder!(@$in_place $builder);)?
    };
    (@run [..]) => {
        /// Returns the outputs in new arrays.
        #[inline]
        pub fn run(self) -> Result<Vec<$crate::Array>, $crate::Error> {
            self.0.run()
        }

        /// Writes the outputs to arrays of their types and shapes.
        #[inline]
        pub fn run_into(self, outputs: &mut [$crate::ViewMut]) -> Result<(), $crate::Error> {
            self.0.run_into(outputs)
        }

        builder!(@without);
    };
    (@run [$output:ident]) => {
        /// Returns the output in a new array.
        #[inline]
        pub fn run(self) -> Result<$crate::Array, $crate::Error> {
            self.0.run_fixed().map(|[output]| output)
        }

        builder!(@run_into $output);
    };
    (@run [$($output:ident),+]) => {
        /// Returns the outputs in new arrays.
        #[inline]
        pub fn run(self) -> Result<[$crate::Array; [$(stringify!($output)),+].len()], $crate::Error> {
            self.0.run_fixed()
        }

        builder!(@run_into $($output)+);
        builder!(@without);
    };
    (@without) => {
        /// Leaves the output with this name out. A skippable one then costs no work.
        #[inline]
        pub fn without(self, output: &'static str) -> $crate::ops::Partial<'a> {
            $crate::ops::Partial(self.0.without(output))
        }
    };
    (@run_into $($output:ident)+) => {
        /// Writes each output to an array of its type and shape.
        #[inline]
        #[allow(clippy::too_many_arguments, reason = "an op may have many outputs")]
        pub fn run_into<'o>(self, $($output: impl Into<$crate::ViewMut<'o>>),+) -> Result<(), $crate::Error> {
            self.0.run_into(&mut [$($output.into()),+])
        }
    };
    (@in_place $builder:ident) => {
        impl $builder<'_, $crate::ops::InPlace> {
            /// Overwrites what was passed by `&mut` with its output.
            #[inline]
            pub fn run_in_place(mut self) -> Result<(), $crate::Error> {
                self.0.run_in_place()
            }
        }
    };
}

/// Adds the method that sets an optional argument or input.
macro_rules! option {
    ($builder:ident: argument $method:ident: $type:ty = $default:literal as $name:literal) => {
        impl<Mode> $builder<'_, Mode> {
            #[doc = concat!("Sets `", $name, "`, which is `", $default, "` by default.")]
            #[inline]
            pub fn $method(mut self, $method: $type) -> Self {
                self.0.argument($name, $method);
                self
            }
        }
    };
    ($builder:ident: input $method:ident after $required:literal and $optional:literal optional $(, setting $flag:literal)?) => {
        impl<'a, Mode> $builder<'a, Mode> {
            #[doc = concat!("Gives the optional input `", stringify!($method), "`.")]
            #[inline]
            pub fn $method(mut self, $method: impl Into<$crate::View<'a>>) -> Self {
                self.0.optional_input($required, $optional, $method.into());
                $(self.0.argument($flag, true);)?
                self
            }
        }
    };
}

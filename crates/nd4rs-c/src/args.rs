//! The arguments of an op.

use std::ffi::c_char;
use std::sync::LazyLock;

use nd4rs::{ArgValue, DType};

use crate::pointers::{Out, exclusive, free, optional, slice, text};
use crate::status::{Result, Status, guard};

/// The arguments of an op, by position or by name. Wherever they are taken, null is none.
pub struct Args(nd4rs::Args);

impl Args {
    pub(crate) unsafe fn or_none<'a>(args: *const Args) -> Result<&'a nd4rs::Args> {
        static NONE: LazyLock<nd4rs::Args> = LazyLock::new(nd4rs::Args::new);
        // SAFETY: the header's contract.
        Ok(unsafe { optional("args", args) }?.map_or(&NONE, |own| &own.0))
    }

    fn change(&mut self, change: impl FnOnce(nd4rs::Args) -> nd4rs::Args) {
        self.0 = change(std::mem::take(&mut self.0));
    }
}

/// Sets the argument `name` to `values`, or with no name has `append` add them to their list.
unsafe fn add<T: Copy>(
    args: *mut Args,
    name: *const c_char,
    values: &[T],
    append: impl FnOnce(nd4rs::Args, Vec<T>) -> nd4rs::Args,
) -> Result
where
    for<'a> &'a [T]: Into<ArgValue>,
{
    // SAFETY: the header's contract.
    let (args, name) = unsafe { (exclusive("args", args)?, name_of(name)?) };
    args.change(|args| match name {
        Some(name) => args.named(name, values),
        None => append(args, values.to_vec()),
    });
    Ok(())
}

unsafe fn name_of(name: *const c_char) -> Result<Option<String>> {
    // SAFETY: the header's contract.
    (!name.is_null()).then(|| unsafe { text("name", name) }.map(str::to_owned)).transpose()
}

/// Makes an empty set of arguments, which nd4rs_args_free frees.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_args_new(args: *mut *mut Args) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe { Out::new("args", args) }.map(|out| out.give(Args(nd4rs::Args::new()))))
}

/// Sets the argument `name` to one number or a list. With a null name, it appends T arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_args_floats(
    args: *mut Args,
    name: *const c_char,
    values: *const f64,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe { add(args, name, slice("values", values, count)?, nd4rs::Args::t) })
}

/// The same for integers. With a null name, it appends I arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_args_ints(
    args: *mut Args,
    name: *const c_char,
    values: *const i64,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe { add(args, name, slice("values", values, count)?, nd4rs::Args::i) })
}

/// The same for booleans. With a null name, it appends B arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_args_bools(
    args: *mut Args,
    name: *const c_char,
    values: *const bool,
    count: usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        // Other languages have other bytes for true.
        let bytes = slice("values", values.cast::<u8>(), count)?;
        add(args, name, &Vec::from_iter(bytes.iter().map(|&byte| byte != 0)), nd4rs::Args::b)
    })
}

/// Sets the argument `name` to a choice, such as "same", or a type, such as "f16". With a null name, it
/// appends the type as a D argument.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_args_word(
    args: *mut Args,
    name: *const c_char,
    word: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (args, name, word) =
            unsafe { (exclusive("args", args)?, name_of(name)?, text("word", word)?) };
        if let Some(name) = name {
            args.change(|args| args.named(name, word.to_owned()));
        } else {
            let dtype = word
                .parse::<DType>()
                .map_err(|error| Status::ND4RS_ERROR_ARGUMENT.because(error))?;
            args.change(|args| args.d([dtype]));
        }
        Ok(())
    })
}

/// Leaves the optional input or the output with this name out of the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_args_without(args: *mut Args, operand: *const c_char) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (args, operand) = unsafe { (exclusive("args", args)?, text("operand", operand)?) };
        args.change(|args| args.without(operand.to_owned()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_args_free(args: *mut Args) {
    // SAFETY: the header's contract.
    unsafe { free(args) }
}

//! A module with no imports. The host writes a request to `buffer`, calls a function, and reads the reply there.

#[cfg(feature = "models")]
mod json;

use std::cell::RefCell;

use nd4rs::{DType, ViewMut, ops};

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Gives the buffer this length, and keeps what it has.
#[unsafe(no_mangle)]
pub extern "C" fn buffer(len: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(len, 0);
        buffer.as_mut_ptr()
    })
}

/// Replaces the buffer's floats by `hardtanh(relu6(x))`, and says whether it could.
#[unsafe(no_mangle)]
pub extern "C" fn two_ops() -> bool {
    let run = |bytes: &mut Vec<u8>| -> nd4rs::Result {
        let shape = [bytes.len() / 4];
        let mut x = ViewMut::from_bytes(bytes, DType::F32, shape)?;
        ops::relu6(&mut x, 0.0).run_in_place()?;
        ops::hardtanh(&mut x).run_in_place()
    };
    BUFFER.with_borrow_mut(run).is_ok()
}

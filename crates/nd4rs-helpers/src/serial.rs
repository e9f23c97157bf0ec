//! The context of shape helpers that are given none.

use std::sync::LazyLock;

use nd4rs_execution::LaunchContext;

/// It has one thread, since their caller has given no leave to use more.
pub(crate) static SERIAL: LazyLock<LaunchContext> =
    LazyLock::new(|| LaunchContext::default().with_threads(1));

//! Work for shape functions, which are given no context.

use std::sync::LazyLock;

use nd4rs_execution::LaunchContext;

/// A context of one thread, since a shape function may not use the pool. The call's
/// memory limit holds in it too.
pub(crate) static SERIAL: LazyLock<LaunchContext> =
    LazyLock::new(|| LaunchContext::default().with_threads(1));

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::suggestion::Suggestion;
use crate::{Error, Op, Result};

/// What a declaration submits. It is `None` for an op that the build leaves out.
#[derive(Debug)]
pub struct Registration(pub Option<&'static Op>);

inventory::collect!(Registration);

/// Names that no op has on purpose. Looking one up gives the reason.
#[derive(Debug)]
pub struct LeftOut {
    /// Separated by white space.
    pub names: &'static str,
    /// It completes "it is left out, because …".
    pub reason: &'static str,
}

inventory::collect!(LeftOut);

static OPS: LazyLock<Vec<&'static Op>> = LazyLock::new(|| {
    let mut ops: Vec<_> = inventory::iter::<Registration>().filter_map(|entry| entry.0).collect();
    ops.sort_by_key(|op| (op.name(), op.module()));
    ops
});

/// Every op that answers to each name.
static BY_NAME: LazyLock<BTreeMap<&'static str, Vec<&'static Op>>> = LazyLock::new(|| {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for op in all_ops() {
        for &name in op.synonyms().iter().chain([&op.name()]) {
            by_name.entry(name).or_default().push(op);
        }
    }
    by_name
});

/// Finds an op by its name or a synonym, which are case-sensitive. Look it up once and keep it.
///
/// The linker drops the ops of a crate that nothing refers to. `use that_crate as _;` keeps them.
pub fn op(name: &str) -> Result<&'static Op> {
    match BY_NAME.get_key_value(name).map(|(name, ops)| (name, ops.as_slice())) {
        Some((_, [op])) => Ok(op),
        Some((name, [first, second, ..])) => {
            Err(Error::DuplicateOp { name, modules: [first.module(), second.module()] })
        }
        _ => {
            let reason = inventory::iter::<LeftOut>()
                .find(|group| group.names.split_whitespace().any(|other| other == name))
                .map(|group| group.reason);
            let Suggestion(suggestion) = Suggestion::of_op(name, all_ops());
            let suggestion = suggestion.filter(|_| reason.is_none());
            Err(Error::UnknownOp { name: name.to_owned(), suggestion, reason })
        }
    }
}

/// Every registered op, sorted by name.
pub fn all_ops() -> impl ExactSizeIterator<Item = &'static Op> + Clone {
    OPS.iter().copied()
}

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use nd4rs_graph::Result;

use crate::Node;

/// The opsets of the default domain whose changes the operators follow.
pub const OPSETS: RangeInclusive<i64> = 7..=29;

/// A function that adds the nodes of an operator, from an opset on.
#[derive(Debug)]
#[allow(missing_docs, reason = "`operators!` fills it")]
pub struct Operator {
    pub name: &'static str,
    pub since: i64,
    pub convert: for<'g> fn(&Node<'_, 'g>) -> Result,
}

/// What [`operators!`](crate::operators) submits: a domain, and some of its operators.
#[derive(Debug)]
pub struct Table(pub &'static str, pub &'static [Operator]);

inventory::collect!(Table);

/// Registers operators of a domain, each with the opset that it holds from. The default domain is `""`.
///
/// An operator reads its inputs and attributes from a [`Node`], adds to its graph, and gives the outputs.
///
/// ```
/// nd4rs_onnx::operators! {
///     "com.example";
///     "ScaledTanh" 1 => |node| node.gives(node.graph().tanh(node.input(0)?) * node.float("scale", 1.0)?),
/// }
/// ```
#[macro_export]
macro_rules! operators {
    ($domain:literal; $($name:literal $since:literal => $convert:expr),+ $(,)?) => {
        $crate::inventory::submit! {
            $crate::Table($domain, &[$($crate::Operator { name: $name, since: $since, convert: $convert }),+])
        }
    };
}

/// Each operator after its domain.
pub fn all_operators() -> impl Iterator<Item = (&'static str, &'static Operator)> {
    inventory::iter::<Table>().flat_map(|table| table.1.iter().map(|operator| (table.0, operator)))
}

/// The latest form of an operator that holds in `opset`.
pub(crate) fn find(domain: &str, name: &str, opset: i64) -> Option<&'static Operator> {
    // valgrind would report a hash map that is never dropped as a leak.
    static BY_NAME: LazyLock<BTreeMap<&str, Vec<(&str, &Operator)>>> = LazyLock::new(|| {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        all_operators().for_each(|entry| by_name.entry(entry.1.name).or_default().push(entry));
        by_name
    });
    let forms = BY_NAME
        .get(name)?
        .iter()
        .filter(|(own, operator)| *own == domain && operator.since <= opset);
    forms.map(|form| form.1).max_by_key(|operator| operator.since)
}

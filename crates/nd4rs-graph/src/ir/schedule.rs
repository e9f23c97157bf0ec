use foldhash::{HashMap, HashSet};

use super::{Body, Ir, NodeId, ScopeId, ValueId};
use crate::Result;

/// The nodes that some values need, in an order in which they can run.
#[derive(Debug)]
pub(crate) struct Schedule {
    /// Those of subgraphs included.
    pub(crate) all: Vec<NodeId>,
    by_scope: HashMap<ScopeId, Vec<NodeId>>,
}

impl Schedule {
    pub(crate) fn new(ir: &Ir, roots: impl IntoIterator<Item = ValueId>) -> Schedule {
        Schedule::since(ir, roots, NodeId::default())
    }

    /// Leaves out the nodes before `first`.
    pub(crate) fn since(
        ir: &Ir,
        roots: impl IntoIterator<Item = ValueId>,
        first: NodeId,
    ) -> Schedule {
        let mut is_needed = vec![false; ir.nodes.len() - first.0];
        let (mut pending, mut all): (Vec<_>, _) = (roots.into_iter().collect(), Vec::new());
        while let Some(value) = pending.pop() {
            if let Some(node) = ir.producer(value).filter(|&node| node >= first)
                && !std::mem::replace(&mut is_needed[node.0 - first.0], true)
            {
                all.push(node);
                pending.extend(ir[node].kind.operands());
            }
        }
        all.sort_unstable();
        let mut by_scope = HashMap::<_, Vec<_>>::default();
        for run in all.chunk_by(|&a, &b| ir[a].scope == ir[b].scope) {
            by_scope.entry(ir[run[0]].scope).or_default().extend(run);
        }
        Schedule { all, by_scope }
    }

    /// [`new`](Self::new), or the error of the first node that has failed.
    pub(crate) fn checked(ir: &Ir, roots: impl IntoIterator<Item = ValueId>) -> Result<Schedule> {
        let schedule = Schedule::new(ir, roots);
        let failure = schedule.all.iter().find_map(|&node| ir[node].error());
        failure.map_or(Ok(schedule), Err)
    }

    pub(crate) fn of(&self, scope: ScopeId) -> &[NodeId] {
        self.by_scope.get(&scope).map_or(&[], Vec::as_slice)
    }

    /// The values around `bodies` that they read.
    pub(crate) fn captures(&self, ir: &Ir, bodies: &[Body]) -> Vec<ValueId> {
        let (mut pending, mut inner): (Vec<_>, _) = (bodies.iter().collect(), HashSet::default());
        let mut read = Vec::new();
        while let Some(body) = pending.pop() {
            inner.insert(body.scope);
            read.extend(&body.results);
            for &node in self.of(body.scope) {
                read.extend(ir[node].kind.inputs());
                pending.extend(ir[node].kind.bodies());
            }
        }
        read.retain(|&value| !inner.contains(&ir.scope_of(value)));
        read.sort_unstable();
        read.dedup();
        read
    }
}

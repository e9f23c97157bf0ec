//! Branches and loops. The nodes that their closures add form a subgraph, which can read the values
//! around it.

use nd4rs_array::DType;

use super::{Graph, Operand, Value};
use crate::Result;
use crate::ir::{Body, Ir, Loop, NodeId, Origin, ValueId};

impl Graph {
    /// An `If`: the results of `then` if the one value of `condition` is true, and otherwise those of
    /// `otherwise`. Only that branch runs. The two give the same types, in any shapes.
    #[track_caller]
    pub fn if_else<'g, A, B>(
        &'g self,
        condition: Value<'g>,
        then: impl FnOnce() -> A,
        otherwise: impl FnOnce() -> B,
    ) -> Vec<Value<'g>>
    where
        A: IntoIterator<Item = Value<'g>>,
        B: IntoIterator<Item = Value<'g>>,
    {
        let origin = Origin::caller();
        let first = self.ir().open_body();
        let (first, count) = self.close(first, then().into_iter().collect());
        let second = self.ir().open_body();
        let (second, _) = self.close(second, otherwise().into_iter().collect());
        self.add_control(count, &origin, |ir| {
            Ok(ir.add_if(condition.id_in(self)?, [first?, second?], &origin))
        })
    }

    /// A `Loop`: runs `body` while `condition` is true, `most_turns` times at most.
    ///
    /// `body` is given the turn, an `i64` from 0, and the carried values, which start as `initial` and
    /// may change their shapes. It returns the next condition, and a list of the next carried values and
    /// then any others. The results are the last carried values, and those others stacked along a new
    /// first axis.
    ///
    /// ```
    /// # use nd4rs_graph::{Graph, dims, inputs};
    /// # use {nd4rs_array::{DType, ndarray::arr0}, nd4rs_ops as _};
    /// let g = Graph::new();
    /// let x = g.input("x", DType::I32, dims![]);
    /// let results = g.repeat_while(true, 100, &[x], |_turn, carried| {
    ///     let doubled = carried[0] * 2;
    ///     (g.less(doubled, 20), [doubled, doubled])
    /// });
    /// g.output("all", results[1]);
    ///
    /// let mut runner = g.compile()?.runner();
    /// let all = runner.run(inputs!["x" => &arr0(3)])?.get("all")?;
    /// assert_eq!(all.as_slice::<i32>()?, [6, 12, 24]);
    /// # Ok::<(), nd4rs_graph::Error>(())
    /// ```
    #[track_caller]
    pub fn repeat_while<'g, C, R>(
        &'g self,
        condition: impl Into<Operand<'g>>,
        most_turns: impl Into<Operand<'g>>,
        initial: &[Value<'g>],
        body: impl FnOnce(Value<'g>, &[Value<'g>]) -> (C, R),
    ) -> Vec<Value<'g>>
    where
        C: Into<Operand<'g>>,
        R: IntoIterator<Item = Value<'g>>,
    {
        self.add_loop([condition.into(), most_turns.into()], initial, &[], |parameters| {
            let (condition, results) = body(parameters[0], &parameters[1..]);
            (condition.into(), results.into_iter().collect())
        })
    }

    /// A `Scan`: runs `body` once for each index along the first axis of `sequences`.
    ///
    /// `body` is given the carried values, which start as `initial` and keep their shapes, and a slice
    /// of each sequence. It returns the next carried values and then any others. The results are the last
    /// carried values, and those others stacked along a new first axis.
    #[track_caller]
    pub fn scan<'g, R: IntoIterator<Item = Value<'g>>>(
        &'g self,
        initial: &[Value<'g>],
        sequences: &[Value<'g>],
        body: impl FnOnce(&[Value<'g>], &[Value<'g>]) -> R,
    ) -> Vec<Value<'g>> {
        let most_turns = if sequences.is_empty() { 0 } else { i64::MAX };
        self.add_loop([true.into(), most_turns.into()], initial, sequences, |parameters| {
            let (carried, slices) = parameters[1..].split_at(initial.len());
            (true.into(), body(carried, slices).into_iter().collect())
        })
    }

    #[track_caller]
    fn add_loop<'g>(
        &'g self,
        [condition, most_turns]: [Operand<'g>; Loop::CONTROLS],
        initial: &[Value<'g>],
        sequences: &[Value<'g>],
        fill: impl FnOnce(&[Value<'g>]) -> (Operand<'g>, Vec<Value<'g>>),
    ) -> Vec<Value<'g>> {
        let origin = Origin::caller();
        let own = |operand: Operand<'g>, dtype| {
            self.add_value(&origin, |ir, _| operand.into_id(self, ir, dtype))
        };
        let controls = [own(condition, DType::Bool), own(most_turns, DType::I64)];
        let others = initial.iter().chain(sequences).map(|&value| own(value.into(), DType::F32));
        let inputs: Vec<ValueId> =
            controls.into_iter().chain(others).map(|value| value.id).collect();

        let body = self.ir().open_loop_body(&inputs, sequences.len());
        let parameters: Vec<_> = body.parameters.iter().map(|&id| self.value(id)).collect();
        let (condition, mut results) = fill(&parameters);
        results.insert(0, own(condition, DType::Bool));
        let (body, count) = self.close(body, results);
        self.add_control((count - 1).max(initial.len()), &origin, |ir| {
            Ok(ir.add_loop(inputs.into(), sequences.len(), body?, &origin))
        })
    }

    /// The body, and the number of its results.
    fn close(&self, body: Body, results: Vec<Value>) -> (Result<Body>, usize) {
        let (count, ids) = (results.len(), self.ids(results));
        let body = self.ir().close_body(body, ids.clone().unwrap_or_default());
        (ids.map(|_| body), count)
    }

    fn add_control(
        &self,
        count: usize,
        origin: &Origin,
        make: impl FnOnce(&mut Ir) -> Result<NodeId>,
    ) -> Vec<Value<'_>> {
        let ir = &mut *self.ir();
        let node = make(ir).unwrap_or_else(|error| ir.add_failed(error, &[], count, origin));
        ir[node].outputs().take(count).map(|output| self.value(output)).collect()
    }
}

//! Arithmetic on shapes and axes that several operators need.

use nd4rs_array::{Array, DType};
use nd4rs_graph::{Graph, Operand, Value};

pub(super) trait ShapeMath {
    /// A vector of `i64` from numbers, lists and values, in turn.
    fn list<'g>(&'g self, parts: impl IntoIterator<Item = Operand<'g>>) -> Value<'g>;

    /// A scalar of `dtype`. It may be infinite, or rounded.
    fn number(&self, value: f64, dtype: DType) -> Value<'_>;

    /// `x` in the type of `like`.
    fn cast_like<'g>(&'g self, x: Value<'g>, like: Value<'g>) -> Value<'g>;

    /// `x` in `f32` if it has a half type, for a formula of many steps.
    fn widened<'g>(&'g self, x: Value<'g>) -> Value<'g>;

    /// The lengths of `x` from axis `start` up to `end`. Those count from the end if they are negative.
    fn lengths<'g>(&'g self, x: Value<'g>, start: i64, end: i64) -> Value<'g>;

    /// From 0 up to `count`, in `i64`.
    fn indices<'g>(&'g self, count: impl Into<Operand<'g>>) -> Value<'g>;

    /// The axes of `x` from `first` on, which counts from the end if it is negative.
    fn axes_from<'g>(&'g self, x: Value<'g>, first: i64) -> Value<'g>;

    /// A vector, shaped so that it broadcasts along `axis` of `x`.
    fn along<'g>(&'g self, vector: Value<'g>, x: Value<'g>, axis: i64) -> Value<'g>;

    /// NumPy's `x[starts:ends:steps]` along `axes`.
    fn slice_axes<'g>(
        &'g self,
        x: Value<'g>,
        axes: Value<'g>,
        bounds: [Value<'g>; 2],
        steps: Option<Value<'g>>,
    ) -> Value<'g>;

    /// `x[start:end]` along one axis.
    fn slice_axis<'g>(
        &'g self,
        x: Value<'g>,
        axis: i64,
        start: impl Into<Operand<'g>>,
        end: impl Into<Operand<'g>>,
    ) -> Value<'g> {
        self.slice_axes(
            x,
            self.list([axis.into()]),
            [self.list([start.into()]), self.list([end.into()])],
            None,
        )
    }

    /// `x` with its axis `from` at `to`, and the others in their order.
    fn move_axis<'g>(&'g self, x: Value<'g>, from: i64, to: i64) -> Value<'g>;
}

impl ShapeMath for Graph {
    fn list<'g>(&'g self, parts: impl IntoIterator<Item = Operand<'g>>) -> Value<'g> {
        list(self, parts.into_iter().collect())
    }

    fn number(&self, value: f64, dtype: DType) -> Value<'_> {
        self.cast(self.constant(Array::from_vec(vec![value], []).expect("it is one value")), dtype)
    }

    fn cast_like<'g>(&'g self, x: Value<'g>, like: Value<'g>) -> Value<'g> {
        cast(self, x, like.element_type())
    }

    fn widened<'g>(&'g self, x: Value<'g>) -> Value<'g> {
        if matches!(x.element_type(), DType::F16 | DType::BF16) {
            self.cast(x, DType::F32)
        } else {
            x
        }
    }

    fn lengths<'g>(&'g self, x: Value<'g>, start: i64, end: i64) -> Value<'g> {
        let shape = self.shape_of(x);
        if (start, end) == (0, i64::MAX) {
            shape
        } else {
            self.strided_slice(shape, [start], [end])
        }
    }

    fn indices<'g>(&'g self, count: impl Into<Operand<'g>>) -> Value<'g> {
        self.range(count).dtype(DType::I64)
    }

    fn axes_from<'g>(&'g self, x: Value<'g>, first: i64) -> Value<'g> {
        let all = self.indices(
            x.dims().map_or_else(|| Operand::from(self.rank(x)), |dims| dims.len().into()),
        );
        if first == 0 { all } else { self.strided_slice(all, [first], [i64::MAX]) }
    }

    fn along<'g>(&'g self, vector: Value<'g>, x: Value<'g>, axis: i64) -> Value<'g> {
        let ones = self.ones_as(self.strided_slice(self.axes_from(x, axis), [1], [i64::MAX]));
        self.reshape(vector, self.list([(-1).into(), ones.into()]))
    }

    fn slice_axes<'g>(
        &'g self,
        x: Value<'g>,
        axes: Value<'g>,
        [starts, ends]: [Value<'g>; 2],
        steps: Option<Value<'g>>,
    ) -> Value<'g> {
        let all = self.axes_from(x, 0);
        let spread = |given, otherwise: i64| {
            self.scatter_elements(self.fill_as(all, otherwise), axes, cast(self, given, DType::I64))
        };
        let slice = self.strided_slice(x, spread(starts, 0), spread(ends, i64::MAX));
        steps.map_or(slice, |steps| slice.strides(spread(steps, 1)))
    }

    fn move_axis<'g>(&'g self, x: Value<'g>, from: i64, to: i64) -> Value<'g> {
        if from == to {
            return x;
        }
        // Each axis is sorted by its place among the others, and the one that moves falls between two.
        let all = self.axes_from(x, 0);
        let [from, to] = [from, to].map(|axis| self.gather(all, axis).negative_indices(true));
        let places = (all - self.greater(all, from)) * 2;
        self.permute(x).axes(
            self.argsort(self.select(self.equals(all, from), to * 2 - 1, places).broadcast(true)),
        )
    }
}

fn list<'g>(g: &'g Graph, parts: Vec<Operand<'g>>) -> Value<'g> {
    let parts: Vec<_> =
        parts.into_iter().map(|part| cast(g, g.reshape(part, [-1]), DType::I64)).collect();
    if let [only] = parts[..] { only } else { g.concat(parts) }
}

fn cast<'g>(g: &'g Graph, x: Value<'g>, dtype: DType) -> Value<'g> {
    if x.element_type() == dtype { x } else { g.cast(x, dtype) }
}

use nd4rs_array::{DType, Element, InOut, TypeSet, View, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, fold, zip_values};

use crate::Result;
use crate::by_value::{exceeds_f64, zip_exactly};
use crate::keys::is_signed;
use crate::reshaped::Reshaped;

/// How two values may stand to each other. Of NaN, only `NotEqual` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Writes whether `relation` holds of `x` and `y`, which broadcast to `z`.
///
/// Numbers of any two types are compared exactly.
pub fn compare(
    launch: &LaunchContext,
    relation: Relation,
    x: &View,
    y: &View,
    z: &mut ViewMut,
) -> Result {
    let (x, y) = match relation {
        Relation::Greater | Relation::GreaterOrEqual => (y, x),
        _ => (x, y),
    };
    let types = [x.dtype(), y.dtype()];
    let operands = Operands { launch, relation, x_z: InOut::new(x, z), y };
    match types {
        [first, second] if first == second && !first.is_float() => {
            match_dtype!(first, T in INTEGERS => operands.compare::<T, T, T>(), _ => operands.compare::<bool, bool, bool>())
        }
        _ if types.iter().any(|dtype| dtype.is_float()) => {
            match types.iter().all(|&dtype| dtype == DType::F32 || dtype.size() < 4) {
                true => operands.compare::<f32, f32, f32>(),
                false if exceeds_f64(launch, [x, y])? => operands.compare_exactly(),
                false => operands.compare::<f64, f64, f64>(),
            }
        }
        [DType::U64, other] if is_signed(other) => operands.compare::<u64, i64, i128>(),
        [other, DType::U64] if is_signed(other) => operands.compare::<i64, u64, i128>(),
        _ if types.contains(&DType::U64) => operands.compare::<u64, u64, u64>(),
        _ => operands.compare::<i64, i64, i64>(),
    }
}

/// Writes to the scalar `z` whether `relation` holds of each value of `x` and the next, in
/// row-major order.
pub fn holds_for_neighbours(
    launch: &LaunchContext,
    relation: Relation,
    x: &View,
    z: &mut ViewMut,
) -> Result {
    z.spec().require_type("z", TypeSet::BOOL)?;
    z.spec().require_shape("z", &[])?;
    let (len, pairs) = (x.len(), x.len().saturating_sub(1));
    let (x, mut truths) =
        (Reshaped::new(launch, x, &[len])?, launch.scratch(DType::Bool, [pairs])?);
    let (earlier, later) = (x.view().slice(0, 0..pairs)?, x.view().slice(0, len - pairs..len)?);
    compare(launch, relation, &earlier, &later, &mut truths.view_mut())?;
    fold(launch, Fold::Min, &truths.view(), z)
}

struct Operands<'a> {
    launch: &'a LaunchContext,
    relation: Relation,
    x_z: InOut<'a>,
    y: &'a View<'a>,
}

/// For `Greater` and `GreaterOrEqual`, the operands have been exchanged.
impl Operands<'_> {
    fn compare_exactly(self) -> Result {
        let relation = self.relation;
        zip_exactly(self.launch, self.x_z, self.y, &|x, y| match relation {
            Relation::Equal => x == y,
            Relation::NotEqual => x != y,
            Relation::Less | Relation::Greater => x < y,
            Relation::LessOrEqual | Relation::GreaterOrEqual => x <= y,
        })
    }

    fn compare<X: Element, Y: Element, Common: From<X> + From<Y> + PartialOrd>(self) -> Result {
        macro_rules! by {
            ($operator:tt) => {
                zip_values(self.launch, self.x_z, self.y, |x: X, y: Y| Common::from(x) $operator Common::from(y))
            };
        }
        match self.relation {
            Relation::Equal => by!(==),
            Relation::NotEqual => by!(!=),
            Relation::Less | Relation::Greater => by!(<),
            Relation::LessOrEqual | Relation::GreaterOrEqual => by!(<=),
        }
    }
}

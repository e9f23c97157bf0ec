use std::borrow::Cow;
use std::collections::BTreeMap;

use nd4rs_array::{Array, DType};
use nd4rs_declarable::descriptor::Arity;
use nd4rs_declarable::{ArgValue, Args, LaunchContext, Op};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Error, Graph, Operand, Result, Value};

/// How a [`Trainer`](crate::Trainer) changes the weights: by one of the `updaters` ops, with its settings.
///
/// ```
/// use nd4rs_graph::Optimizer;
///
/// let adamw = Optimizer::adam(1e-3).weight_decay(0.01).clip_norm(1.0);
/// let nesterov = Optimizer::new("nesterovs_updater", 0.1).with("momentum", 0.95);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Optimizer {
    updater: String,
    pub(super) learning_rate: f64,
    args: BTreeMap<Cow<'static, str>, ArgValue>,
    weight_decay: f64,
    clip_norm: Option<f64>,
}

/// The states that change between steps without the step's doing.
#[derive(Clone, Copy)]
pub(super) struct Settings<'g> {
    learning_rate: Value<'g>,
    iteration: Value<'g>,
}

impl Settings<'_> {
    pub(super) const COUNT: usize = 2;
}

impl Optimizer {
    /// The updater with this name, such as `rms_prop_updater`, or one of your own.
    ///
    /// An updater takes the gradient `g`, its moments, and perhaps the `parameters`. It gives the
    /// `update` to subtract, and the next moments, which start as zeros.
    pub fn new(updater: &str, learning_rate: f64) -> Optimizer {
        Optimizer {
            updater: updater.to_owned(),
            learning_rate,
            args: BTreeMap::new(),
            weight_decay: 0.0,
            clip_norm: None,
        }
    }

    /// Plain gradient descent.
    pub fn sgd(learning_rate: f64) -> Optimizer {
        Optimizer::new("sgd_updater", learning_rate)
    }

    /// PyTorch's Adam, and with a [`weight_decay`](Self::weight_decay) its AdamW.
    pub fn adam(learning_rate: f64) -> Optimizer {
        Optimizer::new("adamw_updater", learning_rate)
    }

    /// Sets an argument of the updater, such as `beta2`.
    pub fn with(mut self, argument: &'static str, value: impl Into<ArgValue>) -> Optimizer {
        self.args.insert(argument.into(), value.into());
        self
    }

    /// Also shrinks each weight by `decay` times the learning rate in each step, whatever its gradient.
    pub fn weight_decay(self, decay: f64) -> Optimizer {
        Optimizer { weight_decay: decay, ..self }
    }

    /// First scales the gradients down, if the Euclidean norm of them all is above `limit`.
    pub fn clip_norm(self, limit: f64) -> Optimizer {
        Optimizer { clip_norm: Some(limit).filter(|&limit| limit != f64::INFINITY), ..self }
    }

    /// Adds the settings, the moments and the updates for each named weight, given its gradient.
    pub(super) fn add_step<'g>(&self, g: &'g Graph, weights: Vec<(&str, Value<'g>)>) -> Result {
        let op = self.checked_updater()?;
        require!(
            !weights.is_empty(),
            Argument,
            "the loss depends on no weight that can be trained"
        );
        let learning_rate = g.state("optimizer/learning_rate", Array::zeros(DType::F64, [])?);
        let settings = Settings {
            learning_rate,
            iteration: g.state("optimizer/iteration", Array::zeros(DType::U64, [])?),
        };

        let mut gradients: Vec<_> = weights.iter().map(|weight| weight.1).collect();
        if let Some(limit) = self.clip_norm {
            gradients = g.clip_by_global_norm(gradients, limit).output_list(weights.len() + 1);
        }
        weights
            .into_iter()
            .zip(gradients)
            .try_for_each(|((name, _), gradient)| self.add_update(g, op, settings, name, gradient))
    }

    fn add_update<'g>(
        &self,
        g: &'g Graph,
        op: &'static Op,
        settings: Settings<'g>,
        name: &str,
        gradient: Value<'g>,
    ) -> Result {
        let weight = g.get(name);
        let shape: Vec<_> = weight.dims().into_iter().flatten().flatten().collect();
        let (mut operands, mut moments) = (Vec::<(_, Operand)>::new(), Vec::new());
        for input in op.inputs() {
            let value = match input.name() {
                "g" => gradient,
                "parameters" => weight,
                "learning_rate" => settings.learning_rate,
                "iteration" => settings.iteration,
                _ if input.arity() == Arity::Optional => continue,
                moment => {
                    // A half type would lose the small changes that a moment sums.
                    let dtype =
                        if weight.element_type() == DType::F64 { DType::F64 } else { DType::F32 };
                    moments.push(g.state(
                        &format!("optimizer/{moment}/{name}"),
                        Array::zeros(dtype, &shape)?,
                    ));
                    moments[moments.len() - 1]
                }
            };
            operands.push((input.name(), value.into()));
        }
        let decays_itself = op.arguments().iter().any(|argument| argument.name() == "weight_decay");
        operands.extend(decays_itself.then(|| ("weight_decay", self.weight_decay.into())));
        let given = |name: &'static str| Some((name, self.args.get(name)?.clone().into()));
        operands.extend(op.arguments().iter().filter_map(|argument| given(argument.name())));

        let outputs = g.call(op.name(), operands).output_list(1 + moments.len());
        moments.into_iter().zip(&outputs[1..]).for_each(|(moment, &next)| g.update(moment, next));
        let mut update = outputs[0];
        if op.inputs().iter().all(|input| input.name() != "learning_rate") {
            update = update * settings.learning_rate;
        }
        if !decays_itself && self.weight_decay != 0.0 {
            update = g.axpy(weight, update).alpha(settings.learning_rate * self.weight_decay);
        }
        g.update(weight, weight - update);
        Ok(())
    }

    fn checked_updater(&self) -> Result<&'static Op> {
        let op = nd4rs_declarable::op(&self.updater)?;
        let is_updater = op.inputs().first().is_some_and(|first| first.name() == "g")
            && op.outputs()[0].name() == "update";
        require!(
            is_updater,
            Argument,
            "`{op}` is no updater, which takes `g` and gives an `update`"
        );
        let (decay, limit) = (self.weight_decay, self.clip_norm.unwrap_or(1.0));
        require!(
            decay.is_finite() && decay >= 0.0,
            Argument,
            "the weight decay must be finite and not negative, but is {decay}"
        );
        require!(
            limit.is_finite() && limit > 0.0,
            Argument,
            "the limit on the norm must be above 0, but is {limit}"
        );
        let is_ours = |name: &str| ["learning_rate", "iteration"].contains(&name);
        let names =
            || op.arguments().iter().map(|argument| argument.name()).filter(|name| !is_ours(name));
        if let Some(name) = self.args.keys().find(|&given| names().all(|name| name != given)) {
            let known = crate::error::listing(names());
            return Err(Error::Name(format!(
                "`{}` has no setting `{name}`; it has {known}",
                op.name()
            )));
        }
        self.check_learning_rate()?;

        // A setting that only the op refuses would otherwise fail a step midway.
        let zeros = Array::zeros(DType::F32, [1])?;
        let inputs: Vec<_> = op
            .inputs()
            .iter()
            .filter(|input| input.arity() == Arity::One)
            .map(|_| zeros.view())
            .collect();
        let rate = op.arguments().iter().filter(|argument| argument.name() == "learning_rate");
        let args = rate
            .fold(Args::new(), |args, argument| args.named(argument.name(), self.learning_rate));
        op.run(
            LaunchContext::global(),
            &inputs,
            &self
                .args
                .clone()
                .into_iter()
                .fold(args, |args, (name, value)| args.named(name, value)),
        )?;
        Ok(op)
    }

    fn check_learning_rate(&self) -> Result {
        let rate = self.learning_rate;
        require!(
            rate.is_finite() && rate >= 0.0,
            Argument,
            "the learning rate must be finite and not negative, but is {rate}"
        );
        Ok(())
    }

    /// Takes the arrays of the [`Settings`] from `states`, and fills them for a step.
    pub(super) fn write_settings<'a>(
        &self,
        states: &mut impl Iterator<Item = &'a mut Array>,
        steps: u64,
    ) -> Result<[&'a mut Array; Settings::COUNT]> {
        self.check_learning_rate()?;
        let [learning_rate, iteration] =
            std::array::from_fn(|_| states.next().expect("the settings come first"));
        (learning_rate.as_slice_mut()?[0], iteration.as_slice_mut()?[0]) =
            (self.learning_rate, steps);
        Ok([learning_rate, iteration])
    }
}

//! The trainer, and its checkpoints.

use nd4rs::DType::{F32, F64, I64};
use nd4rs::graph::{Graph, Optimizer, Trainer, Value, dims, inputs};
use nd4rs::ndarray::{arr0, array};
use nd4rs::{Array, LaunchContext, ops};

use crate::support::{assert_close, numbers, run, uniform, vector};

/// A loss whose gradient for `w` is `slope`, and for `b` is 1.
fn linear(g: &Graph) -> Value<'_> {
    let (w, b) = (g.weight("w", vector(&[1.0, -2.0])), g.weight("b", vector(&[10.0])));
    g.reduce_sum(w * g.input("slope", F64, dims![2])) + g.reduce_sum(b)
}

/// `w` after a step on the slope (2, 2) at each learning rate.
fn stepped(optimizer: Optimizer, rates: &[f64]) -> Vec<f64> {
    let g = Graph::new();
    let mut trainer = Trainer::new(&g, linear(&g), optimizer).unwrap();
    for &rate in rates {
        trainer.set_learning_rate(rate);
        trainer.step(inputs!["slope" => &array![2.0, 2.0]]).unwrap();
    }
    numbers(&*g.array("w").unwrap()).iter().map(|w| (w * 1e6).round() / 1e6).collect()
}

#[test]
fn steps_follow_their_formulas() {
    assert_eq!(stepped(Optimizer::sgd(0.0), &[0.5, 0.25]), [-0.5, -3.5]);
    assert_eq!(stepped(Optimizer::sgd(0.0).weight_decay(0.2), &[0.5]), [-0.1, -2.8]);
    // The norm of all the gradients is 3.
    assert_eq!(stepped(Optimizer::sgd(0.0).clip_norm(1.5), &[1.0]), [0.0, -3.0]);
    // With a steady gradient, each of Adam's steps is the learning rate.
    assert_eq!(stepped(Optimizer::adam(0.0), &[0.1, 0.2, 0.3]), [0.4, -2.6]);
    assert_eq!(stepped(Optimizer::adam(0.0).weight_decay(0.5), &[0.1]), [0.85, -2.0]);
    assert_eq!(
        stepped(Optimizer::new("nesterovs_updater", 0.0).with("momentum", 0.5), &[0.1, 0.1]),
        [0.35, -2.65]
    );
}

#[test]
fn every_updater_lowers_a_loss() {
    for updater in nd4rs::all_ops().filter(|op| op.name().ends_with("_updater")) {
        let required = updater
            .arguments()
            .iter()
            .filter(|argument| argument.default().is_none() && argument.name() != "learning_rate");
        let optimizer = required
            .fold(Optimizer::new(updater.name(), 0.0), |optimizer, argument| {
                optimizer.with(argument.name(), 0.5)
            });
        assert!(stepped(optimizer.weight_decay(1e-9), &[0.1, 0.1])[0] < 1.0, "{updater}");
    }
}

#[test]
fn a_frozen_weight_stays_and_two_trainers_share_a_graph() {
    let g = Graph::new();
    let loss = linear(&g);
    let mut trainers = ["w", "b"].map(|frozen| {
        g.freeze(|name| name == frozen);
        Trainer::new(&g, loss, Optimizer::sgd(1.0)).unwrap()
    });
    let before = g.array("b").unwrap();
    let losses =
        [0, 1, 0].map(|which| trainers[which].step(inputs!["slope" => &array![1.0, 1.0]]).unwrap());
    assert_eq!(losses, [9.0, 8.0, 6.0]);
    assert_eq!(
        ["w", "b"].map(|name| numbers(&*g.array(name).unwrap())),
        [&[0.0, -3.0][..], &[8.0]]
    );
    assert_eq!(numbers(&*before), [10.0]);
}

#[test]
fn wrong_settings_are_refused() {
    let g = Graph::new();
    let loss = linear(&g);
    let message = |loss, optimizer| Trainer::new(&g, loss, optimizer).unwrap_err().to_string();
    assert_eq!(
        message(g.get("w"), Optimizer::sgd(0.1)),
        "the loss must be one value, but is f64[2]"
    );
    assert!(
        message(loss, Optimizer::sgd(f64::NAN)).starts_with("the learning rate must be finite")
    );
    assert!(
        message(loss, Optimizer::adam(0.1).with("beta1", 2.0)).starts_with("adamw_updater: beta1")
    );
    assert!(message(loss, Optimizer::new("relu", 0.1)).contains("is no updater"));
    assert!(
        message(loss, Optimizer::adam(0.1).with("beta", 0.5))
            .contains("has no setting `beta`; it has `beta1`")
    );
    assert_eq!(
        message(g.reduce_sum(g.get("slope")), Optimizer::sgd(0.1)),
        "the loss depends on no weight that can be trained"
    );
}

#[test]
fn dropout_and_batch_norm_differ_between_training_and_inference() {
    let g = Graph::new();
    let (nn, x) = (g.layers(0), g.input("x", F32, dims!["batch", 1]));
    g.output("dropped", nn.dropout(x, 0.5));
    let z = g.output("normalized", nn.batch_norm("bn", x));
    let loss =
        g.reduce_mean(z * z) + 100.0 * g.reduce_min(nn.dropout(g.ones_as(g.tile(x, [50, 1])), 0.5));
    let x = array![[1.0_f32], [5.0]];
    let loss =
        Trainer::new(&g, loss, Optimizer::sgd(0.0)).unwrap().step(inputs!["x" => &x]).unwrap();
    assert!((loss - 1.0).abs() < 1e-4, "{loss}");

    // The batch has the mean 3, and the unbiased variance 8.
    let normalized = x.mapv(|x| (x - 0.3) / (0.9_f32 + 0.8 + 1e-5).sqrt());
    let expected = [&x, &normalized].map(|array| nd4rs::View::from(array).to_array().unwrap());
    assert_close(&run(&g, inputs!["x" => &x]), &expected, 1e-6, "inference");
}

fn network(g: &Graph) -> Value<'_> {
    let (nn, images) = (g.layers(3), g.input("images", F32, dims!["batch", 2, 24, 24]));
    let x = nn.dropout(g.relu(nn.batch_norm("bn", nn.conv2d("conv", images, 8, 3))), 0.3);
    let logits = g.output("logits", nn.linear("head", g.flatten_2d(x), 5));
    g.reduce_mean(g.sparse_softmax_cross_entropy_loss_with_logits(
        g.input("labels", I64, dims!["batch"]),
        logits,
    ))
}

fn step(trainer: &mut Trainer) -> f64 {
    let (seed, batch) = (trainer.steps() as i64, 16 + trainer.steps() as usize % 2);
    let labels = ops::randomuniform(seed, &[batch]).max(5.0).dtype(I64).run().unwrap();
    trainer
        .step(inputs!["images" => &uniform(F32, &[batch, 2, 24, 24], seed), "labels" => &labels])
        .unwrap()
}

fn trainer_of(g: &Graph) -> Trainer {
    let loss = network(g);
    g.freeze(|name| name == "bn.bias");
    let mut trainer = Trainer::new(
        g,
        loss,
        Optimizer::adam(1e-2).weight_decay(0.1).clip_norm(1.0).with("beta2", 0.99),
    )
    .unwrap();
    trainer.set_seed(11);
    trainer
}

fn saved_bytes(trainer: &Trainer) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    trainer.save(folder.path().join("last.safetensors")).unwrap();
    std::fs::read(folder.path().join("last.safetensors")).unwrap()
}

#[test]
fn training_that_is_resumed_ends_with_the_same_bits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint.safetensors");
    let train = |stops: &[u64], threads| {
        let launch = LaunchContext::default().with_threads(threads);
        let (mut trainer, mut losses) = (trainer_of(&Graph::new()).on(&launch), Vec::new());
        while trainer.steps() < 8 {
            trainer.set_learning_rate(trainer.learning_rate() * 0.9);
            losses.push(step(&mut trainer));
            if stops.contains(&trainer.steps()) {
                trainer.save(&path).unwrap();
                trainer = Trainer::load(&path).unwrap().on(&launch);
            }
        }
        (losses, saved_bytes(&trainer))
    };
    let (unbroken, resumed) = (train(&[], 1), train(&[1, 5], 3));
    assert_eq!(unbroken.0, resumed.0);
    assert!(unbroken.1 == resumed.1);
    assert_eq!(Graph::load(&path).unwrap().weight_names().len(), 6);
}

#[test]
fn a_step_that_fails_changes_nothing() {
    let mut trainer = trainer_of(&Graph::new());
    step(&mut trainer);
    let before = saved_bytes(&trainer);
    let images = Array::zeros(F32, [1, 2, 24, 24]).unwrap();
    assert!(trainer.step(inputs!["images" => &images, "labels" => &array![5_i64]]).is_err());
    assert!(trainer.step(inputs!["images" => &images, "labels" => &arr0(0_i64)]).is_err());
    assert!(saved_bytes(&trainer) == before);
}

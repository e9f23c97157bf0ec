//! Every op against values from its definition. The cases are in the families' files.

use nd4rs_tests::values::faults;

#[test]
fn every_op_gives_the_values_of_its_definition() {
    let families = [
        crate::activations::cases(),
        crate::arithmetic::cases(),
        crate::attention::cases(),
        crate::clipping::cases(),
        crate::conversions::cases(),
        crate::convolution::cases(),
        crate::counting::cases(),
        crate::creation::cases(),
        crate::dense::cases(),
        crate::detection::cases(),
        crate::einsum::cases(),
        crate::elementary::cases(),
        crate::fused::cases(),
        crate::images::cases(),
        crate::indexing::cases(),
        crate::kinks::cases(),
        crate::linalg::cases(),
        crate::logic::cases(),
        crate::losses::beam::cases(),
        crate::losses::ctc::cases(),
        crate::losses::textbook::cases(),
        crate::normalization::cases(),
        crate::ordering::cases(),
        crate::pooling::cases(),
        crate::products::cases(),
        crate::quantization::cases(),
        crate::random::cases(),
        crate::rearranging::cases(),
        crate::recurrent::cases(),
        crate::reductions::cases(),
        crate::scans::cases(),
        crate::segments::cases(),
        crate::shapes::cases(),
        crate::signal::cases(),
        crate::slicing::cases(),
        crate::special::cases(),
        crate::spectral::cases(),
        crate::updaters::cases(),
    ];
    let cases: Vec<_> = families.into_iter().flatten().collect();
    // Other tests declare ops of their own.
    let ours = nd4rs::all_ops().filter(|op| !op.module().starts_with(env!("CARGO_CRATE_NAME")));
    let faults = faults(ours, &cases);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

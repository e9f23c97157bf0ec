//! What an unknown name leads to.

#[track_caller]
fn suggests(name: &str, meant: Option<&str>) {
    let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
    assert_eq!(nd4rs::op(name).unwrap_err().to_string(), format!("unknown op `{name}`{hint}"));
}

#[test]
fn a_name_from_numpy_pytorch_or_onnx_leads_to_its_op() {
    suggests("silu", Some("swish"));
    suggests("sum", Some("reduce_sum"));
    suggests("mean", Some("reduce_mean"));
    suggests("conv3d", Some("conv3dnew"));
    suggests("leaky_relu", Some("lrelu"));
    suggests("LeakyRelu", Some("lrelu"));
    // ONNX's `Sum` adds several arrays.
    suggests("Sum", Some("mergeadd"));
}

#[test]
fn a_typo_leads_to_its_op() {
    suggests("sofmax", Some("softmax"));
    suggests("matmull", Some("matmul"));
    suggests("rleu", Some("relu"));
    suggests("layernorm", Some("layer_norm"));
    suggests("Reduce_Sum", Some("reduce_sum"));
    suggests("leaky_rleu", Some("lrelu"));
}

#[test]
fn an_op_that_nd4rs_lacks_leads_nowhere() {
    for name in ["conv4d", "celu", "glu", ""] {
        suggests(name, None);
    }
}

#[test]
fn an_op_that_is_left_out_says_why() {
    for (name, reason) in
        [("Switch", "control flow"), ("TensorArrayReadV3", "lists"), ("set_seed", "takes a seed")]
    {
        let error = nd4rs::op(name).unwrap_err();
        assert_eq!(error.kind(), nd4rs::ErrorKind::UnknownOp);
        let message = error.to_string();
        assert!(
            message.contains("it is left out, because") && message.contains(reason),
            "{message}"
        );
    }
}

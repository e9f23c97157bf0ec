"""ONNX Runtime, on a graph of one op, with its inputs and outputs bound ahead."""

from typing import Any

import onnx_graphs
import onnxruntime
import recurrent
from onnxruntime.capi import onnxruntime_pybind11_state as refusals
from work import MODELS, THREADS, Prepared, Work


def prepare(work: Work) -> Prepared | None:
    if work.dtype == "bf16" or work.is_strided:
        return None
    if (work.op, work.dtype) == ("scaled_dot_product_attention", "f64"):
        # Its result has only the precision of f32.
        return None
    if work.op == "stft" and len(work.inputs[1]).bit_count() > 1:
        # It loses two digits where the length is no power of two.
        return None
    if work.op in MODELS:
        import models

        model, fed = models.export(work.op, work.inputs[0]), {"x0": work.inputs[0]}
    elif graph := recurrent.onnx_graph(work) or onnx_graphs.build(work):
        model, fed = graph.serialize(), graph.fed
    else:
        return None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.log_severity_level = 4
    try:
        runtime = onnxruntime.InferenceSession(model, options)
    except refusals.NotImplemented:
        return None

    binding, share = runtime.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
    bound = {name: share(x.numpy()) for name, x in fed.items()}
    for name, value in bound.items():
        binding.bind_ortvalue_input(name, value)
    for name, output in work.outputs.items():
        binding.bind_ortvalue_output(name, share(output.numpy()))

    # The default argument keeps the arrays alive.
    def call(_: object = (bound, work)) -> Any:
        runtime.run_with_iobinding(binding)

    return Prepared(call, lambda _: list(work.outputs.values()))

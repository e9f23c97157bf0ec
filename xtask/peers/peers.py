"""Serves the benchmark's requests for PyTorch and ONNX Runtime.

xtask/src/bench/host.rs has the protocol.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
import onnx
import onnxruntime
import torch
from onnxruntime.capi import onnxruntime_pybind11_state as refusals

Json = dict[str, Any]
# It returns its output.
Call = Callable[[], Any]

THREADS = int(os.environ["OMP_NUM_THREADS"])
DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
}
LAYER_NORM_EPSILON = 1e-5


def load(work: Json) -> list[Any]:
    tensors = []
    for given in work["inputs"]:
        data = bytearray(Path(given["path"]).read_bytes())
        # The clone is aligned as PyTorch likes it.
        tensor = torch.frombuffer(data, dtype=DTYPES[given["dtype"]]).clone()
        tensor = tensor.reshape(given["shape"])
        if given["view"] == "transposed":
            tensor = tensor.T
        elif given["view"] == "sliced":
            tensor = tensor[:, 8:-16]
        elif given["view"] == "stepped":
            tensor = tensor[:, ::2]
        tensors.append(tensor)
    return tensors


def new_output(work: Json) -> Any:
    return torch.zeros(work["output"]["shape"], dtype=DTYPES[work["output"]["dtype"]])


def fused_adam(g: Any, v: Any, m: Any, z: Any) -> Call:
    """The first step, which leaves our update in parameters that start at 0."""
    steps = [torch.ones(())]
    settings = {"lr": -1e-3, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8 / 0.001**0.5}
    flags = {"weight_decay": 0, "amsgrad": False, "maximize": False}

    def call() -> Any:
        torch._fused_adam_([z], [g], [m], [v], [], steps, **settings, **flags)
        return z

    return call


def pytorch(work: Json) -> Call | None:
    inputs = load(work)
    x, g, z = inputs[0], inputs[-1], new_output(work)
    if work["op"] in models.NAMES:
        return partial(models.load(work["op"]), x)
    if work["op"] == "adam_updater":
        return fused_adam(x, inputs[1], inputs[2], z)
    axis = next(iter(work["integers"]), None)
    kernel, stride, padding = (work["integers"][at : at + 2] for at in (0, 2, 4))
    places = torch.zeros(z.shape, dtype=torch.int64)
    nn, aten = torch._C._nn, torch.ops.aten
    hardtanh_bp = aten.hardtanh_backward.grad_input
    elu_bp = aten.elu_backward.grad_input
    # These two take the forward result, so that is part of their work.
    tanh_bp = aten.tanh_backward.grad_input
    sigmoid_bp = aten.sigmoid_backward.grad_input
    calls: dict[str, Call] = {
        "relu6": lambda: torch.clamp(x, 0, 6, out=z),
        "hardtanh": lambda: torch.clamp(x, -1, 1, out=z),
        "tanh": lambda: torch.tanh(x, out=z),
        "sigmoid": lambda: torch.sigmoid(x, out=z),
        "elu": lambda: nn.elu(x, out=z),
        "softplus": lambda: nn.softplus(x, out=z),
        "relu6_bp": lambda: hardtanh_bp(g, x, 0, 6, grad_input=z),
        "elu_bp": lambda: elu_bp(g, 1, 1, 1, False, x, grad_input=z),
        "tanh_bp": lambda: tanh_bp(g, torch.tanh(x, out=z), grad_input=z),
        "sigmoid_bp": lambda: sigmoid_bp(g, torch.sigmoid(x, out=z), grad_input=z),
        "relu_layer": lambda: torch.addmm(inputs[2], x, inputs[1], out=z).relu_(),
        "add": lambda: torch.add(x, inputs[1], out=z),
        "multiply": lambda: torch.mul(x, inputs[1], out=z),
        "reduce_sum": lambda: torch.sum(x, axis, out=z),
        "reduce_max": lambda: torch.amax(x, axis, out=z),
        "argmax": lambda: torch.argmax(x, axis, out=z),
        "softmax": lambda: torch._softmax(x, axis, False, out=z),
        "log_softmax": lambda: torch._log_softmax(x, axis, False, out=z),
        # Given an output, it would allocate one all the same, and copy that.
        "layer_norm": lambda: torch.layer_norm(
            x, x.shape[1:], inputs[1], inputs[2], LAYER_NORM_EPSILON
        ),
        "matmul": lambda: torch.bmm(x, inputs[1], out=z),
        "gelu": lambda: nn.gelu(x, out=z),
        "cast": lambda: z.copy_(x),
        "conv2d": lambda: torch.conv2d(x, inputs[1], None, stride, padding),
        "maxpool2d": lambda: torch.max_pool2d(x, kernel, stride, padding),
        "transpose": lambda: z.copy_(x.T),
        "concat": lambda: torch.cat(inputs, axis, out=z),
        "cumsum": lambda: torch.cumsum(x, 1, out=z),
        "top_k": lambda: torch.topk(x, z.shape[1], out=(z, places))[0],
        "gather": lambda: torch.index_select(x, 0, inputs[1], out=z),
        "strided_slice": lambda: z.copy_(x[::2, 1::2]),
        "scatter_add": lambda: torch.index_add(x, 0, inputs[1], inputs[2], out=z),
    }
    return calls[work["op"]]


def onnx_type(tensor: Any) -> Any:
    return onnx.helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype)


def onnx_op(work: Json, z: Any) -> tuple[str, Json, list[Any]]:
    """The name of an op, its attributes, and the constant inputs after ours."""
    integers = work["integers"]
    window = {
        "kernel_shape": integers[:2],
        "strides": integers[2:4],
        "pads": integers[4:6] * 2,
    }
    ops: dict[str, tuple[str, Json, list[Any]]] = {
        "multiply": ("Mul", {}, []),
        "reduce_sum": ("ReduceSum", {"keepdims": 0}, [integers]),
        "reduce_max": ("ReduceMax", {"keepdims": 0}, [integers]),
        "argmax": ("ArgMax", {"axis": -1, "keepdims": 0}, []),
        "log_softmax": ("LogSoftmax", {}, []),
        "layer_norm": ("LayerNormalization", {"epsilon": LAYER_NORM_EPSILON}, []),
        "matmul": ("MatMul", {}, []),
        "cast": ("Cast", {"to": onnx_type(z)}, []),
        "conv2d": ("Conv", window, []),
        "maxpool2d": ("MaxPool", window, []),
        "concat": ("Concat", {"axis": 1}, []),
        "cumsum": ("CumSum", {}, [1]),
        "top_k": ("TopK", {}, [integers]),
        "strided_slice": ("Slice", {}, [integers[5:7], integers[7:9], [0, 1], [2, 2]]),
        "scatter_add": ("ScatterND", {"reduction": "add"}, []),
    }
    return ops.get(work["op"], (work["op"].capitalize(), {}, []))


def onnx_graph(work: Json, inputs: list[Any], z: Any) -> Any:
    """The graph, with `x0`, `x1`, ... as its inputs. None if there is no such op."""
    node, constant = onnx.helper.make_node, onnx.numpy_helper.from_array
    bounds = {"relu6": (0, 6), "hardtanh": (-1, 1)}
    fed = dict(enumerate(inputs))
    constants = []
    if work["op"] in bounds:
        nodes = [node("Clip", ["x0", "low", "high"], ["z"])]
        for name, bound in zip(["low", "high"], bounds[work["op"]], strict=True):
            constants.append(constant(torch.tensor(bound, dtype=z.dtype).numpy(), name))
    elif work["op"] == "relu_layer":
        nodes = [node("Gemm", ["x0", "x1", "x2"], ["y"]), node("Relu", ["y"], ["z"])]
        if work["packed"]:
            constants = [constant(fed.pop(at).numpy(), f"x{at}") for at in (1, 2)]
    elif work["op"].endswith(("_bp", "_updater")):
        return None
    else:
        name, attributes, settings = onnx_op(work, z)
        for at, setting in enumerate(settings, len(inputs)):
            constants.append(constant(torch.tensor(setting).numpy(), f"x{at}"))
        if name == "Conv":
            constants.append(constant(fed.pop(1).numpy(), "x1"))
        names = [f"x{at}" for at in range(len(inputs) + len(settings))]
        results = ["z", "places"] if name == "TopK" else ["z"]
        nodes = [node(name, names, results, **attributes)]

    value = onnx.helper.make_tensor_value_info
    values = [value(f"x{at}", onnx_type(x), x.shape) for at, x in fed.items()]
    outputs = [value("z", onnx_type(z), z.shape)]
    return onnx.helper.make_graph(nodes, "work", values, outputs, constants)


def onnx_runtime(work: Json) -> Call | None:
    is_strided = any(given["view"] != "plain" for given in work["inputs"])
    if work["dtype"] == "bf16" or is_strided:
        return None
    inputs = load(work)
    z = new_output(work)
    if work["op"] == "scatter_add":
        inputs[1] = inputs[1][:, None]
    if work["op"] in models.NAMES:
        model = models.export(work["op"], inputs[0])
    elif graph := onnx_graph(work, inputs, z):
        versions = {"opset_imports": [onnx.helper.make_opsetid("", 20)]}
        whole = onnx.helper.make_model(graph, ir_version=10, **versions)
        model = whole.SerializeToString()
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
    names = [value.name for value in runtime.get_inputs()]
    bound = {name: share(inputs[int(name[1])].numpy()) for name in names}
    for name, value in bound.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_ortvalue_output("z", share(z.numpy()))

    # The default argument keeps the inputs alive.
    def call(_: object = bound) -> Any:
        runtime.run_with_iobinding(binding)
        return z

    return call


def seconds_for(call: Call, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return time.perf_counter() - start


def main() -> None:
    torch.set_num_threads(THREADS)
    peers = {"PyTorch": pytorch, "ONNX Runtime": onnx_runtime}
    prepared: dict[str, Call] = {}
    for line in sys.stdin:
        ((kind, request),) = json.loads(line).items()
        peer, seconds = request["peer"], None
        if kind == "time":
            seconds = seconds_for(prepared[peer], request["calls"])
        elif call := peers[peer](request["work"]):
            prepared[peer], seconds = call, 0.0
            data = call().view(torch.uint8).numpy().tobytes()
            Path(request["work"]["output"]["path"]).write_bytes(data)
        print(json.dumps(seconds), flush=True)


if __name__ == "__main__":
    with torch.inference_mode():
        main()

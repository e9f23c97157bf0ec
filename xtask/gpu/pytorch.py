"""PyTorch's side of the benchmark."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch.nn import functional

VERSION = torch.__version__
DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
aten = torch.ops.aten


def copy(x: Any) -> Any:
    return x.clone()


def row_major_relu(x: Any) -> Any:
    return torch.clamp_min(x, 0, out=torch.empty(x.shape, dtype=x.dtype, device="cuda"))


# What does each row's work. Some gradients take the forward result, which is as much to read.
COUNTERPARTS: dict[str, Callable[..., Any]] = {
    "relu": functional.relu,
    "relu_bp": lambda x, g: aten.threshold_backward(g, x, 0),
    "relu6": functional.relu6,
    "relu6_bp": lambda x, g: aten.hardtanh_backward(g, x, 0, 6),
    "thresholdedrelu": lambda x: functional.threshold(x, 0, 0),
    "thresholdedrelu_bp": lambda x, g: aten.threshold_backward(g, x, 0),
    "lrelu": functional.leaky_relu,
    "lrelu_bp": lambda x, g: aten.leaky_relu_backward(g, x, 0.01, False),
    "hardtanh": functional.hardtanh,
    "hardtanh_bp": lambda x, g: aten.hardtanh_backward(g, x, -1, 1),
    "hardsigmoid": functional.hardsigmoid,
    "hardsigmoid_bp": lambda x, g: aten.hardsigmoid_backward(g, x),
    "cube": lambda x: x**3,
    "elu": functional.elu,
    "elu_bp": lambda x, g: aten.elu_backward(g, 1, 1, 1, False, x),
    "selu": functional.selu,
    "selu_bp": lambda x, g: aten.elu_backward(g, 1.6733, 1.0507, 1, False, x),
    "softplus": functional.softplus,
    "softplus_bp": lambda x, g: aten.softplus_backward(g, x, 1, 20),
    "logsigmoid": functional.logsigmoid,
    "logsigmoid_bp": lambda x, g: aten.log_sigmoid_backward(g, x, x.new_empty(0)),
    "sigmoid": torch.sigmoid,
    "sigmoid_bp": lambda x, g: aten.sigmoid_backward(g, x),
    "tanh": torch.tanh,
    "tanh_bp": lambda x, g: aten.tanh_backward(g, x),
    "swish": functional.silu,
    "swish_bp": lambda x, g: aten.silu_backward(g, x),
    "mish": functional.mish,
    "mish_bp": lambda x, g: aten.mish_backward(g, x),
    "gelu": functional.gelu,
    "gelu_bp": lambda x, g: aten.gelu_backward(g, x),
    "gelu, tanh form": lambda x: functional.gelu(x, approximate="tanh"),
    "gelu_bp, tanh form": lambda x, g: aten.gelu_backward(g, x, approximate="tanh"),
    "relu, transposed": lambda x: row_major_relu(x.T),
    "relu, transposed, odd side": lambda x: row_major_relu(x.T),
    "xw_plus_b": lambda x, w, b: torch.addmm(b, x, w),
    "relu_layer": lambda x, w, b: torch.addmm(b, x, w).relu_(),
    "relu_layer, against fused": lambda x, w, b: torch._addmm_activation(b, x, w),
}


@cache
def normal(dtype: str, shape: tuple[int, ...], position: int) -> Any:
    torch.manual_seed(position)
    return torch.randn(shape, dtype=DTYPES[dtype], device="cuda")


def timer(
    function: Callable[..., Any], dtype: str, shapes: list[tuple[int, ...]]
) -> Callable[[int], float]:
    """What gives the seconds of one call, over so many that end with a wait."""
    inputs = [normal(dtype, shape, at) for at, shape in enumerate(shapes)]
    call = partial(function, *inputs)

    def seconds(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    return seconds

"""Times the CUDA back end beside PyTorch and a device copy, and prints a Markdown table.

usage: gpu.py ND4RS

It fails if a row is slower than PyTorch, or an activation is under 90% of a copy's bandwidth.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn import functional

DEVICE = "cuda"
VALUES = 64 << 20
SIDE = 4096
SHARE_OF_COPY = 0.9
# Many rows should tie, as both sides wait on memory or call the same library.
NOISE = 0.02
DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
# Each op's call, its number of inputs, and its counterpart.
ACTIVATIONS: list[tuple[str, int, Callable[..., Any]]] = [
    ("relu", 1, functional.relu),
    ("relu6 -t 0", 1, functional.relu6),
    ("lrelu", 1, functional.leaky_relu),
    ("elu", 1, functional.elu),
    ("sigmoid", 1, torch.sigmoid),
    ("tanh", 1, torch.tanh),
    ("softplus", 1, functional.softplus),
    ("gelu", 1, functional.gelu),
    ("relu_bp", 2, lambda x, g: torch.ops.aten.threshold_backward(g, x, 0)),
    ("gelu_bp", 2, lambda x, g: torch.ops.aten.gelu_backward(g, x)),
]


@dataclass
class Row:
    name: str
    ours: float
    pytorch: float
    share_of_copy: float | None = None

    def is_short(self) -> bool:
        is_slower = self.ours > self.pytorch * (1 + NOISE)
        return is_slower or (self.share_of_copy or 1) < SHARE_OF_COPY

    def __str__(self) -> str:
        share = f"{self.share_of_copy:.0%}" if self.share_of_copy else ""
        speed = f"{self.pytorch / self.ours:.2f}×"
        return f"| {self.name} | {self.ours * 1e6:.0f} µs | {speed} | {share} |"


def time_ours(binary: str, call: str, specs: list[str]) -> float:
    command = [binary, "bench", *call.split(), *specs, "--device", DEVICE, "--json"]
    reply = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return float(json.loads(reply.stdout)["median_ns"]) / 1e9


def time_pytorch(call: Callable[[], Any]) -> float:
    """As `nd4rs bench` does: the median of samples of 10 ms or more that each end with a wait."""

    def sample(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.get_device_module(DEVICE).synchronize()
        return (time.perf_counter() - start) / calls

    sample(1)
    calls = int(0.01 / sample(3)) + 1
    return statistics.median(sample(calls) for _ in range(20))


def relu_layer(x: Any, w: Any, b: Any) -> Any:
    return torch.addmm(b, x, w).relu_()


def rows(binary: str) -> Iterator[Row]:
    for name, dtype in DTYPES.items():
        normal = partial(torch.randn, dtype=dtype, device=DEVICE)
        arrays = [normal(VALUES), normal(VALUES)]
        copy = time_pytorch(partial(torch.empty_like(arrays[0]).copy_, arrays[0]))
        for call, inputs, peer in ACTIVATIONS:
            ours = time_ours(binary, call, [f"{name}[{VALUES}]"] * inputs)
            theirs = time_pytorch(partial(peer, *arrays[:inputs]))
            share = ((inputs + 1) / ours) / (2 / copy)
            yield Row(f"{call.split()[0]} {name}", ours, theirs, share)

        matrix = f"{name}[{SIDE},{SIDE}]"
        ours = time_ours(binary, "relu_layer", [matrix, matrix, f"{name}[{SIDE}]"])
        operands = normal(SIDE, SIDE), normal(SIDE, SIDE), normal(SIDE)
        theirs = time_pytorch(partial(relu_layer, *operands))
        yield Row(f"relu_layer {name}", ours, theirs)


def main(binary: str) -> None:
    print("| Work | Time | Speed against PyTorch | Bandwidth against a copy |")
    print("|---|--:|--:|--:|")
    short = []
    for row in rows(binary):
        print(row, flush=True)
        if row.is_short():
            short.append(row.name)
    print(f"\nOn {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}.")
    if short:
        sys.exit(f"Short of the target: {', '.join(short)}")


if __name__ == "__main__":
    main(sys.argv[1])

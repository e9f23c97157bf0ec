"""What a peer is asked to compute."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

Json = dict[str, Any]
# It returns its output, or several.
Call = Callable[[], Any]

THREADS = int(os.environ["OMP_NUM_THREADS"])
MODELS = ("minilm", "resnet18")
DTYPES = {
    "bool": torch.bool,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
}
VIEWS: dict[str, Callable[[Any], Any]] = {
    "plain": lambda tensor: tensor,
    "transposed": lambda tensor: tensor.T,
    "sliced": lambda tensor: tensor[:, 8:-16],
    "stepped": lambda tensor: tensor[:, ::2],
}
TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


@dataclass
class Prepared:
    call: Call
    # From what the call returns to our outputs, in our layouts. It is not timed.
    arrange: Callable[[Any], list[Any]]


class Work:
    """An op of nd4rs, with its arguments by name and its inputs loaded."""

    def __init__(self, request: Json) -> None:
        self.op: str = request["op"]
        self.dtype: str = request["dtype"]
        self.args: Json = request["args"]
        self.is_packed: bool = request["packed"]
        self.is_strided = any(given["view"] != "plain" for given in request["inputs"])
        self.inputs = [load(given) for given in request["inputs"]]
        # Ready for a peer that can take them.
        self.outputs = {
            wanted["name"]: torch.zeros(wanted["shape"], dtype=DTYPES[wanted["dtype"]])
            for wanted in request["outputs"]
        }

    @property
    def z(self) -> Any:
        """The first output."""
        return next(iter(self.outputs.values()))

    @property
    def is_nhwc(self) -> bool:
        """Whether the op works on images, and their channels come last."""
        if self.op.startswith(("fused_batch_norm", "group_norm", "instance_norm")):
            return not self.args["channels_first"]
        if self.op.startswith("resize"):
            return bool(self.args["axes"] == [1, 2])
        if self.op.startswith("batchnorm"):
            return bool(self.args["axes"] == [3])
        return self.args.get("data_layout") == "channels_last"

    @property
    def weight_axes(self) -> list[int]:
        """The order that gives a convolution's weights the peers' layout."""
        rank = self.inputs[1].dim()
        is_hwio = self.args["weight_layout"] == "kernel_in_out"
        axes = [3, 2, 0, 1] if is_hwio else list(range(rank))
        return [axes[1], axes[0], *axes[2:]] if self.is_depthwise else axes

    @property
    def is_depthwise(self) -> bool:
        return self.op.startswith("depthwise")

    @property
    def groups(self) -> int:
        """Of a convolution."""
        return len(self.inputs[2]) if self.is_depthwise else self.args.get("groups", 1)


def load(given: Json) -> Any:
    data = bytearray(Path(given["path"]).read_bytes())
    # The clone is aligned as PyTorch likes it.
    tensor = torch.frombuffer(data, dtype=DTYPES[given["dtype"]]).clone()
    return VIEWS[given["view"]](tensor.reshape(given["shape"]))

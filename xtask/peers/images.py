"""Resizing and sampling, for PyTorch and ONNX Runtime."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from work import Call, Work

if TYPE_CHECKING:
    from onnx_graphs import Graph

aten = torch.ops.aten

SAMPLER_MODES = {"linear": 0, "nearest": 1, "cubic": 2}


def torch_resize(work: Work) -> Call:
    """The kernels behind `interpolate` and its gradient, into a ready output."""
    args, (x, *gradient) = work.args, work.inputs
    kernel = {"nearest": "nearest", "linear": "bilinear", "cubic": "bicubic"}
    name = f"upsample_{kernel[args['mode']]}2d"
    if args.get("antialias"):
        name = f"_{name}_aa"
    is_aligned = args.get("coordinate_mode") == "align_corners"
    flags = [] if args["mode"] == "nearest" else [is_aligned]
    z = work.z.permute(0, 3, 1, 2) if work.is_nhwc else work.z
    if gradient:
        backward = getattr(aten, f"{name}_backward").grad_input
        shapes = args["sizes"], x.shape
        return partial(backward, *gradient, *shapes, *flags, grad_input=z)
    return partial(getattr(aten, name).out, x, args["sizes"], *flags, out=z)


def torch_grid_sample(work: Work) -> Call:
    x, grid, *gradient = work.inputs
    settings = SAMPLER_MODES[work.args["mode"]], 0, False
    if gradient:
        backward = aten.grid_sampler_2d_backward.default
        return partial(backward, *gradient, x, grid, *settings, [True, True])
    return partial(torch.grid_sampler, x, grid, *settings)


def onnx_resize(graph: "Graph", work: Work) -> None:
    """With a scale for each axis where they are whole, as its fast paths need."""
    x, args = work.inputs[0], dict(work.args)
    del args["sizes"], args["axes"]
    mode = args.pop("coordinate_mode", "half_pixel")
    pairs = list(zip(work.z.shape, x.shape, strict=True))
    if all(new % old == 0 for new, old in pairs):
        lengths = [graph.constant([new / old for new, old in pairs])]
    else:
        lengths = ["", graph.constant(list(work.z.shape))]
    attributes: dict[str, Any] = {
        name: int(value) if isinstance(value, bool) else value
        for name, value in args.items()
    }
    attributes["coordinate_transformation_mode"] = mode
    graph.node("Resize", graph.feed(x), "", *lengths, **attributes)


def onnx_grid_sample(graph: "Graph", work: Work) -> None:
    graph.node("GridSample", *map(graph.feed, work.inputs), mode=work.args["mode"])


TORCH: dict[str, Callable[[Work], Call]] = {
    "resize": torch_resize,
    "resize_bp": torch_resize,
    "grid_sample": torch_grid_sample,
    "grid_sample_bp": torch_grid_sample,
}
ONNX: dict[str, Callable[["Graph", Work], None]] = {
    "resize": onnx_resize,
    "grid_sample": onnx_grid_sample,
}

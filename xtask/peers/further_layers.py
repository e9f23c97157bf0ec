"""The layers that libnd4j lacks, for PyTorch and for ONNX Runtime."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from work import Call, Work

if TYPE_CHECKING:
    from onnx_graphs import Graph

aten, nn = torch.ops.aten, torch._C._nn
EPSILON = 1e-5


def rms_norm(work: Work) -> Call:
    x, gain, *gradient = work.inputs
    if not gradient:
        return partial(torch.rms_norm, x, gain.shape, gain, EPSILON)
    (g,), dx = gradient, work.z

    def call() -> Any:
        """The closed form, since the CPU has no kernel for it."""
        norm = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        scale = (norm.square() / len(gain) + EPSILON).rsqrt()
        y = x * scale
        terms = g * y
        mean = (terms @ gain)[:, None] / len(gain)
        torch.mul(g, gain, out=dx).addcmul_(y, mean, value=-1).mul_(scale)
        return dx, terms.sum(0)

    return call


def group_norm(work: Work) -> Call:
    x, gain, bias, *gradient = work.inputs
    batch, channels = x.shape[:2]
    sizes = (batch, channels, x[0, 0].numel(), work.args.get("groups", channels))
    forward = partial(torch.native_group_norm, x, gain, bias, *sizes, EPSILON)
    if not gradient:
        return lambda: forward()[0]
    backward = aten.native_group_norm_backward.default
    return lambda: backward(*gradient, x, *forward()[1:], gain, *sizes, [True] * 3)


def rotary_embedding(work: Work) -> Call:
    (x, cos, sin, ids), z = work.inputs, work.z
    pairs = cos.shape[1]
    if work.args.get("interleaved"):
        table = torch.complex(cos, sin)
        heads = z.unflatten(2, (work.args["num_heads"], -1))
        turned = torch.view_as_complex(heads[..., : 2 * pairs].unflatten(3, (-1, 2)))
        return lambda: (z.copy_(x), turned.mul_(table[ids][:, :, None]))[0]
    (a, b), (first, second) = x.split(pairs, -1), z.split(pairs, -1)

    def call() -> Any:
        cosines, sines = cos[ids], sin[ids]
        torch.mul(a, cosines, out=first).addcmul_(b, sines, value=-1)
        torch.mul(a, sines, out=second).addcmul_(b, cosines)
        return z

    return call


def attention_operands(work: Work) -> list[Any]:
    """One token's heads become the queries of their group, and several get a mask."""
    q, k, v = work.inputs
    if q.shape[2] == 1:
        return [q.view(*k.shape[:2], -1, q.shape[3]), k, v]
    seen = torch.ones(q.shape[2], k.shape[2]).tril(work.args["causal_offset"])
    return [q, k, v, seen.log().to(q.dtype)]


def cached_attention(work: Work) -> Call:
    operands, shape = attention_operands(work), work.z.shape
    attend = partial(nn.scaled_dot_product_attention, *operands, enable_gqa=True)
    return lambda: attend().view(shape)


def pooling(work: Work) -> Call:
    x, g, size = work.inputs[0], work.inputs[-1], work.args.get("size")
    window = [work.args.get(name) for name in ("kernel", "stride", "padding")]
    mean_bp = aten._adaptive_avg_pool2d_backward.default
    calls: dict[str, Call] = {
        "adaptive_avg_pool": partial(nn.adaptive_avg_pool2d, x, size),
        "adaptive_avg_pool_bp": partial(mean_bp, g, x),
        "adaptive_max_pool": lambda: nn.adaptive_max_pool2d(x, size)[0],
        "maxpool1d": partial(torch.max_pool1d, x, *window),
        "avgpool1d": partial(torch.avg_pool1d, x, *window, False, False),
    }
    return calls[work.op]


TORCH: dict[str, Callable[[Work], Call]] = {
    "rms_norm": rms_norm,
    "rms_norm_bp": rms_norm,
    "group_norm": group_norm,
    "group_norm_bp": group_norm,
    "instance_norm": group_norm,
    "rotary_embedding": rotary_embedding,
    "adaptive_avg_pool": pooling,
    "adaptive_avg_pool_bp": pooling,
    "adaptive_max_pool": pooling,
    "maxpool1d": pooling,
    "avgpool1d": pooling,
}


def onnx_instance_norm(graph: "Graph", work: Work, x: str) -> str:
    return graph.node("InstanceNormalization", x, *map(graph.constant, work.inputs[1:]))


def onnx_group_norm(graph: "Graph", work: Work, x: str) -> str:
    """As PyTorch exports it, since GroupNormalization has no kernel."""
    node, constant, ones = graph.node, graph.constant, torch.ones(work.args["groups"])
    gain, bias = (constant(each[:, None, None]) for each in work.inputs[1:])
    groups = node("Reshape", x, constant([0, len(ones), -1]))
    normal = node("InstanceNormalization", groups, constant(ones), constant(ones * 0))
    images = node("Reshape", normal, node("Shape", x))
    return node("Add", node("Mul", images, gain), bias)


def onnx_cached_attention(graph: "Graph", work: Work) -> str:
    z = graph.node("Attention", *map(graph.feed, attention_operands(work)))
    return graph.node("Reshape", z, graph.constant(work.z.shape))


def onnx_rotary_embedding(graph: "Graph", work: Work) -> str:
    attributes = {name: int(value) for name, value in work.args.items()}
    return graph.node("RotaryEmbedding", *map(graph.feed, work.inputs), **attributes)

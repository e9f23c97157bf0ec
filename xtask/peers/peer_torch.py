"""PyTorch's fastest form of each op, into a ready output where it can use one."""

from functools import partial
from typing import Any

import images
import recurrent
import torch
import torch_arrays
import torch_layers
import torch_linalg
from work import MODELS, TO_NCHW, TO_NHWC, Call, Prepared, Work

aten, nn = torch.ops.aten, torch._C._nn

# These take the op's inputs and `out`, and nothing else.
PLAIN = {
    "add": torch.add,
    "cos": torch.cos,
    "divide": torch.div,
    "elu": nn.elu,
    "erf": torch.erf,
    "exp": torch.exp,
    "floordiv": torch.floor_divide,
    "floormod": torch.remainder,
    "log": torch.log,
    "multiply": torch.mul,
    "sigmoid": torch.sigmoid,
    "sin": torch.sin,
    "softplus": nn.softplus,
    "sqrt": torch.sqrt,
    "subtract": torch.sub,
    "tanh": torch.tanh,
}


def prepare(work: Work) -> Prepared:
    if work.op.removesuffix("_bp") in recurrent.OPS:
        return recurrent.pytorch(work)
    if work.is_nhwc:
        # These views are in PyTorch's channels_last format.
        work.inputs = [
            x.permute(TO_NCHW) if x.dim() == 4 and not is_weights(work, at) else x
            for at, x in enumerate(work.inputs)
        ]
    return Prepared(call_of(work), partial(arrange, work))


def is_weights(work: Work, at: int) -> bool:
    return at == 1 and "weight_layout" in work.args


def arrange(work: Work, returned: Any) -> list[Any]:
    results = [returned] if torch.is_tensor(returned) else returned
    given = [result for result in results if result is not None]
    outputs = []
    for name, output in zip(work.outputs, given, strict=True):
        if name == "dw" and "weight_layout" in work.args:
            output = output.movedim(list(range(output.dim())), work.weight_axes)
        elif work.is_nhwc and output.dim() == 4:
            output = output.permute(TO_NHWC)
        outputs.append(output)
    return outputs


def call_of(work: Work) -> Call:
    if work.op in MODELS:
        import models

        return partial(models.load(work.op), work.inputs[0])
    if work.op in torch_linalg.BUILDERS:
        return torch_linalg.BUILDERS[work.op](work)
    if work.op in images.TORCH:
        return images.TORCH[work.op](work)
    if work.op in PLAIN:
        return partial(PLAIN[work.op], *work.inputs, out=work.z)
    if work.op in torch_arrays.BUILDERS:
        return torch_arrays.BUILDERS[work.op](work)
    if work.op == "random_normal":
        return partial(work.z.normal_)
    builders = torch_layers.BUILDERS | {"adam_updater": adam, "pad": pad}
    return builders.get(work.op, one_liner)(work)


def one_liner(work: Work) -> Call:
    inputs, args, z = work.inputs, work.args, work.z
    x, g = inputs[0], inputs[-1]
    axis, axes, form = args.get("axis"), args.get("axes", []), args.get("form", "none")
    hardtanh_bp = aten.hardtanh_backward.grad_input
    elu_bp = aten.elu_backward.grad_input
    gelu_bp = aten.gelu_backward.grad_input
    # These two take the forward result, so that is part of their work.
    tanh_bp = aten.tanh_backward.grad_input
    sigmoid_bp = aten.sigmoid_backward.grad_input
    outputs = tuple(work.outputs.values())
    bounds = (args.get(name, []) for name in ("begin", "end", "strides"))
    slices = tuple(map(slice, *bounds))
    calls: dict[str, Call] = {
        "relu6": lambda: torch.clamp(x, 0, 6, out=z),
        "hardtanh": lambda: torch.clamp(x, -1, 1, out=z),
        "gelu": lambda: nn.gelu(x, approximate=form, out=z),
        "relu6_bp": lambda: hardtanh_bp(g, x, 0, 6, grad_input=z),
        "elu_bp": lambda: elu_bp(g, 1, 1, 1, False, x, grad_input=z),
        "gelu_bp": lambda: gelu_bp(g, x, grad_input=z),
        "tanh_bp": lambda: tanh_bp(g, torch.tanh(x, out=z), grad_input=z),
        "sigmoid_bp": lambda: sigmoid_bp(g, torch.sigmoid(x, out=z), grad_input=z),
        "softmax": lambda: torch._softmax(x, axis, False, out=z),
        "log_softmax": lambda: torch._log_softmax(x, axis, False, out=z),
        "reduce_sum": lambda: torch.sum(x, axes, out=z),
        "reduce_mean": lambda: torch.mean(x, axes, out=z),
        "reduce_max": lambda: torch.amax(x, axes, out=z),
        "reduce_variance": lambda: torch.var(x, axes, correction=0, out=z),
        "reduce_norm2": lambda: torch.linalg.vector_norm(x, 2, axes, out=z),
        "argmax": lambda: torch.argmax(x, axes[0], out=z),
        "cast": lambda: z.copy_(x),
        "transpose": lambda: z.copy_(x.T),
        "concat": lambda: torch.cat(inputs, axis, out=z),
        "cumsum": lambda: torch.cumsum(x, axes[0], out=z),
        "cumprod": lambda: torch.cumprod(x, axes[0], out=z),
        "top_k": lambda: torch.topk(x, args["k"], out=outputs),
        "gather": lambda: torch.index_select(x, 0, inputs[1], out=z),
        "strided_slice": lambda: z.copy_(x[slices]),
        "scatter_add": lambda: torch.index_add(x, 0, inputs[1], inputs[2], out=z),
        "bincount": lambda: torch.bincount(x, minlength=args["min_length"]),
        "Where": partial(torch.where if inputs[1:] else torch.nonzero, *inputs, out=z),
    }
    return calls[work.op]


def pad(work: Work) -> Call:
    x, widths = work.inputs
    # The last axis comes first, and a mirror takes only those of the image.
    last_first = widths.flip(0).flatten().tolist()
    if work.args["mode"] == "reflect":
        return partial(nn.reflection_pad2d, x, last_first[:4], out=work.z)
    return partial(torch.constant_pad_nd, x, last_first)


def adam(work: Work) -> Call:
    """The first step, which leaves our update in parameters that start at 0."""
    (g, v, m), z, steps = work.inputs, work.z, [torch.ones(())]
    rate = -work.args["learning_rate"]
    settings = {"lr": rate, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8 / 0.001**0.5}
    flags = {"weight_decay": 0, "amsgrad": False, "maximize": False}

    def call() -> Any:
        torch._fused_adam_([z], [g], [m], [v], [], steps, **settings, **flags)
        return z, v, m

    return call

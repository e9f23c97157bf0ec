"""PyTorch's layers, and the kernels that its autograd calls for their gradients.

Images are NCHW here, in whichever memory format they came. Where a backward kernel
takes something that the forward pass saved, and ours does not, the call computes it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import further_layers
import torch
from work import Call, Work

aten, nn = torch.ops.aten, torch._C._nn


def convolution(work: Work) -> Call:
    x, w, bias, *gradient = work.inputs
    layout = torch.channels_last if work.is_nhwc else torch.contiguous_format
    w = w.permute(work.weight_axes).clone(memory_format=layout)
    stride, padding = work.args["stride"], work.args["padding"]
    dilation, extra = [1] * len(stride), [0] * len(stride)
    is_transposed = work.op.startswith("deconv")
    window = (stride, padding, dilation, is_transposed, extra, work.groups)
    if not gradient:
        return partial(torch.convolution, x, w, bias, *window)
    mask = [name in work.outputs for name in ("dx", "dw", "dbias")]
    backward = aten.convolution_backward.default
    return partial(backward, *gradient, x, w, bias.shape, *window, mask)


def pooling(work: Work) -> Call:
    x, g = work.inputs[0], work.inputs[-1]
    window = [work.args[name] for name in ("kernel", "stride", "padding")]
    ceil_mode = work.args.get("ceil_mode", False)
    max_bp = aten.max_pool2d_with_indices_backward.default
    mean_bp = aten.avg_pool2d_backward.default

    def maxpool_bp() -> Any:
        _, places = nn.max_pool2d_with_indices(x, *window)
        return max_bp(g, x, *window, [1, 1], False, places)

    calls: dict[str, Call] = {
        "maxpool2d": partial(torch.max_pool2d, x, *window, ceil_mode=ceil_mode),
        "maxpool2d_bp": maxpool_bp,
        "avgpool2d": partial(nn.avg_pool2d, x, *window, False, False),
        "avgpool2d_bp": partial(mean_bp, g, x, *window, False, False, None),
    }
    return calls[work.op]


def batchnorm(work: Work) -> Call:
    x, mean, variance, gamma, beta, *gradient = work.inputs
    epsilon = work.args["epsilon"]
    if not gradient:
        given = (x, gamma, beta, mean, variance, False, 0.0, epsilon)
        return lambda: torch.native_batch_norm(*given)[0]
    saved = (mean, (variance + epsilon).rsqrt())
    backward = aten.native_batch_norm_backward.default
    settings = (True, epsilon, [True] * 3)
    return partial(backward, *gradient, x, gamma, None, None, *saved, *settings)


def batchnorm_training(work: Work) -> Call:
    _, mean, variance = work.outputs.values()
    # With a momentum of 1, the running statistics are the batch's.
    given = (*work.inputs, mean, variance, True, 1.0, work.args["epsilon"])
    return lambda: (torch.native_batch_norm(*given)[0], mean, variance)


def layer_norm(work: Work) -> Call:
    x, gain, bias, *gradient = work.inputs
    given = (x, gain.shape, gain, bias, work.args["epsilon"])
    if not gradient:
        # Given an output, it would allocate one all the same, and copy that.
        return partial(torch.layer_norm, *given)
    backward = aten.native_layer_norm_backward.default

    def call() -> Any:
        _, *saved = torch.native_layer_norm(*given)
        return backward(*gradient, x, gain.shape, *saved, gain, bias, [True] * 3)

    return call


def softmax_bp(work: Work) -> Call:
    (x, g), axis, dx = work.inputs, work.args["axis"], work.z
    y = torch.zeros_like(x)
    if work.op == "softmax_bp":
        forward = torch._softmax
        backward = partial(torch._softmax_backward_data, grad_input=dx)
    else:
        forward = torch._log_softmax
        backward = partial(torch._log_softmax_backward_data, out=dx)
    return lambda: backward(g, forward(x, axis, False, out=y), axis, x.dtype)


def cross_entropy(work: Work) -> Call:
    labels, logits = work.inputs
    return partial(nn.cross_entropy_loss, logits, labels, None, 0)


def cross_entropy_grad(work: Work) -> Call:
    """The closed form, which is faster than autograd's three kernels."""
    (labels, logits), z = work.inputs, work.z
    at = labels[:, None]
    minus_ones = torch.full(at.shape, -1, dtype=z.dtype)
    return lambda: torch._softmax(logits, 1, False, out=z).scatter_add_(
        1, at, minus_ones
    )


def dense(work: Work) -> Call:
    x, w, b, *gradient = work.inputs
    is_transposed = work.args.get("transposed", False)
    has_relu = work.op.startswith("relu_layer")
    w = w.T if is_transposed else w
    y = torch.zeros_like(gradient[0]) if gradient else work.z
    forward = partial(torch.addmm, b, x, w, out=y)
    if not gradient:
        return (lambda: forward().relu_()) if has_relu else forward
    dx, dw, db = (work.outputs.get(name) for name in ("dx", "dw", "db"))
    relu_bp = aten.threshold_backward.grad_input

    def call() -> Any:
        (g,) = gradient
        if has_relu:
            g = relu_bp(g, forward(), 0, grad_input=y)
        if dx is not None:
            torch.mm(g, w.T, out=dx)
        torch.mm(*((g.T, x) if is_transposed else (x.T, g)), out=dw)
        return dx, dw, torch.sum(g, 0, out=db)

    return call


def matmul(work: Work) -> Call:
    x, y = work.inputs
    product = torch.bmm if x.dim() == 3 else torch.mm
    return partial(product, x, y.mT if work.args["transpose_y"] else y, out=work.z)


def attention(work: Work) -> Call:
    if "causal_offset" in work.args:
        return further_layers.cached_attention(work)
    q, k, v, *gradient = work.inputs
    is_causal = work.args["causal"]
    if not gradient:
        return partial(nn.scaled_dot_product_attention, q, k, v, is_causal=is_causal)
    forward = aten._scaled_dot_product_flash_attention_for_cpu.default
    backward = aten._scaled_dot_product_flash_attention_for_cpu_backward.default

    def call() -> Any:
        saved = forward(q, k, v, 0.0, is_causal)
        return backward(*gradient, q, k, v, *saved, 0.0, is_causal)

    return call


# Each of these builds an op and its gradient.
LAYERS = {
    "conv1d": convolution,
    "conv2d": convolution,
    "deconv1d": convolution,
    "deconv2d": convolution,
    "depthwise_conv2d": convolution,
    "maxpool2d": pooling,
    "avgpool2d": pooling,
    "batchnorm": batchnorm,
    "layer_norm": layer_norm,
    "relu_layer": dense,
    "xw_plus_b": dense,
    "scaled_dot_product_attention": attention,
}
BUILDERS: dict[str, Callable[[Work], Call]] = {
    **LAYERS,
    **further_layers.TORCH,
    **{f"{op}_bp": builder for op, builder in LAYERS.items()},
    "fused_batch_norm": batchnorm_training,
    "softmax_bp": softmax_bp,
    "log_softmax_bp": softmax_bp,
    "sparse_softmax_cross_entropy_loss_with_logits": cross_entropy,
    "sparse_softmax_cross_entropy_loss_with_logits_grad": cross_entropy_grad,
    "matmul": matmul,
}

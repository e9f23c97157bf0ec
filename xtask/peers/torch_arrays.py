"""PyTorch's sort, single elements by index, einsum, Fourier transforms and AdamW."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from work import Call, Work


def sort(work: Work) -> Call:
    outputs = tuple(work.outputs.values())
    return partial(torch.sort, work.inputs[0], stable=True, out=outputs)


def elements(work: Work) -> Call:
    x, *rest = work.inputs
    op = torch.gather if work.op == "gather_elements" else torch.scatter_add
    return partial(op, x, work.args["axis"], *rest, out=work.z)


def dft(work: Work) -> Call:
    (x,), is_real = work.inputs, work.args["onesided"]
    signal = x[..., 0] if is_real else torch.view_as_complex(x)
    transform = torch.fft.rfft if is_real else torch.fft.fft
    # Given an output, it would allocate one all the same, and copy that.
    return lambda: torch.view_as_real(transform(signal))


def stft(work: Work) -> Call:
    signal, window = work.inputs
    given = (signal[..., 0], len(window), work.args["frame_step"], None, window, False)
    return lambda: torch.view_as_real(torch.stft(*given, return_complex=True).mT)


def adamw(work: Work) -> Call:
    """It moves the parameters themselves, so the first step's update is found apart."""
    (g, v, m, parameters), steps = work.inputs, [torch.ones(())]
    settings = {"lr": work.args["learning_rate"], "beta1": 0.9, "beta2": 0.999}
    rest = {"eps": 1e-8, "weight_decay": 0.01, "amsgrad": False, "maximize": False}

    def step(weights: Any, g: Any, v: Any, m: Any) -> Any:
        torch._fused_adamw_([weights], [g], [m], [v], [], steps, **settings, **rest)
        return weights

    moved = step(*(x.double() for x in (parameters, g, v, m)))
    update = (parameters - moved).float()

    def call() -> Any:
        step(parameters, g, v, m)
        return update, v, m

    return call


BUILDERS: dict[str, Callable[[Work], Call]] = {
    "sort": sort,
    "gather_elements": elements,
    "scatter_elements": elements,
    "einsum": lambda work: partial(torch.einsum, work.args["equation"], *work.inputs),
    "dft": dft,
    "stft": stft,
    "adamw_updater": adamw,
}

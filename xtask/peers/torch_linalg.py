"""PyTorch's solvers and decompositions.

They work on column-major matrices. Each call writes into the results of a first one, which
have that layout, and leaves out the check for errors.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from work import Call, Work


def into_own_results(function: Callable[..., Any], *inputs: Any) -> Call:
    return partial(function, *inputs, out=tuple(function(*inputs)))


def solve(work: Work) -> Call:
    call = into_own_results(torch.linalg.solve_ex, *work.inputs)
    return lambda: call()[0]


def cholesky(work: Work) -> Call:
    # A symmetric matrix is its own transpose, which is column-major.
    call = into_own_results(torch.linalg.cholesky_ex, work.inputs[0].mT)
    return lambda: call()[0]


def qr(work: Work) -> Call:
    return into_own_results(torch.linalg.qr, *work.inputs)


def svd(work: Work) -> Call:
    thin = partial(torch.linalg.svd, full_matrices=False)
    call = into_own_results(thin, *work.inputs)
    u, s, vh = call()
    ours = (s, u, vh.mT)

    def in_our_order() -> Any:
        call()
        return ours

    return in_our_order


BUILDERS: dict[str, Callable[[Work], Call]] = {
    "solve": solve,
    "cholesky": cholesky,
    "qr": qr,
    "svd": svd,
}

"""The peers' LSTM and GRU layers, from states of zeros."""

from typing import Any

import torch
from onnx_graphs import Graph
from work import Prepared, Work

# Each op's operator in ONNX, and our gates in the order that it has them.
OPS = {"lstmLayer": ("LSTM", [0, 3, 1, 2]), "gru_layer": ("GRU", [1, 0, 2])}


def pytorch(work: Work) -> Prepared:
    """Our gradient ops run the layer first, so that is part of the call."""
    is_lstm, is_training = work.op.startswith("lstm"), work.op.endswith("_bp")
    x, wx, wr, *rest = work.inputs
    b = rest.pop(0 if is_lstm else -1)
    with torch.inference_mode(False):
        x, *weights = (
            given.clone(memory_format=torch.contiguous_format).requires_grad_(
                is_training
            )
            for given in (x, wx.T, wr.T, b)
        )
        weights.append(torch.zeros(b.shape))
        zeros = torch.zeros(1, x.shape[1], len(wr))
        upstream = [g.clone().reshape(-1, *zeros.shape[1:]) for g in rest]
    layer, states = (torch.lstm, (zeros, zeros)) if is_lstm else (torch.gru, zeros)

    def forward() -> Any:
        return layer(x, states, weights, True, 1, 0.0, is_training, False, False)

    def backward() -> Any:
        with torch.inference_mode(False), torch.enable_grad():
            results = forward()[: len(upstream)]
            return torch.autograd.grad(results, [x, *weights[:3]], upstream)

    if is_training:
        return Prepared(backward, lambda d: [d[0], d[1].T, d[2].T, d[3]])
    return Prepared(forward, lambda results: [results[0]])


def onnx_graph(work: Work) -> Graph | None:
    """The weights are constants, so that it can pack them ahead."""
    if work.op not in OPS:
        return None
    (operator, order), (x, wx, wr, b), graph = OPS[work.op], work.inputs, Graph(work)

    def reordered(rows: Any) -> Any:
        return rows.unflatten(0, (len(order), -1))[order].flatten(0, 1)[None]

    biases = torch.cat([reordered(b), torch.zeros(1, len(b))], 1)
    constants = map(graph.constant, (reordered(wx.T), reordered(wr.T), biases))
    options = {"linear_before_reset": 1} if operator == "GRU" else {}
    h = graph.node(operator, graph.feed(x), *constants, hidden_size=len(wr), **options)
    graph.node("Squeeze", h, graph.constant([1]))
    return graph

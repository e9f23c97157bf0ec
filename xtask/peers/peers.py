"""Serves the benchmark's requests for PyTorch and ONNX Runtime.

xtask/src/bench/host.rs has the protocol.
"""

import json
import sys
import time
from pathlib import Path

import peer_onnx
import peer_torch
import torch
from work import THREADS, Call, Json, Work

PEERS = {"PyTorch": peer_torch.prepare, "ONNX Runtime": peer_onnx.prepare}


def prepare(peer: str, request: Json) -> Call | None:
    """Sets the call up, makes it once, and writes its outputs."""
    prepared = PEERS[peer](Work(request))
    if prepared is None:
        return None
    outputs = (z.contiguous().flatten() for z in prepared.arrange(prepared.call()))
    with Path(request["answer"]["path"]).open("wb") as answer:
        answer.writelines(z.view(torch.uint8).numpy() for z in outputs)
    return prepared.call


def seconds_for(call: Call, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return time.perf_counter() - start


def main() -> None:
    torch.set_num_threads(THREADS)
    calls: dict[str, Call] = {}
    for line in sys.stdin:
        ((kind, request),) = json.loads(line).items()
        peer, seconds = request["peer"], None
        if kind == "time":
            seconds = seconds_for(calls[peer], request["calls"])
        else:
            # An idle ONNX Runtime session would keep its threads.
            calls.pop(peer, None)
            if call := prepare(peer, request["work"]):
                calls[peer], seconds = call, 0.0
        print(json.dumps(seconds), flush=True)


if __name__ == "__main__":
    with torch.inference_mode():
        main()

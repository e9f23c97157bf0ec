"""Times the CUDA back end beside PyTorch and a device copy, and prints a Markdown table.

It fails if a row is slower than PyTorch, or an activation is under 90% of a copy's bandwidth.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

DTYPES = ["f16", "bf16", "f32", "f64"]
# An activation has SIDE² values, and a layer's matrices half that side.
SIDE = 8192
SHARE_OF_COPY = 0.9
# Many rows should tie, as both sides wait on memory or call the same library.
NOISE = 0.02
SAMPLE_SECONDS = 0.01
ROUNDS = 5
ACTIVATIONS = """relu relu6 thresholdedrelu lrelu hardtanh hardsigmoid cube elu selu softplus
logsigmoid sigmoid tanh rationaltanh rectifiedtanh softsign swish mish gelu"""

# Gives the seconds of one call, over so many.
Timer = Callable[[int], float]


@dataclass
class Row:
    op: str
    shapes: list[tuple[int, ...]]
    variant: str = ""
    t_args: list[float] = field(default_factory=list)
    i_args: list[int] = field(default_factory=list)
    transposed: bool = False
    is_elementwise: bool = True
    has_target: bool = True

    @property
    def name(self) -> str:
        return f"{self.op}, {self.variant}" if self.variant else self.op


def rows(side: int) -> Iterator[Row]:
    flat: tuple[int, ...] = (side * side,)
    for ending, shapes in [("", [flat]), ("_bp", [flat, flat])]:
        for op in ACTIVATIONS.split():
            has_bound = op in ["relu6", "thresholdedrelu"]
            yield Row(op + ending, shapes, t_args=[0.0] if has_bound else [])
        yield Row("gelu" + ending, shapes, "tanh form", i_args=[1])
        yield Row("gelu" + ending, shapes, "sigmoid form", i_args=[2])
    for variant, length in [("transposed", side), ("transposed, odd side", side - 1)]:
        yield Row(
            "relu", [(length, length)], variant, transposed=True, has_target=False
        )
    layer = partial(
        Row, shapes=[(side // 2, side // 2)] * 2 + [(side // 2,)], is_elementwise=False
    )
    yield layer("xw_plus_b")
    yield layer("relu_layer")
    yield layer("relu_layer", variant="against fused", has_target=False)


class Ours:
    """The process that makes our calls."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def seconds(self, row: Row, dtype: str, calls: int) -> float:
        assert self.process.stdin and self.process.stdout
        request = json.dumps(vars(row) | {"dtype": dtype, "calls": calls})
        print(request, file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        return float(reply or sys.exit(f"{row.name} did not run in {dtype}"))


def medians(timers: dict[str, Timer]) -> dict[str, float]:
    """The timers take turns, so that a change of the card's clock falls on all."""
    for warm_up in timers.values():
        warm_up(1)
    calls = math.ceil(SAMPLE_SECONDS / timers["ours"](3))
    rounds = [
        {name: time(calls) for name, time in timers.items()} for _ in range(ROUNDS)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in timers}


def measure(ours: Ours, row: Row, dtype: str) -> tuple[str, bool]:
    """Gives a cell of the table, and whether the row reaches its targets."""
    import pytorch

    timers: dict[str, Timer] = {"ours": partial(ours.seconds, row, dtype)}
    if counterpart := pytorch.COUNTERPARTS.get(row.name):
        timers["pytorch"] = pytorch.timer(counterpart, dtype, row.shapes)
    if row.is_elementwise:
        timers["copy"] = pytorch.timer(pytorch.copy, dtype, row.shapes[:1])
    times = medians(timers)

    figures, reaches = [f"{times['ours'] * 1e6:.0f} µs"], True
    if "copy" in times:
        share = (len(row.shapes) + 1) / 2 * times["copy"] / times["ours"]
        figures.append(f"{share:.0%}")
        reaches &= share >= SHARE_OF_COPY
    if "pytorch" in times:
        figures.append(f"{times['pytorch'] / times['ours']:.2f}×")
        reaches &= times["ours"] <= times["pytorch"] * (1 + NOISE)
    return ", ".join(figures), reaches or not row.has_target


def compare(ours: Ours) -> None:
    import pytorch

    print(
        f"Time, share of a copy's bandwidth, and speed against PyTorch {pytorch.VERSION}.\n"
    )
    print(f"| Work | {' | '.join(DTYPES)} |\n|---|{'--:|' * len(DTYPES)}")
    reached = {}
    for row in rows(SIDE):
        cells = []
        for dtype in DTYPES:
            cell, reaches = measure(ours, row, dtype)
            cells.append(cell if reaches else f"**{cell}**")
            reached[f"{row.name} {dtype}"] = reaches
        print(f"| {row.name} | {' | '.join(cells)} |")
    if short := [name for name, reaches in reached.items() if not reaches]:
        sys.exit(f"\nshort of the target: {'; '.join(short)}")
    print(f"\n{len(reached)} calls were timed, and none is short of its target")


def rehearse(ours: Ours) -> None:
    calls = [ours.seconds(row, dtype, 1) for row in rows(32) for dtype in DTYPES]
    print(f"{len(calls)} calls ran at a small size; a simulator has no speed to report")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="only run our side")
    parser.add_argument("timer", nargs="+", help="the command that starts device-timer")
    args = parser.parse_args()
    ours = Ours(args.timer)
    with ours.process:
        (rehearse if args.rehearse else compare)(ours)


if __name__ == "__main__":
    main()

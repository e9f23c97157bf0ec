"""Training steps beside PyTorch's: their gradients, speed and peak memory.

`training.py TIMER` compares with tests/examples/graph_timer.rs. Each side is a
process that prints a line when it has started, sets its network up after the first
line that it reads, and then answers each number with the seconds of so many steps.
"""

import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F

CLASSES = 10
CHECK_RATE = 2**20
TOLERANCE = 1e-4
ROUNDS = 15
SECONDS_A_ROUND = 0.15


class Mlp(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(784, 512), nn.Linear(512, 512)
        self.head = nn.Linear(512, CLASSES)

    def forward(self, x: Any) -> Any:
        return self.head(self.fc2(self.fc1(x).relu_()).relu_())


class Cnn(nn.Module):  # type: ignore[misc]
    CHANNELS = (3, 32, 64, 128)

    def __init__(self) -> None:
        super().__init__()
        for inputs, outputs in zip(self.CHANNELS, self.CHANNELS[1:]):
            self.add_module(f"conv{outputs}", nn.Conv2d(inputs, outputs, 3, padding=1))
            self.add_module(f"bn{outputs}", nn.BatchNorm2d(outputs))
        self.head = nn.Linear(128 * 4 * 4, CLASSES)

    def forward(self, x: Any) -> Any:
        for n in self.CHANNELS[1:]:
            x = self.get_submodule(f"bn{n}")(self.get_submodule(f"conv{n}")(x))
            x = F.max_pool2d(x.relu_(), 2)
        return self.head(x.flatten(1))


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(256), nn.LayerNorm(256)
        self.query, self.key, self.value, self.out = (
            nn.Linear(256, 256) for _ in range(4)
        )
        self.up, self.down = nn.Linear(256, 1024), nn.Linear(1024, 256)
        self.head = nn.Linear(256, CLASSES)

    def forward(self, x: Any) -> Any:
        normalized = self.norm1(x)
        layers = (self.query, self.key, self.value)
        q, k, v = (f(normalized).unflatten(-1, (4, 64)).transpose(1, 2) for f in layers)
        x = x + self.out(
            F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        )
        x = x + self.down(F.gelu(self.up(self.norm2(x))))
        return self.head(x.mean(1))


NETWORKS: dict[str, Any] = {"mlp": Mlp, "cnn": Cnn, "transformer": Transformer}


def load(name: str, folder: Path) -> tuple[Any, Any, Any]:
    """The network with our initial weights, and the batch."""
    network, batch = NETWORKS[name](), load_file(folder / "batch.safetensors")
    missing = network.load_state_dict(
        load_file(folder / "before.safetensors"), strict=False
    )
    assert not missing.missing_keys, missing
    return network, batch["x"], batch["labels"]


def gradient_error(name: str, folder: Path) -> float:
    """The largest difference of the gradients, over the largest gradient."""
    network, x, labels = load(name, folder)
    F.cross_entropy(network(x), labels).backward()
    after, weights = (
        load_file(folder / "after.safetensors"),
        dict(network.named_parameters()),
    )
    ours = {key: (w.detach() - after[key]) / CHECK_RATE for key, w in weights.items()}
    error = max((ours[key] - w.grad).abs().max() for key, w in weights.items())
    return float(error / max(w.grad.abs().max() for w in weights.values()))


def serve_steps(name: str, folder: Path, layout: str) -> None:
    def trainer(network: Any, x: Any, labels: Any) -> Any:
        optimizer = torch.optim.AdamW(network.parameters(), 1e-4, fused=True)

        def step() -> None:
            optimizer.zero_grad()
            F.cross_entropy(network(x), labels).backward()
            optimizer.step()

        return step

    # What PyTorch loads on its first step is not the network's memory.
    trainer(nn.Linear(1, 2), torch.ones(1, 1), torch.tensor([0]))()
    print("ready", flush=True)
    input()
    network, x, labels = load(name, folder)
    if layout == "channels_last":
        network = network.to(memory_format=torch.channels_last)
        x = x.contiguous(memory_format=torch.channels_last)
    step = trainer(network, x, labels)
    for line in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(line)):
            step()
        print(time.perf_counter() - start, flush=True)


class Side:
    """One of the processes."""

    def __init__(self, command: list[Any], threads: int) -> None:
        names = ("ND4RS_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
        env = os.environ | dict.fromkeys(names, str(threads))
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, text=True)
        self.process = cast(Any, process)
        self.process.stdout.readline()
        self.idle_mib = self.mib("VmRSS")
        self.process.stdin.write("start\n")
        self.seconds(3)
        self.steps = max(1, round(SECONDS_A_ROUND / self.seconds(1)))
        self.times: list[float] = []

    def seconds(self, steps: int) -> float:
        print(steps, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def measure(self) -> None:
        # The other side's threads may still be spinning.
        time.sleep(0.05)
        self.times.append(self.seconds(self.steps) / self.steps)

    def mib(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024

    def finish(self) -> tuple[float, float]:
        """The median milliseconds of a step, and the MiB that training has added at most."""
        result = 1e3 * statistics.median(self.times), self.mib("VmHWM") - self.idle_mib
        self.process.communicate()
        return result


def compare(timer: str, name: str, folder: Path, threads: int) -> tuple[float, str]:
    layouts = ["contiguous", "channels_last"] if name == "cnn" else ["contiguous"]
    commands: list[list[Any]] = [
        [timer, name],
        *([sys.executable, __file__, name, folder, it] for it in layouts),
    ]
    sides = [Side(command, threads) for command in commands]
    for side in sides * ROUNDS:
        side.measure()
    (ms, mib), *theirs = (side.finish() for side in sides)
    ratio, their_mib = min(ms for ms, _ in theirs) / ms, min(mib for _, mib in theirs)
    return ratio, f"{ms:.2f} ms, {ratio:.2f}×, {mib:.0f} MiB to {their_mib:.0f}"


def main(timer: str) -> None:
    print(
        f"PyTorch {torch.__version__}\n\n| Network | Gradients | 1 thread | 2 threads |"
    )
    print("|---|--:|--:|--:|")
    rows = []
    for name in NETWORKS:
        with TemporaryDirectory() as folder:
            subprocess.run([timer, name, folder], check=True)
            error = gradient_error(name, Path(folder))
            ratios, cells = zip(
                *(compare(timer, name, Path(folder), n) for n in (1, 2))
            )
        print(f"| {name} | {error:.0e} | {' | '.join(cells)} |", flush=True)
        rows.append((error, ratios))
    means = (
        statistics.geometric_mean(column) for column in zip(*(row[1] for row in rows))
    )
    print(f"| mean | | {' | '.join(f'{mean:.2f}×' for mean in means)} |")
    if not all(error <= TOLERANCE for error, _ in rows):
        sys.exit("the gradients differ")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        serve_steps(sys.argv[1], Path(sys.argv[2]), sys.argv[3])

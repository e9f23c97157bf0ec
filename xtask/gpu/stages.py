"""The stages. Each gives a line that sums up what passed, or raises `Failed`."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TextIO

from machine import SIMULATOR, Failed, Machine

STAGE_SECONDS = 460
# Each process takes half a gigabyte of the card for its context.
MOST_PROCESSES = 8
SANITIZERS = ["memcheck", "initcheck", "racecheck"]

Command = Sequence[str | Path]


class Report:
    """Runs the commands of one stage within its time, and keeps all that they print."""

    def __init__(self, file: TextIO, machine: Machine) -> None:
        self.file, self.machine = file, machine
        self.deadline = time.monotonic() + STAGE_SECONDS

    def write(self, text: str) -> None:
        self.file.write(text + "\n")

    def run(self, command: Command, **variables: str) -> tuple[bool, str]:
        """Gives whether it succeeded, and its output."""
        words, start = [str(word) for word in command], time.monotonic()
        if start >= self.deadline:
            self.write(f"$ {shlex.join(words)}\n[not run: the stage's time is up]\n")
            return False, ""
        process = subprocess.Popen(
            words,
            env=self.machine.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        try:
            output = process.communicate(timeout=self.deadline - start)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = process.communicate()[0] + "[stopped: the stage's time is up]\n"
        end = f"[status {process.returncode} after {time.monotonic() - start:.1f} s]"
        self.write(f"$ {shlex.join(words)}\n{output}{end}\n")
        return process.returncode == 0, output


def summary(succeeded: bool, output: str) -> str:
    """The last line of a command that must have succeeded."""
    last = output.strip().rpartition("\n")[2]
    if not succeeded:
        raise Failed(last)
    return last


def cases(report: Report) -> str:
    bundle = report.machine.bundle
    files = sorted(bundle.glob("cases/*.jsonl*"))
    if not files:
        raise Failed("the bundle has no cases")
    command: Command = [sys.executable, bundle / "check.py", bundle / "nd4rs", *files]
    counts = summary(*report.run(command, ND4RS_DEVICE="cuda"))
    if not re.match(r"[1-9]\d* passed", counts):
        raise Failed(f"no case ran: {counts}")
    return counts


def device_tests(report: Report, program: str) -> dict[str, Command]:
    """A command for each test, as a fault on a device would fail all that share its process."""
    path = report.machine.bundle / program
    listing = report.run([path, "--ignored", "--list"])[1]
    names = re.findall(r"^(\S+): test$", listing, re.MULTILINE)
    if not names:
        raise Failed(f"{program} lists no test")
    return {name: [path, "--ignored", "--exact", name] for name in names}


def run_tests(report: Report, commands: dict[str, Command], proof: str) -> str:
    """A test has passed only if its output also matches `proof`."""
    with ThreadPoolExecutor(min(MOST_PROCESSES, os.cpu_count() or 1)) as pool:
        outcomes = dict(zip(commands, pool.map(report.run, commands.values())))
    failed = [
        name
        for name, (succeeded, output) in outcomes.items()
        if not (succeeded and "ok. 1 passed" in output and re.search(proof, output))
    ]
    if failed:
        raise Failed(f"{len(failed)} of {len(commands)} failed: {', '.join(failed)}")
    return f"{len(commands)} passed"


def tests(report: Report) -> str:
    commands = device_tests(report, "device-tests") | device_tests(report, "cli-tests")
    return run_tests(report, commands, proof="")


def sanitizer(report: Report) -> str:
    # Some tests ask for too much memory on purpose, which is an error of the API.
    program = [
        report.machine.sanitizer(),
        "--error-exitcode=1",
        "--report-api-errors=no",
    ]
    call: Command = [
        report.machine.bundle / "nd4rs",
        "run",
        "relu",
        "1",
        "--device=cuda",
    ]
    if "not supported" in report.run([*program, *call])[1]:
        raise Failed("compute-sanitizer does not support this machine, so nothing ran")
    listed = device_tests(report, "device-tests")
    commands: dict[str, Command] = {
        f"{name} under {tool}": [*program, f"--tool={tool}", *command]
        for tool in SANITIZERS
        for name, command in listed.items()
    }
    return run_tests(report, commands, proof=r"SUMMARY: 0 (errors|hazards)")


def benchmark(report: Report) -> str:
    bundle, environment = report.machine.bundle, report.machine.environment
    timer = ["env", f"LD_LIBRARY_PATH={environment['LD_LIBRARY_PATH']}"]
    options = ["--rehearse"] if report.machine.card == SIMULATOR else []
    command: Command = [sys.executable, "-u", bundle / "benchmark.py", *options]
    # PyTorch keeps to the libraries that it came with.
    outcome = report.run(
        [*command, *timer, bundle / "device-timer"],
        LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH", ""),
        PYTHONUTF8="1",
    )
    return summary(*outcome)


STAGES: dict[str, Callable[[Report], str]] = {
    stage.__name__: stage for stage in [cases, tests, sanitizer, benchmark]
}

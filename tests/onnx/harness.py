"""Runs ONNX models through `nd4rs model run`, and judges the results."""

import subprocess
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.case.node import collect_testcases
from safetensors.numpy import load_file, save_file

INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
TYPES = {"bool", "bfloat16", "float16", "float32", "float64"} | INTEGERS
Outcome = tuple[str, str]


@dataclass
class Case:
    name: str
    model: Any
    inputs: dict[str, Any]
    expected: list[Any]
    rtol: float
    atol: float


def as_arrays(values: list[Any]) -> list[Any] | None:
    """The values, if each is a tensor of a type that nd4rs has."""
    arrays = [
        onnx.numpy_helper.to_array(it) if isinstance(it, onnx.TensorProto) else it
        for it in values
    ]
    if all(
        isinstance(it, np.ndarray | np.generic) and it.dtype.name in TYPES
        for it in arrays
    ):
        return [np.array(it, order="C") for it in arrays]
    return None


def node_cases() -> list[Case]:
    """The node tests of the `onnx` package whose inputs and outputs are plain tensors."""
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases()
    cases = []
    for test in tests:
        inputs, expected = map(as_arrays, test.data_sets[0])
        if inputs is not None and expected is not None:
            named = dict(
                zip((it.name for it in test.model.graph.input), inputs, strict=False)
            )
            cases.append(
                Case(test.name, test.model, named, expected, test.rtol, test.atol)
            )
    return cases


def compare(case: Case, found: list[Any]) -> Outcome:
    """`rounded` is outside the case's tolerance, but within two roundings of its largest value."""
    outcome = "passed", ""
    for output, ours, theirs in zip(
        case.model.graph.output, found, case.expected, strict=True
    ):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return (
                "wrong",
                f"{output.name} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}",
            )
        if ours.dtype.kind in "biu":
            if not np.array_equal(ours, theirs):
                return "wrong", f"{output.name} differs"
            continue
        # As the package's own runner has it: bfloat16 is coarser than the tests' tolerance.
        rtol = max(case.rtol, 2**-6) if ours.dtype == ml_dtypes.bfloat16 else case.rtol
        a, b = ours.astype(np.float64), theirs.astype(np.float64)
        if not np.allclose(a, b, rtol, case.atol, equal_nan=True):
            difference = np.abs(a - b).max()
            is_rounding = (
                difference
                <= 2 * float(ml_dtypes.finfo(ours.dtype).eps) * np.abs(b).max()
            )
            outcome = (
                "rounded" if is_rounding else "wrong",
                f"{output.name} differs by {difference:.3g}",
            )
            if not is_rounding:
                break
    return outcome


def run(program: str, case: Case, *options: str) -> list[Any] | Outcome:
    """The outputs, or why there are none."""
    with TemporaryDirectory() as name:
        model, given, out = (
            Path(name, file) for file in ("m.onnx", "i.safetensors", "o.safetensors")
        )
        model.write_bytes(case.model.SerializeToString())
        save_file(case.inputs, given)
        command: list[Any] = [
            program,
            "model",
            "run",
            model,
            given,
            "-o",
            out,
            "--threads=1",
            *options,
        ]
        try:
            ran = subprocess.run(
                command, capture_output=True, text=True, timeout=60, check=False
            )
        except subprocess.TimeoutExpired:
            return "crashed", "it did not end"
        if ran.returncode != 0:
            is_refusal = ran.returncode in (1, 2) and "panicked" not in ran.stderr
            message = ran.stderr.strip().removeprefix(f"error: cannot load {model}: ")
            return "refused" if is_refusal else "crashed", message
        outputs = load_file(out)
    return [outputs[output.name] for output in case.model.graph.output]


def check(program: str, case: Case) -> Outcome:
    found = run(program, case)
    return found if isinstance(found, tuple) else compare(case, found)


def run_peer(model: Any, inputs: dict[str, Any]) -> list[Any]:
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return list(
        onnxruntime.InferenceSession(model.SerializeToString(), options).run(
            None, inputs
        )
    )


def tally(
    title: str, cases: Iterable[Case], judge: Callable[[Case], Outcome], shown: set[str]
) -> dict[str, str]:
    """The verdict on each case. It prints their counts, and the cases whose verdicts are `shown`."""
    with ThreadPoolExecutor(2) as threads:
        outcomes = dict(threads.map(lambda case: (case.name, judge(case)), cases))
    for name, (verdict, reason) in outcomes.items():
        if verdict in shown:
            print(f"{verdict}: {name}: {reason}")
    verdicts = {name: verdict for name, (verdict, _) in outcomes.items()}
    print(f"{title}: {dict(Counter(verdicts.values()))}", flush=True)
    return verdicts

"""Runs the node tests of the `onnx` package through `nd4rs model run`.

`node_tests.py ND4RS [--peer] [WORD]...` takes the tests on plain tensors, or those
with one of the words in their names. It fails if one crashes or gives a wrong value,
and in a whole run if too few pass. With `--peer` it runs ONNX Runtime too.
"""

import re
import subprocess
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from safetensors.numpy import load_file, save_file

LEAST_PASSED = 0
INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
TYPES = {"bool", "bfloat16", "float16", "float32", "float64"} | INTEGERS
RANDOM = re.compile(r"bernoulli|training_dropout(?!_zero)|random")


def as_arrays(values: list[Any]) -> list[Any] | None:
    """The values, if each is a tensor of a type that nd4rs has."""
    arrays = [
        onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
        for value in values
    ]
    if not all(isinstance(array, np.ndarray | np.generic) for array in arrays):
        return None
    if not all(a.dtype.name in TYPES for a in arrays):
        return None
    return [np.array(a, order="C") for a in arrays]


def difference(case: Any, found: list[Any], expected: list[Any]) -> str | None:
    for output, ours, theirs in zip(case.model.graph.output, found, expected, strict=True):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return f"{output.name} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
        # As the package's own runner has it: bfloat16 is coarser than the tests' tolerance.
        rtol = max(case.rtol, 2**-6) if ours.dtype == ml_dtypes.bfloat16 else case.rtol
        a, b = ours.astype(np.float64), theirs.astype(np.float64)
        is_exact = ours.dtype.kind in "biu"
        agrees = np.array_equal(ours, theirs) if is_exact else np.allclose(a, b, rtol, case.atol, True)
        if not agrees and not RANDOM.search(case.name):
            return f"{output.name} differs by {np.nanmax(np.abs(a - b)):.3g}"
    return None


def run_ours(program: str, case: Any, inputs: dict[str, Any], expected: list[Any]) -> tuple[str, str]:
    with TemporaryDirectory() as name:
        model, given, out = (Path(name, file) for file in ("m.onnx", "i.safetensors", "o.safetensors"))
        model.write_bytes(case.model.SerializeToString())
        save_file(inputs, given)
        command: list[Any] = [program, "model", "run", model, given, "-o", out, "--threads=1"]
        ran = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        if ran.returncode != 0:
            message = ran.stderr.strip().removeprefix(f"error: cannot load {model}: ")
            return ("refused" if ran.returncode in (1, 2) else "crashed"), message
        outputs = load_file(out)
    fault = difference(case, [outputs[output.name] for output in case.model.graph.output], expected)
    return ("wrong", fault) if fault else ("passed", "")


def peer_passes(case: Any, inputs: dict[str, Any], expected: list[Any]) -> bool:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        session = onnxruntime.InferenceSession(case.model.SerializeToString(), options)
        return difference(case, session.run(None, inputs), expected) is None
    except Exception:  # noqa: BLE001 Its errors have no common class.
        return False


def main(program: str, *words: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    chosen, tests = [word for word in words if word != "--peer"], []
    for case in (case for case in cases if not chosen or any(word in case.name for word in chosen)):
        inputs, expected = map(as_arrays, case.data_sets[0])
        if inputs is not None and expected is not None:
            names = (given.name for given in case.model.graph.input)
            tests.append((case, dict(zip(names, inputs, strict=False)), expected))

    with ThreadPoolExecutor(2) as threads:
        outcomes = list(threads.map(lambda test: run_ours(program, *test), tests))
    for test, (verdict, reason) in zip(tests, outcomes, strict=True):
        if verdict != "passed":
            print(f"{verdict}: {test[0].name}: {reason}")
    counts = Counter(verdict for verdict, _ in outcomes)
    print(f"onnx {onnx.__version__}, {len(tests)} tests: {dict(counts)}")
    if "--peer" in words:
        print(f"ONNX Runtime passes {sum(peer_passes(*test) for test in tests)}")
    if counts["wrong"] or counts["crashed"] or (not chosen and counts["passed"] < LEAST_PASSED):
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])

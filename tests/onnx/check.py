"""Checks the operators of nd4rs-onnx through the command. docs/onnx.md has the counts."""

import argparse
import re
import sys
from dataclasses import replace

import beside_peer
import harness
from harness import Case, Outcome, tally
from mangled import mangled
from variants import in_older_opsets, with_constants, with_named_lengths

FAULTS = {"wrong", "crashed"}
RANDOM = re.compile(r"bernoulli|training_dropout(?!_zero)|random")
# It counts what lies past the padding, which ONNX Runtime and PyTorch do not. We must agree with the former.
DISPUTED = (
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)
# What the node tests have and nd4rs does not. Any other refusal is a fault.
LACKING = re.compile(
    r"needs what nd4rs lacks: (the operator (ai\.onnx\.|Pack|Unpack|DequantizePacked|ImageDecoder|TfIdf)"
    r"|the type |opset [1-6],)"
)


def peer_verdict(case: Case) -> Outcome:
    try:
        outcome = harness.compare(case, harness.run_peer(case.model, case.inputs))
    except Exception as error:  # noqa: BLE001 Its errors have no common class.
        return "refused", str(error)
    return ("passed", "") if RANDOM.search(case.name) else outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the nd4rs command")
    parser.add_argument(
        "words",
        nargs="*",
        help="take only the node tests with one of these in their names",
    )
    parser.add_argument(
        "--thorough",
        action="store_true",
        help="run other forms of them, and ONNX Runtime",
    )
    parser.add_argument(
        "--mangled", type=int, default=1500, help="the number of mangled models"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faults = []

    def judge(case: Case) -> Outcome:
        verdict, reason = harness.check(options.program, case)
        if verdict == "refused" and LACKING.search(reason):
            return "lacking", reason
        return (
            ("passed", "")
            if verdict == "wrong" and RANDOM.search(case.name)
            else (verdict, reason)
        )

    def check(title: str, cases: list[Case]) -> list[Case]:
        verdicts = tally(title, cases, judge, FAULTS | {"refused", "rounded"})
        faults.extend(
            name
            for name, verdict in verdicts.items()
            if verdict in FAULTS | {"refused"}
        )
        return [case for case in cases if verdicts[case.name] == "passed"]

    def survives(case: Case) -> Outcome:
        found = harness.run(options.program, case, "--memory-limit=64M")
        return found if isinstance(found, tuple) else ("ran", "")

    cases = [
        it
        for it in harness.node_cases()
        if any(word in it.name for word in options.words or [""])
    ]
    passed = check("node tests", [case for case in cases if case.name != DISPUTED])
    disputed = [
        replace(it, expected=harness.run_peer(it.model, it.inputs))
        for it in cases
        if it.name == DISPUTED
    ]
    own = beside_peer.cases() + disputed
    check("beside ONNX Runtime", own)
    check("those with constants", [with_constants(case) for case in own])
    if options.thorough:
        tally("ONNX Runtime on the node tests", cases, peer_verdict, set())
        check("with constants", [with_constants(case) for case in passed])
        check("with named lengths", [with_named_lengths(case) for case in passed])
        check(
            "in older opsets",
            [older for case in passed for older in in_older_opsets(case)],
        )
    verdicts = tally(
        "mangled",
        mangled(passed + own, options.mangled, options.seed),
        survives,
        FAULTS,
    )
    faults.extend(name for name, verdict in verdicts.items() if verdict in FAULTS)
    sys.exit(f"{len(faults)} faults" if faults else 0)


if __name__ == "__main__":
    main()

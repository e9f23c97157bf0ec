#!/usr/bin/env python3
"""Checks the CUDA back end of nd4rs on this machine's GPU.

Each stage writes its report to DIR/STAGE.txt, and one that fails does not stop the others.
"""

import argparse
import sys
import time
import traceback
from pathlib import Path

from machine import Failed, Machine
from stages import STAGES, Report


def run_stage(name: str, machine: Machine, folder: Path) -> tuple[bool, str]:
    """Gives whether it passed, and a line that says so."""
    start = time.monotonic()
    with (folder / f"{name}.txt").open("w", buffering=1, encoding="utf-8") as file:
        report = Report(file, machine)
        try:
            report.write(machine.describe())
            passed, outcome = True, STAGES[name](report)
        except Failed as failure:
            passed, outcome = False, str(failure)
        except Exception as error:  # noqa: BLE001 - the later stages must still run
            report.write(traceback.format_exc())
            passed, outcome = False, repr(error)
        verdict = "passed" if passed else "FAILED"
        line = f"{name} {verdict} in {time.monotonic() - start:.0f} s: {outcome}"
        report.write(f"\n{line}")
    return passed, line


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "stages",
        nargs="*",
        metavar="STAGE",
        help=f"any of {', '.join(STAGES)}; all by default",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.stages if name not in STAGES]:
        parser.error(f"there is no stage {unknown[0]}, only {', '.join(STAGES)}")
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(str(error))

    machine, status = Machine(Path(__file__).resolve().parent), 0
    for name in dict.fromkeys(args.stages or STAGES):
        passed, line = run_stage(name, machine, args.out)
        print(line, flush=True)
        status |= not passed
    return status


if __name__ == "__main__":
    sys.exit(main())

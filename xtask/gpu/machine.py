"""Finds the CUDA toolkit and the card."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path

LIBRARIES = ["libnvrtc.so", "libcublasLt.so"]
SIMULATOR = "Simulator"


class Failed(Exception):
    """A stage did not pass, for the reason given."""


def toolkits() -> list[Path]:
    """The folders that may hold a toolkit, the user's choice first."""
    named = [os.environ.get(name) for name in ["CUDA_HOME", "CUDA_PATH"]]
    programs = [shutil.which(name) for name in ["nvcc", "compute-sanitizer"]]
    return [
        *(Path(folder) for folder in named if folder),
        *(Path(program).resolve().parents[1] for program in programs if program),
        Path("/usr/local/cuda"),
        Path("/opt/cuda"),
        *sorted(Path("/usr/local").glob("cuda-*"), reverse=True),
    ]


def find_library(name: str) -> Path | None:
    """Looks on the library path, in the toolkits, and in the wheels that PyTorch brings."""
    given = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    folders = [
        *(Path(folder) for folder in given if folder),
        *(root / lib for root in toolkits() for lib in ["lib64", "lib"]),
        *(lib for site in sys.path for lib in sorted(Path(site).glob("nvidia/*/lib"))),
    ]
    files = (folder / (name + end) for folder in folders for end in ["", ".13", ".12"])
    return next((file.absolute() for file in files if file.exists()), None)


class Machine:
    def __init__(self, bundle: Path) -> None:
        self.bundle = bundle
        self.libraries = {name: find_library(name) for name in LIBRARIES}
        # nd4rs tries the plain names first, so links of those names decide what it loads.
        self.links = tempfile.TemporaryDirectory()
        path = [self.links.name, os.environ.get("LD_LIBRARY_PATH", "")]
        for name, file in self.libraries.items():
            if file:
                Path(self.links.name, name).symlink_to(file)
                # NVRTC loads a second library from its folder.
                path.append(str(file.parent))
        self.environment = os.environ | {
            "LD_LIBRARY_PATH": ":".join(filter(None, path)),
            "CARGO_BIN_EXE_nd4rs": str(bundle / "nd4rs"),
        }
        self.environment.pop("ND4RS_DEVICE", None)

    @cached_property
    def card(self) -> str:
        call = ["bench", "relu", "f32[16]", "--device", "cuda", "--json"]
        reply = subprocess.run(
            [str(self.bundle / "nd4rs"), *call],
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        if reply.returncode:
            raise Failed(f"no kernel runs: {reply.stdout}{reply.stderr}".strip())
        return str(json.loads(reply.stdout)["device"])

    def sanitizer(self) -> str:
        folders = [os.environ.get("PATH", ""), *(str(t / "bin") for t in toolkits())]
        if found := shutil.which("compute-sanitizer", path=":".join(folders)):
            return found
        raise Failed("compute-sanitizer is neither on the path nor in a toolkit")

    def describe(self) -> str:
        libraries = (
            f"{name}: {file.resolve() if file else 'left to the system to find'}\n"
            for name, file in self.libraries.items()
        )
        return f"card: {self.card}\n{''.join(libraries)}"

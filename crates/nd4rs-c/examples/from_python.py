"""Calls an op and a model through ctypes, on NumPy arrays that cross with no copy.

    python from_python.py target/release/libnd4rs_c.so [MODEL]

It needs NumPy 2.1. A PyTorch tensor on the CPU passes in the same way, through `__dlpack__`.
"""

import ctypes as c
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class DLManagedTensorVersioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("manager_ctx", c.c_void_p),
        ("deleter", c.CFUNCTYPE(None, c.c_void_p)),
        ("flags", c.c_uint64),
        ("dl_tensor", DLTensor),
    )


class Port(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("ndim", c.c_int32),
        ("shape", c.POINTER(c.c_int64)),
    )


CAPSULE_NAME = b"dltensor_versioned"
new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
open_capsule = c.PYFUNCTYPE(
    c.POINTER(DLManagedTensorVersioned), c.py_object, c.c_char_p
)(("PyCapsule_GetPointer", c.pythonapi))


def tensors_of(arrays: Sequence[Any]) -> Any:
    """A C array of tensors, which keeps what they point to alive."""
    capsules = [array.__dlpack__(max_version=(1, 0)) for array in arrays]
    tensors: Any = (DLTensor * len(arrays))(
        *(
            open_capsule(capsule, CAPSULE_NAME).contents.dl_tensor
            for capsule in capsules
        )
    )
    tensors.capsules = capsules
    return tensors


class Exported:
    """Hands a managed tensor to `np.from_dlpack`, which calls its deleter in the end."""

    def __init__(self, address: int | None) -> None:
        self.address = address

    def __dlpack__(self, **_: Any) -> Any:
        return new_capsule(self.address, CAPSULE_NAME, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


class Error(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Library:
    def __init__(self, path: str) -> None:
        self.functions = c.CDLL(path)
        self.functions.nd4rs_last_error.restype = c.c_char_p

    def call(self, function: str, *arguments: Any) -> None:
        """Every integer that nd4rs takes is a size_t."""
        typed = (c.c_size_t(it) if isinstance(it, int) else it for it in arguments)
        if status := self.functions[f"nd4rs_{function}"](*typed):
            raise Error(status, self.functions.nd4rs_last_error().decode())

    def new(self, function: str, *arguments: Any) -> c.c_void_p:
        handle = c.c_void_p()
        self.call(function, *arguments, c.byref(handle))
        return handle

    def run(self, op: str, *inputs: Any, **numbers: float) -> Any:
        """Runs an op with one output."""
        args, output, count = self.new("args_new"), c.c_void_p(), c.c_size_t(1)
        try:
            for name, value in numbers.items():
                self.call(
                    "args_floats", args, name.encode(), c.byref(c.c_double(value)), 1
                )
            results = c.byref(output), c.byref(count)
            self.call(
                "op_run",
                None,
                op.encode(),
                tensors_of(inputs),
                len(inputs),
                args,
                *results,
            )
        finally:
            self.functions.nd4rs_args_free(args)
        return np.from_dlpack(Exported(output.value))


class Model:
    def __init__(self, library: Library, path: str) -> None:
        self.library = library
        self.model = library.new("model_load", None, path.encode())
        self.runner = library.new("runner_new", self.model)

    def ports(self, side: str) -> list[Port]:
        ports, count = c.POINTER(Port)(), c.c_size_t()
        self.library.call(f"model_{side}", self.model, c.byref(ports), c.byref(count))
        return ports[: count.value]

    def run(self, inputs: dict[str, Any]) -> dict[str, Any]:
        names = (c.c_char_p * len(inputs))(*(name.encode() for name in inputs))
        tensors, ports = tensors_of(list(inputs.values())), self.ports("outputs")
        outputs, count = (c.c_void_p * len(ports))(), c.c_size_t(len(ports))
        self.library.call(
            "runner_run",
            self.runner,
            names,
            tensors,
            len(inputs),
            outputs,
            c.byref(count),
        )
        return {
            port.name.decode(): np.from_dlpack(Exported(output))
            for port, output in zip(ports, outputs, strict=True)
        }

    def close(self) -> None:
        self.library.functions.nd4rs_runner_free(self.runner)
        self.library.functions.nd4rs_model_free(self.model)


def zeros_for(port: Port) -> Any:
    kind = {0: "i", 1: "u", 2: "f", 6: "b"}[port.code]
    shape = [1 if length < 0 else length for length in port.shape[: max(port.ndim, 0)]]
    return np.zeros(shape, f"{kind}{port.bits // 8}")


def main(library_path: str, model_path: str | None = None) -> None:
    library = Library(library_path)
    x = np.array([[-2, 0], [3, 0], [9, 0]], np.float32)
    print(library.run("relu6", x[:, 0], cutoff=0))

    if model_path:
        model = Model(library, model_path)
        inputs = {port.name.decode(): zeros_for(port) for port in model.ports("inputs")}
        for name, output in model.run(inputs).items():
            print(name, output.shape, output.ravel()[:4])
        model.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

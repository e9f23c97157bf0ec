#!/usr/bin/env python3
"""Serves the batch protocol through the shared library that ND4RS_LIBRARY names, for the conformance cases.

Each call runs into new tensors, and again into backward, strided ones of the shapes that are inferred.
"""

import ctypes as c
import json
import os
import sys

import ml_dtypes
import numpy as np
from from_python import DLManagedTensorVersioned, DLTensor, Error, Library

library = Library(os.environ["ND4RS_LIBRARY"])

# Each name with its DLPack code and its NumPy type.
TYPES = {"bool": (6, np.dtype(bool)), "bf16": (4, np.dtype(ml_dtypes.bfloat16))} | {
    f"{kind}{8 * size}": (code, np.dtype(f"{kind}{size}"))
    for code, kind in enumerate("iuf")
    for size in (1, 2, 4, 8)[kind == "f" :]
}


def tensor_of(array, **changes):
    """Unlike `__dlpack__`, it takes bf16 and any alignment."""
    code = next(code for code, dtype in TYPES.values() if dtype == array.dtype)
    axes = c.c_int64 * array.ndim
    fields = {
        "data": array.ctypes.data,
        "device": (1, 0),
        "ndim": array.ndim,
        "code": code,
        "bits": 8 * array.itemsize,
        "lanes": 1,
        "shape": axes(*array.shape),
        "strides": axes(*(stride // array.itemsize for stride in array.strides)),
    }
    tensor = DLTensor(**fields | changes)
    tensor.array = array
    return tensor


def listed(operands):
    """A C array of tensors, and its length."""
    tensors = [it if isinstance(it, DLTensor) else tensor_of(it) for it in operands]
    array = (DLTensor * len(tensors))(*tensors)
    array.tensors = tensors
    return array, len(tensors)


def take(managed):
    """A copy of a new tensor, which is freed. One with no data gives zeros."""
    tensor = managed.contents.dl_tensor
    kind = tensor.code, tensor.bits
    dtype = next(
        dtype for code, dtype in TYPES.values() if (code, 8 * dtype.itemsize) == kind
    )
    array = np.zeros(tensor.shape[: tensor.ndim], dtype)
    if tensor.data:
        c.memmove(array.ctypes.data, tensor.data, array.nbytes)
    managed.contents.deleter(managed)
    return array


def giving(function, *arguments, room=1):
    """The new tensors of a call. It asks again if they need more room."""
    outputs, count = (c.POINTER(DLManagedTensorVersioned) * room)(), c.c_size_t(room)
    try:
        library.call(function, *arguments, outputs, c.byref(count))
    except Error:
        if count.value <= room:
            raise
        return giving(function, *arguments, room=count.value)
    return [take(output) for output in outputs[: count.value]]


def add_argument(args, name, values, kind):
    if kind is str:
        for word in values:
            library.call("args_word", args, name, word.encode())
        return
    function, item = {
        float: ("floats", c.c_double),
        int: ("ints", c.c_int64),
        bool: ("bools", c.c_bool),
    }[kind]
    library.call(
        f"args_{function}",
        args,
        name,
        (item * len(values))(*map(kind, values)),
        len(values),
    )


def args_of(request):
    args = library.new("args_new")
    for letter, kind in zip("tibd", (float, int, bool, str), strict=True):
        add_argument(args, None, request.get(f"{letter}_args", []), kind)
    for name, value in request.get("args", {}).items():
        values = value if isinstance(value, list) else [value]
        kind = next(
            (kind for kind in (str, float, bool) if kind in map(type, values)), int
        )
        add_argument(args, name.encode(), values, kind)
    for name in request.get("without", []):
        library.call("args_without", args, name.encode())
    return args


def is_float(dtype):
    return dtype.kind not in "biu"


def array_of(form):
    dtype = TYPES[form["dtype"]][1]
    values = (
        np.array([float(it) for it in form["data"]])
        if is_float(dtype)
        else form["data"]
    )
    array = np.array(values, dtype).reshape(form["shape"])
    return array.copy(order="F") if form.get("order") == "f" else array


def form_of(array):
    name = next(name for name, (_, dtype) in TYPES.items() if dtype == array.dtype)
    values = (array.astype(float) if is_float(array.dtype) else array).ravel().tolist()
    data = [it if np.isfinite(float(it)) else json.dumps(it) for it in values]
    return {"dtype": name, "shape": array.shape, "data": data}


def answer(request):
    args = args_of(request)
    try:
        call = (
            None,
            request["op"].encode(),
            *listed(map(array_of, request.get("inputs", []))),
            args,
        )
        new = giving("op_run", *call)
        given = [
            np.zeros((*it.shape, 2), it.dtype)[..., 0]
            for it in giving("op_infer", *call)
        ]
        given = [it[::-1] if it.ndim else it for it in given]
        library.call("op_run_into", *call, *listed(given))
    finally:
        library.functions.nd4rs_args_free(args)
    for first, second in zip(new, given, strict=True):
        # The order of a sum can follow the strides.
        tolerance = (
            64 * float(ml_dtypes.finfo(first.dtype).eps) if is_float(first.dtype) else 0
        )
        first, second = (
            it.astype(float) if tolerance else it for it in (first, second)
        )
        np.testing.assert_allclose(second, first, tolerance, tolerance, strict=True)
    return {"outputs": [form_of(array) for array in new]}


if __name__ == "__main__":
    np.seterr(all="ignore")
    for line in sys.stdin:
        try:
            reply = answer(json.loads(line))
        except Error as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)

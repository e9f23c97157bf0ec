"""Node tests with attributes, shapes, types and operands that no exporter would give."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
import onnx
from harness import Case
from variants import with_constants, with_named_lengths

INTEGERS = [0, 1, -1, 2, -2, 3, 7, 64, -65, 2**31, 2**40, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 1e-30, 1e30, np.inf, np.nan]


def mangle_array(array: Any, random: Random) -> Any:
    match random.randrange(5):
        case 0:
            return np.resize(
                array, [random.choice([0, 1, 2, 3]) for _ in range(random.randrange(5))]
            )
        case 1:
            return np.resize(
                array, [random.choice([length, length, 0, 1]) for length in array.shape]
            )
        case 2:
            return array.astype(
                random.choice(["bool", "uint8", "int64", "float16", "float64"])
            )
    array = array.copy()
    if array.size:
        extreme = np.array(
            random.choice(INTEGERS if array.dtype.kind in "iu" else FLOATS)
        )
        array.flat[random.randrange(array.size)] = extreme.astype(array.dtype)
    return array


def mangle_node(node: Any, random: Random) -> None:
    names = (
        onnx.defs.get_schema(node.op_type).attributes
        if onnx.defs.has(node.op_type)
        else {}
    )
    if not names or random.random() < 0.3:
        operands = random.choice([node.input, node.input, node.output])
        at = random.randrange(len(operands) + 1)
        operands[at : at + 1] = random.choice(
            [[], [""], operands[:1], operands[-1:] * 2]
        )
        return
    name = random.choice(sorted(names))
    old = next(
        (it for it in node.attribute if it.name == name), None
    ) or node.attribute.add(name=name)
    old.type, old.i, old.f = (
        int(names[name].type),
        random.choice(INTEGERS),
        random.choice(FLOATS),
    )
    at = random.randrange(len(old.ints) + 1)
    old.ints[at : at + 1] = random.choices(INTEGERS, k=random.choice([0, 1, 1, 1, 2]))


def mangled(cases: list[Case], count: int, seed: int) -> Iterator[Case]:
    """Each operator gets about as many."""
    random, by_operator = Random(seed), dict[str, list[Case]]()
    for case in (case for case in cases if len(case.model.graph.node) == 1):
        by_operator.setdefault(case.model.graph.node[0].op_type, []).append(case)
    for index in range(count):
        case = random.choice(random.choice(list(by_operator.values())))
        model, inputs = (
            onnx.load_from_string(case.model.SerializeToString()),
            dict(case.inputs),
        )
        for _ in range(random.choice([1, 1, 2])):
            if not inputs or random.random() < 0.5:
                mangle_node(model.graph.node[0], random)
                continue
            given = random.choice(model.graph.input[: len(inputs)])
            with np.errstate(all="ignore"):
                array = inputs[given.name] = mangle_array(inputs[given.name], random)
            dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            given.CopyFrom(
                onnx.helper.make_tensor_value_info(given.name, dtype, array.shape)
            )
        case = replace(case, name=f"{case.name}#{index}", model=model, inputs=inputs)
        yield random.choice([case, with_constants(case), with_named_lengths(case)])

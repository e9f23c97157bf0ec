"""Other forms of a node test, which have its results but take other paths through the importer."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import onnx
from harness import Case


def with_constants(case: Case) -> Case:
    """Every input but the first is an initialiser, as weights, axes and shapes are in a real model."""
    model, inputs = copy.deepcopy(case.model), dict(case.inputs)
    for name in list(inputs)[1:]:
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(inputs.pop(name), name)
        )
    return replace(case, model=model, inputs=inputs)


def with_named_lengths(case: Case) -> Case:
    """It also has no fixed length in its first input."""
    case = with_constants(case)
    for given in case.model.graph.input[:1]:
        for axis, dim in enumerate(given.type.tensor_type.shape.dim):
            dim.dim_param = f"length{axis}"
    return case


def in_older_opsets(case: Case) -> Iterator[Case]:
    """Each earlier form that the package's converter can give it."""
    case, seen = with_constants(case), set()
    # It keeps the axis of a softmax, whose meaning changed in 13.
    is_softmax = case.model.graph.node[0].op_type.endswith("Softmax")
    for opset in () if is_softmax else (17, 12, 10, 7):
        if (
            len(case.model.graph.node) == 1
            and opset < case.model.opset_import[0].version
        ):
            try:
                model = onnx.version_converter.convert_version(case.model, opset)
                onnx.checker.check_model(model, full_check=True)
                since = onnx.defs.get_schema(
                    case.model.graph.node[0].op_type, opset
                ).since_version
            except Exception:  # noqa: BLE001, S112 Its errors have no common class.
                continue
            if since not in seen:
                seen.add(since)
                yield replace(case, name=f"{case.name}@{opset}", model=model)

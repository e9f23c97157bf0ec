"""Operators and forms that have no node test. ONNX Runtime gives their results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Case, run_peer
from onnx import helper

RNG = np.random.default_rng(0)


def normal(*shape: int) -> Any:
    return RNG.standard_normal(shape, np.float32)


def floats(*values: Any) -> Any:
    return np.array(values, np.float32)


def case(
    operator: str,
    opset: int,
    operands: list[Any],
    outputs: str = "z",
    **attributes: Any,
) -> Case:
    """An operand that is `None` is left out, and so is an output that is `_`."""
    domain, _, name = operator.rpartition(".")
    names = [
        "" if array is None else f"x{index}" for index, array in enumerate(operands)
    ]
    inputs = {name: array for name, array in zip(names, operands, strict=True) if name}
    results = [letter.strip("_") for letter in outputs]
    ports = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in inputs.items()
    ]
    node = helper.make_node(name, names, results, domain=domain, **attributes)
    graph = helper.make_graph(
        [node],
        name,
        ports,
        [helper.make_empty_tensor_value_info(it) for it in results if it],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    label = f"{operator}-{opset} {[it.shape for it in inputs.values()]} {attributes}"
    return Case(label, model, inputs, run_peer(model, inputs), 1e-4, 1e-5)


def fusions() -> Iterator[Case]:
    def fusion(name: str, *operands: Any, **options: Any) -> Case:
        return case(f"com.microsoft.{name}", 17, list(operands), **options)

    x, vectors = normal(2, 5, 8), list(normal(3, 8))
    yield from (fusion(name, x) for name in ("Gelu", "FastGelu", "QuickGelu"))
    yield from (fusion(name, x, vectors[0]) for name in ("BiasGelu", "FastGelu"))
    yield fusion("FusedMatMul", x, normal(3, 8), transB=1, alpha=0.5)
    yield fusion("SkipLayerNormalization", x, normal(2, 5, 8), *vectors, outputs="z__s")
    yield fusion("SkipLayerNormalization", x, normal(5, 8), vectors[0], epsilon=0.1)
    yield fusion(
        "SkipSimplifiedLayerNormalization",
        x,
        normal(2, 5, 8),
        *vectors[:2],
        epsilon=0.1,
    )
    lengths = np.array([3, 5], np.int32)
    mask = (np.arange(5) < lengths[:, None]).astype(np.int32)
    ids, tables = RNG.integers(0, 6, (2, 5), np.int32), normal(3, 6, 8)
    yield fusion(
        "EmbedLayerNormalization", ids, mask, *tables, *vectors[:2], mask, outputs="zm"
    )

    def attention(*more: Any, **options: Any) -> Case:
        return fusion(
            "Attention", x, normal(8, 24) / 3, normal(24), *more, num_heads=2, **options
        )

    starts = np.concatenate([lengths, np.array([1, 2], np.int32)])
    yield from (
        attention(it)
        for it in (None, lengths, starts, mask, np.repeat(mask[:, None], 5, 1))
    )
    yield attention(None, None, normal(2, 2, 5, 5), scale=0.3)
    yield attention(None, normal(2, 2, 2, 3, 4), unidirectional=1, outputs="zp")
    yield attention(qkv_hidden_sizes=[6, 6, 12])

    def multi_head(*operands: Any, **options: Any) -> Case:
        return fusion("MultiHeadAttention", *operands, num_heads=2, **options)

    keys, values = normal(2, 2, 5, 8)
    yield multi_head(normal(2, 3, 8), keys, values, normal(24), mask)
    yield multi_head(
        x, normal(2, 2, 7, 4), normal(2, 2, 7, 4), None, None, normal(1, 2, 5, 7)
    )
    yield multi_head(
        x,
        keys,
        values,
        None,
        None,
        None,
        *normal(2, 2, 2, 3, 4),
        unidirectional=1,
        outputs="zkv",
    )


def older_forms() -> Iterator[Case]:
    x, image = normal(2, 3, 4), normal(1, 2, 4, 5)
    yield from (case(name, 11, [x]) for name in ("Softmax", "LogSoftmax", "Hardmax"))
    yield case("Clip", 7, [x], min=-0.5)
    yield case("Pad", 7, [x], pads=[0, 1, 2, 0, -1, 1], value=2.0)
    yield case("Slice", 9, [x], starts=[1, -3], ends=[1000, -1], axes=[0, 2])
    yield case("Split", 11, [x], "ab", axis=-1, split=[1, 3])
    yield case("Squeeze", 11, [image], axes=[-4])
    yield case("Unsqueeze", 11, [x], axes=[-1, 0])
    yield case("ReduceSum", 11, [x], axes=[-1], keepdims=0)
    yield case("TopK", 9, [x], "zi", k=2, axis=1)
    yield case("Dropout", 7, [x], ratio=0.3)
    for mode in ("nearest", "linear"):
        yield case("Upsample", 7, [image], mode=mode, scales=[1.0, 1.0, 2.0, 1.5])
        yield case("Upsample", 9, [image, floats(1, 1, 2.5, 2)], mode=mode)
        yield case("Resize", 10, [image, floats(1, 1, 0.6, 1.7)], mode=mode)
    yield case(
        "Resize",
        11,
        [image, floats(), floats(1, 1, 2, 2)],
        coordinate_transformation_mode="tf_half_pixel_for_nn",
    )


def corners() -> Iterator[Case]:
    image = normal(2, 3, 9, 11)
    yield case(
        "MaxPool",
        12,
        [normal(2, 3, 9)],
        "zi",
        kernel_shape=[3],
        strides=[2],
        pads=[1, 1],
    )
    yield case("MaxPool", 12, [image], "zi", kernel_shape=[2, 3], storage_order=1)
    boxes = floats([1, 1, 2, 9, 7], [0, -4, 3, 30, 3], [1, 40, 40, 50, 50])
    yield case("MaxRoiPool", 12, [image, boxes], pooled_shape=[2, 3], spatial_scale=0.5)
    for mode in ("avg", "max"):
        operands = [image, boxes[:, 1:].copy(), boxes[:, 0].astype(np.int64)]
        yield case("RoiAlign", 10, operands, output_height=2, output_width=3, mode=mode)
    for padding in ("SAME_UPPER", "SAME_LOWER"):
        yield case(
            "Conv", 11, [image, normal(4, 3, 2, 3)], auto_pad=padding, strides=[2, 2]
        )
        yield case(
            "ConvTranspose",
            11,
            [image, normal(3, 4, 3, 3)],
            auto_pad=padding,
            strides=[2, 2],
        )
    yield case("Conv", 11, [image, normal(12, 3, 1, 1), normal(12)], strides=[2, 3])
    yield case("Div", 14, [np.array([7, -7, 7]), np.array([2, 2, -2])])


def quantized() -> Iterator[Case]:
    def codes(*shape: int) -> Any:
        return RNG.integers(0, 256, shape, np.uint8)

    # With signed weights, the peer's sums can saturate.
    x, zero, scale = (
        codes(2, 4, 9, 8),
        np.array(7, np.uint8),
        np.array(0.02, np.float32),
    )
    yield case("MatMulInteger", 10, [codes(2, 5, 70), codes(70, 19), zero, codes(19)])
    yield case("MatMulInteger", 10, [codes(2, 5, 70), codes(2, 70, 3)])
    yield case(
        "ConvInteger",
        10,
        [x, codes(5, 4, 3, 2), zero, zero],
        pads=[1, 0, 2, 1],
        strides=[2, 1],
        dilations=[1, 3],
    )
    yield case(
        "ConvInteger", 10, [x[:, :, 0].copy(), codes(5, 4, 3)], auto_pad="SAME_UPPER"
    )
    for channels, group in [(4, 1), (2, 2), (1, 4)]:
        weights = [
            codes(8, channels, 3, 3),
            np.abs(normal(8)) / 50,
            np.full(8, 120, np.uint8),
        ]
        bias = RNG.integers(-999, 999, 8, np.int32)
        yield case(
            "QLinearConv",
            10,
            [
                x,
                scale,
                zero,
                *weights,
                np.array(0.5, np.float32),
                np.array(106, np.uint8),
                bias,
            ],
            group=group,
        )
    for bits, size, rows in [(4, 16, 1), (4, 32, 5), (8, 64, 2)]:
        blocks = -(-80 // size)
        operands = [
            normal(rows, 80),
            codes(19, blocks, size * bits // 8),
            normal(19 * blocks) / 2**bits,
        ]
        for more in ([], [codes(19 * -(-blocks * bits // 8)), None, normal(19)]):
            yield case(
                "com.microsoft.MatMulNBits",
                17,
                operands + more,
                K=80,
                N=19,
                bits=bits,
                block_size=size,
            )


def cases() -> list[Case]:
    return [*fusions(), *older_forms(), *corners(), *quantized()]

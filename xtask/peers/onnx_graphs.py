"""The ONNX form of each forward op that has one."""

from collections.abc import Callable
from typing import Any

import further_layers
import images
import onnx
import torch
from work import TO_NCHW, TO_NHWC, Work

# These take the op's inputs, and nothing else.
PLAIN = {
    "add": "Add",
    "cos": "Cos",
    "divide": "Div",
    "elu": "Elu",
    "erf": "Erf",
    "exp": "Exp",
    "gather": "Gather",
    "log": "Log",
    "multiply": "Mul",
    "rms_norm": "RMSNormalization",
    "sigmoid": "Sigmoid",
    "sin": "Sin",
    "softplus": "Softplus",
    "sqrt": "Sqrt",
    "subtract": "Sub",
    "tanh": "Tanh",
    "transpose": "Transpose",
}
REDUCTIONS = {
    "reduce_max": "ReduceMax",
    "reduce_mean": "ReduceMean",
    "reduce_norm2": "ReduceL2",
    "reduce_sum": "ReduceSum",
}
# The first opset with each op that 20 lacks. The optimiser knows the older ops best.
OPSETS = {"Attention": 23, "CumProd": 26, "RMSNormalization": 23, "RotaryEmbedding": 23}


class Graph:
    """A graph that is being built. Its methods return the name of a value."""

    def __init__(self, work: Work) -> None:
        self.outputs = work.outputs
        self.fed: dict[str, Any] = {}
        self.constants: list[Any] = []
        self.nodes: list[Any] = []

    def feed(self, tensor: Any) -> str:
        name = f"x{len(self.fed)}"
        self.fed[name] = tensor
        return name

    def constant(self, values: Any, dtype: Any = None) -> str:
        name = f"c{len(self.constants)}"
        array = torch.as_tensor(values, dtype=dtype).contiguous().numpy()
        self.constants.append(onnx.numpy_helper.from_array(array, name))
        return name

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(op, inputs, [name], **attributes))
        return name

    def serialize(self) -> Any:
        """The model, whose outputs are those of the last node."""
        self.nodes[-1].output[:] = list(self.outputs)
        inputs, outputs = (
            [
                onnx.helper.make_tensor_value_info(name, onnx_type(x), x.shape)
                for name, x in tensors.items()
            ]
            for tensors in (self.fed, self.outputs)
        )
        graph = onnx.helper.make_graph(self.nodes, "work", inputs, outputs)
        graph.initializer.extend(self.constants)
        opset = max(OPSETS.get(node.op_type, 20) for node in self.nodes)
        opsets = [onnx.helper.make_opsetid("", opset)]
        model = onnx.helper.make_model(graph, ir_version=10, opset_imports=opsets)
        return model.SerializeToString()


def onnx_type(tensor: Any) -> Any:
    return onnx.helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype)


def build(work: Work) -> Graph | None:
    graph = Graph(work)
    if work.op in IMAGE_OPS:
        x = graph.feed(work.inputs[0])
        if work.is_nhwc:
            x = graph.node("Transpose", x, perm=TO_NCHW)
        z = IMAGE_OPS[work.op](graph, work, x)
        if work.is_nhwc:
            graph.node("Transpose", z, perm=TO_NHWC)
    elif work.op in images.ONNX:
        images.ONNX[work.op](graph, work)
    elif "causal_offset" in work.args:
        further_layers.onnx_cached_attention(graph, work)
    elif work.op == "rotary_embedding":
        further_layers.onnx_rotary_embedding(graph, work)
    elif work.op in PLAIN:
        graph.node(PLAIN[work.op], *map(graph.feed, work.inputs))
    elif work.op in REDUCTIONS:
        x, axes = graph.feed(work.inputs[0]), graph.constant(work.args["axes"])
        graph.node(REDUCTIONS[work.op], x, axes, keepdims=0)
    elif builder := builders(graph, work).get(work.op):
        builder(*work.inputs)
    else:
        return None
    return graph


def convolution(graph: Graph, work: Work, x: str) -> str:
    """The weights are constants, so that it can reorder them ahead."""
    _, w, bias = work.inputs
    op = "ConvTranspose" if work.op.startswith("deconv") else "Conv"
    constants = graph.constant(w.permute(work.weight_axes)), graph.constant(bias)
    strides, pads = work.args["stride"], work.args["padding"] * 2
    return graph.node(op, x, *constants, strides=strides, pads=pads, group=work.groups)


def pooling(graph: Graph, work: Work, x: str) -> str:
    op = "MaxPool" if work.op.startswith("max") else "AveragePool"
    kernel, strides, pads = (work.args[key] for key in ("kernel", "stride", "padding"))
    window = {"kernel_shape": kernel, "strides": strides, "pads": pads * 2}
    return graph.node(op, x, **window, ceil_mode=int(work.args.get("ceil_mode", 0)))


def batchnorm(graph: Graph, work: Work, x: str) -> str:
    mean, variance, gamma, beta = map(graph.constant, work.inputs[1:])
    given = (x, gamma, beta, mean, variance)
    return graph.node("BatchNormalization", *given, epsilon=work.args["epsilon"])


# ONNX has these only for NCHW.
IMAGE_OPS = {
    "conv1d": convolution,
    "conv2d": convolution,
    "deconv1d": convolution,
    "deconv2d": convolution,
    "depthwise_conv2d": convolution,
    "maxpool1d": pooling,
    "maxpool2d": pooling,
    "avgpool1d": pooling,
    "avgpool2d": pooling,
    "batchnorm": batchnorm,
    "group_norm": further_layers.onnx_group_norm,
    "instance_norm": further_layers.onnx_instance_norm,
}


def builders(graph: Graph, work: Work) -> dict[str, Callable[..., str]]:
    """Each takes the op's inputs."""
    node, feed, constant, args = graph.node, graph.feed, graph.constant, work.args

    def clip(x: Any, low: int, high: int) -> str:
        return node("Clip", feed(x), constant(low, x.dtype), constant(high, x.dtype))

    def gemm(x: Any, w: Any, b: Any) -> str:
        given = constant if work.is_packed else feed
        is_transposed = args.get("transposed", False)
        return node("Gemm", feed(x), given(w), given(b), transB=int(is_transposed))

    def matmul(x: Any, y: Any) -> str:
        left, right = feed(x), feed(y)
        if args["transpose_y"]:
            # The optimiser fuses this into the product.
            right = node("Transpose", right, perm=(0, 2, 1))
        return node("MatMul", left, right)

    def strided_slice(x: Any) -> str:
        lists = args["begin"], args["end"], list(range(x.dim())), args["strides"]
        return node("Slice", feed(x), *map(constant, lists))

    def where(condition: Any, *choices: Any) -> str:
        if choices:
            return node("Where", feed(condition), *map(feed, choices))
        return node("Transpose", node("NonZero", feed(condition)))

    return {
        "relu6": lambda x: clip(x, 0, 6),
        "hardtanh": lambda x: clip(x, -1, 1),
        "gelu": lambda x: node("Gelu", feed(x), approximate=args.get("form", "none")),
        "cast": lambda x: node("Cast", feed(x), to=onnx_type(work.z)),
        "xw_plus_b": gemm,
        "relu_layer": lambda *inputs: node("Relu", gemm(*inputs)),
        "matmul": matmul,
        "scaled_dot_product_attention": lambda *inputs: node(
            "Attention", *map(feed, inputs), is_causal=int(args["causal"])
        ),
        "softmax": lambda x: node("Softmax", feed(x), axis=args["axis"]),
        "log_softmax": lambda x: node("LogSoftmax", feed(x), axis=args["axis"]),
        "sparse_softmax_cross_entropy_loss_with_logits": lambda labels, logits: node(
            "SoftmaxCrossEntropyLoss", feed(logits), feed(labels), reduction="none"
        ),
        "layer_norm": lambda *inputs: node(
            "LayerNormalization", *map(feed, inputs), epsilon=args["epsilon"]
        ),
        "argmax": lambda x: node("ArgMax", feed(x), axis=args["axes"][0], keepdims=0),
        "concat": lambda *xs: node("Concat", *map(feed, xs), axis=args["axis"]),
        "cumsum": lambda x: node("CumSum", feed(x), constant(args["axes"][0])),
        "cumprod": lambda x: node("CumProd", feed(x), constant(args["axes"][0])),
        "top_k": lambda x: node("TopK", feed(x), constant([args["k"]])),
        "strided_slice": strided_slice,
        "scatter_add": lambda x, at, updates: node(
            "ScatterND", feed(x), feed(at[:, None]), feed(updates), reduction="add"
        ),
        "Where": where,
        "sort": lambda x: node("TopK", feed(x), constant([x.shape[-1]]), largest=0),
        "gather_elements": lambda *inputs: node(
            "GatherElements", *map(feed, inputs), **args
        ),
        "scatter_elements": lambda *inputs: node(
            "ScatterElements", *map(feed, inputs), **args
        ),
        "einsum": lambda *inputs: node("Einsum", *map(feed, inputs), **args),
        "dft": lambda x: node("DFT", feed(x), onesided=int(args["onesided"])),
        "stft": lambda signal, window: node(
            "STFT", feed(signal), constant(args["frame_step"]), constant(window)
        ),
        "pad": lambda x, widths: node(
            "Pad", feed(x), constant(widths.T.flatten()), mode=args["mode"]
        ),
        "random_normal": lambda: node(
            "RandomNormal", shape=args["shape"], dtype=onnx_type(work.z)
        ),
    }

"""What the C interface promises beside the values of ops: its refusals, its models and its threads."""

import ctypes as c
import json
import re
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx.parser
from batch import giving, library, listed, tensor_of
from from_python import Error, Model

HEADER = Path("crates/nd4rs-c/include/nd4rs.h").read_text()
STATUSES = {
    int(value): name for name, value in re.findall(r"ND4RS_ERROR_(\w+) = (\d+)", HEADER)
}
MODEL = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 21]>
    model (float[n, 2] x, float[2] b) => (float[n, 2] sum, int64[2] shape) {
        sum = Add(x, b)
        shape = Shape(x)
    }
""").SerializeToString()


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def run(op, *inputs, context=None):
    return giving("op_run", context, op, *listed(inputs), None)


def run_into(op, inputs, outputs):
    library.call("op_run_into", None, op, *listed(inputs), None, *listed(outputs))


class Case(unittest.TestCase):
    def refuses(self, status, message, function, *arguments, **options):
        with self.assertRaises(Error) as caught:
            function(*arguments, **options)
        self.assertIn(message, str(caught.exception))
        self.assertEqual(STATUSES[caught.exception.status], status, caught.exception)


class Ops(Case):
    def test_an_op_is_described_or_a_name_is_suggested(self):
        text = c.c_char_p()
        library.call("op_describe", b"relu6", c.byref(text))
        self.assertEqual(json.loads(text.value)["name"], "relu6")
        self.refuses("UNKNOWN_OP", "did you mean `relu6`", run, b"Relu6")
        self.refuses(
            "UNKNOWN_OP",
            "none has index",
            library.call,
            "op_name",
            10**6,
            c.byref(text),
        )

    def test_the_version_is_that_of_the_crates(self):
        library.functions.nd4rs_version.restype = c.c_char_p
        version = library.functions.nd4rs_version().decode()
        self.assertIn(f'\nversion = "{version}"\n', Path("Cargo.toml").read_text())

    def test_numpy_gives_a_read_only_array_and_may_write_to_the_result(self):
        z = library.run("neg", np.broadcast_to(floats(2), (2, 2)))
        z += 1
        self.assertEqual(library.run("neg", z).tolist(), [[-1, 0], [-1, 0]])

    def test_any_strides_and_offsets_are_taken(self):
        x = floats(4, 6)
        for view in (
            x.T,
            x[::-1, 1::2],
            np.broadcast_to(x[0], (3, 6)),
            x[:0],
            x[1, 2, ...],
        ):
            np.testing.assert_array_equal(run(b"neg", view)[0], -view, strict=True)
        [z] = run(b"neg", tensor_of(x[:3], strides=None, byte_offset=x[0].nbytes))
        np.testing.assert_array_equal(z, -x[1:])

    def test_shapes_need_values_only_where_they_depend_on_them(self):
        x = tensor_of(floats(2, 3), data=None)
        self.assertEqual(
            giving("op_infer", None, b"transpose", *listed([x]), None)[0].shape, (3, 2)
        )
        shape = np.array([6, 1])
        self.assertEqual(
            giving("op_infer", None, b"reshape", *listed([x, shape]), None)[0].shape,
            (6, 1),
        )
        unknown = listed([x, tensor_of(shape, data=None)])
        self.refuses(
            "UNKNOWN_VALUES",
            "reshape: ",
            giving,
            "op_infer",
            None,
            b"reshape",
            *unknown,
            None,
        )

    def test_a_faulty_tensor_is_named(self):
        x, one = floats(4), c.c_int64 * 1
        faults = [
            ("USAGE", "`data` is null", {"data": None}),
            ("USAGE", "`shape` is null", {"shape": None}),
            ("DEVICE", "its device type is 2", {"device": (2, 0)}),
            ("TYPE", "nd4rs has no type with code 5", {"code": 5}),
            (
                "TYPE",
                "nd4rs has no type with code 2, 32 bits and 4 lanes",
                {"lanes": 4},
            ),
            ("SHAPE", "bytes of f32 must be aligned to 4", {"byte_offset": 1}),
            ("SHAPE", "ndim must be from 0 to 32, but is -1", {"ndim": -1}),
            ("SHAPE", "ndim must be from 0 to 32, but is 33", {"ndim": 33}),
            ("SHAPE", "a length cannot be -4", {"shape": one(-4)}),
            ("SHAPE", "f32[4] with strides", {"strides": one(-(2**63))}),
            ("SHAPE", "byte_offset cannot be", {"byte_offset": 2**64 - 4}),
            ("MEMORY", "", {"shape": one(2**62)}),
        ]
        for status, message, changes in faults:
            faulty = tensor_of(floats(4), **changes)
            self.refuses(status, f"add: input 1: {message}", run, b"add", x, faulty)
            self.refuses(
                status, f"neg: output 0: {message}", run_into, b"neg", [x], [faulty]
            )
        self.refuses("VALUE", "not 2", run, b"identity", np.uint8([1, 2]).view(bool))
        self.refuses("TYPE", "neg: ", run_into, b"neg", [x], [np.zeros(4)])

    def test_an_output_shares_memory_with_nothing(self):
        x = floats(8)
        self.refuses(
            "OVERLAP",
            "output 0 overlaps input 0",
            run_into,
            b"neg",
            [x[:4]],
            [x[6:2:-1]],
        )
        self.refuses(
            "OVERLAP",
            "output 1 overlaps output 0",
            run_into,
            b"identity_n",
            [x[:1]] * 2,
            [x[7:]] * 2,
        )
        for strides in (0, 4), (4, 4):
            repeating = np.lib.stride_tricks.as_strided(x, (2, 2), strides)
            self.refuses(
                "SHAPE", "overlap itself", run_into, b"neg", [floats(2, 2)], [repeating]
            )
        np.testing.assert_array_equal(x, floats(8))
        run_into(b"neg", [x[:4]], [x[4:]])
        np.testing.assert_array_equal(x[4:], -x[:4])

    def test_too_little_room_is_told_from_a_wrong_count(self):
        count, inputs = c.c_size_t(0), listed([floats(2)] * 2)
        call = (
            library.call,
            "op_run",
            None,
            b"identity_n",
            *inputs,
            None,
            None,
            c.byref(count),
        )
        self.refuses("ROOM", "has 2 outputs", *call)
        self.assertEqual(count.value, 2)
        self.refuses("COUNT", "takes 1 input", run, b"neg", floats(2), floats(2))

    def test_truth_values_that_many_indices_reach_are_read_once(self):
        windows = np.lib.stride_tricks.as_strided(np.ones(999, bool), [99] * 8, [1] * 8)
        self.assertEqual(run(b"size", windows)[0], 99**8)

    def test_a_context_limits_memory(self):
        context = library.new("context_new", 2, 1000)
        self.assertEqual(run(b"neg", floats(9), context=context)[0][8], -8)
        self.refuses(
            "MEMORY", "limit is 1000", run, b"neg", floats(999), context=context
        )
        library.functions.nd4rs_context_free(context)

    def test_every_function_refuses_null_and_misaligned_pointers(self):
        functions = re.findall(r"nd4rs_status nd4rs_(\w+)\(([^)]*)\)", HEADER)
        self.assertGreater(len(functions), 15)
        for function, parameters in functions:
            arguments = [None if "*" in it else 1 for it in parameters.split(",")]
            self.refuses("USAGE", "is null", library.call, function, *arguments)
        self.refuses(
            "USAGE", "`args` is misaligned", library.call, "args_new", c.c_void_p(3)
        )
        self.refuses("USAGE", "`op` is not UTF-8", run, b"\xff")


class Models(Case):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.path = Path(folder, "model.onnx")
        self.path.write_bytes(MODEL)
        self.model = Model(library, str(self.path))
        self.addCleanup(self.model.close)

    def test_its_ports_are_listed(self):
        ports = self.model.ports("inputs") + self.model.ports("outputs")
        found = [
            (port.name, port.code, port.bits, port.shape[: port.ndim]) for port in ports
        ]
        expected = [
            (b"x", 2, 32, [-1, 2]),
            (b"b", 2, 32, [2]),
            (b"sum", 2, 32, [-1, 2]),
            (b"shape", 0, 64, [2]),
        ]
        self.assertEqual(found, expected)

    def test_it_runs_by_name_in_order_and_into_given_tensors(self):
        x, b = floats(2, 3).T, floats(2)
        first = self.model.run({"b": b, "x": x})
        again = giving(
            "runner_run", self.model.runner, None, *listed([first["sum"], b])
        )
        np.testing.assert_array_equal(first["sum"], x + b)
        np.testing.assert_array_equal(again[0], x + 2 * b)
        outputs = [floats(2, 3).T, np.zeros(2, np.int64)]
        library.call(
            "runner_run_into",
            self.model.runner,
            None,
            *listed([x, b]),
            *listed(outputs),
        )
        np.testing.assert_array_equal(outputs[0], x + b)
        np.testing.assert_array_equal(outputs[1], [3, 2])

    def test_a_wrong_run_is_refused(self):
        x, b, runner = floats(3, 2), floats(2), self.model.runner
        self.refuses("USAGE", "there is no input `y`", self.model.run, {"y": x, "b": b})
        self.refuses(
            "TYPE", "must be f32[2]", self.model.run, {"x": x, "b": np.zeros(2)}
        )
        self.refuses(
            "COUNT",
            "has 2 inputs, but 3",
            giving,
            "runner_run",
            runner,
            None,
            *listed([x, b, b]),
        )
        outputs = listed([x, np.zeros(2, np.int64)])
        self.refuses(
            "OVERLAP",
            "input 0",
            library.call,
            "runner_run_into",
            runner,
            None,
            *listed([x, b]),
            *outputs,
        )

    def test_a_damaged_or_missing_model_is_refused(self):
        self.refuses(
            "MODEL", "", library.new, "model_load_bytes", None, MODEL, len(MODEL) // 2
        )
        self.refuses(
            "MODEL", "missing.onnx", Model, library, str(self.path.with_stem("missing"))
        )

    def test_threads_share_a_model_that_its_runners_outlive(self):
        model = library.new("model_load_bytes", None, MODEL, len(MODEL))
        runners = [library.new("runner_new", model) for _ in range(4)]
        library.functions.nd4rs_model_free(model)

        def work(index):
            x = floats(50_000 + index, 2)
            for _ in range(20):
                total, _ = giving(
                    "runner_run", runners[index], None, *listed([x, x[1]]), room=2
                )
                np.testing.assert_array_equal(total, x + x[1])
                self.refuses("UNKNOWN_OP", f"`op{index}`", run, f"op{index}".encode())
            library.functions.nd4rs_runner_free(runners[index])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))


if __name__ == "__main__":
    unittest.main()

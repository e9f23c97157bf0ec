// `check.mjs TWO_OPS WHOLE` checks the two modules: the ops, and sizes that 32 bits cannot hold.

import assert from "node:assert/strict";

import { instantiate } from "./host.mjs";

const [small, whole] = process.argv.slice(2).map(instantiate);

small.buffer(12).set(new Uint8Array(new Float32Array([-2, 0.5, 9]).buffer));
assert.ok(small.exports.two_ops());
assert.deepEqual([...new Float32Array(small.buffer(12).slice().buffer)], [0, 0.5, 1]);

// Each has a number that would be valid if its high bits were dropped, or a size that would wrap.
const past = 2 ** 32;
const floats = (...data) => ({ dtype: "f32", shape: [data.length], data });
const integers = (...data) => ({ dtype: "i64", shape: [data.length], data });
const x = floats(1, 2, 3);
const matrix = { ...floats(1, 2, 3, 4), shape: [2, 2] };
const refused = [
  { op: "relu", inputs: [{ ...x, shape: [past + 3] }], t_args: [0] },
  { op: "reshape", inputs: [x, integers(past + 3)] },
  { op: "broadcast_to", inputs: [x, integers(past + 1, 3)] },
  { op: "broadcast_to", inputs: [floats(1), integers(2 ** 16, 2 ** 16)] },
  { op: "broadcast_to", inputs: [floats(1), integers(2 ** 29)] },
  { op: "tile", inputs: [x, integers(past + 1)] },
  { op: "gather", inputs: [x, integers(past + 1)] },
  { op: "gather_nd", inputs: [x, integers(past + 1)] },
  { op: "scatter_upd", inputs: [x, integers(past + 1), floats(7)] },
  { op: "pad", inputs: [x, { ...integers(past, 0), shape: [1, 2] }], i_args: [0] },
  { op: "top_k", inputs: [x], args: { k: past + 1 } },
  { op: "reduce_sum", inputs: [matrix], i_args: [past + 1] },
  { op: "permute", inputs: [matrix], i_args: [past + 1, 0] },
  { op: "segment_sum", inputs: [x, integers(0, 0, past)] },
  { op: "range", i_args: [0, past + 2, 1] },
  { op: "eye", i_args: [past + 2] },
];
for (const request of refused) {
  const reply = JSON.parse(whole.ask("call", JSON.stringify(request)));
  assert.match(reply.error ?? "", /\d{9}|65536/, JSON.stringify([request, reply]));
}
console.log("ok: two ops, and sizes past 32 bits");

// `minilm.mjs MODULE MODEL COMMAND PACKAGES` holds MiniLM in the module to the native command, and times it
// beside onnxruntime-web, which is installed in the folder PACKAGES.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

import { instantiate } from "./host.mjs";

const ROUNDS = 9;
const [modulePath, modelPath, command, packages] = process.argv.slice(2);
const ort = createRequire(resolve(packages, "package.json"))("onnxruntime-web");
ort.env.wasm.numThreads = 1;

const [model, { ask }] = [readFileSync(modelPath), instantiate(modulePath)];
assert.equal(ask("load", model), "{}");
const session = await ort.InferenceSession.create(model, { graphOptimizationLevel: "all" });

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

console.log("| Tokens | Difference | nd4rs | onnxruntime-web | Ratio |\n|---|--:|--:|--:|--:|");
for (const shape of [[1, 16], [1, 128], [8, 64]]) {
  const filled = (value) => Array.from({ length: shape[0] * shape[1] }, (_, at) => value(at));
  const values = {
    input_ids: filled((at) => 1000 + ((at * 7919) % 20000)),
    attention_mask: filled(() => 1),
    token_type_ids: filled(() => 0),
  };
  const request = JSON.stringify(mapValues(values, (data) => ({ dtype: "i64", shape, data })));
  const feeds = mapValues(values, (data) => new ort.Tensor("int64", BigInt64Array.from(data, BigInt), shape));

  const rows = (data) => Array.from({ length: shape[0] }, (_, row) => data.slice(row * shape[1], (row + 1) * shape[1]));
  const words = Object.entries(values).map(([name, data]) => `${name}=i64:${JSON.stringify(rows(data))}`);
  const native = execFileSync(command, ["model", "run", modelPath, ...words, "--json"], { maxBuffer: 1 << 26 });
  const [expected, found] = [native, ask("run", request, true)].map((reply) => JSON.parse(reply).outputs[0]);
  assert.deepEqual(found.shape, expected.shape);
  const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0);
  const difference = largest(found.data.map((value, at) => value - expected.data[at])) / largest(expected.data);
  assert.ok(difference < 1e-5, `it differs from the native result by ${difference}`);

  let [ours, theirs] = [Infinity, Infinity];
  for (let round = 0; round < ROUNDS; round++) {
    ours = Math.min(ours, await milliseconds(() => ask("run", request, false)));
    theirs = Math.min(theirs, await milliseconds(() => session.run(feeds)));
  }
  const times = [ours, theirs].map((time) => `${time.toPrecision(3)} ms`).join(" | ");
  console.log(`| ${shape.join("×")} | ${difference.toExponential(0)} | ${times} | ${(theirs / ours).toFixed(2)}× |`);
}

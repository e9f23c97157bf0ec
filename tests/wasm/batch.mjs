#!/usr/bin/env node
// Serves the batch protocol from the module that ND4RS_WASM names, for the conformance cases.

import { createInterface } from "node:readline";

import { instantiate } from "./host.mjs";

const { ask } = instantiate(process.env.ND4RS_WASM);
for await (const request of createInterface({ input: process.stdin })) {
  console.log(ask("call", request));
}

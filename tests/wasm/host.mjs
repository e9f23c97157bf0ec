// Loads the module of src/lib.rs, and passes bytes in and out.

import { readFileSync } from "node:fs";

export function instantiate(path) {
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(path)));
  // The memory may have grown, so each use makes a new view.
  const buffer = (length) => {
    const address = exports.buffer(length) >>> 0;
    return new Uint8Array(exports.memory.buffer, address, length);
  };
  const ask = (name, request, ...rest) => {
    const bytes = typeof request === "string" ? new TextEncoder().encode(request) : request;
    buffer(bytes.length).set(bytes);
    return new TextDecoder().decode(buffer(exports[name](...rest)));
  };
  return { exports, buffer, ask };
}

# Assertions for the scripts beside this file.

expect() {
  [ "$2" = "$3" ] || { printf '%s gave\n  %s\nand not\n  %s\n' "$1" "$2" "$3" >&2; exit 1; }
  echo "ok: $1"
}

expect_failure() {
  local output
  if output=$("${@:3}" 2>&1) || [[ $output != *"$2"* ]]; then
    printf '%s did not fail with "%s":\n%s\n' "$1" "$2" "$output" >&2
    exit 1
  fi
  echo "ok: $1"
}

# Runs the recorded cases on this command. They are kept beside the checkout, and not in it.
conform() {
  local folder=../shared/conformance
  [ -d $folder ] || { echo "There is no $folder, so its cases were not run."; return; }
  python3 $folder/check.py --differences docs/differences.md "$1" $folder/cases/*/*.jsonl
}

# Writes the ONNX model `z = Relu(x)` to a file.
write_relu_model() {
  printf '\x3a\x1e\x0a\x0c\x0a\x01x\x12\x01z\x22\x04Relu\x5a\x09\x0a\x01x\x12\x04\x0a\x02\x08\x01\x62\x03\x0a\x01z\x42\x02\x10\x15' >"$1"
}

# From the op reference, sorted, on one line.
all_op_names() {
  find docs/ops -name '*.md' -not -name README.md -exec sed -n 's/^## //p' {} + | LC_ALL=C sort | xargs
}

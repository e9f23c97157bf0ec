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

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

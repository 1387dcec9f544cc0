#!/usr/bin/env bash
# check.sh SCRIPT PROGRAM runs heddle-tasks on the live program and on its core file, and checks what each lists.
set -euo pipefail
script=$1 program=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

debug() { timeout -k 5 50 gdb -batch -nx -iex 'set debuginfod enabled off' -ex "source $script" "$@" 2>&1; }
# With one arena, the core file has no 64 MB reservation for each thread.
MALLOC_ARENA_MAX=1 debug -ex run -ex heddle-tasks -ex "gcore $work/core" -ex kill "$program" >"$work/live"
debug -ex heddle-tasks "$program" "$work/core" >"$work/dead"

for listing in "$work/live" "$work/dead"; do
  for expected in \
    '^6 tasks$' \
    '^1 x "answered" on "io", running or ready' \
    '^3 x "request" on "io", waiting for heddle::delay_operation; 0x' \
    '^  [^ ].*fetch_row\(\) at .*debuggee.cpp:10$' \
    '^  [^ ].*serve_request\(\) at .*debuggee.cpp:11$' \
    '^1 x "fan" on "cpu", waiting for heddle::detail::arm_group; 1$' \
    '^  2 x branch, waiting for heddle::delay_operation$' \
    '^1 x "stuck" on "io", running or ready'; do
    if ! grep -Eq "$expected" "$listing"; then
      cat "$listing"
      echo "No line matches: $expected"
      exit 1
    fi
  done
done

#!/usr/bin/env bash
# run.sh BUILD [checkpoint|table|bundle|coreml|events|book]... [--seconds N]: fuzzes each target for N seconds of CPU time.
# What a run learns stays in BUILD/fuzz/NAME/corpus for the next, and an input that fails is saved beside that.
set -euo pipefail

build=$1
shift
names=()
seconds=60
while (($#)); do
  case $1 in
    checkpoint | table | bundle | coreml | events | book) names+=("$1") ;;
    --seconds) seconds=${2:-} && shift ;;
    *) seconds=unknown && break ;;
  esac
  shift || true
done
if [[ ! $seconds =~ ^[0-9]+$ ]]; then
  echo "usage: ./dev fuzz [checkpoint|table|bundle|coreml|events|book] [--seconds N]" >&2
  exit 2
fi
((${#names[@]})) || names=(checkpoint table bundle coreml events book)

# Every input is written out as a folder.
[[ -w /dev/shm ]] && export TMPDIR=/dev/shm
export VOXPORT_CACHE=$build/fuzz/cache
# Libraries that are not instrumented share containers with code that is.
export ASAN_OPTIONS=detect_container_overflow=0:allow_addr2line=1:quarantine_size_mb=64 UBSAN_OPTIONS=print_stacktrace=1

for name in "${names[@]}"; do
  work=$build/fuzz/$name
  mkdir -p "$work/corpus"
  # The program limits each input's CPU time itself; libFuzzer's -timeout would count a busy machine's delays.
  "$build/bin/fuzzer" --target="$name" --seconds="$seconds" --seeds="$work/corpus" -artifact_prefix="$work/" \
    -max_len=300000 -malloc_limit_mb=512 -rss_limit_mb=2048 -timeout=0 -report_slow_units=1000 \
    -entropic_scale_per_exec_time=1 -print_funcs=0 -print_final_stats=1 "$work/corpus"
done

#!/usr/bin/env bash
# Runs the benchmark once at a tiny size, and checks its counts. It asserts no time and no memory.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bench=("$1" --runs=1 --nodes=8 --workers=3 --jobs=2 --repeats=1)

# Takes a contender, a workload, a measure and a condition on `value` in awk's syntax. A kind of write that never
# happened has no sample, and counts as 0.
expect() {
  awk -F '\t' -v key="$1/$2/$3" '$1 "/" $2 "/" $3 == key {value = $4} END {value += 0; exit !('"$4"')}' \
    "$scratch/samples" || {
    cat "$scratch/samples"
    echo "FAILED: $*"
    exit 1
  }
}

"${bench[@]}" --workloads=restart,many --samples="$scratch/samples" --chart="$scratch/chart.svg"
for contender in floor shunter indexed-job; do
  expect $contender restart 'writes: POST pods' 'value == 3'
  expect $contender restart 'writes: DELETE pods' 'value >= 3'
  expect $contender many 'writes: POST pods' 'value == 8'
  expect $contender many 'writes: POST services' 'value == 2'
  expect $contender many seconds 'value > 0'
done
# There are none if the answer for the job before is still fresh.
expect shunter many 'writes: dry-run POST pods' 'value <= 2'
expect shunter all 'controller peak MiB' 'value > 0'
(($(grep -c '<rect' "$scratch/chart.svg") == 6))

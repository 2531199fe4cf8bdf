#!/usr/bin/env bash
# The benchmark on a trace whose results can be worked out by hand.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# "first" takes 6 of the 10 nodes for 40 hours. "second" waits for it, unless it can start at half its size.
cat >"$scratch/tiny.jobs.csv" <<EOF
job,submit_s,workers,gpus_per_worker,duration_s
first,0,6,8,144000
second,0,8,8,36000
EOF
printf 'accelerator,nodes,gpus_per_node\nh100,10,8\n' >"$scratch/tiny.tight.nodes.csv"

status=0
"$1" "$scratch" elastic racks >"$scratch/out" || status=$?
cat "$scratch/out"
grep -qF '| tiny, up to 1x | 45.00 → 30.00 |' "$scratch/out"
# Each gang is in one rack even without the labels.
grep -qF '| tiny | 1.00 → 1.00 | 1.00 |' "$scratch/out"
grep -qF 'racks is NO GAIN' "$scratch/out"
((status == 1))

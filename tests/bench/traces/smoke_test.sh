#!/usr/bin/env bash
# The benchmark on a trace whose waits can be worked out by hand.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The gang must wait 4 hours for "long". Only backfill lets "short" use the idle node, and nobody lets "late".
cat >"$scratch/tiny.jobs.csv" <<EOF
job,submit_s,workers,gpus_per_worker,duration_s,limit_s
long,0,1,8,14400,14400
gang,1,2,8,3600,3600
late,3600,1,8,14400,14400
short,3600,1,8,3600,3600
EOF
printf 'accelerator,nodes,gpus_per_node\nh100,2,8\n' >"$scratch/tiny.tight.nodes.csv"

status=0
"$1" "$scratch" "$scratch/chart.svg" >"$scratch/out" || status=$?
cat "$scratch/out"
# Nothing beats EASY backfill here, so the goals are missed.
((status == 1))
grep -qF '| tiny | Strict FIFO | 3.00 | 4.00 | 4.0 |' "$scratch/out"
grep -qF '| tiny | EASY backfill, told every duration | 2.00 | 4.00 | 4.0 |' "$scratch/out"
grep -qF '| tiny | Shunter, no time limits | 3.00 | 4.00 | 4.0 |' "$scratch/out"
grep -qF '| tiny | Shunter, with time limits | 2.00 | 4.00 | 4.0 |' "$scratch/out"
grep -qF '| tiny | Planned start | 2 | 0.01 | 0 |' "$scratch/out"
grep -qF '>3.00</text>' "$scratch/chart.svg"

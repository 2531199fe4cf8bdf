#!/usr/bin/env bash
# The build takes no library from a conda environment that is active or on PATH.
# shellcheck source=hack/lib/common.sh
source "$(dirname "$(realpath "$0")")/../../hack/lib/common.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/env/bin" "$scratch/env/lib/cmake/fmt"
echo 'message(FATAL_ERROR "the fmt of the environment was chosen")' >"$scratch/env/lib/cmake/fmt/fmt-config.cmake"

PATH=$scratch/env/bin:$PATH cmake -G Ninja -S "$ROOT" -B "$scratch/on-path" -DBUILD_TESTING=OFF
CONDA_PREFIX=$scratch/env CMAKE_PREFIX_PATH=$scratch/env cmake -G Ninja -S "$ROOT" -B "$scratch/active" -DBUILD_TESTING=OFF

# shellcheck shell=bash
# What every script needs: strict mode, the project's folders and a way to talk to the user.

set -euo pipefail

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD_DIR=$(realpath -m "${SHUNTER_BUILD_DIR:-$ROOT/build}")
CACHE_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/shunter
# shellcheck disable=SC2034 # The scripts that source this file use them.
readonly ROOT BUILD_DIR CACHE_DIR

say() { echo "==> $*" >&2; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/{/^# shellcheck/d; s/^# \?//p}' "$0"; }

# Runs a command while no other script is filling the cache.
with_cache_lock() (
  mkdir -p "$CACHE_DIR"
  exec 9>"$CACHE_DIR/lock"
  flock 9
  "$@"
)

# With paths relative to the checkout, a clone in another folder hits the same cache entries.
share_compiler_cache() { if have ccache && [[ -z $(ccache --get-config base_dir) ]]; then export CCACHE_BASEDIR=$ROOT; fi; }

# A folder that is already configured keeps its generator.
configure_build() { CMAKE_GENERATOR=Ninja cmake -S "$ROOT" -B "$BUILD_DIR" --log-level=WARNING >/dev/null; }

# usage: in_parallel FUNCTION ARGUMENT...
# Calls the function with each argument, one call for each core at a time. Fails if any does.
in_parallel() {
  local argument call calls=() status=0
  for argument in "${@:2}"; do
    while (($(jobs -pr | wc -l) >= $(nproc))); do sleep 0.1; done
    "$1" "$argument" &
    calls+=($!)
  done
  for call in "${calls[@]}"; do wait "$call" || status=1; done
  return "$status"
}

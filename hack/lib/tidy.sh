# shellcheck shell=bash
# clang-tidy, skipping each unit whose inputs are the same as at its last clean run.

readonly TIDY_STAMPS=$BUILD_DIR/tidy

# Prints the files that a Make rule depends on, each ended by a zero byte.
list_dependencies() { sed '1s/^[^:]*://; s/\\$//' "$1" | xargs printf '%s\0'; }

# A stamp is named after the unit's flags and the configuration, and holds the checksum of every file that it read.
tidy_unit() {
  local unit=$1 command stamp output files
  command=$(jq -r --arg unit "$unit" '.[] | select(.file == $unit) | .command' "$BUILD_DIR/compile_commands.json")
  [[ -n $command ]] || die "no target compiles $unit"
  stamp=$TIDY_STAMPS/$(sha256sum <<<"$TIDY_SETUP $command" | cut -c-32)
  sha256sum --check --status "$stamp" 2>/dev/null && return

  touch "$stamp.started"
  if ! output=$(clang-tidy-19 -p "$BUILD_DIR" --config-file="$ROOT/.clang-tidy" --quiet \
    --extra-arg="-Wp,-MD,$stamp.d" "$unit" 2>&1); then
    grep -v ' generated\.$' <<<"$output" >&2
    return 1
  fi
  mapfile -d '' files < <(list_dependencies "$stamp.d")
  # A file that was edited during the run has not been checked.
  [[ -n $(find "${files[@]}" -newer "$stamp.started") ]] || sha256sum "${files[@]}" >"$stamp"
  rm "$stamp.d" "$stamp.started"
}

tidy() {
  mkdir -p "$TIDY_STAMPS"
  TIDY_SETUP=$({ clang-tidy-19 --version && cat "$ROOT/.clang-tidy"; } | sha256sum)
  export TIDY_SETUP
  # shellcheck disable=SC2016 # The inner shell expands them.
  printf '%s\0' "$@" | SHUNTER_BUILD_DIR=$BUILD_DIR xargs -0 -n 1 -P "$(nproc)" \
    bash -c 'source "$1/common.sh"; source "$1/tidy.sh"; tidy_unit "$2"' lint "$ROOT/hack/lib"
}

# shellcheck shell=bash
# clang-tidy, skipping each unit whose inputs are the same as at its last clean run.

readonly TIDY_STAMPS=$CACHE_DIR/tidy

# Prints the files that a Make rule depends on, each ended by a zero byte.
list_dependencies() { sed '1s/^[^:]*://; s/\\$//' "$1" | xargs printf '%s\0'; }

# Takes the checkout and the build folder out of the paths on standard input, so that clones share their stamps.
neutral() {
  local text
  text=$(cat)
  text=${text//"$BUILD_DIR"/@build}
  echo "${text//"$ROOT"/@root}"
}

localized() {
  local text
  text=$(cat)
  text=${text//@build/"$BUILD_DIR"}
  echo "${text//@root/"$ROOT"}"
}

# A stamp is named after the unit's flags and the configuration, and holds the checksum of every file that it read.
tidy_unit() {
  local unit=$1 command stamp scratch output files
  command=$(jq -r --arg unit "$unit" '.[] | select(.file == $unit) | .command' "$BUILD_DIR/compile_commands.json")
  [[ -n $command ]] || die "no target compiles $unit"
  stamp=$TIDY_STAMPS/$(neutral <<<"$TIDY_SETUP $command" | sha256sum | cut -c-32)
  [[ -e $stamp ]] && localized <"$stamp" | sha256sum --check --status 2>/dev/null && return

  scratch=$BUILD_DIR/tidy-${stamp##*/}
  touch "$scratch.started"
  if ! output=$(clang-tidy-19 -p "$BUILD_DIR" --config-file="$ROOT/.clang-tidy" --quiet \
    --extra-arg="-Wp,-MD,$scratch.d" "$unit" 2>&1); then
    grep -v ' generated\.$' <<<"$output" >&2
    return 1
  fi
  mapfile -d '' files < <(list_dependencies "$scratch.d")
  # A file that was edited during the run has not been checked.
  if [[ -z $(find "${files[@]}" -newer "$scratch.started") ]]; then
    sha256sum "${files[@]}" | neutral >"$stamp.$$" && mv "$stamp.$$" "$stamp"
  fi
  rm "$scratch.d" "$scratch.started"
}

tidy() {
  mkdir -p "$TIDY_STAMPS"
  TIDY_SETUP=$({ clang-tidy-19 --version && cat "$ROOT/.clang-tidy"; } | sha256sum)
  export TIDY_SETUP
  # shellcheck disable=SC2016 # The inner shell expands them.
  printf '%s\0' "$@" | SHUNTER_BUILD_DIR=$BUILD_DIR xargs -0 -n 1 -P "$(nproc)" \
    bash -c 'source "$1/common.sh"; source "$1/tidy.sh"; tidy_unit "$2"' lint "$ROOT/hack/lib"
}

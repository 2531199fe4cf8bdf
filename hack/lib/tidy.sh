# shellcheck shell=bash
# clang-tidy, on the units that the build compiles. Most of those are made by CMake and include a target's files.

sources_of() { if [[ $1 == "$BUILD_DIR"/*/Unity/* ]]; then sed -n 's/^#include "\(.*\)"$/\1/p' "$1"; else echo "$1"; fi; }

# Prints the size and the path of each unit that holds one of the files. A header counts as the sources beside it.
units_holding() {
  local file unit sources size
  local -A units_of=()
  while read -r unit; do
    mapfile -t sources < <(sources_of "$unit")
    size=$(cat "${sources[@]}" | wc -c)
    for file in "${sources[@]}" "${sources[@]%/*}"; do units_of[$file]+="$size $unit"$'\n'; done
  done < <(jq -r '.[].file' "$BUILD_DIR/compile_commands.json")
  for file; do
    if [[ $file == *.h ]]; then
      printf %s "${units_of[${file%/*}]:-}"
    else
      [[ -n ${units_of[$file]:-} ]] || die "no target compiles $file"
      printf %s "${units_of[$file]}"
    fi
  done
}

# Holds the output back, so that two units' findings do not mix.
tidy_unit() {
  local output
  output=$(clang-tidy-22 -p "$BUILD_DIR" --config-file="$ROOT/.clang-tidy" --quiet "$1" 2>&1) && return
  grep -v ' generated\.$' <<<"$output" >&2
  return 1
}

tidy() {
  local listed units
  listed=$(units_holding "$@") || return
  # The longest first.
  mapfile -t units < <(printf %s "$listed" | sort -u | sort -rn | cut -d ' ' -f 2-)
  say "clang-tidy: ${#units[@]} units"
  in_parallel tidy_unit "${units[@]}"
}

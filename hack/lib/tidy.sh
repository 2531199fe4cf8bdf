# shellcheck shell=bash
# clang-tidy. It spends most of its time on library headers, so units are checked in batches that read those once, and
# a batch is skipped while its inputs are the same as at its last clean run.

readonly TIDY_STAMPS=$CACHE_DIR/tidy TIDY_BATCH_SIZE=10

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

# Prints each unit's compiler flags, a tab, and the unit.
flags_of() {
  jq -r '.[] | select(.file | IN($ARGS.positional[])) | (.command | sub(" -o .*"; "")) + "\t" + .file' \
    "$BUILD_DIR/compile_commands.json" --args "$@" | sort
}

# Reads what flags_of prints, and prints a line of tab-separated units for each batch. The units of one have the same
# flags, and declare no name twice but for overloads of Map.
form_batches() {
  awk -F '\t' -v size="$TIDY_BATCH_SIZE" '
    {
      split("", names)
      inside = 0
      while ((getline line < $2) > 0) {
        if (line ~ /^namespace \{/) inside = 1
        if (line ~ /^\}  \/\/ namespace$/) inside = 0
        if (!inside || line !~ /^[A-Za-z]/ || line ~ /^(namespace|template|TEST|using [A-Za-z_]+::)/) continue
        sub(/( = | : | ?\{|;).*/, "", line)
        if (match(line, /[A-Za-z0-9_]+\(/)) line = substr(line, RSTART, RLENGTH - 1)
        sub(/.*[^A-Za-z0-9_]/, "", line)
        if (line != "Map" && line != "") names[line]
      }
      close($2)
      for (batch = 1; batch <= batches; ++batch) {
        fits = flags[batch] == $1 && members[batch] < size
        for (name in names) if ((batch, name) in declared) fits = 0
        if (fits) break
      }
      if (batch > batches) flags[++batches] = $1
      units[batch] = units[batch] (members[batch]++ ? "\t" : "") $2
      for (name in names) declared[batch, name]
    }
    END { for (batch = 1; batch <= batches; ++batch) print units[batch] }'
}

# A stamp is named after the units, their flags and the configuration, and holds the checksum of every file that they
# read.
tidy_together() {
  local stamp scratch output files unit others=()
  stamp=$TIDY_STAMPS/$({ echo "$TIDY_SETUP" && flags_of "$@"; } | neutral | sha256sum | cut -c-32)
  [[ -e $stamp ]] && localized <"$stamp" | sha256sum --check --status 2>/dev/null && return

  for unit in "${@:2}"; do others+=("--extra-arg=-include$unit"); done
  scratch=$BUILD_DIR/tidy-${stamp##*/}
  touch "$scratch.started"
  if ! output=$(clang-tidy-19 -p "$BUILD_DIR" --config-file="$ROOT/.clang-tidy" --quiet \
    --extra-arg="-Wp,-MD,$scratch.d" "${others[@]}" "$1" 2>&1); then
    # Units that do not compile together are tried in halves.
    if (($# == 1)) || [[ $output != *clang-diagnostic-error* ]]; then
      grep -v ' generated\.$' <<<"$output" >&2
      return 1
    fi
    say "clang-tidy: splitting a batch, for $(grep -m 1 clang-diagnostic-error <<<"$output")"
    local half=$(($# / 2)) status=0
    tidy_together "${@:1:half}" || status=1
    tidy_together "${@:half+1}" || status=1
    return "$status"
  fi
  mapfile -d '' files < <(list_dependencies "$scratch.d")
  # A file that was edited during the run has not been checked.
  if [[ -z $(find "${files[@]}" -newer "$scratch.started") ]]; then
    sha256sum "${files[@]}" | neutral >"$stamp.$$" && mv "$stamp.$$" "$stamp"
  fi
  rm "$scratch.d" "$scratch.started"
}

tidy() {
  local known unit
  known=$(flags_of "$@")
  for unit; do [[ $known$'\n' == *$'\t'$unit$'\n'* ]] || die "no target compiles $unit"; done
  mkdir -p "$TIDY_STAMPS"
  TIDY_SETUP=$({ clang-tidy-19 --version && cat "$ROOT/.clang-tidy"; } | sha256sum)
  export TIDY_SETUP
  # shellcheck disable=SC2016 # The inner shell expands them.
  form_batches <<<"$known" | SHUNTER_BUILD_DIR=$BUILD_DIR xargs -d '\n' -n 1 -P "$(nproc)" \
    bash -c 'source "$1/common.sh"; source "$1/tidy.sh"; mapfile -t units < <(tr "\t" "\n" <<<"$2"); tidy_together "${units[@]}"' \
    lint "$ROOT/hack/lib"
}

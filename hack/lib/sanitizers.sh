# shellcheck shell=bash
# Building and running under clang's sanitizers.

readonly FUZZ_DIR=$ROOT/tests/fuzz

# usage: build_sanitized address|thread TARGET...
# Builds into $BUILD_DIR/address or $BUILD_DIR/thread.
build_sanitized() {
  local tree=$BUILD_DIR/$1
  install_build_packages
  install_packages clang-19 libclang-rt-19-dev
  share_compiler_cache
  [[ -e $tree/build.ninja ]] || cmake -G Ninja -S "$ROOT" -B "$tree" --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_COMPILER=clang++-19 -DSHUNTER_SANITIZE="$1" >/dev/null
  cmake --build "$tree" --parallel "$(nproc)" --target "${@:2}"
}

# usage: sanitized LOG COMMAND...
# Fails if the command does, or if any process that it starts reports, whatever a test makes of that one's exit code.
# The output goes to LOG, and the reports follow it there.
sanitized() {
  local log=$1 status=0 report launcher=()
  local common
  common="log_path=\"$log.report\":external_symbolizer_path=$(command -v addr2line):allow_addr2line=1:print_suppressions=0"
  # Some kernels randomise more address bits than the sanitizers' fixed layout leaves room for.
  if setarch -R true 2>/dev/null; then launcher=(setarch -R); fi
  rm -f "$log".report.*
  ASAN_OPTIONS=$common:detect_leaks=${DETECT_LEAKS:-1} UBSAN_OPTIONS=$common:print_stacktrace=1 \
    LSAN_OPTIONS="suppressions=\"$FUZZ_DIR/leak.supp\"" TSAN_OPTIONS="$common:suppressions=\"$FUZZ_DIR/thread.supp\"" "${launcher[@]}" "${@:2}" &>"$log" || status=1
  for report in "$log".report.*; do
    if [[ -s $report ]]; then cat "$report" >>"$log" && status=1; fi
  done
  return "$status"
}

# LeakSanitizer stops threads with ptrace, which some containers and every debugger forbid.
decide_on_leaks() {
  local log=$BUILD_DIR/address/canary.log
  sanitized "$log" "$BUILD_DIR/address/tests/fuzz/sanitizer-canary" && return
  if ! grep -q 'LeakSanitizer has encountered a fatal error' "$log"; then
    cat "$log" >&2
    die "a sanitized program does not run on this machine"
  fi
  say "LeakSanitizer cannot use ptrace here, so leaks are not looked for"
  DETECT_LEAKS=0
}

fuzz_targets() { find "$FUZZ_DIR/seeds" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort; }

# usage: fuzz TARGET CORPUS FLAG...
# New inputs go to the folder CORPUS. One that breaks the target is saved beside it.
fuzz() {
  local target=$1 corpus=$2
  mkdir -p "$corpus"
  if SHUNTER_FUZZ_TARGET=$target sanitized "$corpus.log" "$BUILD_DIR/address/tests/fuzz/shunter-fuzz" -max_len=4096 \
    -timeout=120 -print_funcs=0 -artifact_prefix="$corpus-" "${@:3}" "$corpus" "$FUZZ_DIR/seeds/$target"; then
    say "$target: $(tail -n 1 "$corpus.log")"
  else
    grep -v '^#' "$corpus.log" >&2
    return 1
  fi
}

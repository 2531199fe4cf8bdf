# shellcheck shell=bash
# Checks the types of the Python files. Debian's mypy cannot read PyTorch's sources, so its names count as Any.

check_python() {
  local files
  install_packages mypy
  mapfile -d '' files < <(find "$ROOT"/{examples,tests} -name '*.py' -print0)
  say "mypy: ${#files[@]} files"
  /usr/bin/mypy --strict --no-site-packages --ignore-missing-imports --allow-untyped-decorators \
    --cache-dir="$BUILD_DIR/mypy" "${files[@]}"
}

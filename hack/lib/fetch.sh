# shellcheck shell=bash
# The two ways to get a program that Debian lacks.

# The machine's architecture, as release files name it.
release_arch() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'; }

# install_with_conda PREFIX PACKAGE... Fails, leaving nothing behind, where there is no conda or it lacks a package.
install_with_conda() {
  local tool prefix=$1
  tool=$(command -v micromamba || command -v conda) || return
  say "Installing ${*:2} with ${tool##*/} into $prefix"
  rm -rf "$prefix"
  "$tool" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "${@:2}" >&2 && return
  rm -rf "$prefix"
  return 1
}

# download_checked URL CHECKSUM_URL FILE. The checksum stands alone, or in a list as sha256sum prints it.
download_checked() {
  local url=$1 file=$3 expected actual
  say "Downloading $url"
  expected=$(curl -fsSL --retry 2 "$2") || die "cannot download $2"
  expected=$(sed -n "/ /!p; s/ [ *]${url##*/}\$//p" <<<"$expected")
  curl -fsSL --retry 2 --create-dirs -o "$file.part" "$url" || die "cannot download $url"
  actual=$(sha256sum <"$file.part")
  if [[ ${actual%% *} != "$expected" ]]; then
    rm "$file.part"
    die "$url does not match its checksum"
  fi
  mv "$file.part" "$file"
}

#!/usr/bin/env bash
# Every test that the docs name as proof exists.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."

# The last column of the guarantees' and the guards' tables.
# shellcheck disable=SC2016 # The backticks are Markdown.
names=$(sed -n '/^| \(Guarantee\|Guard\) |/,/^$/s/.*| \([^|]*\) |$/\1/p' docs/{guarantees,security}.md | grep -o '`[A-Za-z0-9]*`' | tr -d '`')
(($(wc -l <<<"$names") > 20))
for name in $names; do
  grep -rqE "^TEST(_F|_P)?\((\w+, $name\)|$name, )" tests || {
    echo "the docs name the test $name, which does not exist"
    exit 1
  }
done

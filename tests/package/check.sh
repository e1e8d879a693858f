#!/usr/bin/env bash
# Usage: check.sh BUILD_DIR
# Installs the library, moves the installed tree, and builds a C program against it both ways.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export WARPFOLD_CACHE_DIR=$work/cache

cmake --install "$1" --prefix "$work/first"
mv "$work/first" "$work/prefix"
library=$(find "$work/prefix" -name libwarpfold.so)
libdir=$(dirname "$library")

fail() {
  echo "$1" >&2
  exit 1
}
if grep -rIl -e "$(realpath "$here/../..")" -e "$(realpath "$1")" "$work/prefix"; then
  fail "the package names the source or build tree"
fi
declared=$(grep -rhoE '^[a-z].* wf_[a-z_]+\(' "$work/prefix/include" | grep -oE 'wf_[a-z_]+\($' | tr -d '(' | sort)
exported=$(nm -D --defined-only --without-symbol-versions "$library" | awk '$2 != "A" {print $3}' | sort)
diff <(echo "$declared") <(echo "$exported") || fail "the exports differ from the headers"
if [[ $(readelf -d "$library") =~ libcuda|libnvrtc|libnvJitLink ]]; then
  fail "the library does not load without CUDA"
fi

"$work/prefix/bin/warpfold" explain "$here/../../examples/plans.json" sum --arch 90

cmake -S "$here" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build "$work/build"
"$work/build/outside"

read -ra flags <<<"$(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs warpfold)"
cc -std=c99 -Wall -Wextra -pedantic -Werror "$here/outside.c" "${flags[@]}" -o "$work/outside"
LD_LIBRARY_PATH=$libdir "$work/outside"

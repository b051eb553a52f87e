#!/bin/sh
# Downloads the c2c for this machine, verifies its checksum, tries it and installs it into ~/.local/bin.
#   sh install.sh [--from URL] [--dest DIR]
set -eu

# A release fills this in with its own address.
default_url=

fail() {
  echo "error: $*" >&2
  exit 1
}

processor() {
  # A shell under Rosetta is told that the machine is an Intel one.
  if [ "$(uname -s)" = Darwin ] && [ "$(PATH=$PATH:/usr/sbin sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then
    echo arm64
  else
    uname -m
  fi
}

platform() {
  case $(processor) in
    x86_64 | amd64) arch=x86_64 ;;
    aarch64 | arm64) arch=aarch64 ;;
    *) fail "There is no c2c for the processor $(uname -m): it runs on x64 and arm64" ;;
  esac
  case $(uname -s) in
    Linux) echo "$arch-unknown-linux-gnu" ;;
    Darwin) echo "$arch-apple-darwin" ;;
    *) fail "There is no c2c for $(uname -s): it runs on Linux and macOS" ;;
  esac
}

download() {
  curl --fail --silent --show-error --location --output "$work/$1" --url "$url/$1" ||
    fail "Cannot download $url/$1: check the address, which is the folder that holds SHA256SUMS"
}

listed_sum() {
  tr -d '\r' <"$work/SHA256SUMS" | awk -v name="$1" '$2 == name { print $1; exit }'
}

actual_sum() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$work/$1" | cut -d ' ' -f 1
}

# Unpacks one archive into $work/c2c.
fetch() {
  echo "Downloading $url/$1"
  download "$1"
  [ "$(actual_sum "$1")" = "$(listed_sum "$1")" ] ||
    fail "The checksum of $1 is not the one in SHA256SUMS, so nothing was installed: download it again"
  rm -rf "$work/c2c"
  tar -xzf "$work/$1" -C "$work"
}

# Whether the unpacked c2c carries a message there and back, and hands one over in a hook, within two minutes.
works() {
  "$work/c2c/c2c" demo --check </dev/null >"$work/trial" &
  trial=$!
  tenths=1200
  while [ "$tenths" -gt 0 ] && kill -0 "$trial" 2>/dev/null; do
    sleep 0.1
    tenths=$((tenths - 1))
  done
  [ "$tenths" -gt 0 ] || kill -KILL "$trial"
  wait "$trial" && grep -q "This c2c works" "$work/trial"
}

# In a function, so that a script that was cut short on its way here does nothing.
main() {
  url=${C2C_DOWNLOAD_URL:-$default_url}
  dest=$HOME/.local/bin
  while [ $# -gt 0 ]; do
    case $#:$1 in
      1:--from | 1:--dest) fail "$1 needs a value" ;;
      *:--from) url=$2 ;;
      *:--dest) dest=$2 ;;
      *) fail "Cannot use \"$1\": the options are --from URL and --dest DIR" ;;
    esac
    shift 2
  done
  [ -n "$url" ] || fail "There is no address to download from: give --from URL, or set C2C_DOWNLOAD_URL"
  url=${url%/}
  command -v curl >/dev/null || fail "Cannot find curl: install it, then retry"
  target=$(platform)

  work=$(mktemp -d "${TMPDIR:-/tmp}/c2c.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM
  download SHA256SUMS
  tried=
  for archive in "c2c-$target.tar.gz" "c2c-$target-bundle.tar.gz"; do
    [ -n "$(listed_sum "$archive")" ] || continue
    fetch "$archive"
    if works; then
      "$work/c2c/c2c" install self --dest "$dest"
      echo 'Next, "c2c install" sets up the clients on this machine.'
      return
    fi
    echo "warning: The c2c in $archive does not work on this machine" >&2
    tried=1
  done
  [ -n "$tried" ] || fail "$url has no c2c for $target: build it from a clone, with \"deno task install\""
  fail "No c2c from $url works here, so nothing was replaced. If no program may run from $work, set TMPDIR elsewhere"
}

main "$@"

#!/bin/sh
# Usage: sh check.sh BASE
# Validates and tests the workspace, and prints what it changes since the commit BASE, as Markdown. Needs no server.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LEATHER_STATE_DIR="$scratch/state"
unset LEATHER_STORE

leather validate --strict -f workspace >&2
leather test -f workspace >&2

# Both versions stand at one path in turn, so that they have one owner and removals show too.
git archive -o "$scratch/base.tar" "$1" workspace
tar -xf "$scratch/base.tar" -C "$scratch"
leather apply --store '' -f "$scratch/workspace" >/dev/null
rm -r "$scratch/workspace"
cp -R workspace "$scratch/workspace"
leather diff --store '' -f "$scratch/workspace" --prune -o markdown || [ $? -eq 1 ] # 1 says that something differs

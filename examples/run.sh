#!/bin/sh
# Usage: sh examples/run.sh NAME. This is "make example NAME=...".
# Follows the recipe NAME/README.md in a scratch copy with a home of its own.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
if [ ! -f "$examples/${1:-}/pack.yaml" ]; then
	echo "Name an example, as in make example NAME=minimal:" >&2
	(cd "$examples" && ls -- */pack.yaml | sed 's|^|  |; s|/pack.yaml||') >&2
	exit 2
fi

scratch=$(mktemp -d)
server=
trap 'kill $server 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cp -R "$examples/$1" "$scratch/$1"
cd "$scratch/$1"
rm -rf .state

# Your variables could name your own store, server, bot or phone, so the recipe gets none that it would read.
for setting in $(env | sed -n 's/^\(LEATHER_[A-Z_]*\)=.*/\1/p') $(grep -rhoE 'env: ?[A-Z0-9_]+' . | sed 's/env: *//'); do
	unset "$setting"
done
export HOME="$scratch" LEATHER_LOG_LEVEL=error GIT_AUTHOR_NAME=example GIT_COMMITTER_NAME=example EMAIL=example@example.com

# enter COMMAND prints a command and runs it. If it starts a server, that gets the time to start that a person would give it.
enter() {
	printf '\n$ %s\n' "$1"
	case $1 in
	*'&')
		eval "$1"
		server=$!
		until [ -S "$LEATHER_STATE_DIR/leather.sock" ]; do
			kill -0 "$server"
			sleep 0.1
		done
		;;
	*) eval "$1" ;;
	esac
}

# This prints the commands of the sh blocks, one on each line.
awk '
	/^```/ { inside = ($0 == "```sh"); next }
	inside && sub(/\\$/, "") { printf "%s", $0; next }
	inside
' README.md >"$scratch/commands"
while read -r command <&3; do
	enter "$command" 3<&-
done 3<"$scratch/commands"

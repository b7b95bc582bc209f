#!/bin/sh
# Usage: sh examples/run.sh NAME. This is "make example NAME=...".
# Plays NAME/demo.sh in a scratch copy of that example, with a home and a store of its own.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
if [ ! -f "$examples/${1:-}/demo.sh" ]; then
	echo "Name an example, as in make example NAME=minimal:" >&2
	(cd "$examples" && ls -- */demo.sh | sed 's|^|  |; s|/demo.sh||') >&2
	exit 2
fi

scratch=$(mktemp -d)
started=
trap 'for pid in $started; do kill "$pid" 2>/dev/null || true; done; wait; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cp -R "$examples/$1" "$scratch/$1"
cd "$scratch/$1"
export HOME="$scratch" LEATHER_STATE_DIR="$scratch/state" LEATHER_CONFIG=/dev/null LEATHER_LOG_LEVEL=warn
unset LEATHER_STORE LEATHER_SERVER LEATHER_AGENT_DIR LEATHER_TOOL_DIR LEATHER_WORKER_DIR LEATHER_TANNERY LEATHER_MCP_SERVERS_FILE

# needs PROGRAM... exits 77 unless each is installed.
needs() {
	for program; do
		command -v "$program" >/dev/null || { echo "This example needs $program." >&2; exit 77; }
	done
}

# show COMMAND... prints a command, and runs it.
show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

# await PATTERN COMMAND... waits, for two minutes or more, until the command prints a line that matches.
await() {
	pattern=$1 tries=0
	shift
	until "$@" 2>/dev/null | grep -Eq -e "$pattern"; do
		if [ $((tries += 1)) -gt 600 ]; then
			echo "$* never showed $pattern" >&2
			leather get all >&2
			exit 1
		fi
		sleep 0.2
	done
}

# serve FLAG... starts a server that ends with the demo.
serve() {
	printf '\n$ leather serve %s &\n' "$*"
	leather serve "$@" &
	started="$started $!"
	await . ls "$LEATHER_STATE_DIR/leather.sock"
}

# standin DIR serves a directory at the address $site. What is posted there goes to received.log.
standin() {
	needs site-standin
	site-standin "$1" >received.log &
	started="$started $!"
	await '^http' cat received.log
	site=$(head -n 1 received.log)
}

# edit FILE SED-SCRIPT changes a file as an editor would.
edit() {
	sed "$2" "$1" >"$1~" && mv "$1~" "$1"
}

# post PATH CURL-FLAG... sends a request to that server's socket, so that no port has to be free.
post() {
	path=$1
	shift
	show curl -fsS -w '\n' --unix-socket "$LEATHER_STATE_DIR/leather.sock" "http://leather$path" "$@"
}

# answer CURING waits for an artifact of that curing, and shows it.
answer() {
	await . leather get artifacts --field-selector "curing=$1" -o name
	show leather get artifacts --field-selector "curing=$1" --limit 1 -o content
	echo
}

. ./demo.sh

#!/bin/sh
# Runs the quickstart once, with its state in .state/quickstart. This is "make run".
set -eu
cd "$(dirname "$0")/../.."
PATH="$PWD/bin:$PATH"
export LEATHER_STATE_DIR="$PWD/.state/quickstart" LEATHER_CONFIG=/dev/null LEATHER_LOG_LEVEL=warn
unset LEATHER_STORE

if [ -n "${LEATHER_LLM_ENDPOINT:-}${LEATHER_MODEL:-}" ]; then
	echo "Using model '${LEATHER_MODEL:-}' at ${LEATHER_LLM_ENDPOINT:-the default endpoint}."
else
	export LEATHER_LLM_PROVIDER=echo
	echo "Using the built-in echo provider. Set LEATHER_LLM_ENDPOINT and LEATHER_MODEL for a real model."
fi

show() {
	printf '\n$ leather %s\n' "$*"
	leather "$@"
}

rm -rf "$LEATHER_STATE_DIR"
show apply -f examples/quickstart

printf '\n$ leather serve -f examples/quickstart &\n'
leather serve -f examples/quickstart &
server=$!
trap 'kill $server 2>/dev/null; wait $server' EXIT
tries=0
until [ -S "$LEATHER_STATE_DIR/leather.sock" ] || [ $((tries += 1)) -gt 100 ]; do sleep 0.1; done

show wait curing/triage --for Ready --timeout 30s
show ingest examples/quickstart/notes.txt --kind note --curing triage
until artifact=$(leather get artifacts -o name 2>/dev/null) && [ -n "$artifact" ]; do
	# Either of these ends the wait with the reason.
	leather wait curing/triage --for Ready --timeout 5s >/dev/null
	if [ -n "$(leather get queues -o name | grep -e '-dlq$' || true)" ]; then
		show dlq inspect
		exit 1
	fi
	sleep 0.2
done
show describe "$(echo "$artifact" | head -n 1)"
show get curings

if [ -n "${LEATHER_LLM_ENDPOINT:-}${LEATHER_MODEL:-}" ]; then
	echo "Using model '${LEATHER_MODEL:-}' at ${LEATHER_LLM_ENDPOINT:-the default endpoint}."
else
	export LEATHER_LLM_PROVIDER=echo
	echo "Using the built-in echo provider. Set LEATHER_LLM_ENDPOINT and LEATHER_MODEL for a real model."
fi
show leather apply -f .
serve -f .
show leather wait curing/triage --for Ready --timeout 30s
show leather ingest notes.txt --kind note --curing triage
until artifact=$(leather get artifacts -o name 2>/dev/null) && [ -n "$artifact" ]; do
	# Either of these ends the wait with the reason.
	leather wait curing/triage --for Ready --timeout 5s >/dev/null
	if leather get queues -o name | grep -q -e '-dlq$'; then
		show leather dlq inspect
		exit 1
	fi
	sleep 0.2
done
show leather describe "$(echo "$artifact" | head -n 1)"
show leather get curings

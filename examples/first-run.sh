#!/bin/sh
# Usage: sh examples/first-run.sh. This is "make run".
# Puts one note through a new workspace, with the model that your settings name or else with a stand-in.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
note="The export button does nothing when the report has more than 100 rows."

# Your settings say which model answers, but your store and your server are left alone.
apart() {
	leather "$@" --state-dir "$scratch/state" --store= --server= --agent-dir= --tannery= --log-level error
}

# start FLAG... writes the workspace, and sets $model to the sentence in which init names its model, if it has one.
start() {
	rm -rf "$scratch/notes" "$scratch/state"
	apart init "$scratch/notes" "$@" </dev/null >/dev/null 2>"$scratch/said" || { cat "$scratch/said" >&2; exit 1; }
	model=$(sed -n 's/^\(The model is .*\) To change it.*/\1/p' "$scratch/said")
	printf '%s\n\nThe note: %s\n\n' "${model:-There is no model, so a stand-in answers by repeating what it is sent.}" "$note"
}

answer() {
	echo "$note" | apart run -f "$scratch/notes" curing/triage >/dev/null
}

start
if ! answer; then
	# A model that is named for this run has to work. A config file may name one that has yet to be installed.
	[ -z "${LEATHER_LLM_ENDPOINT:-}${LEATHER_MODEL:-}" ] || exit 1
	echo
	start --stand-in
	answer
fi
apart describe "$(apart get artifacts -o name)"

if [ -z "$model" ]; then
	cat <<'END'

For a real answer, install Ollama (https://ollama.com) or any server with OpenAI's chat API, and name its model:

  ollama pull qwen3:4b
  LEATHER_LLM_ENDPOINT=http://localhost:11434 LEATHER_MODEL=qwen3:4b make run
END
fi
printf '\nFor a workspace like this one to keep, run: leather init my-agents\n'

# With no model at hand, try: LEATHER_LLM_PROVIDER=echo make run
LEATHER ?= leather
FLAGS := --config config.yaml --agent-dir agents --state-dir .state

.PHONY: run serve validate clean

run:
	$(LEATHER) run $(FLAGS) --pretty agents/my-agent.agent.md

serve:
	$(LEATHER) serve $(FLAGS) --pretty

validate:
	$(LEATHER) validate $(FLAGS)

# Removes the store, with its queued work and its records.
clean:
	rm -rf .state

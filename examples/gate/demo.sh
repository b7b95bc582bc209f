serve -f .
show leather wait curing/triage
show sed -i.bak 's/^Label.*/Reply with one emoji./' sorter.agent.md
await EvalFailed leather get agents
show leather rollout history agent/sorter
echo "Export does nothing." | show leather ingest --kind note --curing triage
answer triage

name: same
agent: triage
queue_prefix: pr

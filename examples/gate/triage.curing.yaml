name: triage
agent: sorter
queue: inbox

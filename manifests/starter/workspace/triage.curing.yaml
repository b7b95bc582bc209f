# yaml-language-server: $schema=.schemas/curing.json
# A Curing is a pipeline. This one runs an agent on each item of a queue.
name: triage
agent: sorter
queue: inbox

apiVersion: leather/v1
kind: Agent
metadata: {name: digest}
spec: {systemPrompt: "You get news entries. Write a digest with one line for each."}
---
# One run for every three entries, however long they take to come.
apiVersion: leather/v1
kind: Curing
metadata: {name: digest}
spec:
  agent: digest
  queue: entries
  collectSize: 3
  collectBy: curing_name
  collectTimeoutSeconds: 0
  output: {queue: digests}

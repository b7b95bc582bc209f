apiVersion: leather/v1
kind: Curing
metadata: {name: triage}
spec:
  queue: inbox
  agent: sorter
  output:
    - {type: queue, queue: labelled, text: "An issue about ${product}: {{output}}"}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: reply}
spec: {agent: replier, queue: labelled}

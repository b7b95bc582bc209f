apiVersion: leather/v1
kind: Curing
metadata: {name: triage}
spec: {agent: sorter, queue: inbox, output: {queue: labelled}}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: reply}
spec: {agent: replier, queue: labelled}

apiVersion: leather/v1
kind: Model
metadata: {name: default}
spec:
  model: 1.10
  apiKey: {env: MODEL_KEY}
---
apiVersion: leather/v1
kind: Agent
metadata:
  name: sorter
  labels: {team: infra}
spec:
  systemPrompt: |
    Label the issue, café or not.
  temperature: 0.5
  thinking: no
---
apiVersion: leather/v1
kind: Curing
metadata: {name: triage}
spec: {agent: sorter, queue: inbox, maxAttempts: 5}

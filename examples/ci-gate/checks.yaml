apiVersion: leather/v1
kind: Agent
metadata: {name: tests}
spec: {systemPrompt: "You read a build log. Quote each line about tests, and say FAIL if one failed."}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: tests}
spec: {agent: tests, queue: tests, output: {queue: "gate/{{correlation_id}}"}}
---
apiVersion: leather/v1
kind: Agent
metadata: {name: security}
spec: {systemPrompt: "You read a build log. Say FAIL if it shows a leaked key or a vulnerable dependency."}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: security}
spec: {agent: security, queue: security, output: {queue: "gate/{{correlation_id}}"}}

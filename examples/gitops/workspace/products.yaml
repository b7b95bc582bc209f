# One pack is installed twice. It declares no Model, so both copies use the one beside this file.
apiVersion: leather/v1
kind: Source
metadata: {name: site}
spec:
  path: triage
  namePrefix: site-
  values: {product: the web site}
---
apiVersion: leather/v1
kind: Source
metadata: {name: app}
spec:
  path: triage
  namePrefix: app-
  values: {product: the phone app}
  patches:
    - target: {kind: Curing, name: triage}
      patch: {spec: {maxAttempts: 5}}

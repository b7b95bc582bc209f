apiVersion: leather/v1
kind: Webhook
metadata: {name: ci}
spec: {scheme: bearer, secret: {env: CI_TOKEN}}
---
# Both routes match, so each build goes to both checks.
apiVersion: leather/v1
kind: Route
metadata: {name: tests}
spec: {match: {source: ci}, hideKind: build, curing: tests}
---
apiVersion: leather/v1
kind: Route
metadata: {name: security}
spec: {match: {source: ci}, hideKind: build, curing: security}

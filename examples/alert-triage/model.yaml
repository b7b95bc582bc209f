# The echo provider answers with its input, so the example runs without a model.
# For real answers: spec: {endpoint: "http://localhost:11434", model: "qwen3:4b"}
apiVersion: leather/v1
kind: Model
metadata: {name: default}
spec: {provider: echo}

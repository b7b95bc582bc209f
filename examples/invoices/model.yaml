# The fixture plays four answers that were written by hand for the samples, so the example runs without a model.
# For real answers, take one that can see: spec: {endpoint: "http://localhost:11434", model: "qwen2.5vl:3b"}
apiVersion: leather/v1
kind: Model
metadata: {name: default}
spec: {provider: fixture, fixture: answers.jsonl}

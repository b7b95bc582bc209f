# The fixture provider plays back replies.jsonl once, so the example runs without a model. For real digests:
# spec: {endpoint: "http://localhost:11434", model: "qwen3:1.7b", concurrency: 1}
apiVersion: leather/v1
kind: Model
metadata: {name: default}
spec: {provider: fixture, fixture: replies.jsonl}

# The fixture plays what a real model once answered, whatever the prompt, so the example runs without one.
# For new answers: spec: {endpoint: "http://127.0.0.1:8080", model: smollm2}
apiVersion: leather/v1
kind: Model
metadata: {name: default}
spec: {provider: fixture, fixture: replies.jsonl}

# The values come from pack.yaml, or from --set. For a hosted model, add apiKey: {env: MODEL_KEY}.
apiVersion: leather/v1
kind: Model
metadata: {name: default}
spec:
  provider: ${provider}
  endpoint: ${endpoint}
  model: ${model}
  # Until they name a model, a stand-in plays these scripted replies, once for each start.
  standIn: replies.jsonl

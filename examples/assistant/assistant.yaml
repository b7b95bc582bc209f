apiVersion: leather/v1
kind: Toolset
metadata: {name: notes}
spec:
  tools: [list_files, read_file, append_file]
  requireApproval: [append_file]
---
apiVersion: leather/v1
kind: Agent
metadata: {name: assistant}
spec:
  systemPrompt: You are a personal assistant. You keep lists and notes as files under notes/. Answer briefly.
  toolsets: [notes]
  expose: true

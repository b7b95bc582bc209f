# yaml-language-server: $schema=.schemas/manifest.json
# Agents ask the Model named default. "leather explain model.spec" lists its fields.
apiVersion: leather/v1
kind: Model
metadata: {name: default}
spec:
  # Any server with OpenAI's chat API, such as http://localhost:11434 for Ollama.
  endpoint: ""
  # The id of a model on that server, such as qwen3:4b.
  model: ""
  # While both are empty, a stand-in answers by repeating what it is sent.
  standIn: echo
